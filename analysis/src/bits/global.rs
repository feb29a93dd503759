//! The known bits of all the nodes of a graph, as a sparse data-flow problem.

use firth_irgraph::{Declarations, Graph, Mode, Node, Scalar};

use super::KnownBits;
use crate::words::{low_bits, word_width};
use crate::{AdvisedRanges, Analyses, Analysis, DataFlow, Range, Solution};

/// A counter loses one bit after another. Widening gives up all the bits below the next of these widths at once.
const WIDENING_STEPS: [u32; 5] = [2, 8, 16, 31, 32];

/// The [`KnownBits`] of every node. Unlike [`KnownBits::of`] it sees to any depth, round loops, and past edges that
/// the bits themselves rule out. It also has the high bits that the range from an [oracle](crate::RangeOracle) fixes.
///
/// ```
/// use firth_analysis::{AllKnownBits, Analyses};
/// use firth_irgraph::{Builder, Mode, Program, Signature};
///
/// // for (count = 0;; count += 8);
/// let mut program = Program::default();
/// let function = program.add_function("spin", Signature::default());
/// let mut b = Builder::new(&program, function);
/// let (count, body, zero, step) = (b.variable(Mode::I32), b.new_block(), b.int(Mode::I32, 0), b.int(Mode::I32, 8));
/// b.set_value(count, zero);
/// b.jump(body);
/// b.switch_to(body);
/// let old = b.get_value(count);
/// let new = b.add(old, step);
/// b.set_value(count, new);
/// b.jump(body);
/// let graph = b.finish();
/// let known = Analyses::default().get::<AllKnownBits>(&program, &graph);
/// assert_eq!(known.of(&graph, new).trailing_zeros(), 3);
/// ```
#[derive(Clone, Debug)]
pub struct AllKnownBits(Solution<KnownBits>);

impl AllKnownBits {
    /// What is known of a node. That is nothing if it was made later, or can never be computed.
    #[inline]
    pub fn of(&self, graph: &Graph, node: Node) -> KnownBits {
        fact(&self.0, graph, node)
    }
}

#[inline]
fn fact(facts: &Solution<KnownBits>, graph: &Graph, node: Node) -> KnownBits {
    facts.get(node).copied().unwrap_or_else(|| KnownBits::unknown(graph.mode(node)))
}

impl Analysis for AllKnownBits {
    fn compute(declarations: &Declarations, graph: &Graph, analyses: &Analyses) -> Self {
        let problem = Problem { advised: AdvisedRanges::compute(declarations, graph, analyses) };
        Self(Solution::new(&problem, graph, &analyses.get(declarations, graph)))
    }
}

struct Problem {
    advised: AdvisedRanges,
}

/// Adds the high bits that all the values of a range share. They contradict the others only in code that never runs.
fn within_range(known: KnownBits, range: Range) -> KnownBits {
    let (least, greatest) = range.unsigned_bounds();
    let varying_bits = u64::BITS - (least ^ greatest).leading_zeros();
    let shared = low_bits(word_width(known.mode).unwrap_or(0)) & !low_bits(varying_bits);
    let zeros = (known.zeros & !shared) | (!least & shared);
    let ones = (known.ones & !shared) | (least & shared);
    KnownBits { zeros, ones, ..known }
}

impl DataFlow for Problem {
    type Fact = KnownBits;

    fn transfer(&self, graph: &Graph, node: Node, facts: &Solution<KnownBits>) -> KnownBits {
        let known = KnownBits::transfer(graph, node, |operand| fact(facts, graph, operand));
        self.advised.of(node).map_or(known, |range| within_range(known, range))
    }

    fn join(&self, first: &KnownBits, second: &KnownBits) -> KnownBits {
        first.join(*second)
    }

    fn widen(&self, old: &KnownBits, new: KnownBits) -> KnownBits {
        let lost = (old.zeros ^ new.zeros) | (old.ones ^ new.ones);
        let end = WIDENING_STEPS.into_iter().find(|&width| lost >> width == 0).unwrap_or(64);
        let kept = !low_bits(end) | low_bits(lost.trailing_zeros());
        KnownBits { zeros: new.zeros & kept, ones: new.ones & kept, ..new }
    }

    fn as_const(&self, fact: &KnownBits) -> Option<Scalar> {
        fact.as_const()
    }

    fn tracks(&self, mode: Mode) -> bool {
        word_width(mode).is_some()
    }
}

//! Recognising a value that is kept between two constants, however the tests are written.
//!
//! ```text
//! x < 0 ? 0 : x > 255 ? 255 : x          min(max(x, 0), 255)          (unsigned)x < 256 ? x : x < 0 ? 0 : 255
//! ```
//!
//! Between the constants that it mentions, such a choice is either `x` or a constant, and so is a clamp. Two functions of
//! that kind that agree at both ends of an interval agree throughout. So it suffices to try each constant and its neighbours.

use firth_irgraph::{Domain, Graph, Mode, Node, Op, ops};
use smallvec::{SmallVec, smallvec};

/// How many choices may lie within one another.
const MAX_DEPTH: u32 = 2;

/// The signed `i32` between two bounds that is nearest to a value. A minimum or a maximum has one bound at its extreme.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Clamp {
    /// What is clamped.
    pub value: Node,
    /// The lower bound.
    pub least: i32,
    /// The upper bound, which is greater.
    pub greatest: i32,
}

impl Clamp {
    /// The clamp that a `Mux` with these inputs is, if any.
    pub fn of(graph: &Graph, inputs: [Node; 3]) -> Option<Self> {
        let mut choice = Choice { graph, value: None, constants: smallvec![i32::MIN, 0] };
        choice.collect(inputs, MAX_DEPTH)?;
        let value = choice.value?;
        let least = choice.evaluate(inputs, i32::MIN);
        let greatest = choice.evaluate(inputs, i32::MAX);
        let neighbours = |&constant: &i32| [constant.wrapping_sub(1), constant, constant.wrapping_add(1)];
        let mut samples = choice.constants.iter().flat_map(neighbours);
        let is_clamp =
            least < greatest && samples.all(|x| choice.evaluate(inputs, x) == x.clamp(least, greatest));
        is_clamp.then_some(Self { value, least, greatest })
    }
}

/// A tree of `Mux`es that compares one value with constants, and yields either.
struct Choice<'a> {
    graph: &'a Graph,
    value: Option<Node>,
    constants: SmallVec<[i32; 8]>,
}

impl Choice<'_> {
    /// Finds the value and the constants, unless the tree has anything else.
    fn collect(&mut self, [condition, if_true, if_false]: [Node; 3], depth: u32) -> Option<()> {
        let ops::Cmp { left, right, .. } = self.graph.view(condition)?;
        self.graph.as_const(right)?;
        for operand in [left, right, if_true, if_false] {
            if self.graph.mode(operand) != Mode::I32 {
                return None;
            }
            if let Some(constant) = self.graph.as_i64(operand) {
                self.constants.push(constant as i32);
            } else if depth > 1 && self.value != Some(operand) && *self.graph.op(operand) == Op::Mux {
                self.collect(self.graph.operands(operand), depth - 1)?;
            } else if *self.value.get_or_insert(operand) != operand {
                return None;
            }
        }
        Some(())
    }

    fn evaluate(&self, [condition, if_true, if_false]: [Node; 3], x: i32) -> i32 {
        let of = |node: Node| match self.graph.as_i64(node) {
            Some(constant) => constant as i32,
            None if Some(node) == self.value => x,
            None => self.evaluate(self.graph.operands(node), x),
        };
        let ops::Cmp { relation, left, right, .. } =
            self.graph.view(condition).expect("it has been collected");
        let order = match relation.domain() {
            Domain::Signed => of(left).cmp(&of(right)),
            _ => of(left).cast_unsigned().cmp(&of(right).cast_unsigned()),
        };
        of(if relation.holds(Some(order)) { if_true } else { if_false })
    }
}

//! Widening of induction variables, as in LLVM's `indvars`.
//!
//! C counts with `int`, which on a 64-bit target is narrower than an address. So each iteration extends the counter
//! before it can index with it, and the address is not affine, which stops `reduce-strength`. A counter that never wraps
//! can be kept as wide as an address instead:
//!
//! ```text
//! int i = 0;                              long w = 0;
//! do {                                    do {
//!     a[(long)i] = i;             =>          a[w] = (int)w;
//!     i += 1;                                 w += 1;
//! } while (i < n);                        } while (w != (long)n);
//! ```
//!
//! The IR has no `nsw`, so [`ValueRanges`] must show that the counter does not wrap. Here it does so from `i < n`.

use std::cmp::Ordering;
use std::ops::RangeInclusive;

use firth_analysis::{Cfg, CountedExit, InductionVariable, LoopId, Loops, Range, ValueRanges};
use firth_irgraph::{Domain, Graph, Mode, Node, Op, Output, Relation, Sign, ops};
use smallvec::{SmallVec, smallvec};

use crate::loops::formulas::advance;
use crate::loops::{Loop, LoopNest, MAX_BLOCKS, add_variable};
use crate::toolkit::operands::{SELECTOR_INPUT, selector};
use crate::{GraphPass, PassContext, PassError};

crate::parameters! {
    /// The pass `widen-counters`.
    pub(crate) struct WidenCounters {
        /// The most blocks of a loop that is looked at.
        max_blocks: usize = MAX_BLOCKS;
    }
}

impl GraphPass for WidenCounters {
    fn name(&self) -> &str {
        "widen-counters"
    }

    fn description(&self) -> &str {
        "Makes a loop's counter as wide as an address, where each iteration would extend it"
    }

    fn run(&self, graph: &mut Graph, context: &mut PassContext) -> Result<bool, PassError> {
        let before = graph.stamp();
        let wide = Mode::Int(context.declarations().data_layout().pointer_bits);
        if !has_extended_phi(graph, context, wide) {
            return Ok(false);
        }
        let Some(nest) = LoopNest::new(graph, context, self.max_blocks) else { return Ok(false) };
        // An edit outdates the ranges, so all are found first. Inner loops are widened first, since the start of their
        // counter may then be an extension of an outer one.
        let ranges = context.analysis::<ValueRanges>(graph);
        let bounded: Vec<Bounded> =
            nest.loops.ids().rev().flat_map(|id| bounded_phis(graph, &nest, id, &ranges, wide)).collect();
        for Bounded { id, phi, range } in bounded {
            if graph.contains(phi)
                && is_extended(graph, phi, wide)
                && let Ok(body) = nest.get(graph, id)
                && let Some(variable) = body.variables().iter().find(|variable| variable.phi == phi)
                && let Some(counter) = Counter::new(graph, variable, range)
                && context.permit("counters")
            {
                counter.widen(graph, &body, wide);
            }
        }
        Ok(graph.stamp() != before)
    }
}

/// A `Phi` of a loop's header that is narrower than an address, with the values that it takes.
struct Bounded {
    id: LoopId,
    phi: Node,
    range: Range,
}

fn bounded_phis(
    graph: &Graph,
    nest: &LoopNest,
    id: LoopId,
    ranges: &ValueRanges,
    wide: Mode,
) -> Vec<Bounded> {
    let header = nest.loops.header(id);
    let is_narrow = |&phi: &Node| graph.mode(phi).is_int() && graph.mode(phi).bits() < wide.bits();
    let narrow = graph.phis(nest.cfg.node(header)).filter(is_narrow);
    narrow.map(|phi| Bounded { id, phi, range: ranges.at(graph, phi, header) }).collect()
}

/// Whether any loop has work for the pass. Most functions have none, and are spared the analyses.
fn has_extended_phi(graph: &Graph, context: &mut PassContext, wide: Mode) -> bool {
    let loops = context.analysis::<Loops>(graph);
    let cfg = context.analysis::<Cfg>(graph);
    let mut phis = loops.ids().flat_map(|id| graph.phis(cfg.node(loops.header(id))));
    phis.any(|phi| graph.mode(phi).is_int() && is_extended(graph, phi, wide))
}

fn is_extended(graph: &Graph, phi: Node, wide: Mode) -> bool {
    let has_extension =
        |value: Node| graph.users(value).any(|user| extension_sign(graph, user, wide).is_some());
    neighbours(graph, phi).into_iter().any(|(value, _)| has_extension(value))
}

/// How a node extends its operand, if it does so to this mode.
fn extension_sign(graph: &Graph, node: Node, wide: Mode) -> Option<Sign> {
    match graph.op(node) {
        Op::SExt if graph.mode(node) == wide => Some(Sign::Signed),
        Op::ZExt if graph.mode(node) == wide => Some(Sign::Unsigned),
        _ => None,
    }
}

/// A `Phi` and the nodes that add a constant to it, each with that constant.
fn neighbours(graph: &Graph, phi: Node) -> SmallVec<[(Node, i64); 4]> {
    let mut values = smallvec![(phi, 0)];
    for user in graph.users(phi) {
        if *graph.op(user) == Op::Add
            && let Some(offset) = graph.as_i64(graph.input(user, 1))
        {
            values.push((user, offset));
        }
    }
    values
}

/// An induction variable with a constant step that never wraps.
struct Counter {
    phi: Node,
    bits: u16,
    step: i64,
    /// How its bits are read so that it does not wrap. The wide variable holds that number.
    sign: Sign,
    /// The least and the greatest such number.
    numbers: RangeInclusive<i128>,
}

impl Counter {
    fn new(graph: &Graph, variable: &InductionVariable, range: Range) -> Option<Self> {
        let (phi, step) = (variable.phi, variable.value.step.as_const()?);
        let bits = graph.mode(phi).bits()?;
        let (signed, unsigned) = (range.signed_bounds(), range.unsigned_bounds());
        let readings = [
            Self { phi, bits, step, sign: Sign::Signed, numbers: signed.0.into()..=signed.1.into() },
            Self { phi, bits, step, sign: Sign::Unsigned, numbers: unsigned.0.into()..=unsigned.1.into() },
        ];
        readings.into_iter().find(|counter| counter.fits(step, counter.sign))
    }

    /// Whether the counter plus a constant always fits the narrow mode, read with this sign. Its extension by that sign
    /// is then the wide variable plus the constant.
    fn fits(&self, offset: i64, sign: Sign) -> bool {
        let least = if sign == Sign::Signed { -(1 << (self.bits - 1)) } else { 0 };
        let representable = least..least + (1i128 << self.bits);
        let ends = [self.numbers.start(), self.numbers.end()];
        ends.into_iter().all(|end| representable.contains(&(end + i128::from(offset))))
    }

    fn widen(&self, graph: &mut Graph, body: &Loop, wide: Mode) {
        graph.set_current_location(graph.location(self.phi));
        let start = graph.resize(graph.input(self.phi, body.entry()), wide, self.sign);
        let step = graph.int(wide, self.step);
        let variable = add_variable(graph, body, start, step);

        // These may end up without users, and would then mislead the passes that count them.
        let mut leftovers: SmallVec<[Node; 4]> =
            body.exits().iter().map(|exit| selector(graph, graph.skip_proj(exit.stay))).collect();

        // The `Phi` goes last, since the others use it.
        for (narrow, offset) in neighbours(graph, self.phi).into_iter().rev() {
            let amount = graph.int(wide, offset);
            let value = advance(graph, variable, amount);
            for exit in body.exits() {
                self.widen_test(graph, exit, (narrow, offset), value);
            }
            let extensions: SmallVec<[Node; 2]> = graph
                .users(narrow)
                .filter(|&user| extension_sign(graph, user, wide).is_some_and(|sign| self.fits(offset, sign)))
                .collect();
            for extension in extensions {
                graph.replace(extension, value);
            }
            let truncated = graph.floating(Op::Trunc, Mode::Int(self.bits), &[value]);
            graph.replace(narrow, truncated);
            leftovers.push(truncated);
        }
        for node in leftovers {
            graph.kill_if_unused(node);
        }
    }

    /// If an exit compares this neighbour of the counter with a limit, makes it compare the wide value, so that the
    /// loop keeps its trip count.
    fn widen_test(&self, graph: &mut Graph, exit: &CountedExit, neighbour: (Node, i64), value: Node) {
        let (narrow, offset) = neighbour;
        let cond = graph.skip_proj(exit.stay);
        let old_test = selector(graph, cond);
        let (relation, limit) = match graph.view(old_test) {
            Some(ops::Cmp { relation, left, right, .. }) if left == narrow => (relation, right),
            Some(ops::Cmp { relation, left, right, .. }) if right == narrow => (relation.swapped(), left),
            _ => return,
        };
        let sign = match relation.domain() {
            _ if relation.is_equality() => self.sign,
            Domain::Signed => Sign::Signed,
            _ => Sign::Unsigned,
        };
        if !self.fits(offset, sign) {
            return;
        }

        // The branch before the loop, which shows that the counter starts within its limit, stays narrow, and would
        // say nothing of a wide test for order. A test for equality has a trip count without it.
        let stays_if_true = *graph.op(exit.stay) == Op::Proj(Output::True);
        let staying = if stays_if_true { relation } else { relation.inverse() };
        let is_strict = !staying.holds(Some(Ordering::Equal));
        let starts_within = exit.count.proviso.is_none() && exit.count.as_const().is_none();
        let meets_limit = self.step.abs() == 1 && is_strict && starts_within;
        let relation = match (meets_limit, stays_if_true) {
            (false, _) => relation,
            (true, true) => Relation::NE,
            (true, false) => Relation::EQ,
        };
        let limit = graph.resize(limit, graph.mode(value), sign);
        let test = graph.compare(relation, value, limit);
        graph.set_input(cond, SELECTOR_INPUT, test);
    }
}

//! Products with a constant that is a sum or difference of two powers of two, as shifts.
//!
//! This shows the parts to value numbering, and suits a target with a slow multiplier.

use firth_irgraph::{Graph, Mode, Node, Op, Opcode, ops};

use crate::{GraphPass, PassContext, PassError};

/// The pass `lower-multiplication`.
pub(crate) struct LowerMultiplication;

impl GraphPass for LowerMultiplication {
    fn name(&self) -> &str {
        "lower-multiplication"
    }

    fn description(&self) -> &str {
        "Multiplies by suitable constants with two shifts and a sum or difference"
    }

    fn run(&self, graph: &mut Graph, context: &mut PassContext) -> Result<bool, PassError> {
        let before = graph.stamp();
        for product in graph.nodes_of([Opcode::Mul]).collect::<Vec<Node>>() {
            let Some(ops::Mul { left: value, right: factor, .. }) = graph.view(product) else { continue };
            let Some(shifts) = TwoShifts::of(graph, factor) else { continue };
            if !context.permit("products") {
                continue;
            }
            graph.set_current_location(graph.location(product));
            let left = shift_left(graph, value, shifts.left);
            let right = shift_left(graph, value, shifts.right);
            let result = graph.binary(shifts.op, left, right);
            graph.replace(product, result);
        }
        graph.set_current_location(None);
        Ok(graph.stamp() != before)
    }
}

fn shift_left(graph: &mut Graph, value: Node, amount: u32) -> Node {
    let amount = graph.int(graph.mode(value), amount.into());
    graph.shl(value, amount)
}

/// The factor `(1 << left) op (1 << right)`.
struct TwoShifts {
    op: Op,
    left: u32,
    right: u32,
}

impl TwoShifts {
    fn of(graph: &Graph, factor: Node) -> Option<Self> {
        let Mode::Int(bits @ ..=64) = graph.mode(factor) else { return None };
        let factor = i128::from(graph.as_i64(factor).filter(|&factor| factor.count_ones() > 1)?);
        // One of the two powers is the factor's lowest set bit.
        let low = factor.trailing_zeros();
        let low_power = 1 << low;
        if let Some(high) = exponent(factor - low_power, bits) {
            Some(Self { op: Op::Add, left: high, right: low })
        } else if let Some(high) = exponent(factor + low_power, bits) {
            Some(Self { op: Op::Sub, left: high, right: low })
        } else {
            exponent(low_power - factor, bits).map(|high| Self { op: Op::Sub, left: low, right: high })
        }
    }
}

/// The exponent of a power of two, if an integer of so many bits can be shifted by that.
fn exponent(power: i128, bits: u16) -> Option<u32> {
    let exponent = power.checked_ilog2()?;
    (power.count_ones() == 1 && exponent < bits.into()).then_some(exponent)
}

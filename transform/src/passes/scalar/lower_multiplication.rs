//! Products with a constant that is a sum or difference of two powers of two, as shifts.
//!
//! This shows the parts to value numbering, and suits a target with a slow multiplier.

use firth_irgraph::{Graph, Mode, Node, Op, Opcode};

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
            let Some((op, shifts)) = as_shifts(graph, product).filter(|_| context.permit("products")) else {
                continue;
            };
            graph.set_current_location(graph.location(product));
            let [left, right] = shifts.map(|shift| {
                let amount = graph.int(graph.mode(product), shift.into());
                graph.shl(graph.input(product, 0), amount)
            });
            let result = graph.binary(op, left, right);
            graph.replace(product, result);
        }
        graph.set_current_location(None);
        Ok(graph.stamp() != before)
    }
}

/// The operation and the two exponents whose powers of two make a product's constant factor.
fn as_shifts(graph: &Graph, product: Node) -> Option<(Op, [u32; 2])> {
    let Mode::Int(bits @ ..=64) = graph.mode(product) else { return None };
    let factor = i128::from(graph.as_i64(graph.input(product, 1)).filter(|&factor| factor.count_ones() > 1)?);
    let low = factor.trailing_zeros();
    let exponent = |power: i128| {
        (power > 0 && power.count_ones() == 1).then(|| power.ilog2()).filter(|&high| high < bits.into())
    };
    let sum = exponent(factor - (1 << low)).map(|high| (Op::Add, [high, low]));
    sum.or_else(|| exponent(factor + (1 << low)).map(|high| (Op::Sub, [high, low])))
        .or_else(|| exponent((1 << low) - factor).map(|high| (Op::Sub, [low, high])))
}

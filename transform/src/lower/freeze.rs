//! `lower-freeze`: removes `Freeze`, in such a way that each frozen value is one value.
//!
//! On a machine, nearly all unspecified bits are fixed already: an oversized shift or a load of uninitialised memory
//! leaves some value in a register, and every user finds that value. The exception is `Unknown`, for which a back end
//! need make no code, so that each user, and each round of a loop, reads whatever some register then holds. So every
//! `Unknown` from which a frozen value is computed becomes zero, and then the operand can stand for the `Freeze`:
//!
//! ```text
//! x = Phi(Unknown, y)          x = Phi(0, y)
//! f = Freeze(x)          =>
//! use(f); use(f)               use(x); use(x)
//! ```

use firth_irgraph::{Graph, Node, NodeSet, Op, Opcode, Types};

use super::aggregates;
use super::emit::{Emitter, find_among};
use super::word::Word;

pub(super) fn lower(graph: &mut Graph, word: Word, types: &Types) -> usize {
    let freezes = find_among(graph, [Opcode::Freeze], |_| true);
    if freezes.is_empty() {
        return 0;
    }
    let e = &mut Emitter::new(graph, word);
    for unknown in unknowns_behind(e.graph, &freezes) {
        let zero = aggregates::zero(e, types, e.graph.mode(unknown));
        e.graph.replace(unknown, zero);
    }
    for &freeze in &freezes {
        let [operand] = e.graph.operands(freeze);
        e.graph.replace(freeze, operand);
    }
    freezes.len()
}

/// The `Unknown`s from which these nodes are computed.
fn unknowns_behind(graph: &Graph, freezes: &[Node]) -> Vec<Node> {
    let mut unknowns = Vec::new();
    let mut seen = NodeSet::new(graph);
    let mut pending = freezes.to_vec();
    while let Some(node) = pending.pop() {
        if !seen.insert(node) {
            continue;
        }
        match graph.op(node) {
            Op::Unknown => unknowns.push(node),
            // A later lowering may turn a division into floating nodes, or into its dividend.
            Op::Div(_) | Op::Mod(_) => {
                let [_memory, dividend, divisor] = graph.operands(node);
                pending.extend([dividend, divisor]);
            }
            Op::Phi | Op::Proj(_) => pending.extend(graph.inputs(node)),
            op if op.opcode().is_floating() => pending.extend(graph.inputs(node)),
            _ => {}
        }
    }
    unknowns
}

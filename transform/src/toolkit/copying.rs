//! What passes that copy code ask of a node.

use firth_irgraph::{Graph, Node, Op};

/// Whether the function may have the operation twice.
pub(crate) fn may_be_copied(op: &Op) -> bool {
    match op {
        Op::Call(site) => !site.returns_twice,
        op => !matches!(op, Op::Asm(_) | Op::IJmp),
    }
}

/// A rough count of the instructions that a node becomes.
pub(crate) fn instructions(graph: &Graph, node: Node) -> u32 {
    match graph.op(node) {
        _ if graph.inputs(node).is_empty() => 0,
        Op::Block | Op::End | Op::Phi | Op::Proj(_) | Op::Return | Op::Unreachable | Op::Sync => 0,
        Op::LifetimeStart | Op::LifetimeEnd | Op::Trunc | Op::ZExt | Op::PtrToInt | Op::IntToPtr => 0,
        Op::Offset => u32::from(graph.as_const(graph.input(node, 1)).is_none()),
        Op::Call(_) | Op::CopyMemory(_) | Op::FillMemory(_) | Op::Div(_) | Op::Mod(_) => {
            graph.inputs(node).len() as u32
        }
        Op::Switch(table) => 3 + table.cases.len() as u32,
        _ => 1,
    }
}

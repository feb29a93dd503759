//! A rough count of the instructions that nodes become, for passes that copy code.

use firth_irgraph::{Graph, Node, Op};

pub(super) fn instructions(graph: &Graph, node: Node) -> u32 {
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

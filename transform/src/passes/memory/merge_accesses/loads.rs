//! A number that is put together from adjacent bytes by shifts and ors becomes one load, and a byte swap if need be.
//!
//! The bytes must be loaded in one block with no write between them. They fall into different bits, so sums and
//! exclusive ors are as good as ors. The old loads are left to `dead-code`.

use std::cmp::Reverse;

use firth_analysis::Footprint;
use firth_irgraph::{Access, Graph, Mode, Node, Op, Opcode, Output, Sign, ops};
use smallvec::{SmallVec, smallvec};

use super::{Field, MergeAccesses, may_widen};
use crate::PassContext;
use crate::toolkit::access_runs::is_plain_access;
use crate::toolkit::memory::address_of;

/// A byte that is loaded into a number.
struct Byte {
    load: Node,
    place: Footprint,
    /// The position of its lowest bit in the number.
    shift: u64,
}

type Bytes = SmallVec<[Byte; 8]>;

pub(super) fn merge(graph: &mut Graph, context: &mut PassContext, limits: &MergeAccesses) {
    let joins = graph.nodes_of([Opcode::Or, Opcode::Add, Opcode::Xor]);
    let mut roots: Vec<Node> = joins
        .filter(|&node| {
            graph.mode(node).is_int() && graph.has_users(node) && bytes_in(graph, node, limits).is_some()
        })
        .collect();
    // The whole expression goes before its parts, which are older.
    roots.sort_by_key(|&root| Reverse(graph.number(root)));
    for root in roots {
        if graph.contains(root)
            && let Some((bytes, field)) = adjacent_bytes_in(graph, root, limits)
            && may_widen(graph, context, bytes[0].load, bytes.len() as u64)
            && context.permit("loads")
        {
            let loaded = load_at_once(graph, &bytes, field);
            let widened = graph.resize(loaded, graph.mode(root), Sign::Unsigned);
            let amount = graph.int(graph.mode(root), field.shift as i64);
            let new = graph.shl(widened, amount);
            graph.replace_uses(root, new);
            graph.kill_if_unused(root);
        }
    }
}

/// A part of an expression that is still to be looked at.
struct Operand {
    node: Node,
    /// How far to the left it is shifted on its way to the root.
    shift: u64,
    /// The position in the root from which its bits are lost, because a narrower node on the way drops them.
    limit: u64,
}

/// The bytes that an expression joins, if it is made of nothing else and nothing else needs its parts.
fn bytes_in(graph: &Graph, root: Node, limits: &MergeAccesses) -> Option<Bytes> {
    let mut pending: SmallVec<[Operand; 8]> = smallvec![Operand { node: root, shift: 0, limit: u64::MAX }];
    let mut bytes = Bytes::new();
    for _ in 0..limits.max_nodes {
        let Some(Operand { node, shift, limit }) = pending.pop() else { return Some(bytes) };
        let limit = limit.min(shift + u64::from(graph.mode(node).bits()?));
        let is_shared = node != root && graph.only_user(node).is_none();
        if is_shared || shift + 8 > limit {
            return None;
        }
        match (graph.op(node), graph.inputs(node)) {
            (Op::Or | Op::Add | Op::Xor | Op::ZExt, operands) => {
                pending.extend(operands.iter().map(|&node| Operand { node, shift, limit }));
            }
            (Op::Shl, &[value, amount]) => {
                let amount = graph.as_const(amount)?.to_u64().filter(|&amount| amount < limit)?;
                pending.push(Operand { node: value, shift: shift + amount, limit });
            }
            (Op::Proj(_), &[load]) if graph.mode(node) == Mode::I8 && is_plain_access(graph, load) => {
                let place = Footprint::new(graph, address_of(graph, load), Some(1));
                bytes.push(Byte { load, place, shift });
            }
            _ => return None,
        }
    }
    None
}

/// The bytes of an expression by address, and the field that they make up, if one load can stand for them.
fn adjacent_bytes_in(graph: &Graph, root: Node, limits: &MergeAccesses) -> Option<(Bytes, Field)> {
    let mut bytes = bytes_in(graph, root, limits).filter(|bytes| matches!(bytes.len(), 2 | 4 | 8))?;
    bytes.sort_by_key(|byte| byte.place.offset);
    let first = &bytes[0];
    let run = first_of_run(graph, first.load, limits)?;
    for (byte, offset) in bytes.iter().zip(first.place.offset..) {
        let is_adjacent = byte.place.base == first.place.base && byte.place.offset == offset;
        let is_in_same_run = graph.block(byte.load) == graph.block(first.load)
            && first_of_run(graph, byte.load, limits) == Some(run);
        if !is_adjacent || !is_in_same_run {
            return None;
        }
    }
    let shifts: SmallVec<[u64; 8]> = bytes.iter().map(|byte| byte.shift).collect();
    Some((bytes, Field::of(&shifts)?))
}

/// The first of the loads that lead up to this one, where nothing else takes the memory between them. Loads with the
/// same first one see the same memory.
fn first_of_run(graph: &Graph, mut load: Node, limits: &MergeAccesses) -> Option<Node> {
    for _ in 0..limits.max_loads {
        let memory = graph.memory_input(load);
        let previous = graph.skip_proj(memory);
        let is_plain_load = matches!(graph.op(previous), Op::Load(access) if access.is_plain());
        if !is_plain_load || graph.only_user(memory).is_none() {
            return Some(load);
        }
        load = previous;
    }
    None
}

fn load_at_once(graph: &mut Graph, bytes: &[Byte], field: Field) -> Node {
    let first = bytes[0].load;
    let ops::Load { access: narrow, address, .. } = graph.view(first).expect("only a load gives a byte");
    let mode = Mode::Int(8 * bytes.len() as u16);
    graph.set_current_location(graph.location(first));
    let load = graph.insert_before(first, Op::Load(Access::new(mode, narrow.align)), &[address]);
    let value = graph.new_proj(load, Output::Value(0), mode);
    field.reorder(graph, value)
}

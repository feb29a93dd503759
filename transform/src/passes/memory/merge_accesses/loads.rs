//! A number that is put together from adjacent bytes by shifts and ors becomes one load, and a byte swap if need be.
//!
//! The bytes must be loaded in one block with no write between them. They fall into different bits, so sums and
//! exclusive ors are as good as ors. The old loads are left to `dead-code`.

use firth_analysis::Footprint;
use firth_irgraph::{Access, Graph, Mode, Node, Op, Output, Sign};
use smallvec::{SmallVec, smallvec};

use super::Order;
use crate::PassContext;
use crate::toolkit::access_runs::is_plain_access;

/// The most nodes in an expression: enough for eight bytes, each extended, shifted and joined.
const MAX_NODES: usize = 40;
/// The most loads that may lie between a byte's and the write before it.
const MAX_LOADS: usize = 32;

/// A loaded byte, and the position of its lowest bit in the number.
struct Byte {
    load: Node,
    place: Footprint,
    shift: u64,
}

fn is_join(op: &Op) -> bool {
    matches!(op, Op::Or | Op::Add | Op::Xor)
}

pub(super) fn merge(graph: &mut Graph, context: &mut PassContext) {
    let is_root =
        |&node: &Node| is_join(graph.op(node)) && graph.mode(node).is_int() && graph.has_users(node);
    let mut roots: Vec<Node> =
        graph.nodes().filter(is_root).filter(|&it| bytes_of(graph, it).is_some()).collect();
    // The whole expression before its parts, which are older.
    roots.sort_by_key(|&root| std::cmp::Reverse(graph.number(root)));
    for root in roots {
        if let Some((bytes, order, shift)) = graph.contains(root).then(|| field(graph, root)).flatten()
            && context.permit("loads")
        {
            let new = load_at_once(graph, &bytes, order);
            let (new, amount) = (
                graph.resize(new, graph.mode(root), Sign::Unsigned),
                graph.int(graph.mode(root), shift as i64),
            );
            let new = graph.shl(new, amount);
            graph.replace_uses(root, new);
            graph.kill_if_unused(root);
        }
    }
}

/// The bytes that an expression joins, if it is made of nothing else and nothing else needs its parts.
fn bytes_of(graph: &Graph, root: Node) -> Option<SmallVec<[Byte; 8]>> {
    // With each node go its position in the number, and the position from which bits have been shifted out.
    let mut pending: SmallVec<[(Node, u64, u64); 8]> = smallvec![(root, 0, u64::MAX)];
    let mut bytes = SmallVec::new();
    for _ in 0..MAX_NODES {
        let Some((node, shift, limit)) = pending.pop() else { return Some(bytes) };
        let limit = limit.min(shift + u64::from(graph.mode(node).bits()?));
        match graph.op(node) {
            _ if shift + 8 > limit || node != root && graph.only_user(node).is_none() => return None,
            op if is_join(op) || *op == Op::ZExt => {
                pending.extend(graph.inputs(node).iter().map(|&operand| (operand, shift, limit)));
            }
            Op::Shl => {
                let amount =
                    graph.as_const(graph.input(node, 1))?.to_u64().filter(|&amount| amount < limit)?;
                pending.push((graph.input(node, 0), shift + amount, limit));
            }
            Op::Proj(_) if graph.mode(node) == Mode::I8 && is_plain_access(graph, graph.input(node, 0)) => {
                let load = graph.input(node, 0);
                bytes.push(Byte { load, place: Footprint::new(graph, graph.input(load, 1), Some(1)), shift });
            }
            _ => return None,
        }
    }
    None
}

/// The bytes by address, their order and the position of the lowest, if one load can stand for them.
fn field(graph: &Graph, root: Node) -> Option<(SmallVec<[Byte; 8]>, Order, u64)> {
    let mut bytes = bytes_of(graph, root).filter(|bytes| matches!(bytes.len(), 2 | 4 | 8))?;
    bytes.sort_by_key(|byte| byte.place.offset);
    let (first, run) = (&bytes[0], first_of_run(graph, bytes[0].load)?);
    let is_in_place = |(byte, index): (&Byte, i64)| {
        (byte.place.base, byte.place.offset) == (first.place.base, first.place.offset + index)
            && graph.block(byte.load) == graph.block(first.load)
            && first_of_run(graph, byte.load) == Some(run)
    };
    let shifts: SmallVec<[u64; 8]> = bytes.iter().map(|byte| byte.shift).collect();
    let (order, shift) = Order::of(&shifts).filter(|_| bytes.iter().zip(0..).all(is_in_place))?;
    Some((bytes, order, shift))
}

/// The first of the loads that lead up to this one, where nothing else takes the memory between them.
fn first_of_run(graph: &Graph, mut load: Node) -> Option<Node> {
    for _ in 0..MAX_LOADS {
        let memory = graph.input(load, 0);
        match graph.op(graph.skip_proj(memory)) {
            Op::Load(access) if access.is_plain() && graph.only_user(memory).is_some() => {
                load = graph.skip_proj(memory)
            }
            _ => return Some(load),
        }
    }
    None
}

fn load_at_once(graph: &mut Graph, bytes: &[Byte], order: Order) -> Node {
    let (first, mode) = (bytes[0].load, Mode::Int(8 * bytes.len() as u16));
    let &Op::Load(narrow) = graph.op(first) else {
        unreachable!("only a load has both a value and an access")
    };
    graph.set_current_location(graph.location(first));
    let load =
        graph.insert_before(first, Op::Load(Access::new(mode, narrow.align)), &[graph.input(first, 1)]);
    let value = graph.new_proj(load, Output::Value(0), mode);
    if order == Order::HighFirst { graph.unary(Op::ByteSwap, value) } else { value }
}

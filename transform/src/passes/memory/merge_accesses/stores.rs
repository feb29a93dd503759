//! Narrow stores to adjacent bytes become one, if they store constants or the bytes of one number.
//!
//! Consecutive stores at different offsets from one base can be made in any order. So they are sorted by address,
//! and neighbours that fill a word or half a word merge, in the place of the last of them.

use firth_analysis::Footprint;
use firth_irgraph::{Access, Declarations, Graph, Mode, Node, Op, Scalar, Sign};
use smallvec::SmallVec;

use super::Order;
use crate::PassContext;
use crate::toolkit::access_runs::access_runs;

/// The sizes of merged stores, best first. No wider constant fits in a register.
const SIZES: [i64; 2] = [4, 2];

#[derive(Clone, Copy)]
struct Store {
    node: Node,
    /// Its position in the run.
    turn: usize,
    base: Node,
    start: i64,
    end: i64,
}

/// What a merged store writes.
enum Content {
    Bytes(SmallVec<[u8; 4]>),
    /// The field of a number that begins at this bit.
    Field(Node, Order, u64),
}

pub(super) fn merge(graph: &mut Graph, context: &mut PassContext) {
    let is_store = |node| matches!(graph.op(node), Op::Store(access) if access.mode.is_scalar());
    for run in access_runs(graph, is_store) {
        let mut stores = describe(context.declarations(), graph, &run);
        for group in stores.chunk_by_mut(|one, other| one.base == other.base) {
            group.sort_by_key(|store| store.start);
            if group.windows(2).all(|pair| pair[0].end <= pair[1].start) {
                merge_group(graph, context, group);
            }
        }
    }
}

fn describe(declarations: &Declarations, graph: &Graph, run: &[Node]) -> Vec<Store> {
    let describe = |(turn, &node): (usize, &Node)| {
        let bytes = Footprint::of(declarations, graph, node).expect("it is an access");
        let end = bytes.offset + bytes.size.expect("a scalar has a size") as i64;
        Store { node, turn, base: bytes.base, start: bytes.offset, end }
    };
    run.iter().enumerate().map(describe).collect()
}

fn merge_group(graph: &mut Graph, context: &mut PassContext, mut rest: &[Store]) {
    while rest.len() > 1 {
        let found = SIZES.into_iter().find_map(|size| {
            let parts = filling(rest, size)?;
            Some((parts, content(graph, parts)?))
        });
        let mut done = 1;
        if let Some((parts, content)) = found.filter(|_| context.permit("stores")) {
            store_at_once(graph, parts, content);
            done = parts.len();
        }
        rest = &rest[done..];
    }
}

/// The first two or more stores, if they fill exactly so many bytes.
fn filling(stores: &[Store], size: i64) -> Option<&[Store]> {
    let end = stores[0].start + size;
    let parts = &stores[..stores.iter().take_while(|store| store.end <= end).count()];
    (parts.len() > 1 && parts.iter().map(|store| store.end - store.start).sum::<i64>() == size)
        .then_some(parts)
}

fn content(graph: &Graph, parts: &[Store]) -> Option<Content> {
    let value = |store: &Store| graph.input(store.node, 2);
    let bytes = |store: &Store| {
        let constant = graph.as_const(value(store)).filter(|it| matches!(it.mode(), Mode::Int(8 | 16)))?;
        Some(constant.to_le_bytes((store.end - store.start) as usize))
    };
    if let Some(bytes) = parts.iter().map(bytes).collect::<Option<Vec<_>>>() {
        return Some(Content::Bytes(bytes.concat().into()));
    }
    let sources: SmallVec<[(Node, u64); 4]> =
        parts.iter().map(|it| byte_of(graph, value(it))).collect::<Option<_>>()?;
    let shifts: SmallVec<[u64; 4]> = sources.iter().map(|source| source.1).collect();
    let (order, shift) =
        Order::of(&shifts).filter(|_| sources.iter().all(|source| source.0 == sources[0].0))?;
    Some(Content::Field(sources[0].0, order, shift))
}

/// The number that a byte is cut from, and the position of its lowest bit there.
fn byte_of(graph: &Graph, byte: Node) -> Option<(Node, u64)> {
    let mut number =
        (*graph.op(byte) == Op::Trunc && graph.mode(byte) == Mode::I8).then(|| graph.input(byte, 0))?;
    if *graph.op(number) == Op::And && graph.as_i64(graph.input(number, 1)) == Some(0xff) {
        number = graph.input(number, 0);
    }
    if !matches!(graph.op(number), Op::LShr | Op::AShr) {
        return Some((number, 0));
    }
    let (shift, bits) = (graph.as_const(graph.input(number, 1))?.to_u64()?, graph.mode(number).bits()?);
    (shift <= u64::from(bits) - 8).then(|| (graph.input(number, 0), shift))
}

fn store_at_once(graph: &mut Graph, parts: &[Store], content: Content) {
    let (first, last) = (parts[0], parts.iter().max_by_key(|store| store.turn).expect("there are two").node);
    let mode = Mode::Int(8 * (parts[parts.len() - 1].end - first.start) as u16);
    let &Op::Store(narrow) = graph.op(first.node) else { unreachable!("the run has only stores") };
    graph.set_current_location(graph.location(last));
    let value = match content {
        Content::Bytes(bytes) => graph.constant(Scalar::from_le_bytes(mode, &bytes)),
        Content::Field(number, order, shift) => {
            let amount = graph.int(graph.mode(number), shift as i64);
            let shifted = graph.lshr(number, amount);
            let field = graph.resize(shifted, mode, Sign::Unsigned);
            if order == Order::HighFirst { graph.unary(Op::ByteSwap, field) } else { field }
        }
    };
    graph.insert_before(
        last,
        Op::Store(Access::new(mode, narrow.align)),
        &[graph.input(first.node, 1), value],
    );
    parts.iter().for_each(|store| graph.remove_memory_operation(store.node));
}

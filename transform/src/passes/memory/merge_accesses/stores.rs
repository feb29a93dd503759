//! Narrow stores to adjacent bytes become one, if they store constants or the bytes of one number.
//!
//! Consecutive stores at different offsets from one base can be made in any order. So they are sorted by address,
//! and neighbours that together fill a wider integer merge, in the place of the last of them to run.

use firth_analysis::Footprint;
use firth_irgraph::{Access, Declarations, Graph, Mode, Node, Op, Scalar, Sign, ops};
use smallvec::SmallVec;

use super::{Field, may_widen};
use crate::PassContext;
use crate::toolkit::access_runs::access_runs;
use crate::toolkit::memory::stored_value;

/// The sizes of merged stores, best first. None is used that is wider than a word, as it would be split again.
const SIZES: [u64; 3] = [8, 4, 2];

#[derive(Clone, Copy)]
struct NarrowStore {
    node: Node,
    /// Its position in the run.
    turn: usize,
    base: Node,
    /// The offset from the base of its first byte.
    start: i64,
    size: u64,
}

impl NarrowStore {
    fn new(declarations: &Declarations, graph: &Graph, node: Node, turn: usize) -> Self {
        let bytes = Footprint::of(declarations, graph, node).expect("a store has a footprint");
        Self {
            node,
            turn,
            base: bytes.base,
            start: bytes.offset,
            size: bytes.size.expect("a scalar has a size"),
        }
    }

    fn end(self) -> i64 {
        self.start + self.size as i64
    }
}

/// What a merged store writes.
enum Content {
    Constant(Vec<u8>),
    FieldOf { number: Node, field: Field },
}

pub(super) fn merge(graph: &mut Graph, context: &mut PassContext) {
    let runs =
        access_runs(graph, |node| matches!(graph.op(node), Op::Store(access) if access.mode.is_scalar()));
    for run in runs {
        let numbered = run.iter().enumerate();
        let mut stores: Vec<NarrowStore> = numbered
            .map(|(turn, &node)| NarrowStore::new(context.declarations(), graph, node, turn))
            .collect();
        for group in stores.chunk_by_mut(|one, other| one.base == other.base) {
            group.sort_by_key(|store| store.start);
            let are_disjoint = group.windows(2).all(|pair| pair[0].end() <= pair[1].start);
            if are_disjoint {
                merge_group(graph, context, group);
            }
        }
    }
}

/// Goes through stores in the order of their addresses, and merges as many as it can from each on.
fn merge_group(graph: &mut Graph, context: &mut PassContext, mut rest: &[NarrowStore]) {
    while rest.len() > 1 {
        if let Some((parts, content)) = widest_merge(graph, context, rest)
            && context.permit("stores")
        {
            store_at_once(graph, parts, content);
            rest = &rest[parts.len()..];
        } else {
            rest = &rest[1..];
        }
    }
}

fn widest_merge<'a>(
    graph: &Graph,
    context: &PassContext,
    stores: &'a [NarrowStore],
) -> Option<(&'a [NarrowStore], Content)> {
    for size in SIZES.into_iter().filter(|&size| size <= context.target().word_bytes()) {
        if let Some(parts) = first_stores_filling(stores, size)
            && may_widen(graph, context, parts[0].node, size)
            && let Some(content) = constant_content(graph, parts).or_else(|| field_content(graph, parts))
        {
            return Some((parts, content));
        }
    }
    None
}

/// The first two or more stores, if they fill exactly so many bytes.
fn first_stores_filling(stores: &[NarrowStore], size: u64) -> Option<&[NarrowStore]> {
    let end = stores[0].start + size as i64;
    let count = stores.iter().take_while(|store| store.end() <= end).count();
    let parts = &stores[..count];
    let filled: u64 = parts.iter().map(|store| store.size).sum();
    (count > 1 && filled == size).then_some(parts)
}

fn constant_content(graph: &Graph, parts: &[NarrowStore]) -> Option<Content> {
    let mut bytes = Vec::new();
    for store in parts {
        let constant = graph.as_const(stored_value(graph, store.node))?;
        if !matches!(constant.mode(), Mode::Int(8 | 16 | 32)) {
            return None;
        }
        bytes.extend(constant.to_le_bytes(store.size as usize));
    }
    Some(Content::Constant(bytes))
}

fn field_content(graph: &Graph, parts: &[NarrowStore]) -> Option<Content> {
    let number = ByteOfNumber::new(graph, stored_value(graph, parts[0].node))?.number;
    let mut shifts = SmallVec::<[u64; 8]>::new();
    for store in parts {
        let byte = ByteOfNumber::new(graph, stored_value(graph, store.node))?;
        if byte.number != number {
            return None;
        }
        shifts.push(byte.shift);
    }
    Some(Content::FieldOf { number, field: Field::of(&shifts)? })
}

/// A byte that is cut from a wider integer, as by `(char)((number >> shift) & 0xff)`.
struct ByteOfNumber {
    number: Node,
    shift: u64,
}

impl ByteOfNumber {
    fn new(graph: &Graph, byte: Node) -> Option<Self> {
        if graph.mode(byte) != Mode::I8 {
            return None;
        }
        let ops::Trunc { mut operand, .. } = graph.view(byte)?;
        if let Some(ops::And { left, right, .. }) = graph.view(operand)
            && graph.as_i64(right) == Some(0xff)
        {
            operand = left;
        }
        let (Op::LShr | Op::AShr, &[number, amount]) = (graph.op(operand), graph.inputs(operand)) else {
            return Some(Self { number: operand, shift: 0 });
        };
        let shift = graph.as_const(amount)?.to_u64()?;
        // Beyond that, the byte has bits that the shift has filled in.
        let max_shift = u64::from(graph.mode(number).bits()?) - 8;
        (shift <= max_shift).then_some(Self { number, shift })
    }
}

fn store_at_once(graph: &mut Graph, parts: &[NarrowStore], content: Content) {
    let ops::Store { access: narrow, address, .. } =
        graph.view(parts[0].node).expect("the run has only stores");
    let last_to_run = parts.iter().max_by_key(|store| store.turn).expect("there are at least two").node;
    let size: u64 = parts.iter().map(|store| store.size).sum();
    let mode = Mode::Int(8 * size as u16);
    graph.set_current_location(graph.location(last_to_run));
    let value = match content {
        Content::Constant(bytes) => graph.constant(Scalar::from_le_bytes(mode, &bytes)),
        Content::FieldOf { number, field } => {
            let amount = graph.int(graph.mode(number), field.shift as i64);
            let shifted = graph.lshr(number, amount);
            let bits = graph.resize(shifted, mode, Sign::Unsigned);
            field.reorder(graph, bits)
        }
    };
    graph.insert_before(last_to_run, Op::Store(Access::new(mode, narrow.align)), &[address, value]);
    for store in parts {
        graph.remove_memory_operation(store.node);
    }
}

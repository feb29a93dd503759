//! `lower-memory`: expands `CopyMemory` and `FillMemory` into `Load`s and `Store`s.
//!
//! One of a small constant size becomes straight-line code. Any other is left to the back end, which calls the C
//! library, unless it is [`inline`](BulkAccess::inline). Such a one may be part of that very library, and becomes a
//! loop.

use firth_irgraph::{
    Access, BulkAccess, Graph, Mode, Node, Op, Opcode, Output, Probability, Relation, TargetDescription,
};

use super::accesses::AccessRules;
use super::effects::{Chain, Piece, pieces};
use super::emit::{Emitter, find_among};
use super::word::repeated_byte;

crate::parameters! {
    pub(super) struct Expansion {
        /// The largest copy or fill, in bytes, that is expanded into straight-line code.
        max_expanded_bytes: u64 = 32, within 0..=4096;
        /// The least size of an aligned copy of whole words that is left to a back end with block moves. The back end sets it.
        min_block_bytes: u64 = u64::MAX;
        /// Whether those block moves also take any size and alignment, overlapping ranges, and fills with a constant.
        loose_blocks: bool = false;
        /// How many pieces of a copy are loaded before they are stored. Pairs need few registers, and let a target use
        /// its double-word accesses.
        pieces_in_flight: usize = 2, within 1..=64;
        /// How likely a loop that copies or fills is taken to be to go round again.
        loop_probability: f64 = 0.9, within 0.0..=1.0;
    }
}

/// A `CopyMemory` or a `FillMemory`, taken apart.
#[derive(Clone, Copy)]
struct Transfer {
    bulk: BulkAccess,
    destination: Node,
    source: Source,
    size: Node,
}

#[derive(Clone, Copy)]
enum Source {
    Address(Node),
    /// An `i8` for every byte.
    Byte(Node),
}

impl Transfer {
    fn of(graph: &Graph, node: Node) -> Option<Self> {
        let (Op::CopyMemory(bulk) | Op::FillMemory(bulk)) = *graph.op(node) else { return None };
        let [_memory, destination, source, size] = graph.operands(node);
        let is_copy = graph.opcode(node) == Opcode::CopyMemory;
        let source = if is_copy { Source::Address(source) } else { Source::Byte(source) };
        Some(Self { bulk, destination, source, size })
    }

    /// Whether it is a plain copy of whole, aligned words.
    fn copies_words(self, size: u64, word_bytes: u64) -> bool {
        let is_plain_copy =
            matches!(self.source, Source::Address(_)) && !self.bulk.volatile && !self.bulk.may_overlap;
        is_plain_copy && self.bulk.align.bytes() >= word_bytes && size.is_multiple_of(word_bytes)
    }

    /// Whether it is any plain copy, or a plain fill with a constant.
    fn is_loose_block(self, graph: &Graph) -> bool {
        let is_variable_fill = matches!(self.source, Source::Byte(byte) if graph.as_const(byte).is_none());
        !self.bulk.volatile && !is_variable_fill
    }

    /// An access to its first bytes.
    fn access(self, mode: Mode) -> Access {
        let mut access = Access::new(mode, self.bulk.align);
        access.volatile = self.bulk.volatile;
        access
    }
}

/// The number of bytes that the node copies or fills, if it is at most `limit`.
pub(crate) fn small_size(graph: &Graph, node: Node, limit: u64) -> Option<u64> {
    let size = Transfer::of(graph, node)?.size;
    graph.as_const(size)?.to_u64().filter(|&size| size <= limit)
}

pub(super) fn lower(graph: &mut Graph, rules: AccessRules, expansion: &Expansion) -> usize {
    let limit = expansion.max_expanded_bytes;
    let word_bytes = u64::from(rules.word.mode().bits().expect("a word is an integer") / 8);
    let work = find_among(graph, [Opcode::CopyMemory, Opcode::FillMemory], |node| {
        let transfer = Transfer::of(graph, node).expect("it is a copy or a fill");
        let is_block = |size| {
            let suits = if expansion.loose_blocks {
                transfer.is_loose_block(graph)
            } else {
                transfer.copies_words(size, word_bytes)
            };
            size >= expansion.min_block_bytes && suits
        };
        transfer.bulk.inline || small_size(graph, node, limit).is_some_and(|size| !is_block(size))
    });
    let e = &mut Emitter::new(graph, rules.word);
    for &node in &work {
        match small_size(e.graph, node, limit) {
            Some(size) => unroll(e, rules, node, size, expansion.pieces_in_flight),
            None => make_loop(e, rules, node, Probability::new(expansion.loop_probability)),
        }
    }
    work.len()
}

/// Expands copies and fills that have a [`small_size`].
pub(crate) fn expand_bulk_accesses(graph: &mut Graph, target: &TargetDescription, work: &[Node]) {
    // `lower-narrow` splits the pieces further if the function must align them.
    let rules = AccessRules::of_target(target);
    let e = &mut Emitter::new(graph, rules.word);
    for &node in work {
        let size = small_size(e.graph, node, u64::MAX).expect("the node was chosen for its size");
        unroll(e, rules, node, size, Expansion::default().pieces_in_flight);
    }
}

/// Replaces the node by one access, or a load and a store, for each piece.
fn unroll(e: &mut Emitter, rules: AccessRules, node: Node, size: u64, pieces_in_flight: usize) {
    e.locate_at(node);
    let transfer = Transfer::of(e.graph, node).expect("only copies and fills are expanded");
    let access = transfer.access(e.word.mode());
    let pieces: Vec<Piece> = pieces(size, rules.largest_piece(access.align)).collect();
    let mut chain = Chain::before(e.graph, node);
    match transfer.source {
        Source::Address(source) => {
            // Where the ranges may overlap, everything is read before anything is written.
            let batch_size = if transfer.bulk.may_overlap { usize::MAX } else { pieces_in_flight };
            let mut values = Vec::new();
            for batch in pieces.chunks(batch_size) {
                values.extend(
                    batch.iter().map(|piece| chain.load(e, access, source, piece.offset, piece.mode)),
                );
                for (piece, value) in batch.iter().zip(values.drain(..)) {
                    chain.store(e, access, transfer.destination, piece.offset, value);
                }
            }
        }
        Source::Byte(byte) => {
            let pattern = fill_pattern(e, byte, size);
            for piece in pieces {
                let value = e.convert(pattern, piece.mode);
                chain.store(e, access, transfer.destination, piece.offset, value);
            }
        }
    }
    chain.replace(e.graph, node, None);
}

/// A word of which at least the lowest `count` bytes are this one.
fn fill_pattern(e: &mut Emitter, byte: Node, count: u64) -> Node {
    let extended = e.convert_to_word(byte);
    if count > 1 { e.scale(extended, repeated_byte(1)) } else { extended }
}

/// Replaces the node by a loop that moves one unit, the largest piece that divides the size, in each round:
///
/// ```text
/// for (done = 0; done != size; done += unit) destination[done] = source[done];
/// ```
fn make_loop(e: &mut Emitter, rules: AccessRules, node: Node, goes_round: Probability) {
    e.locate_at(node);
    let transfer = Transfer::of(e.graph, node).expect("only copies and fills are expanded");
    let unit = match e.as_u64(transfer.size) {
        Some(size) => rules.largest_piece(transfer.bulk.align).min(1 << size.trailing_zeros()),
        None => 1,
    };
    let split = e.graph.split_block_before(node);
    let [memory_before] = e.graph.operands(node);
    let header = e.graph.new_block(&[split.jump]);
    let zero = e.word_constant(0);
    let done = e.graph.pinned(header, Op::Phi, e.word.mode(), &[zero]);
    let memory = e.graph.pinned(header, Op::Phi, Mode::Memory, &[memory_before]);
    let goes_on = e.compare(Relation::NE, done, transfer.size);
    let test = e.graph.pinned(header, Op::Cond(Some(goes_round)), Mode::Tuple, &[goes_on]);
    let [again, finished] =
        [Output::True, Output::False].map(|edge| e.graph.new_proj(test, edge, Mode::Control));

    let body = e.graph.new_block(&[again]);
    let mut chain = Chain::new(body, memory);
    let next = e.immediate(Op::Add, done, unit as i64);
    let offset = offset_of_unit(e, transfer, done, next);
    move_unit(e, &mut chain, transfer, offset, unit);

    let back_edge = e.graph.pinned(body, Op::Jmp, Mode::Control, &[]);
    e.graph.push_input(header, back_edge);
    e.graph.push_input(done, next);
    e.graph.push_input(memory, chain.memory);
    e.graph.set_input(split.lower, 0, finished);
    e.graph.replace(node, memory);
}

/// Where the unit lies that takes the bytes done from `done` to `next`. A copy to a higher address that may overlap
/// goes from the end, so that it overwrites only what it has read.
fn offset_of_unit(e: &mut Emitter, transfer: Transfer, done: Node, next: Node) -> Node {
    match transfer.source {
        Source::Address(source) if transfer.bulk.may_overlap => {
            let goes_backwards = e.compare(Relation::UGT, transfer.destination, source);
            let from_the_end = e.sub(transfer.size, next);
            e.mux(goes_backwards, from_the_end, done)
        }
        _ => done,
    }
}

fn move_unit(e: &mut Emitter, chain: &mut Chain, transfer: Transfer, offset: Node, unit: u64) {
    let mode = Mode::Int(8 * unit as u16);
    let mut access = transfer.access(mode);
    access.align = access.align.at_offset(unit);
    let value = match transfer.source {
        Source::Address(source) => {
            let address = e.offset(source, offset);
            chain.load(e, access, address, 0, mode)
        }
        Source::Byte(byte) => {
            let pattern = fill_pattern(e, byte, unit);
            e.convert(pattern, mode)
        }
    };
    let address = e.offset(transfer.destination, offset);
    chain.store(e, access, address, 0, value);
}

//! Cutting a slot into pieces that can each be held in one value.
//!
//! Loads and stores that overlap fall into one piece, which is an integer unless they all have the same bytes. Copies
//! and fills are cut along the pieces, and the bytes that only they touch become pieces too.
//!
//! ```text
//! bytes        0   1   2   3   4   5   6   7   8   9   10  11
//! accesses     [--- f32 ---]   [--- i32 ---]
//!                                      [i16]
//! a copy       [--------------------------------------------]
//! pieces       [--- f32 ---]   [--- i32 ---]   [--- i32 ---]
//! ```

use std::ops::Range;

use firth_irgraph::{Align, Declarations, Graph, Mode, Node, Op, Scalar, Storage, Use};

use super::accesses::{Part, Rewriter};
use super::{Declined, Limits};
use crate::toolkit::memory::ADDRESS;

/// No limit makes an integer of more bytes than this.
const MAX_PIECE_BYTES: u64 = 128;
/// The sizes of the pieces that only copies and fills touch, best first. None is wider than a word of the target.
const GAP_SIZES: [u64; 4] = [8, 4, 2, 1];

/// An operation on some of the slot's bytes.
#[derive(Debug)]
pub(super) struct SlotUse {
    /// The operation, and which of its inputs points into the slot.
    pub(super) edge: Use,
    pub(super) bytes: Range<u64>,
    /// The mode of a load or a store. A copy or a fill has none.
    mode: Option<Mode>,
}

/// Bytes of the slot that will be one value.
#[derive(Clone, Debug)]
pub(super) struct Piece {
    pub(super) bytes: Range<u64>,
    pub(super) mode: Mode,
}

/// How one slot is to be cut.
#[derive(Debug)]
pub struct Plan {
    uses: Vec<SlotUse>,
    lifetime_markers: Vec<Node>,
    /// The slot and the addresses within it, each after the one that it is derived from.
    addresses: Vec<Node>,
    /// In the order of their bytes, and not overlapping.
    pieces: Vec<Piece>,
    /// Whether a `LifetimeStart` becomes a store of an `Unknown` to each piece.
    resets_pieces: bool,
}

/// The integer that has so many bytes.
pub(super) fn integer_of(bytes: &Range<u64>) -> Mode {
    Mode::Int(8 * (bytes.end - bytes.start) as u16)
}

/// The mode for bytes that are accessed whole in two modes. An integer is likely to be no more than a copy.
fn common_mode(one: Mode, other: Mode, bytes: &Range<u64>) -> Mode {
    let integer = integer_of(bytes);
    let typed = if one == integer { other } else { one };
    let is_copied =
        (one == integer || other == integer) && matches!(typed, Mode::Ptr | Mode::F32 | Mode::F64);
    if is_copied { typed } else { integer }
}

impl SlotUse {
    /// The use of an address so far into the slot.
    fn new(declarations: &Declarations, graph: &Graph, edge: Use, offset: u64) -> Result<Self, Declined> {
        let user = edge.user;
        let (size, mode) = match *graph.op(user) {
            Op::Load(access) | Op::Store(access) if edge.position == ADDRESS => {
                let is_ordinary =
                    access.is_plain() && access.mode.is_scalar() && !graph.has_exception_edge(user);
                let bits = declarations.data_layout().bits(access.mode).filter(|_| is_ordinary);
                (bits.ok_or(Declined::SpecialAccess(user))?.div_ceil(8), Some(access.mode))
            }
            Op::CopyMemory(access) | Op::FillMemory(access) => {
                if access.volatile {
                    return Err(Declined::SpecialAccess(user));
                }
                let [_memory, _destination, _content, size] = graph.operands(user);
                let size = graph.as_const(size).and_then(Scalar::to_u64);
                (size.ok_or(Declined::VariableAccess(user))?, None)
            }
            _ => return Err(Declined::Escapes(user)),
        };
        let end = offset.checked_add(size).ok_or(Declined::OutOfBounds(user))?;
        Ok(Self { edge, bytes: offset..end, mode })
    }
}

fn word_bytes(declarations: &Declarations) -> u64 {
    declarations.target().description().word_bytes()
}

impl Plan {
    pub(super) fn new(
        declarations: &Declarations,
        graph: &Graph,
        slot: Node,
        limits: Limits,
    ) -> Result<Self, Declined> {
        let mut plan = Self::with_uses_of(declarations, graph, slot)?;
        plan.uses.sort_by_key(|it| graph.number(it.edge.user));
        if let Some(twice) = plan.uses.windows(2).find(|pair| pair[0].edge.user == pair[1].edge.user) {
            return Err(Declined::SpecialAccess(twice[0].edge.user));
        }
        let word_bytes = word_bytes(declarations);
        plan.cut_along_accesses(limits.max_mixed_words.saturating_mul(word_bytes))?;
        plan.cut_along_copies(limits.max_copy_words.saturating_mul(word_bytes), word_bytes)?;
        plan.resets_pieces = plan.pieces.len() <= limits.max_reset_pieces;
        Ok(plan)
    }

    /// The bytes of each piece, with the mode of the value that it would become.
    pub fn pieces(&self) -> impl ExactSizeIterator<Item = (Range<u64>, Mode)> + '_ {
        self.pieces.iter().map(|piece| (piece.bytes.clone(), piece.mode))
    }

    /// Follows the slot's address through constant offsets to all that uses it.
    fn with_uses_of(declarations: &Declarations, graph: &Graph, slot: Node) -> Result<Self, Declined> {
        let Op::Slot(storage) = graph.op(slot) else { return Err(Declined::NotASlot) };
        let size = declarations.types().layout(storage.ty).ok_or(Declined::NotASlot)?.size;
        let mut plan = Self {
            uses: Vec::new(),
            lifetime_markers: Vec::new(),
            addresses: Vec::new(),
            pieces: Vec::new(),
            resets_pieces: false,
        };
        let mut pending = vec![(slot, 0u64)];
        while let Some((address, offset)) = pending.pop() {
            plan.addresses.push(address);
            for edge in graph.uses(address) {
                match graph.op(edge.user) {
                    Op::Offset => {
                        let [_base, distance] = graph.operands(edge.user);
                        let distance = graph.as_i64(distance).ok_or(Declined::VariableAccess(edge.user))?;
                        let further =
                            offset.checked_add_signed(distance).ok_or(Declined::OutOfBounds(edge.user))?;
                        pending.push((edge.user, further));
                    }
                    Op::LifetimeStart | Op::LifetimeEnd => plan.lifetime_markers.push(edge.user),
                    _ => {
                        let slot_use = SlotUse::new(declarations, graph, edge, offset)?;
                        if slot_use.bytes.end > size {
                            return Err(Declined::OutOfBounds(edge.user));
                        }
                        plan.uses.push(slot_use);
                    }
                }
            }
        }
        Ok(plan)
    }

    /// Makes a piece of each group of overlapping loads and stores. It fails if one would be too wide.
    fn cut_along_accesses(&mut self, max_bytes: u64) -> Result<(), Declined> {
        let mut accesses: Vec<Piece> = self
            .uses
            .iter()
            .filter_map(|it| Some(Piece { bytes: it.bytes.clone(), mode: it.mode? }))
            .collect();
        accesses.sort_by_key(|access| access.bytes.start);
        // Whether the last piece has accesses of different bytes, which only an integer can be cut into.
        let mut is_mixed = false;
        for access in accesses {
            let Some(last) = self.pieces.last_mut().filter(|last| last.bytes.end > access.bytes.start) else {
                self.pieces.push(access);
                is_mixed = false;
                continue;
            };
            is_mixed |= last.bytes != access.bytes;
            if !is_mixed && last.mode != access.mode {
                last.mode = common_mode(last.mode, access.mode, &last.bytes);
            } else if is_mixed {
                last.bytes.end = last.bytes.end.max(access.bytes.end);
                if last.bytes.end - last.bytes.start > max_bytes.min(MAX_PIECE_BYTES) {
                    return Err(Declined::TooWide);
                }
                last.mode = integer_of(&last.bytes);
            }
        }
        Ok(())
    }

    /// Makes pieces of the bytes that only copies and fills touch. It fails if a piece could not carry its bytes.
    fn cut_along_copies(&mut self, max_bytes: u64, word_bytes: u64) -> Result<(), Declined> {
        let copied: Vec<Range<u64>> =
            self.uses.iter().filter(|it| it.mode.is_none()).map(|it| it.bytes.clone()).collect();
        if copied.is_empty() {
            return Ok(());
        }
        if copied.iter().any(|bytes| bytes.end - bytes.start > max_bytes) {
            return Err(Declined::TooWide);
        }
        for bytes in copied {
            self.fill_gaps(bytes, word_bytes);
        }
        // A copy moves all the bits of each byte, which a piece such as an `i1` would not keep.
        let keep_all_bits =
            self.pieces.iter().all(|piece| piece.mode.bits().is_none_or(|bits| bits % 8 == 0));
        if keep_all_bits { Ok(()) } else { Err(Declined::PartialBytes) }
    }

    fn fill_gaps(&mut self, mut bytes: Range<u64>, word_bytes: u64) {
        while !bytes.is_empty() {
            let next = self.first_piece_ending_after(bytes.start);
            let gap_end = self.pieces.get(next).map_or(bytes.end, |piece| piece.bytes.start.min(bytes.end));
            let room = gap_end.saturating_sub(bytes.start).min(word_bytes);
            if let Some(size) =
                GAP_SIZES.into_iter().find(|&size| size <= room && bytes.start.is_multiple_of(size))
            {
                let gap = bytes.start..bytes.start + size;
                self.pieces.insert(next, Piece { mode: integer_of(&gap), bytes: gap });
            }
            // That is the new piece, or else one that already holds the first byte.
            bytes.start = self.pieces[next].bytes.end;
        }
    }

    /// The position of the piece that holds a byte, or else of the first one beyond it.
    fn first_piece_ending_after(&self, byte: u64) -> usize {
        self.pieces.partition_point(|piece| piece.bytes.end <= byte)
    }

    /// Whether an operation begins or ends within a piece.
    pub(super) fn has_partial_use(&self) -> bool {
        self.uses
            .iter()
            .any(|it| self.is_inside_a_piece(it.bytes.start) || self.is_inside_a_piece(it.bytes.end))
    }

    fn is_inside_a_piece(&self, boundary: u64) -> bool {
        self.pieces
            .get(self.first_piece_ending_after(boundary))
            .is_some_and(|piece| piece.bytes.start < boundary)
    }

    /// Replaces the slot, and returns the new ones, each with the mode in which it is loaded and stored.
    pub(super) fn apply(self, declarations: &Declarations, graph: &mut Graph) -> Vec<(Node, Mode)> {
        let mut slots = Vec::with_capacity(self.pieces.len());
        for piece in &self.pieces {
            // It will never be in memory, so its alignment does not matter.
            let storage = Storage::stack(declarations.types().of_mode(piece.mode), Align::BYTE);
            slots.push((graph.pinned(graph.start_block(), Op::Slot(storage), Mode::Ptr, &[]), piece.mode));
        }
        let index_mode = declarations.data_layout().index_mode();
        for slot_use in &self.uses {
            let parts = self.parts_in(&slot_use.bytes, &slots);
            Rewriter::of(graph, slot_use.edge.user, index_mode).rewrite(slot_use, &parts);
        }
        for &marker in &self.lifetime_markers {
            // Otherwise a piece that is only ever written in part would seem to live round any enclosing loop.
            let resets = *graph.op(marker) == Op::LifetimeStart && self.resets_pieces;
            let mut rewriter = Rewriter::of(graph, marker, index_mode);
            if resets {
                for &(slot, mode) in &slots {
                    rewriter.store_unknown(slot, mode);
                }
            }
            rewriter.finish();
        }
        graph.kill_all(&self.addresses);
        slots
    }

    /// What these bytes have of each piece.
    fn parts_in(&self, bytes: &Range<u64>, slots: &[(Node, Mode)]) -> Vec<Part<'_>> {
        let first = self.first_piece_ending_after(bytes.start);
        let mut parts = Vec::new();
        for (piece, &(slot, _)) in self.pieces[first..].iter().zip(&slots[first..]) {
            let shared = piece.bytes.start.max(bytes.start)..piece.bytes.end.min(bytes.end);
            if shared.is_empty() {
                break;
            }
            parts.push(Part { piece, slot, bytes: shared });
        }
        parts
    }
}

//! Cutting a slot into pieces that are each loaded and stored whole, in one mode.
//!
//! Loads and stores that overlap fall into one piece, which is an integer unless they all agree. Copies and fills
//! are cut along the pieces, and the bytes that only they touch become pieces too.

use std::ops::Range;

use firth_irgraph::{Align, Declarations, Graph, Mode, Node, Op, Storage, Use};

use super::accesses::{Chain, Part};

/// The most bytes in a piece.
const MAX_PIECE: u64 = 8;
/// The most bytes in a copy or fill that is cut up.
const MAX_COPY: u64 = 48;

/// An operation on some of the slot's bytes, through its input at this position.
pub(super) struct Touch {
    pub(super) edge: Use,
    pub(super) bytes: Range<u64>,
    /// That of a load or store.
    mode: Option<Mode>,
}

#[derive(Clone)]
pub(super) struct Piece {
    pub(super) bytes: Range<u64>,
    pub(super) mode: Mode,
}

pub(super) struct Plan {
    touches: Vec<Touch>,
    markers: Vec<Node>,
    /// The slot and the addresses within it, each after the one that it is derived from.
    addresses: Vec<Node>,
    pieces: Vec<Piece>,
}

pub(super) fn int_of(bytes: &Range<u64>) -> Mode {
    Mode::Int(8 * (bytes.end - bytes.start) as u16)
}

fn describe(declarations: &Declarations, graph: &Graph, edge: Use, offset: u64) -> Option<Touch> {
    let (size, mode) = match *graph.op(edge.user) {
        _ if graph.has_exception_edge(edge.user) => return None,
        Op::Load(access) | Op::Store(access)
            if access.is_plain() && access.mode.is_scalar() && edge.position == 1 =>
        {
            (declarations.data_layout().bits(access.mode)?.div_ceil(8), Some(access.mode))
        }
        Op::CopyMemory(access) | Op::FillMemory(access) if !access.volatile => {
            (graph.as_const(graph.input(edge.user, 3))?.to_u64().filter(|&size| size <= MAX_COPY)?, None)
        }
        _ => return None,
    };
    Some(Touch { edge, bytes: offset..offset.checked_add(size)?, mode })
}

impl Plan {
    pub(super) fn new(declarations: &Declarations, graph: &Graph, slot: Node) -> Option<Self> {
        let Op::Slot(storage) = graph.op(slot) else { return None };
        let size = declarations.types().layout(storage.ty)?.size;
        let mut plan =
            Self { touches: Vec::new(), markers: Vec::new(), addresses: Vec::new(), pieces: Vec::new() };
        let mut pending = vec![(slot, 0u64)];
        while let Some((address, offset)) = pending.pop() {
            plan.addresses.push(address);
            for edge in graph.uses(address) {
                match graph.op(edge.user) {
                    Op::Offset => pending.push((
                        edge.user,
                        offset.checked_add_signed(graph.as_i64(graph.input(edge.user, 1))?)?,
                    )),
                    Op::LifetimeStart | Op::LifetimeEnd => plan.markers.push(edge.user),
                    _ => plan.touches.push(
                        describe(declarations, graph, edge, offset)
                            .filter(|touch| touch.bytes.end <= size)?,
                    ),
                }
            }
        }
        plan.touches.sort_by_key(|touch| graph.number(touch.edge.user));
        let copies_to_itself = plan.touches.windows(2).any(|pair| pair[0].edge.user == pair[1].edge.user);
        plan.cut().filter(|()| !copies_to_itself).map(|()| plan)
    }

    /// Whether an operation begins or ends within a piece.
    pub(super) fn has_partial_touch(&self) -> bool {
        let is_inside = |byte: u64| {
            let next = self.pieces.partition_point(|piece| piece.bytes.end <= byte);
            self.pieces.get(next).is_some_and(|piece| piece.bytes.start < byte)
        };
        self.touches.iter().any(|touch| is_inside(touch.bytes.start) || is_inside(touch.bytes.end))
    }

    fn cut(&mut self) -> Option<()> {
        let mut accesses: Vec<Piece> = self
            .touches
            .iter()
            .filter_map(|touch| Some(Piece { bytes: touch.bytes.clone(), mode: touch.mode? }))
            .collect();
        accesses.sort_by_key(|piece| piece.bytes.start);
        for access in accesses {
            match self.pieces.last_mut().filter(|last| last.bytes.end > access.bytes.start) {
                Some(last) if last.bytes == access.bytes && last.mode == access.mode => {}
                Some(last) => {
                    last.bytes.end = last.bytes.end.max(access.bytes.end);
                    last.mode =
                        (last.bytes.end - last.bytes.start <= MAX_PIECE).then(|| int_of(&last.bytes))?;
                }
                None => self.pieces.push(access),
            }
        }
        let copied: Vec<Range<u64>> = self
            .touches
            .iter()
            .filter(|touch| touch.mode.is_none())
            .map(|touch| touch.bytes.clone())
            .collect();
        copied.iter().for_each(|bytes| self.fill_gaps(bytes.clone()));
        // A copy moves all the bits of each byte, which an integer of another width would not keep.
        let keeps_its_bytes = |piece: &Piece| piece.mode.bits().is_none_or(|bits| bits % 8 == 0);
        (copied.is_empty() || self.pieces.iter().all(keeps_its_bytes)).then_some(())
    }

    fn fill_gaps(&mut self, mut bytes: Range<u64>) {
        while !bytes.is_empty() {
            let next = self.pieces.partition_point(|piece| piece.bytes.end <= bytes.start);
            let room = self
                .pieces
                .get(next)
                .map_or(bytes.end, |piece| piece.bytes.start.min(bytes.end))
                .saturating_sub(bytes.start);
            if let Some(size) =
                [4, 2, 1].into_iter().find(|&size| size <= room && bytes.start.is_multiple_of(size))
            {
                let gap = bytes.start..bytes.start + size;
                self.pieces.insert(next, Piece { mode: int_of(&gap), bytes: gap });
            }
            bytes.start = self.pieces[next].bytes.end;
        }
    }

    /// Replaces the slot, and returns the new ones.
    pub(super) fn apply(self, declarations: &Declarations, graph: &mut Graph) -> Vec<(Node, Mode)> {
        let new_slot = |piece: &Piece| {
            let storage = Storage::stack(declarations.types().of_mode(piece.mode), Align::BYTE);
            (graph.pinned(graph.start_block(), Op::Slot(storage), Mode::Ptr, &[]), piece.mode)
        };
        let slots: Vec<(Node, Mode)> = self.pieces.iter().map(new_slot).collect();
        let index_mode = declarations.data_layout().index_mode();
        for touch in &self.touches {
            let first = self.pieces.partition_point(|piece| piece.bytes.end <= touch.bytes.start);
            let within = self.pieces[first..]
                .iter()
                .zip(&slots[first..])
                .take_while(|(piece, _)| piece.bytes.start < touch.bytes.end);
            let parts = within.map(|(piece, &(slot, _))| Part {
                piece,
                slot,
                bytes: piece.bytes.start.max(touch.bytes.start)..piece.bytes.end.min(touch.bytes.end),
            });
            let parts: Vec<Part> = parts.filter(|part| !part.bytes.is_empty()).collect();
            Chain::before(graph, touch.edge.user, index_mode).rewrite(touch, &parts);
        }
        for &marker in &self.markers {
            // Otherwise a piece that is only ever written in part would seem to live round any enclosing loop.
            let resets = *graph.op(marker) == Op::LifetimeStart && slots.len() <= MAX_COPY as usize;
            let mut chain = Chain::before(graph, marker, index_mode);
            if resets {
                slots.iter().for_each(|&(slot, mode)| chain.store_unknown(slot, mode));
            }
            chain.finish();
        }
        graph.kill_all(&self.addresses);
        slots
    }
}

//! The scalars within a vector or aggregate, and where their bits lie.

use firth_irgraph::{Mode, Node, Op, Scalar, TypeKind, Types};

use crate::lower::emit::{Emitter, WORD_BITS};

/// A value within another, so many bits from its beginning.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Place {
    pub(super) mode: Mode,
    pub(super) first_bit: u64,
}

impl Place {
    fn bits(self) -> u16 {
        self.mode.bits().unwrap_or(WORD_BITS)
    }

    fn end(self) -> u64 {
        self.first_bit + u64::from(self.bits())
    }
}

#[derive(Default)]
pub(super) struct Shape {
    /// The mode and the number of elements of the value and of everything within it, in preorder.
    pub(super) tree: Vec<(Mode, usize)>,
    /// The scalars, in order. Those of a union's members overlap, and their values agree where they do.
    pub(super) leaves: Vec<Place>,
    /// The same as memory holds them: lanes that are not whole bytes give way to bytes.
    pub(super) stored: Vec<Place>,
    /// The position of the first leaf of each element, and then the number of leaves.
    starts: Vec<usize>,
    pub(super) is_union: bool,
}

/// The elements of a vector or aggregate, or none for a scalar.
pub(super) fn elements(types: &Types, whole: Place) -> Vec<Place> {
    let place = |mode, bit| Place { mode, first_bit: whole.first_bit + bit };
    match whole.mode {
        Mode::Vector(vector) => {
            let stride = u64::from(place(vector.lane(), 0).bits());
            (0..vector.lanes().into()).map(|lane: u64| place(vector.lane(), lane * stride)).collect()
        }
        Mode::Aggregate(ty) => (0..)
            .map_while(|index| types.element(ty, index))
            .map(|(ty, offset)| place(types.mode(ty).expect("an element has a layout"), 8 * offset))
            .collect(),
        _ => Vec::new(),
    }
}

impl Shape {
    pub(super) fn new(types: &Types, mode: Mode) -> Self {
        let is_union = matches!(mode, Mode::Aggregate(ty) if matches!(types.kind(ty), TypeKind::Union(_)));
        let mut shape = Self { is_union, ..Self::default() };
        let mut pending = vec![(Place { mode, first_bit: 0 }, 0, false)];
        while let Some((place, depth, is_packed_lane)) = pending.pop() {
            let elements = elements(types, place);
            shape.tree.push((place.mode, elements.len()));
            shape.starts.extend((depth == 1).then_some(shape.leaves.len()));
            if place.mode.is_scalar() {
                shape.leaves.push(place);
                shape.stored.extend((!is_packed_lane).then_some(place));
            }
            let is_packed = matches!(place.mode, Mode::Vector(_)) && !elements[0].bits().is_multiple_of(8);
            if is_packed {
                let bytes = (place.first_bit..elements[elements.len() - 1].end()).step_by(8);
                shape.stored.extend(bytes.map(|first_bit| Place { mode: Mode::I8, first_bit }));
            }
            pending.extend(elements.into_iter().rev().map(|element| (element, depth + 1, is_packed)));
        }
        shape.starts.push(shape.leaves.len());
        shape
    }

    /// The positions of an element's leaves.
    pub(super) fn element(&self, index: usize) -> std::ops::Range<usize> {
        self.starts[index]..self.starts[index + 1]
    }
}

/// Values with their places, from which those of other places can be read.
pub(super) struct Bits(Vec<(Place, Node)>);

impl Bits {
    pub(super) fn new(places: &[Place], values: &[Node]) -> Self {
        let mut known: Vec<_> = places.iter().copied().zip(values.iter().copied()).collect();
        known.sort_by_key(|(place, _)| place.first_bit);
        Self(known)
    }

    /// The value at a place. Bits that are not known come from `background`, or else are zero.
    pub(super) fn read(&self, e: &mut Emitter, wanted: Place, background: Option<Node>) -> Node {
        let before = |bit: u64| self.0.partition_point(|(place, _)| place.first_bit < bit);
        let nearby =
            &self.0[before(wanted.first_bit.saturating_sub(Mode::MAX_BITS.into()))..before(wanted.end())];
        if let Some(&(_, value)) = nearby.iter().rfind(|(place, _)| *place == wanted) {
            return value;
        }
        let mode = Mode::Int(wanted.bits());
        let mut result = match background {
            Some(value) => reinterpret(e, value, mode),
            None => e.graph.int(mode, 0),
        };
        for &(place, value) in nearby.iter().filter(|(place, _)| place.end() > wanted.first_bit) {
            let first = place.first_bit.max(wanted.first_bit);
            let (length, position) =
                ((place.end().min(wanted.end()) - first) as u16, (first - wanted.first_bit) as u16);
            if background.is_some() {
                let ones = e.graph.constant(Scalar::low_mask(mode, length));
                let overwritten = e.immediate(Op::Shl, ones, position);
                let kept = e.unary(Op::Not, overwritten);
                result = e.and(result, kept);
            }
            let integer = reinterpret(e, value, Mode::Int(place.bits()));
            let field = e.field(integer, (first - place.first_bit) as u16, mode);
            let placed = e.immediate(Op::Shl, field, position);
            result = e.or(result, placed);
        }
        reinterpret(e, result, wanted.mode)
    }
}

/// The same bits in another scalar mode, of which one is an integer.
fn reinterpret(e: &mut Emitter, value: Node, mode: Mode) -> Node {
    let op = match (e.graph.mode(value), mode) {
        (from, to) if from == to => return value,
        (Mode::Ptr, _) => Op::PtrToInt,
        (_, Mode::Ptr) => Op::IntToPtr,
        _ => Op::Bitcast,
    };
    e.node(op, mode, &[value])
}

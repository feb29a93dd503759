//! The scalars within a vector or aggregate, and where their bits lie.

use firth_irgraph::{Mode, Node, Op, Scalar, TypeKind, Types};

use crate::lower::emit::Emitter;

/// A value within another, so many bits from its beginning.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Place {
    pub(super) mode: Mode,
    pub(super) first_bit: u64,
    /// The width of a scalar. Other values have 0.
    bits: u16,
}

impl Place {
    pub(super) fn new(types: &Types, mode: Mode, first_bit: u64) -> Self {
        let bits = match mode {
            Mode::Ptr => types.data_layout().pointer_bits,
            _ if mode.is_scalar() => mode.bits().expect("integers and floats have a width"),
            _ => 0,
        };
        Self { mode, first_bit, bits }
    }

    fn end(self) -> u64 {
        self.first_bit + u64::from(self.bits)
    }
}

/// How a vector or aggregate breaks down into scalars.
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
    let place = |mode, bit| Place::new(types, mode, whole.first_bit + bit);
    match whole.mode {
        Mode::Vector(vector) => {
            let stride = u64::from(place(vector.lane(), 0).bits);
            (0..vector.lanes().into()).map(|lane: u64| place(vector.lane(), lane * stride)).collect()
        }
        Mode::Aggregate(ty) => (0..)
            .map_while(|index| types.element(ty, index))
            .map(|(ty, offset)| place(types.mode(ty).expect("an element has a layout"), 8 * offset))
            .collect(),
        _ => Vec::new(),
    }
}

/// A value that the walk through a shape has yet to visit.
struct Visit {
    place: Place,
    /// It is 1 for the elements of the whole.
    depth: u32,
    /// It is a lane that is not a whole number of bytes.
    is_packed_lane: bool,
}

impl Shape {
    pub(super) fn new(types: &Types, mode: Mode) -> Self {
        let is_union = matches!(mode, Mode::Aggregate(ty) if matches!(types.kind(ty), TypeKind::Union(_)));
        let mut shape = Self { is_union, ..Self::default() };
        let mut pending = vec![Visit { place: Place::new(types, mode, 0), depth: 0, is_packed_lane: false }];
        while let Some(Visit { place, depth, is_packed_lane }) = pending.pop() {
            let elements = elements(types, place);
            shape.tree.push((place.mode, elements.len()));
            if depth == 1 {
                shape.starts.push(shape.leaves.len());
            }
            if place.mode.is_scalar() {
                shape.leaves.push(place);
                if !is_packed_lane {
                    shape.stored.push(place);
                }
            }
            let is_packed = matches!(place.mode, Mode::Vector(_)) && !elements[0].bits.is_multiple_of(8);
            if is_packed {
                let bytes = (place.first_bit..elements[elements.len() - 1].end()).step_by(8);
                shape.stored.extend(bytes.map(|first_bit| Place::new(types, Mode::I8, first_bit)));
            }
            let visit = |place| Visit { place, depth: depth + 1, is_packed_lane: is_packed };
            pending.extend(elements.into_iter().rev().map(visit));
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
        let nearby = self.near(wanted);
        if let Some(&(_, value)) = nearby.iter().rfind(|(place, _)| *place == wanted) {
            return value;
        }
        let mode = Mode::Int(wanted.bits);
        let mut result = match background {
            Some(value) => e.reinterpret(value, mode),
            None => e.graph.int(mode, 0),
        };
        for &(place, value) in nearby.iter().filter(|(place, _)| place.end() > wanted.first_bit) {
            let first_shared = place.first_bit.max(wanted.first_bit);
            let shared_bits = (place.end().min(wanted.end()) - first_shared) as u16;
            let position = (first_shared - wanted.first_bit) as u16;
            if background.is_some() {
                let ones = e.graph.constant(Scalar::low_mask(mode, shared_bits));
                let overwritten = e.immediate(Op::Shl, ones, position);
                let kept = e.unary(Op::Not, overwritten);
                result = e.and(result, kept);
            }
            let integer = e.reinterpret(value, Mode::Int(place.bits));
            let field = e.field(integer, (first_shared - place.first_bit) as u16, mode);
            let placed = e.immediate(Op::Shl, field, position);
            result = e.or(result, placed);
        }
        e.reinterpret(result, wanted.mode)
    }

    /// The known values that begin late enough to reach a place, and before its end.
    fn near(&self, wanted: Place) -> &[(Place, Node)] {
        let count_before = |bit: u64| self.0.partition_point(|(place, _)| place.first_bit < bit);
        let earliest = wanted.first_bit.saturating_sub(Mode::MAX_BITS.into());
        &self.0[count_before(earliest)..count_before(wanted.end())]
    }
}

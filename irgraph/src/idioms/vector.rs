//! Idioms that take vectors and aggregates apart and put them together.

use crate::fold::find_element;
use crate::{Graph, Mode, Node, Op, Relation, Scalar, TypeKind, Types};

impl Graph {
    /// The vector or aggregate with these elements.
    pub fn compose(&mut self, mode: Mode, elements: &[Node]) -> Node {
        self.floating(Op::Compose, mode, elements)
    }

    /// One element of a vector or aggregate. Unlike a plain `Extract`, it also looks through the `Compose` and the
    /// `Insert`s that made a struct or an array. The members of a union overlap, so it never looks through those.
    ///
    /// # Panics
    ///
    /// If there is no such element.
    pub fn extract(&mut self, types: &Types, compound: Node, index: u32) -> Node {
        let ty = types.of_mode(self.mode(compound));
        let (element, _offset) = types.element(ty, index.into()).expect("there is such an element");
        let mode = types.mode(element).expect("an element has a layout");
        if !matches!(types.kind(ty), TypeKind::Union(_))
            && let Some(found) = find_element(self, compound, index, mode)
        {
            return found;
        }
        self.floating(Op::Extract(index), mode, &[compound])
    }

    /// `value` in every lane of a vector of this mode, or itself if the mode is not a vector's.
    pub fn splat(&mut self, mode: Mode, value: Node) -> Node {
        match mode {
            Mode::Vector(vector) => self.compose(mode, &vec![value; vector.lanes().into()]),
            _ => value,
        }
    }

    /// The constant of this mode that has `value` in every lane.
    pub fn uniform(&mut self, mode: Mode, value: Scalar) -> Node {
        let lane = self.constant(value);
        self.splat(mode, lane)
    }

    /// The integer `value` in the mode of `model`.
    pub(super) fn int_like(&mut self, model: Node, value: i64) -> Node {
        let mode = self.mode(model);
        self.uniform(mode, Scalar::int(mode.lane(), value))
    }

    /// Each lane of a vector. Any other value is its own only lane.
    pub fn lanes(&mut self, value: Node) -> Vec<Node> {
        let Mode::Vector(vector) = self.mode(value) else { return vec![value] };
        (0..vector.lanes())
            .map(|lane| self.floating(Op::Extract(lane.into()), vector.lane(), &[value]))
            .collect()
    }

    /// The vector of the lanes at these positions in `first` followed by `second`. A lane without a position,
    /// or with one past the end, is unspecified. Panics unless there are 1 to 65,535 positions.
    pub fn shuffle(&mut self, first: Node, second: Node, positions: &[Option<u32>]) -> Node {
        let lane = self.mode(first).lane();
        let sources = [self.lanes(first), self.lanes(second)].concat();
        let source = |position: &Option<u32>| sources.get((*position)? as usize).copied();
        let lanes: Vec<Node> =
            positions.iter().map(|position| source(position).unwrap_or_else(|| self.unknown(lane))).collect();
        let count = u16::try_from(lanes.len()).ok().filter(|&count| count > 0);
        self.compose(Mode::vector(lane, count.expect("a vector has 1 to 65,535 lanes")), &lanes)
    }

    /// The lane at a position that is an unsigned integer of any width. Past the end, it is any of them.
    pub fn lane_at(&mut self, vector: Node, position: Node) -> Node {
        let lanes = self.lanes(vector);
        let mut chosen = lanes[0];
        for (index, &lane) in lanes.iter().enumerate().skip(1) {
            let here = self.is_position(position, index);
            chosen = self.mux(here, lane, chosen);
        }
        chosen
    }

    /// The vector with the lane at such a position replaced. Past the end, none is.
    pub fn with_lane_at(&mut self, vector: Node, position: Node, value: Node) -> Node {
        let mut lanes = self.lanes(vector);
        for (index, lane) in lanes.iter_mut().enumerate() {
            let here = self.is_position(position, index);
            *lane = self.mux(here, value, *lane);
        }
        self.compose(self.mode(vector), &lanes)
    }

    fn is_position(&mut self, position: Node, index: usize) -> Node {
        let wanted = Scalar::from_bits(self.mode(position), index as u64);
        if wanted.to_u64() != Some(index as u64) {
            return self.constant(false);
        }
        let wanted = self.constant(wanted);
        self.compare(Relation::EQ, position, wanted)
    }
}

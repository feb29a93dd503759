//! `getelementptr`.

use firth_irgraph::{Mode, Node, Op, Scalar, Sign, Type};
use smallvec::SmallVec;

use super::{Body, is_vector};
use crate::syntax::operators::Index;
use crate::syntax::{Kind, Result};

impl Body<'_> {
    pub(super) fn element_address(&mut self) -> Result<Node> {
        self.p.flags();
        let source = self.p.ty()?;
        self.p.comma()?;
        let base = self.operand_that("a pointer", |mode| mode.lane() == Mode::Ptr)?;
        let (mut mode, mut indices) = (self.b.mode(base), SmallVec::<[_; 4]>::new());
        while self.p.eat_operand_comma() {
            let same_lanes =
                |index: Mode| !is_vector(index) || !is_vector(mode) || index.with_lane(Mode::Ptr) == mode;
            let (ty, index) =
                self.type_that("an integer", |index| index.lane().is_int() && same_lanes(index))?;
            mode = if is_vector(index) { index.with_lane(Mode::Ptr) } else { mode };
            let start = self.p.peek();
            indices.push((start, self.index(ty, index)?));
        }
        self.notes()?;
        let displacement = self.p.displacement(source, &indices)?;
        let Mode::Vector(vector) = mode else {
            return Ok(self.displace(base, &displacement.scaled, displacement.constant));
        };
        let address = |lane: u16| {
            let base = self.lane_or_scalar(base, lane);
            let terms =
                displacement.scaled.iter().map(|&(index, stride)| (self.lane_or_scalar(index, lane), stride));
            let terms: Vec<_> = terms.collect();
            self.displace(base, &terms, displacement.constant)
        };
        let addresses: Vec<Node> = (0..vector.lanes()).map(address).collect();
        Ok(self.b.compose(mode, &addresses))
    }

    fn index(&mut self, ty: Type, mode: Mode) -> Result<Index<Node>> {
        if let Some(fixed) = self.p.scalar(mode) {
            return Ok(Index::Fixed(low_bits(&fixed)));
        }
        if !is_vector(mode) || self.p.at(Kind::Local) {
            let index = self.named_operand(ty, mode)?;
            return Ok(Index::Variable(self.subscript(index)));
        }
        // In a vector of addresses, a field may be chosen by a vector that has its number in every lane.
        let program = &self.p.scope.program;
        let vector = self.p.constant(ty)?;
        let first = program.const_element(vector, 0);
        let is_splat =
            (1..self.p.types().element_count(ty)).all(|lane| program.const_element(vector, lane) == first);
        Ok(match first.and_then(|first| program.constants().as_scalar(first)) {
            Some(fixed) if is_splat => Index::Fixed(low_bits(fixed)),
            _ => Index::Variable(self.b.materialise(program, vector).expect("a vector is no union")),
        })
    }

    fn lane_or_scalar(&mut self, value: Node, lane: u16) -> Node {
        let mode = self.b.mode(value);
        if is_vector(mode) { self.b.floating(Op::Extract(lane.into()), mode.lane(), &[value]) } else { value }
    }

    /// The variable terms come first, so that accesses to neighbouring fields share all but the last `Offset`.
    fn displace(&mut self, mut address: Node, scaled: &[(Node, i64)], constant: i64) -> Node {
        let mode = self.p.scope.index_mode();
        for &(index, stride) in scaled {
            let mut offset = self.b.resize(index, mode, Sign::Signed);
            if stride != 1 {
                let stride = self.b.int(mode, stride);
                offset = self.b.mul(offset, stride);
            }
            address = self.b.offset(address, offset);
        }
        if constant == 0 {
            return address;
        }
        let constant = self.b.int(mode, constant);
        self.b.offset(address, constant)
    }
}

/// An index is cut to the width of an address anyway.
fn low_bits(index: &Scalar) -> i64 {
    index
        .to_i64()
        .unwrap_or_else(|| index.to_le_bytes(8).iter().rfold(0, |low, &byte| low << 8 | i64::from(byte)))
}

//! The instructions that take vectors and aggregates apart and put them together.

use firth_irgraph::{Mode, Node, Op, Scalar, TypeKind};
use smallvec::SmallVec;

use super::{Body, is_vector};
use crate::syntax::{Kind, Result, Token, error};

impl Body<'_> {
    /// The mode of an unnamed struct of two fields.
    pub(super) fn pair_mode(&self, at: Token, first: Mode, second: Mode) -> Result<Mode> {
        let fields = [first, second].map(|mode| self.p.types().of_mode(mode));
        self.p.intern(at, TypeKind::Struct(fields.to_vec())).map(Mode::Aggregate)
    }

    /// The unnamed struct of two values.
    pub(super) fn pair(&mut self, at: Token, first: Node, second: Node) -> Result<Node> {
        let mode = self.pair_mode(at, self.b.mode(first), self.b.mode(second))?;
        Ok(self.b.compose(mode, &[first, second]))
    }

    /// `extractvalue` or `insertvalue`.
    pub(super) fn aggregate_element(&mut self, operator: Token) -> Result<Node> {
        let (mut ty, mode) =
            self.type_that("a struct or array", |mode| matches!(mode, Mode::Aggregate(_)))?;
        let mut part = self.operand(ty, mode)?;
        let inserted = match self.p.text(operator) {
            "insertvalue" => Some(self.p.comma().and_then(|()| self.typed_operand())?),
            _ => None,
        };
        let mut path: SmallVec<[u32; 2]> = SmallVec::new();
        let mut element_mode = None;
        while self.p.eat_operand_comma() {
            let (start, index) = (self.p.peek(), self.p.integer::<u32>()?);
            (ty, _) = self.p.element(start, ty, index.into())?;
            element_mode = Some(self.p.mode(start, ty)?);
            path.push(index);
        }
        let element_mode = element_mode.ok_or_else(|| self.p.expected("an index"))?;
        self.notes()?;
        let types = self.b.declarations().types();
        let Some(inserted) = inserted else {
            return Ok(path.iter().fold(part, |part, &index| self.b.extract(types, part, index)));
        };
        if self.b.mode(inserted) != element_mode {
            return Err(error(operator, format!("the element must be {}", self.p.describe(element_mode))));
        }
        let mut enclosing: SmallVec<[Node; 2]> = smallvec::smallvec![part];
        for &index in &path[..path.len() - 1] {
            part = self.b.extract(types, part, index);
            enclosing.push(part);
        }
        let levels = enclosing.into_iter().zip(path).rev();
        Ok(levels.fold(inserted, |inner, (outer, index)| self.b.binary(Op::Insert(index), outer, inner)))
    }

    /// `extractelement` or `insertelement`.
    pub(super) fn vector_element(&mut self, operator: Token) -> Result<Node> {
        let (ty, mode) = self.type_that("a vector", is_vector)?;
        let vector = self.operand(ty, mode)?;
        let inserted = match self.p.text(operator) {
            "insertelement" => Some(self.p.comma().and_then(|()| self.operand_in(mode.lane()))?),
            _ => None,
        };
        self.p.comma()?;
        let position = self.operand_that("an integer", Mode::is_int)?;
        self.notes()?;
        let fixed = self.b.as_const(position).and_then(Scalar::to_u64);
        Ok(match (inserted, fixed.filter(|&lane| lane < self.p.types().element_count(ty))) {
            (None, Some(lane)) => self.b.floating(Op::Extract(lane as u32), mode.lane(), &[vector]),
            (Some(value), Some(lane)) => self.b.binary(Op::Insert(lane as u32), vector, value),
            (None, None) => self.b.lane_at(vector, position),
            (Some(value), None) => self.b.with_lane_at(vector, position, value),
        })
    }

    pub(super) fn shuffle(&mut self) -> Result<Node> {
        let first = self.operand_that("a vector", is_vector)?;
        self.p.comma()?;
        let second = self.operand_in(self.b.mode(first))?;
        self.p.comma()?;
        let (ty, _) =
            self.type_that("a vector of i32", |mode| is_vector(mode) && mode.lane() == Mode::I32)?;
        if self.p.at(Kind::Local) {
            return Err(self.p.expected("a constant"));
        }
        let (program, mask) = (&self.p.scope.program, self.p.constant(ty)?);
        self.notes()?;
        let position =
            |lane| Some(program.constants().as_scalar(program.const_element(mask, lane)?)?.to_u64()? as u32);
        let positions: Vec<_> = (0..self.p.types().element_count(ty)).map(position).collect();
        Ok(self.b.shuffle(first, second, &positions))
    }
}

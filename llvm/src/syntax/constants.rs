//! Constants and constant expressions.

use firth_irgraph::{Constant, Entity, Mode, Op, Scalar, Sign, Symbol, Type, TypeKind};

use super::division::division;
use super::floats::float;
use super::operators::{self, Index, Predicate};
use super::{Kind, Parser, Result, Token, error};

impl Parser<'_> {
    /// Takes an integer, float or null pointer of this mode, if one comes next.
    #[inline]
    pub(crate) fn scalar(&mut self, mode: Mode) -> Option<Scalar> {
        let text = self.text(self.peek());
        let scalar = match (self.peek().kind, mode, text) {
            (Kind::Integer, Mode::Int(_), _) => Scalar::from_decimal(mode, text)?,
            (Kind::Float, ..) if mode.is_float() => float(mode, text)?,
            (Kind::Word, Mode::Ptr, "null") => Scalar::zero(mode),
            (Kind::Word, Mode::I1, "true" | "false") => (text == "true").into(),
            _ => return None,
        };
        self.advance();
        Some(scalar)
    }

    /// The function, global or alias that is named next.
    pub(crate) fn entity(&mut self) -> Result<Entity> {
        let token = self.expect(Kind::Global)?;
        match self.scope.entities.get(&self.name(token)) {
            Some(&entity) => Ok(entity),
            None if self.name(token).starts_with(b"llvm.") => Err(self.blame(token, "has no address")),
            None => Err(self.blame(token, "is not defined")),
        }
    }

    /// A type and then a constant of it.
    pub(crate) fn typed_constant(&mut self) -> Result<Constant> {
        let (ty, _) = self.sized_type()?;
        self.constant(ty)
    }

    /// A constant of this type, which has a size.
    pub(crate) fn constant(&mut self, ty: Type) -> Result<Constant> {
        let (start, program) = (self.peek(), &self.scope.program);
        let mode = self.types().mode(ty).ok_or_else(|| error(start, "the type has no size"))?;
        if let Some(scalar) = self.scalar(mode) {
            return Ok(program.const_scalar(scalar));
        }
        let constant = match start.kind {
            Kind::OpenBrace | Kind::OpenBracket | Kind::OpenAngle => self.elements(ty)?,
            _ if self.eat_word("zeroinitializer") => program.const_zero(ty),
            _ if self.eat_word("undef") || self.eat_word("poison") => program.const_undef(ty),
            _ if self.eat_word("splat") => self.splat(ty)?,
            _ => self
                .untyped_constant()?
                .ok_or_else(|| self.expected(&format!("a value of type {}", self.describe(mode))))?,
        };
        self.check_constant(start, constant, ty)
    }

    fn check_constant(&self, at: Token, constant: Constant, ty: Type) -> Result<Constant> {
        let found = self.scope.program.constants().ty(constant);
        if found == ty {
            return Ok(constant);
        }
        let [found, wanted] = [found, ty].map(|ty| self.types().mode(ty).map(|mode| self.describe(mode)));
        let [found, wanted] = [found, wanted].map(Option::unwrap_or_default);
        Err(error(at, format!("the constant is {found}, but {wanted} is expected")))
    }

    fn constant_mode(&self, constant: Constant) -> Mode {
        self.types().mode(self.scope.program.constants().ty(constant)).expect("a constant has a size")
    }

    fn elements(&mut self, ty: Type) -> Result<Constant> {
        let open = self.advance();
        let packed = open.kind == Kind::OpenAngle && self.eat(Kind::OpenBrace);
        let close = match (self.types().kind(ty), open.kind, packed) {
            (TypeKind::Array(..), Kind::OpenBracket, _) => Kind::CloseBracket,
            (TypeKind::Vector(..), Kind::OpenAngle, false) => Kind::CloseAngle,
            (TypeKind::Struct(_), Kind::OpenBrace, _) | (TypeKind::PackedStruct(_), _, true) => {
                Kind::CloseBrace
            }
            _ => return Err(error(open, "the constant does not have the form of its type")),
        };
        let mut index = 0;
        let elements = self.list(close, |p| {
            let start = p.peek();
            let (element, _) = p.element(start, ty, index)?;
            index += 1;
            let constant = p.typed_constant()?;
            p.check_constant(start, constant, element)
        })?;
        if packed {
            self.expect(Kind::CloseAngle)?;
        }
        match self.types().element_count(ty) {
            count if count == index => Ok(self.scope.program.const_elements(ty, elements)),
            count => Err(error(open, format!("the constant has {index} elements, but its type has {count}"))),
        }
    }

    fn splat(&mut self, ty: Type) -> Result<Constant> {
        let open = self.expect(Kind::OpenParen)?;
        let &TypeKind::Vector(lane, _) = self.types().kind(ty) else {
            return Err(error(open, "only a vector can be a splat"));
        };
        let element = self.typed_constant()?;
        self.expect(Kind::CloseParen)?;
        Ok(self.scope.program.const_splat(ty, self.check_constant(open, element, lane)?))
    }

    /// Takes a constant that shows its own type, if one comes next.
    pub(crate) fn untyped_constant(&mut self) -> Result<Option<Constant>> {
        let (operator, word, program) = (self.peek(), self.word(), &self.scope.program);
        if self.eat_word("dso_local_equivalent") || self.eat_word("no_cfi") || self.at(Kind::Global) {
            return Ok(Some(program.const_address(self.entity()?, 0)));
        }
        if self.eat_word("c") {
            return Ok(Some(program.const_string(self.string()?.as_bytes())));
        }
        let read: fn(&mut Self, Token) -> Result<Constant> = match word {
            "getelementptr" => Self::constant_address,
            "blockaddress" => Self::block_address,
            "select" => Self::constant_select,
            "icmp" | "fcmp" => return self.constant_comparison().map(Some),
            "extractelement" | "insertelement" | "shufflevector" | "extractvalue" | "insertvalue"
            | "fneg" => {
                return Err(self.blame(operator, "is not supported in a constant"));
            }
            _ if operators::is_cast(word) => Self::constant_cast,
            _ if operators::binary(word).is_some() => Self::constant_binary,
            _ => return Ok(None),
        };
        self.advance();
        self.flags();
        self.in_parentheses(|p| read(p, operator)).map(Some)
    }

    fn apply(&self, steps: impl IntoIterator<Item = (Op, Mode)>, operand: Constant) -> Constant {
        steps.into_iter().fold(operand, |operand, (op, mode)| {
            self.scope.program.const_expression(op, self.types().of_mode(mode), &[operand])
        })
    }

    fn constant_cast(&mut self, operator: Token) -> Result<Constant> {
        let operand = self.typed_constant()?;
        self.expect_word("to")?;
        let (_, to) = self.value_type()?;
        Ok(self.apply(self.cast_steps(operator, self.constant_mode(operand), to)?, operand))
    }

    /// Two constants of one type.
    fn constant_pair(&mut self) -> Result<(Type, [Constant; 2])> {
        let left = self.typed_constant()?;
        self.comma()?;
        let (start, ty) = (self.peek(), self.scope.program.constants().ty(left));
        let right = self.typed_constant()?;
        Ok((ty, [left, self.check_constant(start, right, ty)?]))
    }

    fn constant_binary(&mut self, operator: Token) -> Result<Constant> {
        let (ty, [left, right]) = self.constant_pair()?;
        self.check_operand(operator, self.constant_mode(left))?;
        let op = operators::binary(self.text(operator)).expect("the operator is binary");
        if op.opcode().is_floating() {
            return Ok(self.scope.program.const_expression(op, ty, &[left, right]));
        }
        let result = division(&self.scope.program, &op, left, right);
        result.ok_or_else(|| self.blame(operator, "in a constant is supported only with a positive number"))
    }

    fn constant_comparison(&mut self) -> Result<Constant> {
        let operator = self.advance();
        let Predicate::Relation(relation) = self.predicate(operator)? else {
            return Err(self.unsupported(operator));
        };
        self.expect(Kind::OpenParen)?;
        let (_, operands) = self.constant_pair()?;
        self.expect(Kind::CloseParen)?;
        let mode = self.constant_mode(operands[0]);
        self.check_operand(operator, mode)?;
        let ty = self.types().of_mode(mode.with_lane(Mode::I1));
        Ok(self.scope.program.const_expression(Op::Cmp(relation), ty, &operands))
    }

    fn constant_select(&mut self, operator: Token) -> Result<Constant> {
        let condition = self.typed_constant()?;
        self.check_constant(operator, condition, self.types().int(1))?;
        self.comma()?;
        let (ty, [if_true, if_false]) = self.constant_pair()?;
        Ok(self.scope.program.const_expression(Op::Mux, ty, &[condition, if_true, if_false]))
    }

    fn constant_address(&mut self, operator: Token) -> Result<Constant> {
        let source = self.ty()?;
        self.comma()?;
        let mut operands = vec![(operator, self.typed_constant()?)];
        while self.eat(Kind::Comma) {
            self.eat_word("inrange");
            operands.push((self.peek(), self.typed_constant()?));
        }
        let mut modes = operands.iter().map(|&(_, operand)| self.constant_mode(operand));
        let Some(Mode::Vector(vector)) = modes.find(|mode| matches!(mode, Mode::Vector(_))) else {
            return self.element_address(source, &operands);
        };
        let mut addresses = Vec::new();
        for lane in 0..vector.lanes() {
            let scalars =
                operands.iter().map(|&(at, operand)| Ok((at, self.lane_or_scalar(at, operand, lane)?)));
            addresses.push(self.element_address(source, &scalars.collect::<Result<Vec<_>>>()?)?);
        }
        let ty = self.types().of_mode(Mode::vector(Mode::Ptr, vector.lanes()));
        Ok(self.scope.program.const_elements(ty, addresses))
    }

    fn lane_or_scalar(&self, at: Token, operand: Constant, lane: u16) -> Result<Constant> {
        let Mode::Vector(_) = self.constant_mode(operand) else { return Ok(operand) };
        let element = self.scope.program.const_element(operand, lane.into());
        element.ok_or_else(|| error(at, "the vector must list a constant for each lane of the address"))
    }

    /// The address that a base and its indices give, each with the token to blame.
    fn element_address(&self, source: Type, operands: &[(Token, Constant)]) -> Result<Constant> {
        let (program, common) = (&self.scope.program, &self.scope.common);
        let (at, base) = operands[0];
        let mut address = self.check_constant(at, base, common.pointer)?;
        let indices = operands[1..].iter().map(|&(at, index)| Ok((at, self.constant_index(at, index)?)));
        let displacement = self.displacement(source, &indices.collect::<Result<Vec<_>>>()?)?;
        let number = |value| program.const_scalar(Scalar::int(self.scope.index_mode(), value));
        for &(index, stride) in &displacement.scaled {
            let offset = program.const_expression(Op::Mul, common.index, &[index, number(stride)]);
            address = program.const_expression(Op::Offset, common.pointer, &[address, offset]);
        }
        Ok(program.const_expression(Op::Offset, common.pointer, &[address, number(displacement.constant)]))
    }

    fn constant_index(&self, at: Token, index: Constant) -> Result<Index<Constant>> {
        let mode = self.constant_mode(index);
        if !mode.is_int() {
            return Err(error(at, "an index in a constant must be an integer"));
        }
        let index = self.apply(operators::resize(mode, self.scope.index_mode(), Sign::Signed), index);
        let fixed = self.scope.program.constants().as_scalar(index).and_then(Scalar::to_i64);
        Ok(fixed.map_or(Index::Variable(index), Index::Fixed))
    }

    fn block_address(&mut self, operator: Token) -> Result<Constant> {
        let function = self.entity()?;
        self.comma()?;
        let block = self.expect(Kind::Local)?;
        let number = self.scope.labels.number(function, &self.name(block));
        let number = number.ok_or_else(|| self.blame(operator, "must name a block of a defined function"))?;
        Ok(self.scope.program.const_symbol(Symbol::Label(function, number)))
    }
}

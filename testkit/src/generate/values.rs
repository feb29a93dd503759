//! Expressions of any mode, and conditions. They reuse variables and recent values often.

use firth_irgraph::{Domain, Mode, Node, Op, Relation, Sign};

use super::body::{Body, Form, Source};
use super::recipe::{Kind, when};
use super::scalars::{self, width};

impl Body<'_> {
    pub(super) fn any_mode(&mut self) -> Mode {
        self.world.palette[self.choices.weighted(&[(4, 0), (3, 1), (2, 2), (2, 3)])]
    }

    pub(super) fn integer_mode(&mut self) -> Mode {
        self.world.palette[self.choices.pick(&[0, 2, 3])]
    }

    pub(super) fn sign(&mut self) -> Sign {
        self.choices.pick(&[Sign::Signed, Sign::Unsigned])
    }

    pub(super) fn any_value(&mut self) -> Node {
        let mode = self.any_mode();
        self.value(mode)
    }

    /// An integer or float expression.
    pub(super) fn value(&mut self, mode: Mode) -> Node {
        self.operand(Kind::Value, |this| {
            this.choices.note_mode(this.world.palette.iter().position(|&known| known == mode).unwrap_or(0));
            let (on, inner) =
                (this.features, when(this.may_deepen(), [16, 16, 3, 1][this.depth.min(3) as usize]));
            let form = this.choices.weighted::<Form>(&[
                (50, Self::read_variable),
                (20, Self::constant),
                (20, Self::recent_value),
                (8, Self::repeated_value),
                (inner * 14, if mode.is_float() { Self::float_operation } else { Self::integer_operation }),
                (inner * 2, Self::conversion),
                (inner * 2, Self::selection),
                (
                    when(on.division && mode.is_int(), inner * if width(mode) > 64 { 1 } else { 3 }),
                    Self::division,
                ),
                (when(on.memory, inner * 3), Self::load),
            ]);
            let value = form(this, mode);
            if !this.b.inputs(value).is_empty() {
                this.scope.values.push(value);
            }
            value
        })
    }

    fn read_variable(&mut self, mode: Mode) -> Node {
        let variable = self.variable(mode).unwrap_or(self.variables[0]);
        let value = self.b.get_value(variable);
        self.convert(value, mode)
    }

    pub(super) fn constant(&mut self, mode: Mode) -> Node {
        let value = self.part(Kind::Constant, |this| scalars::scalar(this.choices, mode));
        self.b.constant(value)
    }

    /// The right operand of a binary operation, which is often a constant, as most rewrites want it.
    pub(super) fn right_operand(&mut self, mode: Mode) -> Node {
        if self.choices.one_in(3) { self.constant(mode) } else { self.value(mode) }
    }

    fn recent_value(&mut self, mode: Mode) -> Node {
        let age = self.choices.below(4);
        let recent = self.scope.values.iter().rev().filter(|&&value| self.b.mode(value) == mode);
        recent.take(age + 1).last().copied().unwrap_or_else(|| self.read_variable(mode))
    }

    /// A second node for a recent expression.
    fn repeated_value(&mut self, mode: Mode) -> Node {
        let value = self.recent_value(mode);
        if !self.b.opcode(value).is_floating() {
            return value;
        }
        let (op, inputs) = (self.b.op(value).clone(), self.b.inputs(value).to_vec());
        self.b.floating(op, mode, &inputs)
    }

    fn conversion(&mut self, mode: Mode) -> Node {
        let source = match self.choices.one_in(3) {
            true if mode.is_float() => self.choices.pick(&[Mode::F32, Mode::F64]),
            true => self.choices.pick(&[Mode::I8, Mode::I16, Mode::I32, Mode::I64]),
            false => self.any_mode(),
        };
        let value = self.value(source);
        self.convert(value, mode)
    }

    /// Any integer or float as any other.
    pub(super) fn convert(&mut self, value: Node, mode: Mode) -> Node {
        let source = self.b.mode(value);
        if source == mode {
            return value;
        }
        let sign = self.sign();
        match (source.is_float(), mode.is_float()) {
            (false, false) => self.b.resize(value, mode, sign),
            (false, true) => self.integer_to_float(value, mode, sign),
            (true, false) => self.float_to_integer(value, mode, sign),
            (true, true) => self.b.floating(Op::FConv, mode, &[value]),
        }
    }

    fn selection(&mut self, mode: Mode) -> Node {
        let condition = self.condition();
        if self.choices.one_in(3) && self.features.branches {
            return self.either(condition, |this| this.value(mode), |this| this.value(mode));
        }
        let (if_true, if_false) = (self.value(mode), self.value(mode));
        self.b.mux(condition, if_true, if_false)
    }

    /// An `i1`.
    pub(super) fn condition(&mut self) -> Node {
        self.operand(Kind::Condition, |this| {
            let inner = this.may_deepen();
            let source = this.choices.weighted::<Source>(&[
                (24, Self::comparison),
                (2, |this| this.constant(Mode::I1)),
                (3, Self::recent_condition),
                (when(inner, 4), Self::negation),
                (when(inner, 3), Self::connective),
                (when(inner && this.features.memory, 1), Self::address_comparison),
            ]);
            let condition = source(this);
            this.scope.values.push(condition);
            condition
        })
    }

    fn comparison(&mut self) -> Node {
        let mode = self.any_mode();
        let relation = self.relation(mode);
        let (left, right) = (self.value(mode), self.right_operand(mode));
        self.b.compare(relation, left, right)
    }

    pub(super) fn relation(&mut self, mode: Mode) -> Relation {
        let first_float = Relation::ALL.partition_point(|known| known.domain() != Domain::Float);
        let (integer, float) = Relation::ALL.split_at(first_float);
        self.choices.pick(if mode.is_float() { float } else { integer })
    }

    fn recent_condition(&mut self) -> Node {
        self.recent_value(Mode::I1)
    }

    fn negation(&mut self) -> Node {
        let condition = self.condition();
        self.b.unary(Op::Not, condition)
    }

    fn connective(&mut self) -> Node {
        let left = self.condition();
        match self.choices.pick(&[Some(Op::And), Some(Op::Or), Some(Op::Xor), None]) {
            None if self.features.branches => {
                self.either(left, Self::condition, |this| this.b.constant(false))
            }
            op => {
                let right = self.condition();
                self.b.binary(op.unwrap_or(Op::And), left, right)
            }
        }
    }

    pub(super) fn with_constant(&mut self, op: Op, left: Node, right: i64) -> Node {
        let mode = self.b.mode(left);
        let right = self.b.int(mode, right);
        self.b.binary(op, left, right)
    }

    pub(super) fn compare_with(&mut self, relation: Relation, left: Node, right: i64) -> Node {
        let mode = self.b.mode(left);
        let right = self.b.int(mode, right);
        self.b.compare(relation, left, right)
    }

    /// An `i32` with no bits outside the mask.
    pub(super) fn masked(&mut self, mask: i64) -> Node {
        let value = self.value(self.world.palette[0]);
        let word = self.b.resize(value, Mode::I32, Sign::Unsigned);
        self.with_constant(Op::And, word, mask)
    }

    /// A constant offset, size or count, which is as wide as an address.
    pub(super) fn index(&mut self, value: i64) -> Node {
        self.b.int(self.world.index_mode, value)
    }

    /// An offset, size or count with no bits outside the mask.
    pub(super) fn masked_index(&mut self, mask: i64) -> Node {
        let word = self.masked(mask);
        self.b.resize(word, self.world.index_mode, Sign::Unsigned)
    }
}

//! Expressions on integers.

use firth_irgraph::{
    CustomInstruction, CustomOp, InlineAssembly, Law, Mode, Node, Op, Relation, Scalar, Sign, Symbol, Target,
};

use super::body::{Body, Form};
use super::recipe::{Kind, when};
use super::scalars::width;

/// What keeps a shift within the width.
#[derive(Clone, Copy)]
enum Amount {
    Boundary,
    AnyConstant,
    Masked,
    Tested,
}

/// An operation that reaches below the language.
#[derive(Clone, Copy)]
enum Intrinsic {
    Barrier,
    TiedAssembly,
    FrameQuery,
    Prefetch,
}

impl Body<'_> {
    pub(super) fn integer_operation(&mut self, mode: Mode) -> Node {
        let (on, bits) = (self.features, width(mode));
        let has_width = |bits: u16| match bits {
            8 | 16 | 32 | 64 => true,
            ..64 => on.odd_widths,
            _ => on.wide_integers && bits <= Mode::MAX_BITS,
        };
        let form = self.choices.weighted::<Form>(&[
            (30, Self::integer_binary),
            (8, Self::integer_unary),
            (6, Self::chain),
            (12, Self::shift),
            (5, Self::truth_value),
            (3, Self::integer_idiom),
            (when(bits % 2 == 0 && has_width(bits / 2), 2), Self::concatenation),
            (when(has_width(bits * 2), 2), Self::upper_half),
            (when(on.unknowns, 1), Self::masked_unknown),
            (when(on.memory, 1), Self::layout_symbol),
        ]);
        form(self, mode)
    }

    fn integer_binary(&mut self, mode: Mode) -> Node {
        let op = self.choices.weighted(&[
            (4, Op::Add),
            (4, Op::Sub),
            (4, Op::Mul),
            (3, Op::And),
            (3, Op::Or),
            (3, Op::Xor),
            (1, Op::MulHigh(Sign::Signed)),
            (1, Op::MulHigh(Sign::Unsigned)),
            (1, Op::Rotr),
        ]);
        let (left, right) = (self.value(mode), self.right_operand(mode));
        self.b.binary(op, left, right)
    }

    /// Two operations of one family in a row, often with the same right operand.
    pub(super) fn chain(&mut self, mode: Mode) -> Node {
        let families =
            [[Op::Shl, Op::LShr, Op::AShr], [Op::Add, Op::Sub, Op::Mul], [Op::And, Op::Or, Op::Xor]];
        let family = self.choices.pick(&families);
        let (inner, outer, left) = (self.choices.pick(&family), self.choices.pick(&family), self.value(mode));
        let operand = |this: &mut Self| match family[0] {
            Op::Shl => {
                let amount = this.choices.below(width(mode).into());
                this.b.int(mode, amount as i64)
            }
            _ => this.right_operand(mode),
        };
        let first = operand(self);
        let second = if self.choices.one_in(2) { operand(self) } else { first };
        let partial = self.b.binary(inner, left, first);
        self.b.binary(outer, partial, second)
    }

    /// Compares a sum, which may wrap, with a constant or with its own operand.
    pub(super) fn offset_comparison(&mut self, mode: Mode) -> Node {
        let (relation, value, offset) = (self.relation(mode), self.value(mode), self.constant(mode));
        let (sum, other) =
            (self.b.add(value, offset), if self.choices.one_in(3) { value } else { self.constant(mode) });
        self.b.compare(relation, sum, other)
    }

    fn integer_unary(&mut self, mode: Mode) -> Node {
        let op = self.choices.weighted(&[
            (2, Op::Neg),
            (2, Op::Not),
            (1, Op::Clz),
            (1, Op::Ctz),
            (1, Op::Popcount),
            (1, Op::BitReverse),
            (when(width(mode).is_multiple_of(8), 1), Op::ByteSwap),
        ]);
        let operand = self.value(mode);
        self.b.unary(op, operand)
    }

    fn shift(&mut self, mode: Mode) -> Node {
        let (op, bits) = (self.choices.pick(&[Op::Shl, Op::LShr, Op::AShr]), i64::from(width(mode)));
        let value = self.value(mode);
        let kind = self.choices.weighted(&[
            (3, Amount::Boundary),
            (2, Amount::AnyConstant),
            (2, Amount::Masked),
            (1, Amount::Tested),
        ]);
        match kind {
            Amount::Boundary => {
                let amount = self.choices.pick(&[1, 0, 2, bits / 2, bits - 1]);
                self.with_constant(op, value, amount % bits)
            }
            Amount::AnyConstant => {
                let amount = self.choices.below(bits as usize);
                self.with_constant(op, value, amount as i64)
            }
            Amount::Masked => {
                let amount = self.value(mode);
                let amount = self.with_constant(Op::And, amount, (1 << bits.ilog2()) - 1);
                self.b.binary(op, value, amount)
            }
            // The shift may give unspecified bits, but then it is not chosen.
            Amount::Tested => {
                let amount = self.value(mode);
                let (fits, shifted) =
                    (self.compare_with(Relation::ULT, amount, bits), self.b.binary(op, value, amount));
                self.b.mux(fits, shifted, value)
            }
        }
    }

    fn truth_value(&mut self, mode: Mode) -> Node {
        let condition = self.condition();
        self.convert(condition, mode)
    }

    fn integer_idiom(&mut self, mode: Mode) -> Node {
        let (idiom, sign) = (self.choices.below(6), self.sign());
        let (left, right) = (self.value(mode), self.right_operand(mode));
        match idiom {
            0 => self.b.minimum(sign, left, right),
            1 => self.b.maximum(sign, left, right),
            2 => self.b.abs(left),
            3 if sign == Sign::Signed && matches!(mode, Mode::I16 | Mode::I32 | Mode::I64) => {
                self.b.custom(&saturating_add(mode), &[left, right])
            }
            3 => self.b.saturating_add(sign, left, right),
            4 => self.b.saturating_sub(sign, left, right),
            _ => {
                let (product, overflows) = self.b.overflowing_mul(sign, left, right);
                self.b.mux(overflows, left, product)
            }
        }
    }

    fn concatenation(&mut self, mode: Mode) -> Node {
        let halves = [(); 2].map(|()| self.value(Mode::Int(width(mode) / 2)));
        self.b.floating(Op::Concat, mode, &halves)
    }

    fn upper_half(&mut self, mode: Mode) -> Node {
        let whole = self.value(Mode::Int(width(mode) * 2));
        self.b.floating(Op::High, mode, &[whole])
    }

    /// A value that passes through a word whose other bits are unspecified.
    fn masked_unknown(&mut self, mode: Mode) -> Node {
        let kept = self.choices.below(width(mode).into()) as u16;
        let (value, unknown) = (self.value(mode), self.b.unknown(mode));
        let mask = self.b.constant(Scalar::low_mask(mode, kept));
        let noise = self.with_constant(Op::Shl, unknown, kept.into());
        let noisy = self.b.or(value, noise);
        self.b.and(noisy, mask)
    }

    fn layout_symbol(&mut self, mode: Mode) -> Node {
        let world = self.world;
        let symbols =
            [Symbol::Size(world.record), Symbol::Align(world.record), Symbol::Offset(world.halves[1])];
        let symbol = self.choices.pick(&symbols);
        let value = self.b.symbol(symbol);
        self.convert(value, mode)
    }

    /// Few programs have this statement, so it has several operations.
    pub(super) fn intrinsics(&mut self) {
        for _ in 0..3 {
            self.part(Kind::Compound, Self::intrinsic);
        }
    }

    /// One of the operations that reach below the language.
    fn intrinsic(&mut self) {
        let assembly = |constraints: &str, results| {
            Op::Asm(InlineAssembly::new("".into(), constraints.into(), results).into())
        };
        let kind = self.choices.weighted(&[
            (1, Intrinsic::Barrier),
            (1, Intrinsic::TiedAssembly),
            (2, Intrinsic::FrameQuery),
            (when(self.features.memory, 1), Intrinsic::Prefetch),
        ]);
        match kind {
            Intrinsic::Barrier => _ = self.b.effect(assembly("~{memory}", Vec::new()), &[]),
            Intrinsic::TiedAssembly => {
                let operand = self.value(Mode::I32);
                let same = self.b.effect_value(assembly("=r,0", vec![Mode::I32]), Mode::I32, &[operand]);
                self.keep(same);
            }
            Intrinsic::FrameQuery => {
                let op = self.choices.pick(&[Op::FrameAddress, Op::ReturnAddress]);
                let (address, null) = (self.b.floating(op, Mode::Ptr, &[]), self.null());
                let exists = self.b.compare(Relation::NE, address, null);
                self.keep(exists);
            }
            Intrinsic::Prefetch => {
                let address = self.place().address;
                self.b.effect(Op::Prefetch, &[address]);
            }
        }
    }
}

/// A signed saturating sum as a user would define it. On words it has an instruction, and otherwise it is expanded.
fn saturating_add(mode: Mode) -> CustomOp {
    let mut definition = CustomOp::define(format!("saturating_add_{mode}"), &[mode; 2], |graph, operands| {
        graph.saturating_add(Sign::Signed, operands[0], operands[1])
    });
    if mode == Mode::I32 {
        let encoding = "1110 0001 0000 bbbb rrrr 0000 0101 aaaa";
        definition =
            definition.instruction(CustomInstruction::new(Target::Arm32, "qadd {r}, {a}, {b}", encoding));
    }
    definition.law(Law::Commutative).finish().expect("the definition is sound")
}

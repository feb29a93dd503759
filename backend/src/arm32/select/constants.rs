//! ARM's constants and fixed addresses, and how each is rematerialised.

use firth_irgraph::{Mode, Node, Op, Symbol};

use super::Selector;
use super::floats::precision;
use crate::arm32::abi::{self, Part};
use crate::arm32::code::{A32, Area, Code};
use crate::arm32::inst::{
    AluOp, FloatImmediate, Inst, Kind, Operand2, Precision, Reg, Sym, Via, alu, move_immediate,
};
use crate::machine::Class;
use crate::select::Rematerialisable;

/// A value that can be made anywhere, from no other.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Constant {
    Word(u32),
    /// The float with these bits.
    Float(Precision, u64),
    /// A symbol's address, or what else the [`Via`] yields, plus an offset.
    Symbol(Sym, Via, i32),
    /// The address at an offset in a part of the frame.
    Frame(Area, i32),
    /// Whatever the register happens to hold.
    Undefined(Class),
}

impl Constant {
    /// The word or the address in the frame that a recipe makes.
    pub(super) fn made_by(code: &Code) -> Option<Self> {
        match *code {
            Code::Word(_, value) => Some(Self::Word(value)),
            Code::Framed(Inst { kind: Kind::Alu { operand: Operand2::Imm(offset), .. }, .. }, area) => {
                Some(Self::Frame(area, offset as i32))
            }
            _ => None,
        }
    }
}

impl Rematerialisable<A32> for Constant {
    fn code(self, rd: Reg) -> Code {
        match self {
            Self::Word(value) => Code::Word(rd, value),
            Self::Float(precision, bits) => {
                let kind = match FloatImmediate::new(precision, bits) {
                    Some(value) => Kind::FloatMoveImmediate { precision, rd, value },
                    None => Kind::FloatLiteral { precision, rd, bits },
                };
                Code::Plain(kind.into())
            }
            Self::Symbol(symbol, via, addend) => {
                Code::Plain(Kind::SymbolAddress { via, rd, symbol, addend }.into())
            }
            Self::Frame(area, offset) => frame_address(rd, area, offset),
            Self::Undefined(_) => Code::Nothing,
        }
    }

    fn is_cheap(self) -> bool {
        match self {
            Self::Word(value) => move_immediate(Reg::IP, value).is_some(),
            Self::Symbol(..) => false,
            Self::Float(..) | Self::Frame(..) | Self::Undefined(_) => true,
        }
    }

    fn class(self) -> Class {
        match self {
            Self::Float(..) => Class::Float,
            Self::Undefined(class) => class,
            Self::Word(_) | Self::Symbol(..) | Self::Frame(..) => Class::Integer,
        }
    }
}

/// Puts the address at an offset in a part of the frame in `rd`.
pub(super) fn frame_address(rd: Reg, area: Area, offset: i32) -> Code {
    Code::Framed(alu(AluOp::Add, rd, Reg::SP, Operand2::Imm(offset as u32)).into(), area)
}

impl Selector<'_> {
    pub(super) fn word_constant(&mut self, value: u32) -> Reg {
        self.constant(Constant::Word(value))
    }

    /// The bits of a constant word, zero-extended if its mode is narrower.
    pub(super) fn immediate(&self, node: Node) -> Option<u32> {
        self.part_immediate(node, 0)
    }

    /// The bits of a part, if it is one of a constant integer or address.
    pub(super) fn part_immediate(&self, node: Node, index: usize) -> Option<u32> {
        self.part_bits(node, index).map(|bits| bits as u32)
    }

    /// The value of a constant integer of at most a word, sign-extended.
    pub(super) fn signed_immediate(&self, node: Node) -> Option<i32> {
        self.graph.as_i64(node).map(|value| value as i32)
    }

    /// The base and the distance of an `Offset` by a constant.
    pub(super) fn as_constant_offset(&self, node: Node) -> Option<(Node, i32)> {
        if *self.graph.op(node) != Op::Offset {
            return None;
        }
        let [base, offset] = self.graph.operands(node);
        Some((base, self.signed_immediate(offset)?))
    }

    /// The register for a part of a node that is a constant or a fixed address.
    pub(super) fn constant_part(&mut self, node: Node, index: usize) -> Option<Reg> {
        let constant = match self.graph.op(node) {
            Op::Const(value) if value.mode().is_float() => {
                Constant::Float(precision(value.mode()), value.to_u64()?)
            }
            Op::Const(_) => Constant::Word(self.part_immediate(node, index)?),
            Op::Unknown => self.unknown_part(node, index),
            &Op::SymConst(Symbol::CatchId(ty)) => Constant::Word(self.handlers.selector(ty)),
            Op::SymConst(_) | Op::Slot(_) => return self.fixed_address(node, 0),
            Op::Offset => {
                let (base, offset) = self.as_constant_offset(node)?;
                return self.fixed_address(base, offset);
            }
            _ => return None,
        };
        Some(self.constant(constant))
    }

    fn unknown_part(&self, node: Node, index: usize) -> Constant {
        let graph = self.graph;
        // An `i1` must be 0 or 1.
        if graph.mode(node) == Mode::I1 {
            return Constant::Word(0);
        }
        match abi::parts(self.declarations.types(), graph.mode(node))[index] {
            part if self.may_stay_undefined(node) => Constant::Undefined(part.class()),
            Part::Word => Constant::Word(0),
            Part::Float(precision) => Constant::Float(precision, 0),
        }
    }

    /// The register for an address at an offset from `base`, unless that takes an addition of its own.
    fn fixed_address(&mut self, base: Node, offset: i32) -> Option<Reg> {
        match *self.graph.op(base) {
            Op::SymConst(Symbol::Address(entity)) => self.entity_address(entity, offset),
            Op::SymConst(Symbol::Label(function, label)) => {
                Some(self.constant(Constant::Symbol(Sym::Label(function, label), Via::Pc, offset)))
            }
            Op::Slot(_) => self.slot_address(base, offset),
            _ => None,
        }
    }
}

//! The constants and fixed addresses of x86-64, and how each is rematerialised. No recipe changes the flags.

use firth_irgraph::{Entity, Mode, Node, Op as NodeOp, Scalar, Symbol};

use super::Selector;
use crate::machine::Class;
use crate::object::Sym;
use crate::select::shapes::scalars;
use crate::select::{Reach, Rematerialisable, written_to};
use crate::x86_64::X86_64;
use crate::x86_64::code::Code;
use crate::x86_64::inst::{Address, Base, Inst, Literal, Op, Operand, Reg, Size, Via};

/// A constant is added to a symbol's address by the linker only if it is so small. The sum must still lie within 2 GiB of
/// the code, which the ABI promises only near the symbol.
const LARGEST_SYMBOL_OFFSET: u32 = 1 << 24;

/// A value that can be made anywhere, from no other.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Constant {
    Word(u64),
    Float(Literal),
    /// An address that needs no register but `rsp` or `rip`.
    Address(Base, i32),
    /// What an entry of the GOT holds for a symbol.
    GotEntry(Sym, Via),
    /// Whatever the register happens to hold.
    Undefined(Class),
}

impl Constant {
    pub(super) fn of_float(value: &Scalar) -> Self {
        let bits = value.mode().bits().expect("a float has a width");
        let size = (bits / 8).next_power_of_two().max(4);
        Self::Float(Literal::new(value.to_u128().expect("a float has at most 128 bits"), size as u8))
    }

    /// The word or the address that a recipe makes.
    pub(super) fn made_by(code: &Code) -> Option<Self> {
        let Code::Plain(inst) = code else { return None };
        match (inst.op, inst.source) {
            (Op::Mov, Operand::Immediate(bits)) => Some(Self::Word(bits.cast_unsigned())),
            (Op::Lea, Operand::Memory(address)) => Some(Self::Address(address.base, address.displacement)),
            _ => None,
        }
    }
}

impl Rematerialisable<X86_64> for Constant {
    fn code(self, destination: Reg) -> Code {
        Code::Plain(match self {
            Self::Word(bits) => Inst::move_immediate(destination, bits),
            Self::Float(literal) if literal.content == [0; 16] => {
                Inst::sse(Op::ZeroFloat, destination, Operand::None)
            }
            Self::Float(literal) => Inst::move_float(literal.size, destination, literal.address()),
            Self::Address(base, offset) => Inst::lea(destination, Address::new(base, offset)),
            Self::GotEntry(symbol, via) => {
                Inst::mov(Size::Quad, destination, Address::new(Base::Symbol(symbol, via), 0))
            }
            Self::Undefined(_) => return Code::Nothing,
        })
    }

    fn is_cheap(self) -> bool {
        true
    }

    fn class(self) -> Class {
        match self {
            Self::Float(_) => Class::Float,
            Self::Undefined(class) => class,
            Self::Word(_) | Self::Address(..) | Self::GotEntry(..) => Class::Integer,
        }
    }
}

impl Selector<'_> {
    pub(super) fn word_constant(&mut self, bits: u64) -> Reg {
        self.constant(Constant::Word(bits))
    }

    /// The register for a part of a node that is a constant or a fixed address.
    pub(super) fn constant_part(&mut self, node: Node, index: usize) -> Option<Reg> {
        let constant = match self.graph.op(node) {
            NodeOp::Const(value) if value.mode().is_float() => Constant::of_float(value),
            NodeOp::Const(_) => Constant::Word(self.part_bits(node, index)?),
            NodeOp::Unknown => self.unknown_part(node, index),
            &NodeOp::SymConst(Symbol::CatchId(ty)) => Constant::Word(self.handlers.selector(ty).into()),
            NodeOp::SymConst(_) | NodeOp::Slot(_) => return Some(self.fixed_address(node)),
            NodeOp::Offset => {
                let [base, offset] = self.graph.operands(node);
                let address = self.static_address(base, self.displacement(offset)?)?;
                Constant::Address(address.base, address.displacement)
            }
            _ => return None,
        };
        Some(self.constant(constant))
    }

    fn unknown_part(&self, node: Node, index: usize) -> Constant {
        let scalars = scalars(self.declarations.types(), self.graph.mode(node));
        let mut parts = scalars.flat_map(|scalar| std::iter::repeat_n(scalar, self.part_count(scalar)));
        let scalar = parts.nth(index).expect("the value has that part");
        // An `i1` must be 0 or 1.
        let may_stay_undefined = scalar != Mode::I1 && self.may_stay_undefined(node);
        match (scalar.is_float(), may_stay_undefined) {
            (true, true) => Constant::Undefined(Class::Float),
            (false, true) => Constant::Undefined(Class::Integer),
            (true, false) => Constant::of_float(&Scalar::zero(scalar)),
            (false, false) => Constant::Word(0),
        }
    }

    /// The address at an offset from a `Slot` or a symbol, if it needs no register.
    pub(super) fn static_address(&self, base: Node, offset: i32) -> Option<Address> {
        let symbol = match *self.graph.op(base) {
            NodeOp::Slot(_) => return self.slot_address(base, offset),
            NodeOp::SymConst(Symbol::Address(entity)) if self.reach(entity) == Reach::Direct => {
                Sym::Entity(entity)
            }
            NodeOp::SymConst(Symbol::Label(function, label)) => Sym::Label(function, label),
            _ => return None,
        };
        (offset.unsigned_abs() < LARGEST_SYMBOL_OFFSET)
            .then(|| Address::new(Base::Symbol(symbol, Via::Direct), offset))
    }

    /// The register with the address of a `Slot` or a symbol.
    fn fixed_address(&mut self, node: Node) -> Reg {
        if let Some(address) = self.static_address(node, 0) {
            return self.constant(Constant::Address(address.base, address.displacement));
        }
        match *self.graph.op(node) {
            NodeOp::SymConst(Symbol::Address(entity)) => self.indirect_address(entity),
            NodeOp::Slot(_) => self.aligned_slot_address(node),
            ref other => unreachable!("{other:?} has been lowered"),
        }
    }

    /// The address of an entity that is found through the GOT.
    fn indirect_address(&mut self, entity: Entity) -> Reg {
        let symbol = Sym::Entity(entity);
        match self.reach(entity) {
            Reach::Direct | Reach::Got => self.constant(Constant::GotEntry(symbol, Via::Got)),
            Reach::InitialExec => {
                let offset = self.constant(Constant::GotEntry(symbol, Via::TlsOffset));
                // The control block begins with its own address.
                self.compute(Op::Add, Size::Quad, offset, Address::new(Base::Thread, 0))
            }
            Reach::GeneralDynamic => {
                let address = self.new_reg(Class::Integer);
                let descriptor = Address::new(Base::Symbol(symbol, Via::TlsDescriptor), 0);
                self.emit_call(
                    Code::Plain(Inst::taking(Op::TlsCall, descriptor)),
                    &[written_to(address, Reg::RAX)],
                );
                address
            }
        }
    }
}

//! Constants and fixed addresses, which are rematerialised.
//!
//! Each is a value with a recipe instead of a defining instruction, so the spiller makes it where it is needed
//! and keeps it only while a register is spare. Its *scope* is the block from whose top it may be kept: the common
//! dominator of its uses, raised out of small loops.

use firth_analysis::BlockId;
use firth_irgraph::{Mode, Node, Op, Symbol};
use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;

use super::Selector;
use super::floats::precision;
use crate::arm32::abi::{self, Part};
use crate::arm32::code::{Area, Code, value_of};
use crate::arm32::inst::{
    AluOp, FloatImmediate, Inst, Kind, Operand2, Precision, Reg, Sym, Via, alu, move_immediate,
};
use crate::machine::{Class, Recipe, Value};

/// Uses that are more blocks apart than this get a value each, which keeps the live sets small.
const SHARING_SPAN: usize = 48;

/// Constants are kept ready across loops of at most this many blocks. A larger loop has better uses for registers.
const SMALL_LOOP: usize = 64;

/// A value that can be made anywhere, from no other.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Constant {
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

/// The constants that have been asked for.
#[derive(Default)]
pub(super) struct Constants {
    /// The register of each constant, and the block that first asked for it.
    shared: FxHashMap<Constant, (Reg, BlockId)>,
    /// The numbers of the values whose scope stays their one block.
    unshared: FixedBitSet,
}

impl Constant {
    /// What puts it in a register.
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

    /// Whether making it takes at most one instruction.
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

    /// The register of a constant, which nearby uses share.
    pub(super) fn constant(&mut self, constant: Constant) -> Reg {
        // Blocks are selected last first, so the block that first asked has the greater index.
        if let Some(&(reg, first)) = self.constants.shared.get(&constant)
            && first.index() - self.block.index() <= SHARING_SPAN
        {
            return reg;
        }
        let reg = self.new_constant(constant);
        self.constants.shared.insert(constant, (reg, self.block));
        reg
    }

    fn new_constant(&mut self, constant: Constant) -> Reg {
        let reg = self.new_reg(constant.class());
        self.set_recipe(reg, constant.code(reg), constant.is_cheap());
        reg
    }

    /// The register to use for a value that is only copied, into a `Phi` or an argument register.
    ///
    /// Making a cheap constant takes no longer than copying it. So it gets a value that nothing else uses, and that no
    /// loop keeps ready.
    pub(super) fn source_for_copy(&mut self, reg: Reg) -> Reg {
        let Some(recipe) = self.out.info(reg).recipe.filter(|recipe| recipe.is_cheap) else { return reg };
        let (code, _origin) = &self.out.codes[recipe.code as usize];
        let constant = match *code {
            Code::Word(_, value) => Constant::Word(value),
            Code::Framed(Inst { kind: Kind::Alu { operand: Operand2::Imm(offset), .. }, .. }, area) => {
                Constant::Frame(area, offset as i32)
            }
            _ => return reg,
        };
        let own = self.new_constant(constant);
        self.credit_like(own, reg);
        self.constants.unshared.grow_and_insert(value_of(own).index());
        own
    }

    /// Makes the register a constant whose scope is the current block.
    pub(super) fn set_recipe(&mut self, reg: Reg, code: Code, is_cheap: bool) {
        let code = self.out.add_code(code);
        let info = self.out.info_mut(reg);
        info.recipe = Some(Recipe { code, is_cheap });
        info.block = self.block;
    }

    /// Makes a constant's scope cover the current block, and the small loops around it.
    pub(super) fn widen_scope(&mut self, value: Value) {
        if self.constants.unshared.contains(value.index()) {
            return;
        }
        let loops = &self.flow.loops;
        let dominators = &self.flow.dominators;
        let enclosing = std::iter::successors(loops.innermost(self.block), |&inner| loops.parent(inner));
        let outermost_small = enclosing.take_while(|&id| loops.blocks(id).len() <= SMALL_LOOP).last();
        let before_loop = outermost_small.and_then(|id| dominators.immediate(loops.header(id)));
        let scope = &mut self.out.values[value.index()].block;
        *scope = dominators.common(*scope, before_loop.unwrap_or(self.block));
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

    /// All users of an `Unknown` must see the same bits, but each would find others in an undefined register. So only
    /// a value that is read once gets one, and the rest are zero.
    fn unknown_part(&self, node: Node, index: usize) -> Constant {
        let graph = self.graph;
        // An `i1` must be 0 or 1.
        if graph.mode(node) == Mode::I1 {
            return Constant::Word(0);
        }
        // A floating user may be folded into several instructions.
        let is_read_once = graph.only_user(node).is_some_and(|user| !graph.opcode(user).is_floating());
        match abi::parts(self.declarations.types(), graph.mode(node))[index] {
            part if is_read_once => Constant::Undefined(part.class()),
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

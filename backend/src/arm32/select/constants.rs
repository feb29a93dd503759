//! Constants and fixed addresses.
//!
//! Each is a value with a recipe instead of a defining instruction, so the spiller makes it where it is needed
//! and keeps it only while a register is spare. Its scope is the block from whose top it may be kept: the common
//! dominator of its uses, raised out of small loops.

use firth_analysis::BlockId;
use firth_irgraph::{Entity, Linkage, Mode, Node, Op, Symbol, Visibility};
use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;

use super::Selector;
use super::output::{read_from, written_to};
use crate::arm32::abi::{self, Part};
use crate::arm32::code::{Area, Code, value_of};
use crate::arm32::inst::{
    AluOp, FloatImmediate, Inst, Kind, Operand2, Precision, Reg, Sym, Via, alu, move_immediate,
};
use crate::machine::{Class, Recipe, Value};

/// Uses that are more blocks apart than this get a value each, which keeps the live sets small.
const SHARING_SPAN: usize = 48;
/// Constants are kept ready across loops of at most this many blocks.
const SMALL_LOOP: usize = 64;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Fixed {
    Word(u32),
    Float(Precision, u64),
    Symbol(Sym, Via, i32),
    Frame(Area, i32),
    Unspecified(Class),
}

#[derive(Default)]
pub(super) struct Constants {
    /// The register of each constant, and the block that first asked for it.
    shared: FxHashMap<Fixed, (Reg, BlockId)>,
    /// The numbers of the values whose scope stays their one block.
    unshared: FixedBitSet,
}

impl Fixed {
    fn recipe(self, rd: Reg) -> (Code, bool) {
        match self {
            Self::Word(value) => (Code::Word(rd, value), move_immediate(rd, value).is_some()),
            Self::Float(precision, bits) => match FloatImmediate::new(precision, bits) {
                Some(value) => (Code::Plain(Kind::FloatMoveImmediate { precision, rd, value }.into()), true),
                None => (Code::Plain(Kind::FloatLiteral { precision, rd, bits }.into()), true),
            },
            Self::Symbol(symbol, via, addend) => {
                (Code::Plain(Kind::SymbolAddress { via, rd, symbol, addend }.into()), false)
            }
            Self::Frame(area, offset) => (frame_address(rd, area, offset), true),
            Self::Unspecified(_) => (Code::Nothing, true),
        }
    }

    fn class(self) -> Class {
        match self {
            Self::Float(..) => Class::Float,
            Self::Unspecified(class) => class,
            _ => Class::Integer,
        }
    }
}

pub(super) fn frame_address(rd: Reg, area: Area, offset: i32) -> Code {
    Code::Framed(alu(AluOp::Add, rd, Reg::SP, Operand2::Imm(offset as u32)).into(), area)
}

pub(super) fn precision(mode: Mode) -> Precision {
    if mode == Mode::F32 { Precision::Single } else { Precision::Double }
}

impl Selector<'_> {
    pub(super) fn word_constant(&mut self, value: u32) -> Reg {
        self.fixed(Fixed::Word(value))
    }

    pub(super) fn fixed(&mut self, fixed: Fixed) -> Reg {
        if let Some(&(reg, first)) = self.constants.shared.get(&fixed)
            && first.index() - self.block.index() <= SHARING_SPAN
        {
            return reg;
        }
        let reg = self.new_reg(fixed.class());
        let (code, is_cheap) = fixed.recipe(reg);
        self.set_recipe(reg, code, is_cheap);
        self.constants.shared.insert(fixed, (reg, self.block));
        reg
    }

    /// For a value that is copied into a place of its own: a cheap constant that nothing else uses and no loop
    /// keeps ready, as making it takes no longer than copying it.
    pub(super) fn for_copying(&mut self, reg: Reg) -> Reg {
        let recipe = self.out.values[value_of(reg).index()].recipe.filter(|recipe| recipe.is_cheap);
        let fixed = match recipe.map(|recipe| &self.out.codes[recipe.code as usize].0) {
            Some(&Code::Word(_, value)) => Fixed::Word(value),
            Some(&Code::Framed(
                Inst { kind: Kind::Alu { operand: Operand2::Imm(offset), .. }, .. },
                area,
            )) => Fixed::Frame(area, offset as i32),
            _ => return reg,
        };
        let own = self.new_reg(Class::Integer);
        self.set_recipe(own, fixed.recipe(own).0, true);
        self.credit_like(own, reg);
        self.constants.unshared.grow_and_insert(value_of(own).index());
        own
    }

    /// Makes the register a constant whose scope is the current block.
    pub(super) fn set_recipe(&mut self, reg: Reg, code: Code, is_cheap: bool) {
        let code = self.out.add_code(code);
        let info = &mut self.out.values[value_of(reg).index()];
        (info.recipe, info.block) = (Some(Recipe { code, is_cheap }), self.block);
    }

    /// Makes a constant's scope cover the current block.
    pub(super) fn widen_scope(&mut self, value: Value) {
        if self.constants.unshared.contains(value.index()) {
            return;
        }
        let (loops, dominators) = (&self.flow.loops, &self.flow.dominators);
        let nest = std::iter::successors(loops.innermost(self.block), |&inner| loops.parent(inner));
        let outermost = nest.take_while(|&id| loops.blocks(id).len() <= SMALL_LOOP).last();
        let wanted = outermost.and_then(|id| dominators.immediate(loops.header(id))).unwrap_or(self.block);
        let scope = &mut self.out.values[value.index()].block;
        *scope = dominators.common(*scope, wanted);
    }

    /// The register for a part of a node that is a constant or a fixed address.
    pub(super) fn constant(&mut self, node: Node, index: usize) -> Option<Reg> {
        let graph = self.graph;
        let fixed = match graph.op(node) {
            Op::Const(value) if value.mode().is_float() => {
                Fixed::Float(precision(value.mode()), value.to_u64()?)
            }
            Op::Const(_) => Fixed::Word(self.part_immediate(node, index)?),
            // An `i1` must be 0 or 1.
            Op::Unknown if graph.mode(node) == Mode::I1 => Fixed::Word(0),
            Op::Unknown => {
                // Each use finds other bits in an unspecified register, so only a value that is read once gets one.
                let is_read_once =
                    graph.only_user(node).is_some_and(|user| !graph.opcode(user).is_floating());
                match abi::parts(self.declarations.types(), graph.mode(node))[index] {
                    part if is_read_once => Fixed::Unspecified(part.class()),
                    Part::Word => Fixed::Word(0),
                    Part::Float(precision) => Fixed::Float(precision, 0),
                }
            }
            &Op::SymConst(Symbol::CatchId(ty)) => Fixed::Word(self.handlers.selector(ty)),
            Op::SymConst(_) | Op::Slot(_) => return self.fixed_address(node, 0),
            Op::Offset => {
                return self
                    .fixed_address(graph.input(node, 0), self.signed_immediate(graph.input(node, 1))?);
            }
            _ => return None,
        };
        Some(self.fixed(fixed))
    }

    fn fixed_address(&mut self, base: Node, offset: i32) -> Option<Reg> {
        let fixed = match *self.graph.op(base) {
            Op::SymConst(Symbol::Address(entity)) if self.is_thread_local(entity) => {
                return (offset == 0).then(|| self.thread_local_address(entity));
            }
            Op::SymConst(Symbol::Address(entity)) if self.is_nearby(entity) => {
                Fixed::Symbol(Sym::Entity(entity), Via::Pc, offset)
            }
            Op::SymConst(Symbol::Address(entity)) if offset == 0 => {
                Fixed::Symbol(Sym::Entity(entity), Via::Got, 0)
            }
            Op::SymConst(Symbol::Label(function, label)) => {
                Fixed::Symbol(Sym::Label(function, label), Via::Pc, offset)
            }
            Op::Slot(_) => return self.slot_address(base, offset),
            _ => return None,
        };
        Some(self.fixed(fixed))
    }

    /// Whether the entity is certain to be at a fixed distance from the code. A weak one may be absent.
    fn is_nearby(&self, entity: Entity) -> bool {
        let data = self.declarations.entity(entity);
        data.linkage.is_local()
            || (data.dso_local || data.visibility != Visibility::Default) && data.linkage != Linkage::Weak
    }

    fn is_thread_local(&self, entity: Entity) -> bool {
        self.declarations.entity(entity).as_global().is_some_and(|global| global.thread_local)
    }

    /// A nearby thread-local is at a fixed offset from the thread pointer; any other is looked up.
    fn thread_local_address(&mut self, entity: Entity) -> Reg {
        let symbol = Sym::Entity(entity);
        if self.is_nearby(entity) {
            let offset = self.fixed(Fixed::Symbol(symbol, Via::TlsOffset, 0));
            let thread = self.word(|rd| Kind::ThreadPointer { rd });
            return self.word(|rd| alu(AluOp::Add, rd, thread, Operand2::Reg(offset)));
        }
        let (descriptor, address) =
            (self.fixed(Fixed::Symbol(symbol, Via::TlsDescriptor, 0)), self.new_reg(Class::Integer));
        let operands = [read_from(descriptor, Reg::core(0)), written_to(address, Reg::core(0))];
        self.emit_call(Kind::Call { callee: Sym::Runtime("__tls_get_addr") }, &operands);
        address
    }
}

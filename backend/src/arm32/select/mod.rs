//! ARM's patterns for [instruction selection](crate::select).
//!
//! `constants` says how constants are rematerialised, and `output` how instructions are emitted. Each other module has
//! the patterns for one family of operations.

mod arithmetic;
mod assembly;
mod atomics;
mod bit_fields;
mod blocks;
mod calls;
mod compare;
mod constants;
mod control;
mod custom;
mod exceptions;
mod extension;
mod floats;
mod frame_pointer;
mod held_addresses;
mod large_results;
mod marshal;
mod memory;
mod output;
mod packing;
mod parameters;
mod products;
mod stack;
mod symbols;
mod tail_calls;
mod wide;

use firth_irgraph::{Mode, Node, Op, Sign};
use firth_transform::PassError;

pub(super) use self::blocks::MIN_BLOCK_BYTES;
use self::constants::Constant;
use self::held_addresses::HeldAddresses;
use super::code::{A32, Code, FrameNeeds, Selected};
use super::inst::{Inst, Kind, Precision, Reg};
use super::registers::{STACK_ALIGN, register_file};
use super::subtarget::Subtarget;
use crate::select::{Patterns, USERS_SEARCHED};
use crate::target::LoweredFunction;

type Selector<'a> = crate::select::Selector<'a, A32>;
type Regs = crate::select::Regs<A32>;

/// What `udf` carries for a trap, by Linux's convention.
const TRAP_CODE: u16 = 0xfdee;

pub(super) fn select(function: LoweredFunction, subtarget: Subtarget) -> Result<Selected, PassError> {
    let float_size = floats::register_size(&function)?;
    let mut selector = Selector::new(&function, subtarget);
    selector.state.has_single_registers = float_size == Precision::Single;
    selector.state.held_addresses = HeldAddresses::new(&function);
    selector.select_blocks()?;
    let unavailable = selector.settle_frame_pointer()?;
    let registers = register_file(selector.needs.has_calls, unavailable, float_size);
    Ok(selector.finish(registers))
}

/// What ARM's patterns remember.
#[derive(Default)]
pub(crate) struct State {
    /// Whether floats are in S registers, and not in D registers.
    has_single_registers: bool,
    held_addresses: HeldAddresses,
    /// The latest accesses of the block that could be halves of one access to two words.
    word_accesses: Vec<memory::WordAccess>,
}

impl Patterns for A32 {
    type Constant = Constant;
    type State = State;

    const WORD_BITS: u16 = 32;
    const STACK_ALIGN: u32 = STACK_ALIGN;
    const ZERO: Constant = Constant::Word(0);

    fn select_terminator(selector: &mut Selector, node: Node, nodes: &[Node]) -> Result<(), PassError> {
        selector.state.word_accesses.clear();
        selector.select_terminator(node, nodes)?;
        selector.define_held_addresses();
        Ok(())
    }

    fn select_node(selector: &mut Selector, node: Node) -> Result<(), PassError> {
        selector.select_node(node)
    }

    fn receive(selector: &mut Selector, block: Node) {
        if block == selector.graph.start_block() {
            selector.receive_parameters();
        }
        selector.receive_from_invoke(block);
    }

    fn constant_part(selector: &mut Selector, node: Node, index: usize) -> Option<Reg> {
        selector.constant_part(node, index)
    }

    fn is_extended(selector: &Selector, node: Node, part: usize, sign: Sign) -> bool {
        selector.is_extended(node, part, sign)
    }

    fn active_bits(selector: &Selector, node: Node) -> u16 {
        selector.active_bits(node)
    }

    fn cheap_constant(recipe: &Code) -> Option<Constant> {
        Constant::made_by(recipe)
    }

    fn main_instruction(code: &Code) -> Option<Inst> {
        match *code {
            Code::Plain(inst) | Code::Either(inst, _) | Code::Framed(inst, _) => Some(inst),
            _ => None,
        }
    }

    fn latency(subtarget: &Subtarget, inst: &Inst) -> u8 {
        subtarget.cpu.latency(&inst.kind)
    }

    fn ask_for_locals(needs: &mut FrameNeeds, size: u64, guard: Option<i32>) {
        needs.locals_size = size;
        needs.guard = guard;
    }
}

impl Selector<'_> {
    fn select_node(&mut self, node: Node) -> Result<(), PassError> {
        let graph = self.graph;
        match *graph.op(node) {
            Op::Slot(_) | Op::Sync | Op::LifetimeStart | Op::LifetimeEnd => {}
            Op::Add | Op::Sub | Op::Neg | Op::Mul | Op::Shl | Op::LShr | Op::AShr
                if graph.mode(node) == Mode::I64 =>
            {
                self.select_wide(node)
            }
            Op::Add | Op::Offset | Op::Sub => self.select_sum(node),
            Op::Mul => self.select_mul(node),
            Op::MulHigh(_) => self.select_mul_high(node),
            Op::And | Op::Or | Op::Xor => self.select_bitwise(node),
            Op::Shl | Op::LShr | Op::AShr | Op::Rotr => self.select_shift(node),
            Op::Neg | Op::Not | Op::Clz | Op::Ctz | Op::ByteSwap | Op::BitReverse | Op::Trunc => {
                self.select_unary(node)
            }
            Op::ZExt | Op::SExt => self.select_extension(node),
            Op::Div(sign) | Op::Mod(sign) => self.select_division(node, sign),
            Op::Cmp(relation) => self.select_comparison(node, relation),
            Op::Mux => self.select_mux(node),
            Op::FAdd | Op::FSub | Op::FMul | Op::FDiv => self.select_float_binary(node),
            Op::FNeg | Op::FAbs | Op::FConv => self.select_float_unary(node),
            Op::Math(function) => self.select_math(node, function),
            Op::IntToFloat(sign) => self.select_int_to_float(node, sign),
            Op::FloatToInt(sign) => self.select_float_to_int(node, sign),
            Op::Custom(ref operation) => self.select_custom(node, operation)?,
            Op::Bitcast => self.select_bitcast(node),
            Op::Load(access) | Op::Store(access) if self.breaks_strict_alignment(access) => {
                return Err(self.unsupported("under strict alignment, the unaligned ", node));
            }
            Op::Load(access) => self.select_load(node, access),
            Op::Store(access) => self.select_store(node, access),
            Op::CopyMemory(_) | Op::FillMemory(_) => self.select_bulk_access(node),
            Op::Free => self.select_library_call(node),
            Op::Prefetch => self.select_prefetch(node),
            Op::AtomicUpdate(atomic) => self.select_atomic_update(node, atomic.update, atomic.access),
            Op::CompareExchange(access) => self.select_compare_exchange(node, access),
            Op::Fence(_) => self.emit(Kind::Barrier),
            Op::Asm(ref assembly) => self.select_assembly(node, assembly)?,
            Op::Trap => self.emit(Kind::Undefined { code: TRAP_CODE }),
            Op::DebugTrap => self.emit(Kind::Breakpoint),
            Op::Alloc(storage) => self.select_alloc(node, storage)?,
            Op::StackSave => self.select_stack_save(node),
            Op::StackRestore => self.select_stack_restore(node),
            Op::FrameAddress => self.select_frame_address(node),
            Op::ReturnAddress => self.select_return_address(node),
            Op::VaStart => self.select_va_start(node),
            Op::Call(ref site) => self.select_call(node, site)?,
            _ => return Err(self.unsupported("", node)),
        }
        Ok(())
    }
}

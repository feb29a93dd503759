//! The patterns of x86-64 for [instruction selection](crate::select).
//!
//! Most instructions can take one operand from memory, and compute its address as they do. So a whole tree of nodes may
//! become one instruction:
//!
//! ```text
//! %scaled  = Shl %index, 2
//! %address = Offset %base, %scaled
//! %old     = Load %address
//! %new     = Add %old, 1
//!            Store %address, %new         addl $1, (%v0,%v1,4)
//! ```
//!
//! `addresses` finds such addresses, and `operands` the loads that may be folded. `extension` says what a register holds
//! beyond a narrow integer, `constants` how constants are rematerialised, and `output` how instructions are emitted. Each
//! other module has the patterns for one family of operations.

mod addresses;
mod arithmetic;
mod assembly;
mod atomics;
mod bits;
mod blocks;
mod calls;
mod choices;
mod compare;
mod constants;
mod control;
mod conversions;
mod exceptions;
mod extension;
mod floats;
mod intrinsics;
mod marshal;
mod memory;
mod operands;
mod output;
mod packing;
mod parameters;
mod products;
mod routines;
mod stack;
mod tail_calls;
mod wide;
mod x87;

use firth_irgraph::{CustomOp, Node, Op, Sign, Target};
use firth_transform::PassError;

pub(super) use self::blocks::MIN_BLOCK_BYTES;
use self::constants::Constant;
pub(super) use self::intrinsics::has_intrinsic;
use self::operands::Epochs;
use super::X86_64;
use super::code::{Code, FrameNeeds, Selected};
use super::inst::{self, Inst, Operand, Reg};
use super::registers::{STACK_ALIGN, register_file};
use super::subtarget::Subtarget;
use crate::select::Patterns;
use crate::target::LoweredFunction;

type Selector<'a> = crate::select::Selector<'a, X86_64>;
type Regs = crate::select::Regs<X86_64>;

/// What the patterns remember of the function.
#[derive(Default)]
pub(crate) struct State {
    epochs: Epochs,
    /// Where among the locals the x87's operands pass through.
    x87_buffer: Option<i32>,
    /// Where among the locals a variadic function saves its argument registers.
    save_area: Option<i32>,
}

pub(super) fn select(function: LoweredFunction, subtarget: Subtarget) -> Result<Selected, PassError> {
    let mut selector = Selector::new(&function, subtarget);
    selector.check_vectors(selector.own_signature(), function.graph.start())?;
    selector.select_blocks()?;
    let unavailable = selector.settle_frame_pointer()?;
    Ok(selector.finish(register_file(unavailable)))
}

impl Patterns for X86_64 {
    type Constant = Constant;
    type State = State;

    const WORD_BITS: u16 = 64;
    const STACK_ALIGN: u32 = STACK_ALIGN;
    const ZERO: Constant = Constant::Word(0);

    fn select_terminator(selector: &mut Selector, node: Node, nodes: &[Node]) -> Result<(), PassError> {
        if selector.optimise {
            selector.state.epochs.number(selector.graph, nodes);
        }
        selector.select_terminator(node, nodes)
    }

    fn select_node(selector: &mut Selector, node: Node) -> Result<(), PassError> {
        selector.state.epochs.move_to(node);
        selector.select_node(node)
    }

    fn receive(selector: &mut Selector, block: Node) {
        if block == selector.graph.start_block() {
            selector.receive_parameters();
        }
        selector.receive_from_invoke(block);
        selector.note_narrow_phis(block);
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
            Code::Plain(inst) | Code::TwoAddress(inst, _) => Some(inst),
            _ => None,
        }
    }

    /// Every processor reorders instructions itself, so the scheduler need only keep few values live.
    fn latency(_: &Subtarget, _: &Inst) -> u8 {
        1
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
            Op::Add | Op::Sub | Op::Neg | Op::Mul | Op::Shl | Op::LShr | Op::AShr if self.bits(node) > 64 => {
                self.select_wide(node)
            }
            Op::Add | Op::Offset => self.select_sum(node),
            Op::Sub => self.select_difference(node),
            Op::And | Op::Or | Op::Xor => self.select_bitwise(node),
            Op::Shl | Op::LShr | Op::AShr | Op::Rotr => self.select_shift(node),
            Op::Neg | Op::Not | Op::ByteSwap => self.select_unary(node),
            Op::Clz | Op::Ctz => self.select_count(node),
            Op::BitReverse => self.select_bit_reverse(node),
            Op::Mul => self.select_mul(node),
            Op::MulHigh(sign) => self.select_mul_high(node, sign),
            Op::Div(sign) | Op::Mod(sign) => self.select_division(node, sign),
            Op::Trunc => self.select_truth_bit(node),
            Op::ZExt | Op::SExt => self.select_extension(node),
            Op::Cmp(_) => self.select_comparison(node),
            Op::Mux => self.select_mux(node),
            Op::FAdd | Op::FSub | Op::FMul | Op::FDiv => self.select_float_binary(node),
            Op::FNeg | Op::FAbs => self.select_sign_change(node),
            Op::Math(function) => self.select_math(node, function),
            Op::FConv => self.select_float_conversion(node),
            Op::IntToFloat(sign) => self.select_int_to_float(node, sign),
            Op::FloatToInt(sign) => self.select_float_to_int(node, sign),
            Op::Bitcast => self.select_bitcast(node),
            Op::Custom(ref operation) => self.select_custom(node, operation)?,
            Op::Load(access) => self.select_load(node, access),
            Op::Store(access) => self.select_store(node, access),
            Op::CopyMemory(access) | Op::FillMemory(access) => self.select_bulk_access(node, access),
            Op::Free => self.select_as_routine(node, self.library_function(node)),
            Op::Prefetch => self.select_prefetch(node),
            Op::AtomicUpdate(atomic) => self.select_atomic_update(node, atomic.update, atomic.access),
            Op::CompareExchange(access) => self.select_compare_exchange(node, access),
            Op::Fence(order) => self.select_fence(order),
            Op::Asm(ref assembly) => self.select_assembly(node, assembly)?,
            Op::Trap => self.emit_barrier(Code::Plain(Inst::bare(inst::Op::Trap)), &[]),
            Op::DebugTrap => self.emit_barrier(Code::Plain(Inst::bare(inst::Op::Breakpoint)), &[]),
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

    /// A user's operation that `lower-operations` has left is one instruction, on registers.
    fn select_custom(&mut self, node: Node, operation: &CustomOp) -> Result<(), PassError> {
        let position = self.operation_position(node, operation, check_custom)?;
        let mut inputs = [None; CustomOp::MAX_OPERANDS];
        for (reg, &input) in inputs.iter_mut().zip(self.graph.inputs(node)) {
            *reg = Some(self.reg(input));
        }
        let result = self.destination(node);
        self.emit(Inst::new(
            inst::Op::Custom(position as u32),
            inst::Size::Quad,
            result,
            Operand::Several(inputs),
        ));
        Ok(())
    }
}

/// Says why the operation has no instruction that can name every register that it may be given.
fn check_custom(operation: &CustomOp) -> Result<(), String> {
    const REGISTER_BITS: usize = 4;
    let instruction = operation.instruction(Target::X86_64).ok_or("it has no instruction")?;
    let widths = (0..=operation.operands().len()).map(|register| instruction.field_width(register));
    match widths.min() {
        Some(given @ ..REGISTER_BITS) => {
            Err(format!("its encoding has {given} bits for a register, which needs {REGISTER_BITS}"))
        }
        _ => Ok(()),
    }
}

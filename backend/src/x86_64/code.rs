//! What selection produces: instructions on virtual registers, and pseudo-instructions that can be expanded only once
//! the registers and the frame are known.

use std::io::{self, Write};

use firth_irgraph::{Declarations, Name};
use fixedbitset::FixedBitSet;

use super::X86_64;
use super::inst::{Base, Condition, Inst, Literal, Names, Operand, Reg};
use super::subtarget::Subtarget;
use crate::code::Isa;
use crate::machine::RegisterSet;
use crate::object::debug::Event;
use crate::object::names::put;
use crate::object::{Label, Sym};

pub(super) type Selected = crate::code::Selected<X86_64>;
pub(super) type FunctionCode = crate::code::FunctionCode<X86_64>;
pub(super) type Item = crate::code::Item<X86_64>;
/// An indirect tail call has its target in `r11`.
pub(super) type Exit = crate::code::Exit<X86_64>;

/// One instruction as the scheduler and the allocator count them.
#[derive(Clone, Debug)]
pub(crate) enum Code {
    Plain(Inst),
    /// An instruction that modifies its destination, which first gets the value of this register. If the two end up in
    /// different registers, expansion finds the cheapest way: see [`super::finish`].
    TwoAddress(Inst, Reg),
    /// Instructions between which the allocator must put nothing.
    Sequence(Vec<Inst>),
    /// The same, with branches to `LOOP_START` and `LOOP_END`.
    Loop(Vec<Inst>),
    /// The call of the handlers' site at this position.
    Invoke(Inst, u32),
    /// A call that tail merging must keep apart from all others.
    UnmergeableCall(Inst),
    /// Moves `rsp` so that the dynamic allocations begin at this address.
    SetStack(Reg),
    /// Inline assembly, with its operands filled in.
    Assembly(Name),
    /// No instruction: a place where fixed registers get their values from outside.
    Nothing,
    Exit(Exit),
}

/// The registers of a jump through a table, whose entries are distances from its start.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct TableIndex {
    pub(super) index: Reg,
    pub(super) start: Reg,
    /// It gets the target.
    pub(super) scratch: Reg,
    /// Whether the exit's condition is tested first. If not, the table has an entry for every value of the index.
    pub(super) is_checked: bool,
}

/// A fact about a place between instructions.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Note {
    /// From here on the frame is as this says.
    Frame(Event),
    /// A loop begins here, which is worth aligning.
    Loop,
}

/// What selection asks of the frame, and tells of the values in it.
#[derive(Debug, Default)]
pub(crate) struct FrameNeeds {
    /// It is set when selection ends, as is the place of the guard.
    pub(super) locals_size: u64,
    /// The most bytes that one call passes on the stack.
    pub(super) outgoing_size: u32,
    /// The greatest alignment among them.
    pub(super) outgoing_align: u32,
    /// The offset among the locals of the stack protector's guard.
    pub(super) guard: Option<i32>,
    /// It makes calls other than tail calls, or has inline assembly, which may.
    pub(super) has_calls: bool,
    /// It moves `rsp` at run time, so the rest of the frame is reached from `rbp`.
    pub(super) moves_stack: bool,
    pub(super) has_frame_pointer: bool,
    /// The frame must exist on every path, so it is not shrink-wrapped.
    pub(super) is_always_built: bool,
    /// Some `xmm` register holds more than 8 bytes that matter.
    pub(super) has_wide_floats: bool,
    /// The values that lose nothing if only their lower 32 bits are copied, which takes a byte less.
    pub(super) narrow_values: FixedBitSet,
    /// The registers in which it returns its result.
    pub(super) results: RegisterSet,
}

impl Isa for X86_64 {
    type Inst = Inst;
    type Condition = Condition;
    type TableIndex = TableIndex;
    type FrameNote = Note;
    type Code = Code;
    type Subtarget = Subtarget;
    type FrameNeeds = FrameNeeds;

    const NAME: &str = "x86-64";
    #[rustfmt::skip]
    const REGISTER_NAMES: &[&str] = &[
        "rax", "rcx", "rdx", "rbx", "rsp", "rbp", "rsi", "rdi", "r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15",
        "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7",
        "xmm8", "xmm9", "xmm10", "xmm11", "xmm12", "xmm13", "xmm14", "xmm15",
    ];
    const COMMENT: &str = "#";

    fn exit(exit: Exit) -> Code {
        Code::Exit(exit)
    }

    fn as_exit(code: &Code) -> Option<&Exit> {
        if let Code::Exit(exit) = code { Some(exit) } else { None }
    }

    fn is_reload(code: &Code) -> bool {
        let Code::Plain(inst @ Inst { source: Operand::Memory(address), .. }) = code else { return false };
        matches!(address.base, Base::Frame(_)) && inst.effect() == crate::machine::Effect::Reads
    }

    fn describe(code: &Code, selected: &Selected, declarations: &Declarations) -> String {
        let mut line = Line { text: Vec::new(), declarations };
        match code {
            Code::Plain(inst) | Code::Invoke(inst, _) | Code::UnmergeableCall(inst) => inst.print(&mut line),
            Code::TwoAddress(inst, first) => {
                inst.print(&mut line);
                put!(&mut line, " (from {first})");
            }
            Code::Sequence(body) | Code::Loop(body) => {
                for inst in body {
                    inst.print(&mut line);
                    put!(&mut line, "; ");
                }
            }
            Code::SetStack(address) => put!(&mut line, "set the stack to {address}"),
            Code::Assembly(text) => put!(&mut line, "asm {text:?}"),
            Code::Nothing => put!(&mut line, "receive"),
            Code::Exit(exit) => line.exit(*exit, selected),
        }
        String::from_utf8_lossy(&line.text).trim_end_matches("; ").replace("\n\t", "; ")
    }
}

/// A line of a dump.
struct Line<'a> {
    text: Vec<u8>,
    declarations: &'a Declarations,
}

impl Line<'_> {
    fn exit(&mut self, exit: Exit, selected: &Selected) {
        match exit {
            Exit::Jump(target) => put!(self, "jmp {target}"),
            Exit::Branch { cond, taken, otherwise } => {
                put!(self, "j{} {taken}, else {otherwise}", cond.suffix())
            }
            Exit::Table { index, table, .. } => {
                put!(self, "switch {}, {}", index.index, selected.jump_tables[table as usize])
            }
            Exit::Indirect(address) => put!(self, "jmp *{address}"),
            Exit::Return => put!(self, "return"),
            Exit::TailCall { callee: Some(callee), .. } => {
                put!(self, "tail call ");
                self.symbol(callee);
            }
            Exit::TailCall { callee: None, .. } => put!(self, "tail call through r11"),
            Exit::Unreachable => put!(self, "unreachable"),
        }
    }
}

impl Write for Line<'_> {
    fn write(&mut self, text: &[u8]) -> io::Result<usize> {
        self.text.write(text)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Names for Line<'_> {
    fn symbol(&mut self, symbol: Sym) {
        put!(&mut self.text, "{}", symbol.describe(self.declarations));
    }

    fn function(&mut self, symbol: Sym) {
        self.symbol(symbol);
    }

    fn label(&mut self, label: Label) {
        put!(self, "{label}");
    }

    fn literal(&mut self, literal: Literal) {
        put!(self, "={:#x}", u128::from_le_bytes(literal.content));
    }

    fn table(&mut self, position: u32) {
        put!(self, "table{position}");
    }
}

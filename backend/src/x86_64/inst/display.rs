//! An instruction in AT&T's syntax, which names the source before the destination.

use std::io::Write;

use firth_irgraph::Sign;

use super::operation::Form;
use super::{Address, Base, Inst, Literal, Op, Operand, Reg, Size, Via};
use crate::object::names::put;
use crate::object::{Label, Sym};

/// Text that is being written, and that knows what to call the places which an instruction names.
pub(crate) trait Names: Write {
    fn symbol(&mut self, symbol: Sym);

    /// The target of a call or a tail call.
    fn function(&mut self, symbol: Sym);

    fn label(&mut self, label: Label);

    fn literal(&mut self, literal: Literal);

    fn table(&mut self, position: u32);
}

#[rustfmt::skip]
const GENERAL_NAMES: [[&str; 16]; 4] = [
    ["al", "cl", "dl", "bl", "spl", "bpl", "sil", "dil", "r8b", "r9b", "r10b", "r11b", "r12b", "r13b", "r14b", "r15b"],
    ["ax", "cx", "dx", "bx", "sp", "bp", "si", "di", "r8w", "r9w", "r10w", "r11w", "r12w", "r13w", "r14w", "r15w"],
    ["eax", "ecx", "edx", "ebx", "esp", "ebp", "esi", "edi", "r8d", "r9d", "r10d", "r11d", "r12d", "r13d", "r14d", "r15d"],
    ["rax", "rcx", "rdx", "rbx", "rsp", "rbp", "rsi", "rdi", "r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15"],
];

/// The name of so much of a register. Only a physical general register has a name for each size.
pub(in crate::x86_64) fn register_name(reg: Reg, size: Size) -> impl std::fmt::Display {
    std::fmt::from_fn(move |f| match GENERAL_NAMES[size as usize].get(reg.0 as usize) {
        Some(name) => f.write_str(name),
        None => write!(f, "{reg}"),
    })
}

/// The general register of which this names all or the lowest part, and the size of that part.
pub(in crate::x86_64) fn general_register(name: &str) -> Option<(Reg, Size)> {
    Size::ALL.into_iter().find_map(|size| {
        let number = GENERAL_NAMES[size as usize].iter().position(|&known| known == name)?;
        Some((Reg::new(number as u32), size))
    })
}

impl Inst {
    /// Writes the instruction, without the indentation before it and the line's end after it. A few take several lines.
    pub(in crate::x86_64) fn print(&self, out: &mut impl Names) {
        match self.op {
            Op::TlsCall => {
                put!(out, "data16 leaq ");
                self.print_operand(self.source, Size::Quad, out);
                put!(out, ", %rdi\n\t.byte 0x66, 0x66, 0x48\n\tcall ");
                return out.function(Sym::Runtime("__tls_get_addr"));
            }
            Op::CopyFloatIf(condition) => {
                put!(out, "j{} .+{}\n\t", condition.inverse().suffix(), 2 + self.float_copy_bytes())
            }
            Op::JumpThroughTable { is_untracked: true, .. } => put!(out, "notrack "),
            _ if self.is_locked => put!(out, "lock "),
            _ => {}
        }
        self.print_mnemonic(out);

        let mut separator = " ";
        let mut begin_operand =
            |out: &mut dyn Write| put!(out, "{}", std::mem::replace(&mut separator, ", "));
        if self.op.has_third() {
            begin_operand(out);
            put!(out, "${}", self.third);
        }
        if matches!(self.op, Op::ShlDouble | Op::ShrDouble) {
            begin_operand(out);
            put!(out, "%cl");
        }
        let source = if matches!(self.op, Op::Zero | Op::ZeroFloat) { self.destination } else { self.source };
        for (operand, size) in [(source, self.source_size()), (self.destination, self.size)] {
            if operand != Operand::None {
                begin_operand(out);
                self.print_operand(operand, size, out);
            }
        }
    }

    fn source_size(&self) -> Size {
        match (self.op, self.op.row().form) {
            (Op::Extend(_, from), _) => from,
            (_, Form::Shift(_)) => Size::Byte,
            _ => self.size,
        }
    }

    fn print_mnemonic(&self, out: &mut impl Names) {
        let row = self.op.row();
        let suffix = self.size.suffix();
        put!(out, "{}", row.mnemonic);
        match (self.op, row.form) {
            (Op::Mov, _) if self.has_long_immediate() => put!(out, "absq"),
            (Op::Extend(Sign::Unsigned, Size::Long), _) => put!(out, "l"),
            (Op::Extend(Sign::Unsigned, from), _) => put!(out, "z{}{suffix}", from.suffix()),
            (Op::Extend(Sign::Signed, from), _) => put!(out, "s{}{suffix}", from.suffix()),
            (Op::SignFill, _) => put!(out, "{}", if self.size == Size::Quad { "qto" } else { "ltd" }),
            (Op::ToXmm | Op::FromXmm, _) => put!(out, "{}", if self.size == Size::Quad { "q" } else { "d" }),
            (Op::Set(condition) | Op::JumpIf(condition), _) => put!(out, "{}", condition.suffix()),
            (Op::Cmov(condition), _) => put!(out, "{}{suffix}", condition.suffix()),
            (
                Op::Mov
                | Op::Zero
                | Op::Test
                | Op::ImulBy
                | Op::BitScanForward
                | Op::BitTest
                | Op::ByteSwap
                | Op::IntToFloat(_),
                _,
            ) => {
                put!(out, "{suffix}")
            }
            (_, Form::Unsized(..) | Form::Sse(..) | Form::Bytes(_) | Form::Special) => {}
            _ => put!(out, "{suffix}"),
        }
    }

    fn print_operand(&self, operand: Operand, size: Size, out: &mut impl Names) {
        let is_branch = matches!(self.op, Op::Call | Op::Jump | Op::JumpThroughTable { .. });
        if is_branch && matches!(operand, Operand::Reg(_) | Operand::Memory(_)) {
            put!(out, "*");
        }
        match operand {
            Operand::None => {}
            Operand::Reg(reg) => put!(out, "%{}", register_name(reg, size)),
            Operand::Memory(address) => address.print(out),
            Operand::Immediate(value) => put!(out, "${}", size.wrap(value)),
            Operand::Label(label) => out.label(label),
            Operand::Function(symbol) => out.function(symbol),
            Operand::Several(regs) => regs.iter().flatten().for_each(|reg| put!(out, "%{reg} ")),
        }
    }
}

impl Address {
    fn print(&self, out: &mut impl Names) {
        let displacement = self.displacement;
        match self.base {
            Base::Thread => return put!(out, "%fs:{displacement}"),
            Base::Symbol(symbol, via) => {
                out.symbol(symbol);
                put!(out, "{}", via.operator());
            }
            Base::Literal(literal) => out.literal(literal),
            Base::Table(position) => out.table(position),
            Base::None | Base::Reg(_) | Base::Frame(_) => return self.print_with_registers(out),
        }
        if displacement != 0 {
            put!(out, "{displacement:+}");
        }
        put!(out, "(%rip)");
    }

    fn print_with_registers(&self, out: &mut impl Names) {
        if self.displacement != 0 {
            put!(out, "{}", self.displacement);
        }
        match self.base {
            Base::Reg(base) => put!(out, "(%{base}"),
            Base::Frame(area) => put!(out, "({area:?}"),
            _ => put!(out, "("),
        }
        if let Some(index) = self.index {
            put!(out, ",%{index},{}", 1 << self.shift);
        }
        put!(out, ")");
    }
}

impl Via {
    fn operator(self) -> &'static str {
        match self {
            Self::Direct => "",
            Self::Got => "@GOTPCREL",
            Self::TlsOffset => "@GOTTPOFF",
            Self::TlsDescriptor => "@TLSGD",
        }
    }
}

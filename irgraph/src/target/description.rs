//! What is said about each target.

use super::{Addressing, ArgumentRegisters, LegalImmediates, RegisterCounts};
use crate::{DataLayout, Mode, Sign};

/// The facts about a [`Target`](crate::Target) that code outside its back end may need.
#[derive(Debug)]
#[non_exhaustive]
pub struct TargetDescription {
    /// The name that `--target` takes.
    pub name: &'static str,
    /// Further spellings that `--target` takes.
    pub(super) other_names: &'static [&'static str],
    /// The triple by which clang knows the target.
    pub triple: &'static str,
    /// Whether a triple with this architecture, and these parts after it, names the target.
    pub(super) accepts_triple: fn(&str, &[&str]) -> bool,
    /// How data is laid out.
    pub data_layout: DataLayout,
    /// The width of a general register.
    pub word_bits: u16,
    /// The least width at which there is an instruction for every integer operation that there is one for on words.
    pub least_operation_bits: u16,
    /// What a `va_list` holds.
    pub va_list: VaList,
    /// Whether C's plain `char` has a sign.
    pub char_sign: Sign,
    /// The mode of C's `long double`.
    pub long_double: Mode,
    /// How many registers code can use.
    pub registers: RegisterCounts,
    /// The registers that carry arguments.
    pub arguments: ArgumentRegisters,
    /// The constants that fit in an instruction.
    pub immediates: LegalImmediates,
    /// The addresses that a load or a store computes by itself.
    pub addressing: Addressing,
    /// The prices from which the cost model starts.
    pub costs: InstructionCosts,
}

/// What the target's instructions cost, where one integer addition costs 1.
///
/// The numbers weigh one choice of a pass against another. They are not the cycles of any one processor.
#[derive(Debug)]
#[non_exhaustive]
pub struct InstructionCosts {
    /// Loading a spilled value from the frame again.
    pub reload: u32,
    /// Dividing floats, converting between floats and integers, or a function of the maths library.
    pub slow_float: u32,
    /// A conditional branch about which nothing is known.
    pub branch: u32,
    /// A conditional branch that is known to go mostly one way.
    pub predictable_branch: u32,
    /// How many instructions, conditional moves included, are worth running in place of a branch that the processor may
    /// mispredict. It is 0 where the back end can make a short arm conditional instead.
    pub speculation: u32,
    /// The bounds check and the jump of a jump table.
    pub jump_table: u32,
    /// Whether an addition can shift one operand left by a constant at no cost.
    pub has_shifted_operands: bool,
    /// Whether subtracting from a counter also tests it for zero at no cost.
    pub has_flag_setting_arithmetic: bool,
}

impl TargetDescription {
    /// The mode of an integer that fills a general register.
    #[inline]
    pub fn word(&self) -> Mode {
        Mode::Int(self.word_bits)
    }

    /// The number of bytes in a general register.
    #[inline]
    pub fn word_bytes(&self) -> u64 {
        u64::from(self.word_bits / 8)
    }
}

/// The structure of a `va_list`. Clang reads the fields itself, so they are part of what a program means.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum VaList {
    /// One address, that of the next argument.
    Pointer,
    /// `{ i32 gp_offset, i32 fp_offset, ptr overflow_arg_area, ptr reg_save_area }`.
    SystemV,
    /// `{ ptr stack, ptr gr_top, ptr vr_top, i32 gr_offs, i32 vr_offs }`.
    Aapcs64,
}

impl VaList {
    /// The size of a `va_list` in bytes.
    pub fn size(self, data_layout: DataLayout) -> u64 {
        let address = u64::from(data_layout.pointer_bits / 8);
        match self {
            Self::Pointer => address,
            Self::SystemV => 2 * address + 8,
            Self::Aapcs64 => 3 * address + 8,
        }
    }
}

//! 32-bit ARM: the A32 instruction set of ARMv7-A, and the EABI.

use super::{
    Addressing, AddressingModes, ArgumentRegisters, ImmediateRange, InstructionCosts, LegalImmediates,
    RegisterCounts, TargetDescription, VaList,
};
use crate::{Align, DataLayout, Mode, Sign};

pub(super) static DESCRIPTION: TargetDescription = TargetDescription {
    name: "arm32",
    other_names: &["arm"],
    triple: "armv7-unknown-linux-gnueabihf",
    accepts_triple,
    data_layout: DataLayout {
        pointer_bits: 32,
        max_align: Align::EIGHT,
        quad_vector_align: Some(Align::EIGHT),
    },
    word_bits: 32,
    least_operation_bits: 32,
    va_list: VaList::Pointer,
    char_sign: Sign::Unsigned,
    long_double: Mode::F64,
    // All but `sp` and `pc`, and the 16 doubles that every VFP has.
    registers: RegisterCounts { general: 14, general_callee_saved: 8, float: 16, float_callee_saved: 8 },
    arguments: ArgumentRegisters {
        general: 4,
        float: 8,
        aligns_pairs: true,
        packs_singles: true,
        variadic_floats_are_general: true,
    },
    immediates: LegalImmediates {
        // `mvn` makes the negative ones, and `movw` the others.
        moved: ImmediateRange::new(-256, 0xffff),
        operand: ImmediateRange::magnitude(8),
    },
    addressing: Addressing {
        int8: WORD_OR_BYTE,
        int16: HALFWORD,
        int32: WORD_OR_BYTE,
        int64: SEVERAL_WORDS,
        float32: FLOAT,
        float64: FLOAT,
        other: SEVERAL_WORDS,
        near_displacement: 255,
        far_displacement: 4095,
        allows_unaligned: true,
        float_align: 4,
    },
    costs: InstructionCosts {
        reload: 2,
        slow_float: 3,
        branch: 2,
        predictable_branch: 1,
        speculation: 0,
        jump_table: 3,
        has_shifted_operands: true,
        has_flag_setting_arithmetic: true,
    },
};

/// `ldr` and `ldrb`, and their stores.
const WORD_OR_BYTE: AddressingModes = AddressingModes {
    displacements: &[ImmediateRange::magnitude(12)],
    index_shifts: u32::MAX,
    post_increment: Some(ImmediateRange::magnitude(12)),
};

/// `ldrh` and `strh`.
const HALFWORD: AddressingModes = AddressingModes {
    displacements: &[ImmediateRange::magnitude(8)],
    index_shifts: 1,
    post_increment: Some(ImmediateRange::magnitude(8)),
};

/// `ldrd` and `strd`, or one access for each word where the registers make no pair.
const SEVERAL_WORDS: AddressingModes =
    AddressingModes { displacements: &[ImmediateRange::magnitude(8)], index_shifts: 0, post_increment: None };

/// `vldr` and `vstr`.
const FLOAT: AddressingModes = AddressingModes {
    displacements: &[ImmediateRange::magnitude(8).times(4)],
    index_shifts: 0,
    post_increment: None,
};

fn accepts_triple(architecture: &str, system: &[&str]) -> bool {
    let Some(version) = architecture.strip_prefix("arm").or(architecture.strip_prefix("thumb")) else {
        return false;
    };
    // The M profile, as in `thumbv7em` and `thumbv8m.main`, cannot run A32 code.
    let is_m_profile = version.ends_with('m') || version.contains("m.");
    let is_big_endian = version.ends_with("eb");
    let is_32_bit = version.is_empty() || version.starts_with('v');
    let is_eabi = system.last().is_some_and(|environment| environment.contains("eabi"));
    is_32_bit && is_eabi && !is_m_profile && !is_big_endian
}

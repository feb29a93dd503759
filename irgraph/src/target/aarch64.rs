//! 64-bit ARM: the A64 instruction set of ARMv8-A, and AAPCS64.

use super::{
    Addressing, AddressingModes, ArgumentRegisters, ImmediateRange, InstructionCosts, LegalImmediates,
    RegisterCounts, TargetDescription, VaList, is_plain_linux,
};
use crate::{Align, DataLayout, Mode, Sign};

pub(super) static DESCRIPTION: TargetDescription = TargetDescription {
    name: "aarch64",
    other_names: &["arm64"],
    triple: "aarch64-unknown-linux-gnu",
    accepts_triple,
    data_layout: DataLayout {
        pointer_bits: 64,
        max_align: Align::SIXTEEN,
        quad_vector_align: Some(Align::SIXTEEN),
    },
    word_bits: 64,
    least_operation_bits: 32,
    va_list: VaList::Aapcs64,
    char_sign: Sign::Unsigned,
    long_double: Mode::F128,
    // `x0` to `x30` without the frame pointer. A call preserves `x19` to `x28`, and `d8` to `d15`.
    registers: RegisterCounts { general: 30, general_callee_saved: 10, float: 32, float_callee_saved: 8 },
    arguments: ArgumentRegisters {
        general: 8,
        float: 8,
        aligns_pairs: true,
        packs_singles: false,
        variadic_floats_are_general: false,
    },
    immediates: LegalImmediates {
        // `movn` makes the negative ones, and `movz` the others.
        moved: ImmediateRange::signed(17),
        operand: ImmediateRange::magnitude(12),
    },
    addressing: Addressing {
        int8: access(0, &[UNSCALED, SCALED]),
        int16: access(1, &[UNSCALED, SCALED.times(2)]),
        int32: FOUR_BYTES,
        int64: EIGHT_BYTES,
        float32: FOUR_BYTES,
        float64: EIGHT_BYTES,
        other: AddressingModes { displacements: &[UNSCALED], index_shifts: 0, post_increment: None },
        near_displacement: 255,
        far_displacement: 4095,
        allows_unaligned: true,
        float_align: 1,
    },
    costs: InstructionCosts {
        reload: 2,
        slow_float: 4,
        branch: 2,
        predictable_branch: 1,
        speculation: 9,
        jump_table: 6,
        has_shifted_operands: true,
        has_flag_setting_arithmetic: true,
    },
};

/// The displacement of `ldur` and `stur`, and the step of a post-indexed access.
const UNSCALED: ImmediateRange = ImmediateRange::signed(9);
/// The displacement of `ldr` and `str`, which counts in units of the size of the access.
const SCALED: ImmediateRange = ImmediateRange::new(0, 4095);

const FOUR_BYTES: AddressingModes = access(2, &[UNSCALED, SCALED.times(4)]);
const EIGHT_BYTES: AddressingModes = access(3, &[UNSCALED, SCALED.times(8)]);

/// An access to `1 << size_shift` bytes, which can scale its index by that size only.
const fn access(size_shift: u32, displacements: &'static [ImmediateRange]) -> AddressingModes {
    AddressingModes { displacements, index_shifts: 1 | (1 << size_shift), post_increment: Some(UNSCALED) }
}

fn accepts_triple(architecture: &str, system: &[&str]) -> bool {
    matches!(architecture, "aarch64" | "arm64") && is_plain_linux(system)
}

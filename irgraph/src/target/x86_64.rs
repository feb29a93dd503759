//! x86-64 without extensions beyond SSE2, and the System V ABI.

use super::{
    Addressing, AddressingModes, ArgumentRegisters, ImmediateRange, InstructionCosts, LegalImmediates,
    RegisterCounts, TargetDescription, VaList, is_plain_linux,
};
use crate::{Align, DataLayout, Mode, Sign};

pub(super) static DESCRIPTION: TargetDescription = TargetDescription {
    name: "x86-64",
    other_names: &["x86_64", "amd64"],
    triple: "x86_64-pc-linux-gnu",
    accepts_triple,
    data_layout: DataLayout {
        pointer_bits: 64,
        max_align: Align::SIXTEEN,
        quad_vector_align: Some(Align::SIXTEEN),
    },
    word_bits: 64,
    least_operation_bits: 32,
    va_list: VaList::SystemV,
    char_sign: Sign::Signed,
    long_double: Mode::F80,
    // All but `rsp`. A call preserves `rbx`, `rbp` and `r12` to `r15`.
    registers: RegisterCounts { general: 15, general_callee_saved: 6, float: 16, float_callee_saved: 0 },
    arguments: ArgumentRegisters {
        general: 6,
        float: 8,
        aligns_pairs: false,
        packs_singles: false,
        variadic_floats_are_general: false,
    },
    // `movabs` makes any constant, but takes ten bytes.
    immediates: LegalImmediates { moved: ImmediateRange::signed(32), operand: ImmediateRange::signed(32) },
    addressing: Addressing {
        int8: MEMORY_OPERAND,
        int16: MEMORY_OPERAND,
        int32: MEMORY_OPERAND,
        int64: MEMORY_OPERAND,
        float32: MEMORY_OPERAND,
        float64: MEMORY_OPERAND,
        other: MEMORY_OPERAND,
        near_displacement: i32::MAX as u64,
        far_displacement: i32::MAX as u64,
        allows_unaligned: true,
        float_align: 1,
    },
    costs: InstructionCosts {
        reload: 2,
        slow_float: 4,
        branch: 2,
        predictable_branch: 1,
        speculation: 9,
        jump_table: 3,
        // `lea` shifts by at most 3, which covers the sizes of scalars.
        has_shifted_operands: true,
        has_flag_setting_arithmetic: true,
    },
};

/// Every instruction has the same form of address: a base, an index times 1, 2, 4 or 8, and a displacement.
const MEMORY_OPERAND: AddressingModes = AddressingModes {
    displacements: &[ImmediateRange::signed(32)],
    index_shifts: 0b1111,
    post_increment: None,
};

fn accepts_triple(architecture: &str, system: &[&str]) -> bool {
    matches!(architecture, "x86_64" | "amd64") && is_plain_linux(system)
}

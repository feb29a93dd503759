//! Build attributes: what the code asks of the processor, and which variant of the ABI it follows.

/// Those that the GNU assembler derives from `.arch armv7-a` and `.fpu vfpv3-d16`, as tags and values.
const PROCESSOR: [(u8, u8); 5] = [
    (6, 10),   // CPU_arch: v7
    (7, b'A'), // CPU_arch_profile
    (8, 1),    // ARM_ISA_use
    (9, 2),    // THUMB_ISA_use: Thumb-2
    (10, 4),   // FP_arch: VFPv3-D16
];

/// The others. Nothing is said of `wchar_t` and enums, whose sizes are the front end's choice.
pub(super) const ABI: [(u8, u8); 7] = [
    (17, 2), // ABI_PCS_GOT_use: imported data is reached through the GOT
    (20, 1), // ABI_FP_denormal: IEEE 754
    (23, 3), // ABI_FP_number_model: IEEE 754
    (24, 1), // ABI_align_needed: 8 bytes
    (25, 1), // ABI_align_preserved: 8 bytes
    (28, 1), // ABI_VFP_args: in VFP registers
    (34, 1), // CPU_unaligned_access
];

/// `DIV_use`, from `.arch_extension idiv`.
const DIVIDES: (u8, u8) = (44, 2);
const CPU_NAME: &[u8] = b"\x057-A\0";
const WHOLE_FILE: u8 = 1;

/// The content of `.ARM.attributes`.
pub(super) fn section(divides: bool) -> Vec<u8> {
    let pairs = PROCESSOR.into_iter().chain(ABI).chain(divides.then_some(DIVIDES));
    let attributes: Vec<u8> = CPU_NAME.iter().copied().chain(pairs.flat_map(<[u8; 2]>::from)).collect();
    let file = [&[WHOLE_FILE][..], &(attributes.len() as u32 + 5).to_le_bytes(), &attributes].concat();
    [&b"A"[..], &(file.len() as u32 + 10).to_le_bytes(), b"aeabi\0", &file].concat()
}

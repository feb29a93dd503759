//! Build attributes: what the code asks of the processor, and which variant of the ABI it follows. The linker
//! compares them, and reports objects that do not fit together. The addenda to ARM's ABI define the tags.

use firth_irgraph::Declarations;

use super::AssembledFunction;
use crate::object::names::put;

/// A tag and its value. Both are below 128, so each is one byte of LEB128.
type Attribute = (u8, u8);

/// Those that the GNU assembler derives from `.arch armv7-a` and `.fpu vfpv3-d16`.
const PROCESSOR: [Attribute; 5] = [
    (6, 10),   // CPU_arch: v7
    (7, b'A'), // CPU_arch_profile
    (8, 1),    // ARM_ISA_use
    (9, 2),    // THUMB_ISA_use: Thumb-2
    (10, 4),   // FP_arch: VFPv3-D16
];

/// Those of the ABI that hold for every file.
const ABI: [Attribute; 8] = [
    (15, 1), // ABI_PCS_RW_data: addressed relative to pc
    (16, 1), // ABI_PCS_RO_data: addressed relative to pc
    (17, 2), // ABI_PCS_GOT_use: imported data is reached through the GOT
    (20, 1), // ABI_FP_denormal: IEEE 754
    (23, 3), // ABI_FP_number_model: IEEE 754
    (24, 1), // ABI_align_needed: 8 bytes
    (25, 1), // ABI_align_preserved: 8 bytes
    (28, 1), // ABI_VFP_args: in VFP registers
];

/// `ABI_PCS_wchar_t`, whose value is the size.
const WCHAR_SIZE: u8 = 18;
/// `ABI_enum_size`: each enum takes the smallest container that holds its values.
const SMALL_ENUMS: Attribute = (26, 1);
/// `ABI_enum_size`: each takes at least 32 bits.
const WORD_ENUMS: Attribute = (26, 2);
/// `CPU_unaligned_access`.
const UNALIGNED_ACCESS: Attribute = (34, 1);
/// `DIV_use`, which the assembler derives from `.arch_extension idiv`.
const DIVIDES: Attribute = (44, 2);

/// `CPU_name`, with its string.
const CPU_NAME: &[u8] = b"\x057-A\0";
const FORMAT_VERSION: u8 = b'A';
const VENDOR: &[u8] = b"aeabi\0";
/// The tag of the attributes that hold for the whole file.
const WHOLE_FILE: u8 = 1;

/// The attributes of one file.
pub(super) struct Attributes {
    /// Those that no directive implies, in the order of their tags.
    abi: Vec<Attribute>,
    /// Some function has an `sdiv` or `udiv`.
    divides: bool,
}

impl Attributes {
    pub(super) fn new(declarations: &Declarations, functions: &[AssembledFunction]) -> Self {
        let mut abi = ABI.to_vec();
        // Where the front end gives no size the tag is absent, which says that the file does not use the type.
        abi.extend(declarations.wchar_size.map(|size| (WCHAR_SIZE, size)));
        abi.extend(declarations.min_enum_size.map(|size| if size < 4 { SMALL_ENUMS } else { WORD_ENUMS }));
        let may_be_unaligned = |assembled: &AssembledFunction| {
            let attributes = declarations.entity(assembled.body.function).as_function();
            attributes.is_none_or(|function| !function.strict_align)
        };
        if functions.iter().any(may_be_unaligned) {
            abi.push(UNALIGNED_ACCESS);
        }
        abi.sort_unstable();
        Self { abi, divides: functions.iter().any(|function| function.divides) }
    }

    /// The directives from which the assembler makes the same section.
    pub(super) fn print(&self, out: &mut Vec<u8>) {
        out.extend(b"\t.arch armv7-a\n\t.fpu vfpv3-d16\n");
        if self.divides {
            out.extend(b"\t.arch_extension idiv\n");
        }
        for (tag, value) in &self.abi {
            put!(out, "\t.eabi_attribute {tag}, {value}\n");
        }
    }

    /// The content of `.ARM.attributes`.
    pub(super) fn section(&self) -> Vec<u8> {
        let mut attributes = CPU_NAME.to_vec();
        for (tag, value) in PROCESSOR.iter().chain(&self.abi).chain(self.divides.then_some(&DIVIDES)) {
            attributes.extend([tag, value]);
        }
        let file = with_length(&[WHOLE_FILE], &attributes);
        let subsection = with_length(&[], &[VENDOR, &file].concat());
        [&[FORMAT_VERSION][..], &subsection].concat()
    }
}

/// A head, then the length of all three parts in 32 bits, then a body.
fn with_length(head: &[u8], body: &[u8]) -> Vec<u8> {
    let length = (head.len() + size_of::<u32>() + body.len()) as u32;
    [head, &length.to_le_bytes(), body].concat()
}

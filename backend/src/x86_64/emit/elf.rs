//! ELF for x86-64, as the object writer needs it described.

use firth_irgraph::Declarations;
use object::elf::{self, RelocationType};

use crate::object::names::put;
use crate::object::{
    DwarfDescription, ElfDescription, FileOptions, FunctionBody, Image, NamedRelocation, ObjectTarget,
    RelocationClass, SectionImage, TypeReference, Unwritable,
};

const PROPERTY_SECTION: &str = ".note.gnu.property";

static DESCRIPTION: ElfDescription = ElfDescription {
    machine: elf::EM_X86_64,
    flags: elf::FileFlags(0),
    address_bytes: 8,
    explicit_addends: true,
    absolute: elf::R_X86_64_64,
    absolute_32: elf::R_X86_64_32,
    distance_32: NamedRelocation { kind: elf::R_X86_64_PC32, name: "R_X86_64_PC32" },
    type_info: TypeReference { kind: elf::R_X86_64_GOTPCREL, before: "\t.long ", after: "@GOTPCREL\n" },
    mapping_symbols: None,
    function_align: 16,
    // A call reaches 2 GiB, which is all that the code may take.
    max_text_bytes: u64::MAX,
    reserved_sections: &[".eh_frame", ".gcc_except_table", PROPERTY_SECTION],
    dwarf: DwarfDescription {
        instruction_bytes: 1,
        stack_pointer: gimli::X86_64::RSP,
        return_address: gimli::X86_64::RA,
        pushed_by_call: 8,
        has_eh_frame: true,
    },
};

/// The file with these functions, in this order, and all the data that the program defines.
pub(in crate::x86_64) fn write(
    declarations: &Declarations,
    functions: Vec<FunctionBody>,
    options: &FileOptions,
) -> Result<Vec<u8>, Unwritable> {
    let [branches, returns] =
        ["cf-protection-branch", "cf-protection-return"].map(|flag| declarations.target_flag(flag) > 0);
    let file = X86File { protections: u32::from(branches) | u32::from(returns) << 1 };
    crate::object::write(declarations, functions, &file, options)
}

/// What only this target knows about the file that is being written.
struct X86File {
    /// A bit for the tracking of indirect branches, and one for the shadow stack, if the code is fit for them.
    protections: u32,
}

impl X86File {
    /// The words of the note that tells the linker of the protections, if there are any.
    fn property_note(&self) -> Option<[u32; 8]> {
        const NT_GNU_PROPERTY_TYPE_0: u32 = 5;
        const GNU_PROPERTY_X86_FEATURE_1_AND: u32 = 0xc000_0002;
        let (owner, owner_bytes, property_bytes) = (u32::from_le_bytes(*b"GNU\0"), 4, 16);
        let property = GNU_PROPERTY_X86_FEATURE_1_AND;
        (self.protections != 0).then_some([
            owner_bytes,
            property_bytes,
            NT_GNU_PROPERTY_TYPE_0,
            owner,
            property,
            4,
            self.protections,
            0,
        ])
    }
}

impl ObjectTarget for X86File {
    fn description(&self) -> &'static ElfDescription {
        &DESCRIPTION
    }

    fn classify(&self, kind: RelocationType) -> RelocationClass {
        match kind {
            elf::R_X86_64_64 => RelocationClass::Absolute,
            elf::R_X86_64_PC32 => RelocationClass::Distance,
            elf::R_X86_64_PLT32 => RelocationClass::Call,
            _ => RelocationClass::Symbolic,
        }
    }

    /// Addends are explicit, so this only ever fills in a distance within a section.
    fn add_to_field(&self, _: RelocationType, bytes: &mut [u8], amount: i64) -> Option<()> {
        let field = bytes.first_chunk_mut().expect("a relocation lies within its section");
        *field = i32::from_le_bytes(*field).checked_add(amount.try_into().ok()?)?.to_le_bytes();
        Some(())
    }

    fn add_attribute_sections(&self, image: &mut Image<'_>) {
        let Some(words) = self.property_note() else { return };
        let mut section = SectionImage::new(PROPERTY_SECTION.into(), elf::SHT_NOTE, elf::SHF_ALLOC, 8);
        words.into_iter().for_each(|word| section.push_u32(word));
        image.sections.push(section);
    }

    fn print_header(&self, out: &mut Vec<u8>) {
        let Some(words) = self.property_note() else { return };
        put!(out, "\t.section {PROPERTY_SECTION},\"a\",%note\n\t.balign 8\n");
        words.into_iter().for_each(|word| put!(out, "\t.4byte {word:#x}\n"));
        put!(out, "\t.text\n");
    }

    fn print_reset(&self, out: &mut Vec<u8>) {
        out.extend(b"\t.att_syntax\n");
    }
}

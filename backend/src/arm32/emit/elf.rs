//! ELF for the ARM architecture (AAELF32), as the object writer needs it described.

use firth_irgraph::{Declarations, Entity};
use object::elf::{self, RelocationType};
use rustc_hash::FxHashMap;

use super::attributes::Attributes;
use super::function::BRANCH_REACH;
use super::unwind::Unwind;
use super::{AssembledFunction, ehabi};
use crate::arm32::inst::Inst;
use crate::object::{
    DwarfDescription, ElfDescription, FileOptions, FunctionBody, Image, MappingSymbols, Module,
    NamedRelocation, ObjectTarget, RelocationClass, Section, SectionImage, TypeReference, Unwritable,
};

/// How far ahead of an instruction `pc` reads.
const PC_BIAS: i64 = 8;

static DESCRIPTION: ElfDescription = ElfDescription {
    machine: elf::EM_ARM,
    flags: elf::FileFlags(elf::EF_ARM_EABI_VER5.0 | elf::EF_ARM_ABI_FLOAT_HARD),
    address_bytes: 4,
    explicit_addends: false,
    absolute: elf::R_ARM_ABS32,
    absolute_32: elf::R_ARM_ABS32,
    distance_32: NamedRelocation { kind: elf::R_ARM_REL32, name: "R_ARM_REL32" },
    type_info: TypeReference {
        kind: elf::R_ARM_TARGET2,
        before: "\t.reloc ., R_ARM_TARGET2, ",
        after: "\n\t.4byte 0\n",
    },
    mapping_symbols: Some(MappingSymbols { code: "$a", data: "$d" }),
    function_align: 4,
    max_text_bytes: BRANCH_REACH / 2,
    reserved_sections: &[".ARM.exidx", ".ARM.extab", ".ARM.attributes"],
    dwarf: DwarfDescription {
        instruction_bytes: 4,
        stack_pointer: gimli::Arm::SP,
        return_address: gimli::Arm::LR,
        pushed_by_call: 0,
        has_eh_frame: false,
    },
};

/// The file with these functions, in this order, and all the data that the program defines.
pub(crate) fn write(
    declarations: &Declarations,
    functions: Vec<AssembledFunction>,
    options: &FileOptions,
) -> Result<Vec<u8>, Unwritable> {
    let mut file =
        ArmFile { attributes: Attributes::new(declarations, &functions), unwinding: FxHashMap::default() };
    let mut bodies = Vec::with_capacity(functions.len());
    for AssembledFunction { body, unwind, .. } in functions {
        file.unwinding.insert(body.function, unwind);
        bodies.push(body);
    }
    crate::object::write(declarations, bodies, &file, options)
}

/// What only ARM knows about the file that is being written.
struct ArmFile {
    attributes: Attributes,
    unwinding: FxHashMap<Entity, Unwind>,
}

impl ObjectTarget for ArmFile {
    fn description(&self) -> &'static ElfDescription {
        &DESCRIPTION
    }

    fn classify(&self, kind: RelocationType) -> RelocationClass {
        match kind {
            elf::R_ARM_ABS32 => RelocationClass::Absolute,
            elf::R_ARM_REL32 => RelocationClass::Distance,
            elf::R_ARM_CALL | elf::R_ARM_JUMP24 => RelocationClass::Call,
            _ => RelocationClass::Symbolic,
        }
    }

    fn add_to_field(&self, kind: RelocationType, bytes: &mut [u8], amount: i64) -> Option<()> {
        let field = bytes.first_chunk_mut().expect("a relocation lies within its section");
        let old = u32::from_le_bytes(*field);
        let new = match self.classify(kind) {
            // A call is assembled as one that goes to itself.
            RelocationClass::Call => Inst::retarget(old, (amount - PC_BIAS).try_into().ok()?)?,
            _ => old.wrapping_add(amount as u32),
        };
        *field = new.to_le_bytes();
        Some(())
    }

    fn add_unwind_sections(&self, image: &mut Image<'_>, position: usize, section: &Section) {
        ehabi::add_sections(image, position, section, &self.unwinding);
    }

    fn add_attribute_sections(&self, image: &mut Image<'_>) {
        let mut section = SectionImage::unloaded(".ARM.attributes", elf::SHT_ARM_ATTRIBUTES);
        section.bytes = self.attributes.section();
        image.sections.push(section);
    }

    fn print_header(&self, out: &mut Vec<u8>) {
        out.extend(b"\t.syntax unified\n");
        self.attributes.print(out);
    }

    fn print_reset(&self, out: &mut Vec<u8>) {
        out.extend(b"\t.arm\n");
    }

    fn print_function_start(&self, out: &mut Vec<u8>) {
        out.extend(b"\t.fnstart\n");
    }

    fn print_function_end(&self, module: &Module<'_>, function: &FunctionBody, out: &mut Vec<u8>) {
        ehabi::print_entry(module, function, &self.unwinding[&function.function], out);
        out.extend(b"\t.fnend\n");
    }
}

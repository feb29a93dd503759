//! What the object writer asks of a target.

use gimli::Register;
use object::elf::{FileFlags, Machine, RelocationType};

use super::{FunctionBody, Image, Module, Section};

/// The plain facts of a target's ELF supplement. Every target is little-endian.
pub(crate) struct ElfDescription {
    pub(crate) machine: Machine,
    pub(crate) flags: FileFlags,
    /// The size of an address, 4 or 8, which also chooses the class of the file.
    pub(crate) address_bytes: u8,
    /// Whether a relocation carries its addend (RELA). Otherwise that is in the bytes to be patched (REL).
    pub(crate) explicit_addends: bool,
    /// Stores a symbol's address in a field as wide as an address.
    pub(crate) absolute: RelocationType,
    /// Stores a symbol's value in 32 bits, as DWARF's offsets into other sections need.
    pub(crate) absolute_32: RelocationType,
    /// Stores the distance from the field to a symbol, in 32 bits.
    pub(crate) distance_32: NamedRelocation,
    /// Stores the distance from the field to a word that holds a symbol's address, in 32 bits. An LSDA refers to
    /// type information with it.
    pub(crate) type_info: TypeReference,
    /// The local symbols that mark where instructions and data begin within code, if the target has such.
    pub(crate) mapping_symbols: Option<MappingSymbols>,
    /// The least alignment of a function.
    pub(crate) function_align: u64,
    /// The size at which `.text` is continued in a new section. The linker puts its long-branch veneers only
    /// between sections, so none may outgrow the reach of a call.
    pub(crate) max_text_bytes: u64,
    /// The beginnings of the names of the sections that the target makes itself.
    pub(crate) reserved_sections: &'static [&'static str],
    pub(crate) dwarf: DwarfDescription,
}

/// A relocation, with the name by which a `.reloc` directive asks for it.
#[derive(Clone, Copy)]
pub(crate) struct NamedRelocation {
    pub(crate) kind: RelocationType,
    pub(crate) name: &'static str,
}

/// A relocation, with what assembly has before and after the symbol's name to make a field that has it.
#[derive(Clone, Copy)]
pub(crate) struct TypeReference {
    pub(crate) kind: RelocationType,
    pub(crate) before: &'static str,
    pub(crate) after: &'static str,
}

#[derive(Clone, Copy)]
pub(crate) struct MappingSymbols {
    pub(crate) code: &'static str,
    pub(crate) data: &'static str,
}

/// What line tables and call frame information need.
pub(crate) struct DwarfDescription {
    /// What the size of every instruction is a multiple of.
    pub(crate) instruction_bytes: u8,
    pub(crate) stack_pointer: Register,
    /// The column of the return address.
    pub(crate) return_address: Register,
    /// How many bytes a call pushes: the return address, or nothing where that goes to a register.
    pub(crate) pushed_by_call: i32,
    /// Whether programs unwind by DWARF too. The frames are then in `.eh_frame`, which serves a debugger as well.
    pub(crate) has_eh_frame: bool,
}

/// What a relocation computes, as far as the writer must know to resolve it or to name another symbol in it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum RelocationClass {
    /// The symbol's address.
    Absolute,
    /// The distance from the field to the symbol.
    Distance,
    /// The same for a call or jump, which the linker may send through the PLT or a veneer.
    Call,
    /// Something that depends on which symbol it is, such as the place of its entry in the GOT.
    Symbolic,
}

/// A target's part in writing one file: the facts, and the sections and directives that are its own.
pub(crate) trait ObjectTarget {
    fn description(&self) -> &'static ElfDescription;

    fn classify(&self, kind: RelocationType) -> RelocationClass;

    /// Adds to the value in the field that begins these bytes, and that a relocation of this kind would patch.
    /// Returns `None` if the sum does not fit.
    fn add_to_field(&self, kind: RelocationType, bytes: &mut [u8], amount: i64) -> Option<()>;

    /// Adds the target's own unwinding tables for the functions in a section, which is at this position in the image.
    fn add_unwind_sections(&self, _image: &mut Image<'_>, _position: usize, _section: &Section) {}

    /// Adds the sections that describe the file as a whole.
    fn add_attribute_sections(&self, image: &mut Image<'_>);

    /// Prints the directives that open a file, those for its attributes included.
    fn print_header(&self, out: &mut Vec<u8>);

    /// Prints what undoes any change of mode that the program's top-level assembly has made.
    fn print_reset(&self, out: &mut Vec<u8>);

    /// Prints the directives between a function's label and its code.
    fn print_function_start(&self, _out: &mut Vec<u8>) {}

    /// Prints the directives after a function's code, with its unwinding tables.
    fn print_function_end(&self, _module: &Module<'_>, _function: &FunctionBody, _out: &mut Vec<u8>) {}
}

//! The object writer: from assembled functions and a program's data to GNU assembly or a relocatable ELF file.
//!
//! Nothing here knows an instruction set. A back end assembles each function on its own into a [`FunctionBody`],
//! describes its flavour of ELF by an [`ObjectTarget`], and calls [`write()`]:
//!
//! ```text
//!                  sections, symbols          assembly
//! bodies + data ------------------> Module -+------------> text for the GNU assembler
//!                                           |
//!                                           +-> Image ---> an ELF object
//!                                             elf::image  elf::file
//! ```
//!
//! Every decision is taken once, in the [`Module`], before the formats part ways. So the GNU assembler turns the
//! text into the same section bytes as the object has, with equivalent relocations, and the tests check that it does.

mod assembly;
pub(crate) mod debug;
mod eh_frame;
mod elf;
mod error;
mod function;
mod hooks;
pub(crate) mod lsda;
mod module;
pub(crate) mod names;
mod recorder;
mod section_kind;
mod sections;
mod symbols;
mod target;
#[cfg(test)]
mod tests;

use firth_irgraph::Declarations;

pub(crate) use self::assembly::print_lsda;
pub(crate) use self::elf::{Image, Referent, SectionImage};
pub use self::error::EmitError;
pub(crate) use self::error::Unwritable;
pub(crate) use self::function::{Code, FunctionBody, Marks, Relocation};
pub(crate) use self::module::Module;
pub(crate) use self::names::{Label, Sym};
pub(crate) use self::sections::Section;
pub(crate) use self::target::{
    DwarfDescription, ElfDescription, MappingSymbols, NamedRelocation, ObjectTarget, RelocationClass,
    TypeReference,
};

/// What kind of file to write.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Format {
    /// Text for the GNU assembler.
    Assembly,
    /// A relocatable object in ELF.
    Object,
}

/// The part of the back end's options that shapes the file.
#[derive(Clone, Copy, Debug)]
pub(crate) struct FileOptions {
    pub(crate) format: Format,
    /// Each function gets a section of its own.
    pub(crate) function_sections: bool,
    /// Each variable gets a section of its own.
    pub(crate) data_sections: bool,
}

/// The file with these functions, in this order, and all the data that the program defines.
///
/// Panics if a function was assembled for the other format.
pub(crate) fn write(
    declarations: &Declarations,
    functions: Vec<FunctionBody>,
    target: &dyn ObjectTarget,
    options: &FileOptions,
) -> Result<Vec<u8>, Unwritable> {
    assert!(functions.iter().all(|body| body.format == options.format), "a function is in the wrong format");
    let module = Module::new(declarations, functions, target, options)?;
    module.check_names(options.format)?;
    let has_assembly = declarations.assembly.iter().any(|line| !line.as_bytes().trim_ascii().is_empty());
    match options.format {
        Format::Assembly => Ok(assembly::print(&module)),
        Format::Object if has_assembly => Err(Unwritable::TopLevelAssembly),
        Format::Object => elf::write(&module),
    }
}

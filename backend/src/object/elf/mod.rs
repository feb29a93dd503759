//! A module as a relocatable ELF file: `image` makes the bytes and relocations of each section, `symbol_table`
//! numbers the symbols, and `file` lays all that out.

mod file;
mod image;
mod symbol_table;

pub(crate) use self::image::{Image, Referent, SectionImage};
use super::{Module, Unwritable};

pub(super) fn write(module: &Module<'_>) -> Result<Vec<u8>, Unwritable> {
    Ok(file::write(&Image::new(module)?))
}

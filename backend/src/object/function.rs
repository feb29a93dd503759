//! What a back end hands over for each function.

use std::io;

use firth_irgraph::{Declarations, Entity, Linkage, Name};
use object::elf::RelocationType;
use rustc_hash::FxHashMap;

use super::debug::{Description, Event};
use super::lsda::Lsda;
use super::names::{put_name, symbol_name};
use super::{Format, Label, Sym};

/// A function as text or machine code.
#[derive(Debug)]
pub(crate) struct FunctionBody {
    pub(crate) function: Entity,
    pub(crate) format: Format,
    pub(crate) code: Code,
    pub(crate) marks: Marks,
    /// Where its calls land when they throw, if any has a landing pad.
    pub(crate) lsda: Option<Lsda>,
    /// A routine that its unwinding table needs without naming it in any field.
    pub(crate) implied_routine: Option<&'static str>,
}

/// Machine code or assembly text.
#[derive(Debug, Default)]
pub(crate) struct Code {
    pub(crate) bytes: Vec<u8>,
    /// In text: where each name of an internal entity ends. The entity may yet have to give its name up to a
    /// library routine that another function calls.
    pub(super) internal_names: Vec<(usize, Entity)>,
    /// In text: the inline assembly, whose names the writer cannot change.
    pub(super) inline_assembly: Vec<Name>,
}

impl Code {
    pub(crate) fn machine(bytes: Vec<u8>) -> Self {
        Self { bytes, ..Self::default() }
    }

    /// Appends text.
    pub(crate) fn extend(&mut self, text: &[u8]) {
        self.bytes.extend_from_slice(text);
    }

    /// Appends a symbol's name to the text.
    pub(crate) fn put_symbol(&mut self, declarations: &Declarations, symbol: Sym) {
        put_name(&mut self.bytes, &symbol_name(declarations, symbol));
        if let Sym::Entity(entity) = symbol
            && declarations.entity(entity).linkage == Linkage::Internal
        {
            self.internal_names.push((self.bytes.len(), entity));
        }
    }

    /// Appends inline assembly to the text.
    pub(crate) fn put_inline_assembly(&mut self, text: &Name) {
        self.bytes.extend([b"\t", text.as_bytes(), b"\n"].concat());
        self.inline_assembly.push(text.clone());
    }
}

impl io::Write for Code {
    fn write(&mut self, text: &[u8]) -> io::Result<usize> {
        self.bytes.write(text)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// What lies where in a function. After inline assembly, offsets are only upper bounds.
#[derive(Debug, Default)]
pub(crate) struct Marks {
    pub(crate) size: u64,
    pub(crate) relocations: Vec<Relocation>,
    /// The start and end of each stretch of data among the instructions, such as a literal pool.
    pub(crate) pools: Vec<(u32, u32)>,
    /// The number and offset of each `Symbol::Label`.
    pub(crate) symbol_labels: Vec<(u32, u32)>,
    /// The offset of each label, in a function that has an LSDA.
    pub(crate) labels: FxHashMap<Label, u32>,
    /// Its lines and frames, if it has source locations.
    pub(crate) description: Option<Description>,
    /// Its frames for `.eh_frame`, if it is to have an entry there. The description then has only lines.
    pub(crate) unwinding: Option<Vec<(u32, Event)>>,
}

/// A field of a function's code that depends on a symbol.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Relocation {
    pub(crate) offset: u32,
    pub(crate) kind: RelocationType,
    pub(crate) symbol: Sym,
    /// What to add to the symbol, beyond anything that the field holds.
    pub(crate) addend: i64,
}

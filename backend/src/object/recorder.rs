//! Where `gimli` writes a section of DWARF.

use gimli::LittleEndian;
use gimli::write::{EndianVec, RelocateWriter, Relocation};

/// A section's bytes, and the fields among them that the linker must fill in.
#[derive(Clone)]
pub(super) struct Recorder {
    pub(super) bytes: EndianVec<LittleEndian>,
    /// In the order in which they were written.
    pub(super) relocations: Vec<Relocation>,
}

impl Default for Recorder {
    fn default() -> Self {
        Self { bytes: EndianVec::new(LittleEndian), relocations: Vec::new() }
    }
}

impl RelocateWriter for Recorder {
    type Writer = EndianVec<LittleEndian>;

    fn writer(&self) -> &Self::Writer {
        &self.bytes
    }

    fn writer_mut(&mut self) -> &mut Self::Writer {
        &mut self.bytes
    }

    fn relocate(&mut self, relocation: Relocation) {
        self.relocations.push(relocation);
    }
}

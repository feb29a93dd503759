//! The kinds of sections: which a variable needs, and which a name implies.

use firth_irgraph::{EntityData, Global, Reference, Run};
use object::elf::{self, SectionFlags, SectionType};

/// What a section is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum SectionKind {
    Code,
    /// Read-only once the loader has filled in its addresses.
    Relocated,
    Data,
    Zeros,
    ReadOnly,
    ThreadData,
    ThreadZeros,
    /// Addresses of functions that run before any shared object's constructors.
    EarlyConstructors,
    Constructors,
    Destructors,
    /// C strings, of which the linker keeps one copy each.
    Strings,
}

/// The names, alone or before a dot, that tell assemblers and linkers what a section is for.
const WELL_KNOWN_NAMES: [(&str, SectionKind); 13] = [
    (".text", SectionKind::Code),
    (".data", SectionKind::Data),
    (".bss", SectionKind::Zeros),
    (".noinit", SectionKind::Zeros),
    (".gnu.linkonce.b", SectionKind::Zeros),
    (".rodata", SectionKind::ReadOnly),
    (".tdata", SectionKind::ThreadData),
    (".gnu.linkonce.td", SectionKind::ThreadData),
    (".tbss", SectionKind::ThreadZeros),
    (".gnu.linkonce.tb", SectionKind::ThreadZeros),
    (".preinit_array", SectionKind::EarlyConstructors),
    (".init_array", SectionKind::Constructors),
    (".fini_array", SectionKind::Destructors),
];

impl SectionKind {
    pub(super) fn of_global(data: &EntityData, global: &Global, runs: &[Run]) -> Self {
        match global {
            Global { thread_local: true, .. } if is_zero(runs) => Self::ThreadZeros,
            Global { thread_local: true, .. } => Self::ThreadData,
            Global { read_only: false, .. } if is_zero(runs) => Self::Zeros,
            Global { read_only: false, .. } => Self::Data,
            _ if references(runs).any(needs_loader) => Self::Relocated,
            _ if may_be_merged(data, global) && is_c_string(runs) => Self::Strings,
            _ => Self::ReadOnly,
        }
    }

    /// The kind that assemblers and linkers take a section of this name to have.
    pub(super) fn of_name(name: &[u8]) -> Option<Self> {
        let found = WELL_KNOWN_NAMES.iter().find(|(stem, _)| has_stem(name, stem));
        found.map(|&(_, kind)| kind)
    }

    pub(super) fn usual_name(self) -> &'static str {
        match self {
            Self::Code => ".text",
            Self::Relocated => ".data.rel.ro",
            Self::Data => ".data",
            Self::Zeros => ".bss",
            Self::ReadOnly => ".rodata",
            Self::ThreadData => ".tdata",
            Self::ThreadZeros => ".tbss",
            Self::EarlyConstructors => ".preinit_array",
            Self::Constructors => ".init_array",
            Self::Destructors => ".fini_array",
            Self::Strings => ".rodata.str1",
        }
    }

    pub(super) fn section_type(self) -> SectionType {
        match self {
            Self::Zeros | Self::ThreadZeros => elf::SHT_NOBITS,
            Self::EarlyConstructors => elf::SHT_PREINIT_ARRAY,
            Self::Constructors => elf::SHT_INIT_ARRAY,
            Self::Destructors => elf::SHT_FINI_ARRAY,
            _ => elf::SHT_PROGBITS,
        }
    }

    pub(super) fn flags(self) -> SectionFlags {
        match self {
            Self::Code => elf::SHF_ALLOC | elf::SHF_EXECINSTR,
            Self::ReadOnly => elf::SHF_ALLOC,
            Self::Strings => elf::SHF_ALLOC | elf::SHF_MERGE | elf::SHF_STRINGS,
            Self::ThreadData | Self::ThreadZeros => elf::SHF_ALLOC | elf::SHF_WRITE | elf::SHF_TLS,
            _ => elf::SHF_ALLOC | elf::SHF_WRITE,
        }
    }
}

/// Whether a section's name is the stem, or the stem and a dot and more.
pub(super) fn has_stem(name: &[u8], stem: &str) -> bool {
    matches!(name.strip_prefix(stem.as_bytes()), Some([] | [b'.', ..]))
}

/// Why content that needs these flags cannot join a section that has those, if it cannot.
///
/// Read-only data may join writable data or code, as it would if the linker combined their sections.
pub(super) fn conflict(needed: SectionFlags, present: SectionFlags) -> Option<&'static str> {
    if needed.contains(elf::SHF_TLS) != present.contains(elf::SHF_TLS) {
        Some("a section holds either thread-local variables alone, or none")
    } else if (needed | present).contains(elf::SHF_WRITE | elf::SHF_EXECINSTR) {
        Some("it would hold both code and data that the program or the loader writes")
    } else {
        None
    }
}

pub(super) fn is_zero(runs: &[Run]) -> bool {
    runs.iter().all(|run| matches!(run, Run::Zeros(_)))
}

pub(super) fn references(runs: &[Run]) -> impl Iterator<Item = &Reference> {
    runs.iter().filter_map(|run| match run {
        Run::Reference(reference) => Some(reference),
        _ => None,
    })
}

/// A distance is the same wherever the program is loaded.
fn needs_loader(reference: &Reference) -> bool {
    reference.minus.is_none()
}

/// Whether the linker may let a read-only variable share its bytes with another that looks equal.
fn may_be_merged(data: &EntityData, global: &Global) -> bool {
    let has_own_place = data.section.is_some() || data.comdat.is_some() || data.linker_retained;
    data.unnamed_address && data.linkage.is_local() && !has_own_place && !global.externally_initialised
}

fn is_c_string(runs: &[Run]) -> bool {
    match runs {
        [Run::Bytes(bytes)] => std::ffi::CStr::from_bytes_with_nul(bytes).is_ok(),
        _ => runs == [Run::Zeros(1)],
    }
}

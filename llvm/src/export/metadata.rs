//! The table of metadata nodes, and the module's flags.

use std::fmt;

use firth_irgraph::AliasTag;
use rustc_hash::FxHashMap;

use super::Module;
use super::text::{commas, quoted};

/// Texts that are numbered in the order of their first use.
#[derive(Default)]
pub(super) struct Numbered {
    texts: Vec<String>,
    numbers: FxHashMap<String, usize>,
}

impl Numbered {
    pub(super) fn number(&mut self, text: String) -> usize {
        *self.numbers.entry(text).or_insert_with_key(|text| {
            self.texts.push(text.clone());
            self.texts.len() - 1
        })
    }

    pub(super) fn entries(&self) -> impl Iterator<Item = (usize, &String)> {
        self.texts.iter().enumerate()
    }
}

/// A metadata node, which prints as `!7`.
#[derive(Clone, Copy)]
pub(super) struct MetadataId(usize);

impl fmt::Display for MetadataId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "!{}", self.0)
    }
}

#[derive(Default)]
pub(super) struct Metadata {
    nodes: Numbered,
    /// The compilation unit, once a function has had line information.
    pub unit: Option<MetadataId>,
    /// The node of each alias type so far, by index.
    pub alias_types: Vec<MetadataId>,
    /// The node of each alias tag that has been used, or `None` if LLVM would reject it.
    pub alias_tags: FxHashMap<AliasTag, Option<MetadataId>>,
}

impl Metadata {
    /// The node with this text. Equal texts are one node.
    pub(super) fn node(&mut self, text: String) -> MetadataId {
        MetadataId(self.nodes.number(text))
    }

    pub(super) fn tuple(&mut self, items: impl IntoIterator<Item = impl fmt::Display>) -> MetadataId {
        self.node(format!("!{{{}}}", commas(items)))
    }

    pub(super) fn branch_weights(&mut self, weights: impl IntoIterator<Item = u32>) -> MetadataId {
        let weights = weights.into_iter().map(|weight| format!("i32 {weight}"));
        self.tuple(["!\"branch_weights\"".to_string()].into_iter().chain(weights))
    }

    pub(super) fn definitions(&self) -> Vec<String> {
        self.nodes.entries().map(|(number, text)| format!("!{number} = {text}")).collect()
    }
}

/// What LLVM's linker does when two modules give a flag different values.
#[derive(Clone, Copy)]
enum Merge {
    Error = 1,
    Warning = 2,
    Maximum = 7,
    Minimum = 8,
}

/// The way in which clang merges a flag. Modules that differ in it do not link.
fn merge_of(flag: &[u8]) -> Merge {
    match flag {
        b"PIC Level"
        | b"PIE Level"
        | b"uwtable"
        | b"frame-pointer"
        | b"direct-access-external-data"
        | b"RtLibUseGOT" => Merge::Maximum,
        b"Code Model" | b"Large Data Threshold" | b"override-stack-alignment" => Merge::Error,
        _ => Merge::Minimum,
    }
}

impl Module<'_> {
    /// The lines that list the compilation unit and the module's flags.
    pub(super) fn named_metadata(&mut self) -> Vec<String> {
        const DEBUG_INFO_VERSION: u32 = 3;
        let program = self.program;
        let mut flags: Vec<(Merge, &[u8], u32)> = Vec::new();
        if self.metadata.unit.is_some() {
            flags.push((Merge::Warning, b"Debug Info Version", DEBUG_INFO_VERSION));
        }
        if let Some(size) = program.wchar_size {
            flags.push((Merge::Error, b"wchar_size", size.into()));
        }
        if let Some(size) = program.min_enum_size {
            flags.push((Merge::Error, b"min_enum_size", size.into()));
        }
        if program.entities().any(|entity| program.entity(entity).interposable) {
            flags.push((Merge::Error, b"SemanticInterposition", 1));
        }
        for (name, level) in &program.target_flags {
            flags.push((merge_of(name.as_bytes()), name.as_bytes(), *level));
        }

        let mut nodes = Vec::new();
        for (merge, name, value) in flags {
            let fields =
                [format!("i32 {}", merge as u32), format!("!{}", quoted(name)), format!("i32 {value}")];
            nodes.push(self.metadata.tuple(fields));
        }
        let mut lines = Vec::from_iter(self.metadata.unit.map(|unit| format!("!llvm.dbg.cu = !{{{unit}}}")));
        if !nodes.is_empty() {
            lines.push(format!("!llvm.module.flags = !{{{}}}", commas(nodes)));
        }
        lines
    }
}

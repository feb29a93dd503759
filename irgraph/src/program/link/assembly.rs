//! The names that assembly text uses.
//!
//! Linking renames a `static` whose name another module has too, but cannot edit assembly. So a name in a module's
//! assembly is kept for that module: its own `static` keeps it, and those of other modules give it up, lest they
//! capture it. Where that cannot be, the modules do not link.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Module;
use crate::{Name, Op, Opcode, Program};

/// For each word in the operands of any assembly, the positions of the modules that have it.
#[derive(Default)]
pub(super) struct Mentions(FxHashMap<Name, Vec<usize>>);

impl Mentions {
    pub fn collect(modules: &[Module]) -> Self {
        let mut mentions = Self::default();
        for (position, module) in modules.iter().enumerate() {
            let words: FxHashSet<&[u8]> = texts(&module.program).flat_map(operand_words).collect();
            for word in words {
                mentions.0.entry(word.into()).or_default().push(position);
            }
        }
        mentions
    }

    pub fn is_in(&self, name: &Name, module: usize) -> bool {
        self.0.get(name).is_some_and(|modules| modules.contains(&module))
    }

    /// The first module, other than this one, whose assembly has the name.
    pub fn other_than(&self, name: &Name, module: usize) -> Option<usize> {
        self.0.get(name)?.iter().copied().find(|&other| other != module)
    }
}

/// The top-level assembly, and the templates of the inline assembly.
fn texts(program: &Program) -> impl Iterator<Item = &Name> {
    let templates = program.graphs().iter().flat_map(|graph| {
        graph.nodes_of([Opcode::Asm]).filter_map(|node| match graph.op(node) {
            Op::Asm(assembly) => Some(&assembly.template),
            _ => None,
        })
    });
    program.assembly.iter().chain(templates)
}

/// The words that may be symbols: all but the first of each statement, which is a mnemonic, a directive or a label.
fn operand_words(text: &Name) -> impl Iterator<Item = &[u8]> {
    let statements = text.as_bytes().split(|byte| matches!(byte, b'\n' | b';'));
    statements.flat_map(|statement| {
        let words = statement.split(|byte| !byte.is_ascii_alphanumeric() && !matches!(byte, b'_' | b'.'));
        words.filter(|word| !word.is_empty()).skip(1)
    })
}

//! Writes a program as LLVM IR text.
//!
//! The text must be no less defined than the graph, though LLVM has poison and `undef` and Firth has neither. One
//! invariant gives that: *no value that the writer names is ever `undef` or poison*. It writes no flags such as
//! `nsw` or `inbounds`, and it puts a `freeze` on each of the few instructions that can still make such a value:
//! loads, shifts by an unknown amount, conversions of floats to integers, and intrinsics that it does not know.
//!
//! Where LLVM has an old and a new spelling, the text has the old one, such as `readnone` for `memory(none)`. Every
//! later version brings those up to date as it reads them.
//!
//! There are two steps. [`prepare`] lowers what LLVM has no word for, such as classes, and gives each floating node
//! a block. [`Module`] then writes the entities in order, and after them the declarations, attribute groups and
//! metadata that they turned out to need.

mod attributes;
mod body;
mod constants;
mod debug;
mod entities;
mod kept_tags;
mod metadata;
mod prepare;
mod selectors;
mod symbols;
mod tbaa;
mod text;
mod types;

use std::collections::BTreeMap;
use std::fmt::{self, Write};

use firth_irgraph::{Declarations, Entity, Location, Program, Target};
use rustc_hash::FxHashSet;

use self::kept_tags::KeptTags;
use self::metadata::{Metadata, Numbered};
use self::prepare::Prepared;
use self::symbols::Symbols;
use self::text::quoted;
use self::types::TypeNames;

/// Why a program cannot be written as LLVM IR.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WriteError(String);

impl fmt::Display for WriteError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for WriteError {}

impl WriteError {
    fn new(cause: impl fmt::Display) -> Self {
        Self(cause.to_string())
    }

    /// The same error, as one about this entity at this place in the source.
    fn within(self, declarations: &Declarations, entity: Entity, location: Option<Location>) -> Self {
        let place = location.or(declarations.entity(entity).location).map(|location| {
            let file = &declarations.source_files()[location.file().index()];
            format!(" ({file}:{})", location.line())
        });
        Self(format!("in `{}`{}: {}", declarations.name(entity), place.unwrap_or_default(), self.0))
    }
}

type Result<T> = std::result::Result<T, WriteError>;

/// Writes a program as one module of LLVM IR, which clang 19 to 22 accept.
///
/// It fails for a program that does not verify, and for the few things that LLVM cannot express, which the manual's
/// page on exporting lists. Later releases may express a node by other instructions.
///
/// ```
/// let program = firth_irgraph::Program::from_text("twice.fir", "firth 2
/// target x86_64
/// function @twice: fn(i32) -> i32 {
/// block %entry
///   (memory %memory, value 0 %x: i32 as \"x\") = Start
///   %sum: i32 = Add %x, %x as \"sum\"
///   Return %memory, %sum
/// }")?;
/// assert!(firth_llvm::write(&program)?.contains("%sum = add i32 %x, %x"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn write(program: &Program) -> Result<String> {
    write_for(Consumer::Optimiser, program)
}

/// As [`write()`], for LLVM as a code generator only, as in `clang -O2 -Xclang -disable-llvm-passes`.
///
/// Only LLVM's optimiser turns a load of uninitialised memory into `undef`. So this text has no `freeze` after each
/// load, which would keep the code generator from folding loads into other instructions. It has no alias tags either.
pub fn write_for_code_generator(program: &Program) -> Result<String> {
    write_for(Consumer::CodeGenerator, program)
}

/// What will be done with the text.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Consumer {
    Optimiser,
    CodeGenerator,
}

fn write_for(consumer: Consumer, program: &Program) -> Result<String> {
    let Prepared { program, never_inlined } = prepare::prepare(program)?;
    let mut module = Module {
        program: &program,
        consumer,
        never_inlined,
        kept_tags: (consumer == Consumer::Optimiser).then(|| KeptTags::new(&program)),
        symbols: Symbols::new(&program)?,
        types: TypeNames::new(program.types(), program.target().data_layout()),
        metadata: Metadata::default(),
        attribute_groups: Numbered::default(),
        declarations: BTreeMap::new(),
        text: String::new(),
    };
    module.write_header();
    module.write_entities()?;
    module.write_footer();
    Ok(module.text)
}

/// A module that is being written.
struct Module<'p> {
    program: &'p Program,
    consumer: Consumer,
    /// The functions whose exception handling would be wrong if LLVM inlined them: see [`selectors`].
    never_inlined: FxHashSet<Entity>,
    /// A code generator gets no tags.
    kept_tags: Option<KeptTags<'p>>,
    symbols: Symbols,
    types: TypeNames<'p>,
    metadata: Metadata,
    attribute_groups: Numbered,
    /// The `declare` line of each intrinsic and library function that is called but is not in the program, by name.
    declarations: BTreeMap<String, String>,
    text: String,
}

/// LLVM 19's description of the target's layout. Later versions bring it up to date as they read it.
fn data_layout(target: Target) -> Option<&'static str> {
    match target {
        Target::Arm32 => Some("e-m:e-p:32:32-Fi8-i64:64-v128:64:128-a:0:32-n32-S64"),
        Target::X86_64 => {
            Some("e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128")
        }
        Target::AArch64 => Some("e-m:e-i8:8:32-i16:16:32-i64:64-i128:128-n32:64-S128-Fn32"),
        _ => None,
    }
}

impl Module<'_> {
    fn line(&mut self, line: impl fmt::Display) {
        writeln!(self.text, "{line}").expect("a string takes any text");
    }

    /// Writes an empty line and then these lines, unless there are none.
    fn paragraph(&mut self, lines: impl IntoIterator<Item = String>) {
        for (position, line) in lines.into_iter().enumerate() {
            if position == 0 {
                self.line("");
            }
            self.line(line);
        }
    }

    fn write_header(&mut self) {
        let program = self.program;
        if let Some(name) = &program.source_name {
            self.line(format_args!("source_filename = {}", quoted(name)));
        }
        if let Some(layout) = data_layout(program.target()) {
            self.line(format_args!("target datalayout = \"{layout}\""));
        }
        self.line(format_args!("target triple = \"{}\"", program.target().triple()));
        self.paragraph(program.assembly.iter().map(|line| format!("module asm {}", quoted(line))));
        self.paragraph(self.types.definitions());
    }

    fn write_footer(&mut self) {
        let declarations = std::mem::take(&mut self.declarations);
        self.paragraph(declarations.into_values());
        let groups = self
            .attribute_groups
            .entries()
            .map(|(number, group)| format!("attributes #{number} = {{ {group} }}"));
        self.paragraph(groups.collect::<Vec<_>>());
        let named = self.named_metadata();
        self.paragraph(named);
        self.paragraph(self.metadata.definitions());
    }
}

//! Reads LLVM IR text, as clang 14 to 22 writes it and rustc for ARM32, x86-64 and AArch64 Linux, into Firth graphs.
//!
//! ```
//! let text = "define i32 @next(i32 %n) {\n  %sum = add i32 %n, 1\n  ret i32 %sum\n}";
//! let program = firth_llvm::read("next.ll", text, &firth_llvm::Options::default())?;
//! assert!(program.find("next").is_some_and(|next| program.graph(next).is_some()));
//! # Ok::<(), firth_irgraph::ReadError>(())
//! ```

// One thread reads the declarations (`module`), skipping function bodies and most metadata. Then each body
// (`body`) is one task. Both use the grammar of types, attributes and constants in `syntax`, and all three ask
// `tables` what becomes of each word. Imports point in that order only.

mod body;
mod export;
mod module;
mod syntax;
mod tables;

use firth_irgraph::{Program, ReadError, Target};
use rayon::prelude::*;

pub use crate::export::{WriteError, write, write_for_code_generator};
use crate::module::Module;
use crate::syntax::Result;

/// How [`read`] builds graphs.
///
/// ```
/// let text = "define i32 @three() {\n  %sum = add i32 1, 2\n  ret i32 %sum\n}";
/// let mut options = firth_llvm::Options::default();
/// options.fold = false;
/// let program = firth_llvm::read("three.ll", text, &options)?;
/// assert!(program.to_text().contains("Add i32 1, i32 2"));
/// # Ok::<(), firth_irgraph::ReadError>(())
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// Whether stack slots whose address is never taken become SSA values. They do by default.
    pub promote_slots: bool,
    /// Whether new nodes are folded and numbered. They are by default.
    pub fold: bool,
    /// Whether, in a module without debug information, each node's location is its line in the text. By default
    /// it has none.
    pub locate_in_text: bool,
    /// Whether every `optnone` is the source's wish, as it is if clang was given `-Xclang -disable-O0-optnone`. By
    /// default the attribute is ignored in a module that clang made at `-O0`, where it marks every function.
    pub honour_optnone: bool,
    /// The target of a module that has no `target triple`. By default it is ARM32.
    pub default_target: Target,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            promote_slots: true,
            fold: true,
            locate_in_text: false,
            honour_optnone: false,
            default_target: Target::default(),
        }
    }
}

/// Reads one module of LLVM IR text. `file_name` is used in errors.
///
/// Function bodies are read in parallel. Neither the program nor the error depends on the number of threads. Later
/// releases may accept more, and may express an instruction by other nodes.
pub fn read(file_name: &str, text: &str, options: &Options) -> std::result::Result<Program, ReadError> {
    let text = text.strip_prefix('\u{feff}').unwrap_or(text);
    read_program(file_name, text, options)
        .map_err(|error| ReadError::new(file_name, text, error.span, error.cause))
}

fn read_program(file_name: &str, text: &str, options: &Options) -> Result<Program> {
    let (mut module, definitions) = Module::read(text, options)?;
    if options.locate_in_text {
        module.locate_in_text(file_name);
    }
    let read_body = |buffers: &mut _, definition| body::read(&module, definition, options, buffers);
    let graphs: Vec<_> = definitions.par_iter().map_init(body::Buffers::default, read_body).collect();
    let mut program = module.scope.program;
    for graph in graphs {
        program.set_graph(graph?);
    }
    Ok(program)
}

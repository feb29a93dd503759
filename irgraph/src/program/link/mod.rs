//! Joining modules into one program, as a linker would.
//!
//! There are six steps, each one sweep over all modules. `settings` checks that they were compiled for one ABI, and
//! `operations` that they agree on users' operations. `types` merges their types, and `alias_tags` their tags.
//! `symbols` chooses a definition for each name that modules share. `import` moves what was chosen, and what that
//! refers to.

mod alias_tags;
mod assembly;
mod import;
mod operations;
mod settings;
mod symbols;
mod types;

use self::import::Importer;
use self::symbols::Symbols;
use crate::{Name, Program, Target, TypeError};

/// Why modules cannot be linked. Files are named as they were given to [`Program::link`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum LinkError {
    /// Two files have a strong definition of one symbol.
    #[error("`{name}` is defined in both {} and {}", files[0], files[1])]
    #[non_exhaustive]
    DefinedTwice {
        /// The symbol.
        name: Name,
        /// The two files.
        files: [String; 2],
    },
    /// Assembly text uses the name of an internal entity, which would have to be renamed.
    #[error(
        "assembly in {} uses the name of its static `{name}`, and {} has that name too: rename one, or compile \
         the files apart",
        files[0],
        files[1]
    )]
    #[non_exhaustive]
    StaticInAssembly {
        /// The name.
        name: Name,
        /// The file with the entity and the assembly, and the other.
        files: [String; 2],
    },
    /// Two files disagree on whether a variable is thread-local.
    #[error("`{name}` is thread-local in {}, but not in {}", files[0], files[1])]
    #[non_exhaustive]
    ThreadLocal {
        /// The variable.
        name: Name,
        /// The file in which it is thread-local, and the one in which it is not.
        files: [String; 2],
    },
    /// Two files define one class differently.
    #[error("the class `{name}` differs between {} and {}", files[0], files[1])]
    #[non_exhaustive]
    ClassDiffers {
        /// The class.
        name: Name,
        /// The two files.
        files: [String; 2],
    },
    /// Two files have different definitions of a user's operation.
    #[error("the operation `{name}` differs between {} and {}", files[0], files[1])]
    #[non_exhaustive]
    OperationDiffers {
        /// The operation.
        name: String,
        /// The two files.
        files: [String; 2],
    },
    /// Two files are for different targets.
    #[error("{} is for {}, but {} is for {}", files[0], targets[0], files[1], targets[1])]
    #[non_exhaustive]
    Target {
        /// The two files.
        files: [String; 2],
        /// Their targets.
        targets: [Target; 2],
    },
    /// Two files give a type of the C language different sizes.
    #[error("{what} has {} bytes in {}, but {} in {}", sizes[0], files[0], sizes[1], files[1])]
    #[non_exhaustive]
    TypeSize {
        /// The type, in words.
        what: &'static str,
        /// The two files.
        files: [String; 2],
        /// The size in each.
        sizes: [u8; 2],
    },
    /// Two files lay out a type that they use differently.
    #[error("{} and {} have different data layouts", files[0], files[1])]
    #[non_exhaustive]
    DataLayout {
        /// The two files.
        files: [String; 2],
    },
    /// Giving opaque types their definitions from other files makes a type impossible.
    #[error("the files' types do not fit together: {0}")]
    Type(#[from] TypeError),
    /// The modules have more source files than a program can.
    #[error("a program has at most 65,536 source files")]
    TooManySourceFiles,
}

struct Module {
    file: String,
    program: Program,
}

fn files(modules: &[Module], positions: [usize; 2]) -> [String; 2] {
    positions.map(|position| modules[position].file.clone())
}

impl Program {
    /// Links modules, each with the name of its file, by the rules in the manual's page on linking.
    ///
    /// The modules' handles mean nothing in the result. A single module is returned as it is.
    ///
    /// ```
    /// # use firth_irgraph::Program;
    /// let user = Program::from_text("user.fir", "firth 1\nglobal @limit: i32")?;
    /// let owner = Program::from_text("owner.fir", "firth 1\nglobal @limit: i32, initialiser 7")?;
    /// let program = Program::link([("user.fir", user), ("owner.fir", owner)])?;
    /// assert!(program.find("limit").is_some_and(|limit| program.is_defined(limit)));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn link(modules: impl IntoIterator<Item = (impl Into<String>, Self)>) -> Result<Self, LinkError> {
        let mut modules: Vec<Module> =
            modules.into_iter().map(|(file, program)| Module { file: file.into(), program }).collect();
        if modules.len() < 2 {
            return Ok(modules.pop().map(|module| module.program).unwrap_or_default());
        }
        let mut linked = settings::combine(&modules)?;
        operations::check(&modules)?;
        let (types, shifts) = types::merge(&modules, linked.data_layout())?;
        *linked.types_mut() = types;
        let alias_types: Vec<_> = modules.iter().map(|module| &module.program.alias_types).collect();
        let tags = alias_tags::merge(&alias_types, &mut linked.alias_types);
        let mut symbols = Symbols::resolve(&modules)?;
        for (position, (module, (shift, tags))) in
            modules.into_iter().zip(shifts.into_iter().zip(tags)).enumerate()
        {
            Importer::run(module.program, position, shift, tags, &mut symbols, &mut linked)?;
        }
        Ok(linked)
    }
}

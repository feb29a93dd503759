//! Why a program cannot be written out.

use firth_irgraph::{FlattenError, Name};

/// Why a program's data or symbols cannot be written in the [`Format`](crate::Format) that was asked for. The message
/// names the entity or section at fault.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error(transparent)]
pub struct EmitError(pub(crate) Unwritable);

/// The reasons are those of ELF and the GNU assembler, so they are no part of the API.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Unwritable {
    /// An object was asked for, but this function has inline assembly.
    #[error("{0:?} has inline assembly, which needs an assembler: use `--emit asm`")]
    InlineAssembly(Name),
    /// An object was asked for, but the program has assembly outside its functions.
    #[error("the program has top-level assembly, which needs an assembler: use `--emit asm`")]
    TopLevelAssembly,
    /// Assembly was asked for, but its syntax cannot express this symbol, or a section has the same name.
    #[error("the GNU assembler cannot read a symbol named {0:?}: use `--emit obj`")]
    NameInAssembly(Name),
    /// A symbol, section or comdat group has a name that ELF cannot hold.
    #[error("{0:?} cannot be a name in ELF: it is empty or has a zero byte")]
    Name(Name),
    /// This entity's initialiser, or what it is an alias of, has no value before the program runs.
    #[error("in the value of {0:?}: {1}")]
    Constant(Name, FlattenError),
    /// This entity's initialiser has an address that no relocation can fill in, for this reason.
    #[error("in the value of {0:?}: {1}")]
    Relocation(Name, &'static str),
    /// This alias does not lead to a place in the program.
    #[error("the alias {0:?} must lead to a function or variable that this program defines")]
    Alias(Name),
    /// This entity is used and no other module can define it, but neither does this one.
    #[error("{0:?} is used but not defined")]
    Undefined(Name),
    /// This entity has content, but is common or in a section for zeros.
    #[error("{0:?} is not all zeros, but is common or in a section that holds only zeros")]
    NotZero(Name),
    /// This function or section is beyond the reach of 32-bit offsets, or a jump table is beyond a branch's.
    #[error("{0:?} is too large for the target")]
    TooLarge(Name),
    /// This entity asks for a section whose name, or whose other content, gives it flags that do not suit.
    #[error("{entity:?} cannot be in the section {section:?}: {reason}")]
    SectionConflict { entity: Name, section: Name, reason: &'static str },
    /// This internal name must make way for a library routine, but assembly text mentions it.
    #[error(
        "inline or top-level assembly mentions {0:?}, which names both a static entity and a library routine \
         that the generated code calls: rename the static one"
    )]
    AmbiguousInAssembly(Name),
}

//! The attributes of functions.

use crate::{Entity, Name};

/// Whether calls to a function should be inlined.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Inlining {
    /// As the optimiser sees fit.
    #[default]
    Default,
    /// More readily than others.
    Hint,
    /// Wherever that is possible.
    Always,
    /// Never.
    Never,
}

/// What a function may do to the memory that its callers see.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum MemoryEffect {
    /// Neither read nor write it.
    None,
    /// Read it.
    Read,
    /// Read and write it.
    #[default]
    Write,
}

/// Which functions check, before they return, that their frame has not been overrun. Later ones include earlier.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum StackProtector {
    /// None.
    #[default]
    Off,
    /// Those with a large array of characters, or a dynamic allocation: `-fstack-protector`.
    Buffers,
    /// Those with any array, or a variable whose address is taken: `-fstack-protector-strong`.
    Strong,
    /// All: `-fstack-protector-all`.
    All,
}

/// Which functions link their frame into the chain that profilers walk. Later ones include earlier.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum FramePointer {
    /// Only those that need a frame pointer anyway.
    #[default]
    Omit,
    /// None more, but the register is used for nothing else.
    Reserved,
    /// Those that make calls.
    NonLeaf,
    /// All.
    All,
}

/// What a compiler must say if a call to a function is left after optimisation.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum CallDiagnostic {
    /// A warning with this text.
    Warning(Name),
    /// An error with this text.
    Error(Name),
}

/// The attributes of a function that are not part of its type.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Function {
    /// Whether calls to it should be inlined.
    pub inlining: Inlining,
    /// What it may do to memory.
    pub memory: MemoryEffect,
    /// It never throws.
    pub no_unwind: bool,
    /// It always returns or throws: it neither runs for ever nor ends the program.
    pub will_return: bool,
    /// It may return more than once, as `setjmp` does.
    pub returns_twice: bool,
    /// It is rarely called.
    pub cold: bool,
    /// It may be part of the C library, so its loops must not become calls of that.
    pub freestanding: bool,
    /// The unwinder must be able to pass it even if it never throws, as for a backtrace.
    pub unwind_table: bool,
    /// The routine that interprets the clauses of its calls during unwinding.
    pub personality: Option<Entity>,
    /// The source asks that it be neither optimised nor inlined, and that nothing be inferred from its body.
    pub no_optimise: bool,
    /// It need not behave as the function of the C library with its name does.
    pub no_builtin: bool,
    /// The functions of the C library that its code must neither be turned into nor be assumed to call.
    pub no_builtins: Vec<Name>,
    /// Calls to it must not be merged with one another.
    pub no_merge: bool,
    /// It makes no tail calls, but for those that must be.
    pub no_tail_calls: bool,
    /// An object may lie at null, so an access does not show that its address is not null.
    pub null_is_valid: bool,
    /// Each machine access must be aligned to its size.
    pub strict_align: bool,
    /// When it checks its frame.
    pub stack_protector: StackProtector,
    /// The fewest bytes that make an array large for [`StackProtector::Buffers`], if that is not 8.
    pub protected_buffer_size: Option<u32>,
    /// When it keeps a frame pointer.
    pub frame_pointer: FramePointer,
    /// What to say if a call to it is left.
    pub diagnostic: Option<CallDiagnostic>,
    /// What only a code generator needs, as LLVM's attributes with their values, sorted by name: `target-cpu`,
    /// `target-features`, `probe-stack` and the like. One that has no value has an empty one here.
    pub target_attributes: Vec<(Name, Name)>,
    /// How often it was called while a profile was recorded, if it has one. The profile's other counts are the
    /// weights of its branches.
    pub entry_count: Option<u64>,
    /// How often one of its blocks must run, by that profile, to be hot.
    pub hot_count: Option<u64>,
}

impl Function {
    /// Whether its code may be turned into a call of this function of the C library, and its calls of that name
    /// be taken to do what C says.
    pub fn allows_builtin(&self, name: impl AsRef<[u8]>) -> bool {
        !self.freestanding && self.no_builtins.iter().all(|barred| barred.as_bytes() != name.as_ref())
    }

    /// The value of one of the [`target_attributes`](Self::target_attributes).
    pub fn target_attribute(&self, name: &str) -> Option<&Name> {
        let found = self.target_attributes.iter().find(|(key, _)| key.as_bytes() == name.as_bytes());
        found.map(|(_, value)| value)
    }
}

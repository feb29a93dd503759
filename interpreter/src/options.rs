//! The limits and choices of a run.

/// How to run a program.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// The most nodes to execute. The default is no limit.
    pub max_steps: u64,
    /// The most calls in progress. The default is 100,000.
    pub max_call_depth: usize,
    /// The most bytes of memory. The default is 1 GiB, and it never exceeds 4 GiB.
    /// Each byte in use takes a few of the host's.
    pub max_memory: u64,
    /// Runs each block in a random topological order, chosen by this seed. That exposes a missing memory edge.
    /// Another release may choose other orders.
    pub shuffle: Option<u64>,
    /// Executes floating nodes where code motion has put them, in graphs that are placed.
    pub follow_placement: bool,
    /// Keeps the [`Event`](super::Event)s.
    pub record_events: bool,
    /// Reports a load of bytes whose last store had an incompatible alias tag as undefined behaviour.
    pub check_alias_tags: bool,
    /// Reports it as undefined behaviour if a function's own accesses break the promise of a `no_alias` parameter.
    pub check_no_alias: bool,
    /// Makes other choices, by this seed, where the IR allows several: of the bits that `Freeze` fixes, of the answers
    /// to `IsConstant` and `ObjectSize`, and of addresses. The default is zeros, false and the loosest bound.
    /// An outcome that changes with it is only one of those that the program may have.
    pub choices: Option<u64>,
    /// Leaves so many more bytes free before each object. An outcome that changes with it depends on an address, or
    /// on an access that has jumped from one object into another. The default is 0.
    pub extra_gap: u32,
    /// Goes on after a `DebugTrap`, as a debugger would. The default is to abort, as without one.
    pub resume_debug_traps: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            max_steps: u64::MAX,
            max_call_depth: 100_000,
            max_memory: 1 << 30,
            shuffle: None,
            follow_placement: false,
            record_events: false,
            check_alias_tags: false,
            check_no_alias: false,
            choices: None,
            extra_gap: 0,
            resume_debug_traps: false,
        }
    }
}

//! What generated programs may contain.

use firth_irgraph::Target;

macro_rules! features {
    ($($(#[$doc:meta])* $name:ident,)*) => {
        /// What generated programs may contain. The default has everything on.
        ///
        /// A later release may add features, and may put new operations under those that there are.
        /// With everything off, a program is one block of arithmetic on integers of 8, 16, 32 and 64 bits.
        ///
        /// ```
        /// use firth_testkit::generate::{Case, Features};
        ///
        /// let mut features = Features::none();
        /// features.loops = true;
        /// let Case { program, entry, .. } = Case::from_seed(7, &features);
        /// let graph = program.graph(entry).unwrap();
        /// assert!(graph.nodes().all(|node| !graph.mode(node).is_float()));
        /// ```
        #[derive(Clone, Debug, PartialEq, Eq)]
        #[non_exhaustive]
        pub struct Features {
            /// Roughly the most nodes in a program. The default is 400.
            pub size: usize,
            /// The machine that the program is for. The default is 32-bit ARM.
            pub target: Target,
            $($(#[$doc])* pub $name: bool,)*
        }

        impl Features {
            fn all(on: bool) -> Self {
                Self { size: 400, target: Target::default(), $($name: on,)* }
            }
        }
    };
}

features! {
    /// Integers of every width up to 64 bits.
    odd_widths,
    /// Integers of 65 to 1,024 bits.
    wide_integers,
    /// Floats, with their special values.
    floats,
    /// Halves and `long double`, on the targets where that is wider than a double. This needs `floats`.
    rare_floats,
    /// `Div` and `Mod`.
    division,
    /// Conditional statements and values, early exits, and `Unreachable` on paths that are never taken.
    branches,
    /// Nested loops.
    loops,
    /// Loops with two entries. This needs `loops`.
    irreducible_loops,
    /// Dense and sparse switches.
    switches,
    /// `IJmp`.
    computed_jumps,
    /// Aliasing accesses to globals, slots, the heap and the dynamic stack.
    memory,
    /// Volatile accesses. This needs `memory`.
    volatile,
    /// Atomic accesses and fences. This needs `memory`.
    atomics,
    /// Accesses with alias tags, to memory whose type changes. This needs `memory`.
    alias_tags,
    /// Loops over arrays: long, adjacent, nested, strided and overlapping. This needs `memory`, `loops` and `branches`.
    arrays,
    /// A thread-local global. This needs `memory`.
    thread_locals,
    /// Functions other than `entry`, called directly, indirectly or never.
    calls,
    /// Functions that call themselves. This needs `calls`.
    recursion,
    /// Calls that are marked as tail calls, or must be. This needs `calls`.
    tail_calls,
    /// Parameters that are passed by value. This needs `calls` and `memory`.
    by_value,
    /// Parameters that are `no_alias`. This needs `calls` and `memory`.
    no_alias,
    /// Small structs that are copied, passed and returned. This needs `calls` and `memory`.
    structs,
    /// `setjmp` and `longjmp`. This needs `calls`, `memory` and `branches`.
    long_jumps,
    /// Variadic calls. This needs `calls` and `memory`.
    variadics,
    /// Exception edges and, with `calls`, `Raise` and `Resume`.
    exceptions,
    /// C++ exceptions that are caught by type. This needs `exceptions`, `calls`, `memory` and `branches`.
    typed_catches,
    /// Objects, methods and class tests. This needs `calls` and `memory`.
    classes,
    /// Vectors as values.
    vectors,
    /// Structs and arrays as values.
    aggregates,
    /// `Unknown`, masked away or frozen.
    unknowns,
    /// `Freeze`, with uses that agree whichever value it chooses. With `unknowns`, it has bits to choose.
    freezes,
    /// `IsConstant` and, with `memory`, `ObjectSize`, with uses that agree whichever answer they give.
    queries,
    /// `FrameAddress`, `ReturnAddress`, empty `Asm` and, with `memory`, `Prefetch`.
    intrinsics,
    /// A made-up profile, in one program in eight.
    profiles,
    /// A `Trap` as the last thing that `entry` does, in a few programs. Some have a `DebugTrap` just before it.
    traps,
}

impl Features {
    /// Everything off, for switching on only a few things.
    pub fn none() -> Self {
        Self::all(false)
    }
}

impl Default for Features {
    fn default() -> Self {
        Self::all(true)
    }
}

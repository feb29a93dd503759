//! The names by which LLVM, GCC and the textbooks know the built-in passes.

/// Declares the table, and makes each alias a word that the search of the API documentation finds.
macro_rules! aliases {
    ($($name:literal: $($alias:literal),+;)*) => {
        /// Other names for the built-in passes, as pairs of an alias and the pass's own name.
        ///
        /// A [`Registry`](crate::Registry) takes an alias wherever it takes a name. An alias leads to the pass that
        /// comes nearest, which may do more or less than its namesake, and a later release may lead it to another.
        ///
        /// ```
        /// assert_eq!(firth_transform::Registry::default().find("sroa")?.name(), "replace-scalars");
        /// # Ok::<(), firth_transform::UnknownPass>(())
        /// ```
        ///
        /// | Pass | Aliases |
        /// |---|---|
        $(#[doc = concat!("| `", $name, "` |", $(" `", $alias, "`",)+ " |")])*
        $($(#[doc(alias = $alias)])+)*
        pub const ALIASES: &[(&str, &str)] = &[$($(($alias, $name),)+)*];
    };
}

aliases! {
    "fold": "instsimplify", "constprop";
    "rewrite": "instcombine", "peephole";
    "number-values": "gvn", "cse", "early-cse";
    "simplify-cfg": "simplifycfg";
    "thread-jumps": "jump-threading";
    "convert-ifs": "if-conversion";
    "switch-to-table": "switch-to-lookup";
    "merge-tails": "tail-merge", "gvn-sink", "gvn-hoist";
    "eliminate-partial-redundancies": "pre", "gvn-pre";
    "dead-code": "dce", "adce";
    "narrow": "bdce";
    "decide-by-ranges": "correlated-propagation", "cvp", "vrp";
    "combined": "newgvn";
    "propagate-constants": "sccp";
    "replace-scalars": "sroa", "mem2reg";
    "forward-loads": "load-pre", "rle";
    "dead-stores": "dse";
    "simplify-calls": "simplify-libcalls";
    "merge-accesses": "load-combine", "store-merging";
    "answer-queries": "lower-constant-intrinsics";
    "tail-recursion": "tailcallelim", "tre";
    "mark-tail-calls": "sibling-calls";
    "infer-effects": "function-attrs", "inferattrs";
    "read-only-globals": "globalopt";
    "propagate-arguments": "ipcp";
    "propagate-across-calls": "ipsccp";
    "dead-arguments": "deadargelim";
    "rotate-loops": "loop-rotate";
    "hoist-accesses": "licm";
    "dead-loops": "loop-deletion";
    "replace-loops": "loop-idiom";
    "unswitch-loops": "loop-unswitch", "simple-loop-unswitch";
    "peel-loops": "loop-peel";
    "unroll-loops": "loop-unroll", "loop-unroll-full";
    "reduce-strength": "lsr", "loop-reduce", "indvars";
    "widen-counters": "widen-iv";
    "inline-always": "always-inline";
    "dead-entities": "globaldce";
    "find-callees": "cha";
    "devirtualise": "devirtualize", "wholeprogramdevirt";
    "split-critical-edges": "break-crit-edges";
    "place-code": "gcm";
}

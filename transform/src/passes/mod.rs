//! The built-in optimisations that have a type: the clean-ups that other passes call, and those with options.
//!
//! All the others are found by name in a [`Registry`](crate::Registry). `docs/passes.md` describes each, and
//! [`ALIASES`] gives the names that LLVM has for them. What a pass finds may change between releases, but it always keeps the meaning.
//!
//! ```
//! use firth_irgraph::{Opcode, Program};
//! use firth_transform::passes::{DeadCode, Fold, SimplifyCfg};
//! use firth_transform::{GraphPass, PassContext};
//!
//! let program = Program::from_text(
//!     "example.fir",
//!     "firth 1
//!      function @f: fn(i32) -> i32 {
//!      block %entry
//!        (memory %memory, value 0 %x: i32) = Start
//!        %same: i32 = Add %x, i32 0
//!        %unused: i32 = Mul %x, %x
//!        %onward = Jmp
//!      block %exit <- %onward
//!        Return %memory, %same
//!      }",
//! )?;
//! let mut graph = program.graphs().iter().next().unwrap().clone();
//! let mut context = PassContext::new(&program);
//! assert!(Fold.run(&mut graph, &mut context)?);
//! assert!(SimplifyCfg.run(&mut graph, &mut context)?);
//! assert!(DeadCode.run(&mut graph, &mut context)?);
//! assert_eq!(graph.nodes_of([Opcode::Add, Opcode::Jmp, Opcode::Mul]).count(), 0);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod aliases;
mod control;
mod interprocedural;
mod loops;
mod memory;
mod scalar;

pub use self::aliases::ALIASES;
pub use self::control::simplify_cfg::SimplifyCfg;
pub use self::loops::UnrollLoops;
pub use self::scalar::dead_code::DeadCode;
pub use self::scalar::fold::Fold;
pub use self::scalar::rewrite::Rewrite;
use crate::Pass;

/// Every built-in optimisation, in the order in which a registry lists them.
pub(crate) fn built_in() -> impl Iterator<Item = Pass> {
    let passes = [
        // Clean-ups
        Pass::graph(Fold),
        Pass::graph(Rewrite::default()),
        Pass::tunable(scalar::number_values::NumberValues::default(), Pass::graph),
        Pass::graph(SimplifyCfg),
        // Branches
        Pass::tunable(control::thread_jumps::ThreadJumps::default(), Pass::graph),
        Pass::tunable(control::convert_ifs::ConvertIfs::default(), Pass::graph),
        Pass::tunable(control::switch_to_table::SwitchToTable::default(), Pass::program),
        Pass::tunable(control::merge_tails::MergeTails::default(), Pass::graph),
        // Values
        Pass::tunable(scalar::reassociate::Reassociate::default(), Pass::graph),
        Pass::tunable(scalar::partial_redundancies::EliminatePartialRedundancies::default(), Pass::graph),
        Pass::graph(scalar::lower_multiplication::LowerMultiplication),
        Pass::graph(DeadCode),
        Pass::tunable(scalar::narrow::Narrow::default(), Pass::graph),
        Pass::graph(scalar::decide_by_ranges::DecideByRanges),
        // Memory
        Pass::tunable(memory::replace_scalars::ReplaceScalars::default(), Pass::graph),
        Pass::tunable(memory::forward_loads::ForwardLoads::default(), Pass::graph),
        Pass::tunable(memory::dead_stores::DeadStores::default(), Pass::graph),
        Pass::tunable(memory::simplify_calls::SimplifyCalls::default(), Pass::graph),
        Pass::tunable(memory::expand_copies::ExpandCopies::default(), Pass::graph),
        Pass::tunable(memory::merge_accesses::MergeAccesses::default(), Pass::graph),
        Pass::tunable(memory::split_memory::SplitMemory::default(), Pass::graph),
        Pass::tunable(memory::queries::Limits::default(), |limits| {
            Pass::graph(memory::queries::AnswerKnownQueries(limits))
        }),
        Pass::tunable(memory::queries::Limits::default(), |limits| {
            Pass::program(memory::queries::AnswerQueries(limits))
        }),
        // Across calls
        Pass::graph(interprocedural::tail_calls::TailRecursion),
        Pass::graph(interprocedural::tail_calls::MarkTailCalls),
        Pass::program(interprocedural::infer_effects::InferEffects),
        Pass::tunable(interprocedural::read_only_globals::ReadOnlyGlobals::default(), Pass::program),
        Pass::tunable(interprocedural::arguments::PropagateArguments::default(), Pass::program),
        Pass::program(interprocedural::arguments::PropagateAcrossCalls),
        Pass::program(interprocedural::arguments::DeadArguments),
        Pass::tunable(interprocedural::specialise::Specialise::default(), Pass::program),
        // Loops
        Pass::tunable(loops::RotateLoops::default(), Pass::graph),
        Pass::tunable(loops::HoistAccesses::default(), Pass::graph),
        Pass::tunable(loops::DeadLoops::default(), Pass::graph),
        Pass::tunable(loops::ReplaceLoops::default(), Pass::graph),
        Pass::tunable(loops::UnswitchLoops::default(), Pass::graph),
        Pass::tunable(loops::PeelLoops::default(), Pass::graph),
        Pass::graph(UnrollLoops::default()),
        Pass::tunable(loops::UnrollAtRunTime::default(), Pass::graph),
        Pass::tunable(loops::WidenCounters::default(), Pass::graph),
        Pass::tunable(loops::ReduceStrength::default(), Pass::graph),
        Pass::graph(loops::MarkBackedges),
        // Inlining, and the functions that it leaves unused
        Pass::tunable(interprocedural::inline::Inline::default(), Pass::graph),
        Pass::tunable(interprocedural::inline::InlineSingleCalls::default(), Pass::program),
        Pass::program(interprocedural::inline::InlineAlways),
        Pass::program(interprocedural::share_personality::SharePersonality),
        Pass::program(interprocedural::dead_entities::DeadEntities),
        // Classes
        Pass::program(interprocedural::find_callees::FindCallees),
        Pass::tunable(interprocedural::devirtualise::Devirtualise::default(), Pass::program),
    ];
    passes.into_iter().chain(scalar::combined::passes())
}

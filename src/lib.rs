//! A framework for research on Firm-style graph-based SSA, from LLVM IR to ARM32 and x86-64.
//!
//! This crate gathers the others, and holds the [command line](cli). The [`prelude`] is enough to write a pass:
//!
//! ```
//! use firth::prelude::*;
//!
//! let mut program = Program::from_text(
//!     "example.fir",
//!     "firth 1
//!      function @twice: fn(i32) -> i32 {
//!      block %entry
//!        (memory %memory, value 0 %x: i32) = Start
//!        %sum: i32 = Add %x, %x
//!        Return %memory, %sum
//!      }",
//! )?;
//! let shift_doubles = Pass::from_fn("shift-doubles", "Turns x + x into x << 1", |graph, context| {
//!     let before = graph.stamp();
//!     for node in graph.nodes().collect::<Vec<_>>() {
//!         if let Some(add) = graph.view::<ops::Add>(node)
//!             && add.left == add.right
//!             && graph.mode(node) == Mode::I32
//!             && context.permit("shifted")
//!         {
//!             let one = graph.int(Mode::I32, 1);
//!             let shifted = graph.shl(add.left, one);
//!             graph.replace(node, shifted);
//!         }
//!     }
//!     Ok(graph.stamp() != before)
//! });
//! Driver::default().run(&Pipeline::from_iter([shift_doubles]), &mut program)?;
//! assert!(program.to_text().contains("= Shl %3, i32 1"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub mod cli;
#[cfg(doctest)]
mod manual;

pub use firth_analysis as analysis;
pub use firth_backend as backend;
pub use firth_interpreter as interpreter;
pub use firth_irgraph as irgraph;
pub use firth_irgraph::petgraph;
pub use firth_llvm as llvm;
pub use firth_measure as measure;
pub use firth_profile as profile;
pub use firth_testkit as testkit;
pub use firth_transform as transform;
pub use firth_validate as validate;
pub use firth_view as view;

/// What most passes and front ends use: the graph, the common analyses, the driver, and the property test.
pub mod prelude {
    pub use firth_analysis::{
        AliasOracle, Aliases, AllKnownBits, Analyses, BlockId, Cfg, Dominators, EffectOracle, Footprint,
        Frequencies, FrequencyOracle, KnownBits, LoopId, Loops, Oracle, PostDominators, Query, RangeOracle,
        ValueRanges, verify, verify_program,
    };
    pub use firth_irgraph::walk::Walk;
    pub use firth_irgraph::{
        Access, Align, Builder, CustomInstruction, CustomOp, Declarations, Entity, Graph, Law, Mode, Node,
        NodeMap, NodeSet, Op, Opcode, Output, Program, Relation, Scalar, Sign, Signature, Symbol, Type,
        TypeKind, Use, Variable, ops,
    };
    pub use firth_testkit::check::check_pass;
    pub use firth_transform::{
        Driver, DriverOptions, GraphPass, Level, Pass, PassContext, PassError, Pipeline, ProgramContext,
        ProgramPass, Registry, parameters,
    };
}

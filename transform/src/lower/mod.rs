//! The target-neutral lowerings and global code motion, which bring a graph to the form that a back end
//! selects instructions from. `docs/lowering.md` describes that form.
//!
//! Each pass finds its work in one scan, leaves a graph that verifies and means the same, and may run alone.

mod aggregates;
mod bits;
mod check;
mod classes;
mod critical_edges;
mod decided_branches;
mod division;
mod effects;
mod emit;
mod exceptions;
mod faults;
mod memory;
mod narrow;
mod place;
mod split;
mod switch;
mod symbols;
mod wide;

use firth_irgraph::{Constant, Declarations, Entity, EntityKind, Graph, Linkage, Program};

pub use self::check::{NotLowered, check_lowered};
use self::emit::WORD_BITS;
pub(crate) use self::memory::{expand_bulk_accesses, small_size};
use crate::{Pass, PassContext, PassError, ProgramContext, ProgramPass};

/// What can be tuned in the [`lowerings`]. The defaults of the limits may change between releases.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct LoweringOptions {
    /// Whether `place-code` looks at loops and frequencies, or else takes the latest block. The default is on.
    pub optimise: bool,
    /// The greatest size in bytes of a copy or fill that `lower-memory` expands. The default is 32.
    pub max_expanded_bytes: u64,
    /// The integer registers, and the float registers, that hoisted values may take in a loop. The default is 6.
    pub hoisting_budget: u32,
}

impl Default for LoweringOptions {
    fn default() -> Self {
        Self { optimise: true, max_expanded_bytes: 32, hoisting_budget: 6 }
    }
}

/// Does a lowering, and tells how many nodes it had work for.
type Run = fn(&mut Graph, &mut PassContext, &LoweringOptions) -> usize;

const LOWERINGS: [(&str, &str, Run); 10] = [
    ("lower-decided-branches", "Removes the code that a constant condition rules out", |graph, _, _| {
        decided_branches::lower(graph)
    }),
    ("lower-symbols", "Turns selections, sizes and va_arg into address arithmetic", |graph, context, _| {
        symbols::lower(graph, context.declarations())
    }),
    ("lower-aggregates", "Splits vectors and aggregates into scalars", |graph, context, _| {
        aggregates::lower(graph, context.declarations().types())
    }),
    ("lower-memory", "Expands small copies and fills into loads and stores", |graph, _, options| {
        memory::lower(graph, options.max_expanded_bytes)
    }),
    ("lower-division", "Divides by constants with shifts and products", |graph, _, _| division::lower(graph)),
    ("lower-switch", "Turns switches into jump tables, masks and comparisons", |graph, _, _| {
        switch::lower(graph)
    }),
    ("lower-wide", "Splits wide integers into words", |graph, _, _| wide::lower(graph)),
    ("lower-narrow", "Does operations on narrow integers in words", |graph, _, _| narrow::lower(graph)),
    ("split-critical-edges", "Makes each edge into a join a Jmp", |graph, _, _| critical_edges::split(graph)),
    ("place-code", "Gives each floating node a block (global code motion)", place::place),
];

/// The passes that prepare a graph for a back end with 32-bit words and addresses, in order. Each is a graph
/// pass. A later release may add more, so find one by its name and not by its position.
///
/// ```
/// use firth_irgraph::{Builder, Mode, Op, Program, Signature};
/// use firth_transform::{LoweringOptions, PassContext, check_lowered, lowerings};
///
/// let mut program = Program::default();
/// let long = program.types().int(64);
/// let function = program.add_function("ones", Signature::new([long], Some(long)));
/// let mut b = Builder::new(&program, function);
/// let value = b.parameter(0);
/// let count = b.unary(Op::Popcount, value);
/// b.ret(Some(count));
/// let mut graph = b.finish();
/// assert!(check_lowered(&graph).is_err());
///
/// let mut context = PassContext::new(&program);
/// for pass in lowerings(LoweringOptions::default()) {
///     pass.as_graph().unwrap().run(&mut graph, &mut context).unwrap();
/// }
/// assert_eq!(check_lowered(&graph), Ok(()));
/// ```
pub fn lowerings(options: LoweringOptions) -> Vec<Pass> {
    let pass = |(name, description, run): (&str, &str, Run)| {
        Pass::required_fn(name, description, move |graph, context| {
            check_data_layout(context.declarations())?;
            let nodes = run(graph, context, &options);
            context.count("nodes", nodes as u64);
            Ok(nodes > 0)
        })
    };
    LOWERINGS.map(pass).into()
}

/// The passes that must come before the [`lowerings`], because they add entities to the program, in order.
///
/// ```
/// let passes = firth_transform::program_lowerings();
/// assert!(passes.iter().any(|pass| pass.name() == "lower-classes"));
/// ```
pub fn program_lowerings() -> Vec<Pass> {
    let classes = ProgramLowering {
        name: "lower-classes",
        description: "Turns virtual calls and class tests into reads of method tables",
        run: |program| Ok(classes::lower(program)),
    };
    let exceptions = ProgramLowering {
        name: "lower-exceptions",
        description: "Turns faults into tests, and Raise into a C++ exception",
        run: exceptions::lower,
    };
    [classes, exceptions].map(Pass::program).into()
}

struct ProgramLowering {
    name: &'static str,
    description: &'static str,
    run: fn(&mut Program) -> Result<usize, PassError>,
}

impl ProgramPass for ProgramLowering {
    fn name(&self) -> &str {
        self.name
    }

    fn description(&self) -> &str {
        self.description
    }

    fn run(&self, program: &mut Program, context: &mut ProgramContext) -> Result<bool, PassError> {
        check_data_layout(program)?;
        let nodes = (self.run)(program)?;
        context.count("nodes", nodes as u64);
        Ok(nodes > 0)
    }
}

fn check_data_layout(declarations: &Declarations) -> Result<(), PassError> {
    match declarations.data_layout().pointer_bits {
        WORD_BITS => Ok(()),
        bits => Err(PassError::new(format!("addresses have {bits} bits, not {WORD_BITS}"))),
    }
}

/// Adds a constant global that no other module sees.
fn add_read_only(program: &mut Program, name: &str, value: Constant) -> Entity {
    let entity = program.add_global(name, value);
    let data = program.entity_mut(entity);
    data.linkage = Linkage::Internal;
    if let EntityKind::Global(global) = &mut data.kind {
        global.read_only = true;
    }
    entity
}

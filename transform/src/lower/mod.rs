//! The target-neutral lowerings and global code motion, which bring a graph to the form that a back end
//! selects instructions from. `docs/lowering.md` describes that form.
//!
//! Each pass finds its work in one scan, leaves a graph that verifies and means the same, and may run alone. Together
//! they do what LLVM calls legalisation. All that they know of a machine comes from its `TargetDescription`, and most
//! need only the width of a [`Word`].

mod accesses;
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
mod freeze;
mod memory;
mod narrow;
mod operations;
mod place;
mod queries;
mod runtime;
mod split;
mod switch;
mod symbols;
mod variadic;
mod wide;
mod word;

use firth_irgraph::{Declarations, Function, Graph, Opcode, Program};

use self::accesses::AccessRules;
pub use self::check::{NotLowered, check_lowered, check_lowered_for};
pub(crate) use self::classes::claim_hierarchies;
pub use self::classes::guard_hierarchies;
pub(crate) use self::memory::{expand_bulk_accesses, small_size};
use self::word::Word;
use crate::toolkit::weights::write_predictions;
use crate::{Parameters, Pass, PassContext, PassError, ProgramContext, ProgramPass};

/// What can be tuned in the [`lowerings`]. The defaults of the limits may change between releases.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct LoweringOptions {
    /// Whether `place-code` looks at loops and frequencies, or else takes the latest block. The default is on.
    pub optimise: bool,
    /// The greatest size in bytes of a copy or fill that `lower-memory` expands. The default is 32.
    pub max_expanded_bytes: u64,
    /// The least size of an aligned copy of whole words that it leaves even so, for a back end that has block moves.
    /// The default, `u64::MAX`, leaves none.
    pub min_block_bytes: u64,
    /// Whether those block moves also take any size and alignment, overlapping ranges, and fills with a constant. The
    /// default is off.
    pub loose_blocks: bool,
    /// The integer registers, and the float registers, that hoisted values may take in a loop. The default is 6.
    pub hoisting_budget: u32,
}

impl Default for LoweringOptions {
    fn default() -> Self {
        let place::PlaceCode { optimise, hoisting_budget, .. } = place::PlaceCode::default();
        let memory::Expansion { max_expanded_bytes, min_block_bytes, loose_blocks, .. } =
            memory::Expansion::default();
        Self { optimise, max_expanded_bytes, min_block_bytes, loose_blocks, hoisting_budget }
    }
}

/// Does the work of a lowering, and tells how many nodes it had work for.
type Lower<P> = fn(&mut Graph, &mut PassContext, &P) -> usize;

fn lowering<P: Parameters>(
    name: &'static str,
    description: &'static str,
    parameters: P,
    lower: Lower<P>,
) -> Pass {
    Pass::tunable(parameters, move |parameters| {
        Pass::required_fn(name, description, move |graph, context| {
            check_data_layout(context.declarations())?;
            let nodes = lower(graph, context, &parameters);
            context.count("nodes", nodes as u64);
            Ok(nodes > 0)
        })
    })
}

fn word(context: &PassContext) -> Word {
    Word::of(context.target())
}

fn attributes<'a>(declarations: &'a Declarations, graph: &Graph) -> &'a Function {
    declarations.entity(graph.function()).as_function().expect("only functions have graphs")
}

fn access_rules(graph: &Graph, context: &PassContext) -> AccessRules {
    AccessRules::of_function(context.target(), attributes(context.declarations(), graph))
}

/// The passes that prepare a graph for a back end of the program's target, in order. Each is a graph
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
    vec![
        lowering(
            "lower-operations",
            "Replaces users' operations that have no instruction by their meanings",
            (),
            |graph, context, _| operations::lower(graph, context.target()),
        ),
        lowering(
            "lower-queries",
            "Gives ObjectSize and IsConstant their loosest answer",
            (),
            |graph, context, _| queries::lower(graph, word(context)),
        ),
        lowering(
            "lower-freeze",
            "Removes Freeze, and fixes the Unknowns that it would have fixed",
            (),
            |graph, context, _| freeze::lower(graph, word(context), context.declarations().types()),
        ),
        lowering(
            "lower-decided-branches",
            "Removes the code that a constant condition rules out",
            (),
            |graph, _, _| decided_branches::lower(graph),
        ),
        lowering(
            "lower-symbols",
            "Turns selections, sizes and va_arg into address arithmetic",
            (),
            |graph, context, _| symbols::lower(graph, word(context), context.declarations()),
        ),
        lowering(
            "lower-aggregates",
            "Splits vectors and aggregates into scalars",
            aggregates::Splitting::default(),
            |graph, context, splitting| {
                aggregates::lower(graph, word(context), context.declarations(), splitting)
            },
        ),
        lowering(
            "lower-memory",
            "Expands small copies and fills into loads and stores",
            memory::Expansion::default()
                .max_expanded_bytes(options.max_expanded_bytes)
                .min_block_bytes(options.min_block_bytes)
                .loose_blocks(options.loose_blocks),
            |graph, context, expansion| memory::lower(graph, access_rules(graph, context), expansion),
        ),
        lowering(
            "lower-division",
            "Divides by constants with shifts and products",
            (),
            |graph, context, _| division::lower(graph, word(context)),
        ),
        lowering(
            "lower-switch",
            "Turns switches into jump tables, masks and comparisons",
            switch::SwitchLimits::default(),
            |graph, context, limits| {
                if graph.nodes_of([Opcode::Switch]).next().is_some() {
                    write_predictions(graph, context);
                }
                switch::lower(graph, word(context), limits)
            },
        ),
        lowering("lower-wide", "Splits wide integers into words", (), |graph, context, _| {
            wide::lower(graph, word(context))
        }),
        lowering("lower-narrow", "Does operations on narrow integers in words", (), |graph, context, _| {
            narrow::lower(graph, access_rules(graph, context))
        }),
        lowering("split-critical-edges", "Makes each edge into a join a Jmp", (), |graph, _, _| {
            critical_edges::split(graph)
        }),
        lowering(
            "place-code",
            "Gives each floating node a block (global code motion)",
            place::PlaceCode::default().optimise(options.optimise).hoisting_budget(options.hoisting_budget),
            place::place,
        ),
    ]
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
        run: classes::lower,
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

/// The lowerings compute addresses in words, so they refuse a data layout that makes addresses differ from those.
fn check_data_layout(declarations: &Declarations) -> Result<(), PassError> {
    let address_bits = declarations.data_layout().pointer_bits;
    let word_bits = declarations.target().description().word_bits;
    if address_bits != word_bits {
        return Err(PassError::new(format!("addresses have {address_bits} bits, not {word_bits}")));
    }
    Ok(())
}

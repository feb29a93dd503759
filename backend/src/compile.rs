//! The back end's phases, in order.

use std::cmp::Reverse;
use std::fmt;
use std::sync::Arc;

use firth_irgraph::{Declarations, Entity, Graph, Linkage, Program};
use firth_transform::{
    Driver, Failure, FunctionRunner, GraphPass, LoweringOptions, Pass, PassError, check_lowered, lowerings,
    program_lowerings,
};
use rayon::iter::{ParallelBridge, ParallelIterator};

use crate::arm32::emit::{self, AssembledFunction, FunctionCode};
use crate::arm32::{self, Selected};
use crate::machine::{Flow, Liveness, NextUses};
use crate::object::FileOptions;
use crate::regalloc::{self, Allocation};
use crate::{Cpu, EmitError, Format, FurthestUse, ListScheduler, Listing, Scheduler, Spiller};

/// How to generate code. Start from the default and set fields, as the example of [`compile`] does.
#[derive(Clone)]
#[non_exhaustive]
pub struct Options {
    /// What kind of file to write. The default is an object.
    pub format: Format,
    /// The core to generate code for.
    pub cpu: Cpu,
    /// Whether to spend time on better code, as by moving it out of loops and scheduling it. The default is on.
    pub optimise: bool,
    /// Whether each function gets a section of its own, as with `-ffunction-sections`, so that the linker's
    /// `--gc-sections` can drop those that are unused. The default is off.
    pub function_sections: bool,
    /// Whether each variable gets a section of its own, as with `-fdata-sections`. The default is off.
    pub data_sections: bool,
    /// Takes the place of `place-code`. It must leave no unreachable block and no unused floating node, give every
    /// other floating node a block, and call [`Graph::mark_placed`].
    pub placement: Option<Arc<dyn GraphPass>>,
    /// Orders the instructions within blocks, when optimising.
    pub scheduler: Arc<dyn Scheduler>,
    /// Decides which values are in registers.
    pub spiller: Arc<dyn Spiller>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            format: Format::Object,
            cpu: Cpu::default(),
            optimise: true,
            function_sections: false,
            data_sections: false,
            placement: None,
            scheduler: Arc::new(ListScheduler),
            spiller: Arc::new(FurthestUse),
        }
    }
}

impl fmt::Debug for Options {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Options")
            .field("format", &self.format)
            .field("cpu", &self.cpu)
            .field("optimise", &self.optimise)
            .field("function_sections", &self.function_sections)
            .field("data_sections", &self.data_sections)
            .finish_non_exhaustive()
    }
}

/// Why a program could not be compiled.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A lowering or a phase failed.
    #[error(transparent)]
    Pass(#[from] Failure),
    /// The file cannot be written.
    #[error(transparent)]
    Emit(#[from] EmitError),
}

/// Compiles a program, by default to an object for ARM32, with one task for each function on the current rayon pool.
/// The result is the same on any number of threads, but each release may choose other instructions.
///
/// The driver times, verifies and observes the lowerings and the phases; it does not optimise the program. A panic in
/// one of them, or in a scheduler or spiller of your own, becomes an [`Error::Pass`].
///
/// ```
/// use firth_backend::{Format, Options, compile};
/// use firth_irgraph::{Builder, Program, Signature};
///
/// let mut program = Program::default();
/// let int = program.types().int(32);
/// let function = program.add_function("square", Signature::new([int], Some(int)));
/// let mut b = Builder::new(&program, function);
/// let x = b.parameter(0);
/// let product = b.mul(x, x);
/// b.ret(Some(product));
/// program.set_graph(b.finish());
///
/// let mut options = Options::default();
/// options.format = Format::Assembly;
/// let text = String::from_utf8(compile(program, &options, &Default::default())?)?;
/// assert!(text.contains("mul"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn compile(mut program: Program, options: &Options, driver: &Driver) -> Result<Vec<u8>, Error> {
    driver.run(&program_lowerings().into_iter().collect(), &mut program)?;
    let (declarations, graphs) = program.split_mut();
    let is_emitted =
        |&function: &Entity| declarations.entity(function).linkage != Linkage::AvailableExternally;
    let mut tasks: Vec<(usize, Graph)> = declarations
        .entities()
        .filter(is_emitted)
        .filter_map(|function| graphs.remove(function))
        .enumerate()
        .collect();
    // The largest go first, so that no thread is left with one at the end.
    tasks.sort_by_key(|(_, graph)| Reverse(graph.node_count()));
    let generator = Generator::new(declarations, options, driver);
    let mut results: Vec<_> = tasks
        .into_iter()
        .par_bridge()
        .map(|(position, graph)| (position, generator.generate(graph)))
        .collect();
    results.sort_by_key(|(position, _)| *position);
    let functions = results.into_iter().map(|(_, result)| result).collect::<Result<_, _>>()?;
    let &Options { format, function_sections, data_sections, .. } = options;
    let file = FileOptions { format, function_sections, data_sections };
    Ok(emit::write(declarations, functions, &file).map_err(EmitError)?)
}

/// The code that [`compile`] gives each of these functions, as a listing. One without a graph, or that is named
/// a second time, is left out.
///
/// ```
/// use firth_irgraph::{Builder, Program, Signature};
///
/// let mut program = Program::default();
/// let function = program.add_function("nothing", Signature::default());
/// let mut b = Builder::new(&program, function);
/// b.ret(None);
/// program.set_graph(b.finish());
/// let listings = firth_backend::list(program, &[function], &Default::default(), &Default::default())?;
/// assert!(listings[0].to_string().contains("bx lr"));
/// # Ok::<(), firth_backend::Error>(())
/// ```
pub fn list(
    mut program: Program,
    functions: &[Entity],
    options: &Options,
    driver: &Driver,
) -> Result<Vec<Listing>, Error> {
    driver.run(&program_lowerings().into_iter().collect(), &mut program)?;
    let (declarations, graphs) = program.split_mut();
    let generator = Generator { names_nodes: true, ..Generator::new(declarations, options, driver) };
    let list = |graph: Graph| {
        let mut runner = driver.runner(declarations, graph.function());
        let code = generator.finished_code(graph, &mut runner)?;
        Ok(emit::list(declarations, &code).map_err(EmitError)?)
    };
    functions.iter().filter_map(|&function| graphs.remove(function)).map(list).collect()
}

/// The lowerings, with the target's own passes before the two that fix the blocks and what is in them.
fn graph_passes(options: &Options) -> Vec<Pass> {
    let mut lowering = LoweringOptions::default();
    lowering.optimise = options.optimise;
    let mut passes = lowerings(lowering);
    let position_of = |name, passes: &[Pass]| {
        passes.iter().position(|pass| pass.name() == name).expect("it is among the lowerings")
    };
    if options.optimise {
        let position = position_of("split-critical-edges", &passes);
        passes.splice(position..position, arm32::preparations());
    }
    if let Some(placement) = &options.placement {
        let position = position_of("place-code", &passes);
        passes[position] = Pass::Graph(placement.clone());
    }
    passes
}

struct Generator<'a> {
    declarations: &'a Declarations,
    options: &'a Options,
    driver: &'a Driver<'a>,
    passes: Vec<Pass>,
    /// Whether each instruction is to know its node.
    names_nodes: bool,
}

impl<'a> Generator<'a> {
    fn new(declarations: &'a Declarations, options: &'a Options, driver: &'a Driver<'a>) -> Self {
        Self { declarations, options, driver, passes: graph_passes(options), names_nodes: false }
    }

    fn generate(&self, graph: Graph) -> Result<AssembledFunction, Failure> {
        let mut runner = self.driver.runner(self.declarations, graph.function());
        let code = self.finished_code(graph, &mut runner)?;
        runner.phase("assemble", |_| {
            emit::assemble(self.declarations, code, self.options.format).map_err(PassError::new)
        })
    }

    fn finished_code(&self, graph: Graph, runner: &mut FunctionRunner) -> Result<FunctionCode, Failure> {
        let function = graph.function();
        let mut selected = self.select(graph, runner)?;
        let liveness = runner.phase("liveness", |_| Ok(Liveness::new(&selected.machine)))?;
        if self.options.optimise {
            runner.phase("schedule", |_| {
                let order = self.options.scheduler.schedule(&selected.machine, &liveness);
                selected.machine.reorder(&order).map_err(PassError::new)
            })?;
            runner.dump("schedule", &selected.dump(self.declarations));
        }
        let allocation = self.allocate(&selected, &liveness, runner)?;
        let finish = |_: &mut _| {
            arm32::finish(function, &selected, &allocation, self.options.optimise).map_err(PassError::new)
        };
        runner.phase("finish", finish)
    }

    fn select(&self, mut graph: Graph, runner: &mut FunctionRunner) -> Result<Selected, Failure> {
        for pass in self.passes.iter().filter_map(Pass::as_graph) {
            runner.run(pass, &mut graph)?;
        }
        let selected = runner.phase("select", |context| {
            if self.driver.options().verify_each {
                check_lowered(&graph).map_err(PassError::new)?;
            }
            let flow = Flow::new(context.analyses(), self.declarations, &graph);
            arm32::select(self.declarations, &graph, flow, self.options, self.names_nodes)
                .map_err(PassError::new)
        })?;
        runner.dump("select", &selected.dump(self.declarations));
        Ok(selected)
    }

    fn allocate(
        &self,
        selected: &Selected,
        liveness: &Liveness,
        runner: &mut FunctionRunner,
    ) -> Result<Allocation, Failure> {
        let machine = &selected.machine;
        let (next_uses, plan) = runner.phase("spill", |_| {
            let next_uses = NextUses::new(machine, liveness);
            let plan = self.options.spiller.plan(machine, liveness, &next_uses);
            Ok((next_uses, plan))
        })?;
        let allocation = runner
            .phase("assign-registers", |_| Ok(Allocation::new(machine, liveness, &next_uses, &plan)))?;
        if self.driver.options().verify_each {
            runner.phase("check-registers", |_| {
                regalloc::check(machine, &allocation).map_err(PassError::new)
            })?;
        }
        Ok(allocation)
    }
}

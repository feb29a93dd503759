//! The back end's phases, in order. Only [`code_generator`] names a target: the rest goes through [`Backend`].

use std::cmp::Reverse;

use firth_irgraph::{Declarations, Entity, Function, Graph, Linkage, Program, Target, Visibility};
use firth_transform::{
    Driver, Failure, FunctionRunner, LoweringOptions, Pass, PassError, check_lowered_for, guard_hierarchies,
    lowerings, program_lowerings,
};
use rayon::iter::{ParallelBridge, ParallelIterator};

use crate::arm32::Arm32;
use crate::atomics::LowerAtomics;
use crate::call_checks::{self, Warning};
use crate::code::{FunctionCode, Selected};
use crate::machine::{Flow, Liveness, MachineFunction, NextUses};
use crate::must_tail::{self, IsolateMustTailCalls};
use crate::object::FileOptions;
use crate::regalloc::{self, Allocation, Groups};
use crate::target::{Backend, LoweredFunction};
use crate::x86_64::X86Backend;
use crate::{Cpu, EmitError, Listing, Options};

/// The nodes of a graph that takes a millisecond or so to compile.
const LARGE_GRAPH: usize = 1000;

/// Why a program could not be compiled.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Firth cannot generate code for the program's target.
    #[error("Firth has no back end for {0}: write LLVM IR with `firth opt --emit llvm`, and compile that")]
    NoBackend(Target),
    /// The program as a whole asks for something that the back end cannot give. The message names it.
    #[error("{0}")]
    Unsupported(String),
    /// A lowering or a phase failed.
    #[error(transparent)]
    Pass(#[from] Failure),
    /// The file cannot be written.
    #[error(transparent)]
    Emit(#[from] EmitError),
}

/// What [`compile_with_warnings`] gives.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Compiled {
    /// The object or the assembly.
    pub bytes: Vec<u8>,
    /// What the program's author should be told, in the order of the functions.
    pub warnings: Vec<Warning>,
}

/// Compiles a program for its target, by default to an object, with one task for each function on the current rayon
/// pool. The result is the same on any number of threads, but each release may choose other instructions.
///
/// The driver times, verifies and observes the lowerings and the phases; it does not optimise the program. A panic in
/// one of them, or in a part of the back end that you have replaced, becomes an [`Error::Pass`].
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
pub fn compile(program: Program, options: &Options, driver: &Driver) -> Result<Vec<u8>, Error> {
    compile_with_warnings(program, options, driver).map(|compiled| compiled.bytes)
}

/// Does what [`compile`] does, and also reports each call that is left of a function with a
/// [warning](firth_irgraph::CallDiagnostic::Warning).
pub fn compile_with_warnings(
    program: Program,
    options: &Options,
    driver: &Driver,
) -> Result<Compiled, Error> {
    code_generator(program.target(), options)?.compile(program, options, driver)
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
/// assert_eq!(listings[0].function.as_bytes(), b"nothing");
/// assert!(!listings[0].to_string().is_empty());
/// # Ok::<(), firth_backend::Error>(())
/// ```
pub fn list(
    program: Program,
    functions: &[Entity],
    options: &Options,
    driver: &Driver,
) -> Result<Vec<Listing>, Error> {
    code_generator(program.target(), options)?.list(program, functions, options, driver)
}

/// Whether [`compile`] generates code for this target.
pub fn has_back_end(target: Target) -> bool {
    code_generator(target, &Options::default()).is_ok()
}

/// Chooses the back end.
fn code_generator(target: Target, options: &Options) -> Result<Box<dyn CodeGenerator>, Error> {
    match target {
        Target::Arm32 => Ok(Box::new(Arm32::new(options.cpu))),
        Target::X86_64 if options.cpu != Cpu::Generic => {
            Err(Error::Unsupported(format!("the core `{}` is not one of {target}", options.cpu)))
        }
        Target::X86_64 => Ok(Box::new(X86Backend::default())),
        other => Err(Error::NoBackend(other)),
    }
}

/// A real machine function, for the tests of the neutral phases.
#[cfg(test)]
pub(crate) fn select_for_test(declarations: &Declarations, graph: &Graph, flow: Flow) -> MachineFunction {
    let attributes = &Function::default();
    let function =
        LoweredFunction { declarations, graph, attributes, flow, optimise: true, names_nodes: false };
    Arm32::new(Default::default()).select(function).unwrap().machine
}

/// All the phases of a [`Backend`] together. It hides the back end's types, so that one can be chosen at run time.
trait CodeGenerator {
    fn compile(&self, program: Program, options: &Options, driver: &Driver) -> Result<Compiled, Error>;

    fn list(
        &self,
        program: Program,
        functions: &[Entity],
        options: &Options,
        driver: &Driver,
    ) -> Result<Vec<Listing>, Error>;
}

impl<B: Backend> CodeGenerator for B {
    fn compile(&self, mut program: Program, options: &Options, driver: &Driver) -> Result<Compiled, Error> {
        let driver = &lower_program(self, &mut program, options, driver)?;
        let (declarations, graphs) = program.split_mut();
        let mut tasks: Vec<(usize, Graph)> = declarations
            .entities()
            .filter(|&entity| declarations.entity(entity).linkage != Linkage::AvailableExternally)
            .filter_map(|entity| graphs.remove(entity))
            .enumerate()
            .collect();
        // The large ones go first, so that no thread is left with one at the end. The others are freed in the order in
        // which they were made, which leaves the heap in few pieces.
        if rayon::current_num_threads() > 1 {
            tasks.sort_by_cached_key(|(_, graph)| Reverse(graph.node_count() / LARGE_GRAPH));
        }

        let phases = Phases::new(self, declarations, options, driver)?;
        let tasks = tasks.into_iter().par_bridge();
        let mut results: Vec<_> = tasks.map(|(position, graph)| (position, phases.assemble(graph))).collect();
        results.sort_by_key(|&(position, _)| position);

        let mut functions = Vec::with_capacity(results.len());
        let mut warnings = Vec::new();
        for (_, result) in results {
            let function = result?;
            functions.push(function.code);
            warnings.extend(function.warnings);
        }
        let &Options { format, function_sections, data_sections, .. } = options;
        let file = FileOptions { format, function_sections, data_sections };
        let bytes = self.write(declarations, functions, &file)?;
        Ok(Compiled { bytes, warnings })
    }

    fn list(
        &self,
        mut program: Program,
        functions: &[Entity],
        options: &Options,
        driver: &Driver,
    ) -> Result<Vec<Listing>, Error> {
        let driver = &lower_program(self, &mut program, options, driver)?;
        let (declarations, graphs) = program.split_mut();
        let phases = Phases { names_nodes: true, ..Phases::new(self, declarations, options, driver)? };
        let mut listings = Vec::new();
        for graph in functions.iter().filter_map(|&function| graphs.remove(function)) {
            let mut runner = driver.runner(declarations, graph.function());
            let finished = phases.finish(graph, &mut runner)?;
            listings.push(Backend::list(self, declarations, &finished.code)?);
        }
        Ok(listings)
    }
}

/// Runs the lowerings that add entities, and so cannot be part of one function's task. Returns the driver for those
/// tasks, whose oracles have studied the result.
fn lower_program<'a, B: Backend>(
    backend: &B,
    program: &mut Program,
    options: &Options,
    driver: &Driver<'a>,
) -> Result<Driver<'a>, Error> {
    let (bits, word_bits) = (program.data_layout().pointer_bits, program.target().description().word_bits);
    if bits != word_bits {
        return Err(Error::Unsupported(format!("addresses have {bits} bits, not {word_bits}")));
    }
    backend.check_program(program).map_err(Error::Unsupported)?;
    let mut passes = program_lowerings();
    let atomics = LowerAtomics { widest: B::WIDEST_ATOMIC, has_update: B::has_atomic_update };
    if atomics.has_work(program) {
        passes.push(Pass::program(atomics));
    }
    edit(&mut passes, options)?;
    driver.run(&passes.into_iter().collect(), program)?;
    guard_hierarchies(program);
    distrust_foreign_functions(program);
    Ok(driver.advised_on(program)?)
}

/// Front ends mark every function `dso_local` in position-dependent code. They count on its absolute address, for
/// which the linker makes the entry in the PLT the function's address in all modules. The linker does not do that for
/// a distance from `pc`, so a function that a shared library may define must be found through the GOT.
fn distrust_foreign_functions(program: &mut Program) {
    let may_be_foreign = |&entity: &Entity| {
        let data = program.entity(entity);
        let is_elsewhere = !program.is_defined(entity) || data.linkage == Linkage::AvailableExternally;
        data.dso_local
            && data.as_function().is_some()
            && data.visibility == Visibility::Default
            && is_elsewhere
    };
    let foreign: Vec<Entity> = program.entities().filter(may_be_foreign).collect();
    for function in foreign {
        program.entity_mut(function).dso_local = false;
    }
}

/// The lowerings, with the target's own passes before the two that fix the blocks and what is in them.
fn graph_passes<B: Backend>(backend: &B, options: &Options, optimise: bool) -> Result<Vec<Pass>, Error> {
    let mut lowering = LoweringOptions::default();
    lowering.optimise = optimise;
    if optimise {
        B::tune_lowerings(&mut lowering);
    }
    let mut passes = lowerings(lowering);
    if optimise {
        let position = position_of("split-critical-edges", &passes);
        passes.splice(position..position, backend.preparations());
    }
    if let Some(placement) = &options.placement {
        let position = position_of("place-code", &passes);
        passes[position] = Pass::Graph(placement.clone());
    }
    edit(&mut passes, options)?;
    if let Some(pass) = passes.iter().find(|pass| pass.as_graph().is_none()) {
        return Err(Error::Unsupported(format!("`{pass}` cannot run among the lowerings of one function")));
    }
    Ok(passes)
}

fn edit(passes: &mut Vec<Pass>, options: &Options) -> Result<(), Error> {
    let edited = options.edits.iter().try_for_each(|edit| edit.apply(passes));
    edited.map_err(|error| Error::Unsupported(error.to_string()))
}

fn position_of(name: &str, passes: &[Pass]) -> usize {
    passes.iter().position(|pass| pass.name() == name).expect("it is among the lowerings")
}

/// One function's code in some form, and what is to be said about it.
struct Generated<Code> {
    code: Code,
    warnings: Vec<Warning>,
}

/// What the tasks of one compilation share.
struct Phases<'a, B> {
    backend: &'a B,
    declarations: &'a Declarations,
    options: &'a Options,
    driver: &'a Driver<'a>,
    optimising_passes: Vec<Pass>,
    plain_passes: Vec<Pass>,
    /// Whether the program has a function that should not be called.
    checks_calls: bool,
    /// Whether each instruction is to know its node.
    names_nodes: bool,
}

impl<'a, B: Backend> Phases<'a, B> {
    fn new(
        backend: &'a B,
        declarations: &'a Declarations,
        options: &'a Options,
        driver: &'a Driver<'a>,
    ) -> Result<Self, Error> {
        Ok(Self {
            backend,
            declarations,
            options,
            driver,
            optimising_passes: graph_passes(backend, options, true)?,
            plain_passes: graph_passes(backend, options, false)?,
            checks_calls: call_checks::has_work(declarations),
            names_nodes: false,
        })
    }

    /// Runs all the phases.
    fn assemble(&self, graph: Graph) -> Result<Generated<B::Assembled>, Failure> {
        let mut runner = self.driver.runner(self.declarations, graph.function());
        let Generated { code, warnings } = self.finish(graph, &mut runner)?;
        let code = runner.phase("assemble", |_| {
            self.backend.assemble(self.declarations, code, self.options.format).map_err(PassError::new)
        })?;
        Ok(Generated { code, warnings })
    }

    /// Runs all the phases but the last.
    fn finish(
        &self,
        mut graph: Graph,
        runner: &mut FunctionRunner,
    ) -> Result<Generated<FunctionCode<B::Isa>>, Failure> {
        let attributes = self.declarations.entity(graph.function()).as_function();
        let attributes = attributes.expect("only a function has a graph");
        let optimise = self.options.optimise && !attributes.no_optimise;
        self.lower(&mut graph, optimise, runner)?;

        // The lowerings have removed the calls that a constant condition rules out, and those must not be reported.
        let mut warnings = Vec::new();
        if self.checks_calls {
            warnings = runner.phase("check-calls", |_| call_checks::check::<B>(self.declarations, &graph))?;
        }

        let mut selected = self.select(graph, attributes, optimise, runner)?;
        let limit = self.options.spiller.live_set_limit();
        let liveness = runner.phase("liveness", |_| Ok(Liveness::new(&selected.machine, limit)))?;
        if optimise {
            runner.phase("schedule", |_| {
                let order = self.options.scheduler.schedule(&selected.machine, &liveness);
                selected.machine.reorder(&order).map_err(PassError::new)
            })?;
            runner.dump("schedule", &selected.dump(self.declarations));
        }
        let allocation = self.allocate(&selected.machine, &liveness, runner)?;
        let code = runner.phase("finish", |_| self.backend.finish(&selected, &allocation))?;
        Ok(Generated { code, warnings })
    }

    fn lower(&self, graph: &mut Graph, optimise: bool, runner: &mut FunctionRunner) -> Result<(), Failure> {
        if must_tail::calls(graph).next().is_some() {
            runner.run(&IsolateMustTailCalls, graph)?;
        }
        let passes = if optimise { &self.optimising_passes } else { &self.plain_passes };
        for pass in passes.iter().filter_map(Pass::as_graph) {
            runner.run(pass, graph)?;
        }
        Ok(())
    }

    /// It takes the graph, so that its memory is free before allocation begins.
    fn select(
        &self,
        graph: Graph,
        attributes: &Function,
        optimise: bool,
        runner: &mut FunctionRunner,
    ) -> Result<Selected<B::Isa>, Failure> {
        let selected = runner.phase("select", |context| {
            if self.driver.options().verify_each || !self.options.edits.is_empty() {
                check_lowered_for(self.declarations.target(), &graph).map_err(PassError::new)?;
            }
            self.backend.select(LoweredFunction {
                declarations: self.declarations,
                graph: &graph,
                attributes,
                flow: Flow::new(context.analyses(), self.declarations, &graph),
                optimise,
                names_nodes: self.names_nodes,
            })
        })?;
        runner.dump("select", &selected.dump(self.declarations));
        Ok(selected)
    }

    fn allocate(
        &self,
        machine: &MachineFunction,
        liveness: &Liveness,
        runner: &mut FunctionRunner,
    ) -> Result<Allocation, Failure> {
        let (next_uses, plan) = runner.phase("spill", |_| {
            let next_uses = NextUses::new(machine, liveness);
            let plan = self.options.spiller.plan(machine, liveness, &next_uses);
            Ok((next_uses, plan))
        })?;
        let mut groups = None;
        if let Some(coalescer) = &self.options.coalescer {
            runner.phase("coalesce", |_| {
                coalescer.coalesce(machine, liveness, &plan, groups.insert(Groups::new(machine)));
                Ok(())
            })?;
        }
        let allocation = runner.phase("assign-registers", |_| {
            let assigner = self.options.assigner.as_deref();
            Allocation::new(machine, liveness, &next_uses, &plan, groups.as_ref(), assigner)
                .map_err(PassError::new)
        })?;
        if self.driver.options().verify_each {
            runner.phase("check-registers", |_| {
                regalloc::check(machine, &allocation).map_err(PassError::new)
            })?;
        }
        Ok(allocation)
    }
}

//! The phases that take a function from its graph to its code, in order. Each runs on a whole [`Batch`] of functions.

use firth_irgraph::{Declarations, Function, Graph};
use firth_transform::{
    Batch, Driver, Failure, FunctionRunner, LoweringOptions, Pass, PassError, check_lowered_for, lowerings,
};

use crate::call_checks::{self, Warning};
use crate::code::{FunctionCode, Selected};
use crate::machine::{Flow, Liveness, MachineFunction, NextUses};
use crate::must_tail::{self, IsolateMustTailCalls};
use crate::regalloc::{self, Allocation, Groups, SpillPlan};
use crate::target::{Backend, LoweredFunction};
use crate::{Error, Options};

/// One function's code in some form, and what is to be said about it.
pub(crate) struct Generated<Code> {
    pub(crate) code: Code,
    pub(crate) warnings: Vec<Warning>,
}

/// A function between instruction selection and the finishing of its code.
struct Unfinished<B: Backend> {
    selected: Selected<B::Isa>,
    liveness: Liveness,
    warnings: Vec<Warning>,
}

/// What spilling hands to assignment.
struct Spilled {
    next_uses: NextUses,
    plan: SpillPlan,
}

/// What the tasks of one compilation share.
pub(crate) struct Phases<'a, B> {
    backend: &'a B,
    declarations: &'a Declarations,
    options: &'a Options,
    verify_each: bool,
    optimising_passes: Vec<Pass>,
    plain_passes: Vec<Pass>,
    /// Whether the program has a function that should not be called.
    checks_calls: bool,
    /// Whether each instruction is to know its node.
    names_nodes: bool,
}

impl<'a, B: Backend> Phases<'a, B> {
    pub(crate) fn new(
        backend: &'a B,
        declarations: &'a Declarations,
        options: &'a Options,
        driver: &Driver,
    ) -> Result<Self, Error> {
        Ok(Self {
            backend,
            declarations,
            options,
            verify_each: driver.options().verify_each,
            optimising_passes: graph_passes(backend, options, true)?,
            plain_passes: graph_passes(backend, options, false)?,
            checks_calls: call_checks::has_work(declarations),
            names_nodes: false,
        })
    }

    /// The same phases, for a listing.
    pub(crate) fn naming_nodes(self) -> Self {
        Self { names_nodes: true, ..self }
    }

    /// Runs all the phases.
    pub(crate) fn assemble<'r>(&self, batch: Batch<'r, Graph>) -> Batch<'r, Generated<B::Assembled>> {
        self.generate(batch).convert(|Generated { code, warnings }, runner| {
            let code = runner.phase("assemble", |_| {
                self.backend.assemble(self.declarations, code, self.options.format).map_err(PassError::new)
            })?;
            Ok(Generated { code, warnings })
        })
    }

    /// Runs all the phases but the last.
    pub(crate) fn generate<'r>(
        &self,
        mut batch: Batch<'r, Graph>,
    ) -> Batch<'r, Generated<FunctionCode<B::Isa>>> {
        self.lower(&mut batch);
        let mut batch = batch.convert(|graph, runner| self.begin_machine_code(graph, runner));
        batch.edit(|function, runner| self.schedule(function, runner));
        let batch = batch.convert(|function, runner| {
            let spilled = self.spill(&function, runner)?;
            Ok((function, spilled))
        });
        let batch = batch.convert(|(function, spilled), runner| {
            let allocation = self.assign(&function.selected.machine, &function.liveness, &spilled, runner)?;
            Ok((function, allocation))
        });
        batch.convert(|(Unfinished { selected, warnings, .. }, allocation), runner| {
            let code = runner.phase("finish", |_| self.backend.finish(&selected, &allocation))?;
            Ok(Generated { code, warnings })
        })
    }

    fn attributes(&self, graph: &Graph) -> &'a Function {
        self.declarations.entity(graph.function()).as_function().expect("only a function has a graph")
    }

    fn optimises(&self, graph: &Graph) -> bool {
        self.options.optimise && !self.attributes(graph).no_optimise
    }

    fn lower(&self, batch: &mut Batch<Graph>) {
        batch.edit(|graph, runner| {
            if must_tail::calls(graph).next().is_some() {
                runner.run(&IsolateMustTailCalls, graph)?;
            }
            Ok(())
        });
        for (optimise, passes) in [(true, &self.optimising_passes), (false, &self.plain_passes)] {
            for pass in passes.iter().filter_map(Pass::as_graph) {
                batch.edit(|graph, runner| {
                    if self.optimises(graph) == optimise {
                        runner.run(pass, graph)?;
                    }
                    Ok(())
                });
            }
        }
    }

    /// Checks the calls, selects instructions and finds what is live. It takes the graph, so that its memory is free
    /// before allocation begins.
    fn begin_machine_code(
        &self,
        graph: Graph,
        runner: &mut FunctionRunner,
    ) -> Result<Unfinished<B>, Failure> {
        // The lowerings have removed the calls that a constant condition rules out, and those must not be reported.
        let mut warnings = Vec::new();
        if self.checks_calls {
            warnings = runner.phase("check-calls", |_| call_checks::check::<B>(self.declarations, &graph))?;
        }
        let selected = self.select(&graph, runner)?;
        drop(graph);
        let limit = self.options.spiller.live_set_limit();
        let liveness = runner.phase("liveness", |_| Ok(Liveness::new(&selected.machine, limit)))?;
        Ok(Unfinished { selected, liveness, warnings })
    }

    fn select(&self, graph: &Graph, runner: &mut FunctionRunner) -> Result<Selected<B::Isa>, Failure> {
        let selected = runner.phase("select", |context| {
            if self.verify_each || !self.options.edits.is_empty() {
                check_lowered_for(self.declarations.target(), graph).map_err(PassError::new)?;
            }
            self.backend.select(LoweredFunction {
                declarations: self.declarations,
                graph,
                attributes: self.attributes(graph),
                flow: Flow::new(context.analyses(), self.declarations, graph),
                optimise: self.optimises(graph),
                names_nodes: self.names_nodes,
            })
        })?;
        runner.dump("select", &selected.dump(self.declarations));
        Ok(selected)
    }

    fn schedule(&self, function: &mut Unfinished<B>, runner: &mut FunctionRunner) -> Result<(), Failure> {
        let Unfinished { selected, liveness, .. } = function;
        if selected.machine.optimise {
            runner.phase("schedule", |_| {
                let order = self.options.scheduler.schedule(&selected.machine, liveness);
                selected.machine.reorder(&order).map_err(PassError::new)
            })?;
            runner.dump("schedule", &selected.dump(self.declarations));
        }
        Ok(())
    }

    fn spill(&self, function: &Unfinished<B>, runner: &mut FunctionRunner) -> Result<Spilled, Failure> {
        let (machine, liveness) = (&function.selected.machine, &function.liveness);
        runner.phase("spill", |_| {
            let next_uses = NextUses::new(machine, liveness);
            let plan = self.options.spiller.plan(machine, liveness, &next_uses);
            Ok(Spilled { next_uses, plan })
        })
    }

    fn assign(
        &self,
        machine: &MachineFunction,
        liveness: &Liveness,
        Spilled { next_uses, plan }: &Spilled,
        runner: &mut FunctionRunner,
    ) -> Result<Allocation, Failure> {
        let mut groups = None;
        if let Some(coalescer) = &self.options.coalescer {
            runner.phase("coalesce", |_| {
                coalescer.coalesce(machine, liveness, plan, groups.insert(Groups::new(machine)));
                Ok(())
            })?;
        }
        let allocation = runner.phase("assign-registers", |_| {
            let assigner = self.options.assigner.as_deref();
            Allocation::new(machine, liveness, next_uses, plan, groups.as_ref(), assigner)
                .map_err(PassError::new)
        })?;
        if self.verify_each {
            runner.phase("check-registers", |_| {
                regalloc::check(machine, &allocation).map_err(PassError::new)
            })?;
        }
        Ok(allocation)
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
    options.apply_edits(&mut passes)?;
    if let Some(pass) = passes.iter().find(|pass| pass.as_graph().is_none()) {
        return Err(Error::Unsupported(format!("`{pass}` cannot run among the lowerings of one function")));
    }
    Ok(passes)
}

fn position_of(name: &str, passes: &[Pass]) -> usize {
    passes.iter().position(|pass| pass.name() == name).expect("it is among the lowerings")
}

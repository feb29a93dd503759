//! Holds a pipeline to the invariants on one program.

use std::sync::Arc;

use firth_analysis::verify_program;
use firth_irgraph::{Graph, Op, Program};
use firth_transform::Pass;

use super::behaviour::Behaviour;
use super::passes::{transform, transformed};
use super::summary::Summary;
use super::trial::{Reference, Trial, options};
use super::violation::{Invariant, Violation};

/// An output is taken to be in an endless loop after so many steps for each of the input's, and so many more.
/// Lowering one wide operation makes thousands.
const STEPS_FACTOR: u64 = 200;
const SPARE_STEPS: u64 = 500_000;
/// One division of wide integers is lowered to a loop of up to a million steps.
const SPARE_STEPS_FOR_WIDE_DIVISIONS: u64 = 200_000_000;

const OTHERWISE_RUN: &str = " when its blocks run in another order, and with other choices, that it allows";

fn spare_steps(input: &Program) -> u64 {
    let divides_wide = |graph: &Graph| {
        let mut divisions = graph.nodes().filter(|&node| matches!(graph.op(node), Op::Div(_) | Op::Mod(_)));
        divisions.any(|node| graph.mode(graph.input(node, 1)).lane().bits() > Some(64))
    };
    if input.graphs().iter().any(divides_wide) { SPARE_STEPS_FOR_WIDE_DIVISIONS } else { SPARE_STEPS }
}

pub(crate) type Predicate = Arc<dyn Fn(&Program, &Program) -> bool + Send + Sync>;

/// Passes, and what is asked of them besides a valid output that refines the input.
#[derive(Clone, Default)]
pub(crate) struct Subject {
    pub passes: Vec<Pass>,
    pub fuel: Option<u64>,
    /// The position of a pass to check for determinism and for unreported changes. That takes three listings.
    pub audited: Option<usize>,
    pub idempotent: bool,
    pub no_growth: bool,
    pub predicate: Option<Predicate>,
    /// Chooses the order of the output's blocks in its second run.
    pub shuffle: u64,
}

fn require(holds: bool, invariant: Invariant, message: impl FnOnce() -> String) -> Result<(), Violation> {
    if holds { Ok(()) } else { Err(Violation::new(invariant, message())) }
}

impl Subject {
    pub fn names(&self) -> String {
        self.passes.iter().map(Pass::name).collect::<Vec<_>>().join(",")
    }

    pub fn examine(&self, trial: Trial) -> Result<Summary, Violation> {
        let (mut references, mut summary) = trial.references();
        self.examine_against(trial, &mut references, &mut summary).map(|()| summary)
    }

    /// As `examine`, with the input's runs at hand. Those that turn out to be void are taken out.
    pub fn examine_against(
        &self,
        trial: Trial,
        references: &mut Vec<Reference>,
        summary: &mut Summary,
    ) -> Result<(), Violation> {
        let mut output = trial.program.clone();
        summary.changes = transform(&self.passes, &mut output, self.fuel)?;
        verify_program(&output).map_err(|error| {
            Violation::new(Invariant::Verifies, format_args!("the output is invalid: {error}"))
        })?;
        if let Some(position) = self.audited.filter(|&position| position < self.passes.len()) {
            self.audit(position, trial.program)?;
        }
        self.compare(trial, &output, references, None, summary)?;
        self.compare(trial, &output, references, Some(self.shuffle), summary)?;
        if self.idempotent {
            let is_same = transformed(&self.passes, &output, None)?.to_text() == output.to_text();
            require(is_same, Invariant::Idempotent, || "a second run changes the output".into())?;
        }
        let holds = self.predicate.as_ref().is_none_or(|predicate| predicate(trial.program, &output));
        require(holds, Invariant::Predicate, || "the predicate does not hold".into())
    }

    fn audit(&self, position: usize, input: &Program) -> Result<(), Violation> {
        let (pass, name) = (&self.passes[position..=position], self.passes[position].name());
        let before = transformed(&self.passes[..position], input, self.fuel)?;
        let mut after = before.clone();
        let says_changed = !transform(pass, &mut after, self.fuel)?.is_empty();
        let listing = after.to_text();
        require(
            transformed(pass, &before, self.fuel)?.to_text() == listing,
            Invariant::Deterministic,
            || format!("two runs of `{name}` on one input give different outputs"),
        )?;
        require(says_changed || before.to_text() == listing, Invariant::ReportsChanges, || {
            format!("`{name}` changes the program, but says that it does not")
        })
    }

    fn compare(
        &self,
        trial: Trial,
        output: &Program,
        references: &mut Vec<Reference>,
        shuffle: Option<u64>,
        summary: &mut Summary,
    ) -> Result<(), Violation> {
        let Some(longest) = references.iter().map(|reference| reference.nodes).max() else { return Ok(()) };
        let how = if shuffle.is_some() { OTHERWISE_RUN } else { "" };
        let wrong =
            || Violation::new(Invariant::Refines, format_args!("the output behaves differently{how}"));
        let max_steps = STEPS_FACTOR * longest + spare_steps(trial.program);
        let mut options = options(max_steps, shuffle);
        // The output must be right whichever choices are made in it.
        options.choices = shuffle;
        let loaded = Trial { program: output, ..trial }.load(options);
        let (mut interpreter, entry) = loaded.map_err(|ending| {
            let Reference { arguments, behaviour, .. } = &references[0];
            wrong().on(arguments, Some([behaviour.ending.to_string(), ending.to_string()]))
        })?;
        let mut void = Vec::new();
        for reference in references.iter() {
            let behaviour = Behaviour::of(&mut interpreter, entry, &reference.arguments);
            if let Some(outcomes) = reference.behaviour.difference(&behaviour) {
                if trial.is_reliable(reference) {
                    return Err(wrong().on(&reference.arguments, Some(outcomes)));
                }
                void.push(reference.arguments.clone());
            } else if shuffle.is_none() {
                self.check_growth(reference, summary.count_nodes(&interpreter))?;
            }
        }
        summary.void_runs += void.len() as u64;
        references.retain(|reference| !void.contains(&reference.arguments));
        Ok(())
    }

    fn check_growth(&self, reference: &Reference, nodes: u64) -> Result<(), Violation> {
        if self.no_growth && nodes > reference.nodes {
            let outcomes = [reference.nodes, nodes].map(|nodes| format!("executes {nodes} nodes"));
            let grown = Violation::new(Invariant::NoGrowth, "the output executes more nodes");
            return Err(grown.on(&reference.arguments, Some(outcomes)));
        }
        Ok(())
    }
}

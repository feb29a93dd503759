//! Holds a pipeline to the invariants on one program.

use std::sync::Arc;

use firth_analysis::verify_program;
use firth_interpreter::Counts;
use firth_irgraph::{Graph, Op, Program};
use firth_transform::{Pass, bisect_by_fuel};

use super::behaviour::Behaviour;
use super::changes::Changes;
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
    /// The position of an oracle that is under test. Only what the other passes would not do without it is a change.
    pub oracle: Option<usize>,
    /// Looks no further at a program of which the passes say that they have not changed it.
    pub skips_unchanged: bool,
    pub expects_no_change: bool,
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
        self.passes.iter().map(Pass::to_string).collect::<Vec<_>>().join(",")
    }

    /// A program that comes out as it went in is not run.
    pub fn examine(&self, trial: Trial) -> Result<Summary, Violation> {
        let mut output = trial.program.clone();
        let changes = transform(&self.passes, &mut output, self.fuel)?;
        let mut summary = Summary::of_one_case(0);
        if self.skips_unchanged && changes.is_empty() {
            return Ok(summary);
        }
        self.inspect(trial.program, &output)?;
        let without_oracle = self.output_without_oracle(trial.program)?;
        let baseline = without_oracle.as_ref().unwrap_or(trial.program);
        if output.to_text() != baseline.to_text() {
            require(!self.expects_no_change, Invariant::Unchanged, || "the pass changes the program".into())?;
            let mut references;
            (references, summary) = trial.references();
            summary.changed = 1;
            let changes = match &without_oracle {
                Some(baseline) => Changes::of_output(baseline, &output),
                None => Changes::new(trial.program, &output),
            };
            self.compare_runs(trial, &output, &changes, &mut references, &mut summary)?;
        }
        summary.changes = changes;
        self.check_options(trial.program, &output).map(|()| summary)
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
        summary.changed = u64::from(!summary.changes.is_empty());
        self.inspect(trial.program, &output)?;
        self.compare_runs(trial, &output, &Changes::new(trial.program, &output), references, summary)?;
        self.check_options(trial.program, &output)
    }

    /// The change with which the trial fails and without which it does not, as its number and its counter.
    pub fn guilty_rewrite(&self, trial: Trial, invariant: Invariant) -> Option<(u64, String)> {
        bisect_by_fuel(&self.passes.iter().cloned().collect(), trial.program, |fuel| {
            let limited = Self { fuel: Some(fuel), ..self.clone() };
            limited.examine(trial).is_err_and(|violation| violation.invariant == invariant)
        })
    }

    fn output_without_oracle(&self, input: &Program) -> Result<Option<Program>, Violation> {
        let Some(position) = self.oracle else { return Ok(None) };
        let mut others = self.passes.clone();
        others.remove(position);
        transformed(&others, input, self.fuel).map(Some)
    }

    /// The invariants that take no run.
    fn inspect(&self, input: &Program, output: &Program) -> Result<(), Violation> {
        verify_program(output).map_err(|error| {
            Violation::new(Invariant::Verifies, format_args!("the output is invalid: {error}"))
        })?;
        let audited = self.audited.filter(|&position| position < self.passes.len());
        audited.map_or(Ok(()), |position| self.audit(position, input))
    }

    fn check_options(&self, input: &Program, output: &Program) -> Result<(), Violation> {
        if self.idempotent {
            let is_same = transformed(&self.passes, output, None)?.to_text() == output.to_text();
            require(is_same, Invariant::Idempotent, || "a second run changes the output".into())?;
        }
        let holds = self.predicate.as_ref().is_none_or(|predicate| predicate(input, output));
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

    fn compare_runs(
        &self,
        trial: Trial,
        output: &Program,
        changes: &Changes,
        references: &mut Vec<Reference>,
        summary: &mut Summary,
    ) -> Result<(), Violation> {
        let defined = references.len();
        let counts = compare(trial, output, references, None)?;
        for (reference, counts) in references.iter().zip(&counts) {
            summary.count_nodes(counts);
            self.check_growth(reference, counts.total())?;
            if changes.are_executed(&reference.counts, counts) {
                summary.exercised = summary.changed;
            }
        }
        compare(trial, output, references, Some(self.shuffle))?;
        summary.void_runs += (defined - references.len()) as u64;
        Ok(())
    }

    fn check_growth(&self, reference: &Reference, nodes: u64) -> Result<(), Violation> {
        let before = reference.counts.total();
        if self.no_growth && nodes > before {
            let outcomes = [before, nodes].map(|nodes| format!("executes {nodes} nodes"));
            let grown = Violation::new(Invariant::NoGrowth, "the output executes more nodes");
            return Err(grown.on(&reference.arguments, Some(outcomes)));
        }
        Ok(())
    }
}

/// Runs the output as each reference was run. Keeps the references that are not void, and gives the counts of their runs.
fn compare(
    trial: Trial,
    output: &Program,
    references: &mut Vec<Reference>,
    shuffle: Option<u64>,
) -> Result<Vec<Counts>, Violation> {
    let Some(longest) = references.iter().map(|reference| reference.counts.total()).max() else {
        return Ok(Vec::new());
    };
    let how = if shuffle.is_some() { OTHERWISE_RUN } else { "" };
    let wrong = || Violation::new(Invariant::Refines, format_args!("the output behaves differently{how}"));
    let mut options = options(STEPS_FACTOR * longest + spare_steps(trial.program), shuffle);
    // The output must be right whichever choices are made in it.
    options.choices = shuffle;
    let loaded = Trial { program: output, ..trial }.load(options);
    let (mut interpreter, entry) = loaded.map_err(|ending| {
        let Reference { arguments, behaviour, .. } = &references[0];
        wrong().on(arguments, Some([behaviour.ending.to_string(), ending.to_string()]))
    })?;

    let mut counts = Vec::new();
    for mut reference in std::mem::take(references) {
        let behaviour = Behaviour::of(&mut interpreter, entry, &reference.arguments);
        if reference.behaviour.difference(&behaviour).is_some() {
            let Some(reliable) = trial.reliable_part(&reference) else { continue };
            if let Some(outcomes) = reliable.difference(&behaviour) {
                return Err(wrong().on(&reference.arguments, Some(outcomes)));
            }
            reference.behaviour = reliable;
        }
        counts.push(interpreter.counts());
        references.push(reference);
    }
    Ok(counts)
}

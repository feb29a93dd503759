//! Holds a pipeline to the invariants on one program.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use firth_analysis::verify_program;
use firth_irgraph::{Declarations, Graph, Op, Program};
use firth_transform::{Driver, DriverOptions, FailureKind, Observer, Outcome, Pass, Pipeline, Report};

use super::behaviour::Behaviour;
use super::trial::{Invariant, Reference, Summary, Trial, Violation, options};

/// An output is taken to be in an endless loop after so many steps for each of the input's, and so many more.
/// Lowering one wide operation makes thousands.
const STEPS_FACTOR: u64 = 200;
const SPARE_STEPS: u64 = 500_000;
/// One division of wide integers is lowered to a loop of up to a million steps.
const SPARE_STEPS_FOR_WIDE_DIVISIONS: u64 = 200_000_000;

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

/// How often each pass has said that it changed something.
#[derive(Default)]
struct Changes(Mutex<BTreeMap<String, u64>>);

impl Changes {
    fn note(&self, pass: &str, outcome: Outcome) {
        if outcome.changed {
            *self.0.lock().expect("counting does not panic").entry(pass.into()).or_default() += 1;
        }
    }
}

impl Observer for Changes {
    fn after_pass(&self, pass: &str, _: &Declarations, _: &Graph, outcome: Outcome) {
        self.note(pass, outcome);
    }

    fn after_program_pass(&self, pass: &str, _: &Program, outcome: Outcome) {
        self.note(pass, outcome);
    }
}

/// Runs passes with the verifier on, and tells how often each changed something.
pub(crate) fn transform(
    passes: &[Pass],
    program: &mut Program,
    fuel: Option<u64>,
) -> Result<BTreeMap<String, u64>, Violation> {
    let (changes, mut options) = (Changes::default(), DriverOptions::default());
    // With a limit on fuel the driver stays on this thread, which is quicker for programs so small.
    (options.verify_each, options.fuel) = (true, fuel.or(Some(u64::MAX)));
    let pipeline: Pipeline = passes.iter().cloned().collect();
    Driver::new(options).with_observer(&changes).run(&pipeline, program).map_err(
        |failure| match failure.kind {
            FailureKind::InvalidOutput => Violation::new(Invariant::Verifies, failure),
            _ => Violation::new(Invariant::Completes, failure),
        },
    )?;
    Ok(changes.0.into_inner().expect("counting does not panic"))
}

/// What passes make of a copy of a program.
pub(crate) fn transformed(passes: &[Pass], input: &Program, fuel: Option<u64>) -> Result<Program, Violation> {
    let mut output = input.clone();
    transform(passes, &mut output, fuel).map(|_| output)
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
        let how =
            if shuffle.is_some() { " when its blocks run in another order that the edges allow" } else { "" };
        let wrong =
            || Violation::new(Invariant::Refines, format_args!("the output behaves differently{how}"));
        let loaded = Trial { program: output, ..trial }
            .load(options(STEPS_FACTOR * longest + spare_steps(trial.program), shuffle));
        let (mut interpreter, entry) = loaded.map_err(|ending| {
            wrong().on(
                &references[0].arguments,
                Some([references[0].behaviour.ending.to_string(), ending.to_string()]),
            )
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
                let nodes = summary.count_nodes(&interpreter);
                if self.no_growth && nodes > reference.nodes {
                    let outcomes = [reference.nodes, nodes].map(|nodes| format!("executes {nodes} nodes"));
                    let grown = Violation::new(Invariant::NoGrowth, "the output executes more nodes");
                    return Err(grown.on(&reference.arguments, Some(outcomes)));
                }
            }
        }
        summary.void_runs += void.len() as u64;
        references.retain(|reference| !void.contains(&reference.arguments));
        Ok(())
    }

    /// Bisects by fuel for a change with which the trial fails and without which it does not. Returns its number
    /// and its counter, unless the trial fails with no optional change at all.
    pub fn guilty_rewrite(&self, trial: Trial, invariant: Invariant) -> Option<(u64, String)> {
        let fails = |fuel| {
            let limited = Self { fuel: Some(fuel), ..self.clone() };
            limited.examine(trial).is_err_and(|violation| violation.invariant == invariant)
        };
        if fails(0) {
            return None;
        }
        let mut powers = (0..u32::BITS).map(|exponent| 1 << exponent);
        let (mut good, mut bad) = (0, powers.find(|&fuel| fails(fuel))?);
        while bad - good > 1 {
            let middle = u64::midpoint(good, bad);
            *if fails(middle) { &mut bad } else { &mut good } = middle;
        }
        let [without, with] = [good, bad].map(|fuel| self.counters(trial.program, fuel));
        let is_new = |counter: &(&str, &str, u64)| without.counters().all(|old| old != *counter);
        let names: Vec<&str> = with.counters().filter(is_new).map(|(_, counter, _)| counter).collect();
        Some((bad, names.join(", ")))
    }

    fn counters(&self, input: &Program, fuel: u64) -> Report {
        let mut options = DriverOptions::default();
        (options.statistics, options.fuel) = (true, Some(fuel));
        let driver = Driver::new(options);
        // The failure is known already.
        _ = driver.run(&self.passes.iter().cloned().collect(), &mut input.clone());
        driver.report()
    }
}

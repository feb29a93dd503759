//! Holds compiled code against the interpreter. Volatile accesses cannot be seen there, and are left out.

use firth_corpus::{Error, Result, Toolchain};
use firth_irgraph::Program;
use firth_transform::{LoweringOptions, Pass, lowerings, program_lowerings};

use super::caller::is_callable;
use super::unit::{Compiler, Unit};
use super::{Checked, Progress, executable};
use crate::check::behaviour::{Behaviour, Effect, Ending};
use crate::check::invariants::Subject;
use crate::check::passes::transformed;
use crate::check::trial::{Reference, Trial};
use crate::check::violation::Violation;
use crate::check::{Counterexample, Invariant};
use crate::reduce::entities::referenced;

/// One program to compile in one way.
#[derive(Clone, Copy)]
pub(super) struct Job<'a> {
    pub seed: u64,
    pub references: &'a [Reference],
    trial: Trial<'a>,
    /// What to run on the program first.
    passes: &'a [Pass],
    fuel: Option<u64>,
    compiler: Compiler,
}

/// The passes without the lowerings at their end, since a compiler runs those that it needs itself.
fn without_last_lowerings(passes: &[Pass]) -> &[Pass] {
    let all = [program_lowerings(), lowerings(LoweringOptions::default())].concat();
    let is_lowering = |pass: &&Pass| all.iter().any(|lowering| lowering.name() == pass.name());
    let count = passes.iter().rev().take_while(is_lowering).count();
    &passes[..passes.len() - count]
}

/// Whether a candidate still refers to a function whose body the reducer has dropped, so that it cannot link.
fn has_lost_a_body(candidate: &Program, original: &Program) -> bool {
    let was_defined =
        |entity| original.find(candidate.name(entity)).is_some_and(|old| original.graph(old).is_some());
    referenced(candidate).into_iter().any(|entity| candidate.graph(entity).is_none() && was_defined(entity))
}

impl<'a> Job<'a> {
    fn as_generated(checked: &'a Checked, compiler: Compiler) -> Self {
        let Checked { sample, subject, references } = checked;
        Self {
            seed: sample.seed,
            references,
            trial: sample.trial(),
            passes: &[],
            fuel: subject.fuel,
            compiler,
        }
    }

    fn after_passes(checked: &'a Checked, compiler: Compiler) -> Self {
        Self {
            passes: without_last_lowerings(&checked.subject.passes),
            ..Self::as_generated(checked, compiler)
        }
    }

    /// The program as generated for the quick back end, and as the passes leave it for the optimising one.
    pub fn for_back_end(checked: &'a Checked) -> [Self; 2] {
        [Self::as_generated(checked, Compiler::QuickBackEnd), Self::after_passes(checked, Compiler::BackEnd)]
    }

    /// LLVM takes most of a seed's time. So it gets an even seed's program as generated, and an odd one's after the passes.
    pub fn for_llvm(checked: &'a Checked) -> Self {
        if checked.sample.seed.is_multiple_of(2) {
            Self::as_generated(checked, Compiler::Llvm)
        } else {
            Self::after_passes(checked, Compiler::Llvm)
        }
    }

    fn input(&self) -> Program {
        transformed(self.passes, self.trial.program, self.fuel).expect("these passes have just been checked")
    }

    fn violation(&self, what: &str) -> Violation {
        Violation::new(Invariant::Compiles, format_args!("{} {what}", self.compiler))
    }

    fn judge(&self, runs: &[Behaviour]) -> Option<Violation> {
        let silent = Behaviour {
            ending: Ending::Fails("it prints no result".into()),
            effects: vec![],
            printed: vec![],
            globals: vec![],
        };
        for (index, reference) in self.references.iter().enumerate() {
            let mut expected = reference.behaviour.clone();
            expected.effects.retain(|effect| matches!(effect, Effect::Call(..)));
            let outcomes = expected.difference(runs.get(index).unwrap_or(&silent));
            if outcomes.is_some() && self.trial.reliable_part(reference).is_some() {
                let wrong = self.violation("makes code that behaves differently");
                return Some(wrong.on(&reference.arguments, outcomes));
            }
        }
        None
    }

    /// Tries the job alone, since another in its executable may have damaged it, and reduces it if it fails.
    pub fn explain(&self, toolchain: Toolchain, progress: &dyn Progress) -> Result<Option<Counterexample>> {
        let test = |trial: Trial| {
            let (references, _) = trial.references();
            let job = Job { trial, references: &references, passes: &[], ..*self };
            examine(toolchain, &[job]).map(|mut verdicts| verdicts.remove(0))
        };
        let trial = Trial { program: &self.input(), ..self.trial };
        let Some(violation) = test(trial)? else { return Ok(None) };
        match &violation.outcomes {
            Some([before, after]) => {
                progress.reducing(
                    self.seed,
                    &format!("{}\n  before: {before}\n  after:  {after}", violation.message),
                );
            }
            None => progress.reducing(self.seed, &violation.message),
        }
        // Reduction must not end at a failure of another kind, nor at one that it has caused itself.
        let takes_a_run = violation.arguments.is_some();
        let (program, violation) = trial.minimise(violation, |candidate| {
            let can_be_built = is_callable(candidate.program, candidate.entry)
                && !has_lost_a_body(candidate.program, trial.program);
            if !can_be_built || (takes_a_run && candidate.references().0.is_empty()) {
                return None;
            }
            test(candidate).ok().flatten().filter(|found| found.arguments.is_some() == takes_a_run)
        });
        Ok(Some(Counterexample::new(self.seed, &Subject::default(), program, trial, violation)))
    }
}

/// What is wrong with each job, when all run in one executable.
pub(super) fn examine(toolchain: Toolchain, jobs: &[Job]) -> Result<Vec<Option<Violation>>> {
    let mut verdicts = vec![None; jobs.len()];
    let mut units = Vec::new();
    for (number, job) in jobs.iter().enumerate() {
        match Unit::new(number, job.input(), job.trial.entry, job.references, job.compiler) {
            Ok(unit) => units.push(unit),
            Err(error) => verdicts[number] = Some(job.violation(&format!("fails: {error}"))),
        }
    }
    // If a group cannot be built, its halves are tried, until the units that are to blame stand alone.
    let mut groups = vec![&units[..]];
    while let Some(group) = groups.pop().filter(|group| !group.is_empty()) {
        match executable::run(toolchain, group) {
            Ok(printed) => {
                for (unit, runs) in group.iter().zip(printed) {
                    verdicts[unit.number] = jobs[unit.number].judge(&runs);
                }
            }
            Err(error @ (Error::Missing(..) | Error::Io(_))) => return Err(error),
            Err(error) if let [unit] = group => {
                let what = format!("makes no program that runs: {error}");
                verdicts[unit.number] = Some(jobs[unit.number].violation(&what));
            }
            Err(_) => groups.extend(group.chunks(group.len().div_ceil(2))),
        }
    }
    Ok(verdicts)
}

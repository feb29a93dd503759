//! From a failing pipeline to the guilty pass, on a small input of its own.

use crate::check::Counterexample;
use crate::check::invariants::Subject;
use crate::check::passes::transformed;
use crate::check::sample::Sample;
use crate::check::trial::Trial;
use crate::check::violation::Violation;

/// Finds the shortest prefix of the passes that fails, and blames its last pass. A later pass can hide a failure
/// again, so every prefix is tried.
pub(super) fn explain(sample: &Sample, whole: &Subject, violation: Violation) -> Counterexample {
    let trial = sample.trial();
    let failing_prefix = (1..whole.passes.len()).find_map(|length| {
        let prefix = Subject { passes: whole.passes[..length].into(), ..whole.clone() };
        prefix.examine(trial).err().map(|violation| (prefix, violation))
    });
    let (prefix, violation) = failing_prefix.unwrap_or((whole.clone(), violation));
    let (earlier, last) = prefix.passes.split_at(prefix.passes.len().saturating_sub(1));
    let alone = Subject { passes: last.into(), audited: Some(0), ..prefix.clone() };
    if let Ok(input) = transformed(earlier, trial.program, prefix.fuel)
        && let trial = (Trial { program: &input, ..trial })
        && let Err(violation) = alone.examine(trial)
    {
        return reduced(sample.seed, &alone, trial, violation);
    }
    // It takes what the earlier passes left in the driver, such as a cached analysis.
    reduced(sample.seed, &prefix, trial, violation)
}

fn reduced(seed: u64, subject: &Subject, trial: Trial, violation: Violation) -> Counterexample {
    let (program, violation) = trial.minimise(violation, |trial| subject.examine(trial).err());
    Counterexample::new(seed, subject, program, trial, violation)
}

//! What a campaign found, and how much that means.

use std::fmt;

use firth_irgraph::Opcode;

use crate::check::{Counterexample, Summary};

const OPCODE_COLUMNS: usize = 3;

/// The result of a campaign. It displays as the closing report of `firth fuzz`.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Report {
    /// The failures, by seed.
    pub findings: Vec<Counterexample>,
    /// The seeds whose compiled code went wrong beside others, but not alone. One of those may have damaged it.
    pub unconfirmed: Vec<u64>,
    /// What was tested in the interpreter.
    pub summary: Summary,
    /// The runs of compiled code.
    pub compiled_runs: u64,
    pub(super) is_emulated: bool,
    /// The `Unreachable` nodes in the programs. No defined run executes one.
    pub(super) unreachable_nodes: u64,
}

impl Report {
    pub(super) fn merged(mut self, other: Self) -> Self {
        self.findings.extend(other.findings);
        self.unconfirmed.extend(other.unconfirmed);
        self.summary.absorb(other.summary);
        self.compiled_runs += other.compiled_runs;
        self.unreachable_nodes += other.unreachable_nodes;
        self
    }

    fn write_opcodes(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let opcodes: Vec<Opcode> =
            Opcode::ALL.iter().copied().filter(|&it| it != Opcode::Unreachable).collect();
        writeln!(f, "Nodes executed, before and after the passes:")?;
        for row in opcodes.chunks(OPCODE_COLUMNS) {
            let cell =
                |&opcode: &Opcode| format!("{:12} {:16}", self.summary.executed(opcode), opcode.to_string());
            writeln!(f, "{}", row.iter().map(cell).collect::<String>().trim_end())?;
        }
        writeln!(f, "No defined run executes Unreachable; the programs have {}.", self.unreachable_nodes)?;
        let never = opcodes.iter().filter(|&&opcode| self.summary.executed(opcode) == 0);
        writeln!(f, "Never executed: {}", list(never))
    }

    fn write_passes(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let changes = &self.summary.changes;
        writeln!(f, "\nGraphs changed, or programs for a pass over the whole program:")?;
        changes.iter().try_for_each(|(pass, count)| writeln!(f, "{count:12} {pass}"))?;
        let idle = changes.iter().filter(|(_, count)| **count == 0).map(|(pass, _)| pass);
        writeln!(f, "Never changed anything: {}", list(idle))
    }
}

fn list(items: impl Iterator<Item = impl ToString>) -> String {
    items.map(|item| item.to_string()).reduce(|list, item| format!("{list}, {item}")).unwrap_or("none".into())
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.write_opcodes(f)?;
        self.write_passes(f)?;
        let Summary { cases, changed, exercised, runs, void_runs, .. } = self.summary;
        let percent = 100.0 * void_runs as f64 / runs.max(1) as f64;
        writeln!(
            f,
            "\nSeeds: {cases}\nPrograms changed: {changed}, and a change was executed in {exercised}"
        )?;
        writeln!(f, "Runs: {runs}, of which {void_runs} were void ({percent:.2}%)")?;
        if let Some(cause) = self.summary.first_void_cause() {
            writeln!(f, "The first that was not defined {cause}")?;
        }
        if self.compiled_runs > 0 {
            let how = if self.is_emulated { "under QEMU" } else { "on this machine" };
            writeln!(f, "Runs {how}: {}", self.compiled_runs)?;
        }
        if !self.unconfirmed.is_empty() {
            writeln!(f, "Wrong beside other programs, but not alone: {}", list(self.unconfirmed.iter()))?;
        }
        writeln!(f, "Failing seeds: {}", list(self.findings.iter().map(Counterexample::seed)))
    }
}

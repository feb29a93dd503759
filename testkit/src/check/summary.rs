//! The counts that tell what a check which passes is worth.

use std::collections::BTreeMap;

use firth_irgraph::Opcode;

use firth_interpreter::Counts;

/// How much a check has tested.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Summary {
    /// The programs.
    pub cases: u64,
    /// Those that the passes changed.
    pub changed: u64,
    /// Those in which a run that was not void executed a change.
    pub exercised: u64,
    /// The runs, one for each list of arguments. A check of a pass runs only the programs that it changes.
    pub runs: u64,
    /// The runs that showed nothing, as they were undefined, unspecified or over a limit.
    pub void_runs: u64,
    /// Each pass, and how often it changed a graph or the program.
    pub changes: BTreeMap<String, u64>,
    /// The changes to functions that went to the validator.
    pub validated: u64,
    /// Those that it proved.
    pub proved: u64,
    pub(super) first_void_cause: Option<Box<str>>,
    /// By opcode, as far as any were executed.
    executed: Vec<u64>,
}

impl Summary {
    pub(super) fn of_one_case(runs: u64) -> Self {
        Self { cases: 1, runs, ..Self::default() }
    }

    /// How often nodes with this opcode were executed in the runs that were not void, before or after the passes.
    pub fn executed(&self, opcode: Opcode) -> u64 {
        self.executed.get(opcode as usize).copied().unwrap_or(0)
    }

    /// Whether so many runs were void that passing means little. At present that is over nine in ten.
    pub fn is_vacuous(&self) -> bool {
        self.void_runs * 10 > self.runs * 9 || self.runs == 0
    }

    /// How the first run that was not defined ended, as in "stops: the limit on steps is reached".
    pub fn first_void_cause(&self) -> Option<&str> {
        self.first_void_cause.as_deref()
    }

    /// Adds the nodes of a run.
    pub(crate) fn count_nodes(&mut self, counts: &Counts) {
        self.executed.resize(Opcode::ALL.len(), 0);
        counts.opcodes().for_each(|(opcode, count)| self.executed[opcode as usize] += count);
    }

    pub(crate) fn absorb(&mut self, other: Self) {
        self.cases += other.cases;
        self.changed += other.changed;
        self.exercised += other.exercised;
        self.validated += other.validated;
        self.proved += other.proved;
        self.first_void_cause = self.first_void_cause.take().or(other.first_void_cause);
        self.runs += other.runs;
        self.void_runs += other.void_runs;
        other.changes.into_iter().for_each(|(pass, count)| *self.changes.entry(pass).or_default() += count);
        self.executed.resize(Opcode::ALL.len(), 0);
        self.executed.iter_mut().zip(other.executed).for_each(|(sum, count)| *sum += count);
    }
}

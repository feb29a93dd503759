//! The counts that tell what a check which passes is worth.

use std::collections::BTreeMap;

use firth_irgraph::Opcode;

use firth_interpreter::Interpreter;

/// How much a check has tested.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Summary {
    /// The programs.
    pub cases: u64,
    /// The runs of those programs, one for each list of arguments.
    pub runs: u64,
    /// The runs that showed nothing, as they were undefined, unspecified or over a limit.
    pub void_runs: u64,
    /// Each pass, and how often it changed a graph or the program.
    pub changes: BTreeMap<String, u64>,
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

    /// Adds the nodes of the interpreter's last run, and returns their number.
    pub(crate) fn count_nodes(&mut self, interpreter: &Interpreter) -> u64 {
        let counts = interpreter.counts();
        self.executed.resize(Opcode::ALL.len(), 0);
        counts.opcodes().for_each(|(opcode, count)| self.executed[opcode as usize] += count);
        counts.total()
    }

    pub(crate) fn absorb(&mut self, other: Self) {
        self.cases += other.cases;
        self.runs += other.runs;
        self.void_runs += other.void_runs;
        other.changes.into_iter().for_each(|(pass, count)| *self.changes.entry(pass).or_default() += count);
        self.executed.resize(Opcode::ALL.len(), 0);
        self.executed.iter_mut().zip(other.executed).for_each(|(sum, count)| *sum += count);
    }
}

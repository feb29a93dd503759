//! A program with the arguments to try it on, and what comes of trying it.

use std::fmt;
use std::sync::LazyLock;

use firth_irgraph::{Entity, Opcode, Program, Scalar};

use super::arguments::{Arguments, parameter_modes};
use super::behaviour::{Behaviour, Ending};
use crate::generate;
use crate::interpreter::{Interpreter, Library, Options};
use crate::reduce::reduce;

/// A run of an input that takes more steps than this is void.
pub(crate) const MAX_STEPS: u64 = 200_000;
const MAX_MEMORY: u64 = 1 << 24;
/// In how many random orders an input must behave alike before a pass is blamed for a difference.
const CONFIRMING_SHUFFLES: u64 = 8;

static LIBRARY: LazyLock<Library> = LazyLock::new(generate::library);

/// What a pass or an analysis must keep to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Invariant {
    /// The pass neither panics nor returns an error.
    Completes,
    /// The verifier accepts its output.
    Verifies,
    /// Wherever the input's run is defined, the output does the same.
    Refines,
    /// The same input gives the same output.
    Deterministic,
    /// If it says that it changed nothing, it changed nothing.
    ReportsChanges,
    /// A second run changes nothing.
    Idempotent,
    /// The output executes no more nodes than the input.
    NoGrowth,
    /// The user's predicate holds.
    Predicate,
    /// The user's fact holds.
    Fact,
    /// The back end compiles the program to code that does what the interpreter does.
    Compiles,
}

/// How an invariant was broken.
#[derive(Clone, Debug)]
pub(crate) struct Violation {
    pub invariant: Invariant,
    pub message: String,
    pub arguments: Option<Arguments>,
    /// What should have happened, and what did.
    pub outcomes: Option<[String; 2]>,
}

impl Violation {
    pub fn new(invariant: Invariant, message: impl fmt::Display) -> Self {
        Self { invariant, message: message.to_string(), arguments: None, outcomes: None }
    }

    pub fn on(self, arguments: &[Scalar], outcomes: Option<[String; 2]>) -> Self {
        Self { arguments: Some(arguments.into()), outcomes, ..self }
    }
}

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
    pub changes: std::collections::BTreeMap<String, u64>,
    /// By opcode, as far as any were executed.
    executed: Vec<u64>,
}

impl Summary {
    /// How often nodes with this opcode were executed in the runs that were not void, before or after the passes.
    pub fn executed(&self, opcode: Opcode) -> u64 {
        self.executed.get(opcode as usize).copied().unwrap_or(0)
    }

    /// Whether over nine runs in ten were void, so that passing means little.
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

/// A defined run of an input.
#[derive(Clone, Debug)]
pub(crate) struct Reference {
    pub arguments: Arguments,
    pub behaviour: Behaviour,
    pub nodes: u64,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Trial<'a> {
    pub program: &'a Program,
    pub entry: &'a str,
    pub arguments: &'a [Arguments],
}

pub(crate) fn options(max_steps: u64, shuffle: Option<u64>) -> Options {
    let follow_placement = shuffle.is_some();
    Options {
        max_steps,
        max_memory: MAX_MEMORY,
        shuffle,
        follow_placement,
        record_events: true,
        ..Options::default()
    }
}

impl<'a> Trial<'a> {
    /// An interpreter and the entry, or how every run ends if the program cannot be called on the arguments.
    pub fn load(self, options: Options) -> Result<(Interpreter<'a>, Entity), Ending> {
        let fits = |entry: Entity, list: &Arguments| {
            parameter_modes(self.program, entry).eq(list.iter().map(Scalar::mode))
        };
        let entry = self.program.find(self.entry).filter(|&entry| {
            self.program.graph(entry).is_some() && self.arguments.iter().all(|list| fits(entry, list))
        });
        let entry = entry.ok_or_else(|| Ending::Fails(format!("no `{}` takes the arguments", self.entry)))?;
        let interpreter = Interpreter::new(self.program, &LIBRARY, options);
        Ok((interpreter.map_err(|halt| Ending::Fails(halt.to_string()))?, entry))
    }

    /// The runs that are defined, and a summary that counts the others as void.
    pub fn references(self) -> (Vec<Reference>, Summary) {
        let mut summary = Summary { cases: 1, runs: self.arguments.len() as u64, ..Summary::default() };
        let mut references = Vec::new();
        if let Ok((mut interpreter, entry)) = self.load(options(MAX_STEPS, None)) {
            for arguments in self.arguments {
                let behaviour = Behaviour::of(&mut interpreter, entry, arguments);
                if behaviour.is_defined() {
                    let nodes = summary.count_nodes(&interpreter);
                    references.push(Reference { arguments: arguments.clone(), behaviour, nodes });
                }
            }
        }
        summary.void_runs = summary.runs - references.len() as u64;
        (references, summary)
    }

    /// Whether a run comes out the same in other orders of its blocks. Reduction can drop a memory edge that
    /// this depends on, and no pass is to blame for what follows.
    pub fn is_reliable(self, reference: &Reference) -> bool {
        (0..CONFIRMING_SHUFFLES).all(|seed| {
            self.load(options(MAX_STEPS, Some(seed))).is_ok_and(|(mut interpreter, entry)| {
                let shuffled = Behaviour::of(&mut interpreter, entry, &reference.arguments);
                reference.behaviour.difference(&shuffled).is_none()
            })
        })
    }

    /// A small program that breaks the same invariant, and how it does.
    pub fn minimise(
        self,
        mut violation: Violation,
        test: impl Fn(Trial) -> Option<Violation>,
    ) -> (Program, Violation) {
        let invariant = violation.invariant;
        let test = |program: &Program, arguments: &[Arguments]| {
            test(Trial { program, arguments, entry: self.entry }).filter(|found| found.invariant == invariant)
        };
        // One list of arguments is quick to try. With all of them, more can go.
        let first: Vec<Arguments> = violation.arguments.iter().cloned().collect();
        let all = [&first, self.arguments].concat();
        let mut program = self.program.clone();
        for arguments in [first, all] {
            if test(&program, &arguments).is_some() {
                program = reduce(program, |candidate| test(candidate, &arguments).is_some());
                violation = test(&program, &arguments).unwrap_or(violation);
            }
        }
        (program, violation)
    }
}

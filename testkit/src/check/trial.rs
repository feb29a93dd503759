//! A program with the arguments to try it on, and what comes of trying it.

use std::sync::LazyLock;

use firth_irgraph::{Entity, Program, Scalar};

use super::arguments::{Arguments, parameter_modes};
use super::behaviour::{Behaviour, Ending};
use super::summary::Summary;
use super::violation::Violation;
use crate::generate;
use crate::reduce::reduce;
use firth_interpreter::{Interpreter, Library, Options};

/// A run of an input that takes more steps than this is void.
pub(crate) const MAX_STEPS: u64 = 200_000;
const MAX_MEMORY: u64 = 1 << 24;
/// In how many random orders, each with other choices, an input must behave alike before a pass is blamed for a difference.
const CONFIRMING_SHUFFLES: u64 = 8;

static LIBRARY: LazyLock<Library> = LazyLock::new(generate::library);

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
    let mut options = Options::default();
    options.max_steps = max_steps;
    options.max_memory = MAX_MEMORY;
    options.shuffle = shuffle;
    options.follow_placement = shuffle.is_some();
    options.record_events = true;
    options.check_alias_tags = true;
    options.resume_debug_traps = true;
    options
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
        let mut summary = Summary::of_one_case(self.arguments.len() as u64);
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

    /// Whether a run comes out the same in other orders of its blocks, and with other addresses, frozen bits and
    /// answers to queries. Reduction can make it depend on these, and no pass is to blame for choosing differently.
    pub fn is_reliable(self, reference: &Reference) -> bool {
        (0..CONFIRMING_SHUFFLES).all(|seed| {
            let mut options = options(MAX_STEPS, Some(seed));
            options.choices = Some(seed);
            let Ok((mut interpreter, entry)) = self.load(options) else { return false };
            let other = Behaviour::of(&mut interpreter, entry, &reference.arguments);
            reference.behaviour.difference(&other).is_none()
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

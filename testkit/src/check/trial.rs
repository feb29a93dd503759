//! A program with the arguments to try it on, and what comes of trying it.

use firth_interpreter::{Counts, Interpreter, Library, Options};
use firth_irgraph::{Entity, Program, Scalar};

use super::arguments::{Arguments, parameter_modes};
use super::behaviour::{Behaviour, Ending};
use super::summary::Summary;
use super::violation::Violation;
use crate::reduce::reduce;

const MAX_MEMORY: u64 = 1 << 24;
/// In how many random orders, each with other choices, an input must behave alike before a pass is blamed for a difference.
const CONFIRMING_SHUFFLES: u32 = 8;
/// In the first of those runs objects lie so many bytes further apart, and in each later one twice as many.
const FIRST_EXTRA_GAP: u32 = 48;

/// What all runs of a check share.
#[derive(Debug)]
pub(crate) struct Setting {
    pub library: Library,
    /// A run of an input that takes more steps than this is void.
    pub max_steps: u64,
    /// Unlike generated ones, they are not defined for all arguments.
    pub has_own_programs: bool,
}

/// A defined run of an input.
#[derive(Clone, Debug)]
pub(crate) struct Reference {
    pub arguments: Arguments,
    pub behaviour: Behaviour,
    pub counts: Counts,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Trial<'a> {
    pub program: &'a Program,
    pub entry: &'a str,
    pub arguments: &'a [Arguments],
    pub setting: &'a Setting,
}

pub(crate) fn options(max_steps: u64, shuffle: Option<u64>) -> Options {
    let mut options = Options::default();
    options.max_steps = max_steps;
    options.max_memory = MAX_MEMORY;
    options.shuffle = shuffle;
    options.follow_placement = shuffle.is_some();
    options.record_events = true;
    options.check_alias_tags = true;
    options.check_no_alias = true;
    options.resume_debug_traps = true;
    options
}

impl<'a> Trial<'a> {
    /// An interpreter and the entry, or how every run ends if the program cannot be called on the arguments.
    pub fn load(self, options: Options) -> Result<(Interpreter<'a>, Entity), Ending> {
        let fits = |entry: Entity, list: &Arguments| {
            self.entry == "main" || parameter_modes(self.program, entry).eq(list.iter().map(Scalar::mode))
        };
        let entry = self.program.find(self.entry).filter(|&entry| {
            self.program.graph(entry).is_some() && self.arguments.iter().all(|list| fits(entry, list))
        });
        let entry = entry.ok_or_else(|| Ending::Fails(format!("no `{}` takes the arguments", self.entry)))?;
        let interpreter = Interpreter::new(self.program, &self.setting.library, options);
        Ok((interpreter.map_err(|halt| Ending::Fails(halt.to_string()))?, entry))
    }

    /// The runs that are defined, and a summary that counts the others as void.
    pub fn references(self) -> (Vec<Reference>, Summary) {
        let mut summary = Summary::of_one_case(self.arguments.len() as u64);
        let mut references = Vec::new();
        let mut note_void = |ending: &Ending| {
            summary.first_void_cause.get_or_insert_with(|| ending.to_string().into());
        };
        match self.load(options(self.setting.max_steps, None)) {
            Ok((mut interpreter, entry)) => {
                for arguments in self.arguments {
                    let behaviour = Behaviour::of(&mut interpreter, entry, arguments);
                    if behaviour.is_defined() {
                        let counts = interpreter.counts();
                        references.push(Reference { arguments: arguments.clone(), behaviour, counts });
                    } else {
                        note_void(&behaviour.ending);
                    }
                }
            }
            Err(ending) => note_void(&ending),
        }
        references.iter().for_each(|reference| summary.count_nodes(&reference.counts));
        summary.void_runs = summary.runs - references.len() as u64;
        (references, summary)
    }

    /// What a run does, less the addresses that it leaves in globals, if that comes out the same in other orders of its
    /// blocks, and with other addresses, frozen bits and answers to queries. A user's program may depend on these, and
    /// reduction can make any program do so. No pass is to blame for choosing differently.
    pub fn reliable_part(self, reference: &Reference) -> Option<Behaviour> {
        let mut others = Vec::new();
        for seed in 0..CONFIRMING_SHUFFLES {
            let mut options = options(self.setting.max_steps, Some(seed.into()));
            options.choices = Some(seed.into());
            options.extra_gap = FIRST_EXTRA_GAP << seed;
            let (mut interpreter, entry) = self.load(options).ok()?;
            let other = Behaviour::of(&mut interpreter, entry, &reference.arguments);
            others.push(Some(other).filter(Behaviour::is_defined)?);
        }
        let mut part = reference.behaviour.clone();
        part.forget_addresses(&others, usize::from(self.program.data_layout().pointer_bits / 8));
        others.iter().all(|other| part.difference(other).is_none()).then_some(part)
    }

    /// Whether some run is one on which a pass could be blamed. If not, says what is wrong with the runs.
    ///
    /// It is also wrong if the library lacks a function, since the runs that happen to avoid its call say little.
    pub fn check_runnable(self) -> Result<(), String> {
        let loaded = self.load(options(self.setting.max_steps, None));
        let (mut interpreter, entry) = loaded.map_err(|ending| format!("it {ending}"))?;
        let (mut is_runnable, mut obstacle) = (false, None);
        for arguments in self.arguments {
            let behaviour = Behaviour::of(&mut interpreter, entry, arguments);
            match &behaviour.ending {
                ending @ Ending::Unsupported(_) => return Err(format!("it {ending}")),
                ending @ Ending::Fails(_) => _ = obstacle.get_or_insert_with(|| format!("it {ending}")),
                _ if is_runnable => {}
                _ => {
                    let reference =
                        Reference { arguments: arguments.clone(), behaviour, counts: Counts::default() };
                    is_runnable = self.reliable_part(&reference).is_some();
                }
            }
        }
        let unreliable =
            || "what it does depends on addresses, or on another choice that a pass may make".into();
        if is_runnable { Ok(()) } else { Err(obstacle.unwrap_or_else(unreliable)) }
    }

    /// A small program that breaks the same invariant, and how it does.
    pub fn minimise(
        self,
        mut violation: Violation,
        test: impl Fn(Trial) -> Option<Violation>,
    ) -> (Program, Violation) {
        let invariant = violation.invariant;
        let test = |program: &Program, arguments: &[Arguments]| {
            test(Trial { program, arguments, ..self }).filter(|found| found.invariant == invariant)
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

//! Where the programs of a check come from: the built-in generator, or the user's own programs and generator.

mod caller;
mod variants;

use std::fmt;
use std::sync::Arc;

use firth_analysis::verify_program;
use firth_interpreter::Library;
use firth_irgraph::{Entity, Program};

use crate::check::sample::Sample;
use crate::check::trial::Setting;
use crate::generate::{self, Case, Features};
use crate::random::Dice;

/// Makes the program of a seed, or says why it cannot.
pub type Generator = Arc<dyn Fn(u64) -> Result<Program, String> + Send + Sync>;

/// The programs to test on, and what they need in order to run. By default they are [generated](crate::generate).
///
/// A program of your own is run from `main` and from each function that other modules can call, in turn. A parameter
/// that is an address gets a buffer, which others may share unless it is `no_alias`. Functions with
/// [`no_optimise`](firth_irgraph::Function::no_optimise) count as library code, and are neither called directly nor varied.
#[derive(Clone)]
#[non_exhaustive]
pub struct Inputs {
    /// They are tested first as they are, and then with a few random edits each.
    pub programs: Vec<Program>,
    /// Its programs are tested as they are. If there are `programs` too, it gets the odd seeds.
    pub generator: Option<Generator>,
    /// What the programs call without defining it. The default is the C library.
    pub library: Library,
    /// A run that takes more steps is void. The default is 200,000.
    pub max_steps: u64,
}

impl Default for Inputs {
    fn default() -> Self {
        Self { programs: Vec::new(), generator: None, library: Library::default(), max_steps: 200_000 }
    }
}

impl Inputs {
    /// Whether all programs come from the built-in generator.
    pub fn are_built_in(&self) -> bool {
        self.programs.is_empty() && self.generator.is_none()
    }
}

impl fmt::Debug for Inputs {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Inputs").field("programs", &self.programs.len()).finish_non_exhaustive()
    }
}

/// Gives the sample of each seed.
pub(crate) struct Supply<'a> {
    inputs: &'a Inputs,
    features: &'a Features,
    setting: Arc<Setting>,
    runs: usize,
    /// The user's programs, once for each function from which a run can be compared.
    entries: Vec<(&'a Program, Entity)>,
}

impl<'a> Supply<'a> {
    /// It is an error if one of the user's programs cannot be run at all, since nothing would be learnt from it.
    pub fn new(inputs: &'a Inputs, features: &'a Features, runs: usize) -> Result<Self, String> {
        let library = generate::with_observers(inputs.library.clone());
        let setting = Arc::new(Setting {
            library,
            max_steps: inputs.max_steps,
            has_own_programs: !inputs.are_built_in(),
        });
        let mut supply = Self { inputs, features, setting, runs, entries: Vec::new() };
        for (index, program) in inputs.programs.iter().enumerate() {
            let functions = supply.runnable_entries(program);
            let count = inputs.programs.len();
            let functions = functions.map_err(|cause| match count {
                1 => format!("the program {cause}"),
                _ => format!("program {} of {count} {cause}", index + 1),
            })?;
            supply.entries.extend(functions.into_iter().map(|function| (program, function)));
        }
        Ok(supply)
    }

    fn runnable_entries(&self, program: &Program) -> Result<Vec<Entity>, String> {
        /// The data in the buffers, and the arguments, differ from seed to seed.
        const ATTEMPTS: u64 = 4;
        let (mut runnable, mut first_obstacle) = (Vec::new(), None);
        for function in entries_of(program)? {
            let attempt = |seed| self.calling(program.clone(), function, seed).trial().check_runnable();
            match (1..ATTEMPTS).fold(attempt(0), |outcome, seed| outcome.or_else(|_| attempt(seed))) {
                Ok(()) => runnable.push(function),
                Err(cause) => {
                    first_obstacle.get_or_insert(format!("from `{}`, {cause}", program.name(function)));
                }
            }
        }
        match first_obstacle {
            Some(obstacle) if runnable.is_empty() => Err(format!("cannot be tested: {obstacle}")),
            _ => Ok(runnable),
        }
    }

    fn calling(&self, mut program: Program, function: Entity, seed: u64) -> Sample {
        let entry = caller::add(&mut program, function, &mut Dice::for_purpose(seed, "buffers"));
        Sample::new(Case { program, entry }, seed, self.runs, self.setting.clone())
    }

    pub fn sample(&self, seed: u64) -> Result<Sample, String> {
        match &self.inputs.generator {
            None if self.entries.is_empty() => {
                Ok(Sample::new(Case::from_seed(seed, self.features), seed, self.runs, self.setting.clone()))
            }
            None => Ok(self.given(seed, seed)),
            Some(_) if !self.entries.is_empty() && seed.is_multiple_of(2) => Ok(self.given(seed, seed / 2)),
            Some(generator) => {
                let program = generator(seed).map_err(|cause| format!("seed {seed}: {cause}"))?;
                let entries =
                    entries_of(&program).map_err(|cause| format!("the program of seed {seed} {cause}"))?;
                let function = Dice::for_purpose(seed, "entry").pick(&entries);
                Ok(self.calling(program, function, seed))
            }
        }
    }

    /// The entries take turns. In its first turn, each has its program as it was given.
    fn given(&self, seed: u64, turn: u64) -> Sample {
        let count = self.entries.len() as u64;
        let (program, function) = self.entries[(turn % count) as usize];
        let program = if turn < count {
            program.clone()
        } else {
            variants::variant_of(program, &mut Dice::for_purpose(seed, "edits"))
        };
        self.calling(program, function, seed)
    }

    /// The features with which the generator can shrink the samples, if it made them.
    pub fn features(&self) -> Option<&Features> {
        self.inputs.are_built_in().then_some(self.features)
    }
}

/// The functions at which to run a program. An error reads on from the program's name.
fn entries_of(program: &Program) -> Result<Vec<Entity>, String> {
    verify_program(program).map_err(|error| format!("is invalid: {error}"))?;
    let functions = program.graphs().iter().map(|graph| graph.function());
    let is_entry = |&function: &Entity| {
        let is_visible = !program.entity(function).linkage.is_local();
        caller::is_main(program, function) || (is_visible && !is_library_code(program, function))
    };
    let entries: Vec<Entity> = functions.filter(is_entry).collect();
    if entries.is_empty() {
        return Err("defines neither `main` nor a function that other modules can call".into());
    }
    Ok(entries)
}

fn is_library_code(program: &Program, function: Entity) -> bool {
    program.entity(function).as_function().is_some_and(|attributes| attributes.no_optimise)
}

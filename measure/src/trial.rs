//! One variant on one program: all that is measured of it but its time on this machine.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use firth_corpus::{Cache, Toolchain, code_bytes};
use firth_interpreter::{Counts, Interpreter, Library, Options};
use firth_irgraph::{Graph, Program, Target};
use firth_transform::Report;

use crate::behaviour::{Behaviour, standard_error};
use crate::build::{Build, Built};
use crate::error::{Cause, cause};
use crate::timing::Times;
use crate::{Coverage, Experiment, Variant};

/// A variant is in an endless loop once it has taken so many times as long as the baseline, and a little more.
pub(crate) const SLOWEST: u32 = 100;
/// That little more, in nodes.
const SPARE_NODES: u64 = 1_000_000;

/// What a program did, and how many nodes or instructions it executed for that.
#[derive(Debug)]
pub(crate) struct Run {
    behaviour: Behaviour,
    pub executed: u64,
    /// Only the interpreter knows the blocks.
    pub coverage: Option<Coverage>,
}

#[derive(Debug)]
pub(crate) struct Outcome {
    /// There are no graphs to count after LLVM's passes.
    pub nodes: Option<usize>,
    pub compile_time: Duration,
    pub code_bytes: u64,
    pub interpreted: Option<Run>,
    pub emulated: Option<Run>,
    /// Why the interpreter cannot run the baseline.
    pub halt: Option<String>,
    /// The linked program, if it is to be timed.
    pub executable: Option<PathBuf>,
    pub times: Option<Times>,
    pub report: Report,
    /// The changes of each pass that the experiment asks about and the variant runs.
    pub changes: BTreeMap<String, Coverage>,
}

pub(crate) struct Trial<'a> {
    pub experiment: &'a Experiment,
    pub name: &'a str,
    pub program: &'a Program,
    pub variant: &'a Variant,
    /// What this must behave like, unless it is the baseline itself.
    pub baseline: Option<&'a Outcome>,
    /// Where its executable goes.
    pub executable: PathBuf,
}

impl Trial<'_> {
    pub fn run(&self) -> Result<Outcome, Cause> {
        self.check_target()?;
        let scratch = tempfile::tempdir().map_err(cause)?;
        let Built { optimised, objects, time: mut compile_time, report } = Build::run(self, scratch.path())?;
        // The baseline comes first, and would alone pay for cold caches.
        for _ in u32::from(self.baseline.is_some())..self.experiment.repeats.get() {
            compile_time = compile_time.min(Build::run(self, scratch.path())?.time);
        }
        let graphs = self.variant.llvm.is_none().then_some(&optimised);
        let (interpreted, halt) = match (graphs, self.baseline.map(|baseline| &baseline.interpreted)) {
            (Some(program), None) if self.experiment.interpret => match self.interpret(program, None) {
                Ok(run) => (Some(run), None),
                Err(halt) => (None, Some(halt)),
            },
            (Some(program), Some(Some(expected))) => (Some(self.interpret(program, Some(expected))?), None),
            _ => (None, None),
        };
        let has_main = self.program.find("main").is_some_and(|main| self.program.is_defined(main));
        let (emulates, is_timed) = (has_main && self.experiment.arm, has_main && self.experiment.native);
        if emulates || is_timed {
            Toolchain::new(self.program.target()).link(&objects, &self.executable).map_err(cause)?;
        }
        Ok(Outcome {
            nodes: graphs.map(|program| program.graphs().iter().map(Graph::node_count).sum()),
            compile_time,
            code_bytes: objects.iter().map(|object| size_of_object(object)).sum::<Result<_, _>>()?,
            interpreted,
            emulated: emulates.then(|| self.emulate(scratch.path())).transpose()?,
            halt,
            executable: is_timed.then(|| self.executable.clone()),
            times: None,
            report,
            changes: self.changes()?,
        })
    }

    fn check_target(&self) -> Result<(), Cause> {
        let target = self.program.target();
        if self.experiment.arm && target != Target::Arm32 {
            return Err(format!("instructions are counted only for arm32, and the program is for {target}"));
        }
        if self.experiment.native && !Toolchain::new(target).is_native() {
            return Err(format!("the program is for {target}, so this machine cannot time it"));
        }
        Ok(())
    }

    fn changes(&self) -> Result<BTreeMap<String, Coverage>, Cause> {
        let mut changes = BTreeMap::new();
        for pass in &self.experiment.coverage {
            if self.experiment.driver.fuel.is_some() {
                return Err("the changes of a pass cannot be followed with limited fuel".into());
            }
            changes.extend(self.changes_of(pass, self.experiment.max_steps)?.map(|it| (pass.clone(), it)));
        }
        Ok(changes)
    }

    fn interpret(&self, program: &Program, expected: Option<&Run>) -> Result<Run, Cause> {
        let max_steps =
            expected.map_or(self.experiment.max_steps, |run| u64::from(SLOWEST) * run.executed + SPARE_NODES);
        let (behaviour, counts) = self.execute(program, max_steps)?;
        behaviour.compare(expected.map(|run| &run.behaviour), "in the interpreter")?;
        Ok(Run {
            behaviour,
            executed: counts.total(),
            coverage: Some(Coverage::of_program(program, &counts)),
        })
    }

    /// Runs one version of the program in the interpreter.
    pub fn execute(&self, program: &Program, max_steps: u64) -> Result<(Behaviour, Counts), Cause> {
        let (library, mut options) = (Library::default(), Options::default());
        options.max_steps = max_steps;
        let mut interpreter = Interpreter::new(program, &library, options)
            .map_err(|halt| format!("the interpreter stops: {halt}"))?;
        let arguments = self.experiment.command_line_of(self.name);
        let ended = interpreter.run_main(&arguments.iter().map(String::as_bytes).collect::<Vec<_>>());
        let said = interpreter.error_output();
        let status =
            ended.map_err(|halt| format!("the interpreter stops: {halt}{}", standard_error(said)))?;
        let behaviour = Behaviour { printed: interpreter.output().into(), said: said.into(), status };
        Ok((behaviour, interpreter.counts()))
    }

    fn emulate(&self, scratch: &Path) -> Result<Run, Cause> {
        let (arguments, cache) =
            (self.experiment.command_line_of(self.name), Cache::new(scratch.join("cache")));
        let counted = firth_corpus::run_counted(&self.executable, &arguments, &cache).map_err(cause)?;
        let behaviour =
            Behaviour { printed: counted.printed, said: counted.said.into(), status: counted.status };
        let expected = self.baseline.and_then(|baseline| baseline.emulated.as_ref());
        behaviour.compare(expected.map(|run| &run.behaviour), "under QEMU")?;
        Ok(Run { behaviour, executed: counted.instructions, coverage: None })
    }
}

fn size_of_object(object: &Path) -> Result<u64, Cause> {
    code_bytes(&fs::read(object).map_err(cause)?).ok_or_else(|| "the object file is not ELF".into())
}

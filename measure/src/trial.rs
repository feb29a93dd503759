//! One variant on one program.

use std::time::Duration;

use cpu_time::ThreadTime;
use firth_backend::Format;
use firth_corpus::{Cache, Toolchain, code_bytes};
use firth_interpreter::{Interpreter, Library, Options};
use firth_irgraph::{Graph, Program};
use firth_transform::Driver;

use crate::{Experiment, Variant};

/// A variant is in an endless loop once it has executed so many times the baseline's nodes, and a million more.
const SLOWEST: u64 = 100;
/// A differing line is quoted up to so many bytes.
const LONGEST_QUOTE: usize = 100;

/// What a program did, and how many nodes or instructions it executed for that.
#[derive(Debug)]
pub(crate) struct Run {
    printed: Vec<u8>,
    status: i32,
    pub executed: u64,
}

#[derive(Debug)]
pub(crate) struct Outcome {
    pub nodes: usize,
    pub compile_time: Duration,
    pub code_bytes: u64,
    pub interpreted: Option<Run>,
    pub emulated: Option<Run>,
    /// Why the interpreter cannot run the baseline.
    pub halt: Option<String>,
}

pub(crate) struct Trial<'a> {
    pub experiment: &'a Experiment,
    pub name: &'a str,
    pub program: &'a Program,
    pub variant: &'a Variant,
    /// What this must behave like, unless it is the baseline itself.
    pub baseline: Option<&'a Outcome>,
}

fn cause(error: impl ToString) -> String {
    error.to_string()
}

impl Run {
    fn compare(self, expected: Option<&Self>, place: &str) -> Result<Self, String> {
        let Some(expected) = expected else { return Ok(self) };
        let [ours, theirs] = [&self, expected]
            .map(|run| run.printed.split_inclusive(|&byte| byte == b'\n').map(Some).chain([None]));
        if let Some((index, lines)) = ours.zip(theirs).enumerate().find(|(_, (ours, theirs))| ours != theirs)
        {
            let [ours, theirs] = <[_; 2]>::from(lines).map(|line| match line {
                Some(line) => format!("\"{}\"", line[..line.len().min(LONGEST_QUOTE)].escape_ascii()),
                None => "nothing".into(),
            });
            return Err(format!(
                "{place}, it prints {ours} as line {}, and the baseline {theirs}",
                index + 1
            ));
        }
        if self.status != expected.status {
            return Err(format!(
                "{place}, it exits with {}, and the baseline with {}",
                self.status, expected.status
            ));
        }
        Ok(self)
    }
}

impl Trial<'_> {
    pub fn run(&self) -> Result<Outcome, String> {
        let (optimised, object, mut compile_time) = self.compile()?;
        // The baseline comes first, and would alone pay for cold caches.
        for _ in u32::from(self.baseline.is_some())..self.experiment.repeats.get() {
            compile_time = compile_time.min(self.compile()?.2);
        }
        let (interpreted, halt) = match self.baseline.map(|baseline| &baseline.interpreted) {
            None if self.experiment.interpret => match self.interpret(&optimised, None) {
                Ok(run) => (Some(run), None),
                Err(halt) => (None, Some(halt)),
            },
            Some(Some(expected)) => (Some(self.interpret(&optimised, Some(expected))?), None),
            _ => (None, None),
        };
        let has_main = optimised.find("main").is_some_and(|main| optimised.is_defined(main));
        let emulates =
            self.baseline.map_or(self.experiment.arm && has_main, |baseline| baseline.emulated.is_some());
        Ok(Outcome {
            nodes: optimised.graphs().iter().map(Graph::node_count).sum(),
            compile_time,
            code_bytes: code_bytes(&object).expect("the back end writes ELF"),
            interpreted,
            emulated: emulates.then(|| self.emulate(&object)).transpose()?,
            halt,
        })
    }

    /// The program after the passes, its object file, and the CPU time that the two took.
    fn compile(&self) -> Result<(Program, Vec<u8>, Duration), String> {
        let (driver, mut options) =
            (Driver::new(self.experiment.driver.clone()), self.variant.backend.clone());
        options.format = Format::Object;
        let mut optimised = self.program.clone();
        let began = ThreadTime::now();
        driver.run(&self.variant.pipeline, &mut optimised).map_err(cause)?;
        let (passes, copy) = (began.elapsed(), optimised.clone());
        let began = ThreadTime::now();
        let object = firth_backend::compile(copy, &options, &driver).map_err(cause)?;
        Ok((optimised, object, passes + began.elapsed()))
    }

    fn arguments(&self) -> Vec<String> {
        [self.name.to_owned()].into_iter().chain(self.experiment.arguments.iter().cloned()).collect()
    }

    fn interpret(&self, program: &Program, expected: Option<&Run>) -> Result<Run, String> {
        let (library, mut options, arguments) = (Library::default(), Options::default(), self.arguments());
        options.max_steps =
            expected.map_or(self.experiment.max_steps, |run| SLOWEST * run.executed + 1_000_000);
        let halted = |halt| format!("the interpreter stops: {halt}");
        let mut interpreter = Interpreter::new(program, &library, options).map_err(halted)?;
        let status = interpreter
            .run_main(&arguments.iter().map(String::as_bytes).collect::<Vec<_>>())
            .map_err(halted)?;
        let run =
            Run { printed: interpreter.output().into(), status, executed: interpreter.counts().total() };
        run.compare(expected, "in the interpreter")
    }

    fn emulate(&self, object: &[u8]) -> Result<Run, String> {
        let scratch = tempfile::tempdir().map_err(cause)?;
        let [file, executable, cache] =
            ["program.o", "program", "cache"].map(|name| scratch.path().join(name));
        std::fs::write(&file, object).map_err(cause)?;
        Toolchain::ARM32.link(&[file], &executable).map_err(cause)?;
        let counted =
            firth_corpus::run_counted(&executable, &self.arguments(), &Cache::new(cache)).map_err(cause)?;
        let run = Run { printed: counted.printed, status: counted.status, executed: counted.instructions };
        run.compare(self.baseline.and_then(|baseline| baseline.emulated.as_ref()), "under QEMU")
    }
}

//! `firth reduce`.

use std::collections::HashSet;
use std::fs::{self, File};
use std::hash::BuildHasher;
use std::io;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use firth_irgraph::{Graph, Program};
use firth_testkit::reduce::try_reduce;

use super::error::{Error, Result};
use super::files::Files;
use super::input::Input;
use super::output;

#[derive(Debug, clap::Args)]
pub(super) struct Reduce {
    #[command(flatten)]
    input: Input,
    /// A shell command that succeeds for an interesting program. The path replaces {}, or else is appended
    #[arg(long, value_name = "COMMAND")]
    test: String,
    /// Where the smallest program so far is kept, as .fir or .json [default: FILE, ending in .reduced.fir]
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    /// A test that takes longer has failed [default: ten times that of the input, and at least 2]
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds)]
    timeout: Option<Duration>,
}

pub(super) fn parse_seconds(text: &str) -> std::result::Result<Duration, &'static str> {
    let duration = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    duration.filter(|duration| !duration.is_zero()).ok_or("it must be a positive number")
}

impl Reduce {
    pub fn files(&self) -> Files {
        self.input.files().writing([self.destination()])
    }

    fn destination(&self) -> PathBuf {
        self.output.clone().unwrap_or_else(|| match self.input.only_file() {
            Some(file) => file.with_extension("reduced.fir"),
            None => "reduced.fir".into(),
        })
    }

    pub fn run(self) -> Result {
        let destination = self.destination();
        if destination == Path::new(output::STANDARD_OUTPUT) {
            return Err(Error::Usage(
                "OUT must be a file, because it is rewritten as the program shrinks".into(),
            ));
        }
        let is_json = output::has_extension(&destination, &["json"]);
        let render = if is_json { Program::to_json } else { Program::to_text };
        let program = self.input.load()?;
        let folder = tempfile::tempdir().map_err(|error| Error::in_file("a temporary folder", error))?;
        let mut test = Test {
            script: if self.test.contains("{}") {
                self.test.replace("{}", "\"$1\"")
            } else {
                format!("{} \"$1\"", self.test.trim_end())
            },
            candidate: folder.path().join(if is_json { "candidate.json" } else { "candidate.fir" }),
            log: folder.path().join("log"),
            timeout: self.timeout.unwrap_or(Duration::MAX),
        };

        let (text, began) = (render(&program), Instant::now());
        test.require_success(&self.input.name(), &text)?;
        test.timeout = self.timeout.unwrap_or((began.elapsed() * 10).max(Duration::from_secs(2)));
        output::write(&destination, text.as_bytes())?;

        let (before, mut tests) = (node_count(&program), 1);
        let (mut reported, mut tried) = (before, HashSet::new());
        let reduced = try_reduce(program, |candidate| {
            let text = render(candidate);
            // Different edits often give the same program, and one that was interesting does not come again.
            if !tried.insert(tried.hasher().hash_one(&text)) {
                return Ok(false);
            }
            tests += 1;
            let is_interesting = test.run(&text)?.is_some_and(|status| status.success());
            if is_interesting {
                output::write(&destination, text.as_bytes())?;
                if node_count(candidate) < reported / 4 * 3 {
                    reported = node_count(candidate);
                    output::note(format_args!("{reported} nodes after {tests} tests\n"));
                }
            }
            Result::Ok(is_interesting)
        })?;
        let (after, destination) = (node_count(&reduced), destination.display());
        output::note(format_args!("reduced {before} nodes to {after} in {tests} tests: {destination}\n"));
        Ok(())
    }
}

fn node_count(program: &Program) -> usize {
    program.graphs().iter().map(Graph::node_count).sum()
}

/// The user's command, and the files that it works with.
struct Test {
    script: String,
    candidate: PathBuf,
    /// What its latest run printed.
    log: PathBuf,
    timeout: Duration,
}

impl Test {
    fn require_success(&self, name: &str, program: &str) -> Result {
        let reason = match self.run(program)? {
            Some(status) if status.success() => return Ok(()),
            Some(status) => format!("ended with {status}"),
            None => "ran out of time".into(),
        };
        let printed = fs::read(&self.log).map_err(|error| Error::in_file(self.log.display(), error))?;
        output::note(String::from_utf8_lossy(&printed));
        Err(Error::in_file(name, format_args!("the program is not interesting: the test {reason}")))
    }

    /// How the command ends for this program, or `None` if it runs out of time.
    fn run(&self, program: &str) -> Result<Option<ExitStatus>> {
        let status = fs::write(&self.candidate, program).and_then(|()| self.supervise());
        status.map_err(|error| Error::Failed(format!("cannot run the test: {error}")))
    }

    /// Candidates often loop for ever, so nothing that the command starts may outlive it. It joins the new process
    /// group of a guard, which kills that group when its input closes: here, or when Firth itself is interrupted.
    fn supervise(&self) -> io::Result<Option<ExitStatus>> {
        let mut guard = shell("read _; kill -s KILL 0").process_group(0).stdin(Stdio::piped()).spawn()?;
        let log = File::create(&self.log)?;
        let mut command = shell(&self.script);
        command.arg(&self.candidate).stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log);
        let mut child = command.process_group(guard.id().cast_signed()).spawn()?;
        let (sender, receiver) = mpsc::channel();
        thread::spawn(move || sender.send(child.wait()));
        let status = receiver.recv_timeout(self.timeout).ok();
        // Waiting closes its input first.
        guard.wait()?;
        status.transpose()
    }
}

fn shell(script: &str) -> Command {
    let mut command = Command::new("sh");
    command.args(["-c", script, "sh"]);
    command
}

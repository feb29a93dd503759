//! Running tools and programs, and what they cost.

use std::io::{self, Read, Write};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use wait4::Wait4;

use crate::toolchain::installation_advice;

/// After so long a program is taken to be in an endless loop.
pub const PATIENCE: Duration = Duration::from_secs(300);

/// How much of a failed tool's message is kept.
const LONGEST_MESSAGE: usize = 4000;
/// How long to wait between looks at a program that has closed its output but not yet ended.
const POLLING_INTERVAL: Duration = Duration::from_micros(100);

/// Why a step failed.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A tool could not be started.
    #[error("{}", explain_missing(.0, .1))]
    Missing(String, io::Error),
    /// A tool failed, with this message.
    #[error("{0} ended with {1}\n{2}")]
    Failed(String, ExitStatus, String),
    /// A program was ended because it had run for so long.
    #[error("the program did not end within {} seconds", .0.as_secs())]
    Endless(Duration),
    /// A tool's output was not what it should be.
    #[error("{0}")]
    Unexpected(String),
    /// A file could not be read or written.
    #[error(transparent)]
    Io(#[from] io::Error),
}

/// The result of a step.
pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    /// This command could not be started.
    pub fn missing(command: &Command, cause: io::Error) -> Self {
        Self::Missing(command.get_program().display().to_string(), cause)
    }
}

fn explain_missing(program: &str, cause: &io::Error) -> String {
    match installation_advice(program) {
        Some(advice) if cause.kind() == io::ErrorKind::NotFound => format!("cannot find {program}: {advice}"),
        _ => format!("cannot run {program}: {cause}"),
    }
}

/// What one or more runs of a tool took.
#[derive(Clone, Copy, Debug, Default)]
pub struct Cost {
    /// User and system time.
    pub cpu: Duration,
    /// The most memory that any run had resident.
    pub peak_bytes: u64,
}

impl std::iter::Sum for Cost {
    fn sum<I: Iterator<Item = Self>>(runs: I) -> Self {
        runs.fold(Self::default(), |sum, run| Self {
            cpu: sum.cpu + run.cpu,
            peak_bytes: sum.peak_bytes.max(run.peak_bytes),
        })
    }
}

/// How a process ended.
#[derive(Clone, Debug)]
pub struct Ended {
    /// Its exit code, or the signal that ended it.
    pub status: ExitStatus,
    /// What it wrote to standard output.
    pub printed: Vec<u8>,
    /// What it wrote to standard error.
    pub said: Vec<u8>,
    /// The time on the clock from its start until it closed its output.
    pub elapsed: Duration,
    /// What it took, with the processes that it waited for.
    pub cost: Cost,
}

impl Ended {
    /// An error unless the command, which ended like this, succeeded.
    pub fn check(&self, command: &Command) -> Result<()> {
        check(command, self.status, &self.said)
    }
}

fn check(command: &Command, status: ExitStatus, message: &[u8]) -> Result<()> {
    if status.success() {
        return Ok(());
    }
    let message = String::from_utf8_lossy(&message[..message.len().min(LONGEST_MESSAGE)]);
    Err(Error::Failed(format!("{command:?}"), status, message.into()))
}

fn spawn(command: &mut Command, input: Stdio) -> Result<Child> {
    command.stdin(input).stdout(Stdio::piped()).stderr(Stdio::piped());
    command.spawn().map_err(|error| Error::missing(command, error))
}

/// What a command prints, if it succeeds.
pub fn output(command: &mut Command) -> Result<String> {
    let ended = command.output().map_err(|error| Error::missing(command, error))?;
    check(command, ended.status, &ended.stderr)?;
    Ok(String::from_utf8_lossy(&ended.stdout).into())
}

/// What a command prints for this input, if it succeeds.
pub fn output_for(command: &mut Command, input: &[u8]) -> Result<Vec<u8>> {
    let mut child = spawn(command, Stdio::piped())?;
    let mut pipe = child.stdin.take().expect("standard input is piped");
    let ended = thread::scope(|scope| {
        // If it stops reading, its status says why.
        scope.spawn(move || _ = pipe.write_all(input));
        child.wait_with_output()
    })?;
    check(command, ended.status, &ended.stderr)?;
    Ok(ended.stdout)
}

/// What a command costs, with the processes that it waits for, if it succeeds.
pub fn measure(command: &mut Command) -> Result<Cost> {
    let ended = finish(command, Duration::MAX)?;
    ended.check(command)?;
    Ok(ended.cost)
}

/// Runs a command without input to its end, whatever its status. It is killed if it takes longer than `patience`.
pub fn finish(command: &mut Command, patience: Duration) -> Result<Ended> {
    let began = Instant::now();
    let mut child = spawn(command, Stdio::null())?;
    let printed = read_in_background(child.stdout.take().expect("standard output is piped"));
    let said = read_in_background(child.stderr.take().expect("standard error is piped"));
    let [printed, said] = [printed, said].map(|it| it.recv_timeout(patience.saturating_sub(began.elapsed())));
    let elapsed = began.elapsed();
    if let (Ok(printed), Ok(said)) = (printed, said) {
        while began.elapsed() < patience {
            if let Some(wait4::ResUse { status, rusage }) = child.try_wait4()? {
                let cost = Cost { cpu: rusage.utime + rusage.stime, peak_bytes: rusage.maxrss };
                return Ok(Ended { status, printed: printed?, said: said?, elapsed, cost });
            }
            thread::sleep(POLLING_INTERVAL);
        }
    }
    child.kill()?;
    child.wait()?;
    Err(Error::Endless(patience))
}

fn read_in_background(mut pipe: impl Read + Send + 'static) -> mpsc::Receiver<io::Result<Vec<u8>>> {
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || {
        let mut bytes = Vec::new();
        sender.send(pipe.read_to_end(&mut bytes).map(|_| bytes))
    });
    receiver
}

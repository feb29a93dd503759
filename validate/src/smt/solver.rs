//! A solver as a process that speaks SMT-LIB. It lives for many queries, and is killed when one takes too long.

use std::io::{self, BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::thread;
use std::time::Duration;

use rustc_hash::FxHashMap;

/// What the solver is told to print after each answer, which may have any number of lines.
const END_OF_ANSWER: &str = "end-of-answer";
/// The answers to earlier scripts are forgotten once those have so many bytes.
const MAX_REMEMBERED_BYTES: usize = 1 << 24;

#[derive(Clone)]
pub(super) enum Answer {
    Unsatisfiable,
    /// With the values that were asked for.
    Satisfiable(Vec<u128>),
    /// The solver gave up, or ran out of time.
    Undecided,
}

pub(crate) struct Solver {
    command: Vec<String>,
    process: Option<Process>,
    /// Earlier queries, each with its answer and the time that it was given. One pass after another raises the same.
    remembered: FxHashMap<String, (Answer, Duration)>,
    remembered_bytes: usize,
}

/// Threads write and read, so that a solver that does neither cannot hold up the caller beyond its time limit.
struct Process {
    child: Child,
    questions: Sender<String>,
    answers: Receiver<String>,
}

impl Process {
    fn start(command: &[String]) -> io::Result<Self> {
        let (program, arguments) = command.split_first().ok_or(io::ErrorKind::InvalidInput)?;
        let mut child = Command::new(program)
            .args(arguments)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()?;
        let mut input = child.stdin.take().expect("the input is a pipe");
        let output = BufReader::new(child.stdout.take().expect("the output is a pipe"));
        let (questions, to_write) = channel::<String>();
        thread::spawn(move || to_write.iter().try_for_each(|question| input.write_all(question.as_bytes())));
        let (finished, answers) = channel();
        thread::spawn(move || {
            let mut answer = String::new();
            for line in output.lines().map_while(Result::ok) {
                if line.contains(END_OF_ANSWER) {
                    _ = finished.send(std::mem::take(&mut answer));
                } else {
                    answer += &line;
                    answer.push('\n');
                }
            }
        });
        Ok(Self { child, questions, answers })
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // It may have ended already.
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

impl Solver {
    /// The process is started by the first query.
    pub fn new(command: &[String]) -> Self {
        Self { command: command.into(), process: None, remembered: FxHashMap::default(), remembered_bytes: 0 }
    }

    /// Checks that the command runs, and tells a contradiction from a formula that can hold.
    pub fn check(&mut self) -> Result<(), String> {
        const PATIENCE: Duration = Duration::from_secs(30);
        let contradiction = self.ask("(set-logic QF_UFBV)\n(assert (= #b0 #b1))\n", &[], PATIENCE)?;
        let truth = self.ask("(set-logic QF_UFBV)\n(assert (= #b1 #b1))\n", &[], PATIENCE)?;
        match (contradiction, truth) {
            (Answer::Unsatisfiable, Answer::Satisfiable(_)) => Ok(()),
            _ => Err(self.failure("it gives wrong answers, or none")),
        }
    }

    fn failure(&self, cause: impl std::fmt::Display) -> String {
        format!("the solver `{}` cannot be used: {cause}", self.command.join(" "))
    }

    /// What the solver prints for these commands, or `None` if that takes too long.
    fn exchange(&mut self, commands: &str, limit: Duration) -> Result<Option<String>, String> {
        let process = match self.process.take() {
            Some(running) => running,
            None => Process::start(&self.command).map_err(|error| self.failure(error))?,
        };
        // If the process has ended, there will be no answer.
        _ = process.questions.send(format!("{commands}(echo \"{END_OF_ANSWER}\")\n"));
        match process.answers.recv_timeout(limit) {
            Ok(answer) => {
                self.process = Some(process);
                Ok(Some(answer))
            }
            Err(RecvTimeoutError::Timeout) => Ok(None),
            Err(RecvTimeoutError::Disconnected) => Err(self.failure("it ended without an answer")),
        }
    }

    /// Whether a script's assertions can hold, and if so with which values for the `wanted` symbols.
    pub(super) fn ask(&mut self, script: &str, wanted: &[String], limit: Duration) -> Result<Answer, String> {
        let query = format!("{script}{}", wanted.join(" "));
        match self.remembered.get(&query) {
            Some(&(Answer::Undecided, given)) if given < limit => {}
            Some((answer, _)) => return Ok(answer.clone()),
            None => {}
        }
        let answer = self.ask_process(script, wanted, limit)?;
        if self.remembered_bytes > MAX_REMEMBERED_BYTES {
            (self.remembered, self.remembered_bytes) = Default::default();
        }
        self.remembered_bytes += query.len();
        self.remembered.insert(query, (answer.clone(), limit));
        Ok(answer)
    }

    fn ask_process(&mut self, script: &str, wanted: &[String], limit: Duration) -> Result<Answer, String> {
        let Some(answer) = self.exchange(&format!("(reset)\n{script}(check-sat)\n"), limit)? else {
            return Ok(Answer::Undecided);
        };
        // Anything beside the one word, such as a complaint about a command, spoils the answer.
        match answer.trim() {
            "unsat" => Ok(Answer::Unsatisfiable),
            "unknown" => Ok(Answer::Undecided),
            "sat" if wanted.is_empty() => Ok(Answer::Satisfiable(Vec::new())),
            "sat" => {
                let model = self.exchange(&format!("(get-value ({}))\n", wanted.join(" ")), limit)?;
                Ok(Answer::Satisfiable(numbers_in(&model.unwrap_or_default())))
            }
            other => {
                Err(self.failure(format_args!("it says `{}`", other.lines().next().unwrap_or_default())))
            }
        }
    }
}

fn numbers_in(model: &str) -> Vec<u128> {
    let number = |word: &str| match word.split_at_checked(2)? {
        ("#x", digits) => u128::from_str_radix(digits, 16).ok(),
        ("#b", digits) => u128::from_str_radix(digits, 2).ok(),
        _ => None,
    };
    model.split([' ', '(', ')', '\n']).filter_map(number).collect()
}

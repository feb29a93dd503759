//! The ways in which a run ends other than by returning.

use std::fmt;

use firth_irgraph::{Name, Opcode};

/// What a run ran out of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Limit {
    /// Nodes executed.
    Steps,
    /// Calls in progress.
    CallDepth,
    /// Bytes of address space.
    Memory,
}

/// Something that has been thrown.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Exception {
    pub(crate) address: u64,
    /// The addresses of the C++ type information that catches it. There are none for what `Raise` throws.
    pub(crate) types: Vec<u64>,
}

impl Exception {
    /// What a `Raise` of this address throws.
    pub fn new(address: u64) -> Self {
        Self { address, types: Vec::new() }
    }

    /// What `Output::Thrown` gives.
    pub fn address(&self) -> u64 {
        self.address
    }
}

/// Why execution does not simply go on. A library function returns one to exit, throw or report a fault.
///
/// The strings are for people, and their wording may change.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Stop {
    /// The program exits with this status.
    #[error("the program exits with status {0}")]
    Exit(i32),
    /// The program traps or aborts.
    #[error("the program aborts")]
    Abort,
    /// An exception is in flight. As the end of a run, nothing caught it.
    #[error("an exception is not caught")]
    Throw(Exception),
    /// `longjmp` goes back to an earlier call. As the end of a run, that call's function had returned.
    #[error("a long jump has no call to return from")]
    #[non_exhaustive]
    LongJump {
        /// The address that the call was given.
        buffer: u64,
        /// What it now returns.
        value: i32,
    },
    /// Behaviour is undefined.
    #[error("undefined behaviour: {0}")]
    Undefined(String),
    /// What happens next depends on unspecified bits of the thing named.
    #[error("the outcome depends on unspecified bits in {0}")]
    Unspecified(String),
    /// A limit is reached.
    #[error("the limit on {} is reached", match .0 { Limit::Steps => "steps", Limit::CallDepth => "call depth", Limit::Memory => "memory" })]
    Limit(Limit),
    /// The interpreter cannot do this.
    #[error("{0}")]
    Unsupported(String),
}

impl Stop {
    /// Undefined behaviour of this kind.
    pub fn undefined(what: impl fmt::Display) -> Self {
        Self::Undefined(what.to_string())
    }

    /// A dependence on the unspecified bits of this thing.
    pub fn unspecified(what: impl fmt::Display) -> Self {
        Self::Unspecified(what.to_string())
    }
}

/// A node that was being executed.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Site {
    /// Its function.
    pub function: Name,
    /// Its operation.
    pub opcode: Opcode,
    /// Its number.
    pub number: u32,
    /// Its source file and line.
    pub source: Option<(Name, u32)>,
}

/// How and where a run ended without returning.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Halt {
    /// How.
    pub stop: Stop,
    /// The node, and then the calls that led to it, innermost first. A long one is cut short.
    pub backtrace: Vec<Site>,
}

impl From<Stop> for Halt {
    fn from(stop: Stop) -> Self {
        Self { stop, backtrace: Vec::new() }
    }
}

impl fmt::Display for Halt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.stop)?;
        for Site { function, opcode, number, source } in &self.backtrace {
            write!(f, "\n  at {opcode} {number} in `{function}`")?;
            source.as_ref().map_or(Ok(()), |(file, line)| write!(f, " ({file}:{line})"))?;
        }
        Ok(())
    }
}

impl std::error::Error for Halt {}

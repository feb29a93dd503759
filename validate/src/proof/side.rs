//! What a walk over a graph reports. The original's side notes it all down, and the other side must account for it.

use firth_irgraph::MemoryEffect;

use super::memory::LoopWrite;
use super::{Model, Proof};
use crate::smt::{Sort, Tag, Term};

/// Where a term turns up in a graph: a node's number, and a position among the things that are noted of that node.
/// The same place in two versions often has the same value, but that is only ever a guess.
pub(super) type Place = (u32, usize);

/// Where a walk is.
#[derive(Clone, Copy)]
pub(super) struct Point {
    /// The path condition.
    pub reach: Term,
    /// A number for the latest event so far. Equal numbers mean that the same has happened, so that the same objects
    /// exist, and that callees will answer alike.
    pub history: Term,
    /// The node's number, for guesses and messages. Nodes of an inlined callee have none.
    pub node: Option<u32>,
}

/// A plain load or store, or one end of a copy or fill.
#[derive(Clone, Copy)]
pub(super) struct Access {
    pub at: Point,
    pub address: Term,
    /// In bytes.
    pub size: Term,
    pub writes: bool,
}

/// A plain load.
#[derive(Clone, Copy)]
pub(super) struct Load {
    pub access: Access,
    pub memory: Term,
    pub sort: Sort,
    pub tag: Tag,
}

/// What the IR promises of an event. The new version must not promise more than the original.
#[derive(Clone, Default)]
pub(super) struct Promises {
    pub memory: MemoryEffect,
    pub never_returns: bool,
    pub never_throws: bool,
    pub ends: bool,
    /// The callee does not touch the caller's frame, though some of that has escaped.
    pub spares_frame: bool,
    /// The names of all that may be called.
    pub callees: Option<String>,
}

/// Something that the world outside sees, or that is not modelled further: a call, a volatile access, a return.
#[derive(Clone)]
pub(super) struct Event {
    pub at: Point,
    /// The operation, in words that do not depend on a program's handles.
    pub operation: String,
    pub operands: Vec<Term>,
    /// The memory that it can see.
    pub memory: Term,
    pub results: Vec<Sort>,
    pub promises: Promises,
    /// What its exception edge catches, if it has one.
    pub catches: Option<String>,
}

/// How an event turns out. Both versions get the same answer to the same event.
#[derive(Clone)]
pub(super) struct Answer {
    pub history: Term,
    pub memory: Term,
    pub results: Vec<Term>,
    pub returns: Term,
    /// Whether it takes its exception edge.
    pub is_caught: Term,
}

/// What a variable of a loop is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    /// This part of the walk's state: see [`State`](super::walk::State).
    State(usize),
    Phi {
        node: Option<u32>,
        /// What each iteration adds to it, if that is a constant.
        step: Option<i128>,
        /// A hash of the operations that give its next value.
        shape: u64,
    },
}

/// Something that a loop carries from one iteration to the next.
#[derive(Clone, Copy)]
pub(super) struct Carried {
    pub role: Role,
    pub first: Term,
    /// Whether anything in the loop may change it.
    pub varies: bool,
}

/// The arrival at a loop from outside.
pub(super) struct LoopEntry {
    pub at: Point,
    /// The loop around it, as [`Side::enter_loop`] numbered that.
    pub parent: Option<usize>,
    /// The parts of the state in order, and then the `Phi`s.
    pub carried: Vec<Carried>,
    /// All that it writes to shared memory, unless it has events that may write anything.
    pub writes: Option<Vec<LoopWrite>>,
}

pub(super) trait Side {
    /// Offers a term for a place. Returns the term to go on with, which has the same value wherever `reach` holds.
    fn align(&mut self, model: &mut Model, place: Place, reach: Term, term: Term) -> Term;

    /// Behaviour is undefined unless the claim holds at this point. The claim is about `subject`.
    fn require(&mut self, model: &mut Model, at: Point, claim: Term, subject: Term, what: &str) -> Proof<()>;

    /// Behaviour is undefined if the value has unspecified bits. `what` is the part that it plays.
    fn rely_on(&mut self, model: &mut Model, at: Point, value: Term, what: &str) -> Proof<()>;

    /// Behaviour is undefined unless the address and the size are specified, and the bytes lie in a live object.
    fn access(&mut self, model: &mut Model, access: Access) -> Proof<()>;

    /// As [`access`](Self::access), and gives the value.
    fn load(&mut self, model: &mut Model, load: Load) -> Proof<Term>;

    /// A call that only computes. `call` is a term for it with its arguments.
    fn pure_call(&mut self, model: &mut Model, at: Point, call: Term) -> Proof<()>;

    fn event(&mut self, model: &mut Model, event: Event) -> Proof<Answer>;

    /// Returns a number for the loop, and the value of each carried variable at the start of any one iteration.
    fn enter_loop(&mut self, model: &mut Model, entry: LoopEntry) -> Proof<(usize, Vec<Term>)>;

    /// A back edge, with the next value of each carried variable.
    fn repeat_loop(&mut self, model: &mut Model, number: usize, at: Point, next: Vec<Term>) -> Proof<()>;
}

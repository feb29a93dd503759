//! What an assigner decides: which register each value takes.

use firth_analysis::BlockId;

use super::SpillPlan;
use super::state::State;
use crate::machine::{Liveness, MachineFunction, Register, RegisterSet, Value};

/// Decides which register a value takes, each time that the [`SpillPlan`] brings one into the registers.
///
/// Firth walks the blocks in order, and asks at each definition, at each reload, for each value at the top of a join,
/// and for each value that must get out of an instruction's way. It puts fixed operands in their registers by itself,
/// and makes the copies that the answers call for. An assigner that colours the whole function at once does so in
/// [`begin`](Self::begin), and then answers from its table.
///
/// ```
/// use std::sync::Arc;
///
/// use firth_backend::machine::{Liveness, MachineFunction};
/// use firth_backend::{Assigner, Choose, Options, SpillPlan};
///
/// /// Takes the lowest free register, unless another saves a copy.
/// struct Greedy;
///
/// impl Assigner for Greedy {
///     fn begin<'a>(&'a self, _: &'a MachineFunction, _: &'a Liveness, _: &'a SpillPlan) -> Choose<'a> {
///         Box::new(|request| request.coalescing.iter().chain(request.free.iter()).next().unwrap())
///     }
/// }
///
/// let mut options = Options::default();
/// options.assigner = Some(Arc::new(Greedy));
/// ```
pub trait Assigner: Send + Sync {
    /// Looks at one function, and returns what will answer its requests.
    fn begin<'a>(
        &'a self,
        function: &'a MachineFunction,
        liveness: &'a Liveness,
        plan: &'a SpillPlan,
    ) -> Choose<'a>;
}

/// Answers each request of one function with one of its [`free`](RegisterRequest::free) registers. Any other answer
/// fails the compilation.
pub type Choose<'a> = Box<dyn FnMut(&RegisterRequest) -> Register + 'a>;

/// A value that needs a register.
#[derive(Debug)]
pub struct RegisterRequest<'a> {
    /// The value.
    pub value: Value,
    /// The block that the walk has reached.
    pub block: BlockId,
    /// The registers that it may take. There is at least one.
    pub free: RegisterSet,
    /// Those among them that would save a copy, to or from a value that it is coalesced with, or to its fixed register.
    pub coalescing: RegisterSet,
    /// Whether it lives across a call before it leaves the registers. Unless it takes a
    /// [preserved](crate::machine::RegisterFile::preserved) one, it must then move.
    pub crosses_call: bool,
    pub(super) state: &'a State,
}

impl RegisterRequest<'_> {
    /// Each value that is in a register at this point, with that register.
    pub fn occupants(&self) -> impl Iterator<Item = (Value, Register)> {
        self.state.holdings().iter().map(|held| (held.value, held.register))
    }
}

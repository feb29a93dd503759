//! Asking a user's assigner for a register, and refusing an answer that would overwrite a live value.

use super::Walk;
use super::choice::Request;
use crate::machine::{Register, RegisterSet};
use crate::regalloc::{Choose, RegisterRequest};

/// A user's assigner at work on one function.
pub(super) struct CustomChoice<'a> {
    choose: Choose<'a>,
    first_error: Option<String>,
}

impl<'a> CustomChoice<'a> {
    pub(super) fn new(choose: Choose<'a>) -> Self {
        Self { choose, first_error: None }
    }

    pub(super) fn into_first_error(self) -> Option<String> {
        self.first_error
    }
}

impl Walk<'_> {
    /// The register that the user's assigner chooses among the free ones, unless there are none. After a wrong answer
    /// the walk goes on with any, and its result is thrown away.
    pub(super) fn ask_user(&mut self, request: Request, free: RegisterSet) -> Option<Register> {
        let Request { value, preference, hints, .. } = request;
        let any_free = free.lowest()?;
        let of_affinity =
            preference.affinity.and_then(|affinity| self.join_registers[affinity.choice.index()]);
        let fixed = preference.fixed.map(|fixed| fixed.choice);
        let coalescing = free & (hints | of_affinity.into_iter().chain(fixed).collect());
        let crosses_call = preference.call_frequency > 0.0;
        let question =
            RegisterRequest { value, block: self.block, free, coalescing, crosses_call, state: &self.state };

        let custom = self.custom.as_mut().expect("there is an assigner to ask");
        let register = (custom.choose)(&question);
        if free.contains(register) {
            return Some(register);
        }
        let reason = match self.state.holder_of(register) {
            Some(holder) => format!("holds {}", holder.value),
            None => "it may not have there".to_owned(),
        };
        let block = self.block.index();
        let error = format!(
            "block {block}: the assigner gives {value} register {}, which {reason}",
            register.index()
        );
        custom.first_error.get_or_insert(error);
        Some(any_free)
    }
}

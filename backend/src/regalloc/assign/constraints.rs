//! Instructions that need or overwrite particular registers.
//!
//! Live ranges are split just before such an instruction, by one parallel copy. If a call takes its argument in `A`
//! and overwrites `A` and `B`:
//!
//! ```text
//! A: x, which is needed after the call        (A, C) = (B, A)
//! B: y, which is the argument           =>    call f(A)
//! ```

use smallvec::SmallVec;

use super::choice::Request;
use super::{Draft, Move, Transfers, Walk};
use crate::machine::{Instruction, RegisterSet, Value};
use crate::regalloc::Transfer;
use crate::regalloc::preferences::Preference;
use crate::regalloc::state::Holding;

/// A value that needs a new register at a constrained instruction.
struct Displaced {
    value: Value,
    /// Where it is, unless it is reloaded.
    held: Option<Holding>,
    preference: Preference,
}

impl Walk<'_> {
    /// Moves every value to where a constrained instruction needs it, or out of its way, in one parallel copy. The
    /// reloads are part of that copy.
    ///
    /// The state does not record a copy in a fixed register, which lasts only until the instruction. So an argument
    /// that outlives its call is copied twice if need be: to its fixed register, and to one that the call spares.
    ///
    /// `leaving` is the operands that die or are evicted at the instruction.
    pub(super) fn satisfy_constraints(
        &mut self,
        instruction: &Instruction,
        transfers: &Transfers,
        leaving: &[Value],
    ) {
        let function = self.function;
        let reserved = instruction.reserved();

        // 1. Each fixed operand goes to its register.
        let mut moves = SmallVec::<[Move; 12]>::new();
        let mut fixed_registers = RegisterSet::default();
        for operand in function.operands(instruction).iter().filter(|operand| operand.is_use()) {
            if let Some(to) = operand.fixed {
                moves.push(Move { value: operand.value, from: self.state.register_of(operand.value), to });
                fixed_registers.insert(to);
            }
        }

        // 2. A value that is needed only in its fixed register gives up its own, and so does one that is in the way.
        let displaced = self.displaced(reserved, transfers);
        // A "free" operand is one that may be in any register, and so must keep one until the instruction.
        let needs_only_fixed =
            |value| leaving.contains(&value) && !function.is_free_operand(instruction, value);
        for &value in leaving.iter().filter(|&&value| needs_only_fixed(value)) {
            self.state.remove(value);
        }
        for displaced in &displaced {
            self.state.remove(displaced.value);
        }

        // 3. Those that are still needed get a register that the instruction leaves alone.
        for Displaced { value, held, preference } in displaced {
            if !needs_only_fixed(value) {
                let is_stored = held.is_none_or(|held| held.is_stored);
                let to = self.allocate(Request {
                    forbidden: reserved,
                    is_stored,
                    ..Request::new(value, preference)
                });
                moves.push(Move { value, from: held.map(|held| held.register), to });
            }
        }

        // 4. Where the preferences have come true, nothing is left to copy.
        moves.retain(|copy| copy.from != Some(copy.to));
        if !moves.is_empty() {
            self.result.drafts.items.extend(moves.into_iter().map(Draft::Move));
            self.emit(Draft::ParallelCopy { in_use: self.state.occupied() | fixed_registers });
        }
        self.result.used |= reserved;
    }

    /// The values in these registers, and then those that are reloaded.
    fn displaced(&mut self, reserved: RegisterSet, transfers: &Transfers) -> SmallVec<[Displaced; 8]> {
        let mut displaced = SmallVec::new();
        for &held in self.state.holdings().iter().filter(|held| reserved.contains(held.register)) {
            // The sweep records no preference at a split, so that of the definition stands in.
            let preference = self.preferences.at_definition[held.value.index()];
            displaced.push(Displaced { value: held.value, held: Some(held), preference });
        }
        for &(_, transfer) in transfers {
            if let Transfer::Reload(value) = transfer {
                displaced.push(Displaced { value, held: None, preference: self.next_reload_preference() });
            }
        }
        displaced
    }
}

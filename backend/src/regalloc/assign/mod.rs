//! Register assignment on SSA form, after Braun, Mallon and Hack, "Preference-Guided Register Assignment" (2010).
//!
//! The spill plan has said which values are in registers at each point, and guarantees that a register is free
//! whenever one is needed. So any choice is correct, and the only aim here is to need few copies.
//!
//! # The walk
//!
//! The blocks are visited once, in reverse postorder, and each from top to bottom, with a [`State`] that says which
//! value each register holds.
//!
//! 1. **At the top of a block** with one predecessor, the values are where that left them. At a join, the
//!    predecessors that have been visited vote on each value's register: see [`joins`].
//! 2. **Before an ordinary instruction**, the plan's evictions free registers, and its reloads take some.
//! 3. **Before a constrained instruction**, which is one that needs or overwrites particular registers, as a call
//!    does, one parallel copy puts each operand in its fixed register and moves all other values out of the way: see
//!    [`constraints`].
//! 4. **At the instruction**, the operands that die there free their registers, and then each result takes one. Its
//!    [`Role`] says which it may take. An `EarlyDef` is LLVM's early-clobber, and shares none with a use. An `Update`
//!    is LLVM's tied operand, except that it may get another register than its use, at the price of a copy.
//!
//! Whenever a value takes a register, [`choice`] picks among the free ones by the value's
//! [`Preference`].
//!
//! # Where copies come from
//!
//! A value changes its register in three places only: in the parallel copy of step 3; when
//! [`vacate`](Walk::vacate) or [`shelter_from_calls`](Walk::shelter_from_calls) makes such a move early; and on an edge into a join that has it elsewhere.
//! The walk records the first two as [`Draft`]s. For the third it records the states at both ends of every block, and
//! [`resolve`](super::resolve) compares them.
//!
//! # Coalescing
//!
//! A block parameter and its arguments should share a register. Each argument has an *affinity* with the parameter,
//! and the parameter has a *join register*. The first of them to get a register makes that the join register, and
//! the later ones prefer it:
//!
//! ```text
//! left:   a = ...; jump join(a)      a takes any register, say B, which becomes the join register of p
//! right:  b = ...; jump join(b)      b prefers B, and gets it if it is free
//! join(p):                           both predecessors vote for B, so neither edge has a copy
//! ```
//!
//! If `p` is in turn an argument for a later join, then `a`, `b` and `p` all have their affinity with the parameter
//! there, so that the whole chain aims at one register.
//!
//! In a loop the header comes first and fixes the join registers, and the values that go round the back edge aim at
//! them. A value that merely lives through a join has an affinity with itself, which brings it back to its old
//! register when it is reloaded on one path.
//!
//! # A user's choices
//!
//! A user's [`Coalescer`](super::Coalescer) sets the affinities in place of the sweep, and hints and votes then count
//! only between the values of one group. A user's [`Assigner`](super::Assigner) takes the place of [`choice`] and of
//! the vote: see [`custom`].
//!
//! # Where it gives up
//!
//! No choice is revisited. A loop's header takes its registers before the body has been seen, and a value whose
//! preferred register is taken gets another. Either costs a copy, but does not change the spill plan.

mod choice;
mod constraints;
mod custom;
mod frameless;
mod joins;

use firth_analysis::BlockId;
use smallvec::SmallVec;

use self::choice::Request;
use self::custom::CustomChoice;
use self::frameless::frameless_blocks;
pub(crate) use self::frameless::{GREATEST_FRAMED_SHARE, MOST_SHARED};
use self::joins::Election;
use super::coalescer::Coalesced;
use super::plan::TYPICAL_ENTRY_SIZE;
use super::preferences::{Preference, Preferences};
use super::state::{Holding, State};
use super::{Choose, SpillPlan, Transfer};
use crate::machine::{Distance, Instruction, MachineFunction, NextUses, Register, RegisterSet, Role, Value};
use crate::per_block::PerBlock;

/// What happens in a block, before stack slots are known.
#[derive(Clone, Copy, Debug)]
pub(super) enum Draft {
    /// The block's next instruction runs.
    Run,
    /// The value leaves this register, and its slot may not have it yet.
    Evict(Value, Register),
    /// The value comes to this register from its slot, or is rematerialised there.
    Reload(Value, Register),
    /// A part of the next parallel copy.
    Move(Move),
    /// The moves since the last of these happen, all at once.
    ParallelCopy {
        /// The registers whose content matters afterwards. Others can serve to break a cycle of moves.
        in_use: RegisterSet,
    },
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Move {
    pub(super) value: Value,
    /// Its register, unless it is reloaded.
    pub(super) from: Option<Register>,
    pub(super) to: Register,
}

pub(super) struct Assignment {
    /// What the registers hold at the top of each block, and at its end.
    pub(super) entries: PerBlock<Holding>,
    pub(super) exits: PerBlock<Holding>,
    pub(super) drafts: PerBlock<Draft>,
    /// Parallel to the function's operands.
    pub(super) registers: Vec<Register>,
    /// Every register that is written.
    pub(super) used: RegisterSet,
}

pub(super) fn assign<'a>(
    function: &'a MachineFunction,
    next_uses: &'a NextUses,
    plan: &'a SpillPlan,
    coalesced: Option<Coalesced>,
    choose: Option<Choose<'a>>,
) -> Result<Assignment, String> {
    let mut preferences = Preferences::new(function, plan);
    if let Some(coalesced) = &coalesced {
        preferences.follow(function, plan, coalesced);
    }
    let blocks = function.block_count();
    let mut walk = Walk {
        function,
        next_uses,
        plan,
        preferences,
        coalesced,
        custom: choose.map(CustomChoice::new),
        is_frameless: frameless_blocks(function),
        result: Assignment {
            entries: PerBlock::new(blocks, TYPICAL_ENTRY_SIZE * blocks),
            exits: PerBlock::new(blocks, TYPICAL_ENTRY_SIZE * blocks),
            drafts: PerBlock::new(blocks, 2 * function.instruction_count()),
            registers: vec![Register(0); function.operands.len()],
            used: RegisterSet::default(),
        },
        join_registers: vec![None; function.value_count()],
        current_preferences: vec![Preference::default(); function.value_count()],
        block: BlockId::START,
        state: State::new(function),
        incoming: State::new(function),
        election: Election::default(),
        reloads_left: 0,
        loop_carried: RegisterSet::default(),
        awaited: RegisterSet::default(),
    };
    for block in function.flow().blocks() {
        walk.assign_block(block);
    }
    match walk.custom.and_then(CustomChoice::into_first_error) {
        Some(error) => Err(error),
        None => Ok(walk.result),
    }
}

/// The plan's transfers at one instruction, each with that instruction's position.
type Transfers = [(u32, Transfer)];

/// The registers of an instruction's uses.
#[derive(Clone, Copy, Default)]
struct UsedRegisters {
    all: RegisterSet,
    /// Those that its result had best take, as that makes the code shorter.
    in_place: RegisterSet,
}

struct Walk<'a> {
    function: &'a MachineFunction,
    next_uses: &'a NextUses,
    plan: &'a SpillPlan,
    preferences: Preferences,
    /// The groups of a user's coalescer.
    coalesced: Option<Coalesced>,
    /// A user's assigner.
    custom: Option<CustomChoice<'a>>,
    /// For each block, whether it is on a path that needs no frame so far: see [`frameless`].
    is_frameless: Vec<bool>,

    result: Assignment,
    /// For each value, the register that it had at the latest join. Before any, it is the first register that it, or
    /// a value with an affinity to it, was given.
    join_registers: Vec<Option<Register>>,
    /// For each value in a register, its preference when it got that, or at the top of the block if that is later.
    current_preferences: Vec<Preference>,

    block: BlockId,
    state: State,
    /// While a block is entered: the state at the end of a predecessor, or at the header of its loop.
    incoming: State,
    election: Election,
    /// How many of the block's reloads are still to come.
    reloads_left: usize,
    /// The registers that are occupied at the header of the innermost loop, and so must be filled again by its end.
    loop_carried: RegisterSet,
    /// The registers that would complete a pair for a value which the block has yet to define.
    awaited: RegisterSet,
}

impl Walk<'_> {
    fn assign_block(&mut self, block: BlockId) {
        self.block = block;
        self.loop_carried = RegisterSet::default();
        self.awaited = RegisterSet::default();
        self.enter_block();
        self.result.entries.set(block, self.state.holdings().iter().copied());
        let loops = &self.function.flow().loops;
        if let Some(inner) = loops.innermost(block) {
            self.loop_carried =
                self.result.entries[loops.header(inner)].iter().map(|held| held.register).collect();
        }

        let mut transfers = self.plan.transfers(block);
        self.reloads_left = self.preferences.at_reloads[block].len();
        let instructions = self.function.block(block).instructions;
        // The terminator may be tied to a comparison before it.
        let branch = instructions.iter().rposition(|instruction| !instruction.reads_flags());
        for (position, instruction) in instructions.iter().enumerate() {
            if Some(position) == branch {
                self.shelter_from_calls();
            }
            let count = transfers.iter().take_while(|&&(at, _)| at as usize == position).count();
            let (here, later) = transfers.split_at(count);
            transfers = later;
            let leaving = self.evict(instruction, here);
            if instruction.reserved().is_empty() {
                self.reload(here);
            } else {
                self.satisfy_constraints(instruction, here, &leaving);
            }
            self.assign_operands(instruction, &leaving);
        }
        self.result.drafts.close(block);
        self.result.exits.set(block, self.state.holdings().iter().copied());
    }

    /// Fills the state with the values that the plan has in registers at the top of the block.
    fn enter_block(&mut self) {
        self.state.reset(&[]);
        let values = self.plan.entry(self.block);
        for (value, &preference) in values.iter().zip(&self.preferences.at_entry[self.block]) {
            self.current_preferences[value.index()] = preference;
        }
        let &[only_predecessor] = self.function.flow().predecessors(self.block) else {
            return self.enter_join();
        };
        self.incoming.reset(&self.result.exits[only_predecessor]);
        for &value in values {
            self.state.insert(self.incoming.find(value).expect("the plan keeps it there"));
        }
    }

    fn emit(&mut self, draft: Draft) {
        self.result.drafts.items.push(draft);
    }

    /// The sweep has listed the block's reloads backwards, so they are taken from the end.
    fn next_reload_preference(&mut self) -> Preference {
        self.reloads_left -= 1;
        self.preferences.at_reloads[self.block][self.reloads_left]
    }

    /// Does the evictions at an instruction. Returns the values that it still reads, but that leave the registers
    /// as it does so: those that are evicted, and those that die.
    fn evict(&mut self, instruction: &Instruction, transfers: &Transfers) -> SmallVec<[Value; 4]> {
        let operands = self.function.operands(instruction);
        let mut leaving = SmallVec::new();
        for &(_, transfer) in transfers {
            let Transfer::Evict(value) = transfer else { continue };
            if let Some(held) = self.state.find(value)
                && !held.is_stored
            {
                self.emit(Draft::Evict(value, held.register));
            }
            if operands.iter().any(|operand| operand.value == value) {
                leaving.push(value);
            } else {
                self.state.remove(value);
            }
        }
        for (operand, &next_use) in operands.iter().zip(self.next_uses.after(instruction)) {
            if operand.is_use() && next_use == Distance::NEVER {
                leaving.push(operand.value);
            }
        }
        leaving
    }

    /// Does the reloads before an ordinary instruction.
    fn reload(&mut self, transfers: &Transfers) {
        for &(_, transfer) in transfers {
            let Transfer::Reload(value) = transfer else { continue };
            let preference = self.next_reload_preference();
            self.vacate(preference, RegisterSet::default());
            let register = self.allocate(Request { is_stored: true, ..Request::new(value, preference) });
            self.emit(Draft::Reload(value, register));
        }
    }

    /// Records the registers of the uses, frees those of `leaving`, and chooses those of the definitions.
    fn assign_operands(&mut self, instruction: &Instruction, leaving: &[Value]) {
        let uses = self.record_uses(instruction);
        for &value in leaving {
            self.state.remove(value);
        }
        self.assign_definitions(instruction, uses);
        // A result that nothing reads needs its register only during the instruction.
        let operands = self.function.operands(instruction);
        for (operand, &next_use) in operands.iter().zip(self.next_uses.after(instruction)) {
            if !operand.is_use() && next_use == Distance::NEVER {
                self.state.remove(operand.value);
            }
        }
        self.emit(Draft::Run);
    }

    fn record_uses(&mut self, instruction: &Instruction) -> UsedRegisters {
        let first_operand = instruction.operand_range().start;
        let mut uses = UsedRegisters::default();
        for (position, operand) in self.function.operands(instruction).iter().enumerate() {
            if !operand.is_use() {
                continue;
            }
            let register = operand.fixed.or_else(|| self.state.register_of(operand.value));
            let register = register.expect("the spill plan has every use in a register");
            self.result.registers[first_operand + position] = register;
            uses.all.insert(register);
            if instruction.prefers_place_of(position)
                && self.is_coalesced_with_result(instruction, operand.value)
            {
                uses.in_place.insert(register);
            }
        }
        uses
    }

    fn assign_definitions(&mut self, instruction: &Instruction, uses: UsedRegisters) {
        let operands = self.function.operands(instruction);
        // Each definition, with its index among all the operands of the function.
        let definitions = instruction.operand_range().zip(operands).filter(|(_, operand)| !operand.is_use());
        // A move before the instruction would disturb its fixed registers, or one that another result has taken.
        let may_move_others = instruction.reserved().is_empty() && definitions.clone().count() == 1;
        // Early definitions have the fewest registers to choose from, so they go first.
        let early = definitions.clone().filter(|(_, operand)| operand.role != Role::Def);
        let late = definitions.filter(|(_, operand)| operand.role == Role::Def);
        for (index, operand) in early.chain(late) {
            let preference = self.preferences.at_definition[operand.value.index()];
            if may_move_others {
                // The move comes before the instruction, so it must spare the operands, even those that die here. If
                // it moves one of them, the old register still has the value when the instruction reads it.
                self.vacate(preference, uses.all);
            }
            let mut request = Request::new(operand.value, preference);
            match operand.role {
                // It starts as a copy of the operand before it, which takes no code if they share a register.
                Role::Update => {
                    let updated = RegisterSet::only(self.result.registers[index - 1]);
                    request.forbidden = uses.all - updated;
                    if self.are_coalesced(self.function.operands[index - 1].value, operand.value) {
                        request.hints = updated;
                    }
                }
                Role::EarlyDef => request.forbidden = uses.all,
                _ => request.hints = uses.in_place,
            }
            request.forbidden |= instruction.reserved();
            self.result.registers[index] = match operand.fixed {
                Some(register) => {
                    self.current_preferences[operand.value.index()] = preference;
                    self.hold(Holding { value: operand.value, register, is_stored: false });
                    register
                }
                None => self.allocate(request),
            };
        }
    }

    /// Whether a copy between two values is to be avoided. Unless a user's coalescer decides, every one is.
    fn are_coalesced(&self, first: Value, second: Value) -> bool {
        self.coalesced.as_ref().is_none_or(|coalesced| coalesced.are_merged(first, second))
    }

    fn is_coalesced_with_result(&self, instruction: &Instruction, value: Value) -> bool {
        let mut results = self.function.operands(instruction).iter().filter(|operand| !operand.is_use());
        results.any(|result| self.are_coalesced(value, result.value))
    }

    /// Puts a value in a free register. The first that it gets is its join register, until a join decides otherwise.
    fn hold(&mut self, holding: Holding) {
        self.result.used.insert(holding.register);
        self.join_registers[holding.value.index()].get_or_insert(holding.register);
        self.state.insert(holding);
    }
}

//! The spiller of Braun and Hack, "Register Spilling and Live-Range Splitting for SSA-Form Programs" (2009):
//! Belady's rule for caches, extended from one block to a control-flow graph.
//!
//! The planner walks each block with the set of values that are in registers, the *residents*. An operand that is not
//! among them is reloaded. When there are more residents than registers, the one whose next use is furthest is
//! evicted. With two registers:
//!
//! ```text
//!                 residents afterwards
//! a = ...         a
//! b = ...         a b
//! c = ...         b c       evict a, which is needed later than b
//! d = b + c       d
//! e = d + a       e         reload a
//! ```
//!
//! [`Distance`]s reach beyond the block, and grow by much at a loop's exit, so that whatever a loop uses is nearer than
//! whatever comes after it. [`entry`] chooses the residents at the top of each block. The plan says nothing of stores,
//! nor of reloads on edges: those follow from it, in [`resolve`](super::resolve).

mod entry;

use firth_analysis::BlockId;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use self::entry::LoopDemand;
use super::{SpillPlan, Spiller, Transfer};
use crate::machine::{Class, Distance, Instruction, Liveness, MachineFunction, NextUses, Role, Value};

/// What is added to the distance of a constant that takes one instruction to rematerialise. It needs no store and
/// no load, so it is evicted before any other value that is wanted within the loop, but after those that are not.
const CHEAP_CONSTANT_HANDICAP: u32 = Distance::LOOP_EXIT.0 / 2;
/// The same for a dearer constant, which only saves the store. It counts as if it were needed after one more call.
const DEAR_CONSTANT_HANDICAP: u32 = Distance::CALL.0;

/// Half of this is still several times the registers, so a value that a live set has no room for would be spilled anyway.
const LIVE_SET_LIMIT: usize = 256;

/// The default [`Spiller`]: it evicts the value whose next use is furthest.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
#[doc(alias = "Belady")]
pub struct FurthestUse;

impl Spiller for FurthestUse {
    fn plan(&self, function: &MachineFunction, liveness: &Liveness, next_uses: &NextUses) -> SpillPlan {
        let mut planner = Planner {
            function,
            liveness,
            next_uses,
            loops: LoopDemand::of_all(function, next_uses),
            plan: SpillPlan::default(),
            admitted: FxHashMap::default(),
            residents: Class::ALL.map(|class| Vec::with_capacity(function.registers().of(class).len())),
            exits: Vec::with_capacity(function.block_count()),
            availability: vec![0.0; function.value_count()],
        };
        planner.plan_blocks();
        if function.optimise && planner.restrict_loop_headers() {
            planner.plan_blocks();
        }
        planner.plan
    }

    fn live_set_limit(&self) -> Option<usize> {
        Some(LIVE_SET_LIMIT)
    }
}

/// A value in a register.
#[derive(Clone, Copy)]
struct Resident {
    value: Value,
    /// From the top of the block. It is zero for an operand of the current instruction, which so is never evicted.
    next_use: Distance,
}

impl Resident {
    /// Values with a higher rank are evicted first.
    fn eviction_rank(self, function: &MachineFunction) -> u64 {
        let handicap = match function.recipe(self.value) {
            _ if self.next_use == Distance::NOW => 0,
            Some(recipe) if recipe.is_cheap => CHEAP_CONSTANT_HANDICAP,
            Some(_) => DEAR_CONSTANT_HANDICAP,
            None => 0,
        };
        u64::from(self.next_use.0) + u64::from(handicap)
    }
}

/// A number for each class of registers.
type PerClass = [usize; Class::ALL.len()];

struct Planner<'a> {
    function: &'a MachineFunction,
    liveness: &'a Liveness,
    next_uses: &'a NextUses,
    /// For each block that heads a loop.
    loops: Vec<LoopDemand>,
    plan: SpillPlan,
    /// For some headers of loops, the only values that may have a register there.
    admitted: FxHashMap<BlockId, Vec<Value>>,
    /// For each class.
    residents: [Vec<Resident>; Class::ALL.len()],
    /// The values in registers at the end of each block planned so far.
    exits: Vec<SmallVec<[Value; 16]>>,
    /// While a block's entry is chosen: the share of its entries on which each value is in a register.
    availability: Vec<f32>,
}

impl Planner<'_> {
    fn plan_blocks(&mut self) {
        self.plan = SpillPlan::for_blocks(self.function.block_count());
        self.exits.clear();
        for block in self.function.flow().blocks() {
            self.plan_block(block);
        }
    }

    fn plan_block(&mut self, block: BlockId) {
        self.choose_entry(block);
        self.plan.begin_block(self.residents.iter().flatten().map(|resident| resident.value));
        for (position, instruction) in self.function.block(block).instructions.iter().enumerate() {
            if instruction.reserved().is_empty() {
                self.plan_ordinary(position, instruction);
            } else {
                self.plan_constrained(block, position, instruction);
            }
        }
        self.exits.push(self.residents.iter().flatten().map(|resident| resident.value).collect());
    }

    fn residents_like(&mut self, value: Value) -> &mut Vec<Resident> {
        &mut self.residents[self.function.class(value) as usize]
    }

    fn plan_ordinary(&mut self, position: usize, instruction: &Instruction) {
        let function = self.function;
        // The registers that are left for other values while the uses are read, and once the results are written.
        let mut room_during: PerClass = Class::ALL.map(|class| function.registers().of(class).len());
        let mut room_after = room_during;
        for operand in function.operands(instruction).iter().filter(|operand| !operand.is_use()) {
            let class = function.class(operand.value) as usize;
            room_after[class] -= 1;
            if operand.role != Role::Def {
                room_during[class] -= 1;
            }
        }
        self.reload_uses(position, instruction);
        self.evict_down_to(position, room_during);
        self.advance_uses(instruction, |_| true);
        self.evict_down_to(position, room_after);
        self.define(instruction);
    }

    /// The registers that the instruction does not reserve must hold its free operands, and all that lives across it.
    fn plan_constrained(&mut self, block: BlockId, position: usize, instruction: &Instruction) {
        let function = self.function;
        let mut room: PerClass =
            Class::ALL.map(|class| (function.registers().of(class) - instruction.reserved()).len());
        for operand in function.operands(instruction) {
            if !operand.is_use() && operand.fixed.is_none() {
                room[function.class(operand.value) as usize] -= 1;
            }
        }
        self.reload_uses(position, instruction);
        // A fixed operand is read from a reserved register, so it competes for the others only by its next use.
        let is_free_use = |value| function.is_free_operand(instruction, value);
        self.advance_uses(instruction, |value| !is_free_use(value));
        if function.is_call(instruction) {
            self.drop_constants(block, position);
        }
        self.evict_down_to(position, room);
        self.advance_uses(instruction, is_free_use);
        self.define(instruction);
    }

    /// Keeping a constant across a call takes a callee-saved register, which pays only for a dear one or in a loop.
    fn drop_constants(&mut self, block: BlockId, position: usize) {
        let is_in_loop = self.function.flow().loops.depth(block) > 0;
        for residents in &mut self.residents {
            residents.retain(|&Resident { value, next_use }| {
                let Some(recipe) = self.function.recipe(value) else { return true };
                let is_worth_keeping = (is_in_loop || !recipe.is_cheap) && next_use < Distance::LOOP_EXIT;
                if !is_worth_keeping {
                    self.plan.push(position, Transfer::Evict(value));
                }
                is_worth_keeping
            });
        }
    }

    /// Makes every use resident, and safe from eviction.
    fn reload_uses(&mut self, position: usize, instruction: &Instruction) {
        for operand in self.function.operands(instruction).iter().filter(|operand| operand.is_use()) {
            let residents = self.residents_like(operand.value);
            match residents.iter_mut().find(|resident| resident.value == operand.value) {
                Some(resident) => resident.next_use = Distance::NOW,
                None => {
                    residents.push(Resident { value: operand.value, next_use: Distance::NOW });
                    self.plan.push(position, Transfer::Reload(operand.value));
                }
            }
        }
    }

    /// Gives the chosen uses their next distance, and frees the registers of those that have none.
    fn advance_uses(&mut self, instruction: &Instruction, is_chosen: impl Fn(Value) -> bool) {
        let operands = self.function.operands(instruction);
        for (operand, &next_use) in operands.iter().zip(self.next_uses.after(instruction)) {
            if !operand.is_use() || !is_chosen(operand.value) {
                continue;
            }
            let residents = self.residents_like(operand.value);
            let Some(index) = residents.iter().position(|resident| resident.value == operand.value) else {
                continue;
            };
            if next_use == Distance::NEVER {
                residents.swap_remove(index);
            } else {
                residents[index].next_use = next_use;
            }
        }
    }

    /// Makes the results resident, but for those that nothing reads.
    fn define(&mut self, instruction: &Instruction) {
        let operands = self.function.operands(instruction);
        for (operand, &next_use) in operands.iter().zip(self.next_uses.after(instruction)) {
            if !operand.is_use() && next_use != Distance::NEVER {
                self.residents_like(operand.value).push(Resident { value: operand.value, next_use });
            }
        }
    }

    /// Belady's rule.
    fn evict_down_to(&mut self, position: usize, limits: PerClass) {
        for (residents, limit) in self.residents.iter_mut().zip(limits) {
            while residents.len() > limit {
                let furthest =
                    (0..residents.len()).max_by_key(|&index| residents[index].eviction_rank(self.function));
                let evicted = residents.swap_remove(furthest.expect("there are more values than the limit"));
                self.plan.push(position, Transfer::Evict(evicted.value));
            }
        }
    }
}

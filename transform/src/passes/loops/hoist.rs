//! Loop-invariant code motion (LICM) and scalar promotion, for the operations that take memory.
//!
//! Floating nodes need no such pass, since `place-code` puts each outside the loops that it does not depend on. Loads,
//! divisions and stores are pinned, because they can fault. [`LoopMemory`] tells when they may move.

use firth_analysis::Aliases;
use firth_irgraph::{Graph, Mode, Node, Op};

use crate::loops::{Declined, Loop, LoopMemory, MAX_BLOCKS, for_each_loop};
use crate::{GraphPass, PassContext, PassError};

crate::parameters! {
    /// The pass `hoist-accesses`.
    pub(crate) struct HoistAccesses {
        /// The most places that are promoted in one loop. Each takes a register throughout.
        max_places: usize = 4;
        /// The most loads of globals that leave one loop although it may not run them.
        max_speculated: usize = 4;
        /// The most loads of one loop that become a value carried from the iteration before. Each takes a register.
        max_carried: usize = 2;
        /// The most exits of a loop in which places are promoted. Each gets a copy of the stores.
        max_exits: usize = 3;
        /// The most operations of a loop that is looked at. Each candidate is held against them all.
        max_operations: usize = 128;
        /// The most blocks of a loop that is looked at.
        max_blocks: usize = MAX_BLOCKS;
    }
}

impl GraphPass for HoistAccesses {
    fn name(&self) -> &str {
        "hoist-accesses"
    }

    fn description(&self) -> &str {
        "Moves invariant loads and divisions before their loop, and stores to an invariant address after it"
    }

    fn run(&self, graph: &mut Graph, context: &mut PassContext) -> Result<bool, PassError> {
        // Nothing here lets an address escape, so one analysis serves for all the loops.
        let mut aliases = None;
        Ok(for_each_loop(graph, context, self.max_blocks, |graph, context, body| {
            let aliases = aliases.get_or_insert_with(|| context.analysis::<Aliases>(graph));
            self.visit(graph, context, body, aliases)
        }))
    }
}

impl HoistAccesses {
    fn visit(
        &self,
        graph: &mut Graph,
        context: &mut PassContext,
        body: &Loop,
        aliases: &Aliases,
    ) -> Result<(), Declined> {
        if body.operations(graph).nth(self.max_operations).is_some() {
            return Err(Declined::TooLarge);
        }
        let memory = LoopMemory::new(graph, body, aliases)?;
        for &operation in memory.certain_operations() {
            _ = memory.hoist(graph, context, operation);
        }
        // Beside a call a value needs a callee-saved register, which a load that may not run is not worth.
        if !body.has_calls(graph) {
            let mut speculated = 0;
            for operation in body.operations(graph).collect::<Vec<_>>() {
                if speculated < self.max_speculated && memory.hoist(graph, context, operation).is_ok() {
                    speculated += 1;
                }
            }
        }
        if body.leaving().len() <= self.max_exits {
            self.promote(graph, context, &memory);
        }
        let mut carried = 0;
        for &operation in memory.certain_operations() {
            // A narrow load extends its value for nothing, which would then take an instruction.
            let is_narrow = graph.contains(operation)
                && matches!(graph.op(operation), Op::Load(access) if matches!(access.mode, Mode::Int(..32)));
            if !is_narrow && carried < self.max_carried && memory.carry(graph, context, operation).is_ok() {
                carried += 1;
            }
        }
        Ok(())
    }

    fn promote(&self, graph: &mut Graph, context: &mut PassContext, memory: &LoopMemory) {
        let is_store = |&node: &Node| matches!(graph.op(node), Op::Store(_));
        let stores: Vec<Node> = memory.certain_operations().iter().copied().filter(is_store).collect();
        for _ in 0..self.max_places {
            // The search begins anew, since an earlier store may have been waiting for a later one to leave the loop.
            if !stores.iter().any(|&store| memory.promote(graph, context, store).is_ok()) {
                break;
            }
        }
    }
}

//! Moving the step of a loop's variable up to the last use of its old value.
//!
//! The latest block for a step is the one on the edge back to the header, which then takes a jump of its own.
//! Higher up, that block is empty, and an access through the variable can make the step for nothing.

use firth_analysis::{BlockId, Frequencies, Loops};
use firth_irgraph::{Graph, Mode, Node, Op};

use super::Placer;
use crate::toolkit::operands::access_through;

/// The most links from a variable's last step back to its `Phi`.
const MAX_CHAIN: usize = 8;

/// The sum that gives a variable its next value.
#[derive(Clone, Copy)]
struct Step {
    /// The operand that has the variable's value before.
    old: Node,
    sum: Node,
}

/// A use of a variable's old value. Later blocks compare greater, and within a block so does an access.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct OldValueUse {
    block: BlockId,
    /// It is the address of an access, which may then make the step by post-increment.
    may_step: bool,
}

impl Placer<'_> {
    pub(super) fn raise_steps(&self, graph: &mut Graph, loops: &Loops, frequencies: &Frequencies) {
        let phis = loops.ids().flat_map(|id| graph.phis(self.cfg.node(loops.header(id))));
        let variables: Vec<(Node, Step)> = phis.filter_map(|phi| Some((phi, step_of(graph, phi)?))).collect();
        for (phi, step) in variables {
            if let Some(block) = self.block_for_step(graph, phi, step, loops, frequencies) {
                self.put(graph, step.sum, block);
            }
        }
    }

    fn block_for_step(
        &self,
        graph: &Graph,
        phi: Node,
        Step { old, sum: step }: Step,
        loops: &Loops,
        frequencies: &Frequencies,
    ) -> Option<BlockId> {
        let header = self.id(graph.block_of(phi));
        let current = self.id(graph.block_of(step));
        let last_use = self.last_use(graph, old, step)?;
        let block = if last_use.may_step {
            last_use.block
        } else {
            // Only emptying the block on the backedge is a gain, and the old value must be dead by then.
            let above = self.dominators.immediate(current)?;
            let is_on_backedge = self.cfg.successors(current) == [header];
            let is_as_rare =
                frequencies.block(above) <= self.options.max_step_frequency * frequencies.block(current);
            if !is_on_backedge || above < last_use.block || !is_as_rare {
                return None;
            }
            above
        };
        let is_available =
            |&operand: &Node| self.dominators.dominates(self.available_from(graph, operand), block);
        let is_in_same_loop = loops.innermost(block) == loops.innermost(header);
        (is_in_same_loop && graph.inputs(step).iter().all(is_available)).then_some(block)
    }

    /// The last use of the old value but for its step, if there are few and all come before the step.
    fn last_use(&self, graph: &Graph, old: Node, step: Node) -> Option<OldValueUse> {
        let has_post_increment = self.target.addressing_modes(Mode::Ptr).post_increment.is_some();
        let step_block = self.id(graph.block_of(step));
        let mut last = OldValueUse { block: self.id(graph.block_of(old)), may_step: false };
        for (count, demand) in self.demands(graph, old).filter(|demand| demand.edge.user != step).enumerate()
        {
            if count == self.options.max_step_uses || !self.dominators.dominates(demand.block, step_block) {
                return None;
            }
            let may_step = has_post_increment && access_through(graph, demand.edge).is_some();
            last = last.max(OldValueUse { block: demand.block, may_step });
        }
        Some(last)
    }
}

/// An input of a `Phi` that adds something to it, at once or, as in an unrolled loop, through a chain of sums.
fn step_of(graph: &Graph, phi: Node) -> Option<Step> {
    let is_sum = |node: Node| matches!(graph.op(node), Op::Add | Op::Offset);
    let comes_from_phi = |&old: &Node| {
        let mut chain = std::iter::successors(Some(old), |&link| is_sum(link).then(|| graph.input(link, 0)))
            .take(MAX_CHAIN);
        chain.any(|link| link == phi)
    };
    let mut sums = graph.inputs(phi).iter().copied().filter(|&input| is_sum(input));
    sums.find_map(|sum| Some(Step { old: graph.inputs(sum).iter().copied().find(comes_from_phi)?, sum }))
}

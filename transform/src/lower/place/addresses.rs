//! Placing addresses. An access computes its own for nothing, so it should not decide where that of other users goes.

use firth_analysis::BlockId;
use firth_irgraph::{Graph, Node, Opcode, Use};

use super::sinking::Sinking;
use super::{Demand, Placer, clone_for};
use crate::toolkit::operands::{access_through, constant_operand};

/// The constant that an `Offset` adds.
fn displacement(graph: &Graph, node: Node) -> Option<i64> {
    if graph.opcode(node) != Opcode::Offset {
        return None;
    }
    constant_operand(graph, node)?.to_i64()
}

impl Placer<'_> {
    /// Gives the accesses a copy of their address `base + constant`, and drops their demands, if other users need it
    /// in a register. Those in the latest block for the others keep the node, as does a variable that it steps.
    pub(super) fn split_off_displaced_accesses(
        &self,
        graph: &mut Graph,
        node: Node,
        demands: &mut Vec<Demand>,
    ) {
        if demands.len() < 2 {
            return;
        }
        let Some(bytes) = displacement(graph, node) else { return };
        let holds_displacement = |demand: &Demand| {
            access_through(graph, demand.edge)
                .is_some_and(|access| self.target.addressing_modes(access.mode).holds_displacement(bytes))
        };
        let others = demands.iter().copied().filter(|demand| !holds_displacement(demand));
        let is_step = others.clone().any(|demand| graph.opcode(demand.edge.user) == Opcode::Phi);
        if is_step || others.clone().next().is_none() {
            return;
        }
        let latest = self.latest(others);
        let accesses: Vec<Demand> =
            demands.extract_if(.., |demand| holds_displacement(demand) && demand.block != latest).collect();
        if !accesses.is_empty() {
            let copy = clone_for(graph, node, &accesses);
            self.put(graph, copy, self.latest(accesses.into_iter()));
        }
    }

    /// Whether the node adds a constant to an address, and the block ends in a computed goto. That is how an
    /// interpreter steps its program counter. A handler can do so in place, or as part of an access, whereas a step
    /// before the goto keeps both values live and ends in a copy.
    pub(super) fn steps_past_dispatch(&self, graph: &Graph, node: Node, block: BlockId) -> bool {
        let is_computed_goto = |end: Node| graph.opcode(end) == Opcode::IJmp;
        self.cfg.successors(block).len() > 2
            && displacement(graph, node).is_some()
            && graph.terminator(self.cfg.node(block)).is_some_and(is_computed_goto)
    }

    /// Gives the accesses in `latest` a copy of their address `base + index`, if that lets the node go somewhere rarer.
    /// The copy costs nothing, as it becomes their addressing mode. Then it drops their demands, and returns the latest
    /// block for the rest.
    pub(super) fn split_off_indexed_accesses(
        &self,
        graph: &mut Graph,
        node: Node,
        demands: &mut Vec<Demand>,
        latest: BlockId,
        sinking: &Sinking,
    ) -> Option<BlockId> {
        if demands.len() < 2
            || graph.opcode(node) != Opcode::Offset
            || constant_operand(graph, node).is_some()
        {
            return None;
        }
        let (here, rest): (Vec<Demand>, Vec<Demand>) =
            demands.iter().partition(|demand| demand.block == latest);
        if here.is_empty() || rest.is_empty() || !here.iter().all(|demand| self.can_index(graph, demand.edge))
        {
            return None;
        }
        let latest_for_rest = self.latest(rest.iter().copied());
        if !sinking.is_clearly_rarer(latest_for_rest, latest) {
            return None;
        }
        let copy = clone_for(graph, node, &here);
        self.put(graph, copy, latest);
        *demands = rest;
        Some(latest_for_rest)
    }

    /// Whether the use is the address of an access that can add a scaled index to its base.
    fn can_index(&self, graph: &Graph, edge: Use) -> bool {
        access_through(graph, edge)
            .is_some_and(|access| self.target.addressing_modes(access.mode).has_scaled_index())
    }
}

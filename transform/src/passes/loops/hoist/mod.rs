//! Loop-invariant code motion (LICM) for the operations that take memory.
//!
//! Floating nodes need no such pass, since `place-code` puts each outside the loops that it does not depend on. Loads,
//! divisions and stores are pinned, because they can fault. This pass moves an invariant load or division into the
//! preheader, and [`promote`] moves the stores to an invariant address to the exits.
//!
//! ```text
//!                                   %step = Load @step
//! loop:                             loop:
//!   %step = Load @step       =>       Store %p, %step
//!   Store %p, %step
//! ```
//!
//! Only an operation that is certain to run once the loop is entered moves, so no path gains a fault or a store. A
//! load also needs that no operation of the loop may clobber it. Seen from the load in some iteration, all those that
//! it moves above come before it, so alias tags count.

mod promote;

use firth_analysis::{Aliases, LoadedBytes};
use firth_irgraph::{Graph, Mode, Node, Op, Output};

use super::body::{Body, is_quiet, operations_in};
use super::nest::Nest;
use crate::toolkit::memory::{address_of, previous_operation, set_memory_input};
use crate::{GraphPass, PassContext, PassError};

/// Each candidate is held against every operation of its loop, so loops with more are left alone.
const MAX_OPERATIONS: usize = 128;

/// The pass `hoist-accesses`.
pub(crate) struct HoistAccesses;

impl GraphPass for HoistAccesses {
    fn name(&self) -> &str {
        "hoist-accesses"
    }

    fn description(&self) -> &str {
        "Moves invariant loads and divisions before their loop, and stores to an invariant address after it"
    }

    fn run(&self, graph: &mut Graph, context: &mut PassContext) -> Result<bool, PassError> {
        Ok(Nest::in_rounds(graph, context, round))
    }
}

/// Works on the loops from the inside out, and tells whether any must wait for another round.
fn round(graph: &mut Graph, context: &mut PassContext, nest: &Nest) -> bool {
    let aliases = context.analysis::<Aliases>(graph);
    // The analyses do not know the blocks that a change adds to the loops around it.
    let mut outdated = vec![false; nest.loops.len()];
    for id in nest.loops.ids().rev() {
        let before = graph.stamp();
        if !outdated[id.index()]
            && let Some(body) = nest.body(graph, id)
            && let Some(memory_phi) = body.memory_phi(graph)
            && body.operations(graph).nth(MAX_OPERATIONS).is_none()
        {
            Hoister { body: &body, aliases: &aliases, memory_phi }.run(graph, context);
        }
        if let Some(parent) = nest.loops.parent(id) {
            outdated[parent.index()] |= outdated[id.index()] || graph.stamp() != before;
        }
    }
    outdated.contains(&true)
}

/// The pass at work on one loop.
struct Hoister<'a> {
    body: &'a Body<'a>,
    aliases: &'a Aliases,
    /// The header's `Phi` of memory.
    memory_phi: Node,
}

impl Hoister<'_> {
    fn run(&self, graph: &mut Graph, context: &mut PassContext) {
        let mut stores = Vec::new();
        for node in self.certain_operations(graph) {
            match graph.op(node) {
                Op::Div(_) | Op::Mod(_) => {
                    let [_memory, left, right] = graph.operands(node);
                    let is_invariant =
                        self.body.is_invariant(graph, left) && self.body.is_invariant(graph, right);
                    if is_invariant && context.permit("divisions") {
                        self.hoist(graph, node);
                    }
                }
                Op::Load(_) if self.is_invariant_load(graph, node) && context.permit("loads") => {
                    self.hoist(graph, node);
                }
                Op::Store(_) if self.body.is_invariant(graph, address_of(graph, node)) => stores.push(node),
                _ => {}
            }
        }
        self.promote_all(graph, context, &stores);
    }

    /// The operations that run, in order, before anything can keep the first iteration from going on.
    fn certain_operations(&self, graph: &Graph) -> Vec<Node> {
        let mut certain = Vec::new();
        for block in self.body.certain_blocks(graph) {
            let mut ranked: Vec<(u32, Node)> = operations_in(graph, block)
                .filter_map(|node| Some((quiet_rank(graph, node)?, node)))
                .collect();
            ranked.sort_by_key(|&(rank, _)| rank);
            certain.extend(ranked.into_iter().map(|(_, node)| node));
        }
        certain
    }

    fn is_invariant_load(&self, graph: &Graph, load: Node) -> bool {
        if !self.body.is_invariant(graph, address_of(graph, load)) {
            return false;
        }
        let declarations = self.body.nest.declarations;
        let loaded = LoadedBytes::of(declarations, graph, load).expect("it is a load");
        !self.body.operations(graph).any(|node| self.aliases.may_clobber(declarations, graph, node, &loaded))
    }

    /// Makes an operation the last before the loop.
    fn hoist(&self, graph: &mut Graph, node: Node) {
        let preheader = self.body.preheader(graph);
        // Take it out of the loop's memory chain.
        let memory_after = graph.proj(node, Output::Memory, Mode::Memory);
        graph.replace_uses(memory_after, graph.memory_input(node));
        // Put it into the chain that enters the loop.
        graph.set_block(node, Some(preheader));
        let memory_on_entry = graph.input(self.memory_phi, self.body.entry());
        set_memory_input(graph, node, memory_on_entry);
        graph.set_input(self.memory_phi, self.body.entry(), memory_after);
    }
}

/// The place of an operation in its block's memory chain, if it and all those before it there are quiet.
fn quiet_rank(graph: &Graph, operation: Node) -> Option<u32> {
    let block = graph.block(operation);
    let mut rank = 0;
    let mut node = operation;
    while graph.block(node) == block && *graph.op(node) != Op::Phi {
        if !is_quiet(graph, node) {
            return None;
        }
        rank += 1;
        node = previous_operation(graph, node);
    }
    Some(rank)
}

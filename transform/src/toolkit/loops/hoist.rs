//! Loop-invariant code motion (LICM) for the operations that take memory.
//!
//! ```text
//!                                   %step = Load @step
//! loop:                             loop:
//!   %step = Load @step       =>       Store %p, %step
//!   Store %p, %step
//! ```
//!
//! Only an operation that is certain to run once the loop is entered moves, or else a load within a global, so no path
//! gains a fault or a store. A load also needs that no operation of the loop may clobber it. Seen from the load in some
//! iteration, all those that it moves above come before it, so alias tags count.

use firth_analysis::{Aliases, Footprint, LoadedBytes};
use firth_irgraph::{Declarations, Graph, Linkage, Mode, Node, Op, Output, Symbol};

use super::body::{is_quiet, operations_in};
use super::declined::permit;
use super::{Declined, Loop};
use crate::PassContext;
use crate::toolkit::memory::{previous_operation, set_memory_input};

/// The chain of memory through one loop, out of which operations can be [hoisted](Self::hoist) and
/// [promoted](Self::promote), one after another. Each is held against every other operation of the loop.
#[derive(Debug)]
pub struct LoopMemory<'a> {
    pub(super) body: &'a Loop<'a>,
    pub(super) aliases: &'a Aliases,
    /// The header's `Phi` of memory.
    pub(super) memory_phi: Node,
    certain: Vec<Node>,
}

impl<'a> LoopMemory<'a> {
    /// It declines unless all memory enters the loop through one `Phi`.
    pub fn new(graph: &Graph, body: &'a Loop<'a>, aliases: &'a Aliases) -> Result<Self, Declined> {
        let memory_phi = body.memory_phi(graph).ok_or(Declined::OpaqueMemory)?;
        let mut certain = Vec::new();
        for block in body.certain_blocks(graph) {
            let mut ranked: Vec<(u32, Node)> = operations_in(graph, block)
                .filter_map(|node| Some((quiet_rank(graph, node)?, node)))
                .collect();
            ranked.sort_by_key(|&(rank, _)| rank);
            certain.extend(ranked.into_iter().map(|(_, node)| node));
        }
        Ok(Self { body, aliases, memory_phi, certain })
    }

    /// The operations that ran, in order, before anything could keep the first iteration from going on. Those that have
    /// been hoisted or promoted since are still listed.
    pub fn certain_operations(&self) -> &[Node] {
        &self.certain
    }

    /// Moves an invariant load or division to just before the loop.
    pub fn hoist(
        &self,
        graph: &mut Graph,
        context: &mut PassContext,
        operation: Node,
    ) -> Result<(), Declined> {
        let is_movable =
            graph.contains(operation) && matches!(graph.op(operation), Op::Load(_) | Op::Div(_) | Op::Mod(_));
        if !is_movable || !is_quiet(graph, operation) || !self.body.holds(graph, operation) {
            return Err(Declined::UnfitNode);
        }
        let operands = &graph.inputs(operation)[1..];
        if !operands.iter().all(|&operand| self.body.is_invariant(graph, operand)) {
            return Err(Declined::NotInvariant);
        }
        let declarations = self.body.nest.declarations;
        let is_certain = self.certain.contains(&operation);
        if !is_certain && !cannot_fault(declarations, graph, operation) {
            return Err(Declined::NotCertain);
        }
        if let Some(loaded) = LoadedBytes::of(declarations, graph, operation) {
            let may_clobber = |other| self.aliases.may_clobber(declarations, graph, other, &loaded);
            if self.body.operations(graph).any(may_clobber) {
                return Err(Declined::MayAlias);
            }
            permit(context, "loads")?;
        } else {
            permit(context, "divisions")?;
        }
        if !is_certain && let Op::Load(mut access) = *graph.op(operation) {
            // Where the load did not run, the bytes may hold another type.
            access.tag = None;
            graph.set_op(operation, Op::Load(access), Mode::Tuple);
        }
        self.move_before_loop(graph, operation);
        Ok(())
    }

    /// Makes an operation the last before the loop.
    pub(super) fn move_before_loop(&self, graph: &mut Graph, node: Node) {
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

/// Whether the node is a load of bytes that lie within a global, which is there and is aligned as the load says.
fn cannot_fault(declarations: &Declarations, graph: &Graph, node: Node) -> bool {
    let (Op::Load(access), Some(bytes)) = (graph.op(node), Footprint::of(declarations, graph, node)) else {
        return false;
    };
    let Op::SymConst(Symbol::Address(entity)) = *graph.op(bytes.base) else { return false };
    let data = declarations.entity(entity);
    let (Some(global), Some(layout)) = (data.as_global(), declarations.types().layout(data.ty)) else {
        return false;
    };
    let (Ok(offset), Some(size)) = (u64::try_from(bytes.offset), bytes.size) else { return false };
    let is_aligned = access.align <= data.align.unwrap_or(layout.align) && offset % access.align.bytes() == 0;
    let may_be_absent = data.linkage == Linkage::Weak && global.initialiser.is_none();
    !may_be_absent && is_aligned && offset + size <= layout.size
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

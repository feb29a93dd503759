//! Partial redundancy elimination (PRE) for a load that reads what the iteration before has stored.
//!
//! ```text
//!                                          last = a[0];
//! do a[i] += a[i - 1];              =>     do last = a[i] += last;
//! while (++i != n);                        while (++i != n);
//! ```
//!
//! The load is redundant on the backedge, so it moves to the edge that enters the loop, and a `Phi` takes its place. Two
//! searches along the chain of memory show that this is right. From the load back to the header, nothing may write its
//! bytes. From the backedge on, every path must come to one store of those bytes before anything else may write them.

use firth_analysis::{Affine, Footprint, LoadedBytes};
use firth_irgraph::{Graph, Mode, Node, Op, Output};

use super::declined::permit;
use super::formulas::{self, base_of};
use super::{Declined, LoopMemory};
use crate::PassContext;
use crate::toolkit::memory::{address_of, stored_value};

/// Accesses that are further apart are not compared, so that their distance cannot wrap.
const MAX_DISTANCE: u64 = 1 << 30;

/// A load whose address is affine.
struct Reader {
    mode: Mode,
    address: Affine,
    bytes: LoadedBytes,
}

/// What an earlier operation does to the bytes of a load.
#[derive(PartialEq, Eq)]
enum Effect {
    None,
    StoresThem,
    MayWriteThem,
}

impl LoopMemory<'_> {
    /// Replaces a load in an innermost loop by a `Phi` of what the iteration before has stored there. The load must be
    /// certain to run, and that of the first iteration moves before the loop.
    pub fn carry(&self, graph: &mut Graph, context: &mut PassContext, load: Node) -> Result<(), Declined> {
        let body = self.body;
        if !graph.contains(load) || !body.holds(graph, load) || !body.children().is_empty() {
            return Err(Declined::UnfitNode);
        }
        let (Op::Load(access), Some(value)) = (graph.op(load), graph.find_proj(load, Output::Value(0)))
        else {
            return Err(Declined::UnfitNode);
        };
        if !self.certain_operations().contains(&load) {
            return Err(Declined::NotCertain);
        }
        let backedge = body.backedge(graph).ok_or(Declined::SeveralBackedges)?;
        let address = body.affine(graph, address_of(graph, load)).ok_or(Declined::NotInvariant)?;
        let bytes = LoadedBytes::of(body.nest.declarations, graph, load).expect("it is a load");
        let reader = Reader { mode: access.mode, address, bytes };
        if !reader.mode.is_scalar() || base_of(graph, &reader.address.start).is_none() {
            return Err(Declined::UnfitNode);
        }
        let [store] = self.last_writers(graph, graph.input(self.memory_phi, backedge), &reader, 1)?[..]
        else {
            return Err(Declined::MayAlias);
        };
        if store == self.memory_phi
            || self.last_writers(graph, graph.memory_input(load), &reader, 0)? != [self.memory_phi]
        {
            return Err(Declined::MayAlias);
        }
        permit(context, "carried loads")?;

        let phi = graph.pinned(body.header(), Op::Phi, reader.mode, &[]);
        graph.replace_uses(value, phi);
        let mut inputs = [value; 2];
        inputs[backedge] = stored_value(graph, store);
        graph.set_inputs(phi, &inputs);
        let first_address = formulas::value(graph, &reader.address.start, Mode::Ptr);
        graph.set_inputs(load, &[graph.memory_input(load), first_address]);
        self.move_before_loop(graph, load);
        Ok(())
    }

    /// Where the paths back from a state of memory end: at a store of the bytes that the load reads so many iterations
    /// later, or at the header's `Phi`.
    fn last_writers(
        &self,
        graph: &Graph,
        state: Node,
        reader: &Reader,
        later: i64,
    ) -> Result<Vec<Node>, Declined> {
        let (mut pending, mut seen, mut ends) = (vec![state], Vec::new(), Vec::new());
        while let Some(state) = pending.pop() {
            let node = graph.skip_proj(state);
            if seen.contains(&node) {
                continue;
            }
            seen.push(node);
            match graph.op(node) {
                _ if node == self.memory_phi => ends.push(node),
                Op::Sync | Op::NoMem => return Err(Declined::OpaqueMemory),
                Op::Phi => pending.extend_from_slice(graph.inputs(node)),
                _ if !super::is_quiet(graph, node) => return Err(Declined::OpaqueMemory),
                _ => match self.effect(graph, node, reader, later) {
                    Effect::None => pending.push(graph.memory_input(node)),
                    Effect::StoresThem => ends.push(node),
                    Effect::MayWriteThem => return Err(Declined::MayAlias),
                },
            }
        }
        Ok(ends)
    }

    fn effect(&self, graph: &Graph, operation: Node, reader: &Reader, later: i64) -> Effect {
        let declarations = self.body.nest.declarations;
        if let Op::Store(access) = graph.op(operation)
            && let Some(written) = self.body.affine(graph, address_of(graph, operation))
            && written.step == reader.address.step
            && let Some(distance) =
                reader.address.start.plus(&written.step.scaled(later)).offset_from(&written.start)
            && distance.unsigned_abs() <= MAX_DISTANCE
        {
            let lower = if distance < 0 {
                Some(*reader.bytes.footprint())
            } else {
                Footprint::of(declarations, graph, operation)
            };
            return match lower.and_then(|bytes| bytes.size) {
                _ if distance == 0 && access.mode == reader.mode => Effect::StoresThem,
                Some(size) if size <= distance.unsigned_abs() => Effect::None,
                _ => Effect::MayWriteThem,
            };
        }
        // The alias analysis compares addresses within one iteration. Across two, only their objects tell.
        let may_write = if later == 0 || self.body.is_invariant(graph, reader.bytes.footprint().base) {
            self.aliases.may_clobber(declarations, graph, operation, &reader.bytes)
        } else {
            let base = base_of(graph, &reader.address.start).expect("that has been checked").value;
            let root = Footprint::new(graph, base, None).root.unwrap_or(base);
            self.aliases.may_write(declarations, graph, operation, &Footprint::new(graph, root, None))
        };
        if may_write { Effect::MayWriteThem } else { Effect::None }
    }
}

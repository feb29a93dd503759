//! A load from one of several addresses, each of which has its value available. This is what `std::min` and
//! `std::max` leave, since they return a reference. For a `Phi`, it is LLVM's phi translation.
//!
//! ```text
//! %x = Load %a;  %y = Load %b               %x = Load %a;  %y = Load %b
//! %p = Mux %less, %a, %b             =>     %least = Mux %less, %x, %y
//! %least = Load %p
//! ```

use firth_analysis::LoadedBytes;
use firth_irgraph::{Graph, Node, Op};
use smallvec::SmallVec;

use super::search::{self, AvailableValue};
use super::{Facts, build};
use crate::toolkit::branches::is_phi_of;

/// The values at each address that a load may read.
pub(super) struct Choice {
    /// The `Mux` or the `Phi` of the addresses.
    merge: Node,
    values: Vec<AvailableValue>,
}

impl Choice {
    pub(super) fn find(facts: &Facts, graph: &Graph, load: Node, loaded: LoadedBytes) -> Option<Self> {
        let merge = loaded.footprint().base;
        let value_at = |address, memory| {
            search::find_value_at(facts, graph, load, loaded.rebased(graph, address)?, memory)
        };
        let values = match (graph.op(merge), graph.inputs(merge)) {
            (Op::Mux, [_condition, addresses @ ..]) => addresses
                .iter()
                .map(|&address| value_at(address, graph.memory_input(load)))
                .collect::<Option<_>>()?,
            (Op::Phi, addresses) if addresses.len() <= facts.parameters.max_addresses => {
                let block = graph.block_of(merge);
                let memory = memory_on_entry(facts, graph, load, &loaded, block)?;
                let on_edge = |position| {
                    if is_phi_of(graph, memory, block) { graph.input(memory, position) } else { memory }
                };
                let edges = addresses.iter().enumerate();
                edges
                    .map(|(position, &address)| value_at(address, on_edge(position)))
                    .collect::<Option<_>>()?
            }
            _ => return None,
        };
        Some(Self { merge, values })
    }

    /// Returns the node that can stand for the load's value.
    pub(super) fn build(&self, graph: &mut Graph) -> Node {
        let values: SmallVec<[Node; 4]> =
            self.values.iter().map(|value| build::build_value(graph, value)).collect();
        match graph.op(self.merge) {
            Op::Mux => {
                let [condition] = graph.operands(self.merge);
                graph.mux(condition, values[0], values[1])
            }
            _ => graph.pinned(graph.block_of(self.merge), Op::Phi, graph.mode(values[0]), &values),
        }
    }
}

/// The memory at the top of a block that dominates the load, if nothing from there to the load clobbers it.
fn memory_on_entry(
    facts: &Facts,
    graph: &Graph,
    load: Node,
    loaded: &LoadedBytes,
    block: Node,
) -> Option<Node> {
    let top = facts.cfg.id(block)?;
    let mut memory = graph.memory_input(load);
    for _ in 0..facts.parameters.budget {
        let operation = graph.skip_proj(memory);
        if matches!(graph.op(operation), Op::NoMem | Op::Sync) {
            return None;
        }
        let is_after_top = facts.dominators.dominates(top, facts.cfg.id(graph.block_of(operation))?);
        if !is_after_top || is_phi_of(graph, memory, block) {
            return Some(memory);
        }
        if *graph.op(operation) == Op::Phi
            || facts.aliases.may_clobber(facts.declarations, graph, operation, loaded)
        {
            return None;
        }
        memory = graph.memory_input(operation);
    }
    None
}

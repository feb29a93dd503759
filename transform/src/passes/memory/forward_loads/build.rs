//! Making the value that a search has found for a load.
//!
//! Each join that is needed gets a `Phi` of the value beside its `Phi` of memory. Joins may form cycles, so a `Phi` is
//! first made without inputs, and gets them later. Many turn out to merge only one value, and are removed again.

use firth_irgraph::{Graph, Mode, Node, Op, Output, Scalar, Sign};
use smallvec::SmallVec;

use super::motion::Motion;
use super::search::{AvailableValue, NEAREST, Source};
use crate::toolkit::branches::block_on_edge;
use crate::toolkit::memory::{address_of, stored_value};

/// Returns the node that can stand for the load's value.
pub(super) fn build_value(graph: &mut Graph, available: &AvailableValue) -> Node {
    graph.set_current_location(graph.location(available.load));
    let mut builder =
        ValueBuilder { available, phis: vec![None; available.joins.len()], unfinished: Vec::new() };
    let value = builder.value_from(graph, available.source);
    let mut new_phis = Vec::new();
    while let Some((join, phi)) = builder.unfinished.pop() {
        let sources = &available.joins[join].sources;
        let inputs: SmallVec<[Node; 4]> =
            sources.iter().map(|&source| builder.value_from(graph, source)).collect();
        graph.set_inputs(phi, &inputs);
        new_phis.push(phi);
    }
    remove_trivial_phis(graph, new_phis, value)
}

struct ValueBuilder<'a> {
    available: &'a AvailableValue,
    /// For each join, the `Phi` of the value, once one is needed.
    phis: Vec<Option<Node>>,
    /// The `Phi`s that have no inputs yet, each after the index of its join.
    unfinished: Vec<(usize, Node)>,
}

impl ValueBuilder<'_> {
    fn value_from(&mut self, graph: &mut Graph, source: Source) -> Node {
        match source {
            Source::Access { provider, offset } => self.extract(graph, provider, offset),
            Source::Join(join) => self.phi_at(graph, join),
            Source::NewLoad(motion) => self.load_on_edge(graph, motion),
            Source::Unavailable => unreachable!("the search has found the value on every path"),
        }
    }

    fn phi_at(&mut self, graph: &mut Graph, join: usize) -> Node {
        if let Some(phi) = self.phis[join] {
            return phi;
        }
        let block = graph.block_of(self.available.joins[join].memory_phi);
        let phi = graph.pinned(block, Op::Phi, self.available.access.mode, &[]);
        self.phis[join] = Some(phi);
        self.unfinished.push((join, phi));
        phi
    }

    /// The wanted bytes, out of what a load, a store or a fill has moved. Every target has the low byte first.
    fn extract(&self, graph: &mut Graph, provider: Node, offset: u64) -> Node {
        let mode = self.available.access.mode;
        let whole = match *graph.op(provider) {
            Op::Load(access) => graph.proj(provider, Output::Value(0), access.mode),
            Op::FillMemory(_) => {
                let [_memory, _destination, byte] = graph.operands(provider);
                let byte = graph.as_i64(byte).expect("the byte is a constant") as u8;
                let size = self.available.loaded.footprint().size.expect("the fill covers it") as usize;
                graph.constant(Scalar::from_le_bytes(mode, &vec![byte; size]))
            }
            _ => stored_value(graph, provider),
        };
        match (graph.mode(whole), mode) {
            (from, to) if from == to => return whole,
            (Mode::Int(_), Mode::Int(_)) => {}
            (Mode::Ptr, _) => return graph.floating(Op::PtrToInt, mode, &[whole]),
            (_, Mode::Ptr) => return graph.floating(Op::IntToPtr, mode, &[whole]),
            _ => return graph.floating(Op::Bitcast, mode, &[whole]),
        }
        let offset_in_bits = 8 * offset as i64;
        let amount = graph.int(graph.mode(whole), offset_in_bits);
        let shifted = graph.lshr(whole, amount);
        graph.resize(shifted, mode, Sign::Unsigned)
    }

    /// Makes a copy of the load the last operation on an edge into the nearest join.
    fn load_on_edge(&self, graph: &mut Graph, Motion { position, is_speculative }: Motion) -> Node {
        let mut access = self.available.access;
        if is_speculative {
            // On a path that did not load them, the bytes may hold another type than the tag promises.
            access.tag = None;
        }
        let memory_phi = self.available.joins[NEAREST].memory_phi;
        let edge = graph.input(graph.block_of(memory_phi), position);
        let block = block_on_edge(graph, edge);
        let inputs = [graph.input(memory_phi, position), address_of(graph, self.available.load)];
        let load = graph.pinned(block, Op::Load(access), Mode::Tuple, &inputs);
        let memory = graph.new_proj(load, Output::Memory, Mode::Memory);
        graph.set_input(memory_phi, position, memory);
        graph.new_proj(load, Output::Value(0), access.mode)
    }
}

/// Removes those of the new `Phi`s that merge one value, and returns what stands for `value` then.
fn remove_trivial_phis(graph: &mut Graph, mut phis: Vec<Node>, mut value: Node) -> Node {
    // Removing one can make another trivial, so each search starts afresh.
    while let Some(position) = phis.iter().rposition(|&phi| graph.trivial_phi_value(phi).is_some()) {
        let phi = phis.swap_remove(position);
        let only = graph.trivial_phi_value(phi).expect("it was found to be trivial");
        graph.replace(phi, only);
        if value == phi {
            value = only;
        }
    }
    value
}

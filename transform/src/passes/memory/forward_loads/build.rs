//! Making the value that a search has found for a load.

use firth_irgraph::{Graph, Mode, Node, Op, Output, Scalar, Sign};
use smallvec::SmallVec;

use super::search::{Join, Search, Source};
use crate::toolkit::branches::block_on_edge;

impl Search<'_> {
    /// Makes the `Phi`s that are needed, and returns the load's value.
    pub(super) fn build(&self, graph: &mut Graph) -> Node {
        graph.set_current_location(graph.location(self.load));
        let (mut phis, mut unfinished) = (vec![None; self.joins.len()], Vec::new());
        let mut value_of = |graph: &mut Graph, source, unfinished: &mut Vec<(usize, Node)>| match source {
            Source::Join(index) => *phis[index].get_or_insert_with(|| {
                let phi = graph.pinned(graph.block_of(self.joins[index].phi), Op::Phi, self.access.mode, &[]);
                unfinished.push((index, phi));
                phi
            }),
            Source::Access(node, offset) => self.extract(graph, node, offset),
            _ => self.load_on_edge(graph),
        };
        let value = value_of(graph, self.first, &mut unfinished);
        let mut made = Vec::new();
        while let Some((index, phi)) = unfinished.pop() {
            let inputs: SmallVec<[Node; 4]> = self.joins[index]
                .sources
                .iter()
                .map(|&source| value_of(graph, source, &mut unfinished))
                .collect();
            graph.set_inputs(phi, &inputs);
            made.push(phi);
        }
        without_trivial_phis(graph, made, value)
    }

    fn extract(&self, graph: &mut Graph, node: Node, offset: u64) -> Node {
        let whole = match *graph.op(node) {
            Op::Load(access) => graph.proj(node, Output::Value(0), access.mode),
            Op::FillMemory(_) => {
                let byte = graph.as_i64(graph.input(node, 2)).expect("the byte is a constant") as u8;
                let size = self.bytes.size.expect("the fill covers it") as usize;
                graph.constant(Scalar::from_le_bytes(self.access.mode, &vec![byte; size]))
            }
            _ => graph.input(node, 2),
        };
        if graph.mode(whole) == self.access.mode {
            return whole;
        }
        let amount = graph.int(graph.mode(whole), 8 * offset as i64);
        let shifted = graph.lshr(whole, amount);
        graph.resize(shifted, self.access.mode, Sign::Unsigned)
    }

    fn load_on_edge(&self, graph: &mut Graph) -> Node {
        let Join { phi, ref sources, .. } = self.joins[0];
        let position =
            sources.iter().position(|&source| source == Source::Edge).expect("an edge lacks the value");
        let edge = graph.input(graph.block_of(phi), position);
        let mut access = self.access;
        if self.is_speculative(graph) {
            access.tag = None;
        }
        let block = block_on_edge(graph, edge);
        let load = graph.pinned(
            block,
            Op::Load(access),
            Mode::Tuple,
            &[graph.input(phi, position), graph.input(self.load, 1)],
        );
        let memory = graph.new_proj(load, Output::Memory, Mode::Memory);
        graph.set_input(phi, position, memory);
        graph.new_proj(load, Output::Value(0), self.access.mode)
    }
}

/// Removes those of the new `Phi`s that merge one value, and returns what stands for `value` then.
fn without_trivial_phis(graph: &mut Graph, mut phis: Vec<Node>, mut value: Node) -> Node {
    while let Some((index, only)) =
        (0..phis.len()).rev().find_map(|index| Some((index, graph.trivial_phi_value(phis[index])?)))
    {
        let phi = phis.swap_remove(index);
        graph.replace(phi, only);
        if value == phi {
            value = only;
        }
    }
    value
}

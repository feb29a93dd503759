//! Whether a load may move to the one edge into a join that lacks its value, and whether that pays.

use firth_analysis::{Analyses, Footprint};
use firth_irgraph::{Declarations, Graph, Node, Op, Symbol};

use super::Facts;

/// A move of a load to an edge.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Motion {
    /// The position of the edge among the inputs of the join's block, and so among those of its `Phi`s.
    pub(super) position: usize,
    /// Whether the new load may run when the old one would not have, because a branch or a call lies between them.
    pub(super) is_speculative: bool,
}

impl Motion {
    /// Whether the new load cannot fault where the old one would not have.
    pub(super) fn is_safe(self, declarations: &Declarations, graph: &Graph, load: Node) -> bool {
        !self.is_speculative || cannot_fault(declarations, graph, load)
    }

    /// Whether the edge is rarer than the load. `join` is the block of the nearest join.
    pub(super) fn pays(
        self,
        facts: &Facts,
        analyses: &Analyses,
        graph: &Graph,
        load: Node,
        join: Node,
    ) -> bool {
        let frequencies = facts.frequencies(analyses, graph);
        let Some(on_edge) = facts.edge_frequency(frequencies, graph, graph.input(join, self.position)) else {
            return false;
        };
        let Some(block) = facts.cfg.id(graph.block_of(load)) else { return false };
        on_edge < facts.parameters.max_relative_frequency * frequencies.block(block)
    }
}

/// Whether the load's bytes lie, as aligned as it says, within a global that is certain to exist.
fn cannot_fault(declarations: &Declarations, graph: &Graph, load: Node) -> bool {
    let Op::Load(access) = graph.op(load) else { return false };
    let Some(bytes) = Footprint::of(declarations, graph, load) else { return false };
    let &Op::SymConst(Symbol::Address(entity)) = graph.op(bytes.base) else { return false };
    let data = declarations.entity(entity);
    // A weak global may be absent, or have another size.
    if data.as_global().is_none() || data.is_replaceable() {
        return false;
    }
    let Some(layout) = declarations.types().layout(data.ty) else { return false };
    let (Ok(offset), Some(size)) = (u64::try_from(bytes.offset), bytes.size) else { return false };
    let align = data.align.unwrap_or(layout.align).at_offset(offset);
    offset + size <= layout.size && align >= access.align
}

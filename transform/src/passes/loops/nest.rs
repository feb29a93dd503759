//! The loops of a graph, each with one entry.

use std::cell::OnceCell;
use std::sync::Arc;

use firth_analysis::{Cfg, Dominators, Evolution, LoopId, Loops};
use firth_irgraph::{Declarations, Graph, Mode, Node, Op};
use smallvec::SmallVec;

use super::body::Body;
use crate::toolkit::copying::has_choices;
use crate::{CostModel, PassContext};

/// Larger loops are left alone, which also keeps the work on a deep nest linear.
const MAX_BLOCKS: usize = 64;
/// How many levels of a nest a pass works through, with fresh analyses for each.
const MAX_ROUNDS: usize = 3;

/// The control-flow analyses. They serve for one loop after another while edits to others add blocks.
pub(super) struct Nest<'a> {
    pub(super) declarations: &'a Declarations,
    pub(super) costs: CostModel,
    pub(super) cfg: Arc<Cfg>,
    pub(super) loops: Arc<Loops>,
    pub(super) dominators: Arc<Dominators>,
    has_choices: OnceCell<bool>,
}

impl<'a> Nest<'a> {
    /// Gives a preheader to each small loop that has several entries. There is no nest without loops.
    pub(super) fn new(graph: &mut Graph, context: &mut PassContext<'a>) -> Option<Self> {
        if context.analysis::<Loops>(graph).is_empty() {
            return None;
        }
        graph.remove_unreachable_blocks();
        let (cfg, loops) = (context.analysis::<Cfg>(graph), context.analysis::<Loops>(graph));
        for id in loops.ids().filter(|&id| loops.is_reducible(id) && loops.blocks(id).len() <= MAX_BLOCKS) {
            let entries = entries(&cfg, &loops, id);
            if entries.len() > 1 && context.permit("preheaders") {
                join_edges(graph, cfg.node(loops.header(id)), &entries);
            }
        }
        Some(Self {
            declarations: context.declarations(),
            costs: context.costs(),
            cfg: context.analysis(graph),
            loops: context.analysis(graph),
            dominators: context.analysis(graph),
            has_choices: OnceCell::new(),
        })
    }

    /// As [`has_choices`], but the graph is searched only once. No pass on loops makes the first one.
    pub(super) fn has_choices(&self, graph: &Graph) -> bool {
        *self.has_choices.get_or_init(|| has_choices(graph))
    }

    /// The loops that hold no other.
    pub(super) fn innermost(&self) -> impl Iterator<Item = LoopId> {
        self.loops.ids().filter(|&id| self.loops.children(id).is_empty())
    }

    /// A loop as it is now, if it is small and has one entry.
    pub(super) fn body(&self, graph: &Graph, id: LoopId) -> Option<Body<'_>> {
        if self.loops.blocks(id).len() > MAX_BLOCKS {
            return None;
        }
        let evolution =
            Evolution::new(self.declarations, graph, &self.cfg, &self.loops, &self.dominators, id)?;
        Some(Body::new(graph, self, evolution))
    }

    /// Runs `round` again while it says that it has changed a loop within another. Tells whether the graph changed.
    pub(super) fn in_rounds(
        graph: &mut Graph,
        context: &mut PassContext<'a>,
        mut round: impl FnMut(&mut Graph, &mut PassContext<'a>, &Self) -> bool,
    ) -> bool {
        let before = graph.stamp();
        for _ in 0..MAX_ROUNDS {
            let Some(nest) = Self::new(graph, context) else { break };
            if !round(graph, context, &nest) {
                break;
            }
        }
        graph.stamp() != before
    }
}

/// The positions of the edges that enter a loop's header from outside, in a graph without unreachable blocks.
pub(super) fn entries(cfg: &Cfg, loops: &Loops, id: LoopId) -> SmallVec<[usize; 2]> {
    let predecessors = cfg.predecessors(loops.header(id));
    (0..predecessors.len()).filter(|&position| !loops.contains(id, predecessors[position])).collect()
}

/// Leads the edges at these rising positions through a new block, and returns the position of its jump.
pub(super) fn join_edges(graph: &mut Graph, block: Node, positions: &[usize]) -> usize {
    debug_assert!(positions.is_sorted());
    let kept = positions[0];
    let join = graph.new_block(&inputs_at(graph, block, positions));
    let jump = graph.pinned(join, Op::Jmp, Mode::Control, &[]);
    for phi in graph.phis(block).collect::<SmallVec<[Node; 8]>>() {
        let values = inputs_at(graph, phi, positions);
        if values.iter().any(|&value| value != values[0]) {
            let merged = graph.pinned(join, Op::Phi, graph.mode(phi), &values);
            graph.set_input(phi, kept, merged);
        }
    }
    graph.set_input(block, kept, jump);
    // Removing an edge moves only those after it.
    for &position in positions[1..].iter().rev() {
        graph.remove_predecessor(block, position);
    }
    kept
}

fn inputs_at(graph: &Graph, node: Node, positions: &[usize]) -> SmallVec<[Node; 4]> {
    positions.iter().map(|&position| graph.input(node, position)).collect()
}

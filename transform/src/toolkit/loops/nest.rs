//! The loops of a graph, each with one entry.

use std::cell::OnceCell;
use std::sync::Arc;

use firth_analysis::{Cfg, Dominators, Evolution, Frequencies, LoopId, Loops};
use firth_irgraph::{Declarations, Graph, Mode, Node, Op};
use smallvec::SmallVec;

use super::{Declined, Loop};
use crate::toolkit::attributes::attributes_of;
use crate::toolkit::branches::remove_unreachable_blocks;
use crate::toolkit::copying::has_choices;
use crate::{CostModel, PassContext};

/// The most blocks of a loop that the built-in passes work on by default. A limit keeps the work on a deep nest linear.
pub const MAX_BLOCKS: usize = 64;

/// The tree of a graph's loops, with the control-flow analyses that it comes from.
///
/// It serves for one loop after another while others beside them are edited. [`for_each_loop`](super::for_each_loop)
/// makes a new one when that is not enough.
#[derive(Debug)]
pub struct LoopNest<'a> {
    pub(crate) declarations: &'a Declarations,
    pub(crate) costs: CostModel,
    pub(crate) cfg: Arc<Cfg>,
    pub(crate) loops: Arc<Loops>,
    pub(crate) dominators: Arc<Dominators>,
    /// They are computed only for a function that has a profile.
    pub(super) profile: Option<Arc<Frequencies>>,
    max_blocks: usize,
    has_choices: OnceCell<bool>,
}

impl<'a> LoopNest<'a> {
    /// Removes unreachable blocks, and gives a preheader to each loop of at most so many blocks whose header has several
    /// entries. There is no nest without loops.
    pub fn new(graph: &mut Graph, context: &mut PassContext<'a>, max_blocks: usize) -> Option<Self> {
        if context.analysis::<Loops>(graph).is_empty() {
            return None;
        }
        remove_unreachable_blocks(graph, context);
        let (cfg, loops) = (context.analysis::<Cfg>(graph), context.analysis::<Loops>(graph));
        for id in loops.ids().filter(|&id| loops.is_reducible(id) && loops.blocks(id).len() <= max_blocks) {
            let entries = entries(&cfg, &loops, id);
            if entries.len() > 1 && context.permit("preheaders") {
                join_edges(graph, cfg.node(loops.header(id)), &entries);
            }
        }
        let has_profile = attributes_of(context.declarations(), graph).entry_count.is_some();
        Some(Self {
            declarations: context.declarations(),
            costs: context.costs(),
            cfg: context.analysis(graph),
            loops: context.analysis(graph),
            dominators: context.analysis(graph),
            profile: has_profile.then(|| context.analysis(graph)),
            max_blocks,
            has_choices: OnceCell::new(),
        })
    }

    /// The blocks, as they were numbered when the nest was made.
    pub fn cfg(&self) -> &Cfg {
        &self.cfg
    }

    /// The loops, and how they nest.
    pub fn loops(&self) -> &Loops {
        &self.loops
    }

    /// The loops that hold no other.
    pub fn innermost(&self) -> impl Iterator<Item = LoopId> {
        self.loops.ids().filter(|&id| self.loops.children(id).is_empty())
    }

    /// A loop as it is now.
    pub fn get(&self, graph: &Graph, id: LoopId) -> Result<Loop<'_>, Declined> {
        if !self.is_small(id) {
            return Err(Declined::TooLarge);
        }
        let evolution =
            Evolution::new(self.declarations, graph, &self.cfg, &self.loops, &self.dominators, id);
        Ok(Loop::new(graph, self, evolution.ok_or(Declined::SeveralEntries)?))
    }

    pub(super) fn is_small(&self, id: LoopId) -> bool {
        self.loops.blocks(id).len() <= self.max_blocks
    }

    /// Whether both blocks are older than the nest, and the first dominates the second.
    pub(super) fn dominates(&self, upper: Node, lower: Node) -> bool {
        let ids = self.cfg.id(upper).zip(self.cfg.id(lower));
        ids.is_some_and(|(upper, lower)| self.dominators.dominates(upper, lower))
    }

    /// As [`has_choices`], but the graph is searched only once. A `Freeze` that unswitching adds later has users that
    /// need not agree.
    pub(super) fn has_choices(&self, graph: &Graph) -> bool {
        *self.has_choices.get_or_init(|| has_choices(graph))
    }
}

/// The positions of the edges that enter a loop's header from outside, in a graph without unreachable blocks.
pub(crate) fn entries(cfg: &Cfg, loops: &Loops, id: LoopId) -> SmallVec<[usize; 2]> {
    let predecessors = cfg.predecessors(loops.header(id));
    (0..predecessors.len()).filter(|&position| !loops.contains(id, predecessors[position])).collect()
}

/// Leads the edges at these rising positions through a new block, and returns the position of its jump.
pub(crate) fn join_edges(graph: &mut Graph, block: Node, positions: &[usize]) -> usize {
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

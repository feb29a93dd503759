//! The control-flow graph, in flat arrays.
//!
//! Blocks are numbered in the reverse postorder of one depth-first search. It takes each block's exits from
//! the last [`Output`] to the first, so that the order depends on the graph alone and the `True` side of a
//! branch comes first. The descendants of a block in the search tree have the numbers right after its own.

use std::fmt;

use firth_irgraph::{Declarations, Graph, Node, NodeMap, Op, Opcode, Output};

use crate::lists::Lists;
use crate::{Analyses, Analysis};

/// A reachable block's position in reverse postorder. The start block is 0 and the end block is last.
///
/// An edge goes to a higher number unless it is a backedge, and a block's dominators have lower ones.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct BlockId(u32);

impl BlockId {
    /// The start block.
    pub const START: Self = Self(0);

    /// The block at this position.
    #[inline]
    pub fn new(index: usize) -> Self {
        Self(index as u32)
    }

    /// The position, for indexing side tables of [`Cfg::len`] entries.
    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

impl fmt::Debug for BlockId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "b{}", self.0)
    }
}

/// The blocks that the start block reaches, the end block, and the edges between them.
///
/// Two edges between the same blocks are listed twice. An exit that enters no block yet is left out.
///
/// ```
/// use firth_analysis::{BlockId, Cfg};
/// use firth_irgraph::Program;
///
/// let program = Program::from_text(
///     "example.fir",
///     "firth 1
///      function @f: fn(i1) {
///      block %entry
///        (memory %memory, value 0 %condition: i1) = Start
///        (true %yes, false %no) = Cond %condition
///      block %then <- %yes
///        %done = Jmp
///      block %join <- %no, %done
///        Return %memory
///      }",
/// )?;
/// let graph = program.graph(program.find("f").unwrap()).unwrap();
/// let cfg = Cfg::new(graph);
/// let [entry, then, join] = [0, 1, 2].map(BlockId::new);
/// assert_eq!(cfg.node(entry), graph.start_block());
/// assert_eq!(cfg.predecessors(join), [entry, then]);
/// assert_eq!(cfg.successors(join), [cfg.end()]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct Cfg {
    blocks: Vec<Node>,
    ids: NodeMap<BlockId>,
    predecessors: Lists<BlockId>,
    successors: Lists<BlockId>,
    exits: Vec<Node>,
    /// The number of blocks in each one's subtree of the search. The end block is in none.
    subtree_sizes: Vec<u32>,
}

/// Stands for no block. Unlike `None` it leaves the table of all nodes half the size.
const UNREACHED: BlockId = BlockId(u32::MAX);

#[inline]
fn reached(block: BlockId) -> Option<BlockId> {
    (block != UNREACHED).then_some(block)
}

/// A control edge and the block that it enters.
#[derive(Clone, Copy)]
struct Exit {
    edge: Node,
    target: Node,
}

/// What the search knows of a block.
struct Visit {
    block: Node,
    /// Where its exits lie in the list of all exits.
    exits: std::ops::Range<usize>,
    subtree_size: u32,
}

/// Appends the block's exits in `Output` order.
fn push_exits(graph: &Graph, block: Node, exits: &mut Vec<Exit>) {
    let first = exits.len();
    let entered = |exit| graph.users(exit).find(|&user| graph.opcode(user) == Opcode::Block);
    exits.extend(graph.exits(block).filter_map(|edge| Some(Exit { edge, target: entered(edge)? })));
    let output = |exit: &Exit| match *graph.op(exit.edge) {
        Op::Proj(output) => output,
        // Any other exit is the only one of its block, so its key does not matter.
        _ => Output::Memory,
    };
    match &mut exits[first..] {
        [] | [_] => {}
        [a, b] if output(a) < output(b) => {}
        [a, b] => std::mem::swap(a, b),
        many => many.sort_unstable_by_key(output),
    }
}

/// A block that the search has entered and not yet left.
struct OpenBlock {
    visit: Visit,
    /// The end of its exits that are still to be followed. They are taken from the last to the first.
    unfollowed_end: usize,
}

/// What the table of numbers holds for a block that the search has seen, until the numbers are known.
const SEEN: BlockId = BlockId::START;
/// Guesses at the depth of the search and at the nodes for each control edge, for reserving memory.
const TYPICAL_DEPTH: usize = 24;
const TYPICAL_NODES_PER_EDGE: usize = 5;

/// The reachable blocks but the end block, in postorder. Each is marked in `seen`.
fn search(graph: &Graph, seen: &mut NodeMap<BlockId>, exits: &mut Vec<Exit>) -> Vec<Visit> {
    let mut postorder = Vec::with_capacity(exits.capacity());
    let mut stack = Vec::<OpenBlock>::with_capacity(TYPICAL_DEPTH);
    // The end block is kept out of the search, so that it can have the last number.
    seen[graph.end_block()] = SEEN;
    let mut entering = Some(graph.start_block());
    loop {
        if let Some(block) = entering.take() {
            seen[block] = SEEN;
            let first = exits.len();
            push_exits(graph, block, exits);
            let visit = Visit { block, exits: first..exits.len(), subtree_size: 1 };
            stack.push(OpenBlock { visit, unfollowed_end: exits.len() });
        }
        let Some(top) = stack.last_mut() else { return postorder };
        if top.unfollowed_end > top.visit.exits.start {
            top.unfollowed_end -= 1;
            let target = exits[top.unfollowed_end].target;
            if seen[target] == UNREACHED {
                entering = Some(target);
            }
        } else if let Some(OpenBlock { visit, .. }) = stack.pop() {
            if let Some(parent) = stack.last_mut() {
                parent.visit.subtree_size += visit.subtree_size;
            }
            postorder.push(visit);
        }
    }
}

impl Cfg {
    /// The control-flow graph as it is now.
    pub fn new(graph: &Graph) -> Self {
        // 1. Number the blocks.
        let mut ids = NodeMap::filled(graph, UNREACHED);
        let mut all_exits = Vec::with_capacity(graph.node_count() / TYPICAL_NODES_PER_EDGE + 4);
        let mut visits = search(graph, &mut ids, &mut all_exits);
        visits.reverse();
        visits.push(Visit { block: graph.end_block(), exits: 0..0, subtree_size: 1 });
        for (index, visit) in visits.iter().enumerate() {
            ids[visit.block] = BlockId::new(index);
        }

        // 2. List the edges by those numbers.
        let mut predecessors = Lists::with_capacity(visits.len());
        let mut successors = Lists::with_capacity(visits.len());
        let mut exits = Vec::with_capacity(all_exits.len());
        for visit in &visits {
            let entries = graph.inputs(visit.block);
            predecessors.push(entries.iter().filter_map(|&edge| reached(ids[graph.block(edge)?])));
            let own_exits = &all_exits[visit.exits.clone()];
            successors.push(own_exits.iter().map(|exit| ids[exit.target]));
            exits.extend(own_exits.iter().map(|exit| exit.edge));
        }
        let (blocks, subtree_sizes) = visits.iter().map(|visit| (visit.block, visit.subtree_size)).unzip();
        Self { blocks, ids, predecessors, successors, exits, subtree_sizes }
    }

    /// The number of blocks: at least 2.
    #[inline]
    #[expect(clippy::len_without_is_empty, reason = "there are always a start and an end block")]
    pub fn len(&self) -> usize {
        self.blocks.len()
    }

    /// Every block, in reverse postorder.
    #[inline]
    pub fn ids(&self) -> impl DoubleEndedIterator<Item = BlockId> + ExactSizeIterator + Clone + use<> {
        (0..self.len()).map(BlockId::new)
    }

    /// The end block. It is here even if no path reaches it.
    #[inline]
    pub fn end(&self) -> BlockId {
        BlockId::new(self.len() - 1)
    }

    /// The `Block` nodes, in reverse postorder.
    #[inline]
    pub fn blocks(&self) -> &[Node] {
        &self.blocks
    }

    /// The block's node.
    #[inline]
    pub fn node(&self, block: BlockId) -> Node {
        self.blocks[block.index()]
    }

    /// The number of a `Block` node, unless it is unreachable or was made later.
    #[inline]
    pub fn id(&self, block: Node) -> Option<BlockId> {
        reached(self.ids[block])
    }

    /// The block that each of the block's inputs leaves, in order, without the unreachable ones.
    #[inline]
    pub fn predecessors(&self, block: BlockId) -> &[BlockId] {
        &self.predecessors[block.index()]
    }

    /// The block that each of [`exits`](Self::exits) enters.
    #[inline]
    pub fn successors(&self, block: BlockId) -> &[BlockId] {
        &self.successors[block.index()]
    }

    /// The control edges that leave the block, in the order of their [`Output`]s.
    #[inline]
    pub fn exits(&self, block: BlockId) -> &[Node] {
        &self.exits[self.successors.range(block.index())]
    }

    /// Whether `block` is `ancestor` or lies below it in the search tree.
    #[inline]
    pub(crate) fn descends_from(&self, block: BlockId, ancestor: BlockId) -> bool {
        // The subtree is one run of numbers. For a block before it, the difference wraps to a large one.
        block.0.wrapping_sub(ancestor.0) < self.subtree_sizes[ancestor.index()]
    }
}

impl Analysis for Cfg {
    const CONTROL_ONLY: bool = true;

    fn compute(_: &Declarations, graph: &Graph, _: &Analyses) -> Self {
        Self::new(graph)
    }
}

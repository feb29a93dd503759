//! The loop tree, irreducible loops included (Havlak 1997, made almost linear as by Ramalingam 1999).
//!
//! A loop is a strongly connected set of blocks, and its header is its first block in reverse postorder. The
//! loops nested in it are those that remain when the header is taken away.
//!
//! Headers are taken from last to first. Each floods backwards from its backedges, over inner loops that a
//! union-find has collapsed. A forward edge joins in only once the search tree's nearest common ancestor of
//! its ends is reached, because no loop with a later header holds both. So each edge is followed once.

use firth_irgraph::{Declarations, Graph, Node};

use crate::lists::Lists;
use crate::{Analyses, Analysis, BlockId, Cfg};

/// A loop's position in the order of the headers. A loop comes before those nested in it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct LoopId(u32);

impl LoopId {
    /// The position, for indexing side tables of [`Loops::len`] entries.
    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Copy, Debug)]
struct Loop {
    header: BlockId,
    parent: Option<LoopId>,
    depth: u32,
    /// The number of its blocks, with those of the nested loops.
    size: u32,
    reducible: bool,
}

/// An edge that enters loops elsewhere than at their headers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct SideEntry {
    edge: (BlockId, BlockId),
    /// The header of the outermost of those loops.
    outermost_header: BlockId,
}

/// The loops of a graph, and how they nest.
///
/// ```
/// use firth_analysis::{BlockId, Cfg, Loops};
/// use firth_irgraph::Program;
///
/// let program = Program::from_text(
///     "example.fir",
///     "firth 1
///      function @f: fn() {
///      block %entry
///        (memory %memory) = Start
///        %enter = Jmp
///      block %body <- %enter, %again
///        %i: i32 = Phi i32 0, %next
///        %next: i32 = Add %i, i32 2
///        %below = Cmp(ult) %next, i32 20
///        (true %again, false %leave) = Cond %below
///      block %exit <- %leave
///        Return %memory
///      }",
/// )?;
/// let graph = program.graph(program.find("f").unwrap()).unwrap();
/// let loops = Loops::new(&Cfg::new(graph));
/// let [body, exit] = [1, 2].map(BlockId::new);
/// assert_eq!(loops.blocks(loops.outermost()[0]), [body]);
/// assert_eq!((loops.depth(body), loops.depth(exit)), (1, 0));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
#[doc(alias = "LoopInfo", alias = "CycleInfo")]
pub struct Loops {
    loops: Vec<Loop>,
    /// The children of each loop, and then the outermost loops.
    children: Lists<LoopId>,
    /// For each block.
    innermost: Vec<Option<LoopId>>,
    order: Vec<BlockId>,
    /// For each block, its position in `order`.
    positions: Vec<u32>,
    backedges: Vec<Node>,
    side_entries: Vec<SideEntry>,
}

/// The forward edges, listed under the nearest common ancestor of their ends in the search tree.
fn forward_edges(cfg: &Cfg) -> Lists<(BlockId, BlockId)> {
    let mut edges = Vec::with_capacity(2 * cfg.len());
    // The path in the search tree from the start block to the target. Its numbers rise.
    let mut ancestors: Vec<BlockId> = Vec::with_capacity(cfg.len());
    for target in cfg.ids().filter(|&block| block != cfg.end()) {
        while ancestors.last().is_some_and(|&top| !cfg.descends_from(target, top)) {
            ancestors.pop();
        }
        for &source in cfg.predecessors(target).iter().filter(|&&source| source < target) {
            // A subtree is one run of numbers, so the last ancestor that is no later than the source holds it too.
            let no_later = ancestors.partition_point(|&ancestor| ancestor <= source);
            let common = ancestors[no_later - 1];
            edges.push((common.index(), (source, target)));
        }
        ancestors.push(target);
    }
    Lists::grouped(cfg.len(), edges.iter().copied())
}

/// The block that stands for the collapsed set that this one is in. Halves the path on the way.
fn find(leaders: &mut [BlockId], mut block: BlockId) -> BlockId {
    while leaders[block.index()] != block {
        leaders[block.index()] = leaders[leaders[block.index()].index()];
        block = leaders[block.index()];
    }
    block
}

/// The sources of the edges into each collapsed set, as linked lists in one vector.
struct EntryLists {
    heads: Vec<Option<u32>>,
    cells: Vec<EntryCell>,
}

#[derive(Clone, Copy)]
struct EntryCell {
    source: BlockId,
    next: Option<u32>,
}

impl EntryLists {
    fn push(&mut self, leader: BlockId, source: BlockId) {
        let next = self.heads[leader.index()].replace(self.cells.len() as u32);
        self.cells.push(EntryCell { source, next });
    }

    fn sources(&self, leader: BlockId) -> impl Iterator<Item = BlockId> {
        let cell = |index: u32| self.cells[index as usize];
        let first = self.heads[leader.index()].map(cell);
        std::iter::successors(first, move |previous| previous.next.map(cell)).map(|cell| cell.source)
    }
}

/// For each block, the header of the innermost loop that holds it and has another header; and the side entries.
fn enclosing_headers(cfg: &Cfg) -> (Vec<Option<BlockId>>, Vec<SideEntry>) {
    let (mut enclosing, mut side_entries) = (vec![None; cfg.len()], Vec::new());
    let edges = forward_edges(cfg);
    let mut leaders: Vec<BlockId> = cfg.ids().collect();
    let mut entries = EntryLists { heads: vec![None; cfg.len()], cells: Vec::with_capacity(2 * cfg.len()) };
    let mut pending = Vec::new();
    for header in cfg.ids().rev() {
        // 1. Bring in the forward edges that a loop with this header is the first to be able to hold.
        for &(source, target) in &edges[header.index()] {
            let leader = find(&mut leaders, target);
            if leader != target {
                side_entries.push(SideEntry { edge: (source, target), outermost_header: leader });
            }
            entries.push(leader, source);
        }
        // 2. Flood backwards from the backedges, and collapse all that is met into the header.
        pending.extend(cfg.predecessors(header).iter().filter(|&&source| source > header));
        while let Some(block) = pending.pop() {
            let member = find(&mut leaders, block);
            if member > header {
                leaders[member.index()] = header;
                enclosing[member.index()] = Some(header);
                pending.extend(entries.sources(member));
            }
        }
    }
    side_entries.sort_unstable();
    (enclosing, side_entries)
}

impl Loops {
    /// The loops among the blocks.
    pub fn new(cfg: &Cfg) -> Self {
        let mut backedges = Vec::new();
        for block in cfg.ids() {
            let exits = cfg.exits(block).iter().zip(cfg.successors(block));
            backedges.extend(exits.filter(|&(_, &target)| target <= block).map(|(&exit, _)| exit));
        }
        let (enclosing, side_entries) =
            if backedges.is_empty() { (vec![None; cfg.len()], Vec::new()) } else { enclosing_headers(cfg) };

        // A header comes before the rest of its loop, so each loop is made before those within it.
        let mut loops: Vec<Loop> = Vec::new();
        let mut innermost: Vec<Option<LoopId>> = Vec::with_capacity(cfg.len());
        for block in cfg.ids() {
            let parent = enclosing[block.index()].and_then(|header| innermost[header.index()]);
            let is_header = cfg.predecessors(block).iter().any(|&source| source >= block);
            if is_header {
                let depth = parent.map_or(1, |parent| loops[parent.index()].depth + 1);
                innermost.push(Some(LoopId(loops.len() as u32)));
                loops.push(Loop { header: block, parent, depth, size: 1, reducible: true });
            } else {
                innermost.push(parent);
            }
        }

        let list_of = |parent: Option<LoopId>| parent.map_or(loops.len(), LoopId::index);
        let nestings = (0..).zip(&loops).map(|(id, inner)| (list_of(inner.parent), LoopId(id)));
        let children = Lists::grouped(loops.len() + 1, nestings);
        let mut this = Self {
            loops,
            children,
            innermost,
            order: Vec::new(),
            positions: Vec::new(),
            backedges,
            side_entries,
        };
        this.sum_up(cfg);
        this.lay_out(cfg);
        this
    }

    /// Finds each loop's size, and whether an edge from before its header enters any other of its blocks.
    fn sum_up(&mut self, cfg: &Cfg) {
        let mut earliest_source = vec![cfg.end(); self.len()];
        for block in cfg.ids().rev() {
            // What the block brings to the loop around it. A header stands for its whole loop, which is finished.
            let mut size = 1;
            let mut source = cfg.predecessors(block).iter().copied().fold(block, Ord::min);
            if let Some(id) = self.headed_by(block) {
                self.loops[id.index()].reducible = earliest_source[id.index()] >= block;
                size = self.loops[id.index()].size;
                source = source.min(earliest_source[id.index()]);
            }
            if let Some(outer) = self.around(block) {
                self.loops[outer.index()].size += size;
                earliest_source[outer.index()] = earliest_source[outer.index()].min(source);
            }
        }
    }

    /// Orders the blocks so that each loop is one run, which stands where its header would.
    fn lay_out(&mut self, cfg: &Cfg) {
        // The next vacant position in each loop's run, and then that for what is in no loop.
        let mut next = vec![0; self.len() + 1];
        self.order = vec![BlockId::START; cfg.len()];
        self.positions = Vec::with_capacity(cfg.len());
        for block in cfg.ids() {
            let outer = self.around(block).map_or(self.len(), LoopId::index);
            let position = next[outer];
            if let Some(id) = self.headed_by(block) {
                // A header reserves the run of its whole loop.
                next[outer] += self.loops[id.index()].size;
                next[id.index()] = position + 1;
            } else {
                next[outer] += 1;
            }
            self.order[position as usize] = block;
            self.positions.push(position);
        }
    }

    /// The innermost loop that holds the block and has another header.
    pub(crate) fn around(&self, block: BlockId) -> Option<LoopId> {
        self.headed_by(block).map_or(self.innermost(block), |id| self.parent(id))
    }

    /// Where an edge would go if every loop that it enters were entered at its header.
    pub(crate) fn reducible_target(&self, from: BlockId, to: BlockId) -> BlockId {
        let found = self.side_entries.binary_search_by_key(&(from, to), |entry| entry.edge);
        found.map_or(to, |index| self.side_entries[index].outermost_header)
    }

    /// The number of loops.
    pub fn len(&self) -> usize {
        self.loops.len()
    }

    /// Whether there are no loops.
    pub fn is_empty(&self) -> bool {
        self.loops.is_empty()
    }

    /// Every loop, each before those nested in it.
    pub fn ids(&self) -> impl DoubleEndedIterator<Item = LoopId> + ExactSizeIterator + Clone + use<> {
        (0..self.len() as u32).map(LoopId)
    }

    /// The loops that are nested in no other.
    pub fn outermost(&self) -> &[LoopId] {
        &self.children[self.len()]
    }

    /// The smallest loop that holds the block.
    #[inline]
    pub fn innermost(&self, block: BlockId) -> Option<LoopId> {
        self.innermost[block.index()]
    }

    /// The loop whose header the block is.
    #[inline]
    pub fn headed_by(&self, block: BlockId) -> Option<LoopId> {
        self.innermost(block).filter(|&id| self.header(id) == block)
    }

    /// The number of loops that hold the block.
    #[inline]
    pub fn depth(&self, block: BlockId) -> u32 {
        self.innermost(block).map_or(0, |id| self.loops[id.index()].depth)
    }

    /// The loop's first block, which its backedges enter. It dominates the others if the loop is reducible.
    #[inline]
    pub fn header(&self, id: LoopId) -> BlockId {
        self.loops[id.index()].header
    }

    /// The smallest other loop that holds this one.
    #[inline]
    pub fn parent(&self, id: LoopId) -> Option<LoopId> {
        self.loops[id.index()].parent
    }

    /// The loops whose parent this one is.
    pub fn children(&self, id: LoopId) -> &[LoopId] {
        &self.children[id.index()]
    }

    /// Whether the block is in the loop, or in one nested in it. O(1).
    #[inline]
    pub fn contains(&self, id: LoopId, block: BlockId) -> bool {
        let Loop { header, size, .. } = self.loops[id.index()];
        self.positions[block.index()].wrapping_sub(self.positions[header.index()]) < size
    }

    /// The loop's run of [`order`](Self::order): its header, and its other blocks with the nested ones.
    pub fn blocks(&self, id: LoopId) -> &[BlockId] {
        let Loop { header, size, .. } = self.loops[id.index()];
        &self.order[self.positions[header.index()] as usize..][..size as usize]
    }

    /// Every block, so that those of each loop stand together and only backedges go backwards.
    pub fn order(&self) -> &[BlockId] {
        &self.order
    }

    /// Whether the loop can be entered only at its header.
    pub fn is_reducible(&self, id: LoopId) -> bool {
        self.loops[id.index()].reducible
    }

    /// Whether the edge between these blocks goes to the header of a loop from inside it.
    #[inline]
    pub fn is_backedge(&self, from: BlockId, to: BlockId) -> bool {
        self.headed_by(to).is_some_and(|id| self.contains(id, from))
    }

    /// The control nodes of all backedges, as [`Graph::set_backedges`](firth_irgraph::Graph::set_backedges)
    /// takes them.
    pub fn backedges(&self) -> &[Node] {
        &self.backedges
    }
}

impl Analysis for Loops {
    const CONTROL_ONLY: bool = true;

    fn compute(declarations: &Declarations, graph: &Graph, analyses: &Analyses) -> Self {
        Self::new(&analyses.get(declarations, graph))
    }
}

//! The dominator tree, by Semi-NCA (Georgiadis 2005).
//!
//! Semidominators come from path compression over a depth-first search. A block's immediate dominator is then
//! the nearest dominator of its search parent that is no later than its semidominator. Each block also keeps
//! one skew-binary jump pointer to a farther dominator (Myers 1983), so that this climb, and that of
//! [`Dominators::common`], takes O(log n) steps however deep the tree is.

use firth_irgraph::{Declarations, Graph};

use crate::lists::Lists;
use crate::{Analyses, Analysis, BlockId, Cfg};

/// No search number: the search has not reached the block. It is greater than any real one.
const NONE: u32 = u32::MAX;

/// A block's place in the tree. The root is its own parent.
#[derive(Clone, Copy, Debug, Default)]
struct Place {
    parent: BlockId,
    /// An ancestor further up, by which a climb can skip the blocks between.
    jump: BlockId,
    depth: u32,
    /// The position in the tree's preorder.
    first: u32,
    /// The size of the subtree.
    size: u32,
}

/// The dominator tree. An end block that no path reaches is a child of the start block.
///
/// ```
/// use firth_analysis::{BlockId, Cfg, Dominators};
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
/// let dominators = Dominators::new(&Cfg::new(graph));
/// let [entry, then, join] = [0, 1, 2].map(BlockId::new);
/// assert_eq!(dominators.immediate(join), Some(entry));
/// assert!(!dominators.dominates(then, join));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
#[doc(alias = "DominatorTree")]
pub struct Dominators {
    places: Vec<Place>,
    children: Lists<BlockId>,
    preorder: Vec<BlockId>,
}

/// A depth-first search, by the numbers that it gives to blocks on first sight.
struct Search {
    /// For each number, its block.
    blocks: Vec<BlockId>,
    /// For each number, that of its parent in the search tree.
    parents: Vec<u32>,
    /// For each block, its number.
    numbers: Vec<u32>,
}

impl Search {
    /// Searches from `root`, as if it also had an edge to each block in `adopted`.
    fn new<'a>(
        count: usize,
        root: BlockId,
        adopted: &[BlockId],
        forward: impl Fn(BlockId) -> &'a [BlockId],
    ) -> Self {
        let (mut blocks, mut parents) = (Vec::with_capacity(count), Vec::with_capacity(count));
        let mut numbers = vec![NONE; count];
        let mut pending = Vec::with_capacity(count);
        pending.extend(adopted.iter().chain([&root]).map(|&block| (block, 0)));
        while let Some((block, parent)) = pending.pop() {
            if numbers[block.index()] == NONE {
                let number = blocks.len() as u32;
                numbers[block.index()] = number;
                blocks.push(block);
                parents.push(parent);
                pending.extend(forward(block).iter().map(|&next| (next, number)));
            }
        }
        Self { blocks, parents, numbers }
    }

    /// Each block's semidominator, all by search numbers. That is the earliest block with a path to this one on which
    /// all the blocks between come later than this one.
    fn semidominators<'a>(&self, backward: impl Fn(BlockId) -> &'a [BlockId]) -> Vec<u32> {
        let mut semi = self.parents.clone();
        let mut links: Vec<Link> =
            self.parents.iter().map(|&ancestor| Link { ancestor, least: NONE }).collect();
        let mut path = Vec::new();
        for number in (1..self.blocks.len() as u32).rev() {
            let mut least = semi[number as usize];
            for source in backward(self.blocks[number as usize]) {
                let source = self.numbers[source.index()];
                if source <= number {
                    least = least.min(source);
                } else if source != NONE {
                    least = least.min(compress(&mut links, &mut path, source, number));
                }
            }
            semi[number as usize] = least;
            links[number as usize].least = least;
        }
        semi
    }
}

/// A finished block's shortcut up the search tree.
#[derive(Clone, Copy)]
struct Link {
    ancestor: u32,
    /// The least semidominator on the path up to that.
    least: u32,
}

/// The least semidominator of `start` and its ancestors that come after `limit`. Shortens the path for next time.
#[inline]
fn compress(links: &mut [Link], path: &mut Vec<u32>, start: u32, limit: u32) -> u32 {
    let mut top = start;
    while links[top as usize].ancestor > limit {
        path.push(top);
        top = links[top as usize].ancestor;
    }
    let Link { ancestor, mut least } = links[top as usize];
    while let Some(below) = path.pop() {
        least = least.min(links[below as usize].least);
        links[below as usize] = Link { ancestor, least };
    }
    least
}

/// The nearest of `block` and its ancestors that is `high_enough`, which must hold from there to the root.
#[inline]
fn climb(places: &[Place], mut block: BlockId, high_enough: impl Fn(BlockId) -> bool) -> BlockId {
    while !high_enough(block) {
        let Place { parent, jump, .. } = places[block.index()];
        block = if high_enough(jump) { parent } else { jump };
    }
    block
}

/// The place of a new child of `parent`. Two jumps of equal length above it merge into one, as in a skew-binary counter.
fn place_below(places: &[Place], parent: BlockId) -> Place {
    let near = places[parent.index()];
    let middle = places[near.jump.index()];
    let far = places[middle.jump.index()];
    let jump = if near.depth - middle.depth == middle.depth - far.depth { middle.jump } else { parent };
    Place { parent, jump, depth: near.depth + 1, first: 0, size: 1 }
}

impl Dominators {
    /// The dominators of the blocks.
    pub fn new(cfg: &Cfg) -> Self {
        let end = [cfg.end()];
        let adopted: &[BlockId] = if cfg.predecessors(cfg.end()).is_empty() { &end } else { &[] };
        Self::solve(cfg.len(), BlockId::START, adopted, |b| cfg.successors(b), |b| cfg.predecessors(b))
    }

    /// The dominators of `count` blocks that need not be those of a graph, given each edge as its source and target.
    /// Ask only about the blocks that [`BlockId::START`] reaches.
    pub fn of_edges(count: usize, edges: &[(BlockId, BlockId)]) -> Self {
        let successors =
            Lists::grouped(count, edges.iter().map(|&(source, target)| (source.index(), target)));
        let predecessors =
            Lists::grouped(count, edges.iter().map(|&(source, target)| (target.index(), source)));
        Self::solve(count, BlockId::START, &[], |b| &successors[b.index()], |b| &predecessors[b.index()])
    }

    /// The tree of any search: `forward` gives the edges that it follows, and `backward` the same edges reversed.
    pub(crate) fn solve<'a>(
        count: usize,
        root: BlockId,
        adopted: &[BlockId],
        forward: impl Fn(BlockId) -> &'a [BlockId],
        backward: impl Fn(BlockId) -> &'a [BlockId],
    ) -> Self {
        // Only the root reaches an adopted block first, so the edge that stands for that is a tree edge.
        let search = Search::new(count, root, adopted, forward);
        let semi = search.semidominators(backward);

        // 1. Hang each block under its immediate dominator. The search has met that before, so it has its place.
        let mut places = vec![Place { parent: root, jump: root, depth: 0, first: 0, size: 1 }; count];
        for (number, block) in search.blocks.iter().enumerate().skip(1) {
            let search_parent = search.blocks[search.parents[number] as usize];
            let parent = climb(&places, search_parent, |above| search.numbers[above.index()] <= semi[number]);
            places[block.index()] = place_below(&places, parent);
        }

        // 2. Add up the sizes of the subtrees, from the leaves.
        for block in search.blocks[1..].iter().rev() {
            let Place { parent, size, .. } = places[block.index()];
            places[parent.index()].size += size;
        }

        // 3. Number the tree in preorder. Each subtree is then one run of numbers, which is all that `dominates` tests.
        let below_root = (0..count).map(BlockId::new).filter(|block| places[block.index()].depth > 0);
        let children =
            Lists::grouped(count, below_root.map(|block| (places[block.index()].parent.index(), block)));
        let mut preorder = vec![root; search.blocks.len()];
        for block in &search.blocks {
            let mut next = places[block.index()].first + 1;
            for &child in &children[block.index()] {
                places[child.index()].first = next;
                preorder[next as usize] = child;
                next += places[child.index()].size;
            }
        }
        Self { places, children, preorder }
    }

    /// The block's parent in the tree. Only the root has none.
    #[inline]
    pub fn immediate(&self, block: BlockId) -> Option<BlockId> {
        Some(self.places[block.index()].parent).filter(|&parent| parent != block)
    }

    /// Whether every path from the root to `block` goes through `dominator`, which may be the same. O(1).
    #[inline]
    pub fn dominates(&self, dominator: BlockId, block: BlockId) -> bool {
        let above = &self.places[dominator.index()];
        self.places[block.index()].first.wrapping_sub(above.first) < above.size
    }

    /// The block's distance from the root.
    #[inline]
    pub fn depth(&self, block: BlockId) -> u32 {
        self.places[block.index()].depth
    }

    /// The blocks that this one dominates immediately, in ascending order.
    #[inline]
    pub fn children(&self, block: BlockId) -> &[BlockId] {
        &self.children[block.index()]
    }

    /// The deepest block that dominates both. O(log n).
    #[inline]
    pub fn common(&self, first: BlockId, second: BlockId) -> BlockId {
        climb(&self.places, first, |above| self.dominates(above, second))
    }

    /// Every block, each followed at once by those that it dominates.
    #[inline]
    pub fn preorder(&self) -> &[BlockId] {
        &self.preorder
    }

    /// The block's position in [`preorder`](Self::preorder).
    #[inline]
    pub fn preorder_index(&self, block: BlockId) -> usize {
        self.places[block.index()].first as usize
    }

    /// The blocks that this one dominates, in preorder, beginning with itself.
    #[inline]
    pub fn subtree(&self, block: BlockId) -> &[BlockId] {
        &self.preorder[self.preorder_index(block)..][..self.places[block.index()].size as usize]
    }
}

impl Analysis for Dominators {
    const CONTROL_ONLY: bool = true;

    fn compute(declarations: &Declarations, graph: &Graph, analyses: &Analyses) -> Self {
        Self::new(&analyses.get(declarations, graph))
    }
}

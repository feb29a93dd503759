//! Which blocks are drawn as one box.
//!
//! A fold is a block, a loop, or a region: a block with all that it dominates. The overview of a large function folds
//! every block. If those are still too many, it cuts the dominator tree into regions, by splitting the largest into
//! its head and the regions of the head's children until all are small. The loops of an interpreter would make poor
//! folds, since one of them holds everything; its regions are the handlers of its instructions.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use rustc_hash::FxHashMap;

use crate::focus::{Numbers, within};
use crate::snapshot::{Number, Snapshot};

/// A drawing with more boxes than this is an overview by default. Graphviz lays out so many in a few seconds.
const MOST_OPEN_BOXES: usize = 600;
/// No region is split once an overview has so many boxes.
const MOST_FOLDS: usize = 120;
/// Nor is one split that has no more than one in so many of the blocks.
const SMALL_REGION: usize = 8;

/// What the user has asked to fold and to unfold. A node stands for its block.
#[derive(Clone, Debug, Default)]
pub(crate) struct Folding {
    pub blocks: Vec<Number>,
    /// The innermost loop around each is folded.
    pub loops: Vec<Number>,
    pub unfolded: Vec<Number>,
    /// Whether to fold all that is not unfolded. By default the size decides.
    pub overview: Option<bool>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum FoldKind {
    Block,
    Loop,
    Region,
}

#[derive(Debug)]
pub(crate) struct Fold {
    pub kind: FoldKind,
    /// In the order of the listing.
    pub blocks: Vec<Number>,
}

/// The folds of one drawing, each under the number of its head: its only block, its loop's header, or its dominator.
#[derive(Debug)]
pub(crate) struct Folds {
    heads: FxHashMap<Number, Number>,
    folds: FxHashMap<Number, Fold>,
    pub is_overview: bool,
}

impl Folds {
    /// Folds some of the `chosen` blocks, of which an overview leaves the `notable` ones open if they are few.
    pub fn new(snapshot: &Snapshot, folding: &Folding, chosen: &Numbers, notable: &Numbers) -> Self {
        let boxes_in = |blocks: &Numbers| {
            let homes = snapshot.nodes.iter().filter(|node| node.is_box()).filter_map(|node| node.home);
            homes.filter(|home| blocks.contains(home)).count()
        };
        let homes =
            |nodes: &[Number]| -> Vec<Number> { nodes.iter().filter_map(|&it| snapshot[it].home).collect() };
        let unfolded = homes(&folding.unfolded);
        let is_overview = folding.overview.unwrap_or_else(|| boxes_in(chosen) > MOST_OPEN_BOXES);
        let mut heads = FxHashMap::<Number, (Number, FoldKind)>::default();
        if is_overview {
            let tree = DominatorTree::new(snapshot, chosen);
            let regions = tree.cut();
            for &head in &regions.alone {
                heads.insert(head, (head, FoldKind::Block));
            }
            for &head in &regions.whole {
                let blocks = tree.subtree(head);
                let is_unfolded = unfolded.iter().any(|block| blocks.contains(block));
                if is_unfolded && boxes_in(&blocks) <= MOST_OPEN_BOXES {
                    continue;
                }
                heads.extend(blocks.into_iter().map(|block| (block, (head, FoldKind::Region))));
            }
            let notable = Some(notable).filter(|blocks| boxes_in(blocks) <= MOST_OPEN_BOXES);
            for &block in unfolded.iter().chain(notable.into_iter().flatten()) {
                tree.open(block, &mut heads);
            }
        }
        heads.extend(homes(&folding.blocks).into_iter().map(|block| (block, (block, FoldKind::Block))));
        let folded_loops: Vec<usize> =
            homes(&folding.loops).into_iter().filter_map(|it| snapshot[it].in_loop).collect();
        for &block in chosen {
            if let Some(outermost) =
                snapshot.loops_around(block).filter(|it| folded_loops.contains(it)).last()
            {
                heads.insert(block, (snapshot.loops[outermost].header, FoldKind::Loop));
            }
        }
        heads.retain(|block, _| chosen.contains(block));
        Self::gather(snapshot, &heads, is_overview)
    }

    fn gather(snapshot: &Snapshot, heads: &FxHashMap<Number, (Number, FoldKind)>, is_overview: bool) -> Self {
        let mut gathered = Self { heads: FxHashMap::default(), folds: FxHashMap::default(), is_overview };
        for block in snapshot.blocks().map(|block| block.number) {
            let Some(&(head, kind)) = heads.get(&block) else { continue };
            // A head may be outside what is drawn, or have gone into another fold.
            let (head, kind) =
                if heads.get(&head) == Some(&(head, kind)) { (head, kind) } else { (block, FoldKind::Block) };
            gathered.heads.insert(block, head);
            gathered.folds.entry(head).or_insert(Fold { kind, blocks: Vec::new() }).blocks.push(block);
        }
        gathered
    }

    pub fn is_folded(&self, block: Number) -> bool {
        self.heads.contains_key(&block)
    }

    /// The block that stands for this one in the picture: the head of its fold, or else itself.
    pub fn head(&self, block: Number) -> Number {
        self.heads.get(&block).copied().unwrap_or(block)
    }

    /// Whether an edge between two blocks lies within one fold. That of a single block shows its own cycle.
    pub fn hides(&self, from: Number, to: Number) -> bool {
        let fold = self.headed_by(self.head(to));
        self.head(from) == self.head(to) && fold.is_some_and(|fold| fold.kind != FoldKind::Block)
    }

    /// The fold that this block is the head of.
    pub fn headed_by(&self, block: Number) -> Option<&Fold> {
        self.folds.get(&block)
    }

    /// The innermost loop in whose cluster a block or its fold is drawn.
    pub fn loop_around(&self, snapshot: &Snapshot, head: Number) -> Option<usize> {
        let is_within_fold = |&position: &usize| {
            let kind = self.headed_by(head).map(|fold| fold.kind);
            snapshot.loops[position].header == head && matches!(kind, Some(FoldKind::Loop | FoldKind::Region))
        };
        snapshot.loops_around(head).find(|position| !is_within_fold(position))
    }
}

/// The dominator tree of the chosen blocks. One whose dominator is not chosen is a root.
pub(crate) struct DominatorTree {
    roots: Vec<Number>,
    parents: FxHashMap<Number, Number>,
    children: FxHashMap<Number, Vec<Number>>,
    /// The number of blocks in each subtree.
    sizes: FxHashMap<Number, usize>,
}

/// The heads of the boxes of an overview.
struct Regions {
    /// Those that stand only for themselves.
    alone: Vec<Number>,
    /// Those that stand for all that they dominate.
    whole: Vec<Number>,
}

impl DominatorTree {
    pub fn new(snapshot: &Snapshot, chosen: &Numbers) -> Self {
        let mut tree = Self {
            roots: Vec::new(),
            parents: FxHashMap::default(),
            children: FxHashMap::default(),
            sizes: chosen.iter().map(|&block| (block, 1)).collect(),
        };
        for block in snapshot.blocks().filter(|block| chosen.contains(&block.number)) {
            match block.dominator.filter(|parent| chosen.contains(parent)) {
                Some(parent) => {
                    tree.parents.insert(block.number, parent);
                    tree.children.entry(parent).or_default().push(block.number);
                }
                None => tree.roots.push(block.number),
            }
        }
        let mut parents_first = tree.roots.clone();
        let mut next = 0;
        while let Some(&block) = parents_first.get(next) {
            parents_first.extend(tree.children(block));
            next += 1;
        }
        for block in parents_first.into_iter().rev() {
            let size = 1 + tree.children(block).map(|child| tree.sizes[&child]).sum::<usize>();
            tree.sizes.insert(block, size);
        }
        tree
    }

    fn children(&self, block: Number) -> impl Iterator<Item = Number> {
        self.children.get(&block).into_iter().flatten().copied()
    }

    pub fn subtree(&self, head: Number) -> Numbers {
        within(head, u32::MAX, |block| self.children(block))
    }

    fn cut(&self) -> Regions {
        let total = self.sizes.len();
        let small = if total <= MOST_FOLDS { 0 } else { total / SMALL_REGION };
        let by_size = |block: Number| (self.sizes[&block], Reverse(block));
        let mut whole: BinaryHeap<_> = self.roots.iter().copied().map(by_size).collect();
        let mut alone = Vec::new();
        while let Some(&(size, Reverse(head))) = whole.peek() {
            if size <= small || (total > MOST_FOLDS && alone.len() + whole.len() >= MOST_FOLDS) {
                break;
            }
            whole.pop();
            alone.push(head);
            whole.extend(self.children(head).map(by_size));
        }
        Regions { alone, whole: whole.into_iter().map(|(_, Reverse(head))| head).collect() }
    }

    /// Takes a block out of its fold. A region is split along the way from its head down to the block.
    fn open(&self, block: Number, heads: &mut FxHashMap<Number, (Number, FoldKind)>) {
        if let Some(&(head, FoldKind::Region)) = heads.get(&block) {
            let upwards =
                |&inner: &Number| if inner == head { None } else { self.parents.get(&inner).copied() };
            let path: Numbers = std::iter::successors(Some(block), upwards).collect();
            for &split in &path {
                heads.insert(split, (split, FoldKind::Block));
                for child in self.children(split).filter(|child| !path.contains(child)) {
                    heads.extend(self.subtree(child).into_iter().map(|it| (it, (child, FoldKind::Region))));
                }
            }
        }
        heads.remove(&block);
    }
}

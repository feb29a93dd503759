//! The control flow between the open blocks and the folds of a drawing.
//!
//! The edges of a large switch, and those into a large join, would make a picture as wide as all their ends together.
//! They become stubs, and the cases of the switch are set out in rows instead. In a large drawing, so does an edge that
//! skips many blocks on its way down.

use dot_writer::Scope;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::focus::Numbers;
use crate::folding::Folds;
use crate::snapshot::{Number, Snapshot};
use crate::style;

/// More edges than this from one place, or to one, are drawn as stubs.
const WIDEST_FAN: usize = 12;
/// A drawing of more blocks than this is large. In one, an edge is also a stub if it passes more than so many blocks,
/// or if more than so many join.
const MOST_BLOCKS_OF_SMALL: usize = 16;
const MOST_PASSED: usize = 2;
const MOST_JOINED: usize = 4;
/// A stub names at most so many blocks.
const MOST_NAMED: usize = 4;

/// Control flow from one open block or head of a fold to another.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Link {
    pub from: Number,
    pub to: Number,
    pub is_backedge: bool,
}

/// The links of one drawing, each once, and in the order of their targets in the listing.
pub(super) struct Flow<'a> {
    snapshot: &'a Snapshot,
    has_stubs: bool,
    /// The number of links on the longest way down to each block.
    depths: FxHashMap<Number, usize>,
    /// For each block, the predecessor on that way.
    holders: FxHashMap<Number, Number>,
    leaving: FxHashMap<Number, Vec<Link>>,
    /// By their target, and by whether they are backedges.
    entering: FxHashMap<(Number, bool), Vec<Link>>,
}

impl<'a> Flow<'a> {
    pub fn new(snapshot: &'a Snapshot, folds: &Folds, chosen: &Numbers, has_stubs: bool) -> Self {
        let (depths, holders, leaving, entering) = Default::default();
        let mut flow = Self { snapshot, has_stubs, depths, holders, leaving, entering };
        let mut seen = FxHashSet::default();
        for block in snapshot.blocks().filter(|block| chosen.contains(&block.number)) {
            for (from, input) in snapshot.predecessors(block).filter(|(from, _)| chosen.contains(from)) {
                let (from, to) = (folds.head(from), folds.head(block.number));
                let link = Link { from, to, is_backedge: input.is_backedge };
                if from != to && seen.insert(link) {
                    flow.leaving.entry(from).or_default().push(link);
                    flow.entering.entry((to, link.is_backedge)).or_default().push(link);
                }
            }
        }
        // In the listing a block follows all that lead down to it.
        for block in snapshot.blocks().map(|block| block.number).filter(|&block| folds.head(block) == block) {
            let above = flow.entering(block, false).iter().map(|link| link.from);
            if let Some(lowest) = above.max_by_key(|&from| flow.depth(from)) {
                flow.depths.insert(block, flow.depth(lowest) + 1);
                flow.holders.insert(block, lowest);
            }
        }
        flow
    }

    fn depth(&self, block: Number) -> usize {
        self.depths.get(&block).copied().unwrap_or(0)
    }

    fn leaving(&self, block: Number) -> &[Link] {
        self.leaving.get(&block).map_or(&[], Vec::as_slice)
    }

    fn entering(&self, block: Number, is_backedge: bool) -> &[Link] {
        self.entering.get(&(block, is_backedge)).map_or(&[], Vec::as_slice)
    }

    pub fn is_stub(&self, link: Link) -> bool {
        if !self.has_stubs || link.from == link.to {
            return false;
        }
        let is_large = self.depths.len() > MOST_BLOCKS_OF_SMALL;
        let joined = self.entering(link.to, link.is_backedge);
        let is_crowded = joined.len() > if is_large { MOST_JOINED } else { WIDEST_FAN };
        let passed = self.depth(link.to).saturating_sub(self.depth(link.from) + 1);
        // The edge from the lowest predecessor stays, as it keeps the join in its place.
        let holds_join = !link.is_backedge && self.holders.get(&link.to) == Some(&link.from);
        self.leaving(link.from).len() > WIDEST_FAN
            || is_crowded && !holds_join
            || is_large && passed > MOST_PASSED
    }

    /// The text for the stubs that enter a block, if there are any.
    pub fn stub_in(&self, block: Number) -> Option<String> {
        let links = self.entering(block, false).iter().chain(self.entering(block, true));
        let sources: Vec<Number> = links.filter(|&&link| self.is_stub(link)).map(|link| link.from).collect();
        (!sources.is_empty()).then(|| format!("from {}", block_list(self.snapshot, &sources)))
    }

    /// The text for the stubs that leave a block, if there are any.
    pub fn stub_out(&self, block: Number) -> Option<String> {
        let links = self.leaving(block).iter().filter(|&&link| self.is_stub(link));
        let targets: Vec<Number> = links.map(|link| link.to).collect();
        (!targets.is_empty()).then(|| format!("to {}", block_list(self.snapshot, &targets)))
    }

    /// Writes the invisible edges that set out the cases of large switches. `head` and `foot` name the first and
    /// the last box of a block, if it has one.
    pub fn write_scaffold(
        &self,
        scope: &mut Scope,
        head: impl Fn(Number) -> Option<String>,
        foot: impl Fn(Number) -> Option<String>,
    ) {
        let mut keep_below = |lower: Number, upper: Number| {
            if let (Some(lower), Some(upper)) = (head(lower), foot(upper)) {
                style::keep_close_below(scope, &lower, &upper);
            }
        };
        for block in self.snapshot.blocks().map(|block| block.number).filter(|_| self.has_stubs) {
            if self.leaving(block).len() > WIDEST_FAN {
                let forward = self.leaving(block).iter().filter(|link| !link.is_backedge);
                let cases: Vec<Number> = forward.map(|link| link.to).collect();
                let columns = cases.len().isqrt();
                for (position, &case) in cases.iter().enumerate() {
                    keep_below(case, position.checked_sub(columns).map_or(block, |above| cases[above]));
                }
            }
        }
    }
}

/// The numbers of the first few of some blocks, as in `4, 7 and 12 more`.
pub(super) fn block_numbers(snapshot: &Snapshot, blocks: &[Number]) -> String {
    let named = blocks.iter().take(MOST_NAMED).map(|&block| snapshot[block].own_number().to_string());
    let named = named.collect::<Vec<_>>().join(", ");
    if blocks.len() > MOST_NAMED { format!("{named} and {} more", blocks.len() - MOST_NAMED) } else { named }
}

/// The same, as in `blocks 4, 7`.
pub(super) fn block_list(snapshot: &Snapshot, blocks: &[Number]) -> String {
    format!("block{} {}", if blocks.len() == 1 { "" } else { "s" }, block_numbers(snapshot, blocks))
}

//! Which part of a graph is drawn.

use std::hash::Hash;

use firth_irgraph::Mode;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::Edges;
use crate::folding::DominatorTree;
use crate::snapshot::{NodeData, Number, Snapshot};

pub(crate) type Numbers = FxHashSet<Number>;

#[derive(Clone, Copy, Debug, Default)]
pub(crate) enum Focus {
    #[default]
    All,
    Around(Number, u32),
    Block(Number),
    /// The innermost loop around this node.
    Loop(Number),
    /// What the block of this node dominates.
    Region(Number),
}

/// What lies within so many steps of a vertex.
pub(crate) fn within<V: Copy + Eq + Hash, I: Iterator<Item = V>>(
    centre: V,
    steps: u32,
    next: impl Fn(V) -> I,
) -> FxHashSet<V> {
    let (mut reached, mut ring) = (FxHashSet::from_iter([centre]), vec![centre]);
    for _ in 0..steps {
        ring = ring.into_iter().flat_map(&next).filter(|&vertex| reached.insert(vertex)).collect();
        if ring.is_empty() {
            break;
        }
    }
    reached
}

/// The nodes within so many steps of one, along these edges in either direction.
fn near(centre: Number, steps: u32, edges: impl Iterator<Item = (Number, Number)>) -> Numbers {
    let mut neighbours = FxHashMap::<Number, Vec<Number>>::default();
    for (one, other) in edges {
        neighbours.entry(one).or_default().push(other);
        neighbours.entry(other).or_default().push(one);
    }
    within(centre, steps, |node| neighbours.get(&node).into_iter().flatten().copied())
}

impl Edges {
    pub(crate) fn includes(self, mode: Mode) -> bool {
        match self {
            Self::All => true,
            Self::Memory => mode == Mode::Memory,
            Self::Control => matches!(mode, Mode::Control | Mode::Block),
        }
    }
}

/// What the edge from a node to one of its inputs carries. That of a `Proj` carries what it reads.
pub(crate) fn carried(user: &NodeData, input: &NodeData) -> Mode {
    if input.mode == Mode::Tuple { user.mode } else { input.mode }
}

impl Focus {
    /// The blocks to draw in a view of blocks. Depth is counted in blocks there.
    pub fn blocks(self, snapshot: &Snapshot) -> Numbers {
        let home = |node| snapshot[node].home;
        let blocks = snapshot.blocks().map(|block| block.number);
        match self {
            Self::All => blocks.collect(),
            Self::Block(node) => home(node).into_iter().collect(),
            Self::Loop(node) => {
                let chosen = home(node).and_then(|block| snapshot[block].in_loop);
                blocks.filter(|&block| snapshot.loops_around(block).any(|it| Some(it) == chosen)).collect()
            }
            Self::Region(node) => {
                let tree = DominatorTree::new(snapshot, &blocks.collect());
                home(node).map(|head| tree.subtree(head)).unwrap_or_default()
            }
            Self::Around(node, depth) => {
                let edges = snapshot
                    .blocks()
                    .flat_map(|block| snapshot.predecessors(block).map(|(from, _)| (from, block.number)));
                home(node).map(|centre| near(centre, depth, edges)).unwrap_or_default()
            }
        }
    }

    /// The nodes to draw. A tuple and its `Proj`s come and go together.
    pub fn nodes(self, snapshot: &Snapshot, edges: Edges) -> Numbers {
        let line = NodeData::line;
        let links = || {
            let all =
                snapshot.nodes.iter().flat_map(|user| user.inputs.iter().map(move |it| (user, it.number)));
            all.map(|(user, input)| (user, &snapshot[input]))
                .filter(|(user, input)| edges.includes(carried(user, input)))
        };
        let mut lines: Numbers = match self {
            Self::All => snapshot.nodes.iter().map(line).collect(),
            Self::Around(centre, depth) => {
                // A constant may have users everywhere, which have nothing to do with each other.
                let links = links().filter(|(_, input)| !input.is_constant() || input.number == centre);
                let members = snapshot.nodes.iter().filter(|node| node.home == Some(centre));
                let steps = links.chain(members.map(|node| (node, &snapshot[centre])));
                near(line(&snapshot[centre]), depth, steps.map(|(user, input)| (line(user), line(input))))
            }
            Self::Block(_) | Self::Loop(_) | Self::Region(_) => {
                let blocks = self.blocks(snapshot);
                let is_inside = |node: &&NodeData| node.home.is_some_and(|home| blocks.contains(&home));
                snapshot.nodes.iter().filter(is_inside).map(line).collect()
            }
        };
        if edges != Edges::All {
            let linked: Numbers = links().flat_map(|(user, input)| [line(user), line(input)]).collect();
            lines.retain(|line| linked.contains(line));
        }
        snapshot.nodes.iter().filter(|node| lines.contains(&line(node))).map(|node| node.number).collect()
    }
}

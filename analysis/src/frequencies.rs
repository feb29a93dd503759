//! Block frequencies, propagated over the loop tree (Wu and Larus 1994).
//!
//! Loops are solved from the inside out. Each block gets a frequency relative to the header of its loop, and
//! the share that flows back to the header gives the loop's trip count. The relative frequencies form a forest
//! with path compression, so a block is solved once however deeply it is nested. The result is exact for
//! reducible graphs; an edge that enters a loop from the side counts as entering its header.

use firth_irgraph::{Declarations, Graph};

use crate::lists::Lists;
use crate::{Analyses, Analysis, BlockId, Cfg, LoopId, Loops, probabilities};

/// The trip count of a loop that is never, or hardly ever, left.
const MOST_TRIPS: f64 = 65536.0;
/// The greatest frequency, and the inverse of the least. Millions of them can be summed in an `f32`.
const LIMIT: f64 = 1e24;

/// An estimate of how often each block runs for each call of the function.
///
/// It comes from branch weights and, where there are none, from heuristics.
///
/// ```
/// use firth_analysis::{Analyses, BlockId, Frequencies};
/// use firth_irgraph::Program;
///
/// let program = Program::from_text(
///     "example.fir",
///     "firth 1
///      function @f: fn(i1) {
///      block %entry
///        (memory %memory, value 0 %condition: i1) = Start
///        (true %yes, false %no) = Cond(0.25) %condition
///      block %then <- %yes
///        %done = Jmp
///      block %join <- %no, %done
///        Return %memory
///      }",
/// )?;
/// let graph = program.graph(program.find("f").unwrap()).unwrap();
/// let frequencies = Analyses::default().get::<Frequencies>(&program, graph);
/// let then = BlockId::new(1);
/// assert!((frequencies.block(then) - 0.25).abs() < 0.001);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
#[doc(alias = "BlockFrequencyInfo", alias = "BranchProbabilityInfo")]
pub struct Frequencies {
    blocks: Vec<f32>,
    probabilities: Lists<f32>,
}

/// A product of ratios is kept below this and above its inverse, so that the next product fits in an `f64`.
const RATIO_LIMIT: f64 = 1e150;

/// A block's frequency as a multiple of another block's. A root is a multiple of itself.
#[derive(Clone, Copy)]
struct Link {
    base: BlockId,
    ratio: f64,
}

/// An edge into a block.
#[derive(Clone, Copy, Default)]
struct Entry {
    source: BlockId,
    probability: f32,
}

/// The forest of [`Link`]s.
struct Ratios {
    links: Vec<Link>,
    path: Vec<BlockId>,
}

impl Ratios {
    /// The block's frequency as a multiple of its root's. The blocks on the way are linked straight to the root.
    fn relative(&mut self, block: BlockId) -> f64 {
        let mut root = block;
        while self.links[root.index()].base != root {
            self.path.push(root);
            root = self.links[root.index()].base;
        }
        let mut ratio = 1.0;
        while let Some(below) = self.path.pop() {
            ratio = (ratio * self.links[below.index()].ratio).clamp(1.0 / RATIO_LIMIT, RATIO_LIMIT);
            self.links[below.index()] = Link { base: root, ratio };
        }
        ratio
    }

    /// The flow along these edges together.
    fn flow<'a>(&mut self, entries: impl Iterator<Item = &'a Entry>) -> f64 {
        entries.map(|entry| self.relative(entry.source) * f64::from(entry.probability)).sum()
    }
}

/// The edges into each block. One that enters a loop from the side is listed under the loop's header.
fn entries(cfg: &Cfg, loops: &Loops, probabilities: &Lists<f32>) -> Lists<Entry> {
    let mut edges = Vec::with_capacity(2 * cfg.len());
    for source in cfg.ids() {
        for (&target, &probability) in cfg.successors(source).iter().zip(&probabilities[source.index()]) {
            edges.push((loops.reducible_target(source, target).index(), Entry { source, probability }));
        }
    }
    Lists::grouped(cfg.len(), edges.iter().copied())
}

impl Frequencies {
    fn new(declarations: &Declarations, graph: &Graph, cfg: &Cfg, loops: &Loops) -> Self {
        let probabilities = probabilities::estimate(declarations, graph, cfg, loops);
        let entries = entries(cfg, loops, &probabilities);
        // A region is a loop, or last of all the function. An inner loop's header stands in it for that loop.
        let function_region = loops.len();
        let region_of = |block| loops.around(block).map_or(function_region, LoopId::index);
        let members =
            Lists::grouped(loops.len() + 1, cfg.ids().skip(1).map(|block| (region_of(block), block)));

        let links = cfg.ids().map(|base| Link { base, ratio: 1.0 }).collect();
        let mut ratios = Ratios { links, path: Vec::new() };
        // How often a header runs for each entry of its loop. It is 1 for any other block.
        let mut trips = vec![1.0; cfg.len()];
        let inside_out = loops.ids().rev().map(|id| (id.index(), loops.header(id)));
        for (region, header) in inside_out.chain([(function_region, BlockId::START)]) {
            for &block in &members[region] {
                let inflow = ratios.flow(entries[block.index()].iter().filter(|entry| entry.source < block));
                ratios.links[block.index()] = Link { base: header, ratio: inflow * trips[block.index()] };
            }
            // If the share p flows back, the header runs 1 + p + p^2 + ... times.
            let backflow = ratios.flow(entries[header.index()].iter().filter(|entry| entry.source >= header));
            trips[header.index()] = 1.0 / (1.0 - backflow).max(1.0 / MOST_TRIPS);
        }
        let blocks = cfg.ids().map(|block| ratios.relative(block).clamp(1.0 / LIMIT, LIMIT) as f32).collect();
        Self { blocks, probabilities }
    }

    /// How often the block runs: finite, positive, and 1 for the start block.
    #[inline]
    pub fn block(&self, block: BlockId) -> f32 {
        self.blocks[block.index()]
    }

    /// The chance that the block is left for each of its [`Cfg::successors`]. They are positive and sum to 1.
    #[inline]
    pub fn probabilities(&self, block: BlockId) -> &[f32] {
        &self.probabilities[block.index()]
    }
}

impl Analysis for Frequencies {
    // The heuristics also read comparisons and calls, but an estimate made before those changed will do.
    const CONTROL_ONLY: bool = true;

    fn compute(declarations: &Declarations, graph: &Graph, analyses: &Analyses) -> Self {
        Self::new(declarations, graph, &analyses.get(declarations, graph), &analyses.get(declarations, graph))
    }
}

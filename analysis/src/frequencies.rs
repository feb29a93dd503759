//! Block frequencies, propagated over the loop tree (Wu and Larus 1994).
//!
//! Loops are solved from the inside out. Each block gets a frequency relative to the header of its loop, and
//! the share that flows back to the header gives the loop's trip count. The relative frequencies form a forest
//! with path compression, so a block is solved once however deeply it is nested. The result is exact for
//! reducible graphs; an edge that enters a loop from the side counts as entering its header.

use firth_irgraph::{Declarations, Graph};

use crate::heat::Profiled;
use crate::lists::Lists;
use crate::oracle::Panel;
use crate::probabilities::{self, Probabilities};
use crate::{Analyses, Analysis, BlockId, Cfg, FrequencyOracle, Heat, LoopId, Loops};

/// The trip count of a loop that is never, or hardly ever, left.
const MOST_TRIPS: f64 = 65536.0;
/// The greatest frequency, and the inverse of the least. Millions of them can be summed in an `f32`.
const LIMIT: f64 = 1e24;

/// An estimate of how often each block runs for each call of the function.
///
/// It comes from branch weights, such as those of a profile. Where there are none, it comes from
/// [oracles](FrequencyOracle) and from heuristics.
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
    probabilities: Probabilities,
    profiled: Option<Profiled>,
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
    #[inline]
    fn relative(&mut self, block: BlockId) -> f64 {
        let Link { base, ratio } = self.links[block.index()];
        if self.links[base.index()].base == base {
            ratio.clamp(1.0 / RATIO_LIMIT, RATIO_LIMIT)
        } else {
            self.compress(block)
        }
    }

    fn compress(&mut self, block: BlockId) -> f64 {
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

/// The frequency that an oracle gives a block. That of the start block is 1 by definition.
fn advised_frequency(
    declarations: &Declarations,
    graph: &Graph,
    cfg: &Cfg,
    oracles: &Panel<dyn FrequencyOracle>,
    block: BlockId,
) -> Option<f64> {
    if oracles.is_empty() || block == BlockId::START {
        return None;
    }
    let node = cfg.node(block);
    let frequency =
        oracles.ask(declarations, graph, |oracle, query| oracle.frequency(query, node)).flatten().next()?;
    assert!(frequency >= 0.0, "an oracle gives {node:?} the frequency {frequency}");
    Some(frequency.into())
}

impl Frequencies {
    fn new(
        declarations: &Declarations,
        graph: &Graph,
        cfg: &Cfg,
        loops: &Loops,
        oracles: &Panel<dyn FrequencyOracle>,
    ) -> Self {
        let probabilities = probabilities::estimate(declarations, graph, cfg, loops, oracles);
        let entries = entries(cfg, loops, &probabilities.of_exits);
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
        let mut blocks = Vec::with_capacity(cfg.len());
        for block in cfg.ids() {
            let frequency = advised_frequency(declarations, graph, cfg, oracles, block);
            blocks.push(frequency.unwrap_or_else(|| ratios.relative(block)).clamp(1.0 / LIMIT, LIMIT) as f32);
        }
        Self { blocks, probabilities, profiled: Profiled::of(declarations, graph, cfg) }
    }

    /// How often the block runs: finite, positive, and 1 for the start block.
    #[inline]
    pub fn block(&self, block: BlockId) -> f32 {
        self.blocks[block.index()]
    }

    /// The chance that the block is left for each of its [`Cfg::successors`]. They are positive and sum to 1.
    #[inline]
    pub fn probabilities(&self, block: BlockId) -> &[f32] {
        &self.probabilities.of_exits[block.index()]
    }

    /// The blocks in whose probabilities an oracle has a part.
    pub fn predicted_blocks(&self) -> &[BlockId] {
        &self.probabilities.predicted
    }

    /// How often a loop's header runs, on average, each time that the loop is entered.
    pub fn trips(&self, cfg: &Cfg, loops: &Loops, id: LoopId) -> f32 {
        let header = loops.header(id);
        let mut backflow = 0.0;
        for &block in loops.blocks(id) {
            let exits = cfg.successors(block).iter().zip(self.probabilities(block));
            let chance: f32 = exits.filter(|&(&target, _)| target == header).map(|(_, chance)| chance).sum();
            backflow += f64::from(self.block(block)) * f64::from(chance);
        }
        let share = backflow / f64::from(self.block(header));
        (1.0 / (1.0 - share).max(1.0 / MOST_TRIPS)) as f32
    }

    /// About how often the block ran while the function's profile was recorded, if it has one.
    pub fn count(&self, block: BlockId) -> Option<f64> {
        Some(self.profiled.as_ref()?.count(block, self.block(block)))
    }

    /// Whether the block is cold or hot, if the function has a profile.
    pub fn heat(&self, block: BlockId) -> Option<Heat> {
        Some(self.profiled.as_ref()?.heat(block, self.block(block)))
    }
}

impl Analysis for Frequencies {
    // The heuristics also read comparisons and calls, but an estimate made before those changed will do.
    const CONTROL_ONLY: bool = true;

    fn compute(declarations: &Declarations, graph: &Graph, analyses: &Analyses) -> Self {
        let cfg = analyses.get::<Cfg>(declarations, graph);
        let loops = analyses.get::<Loops>(declarations, graph);
        let oracles = Panel::new(&analyses.advice().frequencies, declarations, graph, analyses);
        Self::new(declarations, graph, &cfg, &loops, &oracles)
    }
}

//! The search back along the memory chain for the value of one load. Nothing here edits the graph.

use std::sync::Arc;

use firth_analysis::{Aliases, BlockId, Cfg, Dominators, Effects, Footprint, Frequencies, LoadedBytes};
use firth_irgraph::{Access, Declarations, Graph, Mode, Node, Op, Output, Symbol};
use smallvec::SmallVec;

use crate::PassContext;

/// The links of memory, and the nodes of its address, that the search for one load may visit.
const BUDGET: u32 = 160;
/// A load moves only to an edge that is taken at most so often for each time that it runs now.
const RARER: f32 = 0.7;

pub(super) struct Facts<'a> {
    declarations: &'a Declarations,
    aliases: Arc<Aliases>,
    pub(super) cfg: Arc<Cfg>,
    dominators: Arc<Dominators>,
    frequencies: Arc<Frequencies>,
}

impl<'a> Facts<'a> {
    pub(super) fn new(graph: &Graph, context: &PassContext<'a>) -> Self {
        Self {
            declarations: context.declarations(),
            aliases: context.analysis(graph),
            cfg: context.analysis(graph),
            dominators: context.analysis(graph),
            frequencies: context.analysis(graph),
        }
    }

    /// The edge as it was when the facts were gathered, before a block was put on it.
    fn original_edge(&self, graph: &Graph, edge: Node) -> Node {
        let block = graph.block_of(edge);
        if self.cfg.id(block).is_some() { edge } else { graph.input(block, 0) }
    }

    /// The number of a block, or of the one before it if it has since been put on an edge.
    fn id(&self, graph: &Graph, block: Node) -> Option<BlockId> {
        self.cfg.id(block).or_else(|| self.cfg.id(graph.predecessors(block).next()?))
    }
}

/// Where the bytes that a memory value holds come from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Source {
    /// So many bytes into what this load, store or fill moves.
    Access(Node, u64),
    /// The join at this position.
    Join(usize),
    /// A load that is to be made on this edge.
    Edge,
    Unknown,
}

pub(super) struct Join {
    pub(super) phi: Node,
    pub(super) sources: SmallVec<[Source; 2]>,
    is_complete: bool,
}

pub(super) struct Search<'a> {
    facts: &'a Facts<'a>,
    pub(super) load: Node,
    pub(super) value: Node,
    pub(super) access: Access,
    pub(super) bytes: Footprint,
    loaded: LoadedBytes,
    budget: u32,
    /// The last block that the address needs, once that has been worked out.
    address_block: Option<BlockId>,
    /// Whether something that may not come back lies between the nearest join and the load.
    may_be_skipped: bool,
    pub(super) first: Source,
    pub(super) joins: Vec<Join>,
}

impl<'a> Search<'a> {
    /// The search for a node, if it is a load that can go.
    pub(super) fn run(facts: &'a Facts<'a>, graph: &Graph, load: Node) -> Option<Self> {
        let &Op::Load(access) = graph.op(load) else { return None };
        let value = graph
            .find_proj(load, Output::Value(0))
            .filter(|_| access.is_plain() && !graph.has_exception_edge(load))?;
        let loaded = LoadedBytes::of(facts.declarations, graph, load)?;
        let (first, joins) = (Source::Unknown, Vec::new());
        let mut search = Self {
            facts,
            load,
            value,
            access,
            bytes: *loaded.footprint(),
            loaded,
            budget: BUDGET,
            address_block: None,
            may_be_skipped: false,
            first,
            joins,
        };
        search.first = search.follow(graph, graph.input(load, 0));
        match search.first {
            Source::Join(_) => search.explore(graph).map(|()| search),
            Source::Access(..) => Some(search),
            _ => None,
        }
    }

    fn spend(&mut self) -> Option<()> {
        self.budget = self.budget.checked_sub(1)?;
        Some(())
    }

    fn follow(&mut self, graph: &Graph, mut memory: Node) -> Source {
        while self.spend().is_some() {
            let node = graph.skip_proj(memory);
            match graph.op(node) {
                Op::Phi => return self.join(graph, node).unwrap_or(Source::Unknown),
                Op::Start | Op::NoMem | Op::Sync => break,
                // Round a loop, the load's own value is what the joins will hold anyway.
                _ if node == self.load => {}
                _ if let Some(offset) = self.provided_by(graph, node) => return Source::Access(node, offset),
                _ if self.facts.aliases.may_clobber(self.facts.declarations, graph, node, &self.loaded) => {
                    break;
                }
                Op::Load(_) | Op::Store(_) | Op::Div(_) | Op::Mod(_) => {}
                Op::Call(_) if Effects::of_call(self.facts.declarations, graph, node).is_removable() => {}
                _ => self.may_be_skipped |= self.joins.is_empty(),
            }
            memory = graph.input(node, 0);
        }
        Source::Unknown
    }

    /// Where the wanted bytes lie within the value that a load, store or fill moves, if they can be had from that.
    fn provided_by(&self, graph: &Graph, node: Node) -> Option<u64> {
        if let Op::FillMemory(fill) = graph.op(node) {
            let is_known = !fill.volatile
                && self.access.mode.is_scalar()
                && graph.as_const(graph.input(node, 2)).is_some();
            return Footprint::of(self.facts.declarations, graph, node)?
                .covers(&self.bytes)
                .filter(|_| is_known);
        }
        let (Op::Load(other) | Op::Store(other)) = graph.op(node) else { return None };
        let is_bytes = |mode: Mode| matches!(mode, Mode::Int(bits @ ..=64) if bits % 8 == 0);
        let converts = other.mode == self.access.mode || is_bytes(other.mode) && is_bytes(self.access.mode);
        let bytes = converts.then(|| Footprint::of(self.facts.declarations, graph, node))??;
        bytes.covers(&self.bytes).filter(|_| other.is_plain() && !graph.has_exception_edge(node))
    }

    /// Beyond a join the address must mean the same, so it must be known before the join is entered.
    fn join(&mut self, graph: &Graph, phi: Node) -> Option<Source> {
        if let Some(known) = self.joins.iter().position(|join| join.phi == phi) {
            return Some(Source::Join(known));
        }
        let (block, needed) = (self.facts.cfg.id(graph.block_of(phi))?, self.address_block(graph)?);
        self.budget = self.budget.checked_sub(graph.inputs(phi).len() as u32)?;
        (needed != block && self.facts.dominators.dominates(needed, block)).then(|| {
            self.joins.push(Join { phi, sources: SmallVec::new(), is_complete: true });
            Source::Join(self.joins.len() - 1)
        })
    }

    fn address_block(&mut self, graph: &Graph) -> Option<BlockId> {
        if self.address_block.is_none() {
            let (mut last, mut pending) =
                (BlockId::START, SmallVec::<[Node; 8]>::from_elem(graph.input(self.load, 1), 1));
            while let Some(node) = pending.pop() {
                self.spend()?;
                match graph.opcode(node).is_floating() {
                    true => pending.extend_from_slice(graph.inputs(node)),
                    false if graph.has_exception_edge(graph.skip_proj(node)) => return None,
                    // They all dominate the load, and along that path the numbers rise.
                    false => last = last.max(self.facts.id(graph, graph.block_of(node))?),
                }
            }
            self.address_block = Some(last);
        }
        self.address_block
    }

    /// Follows every edge of every join. It succeeds if the first join has the value, or can be given it.
    fn explore(&mut self, graph: &Graph) -> Option<()> {
        let mut next = 0;
        while let Some(join) = self.joins.get(next) {
            self.joins[next].sources =
                graph.inputs(join.phi).iter().map(|&memory| self.follow(graph, memory)).collect();
            next += 1;
        }
        let is_lacking = |joins: &[Join], source: &Source| match *source {
            Source::Join(index) => !joins[index].is_complete,
            other => other == Source::Unknown,
        };
        let is_newly_lacking = |joins: &[Join], join: &Join| {
            join.is_complete && join.sources.iter().any(|source| is_lacking(joins, source))
        };
        while let Some(index) =
            (1..self.joins.len()).rev().find(|&index| is_newly_lacking(&self.joins, &self.joins[index]))
        {
            self.joins[index].is_complete = false;
        }
        let mut lacking = (0..self.joins[0].sources.len())
            .filter(|&edge| is_lacking(&self.joins, &self.joins[0].sources[edge]));
        match (lacking.next(), lacking.next()) {
            (None, _) => Some(()),
            (Some(edge), None) => {
                self.is_worth_moving(graph, edge)?.then(|| self.joins[0].sources[edge] = Source::Edge)
            }
            _ => None,
        }
    }

    /// Whether a load on an edge into the first join may run when the original would not have.
    pub(super) fn is_speculative(&self, graph: &Graph) -> bool {
        self.may_be_skipped || graph.block_of(self.joins[0].phi) != graph.block_of(self.load)
    }

    fn is_worth_moving(&self, graph: &Graph, position: usize) -> Option<bool> {
        let Facts { cfg, frequencies, .. } = self.facts;
        let (join, block) = (graph.block_of(self.joins[0].phi), graph.block_of(self.load));
        let edge = self.facts.original_edge(graph, graph.input(join, position));
        let from = cfg.id(graph.block_of(edge))?;
        let share = frequencies.probabilities(from)[cfg.exits(from).iter().position(|&exit| exit == edge)?];
        let is_safe = !self.is_speculative(graph) || self.is_always_readable(graph);
        Some(is_safe && frequencies.block(from) * share < RARER * frequencies.block(cfg.id(block)?))
    }

    /// Whether the bytes lie, suitably aligned, within a global that is certain to exist.
    fn is_always_readable(&self, graph: &Graph) -> bool {
        let &Op::SymConst(Symbol::Address(entity)) = graph.op(self.bytes.base) else { return false };
        let data = self.facts.declarations.entity(entity);
        let Some(layout) =
            self.facts.declarations.types().layout(data.ty).filter(|_| data.as_global().is_some())
        else {
            return false;
        };
        let is_within = |offset: u64| {
            self.bytes.size.is_some_and(|size| offset + size <= layout.size)
                && data.align.unwrap_or(layout.align).at_offset(offset) >= self.access.align
        };
        !data.is_replaceable() && u64::try_from(self.bytes.offset).is_ok_and(is_within)
    }
}

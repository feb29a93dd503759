//! The search back along the memory chain for the value of one load. Nothing here edits the graph.
//!
//! 1. Walk back from the load. If the walk ends at an operation that provides the bytes, that is the answer.
//! 2. If it ends at a `Phi` of memory, that is the *nearest join*. Take its inputs one at a time.
//! 3. Walk back from the input, and from the inputs of every further `Phi` that a walk ends at. The value is assumed to
//!    be available at each join that has been met. The first walk that fails shows that the input lacks the value.
//! 4. If all the inputs have the value, the load is redundant. If all but one do, it is partially redundant, and may
//!    move to that edge. The search stops as soon as neither is possible.

use firth_analysis::{Analyses, BlockId, Footprint, LoadedBytes};
use firth_irgraph::{Access, Graph, Mode, Node, Op, Opcode, ops};
use smallvec::{SmallVec, smallvec};

use super::Facts;
use super::motion::Motion;
use crate::toolkit::memory::ADDRESS;

/// The index of the nearest join in the list of joins. It is the first that the search meets.
pub(super) const NEAREST: usize = 0;

/// Where the wanted bytes come from, in one value of memory.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Source {
    /// They lie `offset` bytes into what a load, a store or a fill has moved.
    Access { provider: Node, offset: u64 },
    /// They are those of the join with this index.
    Join(usize),
    /// They are to be loaded on an edge into the nearest join.
    NewLoad(Motion),
    /// Something may have clobbered them, or the search has given up.
    Unavailable,
}

/// A `Phi` of memory that the search has passed.
pub(super) struct Join {
    pub(super) memory_phi: Node,
    /// The source for each of its inputs.
    pub(super) sources: SmallVec<[Source; 2]>,
}

/// How the value of a load can be had. No source that can be reached from the first is `Unavailable`.
pub(super) struct AvailableValue {
    pub(super) load: Node,
    pub(super) access: Access,
    /// The bytes that the load reads.
    pub(super) loaded: LoadedBytes,
    /// The source in the memory that the load takes.
    pub(super) source: Source,
    pub(super) joins: Vec<Join>,
}

/// Searches for the value of a plain load.
pub(super) fn find_value(
    facts: &Facts,
    analyses: &Analyses,
    graph: &Graph,
    load: Node,
    loaded: LoadedBytes,
) -> Option<AvailableValue> {
    let available = search(facts, graph, load, loaded, graph.memory_input(load), true)?;
    if let Some(nearest) = available.joins.get(NEAREST) {
        for source in &nearest.sources {
            if let Source::NewLoad(motion) = source
                && !motion.pays(facts, analyses, graph, load, graph.block_of(nearest.memory_phi))
            {
                return None;
            }
        }
    }
    Some(available)
}

/// Searches for what a load would give if it read other bytes, or in another memory. It cannot move there.
pub(super) fn find_value_at(
    facts: &Facts,
    graph: &Graph,
    load: Node,
    loaded: LoadedBytes,
    memory: Node,
) -> Option<AvailableValue> {
    search(facts, graph, load, loaded, memory, false)
}

fn search(
    facts: &Facts,
    graph: &Graph,
    load: Node,
    loaded: LoadedBytes,
    memory: Node,
    may_move: bool,
) -> Option<AvailableValue> {
    let ops::Load { access, .. } = graph.view(load)?;
    let mut search = Search {
        facts,
        graph,
        load,
        mode: access.mode,
        loaded,
        budget: facts.parameters.budget,
        address_block: None,
        may_move,
        may_stop_before_load: false,
        joins: SmallVec::new(),
    };
    let source = search.walk_back(memory);
    let is_available = match source {
        Source::Access { .. } => true,
        Source::Join(_) => search.complete_nearest_join(),
        Source::NewLoad(_) | Source::Unavailable => false,
    };
    is_available.then(|| AvailableValue { load, access, loaded, source, joins: search.joins.into_vec() })
}

struct Search<'a> {
    facts: &'a Facts<'a>,
    graph: &'a Graph,
    load: Node,
    mode: Mode,
    loaded: LoadedBytes,
    /// The steps that are left.
    budget: u32,
    /// The first block in which the address is known, once that has been worked out.
    address_block: Option<BlockId>,
    may_move: bool,
    /// Whether something that may not come back, such as a call, lies between the nearest join and the load.
    may_stop_before_load: bool,
    joins: SmallVec<[Join; 4]>,
}

impl Search<'_> {
    /// Takes steps from the budget, and tells whether it had so many.
    fn spend(&mut self, steps: usize) -> bool {
        let Some(left) = self.budget.checked_sub(steps as u32) else { return false };
        self.budget = left;
        true
    }

    /// Follows a value of memory back to the first operation or `Phi` that matters to the load.
    fn walk_back(&mut self, mut memory: Node) -> Source {
        let graph = self.graph;
        while self.spend(1) {
            let node = graph.skip_proj(memory);
            match graph.op(node) {
                Op::Phi => return self.enter_join(node),
                Op::Start | Op::NoMem | Op::Sync => break,
                // The walk has come round a loop. The load is about to go, so it cannot provide its own value, and
                // what it reads here is what lies before it anyway.
                _ if node == self.load => {}
                _ => {
                    if let Some(offset) = self.offset_in(node) {
                        return Source::Access { provider: node, offset };
                    }
                    if self.facts.aliases.may_clobber(self.facts.declarations, graph, node, &self.loaded) {
                        break;
                    }
                    let is_first_walk = self.joins.is_empty();
                    if is_first_walk && !self.always_continues(node) {
                        self.may_stop_before_load = true;
                    }
                }
            }
            memory = graph.memory_input(node);
        }
        Source::Unavailable
    }

    /// Whether the next operation in the block is certain to run after this one. A fault would be undefined.
    fn always_continues(&self, operation: Node) -> bool {
        match self.graph.op(operation) {
            Op::Load(_) | Op::Store(_) | Op::Div(_) | Op::Mod(_) => true,
            Op::Call(_) => self
                .facts
                .aliases
                .call_effects()
                .of(self.facts.declarations, self.graph, operation)
                .is_removable(),
            _ => false,
        }
    }

    /// Where the wanted bytes lie within what an operation has moved, if the value can be had from that.
    fn offset_in(&self, operation: Node) -> Option<u64> {
        let graph = self.graph;
        let can_provide = match graph.op(operation) {
            Op::FillMemory(fill) => {
                let [_memory, _destination, byte] = graph.operands(operation);
                !fill.volatile && self.mode.is_scalar() && graph.as_const(byte).is_some()
            }
            // A narrower integer can be shifted out of a wider one. Other modes must be the same, or casts.
            Op::Load(other) | Op::Store(other) => {
                other.is_plain()
                    && (other.mode == self.mode
                        || self.is_cast_of(other.mode)
                        || (self.is_sliceable(other.mode) && self.is_sliceable(self.mode)))
            }
            _ => false,
        };
        if !can_provide || !self.may_have_same_base(graph.input(operation, ADDRESS)) {
            return None;
        }
        let offset =
            Footprint::of(self.facts.declarations, graph, operation)?.covers(self.loaded.footprint())?;
        // On its exception edge, an access has yielded its memory but has moved nothing.
        (!graph.has_exception_edge(operation)).then_some(offset)
    }

    /// A quick test that rules out most addresses, before their footprints are worked out.
    fn may_have_same_base(&self, address: Node) -> bool {
        let (graph, base) = (self.graph, self.loaded.footprint().base);
        if address == base || graph.opcode(address) != Opcode::Offset {
            return address == base;
        }
        let [inner] = graph.operands(address);
        inner == base || graph.opcode(inner) == Opcode::Offset
    }

    /// Notes a `Phi` of memory as a join, whose inputs are followed later.
    fn enter_join(&mut self, memory_phi: Node) -> Source {
        if let Some(known) = self.joins.iter().position(|join| join.memory_phi == memory_phi) {
            return Source::Join(known);
        }
        let Some(block) = self.facts.cfg.id(self.graph.block_of(memory_phi)) else {
            return Source::Unavailable;
        };
        let Some(address_block) = self.address_block() else { return Source::Unavailable };
        if !self.spend(self.graph.inputs(memory_phi).len()) {
            return Source::Unavailable;
        }
        let address_is_known_before =
            address_block != block && self.facts.dominators.dominates(address_block, block);
        if !address_is_known_before {
            return Source::Unavailable;
        }
        self.joins.push(Join { memory_phi, sources: SmallVec::new() });
        Source::Join(self.joins.len() - 1)
    }

    /// The first block in which the address could be computed. Arithmetic floats, which means that it has no block, so
    /// this is the last of the blocks of the pinned nodes that it starts from, such as `Phi`s, loads and parameters.
    fn address_block(&mut self) -> Option<BlockId> {
        if self.address_block.is_some() {
            return self.address_block;
        }
        let graph = self.graph;
        let mut last = BlockId::START;
        let mut pending: SmallVec<[Node; 8]> = smallvec![self.loaded.footprint().base];
        while let Some(node) = pending.pop() {
            if !self.spend(1) {
                return None;
            }
            if graph.opcode(node).is_floating() {
                pending.extend_from_slice(graph.inputs(node));
            } else if graph.has_exception_edge(graph.skip_proj(node)) {
                // Its value exists only after its regular edge, not in every block that its own dominates.
                return None;
            } else {
                // They all dominate the load, and along that path the numbers of the blocks rise.
                last = last.max(self.facts.block_id(graph, graph.block_of(node))?);
            }
        }
        self.address_block = Some(last);
        self.address_block
    }

    /// Tells whether every edge into the nearest join has the value, if need be after planning a new load on one.
    fn complete_nearest_join(&mut self) -> bool {
        let (graph, memory_phi) = (self.graph, self.joins[NEAREST].memory_phi);
        let is_speculative =
            self.may_stop_before_load || graph.block_of(memory_phi) != graph.block_of(self.load);
        for (position, &memory) in graph.inputs(memory_phi).iter().enumerate() {
            let (budget, known_joins) = (self.budget, self.joins.len());
            let mut source = self.walk_back(memory);
            if source == Source::Unavailable || !self.complete_joins_from(known_joins) {
                let motion = Motion { position, is_speculative };
                if !self.may_move || !motion.is_safe(self.facts.declarations, graph, self.load) {
                    return false;
                }
                // Loads on several edges would make the code larger.
                self.may_move = false;
                // This edge needs nothing that was found for it, and must not starve the others.
                self.joins.truncate(known_joins);
                self.budget = budget;
                source = Source::NewLoad(motion);
            }
            self.joins[NEAREST].sources.push(source);
        }
        true
    }

    /// Finds the source for each input of the joins from this index on, unless one has none. The list grows meanwhile.
    ///
    /// A path may lead round to the nearest join and count on it: either that will have the value on every edge, or
    /// the search fails as a whole.
    fn complete_joins_from(&mut self, mut next: usize) -> bool {
        let graph = self.graph;
        while let Some(join) = self.joins.get(next) {
            for &memory in graph.inputs(join.memory_phi) {
                match self.walk_back(memory) {
                    Source::Unavailable => return false,
                    source => self.joins[next].sources.push(source),
                }
            }
            next += 1;
        }
        true
    }

    /// Whether one cast makes the load's value of a value of this mode.
    fn is_cast_of(&self, mode: Mode) -> bool {
        let index_mode = self.facts.declarations.data_layout().index_mode();
        let pairs = [(Mode::Ptr, index_mode), (Mode::F32, Mode::I32), (Mode::F64, Mode::I64)];
        pairs.contains(&(mode, self.mode)) || pairs.contains(&(self.mode, mode))
    }

    /// Whether the mode is an integer of whole bytes that a shift can cheaply take apart.
    fn is_sliceable(&self, mode: Mode) -> bool {
        matches!(mode, Mode::Int(bits) if bits % 8 == 0 && bits <= self.facts.parameters.max_sliced_bits)
    }
}

//! Store-to-load forwarding, redundant load elimination, and partial redundancy elimination (PRE) of loads. In LLVM
//! these are the part of GVN that deals with memory.
//!
//! A load whose value is *available* on every path to it becomes that value. A value is available after a store, a
//! fill (`memset`) or another load of the same bytes, until something *clobbers* them, which means that it may
//! write them.
//!
//! # The search
//!
//! Memory is a value in SSA form: each operation takes the memory that the one before it yields, and paths meet at a
//! `Phi` of memory. This is like LLVM's MemorySSA, except that loads are links of the chain too. So the past of a load
//! is found by following its memory input, with no dataflow analysis. The [`search`] walks back over every operation
//! that cannot clobber the load. It stops at one that provides the bytes, or at one that may clobber them. At a `Phi`
//! it goes on along every input, and [`build`] later gives the value a `Phi` in the same block.
//!
//! ```text
//! then:  %m1 = Store %m0, %p, 1             then:  %m1 = Store %m0, %p, 1
//! else:  %m2, %old = Load %m0, %p           else:  %m2, %old = Load %m0, %p
//! join:  %m3 = Phi %m1, %m2          =>     join:  %m3 = Phi %m1, %m2
//!        %m4, %x = Load %m3, %p                    %x = Phi 1, %old
//! ```
//!
//! A path that comes round a loop to a `Phi` which the search has already met brings that `Phi`'s own value. This is
//! optimistic, and it is right because nothing on the way round clobbers the bytes.
//!
//! # Moving a load
//!
//! If exactly one edge into the nearest join lacks the value, a load on that edge makes it available on all of them.
//! [`motion`] decides whether that is safe, and whether the edge is rarer than the load. This also takes an invariant
//! load out of a loop: the backedge has the value, and only the entry lacks it.
//!
//! ```text
//! entry:                                    entry: %m1, %x = Load %m0, %p
//! loop:  %m = Phi %m0, %m3                  loop:  %m = Phi %m1, %m3
//!        %m2, %x = Load %m, %p       =>            %m3 = Store %m, %other, %x
//!        %m3 = Store %m2, %other, %x
//! ```
//!
//! # Why it is right
//!
//! - Whatever the search passes comes before the load, so it may ask [`Aliases::may_clobber`] and use alias tags.
//! - What it finds lies on the memory chain that leads to the load, or to an input of a `Phi`. It therefore dominates
//!   that point, and its value can be used there.
//! - Beyond a join, the address must be the same as at the load. So it must have been computed before the join: one
//!   that depends on a `Phi` there, or on anything later, would be another address in an earlier iteration.
//! - A moved load cannot add a fault. Either the old one was certain to run after the join, or the bytes lie in a
//!   global that is certain to exist.
//!
//! # Where it gives up
//!
//! An address that is a `Mux` or a `Phi` is followed one step, by [`choices`]. It does not piece a value together from several stores, look into a copy
//! (`memcpy`), or pass a `Sync`, which joins chains of memory that run side by side. It leaves volatile and atomic
//! loads alone, and those with an exception edge. Each search has a budget, so the pass takes linear time.
//!
//! A load from a known place in a read-only global needs no search, and becomes a constant.
//!
//! [`Aliases::may_clobber`]: firth_analysis::Aliases::may_clobber

mod build;
mod choices;
mod motion;
mod search;

use std::cell::OnceCell;
use std::sync::Arc;

use firth_analysis::{Aliases, Analyses, BlockId, Cfg, Dominators, Frequencies, LoadedBytes};
use firth_irgraph::{Constant, Declarations, Graph, Node, Op, Opcode, Output};

use self::choices::Choice;
use crate::toolkit::branches::remove_unreachable_blocks;
use crate::toolkit::constant_memory::ConstantMemory;
use crate::toolkit::memory::address_of;
use crate::toolkit::orders::loads_in_order;
use crate::{GraphPass, PassContext, PassError};

crate::parameters! {
    /// The pass `forward-loads`.
    pub(crate) struct ForwardLoads {
        /// The links of memory and nodes of its address that the search for one load may visit, which keeps the pass linear.
        budget: u32 = 160;
        /// A load moves to an edge that is taken less than so often for each run of it. The margin below 1 pays for a register.
        max_relative_frequency: f32 = 0.7;
        /// The widest integer that is taken apart for a narrower load. Shifting a wider one may cost more than the load.
        max_sliced_bits: u16 = 64;
        /// The most inputs of a `Phi` of addresses through which a load is followed. Each takes a search.
        max_addresses: usize = 4;
    }
}

impl GraphPass for ForwardLoads {
    fn name(&self) -> &str {
        "forward-loads"
    }

    fn description(&self) -> &str {
        "Replaces loads by values that were stored or loaded before, and moves invariant ones out of loops"
    }

    fn run(&self, graph: &mut Graph, context: &mut PassContext) -> Result<bool, PassError> {
        if graph.nodes_of([Opcode::Load]).next().is_none() {
            return Ok(false);
        }
        let before = graph.stamp();
        remove_unreachable_blocks(graph, context);
        let facts = Facts::new(graph, context, *self);
        let mut edited: Vec<Node> = graph.unsettled_nodes(Opcode::is_floating).collect();
        edited.retain(|&node| graph.opcode(node) != Opcode::Const);
        merge_twins(graph, context, &mut edited);
        // In this order, the inner load of `**p` is replaced before the outer is looked at.
        for load in loads_in_order(graph, &facts.cfg) {
            if let Some(old) = replaceable_value(graph, load)
                && let Some(new) = known_value(&facts, graph, context, load)
            {
                edited.extend(graph.users(old));
                graph.replace(old, new);
                graph.remove_memory_operation(load);
                merge_twins(graph, context, &mut edited);
            }
        }
        Ok(graph.stamp() != before)
    }
}

/// Replaces each edited expression that has become equal to another, and so on for its users. Replacing a load can make
/// two addresses equal, but the search sees that only once they are one node.
fn merge_twins(graph: &mut Graph, context: &mut PassContext, edited: &mut Vec<Node>) {
    while let Some(node) = edited.pop() {
        if graph.contains(node)
            && let Some(twin) = graph.find_twin(node)
            && context.permit("expressions")
        {
            edited.extend(graph.users(node));
            graph.replace(node, twin);
        }
    }
}

/// The value of a node, if that is a load which does nothing but give it.
fn replaceable_value(graph: &Graph, node: Node) -> Option<Node> {
    let Op::Load(access) = graph.op(node) else { return None };
    if !access.is_plain() || graph.has_exception_edge(node) {
        return None;
    }
    graph.find_proj(node, Output::Value(0))
}

/// Finds or makes a node that can stand for the load's value.
fn known_value(facts: &Facts, graph: &mut Graph, context: &mut PassContext, load: Node) -> Option<Node> {
    let loaded = LoadedBytes::of(facts.declarations, graph, load)?;
    let is_in_global = loaded.footprint().root.is_some_and(|root| graph.opcode(root) == Opcode::SymConst);
    if is_in_global
        && let Some(constant) = loaded_constant(facts.declarations, graph, load)
        && context.permit("constants")
    {
        let value = graph.materialise(facts.declarations, constant);
        return Some(value.expect("only a constant with a union in it has no node, and a load gives none"));
    }
    if let Some(available) = search::find_value(facts, context.analyses(), graph, load, loaded) {
        return context.permit("loads").then(|| build::build_value(graph, &available));
    }
    let choice = Choice::find(facts, graph, load, loaded)?;
    context.permit("choices").then(|| choice.build(graph))
}

/// What a load from a read-only global gives.
fn loaded_constant(declarations: &Declarations, graph: &Graph, load: Node) -> Option<Constant> {
    let Op::Load(access) = graph.op(load) else { return None };
    ConstantMemory::at(declarations, graph, address_of(graph, load))?.load(access.mode)
}

/// The parameters, and the analyses as they were when the pass began.
///
/// The pass changes control flow in only one way: it puts a block on an edge, to hold a moved load. Computing the
/// analyses again after each would take quadratic time, so these methods look through such blocks.
struct Facts<'a> {
    parameters: ForwardLoads,
    declarations: &'a Declarations,
    aliases: Arc<Aliases>,
    cfg: Arc<Cfg>,
    dominators: Arc<Dominators>,
    /// They are computed when a load may first move, and so before any has.
    frequencies: OnceCell<Arc<Frequencies>>,
}

impl<'a> Facts<'a> {
    fn new(graph: &Graph, context: &PassContext<'a>, parameters: ForwardLoads) -> Self {
        Self {
            parameters,
            declarations: context.declarations(),
            aliases: context.analysis(graph),
            cfg: context.analysis(graph),
            dominators: context.analysis(graph),
            frequencies: OnceCell::new(),
        }
    }

    /// The number of a block, or of the one before it if it has since been put on an edge.
    fn block_id(&self, graph: &Graph, block: Node) -> Option<BlockId> {
        self.cfg.id(block).or_else(|| self.cfg.id(graph.predecessors(block).next()?))
    }

    fn frequencies(&self, analyses: &Analyses, graph: &Graph) -> &Frequencies {
        self.frequencies.get_or_init(|| analyses.get(self.declarations, graph))
    }

    /// How often an edge is taken for each call of the function.
    fn edge_frequency(&self, frequencies: &Frequencies, graph: &Graph, mut edge: Node) -> Option<f32> {
        let block = graph.block_of(edge);
        if self.cfg.id(block).is_none() {
            // The block is new, and is entered by the edge that the analyses know.
            [edge] = graph.operands(block);
        }
        let from = self.cfg.id(graph.block_of(edge))?;
        let position = self.cfg.exits(from).iter().position(|&exit| exit == edge)?;
        Some(frequencies.block(from) * frequencies.probabilities(from)[position])
    }
}

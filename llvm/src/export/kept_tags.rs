//! Which accesses keep their alias tags.
//!
//! To Firth, a tag only lets a load look past an earlier store: a store may change the type of its bytes. To LLVM, two
//! accesses with incompatible tags never overlap, and may be exchanged. The two readings differ exactly where a store
//! *follows* an access with an incompatible tag. So that earlier access is written without its tag:
//!
//! ```text
//! Store(tag int)   p, 1        store i32 1, ptr %p                  A store of a float follows.
//! Store(tag float) q, 2.0      store float 2.0, ptr %q, !tbaa
//! Load(tag int)    p           load i32, ptr %p, !tbaa              LLVM still finds that this is 1.
//! ```
//!
//! LLVM may inline, so the stores that can follow an access include those of its function's callees, and those that
//! its callers make after it has returned.

use firth_analysis::{Cfg, tags_are_compatible};
use firth_irgraph::{AliasTag, Entity, Graph, Node, NodeSet, Op, Program};
use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;

/// The tags of some stores, by their indices.
type Tags = FixedBitSet;

/// What a call may lead to once LLVM has inlined it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Callee {
    Defined(Entity),
    /// LLVM may find out which function it is, and that may be any.
    Computed,
}

fn callee_of(program: &Program, graph: &Graph, node: Node) -> Option<Callee> {
    graph.call_site(node)?;
    match graph.direct_callee(node) {
        Some(function) if program.graph(function).is_some() => Some(Callee::Defined(function)),
        Some(declared) if program.entity(declared).as_function().is_some() => None,
        _ => Some(Callee::Computed),
    }
}

/// The tag of an access, and whether it writes.
fn tag_of(op: &Op) -> Option<(AliasTag, bool)> {
    match op {
        Op::Load(access) => Some((access.tag?, false)),
        Op::Store(access) | Op::CompareExchange(access) => Some((access.tag?, true)),
        Op::AtomicUpdate(atomic) => Some((atomic.access.tag?, true)),
        _ => None,
    }
}

/// Adds to each set those that flow into it, along any number of edges.
fn propagate(sets: &mut FxHashMap<Callee, Tags>, edges: &FxHashMap<Callee, Vec<Callee>>) {
    let mut pending: Vec<Callee> = sets.keys().copied().collect();
    while let Some(from) = pending.pop() {
        let tags = sets[&from].clone();
        for &to in edges.get(&from).into_iter().flatten() {
            let set = sets.entry(to).or_default();
            if !tags.is_subset(set) {
                set.union_with(&tags);
                pending.push(to);
            }
        }
    }
}

pub(super) struct KeptTags<'p> {
    program: &'p Program,
    /// Each tag that a store has, by its index.
    stored: FxHashMap<usize, AliasTag>,
    /// The stores that a call may make.
    within: FxHashMap<Callee, Tags>,
    /// The stores that may follow a call.
    after: FxHashMap<Callee, Tags>,
}

impl<'p> KeptTags<'p> {
    pub(super) fn new(program: &'p Program) -> Self {
        let mut kept = Self {
            program,
            stored: FxHashMap::default(),
            within: FxHashMap::default(),
            after: FxHashMap::default(),
        };
        let [mut callers, mut callees] = [(); 2].map(|()| FxHashMap::<Callee, Vec<Callee>>::default());
        let mut link = |caller, callee| {
            callers.entry(callee).or_default().push(caller);
            callees.entry(caller).or_default().push(callee);
        };
        for graph in program.graphs().iter() {
            let function = Callee::Defined(graph.function());
            link(Callee::Computed, function);
            for node in graph.nodes() {
                if let Some((tag, true)) = tag_of(graph.op(node)) {
                    kept.stored.insert(tag.index(), tag);
                    kept.within.entry(function).or_default().grow_and_insert(tag.index());
                }
                if let Some(callee) = callee_of(program, graph, node) {
                    link(function, callee);
                }
            }
        }
        propagate(&mut kept.within, &callers);

        let mut after = FxHashMap::<Callee, Tags>::default();
        for graph in program.graphs().iter() {
            kept.visit_backwards(graph, |node, later| {
                if let Some(callee) = callee_of(program, graph, node) {
                    after.entry(callee).or_default().union_with(later);
                }
            });
        }
        propagate(&mut after, &callees);
        Self { after, ..kept }
    }

    /// The accesses of a placed graph that keep their tags.
    pub(super) fn in_graph(&self, graph: &Graph) -> NodeSet {
        let mut accesses = NodeSet::new(graph);
        let after_return = self.after.get(&Callee::Defined(graph.function()));
        self.visit_backwards(graph, |node, later| {
            let Some((tag, _)) = tag_of(graph.op(node)) else { return };
            let mut following = later.ones().chain(after_return.into_iter().flat_map(Tags::ones));
            if following.all(|index| tags_are_compatible(&self.program.alias_types, self.stored[&index], tag))
            {
                accesses.insert(node);
            }
        });
        accesses
    }

    fn add_stores(&self, graph: &Graph, node: Node, tags: &mut Tags) {
        if let Some((tag, true)) = tag_of(graph.op(node)) {
            tags.grow_and_insert(tag.index());
        }
        let callee = callee_of(self.program, graph, node);
        if let Some(within) = callee.and_then(|callee| self.within.get(&callee)) {
            tags.union_with(within);
        }
    }

    /// Shows each node with the stores that may follow it before its function returns.
    fn visit_backwards(&self, graph: &Graph, mut visit: impl FnMut(Node, &Tags)) {
        let cfg = Cfg::new(graph);
        let mut schedules = vec![Vec::new(); cfg.len()];
        let mut from_top = vec![Tags::new(); cfg.len()];
        for (block, nodes) in graph.block_by_block() {
            let index = cfg.id(block).expect("the block is reachable").index();
            nodes.iter().for_each(|&node| self.add_stores(graph, node, &mut from_top[index]));
            schedules[index] = nodes;
        }
        let from_bottom = |block, from_top: &[Tags]| -> Tags {
            let mut later = Tags::new();
            for next in cfg.successors(block) {
                later.union_with(&from_top[next.index()]);
            }
            later
        };
        let mut has_grown = true;
        while std::mem::take(&mut has_grown) {
            for block in cfg.ids().rev() {
                let later = from_bottom(block, &from_top);
                has_grown |= !later.is_subset(&from_top[block.index()]);
                from_top[block.index()].union_with(&later);
            }
        }
        for block in cfg.ids() {
            let mut later = from_bottom(block, &from_top);
            for &node in schedules[block.index()].iter().rev() {
                visit(node, &later);
                self.add_stores(graph, node, &mut later);
            }
        }
    }
}

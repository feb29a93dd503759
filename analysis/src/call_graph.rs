//! Which functions call which, and whose addresses are used otherwise.
//!
//! The components come from petgraph's Kosaraju, which does not recurse. Every list is in the order of the
//! program's entities.

use std::sync::Arc;

use firth_irgraph::{Constant, ConstantKind, Entity, EntityKind, Graph, Node, Program, References, Symbol};
use petgraph::graph::{DiGraph, NodeIndex};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::lists::Lists;

/// The direct calls between a program's functions, declared ones included.
///
/// Methods panic when given an entity that was not a function of the program.
///
/// ```
/// use firth_analysis::CallGraph;
/// use firth_irgraph::Program;
///
/// let program = Program::from_text(
///     "example.fir",
///     "firth 1
///      function @caller: fn() {
///      block %entry
///        (memory %before) = Start
///        (memory %after) = Call(signature fn()) %before, @leaf
///        Return %after
///      }
///      function @leaf: fn(), linkage internal {
///      block %entry
///        (memory %memory) = Start
///        Return %memory
///      }",
/// )?;
/// let [caller, leaf] = ["caller", "leaf"].map(|name| program.find(name).unwrap());
/// let calls = CallGraph::new(&program);
/// assert_eq!(calls.callers(leaf), [caller]);
/// assert_eq!(calls.sccs().collect::<Vec<_>>(), [[leaf], [caller]]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct CallGraph {
    functions: Vec<Entity>,
    /// The position of each function in `functions`, and so in each of the five tables that follow.
    indices: FxHashMap<Entity, usize>,
    callees: Lists<Entity>,
    callers: Lists<Entity>,
    calls: Lists<Node>,
    sites: Lists<(Entity, Node)>,
    facts: Vec<Facts>,
    /// The strongly connected components, bottom-up.
    components: Lists<Entity>,
}

#[derive(Clone, Copy, Debug, Default)]
struct Facts {
    escapes: bool,
    calls_indirectly: bool,
    component: usize,
}

/// The positions of a function and of one that it calls.
#[derive(Clone, Copy)]
struct Edge {
    caller: usize,
    callee: usize,
}

impl CallGraph {
    /// The call graph as it is now.
    pub fn new(program: &Program) -> Self {
        let functions: Vec<Entity> =
            program.entities().filter(|&entity| program.entity(entity).as_function().is_some()).collect();
        let count = functions.len();
        let mut this = Self {
            indices: functions.iter().copied().zip(0..).collect(),
            functions,
            callees: Lists::with_capacity(count),
            callers: Lists::with_capacity(0),
            calls: Lists::with_capacity(count),
            sites: Lists::with_capacity(0),
            facts: vec![Facts::default(); count],
            components: Lists::with_capacity(count),
        };
        let edges = this.scan_graphs(program);
        this.scan_declarations(program);
        this.find_components(&edges);
        this
    }

    /// Scans the graphs in parallel, and then records what was found in the order of the functions.
    fn scan_graphs(&mut self, program: &Program) -> Vec<Edge> {
        let graphs = self.functions.par_iter().map(|&function| program.graph(function));
        let all_references: Vec<Option<Arc<References>>> =
            graphs.map(|graph| graph.map(Graph::references)).collect();
        let mut edges = Vec::new();
        let mut sites = Vec::with_capacity(all_references.iter().flatten().map(|it| it.calls.len()).sum());
        let mut callees = Vec::new();
        let none = References::default();
        for (caller, references) in all_references.iter().enumerate() {
            let References { calls, taken, .. } = references.as_deref().unwrap_or(&none);
            for &function in taken.iter().filter_map(|entity| self.indices.get(entity)) {
                self.facts[function].escapes = true;
            }
            self.calls.push(calls.iter().map(|&(call, _)| call));
            for &(call, callee) in calls {
                if let Some(&callee) = callee.and_then(|entity| self.indices.get(&entity)) {
                    sites.push((callee, (self.functions[caller], call)));
                    callees.push(callee);
                } else {
                    self.facts[caller].calls_indirectly = true;
                }
            }
            callees.sort_unstable();
            callees.dedup();
            self.callees.push(callees.iter().map(|&callee| self.functions[callee]));
            edges.extend(callees.drain(..).map(|callee| Edge { caller, callee }));
        }
        let count = self.functions.len();
        self.sites = Lists::grouped(count, sites.iter().copied());
        self.callers =
            Lists::grouped(count, edges.iter().map(|edge| (edge.callee, self.functions[edge.caller])));
        edges
    }

    fn find_components(&mut self, edges: &[Edge]) {
        // Vertices that are numbers spare the search a hash for each edge.
        let mut numbered = DiGraph::<(), ()>::with_capacity(self.functions.len(), edges.len());
        for _ in &self.functions {
            numbered.add_node(());
        }
        // petgraph follows the edges that were added last first.
        for edge in edges.iter().rev() {
            numbered.add_edge(NodeIndex::new(edge.caller), NodeIndex::new(edge.callee), ());
        }
        for mut component in petgraph::algo::kosaraju_scc(&numbered) {
            component.sort_unstable();
            for member in &component {
                self.facts[member.index()].component = self.components.len();
            }
            self.components.push(component.iter().map(|member| self.functions[member.index()]));
        }
    }

    /// Notes the addresses that initialisers, aliases, methods, hooks and attributes hold.
    fn scan_declarations(&mut self, program: &Program) {
        let mut held: Vec<Entity> = Vec::new();
        for hook in program.constructors.iter().chain(&program.destructors) {
            held.push(hook.function);
            held.extend(hook.key);
        }
        let mut pending: Vec<Constant> = Vec::new();
        for entity in program.entities() {
            let data = program.entity(entity);
            if data.retained || data.linker_retained {
                held.push(entity);
            }
            match &data.kind {
                EntityKind::Function(function) => held.extend(function.personality),
                EntityKind::Global(global) => pending.extend(global.initialiser),
                EntityKind::Method(method) => held.extend(method.implementation),
                EntityKind::Alias(target) => pending.push(*target),
                _ => {}
            }
        }
        let mut seen = FxHashSet::default();
        while let Some(constant) = pending.pop() {
            match program.constants().kind(constant) {
                ConstantKind::Symbol(Symbol::Address(entity)) => held.push(*entity),
                kind if !kind.parts().is_empty() && seen.insert(constant) => pending.extend(kind.parts()),
                _ => {}
            }
        }
        for &function in held.iter().filter_map(|entity| self.indices.get(entity)) {
            self.facts[function].escapes = true;
        }
    }

    /// Every function.
    pub fn functions(&self) -> &[Entity] {
        &self.functions
    }

    /// The function's position in [`functions`](Self::functions), for indexing side tables.
    pub fn index(&self, function: Entity) -> usize {
        self.indices[&function]
    }

    /// The functions that this one calls directly, each once.
    pub fn callees(&self, function: Entity) -> &[Entity] {
        &self.callees[self.index(function)]
    }

    /// The functions that call this one directly, each once.
    pub fn callers(&self, function: Entity) -> &[Entity] {
        &self.callers[self.index(function)]
    }

    /// Every `Call` in the function's graph, direct or not.
    pub fn calls(&self, function: Entity) -> &[Node] {
        &self.calls[self.index(function)]
    }

    /// Every direct `Call` of the function, with the function that makes it.
    pub fn sites(&self, function: Entity) -> &[(Entity, Node)] {
        &self.sites[self.index(function)]
    }

    /// Whether the function is retained, or the program uses its address other than to call it directly.
    /// Whether other modules can call it is a matter of its linkage.
    pub fn escapes(&self, function: Entity) -> bool {
        self.facts[self.index(function)].escapes
    }

    /// Whether the function has a call through a computed address or an alias.
    pub fn calls_indirectly(&self, function: Entity) -> bool {
        self.facts[self.index(function)].calls_indirectly
    }

    /// The strongly connected components, each after all those that it calls.
    pub fn sccs(&self) -> impl DoubleEndedIterator<Item = &[Entity]> + ExactSizeIterator + Clone {
        (0..self.components.len()).map(|component| &self.components[component])
    }

    /// The position of the function's component in [`sccs`](Self::sccs).
    pub fn scc_index(&self, function: Entity) -> usize {
        self.facts[self.index(function)].component
    }

    /// Whether direct calls can lead from the function back to itself.
    pub fn is_recursive(&self, function: Entity) -> bool {
        self.components[self.scc_index(function)].len() > 1 || self.callees(function).contains(&function)
    }
}

//! Which functions call which, and whose addresses are used otherwise.
//!
//! The components come from petgraph's Kosaraju, which does not recurse. Every list is in the order of the
//! program's entities.

use firth_irgraph::{Constant, ConstantKind, Entity, EntityKind, Graph, Node, Op, Opcode, Program, Symbol};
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
    indices: FxHashMap<Entity, usize>,
    callees: Lists<Entity>,
    callers: Lists<Entity>,
    calls: Vec<Vec<Node>>,
    sites: Vec<Vec<(Entity, Node)>>,
    facts: Vec<Facts>,
    components: Lists<Entity>,
}

#[derive(Clone, Copy, Debug, Default)]
struct Facts {
    escapes: bool,
    calls_indirectly: bool,
    component: usize,
}

/// What one graph does with functions, which are given by their positions.
#[derive(Default)]
struct Scan {
    calls: Vec<Node>,
    direct_calls: Vec<(usize, Node)>,
    escaping: Vec<usize>,
}

impl CallGraph {
    /// The call graph as it is now.
    pub fn new(program: &Program) -> Self {
        let is_function = |&entity: &Entity| program.entity(entity).as_function().is_some();
        let functions: Vec<Entity> = program.entities().filter(is_function).collect();
        let count = functions.len();
        let mut this = Self {
            indices: functions.iter().copied().zip(0..).collect(),
            functions,
            callees: Lists::with_capacity(count),
            callers: Lists::with_capacity(0),
            calls: Vec::with_capacity(count),
            sites: vec![Vec::new(); count],
            facts: vec![Facts::default(); count],
            components: Lists::with_capacity(count),
        };
        let mut calls = Vec::new();
        let scan =
            |&function: &Entity| program.graph(function).map(|graph| this.scan(graph)).unwrap_or_default();
        let scans: Vec<Scan> = this.functions.par_iter().map(scan).collect();
        for (index, scan) in scans.into_iter().enumerate() {
            let (caller, callees) = (this.functions[index], this.record(index, scan));
            this.callees.push(callees.iter().map(|&callee| this.functions[callee]));
            calls.extend(callees.into_iter().map(|callee| (callee, caller)));
        }
        this.callers = Lists::grouped(count, calls.iter().copied());
        this.scan_declarations(program);
        for mut component in petgraph::algo::kosaraju_scc(&this) {
            component.sort_unstable_by_key(|&function| this.index(function));
            for function in &component {
                this.facts[this.indices[function]].component = this.components.len();
            }
            this.components.push(component);
        }
        this
    }

    fn scan(&self, graph: &Graph) -> Scan {
        let mut scan = Scan::default();
        for node in graph.nodes_of([Opcode::Call, Opcode::SymConst]) {
            match graph.op(node) {
                Op::Call(_) => scan.calls.push(node),
                Op::SymConst(Symbol::Address(entity)) => {
                    let Some(&function) = self.indices.get(entity) else { continue };
                    for edge in graph.uses(node) {
                        if edge.position == 1 && matches!(graph.op(edge.user), Op::Call(_)) {
                            scan.direct_calls.push((function, edge.user));
                        } else {
                            scan.escaping.push(function);
                        }
                    }
                }
                _ => {}
            }
        }
        scan
    }

    /// Notes what the next function's graph does, and returns the positions of its callees.
    fn record(&mut self, caller: usize, Scan { calls, direct_calls, escaping }: Scan) -> Vec<usize> {
        escaping.into_iter().for_each(|function| self.facts[function].escapes = true);
        self.facts[caller].calls_indirectly = calls.len() > direct_calls.len();
        self.calls.push(calls);
        let mut callees = Vec::with_capacity(direct_calls.len());
        for (callee, call) in direct_calls {
            self.sites[callee].push((self.functions[caller], call));
            callees.push(callee);
        }
        callees.sort_unstable();
        callees.dedup();
        callees
    }

    /// Notes the addresses that initialisers, aliases, methods, hooks and attributes hold.
    fn scan_declarations(&mut self, program: &Program) {
        let hooks = program.constructors.iter().chain(&program.destructors);
        let mut held: Vec<Entity> =
            hooks.flat_map(|hook| [Some(hook.function), hook.key]).flatten().collect();
        let mut pending: Vec<Constant> = Vec::new();
        for entity in program.entities() {
            let data = program.entity(entity);
            held.extend((data.retained || data.linker_retained).then_some(entity));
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

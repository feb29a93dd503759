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
    /// The position of each function in `functions`, and so in each of the five tables that follow.
    indices: FxHashMap<Entity, usize>,
    callees: Lists<Entity>,
    callers: Lists<Entity>,
    calls: Vec<Vec<Node>>,
    sites: Vec<Vec<(Entity, Node)>>,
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

/// The position among a `Call`'s inputs of the address that it goes to.
const CALLEE_ADDRESS: usize = 1;

/// What one graph does with functions, which are given by their positions.
#[derive(Default)]
struct Scan {
    /// Every `Call`.
    calls: Vec<Node>,
    direct_calls: Vec<DirectCall>,
    /// The functions whose addresses are used other than to call them.
    escaping: Vec<usize>,
}

struct DirectCall {
    callee: usize,
    call: Node,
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
            calls: Vec::with_capacity(count),
            sites: vec![Vec::new(); count],
            facts: vec![Facts::default(); count],
            components: Lists::with_capacity(count),
        };
        this.scan_graphs(program);
        this.scan_declarations(program);
        this.find_components();
        this
    }

    /// Scans the graphs in parallel, and then records what was found in the order of the functions.
    fn scan_graphs(&mut self, program: &Program) {
        let graphs = self.functions.par_iter().map(|&function| program.graph(function));
        let scans: Vec<Scan> =
            graphs.map(|graph| graph.map(|graph| self.scan(graph)).unwrap_or_default()).collect();
        // Each edge is the position of a callee, and its caller.
        let mut edges = Vec::new();
        for (index, scan) in scans.into_iter().enumerate() {
            let caller = self.functions[index];
            let callees = self.record(index, scan);
            self.callees.push(callees.iter().map(|&callee| self.functions[callee]));
            edges.extend(callees.into_iter().map(|callee| (callee, caller)));
        }
        self.callers = Lists::grouped(self.functions.len(), edges.iter().copied());
    }

    fn find_components(&mut self) {
        for mut component in petgraph::algo::kosaraju_scc(&*self) {
            component.sort_unstable_by_key(|&function| self.index(function));
            for function in &component {
                self.facts[self.indices[function]].component = self.components.len();
            }
            self.components.push(component);
        }
    }

    fn scan(&self, graph: &Graph) -> Scan {
        let mut scan = Scan::default();
        for node in graph.nodes_of([Opcode::Call, Opcode::SymConst]) {
            match graph.op(node) {
                Op::Call(_) => scan.calls.push(node),
                Op::SymConst(Symbol::Address(entity)) => {
                    let Some(&function) = self.indices.get(entity) else { continue };
                    for edge in graph.uses(node) {
                        if edge.position == CALLEE_ADDRESS && matches!(graph.op(edge.user), Op::Call(_)) {
                            scan.direct_calls.push(DirectCall { callee: function, call: edge.user });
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
        for function in escaping {
            self.facts[function].escapes = true;
        }
        self.facts[caller].calls_indirectly = calls.len() > direct_calls.len();
        self.calls.push(calls);
        let mut callees = Vec::with_capacity(direct_calls.len());
        for DirectCall { callee, call } in direct_calls {
            self.sites[callee].push((self.functions[caller], call));
            callees.push(callee);
        }
        callees.sort_unstable();
        callees.dedup();
        callees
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

//! Which functions call which, and whose addresses are used otherwise.
//!
//! The components come from petgraph's Kosaraju, which does not recurse. Every list is in the order of the
//! program's entities.

use firth_irgraph::{Constant, ConstantKind, Entity, EntityKind, Graph, Op, Program, Symbol};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::lists::Lists;

/// The direct calls between a program's functions, declared ones included.
///
/// Methods panic when given an entity that was not a function of the program.
#[derive(Clone, Debug)]
pub struct CallGraph {
    functions: Vec<Entity>,
    indices: FxHashMap<Entity, usize>,
    callees: Lists<Entity>,
    callers: Lists<Entity>,
    facts: Vec<Facts>,
    components: Lists<Entity>,
}

#[derive(Clone, Copy, Debug, Default)]
struct Facts {
    escapes: bool,
    calls_indirectly: bool,
    component: usize,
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
            facts: vec![Facts::default(); count],
            components: Lists::with_capacity(count),
        };
        let mut calls = Vec::new();
        for index in 0..count {
            let caller = this.functions[index];
            let callees = program.graph(caller).map_or(Vec::new(), |graph| this.scan(index, graph));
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

    /// Notes what a graph does with addresses of functions, and returns the positions of its callees.
    fn scan(&mut self, caller: usize, graph: &Graph) -> Vec<usize> {
        let (mut callees, mut calls, mut direct_calls) = (Vec::new(), 0, 0);
        for node in graph.nodes() {
            match graph.op(node) {
                Op::Call(_) => calls += 1,
                Op::SymConst(Symbol::Address(entity)) => {
                    let Some(&function) = self.indices.get(entity) else { continue };
                    for edge in graph.uses(node) {
                        if edge.position == 1 && matches!(graph.op(edge.user), Op::Call(_)) {
                            direct_calls += 1;
                            callees.push(function);
                        } else {
                            self.facts[function].escapes = true;
                        }
                    }
                }
                _ => {}
            }
        }
        self.facts[caller].calls_indirectly = calls > direct_calls;
        callees.sort_unstable();
        callees.dedup();
        callees
    }

    /// Notes the addresses that initialisers, aliases, methods, hooks and attributes hold.
    fn scan_declarations(&mut self, program: &Program) {
        let hooks = program.constructors.iter().chain(&program.destructors);
        let mut held: Vec<Entity> = hooks.map(|hook| hook.function).collect();
        let mut pending: Vec<Constant> = Vec::new();
        for entity in program.entities() {
            let data = program.entity(entity);
            held.extend(data.retained.then_some(entity));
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
                ConstantKind::Member(_, member) => pending.push(*member),
                ConstantKind::Elements(parts) | ConstantKind::Expression(_, parts)
                    if seen.insert(constant) =>
                {
                    pending.extend(parts);
                }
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

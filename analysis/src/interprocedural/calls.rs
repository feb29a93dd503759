//! Where each call may go, and which calls close a cycle.
//!
//! A depth-first search over the callee sets, from the functions that have an unknown caller, numbers the
//! functions in postorder. A call is a backedge if its callee does not finish before its caller, so every cycle
//! of calls has one.

use firth_irgraph::walk::Walk;
use firth_irgraph::{
    CallSite, Clause, Entity, EntityData, Graph, Linkage, Node, Op, Program, Symbol, Visibility,
};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use crate::CallGraph;

/// One of the places that a call may go to.
#[derive(Clone, Copy, Debug)]
pub(super) struct Target {
    /// A function with a graph, or `None` for the unknown callee.
    pub callee: Option<Entity>,
    pub may_throw: bool,
}

/// A call, seen from its callee.
#[derive(Clone, Copy, Debug)]
pub(super) struct Site {
    pub caller: Entity,
    pub call: Node,
}

#[derive(Default)]
pub(super) struct Calls {
    targets: FxHashMap<(Entity, Node), SmallVec<[Target; 2]>>,
    sites: FxHashMap<Option<Entity>, Vec<Site>>,
    callees: FxHashMap<Entity, Vec<Entity>>,
    called_from_outside: FxHashSet<Entity>,
    /// Whether unknown code may throw. An exception edge without clauses catches only what `Raise` throws.
    has_foreign_exceptions: bool,
    postorder: FxHashMap<Entity, usize>,
}

impl Calls {
    pub fn new(program: &Program) -> Self {
        let mut this = Self::default();
        for graph in program.graphs().iter() {
            for call in graph.nodes() {
                if let Op::Call(site) = graph.op(call) {
                    this.add(Site { caller: graph.function(), call }, targets(program, graph, call, site));
                }
            }
        }
        let direct = CallGraph::new(program);
        let functions: Vec<Entity> = program.graphs().iter().map(Graph::function).collect();
        let mut entry_points = functions.clone();
        entry_points.retain(|&it| !program.entity(it).linkage.is_local() || direct.escapes(it));
        // The search goes on from all the others, so that a function that nothing calls has a number too.
        let roots = entry_points.iter().chain(&functions).copied();
        this.postorder = (&this).postorder(roots).zip(0..).collect();
        this.called_from_outside = entry_points.into_iter().collect();
        this
    }

    fn add(&mut self, site: Site, targets: SmallVec<[Target; 2]>) {
        for target in &targets {
            self.sites.entry(target.callee).or_default().push(site);
            self.callees.entry(site.caller).or_default().extend(target.callee);
            self.has_foreign_exceptions |= target.callee.is_none() && target.may_throw;
        }
        self.targets.insert((site.caller, site.call), targets);
    }

    pub fn targets(&self, caller: Entity, call: Node) -> &[Target] {
        &self.targets[&(caller, call)]
    }

    /// The calls that may go to a function, or to the unknown callee.
    pub fn sites(&self, callee: Option<Entity>) -> &[Site] {
        self.sites.get(&callee).map_or(&[], Vec::as_slice)
    }

    pub fn has_unknown_caller(&self, function: Entity) -> bool {
        self.called_from_outside.contains(&function)
    }

    pub fn is_backedge(&self, caller: Entity, callee: Entity) -> bool {
        self.postorder[&callee] >= self.postorder[&caller]
    }

    /// Whether the node is a call that may throw something which its exception edge does not catch.
    pub fn unwinds_out_of(&self, graph: &Graph, call: Node) -> bool {
        let Op::Call(site) = graph.op(call) else { return false };
        let edge_takes_all = match &site.clauses {
            Some(clauses) => {
                clauses.iter().any(|clause| matches!(clause, Clause::Catch(None) | Clause::Cleanup))
            }
            None => !self.has_foreign_exceptions,
        };
        let catches_all = edge_takes_all && graph.has_exception_edge(call);
        !catches_all && self.targets(graph.function(), call).iter().any(|target| target.may_throw)
    }
}

impl Walk for &Calls {
    type Node = Entity;
    type Visited = FxHashSet<Entity>;

    fn none_visited(&self) -> Self::Visited {
        FxHashSet::default()
    }

    fn neighbours(&self, caller: Entity) -> impl Iterator<Item = Entity> {
        self.callees.get(&caller).into_iter().flatten().copied()
    }
}

/// The callees that have graphs, and then the unknown callee if any other code may run.
fn targets(program: &Program, graph: &Graph, call: Node, site: &CallSite) -> SmallVec<[Target; 2]> {
    let callees = match (graph.op(graph.callee_address(call)), &site.callees) {
        (Op::SymConst(Symbol::Address(callee)), _) => std::slice::from_ref(callee),
        (_, Some(callees)) => callees.as_slice(),
        (_, None) => return SmallVec::from_slice(&[Target { callee: None, may_throw: !site.no_unwind }]),
    };
    let mut targets = SmallVec::new();
    let mut unknown: Option<Target> = None;
    for &callee in callees {
        let data = program.entity(callee);
        let may_throw = !site.no_unwind && data.as_function().is_none_or(|function| !function.no_unwind);
        let has_graph = program.graph(callee).is_some();
        if has_graph {
            targets.push(Target { callee: Some(callee), may_throw });
        }
        if !has_graph || !is_final(data) {
            let unknown = unknown.get_or_insert(Target { callee: None, may_throw: false });
            unknown.may_throw |= may_throw;
        }
    }
    targets.extend(unknown);
    targets
}

/// Whether neither the linker nor the loader can put another definition in this one's place. Even an
/// equivalent one may have been refined in another way.
fn is_final(function: &EntityData) -> bool {
    let binds_here = function.dso_local || function.visibility != Visibility::Default;
    function.linkage.is_local() || (function.linkage == Linkage::External && binds_here)
}

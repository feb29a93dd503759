//! The two versions of a function that are compared.

use firth_irgraph::{Entity, Function, Graph, Name, Node, Op, Opcode, Program, Symbol};
use rustc_hash::{FxHashMap, FxHashSet};

/// A function's graph, and the program in which its handles mean something. That program's own graph for the function
/// may be another.
#[derive(Clone, Copy)]
pub(crate) struct Version<'a> {
    pub program: &'a Program,
    pub graph: &'a Graph,
}

/// What the maker of a change could see, and so may have relied on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Reach {
    /// The function, its callees and the declarations. It must be right for all callers.
    Function,
    /// The whole program, such as what all callers pass, and which local variables are ever written.
    Program,
}

pub(crate) struct Change<'a> {
    pub old: Version<'a>,
    pub new: Version<'a>,
    pub reach: Reach,
    /// Whether the new graph seems to be an edit of the old one, so that nodes of one number are likely the same.
    pub keeps_numbers: bool,
}

/// The position of a `Call`'s callee, after its memory.
const CALLEE: usize = 1;

/// Each node that is the address of an entity, with that entity.
fn addresses_in(graph: &Graph) -> impl Iterator<Item = (Node, Entity)> + '_ {
    graph.nodes_of([Opcode::SymConst]).filter_map(|node| match *graph.op(node) {
        Op::SymConst(Symbol::Address(entity)) => Some((node, entity)),
        _ => None,
    })
}

impl<'a> Change<'a> {
    pub fn new(old: Version<'a>, new: Version<'a>, reach: Reach) -> Self {
        let opcodes: FxHashMap<u32, Opcode> =
            old.graph.nodes().map(|node| (old.graph.number(node), old.graph.opcode(node))).collect();
        // An edit never gives a node's number to another, and seldom changes its operation.
        let agreements = new
            .graph
            .nodes()
            .filter_map(|node| Some(*opcodes.get(&new.graph.number(node))? == new.graph.opcode(node)));
        let (same, different): (Vec<bool>, Vec<bool>) = agreements.partition(|&agrees| agrees);
        Self { old, new, reach, keeps_numbers: 8 * different.len() <= same.len() }
    }

    /// Every defined function whose body the new version may hold a copy of. A run must not answer for one of these.
    ///
    /// A callee may be inlined at one call and kept at another, and so may all that it names or is passed. So this has
    /// more than [`Version::callees_gone_from`], which only guesses.
    pub fn possibly_inlined(&self) -> FxHashSet<Entity> {
        let (old, new) = (self.old, self.new);
        let kept: FxHashSet<u32> =
            new.graph.nodes_of([Opcode::Call]).map(|call| new.graph.number(call)).collect();
        let is_lost = |call: &Node| self.keeps_numbers && !kept.contains(&old.graph.number(*call));
        let lost_calls = old.graph.nodes_of([Opcode::Call]).filter(is_lost);
        let mut pending = old.callees_gone_from(new);
        pending.extend(lost_calls.filter_map(|call| old.graph.direct_callee(call)));
        if !pending.is_empty() {
            let is_passed = |node: Node| {
                old.graph
                    .uses(node)
                    .any(|edge| old.graph.opcode(edge.user) != Opcode::Call || edge.position != CALLEE)
            };
            pending.extend(
                addresses_in(old.graph).filter(|&(node, _)| is_passed(node)).map(|(_, entity)| entity),
            );
        }
        let mut found = FxHashSet::default();
        while let Some(callee) = pending.pop() {
            let is_fixed = callee != old.graph.function() && !old.program.entity(callee).is_replaceable();
            if let Some(graph) = old.program.graph(callee).filter(|_| is_fixed && found.insert(callee)) {
                pending.extend(addresses_in(graph).map(|(_, entity)| entity));
            }
        }
        found
    }
}

impl<'a> Version<'a> {
    pub fn name(self) -> &'a Name {
        self.program.name(self.graph.function())
    }

    pub fn attributes(self) -> &'a Function {
        self.program.entity(self.graph.function()).as_function().expect("only a function has a graph")
    }

    /// The callee of each direct call.
    pub fn direct_callees(self) -> impl Iterator<Item = Entity> + 'a {
        self.graph.nodes_of([Opcode::Call]).filter_map(move |call: Node| self.graph.direct_callee(call))
    }

    /// The defined functions that may have been inlined: those of which the new version has lost a call, and those
    /// that they call and it does not.
    pub fn callees_gone_from(self, new: Version) -> Vec<Entity> {
        let callee_name = |call: Node| Some(new.program.name(new.graph.direct_callee(call)?));
        let kept: FxHashSet<(u32, &Name)> = new
            .graph
            .nodes_of([Opcode::Call])
            .filter_map(|call| Some((new.graph.number(call), callee_name(call)?)))
            .collect();
        let still_called: FxHashSet<&Name> = kept.iter().map(|&(_, name)| name).collect();
        let count = |version: Version, name: &Name| {
            version.direct_callees().filter(|&callee| version.program.name(callee) == name).count()
        };
        let mut pending: Vec<Entity> = self.direct_callees().collect();
        pending
            .retain(|&callee| count(new, self.program.name(callee)) < count(self, self.program.name(callee)));
        let mut gone = Vec::new();
        while let Some(callee) = pending.pop() {
            let is_fixed = callee != self.graph.function() && !self.program.entity(callee).is_replaceable();
            if let Some(graph) = self.program.graph(callee).filter(|_| is_fixed && !gone.contains(&callee)) {
                gone.push(callee);
                let further = Version { graph, ..self }.direct_callees();
                pending.extend(further.filter(|&further| !still_called.contains(self.program.name(further))));
            }
        }
        gone
    }
}

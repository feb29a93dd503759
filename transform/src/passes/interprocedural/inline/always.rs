//! Inlining the calls for which the source demands it, by an attribute of the callee or by a rule on the call.
//!
//! This runs at every level, because some programs do not link without it. C's `inline` with `always_inline`, or such
//! a member of an `extern template`, has no definition in any object file. If a call of one cannot be inlined, the
//! pass fails and says why. Any other call that cannot be inlined simply stays.
//!
//! The pass starts from the functions that the program needs in any case, and *expands* each: it copies in the
//! original bodies of its callees, then of theirs, and so on. Going from the top down lets constant arguments reach
//! the innermost body before that is copied. An always-inline function is itself expanded only if a call of it is
//! left, or if it must stay for another reason. Otherwise it is removed.

use std::collections::VecDeque;
use std::sync::Arc;

use firth_analysis::CallGraph;
use firth_irgraph::{
    CallRules, Entity, EntityKind, Function, Graph, Inlining, Linkage, Node, Op, Opcode, Program, Symbol,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{calls, divide_long_blocks, remove_unused_addresses};
use crate::inlining::{Callee, Declined, InlinableCall};
use crate::toolkit::attributes::{attributes_of, edit_call_site, has_rule};
use crate::toolkit::branches::is_straight_line;
use crate::{PassError, ProgramContext, ProgramPass};

/// The pass `inline-always`.
pub(crate) struct InlineAlways;

impl ProgramPass for InlineAlways {
    fn name(&self) -> &str {
        "inline-always"
    }

    fn description(&self) -> &str {
        "Replaces calls of always-inline functions by their bodies"
    }

    fn run(&self, program: &mut Program, context: &mut ProgramContext) -> Result<bool, PassError> {
        let is_always_inline = |graph: &&Graph| attributes_of(program, graph).inlining == Inlining::Always;
        let always_inline: FxHashSet<Entity> =
            program.graphs().iter().filter(is_always_inline).map(Graph::function).collect();
        if always_inline.is_empty() && !program.graphs().iter().any(has_always_inline_call) {
            return Ok(false);
        }
        let mut expander = Expander::new(program, always_inline);

        // 1. Expand what is needed, which may show that more is.
        let functions: Vec<Entity> = program.graphs().iter().map(Graph::function).collect();
        let mut pending: Vec<Entity> =
            functions.iter().copied().filter(|&it| expander.must_stay(it)).collect();
        let mut needed: FxHashSet<Entity> = pending.iter().copied().collect();
        let mut expansions = Vec::new();
        while let Some(function) = pending.pop() {
            let Some(expansion) = expander.expand(function, context)? else { continue };
            for call in calls(&expansion.graph) {
                if let Some(callee) = expansion.graph.direct_callee(call)
                    && expander.always_inline.contains(&callee)
                    && needed.insert(callee)
                {
                    pending.push(callee);
                }
            }
            expansions.push(expansion);
        }

        // 2. Only now replace the originals, since each expansion copies from those.
        let mut changed = false;
        for Expansion { graph, attributes } in expansions {
            changed |= program.graph(graph.function()).map(Graph::stamp) != Some(graph.stamp());
            program.entity_mut(graph.function()).kind = EntityKind::Function(attributes);
            program.set_graph(graph);
        }
        let unneeded: Vec<Entity> = functions.into_iter().filter(|it| !needed.contains(it)).collect();
        remove_functions(program, &unneeded);
        Ok(changed || !unneeded.is_empty())
    }
}

/// Removes functions that nothing calls. A graph may still hold an unused address of one, or list it among the possible
/// callees of an indirect call, which it cannot be, since nothing has its address.
fn remove_functions(program: &mut Program, functions: &[Entity]) {
    if functions.is_empty() {
        return;
    }
    for &function in functions {
        program.remove_entity(function);
    }
    let (declarations, graphs) = program.split_mut();
    for graph in graphs.iter_mut() {
        let dangles = |&node: &Node| matches!(*graph.op(node), Op::SymConst(Symbol::Address(entity)) if !declarations.has_entity(entity));
        let dangling: Vec<Node> = graph.nodes_of([Opcode::SymConst]).filter(dangles).collect();
        if !dangling.is_empty() {
            graph.kill_all(&dangling);
        }
        for call in calls(graph) {
            let Some(listed) = graph.call_site(call).and_then(|site| site.callees.as_deref()) else {
                continue;
            };
            let left: Vec<Entity> =
                listed.iter().copied().filter(|&it| declarations.has_entity(it)).collect();
            edit_call_site(graph, call, |site| site.callees = Some(Arc::new(left)));
        }
    }
}

fn has_always_inline_call(graph: &Graph) -> bool {
    graph.nodes_of([Opcode::Call]).any(|call| has_rule(graph, call, CallRules::ALWAYS_INLINE))
}

/// A function with its calls inlined.
struct Expansion {
    graph: Graph,
    attributes: Function,
}

/// A body in the function that is being expanded: its own, or a copy of another. Each stands for a stack frame that
/// the calls would have made, and together they are what LLVM calls the inline history.
struct Frame {
    function: Entity,
    /// The position of the frame that held the call which this one has replaced. The function's own has none.
    parent: Option<usize>,
}

struct Expander<'a> {
    program: &'a Program,
    call_graph: CallGraph,
    /// The defined functions that ask to be inlined everywhere.
    always_inline: FxHashSet<Entity>,
    /// Those of them that lead back to themselves through others of them, and so would unfold for ever.
    endless: FxHashSet<Entity>,
    callees: FxHashMap<Entity, Callee<'a>>,
}

impl<'a> Expander<'a> {
    fn new(program: &'a Program, always_inline: FxHashSet<Entity>) -> Self {
        let call_graph = CallGraph::new(program);
        let endless = endless_functions(&call_graph, &always_inline);
        Self { program, call_graph, always_inline, endless, callees: FxHashMap::default() }
    }

    /// Whether the function is needed even if no call of it is left.
    fn must_stay(&self, function: Entity) -> bool {
        let data = self.program.entity(function);
        !self.always_inline.contains(&function)
            || self.call_graph.escapes(function)
            || !data.linkage.is_discardable()
            || data.comdat.is_some()
            || self.has_labels(function)
    }

    /// Whether the function has labels. A global may hold their addresses, which the call graph does not see.
    fn has_labels(&self, function: Entity) -> bool {
        self.program.graph(function).is_some_and(|graph| graph.nodes_of([Opcode::IJmp]).next().is_some())
    }

    /// The body that the source wants in the place of a call.
    fn demanded_body(&self, graph: &Graph, call: Node) -> Option<&'a Graph> {
        let callee = graph.direct_callee(call)?;
        let is_demanded =
            self.always_inline.contains(&callee) || has_rule(graph, call, CallRules::ALWAYS_INLINE);
        if is_demanded { self.program.graph(callee) } else { None }
    }

    /// The function's expansion, unless it has no call that asks for one.
    fn expand(
        &mut self,
        function: Entity,
        context: &mut ProgramContext,
    ) -> Result<Option<Expansion>, PassError> {
        let program = self.program;
        let original = program.graph(function).expect("only defined functions are expanded");
        if self.call_graph.calls(function).iter().all(|&call| self.demanded_body(original, call).is_none()) {
            return Ok(None);
        }
        let mut graph = original.clone();
        let mut attributes = attributes_of(program, original).clone();
        let mut frames = vec![Frame { function, parent: None }];
        // Each call goes with the position of the frame that it belongs to.
        let mut pending: VecDeque<(Node, usize)> = calls(&graph).into_iter().map(|call| (call, 0)).collect();
        let is_demanded =
            |&call: &Node| self.demanded_body(original, call).is_some_and(|body| !is_straight_line(body));
        let branching: Vec<Node> = calls(original).into_iter().filter(is_demanded).collect();
        divide_long_blocks(&mut graph, &branching);
        let mut declined = Vec::new();

        while let Some((call, frame)) = pending.pop_front() {
            let Some(body) = self.demanded_body(&graph, call) else { continue };
            let callee = *self.callees.entry(body.function()).or_insert_with(|| Callee::new(body));
            let verdict = if self.would_not_end(&frames, frame, body.function()) {
                Err(Declined::Recursive)
            } else {
                InlinableCall::merging(program, &graph, &attributes, call, callee)
            };
            match verdict {
                Ok(inlinable) if context.permit("calls") => {
                    let inner_calls = inlinable.inline(program, &mut graph);
                    attributes = inlinable.merged_attributes().cloned().unwrap_or(attributes);
                    pending.extend(inner_calls.into_iter().map(|inner| (inner, frames.len())));
                    frames.push(Frame { function: body.function(), parent: Some(frame) });
                }
                Ok(_) => {}
                Err(reason) => declined.push((call, reason)),
            }
        }

        graph.remove_unreachable_blocks();
        graph.set_current_location(None);
        remove_unused_addresses(&mut graph);
        for (call, reason) in declined {
            self.check_may_stay(&graph, call, &reason)?;
        }
        Ok(Some(Expansion { graph, attributes }))
    }

    /// Whether inlining a call of `callee` in this frame might go on for ever.
    ///
    /// An endless chain must either go round a cycle of the call graph, or take calls that are not in the call graph
    /// again and again. Every cycle is cut, and a call of the second kind must be of a function new to the chain.
    fn would_not_end(&self, frames: &[Frame], frame: usize, callee: Entity) -> bool {
        if self.endless.contains(&callee) {
            return true;
        }
        let caller = frames[frame].function;
        if self.call_graph.callees(caller).contains(&callee) {
            // Any other cycle in the call graph has a function that is not always-inline, and is cut there.
            let is_in_cycle = self.call_graph.scc_index(caller) == self.call_graph.scc_index(callee);
            return is_in_cycle && !self.always_inline.contains(&callee);
        }
        // An argument has made the call direct, so the call graph does not have it. Look at how it came to be here.
        let mut enclosing = std::iter::successors(Some(frame), |&frame| frames[frame].parent);
        enclosing.any(|frame| frames[frame].function == callee)
    }

    /// Fails if a call that was declined would leave a reference to a symbol that nothing need define.
    fn check_may_stay(&self, graph: &Graph, call: Node, reason: &Declined) -> Result<(), PassError> {
        // It may have been unreachable, or the source may have asked for this one call to be made.
        if !graph.contains(call) || has_rule(graph, call, CallRules::NO_INLINE) {
            return Ok(());
        }
        let callee = graph.direct_callee(call).expect("only direct calls are tried");
        let has_no_symbol = self.program.entity(callee).linkage == Linkage::AvailableExternally;
        if !(has_no_symbol && self.always_inline.contains(&callee)) {
            return Ok(());
        }
        let (callee, caller) = (self.program.name(callee), self.program.name(graph.function()));
        let message = format!(
            "cannot inline `{callee}` into `{caller}`: {reason}; it is always-inline, and has no definition to call"
        );
        Err(PassError::new(message).at(graph.location(call)))
    }
}

/// The functions that lie on a cycle of calls among the always-inline ones.
fn endless_functions(call_graph: &CallGraph, always_inline: &FxHashSet<Entity>) -> FxHashSet<Entity> {
    let mut calls_among_them = petgraph::Graph::<Entity, ()>::new();
    let recursive = always_inline.iter().filter(|&&function| call_graph.is_recursive(function));
    let vertices: FxHashMap<Entity, _> =
        recursive.map(|&function| (function, calls_among_them.add_node(function))).collect();
    for (&caller, &from) in &vertices {
        for &to in call_graph.callees(caller).iter().filter_map(|callee| vertices.get(callee)) {
            calls_among_them.add_edge(from, to, ());
        }
    }
    let components = petgraph::algo::kosaraju_scc(&calls_among_them).into_iter();
    let cycles = components.filter(|it| it.len() > 1 || calls_among_them.contains_edge(it[0], it[0]));
    cycles.flatten().map(|vertex| calls_among_them[vertex]).collect()
}

//! Moving each function that has only one call, and that no other module needs, into its caller.
//!
//! The function then goes, so the program does not grow, and the limit on size can be far higher than for `inline`.
//! Callers are visited before their callees, and the calls that come with a body are looked at in turn. So in a chain
//! `a → b → c` both bodies go straight into `a`, and none is copied twice.
//!
//! An inline function or a template of C++ counts too, since each module that calls it has a copy. But the linker would
//! have kept only one of those, so its limit is lower.

use firth_analysis::CallGraph;
use firth_irgraph::{
    Declarations, Entity, EntityKind, Function, Graph, Graphs, Linkage, Name, Node, Program,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::remove_unused_addresses;
use crate::inlining::{Callee, InlinableCall, Inliner};
use crate::toolkit::attributes::{attributes_of, may_optimise};
use crate::{PassError, ProgramContext, ProgramPass};

crate::parameters! {
    /// The pass `inline-single-calls`.
    pub(crate) struct InlineSingleCalls {
        /// The most nodes of a callee. Beside a larger body the call costs little, and the caller takes longer to compile.
        max_callee_nodes: usize = 400;
        /// The same for a callee of which other modules may have copies.
        max_shared_nodes: usize = 400;
        /// The most bytes that a callee may add to the frame.
        max_stack_bytes: u64 = 256;
        /// Nothing more is inlined into a function of so many nodes.
        max_caller_nodes: usize = Inliner::default().max_caller_nodes;
    }
}

impl ProgramPass for InlineSingleCalls {
    fn name(&self) -> &str {
        "inline-single-calls"
    }

    fn description(&self) -> &str {
        "Moves each function that has only one call, and can then go, into its caller"
    }

    fn run(&self, program: &mut Program, context: &mut ProgramContext) -> Result<bool, PassError> {
        let call_graph = CallGraph::new(program);
        let called_once = functions_called_once(program, &call_graph);
        let (declarations, graphs) = program.split_mut();
        let mut mover = Mover { limits: *self, declarations, graphs, called_once, moved: Vec::new() };
        let mut new_attributes = Vec::new();
        for &function in call_graph.sccs().rev().flatten() {
            if may_optimise(declarations, function)
                && let Some(attributes) = mover.move_callees_into(function, context)
            {
                new_attributes.push((function, attributes));
            }
        }

        let moved = mover.moved;
        for (function, attributes) in new_attributes {
            program.entity_mut(function).kind = EntityKind::Function(attributes);
        }
        for &function in &moved {
            program.remove_entity(function);
        }
        Ok(!moved.is_empty())
    }
}

struct Mover<'a> {
    limits: InlineSingleCalls,
    declarations: &'a Declarations,
    graphs: &'a mut Graphs,
    called_once: FxHashSet<Entity>,
    /// The functions whose bodies have gone into their callers.
    moved: Vec<Entity>,
}

impl Mover<'_> {
    /// Returns the attributes that the function needs afterwards, if they differ from those that it has.
    fn move_callees_into(&mut self, function: Entity, context: &mut ProgramContext) -> Option<Function> {
        let declarations = self.declarations;
        // It has no graph if it has gone into its own caller.
        let mut graph = self.graphs.remove(function)?;
        let mut new_attributes = None;
        let moved_before = self.moved.len();
        let references = graph.references();
        let single_calls = references
            .calls
            .iter()
            .filter(|(_, callee)| callee.is_none_or(|it| self.called_once.contains(&it)));
        let mut pending: Vec<Node> = single_calls.map(|&(call, _)| call).collect();
        while graph.node_count() < self.limits.max_caller_nodes
            && let Some(call) = pending.pop()
        {
            let caller = new_attributes.as_ref().unwrap_or(attributes_of(declarations, &graph));
            if let Some(called) = graph.direct_callee(call)
                && let Some(callee) = self.movable_callee(called, caller)
                && let Ok(inlinable) = InlinableCall::merging(declarations, &graph, caller, call, callee)
                && context.permit("functions")
            {
                pending.extend(inlinable.inline(declarations, &mut graph));
                new_attributes = inlinable.merged_attributes().cloned().or(new_attributes);
                self.graphs.remove(called);
                self.moved.push(called);
            }
        }
        if self.moved.len() > moved_before {
            graph.remove_unreachable_blocks();
            remove_unused_addresses(&mut graph);
        }
        self.graphs.insert(graph);
        new_attributes
    }

    fn movable_callee(&self, function: Entity, caller: &Function) -> Option<Callee<'_>> {
        if !self.called_once.contains(&function) {
            return None;
        }
        let is_local = self.declarations.entity(function).linkage.is_local();
        let max_nodes = if is_local { self.limits.max_callee_nodes } else { self.limits.max_shared_nodes };
        let body = self.graphs.get(function).filter(|body| body.node_count() <= max_nodes)?;
        let callee = Callee::new(body);
        let is_movable = callee.stack_bytes(self.declarations) <= self.limits.max_stack_bytes
            && callee.check_is_free_to_move(self.declarations, caller).is_ok();
        is_movable.then_some(callee)
    }
}

/// The functions that can go once their one call has.
fn functions_called_once(program: &Program, call_graph: &CallGraph) -> FxHashSet<Entity> {
    let mut mentions = FxHashMap::default();
    for graph in program.graphs().iter() {
        count_mentions(graph, &mut mentions);
    }
    let mentioned_once = mentions.into_iter().filter(|&(_, count)| count == 1).map(|(entity, _)| entity);
    let mut group_sizes = FxHashMap::<&Name, usize>::default();
    for comdat in program.entities().filter_map(|entity| program.entity(entity).comdat.as_ref()) {
        *group_sizes.entry(comdat).or_default() += 1;
    }
    // The linker takes a comdat group whole, so only its one member can go.
    let is_alone =
        |entity| program.entity(entity).comdat.as_ref().is_none_or(|comdat| group_sizes[comdat] == 1);
    mentioned_once
        .filter(|&entity| is_alone(entity) && may_be_dissolved(program, call_graph, entity))
        .collect()
}

/// Counts how often a graph names each entity. Any count above one only means "several times".
fn count_mentions(graph: &Graph, mentions: &mut FxHashMap<Entity, usize>) {
    const SEVERAL: usize = 2;
    let references = graph.references();
    for callee in references.callees() {
        *mentions.entry(callee).or_default() += 1;
    }
    // Even an unused address, or a list of possible callees, would outlive the function.
    for &entity in references.taken.iter().chain(&references.named) {
        *mentions.entry(entity).or_default() += SEVERAL;
    }
}

/// Whether an entity is a function that nothing needs but its direct calls, and that has no reason to stand apart.
fn may_be_dissolved(program: &Program, call_graph: &CallGraph, entity: Entity) -> bool {
    let data = program.entity(entity);
    let Some(function) = data.as_function() else { return false };
    let stands_apart = function.cold || data.section.is_some();
    (data.linkage.is_local() || data.linkage == Linkage::LinkOnceOdr)
        && !stands_apart
        && !call_graph.escapes(entity)
        && !call_graph.is_recursive(entity)
}

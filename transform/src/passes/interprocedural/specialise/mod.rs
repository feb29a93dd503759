//! Specialising functions for constant arguments, which libFirm calls procedure cloning.
//!
//! A call with constant arguments goes to a local copy of its callee, in which they are folded. That is done for two
//! reasons.
//!
//! - **A function is passed, and called.** In the copy the call is direct, and can be inlined. This is what makes
//!   sorting with a comparison function as fast as with a closure. The copy's own calls are looked at in turn, so the
//!   constant goes down through helpers and round a recursion.
//! - **The code shrinks.** Every call has a constant that decides branches, and the copies together are smaller than the
//!   function, which then goes.

mod arguments;
mod copies;

use firth_analysis::CallGraph;
use firth_irgraph::{Entity, Graph, Node, Opcode, Output, Program};
use rustc_hash::FxHashMap;

use self::arguments::{KnownArgument, is_called};
use self::copies::{Copies, Specialisation};
use crate::inlining::Callee;
use crate::toolkit::attributes::may_optimise;
use crate::{CostModel, PassError, ProgramContext, ProgramPass};

crate::parameters! {
    /// The pass `specialise`.
    pub(crate) struct Specialise {
        /// The most nodes of a passed function that a copy is made for. A larger one would not be inlined.
        max_passed_nodes: usize = 120;
        /// The most nodes of a function that is copied for a passed function.
        max_copied_nodes: usize = 1500;
        /// The most nodes of a constant argument. The default is a struct of a few addresses, each with its cast.
        max_argument_nodes: usize = 12;
        /// The most parameters through which a passed function is followed to a call of it.
        max_followed_parameters: usize = 32;
        /// The most copies of one function.
        max_copies: usize = 4;
        /// The share of a function's size that its copies may have together, in order to replace it.
        max_share: f32 = 0.75, within 0.0..=100.0;
    }
}

impl ProgramPass for Specialise {
    fn name(&self) -> &str {
        "specialise"
    }

    fn description(&self) -> &str {
        "Copies functions for constant arguments that are called, or that make them smaller"
    }

    fn run(&self, program: &mut Program, context: &mut ProgramContext) -> Result<bool, PassError> {
        let mut copies = Copies::new(self.max_copies);
        let mut changed = false;
        let call_graph = CallGraph::new(program);
        // All are chosen first, since the call graph does not know the copies. Callees go first, so that the calls
        // in a function have been redirected by the time that it is copied.
        let functions = call_graph.sccs().flatten();
        let shrinking =
            functions.filter_map(|&function| self.shrinking_calls(program, &call_graph, function));
        for (caller, call, wanted) in shrinking.flatten().collect::<Vec<_>>() {
            changed |= copies.redirect(program, context, caller, call, wanted);
        }

        let mut pending: Vec<Entity> = program.graphs().iter().map(Graph::function).collect();
        copies.take_new();
        while let Some(caller) = pending.pop() {
            let graph = program.graph(caller).expect("only defined functions are listed");
            if !may_optimise(program, caller) || !self.may_pass_a_function(program, graph) {
                continue;
            }
            let calls = graph.nodes_of([Opcode::Call]);
            let wanted =
                calls.filter_map(|call| Some((call, self.for_passed_functions(program, graph, call)?)));
            for (call, wanted) in wanted.collect::<Vec<_>>() {
                changed |= copies.redirect(program, context, caller, call, wanted);
            }
            pending.extend(copies.take_new());
        }
        Ok(changed)
    }
}

impl Specialise {
    fn is_small(&self, program: &Program, passed: Entity) -> bool {
        program.graph(passed).is_some_and(|body| body.node_count() <= self.max_passed_nodes)
    }

    /// Whether a graph uses the address of a small function other than to call it. Few do.
    fn may_pass_a_function(&self, program: &Program, graph: &Graph) -> bool {
        graph.references().taken.iter().any(|&entity| self.is_small(program, entity))
    }

    /// The specialisation for those of a call's arguments that are small functions, and that the callee calls.
    fn for_passed_functions(&self, program: &Program, graph: &Graph, call: Node) -> Option<Specialisation> {
        let function = graph.direct_callee(call)?;
        program.graph(function).filter(|body| body.node_count() <= self.max_copied_nodes)?;
        let is_small = |passed| self.is_small(program, passed);
        let arguments: Vec<KnownArgument> = (0..graph.call_arguments(call).len())
            .filter_map(|index| KnownArgument::of(graph, call, index, self.max_argument_nodes))
            .filter(|known| known.entities().any(is_small))
            .filter(|known| is_called(program, function, known.index, self.max_followed_parameters))
            .collect();
        (!arguments.is_empty()).then_some(Specialisation { function, arguments })
    }

    /// Every call of a function with its caller and its specialisation, if the copies would be smaller than it.
    fn shrinking_calls(
        &self,
        program: &Program,
        call_graph: &CallGraph,
        function: Entity,
    ) -> Option<Vec<(Entity, Node, Specialisation)>> {
        let body = program.graph(function)?;
        let sites = call_graph.sites(function);
        let can_go = program.entity(function).linkage.is_discardable() && !call_graph.escapes(function);
        if !can_go || sites.is_empty() || !sites.iter().all(|&(caller, _)| may_optimise(program, caller)) {
            return None;
        }
        let graph_of = |caller| program.graph(caller).expect("a caller is defined");
        let is_always_constant = |&index: &usize| {
            let is_used = body
                .find_proj(body.start(), Output::Value(index as u32))
                .is_some_and(|it| body.has_users(it));
            is_used && sites.iter().all(|&(caller, call)| is_number(graph_of(caller), call, index))
        };
        let indices: Vec<usize> =
            (0..program.signature(function).parameters.len()).filter(is_always_constant).collect();
        if indices.is_empty() {
            return None;
        }

        let costs = CostModel::new(program.target().description());
        let callee = Callee::new(body);
        let mut sizes = FxHashMap::default();
        let mut calls = Vec::new();
        for &(caller, call) in sites {
            let graph = graph_of(caller);
            let arguments = indices
                .iter()
                .map(|&index| KnownArgument::of(graph, call, index, self.max_argument_nodes))
                .collect::<Option<_>>()?;
            let wanted = Specialisation { function, arguments };
            sizes.entry(wanted.clone()).or_insert_with(|| {
                let passed = graph.call_arguments(call).iter().enumerate();
                let constants =
                    passed.map(|(index, &it)| graph.as_const(it).filter(|_| indices.contains(&index)));
                callee.size_with(costs, constants)
            });
            if sizes.len() > self.max_copies {
                return None;
            }
            calls.push((caller, call, wanted));
        }
        let total: u32 = sizes.values().sum();
        (total as f32 <= self.max_share * costs.function_size(body) as f32).then_some(calls)
    }
}

fn is_number(graph: &Graph, call: Node, index: usize) -> bool {
    graph.call_arguments(call).get(index).is_some_and(|&argument| graph.as_const(argument).is_some())
}

//! Walking into the callees of the original whose calls the new version lacks.

use firth_irgraph::{Entity, Graph, Name, Node, Opcode, Output};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Proof;
use super::flow::Flow;
use super::objects::Slots;
use super::walk::{Entry, Exit, Subject, Walk};
use crate::Version;
use crate::smt::Term;

/// How many calls deep the walk goes.
const MAX_DEPTH: usize = 4;

/// The functions that may have been inlined.
pub(super) struct Callees<'a> {
    bodies: FxHashMap<Entity, (&'a Graph, Flow)>,
    /// The numbers of the calls in the new version.
    kept_calls: FxHashSet<u32>,
    /// Those of the functions that the new version still calls.
    still_called: FxHashSet<Entity>,
}

impl<'a> Callees<'a> {
    pub fn new(old: Version<'a>, new: Version) -> Self {
        let called: FxHashSet<&Name> = new.direct_callees().map(|callee| new.program.name(callee)).collect();
        let kept_calls = new.graph.nodes_of([Opcode::Call]).map(|call| new.graph.number(call)).collect();
        let mut callees =
            Self { bodies: FxHashMap::default(), kept_calls, still_called: FxHashSet::default() };
        for callee in old.callees_gone_from(new) {
            let graph = old.program.graph(callee).expect("only defined callees are listed");
            // Its accesses would otherwise be defined for other addresses than its caller's.
            let agrees_on_null =
                Version { graph, ..old }.attributes().null_is_valid == old.attributes().null_is_valid;
            if agrees_on_null && let Ok(flow) = Flow::new(graph) {
                callees.bodies.insert(callee, (graph, flow));
            }
            if called.contains(old.program.name(callee)) {
                callees.still_called.insert(callee);
            }
        }
        callees
    }

    pub fn is_empty(&self) -> bool {
        self.bodies.is_empty()
    }
}

impl<'a> Walk<'a, '_> {
    /// The body to walk in place of a call. Any choice is sound, since the call does run that body.
    pub(super) fn inlined_callee(&self, call: Node) -> Option<(&'a Graph, &'a Flow)> {
        let (graph, declarations, callees) =
            (self.subject.graph, self.subject.spelling.declarations, self.subject.callees?);
        let callee = graph.direct_callee(call)?;
        let (body, flow) = callees.bodies.get(&callee)?;
        let is_kept = callees.still_called.contains(&callee)
            && self.number(call).is_none_or(|number| callees.kept_calls.contains(&number));
        let (declared, passed) = (
            declarations.signature(callee),
            declarations.types().signature(graph.call_site(call)?.signature)?,
        );
        let types = |signature: &firth_irgraph::Signature| -> Vec<_> {
            signature
                .result
                .iter()
                .chain(&signature.parameters)
                .map(|parameter| (parameter.ty, parameter.by_value))
                .collect()
        };
        let is_plain = types(declared) == types(passed)
            && declared.result.is_some() == passed.result.is_some()
            && declared.parameters.iter().all(|parameter| parameter.by_value.is_none());
        (is_plain && !is_kept && !graph.has_exception_edge(call) && self.entry.depth < MAX_DEPTH)
            .then_some((body, flow))
    }

    pub(super) fn walk_into(
        &mut self,
        call: Node,
        graph: &Graph,
        flow: &Flow,
        arguments: &[Term],
    ) -> Proof<()> {
        let no_slots = Slots::default();
        let subject = Subject { graph, flow, slots: &no_slots, ..self.subject };
        let entry = Entry {
            arguments: arguments.into(),
            reach: self.reach,
            state: self.state.clone(),
            enclosing_loop: self
                .loop_number(self.subject.flow.innermost_loop(self.block).map(|body| body.header)),
            depth: self.entry.depth + 1,
        };
        let exits = Walk::run(self.model, self.side, subject, entry)?;
        let terms = self.model.terms();
        let mut merged = |part: &dyn Fn(&Exit) -> Option<Term>| {
            let arms: Vec<(Term, Term)> =
                exits.iter().filter_map(|exit| Some((exit.reach, part(exit)?))).collect();
            (!arms.is_empty()).then(|| terms.select(&arms))
        };
        for (part, term) in self.state.0.iter_mut().enumerate() {
            *term = merged(&|exit| Some(exit.state.0[part])).unwrap_or(*term);
        }
        let result = merged(&|exit| exit.result);
        let returns = terms.any(exits.iter().map(|exit| exit.reach));
        if let Some(result) = result {
            self.set_result(call, Output::Value(0), result);
        }
        if returns != self.reach {
            self.go_on_if(call, returns);
        }
        Ok(())
    }
}

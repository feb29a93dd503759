//! The call graph.

use dot_writer::{Attributes, Scope};
use firth_analysis::CallGraph;
use firth_irgraph::{Entity, Program};

use crate::focus::within;
use crate::label::Label;
use crate::{Dot, names, style};

/// Who calls whom directly. With a `focus` of a function and a depth, only its callers and callees that far away.
///
/// An arrow leads from caller to callee and counts the calls; one that is part of a recursion is dashed. Functions
/// that are only declared are rounded, and left out unless they are called.
///
/// ```
/// use firth_irgraph::{Builder, Program, Signature};
///
/// let mut program = Program::default();
/// let function = program.add_function("lonely", Signature::default());
/// let mut b = Builder::new(&program, function);
/// b.ret(None);
/// program.set_graph(b.finish());
/// assert!(firth_view::calls(&program, None).to_string().contains("lonely"));
/// ```
pub fn calls(program: &Program, focus: Option<(Entity, u32)>) -> Dot {
    let graph = CallGraph::new(program);
    let mut shown = graph.functions().to_vec();
    shown.retain(|&function| program.graph(function).is_some() || !graph.callers(function).is_empty());
    if let Some((centre, depth)) = focus {
        let [below, above] = [CallGraph::callees, CallGraph::callers]
            .map(|next| within(centre, depth, |function| next(&graph, function).iter().copied()));
        shown.retain(|function| below.contains(function) || above.contains(function));
    }
    let calls = Calls { program, graph: &graph, shown: &shown, centre: focus.map(|(centre, _)| centre) };
    Dot::new(|scope| {
        style::begin(scope, Some("calls"), shown.len());
        scope.graph_attributes().set("rankdir", "LR", false).set("ranksep", "0.7", false);
        shown.iter().for_each(|&function| calls.write_function(scope, function));
        shown.iter().for_each(|&function| calls.write_callers(scope, function));
    })
}

struct Calls<'a> {
    program: &'a Program,
    graph: &'a CallGraph,
    /// In the order of the call graph's indices.
    shown: &'a [Entity],
    centre: Option<Entity>,
}

impl Calls<'_> {
    fn name(&self, function: Entity) -> String {
        format!("f{}", self.graph.index(function))
    }

    fn is_shown(&self, function: Entity) -> bool {
        self.shown.binary_search_by_key(&self.graph.index(function), |&it| self.graph.index(it)).is_ok()
    }

    fn write_function(&self, scope: &mut Scope, function: Entity) {
        let mut label = Label::default();
        label.heading(&names::full(self.program.name(function)));
        let pen = ("penwidth", if self.centre == Some(function) { "3" } else { "1" });
        let Some(body) = self.program.graph(function) else {
            let look = [("style", "filled,rounded"), ("margin", "0.06,0.02"), pen];
            return label.write(scope, &self.name(function), "#eeeeee", &look);
        };
        let indirect = if self.graph.calls_indirectly(function) { ", calls through pointers" } else { "" };
        label.detail(&format!("{} nodes{indirect}", body.node_count()));
        if let Some(calls) = self.program.entity(function).as_function().and_then(|it| it.entry_count) {
            label.detail(&format!("called {calls}×"));
        }
        label.write(scope, &self.name(function), "white", &[("margin", "0.03"), pen]);
    }

    fn write_callers(&self, scope: &mut Scope, callee: Entity) {
        let mut callers: Vec<Entity> = self.graph.sites(callee).iter().map(|&(caller, _)| caller).collect();
        callers.sort_by_key(|&caller| self.graph.index(caller));
        for sites in callers.chunk_by(Entity::eq).filter(|sites| self.is_shown(sites[0])) {
            let mut edge = scope.edge(self.name(sites[0]), self.name(callee)).attributes();
            if sites.len() > 1 {
                edge.set("label", &format!("{}×", sites.len()), true);
            }
            if self.graph.scc_index(sites[0]) == self.graph.scc_index(callee) {
                edge.set("style", "dashed", false);
            }
        }
    }
}

//! What the source's attributes forbid a pass to do.

use firth_irgraph::{CallRules, CallSite, Declarations, Entity, Function, Graph, Mode, Node, Op};

/// The target attribute that lists, as in `0,1`, the parameters whose product is the size of what a function returns.
pub(crate) const ALLOCATION_SIZE: &str = "allocsize";

/// The attributes of the function that a graph belongs to.
pub(crate) fn attributes_of<'a>(declarations: &'a Declarations, graph: &Graph) -> &'a Function {
    declarations.entity(graph.function()).as_function().expect("only functions have graphs")
}

/// Whether an optional pass may change the function's body, or learn from it.
///
/// The driver asks this for each graph pass. A program pass must ask it itself.
pub(crate) fn may_optimise(declarations: &Declarations, function: Entity) -> bool {
    declarations.entity(function).as_function().is_none_or(|function| !function.no_optimise)
}

/// Whether the node is a call with one of these rules.
pub(crate) fn has_rule(graph: &Graph, node: Node, rules: CallRules) -> bool {
    graph.call_site(node).is_some_and(|site| site.rules.intersects(rules))
}

/// Whether one operation may stand for this one and another like it.
pub(crate) fn may_be_merged(declarations: &Declarations, graph: &Graph, node: Node) -> bool {
    if has_rule(graph, node, CallRules::NO_MERGE | CallRules::MUST_TAIL) {
        return false;
    }
    let callee = graph.direct_callee(node).and_then(|callee| declarations.entity(callee).as_function());
    callee.is_none_or(|callee| !callee.no_merge)
}

/// Changes the attribute of a `Call`.
pub(crate) fn edit_call_site(graph: &mut Graph, call: Node, edit: impl FnOnce(&mut CallSite)) {
    let old = graph.call_site(call).expect("the node is a call");
    let mut new = old.clone();
    edit(&mut new);
    if new != *old {
        graph.set_op(call, Op::Call(new), Mode::Tuple);
    }
}

//! What can be told of an object from the root of an address in it.

use firth_irgraph::{Declarations, EntityKind, Graph, Linkage, Node, Op, Output, Symbol, Use};

use super::footprint::is_displacement;

/// Whether a slot's address is used other than to be displaced, compared or accessed through.
pub(super) fn escapes(graph: &Graph, slot: Node) -> bool {
    let mut addresses = vec![slot];
    while let Some(address) = addresses.pop() {
        for Use { user, position } in graph.uses(address) {
            match graph.op(user) {
                op if is_displacement(op) => addresses.push(user),
                Op::Load(_)
                | Op::CopyMemory(_)
                | Op::FillMemory(_)
                | Op::LifetimeStart
                | Op::LifetimeEnd
                | Op::Cmp(_) => {}
                Op::Store(_) if position == 1 => {}
                _ => return true,
            }
        }
    }
    false
}

/// What is known about the object that a root points into.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Object {
    /// Made by this call of the function, so that no parameter points into it.
    Fresh,
    Global,
    Parameter,
    /// Reached by a `no_alias` parameter, so that no other parameter and no global's name is used for it.
    Exclusive,
    Unknown,
}

pub(super) fn object(declarations: &Declarations, graph: &Graph, root: Node) -> Object {
    match (graph.op(graph.skip_proj(root)), graph.op(root)) {
        (Op::Slot(_) | Op::Alloc(_), _) => Object::Fresh,
        (Op::Call(site), Op::Proj(Output::Value(_)))
            if !site.rules.contains(firth_irgraph::CallRules::NO_BUILTIN)
                && allocates(declarations, graph, root) =>
        {
            Object::Fresh
        }
        (Op::Start, &Op::Proj(Output::Value(index))) => {
            let parameter = declarations.signature(graph.function()).parameters.get(index as usize);
            if parameter.is_some_and(|it| it.no_alias) { Object::Exclusive } else { Object::Parameter }
        }
        (&Op::SymConst(Symbol::Address(entity)), _)
            if matches!(declarations.entity(entity).kind, EntityKind::Global(_)) =>
        {
            Object::Global
        }
        _ => Object::Unknown,
    }
}

/// Whether a value is the result of the C library's `malloc` or `calloc`. A program's own, which is `dso_local`, may
/// hand out parts of a global.
fn allocates(declarations: &Declarations, graph: &Graph, result: Node) -> bool {
    graph.direct_callee(graph.skip_proj(result)).is_some_and(|callee| {
        let data = declarations.entity(callee);
        data.linkage == Linkage::External
            && !data.dso_local
            && matches!(declarations.name(callee).as_bytes(), b"malloc" | b"calloc")
    })
}

/// Whether a root is the address of a read-only global.
pub(crate) fn is_read_only(declarations: &Declarations, graph: &Graph, root: Node) -> bool {
    match *graph.op(root) {
        Op::SymConst(Symbol::Address(entity)) => {
            declarations.entity(entity).as_global().is_some_and(|global| global.read_only)
        }
        _ => false,
    }
}

//! What can be told of an object from the root of an address in it.

use firth_irgraph::{Declarations, EntityKind, Graph, Node, Op, Output, Symbol, Use};
use smallvec::{SmallVec, smallvec};

use super::footprint::is_displacement;
use crate::library_callee;

/// The position of a `Store`'s address among its inputs. As the value after it, an address escapes.
const STORE_ADDRESS: usize = 1;

/// Whether a slot's address is used other than to be displaced, compared or accessed through.
pub(super) fn escapes(graph: &Graph, slot: Node) -> bool {
    let mut addresses: SmallVec<[Node; 16]> = smallvec![slot];
    while let Some(address) = addresses.pop() {
        for Use { user, position } in graph.uses(address) {
            match graph.op(user) {
                op if is_displacement(op.opcode()) => addresses.push(user),
                Op::Load(_)
                | Op::CopyMemory(_)
                | Op::FillMemory(_)
                | Op::LifetimeStart
                | Op::LifetimeEnd
                | Op::ObjectSize(_)
                | Op::Cmp(_) => {}
                Op::Store(_) if position == STORE_ADDRESS => {}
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
    NoAliasParameter,
    /// The address was loaded, merged or returned by a call, so it may be a copy of any other.
    Unknown,
}

impl Object {
    pub(super) fn at(declarations: &Declarations, graph: &Graph, root: Node) -> Self {
        let source = graph.skip_proj(root);
        match (graph.op(source), graph.op(root)) {
            (Op::Slot(_) | Op::Alloc(_), _) => Self::Fresh,
            (Op::Call(_), Op::Proj(Output::Value(_))) if allocates(declarations, graph, source) => {
                Self::Fresh
            }
            (Op::Start, &Op::Proj(Output::Value(index))) => {
                let parameter = declarations.signature(graph.function()).parameters.get(index as usize);
                if parameter.is_some_and(|it| it.no_alias) { Self::NoAliasParameter } else { Self::Parameter }
            }
            (&Op::SymConst(Symbol::Address(entity)), _) => match declarations.entity(entity).kind {
                EntityKind::Global(_) => Self::Global,
                _ => Self::Unknown,
            },
            _ => Self::Unknown,
        }
    }
}

/// Whether a call is of the C library's `malloc` or `calloc`. A program's own, which is `dso_local`, may hand out
/// parts of a global.
fn allocates(declarations: &Declarations, graph: &Graph, call: Node) -> bool {
    let Some(callee) = library_callee(declarations, graph, call) else { return false };
    !declarations.entity(callee).dso_local
        && matches!(declarations.name(callee).as_bytes(), b"malloc" | b"calloc")
}

/// Whether a root is the address of a read-only global.
pub(crate) fn is_read_only(declarations: &Declarations, graph: &Graph, root: Node) -> bool {
    let Op::SymConst(Symbol::Address(entity)) = *graph.op(root) else { return false };
    declarations.entity(entity).as_global().is_some_and(|global| global.read_only)
}

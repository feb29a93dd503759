//! Arguments that are known, and parameters that are called.
//!
//! C++ wraps a function's address in a struct, and the calling convention may pass that as an integer. So both
//! questions look through casts and aggregates.

use firth_irgraph::{Entity, Graph, Mode, Node, Op, Output, Program, Symbol};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

/// The position of a `Call`'s callee, after its memory and before its arguments.
pub(super) const CALLEE: usize = 1;

/// One node of an expression.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Term {
    op: Op,
    mode: Mode,
    operand_count: usize,
}

/// An argument that is made of constants, apart from any graph.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct KnownArgument {
    pub(super) index: usize,
    /// Each node before its operands.
    terms: Vec<Term>,
}

impl KnownArgument {
    pub(super) fn of(graph: &Graph, call: Node, index: usize, max_nodes: usize) -> Option<Self> {
        let mut terms = Vec::new();
        let mut pending = SmallVec::<[Node; 4]>::from_elem(graph.call_arguments(call)[index], 1);
        while let Some(node) = pending.pop() {
            let node = without_round_trip(graph, node);
            let is_known = matches!(
                graph.op(node),
                Op::Const(_) | Op::SymConst(Symbol::Address(_)) | Op::PtrToInt | Op::Compose
            );
            if !is_known || terms.len() == max_nodes {
                return None;
            }
            let operands = graph.inputs(node);
            terms.push(Term {
                op: graph.op(node).clone(),
                mode: graph.mode(node),
                operand_count: operands.len(),
            });
            pending.extend(operands.iter().rev().copied());
        }
        Some(Self { index, terms })
    }

    /// The entities whose addresses it holds.
    pub(super) fn entities(&self) -> impl Iterator<Item = Entity> + '_ {
        self.terms.iter().filter_map(|term| match term.op {
            Op::SymConst(Symbol::Address(entity)) => Some(entity),
            _ => None,
        })
    }

    pub(super) fn build(&self, graph: &mut Graph) -> Node {
        let mut values: Vec<Node> = Vec::new();
        for term in self.terms.iter().rev() {
            let operands: Vec<Node> = values.drain(values.len() - term.operand_count..).rev().collect();
            values.push(graph.floating(term.op.clone(), term.mode, &operands));
        }
        values[0]
    }
}

/// The address of an entity, if the node is that address after a cast to an integer and back. Otherwise the node.
pub(super) fn without_round_trip(graph: &Graph, node: Node) -> Node {
    if let (Op::IntToPtr, &[number]) = (graph.op(node), graph.inputs(node))
        && let (Op::PtrToInt, &[address]) = (graph.op(number), graph.inputs(number))
        && matches!(graph.op(address), Op::SymConst(_))
    {
        return address;
    }
    node
}

/// Whether a function calls one of its parameters, or passes it to a function that does.
pub(super) fn is_called(program: &Program, function: Entity, index: usize, max_parameters: usize) -> bool {
    let mut seen = FxHashSet::default();
    let mut parameters = vec![(function, index)];
    while let Some((function, index)) = parameters.pop() {
        let Some(graph) = program.graph(function) else { continue };
        if seen.len() == max_parameters || !seen.insert((function, index)) {
            continue;
        }
        let mut values = Vec::from_iter(graph.find_proj(graph.start(), Output::Value(index as u32)));
        let mut followed = FxHashSet::default();
        while let Some(value) = values.pop() {
            for edge in graph.uses(value) {
                match graph.op(edge.user) {
                    Op::Call(_) if edge.position == CALLEE => return true,
                    Op::Call(_) => {
                        parameters.extend(
                            graph.direct_callee(edge.user).map(|it| (it, edge.position - CALLEE - 1)),
                        );
                    }
                    Op::Extract(_) | Op::Insert(_) | Op::Compose | Op::PtrToInt | Op::IntToPtr
                        if followed.insert(edge.user) =>
                    {
                        values.push(edge.user);
                    }
                    _ => {}
                }
            }
        }
    }
    false
}

//! The entities that a graph refers to. Every pass over a whole program asks for them, and most graphs have not changed
//! since the last one did, so the answer is kept.

use std::sync::{Arc, Mutex, PoisonError};

use super::{Graph, Node, Stamp, Use};
use crate::{CallSite, Clause, Entity, Op, Opcode, Symbol};

/// The position among a `Call`'s inputs of the address that it goes to.
const CALLEE_ADDRESS: usize = 1;

/// What a graph does with functions and globals. An entity may be listed several times.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct References {
    /// Every `Call`, oldest first, with its [direct callee](Graph::direct_callee).
    pub calls: Vec<(Node, Option<Entity>)>,
    /// The entities whose addresses are used other than to call them.
    pub taken: Vec<Entity>,
    /// Those that are named in another way: by an unused address, a label, a clause or a list of possible callees.
    pub named: Vec<Entity>,
}

impl References {
    fn of(graph: &Graph) -> Self {
        let mut references = Self::default();
        for node in graph.nodes_of([Opcode::Call, Opcode::SymConst]) {
            match *graph.op(node) {
                Op::Call(ref site) => {
                    references.calls.push((node, graph.direct_callee(node)));
                    references.add_named_by(site);
                }
                Op::SymConst(Symbol::Address(entity)) if graph.has_users(node) => {
                    let is_call = |edge: Use| {
                        graph.opcode(edge.user) == Opcode::Call && edge.position == CALLEE_ADDRESS
                    };
                    if !graph.uses(node).all(is_call) {
                        references.taken.push(entity);
                    }
                }
                Op::SymConst(
                    Symbol::Address(entity) | Symbol::Label(entity, _) | Symbol::CatchId(Some(entity)),
                ) => {
                    references.named.push(entity);
                }
                _ => {}
            }
        }
        references
    }

    fn add_named_by(&mut self, site: &CallSite) {
        self.named.extend(site.callees.as_deref().into_iter().flatten());
        for clause in site.clauses.as_deref().into_iter().flatten() {
            match clause {
                Clause::Catch(caught) => self.named.extend(caught),
                Clause::Filter(allowed) => self.named.extend(allowed),
                Clause::Cleanup => {}
            }
        }
    }

    /// The callee of each direct call.
    pub fn callees(&self) -> impl Iterator<Item = Entity> + '_ {
        self.calls.iter().filter_map(|&(_, callee)| callee)
    }
}

/// The latest answer, with the stamp at which it was found.
#[derive(Debug, Default)]
pub(super) struct LatestReferences(Mutex<Option<(Stamp, Arc<References>)>>);

/// A copy of a graph is made in order to be edited, so it starts without an answer.
impl Clone for LatestReferences {
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl Graph {
    /// What the graph does with functions and globals now. It scans the graph only if that has been edited.
    pub fn references(&self) -> Arc<References> {
        let mut latest = self.references.0.lock().unwrap_or_else(PoisonError::into_inner);
        latest.take_if(|(stamp, _)| *stamp != self.stamp);
        let (_, references) = latest.get_or_insert_with(|| (self.stamp, Arc::new(References::of(self))));
        references.clone()
    }
}

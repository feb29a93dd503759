//! Which addresses cannot be null: those of objects, and those through which an access has been made.

use firth_irgraph::{Declarations, Graph, Linkage, Mode, Node, Op, Relation, Scalar, Symbol, Use};

use crate::{BlockId, Cfg, Dominators};

/// How many users of an address are searched for an access through it.
const MAX_USERS: usize = 12;
/// No object lies in the last page of memory, so an address this near after one's start has not wrapped to null.
const PAGE_BYTES: i64 = 4096;
/// The position of the address among the inputs of a `Load` or a `Store`.
const ADDRESS_INPUT: usize = 1;

/// Decides tests for null without the help of a branch. A question takes bounded time.
///
/// An access through null is undefined, so after one the address is not null. That does not hold in a function with
/// [`null_is_valid`](firth_irgraph::Function::null_is_valid), where even a global may lie at null.
#[derive(Clone, Copy, Debug)]
pub struct NonNull<'a> {
    declarations: &'a Declarations,
    graph: &'a Graph,
    cfg: &'a Cfg,
    dominators: &'a Dominators,
}

impl<'a> NonNull<'a> {
    /// The analysis of a graph, which computes nothing until it is asked.
    pub fn new(
        declarations: &'a Declarations,
        graph: &'a Graph,
        cfg: &'a Cfg,
        dominators: &'a Dominators,
    ) -> Self {
        Self { declarations, graph, cfg, dominators }
    }

    /// Whether the address is sure not to be null once the operations of the block have run.
    pub fn holds_after(&self, address: Node, block: BlockId) -> bool {
        let function = self.declarations.entity(self.graph.function()).as_function();
        if function.is_some_and(|function| function.null_is_valid) {
            return false;
        }
        self.is_in_object(address) || self.has_been_accessed(address, block)
    }

    /// The answer of a comparison at the end of the block, if it tests such an address for null.
    pub fn decide(&self, relation: Relation, left: Node, right: Node, block: BlockId) -> Option<bool> {
        let is_null =
            self.graph.mode(right) == Mode::Ptr && self.graph.as_const(right).is_some_and(Scalar::is_zero);
        let is_decided = relation.is_equality() && is_null && self.holds_after(left, block);
        is_decided.then_some(relation == Relation::NE)
    }

    /// Whether the address is that of a slot, or of an entity that is sure to exist, or lies just after one.
    fn is_in_object(&self, address: Node) -> bool {
        let graph = self.graph;
        let is_near = |offset| graph.as_i64(offset).is_some_and(|bytes| (0..PAGE_BYTES).contains(&bytes));
        let object = match (graph.op(address), graph.inputs(address)) {
            (Op::Offset, &[base, offset]) if is_near(offset) => base,
            _ => address,
        };
        match *graph.op(object) {
            Op::Slot(_) => true,
            Op::SymConst(Symbol::Address(entity)) => {
                let data = self.declarations.entity(entity);
                // The linker makes a weak symbol null if nothing defines it.
                data.linkage != Linkage::Weak && (data.as_function().is_some() || data.as_global().is_some())
            }
            _ => false,
        }
    }

    /// Whether every path to the end of the block accesses the address, or a field at a constant offset from it.
    fn has_been_accessed(&self, address: Node, block: BlockId) -> bool {
        self.graph.uses(address).take(MAX_USERS).any(|edge| {
            if self.is_field_address(edge.user) {
                self.graph.uses(edge.user).take(MAX_USERS).any(|edge| self.is_dominating_access(edge, block))
            } else {
                self.is_dominating_access(edge, block)
            }
        })
    }

    fn is_field_address(&self, node: Node) -> bool {
        match (self.graph.op(node), self.graph.inputs(node)) {
            (Op::Offset, &[_base, offset]) => self.graph.as_const(offset).is_some(),
            (op, _) => matches!(op, Op::Sel(_)),
        }
    }

    fn is_dominating_access(&self, Use { user, position }: Use, block: BlockId) -> bool {
        let graph = self.graph;
        let (Op::Load(access) | Op::Store(access)) = graph.op(user) else { return false };
        // A volatile access may mean a device at null, and an exception edge gives a null address a meaning.
        if position != ADDRESS_INPUT || access.volatile || graph.has_exception_edge(user) {
            return false;
        }
        self.cfg.id(graph.block_of(user)).is_some_and(|home| self.dominators.dominates(home, block))
    }
}

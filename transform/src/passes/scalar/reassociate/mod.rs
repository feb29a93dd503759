//! Reassociation: the operands of a chain of one associative operation, in a better order.
//!
//! With `i` changing in a loop, and `a` and `b` fixed before it:
//!
//! ```text
//! ((i + a) + 4) + b        =>        ((a + b) + 4) + i        of which only the last sum stays in the loop
//! ```
//!
//! A value's *rank* is the loop depth of the deepest pinned node that it depends on. A *chain* is a tree of nodes of
//! one family, such as `Add`, `Sub` and `Neg`, and of one rank, of which only the root may have several users. So each
//! node is in one chain, and a part that can already leave a loop stays whole. A chain is built again only if that gains
//! something: constants fold or move outermost, operands cancel, or operands of lower rank come together.

mod addresses;
mod chain;

use firth_analysis::{Cfg, Loops};
use firth_irgraph::{Graph, Mode, Node, NodeMap, Op, Opcode, TargetDescription, ops};

use self::addresses::{Address, DisplacedIndex};
use self::chain::Chain;
use crate::toolkit::orders::with_subexpressions;
use crate::{GraphPass, PassContext, PassError};

/// The operations that have a [`family`].
const CHAINED: [Opcode; 8] = [
    Opcode::Add,
    Opcode::Sub,
    Opcode::Neg,
    Opcode::Mul,
    Opcode::And,
    Opcode::Or,
    Opcode::Xor,
    Opcode::Offset,
];

crate::parameters! {
    /// The pass `reassociate`.
    pub(crate) struct Reassociate {
        /// How many users of an index are searched for another address that it is part of.
        max_users: usize = 8;
    }
}

impl GraphPass for Reassociate {
    fn name(&self) -> &str {
        "reassociate"
    }

    fn description(&self) -> &str {
        "Regroups sums, products and bitwise chains so that constants fold and invariants leave loops"
    }

    fn run(&self, graph: &mut Graph, context: &mut PassContext) -> Result<bool, PassError> {
        let target = context.target();
        let is_candidate = |&node: &Node| graph.has_users(node) && may_have_work(graph, target, node);
        let candidates: Vec<Node> = graph.nodes_of(CHAINED).filter(is_candidate).collect();
        if candidates.is_empty() {
            return Ok(false);
        }
        let before = graph.stamp();
        let order = with_subexpressions(graph, candidates);
        let mut ranks = Ranks::new(graph, &order, context);
        for node in order {
            if !graph.contains(node) || !may_have_work(graph, target, node) || ranks.is_inner(graph, node) {
                continue;
            }
            graph.set_current_location(graph.location(node));
            if let Some(better) = rebuild(graph, &mut ranks, node, context, self.max_users) {
                graph.replace_uses(node, better);
                graph.kill_if_unused(node);
            }
        }
        graph.set_current_location(None);
        Ok(graph.stamp() != before)
    }
}

/// Builds the chain that ends in this root again, if that improves it.
fn rebuild(
    graph: &mut Graph,
    ranks: &mut Ranks,
    root: Node,
    context: &mut PassContext,
    max_users: usize,
) -> Option<Node> {
    if *graph.op(root) == Op::Offset {
        let address = Address::if_improvable(graph, context.target(), ranks, root, max_users)?;
        if context.permit("addresses") {
            return Some(address.build(graph, ranks));
        }
    } else {
        let chain = Chain::if_improvable(graph, ranks, root)?;
        if context.permit("chains") {
            return Some(chain.build(graph, ranks));
        }
    }
    None
}

/// The associative operation that the node is, or is a form of.
fn family(graph: &Graph, node: Node) -> Option<&Op> {
    match (graph.op(node), graph.mode(node)) {
        (Op::Add | Op::Sub | Op::Neg, Mode::Int(_)) => Some(&Op::Add),
        (op @ (Op::Mul | Op::And | Op::Or | Op::Xor), Mode::Int(_)) | (op @ Op::Offset, Mode::Ptr) => {
            Some(op)
        }
        _ => None,
    }
}

/// Whether the node could be the root of a chain that is more than itself.
fn may_have_work(graph: &Graph, target: &TargetDescription, node: Node) -> bool {
    let Some(own) = family(graph, node) else { return false };
    if graph.inputs(node).iter().any(|&input| family(graph, input) == Some(own)) {
        return true;
    }
    graph
        .view::<ops::Offset>(node)
        .is_some_and(|address| DisplacedIndex::of(graph, target, address.offset).is_some())
}

/// The rank of each node. In a function without loops all are 0.
struct Ranks(NodeMap<u32>);

impl Ranks {
    fn new(graph: &Graph, order: &[Node], context: &PassContext) -> Self {
        let (cfg, loops) = (context.analysis::<Cfg>(graph), context.analysis::<Loops>(graph));
        let mut ranks = Self(NodeMap::default());
        if loops.is_empty() {
            return ranks;
        }
        for &node in order {
            if graph.opcode(node).is_floating() {
                ranks.note(graph, node);
            } else if let Some(block) = graph.block(node).and_then(|block| cfg.id(block)) {
                ranks.0[node] = loops.depth(block);
            }
        }
        ranks
    }

    fn of(&self, node: Node) -> u32 {
        self.0[node]
    }

    /// Ranks a node that may be new, and returns it.
    fn note(&mut self, graph: &Graph, node: Node) -> Node {
        if graph.opcode(node).is_floating() {
            self.0[node] = graph.inputs(node).iter().map(|&input| self.of(input)).max().unwrap_or(0);
        }
        node
    }

    /// Whether the node belongs to the chain of its user.
    fn is_inner(&self, graph: &Graph, node: Node) -> bool {
        let Some(own) = family(graph, node) else { return false };
        let Some(user) = graph.only_user(node) else { return false };
        family(graph, user) == Some(own) && self.of(user) == self.of(node)
    }
}

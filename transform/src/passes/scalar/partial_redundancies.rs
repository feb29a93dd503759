//! Partial redundancy elimination for floating expressions, by translation through `Phi`s.
//!
//! An expression on a join's `Phi`s is, on each edge, the same operation on their inputs. If the paths to some
//! edges compute that anyway, the expression becomes a `Phi` of those values, and at most one edge computes its
//! own. That edge does no more than before, because the join itself needs the value. The new `Phi` must take the
//! place of an old one, so that no more registers are live, unless the operation is dear.

use firth_analysis::{BlockId, Cfg, Dominators};
use firth_irgraph::{Graph, Node, Op, Opcode, Scalar, Use, evaluate};
use smallvec::SmallVec;

use crate::toolkit::branches::{is_phi_of, on_edge};
use crate::{GraphPass, PassContext, PassError};

/// The most edges of a join that is looked at. Each expression takes time for them all.
const MAX_EDGES: usize = 8;
/// How many users of a node are searched.
const MAX_USERS: usize = 8;
/// Through how many floating nodes a search for a pinned one goes.
const MAX_DEPTH: u32 = 2;

/// The pass `eliminate-partial-redundancies`.
pub(crate) struct EliminatePartialRedundancies;

impl GraphPass for EliminatePartialRedundancies {
    fn name(&self) -> &str {
        "eliminate-partial-redundancies"
    }

    fn description(&self) -> &str {
        "Reuses the values that some paths into a join have already computed"
    }

    fn run(&self, graph: &mut Graph, context: &mut PassContext) -> Result<bool, PassError> {
        let is_phi = |&node: &Node| *graph.op(node) == Op::Phi && graph.mode(node).is_scalar();
        let mut pending: Vec<Node> =
            graph.nodes().filter(is_phi).filter(|&phi| candidates(graph, phi).next().is_some()).collect();
        if pending.is_empty() {
            return Ok(false);
        }
        let (before, cfg) = (graph.stamp(), context.analysis::<Cfg>(graph));
        let dominators = context.analysis::<Dominators>(graph);
        while let Some(phi) = pending.pop() {
            let block = graph.contains(phi).then(|| graph.block_of(phi));
            let Some((block, id)) = block.and_then(|block| Some((block, cfg.id(block)?))) else { continue };
            let join = Join { cfg: &cfg, dominators: &dominators, block, id };
            let found =
                candidates(graph, phi).find(|&expression| join.is_partly_redundant(graph, expression));
            if let Some(expression) = found.filter(|_| context.permit("expressions")) {
                pending.extend([phi, join.replace_by_phi(graph, expression)]);
            }
        }
        Ok(graph.stamp() != before)
    }
}

/// The expressions on a `Phi` that are worth a `Phi` of their own.
fn candidates(graph: &Graph, phi: Node) -> impl Iterator<Item = Node> {
    let users = graph.users(phi).take(if graph.inputs(phi).len() <= MAX_EDGES { MAX_USERS } else { 0 });
    users.filter(move |&user| match graph.op(user) {
        Op::Mul | Op::MulHigh(_) | Op::FAdd | Op::FSub | Op::FMul | Op::FDiv | Op::Math(_) => true,
        Op::IntToFloat(_) | Op::FloatToInt(_) | Op::FConv => true,
        // With a constant, these are mostly part of their users' instructions.
        Op::Shl | Op::LShr | Op::AShr | Op::Offset if graph.as_const(graph.input(user, 1)).is_some() => false,
        Op::Add | Op::Sub | Op::Neg | Op::Not | Op::And | Op::Or | Op::Xor | Op::Offset => {
            graph.only_user(phi).is_some()
        }
        Op::Shl | Op::LShr | Op::AShr | Op::ZExt | Op::SExt => graph.only_user(phi).is_some(),
        _ => false,
    })
}

struct Join<'a> {
    cfg: &'a Cfg,
    dominators: &'a Dominators,
    block: Node,
    id: BlockId,
}

impl Join<'_> {
    fn operands_on_edge(&self, graph: &Graph, expression: Node, position: usize) -> SmallVec<[Node; 3]> {
        let entry = Use { user: self.block, position };
        graph.inputs(expression).iter().map(|&input| on_edge(graph, input, entry)).collect()
    }

    fn is_partly_redundant(&self, graph: &Graph, expression: Node) -> bool {
        let translates =
            |&input: &Node| is_phi_of(graph, input, self.block) || self.precedes(graph, input, MAX_DEPTH);
        if !graph.inputs(expression).iter().all(translates)
            || !self.is_needed(graph, expression, MAX_DEPTH, &|block| block == self.id)
        {
            return false;
        }
        let (mut reused, mut missing) = (false, false);
        for (position, &edge) in graph.inputs(self.block).iter().enumerate() {
            let Some(source) = self.cfg.id(graph.block_of(edge)) else { return false };
            let operands = self.operands_on_edge(graph, expression, position);
            if self.computed(graph, expression, &operands, source).is_some() {
                reused = true;
            } else if !folds(graph, expression, &operands) {
                // Any other edge would need a block, and a jump, for the computation.
                if missing || graph.opcode(edge) != Opcode::Jmp || source >= self.id {
                    return false;
                }
                missing = true;
            }
        }
        reused || !missing
    }

    /// Whether a value exists before the join is entered.
    fn precedes(&self, graph: &Graph, value: Node, depth: u32) -> bool {
        if graph.opcode(value).is_floating() {
            return graph
                .inputs(value)
                .iter()
                .all(|&input| depth > 0 && self.precedes(graph, input, depth - 1));
        }
        let block = self.cfg.id(graph.block_of(value));
        block.is_some_and(|block| block != self.id && self.dominators.dominates(block, self.id))
    }

    /// Whether a pinned node in one of some blocks depends on the value.
    fn is_needed(&self, graph: &Graph, value: Node, depth: u32, is_among: &impl Fn(BlockId) -> bool) -> bool {
        graph.users(value).take(MAX_USERS).any(|user| match graph.opcode(user) {
            Opcode::Phi => false,
            opcode if opcode.is_floating() => depth > 0 && self.is_needed(graph, user, depth - 1, is_among),
            _ => self.cfg.id(graph.block_of(user)).is_some_and(is_among),
        })
    }

    /// The expression's operation on these operands, if every path to the end of `source` computes that.
    fn computed(&self, graph: &Graph, expression: Node, operands: &[Node], source: BlockId) -> Option<Node> {
        let variable = *operands.iter().find(|&&operand| graph.as_const(operand).is_none())?;
        graph.users(variable).take(MAX_USERS).find(|&twin| {
            let inputs = graph.inputs(twin);
            twin != expression
                && graph.op(twin) == graph.op(expression)
                && graph.mode(twin) == graph.mode(expression)
                && (inputs == operands
                    || graph.opcode(twin).is_commutative() && inputs.iter().rev().eq(operands))
                && self.is_needed(graph, twin, MAX_DEPTH, &|block| self.dominators.dominates(block, source))
        })
    }

    fn replace_by_phi(&self, graph: &mut Graph, expression: Node) -> Node {
        graph.set_current_location(graph.location(expression));
        let (op, mode) = (graph.op(expression).clone(), graph.mode(expression));
        let mut values = SmallVec::<[Node; MAX_EDGES]>::new();
        for (position, &source) in self.cfg.predecessors(self.id).iter().enumerate() {
            let operands = self.operands_on_edge(graph, expression, position);
            let computed = self.computed(graph, expression, &operands, source);
            values.push(computed.unwrap_or_else(|| graph.floating(op.clone(), mode, &operands)));
        }
        let phi = graph.pinned(self.block, Op::Phi, mode, &values);
        graph.set_current_location(None);
        graph.replace_uses(expression, phi);
        graph.kill_if_unused(expression);
        phi
    }
}

/// Whether the expression's operation gives a constant on these operands.
fn folds(graph: &Graph, expression: Node, operands: &[Node]) -> bool {
    let constants: Option<SmallVec<[&Scalar; 3]>> =
        operands.iter().map(|&operand| graph.as_const(operand)).collect();
    constants
        .and_then(|constants| evaluate(graph.op(expression), graph.mode(expression), &constants))
        .is_some()
}

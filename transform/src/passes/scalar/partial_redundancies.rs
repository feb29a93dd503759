//! Partial redundancy elimination (PRE) for floating expressions, by translation through `Phi`s.
//!
//! ```text
//! if (c) { use(a * k); x = a; } else x = b;        =>        if (c) { t = a * k; use(t); } else t = b * k;
//! use(x * k);                                                use(t);
//! ```
//!
//! An expression on a join's `Phi`s is, on each edge, the same operation on their inputs. If the paths to some
//! edges compute that anyway, the expression becomes a `Phi` of those values, and at most one edge computes its
//! own. That edge does no more than before, because the join itself needs the value. The new `Phi` must take the
//! place of an old one, so that no more registers are live, unless the operation takes several cycles.

use firth_analysis::{BlockId, Cfg, Dominators};
use firth_irgraph::{Graph, Node, Op, Opcode, Scalar, Use, evaluate};
use smallvec::SmallVec;

use crate::toolkit::branches::{is_phi_of, on_edge};
use crate::toolkit::operands::constant_operand;
use crate::{CostModel, GraphPass, PassContext, PassError};

crate::parameters! {
    /// The pass `eliminate-partial-redundancies`.
    pub(crate) struct EliminatePartialRedundancies {
        /// The most edges of a join that is looked at. Each expression takes time for them all.
        max_edges: usize = 8;
        /// How many users of a node are searched.
        max_users: usize = 8;
        /// Through how many floating nodes a search for a pinned one goes.
        max_depth: u32 = 2, within 0..=8;
    }
}

impl GraphPass for EliminatePartialRedundancies {
    fn name(&self) -> &str {
        "eliminate-partial-redundancies"
    }

    fn description(&self) -> &str {
        "Reuses the values that some paths into a join have already computed"
    }

    fn run(&self, graph: &mut Graph, context: &mut PassContext) -> Result<bool, PassError> {
        let costs = context.costs();
        let mut pending: Vec<Node> = graph.nodes_of([Opcode::Phi]).collect();
        pending.retain(|&phi| {
            graph.mode(phi).is_scalar() && self.candidates(graph, costs, phi).next().is_some()
        });
        if pending.is_empty() {
            return Ok(false);
        }
        let before = graph.stamp();
        let cfg = context.analysis::<Cfg>(graph);
        let dominators = context.analysis::<Dominators>(graph);
        while let Some(phi) = pending.pop() {
            if !graph.contains(phi) {
                continue;
            }
            let block = graph.block_of(phi);
            let Some(id) = cfg.id(block) else { continue };
            let join = Join { cfg: &cfg, dominators: &dominators, block, id, limits: *self };
            let found = self
                .candidates(graph, costs, phi)
                .find(|&expression| join.is_partly_redundant(graph, expression));
            if let Some(expression) = found
                && context.permit("expressions")
            {
                // The old `Phi` may have further expressions, and the new one has those on this expression.
                let new_phi = join.replace_by_phi(graph, expression);
                pending.extend([phi, new_phi]);
            }
        }
        Ok(graph.stamp() != before)
    }
}

impl EliminatePartialRedundancies {
    /// The expressions on a `Phi` that are worth a `Phi` of their own.
    fn candidates(self, graph: &Graph, costs: CostModel, phi: Node) -> impl Iterator<Item = Node> {
        let searched_users = if graph.inputs(phi).len() <= self.max_edges { self.max_users } else { 0 };
        graph.users(phi).take(searched_users).filter(move |&user| {
            costs.takes_several_cycles(graph.op(user))
                || (graph.only_user(phi).is_some() && is_simple_instruction(graph, user))
        })
    }
}

fn is_simple_instruction(graph: &Graph, node: Node) -> bool {
    match graph.op(node) {
        // With a constant, these are mostly part of their users' instructions.
        Op::Shl | Op::LShr | Op::AShr | Op::Offset => constant_operand(graph, node).is_none(),
        Op::Add | Op::Sub | Op::Neg | Op::Not | Op::And | Op::Or | Op::Xor | Op::ZExt | Op::SExt => true,
        _ => false,
    }
}

struct Join<'a> {
    cfg: &'a Cfg,
    dominators: &'a Dominators,
    block: Node,
    id: BlockId,
    limits: EliminatePartialRedundancies,
}

impl Join<'_> {
    fn operands_on_edge(&self, graph: &Graph, expression: Node, position: usize) -> SmallVec<[Node; 3]> {
        let entry = Use { user: self.block, position };
        graph.inputs(expression).iter().map(|&input| on_edge(graph, input, entry)).collect()
    }

    fn is_partly_redundant(&self, graph: &Graph, expression: Node) -> bool {
        let can_be_translated = graph.inputs(expression).iter().all(|&input| {
            is_phi_of(graph, input, self.block) || self.precedes(graph, input, self.limits.max_depth)
        });
        if !can_be_translated
            || !self.is_needed(graph, expression, self.limits.max_depth, &|block| block == self.id)
        {
            return false;
        }
        let (mut is_available_somewhere, mut is_missing_somewhere) = (false, false);
        for (position, &edge) in graph.inputs(self.block).iter().enumerate() {
            let Some(source) = self.cfg.id(graph.block_of(edge)) else { return false };
            let operands = self.operands_on_edge(graph, expression, position);
            if self.available_twin(graph, expression, &operands, source).is_some() {
                is_available_somewhere = true;
            } else if !folds(graph, expression, &operands) {
                // A critical edge would need a block, and a jump, for the computation. On a backedge it would not be
                // computed any less often.
                let is_plain_forward_edge = graph.opcode(edge) == Opcode::Jmp && source < self.id;
                if is_missing_somewhere || !is_plain_forward_edge {
                    return false;
                }
                is_missing_somewhere = true;
            }
        }
        is_available_somewhere || !is_missing_somewhere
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
        graph.users(value).take(self.limits.max_users).any(|user| match graph.opcode(user) {
            Opcode::Phi => false,
            opcode if opcode.is_floating() => depth > 0 && self.is_needed(graph, user, depth - 1, is_among),
            _ => self.cfg.id(graph.block_of(user)).is_some_and(is_among),
        })
    }

    /// The expression's operation on these operands, if every path to the end of `source` computes that.
    fn available_twin(
        &self,
        graph: &Graph,
        expression: Node,
        operands: &[Node],
        source: BlockId,
    ) -> Option<Node> {
        // A constant may have very many users, so the search starts from another operand.
        let variable = *operands.iter().find(|&&operand| graph.as_const(operand).is_none())?;
        let dominates_source = |block| self.dominators.dominates(block, source);
        graph.users(variable).take(self.limits.max_users).find(|&twin| {
            twin != expression
                && graph.op(twin) == graph.op(expression)
                && graph.mode(twin) == graph.mode(expression)
                && has_operands(graph, twin, operands)
                && self.is_needed(graph, twin, self.limits.max_depth, &dominates_source)
        })
    }

    fn replace_by_phi(&self, graph: &mut Graph, expression: Node) -> Node {
        graph.set_current_location(graph.location(expression));
        let (op, mode) = (graph.op(expression).clone(), graph.mode(expression));
        let mut values = SmallVec::<[Node; 8]>::new();
        for (position, &source) in self.cfg.predecessors(self.id).iter().enumerate() {
            let operands = self.operands_on_edge(graph, expression, position);
            let twin = self.available_twin(graph, expression, &operands, source);
            values.push(twin.unwrap_or_else(|| graph.floating(op.clone(), mode, &operands)));
        }
        let phi = graph.pinned(self.block, Op::Phi, mode, &values);
        graph.set_current_location(None);
        graph.replace_uses(expression, phi);
        graph.kill_if_unused(expression);
        phi
    }
}

fn has_operands(graph: &Graph, node: Node, operands: &[Node]) -> bool {
    let inputs = graph.inputs(node);
    inputs == operands || (graph.op(node).is_commutative() && inputs.iter().rev().eq(operands))
}

/// Whether the expression's operation gives a constant on these operands.
fn folds(graph: &Graph, expression: Node, operands: &[Node]) -> bool {
    let constants: Option<SmallVec<[&Scalar; 3]>> =
        operands.iter().map(|&operand| graph.as_const(operand)).collect();
    constants
        .is_some_and(|constants| evaluate(graph.op(expression), graph.mode(expression), &constants).is_some())
}

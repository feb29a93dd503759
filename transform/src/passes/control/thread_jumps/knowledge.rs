//! What is known when a block is entered through one of its edges.
//!
//! The block heads no loop, so neither the inputs of its `Phi`s nor the conditions on the way to it depend on it.

use std::cmp::Ordering;

use firth_analysis::{BlockId, Cfg, Dominators};
use firth_irgraph::{
    Declarations, Domain, Graph, Linkage, Mode, Node, Op, Opcode, Output, Relation, Scalar, Symbol, Use,
    evaluate,
};
use smallvec::SmallVec;

use crate::toolkit::branches::on_edge;
use crate::toolkit::interval::Interval;

/// How many operations deep a condition is evaluated.
const MAX_DEPTH: u32 = 3;
/// How many dominators of an edge are asked for the branch that led to them.
const MAX_DOMINATORS: usize = 8;
/// The most cases of a `Switch` that are searched for the value behind one of its edges.
const MAX_CASES: usize = 32;
/// How many users of an address are searched for an access through it.
const MAX_USERS: usize = 8;
/// No object lies in the last page of memory, so an address this near after one's start has not wrapped to null.
const PAGE: i64 = 4096;

pub(super) struct Knowledge<'a> {
    graph: &'a Graph,
    entry: Use,
    /// Conditions and selectors, with the values that they had on the way here.
    facts: SmallVec<[(Node, Scalar); 8]>,
    path: Option<Path<'a>>,
}

struct Path<'a> {
    declarations: &'a Declarations,
    cfg: &'a Cfg,
    dominators: &'a Dominators,
    source: BlockId,
}

impl<'a> Knowledge<'a> {
    /// Only what the `Phi`s take from the edge.
    pub(super) fn of_phis(graph: &'a Graph, entry: Use) -> Self {
        Self { graph, entry, facts: SmallVec::new(), path: None }
    }

    /// Also the branches that led to the edge, and which addresses are not null.
    pub(super) fn of_path(
        graph: &'a Graph,
        declarations: &'a Declarations,
        cfg: &'a Cfg,
        dominators: &'a Dominators,
        entry: Use,
    ) -> Self {
        let edge = graph.input(entry.user, entry.position);
        let source = cfg.id(graph.block_of(edge)).expect("unreachable blocks have been removed");
        let earlier = std::iter::successors(Some(source), |&block| dominators.immediate(block))
            .take(MAX_DOMINATORS)
            .filter_map(|block| <[Node; 1]>::try_from(graph.inputs(cfg.node(block))).ok())
            .flatten();
        let facts = std::iter::once(edge).chain(earlier).filter_map(|edge| fact(graph, edge)).collect();
        Self { graph, entry, facts, path: Some(Path { declarations, cfg, dominators, source }) }
    }

    /// The constant that a node of the block's branch is after the edge.
    pub(super) fn value(&self, node: Node) -> Option<Scalar> {
        self.evaluated(node, MAX_DEPTH)
    }

    fn evaluated(&self, node: Node, depth: u32) -> Option<Scalar> {
        let (graph, node) = (self.graph, on_edge(self.graph, node, self.entry));
        if let Some(value) = graph.as_const(node).or_else(|| self.stated(node)) {
            return Some(value.clone());
        }
        if depth == 0 || !graph.opcode(node).is_floating() || graph.inputs(node).is_empty() {
            return None;
        }
        let operands: Option<SmallVec<[Scalar; 3]>> =
            graph.inputs(node).iter().map(|&input| self.evaluated(input, depth - 1)).collect();
        match (operands, graph.op(node)) {
            (Some(operands), op) => {
                evaluate(op, graph.mode(node), &operands.iter().collect::<SmallVec<[&Scalar; 3]>>())
            }
            (None, &Op::Cmp(relation)) => {
                let operands = graph.operands(node).map(|operand| on_edge(graph, operand, self.entry));
                self.compared(relation, operands).map(Scalar::from)
            }
            _ => None,
        }
    }

    /// The constant that a fact gives the node.
    fn stated(&self, node: Node) -> Option<&Scalar> {
        let by_equality = |(relation, [left, right]): (Relation, [Node; 2])| {
            (relation == Relation::EQ && left == node).then(|| self.graph.as_const(right))?
        };
        let direct = self.facts.iter().find(|fact| fact.0 == node).map(|fact| &fact.1);
        direct.or_else(|| self.relations().find_map(by_equality))
    }

    /// The relations that are known to hold, with their operands.
    fn relations(&self) -> impl Iterator<Item = (Relation, [Node; 2])> {
        self.facts.iter().filter_map(|(condition, truth)| match *self.graph.op(*condition) {
            Op::Cmp(relation) => Some((
                if truth.is_zero() { relation.inverse() } else { relation },
                self.graph.operands(*condition),
            )),
            _ => None,
        })
    }

    fn compared(&self, relation: Relation, [left, right]: [Node; 2]) -> Option<bool> {
        let (graph, path) = (self.graph, self.path.as_ref()?);
        let is_null_test = relation.is_equality()
            && graph.mode(left) == Mode::Ptr
            && graph.as_const(right).is_some_and(Scalar::is_zero);
        if is_null_test && (path.is_object(graph, left) || path.has_accessed(graph, left)) {
            return Some(relation == Relation::NE);
        }
        let by_relation = self.relations().find_map(|(known, operands)| match operands {
            _ if operands == [left, right] => implied(known, relation),
            _ if operands == [right, left] => implied(known.swapped(), relation),
            _ => None,
        });
        by_relation.or_else(|| self.compared_with_constant(relation, left, graph.as_const(right)?))
    }

    fn compared_with_constant(&self, relation: Relation, left: Node, right: &Scalar) -> Option<bool> {
        let (subject, holding) = Interval::satisfying(relation, right)?.before_addition(self.graph, left);
        self.facts.iter().find_map(|(condition, truth)| {
            let (_, known) = Interval::tested_by(self.graph, *condition, !truth.is_zero())
                .filter(|&(tested, _)| tested == subject)?;
            if holding.contains(known) {
                Some(true)
            } else {
                holding.complement().contains(known).then_some(false)
            }
        })
    }
}

/// The operand of the branch that an edge leaves, with the value that it must have had.
fn fact(graph: &Graph, edge: Node) -> Option<(Node, Scalar)> {
    let branch = graph.skip_proj(edge);
    let value = match (graph.op(branch), graph.op(edge)) {
        (Op::Cond(_), Op::Proj(output)) => (*output == Output::True).into(),
        (Op::Switch(table), &Op::Proj(Output::Target(target @ 1..))) if table.cases.len() <= MAX_CASES => {
            let mut cases = table.cases.iter().filter(|case| case.1 == target);
            cases.next().filter(|_| cases.next().is_none())?.0.clone()
        }
        _ => return None,
    };
    Some((graph.input(branch, 0), value))
}

/// Whether `asked` holds of operands of which `known` does, if that follows.
fn implied(known: Relation, asked: Relation) -> Option<bool> {
    if known.domain() != asked.domain() && !known.is_equality() && !asked.is_equality() {
        return None;
    }
    let outcomes = [Some(Ordering::Less), Some(Ordering::Equal), Some(Ordering::Greater), None];
    let possible = &outcomes[..if known.domain() == Domain::Float { 4 } else { 3 }];
    let mut answers =
        possible.iter().filter(|&&outcome| known.holds(outcome)).map(|&outcome| asked.holds(outcome));
    answers.next().filter(|&first| answers.all(|answer| answer == first))
}

impl Path<'_> {
    /// Whether the address is that of a slot, or of an entity that is sure to exist, or lies just after one.
    fn is_object(&self, graph: &Graph, address: Node) -> bool {
        let is_near = graph.opcode(address) == Opcode::Offset
            && graph.as_i64(graph.input(address, 1)).is_some_and(|offset| (0..PAGE).contains(&offset));
        match *graph.op(if is_near { graph.input(address, 0) } else { address }) {
            Op::Slot(_) => true,
            Op::SymConst(Symbol::Address(entity)) => {
                let data = self.declarations.entity(entity);
                data.linkage != Linkage::Weak && (data.as_function().is_some() || data.as_global().is_some())
            }
            _ => false,
        }
    }

    /// Whether every path to the edge makes an access that is undefined if the address is null.
    fn has_accessed(&self, graph: &Graph, address: Node) -> bool {
        graph.uses(address).take(MAX_USERS).any(|Use { user, position }| {
            matches!(graph.op(user), Op::Load(access) | Op::Store(access) if access.is_plain())
                && position == 1
                && !graph.has_exception_edge(user)
                && self
                    .cfg
                    .id(graph.block_of(user))
                    .is_some_and(|at| self.dominators.dominates(at, self.source))
        })
    }
}

//! Matches the shape of a rule that was loaded at run time, by walking its pattern once for each order.
//!
//! An *order* is one choice of which commutative operations have their operands exchanged, with a bit for each term.

use std::sync::Arc;

use firth_irgraph::{CustomOp, Node, Op, Opcode};
use firth_rules::{Kind, Operator, Rule, TermId};
use smallvec::{SmallVec, smallvec};

use super::pattern::operands_of;
use super::{Search, meaning};

#[derive(Debug)]
pub(super) struct Interpreted {
    pub rule: Rule,
    /// The users' operations of the rule's file.
    pub operations: Arc<[CustomOp]>,
    root: Opcode,
    orders: Vec<u64>,
}

fn opcode(operator: Operator) -> Opcode {
    match operator {
        Operator::Custom { .. } => Opcode::Custom,
        _ if operator.is_division() => Opcode::Proj,
        _ => meaning::operation(operator, &[]).map_or(Opcode::Cmp, |op| op.opcode()),
    }
}

impl Interpreted {
    pub fn new(rule: Rule, operations: Arc<[CustomOp]>) -> Self {
        let root = opcode(rule.terms[rule.root].operator().expect("a pattern is an operation"));
        Self { orders: rule.orders(), root, rule, operations }
    }

    pub fn applies(&self, search: &mut Search, node: Node) -> bool {
        let (rule, operations) = (&self.rule, &*self.operations);
        if search.opcode(node) != self.root {
            return false;
        }
        for &order in &self.orders {
            let mut walk = Walk { rule, operations, order, nodes: smallvec![node; rule.root + 1], met: 0 };
            if walk.matches(search, rule.root, node)
                && search.accepts_with(rule, operations, order, &walk.nodes)
            {
                return true;
            }
        }
        false
    }
}

/// One attempt to match a pattern.
struct Walk<'a> {
    rule: &'a Rule,
    operations: &'a [CustomOp],
    /// A bit for each term whose operands are exchanged.
    order: u64,
    /// The node of each term.
    nodes: SmallVec<[Node; 16]>,
    /// A bit for each term that has its node.
    met: u64,
}

impl Walk<'_> {
    fn matches(&mut self, search: &Search, id: TermId, node: Node) -> bool {
        let bit = 1 << id;
        if self.met & bit != 0 {
            return self.nodes[id] == node;
        }
        self.met |= bit;
        self.nodes[id] = node;
        let term = self.rule.terms[id];
        let has_shape = match term.kind {
            Kind::Variable(_) => !term.is_constant || search.opcode(node) == Opcode::Const,
            Kind::Apply(operator) => self.matches_operation(search, id, operator, node),
            literal => search.is_literal(node, literal),
        };
        has_shape && (!term.once || search.is_used_once(node))
    }

    fn matches_operation(&mut self, search: &Search, id: TermId, operator: Operator, node: Node) -> bool {
        let term = self.rule.terms[id];
        let swapped = self.order & (1 << id) != 0;
        if search.opcode(node) != opcode(operator) {
            return false;
        }
        if operator.is_comparison() && !self.matches_relation(search, term.operand(0), node, swapped) {
            return false;
        }
        if let Operator::Custom { number, .. } = operator
            && !matches!(search.graph().op(node), Op::Custom(found) if *found == self.operations[usize::from(number)])
        {
            return false;
        }
        if operator.is_division() && search.division(node, operator).is_none() {
            return false;
        }
        let mut operands = term.inputs(swapped).zip(operands_of(search.graph(), node));
        operands.all(|(operand, &input)| self.matches(search, operand, input))
    }

    /// The node of a relation's term is its comparison.
    fn matches_relation(&mut self, search: &Search, id: TermId, comparison: Node, swapped: bool) -> bool {
        self.nodes[id] = comparison;
        match self.rule.terms[id].kind {
            Kind::Relation(number) => search.has_relation(comparison, number, swapped),
            _ => true,
        }
    }
}

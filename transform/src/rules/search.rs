//! Decides whether a rule whose shape has matched applies, and plans its result. Nothing here edits the graph.
//!
//! The compiled matcher and the interpreter both end here. Constants are computed by `evaluate`, so they are
//! right at every width. One that has no value, such as an over-wide shift, keeps the rule from applying.

use firth_analysis::KnownBits;
use firth_irgraph::{
    CustomOp, Domain, Graph, Mode, Node, Op, Opcode, Output, Relation, Scalar, TargetDescription, evaluate,
};
use firth_rules::{Kind, MAX_OPEN_SORTS, Operator, Rule, Sort, TermId};
use smallvec::SmallVec;

use super::plan::{Plan, Step};
use super::{compiled, meaning};

/// The search for a rule that applies to one node.
pub(crate) struct Search<'a> {
    graph: &'a Graph,
    target: &'static TargetDescription,
    index_mode: Mode,
    plan: &'a mut Plan,
    /// Several rules ask about the same few operands.
    known: SmallVec<[(Node, KnownBits); 4]>,
}

/// A rule with a node for each term of its pattern. A *sort* is the type of a term, and an *open* one leaves the width
/// to the match.
struct Match<'a> {
    rule: &'a Rule,
    operations: &'a [CustomOp],
    /// A bit for each term that matched with its operands exchanged.
    order: u64,
    nodes: &'a [Node],
    /// The mode that each open sort has in this match.
    open: [Option<Mode>; MAX_OPEN_SORTS],
}

/// What a term does with its operands.
enum Operation {
    Apply(Op),
    /// It is a conversion between modes that are the same in this match, and so stands for its operand.
    Identity,
}

impl<'a> Search<'a> {
    /// A search that leaves the result of the rule that it finds in `plan`.
    pub(crate) fn new(
        graph: &'a Graph,
        target: &'static TargetDescription,
        index_mode: Mode,
        plan: &'a mut Plan,
    ) -> Self {
        Self { graph, target, index_mode, plan, known: SmallVec::new() }
    }

    pub(crate) fn find_built_in(&mut self, node: Node) -> Option<&'static Rule> {
        compiled::find(self, node)
    }

    pub(super) fn graph(&self) -> &'a Graph {
        self.graph
    }

    pub(super) fn opcode(&self, node: Node) -> Opcode {
        self.graph.opcode(node)
    }

    // The compiled matcher calls this and the tests below from many places. Out of line, they keep it small.
    #[inline(never)]
    pub(super) fn inputs<const N: usize>(&self, node: Node) -> [Node; N] {
        self.graph.operands(node)
    }

    /// The dividend and the divisor, if the node is the value of such a division.
    #[inline(never)]
    pub(super) fn division(&self, node: Node, operator: Operator) -> Option<[Node; 2]> {
        let division = self.graph.skip_proj(node);
        let is_value = *self.graph.op(node) == Op::Proj(Output::Value(0));
        if !is_value || meaning::operation(operator, &[]).as_ref() != Some(self.graph.op(division)) {
            return None;
        }
        let [_memory, dividend, divisor] = self.graph.operands(division);
        Some([dividend, divisor])
    }

    #[inline(never)]
    pub(super) fn is_integer(&self, node: Node, number: i64) -> bool {
        self.is_literal(node, Kind::Integer(number))
    }

    pub(super) fn is_real(&self, node: Node, bits: u64) -> bool {
        self.is_literal(node, Kind::Real(bits))
    }

    pub(super) fn is_literal(&self, node: Node, kind: Kind) -> bool {
        let is_it =
            |value: &Scalar| meaning::literal(kind, value.mode(), self.index_mode).as_ref() == Some(value);
        self.graph.as_const(node).is_some_and(is_it)
    }

    #[inline(never)]
    pub(super) fn is_used_once(&self, node: Node) -> bool {
        self.graph.only_user(node).is_some()
    }

    #[inline(never)]
    pub(super) fn has_relation(&self, node: Node, number: u8, swapped: bool) -> bool {
        self.relation_of(node, swapped) == Some(meaning::relation(number))
    }

    #[inline(never)]
    pub(super) fn is_equality(&self, node: Node) -> bool {
        self.relation_of(node, false).is_some_and(Relation::is_equality)
    }

    #[inline(never)]
    pub(super) fn is_signed(&self, node: Node) -> bool {
        self.relation_of(node, false).is_some_and(|relation| relation.domain() == Domain::Signed)
    }

    fn relation_of(&self, node: Node, swapped: bool) -> Option<Relation> {
        let &Op::Cmp(relation) = self.graph.op(node) else { return None };
        Some(if swapped { relation.swapped() } else { relation })
    }

    /// As [`accepts_with`](Self::accepts_with), for a rule that has no user's operation.
    #[inline(never)]
    pub(super) fn accepts(&mut self, rule: &Rule, order: u64, nodes: &[Node]) -> bool {
        self.accepts_with(rule, &[], order, nodes)
    }

    /// Whether the rule applies, given the nodes that its pattern matched in this order. If so it is planned.
    pub(super) fn accepts_with(
        &mut self,
        rule: &Rule,
        operations: &[CustomOp],
        order: u64,
        nodes: &[Node],
    ) -> bool {
        let Some(open) = self.open_modes(rule, nodes) else { return false };
        let found = Match { rule, operations, order, nodes, open };
        for &condition in rule.conditions.iter() {
            if !self.constant(&found, condition).is_some_and(|truth| truth.is_one()) {
                return false;
            }
        }
        self.plan.clear();
        if let Some(outermost) = rule.matched_divisions().last() {
            // Where a fault is caught it is defined, so that division must stay, and no other may fault first.
            let must_not_fault = outermost == rule.root || rule.new_divisions().next().is_some();
            if must_not_fault && self.graph.has_exception_edge(self.graph.skip_proj(nodes[outermost])) {
                return false;
            }
            self.plan.set_divisions(rule.matched_divisions().map(|id| self.graph.skip_proj(nodes[id])));
        }
        self.plan_term(&found, rule.result).is_some()
    }

    /// The modes of the rule's open sorts, if every node has a mode of its term's sort.
    fn open_modes(&self, rule: &Rule, nodes: &[Node]) -> Option<[Option<Mode>; MAX_OPEN_SORTS]> {
        let mut open = [None; MAX_OPEN_SORTS];
        let agree = rule.pattern().iter().zip(nodes).all(|(term, &node)| {
            let mode = self.graph.mode(node);
            let mut binds = |number: u8| *open[usize::from(number)].get_or_insert(mode) == mode;
            match term.sort {
                Sort::OpenInt(number) => mode.is_int() && binds(number),
                Sort::OpenFloat(number) => mode.is_float() && binds(number),
                Sort::OpenScalar(number) => mode.is_scalar() && binds(number),
                Sort::Relation | Sort::FloatRelation => true,
                fixed => self.mode(&open, fixed) == Some(mode),
            }
        });
        agree.then_some(open)
    }

    #[inline]
    fn mode(&self, open: &[Option<Mode>], sort: Sort) -> Option<Mode> {
        match sort {
            Sort::OpenInt(number) | Sort::OpenFloat(number) | Sort::OpenScalar(number) => {
                open[usize::from(number)]
            }
            Sort::Int(bits) => Some(Mode::Int(bits)),
            Sort::Float(bits) => Some(meaning::float_mode(bits)),
            Sort::Ptr => Some(Mode::Ptr),
            Sort::Index => Some(self.index_mode),
            Sort::Relation | Sort::FloatRelation => None,
        }
    }

    #[inline]
    fn mode_of(&self, found: &Match, id: TermId) -> Option<Mode> {
        self.mode(&found.open, found.rule.terms[id].sort)
    }

    fn known_bits(&mut self, node: Node) -> KnownBits {
        if let Some(&(_, known)) = self.known.iter().find(|&&(other, _)| other == node) {
            return known;
        }
        let known = KnownBits::of(self.graph, node);
        self.known.push((node, known));
        known
    }

    fn relation(&self, found: &Match, id: TermId) -> Option<Relation> {
        let term = &found.rule.terms[id];
        let operand = || self.relation(found, term.operand(0));
        match term.kind {
            Kind::Relation(number) => Some(meaning::relation(number)),
            Kind::Apply(Operator::Swapped) => operand().map(Relation::swapped),
            Kind::Apply(Operator::Inverse) => operand().map(Relation::inverse),
            Kind::Apply(Operator::Unsigned) => operand().map(Relation::unsigned),
            _ => self.relation_of(found.nodes[id], found.order & (1 << id) != 0),
        }
    }

    /// The operation of a term, unless it has none at the widths of this match.
    fn operation(&self, found: &Match, id: TermId, operator: Operator) -> Option<Operation> {
        let first = found.rule.terms[id].operand(0);
        if operator.is_comparison() {
            return Some(Operation::Apply(Op::Cmp(self.relation(found, first)?)));
        }
        if operator.is_conversion() || operator == Operator::ByteSwap {
            let from = self.mode_of(found, first)?.bits()?;
            let to = self.mode_of(found, id)?.bits()?;
            if !operator.accepts(from, to) {
                return None;
            }
            if operator.is_conversion() && from == to {
                return Some(Operation::Identity);
            }
        }
        meaning::operation(operator, found.operations).map(Operation::Apply)
    }

    /// The value of a term that the match makes constant, such as a condition.
    fn constant(&mut self, found: &Match, id: TermId) -> Option<Scalar> {
        let term = &found.rule.terms[id];
        let mode = self.mode_of(found, id)?;
        let first = term.operand(0);
        let operator = match term.kind {
            Kind::Apply(operator) => operator,
            Kind::Variable(_) => return self.graph.as_const(found.nodes[id]).cloned(),
            literal => return meaning::literal(literal, mode, self.index_mode),
        };
        match operator {
            Operator::Zeros | Operator::Ones => {
                let known = self.known_bits(found.nodes[first]);
                let mask = if operator == Operator::Zeros { known.zero_mask() } else { known.one_mask() };
                Some(Scalar::from_bits(self.graph.mode(found.nodes[first]), mask))
            }
            Operator::Width => {
                let bits = self.mode_of(found, first)?.bits()?;
                meaning::literal(Kind::Integer(bits.into()), mode, self.index_mode)
            }
            Operator::SignBit => Some(Scalar::bit(mode, mode.bits()? - 1)),
            Operator::IsSigned => Some((self.relation(found, first)?.domain() == Domain::Signed).into()),
            Operator::IsEquality => Some(self.relation(found, first)?.is_equality().into()),
            Operator::IsOneBit => Some(self.constant(found, first)?.exact_log2().is_some().into()),
            Operator::HasReciprocal => Some(meaning::has_reciprocal(&self.constant(found, first)?).into()),
            Operator::WordBits => {
                meaning::literal(Kind::Integer(self.target.word_bits.into()), mode, self.index_mode)
            }
            Operator::IsImmediate => {
                let value = self.constant(found, first)?.to_u64().and_then(|bits| i64::try_from(bits).ok());
                Some(value.is_some_and(|value| self.target.immediates.operand.contains(value)).into())
            }
            Operator::IsDisplacement => {
                let distance = self.constant(found, first)?.to_i64().map(i64::unsigned_abs);
                let reach = self.target.addressing.near_displacement;
                Some(distance.is_some_and(|distance| distance <= reach).into())
            }
            _ => {
                let operation = self.operation(found, id, operator)?;
                let Operation::Apply(op) = operation else { return self.constant(found, first) };
                self.apply(found, id, &op, mode)
            }
        }
    }

    /// The value of an operation on the constant operands of a term. Nearly all have one or two, and need no list.
    fn apply(&mut self, found: &Match, id: TermId, op: &Op, mode: Mode) -> Option<Scalar> {
        let mut operands = found.rule.terms[id].inputs(false);
        let first = self.constant(found, operands.next()?)?;
        let Some(second) = operands.next() else { return evaluate(op, mode, &[&first]) };
        let second = self.constant(found, second)?;
        let Some(third) = operands.next() else { return evaluate(op, mode, &[&first, &second]) };
        let mut values = vec![first, second];
        for operand in [third].into_iter().chain(operands) {
            values.push(self.constant(found, operand)?);
        }
        evaluate(op, mode, &values.iter().collect::<Vec<_>>())
    }

    /// Appends the steps that leave a term's value on the stack. It fails if a part of the term has no value.
    fn plan_term(&mut self, found: &Match, id: TermId) -> Option<()> {
        let term = &found.rule.terms[id];
        let step = if let Some(&node) = found.nodes.get(id) {
            Step::Matched(node)
        } else if term.is_constant {
            Step::Constant(self.constant(found, id)?)
        } else {
            let operation = self.operation(found, id, term.operator()?)?;
            for input in term.inputs(false) {
                self.plan_term(found, input)?;
            }
            let Operation::Apply(op) = operation else { return Some(()) };
            Step::Apply(op, self.mode_of(found, id)?, term.inputs(false).count())
        };
        self.plan.push(step);
        Some(())
    }
}

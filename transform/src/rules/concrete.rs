//! Rules as plain trees of the IR's operations, for engines other than `rewrite`, such as an e-graph.
//!
//! A result is worked out as `rewrite` does it, on a scratch graph that holds just the pattern. So conditions and
//! constants have one meaning everywhere.

use std::fmt;

use firth_irgraph::{Entity, Graph, Mode, Node, Op, Relation, Scalar, Target};
use firth_rules::{Kind, Sort, Term, Widths};

use super::interpret::Interpreted;
use super::pattern::{self, Variables, operands_of};
use super::{Plan, RuleSet, Search, meaning};

/// One side of a [`ConcreteRule`]. It displays as `Add(x, Neg(y))`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[expect(clippy::exhaustive_enums, reason = "a tree has only leaves and operations")]
pub enum Expression {
    /// Any value. A name that is repeated is the same value.
    Variable {
        /// What the rule calls it.
        name: String,
        /// Its mode.
        mode: Mode,
        /// Whether it stands only for constants. A result has none of these.
        is_constant: bool,
    },
    /// That constant.
    Constant(Scalar),
    /// A floating operation, or the value of a `Div` or a `Mod`, whose memory is left out.
    Operation {
        /// What it computes.
        op: Op,
        /// The mode of its value.
        mode: Mode,
        /// What it computes that from.
        operands: Vec<Expression>,
        /// Whether the pattern marks it `once`.
        once: bool,
    },
}

impl fmt::Display for Expression {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Variable { name, .. } => f.write_str(name),
            Self::Constant(value) => write!(f, "{value}"),
            Self::Operation { op, operands, .. } => {
                let operands: Vec<String> = operands.iter().map(Self::to_string).collect();
                write!(f, "{op:?}({})", operands.join(", "))
            }
        }
    }
}

/// A rule in which every mode and every relation has been chosen.
///
/// A rule is a refinement. Its result is equal to its pattern wherever that has no unspecified bits and does not fault.
/// The pattern is given one way round, though `rewrite` also tries commutative operations the other way.
///
/// ```
/// use firth_irgraph::{Mode, Scalar, Target};
/// use firth_transform::rules::RuleSet;
///
/// let rules = RuleSet::parse("mine.rules", "firth-rules 1\n mask: ~x & C => C ^ (x & C) if C != 0")?;
/// let [rule] = &rules.concrete(Target::Arm32, &[32])[..] else { panic!() };
/// assert_eq!(rule.pattern().to_string(), "And(Not(x), C)");
/// let result = |value| rule.result(|_name| Some(Scalar::int(Mode::I32, value)));
/// assert_eq!(result(12).unwrap().to_string(), "Xor(12, And(x, 12))");
/// assert_eq!(result(0), None);
/// # Ok::<(), firth_irgraph::ReadError>(())
/// ```
#[derive(Clone)]
pub struct ConcreteRule {
    set: RuleSet,
    position: usize,
    target: Target,
    widths: Widths,
    /// One for each comparison whose relation is a variable, in the order of the terms.
    relations: Vec<Relation>,
}

impl RuleSet {
    /// Each rule on a target, once for every way to give these widths to its open integers, any mode to its open
    /// floats, and any relation to its variables for those.
    pub fn concrete(&self, target: Target, widths: &[u16]) -> Vec<ConcreteRule> {
        let widths: Vec<u16> =
            widths.iter().copied().filter(|bits| (1..=Mode::MAX_BITS).contains(bits)).collect();
        // A rule that has no addresses gives them no width.
        let suits_target =
            |widths: &Widths| [0, target.data_layout().pointer_bits].contains(&widths.of(Sort::Index));
        let mut all = Vec::new();
        for (position, entry) in self.rules.iter().enumerate() {
            for widths in entry.rule.instances(&widths).into_iter().filter(suits_target) {
                for relations in choices_of_relations(entry) {
                    all.push(ConcreteRule { set: self.clone(), position, target, widths, relations });
                }
            }
        }
        all
    }
}

fn choices_of_relations(entry: &Interpreted) -> Vec<Vec<Relation>> {
    let terms = entry.rule.pattern();
    let comparisons = terms.iter().filter(|term| term.is(|operator| operator.is_comparison()));
    let relations = comparisons.map(|comparison| &terms[comparison.operand(0)]);
    let mut choices = vec![Vec::new()];
    for variable in relations.filter(|relation| matches!(relation.kind, Kind::Variable(_))) {
        let extended = |chosen: Vec<Relation>| {
            meaning::relations(variable.sort).iter().map(move |&next| [&chosen[..], &[next]].concat())
        };
        choices = choices.into_iter().flat_map(extended).collect();
    }
    choices
}

impl ConcreteRule {
    fn entry(&self) -> &Interpreted {
        &self.set.rules[self.position]
    }

    /// The name of the rule, which all its concrete forms share.
    pub fn name(&self) -> &str {
        &self.entry().rule.name
    }

    /// What it matches.
    pub fn pattern(&self) -> Expression {
        let scratch = self.scratch(Vec::new());
        scratch.expression(scratch.root())
    }

    /// What replaces the pattern, given the value of each variable that stands for a constant. Nothing is known of the
    /// bits of the other variables.
    ///
    /// There is no result if a condition fails, or if a constant is missing or has the wrong mode.
    pub fn result(&self, constant: impl Fn(&str) -> Option<Scalar>) -> Option<Expression> {
        let Interpreted { rule, operations, .. } = self.entry();
        let mut constants = vec![None; rule.variables.len()];
        for (number, (name, id)) in rule.named_terms().enumerate() {
            let term = &rule.terms[id];
            if let Some(mode) = meaning::mode(term.sort, &self.widths).filter(|_| term.is_constant) {
                constants[number] = Some(constant(name).filter(|value| value.mode() == mode)?);
            }
        }
        let mut scratch = self.scratch(constants);
        let mut plan = Plan::default();
        let index_mode = self.target.data_layout().index_mode();
        let mut search = Search::new(&scratch.graph, self.target.description(), index_mode, &mut plan);
        if !search.accepts_with(rule, operations, 0, &scratch.nodes) {
            return None;
        }
        let root = scratch.root();
        let result = plan.build(&mut scratch.graph, root)?;
        Some(scratch.expression(result))
    }

    fn scratch(&self, constants: Vec<Option<Scalar>>) -> Scratch<'_> {
        let mut graph = Graph::new(Entity::default());
        graph.set_folding(false);
        let mut chosen = Chosen { relations: self.relations.iter(), constants };
        let nodes = pattern::build(&mut graph, self.entry(), &self.widths, &mut chosen);
        Scratch { entry: self.entry(), graph, nodes }
    }
}

impl fmt::Debug for ConcreteRule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.name(), self.pattern())
    }
}

struct Chosen<'a> {
    relations: std::slice::Iter<'a, Relation>,
    /// By the numbers of the variables. One that has no value here becomes an `Unknown`.
    constants: Vec<Option<Scalar>>,
}

impl Variables for Chosen<'_> {
    fn relation(&mut self, _: &Term) -> Relation {
        *self.relations.next().expect("each variable has its relation")
    }

    fn node(&mut self, graph: &mut Graph, term: &Term, mode: Mode) -> Node {
        let Kind::Variable(number) = term.kind else { unreachable!("only variables are asked for") };
        match self.constants.get(usize::from(number)) {
            Some(Some(value)) => graph.constant(value.clone()),
            _ => graph.unknown(mode),
        }
    }
}

/// A graph that holds a pattern, and the node of each of its terms.
struct Scratch<'a> {
    entry: &'a Interpreted,
    graph: Graph,
    nodes: Vec<Node>,
}

impl Scratch<'_> {
    fn root(&self) -> Node {
        self.nodes[self.entry.rule.root]
    }

    fn expression(&self, node: Node) -> Expression {
        let (graph, rule) = (&self.graph, &self.entry.rule);
        if let Some(value) = graph.as_const(node) {
            return Expression::Constant(value.clone());
        }
        // A comparison shares its node with its relation, which comes first.
        let term = self.nodes.iter().rposition(|&other| other == node).map(|id| &rule.terms[id]);
        let mode = graph.mode(node);
        if let Some(&Term { kind: Kind::Variable(number), is_constant, .. }) = term {
            return Expression::Variable {
                name: rule.variables[usize::from(number)].to_string(),
                mode,
                is_constant,
            };
        }
        Expression::Operation {
            op: graph.op(graph.skip_proj(node)).clone(),
            mode,
            operands: operands_of(graph, node).iter().map(|&operand| self.expression(operand)).collect(),
            once: term.is_some_and(|term| term.once),
        }
    }
}

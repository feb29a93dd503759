//! Users' operations between the rule language and the IR.

use firth_irgraph::{CustomInstruction, CustomOp, Graph, Law, Mode, Node, Target};
use firth_rules::{Definition, Error, Rule, Signature, Sort};

use super::{Plan, RuleSet, Search, meaning};

pub(super) fn signature(operation: &CustomOp) -> Signature {
    Signature {
        name: operation.name().into(),
        operands: operation.operands().iter().copied().map(meaning::sort).collect(),
        result: meaning::sort(operation.mode()),
        commutes: operation.obeys(Law::Commutative),
    }
}

/// The operation that a definition in `text` describes. Its meaning may call the `earlier` ones.
pub(super) fn define(definition: &Definition, text: &str, earlier: &[CustomOp]) -> Result<CustomOp, Error> {
    let rule = &definition.meaning;
    let refusal = |cause: String| Error { span: definition.span.clone(), cause };
    let modes: Vec<Mode> = rule.pattern().iter().map(|term| fixed_mode(term.sort)).collect();
    let (&result_mode, operand_modes) = modes.split_last().expect("a pattern ends with its root");

    let mut has_value = true;
    let mut builder = CustomOp::define(&*rule.name, operand_modes, |graph, operands| {
        let head = graph.unknown(result_mode);
        let value = build_result(graph, rule, earlier, operands, head);
        has_value = value.is_some();
        value.unwrap_or(head)
    });
    if !has_value {
        return Err(refusal("a constant in the meaning has no value, as an over-wide shift has none".into()));
    }
    for &law in Law::ALL.iter().filter(|law| definition.laws.contains(&law.name())) {
        builder = builder.law(law);
    }
    if let Some(cost) = definition.cost {
        builder = builder.cost(cost);
    }
    for instruction in &definition.instructions {
        let span = instruction.target.clone();
        let target =
            text[span.clone()].parse::<Target>().map_err(|error| Error { span, cause: error.to_string() })?;
        builder =
            builder.instruction(CustomInstruction::new(target, &instruction.template, &instruction.encoding));
    }
    builder.finish().map_err(|error| refusal(error.to_string()))
}

fn fixed_mode(sort: Sort) -> Mode {
    match sort {
        Sort::Int(bits) => Mode::Int(bits),
        Sort::Float(bits) => meaning::float_mode(bits),
        _ => unreachable!(
            "the reader has checked that a definition has only integers and floats of fixed widths"
        ),
    }
}

/// Applies a definition as the rule that it is, as if `head` were the operation on these operands.
fn build_result(
    graph: &mut Graph,
    rule: &Rule,
    earlier: &[CustomOp],
    operands: &[Node],
    head: Node,
) -> Option<Node> {
    // A meaning asks nothing about the target, so any will do.
    let target = Target::default();
    let mut plan = Plan::default();
    let mut search = Search::new(graph, target.description(), target.data_layout().index_mode(), &mut plan);
    if !search.accepts_with(rule, earlier, 0, &[operands, &[head]].concat()) {
        return None;
    }
    plan.build(graph, head)
}

impl RuleSet {
    /// Each law of each of the [`operations`](Self::operations) as a rule, with a name such as `sadd-is-commutative`.
    ///
    /// Folding and matching rely on the laws, which a definition only tries on some values. These rules are there to
    /// be [proved](Self::prove).
    pub fn laws(&self) -> Self {
        let mut text = String::from("firth-rules 2\n");
        // Two operations may have one name, and so these are called by their positions.
        let mut signatures: Vec<Signature> = self.operations.iter().map(signature).collect();
        let mut names = Vec::new();
        for (position, operation) in self.operations.iter().enumerate() {
            let f = format!("f{position}");
            for &law in operation.laws() {
                let rule = match law {
                    Law::Commutative => format!("{f}(x, y) => {f}(y, x)"),
                    Law::Associative => format!("{f}({f}(x, y), z) => {f}(x, {f}(y, z))"),
                    Law::Idempotent => format!("{f}(x, x) => x"),
                    _ => unreachable!("the law `{}` has no rule", law.name()),
                };
                text += &format!("law{}: {rule}\n", names.len());
                names.push(format!("{}-is-{}", operation.name(), law.name()));
            }
            signatures[position].name = f;
        }
        let rules = firth_rules::parse(&text, signatures)
            .expect("an operation has the modes that its laws need")
            .rules;
        let named = rules.into_iter().zip(names).map(|(rule, name)| Rule { name: name.into(), ..rule });
        Self::new(named, self.operations.clone())
    }
}

//! Writes rules as Rust: a table of them, and a function that finds the first that applies to a node.
//!
//! The function dispatches on the node's opcode. Then each order of each pattern is one chain of tests that
//! begins with the operands' opcodes, which are read once. Only the shape is compiled: a chain ends by handing
//! its nodes to `Search::accepts`, which reads modes, conditions and the result from the table. That keeps the
//! code small, and gives built-in rules and loaded ones a single meaning. The rule `x - -y => x + y` becomes
//!
//! ```text
//! if opcodes[1] == Opcode::Neg && let of2 = s.inputs::<1>(inputs[1])
//!     && s.accepts(&RULES[7], 0, &[inputs[0], of2[0], inputs[1], n]) { return Some(&RULES[7]); }
//! ```

use std::collections::BTreeMap;

use crate::{Kind, Operator, Rule, Term, TermId};

/// Rust source that defines `RULES` and `find`.
pub fn generate(rules: &[Rule]) -> String {
    let root_of = |rule: &Rule| rule.terms[rule.root].operator();
    let mut calls: BTreeMap<String, Vec<String>> = BTreeMap::new();
    let mut functions = String::new();
    for &operator in Operator::ALL {
        let family = rules.iter().enumerate().filter(|(_, rule)| root_of(rule) == Some(operator));
        let chains: String = family
            .flat_map(|(number, rule)| rule.orders().into_iter().map(move |order| chain(number, rule, order)))
            .collect();
        if chains.is_empty() {
            continue;
        }
        let (name, count) = (operator.name(), operator.arity() - usize::from(operator.is_comparison()));
        calls.entry(opcode(operator)).or_default().push(format!("at_{name}(s, n)"));
        let inputs = if operator.is_division() {
            format!("s.division(n, Operator::{operator:?})?")
        } else {
            "s.inputs(n)".into()
        };
        let opcodes = if chains.contains("opcodes[") {
            "let opcodes = inputs.map(|input| s.opcode(input));"
        } else {
            ""
        };
        functions += &format!(
            "fn at_{name}(s: &mut Search, n: Node) -> Option<&'static Rule> {{\n    \
             let inputs: [Node; {count}] = {inputs};\n    \
             {opcodes}\n{chains}    None\n}}\n\n"
        );
    }
    let arm = |(opcode, calls): (&String, &Vec<String>)| {
        let later: String = calls[1..].iter().map(|call| format!(".or_else(|| {call})")).collect();
        format!("        Opcode::{opcode} => {}{later},\n", calls[0])
    };
    let arms: String = calls.iter().map(arm).collect();
    let table: String = rules.iter().map(entry).collect();
    format!(
        "pub(super) static RULES: [Rule; {}] = [\n{table}];\n\n\
         pub(super) fn find(s: &mut Search, n: Node) -> Option<&'static Rule> {{\n    \
         match s.opcode(n) {{\n{arms}        _ => None,\n    }}\n}}\n\n{functions}",
        rules.len()
    )
}

/// The opcode of the nodes that an operator matches.
fn opcode(operator: Operator) -> String {
    match operator {
        _ if operator.is_division() => "Proj".into(),
        _ if operator.is_comparison() => "Cmp".into(),
        _ => format!("{operator:?}"),
    }
}

fn entry(rule: &Rule) -> String {
    let Rule { name, variables, terms, root, result, conditions } = rule;
    let variables: String = variables.iter().map(|name| format!("Borrowed({name:?}), ")).collect();
    let terms: String = terms.iter().map(term).collect();
    format!(
        "    Rule {{ name: Borrowed({name:?}), variables: Borrowed(&[{variables}]), terms: Borrowed(&[{terms}]), \
         root: {root}, result: {result}, conditions: Borrowed(&{conditions:?}) }},\n"
    )
}

fn term(term: &Term) -> String {
    let Term { kind, sort, slots, is_constant, once } = term;
    let kind = format!("{kind:?}").replace("Apply(", "Apply(Operator::");
    format!(
        "Term {{ kind: Kind::{kind}, sort: Sort::{sort:?}, slots: {slots:?}, is_constant: {is_constant}, once: {once} }}, "
    )
}

/// The statement that tries one order of one rule.
fn chain(number: usize, rule: &Rule, order: u64) -> String {
    let mut chain =
        Chain { rule, order, nodes: vec![None; rule.root + 1], first: Vec::new(), later: Vec::new() };
    chain.visit(rule.root, "n".into());
    chain.test_relations();
    let nodes: Vec<String> = chain.nodes.into_iter().map(|node| node.unwrap_or_else(|| "n".into())).collect();
    let accepts = format!("s.accepts(&RULES[{number}], {order}, &[{}])", nodes.join(", "));
    let tests = [chain.first, chain.later, vec![accepts]].concat().join(" && ");
    format!("    // {}\n    if {tests} {{ return Some(&RULES[{number}]); }}\n", rule.name)
}

struct Chain<'a> {
    rule: &'a Rule,
    order: u64,
    /// The expression for the node of each term that has been met.
    nodes: Vec<Option<String>>,
    /// The tests that read nothing from the graph.
    first: Vec<String>,
    later: Vec<String>,
}

impl Chain<'_> {
    fn visit(&mut self, id: TermId, node: String) {
        if let Some(earlier) = &self.nodes[id] {
            self.later.push(format!("{node} == {earlier}"));
            return;
        }
        let term = self.rule.terms[id];
        match term.operator() {
            Some(_) if id == self.rule.root => {}
            Some(operator) => self.require_opcode(&node, &opcode(operator)),
            None if term.is_constant => self.require_opcode(&node, "Const"),
            None => {}
        }
        match term.kind {
            Kind::Integer(value) => self.later.push(format!("s.is_integer({node}, {value})")),
            Kind::Real(bits) => self.later.push(format!("s.is_real({node}, {bits})")),
            Kind::Apply(_) => self.visit_inputs(id, &node),
            Kind::Variable(_) | Kind::Relation(_) => {}
        }
        if term.once {
            self.later.push(format!("s.is_used_once({node})"));
        }
        self.nodes[id] = Some(node);
    }

    /// Repeats the conditions that only ask what kind a relation is. They rule out most tries, and cost little here.
    fn test_relations(&mut self) {
        for &condition in self.rule.conditions.iter() {
            let term = self.rule.terms[condition];
            if let Some(operator @ (Operator::IsEquality | Operator::IsSigned)) = term.operator()
                && let Some(Some(comparison)) = self.nodes.get(term.operand(0))
            {
                self.later.push(format!("s.{}({comparison})", operator.name()));
            }
        }
    }

    fn require_opcode(&mut self, node: &str, opcode: &str) {
        match node.strip_prefix("inputs") {
            Some(index) => self.first.push(format!("opcodes{index} == Opcode::{opcode}")),
            None => self.later.push(format!("s.opcode({node}) == Opcode::{opcode}")),
        }
    }

    fn visit_inputs(&mut self, id: TermId, node: &str) {
        let term = self.rule.terms[id];
        let swapped = self.order & (1 << id) != 0;
        if term.is(Operator::is_comparison) {
            match self.rule.terms[term.operand(0)].kind {
                Kind::Relation(relation) => {
                    self.later.push(format!("s.has_relation({node}, {relation}, {swapped})"))
                }
                _ => self.nodes[term.operand(0)] = Some(node.into()),
            }
        }
        let array = if id == self.rule.root { "inputs".into() } else { format!("of{id}") };
        match term.operator() {
            _ if id == self.rule.root => {}
            Some(operator) if operator.is_division() => {
                self.later.push(format!("let Some({array}) = s.division({node}, Operator::{operator:?})"));
            }
            _ => self.later.push(format!("let {array} = s.inputs::<{}>({node})", term.inputs(false).count())),
        }
        for (position, input) in term.inputs(swapped).enumerate() {
            self.visit(input, format!("{array}[{position}]"));
        }
    }
}

//! A rule's pattern as nodes, for whoever needs a match and has no program.

use firth_irgraph::{Graph, Mode, Node, Op, Opcode, Output, Relation};
use firth_rules::{Kind, MAX_OPERANDS, Sort, Term, Widths};
use smallvec::SmallVec;

use super::interpret::Interpreted;
use super::meaning;

/// What a pattern's variables are to be. Each is asked for once, in the order of the terms.
pub(super) trait Variables {
    fn relation(&mut self, term: &Term) -> Relation;
    fn node(&mut self, graph: &mut Graph, term: &Term, mode: Mode) -> Node;
}

/// The node of each term of the pattern, in a graph that does not fold. That of a relation is its comparison.
pub(super) fn build(
    graph: &mut Graph,
    entry: &Interpreted,
    widths: &Widths,
    variables: &mut impl Variables,
) -> Vec<Node> {
    debug_assert!(!graph.is_folding());
    let terms = entry.rule.pattern();
    let mut nodes = vec![graph.start(); terms.len()];
    for (id, term) in terms.iter().enumerate() {
        let Some(mode) = meaning::mode(term.sort, widths) else { continue };
        let inputs: SmallVec<[Node; MAX_OPERANDS]> = term.inputs(false).map(|input| nodes[input]).collect();
        nodes[id] = match term.kind {
            Kind::Variable(_) => variables.node(graph, term, mode),
            Kind::Apply(operator) if operator.is_comparison() => {
                let relation = match &terms[term.operand(0)] {
                    &Term { kind: Kind::Relation(number), .. } => meaning::relation(number),
                    variable => variables.relation(variable),
                };
                nodes[term.operand(0)] = graph.floating(Op::Cmp(relation), mode, &inputs);
                nodes[term.operand(0)]
            }
            Kind::Apply(operator) => {
                let op = meaning::operation(operator, &entry.operations).expect("a pattern has no helpers");
                if operator.is_division() {
                    divide(graph, op, mode, &inputs)
                } else {
                    graph.floating(op, mode, &inputs)
                }
            }
            literal => {
                let value = meaning::literal(literal, mode, Mode::Int(widths.of(Sort::Index)));
                graph.constant(value.expect("the numbers of a rule fit its instances"))
            }
        };
    }
    nodes
}

fn divide(graph: &mut Graph, op: Op, mode: Mode, operands: &[Node]) -> Node {
    let memory = graph.floating(Op::NoMem, Mode::Memory, &[]);
    let division = graph.pinned(graph.start_block(), op, Mode::Tuple, &[memory, operands[0], operands[1]]);
    graph.new_proj(division, Output::Value(0), mode)
}

/// The operands of a value as a rule sees them. For the value of a division, those are the dividend and the divisor.
pub(super) fn operands_of(graph: &Graph, node: Node) -> &[Node] {
    match graph.opcode(node) {
        Opcode::Proj => &graph.inputs(graph.skip_proj(node))[1..],
        _ => graph.inputs(node),
    }
}

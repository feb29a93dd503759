//! Programs that differ from a user's in a few places.
//!
//! The edits keep the control flow, so a pass that fires on the program most often fires on a variant too, but meets
//! other bounds, distances and operators there. A variant may well be undefined. Its runs are then void.

use firth_analysis::verify_program;
use firth_irgraph::{Entity, Graph, Mode, Node, Op, Opcode, Program, Relation, Symbol, Type, Types};

use super::is_library_code;
use crate::random::Dice;
use crate::reduce::entities::referenced;

const MAX_EDITS: usize = 3;
/// So many pairs of a node and an edit are tried for each edit that is wanted.
const ATTEMPTS_FOR_EACH_EDIT: usize = 50;
/// An offset in bytes moves by whole words, or most accesses would become misaligned.
const OFFSET_STEP: i64 = 4;

/// Each of these may take the place of any other in its row.
const SIMILAR: [&[Op]; 3] = [
    &[Op::Add, Op::Sub, Op::Mul, Op::And, Op::Or, Op::Xor],
    &[Op::Shl, Op::LShr, Op::AShr],
    &[Op::FAdd, Op::FSub, Op::FMul],
];

/// Gives `None`, and leaves the graph as it is, if it does not apply to the node.
type Edit = fn(&mut Graph, Node, &mut Dice) -> Option<()>;

const EDITS: [Edit; 6] =
    [shift_operand, change_constant, change_operator, change_relation, swap_operands, change_object];

pub(super) fn variant_of(program: &Program, dice: &mut Dice) -> Program {
    let mut places: Vec<(Entity, Node)> = Vec::new();
    for graph in program.graphs().iter().filter(|graph| !is_library_code(program, graph.function())) {
        places.extend(graph.nodes().map(|node| (graph.function(), node)));
    }
    if places.is_empty() {
        return program.clone();
    }

    let mut variant = program.clone();
    forget_no_alias(&mut variant);
    for _ in 0..=dice.below(MAX_EDITS) {
        (0..ATTEMPTS_FOR_EACH_EDIT).find_map(|_| {
            let ((function, node), edit) = (dice.pick(&places), dice.pick(&EDITS));
            let graph = variant.split_mut().1.get_mut(function).filter(|graph| graph.contains(node))?;
            edit(graph, node, dice)
        });
    }
    // An edit may come between a `must_tail` call and its return, for example.
    if verify_program(&variant).is_ok() { variant } else { program.clone() }
}

/// An edit may break the promise of a `no_alias` parameter, which the interpreter does not always notice. So the promise
/// stays only where the program itself makes no call.
fn forget_no_alias(program: &mut Program) {
    for entity in referenced(program) {
        program.entity_mut(entity).ty = without_no_alias(program.types(), program.entity(entity).ty);
    }
    let (declarations, graphs) = program.split_mut();
    for graph in graphs.iter_mut() {
        for call in graph.nodes_of([Opcode::Call]).collect::<Vec<_>>() {
            let mut site = graph.call_site(call).expect("it is a call").clone();
            site.signature = without_no_alias(declarations.types(), site.signature);
            graph.set_op(call, Op::Call(site), Mode::Tuple);
        }
    }
}

fn without_no_alias(types: &Types, ty: Type) -> Type {
    let Some(mut signature) = types.signature(ty).cloned() else { return ty };
    signature.parameters.iter_mut().for_each(|parameter| parameter.no_alias = false);
    types.function(signature)
}

fn is_number(graph: &Graph, node: Node) -> bool {
    matches!(graph.mode(node), Mode::Int(8..=64))
}

fn random_position(graph: &Graph, node: Node, dice: &mut Dice) -> Option<usize> {
    let count = graph.inputs(node).len();
    (count > 0).then(|| dice.below(count))
}

/// `xs[i]` becomes `xs[i + 1]`, and `i < n` becomes `i < n - 2`.
fn shift_operand(graph: &mut Graph, node: Node, dice: &mut Dice) -> Option<()> {
    let position = random_position(graph, node, dice)?;
    let operand = Some(graph.input(node, position)).filter(|&operand| is_number(graph, operand))?;
    let step = if *graph.op(node) == Op::Offset { OFFSET_STEP } else { 1 };
    let distance = graph.int(graph.mode(operand), step * dice.pick(&[1, 1, -1, -1, 2, -2]));
    let shifted = graph.add(operand, distance);
    graph.set_input(node, position, shifted);
    Some(())
}

/// All uses change together, so loops that had one bound still have one.
fn change_constant(graph: &mut Graph, node: Node, dice: &mut Dice) -> Option<()> {
    let value = graph.as_i64(node).filter(|_| is_number(graph, node))?;
    let others = [value.wrapping_add(1), value.wrapping_sub(1), value.wrapping_mul(2), value / 2, 0, 1, -1];
    let other = graph.int(graph.mode(node), dice.pick(&others));
    (other != node).then(|| graph.replace(node, other))
}

fn change_operator(graph: &mut Graph, node: Node, dice: &mut Dice) -> Option<()> {
    let row = SIMILAR.into_iter().find(|row| row.contains(graph.op(node)))?;
    graph.set_op(node, dice.pick(row), graph.mode(node));
    Some(())
}

fn change_relation(graph: &mut Graph, node: Node, dice: &mut Dice) -> Option<()> {
    let Op::Cmp(_) = graph.op(node) else { return None };
    if !is_number(graph, graph.input(node, 0)) {
        return None;
    }
    let relations = [Relation::SLT, Relation::SLE, Relation::ULT, Relation::ULE, Relation::NE];
    let relation = dice.pick(&relations);
    let relation = dice.pick(&[relation, relation, relation.swapped(), relation.inverse()]);
    graph.set_op(node, Op::Cmp(relation), graph.mode(node));
    Some(())
}

fn swap_operands(graph: &mut Graph, node: Node, _: &mut Dice) -> Option<()> {
    let last = graph.inputs(node).len().checked_sub(1)?;
    if !matches!(graph.opcode(node), Opcode::Sub | Opcode::FSub | Opcode::FDiv | Opcode::Mux) {
        return None;
    }
    let (left, right) = (graph.input(node, last - 1), graph.input(node, last));
    graph.set_input(node, last - 1, right);
    graph.set_input(node, last, left);
    Some(())
}

/// `xs[i]` becomes `ys[i]`, where both are globals or parameters.
fn change_object(graph: &mut Graph, node: Node, dice: &mut Dice) -> Option<()> {
    let object_of = |user: Node| {
        let position = match graph.opcode(user) {
            Opcode::Offset | Opcode::SelElement => 0,
            Opcode::Load | Opcode::Store => 1,
            _ => return None,
        };
        let base = graph.input(user, position);
        let is_global = matches!(graph.op(base), Op::SymConst(Symbol::Address(_)));
        (is_global || graph.skip_proj(base) == graph.start()).then_some((position, base))
    };
    let (position, _) = object_of(node)?;
    let objects: Vec<Node> = graph.nodes().filter_map(object_of).map(|(_, base)| base).collect();
    graph.set_input(node, position, dice.pick(&objects));
    Some(())
}

//! The identities that are cheap enough to try on every new node.
//!
//! Each looks at the operands and at most their operands, and expects a constant to be the last operand.
//! Vectors have no `Const`, so an identity that makes or reads one leaves them alone.

use std::cmp::Ordering;

use super::evaluate;
use crate::{Domain, Graph, Law, Mode, Node, Op, Relation, Scalar};

/// How many `Insert`s of other elements an `Extract` looks past. The limit keeps long chains linear.
const INSERT_DEPTH: usize = 32;

/// Something simpler with the same mode and value.
enum Simpler {
    Node(Node),
    Constant(Scalar),
    Unary(Op, Node),
    Binary(Op, Node, Node),
    WithConstant(Op, Node, Scalar),
}

/// A node that has the value of this operation and is simpler, if there is one.
#[inline]
pub(crate) fn simplify(graph: &mut Graph, op: &Op, mode: Mode, inputs: &[Node]) -> Option<Node> {
    step(graph, op, mode, inputs).map(|simpler| build(graph, simpler, mode))
}

fn build(graph: &mut Graph, mut simpler: Simpler, mode: Mode) -> Node {
    // All steps but a few go on to an operand. Without this bound an invalid graph would use up all memory.
    for _ in 0..4 * graph.node_count() {
        let (op, inputs): (Op, &[Node]) = match simpler {
            Simpler::Node(node) => return node,
            Simpler::Constant(value) => return graph.constant(value),
            Simpler::Unary(op, operand) => (op, &[operand]),
            Simpler::Binary(op, left, right) => (op, &[left, right]),
            Simpler::WithConstant(op, left, right) => (op, &[left, graph.constant(right)]),
        };
        match step(graph, &op, mode, inputs) {
            Some(next) => simpler = next,
            None => return graph.numbered(op, mode, inputs),
        }
    }
    panic!("floating nodes form a cycle with no Phi in it")
}

fn step(graph: &Graph, op: &Op, mode: Mode, inputs: &[Node]) -> Option<Simpler> {
    let folded = |operands: &[&Scalar]| evaluate(op, mode, operands).map(Simpler::Constant);
    match *inputs {
        [operand] => match graph.as_const(operand) {
            Some(value) => folded(&[value]),
            None => unary(graph, op, mode, operand),
        },
        [left, right] => match (graph.as_const(left), graph.as_const(right)) {
            (Some(left), Some(right)) => folded(&[left, right]),
            (None, Some(right)) => with_constant(graph, op, left, right),
            _ if left == right => with_itself(op, mode, left),
            _ => None,
        },
        [condition, if_true, if_false] if matches!(op, Op::Mux) => match graph.as_const(condition) {
            Some(value) => Some(Simpler::Node(if value.is_zero() { if_false } else { if_true })),
            None => (if_true == if_false).then_some(Simpler::Node(if_true)),
        },
        [a, b, c] => folded(&[graph.as_const(a)?, graph.as_const(b)?, graph.as_const(c)?]),
        [a, b, c, d] if matches!(op, Op::Custom(_)) => {
            folded(&[graph.as_const(a)?, graph.as_const(b)?, graph.as_const(c)?, graph.as_const(d)?])
        }
        _ => None,
    }
}

fn with_constant(graph: &Graph, op: &Op, left: Node, right: &Scalar) -> Option<Simpler> {
    let mode = right.mode();
    Some(match op {
        Op::Add | Op::Sub | Op::Offset | Op::Or | Op::Xor | Op::Shl | Op::LShr | Op::AShr | Op::Rotr
            if right.is_zero() =>
        {
            Simpler::Node(left)
        }
        Op::Mul | Op::And if right.is_zero() => Simpler::Constant(right.clone()),
        Op::And if right.is_all_ones() => Simpler::Node(left),
        Op::Or if right.is_all_ones() => Simpler::Constant(right.clone()),
        Op::Xor if right.is_all_ones() => Simpler::Unary(Op::Not, left),
        Op::Mul if right.is_one() => Simpler::Node(left),
        Op::Mul => Simpler::WithConstant(Op::Shl, left, Scalar::int(mode, right.exact_log2()?.into())),
        Op::Sub => Simpler::WithConstant(Op::Add, left, evaluate(&Op::Neg, mode, &[right])?),
        Op::Add | Op::Offset if graph.opcode(left) == op.opcode() => {
            let [base, inner] = graph.operands(left);
            let sum = evaluate(&Op::Add, mode, &[graph.as_const(inner)?, right])?;
            Simpler::WithConstant(op.clone(), base, sum)
        }
        Op::Custom(operation) if operation.obeys(Law::Associative) && graph.op(left) == op => {
            let [base, inner] = graph.operands(left);
            Simpler::WithConstant(op.clone(), base, evaluate(op, mode, &[graph.as_const(inner)?, right])?)
        }
        Op::Cmp(relation) if right.is_zero() && matches!(graph.op(left), Op::ZExt) => {
            match (*relation, graph.input(left, 0)) {
                (_, operand) if graph.mode(operand) != Mode::I1 => return None,
                (Relation::NE, truth) => Simpler::Node(truth),
                (Relation::EQ, truth) => Simpler::Unary(Op::Not, truth),
                _ => return None,
            }
        }
        _ => return None,
    })
}

fn with_itself(op: &Op, mode: Mode, operand: Node) -> Option<Simpler> {
    match op {
        Op::And | Op::Or => Some(Simpler::Node(operand)),
        Op::Custom(operation) if operation.obeys(Law::Idempotent) => Some(Simpler::Node(operand)),
        Op::Sub | Op::Xor if mode.is_int() => Some(Simpler::Constant(Scalar::zero(mode))),
        Op::Cmp(relation) if mode == Mode::I1 => {
            let holds = relation.holds(Some(Ordering::Equal));
            let depends_on_nan = relation.domain() == Domain::Float && relation.holds(None) != holds;
            (!depends_on_nan).then(|| Simpler::Constant(holds.into()))
        }
        _ => None,
    }
}

fn unary(graph: &Graph, op: &Op, mode: Mode, operand: Node) -> Option<Simpler> {
    let inner = || graph.input(operand, 0);
    let widening = || mode.lane().bits().cmp(&graph.mode(inner()).lane().bits());
    Some(match (op, graph.op(operand)) {
        (Op::Bitcast, _) if graph.mode(operand) == mode => Simpler::Node(operand),
        (Op::Freeze, Op::Freeze) => Simpler::Node(operand),
        (Op::Freeze, Op::Unknown) if mode.is_scalar() => Simpler::Constant(Scalar::zero(mode)),
        // The other round trip would narrow what the address may access to the first one's object.
        (Op::Not, Op::Not) | (Op::PtrToInt, Op::IntToPtr) => Simpler::Node(inner()),
        (Op::Not, Op::Cmp(relation)) => {
            Simpler::Binary(Op::Cmp(relation.inverse()), inner(), graph.input(operand, 1))
        }
        (Op::Trunc, first @ Op::Trunc)
        | (Op::Bitcast, first @ Op::Bitcast)
        | (Op::ZExt, first @ Op::ZExt)
        | (Op::SExt, first @ (Op::SExt | Op::ZExt)) => Simpler::Unary(first.clone(), inner()),
        (Op::Trunc, first @ (Op::ZExt | Op::SExt | Op::Concat)) => match widening() {
            Ordering::Less => Simpler::Unary(Op::Trunc, inner()),
            Ordering::Equal => Simpler::Node(inner()),
            Ordering::Greater if matches!(first, Op::Concat) => return None,
            Ordering::Greater => Simpler::Unary(first.clone(), inner()),
        },
        (Op::High, Op::Concat) => Simpler::Node(graph.input(operand, 1)),
        (Op::Extract(index), Op::Insert(replaced)) if index == replaced => {
            Simpler::Node(graph.input(operand, 1))
        }
        // An aggregate may be a union, which only its type tells. That is left to `Graph::extract`.
        (Op::Extract(index), Op::Compose | Op::Insert(_))
            if matches!(graph.mode(operand), Mode::Vector(_)) =>
        {
            element(graph, operand, *index)?
        }
        _ => return None,
    })
}

/// A node for an element of a vector or aggregate whose elements do not overlap, unless the search gives up.
pub(crate) fn find_element(graph: &mut Graph, compound: Node, index: u32, mode: Mode) -> Option<Node> {
    element(graph, compound, index).map(|simpler| build(graph, simpler, mode))
}

fn element(graph: &Graph, mut compound: Node, index: u32) -> Option<Simpler> {
    for _ in 0..=INSERT_DEPTH {
        match *graph.op(compound) {
            Op::Compose => return graph.inputs(compound).get(index as usize).copied().map(Simpler::Node),
            Op::Insert(replaced) if replaced == index => {
                return Some(Simpler::Node(graph.input(compound, 1)));
            }
            Op::Insert(_) => compound = graph.input(compound, 0),
            _ => return Some(Simpler::Unary(Op::Extract(index), compound)),
        }
    }
    None
}

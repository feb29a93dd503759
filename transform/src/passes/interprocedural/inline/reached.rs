//! The part of a callee that one call can reach, as far as its constant arguments tell at a glance.
//!
//! C uses always-inline functions as templates, of which each call keeps a fraction. Not copying the rest is
//! cheaper than removing it.

use firth_irgraph::{Graph, Node, NodeSet, Op, Output, Scalar, evaluate};
use smallvec::SmallVec;

use crate::toolkit::branches::{branch, taken_output};

/// How deep an expression on the arguments may be.
const DEPTH: u32 = 4;

pub(super) struct Reached {
    /// Oldest first, and without the end block.
    pub(super) blocks: Vec<Node>,
    /// The edges that their branches are certain to take.
    pub(super) decided: Vec<Node>,
}

impl Reached {
    pub(super) fn by(graph: &Graph, call: Node, callee: &Graph) -> Self {
        let arguments: SmallVec<[Option<&Scalar>; 8]> =
            graph.inputs(call)[2..].iter().map(|&it| graph.as_const(it)).collect();
        let (mut blocks, mut decided, mut seen) =
            (vec![callee.start_block()], Vec::new(), NodeSet::new(callee));
        seen.insert(callee.end_block());
        let (mut next, has_constants) = (0, arguments.iter().any(Option::is_some));
        while let Some(&block) = blocks.get(next) {
            let only = has_constants.then(|| certain_exit(callee, block, &arguments)).flatten();
            let exits = callee.exits(block).filter(|&exit| only.is_none_or(|only| only == exit));
            blocks.extend(
                exits.filter_map(|exit| callee.users(exit).next()).filter(|&target| seen.insert(target)),
            );
            decided.extend(only);
            next += 1;
        }
        blocks.sort_unstable();
        Self { blocks, decided }
    }
}

fn certain_exit(callee: &Graph, block: Node, arguments: &[Option<&Scalar>]) -> Option<Node> {
    let branch = branch(callee, block)?;
    let selector = value(callee, callee.input(branch, 0), arguments, DEPTH)?;
    callee.find_proj(branch, taken_output(callee.op(branch), &selector))
}

fn value(callee: &Graph, node: Node, arguments: &[Option<&Scalar>], depth: u32) -> Option<Scalar> {
    let of = |input| value(callee, input, arguments, depth.checked_sub(1)?);
    match (callee.op(node), callee.inputs(node)) {
        (Op::Const(value), _) => Some(value.clone()),
        (&Op::Proj(Output::Value(index)), &[tuple]) if tuple == callee.start() => {
            arguments[index as usize].cloned()
        }
        (op, &[operand]) if op.opcode().is_floating() => evaluate(op, callee.mode(node), &[&of(operand)?]),
        (op, &[left, right]) if op.opcode().is_floating() => {
            evaluate(op, callee.mode(node), &[&of(left)?, &of(right)?])
        }
        _ => None,
    }
}

//! The part of a callee that one call can reach, as far as its constant arguments tell at a glance.
//!
//! C uses always-inline functions as templates, of which each call keeps a fraction. Not copying the rest is
//! cheaper than removing it.

use firth_irgraph::{Graph, Node, NodeSet, Op, Output, Scalar, evaluate};
use smallvec::SmallVec;

use crate::toolkit::branches::{branch, taken_output};

/// How deep an expression on the arguments may be. This reaches a test such as `(flags & 4) != 0`.
const MAX_DEPTH: u32 = 4;

pub(super) struct Reached {
    /// The callee's blocks that may run, oldest first, and without the end block.
    pub(super) blocks: Vec<Node>,
    /// The edges that their branches are certain to take.
    pub(super) decided_edges: Vec<Node>,
}

impl Reached {
    /// Searches the callee from its start, and follows only one edge of each branch that the arguments decide.
    pub(super) fn by(evaluator: &Evaluator) -> Self {
        let (callee, has_constants) = (evaluator.callee, evaluator.has_constants());

        let mut reached = Self { blocks: vec![callee.start_block()], decided_edges: Vec::new() };
        let mut seen = NodeSet::new(callee);
        seen.insert(callee.end_block());
        let mut next = 0;
        while let Some(&block) = reached.blocks.get(next) {
            next += 1;
            let decided = if has_constants { evaluator.decided_exit(block) } else { None };
            reached.decided_edges.extend(decided);
            for exit in callee.exits(block) {
                if decided.is_none_or(|decided| decided == exit)
                    && let Some(target) = callee.users(exit).next()
                    && seen.insert(target)
                {
                    reached.blocks.push(target);
                }
            }
        }
        reached.blocks.sort_unstable();
        reached
    }
}

/// Computes expressions of the callee from the arguments that are constants.
pub(super) struct Evaluator<'a> {
    callee: &'a Graph,
    arguments: SmallVec<[Option<&'a Scalar>; 8]>,
}

impl<'a> Evaluator<'a> {
    pub(super) fn new(graph: &'a Graph, call: Node, callee: &'a Graph) -> Self {
        Self::with(callee, graph.call_arguments(call).iter().map(|&argument| graph.as_const(argument)))
    }

    pub(super) fn with(callee: &'a Graph, arguments: impl IntoIterator<Item = Option<&'a Scalar>>) -> Self {
        Self { callee, arguments: arguments.into_iter().collect() }
    }

    fn has_constants(&self) -> bool {
        self.arguments.iter().any(Option::is_some)
    }

    /// The callee's parameters that become constants.
    pub(super) fn constant_parameters(&self) -> impl Iterator<Item = Node> {
        let is_constant = |output| matches!(output, Output::Value(index) if matches!(self.arguments.get(index as usize), Some(Some(_))));
        let projs = self.has_constants().then(|| self.callee.projs(self.callee.start()));
        projs.into_iter().flatten().filter_map(move |(output, proj)| is_constant(output).then_some(proj))
    }

    /// Whether a node of the callee becomes a constant.
    pub(super) fn folds(&self, node: Node) -> bool {
        self.value(node, MAX_DEPTH).is_some()
    }

    pub(super) fn decided_exit(&self, block: Node) -> Option<Node> {
        let branch = branch(self.callee, block)?;
        let [condition] = self.callee.operands(branch);
        let value = self.value(condition, MAX_DEPTH)?;
        self.callee.find_proj(branch, taken_output(self.callee.op(branch), &value))
    }

    fn value(&self, node: Node, depth: u32) -> Option<Scalar> {
        let (op, mode) = (self.callee.op(node), self.callee.mode(node));
        match (op, self.callee.inputs(node)) {
            (Op::Const(value), _) => Some(value.clone()),
            (&Op::Proj(Output::Value(index)), &[tuple]) if tuple == self.callee.start() => {
                self.arguments.get(index as usize)?.cloned()
            }
            _ if depth == 0 || !op.opcode().is_floating() => None,
            (_, &[operand]) => evaluate(op, mode, &[&self.value(operand, depth - 1)?]),
            (_, &[left, right]) => {
                let left = self.value(left, depth - 1)?;
                let right = self.value(right, depth - 1)?;
                evaluate(op, mode, &[&left, &right])
            }
            _ => None,
        }
    }
}

//! The result of a rule, worked out but not yet in the graph.

use firth_irgraph::{Graph, Mode, Node, Op, Output, Scalar};
use smallvec::SmallVec;

/// An instruction for a stack of nodes.
#[derive(Debug)]
pub(super) enum Step {
    Matched(Node),
    Constant(Scalar),
    /// An operation on so many of the topmost.
    Apply(Op, Mode, usize),
}

/// The steps that make a result. One plan serves all firings, so that they need not allocate.
#[derive(Debug, Default)]
pub(crate) struct Plan {
    steps: Vec<Step>,
    made: Vec<Node>,
    /// The `Div`s and `Mod`s of the pattern, inner ones first, and then those that the result has added.
    divisions: Vec<Node>,
}

impl Plan {
    pub(super) fn clear(&mut self) {
        self.steps.clear();
        self.divisions.clear();
    }

    pub(super) fn set_divisions(&mut self, matched: impl Iterator<Item = Node>) {
        self.divisions.extend(matched);
    }

    /// The divisions that the last rule matched or made, each before its operands. Some may now be unused.
    pub(crate) fn divisions(&self) -> impl Iterator<Item = Node> {
        self.divisions.iter().rev().copied()
    }

    pub(super) fn push(&mut self, step: Step) {
        self.steps.push(step);
    }

    /// Makes the result that is to replace `root`. There is none if a part of it turns out to be `root` again.
    pub(crate) fn build(&mut self, graph: &mut Graph, root: Node) -> Option<Node> {
        let mut stack = SmallVec::<[Node; 8]>::new();
        graph.set_current_location(graph.location(root));
        self.made.clear();
        let outermost_division = self.divisions.last().copied();
        for step in self.steps.drain(..) {
            let node = match step {
                Step::Matched(node) => node,
                Step::Constant(value) => graph.constant(value),
                Step::Apply(op, mode, count) => {
                    let below = stack.len() - count;
                    let node = if op.opcode().is_floating() {
                        graph.floating(op, mode, &stack[below..])
                    } else {
                        let place = outermost_division.expect("a result divides only if its pattern does");
                        let division = insert_before(graph, place, op, [stack[below], stack[below + 1]]);
                        self.divisions.push(division);
                        graph.new_proj(division, Output::Value(0), mode)
                    };
                    stack.truncate(below);
                    self.made.push(node);
                    node
                }
            };
            if node == root {
                return None;
            }
            stack.push(node);
        }
        stack.pop()
    }

    /// Kills the parts of the last result that folding made needless.
    pub(crate) fn remove_leftovers(&mut self, graph: &mut Graph) {
        for node in self.made.drain(..) {
            graph.kill_if_unused(node);
        }
    }
}

/// A new division, just before another in its block and in the chain of memory.
fn insert_before(graph: &mut Graph, place: Node, op: Op, [dividend, divisor]: [Node; 2]) -> Node {
    let inputs = [graph.memory_input(place), dividend, divisor];
    let division = graph.pinned(graph.block_of(place), op, Mode::Tuple, &inputs);
    let memory = graph.new_proj(division, Output::Memory, Mode::Memory);
    graph.set_input(place, 0, memory);
    division
}

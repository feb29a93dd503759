//! The result of a rule, worked out but not yet in the graph.

use firth_irgraph::{Graph, Mode, Node, Op, Scalar};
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
}

impl Plan {
    pub(super) fn clear(&mut self) {
        self.steps.clear();
    }

    pub(super) fn push(&mut self, step: Step) {
        self.steps.push(step);
    }

    /// Makes the result that is to replace `root`. There is none if a part of it turns out to be `root` again.
    pub(crate) fn build(&mut self, graph: &mut Graph, root: Node) -> Option<Node> {
        let mut stack = SmallVec::<[Node; 8]>::new();
        graph.set_current_location(graph.location(root));
        self.made.clear();
        for step in self.steps.drain(..) {
            let node = match step {
                Step::Matched(node) => node,
                Step::Constant(value) => graph.constant(value),
                Step::Apply(op, mode, count) => {
                    let below = stack.len() - count;
                    let node = graph.floating(op, mode, &stack[below..]);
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

//! Edits that add or drop a control edge, a block or a link in the memory chain.

use smallvec::SmallVec;

use super::{Graph, Node};
use crate::{Mode, Op, Output, Probability};

impl Graph {
    /// Makes a control edge enter a block. `value` gives the new input of each of the block's `Phi`s.
    pub fn push_predecessor(
        &mut self,
        block: Node,
        edge: Node,
        mut value: impl FnMut(&mut Self, Node) -> Node,
    ) {
        let phis: SmallVec<[Node; 8]> = self.phis(block).collect();
        for phi in phis {
            let input = value(self, phi);
            self.push_input(phi, input);
        }
        self.push_input(block, edge);
    }

    /// Removes one input of a block, and the matching input of each of its `Phi`s. The last takes its place.
    pub fn remove_predecessor(&mut self, block: Node, position: usize) {
        let phis: smallvec::SmallVec<[Node; 8]> = self.phis(block).collect();
        for node in phis.into_iter().chain([block]) {
            self.swap_remove_input(node, position);
        }
    }

    /// Makes a block always leave by this exit, and returns the `Jmp` that takes its place.
    ///
    /// The other exits are removed from the blocks that they enter, which may leave those
    /// [unreachable](Self::remove_unreachable_blocks). A branch is killed. An operation that could throw stays,
    /// and the edge must be its regular one.
    pub fn make_unconditional(&mut self, edge: Node) -> Node {
        let (block, terminator) = (self.block_of(edge), self.skip_proj(edge));
        if terminator == edge {
            return edge;
        }
        assert_ne!(*self.op(edge), Op::Proj(Output::Exception), "an exception edge cannot become a jump");
        let others: SmallVec<[Node; 2]> = self.exits(block).filter(|&exit| exit != edge).collect();
        for exit in others {
            if let Some(entry) = self.destination(exit) {
                self.remove_predecessor(entry.user, entry.position);
            }
            self.kill(exit);
        }
        let jump = self.pinned(block, Op::Jmp, Mode::Control, &[]);
        self.set_location(jump, self.location(terminator));
        self.replace(edge, jump);
        if self.opcode(terminator).is_terminator() {
            self.kill(terminator);
        } else {
            self.forget_exception(terminator);
        }
        jump
    }

    /// Gives an operation's regular and exception edges to a `Cond` on `completes`, and returns the new ones.
    /// The operation stays in the block. Panics unless it has those edges.
    pub fn branch_instead_of_throwing(
        &mut self,
        operation: Node,
        completes: Node,
        probability: Option<Probability>,
    ) -> [Node; 2] {
        let cond = self.pinned(self.block_of(operation), Op::Cond(probability), Mode::Tuple, &[completes]);
        self.forget_exception(operation);
        [(Output::Regular, Output::True), (Output::Exception, Output::False)].map(|(old, new)| {
            let old = self.find_proj(operation, old).expect("the operation has no exception edge");
            let new = self.new_proj(cond, new, Mode::Control);
            self.replace(old, new);
            new
        })
    }

    /// Only a handler that can no longer be reached may still read what the operation threw.
    fn forget_exception(&mut self, operation: Node) {
        for output in [Output::Thrown, Output::Selector] {
            if let Some(proj) = self.find_proj(operation, output) {
                let unknown = self.unknown(self.mode(proj));
                self.replace(proj, unknown);
            }
        }
        if let Op::Call(site) = self.op(operation) {
            let mut site = site.clone();
            site.clauses = None;
            self.set_op(operation, Op::Call(site), Mode::Tuple);
        }
    }

    /// Moves a block's nodes to its predecessor, which it returns, and kills the block. The time is that for
    /// moving them. Panics unless the block's only input is a `Jmp` from another block.
    pub fn merge_into_predecessor(&mut self, block: Node) -> Node {
        let &[jump] = self.inputs(block) else { panic!("the block has not exactly one predecessor") };
        let predecessor = self.block_of(jump);
        assert!(*self.op(jump) == Op::Jmp && predecessor != block, "no other block jumps to this one");
        let members: SmallVec<[Node; 16]> = self.members(block).collect();
        for node in members {
            match self.op(node) {
                Op::Phi => self.replace(node, self.input(node, 0)),
                _ => self.move_to(node, Some(predecessor)),
            }
        }
        self.replace(block, predecessor);
        self.kill(jump);
        predecessor
    }

    /// Puts a new operation into the memory chain just before another, in that one's block, and returns it.
    /// `operands` are its inputs after the memory.
    pub fn insert_before(&mut self, operation: Node, op: Op, operands: &[Node]) -> Node {
        let inputs: SmallVec<[Node; 4]> =
            [self.input(operation, 0)].iter().chain(operands).copied().collect();
        let mode = if op.opcode().shape().outputs.is_empty() { Mode::Memory } else { Mode::Tuple };
        let node = self.pinned(self.block_of(operation), op, mode, &inputs);
        let memory =
            if mode == Mode::Memory { node } else { self.new_proj(node, Output::Memory, Mode::Memory) };
        self.set_input(operation, 0, memory);
        node
    }

    /// Kills an operation and its `Proj`s. The users of the memory that it yields get the memory that it took,
    /// and its exception edge is dropped. Panics if one of its values is still used.
    pub fn remove_memory_operation(&mut self, operation: Node) {
        let memory = self.input(operation, 0);
        assert_eq!(self.mode(memory), Mode::Memory, "{} takes no memory", self.opcode(operation));
        if self.mode(operation) == Mode::Memory {
            return self.replace(operation, memory);
        }
        if let Some(regular) = self.find_proj(operation, Output::Regular) {
            self.make_unconditional(regular);
        }
        if let Some(proj) = self.find_proj(operation, Output::Memory) {
            self.replace(proj, memory);
        }
        let doomed: SmallVec<[Node; 4]> = self.users(operation).chain([operation]).collect();
        self.kill_all(&doomed);
    }
}

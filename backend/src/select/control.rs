//! The ends of blocks, as far as they are the same on every target.

use firth_irgraph::{Node, Op, Output, SwitchTable};
use firth_transform::PassError;
use smallvec::SmallVec;

use super::{Patterns, Selector, read};
use crate::code::{Exit, JumpTable};
use crate::object::Label;

/// The [`Output::Target`] that a `Switch` takes when no case matches.
const DEFAULT_TARGET: u32 = 0;

impl<I: Patterns> Selector<'_, I> {
    /// The `Phi`s that become a block's parameters. One that no instruction reads is left out, such as that of an
    /// exception which the runtime resumes by itself. A back edge asks before the readers are known.
    pub(crate) fn data_phis(&self, block: Node) -> SmallVec<[Node; 8]> {
        let graph = self.graph;
        let is_header = || self.flow.cfg.id(block).is_some_and(|id| self.flow.has_back_edge(id));
        let phis = graph.phis(block).filter(|&phi| graph.mode(phi).is_data() && graph.has_users(phi));
        phis.filter(|&phi| self.is_used(phi) || is_header()).collect()
    }

    pub(crate) fn successor(&self, position: usize) -> Label {
        Label::of_block(self.flow.successors(self.block)[position].index())
    }

    /// The block that each `Target` of the terminator enters, in the order of their numbers.
    fn targets(&self) -> Vec<(u32, Label)> {
        let mut targets = Vec::new();
        for (position, &exit) in self.flow.cfg.exits(self.block).iter().enumerate() {
            if let Op::Proj(Output::Target(number)) = *self.graph.op(exit) {
                targets.push((number, self.successor(position)));
            }
        }
        targets
    }

    /// The inputs that the target's `Phi`s have for this edge become the block's arguments.
    pub(crate) fn select_jump(&mut self, node: Node) {
        let entry = self.graph.destination(node).expect("a jump enters a block");
        for phi in self.data_phis(entry.user) {
            let input = self.reg(self.graph.input(phi, entry.position));
            let argument = self.source_for_copy(input).value();
            self.mark_read(argument);
            self.out.blocks.arguments.items.push(argument);
        }
        self.emit_barrier(I::exit(Exit::Jump(self.successor(0))), &[]);
    }

    pub(crate) fn select_computed_goto(&mut self, node: Node) {
        let [address] = self.graph.operands(node);
        let address = self.reg(address);
        self.symbol_labels = self.targets();
        self.emit_barrier(I::exit(Exit::Indirect(address)), &[read(address)]);
    }

    /// The error for a `Switch` in a function that must have no jump table.
    pub(crate) fn jump_table_refusal(&self, switch: Node) -> PassError {
        let message = "the attribute \"no-jump-tables\" is not supported in a function with a dense switch";
        PassError::new(message).at(self.graph.location(switch))
    }

    /// Lowering has made the cases dense from zero.
    pub(crate) fn jump_table(&self, table: &SwitchTable) -> JumpTable {
        let blocks = self.targets();
        let default = block_of_target(&blocks, DEFAULT_TARGET);
        let mut targets = vec![default];
        for (value, target) in &table.cases {
            let index = value.to_u64().expect("the selector is a word") as usize;
            targets.resize(targets.len().max(index + 1), default);
            targets[index] = block_of_target(&blocks, *target);
        }
        JumpTable { default, targets }
    }
}

fn block_of_target(blocks: &[(u32, Label)], wanted: u32) -> Label {
    let (_, block) = blocks[blocks.partition_point(|&(target, _)| target < wanted)];
    block
}

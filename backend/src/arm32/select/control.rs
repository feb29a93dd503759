//! The ends of blocks: jumps, branches, jump tables and computed gotos.

use firth_irgraph::{Node, Op, Output, SwitchTable};
use firth_transform::PassError;

use super::Selector;
use super::output::read;
use crate::arm32::code::{Code, Exit, value_of};
use crate::arm32::emit::JumpTable;
use crate::arm32::inst::{Condition, Label, Operand2, compare};
use crate::machine::Operand;

/// The [`Output::Target`] that a `Switch` takes when no case matches.
const DEFAULT_TARGET: u32 = 0;

impl<'a> Selector<'a> {
    /// The `Phi`s that become a block's parameters.
    pub(super) fn data_phis(&self, block: Node) -> impl Iterator<Item = Node> + use<'a> {
        let graph = self.graph;
        graph.phis(block).filter(|&phi| graph.mode(phi).is_data() && graph.has_users(phi))
    }

    pub(super) fn emit_exit(&mut self, exit: Exit, operands: &[Operand]) {
        self.emit_barrier(Code::Exit(exit), operands);
        if let Exit::Branch { cond, .. } | Exit::Table { cond, .. } = exit {
            self.out.latest().reads_flags = cond != Condition::Al;
        }
    }

    pub(super) fn successor(&self, position: usize) -> Label {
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

    /// Selects the node that ends a block, whose other nodes these are.
    pub(super) fn select_terminator(&mut self, node: Node, nodes: &[Node]) -> Result<(), PassError> {
        match self.graph.op(node) {
            Op::Jmp => self.select_jump(node),
            Op::Cond(_) => self.select_branch(node),
            Op::Switch(_) if !self.subtarget.allows_jump_tables => {
                let message =
                    "the attribute \"no-jump-tables\" is not supported in a function with a dense switch";
                return Err(PassError::new(message).at(self.graph.location(node)));
            }
            Op::Switch(table) => self.select_switch(node, table),
            Op::IJmp => self.select_computed_goto(node),
            Op::Return | Op::Unreachable if self.try_tail_call(node, nodes)? => {}
            Op::Return => self.select_return(node),
            Op::Unreachable => self.emit_exit(Exit::Unreachable, &[]),
            Op::Call(site) => self.select_invoke(node, site)?,
            Op::Resume => self.select_resume(node),
            _ => return Err(self.unsupported("an exception edge of ", node)),
        }
        Ok(())
    }

    /// The inputs that the target's `Phi`s have for this edge become the block's arguments.
    fn select_jump(&mut self, node: Node) {
        let entry = self.graph.destination(node).expect("a jump enters a block");
        for phi in self.data_phis(entry.user) {
            let input = self.reg(self.graph.input(phi, entry.position));
            let argument = value_of(self.source_for_copy(input));
            self.mark_read(argument);
            self.out.blocks.arguments.items.push(argument);
        }
        self.emit_exit(Exit::Jump(self.successor(0)), &[]);
    }

    fn select_branch(&mut self, node: Node) {
        let [condition] = self.graph.operands(node);
        let cond = self.set_flags_from(condition);
        self.emit_exit(Exit::Branch { cond, taken: self.successor(0), otherwise: self.successor(1) }, &[]);
    }

    fn select_computed_goto(&mut self, node: Node) {
        let [address] = self.graph.operands(node);
        let address = self.reg(address);
        self.symbol_labels = self.targets();
        self.emit_exit(Exit::Indirect(address), &[read(address)]);
    }

    fn select_switch(&mut self, node: Node, cases: &SwitchTable) {
        let [selector] = self.graph.operands(node);
        let table = self.jump_table(cases);
        let index = self.reg(selector);
        let length = table.targets.len();

        // A selector with so few bits that the table has an entry for every value needs no range check.
        let mut cond = Condition::Al;
        if 1u64 << self.active_bits(selector) > length as u64 {
            let last = length as u32 - 1;
            let operand =
                Operand2::immediate(last).unwrap_or_else(|| Operand2::Reg(self.word_constant(last)));
            self.emit(compare(index, operand));
            cond = Condition::Ls;
        }
        self.emit_exit(Exit::Table { cond, index, table: self.jump_tables.len() as u32 }, &[read(index)]);
        self.jump_tables.push(table);
    }

    /// Lowering has made the cases dense from zero.
    fn jump_table(&self, table: &SwitchTable) -> JumpTable {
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

//! The ends of blocks: jumps, branches, jump tables and computed gotos.

use firth_irgraph::{Node, Op, SwitchTable};
use firth_transform::PassError;

use super::Selector;
use super::output::read;
use crate::arm32::code::{Code, Exit};
use crate::arm32::inst::{Condition, Operand2, compare};
use crate::machine::Operand;

impl Selector<'_> {
    pub(super) fn emit_exit(&mut self, exit: Exit, operands: &[Operand]) {
        self.emit_barrier(Code::Exit(exit), operands);
        if let Exit::Branch { cond, .. } | Exit::Table { cond, .. } = exit {
            self.out.latest().reads_flags = cond != Condition::Al;
        }
    }

    /// Selects the node that ends a block, whose other nodes these are.
    pub(super) fn select_terminator(&mut self, node: Node, nodes: &[Node]) -> Result<(), PassError> {
        match self.graph.op(node) {
            Op::Jmp => self.select_jump(node),
            Op::Cond(_) => self.select_branch(node),
            Op::Switch(_) if !self.subtarget.allows_jump_tables => return Err(self.jump_table_refusal(node)),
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

    fn select_branch(&mut self, node: Node) {
        let [condition] = self.graph.operands(node);
        let cond = self.set_flags_from(condition);
        self.emit_exit(Exit::Branch { cond, taken: self.successor(0), otherwise: self.successor(1) }, &[]);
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
}

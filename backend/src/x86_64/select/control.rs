//! The ends of blocks: branches and jump tables.

use firth_irgraph::{Node, Op as NodeOp, SwitchTable};
use firth_transform::PassError;

use super::Selector;
use super::constants::Constant;
use crate::machine::{self, Class, Role};
use crate::select::read;
use crate::x86_64::code::{Code, Exit, TableIndex};
use crate::x86_64::inst::{Base, Condition, Inst, Op, Size};

impl Selector<'_> {
    /// Selects the node that ends a block, whose other nodes these are.
    pub(super) fn select_terminator(&mut self, node: Node, nodes: &[Node]) -> Result<(), PassError> {
        match self.graph.op(node) {
            NodeOp::Jmp => self.select_jump(node),
            NodeOp::Cond(_) => self.select_branch(node),
            NodeOp::Switch(_) if !self.subtarget.allows_jump_tables => {
                return Err(self.jump_table_refusal(node));
            }
            NodeOp::Switch(table) => self.select_switch(node, table),
            NodeOp::IJmp => self.select_computed_goto(node),
            NodeOp::Return | NodeOp::Unreachable if self.try_tail_call(node, nodes)? => {}
            NodeOp::Return => self.select_return(node),
            NodeOp::Unreachable => self.emit_barrier(Code::Exit(Exit::Unreachable), &[]),
            NodeOp::Call(site) => self.select_invoke(node, site)?,
            NodeOp::Resume => self.select_resume(node),
            _ => return Err(self.unsupported("an exception edge of ", node)),
        }
        Ok(())
    }

    fn select_branch(&mut self, node: Node) {
        let [condition] = self.graph.operands(node);
        let cond = self.set_flags_from(condition);
        self.emit_barrier(
            Code::Exit(Exit::Branch { cond, taken: self.successor(0), otherwise: self.successor(1) }),
            &[],
        );
        self.out.latest().reads_flags = true;
    }

    fn select_switch(&mut self, node: Node, cases: &SwitchTable) {
        let [selector] = self.graph.operands(node);
        let table = self.jump_table(cases);
        let position = self.jump_tables.len() as u32;
        let index = self.reg(selector);
        let start = self.constant(Constant::Address(Base::Table(position), 0));
        let scratch = self.new_reg(Class::Integer);

        // A selector with so few bits that the table has an entry for every value needs no range check.
        let bits = self.active_bits(selector);
        let length = table.targets.len();
        let is_checked = 1u128 << bits > length as u128;
        if is_checked {
            self.emit(Inst::new(Op::Cmp, Size::holding(bits), index, length as i64 - 1));
        }
        let operands = [read(index), read(start), machine::Operand::new(scratch.value(), Role::EarlyDef)];
        let index = TableIndex { index, start, scratch, is_checked };
        self.emit_barrier(
            Code::Exit(Exit::Table { cond: Condition::BelowOrEqual, index, table: position }),
            &operands,
        );
        self.out.latest().reads_flags = is_checked;
        self.jump_tables.push(table);
    }
}

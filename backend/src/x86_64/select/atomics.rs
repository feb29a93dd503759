//! Atomic updates and fences. An instruction with the prefix `lock` is a full barrier, so it suits every ordering.
//!
//! Only aligned integers and addresses of up to 64 bits get here, and only with an update that has an instruction:
//! [`crate::atomics`] has rewritten the rest.

use firth_irgraph::{Access, MemoryOrder, Node, Update};

use super::Selector;
use super::memory::access_size;
use super::output::{add_uses, updated};
use crate::select::{Operands, read_from, written_to};
use crate::x86_64::code::Code;
use crate::x86_64::inst::{Inst, Op, Operand, Reg, Size};

impl Selector<'_> {
    /// Selects an `AtomicUpdate`, or a `Store`, which has the same inputs.
    pub(super) fn select_atomic_update(&mut self, node: Node, update: Update, access: Access) {
        let [_memory, pointer, operand] = self.graph.operands(node);
        let size = access_size(access);
        let is_result_used = self.used_result(node).is_some();
        let address = self.address(pointer);
        let mut operands = Operands::new();
        if !is_result_used && update != Update::Exchange {
            let op = match update {
                Update::Add => Op::Add,
                Update::Sub => Op::Sub,
                Update::And => Op::And,
                Update::Or => Op::Or,
                Update::Xor => Op::Xor,
                other => unreachable!("{other:?} has become a loop"),
            };
            let inst =
                Inst { is_locked: true, ..Inst::new(op, size, address, self.reg_or_immediate(operand)) };
            add_uses(inst, &mut operands);
            return self.emit_barrier(Code::Plain(inst), &operands);
        }

        let mut operand = self.reg(operand);
        if update == Update::Sub {
            operand = self.compute(Op::Neg, size.max(Size::Long), operand, Operand::None);
        }
        let result = self.results(node, access.mode)[0];
        // An exchange with memory is locked without being told.
        let inst = match update {
            Update::Exchange => Inst::new(Op::Exchange, size, address, result),
            _ => Inst { is_locked: true, ..Inst::new(Op::ExchangeAdd, size, address, result) },
        };
        operands.extend(updated(operand, result));
        add_uses(Inst { source: Operand::None, ..inst }, &mut operands);
        self.emit_barrier(Code::Plain(inst), &operands);
    }

    pub(super) fn select_compare_exchange(&mut self, node: Node, access: Access) {
        let [_memory, pointer, expected, replacement] = self.graph.operands(node);
        let address = self.address(pointer);
        let [expected, replacement] = [expected, replacement].map(|value| self.reg(value));
        let inst = Inst {
            is_locked: true,
            ..Inst::new(Op::CompareExchange, access_size(access), address, replacement)
        };
        let mut operands = Operands::new();
        add_uses(inst, &mut operands);
        operands.push(read_from(expected, Reg::RAX));
        operands.push(written_to(self.results(node, access.mode)[0], Reg::RAX));
        self.emit_barrier(Code::Plain(inst), &operands);
    }

    /// The processor reorders only a store and a later load, which only the strongest fence forbids.
    pub(super) fn select_fence(&mut self, order: MemoryOrder) {
        let code =
            if order == MemoryOrder::Sequential { Code::Plain(Inst::bare(Op::Fence)) } else { Code::Nothing };
        self.emit_barrier(code, &[]);
    }
}

//! `long double`, on the x87.
//!
//! The x87's registers are a stack, which the allocator knows nothing of. So no value stays there: each operation pushes
//! its operands from a buffer in the frame, and pops its result to that again.

use firth_irgraph::Node;

use super::Selector;
use crate::x86_64::abi::XMM_BYTES;
use crate::x86_64::inst::{Address, Area, Inst, Op, Operand, Reg, Size, X87};

/// The bytes of an `f80` in memory.
pub(super) const EXTENDED_BYTES: u8 = 10;

impl Selector<'_> {
    fn x87_buffer(&mut self) -> Address {
        let offset = self.state.x87_buffer.unwrap_or_else(|| self.reserve_local(XMM_BYTES.into()));
        self.state.x87_buffer = Some(offset);
        Address::in_frame(Area::Locals, offset)
    }

    /// Pushes a float of 4, 8 or 10 bytes.
    pub(super) fn push_on_x87(&mut self, float: Reg, bytes: u8) {
        let buffer = self.x87_buffer();
        self.emit(Inst::move_float(bytes.next_power_of_two(), buffer, float));
        self.emit(Inst::taking(Op::X87(X87::Load(bytes)), buffer));
    }

    pub(super) fn push_integer_on_x87(&mut self, signed: Reg) {
        let buffer = self.x87_buffer();
        self.emit(Inst::mov(Size::Quad, buffer, signed));
        self.emit(Inst::taking(Op::X87(X87::LoadInteger), buffer));
    }

    /// Pops a float, rounded to so many bytes.
    pub(super) fn pop_from_x87(&mut self, result: Reg, bytes: u8) {
        let buffer = self.x87_buffer();
        self.emit(Inst::sse(Op::X87(X87::Store(bytes)), buffer, Operand::None));
        self.emit(Inst::move_float(bytes.next_power_of_two(), result, buffer));
    }

    fn push_operands(&mut self, operands: &[Node]) {
        for &operand in operands {
            let float = self.reg(operand);
            self.push_on_x87(float, EXTENDED_BYTES);
        }
    }

    pub(super) fn compute_on_x87(&mut self, result: Reg, op: X87, operands: &[Node]) {
        self.push_operands(operands);
        self.emit(Inst::bare(Op::X87(op)));
        self.pop_from_x87(result, EXTENDED_BYTES);
    }

    /// Sets the flags as `ucomisd` would.
    pub(super) fn compare_on_x87(&mut self, left: Node, right: Node) {
        self.push_operands(&[right, left]);
        self.emit(Inst::bare(Op::X87(X87::Compare)));
        self.emit(Inst::bare(Op::X87(X87::Drop)));
    }
}

//! Loads and stores, and updates that work on memory in place.

use firth_irgraph::{Access, MemoryOrder, Mode, Node, Op as NodeOp, Sign, Update, ops};

use super::Selector;
use super::arithmetic::bitwise_op;
use crate::x86_64::inst::{Address, Inst, Op, Operand, Reg, Size};

/// Loads an integer, and clears the rest of its register.
pub(super) fn load_integer(size: Size, result: Reg, address: Address) -> Inst {
    if size < Size::Long {
        Inst::new(Op::Extend(Sign::Unsigned, size), Size::Long, result, address)
    } else {
        Inst::mov(size, result, address)
    }
}

/// The size of an access to an integer or an address. The lowerings have split those of other widths.
pub(super) fn access_size(access: Access) -> Size {
    Size::of_bits(access.mode.bits().unwrap_or(64)).expect("other widths are lowered")
}

/// The integers in which to access a float that no one instruction does, each with its offset.
fn float_pieces(mode: Mode) -> Option<&'static [(Size, i32)]> {
    match mode {
        Mode::F16 => Some(&[(Size::Word, 0)]),
        Mode::F80 => Some(&[(Size::Quad, 0), (Size::Word, 8)]),
        _ => None,
    }
}

impl Selector<'_> {
    /// An atomic load is a plain one: the processor never moves a load past another, nor a store above a load.
    pub(super) fn select_load(&mut self, node: Node, access: Access) {
        let ops::Load { address: pointer, .. } = self.graph.view(node).expect("it is a Load");
        if access.is_plain() && self.used_result(node).is_none() {
            return;
        }
        let result = self.results(node, access.mode)[0];
        let address = self.address(pointer);
        let bits = access.mode.bits().unwrap_or(64);
        match float_pieces(access.mode) {
            Some(pieces) => {
                let words = self.new_words(pieces.len());
                for (&(size, offset), &word) in pieces.iter().zip(&words) {
                    self.emit_load(load_integer(size, word, address.plus(offset)), access);
                }
                self.float_from_words(result, &words, bits);
            }
            None if access.mode.is_float() => {
                self.emit_load(Inst::move_float((bits / 8) as u8, result, address), access)
            }
            None => self.emit_load(load_integer(access_size(access), result, address), access),
        }
    }

    fn emit_load(&mut self, load: Inst, access: Access) {
        self.emit(load);
        if !access.is_plain() {
            self.keep_in_order();
        }
    }

    pub(super) fn select_store(&mut self, node: Node, access: Access) {
        // Only an exchange keeps later loads from passing the store.
        if access.order == Some(MemoryOrder::Sequential) {
            return self.select_atomic_update(node, Update::Exchange, access);
        }
        let [_memory, pointer, value] = self.graph.operands(node);
        if access.mode.is_float() {
            return self.store_float(pointer, value);
        }
        let size = access_size(access);
        let in_place = if access.is_plain() { self.as_update_in_place(pointer, value) } else { None };
        let (op, source) = match in_place {
            Some((op, operand)) => {
                (op, operand.map_or(Operand::None, |operand| self.reg_or_immediate(operand)))
            }
            None => (Op::Mov, self.reg_or_immediate(value)),
        };
        let address = self.address(pointer);
        self.emit(Inst::new(op, size, address, source));
    }

    /// The operation that makes the stored value from the one that is there, with its other operand.
    fn as_update_in_place(&self, pointer: Node, value: Node) -> Option<(Op, Option<Node>)> {
        if !self.can_fold(value) {
            return None;
        }
        let is_old = |operand: Node| self.foldable_load(operand, self.bits(value)) == Some(pointer);
        let commuting = |op: Op, left: Node, right: Node| {
            let (_, other) = [(left, right), (right, left)].into_iter().find(|&(old, _)| is_old(old))?;
            Some((op, Some(other)))
        };
        match (self.graph.op(value), self.graph.inputs(value)) {
            (NodeOp::Add | NodeOp::Offset, &[left, right]) => commuting(Op::Add, left, right),
            (NodeOp::Sub, &[left, right]) if is_old(left) => Some((Op::Sub, Some(right))),
            (NodeOp::Neg, &[operand]) if is_old(operand) => Some((Op::Neg, None)),
            (NodeOp::Not, &[operand]) if is_old(operand) => Some((Op::Not, None)),
            (op, &[left, right]) => commuting(bitwise_op(op)?, left, right),
            _ => None,
        }
    }

    fn store_float(&mut self, pointer: Node, value: Node) {
        let bits = self.bits(value);
        let address = self.address(pointer);
        // A constant is stored as the integer with its bits, if an instruction holds that.
        if let (Some(size), Some(constant)) =
            (Size::of_bits(bits), self.graph.as_const(value).and_then(|it| it.to_u64()))
            && (size < Size::Quad || constant == 0)
        {
            return self.emit(Inst::mov(size, address, constant.cast_signed()));
        }
        let float = self.reg(value);
        let Some(pieces) = float_pieces(self.graph.mode(value)) else {
            return self.emit(Inst::move_float((bits / 8) as u8, address, float));
        };
        let words = self.new_words(pieces.len());
        self.float_to_words(&words, float, bits);
        for (&(size, offset), word) in pieces.iter().zip(words) {
            self.emit(Inst::mov(size, address.plus(offset), word));
        }
    }

    pub(super) fn select_prefetch(&mut self, node: Node) {
        let [_memory, pointer] = self.graph.operands(node);
        let address = self.address(pointer);
        self.emit(Inst::taking(Op::Prefetch, address));
    }
}

//! Places among a frame's locals: those of `Slot`s, and those that selection adds for its own use.
//!
//! Offsets are cut to 32 bits here. They are meaningless if the frame is too large, which is refused later.

use firth_irgraph::{Node, NodeMap, Op, Signature};
use rustc_hash::FxHashMap;

use super::{Patterns, Selector};
use crate::locals::{LocalSlot, Locals};
use crate::target::LoweredFunction;

/// What lies in [`Area::Locals`](crate::code::Area::Locals) so far.
pub(super) struct LocalArea {
    slots: NodeMap<LocalSlot>,
    /// Where each call gets a result that is too large for the registers.
    result_buffers: FxHashMap<Node, i32>,
    /// The offset of the stack protector's guard.
    pub(super) guard: Option<i32>,
    pub(super) size: u64,
}

impl LocalArea {
    /// The area with just the function's `Slot`s and its guard.
    pub(super) fn new(function: &LoweredFunction, stack_align: u32) -> Self {
        let locals = Locals::new(function, stack_align.into());
        let mut slots = NodeMap::default();
        for (node, slot) in locals.slots {
            slots[node] = slot;
        }
        let guard = locals.guard.map(|offset| offset as i32);
        Self { slots, result_buffers: FxHashMap::default(), guard, size: locals.size }
    }
}

/// A `Slot` that is more aligned than the stack. It starts at the last aligned address in its spare bytes.
pub(crate) struct OveralignedSlot {
    /// The offset whose address, rounded down, is that of the slot.
    pub(crate) latest_start: i32,
    pub(crate) align: u64,
}

impl<I: Patterns> Selector<'_, I> {
    /// The offset of so many new bytes among the locals, aligned as the stack is.
    pub(crate) fn reserve_local(&mut self, size: u64) -> i32 {
        let offset = self.locals.size.next_multiple_of(I::STACK_ALIGN.into());
        self.locals.size = offset + size;
        offset as i32
    }

    /// The offset among the locals at which a call gets a result that is too large for the registers. The buffer is
    /// read in whole words.
    pub(crate) fn result_buffer(&mut self, call: Node, signature: &Signature) -> i32 {
        if let Some(&buffer) = self.locals.result_buffers.get(&call) {
            return buffer;
        }
        let word_bytes = u64::from(I::WORD_BITS / 8);
        let buffer = self.reserve_local(self.result_layout(signature).size.next_multiple_of(word_bytes));
        self.locals.result_buffers.insert(call, buffer);
        buffer
    }

    /// The place among the locals that is so many bytes into the node, if that is a `Slot` with a fixed place.
    pub(crate) fn slot_offset(&self, node: Node, offset: i32) -> Option<i32> {
        let Op::Slot(_) = self.graph.op(node) else { return None };
        let slot = self.locals.slots[node];
        slot.excess_align.is_none().then(|| offset.wrapping_add(slot.offset as i32))
    }

    /// How to find a `Slot` that has no fixed place.
    pub(crate) fn overaligned_slot(&self, node: Node) -> OveralignedSlot {
        let slot = self.locals.slots[node];
        let align = slot.excess_align.expect("the slot has no fixed place");
        let latest_start = slot.offset + align - u64::from(I::STACK_ALIGN);
        OveralignedSlot { latest_start: latest_start as i32, align }
    }
}

//! Labels for places within blocks.

use crate::code::{Isa, Item, MachineInst};
use crate::object::Label;

/// In a sequence of instructions that allocation treats as one, this label stands for the first.
pub(crate) const LOOP_START: Label = Label(0);
/// This one stands for what follows the last.
pub(crate) const LOOP_END: Label = Label(1);

/// Hands out labels for places within blocks. Until the number of blocks is final, they lie far above any block's.
#[derive(Default)]
pub(crate) struct InnerLabels {
    count: u32,
}

impl InnerLabels {
    const FIRST: u32 = 1 << 31;

    pub(crate) fn fresh(&mut self) -> Label {
        self.count += 1;
        Label(Self::FIRST + self.count - 1)
    }

    pub(super) fn renumber(label: &mut Label, block_count: u32) {
        if label.0 >= Self::FIRST {
            label.0 = label.0 - Self::FIRST + block_count;
        }
    }

    /// Appends a sequence that branches to [`LOOP_START`] and [`LOOP_END`], between labels of its own.
    pub(crate) fn write_loop<I: Isa>(
        &mut self,
        body: impl IntoIterator<Item = I::Inst>,
        items: &mut Vec<Item<I>>,
    ) {
        let start = self.fresh();
        let end = self.fresh();
        items.push(Item::Label(start));
        for mut inst in body {
            if let Some(target) = inst.target_mut() {
                debug_assert!([LOOP_START, LOOP_END].contains(target));
                *target = if *target == LOOP_START { start } else { end };
            }
            items.push(Item::Inst(inst));
        }
        items.push(Item::Label(end));
    }
}

//! Putting the blocks in order, with the jumps that this order needs.

use super::Body;
use super::frame::Frame;
use crate::arm32::code::Exit;
use crate::arm32::emit::Item;
use crate::arm32::inst::{Condition, Kind, Label};
use crate::layout::{Edge, order_blocks};

struct Writer {
    items: Vec<Item>,
    epilogue: Vec<Kind>,
    /// For each block, whether it does nothing but return, in one instruction that its predecessors have instead.
    is_inlined_return: Vec<bool>,
}

impl Body {
    pub(super) fn linearise(&mut self, frame: &Frame, entries: &[u32]) -> Vec<Item> {
        let epilogue = frame.epilogue();
        let mut is_inlined_return: Vec<bool> = self
            .blocks
            .iter()
            .map(|block| epilogue.len() == 1 && block.exit == Exit::Return && !block.has_code())
            .collect();
        let in_tables =
            self.jump_tables.iter().flat_map(|table| table.targets.iter().chain([&table.default]));
        for label in in_tables.copied().chain(self.roots()) {
            is_inlined_return[label.0 as usize] = false;
        }
        let is_written = |index: usize| entries[index] > 0 && !is_inlined_return[index];
        let frequencies: Vec<f32> = self.blocks.iter().map(|block| block.frequency).collect();
        let mut order = order_blocks(&frequencies, self.edges(entries, is_written));
        order.retain(|&index| is_written(index));
        let capacity = self.blocks.iter().map(|block| block.items.len() + 2).sum::<usize>() + 16;
        let mut writer = Writer { items: Vec::with_capacity(capacity), epilogue, is_inlined_return };
        frame.prologue(&mut writer.items);
        self.symbol_labels.sort_by_key(|(_, label)| label.0);
        for (position, &index) in order.iter().enumerate() {
            let named = &self.symbol_labels
                [self.symbol_labels.partition_point(|(_, label)| (label.0 as usize) < index)..];
            writer.items.extend(
                named
                    .iter()
                    .take_while(|(_, label)| label.0 as usize == index)
                    .map(|label| Item::SymbolLabel(label.0)),
            );
            writer.items.push(Item::Label(Label(index as u32)));
            writer.items.append(&mut self.blocks[index].items);
            writer.exit(self.blocks[index].exit, order.get(position + 1).map(|&next| Label(next as u32)));
        }
        writer.items
    }

    /// A branch with neither successor next to it needs a jump too, on its rarer side.
    fn edges(&self, entries: &[u32], is_written: impl Fn(usize) -> bool) -> Vec<Edge> {
        let mut edges = Vec::new();
        for (from, block) in self.blocks.iter().enumerate().filter(|&(from, _)| is_written(from)) {
            match block.exit {
                Exit::Jump(target) => {
                    edges.push(Edge { from, to: target.0 as usize, saving: block.frequency })
                }
                Exit::Branch { taken, otherwise, .. } => {
                    let [first, second] = [taken.0 as usize, otherwise.0 as usize];
                    let own = |to: usize| {
                        (entries[to] == 1).then(|| self.blocks[to].frequency.min(block.frequency))
                    };
                    let first_share = own(first)
                        .or(own(second).map(|other| block.frequency - other))
                        .unwrap_or(block.frequency / 2.0);
                    let shares = [first_share, block.frequency - first_share];
                    let saving = |share: f32| shares[0].min(shares[1]) + 0.01 * share;
                    edges.extend([first, second].into_iter().zip(shares).map(|(to, share)| Edge {
                        from,
                        to,
                        saving: saving(share),
                    }));
                }
                _ => {}
            }
        }
        edges.retain(|edge| is_written(edge.to));
        edges
    }
}

impl Writer {
    fn push(&mut self, kind: Kind, cond: Condition) {
        self.items.push(Item::Inst(kind.when(cond)));
    }

    fn go(&mut self, target: Label, cond: Condition, next: Option<Label>) {
        if self.is_inlined_return[target.0 as usize] {
            self.push(self.epilogue[0], cond);
        } else if Some(target) != next {
            self.push(Kind::Branch { target }, cond);
        }
    }

    fn exit(&mut self, exit: Exit, next: Option<Label>) {
        match exit {
            Exit::Jump(target) => self.go(target, Condition::Al, next),
            Exit::Branch { cond, taken, otherwise } => {
                // The conditional branch takes the side that goes back, which is likely a loop's.
                let swap = Some(taken) == next || Some(otherwise) != next && otherwise.0 < taken.0;
                let (cond, taken, otherwise) =
                    if swap { (cond.inverse(), otherwise, taken) } else { (cond, taken, otherwise) };
                self.go(taken, cond, None);
                self.go(otherwise, Condition::Al, next);
            }
            Exit::Table { cond, index, table } => self.push(Kind::JumpTable { index, table }, cond),
            Exit::Indirect(rm) => self.push(Kind::BranchReg { rm }, Condition::Al),
            Exit::Return => self.items.extend(self.epilogue.iter().map(|&kind| Item::Inst(kind.into()))),
            Exit::Stop => {}
        }
    }
}

//! Everything between register allocation and emission: the frame, peepholes, branches, and the order of blocks.
//!
//! [`finish`] lists the steps in order. They work on a [`Body`], whose blocks hold real instructions on physical
//! registers but still end in an abstract [`Exit`]. Jumps and epilogues are written last, when the order is known.

mod branches;
mod expand;
mod frame;
mod hardening;
mod linearise;
mod multiple;
mod peephole;
mod provenance;
mod shrink_wrap;
mod tails;
mod window;

use std::ops::{Index, IndexMut};

use self::frame::Frame;
use super::code::{Exit, LOOP_END, LOOP_START, Selected};
use super::emit::{FunctionCode, Handlers, Item, JumpTable, Origin};
use super::inst::{Inst, Kind, Label, Reg, Via};
use crate::regalloc::Allocation;

/// The block that the function starts with.
const ENTRY: Label = Label(0);

pub(super) fn finish(selected: &Selected, allocation: &Allocation) -> Result<FunctionCode, String> {
    let machine = &selected.machine;
    let frame = Frame::new(selected, allocation)?;
    let mut body = expand::expand(selected, allocation, &frame);

    // The second return of `setjmp` follows no edge, so nothing says whether the frame exists by then.
    let may_shrink_wrap = machine.optimise && frame.can_be_shrink_wrapped() && !machine.returns_twice;
    let late_prologue = if may_shrink_wrap { body.shrink_wrap(machine.flow()) } else { None };
    let prologue_block = late_prologue.unwrap_or(ENTRY);
    let mut prologue = vec![Item::Origin(Origin::PROLOGUE)];
    frame.write_prologue(&mut prologue, &mut body.inner_labels);
    body[prologue_block].items.splice(..0, prologue);

    body.skip_empty_blocks();
    if machine.optimise {
        body.blocks.iter_mut().for_each(Block::run_peepholes);
        body.convert_ifs();
        body.merge_tails();
        body.skip_empty_blocks();
        body.duplicate_tails();
    }

    let mut items = body.linearise(&frame, prologue_block);
    body.renumber_inner_labels(&mut items);
    if selected.subtarget.long_calls {
        items = with_long_calls(items);
    }
    Ok(FunctionCode {
        function: machine.function(),
        items,
        operations: selected.operations.clone(),
        jump_tables: body.jump_tables,
        handlers: body.handlers,
    })
}

/// A function as blocks of real instructions. A block's label is its position. No flags pass between blocks.
struct Body {
    blocks: Vec<Block>,
    jump_tables: Vec<JumpTable>,
    symbol_labels: Vec<(u32, Label)>,
    handlers: Handlers,
    inner_labels: InnerLabels,
}

#[derive(Clone)]
struct Block {
    items: Vec<Item>,
    exit: Exit,
    /// How often it is estimated to run for each call of the function.
    frequency: f32,
    /// Whether the frame exists at its end.
    has_frame: bool,
    /// How many edges enter it. A block that has none is dead. [`Body::skip_empty_blocks`] counts them, and the later
    /// steps keep the count right.
    entries: u32,
}

impl Index<Label> for Body {
    type Output = Block;

    fn index(&self, label: Label) -> &Block {
        &self.blocks[label.index()]
    }
}

impl IndexMut<Label> for Body {
    fn index_mut(&mut self, label: Label) -> &mut Block {
        &mut self.blocks[label.index()]
    }
}

impl Body {
    fn labels(&self) -> impl DoubleEndedIterator<Item = Label> + use<> {
        (0..self.blocks.len()).map(Label::of_block)
    }

    fn add_block(&mut self, block: Block) -> Label {
        self.blocks.push(block);
        Label::of_block(self.blocks.len() - 1)
    }

    /// The blocks that are entered from outside the function's own jumps.
    fn roots(&self) -> impl Iterator<Item = Label> {
        let address_taken = self.symbol_labels.iter().map(|&(_, label)| label);
        let landing_pads = self.handlers.sites.iter().map(|site| site.pad);
        address_taken.chain(landing_pads).chain([ENTRY])
    }

    /// Gives the labels within blocks the numbers after those of the blocks, since emission wants them dense.
    fn renumber_inner_labels(&mut self, items: &mut [Item]) {
        let block_count = self.blocks.len() as u32;
        for item in items {
            if let Item::Label(label) | Item::Inst(Inst { kind: Kind::Branch { target: label }, .. }) = item {
                InnerLabels::renumber(label, block_count);
            }
        }
        for label in self.handlers.sites.iter_mut().flat_map(|site| &mut site.span) {
            InnerLabels::renumber(label, block_count);
        }
    }
}

impl Block {
    /// Its items, origins aside. Those must never make a difference to the code.
    fn code(&self) -> impl DoubleEndedIterator<Item = &Item> {
        self.items.iter().filter(|item| !item.is_origin())
    }

    fn has_code(&self) -> bool {
        self.code().next().is_some()
    }

    /// The number of instructions before the exit.
    fn length(&self) -> usize {
        self.items.iter().filter(|item| matches!(item, Item::Inst(_))).count()
    }
}

/// Whether there are no more than so many items, origins aside. It looks at no more than it must.
fn are_at_most(items: &[Item], count: usize) -> bool {
    items.iter().filter(|item| !item.is_origin()).nth(count).is_none()
}

/// Hands out labels for places within blocks. Until the number of blocks is final, they lie far above any block's.
#[derive(Default)]
struct InnerLabels {
    count: u32,
}

impl InnerLabels {
    const FIRST: u32 = 1 << 31;

    fn fresh(&mut self) -> Label {
        self.count += 1;
        Label(Self::FIRST + self.count - 1)
    }

    fn renumber(label: &mut Label, block_count: u32) {
        if label.0 >= Self::FIRST {
            label.0 = label.0 - Self::FIRST + block_count;
        }
    }

    /// Appends the body of a [`Code::Loop`](super::code::Code::Loop) between labels of its own.
    fn write_loop(&mut self, body: impl IntoIterator<Item = Inst>, items: &mut Vec<Item>) {
        let start = self.fresh();
        let end = self.fresh();
        items.push(Item::Label(start));
        for mut inst in body {
            if let Kind::Branch { target } = &mut inst.kind {
                debug_assert!([LOOP_START, LOOP_END].contains(target));
                *target = if *target == LOOP_START { start } else { end };
            }
            items.push(Item::Inst(inst));
        }
        items.push(Item::Label(end));
    }
}

/// Makes each direct call load its target from the GOT into `ip`, which any call may change.
fn with_long_calls(items: Vec<Item>) -> Vec<Item> {
    let mut result = Vec::with_capacity(items.len());
    for item in items {
        let (cond, symbol, jump) = match item {
            Item::Inst(Inst { cond, kind: Kind::Call { callee } }) => {
                (cond, callee, Kind::CallReg { rm: Reg::IP })
            }
            Item::Inst(Inst { cond, kind: Kind::TailCall { callee } }) => {
                (cond, callee, Kind::BranchReg { rm: Reg::IP })
            }
            other => {
                result.push(other);
                continue;
            }
        };
        let load = Kind::SymbolAddress { via: Via::Got, rd: Reg::IP, symbol, addend: 0 };
        result.extend([load, jump].map(|kind| Item::Inst(kind.when(cond))));
    }
    result
}

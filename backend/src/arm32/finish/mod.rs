//! Everything between register allocation and emission: the frame, branches, and the order of blocks.

mod branches;
mod expand;
mod frame;
mod linearise;
mod multiple;
mod peephole;
mod provenance;
mod shrink_wrap;
mod tails;
mod window;

use firth_irgraph::Entity;

use self::frame::Frame;
use super::code::{Exit, Selected};
use super::emit::{FunctionCode, Handlers, Item, JumpTable, Origin};
use super::inst::{Inst, Kind, Label};
use crate::regalloc::Allocation;

/// A function as blocks of real instructions. A block's label is its position. No flags pass between blocks.
struct Body {
    blocks: Vec<Block>,
    jump_tables: Vec<JumpTable>,
    symbol_labels: Vec<(u32, Label)>,
    handlers: Handlers,
}

/// Labels within blocks are numbered from here, until the number of blocks is final.
const FIRST_INNER_LABEL: u32 = 1 << 31;

impl Body {
    fn number_inner_labels(&mut self, items: &mut [Item]) {
        let first = self.blocks.len() as u32;
        let number = |label: &mut Label| {
            label.0 = label.0.checked_sub(FIRST_INNER_LABEL).map_or(label.0, |inner| first + inner)
        };
        for item in items {
            if let Item::Label(label) | Item::Inst(Inst { kind: Kind::Branch { target: label }, .. }) = item {
                number(label);
            }
        }
        self.handlers.sites.iter_mut().flat_map(|site| &mut site.span).for_each(number);
    }

    /// The blocks that are entered from outside the function's own jumps.
    fn roots(&self) -> impl Iterator<Item = Label> {
        let pads = self.handlers.sites.iter().map(|site| site.pad);
        self.symbol_labels.iter().map(|label| label.1).chain(pads).chain([Label(0)])
    }
}

#[derive(Clone)]
struct Block {
    items: Vec<Item>,
    exit: Exit,
    frequency: f32,
    /// Whether the frame exists at its end.
    has_frame: bool,
}

/// Whether there are no more than so many items, origins aside. It looks at no more than it must.
fn are_at_most(items: &[Item], count: usize) -> bool {
    items.iter().filter(|item| !item.is_origin()).nth(count).is_none()
}

impl Block {
    fn has_code(&self) -> bool {
        self.items.iter().any(|item| !item.is_origin())
    }

    /// The number of instructions before the exit.
    fn length(&self) -> usize {
        self.items.iter().filter(|item| matches!(item, Item::Inst(_))).count()
    }
}

pub(crate) fn finish(
    function: Entity,
    selected: &Selected,
    allocation: &Allocation,
    optimise: bool,
) -> Result<FunctionCode, String> {
    let frame = Frame::new(&selected.needs, &allocation.slots, allocation.used)?;
    let mut body = expand::expand(selected, allocation, &frame);
    let may_wrap = optimise && frame.may_come_late() && !selected.machine.returns_twice;
    let builder = may_wrap.then(|| body.shrink_wrap(selected.machine.flow())).flatten().unwrap_or(Label(0));
    let prologue = [Item::Origin(Origin::PROLOGUE)].into_iter().chain(frame.prologue());
    body.blocks[builder.0 as usize].items.splice(..0, prologue);
    let mut entries = body.skip_empty_blocks();
    if optimise {
        body.blocks.iter_mut().for_each(Block::merge_instructions);
        body.predicate(&mut entries);
        body.merge_tails(&mut entries);
        entries = body.skip_empty_blocks();
        body.copy_tails(&mut entries);
    }
    let mut items = body.linearise(&frame, builder, &entries);
    body.number_inner_labels(&mut items);
    Ok(FunctionCode { function, items, jump_tables: body.jump_tables, handlers: body.handlers })
}

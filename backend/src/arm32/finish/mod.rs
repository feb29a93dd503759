//! Everything between register allocation and emission: the frame, branches, and the order of blocks.

mod branches;
mod expand;
mod frame;
mod linearise;
mod peephole;

use firth_irgraph::Entity;

use self::frame::Frame;
use super::code::{Exit, Selected};
use super::emit::{FunctionCode, Handlers, Item, JumpTable};
use super::inst::Label;
use crate::regalloc::Allocation;

/// A function as blocks of real instructions. A block's label is its position. No flags pass between blocks.
struct Body {
    blocks: Vec<Block>,
    jump_tables: Vec<JumpTable>,
    symbol_labels: Vec<(u32, Label)>,
    handlers: Handlers,
}

impl Body {
    /// The blocks that are entered from outside the function's own jumps.
    fn roots(&self) -> impl Iterator<Item = Label> {
        let pads = self.handlers.sites.iter().map(|site| site.pad);
        self.symbol_labels.iter().map(|label| label.1).chain(pads).chain([Label(0)])
    }
}

struct Block {
    items: Vec<Item>,
    exit: Exit,
    frequency: f32,
}

impl Block {
    fn has_code(&self) -> bool {
        self.items.iter().any(|item| !matches!(item, Item::Location(_)))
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
    let mut entries = body.skip_empty_blocks();
    if optimise {
        body.blocks.iter_mut().for_each(Block::merge_instructions);
        body.predicate(&mut entries);
    }
    let items = body.linearise(&frame, &entries);
    Ok(FunctionCode { function, items, jump_tables: body.jump_tables, handlers: body.handlers })
}

//! What every target does between register allocation and emission.
//!
//! The steps work on a [`Body`], whose blocks hold real instructions on physical registers but still end in an abstract
//! [`Exit`]. Jumps and epilogues are written last, when the order of the blocks is known. A target lists the steps that
//! it wants, with its own between them:
//!
//! | Module | Step |
//! |---|---|
//! | `expand` | Makes the body from the allocator's steps |
//! | `shrink_wrap` | Takes the frame from the paths that need none |
//! | `edges` | Skips empty blocks, and appends a block to its only predecessor |
//! | `tails` | Merges and duplicates the ends of blocks |
//! | `layout`, `block_order` | Puts the blocks in order |

mod block_order;
mod edges;
mod expand;
mod labels;
mod layout;
mod provenance;
mod shrink_wrap;
mod tails;

use std::ops::{Index, IndexMut};

pub(crate) use self::expand::{Expand, Expansion, expand};
pub(crate) use self::labels::{InnerLabels, LOOP_END, LOOP_START};
pub(crate) use self::layout::BranchCosts;
use crate::code::{Exit, FunctionCode, Isa, Item, JumpTable, MachineInst, Selected};
use crate::object::Label;
use crate::object::lsda::Handlers;

/// The block that the function starts with.
pub(crate) const ENTRY: Label = Label(0);

/// What the shared steps ask of a target.
pub(crate) trait Finishing: Isa {
    const BRANCH_COSTS: BranchCosts;
    /// Whether its unwinding information needs the blocks without a frame, then the prologue, and then the rest.
    const FRAMELESS_BLOCKS_GO_FIRST: bool;

    /// Whether the instruction makes a call, or touches the stack pointer or a register that must be saved.
    fn needs_frame(inst: &Self::Inst) -> bool;

    /// The same for an exit.
    fn exit_needs_frame(exit: &Exit<Self>) -> bool;
}

/// A function as blocks of real instructions. A block's label is its position. No flags pass between blocks.
pub(crate) struct Body<I: Isa> {
    pub(crate) blocks: Vec<Block<I>>,
    pub(crate) jump_tables: Vec<JumpTable>,
    pub(crate) symbol_labels: Vec<(u32, Label)>,
    pub(crate) handlers: Handlers,
    pub(crate) inner_labels: InnerLabels,
}

#[derive(Clone)]
pub(crate) struct Block<I: Isa> {
    pub(crate) items: Vec<Item<I>>,
    pub(crate) exit: Exit<I>,
    /// If the exit is a branch, the share of the block's runs on which that is taken.
    pub(crate) taken_share: f32,
    /// How often it is estimated to run for each call of the function.
    pub(crate) frequency: f32,
    /// Whether the frame exists at its end.
    pub(crate) has_frame: bool,
    /// How many edges enter it. A block that has none is dead. [`Body::skip_empty_blocks`] counts them, and the later
    /// steps keep the count right.
    pub(crate) entries: u32,
}

impl<I: Isa> Index<Label> for Body<I> {
    type Output = Block<I>;

    fn index(&self, label: Label) -> &Block<I> {
        &self.blocks[label.index()]
    }
}

impl<I: Isa> IndexMut<Label> for Body<I> {
    fn index_mut(&mut self, label: Label) -> &mut Block<I> {
        &mut self.blocks[label.index()]
    }
}

impl<I: Isa> Body<I> {
    pub(crate) fn labels(&self) -> impl DoubleEndedIterator<Item = Label> + use<I> {
        (0..self.blocks.len()).map(Label::of_block)
    }

    fn add_block(&mut self, block: Block<I>) -> Label {
        self.blocks.push(block);
        Label::of_block(self.blocks.len() - 1)
    }

    /// The blocks that are entered from outside the function's own jumps.
    pub(crate) fn roots(&self) -> impl Iterator<Item = Label> {
        let address_taken = self.symbol_labels.iter().map(|&(_, label)| label);
        let landing_pads = self.handlers.sites.iter().map(|site| site.pad);
        address_taken.chain(landing_pads).chain([ENTRY])
    }

    /// The function with these items, which are those of all the blocks in their final order. The labels within blocks
    /// get the numbers after those of the blocks, since emission wants them dense.
    pub(crate) fn into_code(mut self, selected: &Selected<I>, mut items: Vec<Item<I>>) -> FunctionCode<I> {
        let block_count = self.blocks.len() as u32;
        let labels = items.iter_mut().filter_map(|item| match item {
            Item::Label(label) => Some(label),
            Item::Inst(inst) => inst.target_mut(),
            _ => None,
        });
        for label in labels.chain(self.handlers.sites.iter_mut().flat_map(|site| &mut site.span)) {
            InnerLabels::renumber(label, block_count);
        }
        FunctionCode {
            function: selected.machine.function(),
            items,
            operations: selected.operations.clone(),
            jump_tables: self.jump_tables,
            handlers: self.handlers,
        }
    }
}

impl<I: Isa> Block<I> {
    /// Its items, origins aside. Those must never make a difference to the code.
    pub(crate) fn code(&self) -> impl DoubleEndedIterator<Item = &Item<I>> {
        self.items.iter().filter(|item| !item.is_origin())
    }

    pub(crate) fn has_code(&self) -> bool {
        self.code().next().is_some()
    }

    /// The number of instructions before the exit.
    pub(crate) fn length(&self) -> usize {
        self.items.iter().filter(|item| matches!(item, Item::Inst(_))).count()
    }
}

/// Whether there are no more than so many items, origins aside. It looks at no more than it must.
pub(crate) fn are_at_most<I: Isa>(items: &[Item<I>], count: usize) -> bool {
    items.iter().filter(|item| !item.is_origin()).nth(count).is_none()
}

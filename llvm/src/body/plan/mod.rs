//! A first look at a body's tokens: its names, its blocks and their order, and which slots can be variables.
//!
//! It is lenient. What is malformed here is reported when the instruction is read in full.

mod scan;

use std::cell::OnceCell;
use std::ops::Range;

use firth_analysis::{BlockId, Dominators};
use firth_irgraph::Mode;
use rustc_hash::FxHashMap;

use crate::syntax::Token;

/// Among no more blocks, the builder's search for a variable takes less time than finding their dominators.
const FEW_BLOCKS: usize = 32;

/// How a value or label is mentioned.
#[derive(Clone, Copy, Default)]
pub(super) struct Local {
    pub(super) is_defined: bool,
    /// The block that it labels.
    pub(super) block: Option<u32>,
    /// Its uses, but for those as the address of a plain access, in a lifetime marker or in debug information.
    other_uses: u32,
    /// The mode of the first plain access through it. One in another mode counts as another use.
    accessed_as: Option<Mode>,
    /// How many of the plain accesses are stores.
    pub(super) stores: u32,
}

/// How a slot's address is used, which decides whether the slot can be a variable.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum SlotUse {
    /// At most lifetime markers and debug information mention it.
    Unaccessed,
    /// It is otherwise only loaded from and stored to, plainly and in this one mode.
    AccessedAs(Mode),
    Other,
}

impl Local {
    pub(super) fn slot_use(&self) -> SlotUse {
        match self.accessed_as {
            _ if self.other_uses != 0 => SlotUse::Other,
            Some(mode) => SlotUse::AccessedAs(mode),
            None => SlotUse::Unaccessed,
        }
    }
}

pub(super) struct Block {
    /// Its label, which the entry block may lack.
    pub(super) name: Option<Token>,
    /// The positions of its instructions' tokens.
    pub(super) tokens: Range<usize>,
    successors: Range<usize>,
    pub(super) landing_pad: Option<usize>,
    pub(super) ends_indirectly: bool,
    pub(super) is_reachable: bool,
    /// Its number in a `Symbol::Label`, if its address is taken.
    pub(super) label: Option<u32>,
}

#[derive(Default)]
pub(super) struct Plan {
    /// For each token that is a name, its index in `locals`.
    indices: Vec<u32>,
    pub(super) locals: Vec<Local>,
    /// How many of them are the address of a plain access.
    pub(super) accessed_locals: usize,
    /// For each name that is a small number, its index in `locals`.
    numbered: Vec<Option<u32>>,
    /// The index in `locals` of each parameter.
    pub(super) parameters: Vec<usize>,
    /// The string by which debug information names a local, by its index in `locals`.
    pub(super) variable_names: FxHashMap<usize, Token>,
    /// In the order of the text. The first is the entry.
    pub(super) blocks: Vec<Block>,
    /// The positions of the tokens that name successors, block after block.
    edges: Vec<usize>,
    /// The reachable blocks in reverse postorder, in which a definition comes before the uses it dominates.
    pub(super) order: Vec<usize>,
    dominators: OnceCell<Dominators>,
}

impl Plan {
    /// Forgets a body, but keeps the memory for the next.
    fn clear(&mut self) {
        let Self {
            indices,
            locals,
            accessed_locals,
            numbered,
            parameters,
            variable_names,
            blocks,
            edges,
            order,
            dominators,
        } = self;
        indices.clear();
        locals.clear();
        *accessed_locals = 0;
        numbered.clear();
        parameters.clear();
        // Clearing a table would take as long as the largest so far was large.
        *variable_names = FxHashMap::default();
        blocks.clear();
        edges.clear();
        order.clear();
        dominators.take();
    }

    /// Enough for nine in ten of clang's functions until they are compiled, so that few graphs are moved to grow.
    pub(super) fn expected_nodes(&self) -> usize {
        self.indices.len() / 8 + 3 * self.blocks.len() + 10
    }

    /// The index in `locals` of the name at this position.
    #[inline]
    pub(super) fn index(&self, position: usize) -> usize {
        self.indices[position] as usize
    }

    /// The block that the name at this position labels.
    pub(super) fn block_at(&self, position: usize) -> Option<usize> {
        self.locals[self.index(position)].block.map(|block| block as usize)
    }

    /// The block at the end of each edge. An `indirectbr` cannot go to a block whose address is not taken.
    pub(super) fn successors(&self, block: usize) -> impl DoubleEndedIterator<Item = usize> {
        let Block { ref successors, ends_indirectly, .. } = self.blocks[block];
        let targets = self.edges[successors.clone()].iter().filter_map(|&position| self.block_at(position));
        targets.filter(move |&target| !ends_indirectly || self.blocks[target].label.is_some())
    }

    /// Whether one reachable block dominates another. In a small function it does not look.
    pub(super) fn is_known_to_dominate(&self, above: usize, below: usize) -> bool {
        if above == below || self.blocks.len() <= FEW_BLOCKS {
            return above == below;
        }
        let dominators = self.dominators.get_or_init(|| {
            let mut edges = Vec::with_capacity(self.edges.len());
            for &source in &self.order {
                edges.extend(
                    self.successors(source).map(|target| (BlockId::new(source), BlockId::new(target))),
                );
            }
            Dominators::of_edges(self.blocks.len(), &edges)
        });
        dominators.dominates(BlockId::new(above), BlockId::new(below))
    }

    /// Makes every block count as unreachable, so that they are read in the order of the text.
    pub(super) fn forget_order(&mut self) {
        self.order.clear();
        for block in &mut self.blocks {
            block.is_reachable = false;
        }
    }

    /// Searching the last successor first keeps the order close to that of the source.
    fn order_blocks(&mut self) {
        let mut pending = Vec::with_capacity(2 * self.blocks.len());
        pending.push((0, false));
        while let Some((block, is_finished)) = pending.pop() {
            if is_finished {
                self.order.push(block);
            } else if !std::mem::replace(&mut self.blocks[block].is_reachable, true) {
                pending.push((block, true));
                pending.extend(self.successors(block).map(|successor| (successor, false)));
            }
        }
        self.order.reverse();
    }
}

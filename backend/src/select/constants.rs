//! Constants and fixed addresses, which are rematerialised.
//!
//! Each is a value with a recipe instead of a defining instruction, so the spiller makes it where it is needed
//! and keeps it only while a register is spare. Its *scope* is the block from whose top it may be kept: the common
//! dominator of its uses, raised out of small loops.

use std::hash::Hash;

use firth_analysis::BlockId;
use firth_irgraph::Node;
use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;

use super::{Patterns, Selector};
use crate::code::{Isa, Reg};
use crate::machine::{Class, Recipe, Value};

/// Uses that are more blocks apart than this get a value each, which keeps the live sets small.
const SHARING_SPAN: usize = 48;

/// Constants are kept ready across loops of at most this many blocks. A larger loop has better uses for registers.
const SMALL_LOOP: usize = 64;

/// A value that can be made anywhere, from no other.
pub(crate) trait Rematerialisable<I: Isa>: Copy + Eq + Hash {
    /// What puts it in a register.
    fn code(self, destination: Reg<I>) -> I::Code;

    /// Whether making it takes at most one instruction.
    fn is_cheap(self) -> bool;

    fn class(self) -> Class;
}

/// The constants that have been asked for.
pub(super) struct Constants<I: Patterns> {
    /// The register of each constant, and the block that first asked for it.
    shared: FxHashMap<I::Constant, (Reg<I>, BlockId)>,
    /// The numbers of the values whose scope stays their one block.
    unshared: FixedBitSet,
}

impl<I: Patterns> Default for Constants<I> {
    fn default() -> Self {
        Self { shared: FxHashMap::default(), unshared: FixedBitSet::new() }
    }
}

impl<I: Patterns> Selector<'_, I> {
    /// The register of a constant, which nearby uses share.
    pub(crate) fn constant(&mut self, constant: I::Constant) -> Reg<I> {
        // Blocks are selected last first, so the block that first asked has the greater index.
        if let Some(&(reg, first)) = self.constants.shared.get(&constant)
            && first.index() - self.block.index() <= SHARING_SPAN
        {
            return reg;
        }
        let reg = self.new_constant(constant);
        self.constants.shared.insert(constant, (reg, self.block));
        reg
    }

    fn new_constant(&mut self, constant: I::Constant) -> Reg<I> {
        let reg = self.new_reg(constant.class());
        self.set_recipe(reg, constant.code(reg), constant.is_cheap());
        reg
    }

    /// The register to use for a value that is only copied, into a `Phi` or an argument register.
    ///
    /// Making a cheap constant takes no longer than copying it. So it gets a value that nothing else uses, and that no
    /// loop keeps ready.
    pub(crate) fn source_for_copy(&mut self, reg: Reg<I>) -> Reg<I> {
        let Some(recipe) = self.out.info(reg).recipe.filter(|recipe| recipe.is_cheap) else { return reg };
        let (code, _origin) = &self.out.codes[recipe.code as usize];
        let Some(constant) = I::cheap_constant(code) else { return reg };
        let own = self.new_constant(constant);
        self.credit_like(own, reg);
        self.constants.unshared.grow_and_insert(own.value().index());
        own
    }

    /// Makes the register a constant whose scope is the current block.
    pub(crate) fn set_recipe(&mut self, reg: Reg<I>, code: I::Code, is_cheap: bool) {
        let code = self.out.add_code(code);
        let info = self.out.info_mut(reg);
        info.recipe = Some(Recipe { code, is_cheap });
        info.block = self.block;
    }

    /// Makes a constant's scope cover the current block, and the small loops around it.
    pub(crate) fn widen_scope(&mut self, value: Value) {
        if self.constants.unshared.contains(value.index()) {
            return;
        }
        let loops = &self.flow.loops;
        let dominators = &self.flow.dominators;
        let enclosing = std::iter::successors(loops.innermost(self.block), |&inner| loops.parent(inner));
        let outermost_small = enclosing.take_while(|&id| loops.blocks(id).len() <= SMALL_LOOP).last();
        let before_loop = outermost_small.and_then(|id| dominators.immediate(loops.header(id)));
        let scope = &mut self.out.values[value.index()].block;
        *scope = dominators.common(*scope, before_loop.unwrap_or(self.block));
    }

    /// Whether an `Unknown` may be whatever its register holds. All users must see the same bits, but each would find
    /// others in an undefined register. So only a value that is read once qualifies, and the rest are zero.
    pub(crate) fn may_stay_undefined(&self, unknown: Node) -> bool {
        // A floating user may be folded into several instructions.
        self.graph.only_user(unknown).is_some_and(|user| !self.graph.opcode(user).is_floating())
    }
}

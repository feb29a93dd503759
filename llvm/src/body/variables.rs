//! The slots that have become variables.
//!
//! The builder finds a variable's value by searching back through the blocks, which is quadratic if many variables are
//! read far from where they are set. Most reads need no search. Blocks are read in reverse postorder, so each store to a
//! slot can be reached without passing the last one. If the last dominates a load, no other can therefore come between
//! the two.

use firth_irgraph::{Mode, Node, Variable};

use super::Body;

pub(super) struct SlotVariable {
    variable: Variable,
    pub(super) mode: Mode,
    /// How many stores to it have not been read yet.
    unread_stores: u32,
    /// The last store, once that has been read.
    last_store: Option<Store>,
}

#[derive(Clone, Copy)]
struct Store {
    /// One of the plan's.
    block: usize,
    value: Node,
}

impl Body<'_> {
    /// Makes a variable of the slot that this local names, and returns its position among the variables.
    pub(super) fn add_variable(&mut self, local: usize, mode: Mode) -> u32 {
        let variable = self.b.variable(mode);
        self.name_variable(local, variable);
        let unread_stores = self.plan.locals[local].stores;
        self.variables.push(SlotVariable { variable, mode, unread_stores, last_store: None });
        self.variables.len() as u32 - 1
    }

    pub(super) fn store_variable(&mut self, position: u32, value: Node) {
        let slot = &mut self.variables[position as usize];
        slot.unread_stores = slot.unread_stores.saturating_sub(1);
        slot.last_store = (slot.unread_stores == 0).then_some(Store { block: self.current, value });
        let variable = slot.variable;
        self.name_after(variable, value);
        self.b.set_value(variable, value);
    }

    pub(super) fn load_variable(&mut self, position: u32) -> Node {
        let SlotVariable { variable, last_store, .. } = self.variables[position as usize];
        let value = match last_store {
            Some(store) if self.is_known_to_follow(store.block) => store.value,
            _ => self.b.get_value(variable),
        };
        self.name_after(variable, value);
        value
    }

    /// Makes a variable `Unknown`, and returns that node.
    pub(super) fn reset_variable(&mut self, position: u32) -> Node {
        let slot = &mut self.variables[position as usize];
        slot.last_store = None;
        let unknown = self.b.unknown(slot.mode);
        self.b.set_value(slot.variable, unknown);
        unknown
    }

    /// Whether it is quick to tell that this block dominates the current one in the graph.
    fn is_known_to_follow(&self, block: usize) -> bool {
        // A dispatch block makes paths that the text does not have.
        self.is_reachable()
            && (block == 0
                || (self.dispatch.is_none() && self.plan.is_known_to_dominate(block, self.current)))
    }
}

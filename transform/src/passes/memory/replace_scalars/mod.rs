//! Scalar replacement of aggregates (SROA): the policy that [promotes](crate::slots) every slot that it can.
//!
//! A slot may hold the address of another, as a C++ closure or a reference member does. That address no longer escapes
//! once the first slot is a value, so the pass goes round again while it makes progress.
//!
//! | File | Removes this obstacle |
//! |---|---|
//! | [`aggregates`] | A load or a store of a whole struct |
//! | [`casts`] | An address that goes to an integer and back |
//! | [`constants`] | A variable index, if the slot holds a copy of a constant |

mod aggregates;
mod casts;
mod constants;

use firth_irgraph::Graph;

use self::constants::CopiedConstant;
use crate::slots::{Limits, Promotion, slots_of};
use crate::{GraphPass, PassContext, PassError};

crate::parameters! {
    /// The pass `replace-scalars`.
    pub(crate) struct ReplaceScalars {
        /// The most words in a copy, a fill or an access of an aggregate that is cut up with its slot.
        max_copy_words: u64 = Limits::default().max_copy_words, within 0..=1024;
        /// The most words in a piece that accesses of different modes share.
        max_mixed_words: u64 = Limits::default().max_mixed_words, within 0..=16;
        /// The most elements of an aggregate whose load or store is split. A longer array is better moved by words.
        max_elements: u64 = 16;
        /// The most pieces of a slot that the start of its lifetime resets, so that they do not live round a loop.
        max_reset_pieces: usize = Limits::default().max_reset_pieces;
        /// Through how many slots an address is followed.
        max_rounds: u32 = 4;
    }
}

impl GraphPass for ReplaceScalars {
    fn name(&self) -> &str {
        "replace-scalars"
    }

    fn description(&self) -> &str {
        "Turns stack slots and their fields into SSA values"
    }

    fn run(&self, graph: &mut Graph, context: &mut PassContext) -> Result<bool, PassError> {
        let before = graph.stamp();
        let limits = Limits {
            max_copy_words: self.max_copy_words,
            max_mixed_words: self.max_mixed_words,
            max_reset_pieces: self.max_reset_pieces,
        };
        aggregates::split(
            graph,
            context,
            self.max_copy_words * context.target().word_bytes(),
            self.max_elements,
        );
        casts::cancel(graph, context);
        for _ in 0..self.max_rounds {
            if !remove_slots(graph, context, limits) {
                break;
            }
            casts::cancel(graph, context);
        }
        casts::retype_accesses(graph, context);
        Ok(graph.stamp() != before)
    }
}

/// One round. It tells whether any slot has gone.
fn remove_slots(graph: &mut Graph, context: &mut PassContext, limits: Limits) -> bool {
    let slots = slots_of(graph);
    if slots.is_empty() {
        return false;
    }
    let before = graph.stamp();
    let declarations = context.declarations();
    let mut promotion = Promotion::new(declarations, graph, limits);
    for slot in slots {
        if let Ok(plan) = promotion.plan(graph, slot) {
            if context.permit("slots") {
                promotion.split(graph, plan);
            }
        } else if let Some(constant) = CopiedConstant::in_slot(declarations, graph, slot)
            && context.permit("constants")
        {
            constant.read_in_place(graph);
        }
    }
    promotion.finish(graph);
    graph.stamp() != before
}

//! Scalar replacement of aggregates (SROA): the policy that [promotes](crate::slots) every slot that it can.
//!
//! A slot may hold the address of another, as a C++ closure or a reference member does. That address no longer escapes
//! once the first slot is a value, so the pass goes round again while it makes progress.

use firth_irgraph::Graph;

use crate::slots::{Limits, Promotion, slots_of};
use crate::{GraphPass, PassContext, PassError};

crate::parameters! {
    /// The pass `replace-scalars`.
    pub(crate) struct ReplaceScalars {
        /// The most words in a copy or a fill that is cut up with its slot.
        max_copy_words: u64 = Limits::default().max_copy_words, within 0..=1024;
        /// The most words in a piece that accesses of different modes share.
        max_mixed_words: u64 = Limits::default().max_mixed_words, within 0..=16;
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
        let limits = Limits { max_copy_words: self.max_copy_words, max_mixed_words: self.max_mixed_words };
        for _ in 0..self.max_rounds {
            let slots = slots_of(graph);
            if slots.is_empty() {
                break;
            }
            let round_began = graph.stamp();
            let mut promotion = Promotion::new(context.declarations(), graph, limits);
            for slot in slots {
                if let Ok(plan) = promotion.plan(graph, slot)
                    && context.permit("slots")
                {
                    promotion.split(graph, plan);
                }
            }
            promotion.finish(graph);
            if graph.stamp() == round_began {
                break;
            }
        }
        Ok(graph.stamp() != before)
    }
}

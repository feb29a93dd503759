//! Scalar replacement of aggregates, in two steps: cut each slot that is accessed only at constant offsets into one
//! slot for each scalar, and turn the slots that are only loaded and stored whole into SSA values.

mod accesses;
mod promote;
mod split;

use firth_irgraph::{Graph, Node, Op};

use crate::{GraphPass, PassContext, PassError};

/// The pass `replace-scalars`.
pub(crate) struct ReplaceScalars;

impl GraphPass for ReplaceScalars {
    fn name(&self) -> &str {
        "replace-scalars"
    }

    fn description(&self) -> &str {
        "Turns stack slots and their fields into SSA values"
    }

    fn run(&self, graph: &mut Graph, context: &mut PassContext) -> Result<bool, PassError> {
        let before = graph.stamp();
        let mut slots: Vec<Node> =
            graph.body(graph.start_block()).filter(|&node| matches!(graph.op(node), Op::Slot(_))).collect();
        if slots.is_empty() {
            return Ok(false);
        }
        slots.sort_by_key(|&slot| graph.number(slot));
        let (mut scalars, mut has_forks) = (Vec::new(), None);
        for slot in slots {
            // Writing part of a piece reads the rest of it, which an unordered access may be writing.
            let is_safe = |plan: &split::Plan| {
                !plan.has_partial_touch()
                    || !*has_forks
                        .get_or_insert_with(|| graph.nodes().any(|node| *graph.op(node) == Op::Sync))
            };
            if let Some(plan) = split::Plan::new(context.declarations(), graph, slot)
                .filter(is_safe)
                .filter(|_| context.permit("slots"))
            {
                scalars.extend(plan.apply(context.declarations(), graph));
            }
        }
        promote::promote(graph, &scalars);
        Ok(graph.stamp() != before)
    }
}

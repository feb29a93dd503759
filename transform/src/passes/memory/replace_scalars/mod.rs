//! Scalar replacement of aggregates (SROA), and promotion of slots to SSA values (LLVM's mem2reg).
//!
//! 1. [`split`] cuts each slot that is accessed only at constant offsets into *pieces*, and gives each piece a slot.
//! 2. [`accesses`] rewrites every operation on the old slot as loads and stores of whole pieces.
//! 3. [`promote`] turns the new slots into SSA values.
//!
//! ```text
//! %s = Slot struct [i32, i32]         %a = Slot i32, %b = Slot i32
//! FillMemory %s, 0, 8            =>   Store %a, 0;  Store %b, 0        =>   %y = %x
//! Store (Offset %s, 4), %x            Store %b, %x
//! %y = Load (Offset %s, 4)            %y = Load %b
//! ```
//!
//! The slot's type gives only its size. The pieces follow from how it is accessed, so unions need no special care.

mod accesses;
mod promote;
mod split;

use firth_irgraph::{Graph, Node, Opcode};

use self::split::Plan;
use crate::toolkit::memory::has_forks;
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
            graph.body(graph.start_block()).filter(|&node| graph.opcode(node) == Opcode::Slot).collect();
        if slots.is_empty() {
            return Ok(false);
        }
        slots.sort_by_key(|&slot| graph.number(slot));

        let memory_forks = has_forks(graph);
        let mut new_slots = Vec::new();
        for slot in slots {
            let Some(plan) = Plan::new(context.declarations(), graph, slot) else { continue };
            // Writing part of a piece reads the rest of it, which an unordered access may be writing.
            if memory_forks && plan.has_partial_use() {
                continue;
            }
            if context.permit("slots") {
                new_slots.extend(plan.apply(context.declarations(), graph));
            }
        }
        promote::promote(graph, &new_slots);
        Ok(graph.stamp() != before)
    }
}

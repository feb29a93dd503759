//! Turning the smallest copies and fills into loads and stores early, so that the passes on those see them. Larger
//! ones wait for the lowering, as one operation is cheaper to optimise round.

use firth_irgraph::{Graph, Opcode};

use crate::lower::{expand_bulk_accesses, small_size};
use crate::{GraphPass, PassContext, PassError};

crate::parameters! {
    /// The pass `expand-copies`.
    pub(crate) struct ExpandCopies {
        /// The largest copy or fill. The default is the largest scalar of C, whose copy is an assignment in all but name.
        max_bytes: u64 = 8, within 0..=4096;
    }
}

impl GraphPass for ExpandCopies {
    fn name(&self) -> &str {
        "expand-copies"
    }

    fn description(&self) -> &str {
        "Turns copies and fills of 1, 2, 4 or 8 bytes into loads and stores"
    }

    fn run(&self, graph: &mut Graph, context: &mut PassContext) -> Result<bool, PassError> {
        // A second word needs an offset, and the expansion makes those as wide as a word.
        let target = context.target();
        let offsets_are_words = context.declarations().data_layout().pointer_bits == target.word_bits;
        let limit = if offsets_are_words { self.max_bytes } else { self.max_bytes.min(target.word_bytes()) };
        let mut work = Vec::new();
        for node in graph.nodes_of([Opcode::CopyMemory, Opcode::FillMemory]) {
            let Some(size) = small_size(graph, node, limit) else { continue };
            if (size == 0 || size.is_power_of_two()) && context.permit("copies") {
                work.push(node);
            }
        }
        expand_bulk_accesses(graph, target, &work);
        Ok(!work.is_empty())
    }
}

//! Writing the loop analysis's backedges to the graph.

use firth_analysis::Loops;
use firth_irgraph::Graph;

use crate::{GraphPass, PassContext, PassError};

/// The pass `mark-backedges`.
pub(crate) struct MarkBackedges;

impl GraphPass for MarkBackedges {
    fn name(&self) -> &str {
        "mark-backedges"
    }

    fn description(&self) -> &str {
        "Flags the inputs of blocks and Phis that close loops"
    }

    fn run(&self, graph: &mut Graph, context: &mut PassContext) -> Result<bool, PassError> {
        if graph.knows_backedges() {
            return Ok(false);
        }
        let loops = context.analysis::<Loops>(graph);
        graph.set_backedges(loops.backedges().iter().copied());
        context.count("backedges", loops.backedges().len() as u64);
        Ok(true)
    }
}

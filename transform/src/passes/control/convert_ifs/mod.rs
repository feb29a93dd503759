//! If-conversion: fewer branches, where that costs few instructions or none.
//!
//! From the first block to the last, chains of equality tests become [`switches`]. From the last to the first,
//! so that nests collapse from the inside, two [`conditions`] that lead to one place become one, and a branch that
//! only chooses values becomes [`muxes`].

mod conditions;
mod integer_tests;
mod muxes;
mod switches;

use firth_analysis::Cfg;
use firth_irgraph::{Graph, Node};

use crate::toolkit::branches::{CondBranch, entry, is_bare};
use crate::toolkit::weights::write_predictions;
use crate::{GraphPass, PassContext, PassError};

crate::parameters! {
    /// The pass `convert-ifs`.
    pub(crate) struct ConvertIfs {
        /// The fewest tests in a chain that becomes a `Switch`. A shorter one would be lowered to the same tests again.
        min_cases: usize = 4, within 2..=1000000;
        /// A branch that goes one way with at least this probability is priced as predictable. LLVM's threshold is the same.
        predictable_from: f64 = 0.99, within 0.5..=1.0;
        /// The percentage of the target's budget for speculation that a branch may use.
        speculation_share: u32 = 100, within 0..=10000;
    }
}

impl GraphPass for ConvertIfs {
    fn name(&self) -> &str {
        "convert-ifs"
    }

    fn description(&self) -> &str {
        "Turns branches into Muxes, range tests, mask tests and switches"
    }

    fn run(&self, graph: &mut Graph, context: &mut PassContext) -> Result<bool, PassError> {
        let before = graph.stamp();
        write_predictions(graph, context);
        let cfg = context.analysis::<Cfg>(graph);
        for &block in cfg.blocks() {
            if graph.contains(block) {
                switches::convert(graph, block, context, self.min_cases);
            }
        }
        for &block in cfg.blocks().iter().rev() {
            if graph.contains(block) {
                while conditions::merge(graph, block, context) {}
                muxes::convert(graph, block, context, self);
            }
        }
        Ok(graph.stamp() != before)
    }
}

/// The block that only this edge enters, if that has no `Phi` and no operation.
fn private_block(graph: &Graph, edge: Node) -> Option<Node> {
    let block = entry(graph, edge).user;
    (graph.inputs(block).len() == 1 && is_bare(graph, block)).then_some(block)
}

/// The `Cond` that follows an edge at once, and only that edge.
fn next_branch(graph: &Graph, edge: Node) -> Option<CondBranch> {
    CondBranch::ending(graph, private_block(graph, edge)?)
}

/// Kills a `Cond` that has lost its edges, and then its bare block, whose place `head` takes.
fn remove_branch(graph: &mut Graph, branch: CondBranch, head: Node) {
    let block = graph.block_of(branch.cond);
    graph.kill(branch.cond);
    graph.kill_if_unused(branch.condition);
    graph.replace(block, head);
}

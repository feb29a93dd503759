//! Whether a run has executed what the passes changed.

use firth_interpreter::{ChangedBlocks, Counts};
use firth_irgraph::{Graph, Program};

/// Where a program and its output differ.
pub(super) struct Changes {
    before: Vec<ChangedBlocks>,
    after: Vec<ChangedBlocks>,
    adds_nodes: bool,
}

impl Changes {
    pub fn new(input: &Program, output: &Program) -> Self {
        let size = |program: &Program| program.graphs().iter().map(Graph::node_count).sum::<usize>();
        Self {
            before: changed_blocks(input, output),
            after: changed_blocks(output, input),
            adds_nodes: size(output) > size(input),
        }
    }

    /// Where an output differs from another output, which is not run.
    pub fn of_output(other: &Program, output: &Program) -> Self {
        Self { before: Vec::new(), ..Self::new(other, output) }
    }

    /// The counts are those of one run of the input, and of the same run of the output.
    pub fn are_executed(&self, before: &Counts, after: &Counts) -> bool {
        if self.before.is_empty() && self.after.is_empty() {
            // A change of attributes, of placement or of unused nodes lies in no block, so any run tests it. But a pass
            // that has only left new nodes lying about has given up before it did its work.
            return !self.adds_nodes;
        }
        self.before.iter().any(|blocks| blocks.executed(before) > 0)
            || self.after.iter().any(|blocks| blocks.executed(after) > 0)
    }
}

/// For each function of both programs that has any, the blocks in which the first differs from the other.
fn changed_blocks(program: &Program, other: &Program) -> Vec<ChangedBlocks> {
    let compare = |graph: &Graph| {
        let twin = other.graph(other.find(program.name(graph.function()))?)?;
        Some(ChangedBlocks::new(graph, twin)).filter(|changed| !changed.blocks().is_empty())
    };
    program.graphs().iter().filter_map(compare).collect()
}

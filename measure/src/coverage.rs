//! How many of a pass's changes a run executes.
//!
//! The pipeline is stopped before and after each run of the pass. The blocks that differ are its changes, and the
//! program is interpreted as it is then, since later passes would move and copy those blocks out of sight.

use firth_interpreter::{ChangedBlocks, Counts};
use firth_irgraph::{Graph, Node, Opcode, Program};
use firth_transform::{Driver, Pass};
use serde::Serialize;

use crate::error::{Cause, cause};
use crate::trial::Trial;

/// How many of some blocks a run entered.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Coverage {
    /// The blocks.
    pub blocks: usize,
    /// Those of them that were entered at least once.
    pub executed: usize,
}

/// All blocks but the end block, which has no code.
fn blocks_of(graph: &Graph) -> Vec<Node> {
    graph.nodes_of([Opcode::Block]).filter(|&block| block != graph.end_block()).collect()
}

impl Coverage {
    pub(crate) fn of_program(program: &Program, counts: &Counts) -> Self {
        let mut coverage = Self::default();
        for graph in program.graphs().iter() {
            coverage.add(graph, &blocks_of(graph), counts);
        }
        coverage
    }

    fn add(&mut self, graph: &Graph, blocks: &[Node], counts: &Counts) {
        self.blocks += blocks.len();
        self.executed += blocks.iter().filter(|&&block| counts.block(graph.function(), block) > 0).count();
    }
}

/// The blocks that each function has anew or otherwise, for those that have any.
fn changed_blocks<'a>(before: &Program, after: &'a Program) -> Vec<(&'a Graph, Vec<Node>)> {
    let mut changes = Vec::new();
    for graph in after.graphs().iter() {
        let blocks = match before.graph(graph.function()) {
            Some(old) => ChangedBlocks::new(graph, old).blocks().to_vec(),
            None => blocks_of(graph),
        };
        if !blocks.is_empty() {
            changes.push((graph, blocks));
        }
    }
    changes
}

impl Trial<'_> {
    /// The blocks that the pass changes, summed over its runs. There is no answer if the variant does not run it.
    pub(crate) fn changes_of(&self, pass: &str, max_steps: u64) -> Result<Option<Coverage>, Cause> {
        let driver = Driver::new(self.experiment.driver.clone()).with_oracles_of(&self.variant.pipeline);
        let run = |passes: &[Pass], program: &mut Program| {
            driver.run(&passes.iter().cloned().collect(), program).map_err(cause)
        };
        let mut program = self.program.clone();
        let mut rest = self.variant.pipeline.passes();
        let mut total = None;
        while let Some(position) = rest.iter().position(|it| it.name() == pass) {
            run(&rest[..position], &mut program)?;
            let before = program.clone();
            run(&rest[position..=position], &mut program)?;
            rest = &rest[position + 1..];

            let total: &mut Coverage = total.get_or_insert_default();
            let changes = changed_blocks(&before, &program);
            if !changes.is_empty() {
                let (_, counts) =
                    self.execute(&program, max_steps).map_err(|cause| format!("after `{pass}`, {cause}"))?;
                changes.iter().for_each(|(graph, blocks)| total.add(graph, blocks, &counts));
            }
        }
        Ok(total)
    }
}

//! Splitting memory chains, so that a scheduler is free to reorder accesses that cannot conflict.
//!
//! Within a window of consecutive plain accesses, each takes the memory of just the latest ones that it conflicts
//! with, through a `Sync` if there are several, and a last `Sync` joins the loose ends. So a fork never leaves its
//! block and never spans a call, and every topological order stays correct.

use firth_analysis::{Aliases, Footprint};
use firth_irgraph::{Declarations, Graph, Mode, Node, Op, Output, Use};
use smallvec::SmallVec;

use crate::toolkit::access_runs::access_runs;
use crate::{GraphPass, PassContext, PassError};

/// Some accesses of a window, one bit for each.
type Set = u16;
/// All pairs in a window are compared. Moving an access further would only tie up registers.
const WINDOW: usize = Set::BITS as usize;

/// The pass `split-memory`.
pub(crate) struct SplitMemory;

impl GraphPass for SplitMemory {
    fn name(&self) -> &str {
        "split-memory"
    }

    fn description(&self) -> &str {
        "Forks the memory chain so that independent accesses in a block are unordered"
    }

    fn run(&self, graph: &mut Graph, context: &mut PassContext) -> Result<bool, PassError> {
        let (before, runs) = (graph.stamp(), access_runs(graph, |_| true));
        if runs.is_empty() {
            return Ok(false);
        }
        let aliases = context.analysis::<Aliases>(graph);
        for window in runs.iter().flat_map(|run| run.chunks(WINDOW)) {
            let awaited = dependences(context.declarations(), graph, &aliases, window);
            let is_chain =
                awaited[..window.len()].iter().skip(1).zip(0..).all(|(&set, previous)| set == 1 << previous);
            if !is_chain && context.permit("windows") {
                rewire(graph, window, &awaited);
            }
        }
        Ok(graph.stamp() != before)
    }
}

/// For each access, those that it must follow and does not already follow through another.
fn dependences(
    declarations: &Declarations,
    graph: &Graph,
    aliases: &Aliases,
    window: &[Node],
) -> [Set; WINDOW] {
    let footprints: SmallVec<[Footprint; WINDOW]> = window
        .iter()
        .map(|&node| Footprint::of(declarations, graph, node).expect("it is an access"))
        .collect();
    let writes = |index: usize| matches!(graph.op(window[index]), Op::Store(_));
    let (mut direct, mut all) = ([0; WINDOW], [0; WINDOW]);
    for later in 0..window.len() {
        for earlier in (0..later).rev() {
            if all[later] & 1 << earlier == 0
                && (writes(earlier) || writes(later))
                && aliases.may_alias(declarations, graph, &footprints[earlier], &footprints[later])
            {
                direct[later] |= 1 << earlier;
                all[later] |= 1 << earlier | all[earlier];
            }
        }
    }
    direct
}

fn rewire(graph: &mut Graph, window: &[Node], awaited: &[Set]) {
    let (block, entry) = (graph.block_of(window[0]), graph.input(window[0], 0));
    let results: SmallVec<[Node; WINDOW]> =
        window.iter().map(|&node| graph.proj(node, Output::Memory, Mode::Memory)).collect();
    let join = |graph: &mut Graph, set: Set| {
        let members = results.iter().zip(0..).filter(|(_, index)| set >> index & 1 == 1);
        match members.map(|(&memory, _)| memory).collect::<SmallVec<[Node; WINDOW]>>()[..] {
            [] => entry,
            [only] => only,
            ref several => graph.pinned(block, Op::Sync, Mode::Memory, several),
        }
    };
    graph.set_current_location(graph.location(window[0]));
    let followers: SmallVec<[Use; 4]> = graph.uses(results[window.len() - 1]).collect();
    for (&node, &set) in window.iter().zip(awaited) {
        let memory = join(graph, set);
        graph.set_input(node, 0, memory);
    }
    let exit = join(graph, !awaited.iter().fold(0, |all, set| all | set));
    followers.into_iter().for_each(|edge| graph.set_input(edge.user, edge.position, exit));
}

//! Splitting memory chains, so that a scheduler is free to reorder accesses that cannot conflict.
//!
//! Within a window of consecutive plain accesses, each takes the memory of just the latest ones that it depends on,
//! through a `Sync` if there are several, and a last `Sync` joins the loose ends. So a fork never leaves its block
//! and never spans a call, and every topological order stays correct.
//!
//! ```text
//! %m1 = Store %m0, @a, 1            %m1 = Store %m0, @a, 1
//! %m2 = Store %m1, @b, 2     =>     %m2 = Store %m0, @b, 2
//! %m3 = Load  %m2, @a               %m3 = Load  %m1, @a
//! Return %m3                        Return (Sync %m2, %m3)
//! ```

use firth_analysis::{Aliases, Footprint, LoadedBytes};
use firth_irgraph::{Declarations, Graph, Mode, Node, Op, Output, Use};
use smallvec::SmallVec;

use crate::toolkit::access_runs::access_runs;
use crate::toolkit::memory::set_memory_input;
use crate::{GraphPass, PassContext, PassError};

/// Some accesses of a window: bit `i` stands for the one at position `i`.
type AccessSet = u16;
/// The most accesses that a set can hold.
const MAX_WINDOW: usize = AccessSet::BITS as usize;

fn only(position: usize) -> AccessSet {
    1 << position
}

fn contains(set: AccessSet, position: usize) -> bool {
    set & only(position) != 0
}

crate::parameters! {
    /// The pass `split-memory`.
    pub(crate) struct SplitMemory {
        /// How many accesses in a row are compared in all pairs. Moving one further would only tie up registers.
        window: usize = MAX_WINDOW, within 1..=MAX_WINDOW;
    }
}

impl GraphPass for SplitMemory {
    fn name(&self) -> &str {
        "split-memory"
    }

    fn description(&self) -> &str {
        "Forks the memory chain so that independent accesses in a block are unordered"
    }

    fn run(&self, graph: &mut Graph, context: &mut PassContext) -> Result<bool, PassError> {
        let before = graph.stamp();
        let runs = access_runs(graph, |_| true);
        if runs.is_empty() {
            return Ok(false);
        }
        let aliases = context.analysis::<Aliases>(graph);
        for window in runs.iter().flat_map(|run| run.chunks(self.window)) {
            let dependences = direct_dependences(context.declarations(), graph, &aliases, window);
            let is_still_a_chain = (1..window.len()).all(|later| dependences[later] == only(later - 1));
            if !is_still_a_chain && context.permit("windows") {
                rewire(graph, window, &dependences);
            }
        }
        Ok(graph.stamp() != before)
    }
}

/// For each access, those that it must follow and does not already follow through another.
fn direct_dependences(
    declarations: &Declarations,
    graph: &Graph,
    aliases: &Aliases,
    window: &[Node],
) -> [AccessSet; MAX_WINDOW] {
    let mut direct = [0; MAX_WINDOW];
    let mut transitive = [0; MAX_WINDOW];
    for (later, &access) in window.iter().enumerate() {
        let bytes = Footprint::of(declarations, graph, access).expect("a run has only accesses");
        let loaded = LoadedBytes::of(declarations, graph, access);
        for earlier in (0..later).rev() {
            if contains(transitive[later], earlier) {
                continue;
            }
            let other = window[earlier];
            // Tags can free a load from an earlier store, but never a store from anything before it.
            let must_follow = match &loaded {
                Some(loaded) => aliases.may_clobber(declarations, graph, other, loaded),
                None => {
                    aliases.may_write(declarations, graph, other, &bytes)
                        || aliases.may_read(declarations, graph, other, &bytes)
                }
            };
            if must_follow {
                direct[later] |= only(earlier);
                transitive[later] |= only(earlier) | transitive[earlier];
            }
        }
    }
    direct
}

/// The memory before a window, and after each of its accesses.
struct Memories {
    block: Node,
    on_entry: Node,
    after: SmallVec<[Node; MAX_WINDOW]>,
}

impl Memories {
    /// The memory in which these accesses have all happened.
    fn join(&self, graph: &mut Graph, set: AccessSet) -> Node {
        let positions = (0..self.after.len()).filter(|&position| contains(set, position));
        let memories: SmallVec<[Node; MAX_WINDOW]> = positions.map(|position| self.after[position]).collect();
        match memories[..] {
            [] => self.on_entry,
            [memory] => memory,
            _ => graph.pinned(self.block, Op::Sync, Mode::Memory, &memories),
        }
    }
}

fn rewire(graph: &mut Graph, window: &[Node], dependences: &[AccessSet]) {
    let first = window[0];
    let memories = Memories {
        block: graph.block_of(first),
        on_entry: graph.memory_input(first),
        after: window.iter().map(|&access| graph.proj(access, Output::Memory, Mode::Memory)).collect(),
    };
    graph.set_current_location(graph.location(first));
    let uses_after_window: SmallVec<[Use; 4]> = graph.uses(memories.after[window.len() - 1]).collect();

    let mut followed = 0;
    for (&access, &set) in window.iter().zip(dependences) {
        let memory = memories.join(graph, set);
        set_memory_input(graph, access, memory);
        followed |= set;
    }
    let on_exit = memories.join(graph, !followed);
    for Use { user, position } in uses_after_window {
        graph.set_input(user, position, on_exit);
    }
}

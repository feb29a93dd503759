//! Loop deletion and loop idiom recognition: removing counted loops that do nothing, or only what one `FillMemory` or
//! `CopyMemory` does.
//!
//! ```text
//! for (i = 0; i != n; i++) a[i] = 0;        =>        FillMemory(a, 0, 4 * n);
//! use(i);                                             use(n);
//! ```
//!
//! Such a loop has one exit, and the code after it needs no value of it but induction variables, for which there
//! are formulas. The edge that entered it then goes straight to where it left. A loop without a trip count stays, as
//! it may never end.

mod transfer;

use std::cell::OnceCell;

use firth_analysis::{Aliases, CountedExit};
use firth_irgraph::{Graph, Mode, Node, Op};

use self::transfer::Transfer;
use crate::loops::formulas::last_value;
use crate::loops::{Declined, Loop, MAX_BLOCKS, Side, for_each_innermost_loop, is_quiet};
use crate::toolkit::attributes::attributes_of;
use crate::toolkit::branches::entry;
use crate::{GraphPass, PassContext, PassError};

/// The functions that fills and copies become calls of. A loop in one of them would become a call of itself.
const LIBRARY: [&str; 3] = ["memset", "memcpy", "memmove"];

crate::parameters! {
    /// The pass `dead-loops`.
    pub(crate) struct DeadLoops {
        /// How many levels of a nest may be removed.
        max_depth: u32 = 3;
        /// The most blocks of a loop that is looked at.
        max_blocks: usize = MAX_BLOCKS;
    }
}

impl GraphPass for DeadLoops {
    fn name(&self) -> &str {
        "dead-loops"
    }

    fn description(&self) -> &str {
        "Removes loops that are certain to end and have no effect"
    }

    fn run(&self, graph: &mut Graph, context: &mut PassContext) -> Result<bool, PassError> {
        Ok(remove_loops(graph, context, self.max_depth, self.max_blocks, |graph, context, body, _| {
            let only_reads =
                body.operations(graph).all(|node| is_quiet(graph, node) && !graph.op(node).has_effect());
            if only_reads && has_computable_results(graph, body) && context.permit("loops") {
                Some(MemoryAfter::Unchanged)
            } else {
                None
            }
        }))
    }
}

crate::parameters! {
    /// The pass `replace-loops`.
    pub(crate) struct ReplaceLoops {
        /// A loop that is known to make fewer iterations stays, since a call of the library costs about as much.
        min_iterations: u64 = 8;
    }
}

impl GraphPass for ReplaceLoops {
    fn name(&self) -> &str {
        "replace-loops"
    }

    fn description(&self) -> &str {
        "Replaces loops that only fill or copy memory by FillMemory and CopyMemory"
    }

    fn run(&self, graph: &mut Graph, context: &mut PassContext) -> Result<bool, PassError> {
        let declarations = context.declarations();
        let function = attributes_of(declarations, graph);
        if LIBRARY.iter().any(|name| declarations.find(name) == Some(graph.function())) {
            return Ok(false);
        }
        // No replacement lets an address escape, so one analysis serves for all.
        let aliases = OnceCell::new();
        // The loop around one that is replaced has no plain store to be replaced in turn.
        let max_depth = 1;
        Ok(remove_loops(graph, context, max_depth, MAX_BLOCKS, |graph, context, body, exit| {
            if exit.count.as_const().is_some_and(|trips| trips < self.min_iterations.saturating_sub(1)) {
                return None;
            }
            let aliases = aliases.get_or_init(|| context.analysis::<Aliases>(graph));
            let transfer = Transfer::of(graph, aliases, body, exit)?;
            if function.allows_builtin(transfer.library_function())
                && has_computable_results(graph, body)
                && context.permit("loops")
            {
                Some(MemoryAfter::Written(transfer.build(graph, body, exit)))
            } else {
                None
            }
        }))
    }
}

/// The memory that the code after a removed loop starts from.
#[derive(Clone, Copy)]
enum MemoryAfter {
    Unchanged,
    /// That of the operation which stands for the loop.
    Written(Node),
}

/// Removes each innermost counted loop that `replace` agrees to.
fn remove_loops(
    graph: &mut Graph,
    context: &mut PassContext,
    max_depth: u32,
    max_blocks: usize,
    replace: impl Fn(&mut Graph, &mut PassContext, &Loop, &CountedExit) -> Option<MemoryAfter>,
) -> bool {
    let before = graph.stamp();
    for _ in 0..max_depth {
        let mut frees_a_parent = false;
        for_each_innermost_loop(graph, context, max_blocks, |graph, context, body| {
            let exit = body.only_exit().ok_or(Declined::UnknownTripCount)?;
            let memory = replace(graph, context, body, exit).ok_or(Declined::Unprofitable)?;
            bypass(graph, body, exit, memory);
            frees_a_parent |= body.is_nested();
            Ok(())
        });
        if !frees_a_parent {
            break;
        }
    }
    graph.stamp() != before
}

/// Whether induction variables are all that the code after the loop needs from it.
fn has_computable_results(graph: &Graph, body: &Loop) -> bool {
    let is_variable = |node| body.variables().iter().any(|variable| variable.phi == node);
    let other_values = body.members(graph).filter(|&node| graph.mode(node).is_data() && !is_variable(node));
    let mut their_users = other_values.flat_map(|value| graph.users(value));
    !their_users.any(|user| body.may_reach(graph, user, Side::Outside))
}

/// Gives the code after the loop its values and its memory without the loop, which is left unreachable.
fn bypass(graph: &mut Graph, body: &Loop, exit: &CountedExit, memory: MemoryAfter) {
    for variable in body.variables() {
        let last = last_value(graph, &variable.value, graph.mode(variable.phi), &exit.count);
        graph.replace_uses(variable.phi, last);
    }
    let states: Vec<Node> = body.members(graph).filter(|&node| graph.mode(node) == Mode::Memory).collect();
    for state in states {
        let replacement = match memory {
            MemoryAfter::Unchanged => memory_on_entry(graph, body, state),
            MemoryAfter::Written(written) => written,
        };
        graph.replace_uses(state, replacement);
    }
    let target = entry(graph, exit.leave);
    graph.set_input(target.user, target.position, graph.input(body.header(), body.entry()));
    graph.remove_predecessor(body.header(), body.entry());
}

/// The memory from before the loop that a memory state in it goes back to. Nothing in the loop writes, so any path
/// back will do.
fn memory_on_entry(graph: &Graph, body: &Loop, mut state: Node) -> Node {
    while body.holds(graph, state) {
        let is_header_phi = *graph.op(state) == Op::Phi && graph.block_of(state) == body.header();
        state = if is_header_phi {
            graph.input(state, body.entry())
        } else {
            graph.memory_input(graph.skip_proj(state))
        };
    }
    state
}

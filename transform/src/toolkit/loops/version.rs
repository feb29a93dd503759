//! Versioning: two copies of a loop, and a test before them that chooses one.
//!
//! ```text
//! do body(); while (t);        =>        if (c) do body(); while (t);
//!                                        else   do body(); while (t);
//! ```

use firth_irgraph::{Graph, Node, Op};

use super::copies::Iterations;
use super::declined::permit;
use super::{Declined, Loop, decide};
use crate::PassContext;
use crate::toolkit::branches::CondBranch;

/// The copy of a loop that runs when the condition of its [`version`] is false.
#[derive(Debug)]
pub struct Version {
    copy: Iterations,
    guard: Node,
}

impl Version {
    /// What a block or a pinned node of the loop is in the copy.
    pub fn in_copy(&self, node: Node) -> Option<Node> {
        self.copy.get(0, node)
    }

    /// The `Cond` that chooses between the loop and the copy.
    pub fn guard(&self) -> Node {
        self.guard
    }
}

/// Enters the loop if the condition holds, and otherwise a copy of it. The caller may then change the original in ways
/// that are right only under the condition.
///
/// The condition must exist before the loop. It is tested whenever the loop is entered, so `Freeze` it if it may have
/// unspecified bits.
pub fn version(
    graph: &mut Graph,
    context: &mut PassContext,
    body: &Loop,
    condition: Node,
) -> Result<Version, Declined> {
    check(graph, body, condition)?;
    permit(context, "versioned loops")?;
    Ok(make_version(graph, body, condition))
}

/// Takes a `Cond` on an invariant out of the loop: the original keeps only its true edge, and a copy only its false one.
pub fn unswitch(
    graph: &mut Graph,
    context: &mut PassContext,
    body: &Loop,
    cond: Node,
) -> Result<Version, Declined> {
    let branch = graph.block(cond).and_then(|block| CondBranch::ending(graph, block));
    let branch =
        branch.filter(|branch| branch.cond == cond && body.holds(graph, cond)).ok_or(Declined::UnfitNode)?;
    check(graph, body, branch.condition)?;
    permit(context, "unswitched loops")?;

    // A condition that the loop might never have tested may have unspecified bits.
    let is_certain = body.is_certain_to_finish(graph, graph.block_of(cond));
    let condition = if is_certain { branch.condition } else { graph.unary(Op::Freeze, branch.condition) };
    let version = make_version(graph, body, condition);
    graph.set_op(version.guard, graph.op(cond).clone(), graph.mode(cond));
    graph.set_location(version.guard, graph.location(cond));
    decide(graph, branch.edge(true));
    decide(graph, version.copy.image(0, branch.edge(false)));
    Ok(version)
}

fn check(graph: &Graph, body: &Loop, condition: Node) -> Result<(), Declined> {
    if !body.is_invariant(graph, condition) {
        return Err(Declined::NotInvariant);
    }
    body.check_copying(graph)
}

fn make_version(graph: &mut Graph, body: &Loop, condition: Node) -> Version {
    let copy = Iterations::new(graph, body, 1);
    let guard = copy.enter_unless(graph, 0, body.entry(), condition);
    copy.repair_ssa(graph);
    Version { copy, guard }
}

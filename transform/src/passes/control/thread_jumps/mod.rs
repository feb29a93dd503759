//! Jump threading: an edge that decides the branch of the block that it enters goes round that block.
//!
//! ```text
//! if (x < 0) code = -1; else code = x;          if (x < 0) { log(-1); goto failed; }
//! log(code);                               =>   else       { log(x);  goto fine;   }
//! if (code == -1) goto failed; else goto fine;
//! ```
//!
//! One edge into the join brings the constant -1, and on the other the first branch has shown that `x` is not
//! negative. Each gets a copy of the join without its branch, which is called a detour here.
//!
//! All decisions are taken on the untouched graph ([`decisions`]). The [`detour`]s are then built from the last
//! block to the first, so that a new edge simply joins the detour of the exit that it stands for, and one repair
//! of SSA form serves them all. Loop headers are left alone, as a way round one would make its loop irreducible.

mod decisions;
mod detour;

use std::cell::LazyCell;

use firth_analysis::{AdvisedRanges, Cfg, Dominators, EdgeFacts};
use firth_irgraph::{Graph, Node, Scalar, Use};

use self::decisions::{add_branch_copies, decided_detours, fold_through_phis, tests_own_result};
use self::detour::Detour;
use crate::toolkit::branches::{branch, is_empty, remove_unreachable_blocks};
use crate::toolkit::copying::{is_choice, may_be_copied, splits_a_choice};
use crate::toolkit::operands::selector;
use crate::{CostModel, GraphPass, PassContext, PassError};

crate::parameters! {
    /// The pass `thread-jumps`.
    pub(crate) struct ThreadJumps {
        /// The most instructions that the copies of one block may add. Each detour saves about three.
        max_growth: u32 = 5;
        /// The most pinned nodes, `Proj`s included, in a block that is copied.
        max_nodes: usize = 24;
        /// The most edges into or out of a block that is copied. Each copy takes time for them all.
        max_edges: usize = 64;
        /// How many uses the expressions on a block's values may have. The repair builds an expression again for each
        /// block that uses it, which is quadratic for a long running sum.
        max_expression_uses: usize = 128;
        /// How many operations deep a condition is folded.
        max_depth: u32 = 3, within 0..=8;
        /// The most rounds. Each shows the constants that the next can use, and few functions have work for a third.
        max_rounds: usize = 2, within 0..=100;
    }
}

impl GraphPass for ThreadJumps {
    fn name(&self) -> &str {
        "thread-jumps"
    }

    fn description(&self) -> &str {
        "Leads an edge round a small block whose branch it decides"
    }

    fn run(&self, graph: &mut Graph, context: &mut PassContext) -> Result<bool, PassError> {
        let before = graph.stamp();
        remove_unreachable_blocks(graph, context);
        for _ in 0..self.max_rounds {
            let detours = plan(graph, context, self);
            if !detour::build_all(graph, &detours, context) {
                break;
            }
        }
        Ok(graph.stamp() != before)
    }
}

/// The part that `simplify-cfg` does: only empty blocks, and only by the constants of their `Phi`s. Its limits are
/// the defaults.
pub(super) fn thread_empty_blocks(graph: &mut Graph, context: &mut PassContext) {
    let limits = &ThreadJumps::default();
    let cfg = context.analysis::<Cfg>(graph);
    let mut detours = Vec::new();
    for (block, branch) in branching_joins(graph, &cfg).filter(|&(block, _)| is_empty(graph, block)) {
        let selector = selector(graph, branch);
        let found = decided_detours(graph, branch, |entry| {
            fold_through_phis(graph, selector, entry, limits.max_depth)
        });
        if !found.is_empty() && can_rebuild_expressions(graph, block, limits.max_expression_uses) {
            detours.extend(found);
        }
    }
    detour::build_all(graph, &detours, context);
}

/// The detours that are worth their copies, those of later blocks first.
fn plan(graph: &Graph, context: &PassContext, limits: &ThreadJumps) -> Vec<Detour> {
    let cfg = context.analysis::<Cfg>(graph);
    let dominators = LazyCell::new(|| context.analysis::<Dominators>(graph));
    let advised = LazyCell::new(|| context.analysis::<AdvisedRanges>(graph));
    let mut detours = Vec::new();
    for (block, branch) in branching_joins(graph, &cfg) {
        if tests_own_result(graph, branch, limits.max_depth) {
            continue;
        }
        let Some(size) = copied_size(graph, context.costs(), block, limits) else { continue };
        let selector = selector(graph, branch);
        let value_after = |entry: Use| {
            if let Some(value) = fold_through_phis(graph, selector, entry, limits.max_depth) {
                return Some(value);
            }
            let facts = EdgeFacts::new(context.declarations(), graph, &cfg, &dominators, entry)?
                .with_advice(&advised);
            Some(Scalar::from_bits(graph.mode(selector), facts.range(selector).as_const()?))
        };
        // A large block can only be replaced as a whole, which one undecided edge rules out.
        if size > limits.max_growth && value_after(Use { user: block, position: 0 }).is_none() {
            continue;
        }
        let mut found = decided_detours(graph, branch, value_after);
        if size == 0 {
            add_branch_copies(graph, branch, &mut found, limits.max_edges);
        }
        if !found.is_empty()
            && added_copies(graph, block, &found).saturating_mul(size) <= limits.max_growth
            && can_rebuild_expressions(graph, block, limits.max_expression_uses)
        {
            detours.extend(found);
        }
    }
    detours
}

/// How many more versions of the block there will be. The original stays only if some edge still enters it.
fn added_copies(graph: &Graph, block: Node, detours: &[Detour]) -> u32 {
    let threaded_edges: usize = detours.iter().map(|detour| detour.edges.len()).sum();
    let copies = detours.len() as u32;
    if threaded_edges == graph.inputs(block).len() { copies - 1 } else { copies }
}

/// Each join that ends in a branch and heads no loop, with that branch, from the last to the first.
fn branching_joins<'a>(graph: &'a Graph, cfg: &'a Cfg) -> impl Iterator<Item = (Node, Node)> + 'a {
    let joins = cfg.ids().rev().filter(|&id| super::is_forward_join(cfg, id)).map(|id| cfg.node(id));
    joins.filter_map(|block| Some((block, branch(graph, block)?)))
}

/// The instructions in a copy of the block without its branch, if it may be copied.
fn copied_size(graph: &Graph, costs: CostModel, block: Node, limits: &ThreadJumps) -> Option<u32> {
    if is_empty(graph, block) {
        return Some(0);
    }
    let is_operation =
        |&node: &Node| !graph.opcode(node).is_floating() && !graph.opcode(node).is_terminator();
    let mut size = 0;
    for (count, node) in graph.body(block).filter(is_operation).enumerate() {
        if !may_be_copied(graph.op(node)) || count == limits.max_nodes {
            return None;
        }
        size += costs.size(graph, node);
        for &input in graph.inputs(node) {
            if graph.opcode(input).is_floating() {
                size += costs.size(graph, input);
            }
        }
    }
    let has_few_edges =
        graph.inputs(block).len() <= limits.max_edges && graph.exits(block).nth(limits.max_edges).is_none();
    has_few_edges.then_some(size)
}

/// Whether the expressions on the block's values are few enough to be built again, and keep their meaning then.
fn can_rebuild_expressions(graph: &Graph, block: Node, max_uses: usize) -> bool {
    let is_floating = |&node: &Node| graph.opcode(node).is_floating();
    let mut pending: Vec<Node> =
        graph.members(block).flat_map(|value| graph.users(value)).filter(is_floating).collect();
    let mut uses = 0;
    let mut has_choice = false;
    while let Some(expression) = pending.pop() {
        has_choice |= is_choice(graph, expression);
        for user in graph.users(expression) {
            uses += 1;
            if uses > max_uses {
                return false;
            }
            if is_floating(&user) {
                pending.push(user);
            }
        }
    }
    !has_choice || !splits_a_choice(graph, &[block])
}

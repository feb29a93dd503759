//! Jump threading: an edge that decides the branch of the block that it enters goes round that block.
//!
//! All decisions are taken on the untouched graph ([`knowledge`]). The [`detour`]s are then built from the last
//! block to the first, so that a new edge simply joins the detour of the exit that it stands for, and one repair
//! of SSA form serves them all. Loop headers are left alone, as a way round one would make its loop irreducible.

mod detour;
mod knowledge;

use std::cell::LazyCell;

use firth_analysis::{Cfg, Dominators};
use firth_irgraph::{Graph, Mode, Node, Op, Opcode, Output, Scalar, Use};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use self::detour::Detour;
use self::knowledge::Knowledge;
use crate::toolkit::branches::{branch, is_empty, is_phi_of};
use crate::toolkit::copying::{instructions, may_be_copied};
use crate::{GraphPass, PassContext, PassError};

/// The most instructions that the copies of one block may add. Each detour saves about three.
const MAX_GROWTH: u32 = 5;
/// The most pinned nodes, `Proj`s included, in a block that is copied.
const MAX_NODES: usize = 24;
/// The most edges into or out of a block that is copied. Each copy takes time for them all.
const MAX_EDGES: usize = 64;
/// How many uses the expressions on a block's values may have. The repair builds an expression again for each
/// block that uses it, which is quadratic for a long running sum.
const MAX_EXPRESSION_USES: usize = 128;
/// A round shows the constants that the next can use. Few functions have work for a third.
const MAX_ROUNDS: usize = 2;

/// The pass `thread-jumps`.
pub(crate) struct ThreadJumps;

impl GraphPass for ThreadJumps {
    fn name(&self) -> &str {
        "thread-jumps"
    }

    fn description(&self) -> &str {
        "Leads an edge round a small block whose branch it decides"
    }

    fn run(&self, graph: &mut Graph, context: &mut PassContext) -> Result<bool, PassError> {
        let before = graph.stamp();
        graph.remove_unreachable_blocks();
        for _ in 0..MAX_ROUNDS {
            let detours = plan_with_copies(graph, context);
            if !detour::build_all(graph, &detours, context) {
                break;
            }
        }
        Ok(graph.stamp() != before)
    }
}

/// The part that `simplify-cfg` does: only empty blocks, and only by the constants of their `Phi`s.
pub(super) fn thread_empty_blocks(graph: &mut Graph, context: &mut PassContext) {
    let cfg = context.analysis::<Cfg>(graph);
    let mut detours = Vec::new();
    for (block, branch) in branching_joins(graph, &cfg).filter(|&(block, _)| is_empty(graph, block)) {
        let selector = graph.input(branch, 0);
        let found = decided(graph, branch, |entry| Knowledge::of_phis(graph, entry).value(selector));
        if !found.is_empty() && has_small_expressions(graph, block) {
            detours.extend(found);
        }
    }
    detour::build_all(graph, &detours, context);
}

fn plan_with_copies(graph: &Graph, context: &PassContext) -> Vec<Detour> {
    let (cfg, dominators) =
        (context.analysis::<Cfg>(graph), LazyCell::new(|| context.analysis::<Dominators>(graph)));
    let mut detours = Vec::new();
    for (block, branch) in branching_joins(graph, &cfg) {
        let Some(size) = copied_size(graph, block) else { continue };
        let mut found = decided(graph, branch, |entry| {
            Knowledge::of_path(graph, context.declarations(), &cfg, &dominators, entry)
                .value(graph.input(branch, 0))
        });
        if size == 0 {
            add_own_tests(graph, branch, &mut found);
        }
        // The original stays only if some edge still enters it.
        let led_round: usize = found.iter().map(|detour| detour.edges.len()).sum();
        let copies = if led_round == graph.inputs(block).len() { found.len() - 1 } else { found.len() };
        if !found.is_empty() && copies as u32 * size <= MAX_GROWTH && has_small_expressions(graph, block) {
            detours.extend(found);
        }
    }
    detours
}

/// Each join that ends in a branch and heads no loop, with that branch, from the last to the first.
fn branching_joins<'a>(graph: &'a Graph, cfg: &'a Cfg) -> impl Iterator<Item = (Node, Node)> + 'a {
    cfg.ids()
        .rev()
        .filter(|&id| cfg.predecessors(id).len() > 1 && cfg.predecessors(id).iter().all(|&from| from < id))
        .filter_map(|id| Some((cfg.node(id), branch(graph, cfg.node(id))?)))
}

/// The instructions in a copy of the block without its branch, if it may be copied.
fn copied_size(graph: &Graph, block: Node) -> Option<u32> {
    if is_empty(graph, block) {
        return Some(0);
    }
    let is_pinned = |&node: &Node| !graph.opcode(node).is_floating() && !graph.opcode(node).is_terminator();
    let mut size = 0;
    for (count, node) in graph.body(block).filter(is_pinned).enumerate() {
        if !may_be_copied(graph.op(node)) || count == MAX_NODES {
            return None;
        }
        let operands = graph.inputs(node).iter().filter(|&&input| graph.opcode(input).is_floating());
        size += instructions(graph, node) + operands.map(|&input| instructions(graph, input)).sum::<u32>();
    }
    (graph.inputs(block).len() <= MAX_EDGES && graph.exits(block).nth(MAX_EDGES).is_none()).then_some(size)
}

fn has_small_expressions(graph: &Graph, block: Node) -> bool {
    let is_floating = |&node: &Node| graph.opcode(node).is_floating();
    let mut pending: Vec<Node> =
        graph.members(block).flat_map(|value| graph.users(value)).filter(is_floating).collect();
    let mut uses = 0;
    while let Some(expression) = pending.pop() {
        for user in graph.users(expression) {
            uses += 1;
            if uses > MAX_EXPRESSION_USES {
                return false;
            }
            pending.extend(Some(user).filter(is_floating));
        }
    }
    true
}

/// A detour for each exit that some edges decide for. `selected` gives the branch's operand after an edge.
fn decided(graph: &Graph, branch: Node, selected: impl Fn(Use) -> Option<Scalar>) -> Vec<Detour> {
    let block = graph.block_of(branch);
    let edges = graph.inputs(block).iter().enumerate();
    let mut values = edges
        .filter_map(|(position, &edge)| Some((selected(Use { user: block, position })?, edge)))
        .peekable();
    if values.peek().is_none() {
        return Vec::new();
    }
    let exits: FxHashMap<Output, Node> = graph.projs(branch).collect();
    let targets: Option<FxHashMap<&Scalar, u32>> = match graph.op(branch) {
        Op::Switch(table) => Some(table.cases.iter().map(|(value, target)| (value, *target)).collect()),
        _ => None,
    };
    let output = |value: Scalar| match &targets {
        Some(targets) => Output::Target(targets.get(&value).copied().unwrap_or(0)),
        None if value.is_zero() => Output::False,
        None => Output::True,
    };
    let mut pairs: Vec<(Node, Node)> =
        values.filter_map(|(value, edge)| Some((*exits.get(&output(value))?, edge))).collect();
    pairs.sort_by_key(|&(exit, _)| graph.number(exit));
    let detour = |group: &[(Node, Node)]| Detour {
        block,
        edges: group.iter().map(|&(_, edge)| edge).collect(),
        exit: Some(group[0].0),
    };
    pairs.chunk_by(|a, b| a.0 == b.0).map(detour).collect()
}

/// Gives a copy of the branch to each other edge that brings the outcome of a comparison for it alone. That
/// outcome then needs no register.
fn add_own_tests(graph: &Graph, branch: Node, detours: &mut Vec<Detour>) {
    let block = graph.block_of(branch);
    let Some(phi) = tested_phi(graph, branch).filter(|&phi| graph.inputs(phi).len() <= MAX_EDGES) else {
        return;
    };
    let is_outcome = |value: Node| match graph.op(value) {
        Op::ZExt => graph.mode(graph.input(value, 0)) == Mode::I1,
        op => matches!(op, Op::Cmp(_)),
    };
    let is_open = |(edge, _): &(&Node, &Node)| detours.iter().all(|detour| !detour.edges.contains(edge));
    let open: SmallVec<[_; 4]> = graph.inputs(block).iter().zip(graph.inputs(phi)).filter(is_open).collect();
    // One edge can keep the original.
    let own = open.iter().filter(|(_, value)| is_outcome(**value)).take(open.len().saturating_sub(1));
    detours.extend(own.map(|&(&edge, _)| Detour { block, edges: smallvec::smallvec![edge], exit: None }));
}

/// The `Phi` of its own block that a `Cond` tests, if nothing else uses that.
fn tested_phi(graph: &Graph, branch: Node) -> Option<Node> {
    let condition = graph.input(branch, 0);
    let (phi, user) = match graph.op(condition) {
        Op::Cmp(_) if graph.as_const(graph.input(condition, 1)).is_some() => {
            (graph.input(condition, 0), condition)
        }
        _ => (condition, branch),
    };
    let is_tested = graph.opcode(branch) == Opcode::Cond && is_phi_of(graph, phi, graph.block_of(branch));
    (is_tested && graph.only_user(phi) == Some(user)).then_some(phi)
}

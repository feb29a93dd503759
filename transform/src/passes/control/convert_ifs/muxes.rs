//! A diamond or triangle without pinned nodes, as a `Mux` (a select) for each `Phi`.
//!
//! ```text
//! if (a < b) least = a; else least = b;        =>        least = Mux(a < b, a, b);
//! ```
//!
//! The operands of a `Mux` are computed on both paths, while a back end can make a short arm conditional. So a
//! branch is converted only if the values are available anyway, or for an absolute value or a clamp. The arm that is not chosen
//! may be unspecified, as a `Mux` ignores it.

use firth_irgraph::{Graph, Node, Op, Opcode, Relation, Sign, Use, ops};
use smallvec::SmallVec;

use super::private_block;
use crate::toolkit::branches::{CondBranch, entry, remove_edge};
use crate::{Clamp, CostModel, PassContext};

/// One of the two ways from the branch to the join.
#[derive(Clone, Copy)]
struct Arm {
    /// Where it enters the join.
    entry: Use,
    /// The bare block of its own that it passes. The short side of a triangle has none.
    block: Option<Node>,
}

impl Arm {
    fn along(graph: &Graph, edge: Node) -> Self {
        let block = private_block(graph, edge);
        match block.and_then(|block| graph.exits(block).next()) {
            Some(jump) if graph.opcode(jump) == Opcode::Jmp => Self { entry: entry(graph, jump), block },
            _ => Self { entry: entry(graph, edge), block: None },
        }
    }

    /// What it brings to a `Phi` of the join.
    fn value(self, graph: &Graph, phi: Node) -> Node {
        graph.input(phi, self.entry.position)
    }
}

struct Diamond {
    branch: CondBranch,
    if_true: Arm,
    if_false: Arm,
    join: Node,
}

pub(super) fn convert(graph: &mut Graph, block: Node, context: &mut PassContext, predictable_from: f64) {
    if let Some(diamond) = Diamond::below(graph, block)
        && diamond.is_profitable(graph, context.costs(), predictable_from)
        && context.permit("branches")
    {
        diamond.flatten(graph, block);
    }
}

impl Diamond {
    fn below(graph: &Graph, block: Node) -> Option<Self> {
        let branch = CondBranch::ending(graph, block)?;
        let if_true = Arm::along(graph, branch.edge(true));
        let if_false = Arm::along(graph, branch.edge(false));
        let join = if_true.entry.user;
        (if_false.entry.user == join).then_some(Self { branch, if_true, if_false, join })
    }

    /// Whether the conditional moves cost no more than the branch.
    fn is_profitable(&self, graph: &Graph, costs: CostModel, predictable_from: f64) -> bool {
        let mut cost = 0;
        for phi in graph.phis(self.join) {
            let (first, second) = (self.if_true.value(graph, phi), self.if_false.value(graph, phi));
            if first == second {
                continue;
            }
            let are_cheap = (self.is_cheap(graph, costs, first, second)
                && self.is_cheap(graph, costs, second, first))
                || is_part_of_clamp(graph, [self.branch.condition, first, second]);
            if !graph.mode(phi).is_scalar() || !are_cheap {
                return false;
            }
            cost += costs.select(graph.mode(phi));
        }
        cost <= costs.branch(self.branch.is_predictable(graph, predictable_from))
    }

    /// Whether it costs next to nothing to have a value on the path that chooses the other.
    fn is_cheap(&self, graph: &Graph, costs: CostModel, value: Node, other: Node) -> bool {
        match graph.as_const(value) {
            // In a larger join, a constant may yet decide a branch on its edge.
            Some(constant) => graph.inputs(self.join).len() == 2 && costs.is_cheap_constant(constant),
            None => is_available(graph, self.branch.condition, value) || is_negation_of(graph, value, other),
        }
    }

    /// Makes the true arm the only one, and has it bring the `Mux`es.
    fn flatten(self, graph: &mut Graph, head: Node) {
        let Self { branch, if_true, if_false, join } = self;
        graph.set_current_location(graph.location(branch.cond));
        let phis: SmallVec<[Node; 8]> = graph.phis(join).collect();
        for &phi in &phis {
            let value =
                select(graph, branch.condition, if_true.value(graph, phi), if_false.value(graph, phi));
            graph.set_input(phi, if_true.entry.position, value);
        }
        graph.set_current_location(None);

        graph.make_unconditional(branch.edge(true));
        if let Some(block) = if_false.block {
            remove_edge(graph, graph.input(join, if_false.entry.position));
            graph.replace(block, head);
        }
        if let Some(block) = if_true.block {
            graph.merge_into_predecessor(block);
        }
        for phi in phis {
            if let &[only_value] = graph.inputs(phi) {
                graph.replace(phi, only_value);
            }
        }
    }
}

/// Whether a value has been computed by the time that the condition has.
fn is_available(graph: &Graph, condition: Node, value: Node) -> bool {
    let is_compared = matches!(graph.op(condition), Op::Cmp(_)) && graph.inputs(condition).contains(&value);
    is_compared || !graph.opcode(value).is_floating()
}

/// Whether a `Mux` with these inputs is a clamp, or chooses the bound of one by a sign: `x < 0 ? 0 : 255`. A target may
/// saturate in one instruction.
fn is_part_of_clamp(graph: &Graph, inputs @ [condition, if_true, if_false]: [Node; 3]) -> bool {
    let Some(ops::Cmp { relation, right, .. }) = graph.view(condition) else { return false };
    let bounds = match (relation, graph.as_i64(right)) {
        (Relation::SLT, Some(0)) => [if_true, if_false],
        (Relation::SGT, Some(-1)) | (Relation::SGE, Some(0)) => [if_false, if_true],
        _ => return Clamp::of(graph, inputs).is_some(),
    };
    match bounds.map(|bound| graph.as_i64(bound)) {
        [Some(0), Some(greatest @ 2..)] => greatest.count_ones() == greatest.trailing_ones(),
        _ => Clamp::of(graph, inputs).is_some(),
    }
}

fn is_negation_of(graph: &Graph, value: Node, other: Node) -> bool {
    match (graph.op(value), graph.inputs(value)) {
        (Op::Neg | Op::FNeg, &[operand]) => operand == other,
        (Op::Sub, &[zero, operand]) => operand == other && graph.as_i64(zero) == Some(0),
        _ => false,
    }
}

/// One of two values: the condition itself if they are 1 and 0.
fn select(graph: &mut Graph, condition: Node, if_true: Node, if_false: Node) -> Node {
    if if_true == if_false {
        return if_true;
    }
    let mode = graph.mode(if_true);
    let truth = match (graph.as_const(if_true), graph.as_const(if_false)) {
        (Some(yes), Some(no)) if mode.is_int() && yes.is_one() && no.is_zero() => condition,
        (Some(yes), Some(no)) if mode.is_int() && yes.is_zero() && no.is_one() => {
            graph.unary(Op::Not, condition)
        }
        _ => return graph.mux(condition, if_true, if_false),
    };
    graph.resize(truth, mode, Sign::Unsigned)
}

//! A diamond or triangle without pinned nodes, as a `Mux` (a select) for each `Phi`.
//!
//! ```text
//! if (a < b) least = a; else least = b;        =>        least = Mux(a < b, a, b);
//! ```
//!
//! The operands of a `Mux` are computed on both paths. That is free if the values are available anyway, and next to free
//! for an absolute value or a clamp. Where the back end can make a short arm conditional, only those are converted.
//! Elsewhere a few more instructions are *speculated*, since a mispredicted branch costs far more. The arm that is not
//! chosen may be unspecified, as a `Mux` ignores it.

use firth_irgraph::{Graph, Mode, Node, Op, Opcode, Relation, Sign, Use, ops};
use smallvec::SmallVec;

use super::{ConvertIfs, private_block};
use crate::toolkit::branches::{CondBranch, entry, remove_edge};
use crate::{Clamp, CostModel, PassContext};

/// For each instruction that may be speculated, so many nodes are looked at: itself, its operands, and a free conversion.
const NODES_PER_INSTRUCTION: usize = 4;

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

pub(super) fn convert(graph: &mut Graph, block: Node, context: &mut PassContext, pass: &ConvertIfs) {
    let Some(diamond) = Diamond::below(graph, block) else { return };
    let costs = context.costs();
    let is_predictable = diamond.branch.is_predictable(graph, pass.predictable_from);
    let budget =
        if is_predictable { 0 } else { costs.target().costs.speculation * pass.speculation_share / 100 };
    let is_profitable =
        diamond.is_free(graph, costs, is_predictable) || diamond.can_speculate(graph, costs, budget);
    if is_profitable && context.permit("branches") {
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

    /// The mode of each `Phi` that needs a `Mux`, with what the true arm and the false one bring to it.
    fn choices(&self, graph: &Graph) -> impl Iterator<Item = (Mode, [Node; 2])> {
        graph.phis(self.join).filter_map(|phi| {
            let values = [self.if_true.value(graph, phi), self.if_false.value(graph, phi)];
            (values[0] != values[1]).then(|| (graph.mode(phi), values))
        })
    }

    /// Whether further edges enter the join. A constant may then yet decide a branch on its edge.
    fn shares_join(&self, graph: &Graph) -> bool {
        graph.inputs(self.join).len() > 2
    }

    /// Whether the conditional moves cost no more than the branch.
    fn is_free(&self, graph: &Graph, costs: CostModel, is_predictable: bool) -> bool {
        let mut cost = 0;
        for (mode, [first, second]) in self.choices(graph) {
            let are_cheap = (self.is_cheap(graph, costs, first, second)
                && self.is_cheap(graph, costs, second, first))
                || is_part_of_clamp(graph, [self.branch.condition, first, second]);
            if !mode.is_scalar() || !are_cheap {
                return false;
            }
            cost += costs.select(mode);
        }
        cost <= costs.branch(is_predictable)
    }

    /// Whether both arms and the conditional moves take at most so many instructions.
    fn can_speculate(&self, graph: &Graph, costs: CostModel, budget: u32) -> bool {
        let condition = self.branch.condition;
        let mut cost = 0;
        let mut needed = SmallVec::<[Node; 16]>::new();
        for (mode, values) in self.choices(graph) {
            let may_decide = self.shares_join(graph) && values.iter().any(|&it| graph.as_const(it).is_some());
            if may_decide || !can_choose_without_branch(graph, condition, mode) {
                return false;
            }
            cost += costs.select(mode);
            needed.extend(values);
        }

        // The list grows by the operands of what is in it. Its length is bounded, since some operations cost nothing.
        let mut next = 0;
        while let Some(&node) = needed.get(next)
            && cost <= budget
            && next < NODES_PER_INSTRUCTION * budget as usize
        {
            if !needed[..next].contains(&node) && !is_available(graph, condition, node) {
                cost += costs.time(graph, node);
                needed.extend_from_slice(graph.inputs(node));
            }
            next += 1;
        }
        next == needed.len() && cost <= budget
    }

    /// Whether it costs next to nothing to have a value on the path that chooses the other.
    fn is_cheap(&self, graph: &Graph, costs: CostModel, value: Node, other: Node) -> bool {
        match graph.as_const(value) {
            Some(constant) => !self.shares_join(graph) && costs.is_cheap_constant(constant),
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

/// A float is chosen by a mask, which only a comparison of such floats makes.
fn can_choose_without_branch(graph: &Graph, condition: Node, mode: Mode) -> bool {
    let compares_alike =
        matches!(graph.op(condition), Op::Cmp(_)) && graph.mode(graph.input(condition, 0)) == mode;
    mode.is_scalar() && (!mode.is_float() || compares_alike)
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

//! Loop-invariant code motion (LICM) for floating nodes, within a budget of registers.
//!
//! A hoisted value saves its instructions in each iteration, but takes a register throughout each loop that it left.
//! Hoisting everything would spill, and a reload costs as much as most expressions do. So each loop has a budget, and a
//! node leaves it only while that lasts. There are two exceptions:
//!
//! - A node that is the only user of a pinned value takes over that value's register, and is not charged.
//! - An expression that costs more to compute than to reload leaves whatever the budget, as even a spill is a gain.

use firth_analysis::{BlockId, Dominators, Frequencies, LoopId, Loops};
use firth_irgraph::{Graph, Node, NodeMap, Op};

use super::PlaceCode;
use crate::toolkit::operands::constant_operand;
use crate::{CostModel, RegisterKind, RegisterNeed};

/// What holds of a node together with the floating operands that only it uses.
#[derive(Clone, Copy, Default)]
struct Expression {
    /// The time that it takes. It saturates, since it is only compared with that of a reload.
    cost: u8,
    /// Whether it is the only user of a pinned value, which need not stay live beyond it.
    frees_a_register: bool,
}

/// The registers that a loop has left for hoisted values.
#[derive(Clone, Copy)]
struct Budget {
    general: u32,
    float: u32,
}

impl Budget {
    fn covers(self, need: RegisterNeed) -> bool {
        match need.kind {
            RegisterKind::General => need.count <= self.general,
            RegisterKind::Float => need.count <= self.float,
        }
    }

    fn spend(&mut self, need: RegisterNeed) {
        let left = match need.kind {
            RegisterKind::General => &mut self.general,
            RegisterKind::Float => &mut self.float,
        };
        *left = left.saturating_sub(need.count);
    }
}

pub(super) struct Hoisting<'a> {
    costs: CostModel,
    dominators: &'a Dominators,
    loops: &'a Loops,
    frequencies: &'a Frequencies,
    expressions: NodeMap<Expression>,
    /// One for each loop.
    budgets: Vec<Budget>,
    max_loops_left: usize,
    pub(super) hoisted: u64,
}

/// Whether further constant offsets are counted from the address.
fn is_base(graph: &Graph, address: Node) -> bool {
    let first_user = graph.users(address).next();
    first_user.is_some_and(|user| *graph.op(user) == Op::Offset && constant_operand(graph, user).is_some())
}

/// Whether a target gets the node for nothing beside its user, or would compute it there again.
fn stays_with_users(graph: &Graph, costs: CostModel, node: Node) -> bool {
    match (graph.op(node), graph.inputs(node)) {
        // A branch reads the flags, which cannot be kept through a loop.
        (Op::Cmp(_), _) => true,
        // A constant becomes an access's displacement, unless it is a far one that nearer ones are counted from.
        (Op::Offset, &[_base, offset]) => graph.as_i64(offset).is_some_and(|bytes| {
            bytes.unsigned_abs() <= costs.target().addressing.near_displacement || !is_base(graph, node)
        }),
        (op, _) => costs.is_free(op),
    }
}

fn expressions(graph: &Graph, costs: CostModel, order: &[Node]) -> NodeMap<Expression> {
    let mut expressions = NodeMap::<Expression>::new(graph);
    for &node in order {
        let own_cost = u8::try_from(costs.time(graph, node)).unwrap_or(u8::MAX);
        let mut whole = Expression { cost: own_cost, frees_a_register: false };
        for &input in graph.inputs(node).iter().filter(|&&input| graph.only_user(input).is_some()) {
            let is_pinned_value = matches!(graph.op(input), Op::Phi | Op::Proj(_));
            whole.cost = whole.cost.saturating_add(expressions[input].cost);
            whole.frees_a_register |= is_pinned_value || expressions[input].frees_a_register;
        }
        expressions[node] = whole;
    }
    expressions
}

/// The loops round a block that a node may leave, from the inside out.
fn enclosing_loops(loops: &Loops, block: BlockId, most: usize) -> impl Iterator<Item = LoopId> {
    std::iter::successors(loops.innermost(block), |&inner| loops.parent(inner)).take(most)
}

impl<'a> Hoisting<'a> {
    /// `order` has the floating nodes, each after its inputs.
    pub(super) fn new(
        graph: &Graph,
        order: &[Node],
        costs: CostModel,
        dominators: &'a Dominators,
        loops: &'a Loops,
        frequencies: &'a Frequencies,
        options: &PlaceCode,
    ) -> Self {
        let &PlaceCode { hoisting_budget: registers, max_loops_left, .. } = options;
        let expressions =
            if loops.is_empty() { NodeMap::default() } else { expressions(graph, costs, order) };
        let budgets = vec![Budget { general: registers, float: registers }; loops.len()];
        Self { costs, dominators, loops, frequencies, expressions, budgets, max_loops_left, hoisted: 0 }
    }

    /// The registers that hoisting the node takes.
    fn charge(&self, graph: &Graph, node: Node) -> RegisterNeed {
        let mut need = self.costs.registers(graph.mode(node));
        if self.expressions[node].frees_a_register {
            need.count = 0;
        }
        need
    }

    /// The least frequent of `latest` and the blocks just before its loops, up to `earliest`.
    pub(super) fn best_block(
        &self,
        graph: &Graph,
        node: Node,
        earliest: BlockId,
        latest: BlockId,
    ) -> BlockId {
        if self.loops.innermost(latest).is_none() || stays_with_users(graph, self.costs, node) {
            return latest;
        }
        let charge = self.charge(graph, node);
        let is_worth_a_spill = u32::from(self.expressions[node].cost) > self.costs.reload();
        let mut best = latest;
        for id in enclosing_loops(self.loops, latest, self.max_loops_left) {
            let before =
                self.dominators.immediate(self.loops.header(id)).expect("the start block heads no loop");
            // A loop with several entries may be reached without passing what dominates its header.
            let before = self.dominators.common(before, latest);
            let is_affordable = is_worth_a_spill || self.budgets[id.index()].covers(charge);
            if !is_affordable || !self.dominators.dominates(earliest, before) {
                break;
            }
            if self.frequencies.block(before) < self.frequencies.block(best) {
                best = before;
            }
        }
        best
    }

    /// Charges the loops that a node, or a copy of it, leaves on its way from `latest` to `block`.
    pub(super) fn commit(&mut self, graph: &Graph, node: Node, latest: BlockId, block: BlockId) {
        if block == latest {
            return;
        }
        let charge = self.charge(graph, node);
        for id in enclosing_loops(self.loops, latest, self.max_loops_left) {
            if self.loops.contains(id, block) {
                break;
            }
            self.budgets[id.index()].spend(charge);
        }
        self.hoisted += 1;
    }
}

//! Moving nodes out of loops, within a budget of registers.
//!
//! A hoisted value takes a register throughout each loop that it left. That is charged to those loops, unless
//! it frees an operand's register in turn. A value that is dearer to compute than to reload leaves regardless.

use firth_analysis::{BlockId, Dominators, Frequencies, Loops};
use firth_irgraph::{Graph, Mode, Node, NodeMap, Op};

const WORD_BITS: u16 = 32;

/// The number of instructions that a reload from the frame is worth.
const RELOAD_COST: u8 = 2;
/// Any addressing mode is taken to hold an offset below this.
const NEAR: i64 = 256;
/// A node leaves at most so many loops, which bounds its time in a very deep nest.
const MAX_LOOPS_LEFT: usize = 16;

/// What holds of a node together with the floating operands that only it uses.
#[derive(Clone, Copy, Default)]
struct Expression {
    /// A rough count of instructions.
    cost: u8,
    /// Whether it is the only user of a pinned value, which need not stay live beyond it.
    frees_a_register: bool,
}

pub(super) struct Hoisting<'a> {
    dominators: &'a Dominators,
    loops: &'a Loops,
    frequencies: &'a Frequencies,
    expressions: NodeMap<Expression>,
    /// The integer and the float registers that each loop has left.
    budgets: Vec<[u32; 2]>,
    pub(super) hoisted: u64,
}

/// Whether the node only regroups words or elements, for which no code is needed.
fn is_glue(op: &Op) -> bool {
    matches!(
        op,
        Op::Concat | Op::High | Op::Trunc | Op::Compose | Op::Extract(_) | Op::PtrToInt | Op::IntToPtr
    )
}

/// Whether further constant offsets are counted from the address.
fn is_base(graph: &Graph, address: Node) -> bool {
    graph
        .users(address)
        .next()
        .is_some_and(|user| *graph.op(user) == Op::Offset && graph.as_const(graph.input(user, 1)).is_some())
}

/// Whether a target gets the node for nothing beside its user, or would compute it there again.
fn stays_with_users(graph: &Graph, node: Node) -> bool {
    match graph.op(node) {
        Op::Cmp(_) => true,
        Op::Offset => graph
            .as_i64(graph.input(node, 1))
            .is_some_and(|offset| offset.abs() < NEAR || !is_base(graph, node)),
        op => is_glue(op),
    }
}

fn own_cost(graph: &Graph, node: Node) -> u8 {
    match graph.op(node) {
        op if is_glue(op) || graph.inputs(node).is_empty() => 0,
        Op::FDiv | Op::Math(_) | Op::IntToFloat(_) | Op::FloatToInt(_) => RELOAD_COST + 1,
        _ => register_need(graph.mode(node)).1 as u8,
    }
}

/// The class of a value's registers, and their number.
fn register_need(mode: Mode) -> (usize, u32) {
    match mode {
        Mode::Int(bits) => (0, bits.div_ceil(WORD_BITS).into()),
        _ => (usize::from(mode.is_float()), 1),
    }
}

fn expressions(graph: &Graph, order: &[Node]) -> NodeMap<Expression> {
    let mut expressions = NodeMap::<Expression>::new(graph);
    for &node in order {
        let mut whole = Expression { cost: own_cost(graph, node), frees_a_register: false };
        for &input in graph.inputs(node).iter().filter(|&&input| graph.only_user(input).is_some()) {
            let is_pinned_value = matches!(graph.op(input), Op::Phi | Op::Proj(_));
            whole.cost = whole.cost.saturating_add(expressions[input].cost);
            whole.frees_a_register |= is_pinned_value || expressions[input].frees_a_register;
        }
        expressions[node] = whole;
    }
    expressions
}

impl<'a> Hoisting<'a> {
    /// `order` has the floating nodes, each after its inputs.
    pub(super) fn new(
        graph: &Graph,
        order: &[Node],
        dominators: &'a Dominators,
        loops: &'a Loops,
        frequencies: &'a Frequencies,
        budget: u32,
    ) -> Self {
        let expressions = if loops.is_empty() { NodeMap::default() } else { expressions(graph, order) };
        Self {
            dominators,
            loops,
            frequencies,
            expressions,
            budgets: vec![[budget; 2]; loops.len()],
            hoisted: 0,
        }
    }

    /// The class and number of the registers that hoisting the node takes.
    fn charge(&self, graph: &Graph, node: Node) -> (usize, u32) {
        if self.expressions[node].frees_a_register { (0, 0) } else { register_need(graph.mode(node)) }
    }

    /// The least frequent of `latest` and the blocks just before its loops, up to `earliest`.
    pub(super) fn best_block(
        &self,
        graph: &Graph,
        node: Node,
        earliest: BlockId,
        latest: BlockId,
    ) -> BlockId {
        if self.loops.innermost(latest).is_none() || stays_with_users(graph, node) {
            return latest;
        }
        let ((class, registers), mut best) = (self.charge(graph, node), latest);
        let is_dear = self.expressions[node].cost > RELOAD_COST;
        let nest = std::iter::successors(self.loops.innermost(latest), |&inner| self.loops.parent(inner));
        for left in nest.take(MAX_LOOPS_LEFT) {
            let before =
                self.dominators.immediate(self.loops.header(left)).expect("the start block heads no loop");
            // A loop with several entries may be reached without passing what dominates its header.
            let before = self.dominators.common(before, latest);
            let is_affordable = is_dear || self.budgets[left.index()][class] >= registers;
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
        let ((class, registers), loops) = (self.charge(graph, node), self.loops);
        let nest = std::iter::successors(loops.innermost(latest), |&inner| loops.parent(inner));
        for left in nest.take(MAX_LOOPS_LEFT).take_while(|&id| !loops.contains(id, block)) {
            let budget = &mut self.budgets[left.index()][class];
            *budget = budget.saturating_sub(registers);
        }
        self.hoisted += 1;
    }
}

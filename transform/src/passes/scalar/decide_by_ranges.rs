//! Value range propagation (LLVM's correlated value propagation): using what dominating branches tell of a value, in
//! the operations that are pinned below them.
//!
//! ```text
//! if (x >= 0 && x < 4) {                      if (x >= 0 && x < 4) {
//!     if (x > 9) fail();              =>
//!     y = x /s 3;                                 y = x /u 3;
//! }                                           }
//! ```
//!
//! A floating node is shared by all its users, wherever they are, so a fact that holds below one branch cannot change
//! it. Only pinned nodes and their inputs are changed.
//!
//! All decisions are made on the graph as it was, and then carried out. Each is true of every execution, so none
//! depends on another being carried out.

use std::sync::Arc;

use firth_analysis::{BlockId, Cfg, Dominators, NonNull, Range, ValueRanges};
use firth_irgraph::{
    Graph, Mode, Node, Op, Opcode, Output, Scalar, Sign, SwitchTable, TargetDescription, Use, ops,
};
use rustc_hash::FxHashSet;

use crate::toolkit::branches::remove_edge;
use crate::toolkit::operands::used_value;
use crate::{GraphPass, PassContext, PassError};

/// The pass `decide-by-ranges`.
pub(crate) struct DecideByRanges;

impl GraphPass for DecideByRanges {
    fn name(&self) -> &str {
        "decide-by-ranges"
    }

    fn description(&self) -> &str {
        "Removes branches and switch cases that dominating branches decide"
    }

    fn run(&self, graph: &mut Graph, context: &mut PassContext) -> Result<bool, PassError> {
        let has_branches = graph.nodes_of([Opcode::Cond, Opcode::Switch]).next().is_some();
        if !has_branches && !context.advice().has_ranges() {
            return Ok(false);
        }
        let decisions = decide(graph, context);
        let before = graph.stamp();
        // Dropping an edge moves the inputs of `Phi`s, so the edits of control flow come last.
        let (control, data): (Vec<_>, Vec<_>) =
            decisions.into_iter().partition(Decision::changes_control_flow);
        for decision in data.into_iter().chain(control) {
            if context.permit(decision.counter()) {
                decision.carry_out(graph);
            }
        }
        if graph.stamp().control != before.control {
            graph.remove_unreachable_blocks();
        }
        Ok(graph.stamp() != before)
    }
}

enum Decision {
    /// This is the only edge that its branch takes.
    OnlyEdge(Node),
    /// The range of a `Switch`'s selector leaves out some cases, or leaves nothing for the default.
    PruneSwitch { switch: Node, range: Range },
    /// An input has only one value.
    ConstantInput { edge: Use, value: Scalar },
    /// The operands of a signed `Div` or `Mod` are not negative, so it can be this operation.
    UnsignedDivision { division: Node, op: Op },
}

impl Decision {
    fn changes_control_flow(&self) -> bool {
        matches!(self, Self::OnlyEdge(_) | Self::PruneSwitch { .. })
    }

    fn counter(&self) -> &'static str {
        match self {
            Self::OnlyEdge(_) => "branches",
            Self::PruneSwitch { .. } => "switches",
            Self::ConstantInput { .. } => "constant inputs",
            Self::UnsignedDivision { .. } => "divisions",
        }
    }

    fn carry_out(self, graph: &mut Graph) {
        match self {
            Self::OnlyEdge(edge) => {
                graph.make_unconditional(edge);
            }
            Self::PruneSwitch { switch, range } => prune(graph, switch, range),
            Self::ConstantInput { edge, value } => {
                let constant = graph.constant(value);
                graph.set_input(edge.user, edge.position, constant);
            }
            Self::UnsignedDivision { division, op } => graph.set_op(division, op, Mode::Tuple),
        }
    }
}

fn decide(graph: &Graph, context: &PassContext) -> Vec<Decision> {
    let cfg = context.analysis::<Cfg>(graph);
    let dominators = context.analysis::<Dominators>(graph);
    let mut decider = Decider {
        graph,
        target: context.target(),
        ranges: context.analysis(graph),
        non_null: NonNull::new(context.declarations(), graph, &cfg, &dominators),
        decisions: Vec::new(),
    };
    for block in cfg.ids() {
        for phi in graph.phis(cfg.node(block)) {
            decider.visit_phi(phi);
        }
        for node in graph.body(cfg.node(block)) {
            decider.visit_operation(node, block);
        }
    }
    decider.decisions
}

struct Decider<'a> {
    graph: &'a Graph,
    target: &'static TargetDescription,
    ranges: Arc<ValueRanges>,
    non_null: NonNull<'a>,
    decisions: Vec<Decision>,
}

impl Decider<'_> {
    fn visit_operation(&mut self, node: Node, block: BlockId) {
        let graph = self.graph;
        match (graph.op(node), graph.inputs(node)) {
            (Op::Cond(_), &[condition]) => {
                let Some(truth) = self.truth(condition, block) else { return };
                if let Some(edge) = graph.find_proj(node, if truth { Output::True } else { Output::False }) {
                    self.decisions.push(Decision::OnlyEdge(edge));
                }
            }
            (Op::Switch(table), &[selector]) => {
                let range = self.ranges.at(graph, selector, block);
                let has_dead_case = table.cases.iter().any(|(value, _)| !range.contains(value));
                if has_dead_case || has_dead_default(table, range) {
                    self.decisions.push(Decision::PruneSwitch { switch: node, range });
                }
            }
            (op @ (Op::Div(sign) | Op::Mod(sign)), &[_memory, dividend, divisor]) => {
                if *sign == Sign::Signed
                    && self.is_non_negative(dividend, block)
                    && self.is_non_negative(divisor, block)
                {
                    let op = if matches!(op, Op::Div(_)) {
                        Op::Div(Sign::Unsigned)
                    } else {
                        Op::Mod(Sign::Unsigned)
                    };
                    self.decisions.push(Decision::UnsignedDivision { division: node, op });
                }
                self.visit_input(last_input(graph, node), block, u64::MAX);
            }
            (Op::CopyMemory(_) | Op::FillMemory(_), _) => {
                self.visit_input(last_input(graph, node), block, u64::MAX)
            }
            (Op::Call(_), inputs) => {
                // Such a constant costs no more to make than to copy, and needs no register until the call.
                let greatest = self.target.immediates.operand.max.cast_unsigned();
                let first_argument = inputs.len() - graph.call_arguments(node).len();
                for position in first_argument..inputs.len() {
                    self.visit_input(Use { user: node, position }, block, greatest);
                }
            }
            _ => {}
        }
    }

    /// The truth of a condition at the end of the block, if that is always the same.
    fn truth(&self, condition: Node, block: BlockId) -> Option<bool> {
        if let Some(bit) = self.ranges.at(self.graph, condition, block).as_const() {
            return Some(bit == 1);
        }
        let ops::Cmp { relation, left, right, .. } = self.graph.view(condition)?;
        self.non_null.decide(relation, left, right, block)
    }

    fn is_non_negative(&self, value: Node, block: BlockId) -> bool {
        let (least, _) = self.ranges.at(self.graph, value, block).signed_bounds();
        least >= 0
    }

    /// Makes an input constant if it has only one value, which is at most `greatest`.
    fn visit_input(&mut self, edge: Use, block: BlockId, greatest: u64) {
        let input = used_value(self.graph, edge);
        let mode = self.graph.mode(input);
        if mode.is_int()
            && self.graph.as_const(input).is_none()
            && let Some(bits) = self.ranges.at(self.graph, input, block).as_const()
            && bits <= greatest
        {
            self.decisions.push(Decision::ConstantInput { edge, value: Scalar::from_bits(mode, bits) });
        }
    }

    /// A constant truth value lets an edge be threaded. Any other constant would cost a move on the edge, where the
    /// value that it stands for may be in the right register already.
    fn visit_phi(&mut self, phi: Node) {
        let graph = self.graph;
        if graph.mode(phi) != Mode::I1 {
            return;
        }
        let control_edges = graph.inputs(graph.block_of(phi));
        for (position, (&input, &control_edge)) in graph.inputs(phi).iter().zip(control_edges).enumerate() {
            if graph.as_const(input).is_none()
                && let Some(bit) = self.ranges.on_edge(graph, input, control_edge).as_const()
            {
                let edge = Use { user: phi, position };
                self.decisions.push(Decision::ConstantInput { edge, value: Scalar::from(bit == 1) });
            }
        }
    }
}

/// The divisor of a division, or the size of a copy or a fill.
fn last_input(graph: &Graph, user: Node) -> Use {
    Use { user, position: graph.inputs(user).len() - 1 }
}

/// Whether no value of the range goes to the default's target, neither by default nor by a case.
fn has_dead_default(table: &SwitchTable, range: Range) -> bool {
    if range.is_full() || table.cases.iter().any(|&(_, target)| target == 0) {
        return false;
    }
    let cases_in_range = table.cases.iter().filter(|(value, _)| range.contains(value)).count();
    cases_in_range as u128 == range.count()
}

/// Drops the cases that are out of range, and the edges that nothing leads to then.
fn prune(graph: &mut Graph, switch: Node, range: Range) {
    let Op::Switch(table) = graph.op(switch) else { return };
    let mut table = SwitchTable::clone(table);
    table.cases.retain(|(value, _)| range.contains(value));
    // A table must have a default. If nothing leads there, the last case's target takes over that number.
    let default = match table.cases.last() {
        Some(&(_, last_target)) if has_dead_default(&table, range) => last_target,
        _ => 0,
    };
    let Some(default_edge) = graph.find_proj(switch, Output::Target(default)) else { return };
    let live_targets: FxHashSet<u32> =
        table.cases.iter().map(|&(_, target)| target).chain([default]).collect();
    if live_targets.len() == 1 {
        graph.make_unconditional(default_edge);
        return;
    }
    for (output, edge) in graph.projs(switch).collect::<Vec<_>>() {
        if matches!(output, Output::Target(target) if !live_targets.contains(&target)) {
            remove_edge(graph, edge);
        }
    }
    if default != 0 {
        graph.set_op(default_edge, Op::Proj(Output::Target(0)), Mode::Control);
        table.cases.retain(|&(_, target)| target != default);
        if !table.weights.is_empty() {
            table.weights.swap(0, default as usize);
        }
    }
    graph.set_op(switch, Op::Switch(Arc::new(table)), Mode::Tuple);
}

//! Using what dominating branches tell of a value, in the operations that are pinned below them.
//!
//! All decisions are made on the graph as it was, and then carried out. Each is true of every execution, so none
//! depends on another being carried out.

use std::sync::Arc;

use firth_analysis::{BlockId, Cfg, Dominators, Range, ValueRanges};
use firth_irgraph::{Graph, Mode, Node, Op, Output, Relation, Scalar, Sign, SwitchTable, Use};
use rustc_hash::FxHashSet;

use crate::toolkit::branches::remove_edge;
use crate::{GraphPass, PassContext, PassError};

/// How many users of an address are searched for an access through it.
const ADDRESS_USERS: usize = 12;
/// An argument below this costs no more to make than to copy, and need not be kept in a register until the call.
const SMALL_ARGUMENT: u64 = 256;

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
        if !graph.nodes().any(|node| matches!(graph.op(node), Op::Cond(_) | Op::Switch(_))) {
            return Ok(false);
        }
        let decisions = Survey::run(graph, context);
        let before = graph.stamp();
        // Dropping an edge moves the inputs of `Phi`s, so the edits of control flow come last.
        let (control, data): (Vec<_>, Vec<_>) = decisions
            .into_iter()
            .partition(|decision| matches!(decision, Decision::Edge(_) | Decision::Cases(..)));
        for decision in data.into_iter().chain(control) {
            decision.carry_out(graph, context);
        }
        if graph.stamp().control != before.control {
            graph.remove_unreachable_blocks();
        }
        Ok(graph.stamp() != before)
    }
}

enum Decision {
    /// The only edge that its branch takes.
    Edge(Node),
    /// A `Switch` with the range of its selector, which some cases are not in or which they cover.
    Cases(Node, Range),
    /// An input that has only one value.
    Constant(Use, Scalar),
    /// A signed division whose operands are not negative.
    Unsigned(Node, Op),
}

impl Decision {
    fn carry_out(self, graph: &mut Graph, context: &mut PassContext) {
        match self {
            Self::Edge(edge) if context.permit("branches") => _ = graph.make_unconditional(edge),
            Self::Cases(switch, range) if context.permit("switches") => prune(graph, switch, range),
            Self::Constant(site, value) if context.permit("constant inputs") => {
                let constant = graph.constant(value);
                graph.set_input(site.user, site.position, constant);
            }
            Self::Unsigned(division, op) if context.permit("divisions") => {
                graph.set_op(division, op, Mode::Tuple)
            }
            _ => {}
        }
    }
}

struct Survey<'a> {
    graph: &'a Graph,
    cfg: Arc<Cfg>,
    dominators: Arc<Dominators>,
    ranges: Arc<ValueRanges>,
    decisions: Vec<Decision>,
}

impl<'a> Survey<'a> {
    fn run(graph: &'a Graph, context: &PassContext) -> Vec<Decision> {
        let cfg = context.analysis::<Cfg>(graph);
        let (dominators, ranges) = (context.analysis(graph), context.analysis(graph));
        let mut survey = Self { graph, cfg: cfg.clone(), dominators, ranges, decisions: Vec::new() };
        for block in cfg.ids() {
            graph.phis(cfg.node(block)).for_each(|phi| survey.phi(phi));
            graph.body(cfg.node(block)).for_each(|node| survey.operation(node, block));
        }
        survey.decisions
    }

    fn operation(&mut self, node: Node, block: BlockId) {
        let graph = self.graph;
        let range = |position| self.ranges.at(graph, graph.input(node, position), block);
        match graph.op(node) {
            Op::Cond(_) => {
                let truth = range(0).as_const().map(|bit| bit == 1);
                let truth = truth.or_else(|| self.decided_by_access(graph.input(node, 0), block));
                let output = truth.map(|truth| if truth { Output::True } else { Output::False });
                self.decisions
                    .extend(output.and_then(|output| graph.find_proj(node, output)).map(Decision::Edge));
            }
            Op::Switch(table) => {
                let range = range(0);
                let has_idle_default = is_covered(table, range) && table.cases.iter().all(|case| case.1 != 0);
                if has_idle_default || table.cases.iter().any(|case| !range.contains(&case.0)) {
                    self.decisions.push(Decision::Cases(node, range));
                }
            }
            op @ (Op::Div(sign) | Op::Mod(sign)) => {
                if *sign == Sign::Signed && range(1).signed_bounds().0 >= 0 && range(2).signed_bounds().0 >= 0
                {
                    let unsigned = if matches!(op, Op::Div(_)) { Op::Div } else { Op::Mod };
                    self.decisions.push(Decision::Unsigned(node, unsigned(Sign::Unsigned)));
                }
                self.input(node, 2, block, u64::MAX);
            }
            Op::CopyMemory(_) | Op::FillMemory(_) => self.input(node, 3, block, u64::MAX),
            Op::Call(_) => {
                (2..graph.inputs(node).len()).for_each(|at| self.input(node, at, block, SMALL_ARGUMENT))
            }
            _ => {}
        }
    }

    /// Makes an input constant if it has only one value, and that is below the limit.
    fn input(&mut self, user: Node, position: usize, block: BlockId, limit: u64) {
        let input = self.graph.input(user, position);
        let mode = self.graph.mode(input);
        if mode.is_int()
            && self.graph.as_const(input).is_none()
            && let Some(bits) =
                self.ranges.at(self.graph, input, block).as_const().filter(|&bits| bits < limit)
        {
            self.decisions.push(Decision::Constant(Use { user, position }, Scalar::from_bits(mode, bits)));
        }
    }

    /// A constant truth value lets an edge be threaded. Any other constant would cost a move on the edge, where the
    /// value that it stands for may be in the right register already.
    fn phi(&mut self, phi: Node) {
        let graph = self.graph;
        if graph.mode(phi) != Mode::I1 {
            return;
        }
        let edges = graph.inputs(graph.block_of(phi));
        for (position, (&input, &edge)) in graph.inputs(phi).iter().zip(edges).enumerate() {
            if graph.as_const(input).is_none()
                && let Some(bit) = self.ranges.on_edge(graph, input, edge).as_const()
            {
                self.decisions.push(Decision::Constant(Use { user: phi, position }, (bit == 1).into()));
            }
        }
    }

    /// The answer of a test for null of an address that every path has gone through, which null would make undefined.
    fn decided_by_access(&self, condition: Node, block: BlockId) -> Option<bool> {
        let graph = self.graph;
        let (&Op::Cmp(relation), &[address, null]) = (graph.op(condition), graph.inputs(condition)) else {
            return None;
        };
        if !relation.is_equality() || graph.mode(null) != Mode::Ptr || !graph.as_const(null)?.is_zero() {
            return None;
        }
        let is_access = |site: Use| {
            matches!(graph.op(site.user), Op::Load(access) | Op::Store(access) if !access.volatile)
                && site.position == 1
                && !graph.has_exception_edge(site.user)
                && self
                    .cfg
                    .id(graph.block_of(site.user))
                    .is_some_and(|at| self.dominators.dominates(at, block))
        };
        let is_field = |user| match graph.op(user) {
            Op::Offset => graph.as_const(graph.input(user, 1)).is_some(),
            op => matches!(op, Op::Sel(_)),
        };
        let sites = |address| graph.uses(address).take(ADDRESS_USERS);
        let leads_to_access =
            |site: Use| is_access(site) || is_field(site.user) && sites(site.user).any(is_access);
        sites(address).any(leads_to_access).then_some(relation == Relation::NE)
    }
}

/// Whether there is a case for every value of the range.
fn is_covered(table: &SwitchTable, range: Range) -> bool {
    !range.is_full()
        && table.cases.iter().filter(|case| range.contains(&case.0)).count() as u128 == range.count()
}

/// Drops the cases that are out of range, and the edges that nothing leads to any more.
fn prune(graph: &mut Graph, switch: Node, range: Range) {
    let Op::Switch(table) = graph.op(switch) else { return };
    let mut table = SwitchTable::clone(table);
    table.cases.retain(|case| range.contains(&case.0));
    let mut targets: FxHashSet<u32> = table.cases.iter().map(|case| case.1).collect();
    // A table must have a default. If nothing leads there, the last case's target takes over that number.
    let default = match table.cases.last() {
        Some(&(_, last)) if is_covered(&table, range) && !targets.contains(&0) => last,
        _ => 0,
    };
    targets.insert(default);
    let Some(default_edge) = graph.find_proj(switch, Output::Target(default)) else { return };
    if targets.len() == 1 {
        graph.make_unconditional(default_edge);
        return;
    }
    let is_idle = |output| matches!(output, Output::Target(target) if !targets.contains(&target));
    let idle: Vec<Node> = graph.projs(switch).filter(|proj| is_idle(proj.0)).map(|proj| proj.1).collect();
    idle.into_iter().for_each(|edge| remove_edge(graph, edge));
    if default != 0 {
        graph.set_op(default_edge, Op::Proj(Output::Target(0)), Mode::Control);
        table.cases.retain(|case| case.1 != default);
        if !table.weights.is_empty() {
            table.weights.swap(0, default as usize);
        }
    }
    graph.set_op(switch, Op::Switch(Arc::new(table)), Mode::Tuple);
}

//! The coarsest partition of the values into classes of equal ones, with their constants and the edges that run.
//!
//! Click splits one class at a time, after Hopcroft. Here each round splits them all, as in Simpson's formulation
//! (1996): it goes through the nodes in topological order and classes each by its operation and the classes of its
//! operands. Along a backedge those are the classes of the round before, and in the first round there are none. A round
//! that changes nothing shows that the assumptions were right. An identity, such as a `Phi` with one live value, needs
//! no machinery in this form: the node takes its operand's class.

use std::cmp::Ordering;

use firth_irgraph::{Domain, Graph, Mode, Node, NodeMap, NodeSet, Op, Scalar};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::constants::constant_result;
use super::{Class, Parts};
use crate::toolkit::branches::taken_output;

/// A round carries news along one backedge. A loop that hands a value down a chain of variables needs one for each,
/// which would be quadratic, so after this many the analysis gives up.
const MOST_ROUNDS: usize = 32;

/// An operation, its block if it is a `Phi`, and its operands.
type Key<'a> = (&'a Op, Mode, Option<Node>, SmallVec<[Option<Class>; 2]>);

pub(super) struct Partition {
    parts: Parts,
    order: Vec<Node>,
    /// `None` for a value that is never computed.
    classes: NodeMap<Option<Class>>,
    /// Blocks and control edges. It only grows.
    reached: NodeSet,
}

impl Partition {
    pub(super) fn new(graph: &Graph, parts: Parts) -> Option<Self> {
        let (order, classes) = (graph.topological_order(), NodeMap::new(graph));
        let mut partition = Self { parts, order, classes, reached: NodeSet::new(graph) };
        partition.reached.insert(graph.start_block());
        let mut leaders = FxHashMap::default();
        (0..MOST_ROUNDS).any(|_| !partition.refine(graph, &mut leaders)).then_some(partition)
    }

    pub(super) fn is_reached(&self, edge: Node) -> bool {
        self.reached.contains(edge)
    }

    /// Each node that something else can stand for, operands before users.
    pub(super) fn replacements(&self, graph: &Graph) -> Vec<(Node, Class)> {
        let classed = self.order.iter().filter_map(|&node| Some((node, self.classes[node].clone()?)));
        classed
            .filter(|(node, class)| *class != Class::Leader(*node) && graph.as_const(*node).is_none())
            .collect()
    }

    /// One round. It tells whether anything changed.
    fn refine<'a>(&mut self, graph: &'a Graph, leaders: &mut FxHashMap<Key<'a>, Node>) -> bool {
        leaders.clear();
        let mut changed = false;
        for position in 0..self.order.len() {
            let node = self.order[position];
            let is_pinned = !graph.opcode(node).is_floating();
            if is_pinned && graph.block(node).is_none_or(|block| !self.reached.contains(block)) {
                continue;
            }
            if graph.mode(node).is_data() {
                let class = self.classify(graph, node, leaders);
                changed |= class != self.classes[node];
                self.classes[node] = class;
            } else if matches!(graph.op(node), Op::Cond(_) | Op::Switch(_)) {
                changed |= self.branch(graph, node);
            } else if graph.mode(node) == Mode::Control
                && !matches!(graph.op(graph.skip_proj(node)), Op::Cond(_) | Op::Switch(_))
            {
                changed |= self.take(graph, node);
            }
        }
        changed
    }

    fn take(&mut self, graph: &Graph, edge: Node) -> bool {
        graph.destination(edge).into_iter().for_each(|entry| _ = self.reached.insert(entry.user));
        self.reached.insert(edge)
    }

    fn branch(&mut self, graph: &Graph, branch: Node) -> bool {
        let selector = self.constant(graph.input(branch, 0)).filter(|_| self.parts.reachability);
        let only = selector.map(|value| taken_output(graph.op(branch), value));
        let mut changed = false;
        for (_, edge) in graph.projs(branch).filter(|proj| only.is_none_or(|output| output == proj.0)) {
            changed |= self.take(graph, edge);
        }
        changed
    }

    fn constant(&self, node: Node) -> Option<&Scalar> {
        match &self.classes[node] {
            Some(Class::Constant(value)) => Some(value),
            _ => None,
        }
    }

    fn classify<'a>(
        &self,
        graph: &'a Graph,
        node: Node,
        leaders: &mut FxHashMap<Key<'a>, Node>,
    ) -> Option<Class> {
        let (op, inputs) = (graph.op(node), graph.inputs(node));
        let mut operands: SmallVec<[Option<Class>; 2]> =
            inputs.iter().map(|&input| self.classes[input].clone()).collect();
        match op {
            Op::Const(value) => return Some(Class::Constant(value.clone())),
            Op::Phi => {
                let edges = graph.inputs(graph.block_of(node));
                for (operand, &edge) in operands.iter_mut().zip(edges) {
                    operand.take_if(|_| !self.reached.contains(edge));
                }
                let mut live = operands.iter().flatten();
                let first = live.next()?;
                if live.all(|class| class == first) {
                    return Some(first.clone());
                }
            }
            _ if op.opcode().is_floating() && operands.contains(&None) => return None,
            _ if let Some(class) = self.simplified(graph, node).filter(|_| self.parts.constants) => {
                return Some(class);
            }
            _ if !op.opcode().is_floating() || op.opcode().is_distinct() => return Some(Class::Leader(node)),
            _ => {}
        }
        let rank = |class: &Option<Class>| match class {
            Some(Class::Leader(leader)) => graph.number(*leader),
            _ => u32::MAX,
        };
        if op.opcode().is_commutative() {
            operands.sort_by_key(rank);
        }
        let block = graph.block(node).filter(|_| *op == Op::Phi);
        Some(Class::Leader(*leaders.entry((op, graph.mode(node), block, operands)).or_insert(node)))
    }

    /// The class that an operation has by evaluation or by an identity.
    fn simplified(&self, graph: &Graph, node: Node) -> Option<Class> {
        if let Some(value) = constant_result(graph, node, |operand| self.constant(operand)) {
            return Some(Class::Constant(value));
        }
        let (op, mode) = (graph.op(node), graph.mode(node));
        let are_equal = |left, right| self.classes[left] == self.classes[right];
        let is_neutral = |operand| {
            self.constant(operand).is_some_and(|value| match op {
                Op::Add | Op::Sub | Op::Or | Op::Xor | Op::Shl | Op::LShr | Op::AShr | Op::Offset => {
                    value.is_zero()
                }
                Op::Mul => value.is_one(),
                Op::And => value.is_all_ones(),
                _ => false,
            })
        };
        let same_as = match (op, graph.inputs(node)) {
            (Op::Sub | Op::Xor, &[left, right]) if mode.is_int() && are_equal(left, right) => {
                return Some(Class::Constant(Scalar::zero(mode)));
            }
            (Op::Cmp(relation), &[left, right])
                if mode == Mode::I1 && relation.domain() != Domain::Float && are_equal(left, right) =>
            {
                return Some(Class::Constant(relation.holds(Some(Ordering::Equal)).into()));
            }
            (Op::And | Op::Or, &[left, right]) | (Op::Mux, &[_, left, right]) if are_equal(left, right) => {
                left
            }
            (Op::Mux, &[condition, if_true, if_false]) => {
                if self.constant(condition)?.is_zero() {
                    if_false
                } else {
                    if_true
                }
            }
            (_, &[left, right]) if is_neutral(right) => left,
            (_, &[left, right]) if op.opcode().is_commutative() && is_neutral(left) => right,
            _ => return None,
        };
        self.classes[same_as].clone()
    }
}

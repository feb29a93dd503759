//! The coarsest partition of the values into classes of equal ones, with their constants and the edges that run.
//!
//! Click splits one class at a time, after Hopcroft. Here each round splits them all, as in Simpson's formulation
//! (1996): it goes through the nodes in topological order and classes each by its operation and the classes of its
//! operands. Along a backedge those are the classes of the round before, and in the first round there are none. A round
//! that changes nothing shows that the assumptions were right. An identity, such as a `Phi` with one live value, needs
//! no machinery in this form: the node takes its operand's class.

use std::cmp::Ordering;

use firth_irgraph::{Domain, Graph, Mode, Node, NodeMap, NodeSet, Op, Opcode, Scalar};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::constants::constant_result;
use super::{Class, Parts, is_branch};
use crate::toolkit::branches::taken_output;
use crate::toolkit::operands::selector;

/// The class of each operand. `None` stands for one that is never computed, or that comes along a dead edge.
type OperandClasses = SmallVec<[Option<Class>; 2]>;

/// What two nodes must share in order to be congruent.
#[derive(PartialEq, Eq, Hash)]
struct Key<'a> {
    op: &'a Op,
    mode: Mode,
    /// The block of a `Phi`.
    block: Option<Node>,
    operands: OperandClasses,
}

pub(super) struct Partition {
    parts: Parts,
    order: Vec<Node>,
    /// `None` for a value that is never computed.
    classes: NodeMap<Option<Class>>,
    /// Blocks and control edges. It only grows.
    reached: NodeSet,
}

impl Partition {
    /// The partition, unless it takes too long to settle.
    pub(super) fn new(graph: &Graph, parts: Parts, max_rounds: usize) -> Option<Self> {
        let (order, classes) = (graph.topological_order(), NodeMap::new(graph));
        let mut partition = Self { parts, order, classes, reached: NodeSet::new(graph) };
        partition.reached.insert(graph.start_block());
        let mut leaders = FxHashMap::default();
        for _ in 0..max_rounds {
            if !partition.refine(graph, &mut leaders) {
                return Some(partition);
            }
        }
        None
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
            } else if is_branch(graph, node) {
                changed |= self.take_possible_edges(graph, node);
            } else if graph.mode(node) == Mode::Control && !is_branch(graph, graph.skip_proj(node)) {
                changed |= self.take(graph, node);
            }
        }
        changed
    }

    /// Marks an edge and its block as reached, and tells whether the edge is new.
    fn take(&mut self, graph: &Graph, edge: Node) -> bool {
        if let Some(entry) = graph.destination(edge) {
            self.reached.insert(entry.user);
        }
        self.reached.insert(edge)
    }

    fn take_possible_edges(&mut self, graph: &Graph, branch: Node) -> bool {
        let only_output = match self.constant(selector(graph, branch)) {
            Some(value) if self.parts.reachability => Some(taken_output(graph.op(branch), value)),
            _ => None,
        };
        let mut changed = false;
        for (output, edge) in graph.projs(branch) {
            if only_output.is_none_or(|only| only == output) {
                changed |= self.take(graph, edge);
            }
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
        let (op, opcode) = (graph.op(node), graph.opcode(node));
        if let Op::Const(value) = op {
            return Some(Class::Constant(value.clone()));
        }
        let mut operands: OperandClasses =
            graph.inputs(node).iter().map(|&input| self.classes[input].clone()).collect();
        if opcode == Opcode::Phi {
            for (operand, &edge) in operands.iter_mut().zip(graph.inputs(graph.block_of(node))) {
                if !self.reached.contains(edge) {
                    *operand = None;
                }
            }
            let mut live = operands.iter().flatten();
            let first = live.next()?;
            if live.all(|class| class == first) {
                return Some(first.clone());
            }
        } else {
            if opcode.is_floating() && operands.contains(&None) {
                return None;
            }
            if self.parts.constants
                && let Some(class) = self.simplified(graph, node)
            {
                return Some(class);
            }
            if !opcode.is_floating() || opcode.is_distinct() {
                return Some(Class::Leader(node));
            }
        }
        if op.is_commutative() {
            // As in folding, a constant goes last.
            operands.sort_by_key(|class| match class {
                Some(Class::Leader(leader)) => graph.number(*leader),
                _ => u32::MAX,
            });
        }
        let block = if opcode == Opcode::Phi { graph.block(node) } else { None };
        let key = Key { op, mode: graph.mode(node), block, operands };
        Some(Class::Leader(*leaders.entry(key).or_insert(node)))
    }

    /// The class that an operation has by evaluation or by an identity.
    fn simplified(&self, graph: &Graph, node: Node) -> Option<Class> {
        if let Some(value) = constant_result(graph, node, |operand| self.constant(operand)) {
            return Some(Class::Constant(value));
        }
        let (op, mode) = (graph.op(node), graph.mode(node));
        let same_as = match (op, graph.inputs(node)) {
            (Op::Sub | Op::Xor, &[left, right]) if mode.is_int() && self.are_congruent(left, right) => {
                return Some(Class::Constant(Scalar::zero(mode)));
            }
            // A NaN is not equal to itself.
            (Op::Cmp(relation), &[left, right])
                if mode == Mode::I1
                    && relation.domain() != Domain::Float
                    && self.are_congruent(left, right) =>
            {
                return Some(Class::Constant(relation.holds(Some(Ordering::Equal)).into()));
            }
            (Op::And | Op::Or, &[left, right]) | (Op::Mux, &[_, left, right])
                if self.are_congruent(left, right) =>
            {
                left
            }
            (Op::Mux, &[condition, if_true, if_false]) => {
                if self.constant(condition)?.is_zero() {
                    if_false
                } else {
                    if_true
                }
            }
            (_, &[left, right]) if self.is_neutral(op, right) => left,
            (_, &[left, right]) if op.is_commutative() && self.is_neutral(op, left) => right,
            _ => return None,
        };
        self.classes[same_as].clone()
    }

    fn are_congruent(&self, left: Node, right: Node) -> bool {
        self.classes[left] == self.classes[right]
    }

    /// Whether the operation gives its left operand when this is its right.
    fn is_neutral(&self, op: &Op, operand: Node) -> bool {
        let Some(value) = self.constant(operand) else { return false };
        match op {
            Op::Add | Op::Sub | Op::Or | Op::Xor | Op::Shl | Op::LShr | Op::AShr | Op::Offset => {
                value.is_zero()
            }
            Op::Mul => value.is_one(),
            Op::And => value.is_all_ones(),
            _ => false,
        }
    }
}

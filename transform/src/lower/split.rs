//! Splitting every value of some modes into parts: what aggregates and wide integers have in common.
//!
//! ```text
//! a = Load i64 [p]             a0 = Load i32 [p];  a1 = Load i32 [p + 4]
//! b = Not a              =>    b0 = Not a0;        b1 = Not a1
//! Call f(b)                    Call f(Concat(b0, b1))
//! ```
//!
//! Nodes are visited after their inputs, and `Phi`s get theirs last. A node that cannot be split, such as a
//! `Call`, stays, with *glue* that joins the parts of its operands and takes its results apart. The old nodes
//! are killed together at the end, so handles stay valid throughout.

use firth_irgraph::{Graph, Mode, Node, NodeMap, NodeSet, Op, Opcode, Output};
use smallvec::SmallVec;

use super::effects::Chain;
use super::emit::{Emitter, find};
use super::faults;

pub(super) type Parts = SmallVec<[Node; 4]>;

/// What takes the place of a node.
pub(super) enum Lowered {
    /// The parts of its value.
    Parts(Parts),
    /// Its value, whose mode is not split.
    Whole(Node),
    /// The operations that replace a tuple, and the parts of its value.
    Effects(Chain, Parts),
    /// Nothing: it stays, with glue.
    Boundary,
}

/// One way to split values.
pub(super) trait Splitter {
    fn splits(&self, mode: Mode) -> bool;

    fn part_modes(&mut self, mode: Mode) -> SmallVec<[Mode; 4]>;

    /// The glue that makes a value from its parts.
    fn join(&mut self, e: &mut Emitter, parts: &[Node], mode: Mode) -> Node;

    /// The glue that reads the parts of a value.
    fn take_apart(&mut self, e: &mut Emitter, value: Node) -> Parts;

    /// Lowers any node but a `Phi`, a `Proj`, an `Unknown`, a `Freeze` or a `Mux` on one condition.
    fn lower(&mut self, e: &mut Emitter, values: &Values, node: Node) -> Lowered;
}

/// The parts of each value that has been split.
pub(super) struct Values {
    /// Where the parts of each value begin and end in the pool.
    ranges: NodeMap<(u32, u32)>,
    pool: Vec<Node>,
}

impl Values {
    pub(super) fn parts(&self, value: Node) -> &[Node] {
        let (first, end) = self.ranges[value];
        &self.pool[first as usize..end as usize]
    }

    fn set(&mut self, value: Node, parts: &[Node]) {
        let first = self.pool.len();
        self.pool.extend_from_slice(parts);
        self.ranges[value] = (first as u32, self.pool.len() as u32);
    }
}

/// The nodes that yield, load or take a value that is to be split, each once.
pub(super) fn affected(graph: &Graph, splitter: &impl Splitter) -> Vec<Node> {
    let mut nodes = find(graph, |node| match graph.op(node) {
        Op::Load(access) => splitter.splits(access.mode),
        _ => splitter.splits(graph.mode(node)),
    });
    if nodes.is_empty() {
        return nodes;
    }
    let mut seen = set_of(graph, &nodes);
    for position in 0..nodes.len() {
        let producer = nodes[position];
        if graph.mode(producer) != Mode::Tuple {
            nodes.extend(graph.users(producer).filter(|&user| seen.insert(user)));
        }
    }
    nodes
}

fn set_of(graph: &Graph, nodes: &[Node]) -> NodeSet {
    let mut set = NodeSet::new(graph);
    for &node in nodes {
        set.insert(node);
    }
    set
}

/// Takes the exception edges off the operations that will be split, and tells whether there were any.
pub(super) fn detach_exception_edges(e: &mut Emitter, nodes: &[Node]) -> bool {
    let is_split = |node| match e.graph.op(node) {
        Op::Load(access) | Op::Store(access) => access.order.is_none(),
        op => matches!(op, Op::Div(_) | Op::Mod(_)),
    };
    let throwing: Vec<Node> =
        nodes.iter().copied().filter(|&node| is_split(node) && e.graph.has_exception_edge(node)).collect();
    faults::guard(e, &throwing);
    !throwing.is_empty()
}

/// The nodes, each after those of them that it depends on, unless it is a `Phi`.
///
/// That includes what it reaches through other floating nodes: folding can look through those, and must not
/// come back with a node that is yet to be replaced.
fn operands_first(graph: &Graph, nodes: &[Node]) -> Vec<Node> {
    let wanted = set_of(graph, nodes);
    let mut seen = NodeSet::new(graph);
    let mut order = Vec::with_capacity(nodes.len());
    // A depth-first walk. Each entry is a node, with the position of the input to visit next.
    let mut stack = Vec::new();
    for &root in nodes {
        if seen.insert(root) {
            stack.push((root, 0));
        }
        while let Some((node, position)) = stack.pop() {
            match graph.inputs(node).get(position) {
                Some(&input) if graph.opcode(node) != Opcode::Phi => {
                    stack.push((node, position + 1));
                    let is_followed = wanted.contains(input) || graph.opcode(input).is_floating();
                    if is_followed && seen.insert(input) {
                        stack.push((input, 0));
                    }
                }
                _ if wanted.contains(node) => order.push(node),
                _ => {}
            }
        }
    }
    order
}

/// Splits the values of `nodes`, which are all the [`affected`] ones.
pub(super) fn split(e: &mut Emitter, splitter: &mut impl Splitter, nodes: &[Node]) {
    let mut values = Values { ranges: NodeMap::new(e.graph), pool: Vec::new() };
    let mut dead = Vec::new();
    let mut phis = Vec::new();
    let mut replaced_projs = NodeSet::default();
    for node in operands_first(e.graph, nodes) {
        if replaced_projs.contains(node) {
            continue;
        }
        e.locate_at(node);
        if e.graph.opcode(node) == Opcode::Phi {
            phis.push(node);
        }
        match lower(e, splitter, &values, node) {
            Lowered::Parts(parts) => values.set(node, &parts),
            Lowered::Whole(value) => e.graph.replace_uses(node, value),
            Lowered::Effects(chain, parts) => {
                for (output, proj) in e.graph.projs(node).collect::<SmallVec<[_; 2]>>() {
                    match output {
                        Output::Memory => e.graph.replace_uses(proj, chain.memory),
                        _ => values.set(proj, &parts),
                    }
                    replaced_projs.insert(proj);
                    dead.push(proj);
                }
            }
            Lowered::Boundary => {
                glue(e, splitter, &mut values, node);
                continue;
            }
        }
        dead.push(node);
    }
    for phi in phis {
        connect_phi(e.graph, &values, phi);
    }
    e.graph.kill_all(&dead);
    remove_needless_parts(e.graph, &values.pool);
}

fn lower(e: &mut Emitter, splitter: &mut impl Splitter, values: &Values, node: Node) -> Lowered {
    match (e.graph.op(node), e.graph.inputs(node)) {
        (Op::Proj(_), _) => Lowered::Boundary,
        (op @ (Op::Phi | Op::Unknown), _) => {
            let op = op.clone();
            let block = if op == Op::Phi { e.graph.block(node) } else { None };
            let modes = splitter.part_modes(e.graph.mode(node));
            Lowered::Parts(modes.iter().map(|&mode| e.graph.new_node(op.clone(), mode, block, &[])).collect())
        }
        (Op::Freeze, &[operand]) => {
            Lowered::Parts(values.parts(operand).iter().map(|&part| e.unary(Op::Freeze, part)).collect())
        }
        (Op::Mux, &[condition, if_true, if_false]) if e.graph.mode(condition) == Mode::I1 => {
            let pairs = values.parts(if_true).iter().zip(values.parts(if_false));
            Lowered::Parts(pairs.map(|(&if_true, &if_false)| e.mux(condition, if_true, if_false)).collect())
        }
        _ => splitter.lower(e, values, node),
    }
}

/// Joins the parts of each operand of a node that stays, and takes its result apart.
fn glue(e: &mut Emitter, splitter: &mut impl Splitter, values: &mut Values, node: Node) {
    for position in 0..e.graph.inputs(node).len() {
        let input = e.graph.input(node, position);
        if splitter.splits(e.graph.mode(input)) {
            let joined = splitter.join(e, values.parts(input), e.graph.mode(input));
            e.graph.set_input(node, position, joined);
        }
    }
    if splitter.splits(e.graph.mode(node)) {
        values.set(node, &splitter.take_apart(e, node));
    }
}

fn connect_phi(graph: &mut Graph, values: &Values, phi: Node) {
    for (position, &part) in values.parts(phi).iter().enumerate() {
        let inputs: Parts = graph.inputs(phi).iter().map(|&input| values.parts(input)[position]).collect();
        graph.set_inputs(part, &inputs);
    }
}

/// Removes the parts that nothing reads, with their `Load`s, and the `Phi`s that merge a single value.
fn remove_needless_parts(graph: &mut Graph, parts: &[Node]) {
    for &part in parts.iter().rev() {
        graph.kill_if_unused(part);
        if !graph.contains(part) {
            continue;
        }
        let source = graph.skip_proj(part);
        match graph.op(source) {
            Op::Phi => {
                if let Some(value) = graph.trivial_phi_value(part) {
                    graph.replace(part, value);
                }
            }
            Op::Load(access)
                if access.is_plain() && !graph.has_users(part) && !graph.has_exception_edge(source) =>
            {
                graph.kill(part);
                Chain::before(graph, source).replace(graph, source, None);
            }
            _ => {}
        }
    }
}

//! The edits that are worth trying on a graph.
//!
//! A kind of edit gives each node a list of alternatives. Round *n* holds the *n*th alternative of every node, so
//! the edits of a round can be applied together.

use std::cmp::Reverse;

use firth_analysis::{Cfg, Dominators};
use firth_irgraph::{Entity, Graph, Mode, Node, NodeMap, Op, Output, Program};

use super::edit::{Edit, Exit};
use super::values::{self, Value};
use super::{entities, inline, tidy};

type Kind = fn(&Subject, Node) -> Vec<Edit>;

/// How many of a graph's constants and slots are kept at hand, and how many of those are tried in one place.
const LEAVES: usize = 12;
const LEAVES_FOR_EACH_PLACE: usize = 3;

/// The boldest first.
pub(super) const KINDS: [Kind; 8] =
    [return_at_once, decide, remove, replace, return_value, inline_call, drop_case, clear_away];

/// A graph, with what its proposals need to know.
pub(super) struct Subject<'a> {
    program: &'a Program,
    graph: &'a Graph,
    is_referenced: bool,
    /// The memory at the end of each reachable block.
    memories: NodeMap<Option<Node>>,
    /// The first few constants and slots, which are available everywhere.
    leaves: Vec<Node>,
}

pub(super) fn rounds(program: &Program, kind: Kind) -> Vec<Vec<(Entity, Edit)>> {
    let referenced = entities::referenced(program);
    let mut rounds: Vec<Vec<(Entity, Edit)>> = Vec::new();
    for graph in program.graphs().iter() {
        let subject = Subject::new(program, graph, referenced.contains(&graph.function()));
        // Users before their operands, so that a chunk can collapse a whole chain.
        let mut nodes: Vec<Node> = graph.nodes().collect();
        nodes.sort_by_key(|&node| Reverse(graph.number(node)));
        for node in nodes {
            let edits = kind(&subject, node);
            rounds.resize_with(rounds.len().max(edits.len()), Vec::new);
            for (round, edit) in rounds.iter_mut().zip(edits) {
                round.push((graph.function(), edit));
            }
        }
    }
    rounds
}

impl<'a> Subject<'a> {
    fn new(program: &'a Program, graph: &'a Graph, is_referenced: bool) -> Self {
        let cfg = Cfg::new(graph);
        let dominators = Dominators::new(&cfg);
        let mut memories = NodeMap::new(graph);
        for (block, nodes) in graph.block_by_block().filter(|&(block, _)| block != graph.end_block()) {
            let inherited = || memories[cfg.node(dominators.immediate(cfg.id(block)?)?)];
            let last = nodes.into_iter().rfind(|&node| graph.mode(node) == Mode::Memory).or_else(inherited);
            memories[block] = last;
        }
        let is_leaf = |&node: &Node| matches!(graph.op(node), Op::Const(_) | Op::SymConst(_) | Op::Slot(_));
        let leaves = graph.nodes().filter(is_leaf).take(LEAVES).collect();
        Self { program, graph, is_referenced, memories, leaves }
    }

    fn exit(&self, block: Node, value: Value, user: Option<Node>) -> Option<Edit> {
        let memory = self.memories[block]?;
        Some(Edit::Return(Exit { block, memory, value, user, may_retype: !self.is_referenced }))
    }

    /// What could take the place of a value of this mode that `node` computes.
    fn stand_ins(&self, node: Node, mode: Mode) -> impl Iterator<Item = Value> {
        let graph = self.graph;
        let operands = values::operands(graph, node, |found| found == mode);
        let is_other_leaf =
            |&&leaf: &&Node| graph.mode(leaf) == mode && leaf != node && !operands.contains(&leaf);
        let leaves: Vec<Node> =
            self.leaves.iter().filter(is_other_leaf).take(LEAVES_FOR_EACH_PLACE).copied().collect();
        values::constants(mode)
            .chain(operands.into_iter().map(Value::Node))
            .chain(values::parameters(self.program, graph, mode))
            .chain(leaves.into_iter().map(Value::Node))
            .chain(values::folded(graph, node))
    }
}

fn return_at_once(subject: &Subject, node: Node) -> Vec<Edit> {
    subject.exit(node, Value::Zero, None).into_iter().collect()
}

/// Returns what a block computes or uses, so that a wrong value shows without the code that carried it out.
fn return_value(subject: &Subject, node: Node) -> Vec<Edit> {
    let graph = subject.graph;
    let Some(block) = graph.block(node).filter(|_| !graph.opcode(node).is_floating()) else { return vec![] };
    let mut candidates = match graph.op(node) {
        Op::Phi | Op::Proj(Output::Value(_)) => vec![node],
        Op::Proj(_) => vec![],
        _ => values::operands(graph, node, Mode::is_data),
    };
    candidates.retain(|&value| graph.mode(value).is_data() && !graph.inputs(value).is_empty());
    let user = Some(node).filter(|&node| is_removable(graph, node));
    candidates.into_iter().filter_map(|value| subject.exit(block, Value::Node(value), user)).collect()
}

fn decide(subject: &Subject, node: Node) -> Vec<Edit> {
    let graph = subject.graph;
    let mut edges: Vec<_> =
        graph.projs(node).filter(|&(_, proj)| graph.mode(proj) == Mode::Control).collect();
    edges.sort_by_key(|&(output, _)| output);
    edges.into_iter().map(|(_, edge)| Edit::Decide(edge)).collect()
}

fn drop_case(subject: &Subject, node: Node) -> Vec<Edit> {
    let graph = subject.graph;
    match (graph.op(node), graph.op(graph.skip_proj(node))) {
        (Op::Proj(Output::Target(1..)), Op::Switch(_)) => vec![Edit::DropCase(node)],
        _ => vec![],
    }
}

/// Whether the node is an operation in the memory chain.
fn is_removable(graph: &Graph, node: Node) -> bool {
    let takes_memory = graph.inputs(node).first().is_some_and(|&input| graph.mode(input) == Mode::Memory);
    takes_memory && !graph.opcode(node).is_terminator() && !matches!(graph.op(node), Op::Phi | Op::End)
}

fn remove(subject: &Subject, node: Node) -> Vec<Edit> {
    let graph = subject.graph;
    if !is_removable(graph, node) {
        return vec![];
    }
    match graph.find_proj(node, Output::Value(0)) {
        Some(result) => {
            subject.stand_ins(node, graph.mode(result)).map(|value| Edit::Remove(node, value)).collect()
        }
        None => vec![Edit::Remove(node, Value::Zero)],
    }
}

fn replace(subject: &Subject, node: Node) -> Vec<Edit> {
    let mode = subject.graph.mode(node);
    if !mode.is_data() {
        return vec![];
    }
    subject.stand_ins(node, mode).map(|value| Edit::Replace(node, value)).collect()
}

fn inline_call(subject: &Subject, node: Node) -> Vec<Edit> {
    inline::callee(subject.program, subject.graph, node).map(|_| Edit::Inline(node)).into_iter().collect()
}

fn clear_away(subject: &Subject, node: Node) -> Vec<Edit> {
    if tidy::is_clutter(subject.graph, node) { vec![Edit::Clear(node)] } else { vec![] }
}

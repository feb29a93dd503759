//! Predecessors of a join that compute the same from the same values.
//!
//! A block is described by a walk from what it hands to the join. Two with one description differ at most in
//! the memory that they start from, which a `Phi` then merges.

use firth_irgraph::{Declarations, Graph, Mode, Node, Op, Opcode, Use};
use smallvec::SmallVec;

use super::{groups, may_be_merged, tails};
use crate::PassContext;
use crate::toolkit::branches::{entry, merged};

/// One word of a block's description.
#[derive(PartialEq, Eq, Hash)]
enum Token<'a> {
    /// A node of the block, or a floating one. Its inputs follow.
    Operation { op: &'a Op, mode: Mode, input_count: usize },
    /// An input, by the order in which the walk met it.
    Input(usize),
    /// A value from before the block, which an equal block must share.
    Outside(Node),
    /// The memory that the block starts from, which an equal block need not share.
    FirstMemory,
}

struct Predecessor {
    block: Node,
    first_memory: Node,
}

/// The nodes that a walk has met, in order.
struct Numbering {
    nodes: SmallVec<[Node; 64]>,
    limit: usize,
}

impl Numbering {
    /// The node's number, unless it is new and there are too many.
    fn number(&mut self, node: Node) -> Option<usize> {
        if let Some(number) = self.nodes.iter().position(|&known| known == node) {
            return Some(number);
        }
        if self.nodes.len() == self.limit {
            return None;
        }
        self.nodes.push(node);
        Some(self.nodes.len() - 1)
    }
}

pub(super) fn merge(graph: &mut Graph, join: Node, context: &mut PassContext, max_nodes: usize) {
    let declarations = context.declarations();
    let described =
        tails(graph, join).into_iter().filter_map(|tail| describe(declarations, graph, tail, max_nodes));
    for group in groups(described) {
        if context.permit("equal blocks") {
            unite(graph, &group);
        }
    }
}

/// The description of the block that a tail ends, if that block may be merged.
fn describe<'a>(
    declarations: &Declarations,
    graph: &'a Graph,
    tail: Node,
    max_nodes: usize,
) -> Option<(Vec<Token<'a>>, Predecessor)> {
    let block = graph.block_of(tail);
    if graph.phis(block).next().is_some() || graph.body(block).nth(max_nodes).is_some() {
        return None;
    }
    let is_local = |node: Node| !graph.opcode(node).is_floating() && graph.block(node) == Some(block);

    // The walk starts from what the block hands to the join.
    let mut met = Numbering { nodes: SmallVec::new(), limit: max_nodes };
    let mut tokens = Vec::new();
    let target = entry(graph, tail);
    let handed_on = graph.phis(target.user).map(|phi| graph.input(phi, target.position));
    for value in handed_on.chain([tail]) {
        tokens.push(Token::Input(met.number(value)?));
    }

    let mut first_memory = None;
    let mut next = 0;
    while let Some(&node) = met.nodes.get(next) {
        let (op, mode, inputs) = (graph.op(node), graph.mode(node), graph.inputs(node));
        let is_expression = graph.opcode(node).is_floating() && !inputs.is_empty();
        if is_local(node) || is_expression {
            if !may_be_merged(declarations, graph, node) {
                return None;
            }
            tokens.push(Token::Operation { op, mode, input_count: inputs.len() });
            for &input in inputs {
                tokens.push(Token::Input(met.number(input)?));
            }
        } else if mode == Mode::Memory && first_memory.is_none() && *op != Op::NoMem {
            first_memory = Some(node);
            tokens.push(Token::FirstMemory);
        } else {
            tokens.push(Token::Outside(node));
        }
        next += 1;
    }

    let operations = graph.body(block).filter(|&node| is_local(node) && graph.opcode(node) != Opcode::Proj);
    let has_effect = operations.clone().any(|node| graph.op(node).has_effect());
    // Even an unused load or division must not run on the other block's path.
    let is_complete = operations.clone().all(|node| met.nodes.contains(&node));
    if !has_effect || !is_complete {
        return None;
    }
    Some((tokens, Predecessor { block, first_memory: first_memory? }))
}

/// Gives the edges of all the blocks to the first, which leaves the others unreachable.
fn unite(graph: &mut Graph, group: &[Predecessor]) {
    let kept = group[0].block;
    let memory_readers = readers(graph, kept, group[0].first_memory);
    let (mut edges, mut memories) = (Vec::new(), Vec::new());
    for predecessor in group {
        edges.extend_from_slice(graph.inputs(predecessor.block));
        memories.resize(edges.len(), predecessor.first_memory);
        graph.set_inputs(predecessor.block, &[]);
    }
    graph.set_inputs(kept, &edges);
    let memory = merged(graph, kept, &memories);
    for Use { user, position } in memory_readers {
        graph.set_input(user, position, memory);
    }
    for predecessor in &group[1..] {
        let tail = graph.terminator(predecessor.block).expect("a predecessor has a tail");
        let target = entry(graph, tail);
        graph.remove_predecessor(target.user, target.position);
    }
}

/// The uses of a value in a block and on its only exit.
fn readers(graph: &Graph, block: Node, value: Node) -> Vec<Use> {
    let target = entry(graph, graph.terminator(block).expect("a tail has an exit"));
    let inside = graph
        .members(block)
        .flat_map(|user| (0..graph.inputs(user).len()).map(move |position| Use { user, position }));
    let on_exit = graph.phis(target.user).map(|user| Use { user, ..target });
    inside.chain(on_exit).filter(|edge| graph.input(edge.user, edge.position) == value).collect()
}

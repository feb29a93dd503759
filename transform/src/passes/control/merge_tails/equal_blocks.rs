//! Predecessors of a join that compute the same from the same values.
//!
//! A block is described by a walk from what it hands to the join. Two with one description differ at most in
//! the memory that they start from, which a `Phi` then merges.

use firth_irgraph::{Graph, Mode, Node, Op, Opcode, Use};
use smallvec::SmallVec;

use super::{groups, tails};
use crate::PassContext;
use crate::toolkit::branches::{entry, merged};

/// The most nodes in a description. Longer blocks are rarely equal.
const MAX_NODES: usize = 64;

#[derive(PartialEq, Eq, Hash)]
enum Token<'a> {
    /// A node of the block, or a floating one, with the number of its inputs.
    Operation(&'a Op, Mode, usize),
    /// An input, by the order in which the walk met it.
    Input(usize),
    Outside(Node),
    FirstMemory,
}

struct Tail {
    block: Node,
    memory: Node,
}

pub(super) fn merge(graph: &mut Graph, join: Node, context: &mut PassContext) {
    for group in groups(tails(graph, join).into_iter().filter_map(|tail| describe(graph, tail))) {
        if context.permit("equal blocks") {
            unite(graph, &group);
        }
    }
}

fn describe(graph: &Graph, tail: Node) -> Option<(Vec<Token<'_>>, Tail)> {
    let (block, target) = (graph.block_of(tail), entry(graph, tail));
    let is_local = |node: Node| !graph.opcode(node).is_floating() && graph.block(node) == Some(block);
    if graph.phis(block).next().is_some() || graph.body(block).nth(MAX_NODES).is_some() {
        return None;
    }
    let (mut nodes, mut tokens, mut memory) = (SmallVec::<[Node; MAX_NODES]>::new(), Vec::new(), None);
    let handed_on = graph.phis(target.user).map(|phi| graph.input(phi, target.position));
    for value in handed_on.chain([tail]) {
        tokens.push(Token::Input(number(&mut nodes, value)?));
    }
    let mut next = 0;
    while let Some(&node) = nodes.get(next) {
        let inputs = graph.inputs(node);
        if is_local(node) || graph.opcode(node).is_floating() && !inputs.is_empty() {
            if matches!(graph.op(node), Op::Call(site) if site.returns_twice) {
                return None;
            }
            tokens.push(Token::Operation(graph.op(node), graph.mode(node), inputs.len()));
            for &input in inputs {
                tokens.push(Token::Input(number(&mut nodes, input)?));
            }
        } else if graph.mode(node) == Mode::Memory && memory.is_none() && *graph.op(node) != Op::NoMem {
            memory = Some(node);
            tokens.push(Token::FirstMemory);
        } else {
            tokens.push(Token::Outside(node));
        }
        next += 1;
    }
    // Even an unused load or division must not run on the other block's path.
    let mut operations =
        graph.body(block).filter(|&node| is_local(node) && graph.opcode(node) != Opcode::Proj);
    let is_described = operations.clone().any(|node| graph.op(node).has_effect())
        && operations.all(|node| nodes.contains(&node));
    is_described.then_some((tokens, Tail { block, memory: memory? }))
}

fn number(nodes: &mut SmallVec<[Node; MAX_NODES]>, node: Node) -> Option<usize> {
    nodes.iter().position(|&known| known == node).or_else(|| {
        (nodes.len() < MAX_NODES).then(|| {
            nodes.push(node);
            nodes.len() - 1
        })
    })
}

/// Gives the edges of all the blocks to the first, which leaves the others unreachable.
fn unite(graph: &mut Graph, group: &[Tail]) {
    let Tail { block: kept, memory } = group[0];
    let readers: Vec<Use> = readers(graph, kept, memory);
    let (mut edges, mut memories) = (Vec::new(), Vec::new());
    for tail in group {
        edges.extend_from_slice(graph.inputs(tail.block));
        memories.resize(edges.len(), tail.memory);
        graph.set_inputs(tail.block, &[]);
    }
    graph.set_inputs(kept, &edges);
    let memory = merged(graph, kept, &memories);
    readers.into_iter().for_each(|Use { user, position }| graph.set_input(user, position, memory));
    for tail in &group[1..] {
        let exit = graph.terminator(tail.block).expect("a tail has an exit");
        let target = entry(graph, exit);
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

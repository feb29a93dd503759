//! The plain node graph.
//!
//! As in Firm, an arrow leads from a node to its input, and the start is at the top. Everything is written in
//! the order of the nodes' numbers, and nothing assumes that the graph is well formed.

use dot_writer::{DotWriter, Scope};
use firth_analysis::{Cfg, Loops};
use firth_irgraph::{Declarations, Graph, Mode, Node, NodeSet, Op, Printer};

use crate::style;

/// The graph in Graphviz's DOT language, whether it verifies or not.
///
/// Blocks are clusters, and floating nodes lie between them. Control edges are red and bold, memory edges blue
/// with hollow heads, and data edges black; backedges are dashed. Where a node has several inputs, each edge
/// shows its position.
///
/// ```
/// use firth_irgraph::{Builder, Program, Signature};
///
/// let mut program = Program::default();
/// let function = program.add_function("nothing", Signature::default());
/// let mut b = Builder::new(&program, function);
/// b.ret(None);
/// assert!(firth_view::dot(&program, &b.finish()).contains("Return"));
/// ```
pub fn dot(declarations: &Declarations, graph: &Graph) -> String {
    let mut bytes = Vec::new();
    Drawing { declarations, printer: Printer::new(declarations), graph, backedges: backedges(graph) }
        .write(&mut DotWriter::from(&mut bytes).digraph());
    String::from_utf8(bytes).expect("only strings were written")
}

fn backedges(graph: &Graph) -> NodeSet {
    let mut backedges = NodeSet::new(graph);
    let is_anchored = |node| graph.contains(node) && graph.block(node).is_some();
    if is_anchored(graph.start()) && is_anchored(graph.end()) {
        Loops::new(&Cfg::new(graph)).backedges().iter().for_each(|&edge| _ = backedges.insert(edge));
    }
    backedges
}

struct Drawing<'a> {
    declarations: &'a Declarations,
    printer: Printer<'a>,
    graph: &'a Graph,
    backedges: NodeSet,
}

impl Drawing<'_> {
    fn write(&self, scope: &mut Scope) {
        let (graph, function) = (self.graph, self.graph.function());
        let title =
            self.declarations.has_entity(function).then(|| self.declarations.name(function).to_string());
        style::begin(scope, title.as_deref());

        let mut nodes: Vec<Node> = graph.nodes().collect();
        nodes.sort_unstable_by_key(|&node| {
            (self.cluster(node).map(|block| graph.number(block)), graph.number(node))
        });
        for group in nodes.chunk_by(|&first, &second| self.cluster(first) == self.cluster(second)) {
            if self.cluster(group[0]).is_some() {
                let mut cluster = scope.cluster();
                style::block(&mut cluster);
                group.iter().for_each(|&node| self.write_node(&mut cluster, node));
            } else {
                group.iter().for_each(|&node| self.write_node(scope, node));
            }
        }
        nodes.iter().for_each(|&node| self.write_edges(scope, node));
    }

    /// The block in whose cluster the node is drawn.
    fn cluster(&self, node: Node) -> Option<Node> {
        let graph = self.graph;
        match graph.op(node) {
            Op::Block => Some(node),
            op if op.opcode().is_floating() && !graph.is_placed() => None,
            _ => graph.block(node),
        }
    }

    fn id(&self, node: Node) -> String {
        format!("n{}", self.graph.number(node))
    }

    fn write_node(&self, scope: &mut Scope, node: Node) {
        style::node(scope, self.id(node), &self.printer, self.graph, node);
    }

    fn write_edges(&self, scope: &mut Scope, node: Node) {
        let (graph, inputs) = (self.graph, self.graph.inputs(node));
        let merged_edges = match graph.op(node) {
            Op::Block => inputs,
            Op::Phi => graph.block(node).map_or(&[][..], |block| graph.inputs(block)),
            _ => &[],
        };
        for (position, &input) in inputs.iter().enumerate() {
            let is_backedge = merged_edges.get(position).is_some_and(|&entry| self.backedges.contains(entry));
            // The edge from a `Proj` to its tuple carries what the `Proj` reads.
            let mode = graph.mode(if graph.mode(input) == Mode::Tuple { node } else { input });
            let position = (inputs.len() > 1).then_some(position);
            style::Edge { user: self.id(node), input: self.id(input), mode, is_backedge, position }
                .write(scope);
        }
        // A block's node is kept above those of its nodes that nothing else in it holds down.
        if let Some(block) = self.cluster(node).filter(|&block| block != node)
            && (!merged_edges.is_empty() || inputs.iter().all(|&input| self.cluster(input) != Some(block)))
        {
            style::keep_below(scope, self.id(node), self.id(block));
        }
    }
}

//! The plain node graph.
//!
//! As in Firm, an arrow leads from a node to its input, and the start is at the top. Everything is written in
//! the order of the nodes' numbers, and nothing assumes that the graph is well formed.

use dot_writer::{Attributes, DotWriter, Scope};
use firth_analysis::{Cfg, Loops};
use firth_irgraph::{Declarations, Graph, Mode, Node, NodeSet, Op, Printer};

use crate::escape;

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
        scope
            .graph_attributes()
            .set("label", &escape::label(title.as_deref()), true)
            .set("labelloc", "b", false)
            .set("rankdir", "BT", false)
            .set("newrank", "true", false)
            .set("ranksep", "0.35", false)
            .set("fontname", "Helvetica", false);
        scope
            .node_attributes()
            .set("shape", "box", false)
            .set("style", "filled", false)
            .set("fontname", "Helvetica", false)
            .set("fontsize", "11", false);
        scope.edge_attributes().set("fontname", "Helvetica", false).set("fontsize", "9", false);

        let mut nodes: Vec<Node> = graph.nodes().collect();
        nodes.sort_unstable_by_key(|&node| {
            (self.cluster(node).map(|block| graph.number(block)), graph.number(node))
        });
        for group in nodes.chunk_by(|&first, &second| self.cluster(first) == self.cluster(second)) {
            if self.cluster(group[0]).is_some() {
                let mut cluster = scope.cluster();
                cluster
                    .graph_attributes()
                    .set("label", "", true)
                    .set("style", "rounded", false)
                    .set("bgcolor", "#f4f4ee", true)
                    .set("color", "gray60", false);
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
        let (op, mode) = (self.graph.op(node), self.graph.mode(node));
        let mut heading = format!("{} {}", op.opcode(), self.graph.number(node));
        if matches!(op, Op::Phi) || (mode.is_data() && !matches!(op, Op::Const(_))) {
            heading = format!("{heading}: {}", self.printer.mode(mode));
        }
        let spelled = self.printer.op(op);
        let attribute = spelled.split_once('(').and_then(|(_, rest)| rest.strip_suffix(')'));
        let fill = match (op, mode) {
            (Op::Block, _) => "#e2e2d2",
            (Op::Phi, _) => "#d5f0d0",
            (_, Mode::Memory) => "#d9e6ff",
            _ if mode == Mode::Control || op.opcode().is_terminator() => "#ffdcd9",
            (Op::Const(_) | Op::SymConst(_), _) => "#fff6cc",
            _ => "white",
        };
        let label = escape::label([heading.as_str()].into_iter().chain(attribute));
        scope.node_named(self.id(node)).set("label", &label, true).set("fillcolor", fill, true);
    }

    fn write_edges(&self, scope: &mut Scope, node: Node) {
        let (graph, inputs) = (self.graph, self.graph.inputs(node));
        let merged_edges = match graph.op(node) {
            Op::Block => inputs,
            Op::Phi => graph.block(node).map_or(&[][..], |block| graph.inputs(block)),
            _ => &[],
        };
        for (position, &input) in inputs.iter().enumerate() {
            // Graphviz routes a backedge far better if it is given the other way round.
            let is_backedge = merged_edges.get(position).is_some_and(|&entry| self.backedges.contains(entry));
            let (tail, head) = if is_backedge { (input, node) } else { (node, input) };
            let mut edge = scope.edge(self.id(tail), self.id(head)).attributes();
            // The edge from a `Proj` to its tuple carries what the `Proj` reads.
            match graph.mode(if graph.mode(input) == Mode::Tuple { node } else { input }) {
                Mode::Control | Mode::Block => edge.set("color", "red", false).set("penwidth", "2", false),
                Mode::Memory => edge.set("color", "blue", false).set(
                    if is_backedge { "arrowtail" } else { "arrowhead" },
                    "empty",
                    false,
                ),
                _ => edge.set("color", "black", false),
            };
            if is_backedge {
                edge.set("style", "dashed", false).set("dir", "back", false);
            }
            if inputs.len() > 1 {
                edge.set(if is_backedge { "headlabel" } else { "taillabel" }, &position.to_string(), true);
            }
        }
        // A block's node is kept above those of its nodes that nothing else in it holds down.
        if let Some(block) = self.cluster(node).filter(|&block| block != node)
            && (!merged_edges.is_empty() || inputs.iter().all(|&input| self.cluster(input) != Some(block)))
        {
            scope
                .edge(self.id(node), self.id(block))
                .attributes()
                .set("style", "invis", false)
                .set("weight", "4", false);
        }
    }
}

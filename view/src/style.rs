//! The look that all views share.

use dot_writer::{Attributes, Scope};
use firth_irgraph::{Graph, Mode, Node, Op, Printer};

use crate::escape;

/// Sets the title and the defaults of a drawing.
pub(crate) fn begin(scope: &mut Scope, title: Option<&str>) {
    scope
        .graph_attributes()
        .set("label", &escape::label(title), true)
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
}

/// Makes a cluster look like a block.
pub(crate) fn block(cluster: &mut Scope) {
    cluster
        .graph_attributes()
        .set("label", "", true)
        .set("style", "rounded", false)
        .set("bgcolor", "#f4f4ee", true)
        .set("color", "gray60", false);
}

/// Draws a node with its opcode, number, mode and attribute.
pub(crate) fn node(scope: &mut Scope, id: String, printer: &Printer, graph: &Graph, node: Node) {
    let (op, mode) = (graph.op(node), graph.mode(node));
    let mut heading = format!("{} {}", op.opcode(), graph.number(node));
    if matches!(op, Op::Phi) || (mode.is_data() && !matches!(op, Op::Const(_))) {
        heading = format!("{heading}: {}", printer.mode(mode));
    }
    let spelled = printer.op(op);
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
    scope.node_named(id).set("label", &label, true).set("fillcolor", fill, true);
}

/// An arrow from a node to one of its inputs.
pub(crate) struct Edge {
    pub user: String,
    pub input: String,
    /// What it carries.
    pub mode: Mode,
    pub is_backedge: bool,
    /// The input's position, if there are several.
    pub position: Option<usize>,
}

impl Edge {
    pub(crate) fn write(self, scope: &mut Scope) {
        let Self { user, input, mode, is_backedge, position } = self;
        // Graphviz routes a backedge far better if it is given the other way round.
        let (tail, head) = if is_backedge { (input, user) } else { (user, input) };
        let mut edge = scope.edge(tail, head).attributes();
        match mode {
            Mode::Control | Mode::Block => edge.set("color", "red", false).set("penwidth", "2", false),
            Mode::Memory => {
                let end = if is_backedge { "arrowtail" } else { "arrowhead" };
                edge.set("color", "blue", false).set(end, "empty", false)
            }
            _ => edge.set("color", "black", false),
        };
        if is_backedge {
            edge.set("style", "dashed", false).set("dir", "back", false);
        }
        if let Some(position) = position {
            edge.set(if is_backedge { "headlabel" } else { "taillabel" }, &position.to_string(), true);
        }
    }
}

/// Keeps a node below another, without an arrow.
pub(crate) fn keep_below(scope: &mut Scope, lower: String, upper: String) {
    scope.edge(lower, upper).attributes().set("style", "invis", false).set("weight", "4", false);
}

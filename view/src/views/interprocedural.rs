//! The interprocedural view, with a cluster for each function and one for each block within it.

use dot_writer::{Attributes, Scope};
use firth_analysis::{Interprocedural, Junction, Vertex, VertexId};
use firth_irgraph::{Entity, Graph, Mode, Op, Output, Printer, Program};

use crate::label::{Label, Port, Side, is_shared};
use crate::style::{self, Ink};
use crate::{Dot, escape, names, snapshot};

/// The attributes of a vertex that is no node of any graph.
const ADDED: [(&str, &str); 2] = [("style", "filled,rounded"), ("margin", "0.06,0.02")];

/// The program's [`Interprocedural`] view. With a `focus`, it shows only that function and the vertices next to it.
///
/// Nodes and edges look as in a [`Drawing`](crate::Drawing). The vertices that the view adds are rounded, and
/// left out if nothing leads to or from them.
///
/// ```
/// use firth_irgraph::{Builder, Program, Signature};
///
/// let mut program = Program::default();
/// let function = program.add_function("nothing", Signature::default());
/// let mut b = Builder::new(&program, function);
/// b.ret(None);
/// program.set_graph(b.finish());
/// assert!(firth_view::interprocedural(&program, None).to_string().contains("EndReg"));
/// ```
pub fn interprocedural(program: &Program, focus: Option<Entity>) -> Dot {
    let joined =
        Joined { program, printer: Printer::new(program), view: Interprocedural::new(program), focus };
    Dot::new(|scope| joined.write(scope))
}

struct Joined<'a> {
    program: &'a Program,
    printer: Printer<'a>,
    view: Interprocedural,
    focus: Option<Entity>,
}

fn name(id: VertexId) -> String {
    format!("v{}", id.index())
}

impl Joined<'_> {
    fn write(&self, scope: &mut Scope) {
        let shown: Vec<VertexId> = self.view.ids().filter(|&id| self.is_shown(id)).collect();
        style::begin(scope, None, shown.len());
        for group in shown.chunk_by(|&first, &second| self.function(first) == self.function(second)) {
            match self.function(group[0]) {
                Some(function) => self.write_function(&mut scope.cluster(), function, group),
                None => group.iter().for_each(|&id| self.write_vertex(scope, id)),
            }
        }
        shown.iter().for_each(|&id| self.write_edges(scope, id));
    }

    fn function(&self, id: VertexId) -> Option<Entity> {
        self.view.vertex(id).function()
    }

    fn is_in_focus(&self, id: VertexId) -> bool {
        self.focus.is_none() || self.function(id) == self.focus
    }

    fn is_shown(&self, id: VertexId) -> bool {
        let mut neighbours = self.view.inputs(id).iter().chain(self.view.users(id));
        let is_own = self.is_in_focus(id) && self.view.node(id).is_some();
        self.constant(id).is_none() && (is_own || neighbours.any(|&it| self.has_arrow(id, it)))
    }

    fn graph(&self, function: Entity) -> &Graph {
        self.program.graph(function).expect("only functions with graphs have vertices")
    }

    /// The operation of a constant, which is written at the ports of its users.
    fn constant(&self, id: VertexId) -> Option<&Op> {
        let Vertex::Node(function, node) = self.view.vertex(id) else { return None };
        Some(self.graph(function).op(node)).filter(|op| matches!(op, Op::Const(_) | Op::SymConst(_)))
    }

    fn has_arrow(&self, one: VertexId, other: VertexId) -> bool {
        self.is_in_focus(one) || self.is_in_focus(other)
    }

    /// The block or exit in whose cluster the vertex is drawn.
    fn cluster(&self, id: VertexId) -> Option<VertexId> {
        let outermost = std::iter::successors(Some(id), |&inner| self.view.block(inner)).last()?;
        let is_exit = matches!(self.view.vertex(outermost), Vertex::EndReg(_) | Vertex::EndExcept(_));
        (is_exit || self.view.mode(outermost) == Mode::Block).then_some(outermost)
    }

    fn write_function(&self, scope: &mut Scope, function: Entity, vertices: &[VertexId]) {
        let title = names::full(self.program.name(function));
        scope
            .graph_attributes()
            .set("label", &escape::quoted([title.as_str()]), true)
            .set("penwidth", "2", false);
        let mut vertices = vertices.to_vec();
        vertices.sort_by_key(|&id| self.cluster(id));
        for group in vertices.chunk_by(|&first, &second| self.cluster(first) == self.cluster(second)) {
            if self.cluster(group[0]).is_some() {
                let mut cluster = scope.cluster();
                style::block(&mut cluster, None, Ink::Colour);
                cluster.graph_attributes().set("penwidth", "1", false);
                group.iter().for_each(|&id| self.write_vertex(&mut cluster, id));
            } else {
                group.iter().for_each(|&id| self.write_vertex(scope, id));
            }
        }
    }

    /// What the edge to one of a vertex's inputs carries. A tuple and an unknown vertex give what their user reads.
    fn carried(&self, id: VertexId, input: VertexId) -> Mode {
        let is_filter = matches!(self.view.vertex(id), Vertex::Filter(..));
        self.view.mode(if is_filter || self.view.mode(input) == Mode::Tuple { id } else { input })
    }

    fn ports(&self, id: VertexId) -> Vec<Port> {
        let spelled =
            |input| self.constant(input).and_then(|op| snapshot::caption(self.program, &self.printer, op));
        let port = |(position, &input): (usize, &VertexId)| match spelled(input) {
            Some(text) => Port { text, fill: style::CONSTANT_FILL },
            None => Port { text: position.to_string(), fill: style::fill_of_mode(self.carried(id, input)) },
        };
        match self.view.inputs(id) {
            &[only] if self.constant(only).is_none() => Vec::new(),
            inputs => inputs.iter().enumerate().map(port).collect(),
        }
    }

    fn write_vertex(&self, scope: &mut Scope, id: VertexId) {
        let (mut label, mode) = (Label::default(), self.view.mode(id));
        label.ports(Side::Input, &self.ports(id));
        let heading = match self.view.vertex(id) {
            Vertex::Node(function, node) => {
                let (graph, opcode) = (self.graph(function), self.graph(function).opcode(node));
                let mode_name = snapshot::mode_name(&self.printer, opcode, mode);
                let attribute = snapshot::caption(self.program, &self.printer, graph.op(node));
                let source_name = graph.source_name(node).map(ToString::to_string);
                label.operation(
                    opcode,
                    graph.number(node),
                    mode_name.as_deref(),
                    source_name.as_deref(),
                    attribute.as_deref(),
                );
                return label.write(scope, &name(id), style::fill(opcode, mode), &[]);
            }
            Vertex::Filter(function, junction, output) => {
                let number = self.view.node(id).map(|node| format!(" {}", self.graph(function).number(node)));
                label.heading(&format!("Filter{}", number.unwrap_or_default()));
                label.detail(&self.meaning(junction, output, mode));
                return label.write(scope, &name(id), style::PHI_FILL, &ADDED);
            }
            Vertex::CallBegin(function, call) => format!("CallBegin {}", self.graph(function).number(call)),
            Vertex::EndReg(_) => "EndReg".into(),
            Vertex::EndExcept(_) => "EndExcept".into(),
            Vertex::UnknownCaller => "unknown caller".into(),
            _ => "unknown callee".into(),
        };
        label.heading(&heading).write(scope, &name(id), "#ffc9a3", &ADDED);
    }

    fn meaning(&self, junction: Junction, output: Output, mode: Mode) -> String {
        match (junction, output) {
            (Junction::Entry, Output::Value(index)) => {
                format!("parameter {index}: {}", self.printer.mode(mode))
            }
            (_, Output::Value(_)) => format!("result: {}", self.printer.mode(mode)),
            _ => "memory".into(),
        }
    }

    fn is_call(&self, id: VertexId) -> bool {
        let Vertex::Node(function, node) = self.view.vertex(id) else { return false };
        matches!(self.graph(function).op(node), Op::Call(_))
    }

    fn write_edges(&self, scope: &mut Scope, id: VertexId) {
        let (view, inputs) = (&self.view, self.view.inputs(id));
        let is_filter = matches!(view.vertex(id), Vertex::Filter(..));
        for (position, &input) in inputs.iter().enumerate() {
            if self.has_arrow(id, input) && self.constant(input).is_none() {
                let edge = style::Edge {
                    user: if inputs.len() == 1 { name(id) } else { Side::Input.end(&name(id), position) },
                    input: format!("{}:s", name(input)),
                    mode: self.carried(id, input),
                    is_backedge: view.is_backedge(id, position),
                    caption: is_shared(position, inputs.len()).then(|| position.to_string()),
                    output: None,
                    is_removed: false,
                    ink: Ink::Colour,
                };
                edge.write(scope);
            }
        }
        if let Some(block) = view.block(id).filter(|&block| self.is_in_focus(id) && self.is_shown(block)) {
            let is_held = inputs.iter().any(|&input| self.cluster(input) == self.cluster(id));
            if is_filter || self.is_call(id) || !is_held {
                style::keep_below(scope, &name(id), &name(block));
            }
        }
    }
}

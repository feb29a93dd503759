//! The interprocedural view, with a cluster for each function and one for each block within it.

use dot_writer::{Attributes, DotWriter, Scope};
use firth_analysis::{Interprocedural, Junction, Vertex, VertexId};
use firth_irgraph::{Entity, Mode, Op, Output, Printer, Program};

use crate::{escape, style};

/// The program's [`Interprocedural`] view in Graphviz's DOT language. With a `focus`, it shows only that
/// function and the vertices next to it.
///
/// Nodes and edges look as in [`dot`](crate::dot). `Filter`s are ellipses, and the other added vertices
/// hexagons. Those that nothing leads to or from are left out.
///
/// ```
/// use firth_irgraph::{Builder, Program, Signature};
///
/// let mut program = Program::default();
/// let function = program.add_function("nothing", Signature::default());
/// let mut b = Builder::new(&program, function);
/// b.ret(None);
/// program.set_graph(b.finish());
/// assert!(firth_view::interprocedural_dot(&program, None).contains("EndReg"));
/// ```
pub fn interprocedural_dot(program: &Program, focus: Option<Entity>) -> String {
    let mut bytes = Vec::new();
    Drawing { program, printer: Printer::new(program), view: Interprocedural::new(program), focus }
        .write(&mut DotWriter::from(&mut bytes).digraph());
    String::from_utf8(bytes).expect("only strings were written")
}

struct Drawing<'a> {
    program: &'a Program,
    printer: Printer<'a>,
    view: Interprocedural,
    focus: Option<Entity>,
}

fn name(id: VertexId) -> String {
    format!("v{}", id.index())
}

impl Drawing<'_> {
    fn write(&self, scope: &mut Scope) {
        style::begin(scope, None);
        let shown: Vec<VertexId> = self.view.ids().filter(|&id| self.is_shown(id)).collect();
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
        (self.is_in_focus(id) && self.view.node(id).is_some()) || neighbours.any(|&it| self.has_arrow(id, it))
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
        let title = self.program.name(function).to_string();
        scope
            .graph_attributes()
            .set("label", &escape::label([title.as_str()]), true)
            .set("penwidth", "2", false);
        let mut vertices = vertices.to_vec();
        vertices.sort_by_key(|&id| self.cluster(id));
        for group in vertices.chunk_by(|&first, &second| self.cluster(first) == self.cluster(second)) {
            if self.cluster(group[0]).is_some() {
                let mut cluster = scope.cluster();
                style::block(&mut cluster);
                cluster.graph_attributes().set("penwidth", "1", false);
                group.iter().for_each(|&id| self.write_vertex(&mut cluster, id));
            } else {
                group.iter().for_each(|&id| self.write_vertex(scope, id));
            }
        }
    }

    fn write_vertex(&self, scope: &mut Scope, id: VertexId) {
        let graph =
            |function| self.program.graph(function).expect("only functions with graphs have vertices");
        let control = |label: String| (label, "hexagon", "#ffc9a3");
        let (label, shape, fill) = match self.view.vertex(id) {
            Vertex::Node(function, node) => {
                return style::node(scope, name(id), &self.printer, graph(function), node);
            }
            Vertex::Filter(function, junction, output) => {
                let number = self.view.node(id).map(|node| format!(" {}", graph(function).number(node)));
                let heading = format!("Filter{}", number.unwrap_or_default());
                let meaning = self.meaning(junction, output, self.view.mode(id));
                (escape::label([heading.as_str(), &meaning]), "ellipse", "#d5f0d0")
            }
            Vertex::CallBegin(function, call) => {
                control(format!("CallBegin {}", graph(function).number(call)))
            }
            Vertex::EndReg(_) => control("EndReg".into()),
            Vertex::EndExcept(_) => control("EndExcept".into()),
            Vertex::UnknownCaller => control("unknown caller".into()),
            _ => control("unknown callee".into()),
        };
        scope.node_named(name(id)).set("label", &label, true).set("shape", shape, false).set(
            "fillcolor",
            fill,
            true,
        );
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
        self.program.graph(function).is_some_and(|graph| matches!(graph.op(node), Op::Call(_)))
    }

    fn write_edges(&self, scope: &mut Scope, id: VertexId) {
        let (view, inputs) = (&self.view, self.view.inputs(id));
        let is_filter = matches!(view.vertex(id), Vertex::Filter(..));
        for (position, &input) in inputs.iter().enumerate().filter(|&(_, &input)| self.has_arrow(id, input)) {
            // A tuple and an unknown vertex give whatever their user reads.
            let mode = view.mode(if is_filter || view.mode(input) == Mode::Tuple { id } else { input });
            let is_backedge = view.is_backedge(id, position);
            let position = (inputs.len() > 1).then_some(position);
            style::Edge { user: name(id), input: name(input), mode, is_backedge, position }.write(scope);
        }
        if let Some(block) = view.block(id).filter(|&block| self.is_in_focus(id) && self.is_shown(block)) {
            let is_held = inputs.iter().any(|&input| self.cluster(input) == self.cluster(id));
            if is_filter || self.is_call(id) || !is_held {
                style::keep_below(scope, name(id), name(block));
            }
        }
    }
}

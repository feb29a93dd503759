//! Printing programs, and their parts, as `.fir` text.

use std::fmt::{self, Display, Formatter};

use super::listing::Listing;
use super::term_printer::commas;
use crate::form::FORMAT_VERSION;
use crate::form::model::{Stored, Writer, implied_mode};
use crate::form::term::{Kind, Term};
use crate::{
    Constant, CustomOp, Declarations, Entity, Graph, Graphs, Location, Mode, Node, Op, Opcode, Program, Type,
};

/// Spells the parts of one program as they stand in a `.fir` file, for dumps and messages.
///
/// Making one takes time for each named type, so keep it for all that you print.
///
/// ```
/// use firth_irgraph::{Printer, Program};
///
/// let program = Program::default();
/// let text = program.const_string(b"hi");
/// let printer = Printer::new(&program);
/// assert_eq!(printer.ty(program.constants().ty(text)), "[2 x i8]");
/// assert_eq!(printer.constant(text), r#"bytes "hi""#);
/// ```
#[derive(Debug)]
pub struct Printer<'p>(Writer<'p>);

/// A line of a graph's listing, from [`Printer::lines`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Line {
    /// The block that the line begins, or the node that it defines.
    pub node: Node,
    /// The `Proj`s that it defines besides.
    pub projs: Vec<Node>,
    /// The block under which it stands. Constants and unused floating nodes come last, under none.
    pub heading: Option<Node>,
    /// The line itself, without indentation.
    pub text: String,
}

impl<'p> Printer<'p> {
    /// A printer for what belongs to these declarations.
    pub fn new(declarations: &'p Declarations) -> Self {
        Self(Writer::new(declarations))
    }

    /// A type, such as `[4 x $struct.point]`.
    pub fn ty(&self, ty: Type) -> String {
        ty.write(&self.0).to_string()
    }

    /// A mode. Unlike the mode's own `Display`, it spells out an aggregate.
    pub fn mode(&self, mode: Mode) -> String {
        mode.write(&self.0).to_string()
    }

    /// A constant, without its type.
    pub fn constant(&self, constant: Constant) -> String {
        self.0.constant(constant, Some(self.0.declarations.constants().ty(constant))).to_string()
    }

    /// An operation with its attribute, such as `Load(mode i32, align 4)`.
    pub fn op(&self, op: &Op) -> String {
        match self.0.attribute(op) {
            None => op.opcode().to_string(),
            Some(attribute) => format!("{}({})", op.opcode(), commas(attribute.as_record())),
        }
    }

    /// A function with this graph, which need not verify.
    pub fn graph(&self, graph: &Graph) -> String {
        fmt::from_fn(|f| self.entity(graph.function(), Some(graph), f)).to_string()
    }

    /// The body of [`graph`](Self::graph) line by line, without source locations. Every node is on one line. The order
    /// of the lines may change between releases.
    pub fn lines(&self, graph: &Graph) -> Vec<Line> {
        let body = Body { printer: self, graph, listing: Listing::new(graph), is_terse: true };
        let mut heading = None;
        let line = |(position, &node): (usize, &Node)| {
            let is_block = graph.opcode(node) == Opcode::Block;
            heading =
                if is_block { Some(node) } else { heading.filter(|_| position < body.listing.in_blocks) };
            let text =
                fmt::from_fn(|f| if is_block { body.block(node, f) } else { body.node(node, heading, f) });
            let projs = body.listing.results(node).into_iter().map(|(_, proj)| proj).collect();
            Line { node, projs, heading, text: text.to_string() }
        };
        body.listing.lines.iter().enumerate().map(line).collect()
    }

    pub(in crate::form) fn program(program: &'p Program) -> String {
        let printer = Self(Writer::of_program(program));
        fmt::from_fn(|f| printer.file(program.graphs(), f)).to_string()
    }

    fn file(&self, graphs: &Graphs, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "firth {FORMAT_VERSION}")?;
        self.0.header().iter().try_for_each(|field| header_field(field, f))?;
        for (position, record) in self.0.named_types().enumerate() {
            let gap = if position == 0 { "\n" } else { "" };
            writeln!(f, "{gap}type {}", declaration(record.as_record()))?;
        }
        self.0.operations().try_for_each(|operation| self.operation(operation, f))?;
        let mut gap_is_due = true;
        for entity in self.0.declarations.entities() {
            let graph = graphs.get(entity);
            if gap_is_due || graph.is_some() {
                writeln!(f)?;
            }
            gap_is_due = graph.is_some();
            self.entity(entity, graph, f)?;
        }
        Ok(())
    }

    /// `operation NAME (MODES), FIELDS`, and a line for each node of the meaning.
    fn operation(&self, operation: &CustomOp, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "\noperation {} ({})", operation.write(&self.0), commas(operation.operands()))?;
        self.0.operation_fields(operation).iter().try_for_each(|field| write!(f, ", {field}"))?;
        writeln!(f, " {{")?;
        for (number, step) in (operation.operands().len()..).zip(operation.steps()) {
            write!(f, "  %{number}: {} = {}", step.mode, self.op(&step.op))?;
            if !step.inputs.is_empty() {
                write!(f, " {}", commas(step.inputs.iter().map(|input| format!("%{input}"))))?;
            }
            writeln!(f)?;
        }
        writeln!(f, "}}")
    }

    fn entity(&self, entity: Entity, graph: Option<&Graph>, f: &mut Formatter<'_>) -> fmt::Result {
        let record = self.0.entity(entity);
        let (kind, fields) = record.as_record().split_at(1);
        write!(f, "{} {}", value(&kind[0]), declaration(fields))?;
        match graph {
            Some(graph) => {
                let body = Body { printer: self, graph, listing: Listing::new(graph), is_terse: false };
                writeln!(f, " {{\n{body}}}")
            }
            None => writeln!(f),
        }
    }
}

fn value(field: &Term) -> &Term {
    field.as_variant().and_then(|(_, value)| value).unwrap_or(field)
}

/// `NAME: TYPE, FIELDS`.
fn declaration(fields: &[Term]) -> impl Display {
    fmt::from_fn(move |f| {
        write!(f, "{}: {}", value(&fields[0]), value(&fields[1]))?;
        fields[2..].iter().try_for_each(|field| write!(f, ", {field}"))
    })
}

/// A list gets a line for each entry, with the position by which others refer to it.
fn header_field(field: &Term, f: &mut Formatter<'_>) -> fmt::Result {
    let Some((key, Some(Term { kind: Kind::List(entries), .. }))) = field.as_variant() else {
        return writeln!(f, "{field}");
    };
    writeln!(f, "{key} [")?;
    entries.iter().enumerate().try_for_each(|(position, entry)| writeln!(f, "  {entry},  ; {position}"))?;
    writeln!(f, "]")
}

/// What stands between a function's braces.
struct Body<'a> {
    printer: &'a Printer<'a>,
    graph: &'a Graph,
    listing: Listing<'a>,
    /// Whether to leave out source locations.
    is_terse: bool,
}

impl Display for Body<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let fields = self.printer.0.graph_fields(self.graph);
        if !fields.is_empty() {
            writeln!(f, "graph {}", commas(&fields))?;
        }
        let mut heading = None;
        for (line, &node) in self.listing.lines.iter().enumerate() {
            if line == self.listing.in_blocks {
                writeln!(f, "; constants and unused nodes")?;
            }
            if self.graph.opcode(node) == Opcode::Block {
                heading = Some(node);
                self.block(node, f)?;
            } else {
                f.write_str("  ")?;
                self.node(node, heading, f)?;
            }
            writeln!(f)?;
        }
        Ok(())
    }
}

impl Body<'_> {
    fn label(&self, node: Node) -> impl Display + use<> {
        let number = self.graph.number(node);
        fmt::from_fn(move |f| write!(f, "%{number}"))
    }

    fn inputs(&self, node: Node) -> impl Display {
        commas(self.graph.inputs(node).iter().map(move |&input| {
            let inline =
                self.listing.is_inline(input).then(|| self.printer.0.attribute(self.graph.op(input)));
            fmt::from_fn(move |f| match &inline {
                Some(Some(value)) => value.fmt(f),
                _ => self.label(input).fmt(f),
            })
        }))
    }

    fn mode(&self, node: Node, f: &mut Formatter<'_>) -> fmt::Result {
        match self.graph.mode(node) {
            mode if implied_mode(self.graph.op(node)) == Some(mode) => Ok(()),
            mode => write!(f, ": {}", mode.write(&self.printer.0)),
        }
    }

    /// The node's name and location in the source. A location that is `implied` is left out.
    fn source(&self, node: Node, implied: Option<Location>, f: &mut Formatter<'_>) -> fmt::Result {
        if let Some(name) = self.graph.source_name(node) {
            write!(f, " as {}", name.write(&self.printer.0))?;
        }
        match self.graph.location(node) {
            location if location == implied || self.is_terse => Ok(()),
            location => write!(f, " at {}", location.write(&self.printer.0)),
        }
    }

    fn block(&self, block: Node, f: &mut Formatter<'_>) -> fmt::Result {
        let graph = self.graph;
        write!(f, "block {}", self.label(block))?;
        if !graph.inputs(block).is_empty() {
            write!(f, " <- {}", self.inputs(block))?;
        }
        self.source(block, None, f)?;
        let from: Vec<Node> = graph.inputs(block).iter().filter_map(|&edge| graph.block(edge)).collect();
        let to: Vec<Node> = self.listing.entries(block).into_iter().map(|(block, _)| block).collect();
        let mut gap = "  ;";
        for (direction, blocks) in [("from", from), ("to", to)] {
            if !blocks.is_empty() {
                let labels = commas(blocks.iter().map(|&block| self.label(block)));
                write!(f, "{} {direction} {labels}", std::mem::replace(&mut gap, ";"))?;
            }
        }
        Ok(())
    }

    fn node(&self, node: Node, heading: Option<Node>, f: &mut Formatter<'_>) -> fmt::Result {
        let graph = self.graph;
        self.label(node).fmt(f)?;
        self.results(node, f)?;
        self.mode(node, f)?;
        write!(f, " = {}", self.printer.op(graph.op(node)))?;
        if !graph.inputs(node).is_empty() {
            write!(f, " {}", self.inputs(node))?;
        }
        match graph.block(node) {
            block if block == heading.filter(|_| !graph.opcode(node).is_floating()) => {}
            Some(block) => write!(f, " in {}", self.label(block))?,
            None => write!(f, " in none")?,
        }
        self.source(node, None, f)
    }

    fn results(&self, tuple: Node, f: &mut Formatter<'_>) -> fmt::Result {
        let results = self.listing.results(tuple);
        let spelled = results.iter().map(|&(output, proj)| {
            fmt::from_fn(move |f| {
                write!(f, "{} {}", output.write(&self.printer.0), self.label(proj))?;
                self.mode(proj, f)?;
                self.source(proj, self.graph.location(tuple), f)
            })
        });
        if results.is_empty() { Ok(()) } else { write!(f, " ({})", commas(spelled)) }
    }
}

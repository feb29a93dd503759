//! Printing programs, and their parts, as `.fir` text.

use std::fmt::{self, Display, Formatter};

use super::listing::Listing;
use super::spelling::commas;
use crate::form::FORMAT_VERSION;
use crate::form::model::{Stored, Writer, implied_mode};
use crate::form::term::{Kind, Term};
use crate::{Constant, Declarations, Entity, Graph, Graphs, Location, Mode, Node, Op, Opcode, Type};

/// Spells the parts of one program as they stand in a `.fir` file, for dumps and messages.
///
/// Making one takes time for each named type, so keep it for all that you print.
#[derive(Debug)]
pub struct Printer<'p>(Writer<'p>);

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

    pub(in crate::form) fn program(&self, graphs: &Graphs) -> String {
        fmt::from_fn(|f| self.file(graphs, f)).to_string()
    }

    fn file(&self, graphs: &Graphs, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "firth {FORMAT_VERSION}")?;
        self.0.header().iter().try_for_each(|field| header_field(field, f))?;
        for (position, record) in self.0.named_types().enumerate() {
            let gap = if position == 0 { "\n" } else { "" };
            writeln!(f, "{gap}type {}", declaration(record.as_record()))?;
        }
        let mut after_graph = true;
        for entity in self.0.declarations.entities() {
            let graph = graphs.get(entity);
            if std::mem::replace(&mut after_graph, graph.is_some()) || graph.is_some() {
                writeln!(f)?;
            }
            self.entity(entity, graph, f)?;
        }
        Ok(())
    }

    fn entity(&self, entity: Entity, graph: Option<&Graph>, f: &mut Formatter<'_>) -> fmt::Result {
        let record = self.0.entity(entity);
        let (kind, fields) = record.as_record().split_at(1);
        write!(f, "{} {}", value(&kind[0]), declaration(fields))?;
        match graph {
            Some(graph) => {
                writeln!(f, " {{\n{}}}", Body { printer: self, graph, listing: Listing::new(graph) })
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

    fn location(&self, node: Node, implied: Option<Location>, f: &mut Formatter<'_>) -> fmt::Result {
        match self.graph.location(node) {
            location if location == implied => Ok(()),
            location => write!(f, " at {}", location.write(&self.printer.0)),
        }
    }

    fn block(&self, block: Node, f: &mut Formatter<'_>) -> fmt::Result {
        let graph = self.graph;
        write!(f, "block {}", self.label(block))?;
        if !graph.inputs(block).is_empty() {
            write!(f, " <- {}", self.inputs(block))?;
        }
        self.location(block, None, f)?;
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
        write!(f, "  {}", self.label(node))?;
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
        self.location(node, None, f)
    }

    fn results(&self, tuple: Node, f: &mut Formatter<'_>) -> fmt::Result {
        let results = self.listing.results(tuple);
        let spelled = results.iter().map(|&(output, proj)| {
            fmt::from_fn(move |f| {
                write!(f, "{} {}", output.write(&self.printer.0), self.label(proj))?;
                self.mode(proj, f)?;
                self.location(proj, self.graph.location(tuple), f)
            })
        });
        if results.is_empty() { Ok(()) } else { write!(f, " ({})", commas(spelled)) }
    }
}

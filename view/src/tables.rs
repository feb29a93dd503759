//! Graphs as a table of nodes and a table of edges, for tools that know nothing of Firth.

use firth_irgraph::{Declarations, Graph, Mode, Opcode, Printer, spreadsheet_text};
use rustc_hash::FxHashMap;
use serde::Serialize;

use crate::snapshot::{NodeData, Number, Snapshot};

const NODE_COLUMNS: [&str; 11] = [
    "id",
    "function",
    "number",
    "opcode",
    "attribute",
    "mode",
    "block",
    "loop_depth",
    "name",
    "file",
    "line",
];
const EDGE_COLUMNS: [&str; 5] = ["user", "input", "position", "kind", "backedge"];

#[derive(Clone, Debug, Serialize)]
struct NodeRow {
    id: usize,
    function: String,
    number: Number,
    opcode: String,
    attribute: Option<String>,
    mode: String,
    block: Option<usize>,
    loop_depth: Option<usize>,
    name: Option<String>,
    file: Option<String>,
    line: Option<u32>,
}

#[derive(Clone, Debug, Serialize)]
struct EdgeRow {
    user: usize,
    input: usize,
    position: usize,
    kind: &'static str,
    backedge: bool,
}

/// The nodes and the edges of some graphs, as CSV. `docs/viewing.md` describes the columns.
///
/// ```
/// use firth_irgraph::Program;
/// use firth_view::Tables;
///
/// let program = Program::from_text(
///     "example.fir",
///     "firth 1
///      function @twice: fn(i32) -> i32 {
///      block %entry
///        (memory %memory, value 0 %x: i32) = Start
///        %sum: i32 = Add %x, %x
///        Return %memory, %sum
///      }",
/// )?;
/// let tables = Tables::new(&program, program.graphs().iter());
/// assert!(tables.nodes_csv().contains(",Add,,i32,"));
/// assert!(tables.edges_csv().starts_with("user,input,position,kind,backedge\n"));
/// # Ok::<(), firth_irgraph::ReadError>(())
/// ```
#[derive(Clone, Debug)]
pub struct Tables {
    nodes: Vec<NodeRow>,
    edges: Vec<EdgeRow>,
}

/// What flows along an edge from this node.
fn kind(input: &NodeData) -> &'static str {
    match input.mode {
        Mode::Memory => "memory",
        Mode::Control | Mode::Block => "control",
        Mode::Tuple => "tuple",
        _ => "data",
    }
}

fn to_csv(columns: &[&str], rows: &[impl Serialize]) -> String {
    // The heading is written by hand, so that a table without rows has one too.
    let mut writer = csv::WriterBuilder::new().has_headers(false).from_writer(Vec::new());
    writer.write_record(columns).expect("it writes to memory");
    rows.iter().try_for_each(|row| writer.serialize(row)).expect("a row is flat, and fits the columns");
    String::from_utf8(writer.into_inner().expect("it writes to memory")).expect("all of it is text")
}

impl Tables {
    /// The tables of these graphs. The nodes' ids count from 0 through all of them, in the order of their listings.
    pub fn new<'a>(declarations: &Declarations, graphs: impl IntoIterator<Item = &'a Graph>) -> Self {
        let mut tables = Self { nodes: Vec::new(), edges: Vec::new() };
        let printer = Printer::new(declarations);
        for graph in graphs {
            tables.add(declarations, &printer, graph);
        }
        tables
    }

    fn add(&mut self, declarations: &Declarations, printer: &Printer, graph: &Graph) {
        let snapshot = Snapshot::new(declarations, printer, graph);
        let ids: FxHashMap<Number, usize> =
            snapshot.nodes.iter().map(|node| node.number).zip(self.nodes.len()..).collect();
        let function = spreadsheet_text(&declarations.name(graph.function()).to_string());
        for node in &snapshot.nodes {
            let id = ids[&node.number];
            let block = if node.opcode == Opcode::Block { Some(node.number) } else { node.block };
            let file = node.location.map(|location| &declarations.source_files()[location.file().index()]);
            self.nodes.push(NodeRow {
                id,
                function: function.clone(),
                number: node.number,
                opcode: node.opcode.to_string(),
                attribute: node.attribute.as_deref().map(spreadsheet_text),
                mode: spreadsheet_text(&printer.mode(node.mode)),
                block: block.map(|block| ids[&block]),
                loop_depth: block.map(|block| snapshot.loops_around(block).count()),
                name: node.name.as_deref().map(spreadsheet_text),
                file: file.map(|file| spreadsheet_text(&file.to_string())),
                line: node.location.map(|location| location.line()),
            });
            self.edges.extend(node.inputs.iter().enumerate().map(|(position, input)| EdgeRow {
                user: id,
                input: ids[&input.number],
                position,
                kind: kind(&snapshot[input.number]),
                backedge: input.is_backedge,
            }));
        }
    }

    /// A heading, and a line for each node.
    pub fn nodes_csv(&self) -> String {
        to_csv(&NODE_COLUMNS, &self.nodes)
    }

    /// A heading, and a line for each input of each node.
    pub fn edges_csv(&self) -> String {
        to_csv(&EDGE_COLUMNS, &self.edges)
    }
}

//! A node as a record with named fields, which is how JSON and serde's other formats hold it.

use super::model::{Stored, StoredGraph, StoredNode, Writer};
use super::term::{Fields, Kind, Result, Term};
use crate::{Graph, Node};

/// The record of each node, by number.
pub(super) fn node_records<'a>(graph: &'a Graph, writer: &'a Writer) -> impl Iterator<Item = Term> + 'a {
    let mut nodes: Vec<Node> = graph.nodes().collect();
    nodes.sort_unstable_by_key(|&node| graph.number(node));
    nodes.into_iter().map(|node| node_record(graph, node, writer))
}

fn node_record(graph: &Graph, node: Node, writer: &Writer) -> Term {
    let label = |node| Writer::node_label(graph, node);
    let fields = [
        ("number", Some(label(node))),
        ("op", Some(Term::word(graph.opcode(node).shape().name))),
        ("attribute", writer.attribute(graph.op(node))),
        ("mode", Some(graph.mode(node).write(writer))),
        ("block", graph.block(node).map(label)),
        ("inputs", Some(Term::list(graph.inputs(node).iter().copied().map(label)))),
        ("name", graph.source_name(node).map(|name| name.write(writer))),
        ("location", graph.location(node).map(|location| location.write(writer))),
    ];
    Kind::Record(fields.into_iter().filter_map(|(key, value)| Some(Term::tagged(key, value?))).collect())
        .into()
}

/// A record with a list of nodes: a graph, named by its `function`, or a user's operation, named by its `name`.
pub(super) fn read_graph(record: &Term, name_key: &str) -> Result<StoredGraph> {
    let mut fields = Fields::of(record);
    let function = fields.require(name_key)?.into_owned();
    let nodes = match fields.take("nodes") {
        Some(nodes) => nodes.items()?.iter().map(read_node).collect::<Result<_>>()?,
        None => Vec::new(),
    };
    Ok(StoredGraph { function, fields: Term { at: record.at, kind: Kind::Record(fields.rest()) }, nodes })
}

pub(super) fn read_node(record: &Term) -> Result<StoredNode> {
    let mut fields = Fields::of(record);
    let label = fields.require("number")?.into_owned();
    let mut op = fields.require("op")?.into_owned();
    let mut take = |key| fields.take(key).map(|value| value.into_owned());
    if let (Some(attribute), Some(name)) = (take("attribute"), op.as_atom()) {
        op.kind = Term::tagged(name.to_owned(), attribute).kind;
    }
    let inputs = take("inputs").map_or(Ok(Vec::new()), |list| list.items().map(Vec::from))?;
    let (mode, block, name, location) = (take("mode"), take("block"), take("name"), take("location"));
    fields.finish().map(|()| StoredNode { label, op, mode, block, heading: None, inputs, name, location })
}

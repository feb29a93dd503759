//! The JSON form.
//!
//! Values are read one level at a time, as slices of the file. So every term knows where it stands, and
//! numbers keep all their digits.

use std::fmt;

use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use super::model::{Document, Stored, StoredGraph, Writer, check_version};
use super::node_records::{node_records, read_graph, read_node};
use super::serde_support::{Numbers, Spelled};
use super::term::{Fault, Kind, Result, Term, deeper, fail};
use super::{FORMAT_VERSION, content_start};
use crate::{Graph, Program};

fn compact(term: &Term) -> String {
    serde_json::to_string(&Spelled(term, Numbers::AllDigits)).expect("the keys of terms are strings")
}

/// An object whose last members are lists with a line for each item.
fn object(fields: &[Term], lists: Vec<(&str, Vec<String>)>, indent: &str) -> String {
    let fields = fields
        .iter()
        .filter_map(Term::as_variant)
        .map(|(key, value)| (key, compact(value.unwrap_or(&Kind::Bool(true).into()))));
    let lists = lists.into_iter().map(|(key, items)| match items.join(&format!(",\n{indent}    ")) {
        lines if lines.is_empty() => (key, "[]".into()),
        lines => (key, format!("[\n{indent}    {lines}\n{indent}  ]")),
    });
    let members: Vec<String> =
        fields.chain(lists).map(|(key, value)| format!("{indent}  \"{key}\": {value}")).collect();
    format!("{{\n{}\n{indent}}}", members.join(",\n"))
}

pub(super) fn print(program: &Program) -> String {
    let writer = Writer::of_program(program);
    let mut fields = vec![Term::tagged("firth", Term::number(FORMAT_VERSION))];
    fields.extend(writer.header());
    let mut lists = vec![
        ("types", writer.named_types().map(|record| compact(&record)).collect()),
        ("entities", program.entities().map(|entity| compact(&writer.entity(entity))).collect()),
    ];
    let operations: Vec<String> =
        writer.operations().map(|operation| compact(&writer.operation(operation))).collect();
    if !operations.is_empty() {
        lists.push(("operations", operations));
    }
    lists.push(("graphs", program.graphs().iter().map(|graph| print_graph(graph, &writer)).collect()));
    object(&fields, lists, "") + "\n"
}

fn print_graph(graph: &Graph, writer: &Writer) -> String {
    let mut fields = vec![Term::tagged("function", graph.function().write(writer))];
    fields.extend(writer.graph_fields(graph));
    let nodes = node_records(graph, writer).map(|record| compact(&record));
    object(&fields, vec![("nodes", nodes.collect())], "    ")
}

/// The members of an object, in order and with any that are repeated.
struct Members<'t>(Vec<(String, &'t RawValue)>);

impl<'t> Deserialize<'t> for Members<'t> {
    fn deserialize<D: Deserializer<'t>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        deserializer.deserialize_map(Self(Vec::new()))
    }
}

impl<'t> Visitor<'t> for Members<'t> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'t>>(mut self, mut map: A) -> std::result::Result<Self, A::Error> {
        while let Some(member) = map.next_entry()? {
            self.0.push(member);
        }
        Ok(self)
    }
}

/// The text of a whole file.
struct Source<'t>(&'t str);

pub(super) fn parse(text: &str) -> Result<Document> {
    let source = Source(text);
    let Members(mut members) = source.decode(&text[content_start(text)..])?;
    let Some(version) = members.iter().position(|(key, _)| key == "firth") else {
        return fail(0, "this is not a Firth program: it has no member `firth` with the format version");
    };
    let version = check_version(&source.term(members.remove(version).1, 0)?)?;
    let mut document = Document { version, ..Document::default() };
    for (key, value) in members {
        match key.as_str() {
            "types" => document.types.extend(source.each(value, |item| source.term(item, 0))?),
            "entities" => document.entities.extend(source.each(value, |item| source.term(item, 0))?),
            "operations" => {
                document
                    .operations
                    .extend(source.each(value, |item| read_graph(&source.term(item, 0)?, "name"))?);
            }
            "graphs" => document.graphs.extend(source.each(value, |item| source.graph(item))?),
            _ => document.header.push(Term::tagged(key, source.term(value, 0)?)),
        }
    }
    Ok(document)
}

impl<'t> Source<'t> {
    fn offset(&self, slice: &str) -> usize {
        slice.as_ptr().addr() - self.0.as_ptr().addr()
    }

    fn decode<T: Deserialize<'t>>(&self, slice: &'t str) -> Result<T> {
        serde_json::from_str(slice).map_err(|error| {
            let lines_before = slice.split_inclusive('\n').take(error.line().saturating_sub(1));
            let at = self.offset(slice)
                + lines_before.map(str::len).sum::<usize>()
                + error.column().saturating_sub(1);
            let message = error.to_string();
            Fault { at, cause: message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause).into() }
        })
    }

    fn each<T>(&self, list: &'t RawValue, read: impl FnMut(&'t RawValue) -> Result<T>) -> Result<Vec<T>> {
        self.decode::<Vec<&RawValue>>(list.get())?.into_iter().map(read).collect()
    }

    fn term(&self, value: &'t RawValue, depth: usize) -> Result<Term> {
        let (text, at) = (value.get(), self.offset(value.get()));
        let depth = deeper(depth, at)?;
        let kind = match text.as_bytes() {
            b"null" => Kind::Nothing,
            b"true" | b"false" => Kind::Bool(text == "true"),
            [b'"', ..] => Kind::String(self.decode::<String>(text)?.into()),
            [b'[', ..] => Kind::List(self.each(value, |item| self.term(item, depth))?),
            [b'{', ..] => {
                let mut fields = Vec::new();
                for (key, value) in self.decode::<Members>(text)?.0 {
                    fields.push(Term::tagged(key, self.term(value, depth)?));
                }
                Kind::object(fields)
            }
            _ => Kind::Number(text.into()),
        };
        Ok(Term { at, kind })
    }

    fn graph(&self, value: &'t RawValue) -> Result<StoredGraph> {
        let (mut function, mut fields, mut nodes) = (None, Vec::new(), Vec::new());
        for (key, value) in self.decode::<Members>(value.get())?.0 {
            match key.as_str() {
                "function" if function.is_none() => function = Some(self.term(value, 0)?),
                "nodes" => nodes.extend(self.each(value, |node| read_node(&self.term(node, 0)?))?),
                _ => fields.push(Term::tagged(key, self.term(value, 0)?)),
            }
        }
        let at = self.offset(value.get());
        let Some(function) = function else { return fail(at, "the field `function` is missing") };
        Ok(StoredGraph { function, fields: Term { at, kind: Kind::Record(fields) }, nodes })
    }
}

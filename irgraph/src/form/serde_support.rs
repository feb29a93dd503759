//! Programs in any of serde's formats.
//!
//! A format for people, such as YAML, gets the structure of the JSON form. A compact one, such as bincode, may be
//! unable to say what kind of value comes next, so it gets the `.fir` text as one string. Either way the format
//! version is inside, and what one release stored opens in every later one.
//!
//! The parts of a program derive nothing: they hold handles, which mean something only beside their program's
//! tables, and serde passes no such context.

use std::fmt;

use serde::de::{self, DeserializeSeed, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::value::RawValue;

use super::FORMAT_VERSION;
use super::model::{Document, Stored, Writer, check_version};
use super::node_records::{node_records, read_graph};
use super::term::{self, Fields, Kind, Sigil, Term, deeper};
use crate::Program;

/// ```
/// use firth_irgraph::Program;
///
/// let program = Program::from_text("count.fir", "firth 2\nglobal @count: i32, initialiser 7")?;
/// let stored = serde_json::to_value([&program])?;
/// assert_eq!(stored[0]["entities"][0]["initialiser"], 7);
/// let [read]: [Program; 1] = serde_json::from_value(stored)?;
/// assert_eq!(read.to_text(), program.to_text());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
impl Serialize for Program {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if serializer.is_human_readable() {
            Spelled(&program_record(self), Numbers::Portable).serialize(serializer)
        } else {
            serializer.serialize_str(&self.to_text())
        }
    }
}

/// The result has not been verified.
impl<'de> Deserialize<'de> for Program {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let stored = if deserializer.is_human_readable() {
            TermReader { depth: 0 }.deserialize(deserializer)?
        } else {
            Kind::String(String::deserialize(deserializer)?.into()).into()
        };
        // Serde's buffers, as behind `flatten`, claim to be for people even when they hold a compact format's string.
        if let Some(text) = stored.as_atom() {
            return Self::from_text("the stored program", text).map_err(de::Error::custom);
        }
        let read = read_document(&stored).and_then(Document::read);
        read.map(|(program, _)| program).map_err(|fault| de::Error::custom(fault.cause))
    }
}

fn program_record(program: &Program) -> Term {
    let writer = Writer::of_program(program);
    let graphs = program.graphs().iter().map(|graph| {
        let mut fields = vec![Term::tagged("function", graph.function().write(&writer))];
        fields.extend(writer.graph_fields(graph));
        fields.push(Term::tagged("nodes", Term::list(node_records(graph, &writer))));
        Kind::Record(fields).into()
    });
    let mut fields = vec![Term::tagged("firth", Term::number(FORMAT_VERSION))];
    fields.extend(writer.header());
    fields.push(Term::tagged("types", Term::list(writer.named_types())));
    fields.push(Term::tagged("entities", Term::list(program.entities().map(|entity| writer.entity(entity)))));
    let operations: Vec<Term> = writer.operations().map(|operation| writer.operation(operation)).collect();
    if !operations.is_empty() {
        fields.push(Term::tagged("operations", Term::list(operations)));
    }
    fields.push(Term::tagged("graphs", Term::list(graphs)));
    Kind::Record(fields).into()
}

fn take_list(fields: &mut Fields, key: &str) -> term::Result<Vec<Term>> {
    fields.take(key).map_or(Ok(Vec::new()), |list| list.items().map(Vec::from))
}

fn read_document(record: &Term) -> term::Result<Document> {
    let mut fields = Fields::of(record);
    let version = check_version(&*fields.require("firth")?)?;
    let types = take_list(&mut fields, "types")?;
    let entities = take_list(&mut fields, "entities")?;
    let mut take_graphs = |key, name_key| -> term::Result<Vec<_>> {
        take_list(&mut fields, key)?.iter().map(|record| read_graph(record, name_key)).collect()
    };
    let operations = take_graphs("operations", "name")?;
    let graphs = take_graphs("graphs", "function")?;
    Ok(Document { version, header: fields.rest(), types, entities, operations, graphs })
}

/// Which numbers are written as numbers. The others become strings, which the readers take as well.
#[derive(Clone, Copy)]
pub(super) enum Numbers {
    /// All that JSON can spell, however long. Only `serde_json` can write these.
    AllDigits,
    /// Those that fit in an `i64`, which every format keeps exactly.
    Portable,
}

/// A term on its way to a serializer.
pub(super) struct Spelled<'t>(pub &'t Term, pub Numbers);

impl Spelled<'_> {
    fn number<S: Serializer>(&self, text: &str, serializer: S) -> Result<S::Ok, S::Error> {
        match self.1 {
            Numbers::AllDigits if let Ok(raw) = serde_json::from_str::<&RawValue>(text) => {
                raw.serialize(serializer)
            }
            Numbers::Portable if let Ok(number) = text.parse::<i64>() => number.serialize(serializer),
            _ => text.serialize(serializer),
        }
    }
}

impl Serialize for Spelled<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let &Self(term, numbers) = self;
        match &term.kind {
            Kind::Nothing => serializer.serialize_none(),
            Kind::Bool(value) => value.serialize(serializer),
            Kind::Word(word) => word.serialize(serializer),
            Kind::Number(text) => self.number(text, serializer),
            Kind::Reference(Sigil::Node, label) => self.number(&String::from_utf8_lossy(label), serializer),
            Kind::Reference(Sigil::Type, label) => {
                format!("${}", String::from_utf8_lossy(label)).serialize(serializer)
            }
            Kind::String(bytes) | Kind::Reference(Sigil::Entity, bytes) => match str::from_utf8(bytes) {
                Ok(text) => text.serialize(serializer),
                Err(_) => bytes.serialize(serializer),
            },
            Kind::List(items) => serializer.collect_seq(items.iter().map(|item| Spelled(item, numbers))),
            Kind::Tagged(..) | Kind::Record(_) => {
                let fields = term.as_record().iter().filter_map(Term::as_variant);
                let members: Vec<_> =
                    fields.map(|(key, value)| (key, value.map(|value| Spelled(value, numbers)))).collect();
                serializer.collect_map(members)
            }
        }
    }
}

/// Makes a term of whatever value comes next, which lies so deep in the whole.
#[derive(Clone, Copy)]
struct TermReader {
    depth: usize,
}

impl<'de> DeserializeSeed<'de> for TermReader {
    type Value = Term;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Term, D::Error> {
        let depth = deeper(self.depth, 0).map_err(|fault| de::Error::custom(fault.cause))?;
        deserializer.deserialize_any(Self { depth })
    }
}

impl<'de> Visitor<'de> for TermReader {
    type Value = Term;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a part of a Firth program")
    }

    fn visit_unit<E>(self) -> Result<Term, E> {
        Ok(Kind::Nothing.into())
    }

    fn visit_none<E>(self) -> Result<Term, E> {
        Ok(Kind::Nothing.into())
    }

    fn visit_some<D: Deserializer<'de>>(self, deserializer: D) -> Result<Term, D::Error> {
        self.deserialize(deserializer)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Term, E> {
        Ok(Kind::Bool(value).into())
    }

    fn visit_i64<E>(self, value: i64) -> Result<Term, E> {
        Ok(Term::number(value))
    }

    fn visit_u64<E>(self, value: u64) -> Result<Term, E> {
        Ok(Term::number(value))
    }

    /// With its point or exponent, so that an integer that has lost digits on the way is refused.
    fn visit_f64<E>(self, value: f64) -> Result<Term, E> {
        Ok(Term::number(format_args!("{value:?}")))
    }

    fn visit_str<E>(self, text: &str) -> Result<Term, E> {
        Ok(Kind::String(text.into()).into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut sequence: A) -> Result<Term, A::Error> {
        let mut items = Vec::new();
        while let Some(item) = sequence.next_element_seed(self)? {
            items.push(item);
        }
        Ok(Kind::List(items).into())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Term, A::Error> {
        let mut fields = Vec::new();
        while let Some(key) = map.next_key::<String>()? {
            fields.push(Term::tagged(key, map.next_value_seed(self)?));
        }
        Ok(Kind::object(fields).into())
    }
}

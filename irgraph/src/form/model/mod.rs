//! What is stored of a program, as terms.
//!
//! Every type that a program is made of implements [`Stored`]. The macros here do that for plain structs and
//! enums, and fail to compile when one gains a field or variant that they do not list. A field's name and its
//! `Default` are thereby part of the formats.

mod attributes;
mod constants;
mod entities;
mod graphs;
mod operations;
mod primitives;
mod program;
mod types;

use rustc_hash::FxHashMap;

pub(super) use self::graphs::{StoredGraph, StoredNode, implied_mode, inline_operand};
use super::FORMAT_VERSION;
use super::term::{Fields, Result, Term, fail};
use crate::{AliasTag, AliasType, CustomOp, Declarations, Places, Program, SourceFile, Type};

/// A part of a program that can be turned into a term and back.
pub(super) trait Stored: Sized {
    fn write(&self, writer: &Writer) -> Term;
    fn read(term: &Term, reader: &Reader) -> Result<Self>;
}

/// A struct whose fields may also stand among those of another.
trait Record: Sized {
    fn write_fields(&self, writer: &Writer, fields: &mut Vec<Term>);
    fn read_fields(fields: &mut Fields, reader: &Reader) -> Result<Self>;
}

/// What it takes to write handles as names.
#[derive(Debug)]
pub(super) struct Writer<'p> {
    pub declarations: &'p Declarations,
    type_labels: FxHashMap<Type, String>,
    /// The users' operations that the file defines, each with its name there.
    operations: Vec<(CustomOp, String)>,
}

impl<'p> Writer<'p> {
    pub fn new(declarations: &'p Declarations) -> Self {
        Self { declarations, type_labels: types::labels(declarations.types()), operations: Vec::new() }
    }

    /// A writer for a whole file, which defines the users' operations that its graphs have.
    pub fn of_program(program: &'p Program) -> Self {
        Self { operations: operations::labelled(program.custom_operations()), ..Self::new(program) }
    }

    /// Adds a field, unless it has its default value.
    fn optional<T: Stored + Default + PartialEq>(
        &self,
        key: &'static str,
        value: &T,
        fields: &mut Vec<Term>,
    ) {
        if *value != T::default() {
            fields.push(Term::tagged(key, value.write(self)));
        }
    }
}

/// The program as far as it has been read, with the handles that the file's names and numbers stand for.
#[derive(Default)]
pub(super) struct Reader {
    program: Program,
    places: Places,
    named_types: FxHashMap<Vec<u8>, Type>,
    source_files: Vec<SourceFile>,
    alias_types: Vec<AliasType>,
    alias_tags: Vec<AliasTag>,
    operations: FxHashMap<String, CustomOp>,
}

impl Reader {
    fn required<T: Stored>(&self, key: &str, fields: &mut Fields) -> Result<T> {
        T::read(&*fields.require(key)?, self)
    }

    fn optional<T: Stored + Default>(&self, key: &str, fields: &mut Fields) -> Result<T> {
        fields.take(key).map_or_else(|| Ok(T::default()), |value| T::read(&value, self))
    }
}

/// A parsed file, whose names have not been looked up yet.
#[derive(Default)]
pub(super) struct Document {
    pub version: u32,
    /// The fields of the program itself.
    pub header: Vec<Term>,
    pub types: Vec<Term>,
    pub entities: Vec<Term>,
    /// The meanings of users' operations, each with its name in place of a function.
    pub operations: Vec<StoredGraph>,
    pub graphs: Vec<StoredGraph>,
}

/// Refuses a file of a version that this Firth cannot know. Parsers ask before they read anything else.
pub(super) fn check_version(version: &Term) -> Result<u32> {
    match version.as_atom().and_then(|text| text.parse::<u64>().ok()) {
        None | Some(0) => version.expected("a format version"),
        Some(known) if known <= FORMAT_VERSION.into() => Ok(known as u32),
        Some(newer) => fail(
            version.at,
            format!(
                "the file has format version {newer}, and this Firth reads versions up to {FORMAT_VERSION}: \
                 use a newer Firth"
            ),
        ),
    }
}

/// The key of a field. Rust has no field called `type`.
macro_rules! key {
    (ty) => {
        "type"
    };
    ($field:ident) => {
        stringify!($field)
    };
}

/// Implements [`Record`] for a struct. The fields after the semicolon are left out when they have their default.
macro_rules! fields {
    ($name:ident { $($required:ident),*; $($optional:ident),* }) => {
        impl Record for $name {
            fn write_fields(&self, writer: &Writer, fields: &mut Vec<Term>) {
                $(fields.push(Term::tagged(key!($required), self.$required.write(writer)));)*
                $(writer.optional(key!($optional), &self.$optional, fields);)*
            }

            fn read_fields(fields: &mut Fields, reader: &Reader) -> Result<Self> {
                Ok(Self {
                    $($required: reader.required(key!($required), fields)?,)*
                    $($optional: reader.optional(key!($optional), fields)?,)*
                })
            }
        }
    };
}

/// Implements [`Stored`] for structs, as records. See [`fields`].
macro_rules! records {
    ($($name:ident $fields:tt)*) => {$(
        fields!($name $fields);

        impl Stored for $name {
            fn write(&self, writer: &Writer) -> Term {
                write_record(self, writer)
            }

            fn read(term: &Term, reader: &Reader) -> Result<Self> {
                read_record(term, reader)
            }
        }
    )*};
}

fn write_record(record: &impl Record, writer: &Writer) -> Term {
    let mut fields = Vec::new();
    record.write_fields(writer, &mut fields);
    super::term::Kind::Record(fields).into()
}

fn read_record<R: Record>(term: &Term, reader: &Reader) -> Result<R> {
    let mut fields = Fields::of(term);
    let record = R::read_fields(&mut fields, reader)?;
    fields.finish().map(|()| record)
}

/// Implements [`Stored`] for enums: a variant is a word, tagged with its content if it has any.
macro_rules! variants {
    (@write $writer:ident $word:literal) => { Term::word($word) };
    (@write $writer:ident $word:literal $only:ident) => { Term::tagged($word, $only.write($writer)) };
    (@write $writer:ident $word:literal $($part:ident)+) => {
        Term::tagged($word, Term::list([$($part.write($writer)),+]))
    };
    (@read $content:ident $reader:ident $only:ident) => { (Stored::read($content, $reader)?,) };
    (@read $content:ident $reader:ident $($part:ident)+) => { Stored::read($content, $reader)? };
    (@content $content:ident) => { None };
    (@content $content:ident $($part:ident)+) => { Some($content) };
    ($($name:ident { $($word:literal $variant:ident $(($($part:ident),+))?),* $(,)? })*) => {$(
        impl Stored for $name {
            fn write(&self, _writer: &Writer) -> Term {
                match self {
                    $(Self::$variant $(($($part),+))? => variants!(@write _writer $word $($($part)+)?),)*
                }
            }

            fn read(term: &Term, _reader: &Reader) -> Result<Self> {
                match term.as_variant() {
                    $(Some(($word, variants!(@content content $($($part)+)?))) => {
                        $(let ($($part),+,) = variants!(@read content _reader $($part)+);)?
                        Ok(Self::$variant $(($($part),+))?)
                    })*
                    _ => term.expected(concat!("one of", $(" `", $word, $($(" ", stringify!($part),)+)? "`",)*)),
                }
            }
        }
    )*};
}

use {fields, key, records, variants};

//! Terms: the trees that both stored forms spell.
//!
//! JSON tells fewer kinds apart than the text does, so every accessor also takes what JSON makes of its kind:
//! a word or a reference comes back as a string, and a record of one field as a tagged term.

use std::borrow::Cow;

/// How deeply terms may nest in a file. It bounds all recursion on what was read.
pub(super) const MAX_NESTING: usize = 512;

/// What is wrong with a file, and at which byte.
#[derive(Debug)]
pub(super) struct Fault {
    pub at: usize,
    pub cause: String,
}

pub(super) type Result<T> = std::result::Result<T, Fault>;

pub(super) fn fail<T>(at: usize, cause: impl Into<String>) -> Result<T> {
    Err(Fault { at, cause: cause.into() })
}

/// The depth of a part of something at `depth`, if that is allowed.
pub(super) fn deeper(depth: usize, at: usize) -> Result<usize> {
    if depth < MAX_NESTING { Ok(depth + 1) } else { fail(at, format!("nested more than {MAX_NESTING} deep")) }
}

#[derive(Clone, Debug)]
pub(super) struct Term {
    /// The byte at which it begins, if it was read from a file.
    pub at: usize,
    pub kind: Kind,
}

#[derive(Clone, Debug)]
pub(super) enum Kind {
    Nothing,
    Bool(bool),
    Word(Cow<'static, str>),
    /// As it is spelled: only its user knows the width.
    Number(String),
    String(Vec<u8>),
    Reference(Sigil, Vec<u8>),
    List(Vec<Term>),
    /// A word with a value: a field of a record, or a variant with its content.
    Tagged(Cow<'static, str>, Box<Term>),
    /// Tagged terms, and words, which stand for fields that are true.
    Record(Vec<Term>),
}

impl Kind {
    /// What an object with these members stands for. One with a single member may be a variant with its content.
    pub fn object(mut members: Vec<Term>) -> Self {
        if members.len() == 1 { members.remove(0).kind } else { Self::Record(members) }
    }
}

/// What a reference names, and the character that says so in the text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub(super) enum Sigil {
    Entity = b'@',
    Type = b'$',
    Node = b'%',
}

impl From<Kind> for Term {
    fn from(kind: Kind) -> Self {
        Self { at: 0, kind }
    }
}

impl Term {
    pub fn word(word: impl Into<Cow<'static, str>>) -> Self {
        Kind::Word(word.into()).into()
    }

    pub fn number(number: impl ToString) -> Self {
        Kind::Number(number.to_string()).into()
    }

    pub fn list(items: impl IntoIterator<Item = Self>) -> Self {
        Kind::List(items.into_iter().collect()).into()
    }

    pub fn tagged(tag: impl Into<Cow<'static, str>>, value: Self) -> Self {
        Self { at: value.at, kind: Kind::Tagged(tag.into(), Box::new(value)) }
    }

    pub fn expected<T>(&self, what: &str) -> Result<T> {
        fail(self.at, format!("expected {what}"))
    }

    pub fn is_nothing(&self) -> bool {
        matches!(self.kind, Kind::Nothing) || matches!(&self.kind, Kind::Word(word) if word == "none")
    }

    /// The spelling of a word or a number.
    pub fn as_atom(&self) -> Option<&str> {
        match &self.kind {
            Kind::Word(word) => Some(word),
            Kind::Number(number) => Some(number),
            Kind::String(bytes) => str::from_utf8(bytes).ok(),
            _ => None,
        }
    }

    /// A word by itself, or a tag with its value.
    pub fn as_variant(&self) -> Option<(&str, Option<&Self>)> {
        match &self.kind {
            Kind::Tagged(tag, value) => Some((tag, Some(value))),
            _ => Some((self.as_atom()?, None)),
        }
    }

    /// The name in a reference to a named type or a node.
    pub fn as_label(&self, sigil: Sigil) -> Option<&[u8]> {
        match (&self.kind, sigil) {
            (Kind::Reference(found, label), _) if *found == sigil => Some(label),
            (Kind::String(bytes), Sigil::Type) => bytes.strip_prefix(&[sigil as u8]),
            (Kind::String(_) | Kind::Number(_), Sigil::Node) => self.as_atom().map(str::as_bytes),
            _ => None,
        }
    }

    pub fn items(&self) -> Result<&[Self]> {
        match &self.kind {
            Kind::List(items) => Ok(items),
            _ => self.expected("a list"),
        }
    }

    /// The fields of a record. Anything else is taken as the only field of one.
    pub fn as_record(&self) -> &[Self] {
        match &self.kind {
            Kind::Record(fields) => fields,
            Kind::Nothing => &[],
            _ => std::slice::from_ref(self),
        }
    }

    /// The value of a record's field.
    pub fn field(&self, key: &str) -> Option<&Self> {
        self.as_record().iter().find_map(|field| field.as_variant().filter(|(tag, _)| *tag == key)?.1)
    }
}

/// The fields of a record that have not been taken yet.
pub(super) struct Fields<'t> {
    at: usize,
    left: Vec<&'t Term>,
}

impl<'t> Fields<'t> {
    pub fn of(record: &'t Term) -> Self {
        Self { at: record.at, left: record.as_record().iter().collect() }
    }

    pub fn take(&mut self, key: &str) -> Option<Cow<'t, Term>> {
        let has_key = |field: &&Term| field.as_variant().is_some_and(|(tag, _)| tag == key);
        let field = self.left.remove(self.left.iter().position(has_key)?);
        Some(match &field.kind {
            Kind::Tagged(_, value) => Cow::Borrowed(value),
            _ => Cow::Owned(Term { at: field.at, kind: Kind::Bool(true) }),
        })
    }

    pub fn require(&mut self, key: &str) -> Result<Cow<'t, Term>> {
        self.take(key).map_or_else(|| fail(self.at, format!("the field `{key}` is missing")), Ok)
    }

    /// The fields that are left, for another reader.
    pub fn rest(self) -> Vec<Term> {
        self.left.into_iter().cloned().collect()
    }

    /// Refuses what is left, so that nothing in a file is ignored.
    pub fn finish(self) -> Result<()> {
        let Some(field) = self.left.first() else { return Ok(()) };
        match field.as_variant() {
            Some((key, _)) => fail(field.at, format!("the field `{key}` is unknown here, or given twice")),
            None => field.expected("a field"),
        }
    }
}

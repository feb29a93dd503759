//! Operations and their attributes as terms. The operations come from their table.

use std::sync::Arc;

use super::{Reader, Record, Stored, Writer, fields, key, read_record, records, variants, write_record};
use crate::form::term::{Fields, Kind, Result, Term, fail};
use crate::op::attributes::*;
use crate::op::table::for_each_op;
use crate::{CustomOp, Entity, Op, Relation, Scalar, Type};

macro_rules! store_ops {
    ($(
        $(#[doc = $doc:literal])+
        $name:ident $(($attribute:ident: $attribute_type:ty))?
        { $($inputs:tt)* } -> $mode:ident $([$($output:ident),*])?, $($flag:ident)|+;
    )*) => {
        impl Writer<'_> {
            /// The operation's attribute, if it has one that says anything.
            pub fn attribute(&self, op: &Op) -> Option<Term> {
                let attribute: Option<Term> = match op {
                    $(Op::$name $(($attribute))? => None$(.or(Some($attribute.write(self))))?,)*
                };
                attribute.filter(|term| !matches!(term.kind, Kind::Nothing))
            }
        }

        impl Reader {
            /// The operation of this name, which stands at byte `at`.
            pub(super) fn op(&self, name: &str, attribute: Option<&Term>, at: usize) -> Result<Op> {
                let absent = Term { at, kind: Kind::Nothing };
                let mut unread = attribute;
                let op = match name {
                    $(stringify!($name) => {
                        Op::$name $((<$attribute_type>::read(unread.take().unwrap_or(&absent), self)?))?
                    })*
                    _ => return fail(at, format!("there is no operation `{name}`")),
                };
                unread.map_or(Ok(op), |term| fail(term.at, format!("`{name}` has no attribute")))
            }
        }
    };
}

for_each_op!(store_ops);

impl Stored for Op {
    fn write(&self, writer: &Writer) -> Term {
        let name = self.opcode().shape().name;
        writer.attribute(self).map_or(Term::word(name), |attribute| Term::tagged(name, attribute))
    }

    fn read(term: &Term, reader: &Reader) -> Result<Self> {
        let Some((name, attribute)) = term.as_variant() else { return term.expected("an operation") };
        reader.op(name, attribute, term.at)
    }
}

records! {
    SwitchTable { ; cases, weights }
    Access { mode, align; volatile, order, tag }
    BulkAccess { align; volatile, may_overlap, inline }
    SizeQuery { ; minimum, null_is_unknown, dynamic }
    AtomicAccess { update, access; }
    InlineAssembly { template; constraints, results, pointees, intel_syntax, align_stack }
}

variants! {
    Output {
        "memory" Memory, "value" Value(index), "true" True, "false" False, "target" Target(index),
        "regular" Regular, "exception" Exception, "thrown" Thrown, "selector" Selector,
    }
    Sign { "signed" Signed, "unsigned" Unsigned }
    Symbol {
        "address" Address(entity), "label" Label(function, target), "size" Size(of), "align" Align(of),
        "offset" Offset(field), "catch_id" CatchId(entity), "tag" Tag(class),
    }
    MemoryOrder {
        "relaxed" Relaxed, "acquire" Acquire, "release" Release, "acquire_release" AcquireRelease,
        "sequential" Sequential,
    }
    Update {
        "exchange" Exchange, "add" Add, "sub" Sub, "and" And, "nand" Nand, "or" Or, "xor" Xor,
        "min" Min(sign), "max" Max(sign),
    }
    Region { "stack" Stack, "heap" Heap }
    Clause { "catch" Catch(entity), "filter" Filter(entities), "cleanup" Cleanup }
}

/// Each rule of a call is a field of its own in a file.
const CALL_RULES: [(&str, CallRules); CallRules::all().bits().count_ones() as usize] = [
    ("no_builtin", CallRules::NO_BUILTIN),
    ("must_tail", CallRules::MUST_TAIL),
    ("no_tail", CallRules::NO_TAIL),
    ("no_merge", CallRules::NO_MERGE),
    ("no_inline", CallRules::NO_INLINE),
    ("always_inline", CallRules::ALWAYS_INLINE),
];

impl Stored for CallSite {
    fn write(&self, writer: &Writer) -> Term {
        let Self { signature, tail, no_unwind, returns_twice, rules, clauses, callees } = self;
        let mut fields = vec![Term::tagged("signature", signature.write(writer))];
        writer.optional("tail", tail, &mut fields);
        writer.optional("no_unwind", no_unwind, &mut fields);
        writer.optional("returns_twice", returns_twice, &mut fields);
        for (key, rule) in CALL_RULES {
            writer.optional(key, &rules.contains(rule), &mut fields);
        }
        writer.optional("clauses", clauses, &mut fields);
        writer.optional("callees", callees, &mut fields);
        Kind::Record(fields).into()
    }

    fn read(term: &Term, reader: &Reader) -> Result<Self> {
        let mut fields = Fields::of(term);
        let mut site = Self::new(reader.required("signature", &mut fields)?);
        site.tail = reader.optional("tail", &mut fields)?;
        site.no_unwind = reader.optional("no_unwind", &mut fields)?;
        site.returns_twice = reader.optional("returns_twice", &mut fields)?;
        for (key, rule) in CALL_RULES {
            site.rules.set(rule, reader.optional(key, &mut fields)?);
        }
        site.clauses = reader.optional("clauses", &mut fields)?;
        site.callees = reader.optional("callees", &mut fields)?;
        fields.finish().map(|()| site)
    }
}

impl Stored for Storage {
    fn write(&self, writer: &Writer) -> Term {
        let Self { ty, align, region } = self;
        let mut fields =
            vec![Term::tagged("type", ty.write(writer)), Term::tagged("align", align.write(writer))];
        writer.optional("region", &Some(*region).filter(|&region| region != Region::Stack), &mut fields);
        Kind::Record(fields).into()
    }

    fn read(term: &Term, reader: &Reader) -> Result<Self> {
        let mut fields = Fields::of(term);
        let (ty, align) = (reader.required("type", &mut fields)?, reader.required("align", &mut fields)?);
        let region: Option<Region> = reader.optional("region", &mut fields)?;
        fields.finish().map(|()| Self { ty, align, region: region.unwrap_or(Region::Stack) })
    }
}

/// Implements [`Stored`] for types that list and name their own values.
macro_rules! named_values {
    ($($name:ident)*) => {$(
        impl Stored for $name {
            fn write(&self, _: &Writer) -> Term {
                Term::word(self.name())
            }

            fn read(term: &Term, _: &Reader) -> Result<Self> {
                let found = Self::ALL.iter().find(|value| Some(value.name()) == term.as_atom());
                found.copied().map(Ok).unwrap_or_else(|| {
                    let names: Vec<&str> = Self::ALL.iter().map(|value| value.name()).collect();
                    term.expected(&format!("one of {}", names.join(", ")))
                })
            }
        }
    )*};
}

named_values!(Relation MathFunction);

/// The shortest decimal fraction that gives the same probability. Five digits always do.
impl Stored for Probability {
    fn write(&self, _: &Writer) -> Term {
        let rounded = |scale: f64| (self.fraction() * scale).round() / scale;
        let shorter = [1e1, 1e2, 1e3, 1e4].map(rounded).into_iter().find(|&near| Self::new(near) == *self);
        Term::number(shorter.unwrap_or(rounded(1e5)))
    }

    fn read(term: &Term, _: &Reader) -> Result<Self> {
        match term.as_atom().and_then(|text| text.parse().ok()) {
            Some(fraction @ 0.0..=1.0) => Ok(Self::new(fraction)),
            _ => term.expected("a probability from 0 to 1"),
        }
    }
}

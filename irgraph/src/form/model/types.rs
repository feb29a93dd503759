//! Types and modes as terms. An unnamed type is spelled out wherever it is used; a named one has a label.
//! So has each anchor, which is what ends the spelling of a cyclic unnamed type.

use std::borrow::Cow;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Reader, Record, Stored, Writer, fields, key, read_record, records, variants, write_record};
use crate::form::term::{Fault, Fields, Kind, Result, Sigil, Term, fail};
use crate::{
    Class, Convention, Extension, Mode, Name, Parameter, Signature, Type, TypeError, TypeKind, Types,
};

/// The named types, and then the anchors.
fn labelled(types: &Types) -> impl Iterator<Item = Type> {
    types.named().iter().chain(&types.anchors).copied()
}

/// A label for each of those types: its name, with a number after it if an earlier type has that label.
pub(super) fn labels(types: &Types) -> FxHashMap<Type, String> {
    let mut taken = FxHashSet::default();
    let label = |(position, ty): (usize, Type)| {
        let mut label = types.name(ty).map_or("cycle".into(), Name::to_string);
        while !taken.insert(label.clone()) {
            label = format!("{label}.{position}");
        }
        (ty, label)
    };
    labelled(types).enumerate().map(label).collect()
}

/// The mode that a word names.
pub(super) fn mode_named(word: &str) -> Option<Mode> {
    Some(match word {
        "f16" => Mode::F16,
        "f32" => Mode::F32,
        "f64" => Mode::F64,
        "f80" => Mode::F80,
        "f128" => Mode::F128,
        "ptr" => Mode::Ptr,
        "memory" => Mode::Memory,
        "control" => Mode::Control,
        "tuple" => Mode::Tuple,
        "block" => Mode::Block,
        _ => Mode::Int(
            word.strip_prefix('i')?.parse().ok().filter(|bits| (1..=Mode::MAX_BITS).contains(bits))?,
        ),
    })
}

fn refused(term: &Term) -> impl FnOnce(TypeError) -> Fault {
    |error| Fault { at: term.at, cause: error.to_string() }
}

impl Stored for Mode {
    fn write(&self, writer: &Writer) -> Term {
        match *self {
            Self::Aggregate(ty) => ty.write(writer),
            Self::Vector(vector) => Term::tagged("vector", (vector.lane(), vector.lanes()).write(writer)),
            _ => Term::word(self.to_string()),
        }
    }

    fn read(term: &Term, reader: &Reader) -> Result<Self> {
        if let Some(mode) = term.as_atom().and_then(mode_named) {
            return Ok(mode);
        }
        let mode = reader.program.types().mode(Type::read(term, reader)?);
        mode.map_or_else(|| fail(term.at, "no value has this type: it is a function or has no layout"), Ok)
    }
}

impl Stored for Type {
    fn write(&self, writer: &Writer) -> Term {
        match writer.type_labels.get(&writer.declarations.types().resolve(*self)) {
            Some(label) => Kind::Reference(Sigil::Type, label.clone().into()).into(),
            None => writer.declarations.types().kind(*self).write(writer),
        }
    }

    fn read(term: &Term, reader: &Reader) -> Result<Self> {
        let Some(label) = term.as_label(Sigil::Type) else {
            return reader.program.types().intern(TypeKind::read(term, reader)?).map_err(refused(term));
        };
        let ty = reader.named_types.get(label).copied();
        ty.map_or_else(|| fail(term.at, format!("the type `${}` is not declared", label.escape_ascii())), Ok)
    }
}

impl Stored for TypeKind {
    fn write(&self, writer: &Writer) -> Term {
        match self {
            Self::Int(bits) => Mode::Int(*bits).write(writer),
            Self::F16 => Mode::F16.write(writer),
            Self::F32 => Mode::F32.write(writer),
            Self::F64 => Mode::F64.write(writer),
            Self::F80 => Mode::F80.write(writer),
            Self::F128 => Mode::F128.write(writer),
            Self::Pointer(None) => Mode::Ptr.write(writer),
            Self::Pointer(Some(target)) => Term::tagged("pointer", target.write(writer)),
            Self::Array(element, length) => Term::tagged("array", (*element, *length).write(writer)),
            Self::Vector(lane, lanes) => Term::tagged("vector", (*lane, *lanes).write(writer)),
            Self::Struct(fields) => Term::tagged("struct", fields.write(writer)),
            Self::PackedStruct(fields) => Term::tagged("packed_struct", fields.write(writer)),
            Self::Union(members) => Term::tagged("union", members.write(writer)),
            Self::Class(class) if class.is_interface() => {
                Term::tagged("interface", class.interfaces().to_vec().write(writer))
            }
            Self::Class(class) => Term::tagged("class", write_record(class, writer)),
            Self::Function(signature) => Term::tagged("function", signature.write(writer)),
            Self::Opaque => Term::word("opaque"),
        }
    }

    fn read(term: &Term, reader: &Reader) -> Result<Self> {
        match term.as_variant() {
            Some(("pointer", Some(target))) => Stored::read(target, reader).map(Self::Pointer),
            Some(("array", Some(shape))) => Stored::read(shape, reader).map(|(of, n)| Self::Array(of, n)),
            Some(("vector", Some(shape))) => Stored::read(shape, reader).map(|(of, n)| Self::Vector(of, n)),
            Some(("struct", Some(fields))) => Stored::read(fields, reader).map(Self::Struct),
            Some(("packed_struct", Some(fields))) => Stored::read(fields, reader).map(Self::PackedStruct),
            Some(("union", Some(members))) => Stored::read(members, reader).map(Self::Union),
            Some(("function", Some(signature))) => Stored::read(signature, reader).map(Self::Function),
            Some(("class", Some(class))) => read_record(class, reader).map(Self::Class),
            Some(("interface", Some(extended))) => {
                Ok(Self::Class(Class::interface(reader.program.types(), &Vec::read(extended, reader)?)))
            }
            Some(("opaque", None)) => Ok(Self::Opaque),
            _ => match term.as_atom().and_then(mode_named) {
                Some(Mode::Int(bits)) => Ok(Self::Int(bits)),
                Some(Mode::F16) => Ok(Self::F16),
                Some(Mode::F32) => Ok(Self::F32),
                Some(Mode::F64) => Ok(Self::F64),
                Some(Mode::F80) => Ok(Self::F80),
                Some(Mode::F128) => Ok(Self::F128),
                Some(Mode::Ptr) => Ok(Self::Pointer(None)),
                _ => term.expected("a type, such as `i1` to `i1024`, `f64` or `ptr`"),
            },
        }
    }
}

impl Record for Class {
    fn write_fields(&self, writer: &Writer, fields: &mut Vec<Term>) {
        writer.optional("superclass", &self.superclass(), fields);
        writer.optional("interfaces", &self.interfaces().to_vec(), fields);
        writer.optional("fields", &self.fields().to_vec(), fields);
    }

    fn read_fields(fields: &mut Fields, reader: &Reader) -> Result<Self> {
        let superclass = reader.optional("superclass", fields)?;
        let interfaces: Vec<Type> = reader.optional("interfaces", fields)?;
        let own: Vec<Type> = reader.optional("fields", fields)?;
        Ok(Self::new(reader.program.types(), superclass, &interfaces, &own))
    }
}

records!(Signature { ; parameters, result, variadic_from, no_return, convention });
fields!(Parameter { ty; extension, in_register, struct_return, by_value, no_alias, stack_align });

variants! {
    Extension { "none" None, "zero" Zero, "sign" Sign }
    Convention { "c" C, "soft_float" SoftFloat }
}

/// A parameter without attributes is just its type.
impl Stored for Parameter {
    fn write(&self, writer: &Writer) -> Term {
        if *self == self.ty.into() { self.ty.write(writer) } else { write_record(self, writer) }
    }

    fn read(term: &Term, reader: &Reader) -> Result<Self> {
        match term.field("type") {
            Some(_) => read_record(term, reader),
            None => Type::read(term, reader).map(Self::from),
        }
    }
}

impl Writer<'_> {
    /// A record for each type with a label. Its first fields are always `name` and `type`.
    pub fn named_types(&self) -> impl Iterator<Item = Term> {
        let types = self.declarations.types();
        labelled(types).map(move |ty| {
            let mut fields =
                vec![Term::tagged("name", ty.write(self)), Term::tagged("type", types.kind(ty).write(self))];
            let differs = |name: &&Name| name.as_bytes() != self.type_labels[&ty].as_bytes();
            self.optional("true_name", &types.name(ty).filter(differs).cloned(), &mut fields);
            self.optional("unnamed", &types.name(ty).is_none(), &mut fields);
            Kind::Record(fields).into()
        })
    }
}

impl Reader {
    /// Declares all the named types, and then defines each after those that lie within it.
    pub(super) fn named_types(&mut self, records: &[Term]) -> Result<()> {
        let (mut undefined, mut declared) = (FxHashMap::default(), Vec::new());
        let (mut unnamed, mut pointers) = (Vec::new(), Vec::new());
        for record in records {
            let mut fields = Fields::of(record);
            let ty = self.declare_type(&mut fields)?;
            let structure = fields.require("type")?;
            // A pointer is a lane from the start, since what it points to may be a vector of itself.
            if let Some(("pointer", Some(pointee))) = structure.as_variant() {
                self.program.types_mut().define(ty, TypeKind::Pointer(None)).map_err(refused(&structure))?;
                pointers.push((ty, pointee.clone()));
            } else {
                undefined.insert(ty, structure);
            }
            declared.push(ty);
            if self.optional("unnamed", &mut fields)? {
                unnamed.push((ty, record));
            }
            fields.finish()?;
        }
        self.define_types(declared, undefined)?;
        for (pointer, pointee) in pointers {
            let pointee = Type::read(&pointee, self)?;
            self.program.types_mut().set_pointee(pointer, pointee);
        }
        self.take_names_away(&unnamed)
    }

    fn define_types(&mut self, declared: Vec<Type>, mut undefined: FxHashMap<Type, Cow<Term>>) -> Result<()> {
        // An entry with its structure is ready to be defined; one without has not been looked at.
        let mut pending: Vec<_> = declared.into_iter().rev().map(|ty| (ty, None)).collect();
        while let Some((ty, structure)) = pending.pop() {
            if let Some(structure) = structure {
                self.define_type(ty, &structure)?;
            } else if let Some(structure) = undefined.remove(&ty) {
                let within = self.named_types_within(&structure);
                pending.push((ty, Some(structure.into_owned())));
                pending.extend(within.into_iter().map(|part| (part, None)));
            }
        }
        Ok(())
    }

    fn take_names_away(&mut self, unnamed: &[(Type, &Term)]) -> Result<()> {
        let Some(&(_, first)) = unnamed.first() else { return Ok(()) };
        for &(ty, record) in unnamed {
            match self.program.types().kind(ty) {
                TypeKind::Opaque => return Err(refused(record)(TypeError::NotOpaque)),
                TypeKind::Class(_) => return Err(refused(record)(TypeError::UnnamedClass)),
                _ => {}
            }
        }
        self.program.make_unnamed(unnamed.iter().map(|&(ty, _)| ty)).map_err(refused(first))?;
        self.named_types.values_mut().for_each(|ty| *ty = self.program.types().resolve(*ty));
        Ok(())
    }

    fn declare_type(&mut self, fields: &mut Fields) -> Result<Type> {
        let name = fields.require("name")?;
        let Some(label) = name.as_label(Sigil::Type) else {
            return name.expected("a name that begins with `$`");
        };
        let true_name: Option<Name> = self.optional("true_name", fields)?;
        let ty = self.program.types_mut().declare(true_name.unwrap_or(label.into()));
        match self.named_types.insert(label.into(), ty) {
            None => Ok(ty),
            Some(_) => fail(name.at, format!("the type `${}` is declared twice", label.escape_ascii())),
        }
    }

    fn define_type(&mut self, ty: Type, structure: &Term) -> Result<()> {
        match TypeKind::read(structure, self)? {
            TypeKind::Opaque => Ok(()),
            kind => self.program.types_mut().define(ty, kind).map_err(refused(structure)),
        }
    }

    fn named_types_within(&self, structure: &Term) -> Vec<Type> {
        let (mut found, mut pending) = (Vec::new(), vec![structure]);
        while let Some(term) = pending.pop() {
            match &term.kind {
                Kind::List(items) | Kind::Record(items) => pending.extend(items),
                Kind::Tagged(tag, value) if tag != "pointer" && tag != "function" => pending.push(value),
                _ => found.extend(term.as_label(Sigil::Type).and_then(|label| self.named_types.get(label))),
            }
        }
        found
    }
}

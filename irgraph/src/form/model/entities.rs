//! Entities as terms.

use super::{Reader, Record, Stored, Writer, fields, key, variants};
use crate::form::term::{Fields, Kind, Result, Sigil, Term, fail};
use crate::{
    CallDiagnostic, Entity, EntityData, EntityKind, FramePointer, Function, Global, Inlining, Linkage,
    MemoryEffect, Method, Name, StackProtector, TlsModel, Type, Visibility,
};

fields!(Function {
    ; inlining, memory, no_unwind, will_return, returns_twice, cold, freestanding, unwind_table, personality,
    no_optimise, no_builtin, no_builtins, no_merge, no_tail_calls, null_is_valid, strict_align, stack_protector,
    protected_buffer_size, frame_pointer, diagnostic, target_attributes, entry_count, hot_count
});
fields!(Method { owner; implementation, overrides });

variants! {
    Linkage {
        "external" External, "internal" Internal, "private" Private, "weak" Weak, "weak_odr" WeakOdr,
        "link_once" LinkOnce, "link_once_odr" LinkOnceOdr, "common" Common,
        "available_externally" AvailableExternally,
    }
    Visibility { "default" Default, "hidden" Hidden, "protected" Protected }
    Inlining { "default" Default, "hint" Hint, "always" Always, "never" Never }
    MemoryEffect { "none" None, "read" Read, "write" Write }
    StackProtector { "off" Off, "buffers" Buffers, "strong" Strong, "all" All }
    FramePointer { "omit" Omit, "reserved" Reserved, "non_leaf" NonLeaf, "all" All }
    CallDiagnostic { "warning" Warning(text), "error" Error(text) }
    TlsModel {
        "general_dynamic" GeneralDynamic, "local_dynamic" LocalDynamic, "initial_exec" InitialExec,
        "local_exec" LocalExec,
    }
}

impl Stored for Entity {
    fn write(&self, writer: &Writer) -> Term {
        let declarations = writer.declarations;
        let name =
            if declarations.has_entity(*self) { declarations.name(*self).as_bytes() } else { b"<removed>" };
        Kind::Reference(Sigil::Entity, name.into()).into()
    }

    fn read(term: &Term, reader: &Reader) -> Result<Self> {
        let name = reader.entity_name(term)?;
        reader.program.find(&name).map_or_else(|| fail(term.at, format!("`@{name}` is not declared")), Ok)
    }
}

/// Reads and writes the fields that every entity has.
macro_rules! common_fields {
    ($($field:ident),*) => {
        impl Writer<'_> {
            fn common_fields(&self, data: &EntityData, fields: &mut Vec<Term>) {
                $(self.optional(key!($field), &data.$field, fields);)*
            }
        }

        impl Reader {
            fn entity(&self, fields: &mut Fields) -> Result<EntityData> {
                let ty = self.required("type", fields)?;
                let kind = self.entity_kind(ty, fields)?;
                Ok(EntityData { ty, kind, $($field: self.optional(key!($field), fields)?),* })
            }
        }
    };
}

common_fields!(
    linkage,
    visibility,
    dso_local,
    interposable,
    unnamed_address,
    retained,
    linker_retained,
    align,
    section,
    comdat,
    location
);

impl Writer<'_> {
    /// An entity's record. Its first fields are always `kind`, `name` and `type`.
    pub fn entity(&self, entity: Entity) -> Term {
        let data = self.declarations.entity(entity);
        let mut own = Vec::new();
        let kind = match &data.kind {
            EntityKind::Function(function) => {
                function.write_fields(self, &mut own);
                "function"
            }
            EntityKind::Global(global) => {
                let Global { initialiser, read_only, thread_local, tls_model, externally_initialised } =
                    global;
                self.optional("read_only", read_only, &mut own);
                self.optional("thread_local", thread_local, &mut own);
                self.optional("tls_model", tls_model, &mut own);
                self.optional("externally_initialised", externally_initialised, &mut own);
                let initialiser = initialiser.map(|value| self.constant(value, Some(data.ty)));
                own.extend(initialiser.map(|value| Term::tagged("initialiser", value)));
                "global"
            }
            &EntityKind::Alias(target) => {
                let pointer = self.declarations.types().pointer();
                own.push(Term::tagged("target", self.constant(target, Some(pointer))));
                "alias"
            }
            EntityKind::Field(owner, position) => {
                own.push(Term::tagged("owner", owner.write(self)));
                own.push(Term::tagged("position", position.write(self)));
                "field"
            }
            EntityKind::Method(method) => {
                method.write_fields(self, &mut own);
                "method"
            }
        };
        let first = [("kind", Term::word(kind)), ("name", entity.write(self)), ("type", data.ty.write(self))];
        let mut fields = Vec::from(first.map(|(key, value)| Term::tagged(key, value)));
        self.common_fields(data, &mut fields);
        fields.extend(own);
        Kind::Record(fields).into()
    }
}

impl Reader {
    fn entity_name(&self, term: &Term) -> Result<Name> {
        match &term.kind {
            Kind::Reference(Sigil::Entity, name) => Ok(name.as_slice().into()),
            // The text reads `@name` as an address, as that is what it mostly stands for.
            Kind::Tagged(tag, name) if tag == "address" => self.entity_name(name),
            _ => Name::read(term, self).or_else(|_| term.expected("the name of an entity")),
        }
    }

    pub(super) fn entities(&mut self, records: &[Term]) -> Result<()> {
        let placeholder =
            EntityData::new(self.program.types().pointer(), EntityKind::Global(Global::default()));
        let mut declared = Vec::new();
        for record in records {
            let mut fields = Fields::of(record);
            let term = fields.require("name")?;
            let name = self.entity_name(&term)?;
            if self.program.find(&name).is_some() {
                return fail(term.at, format!("`@{name}` is declared twice"));
            }
            let entity = self.program.add_entity(name, placeholder.clone());
            self.places.entities.insert(entity.0, term.at);
            declared.push((entity, fields));
        }
        for (entity, mut fields) in declared {
            *self.program.entity_mut(entity) = self.entity(&mut fields)?;
            fields.finish()?;
        }
        Ok(())
    }

    fn entity_kind(&self, ty: Type, fields: &mut Fields) -> Result<EntityKind> {
        let (kind, types) = (fields.require("kind")?, self.program.types());
        Ok(match kind.as_atom() {
            Some("function") if types.signature(ty).is_none() => {
                return fail(kind.at, "a function needs a function type");
            }
            Some("function") => EntityKind::Function(Function::read_fields(fields, self)?),
            Some("global") => EntityKind::Global(Global {
                initialiser: fields
                    .take("initialiser")
                    .map(|term| self.constant(&term, Some(ty)))
                    .transpose()?,
                read_only: self.optional("read_only", fields)?,
                thread_local: self.optional("thread_local", fields)?,
                tls_model: self.optional("tls_model", fields)?,
                externally_initialised: self.optional("externally_initialised", fields)?,
            }),
            Some("alias") => {
                EntityKind::Alias(self.constant(&*fields.require("target")?, Some(types.pointer()))?)
            }
            Some("field") => {
                EntityKind::Field(self.required("owner", fields)?, self.required("position", fields)?)
            }
            Some("method") => EntityKind::Method(Method::read_fields(fields, self)?),
            _ => return kind.expected("`function`, `global`, `alias`, `field` or `method`"),
        })
    }
}

//! Making one table of types in which no two are equal, after some have been declared to be others.
//!
//! Types keep their numbers. One that is merged leaves an empty entry, and a note of its survivor. Equality of
//! cyclic types is decided by partition refinement. The result is minimal, so `intern` need compare only the
//! outermost layer of a structure.
//!
//! Every cycle of unnamed types passes through the target of a refinement. Those targets are kept as *anchors*,
//! in an order that does not depend on threads, for the file forms to label.

use petgraph::graph::DiGraph;
use rustc_hash::{FxHashMap, FxHashSet};

use super::partition::equivalence_classes;
use super::rewrite::Rewrite;
use super::types::{Facts, Type};
use crate::{DataLayout, Name, TypeError, TypeKind, Types};

/// What tells named types apart: the name, and how many earlier types of their program have it.
pub(super) type Identity = (Name, u32);

/// The named types, in order.
pub(super) fn identities(types: &Types) -> impl Iterator<Item = (Type, Identity)> {
    let mut counts = FxHashMap::<&Name, u32>::default();
    types.named().iter().filter_map(move |&ty| {
        let name = types.name(ty)?;
        Some((ty, (name.clone(), *counts.entry(name).and_modify(|count| *count += 1).or_default())))
    })
}

struct Entry {
    kind: TypeKind,
    identity: Option<Identity>,
    /// A type that this one has become, or else itself.
    becomes: Type,
}

/// Copies of tables of types, to be edited and merged. Failure leaves the originals as they were.
#[derive(Default)]
pub(super) struct Merger {
    entries: Vec<Entry>,
    named: Vec<Type>,
    anchors: Vec<Type>,
}

/// Where a table stands in a [`Merger`].
#[derive(Clone, Copy)]
pub(super) struct Shift(u32);

impl Shift {
    pub fn apply(self, ty: Type) -> Type {
        Type(self.0 + ty.0)
    }
}

impl Merger {
    /// Adds a table. The types of the first keep their numbers.
    pub fn append(&mut self, types: &Types) -> Shift {
        let shift = Shift(self.entries.len() as u32);
        for (number, (kind, _)) in (0..).zip(types.table.iter()) {
            let kind = kind.rewritten(&mut |ty| shift.apply(ty));
            let becomes = shift.apply(types.resolve(Type(number)));
            self.entries.push(Entry { kind, identity: None, becomes });
        }
        for (ty, identity) in identities(types) {
            self.entries[shift.apply(ty).index()].identity = Some(identity);
            self.named.push(shift.apply(ty));
        }
        self.anchors.extend(types.anchors.iter().map(|&ty| shift.apply(ty)));
        shift
    }

    /// The named types of all tables, in order.
    pub fn named(&self) -> impl Iterator<Item = (Type, &Identity, &TypeKind)> {
        let entries = self.named.iter().map(|&ty| (ty, &self.entries[ty.index()]));
        entries.filter_map(|(ty, entry)| Some((ty, entry.identity.as_ref()?, &entry.kind)))
    }

    fn find(&mut self, mut ty: Type) -> Type {
        while self.entries[ty.index()].becomes != ty {
            let further = self.entries[self.entries[ty.index()].becomes.index()].becomes;
            self.entries[ty.index()].becomes = further;
            ty = further;
        }
        ty
    }

    /// Makes an opaque type become another.
    pub fn refine(&mut self, opaque: Type, target: Type) -> Result<(), TypeError> {
        let (opaque, target) = (self.find(opaque), self.find(target));
        if self.entries[opaque.index()].kind != TypeKind::Opaque {
            return Err(TypeError::NotOpaque);
        }
        if opaque == target {
            return Err(TypeError::ContainsItself);
        }
        self.entries[opaque.index()].becomes = target;
        self.anchors.push(target);
        Ok(())
    }

    /// Takes a defined type's name away.
    pub fn make_unnamed(&mut self, ty: Type) {
        self.entries[ty.index()].identity = None;
        self.anchors.push(ty);
    }

    /// The table in which types of equal identity and structure are one.
    pub fn finish(mut self, data_layout: DataLayout) -> Result<Types, TypeError> {
        let mut types = Types::new(data_layout);
        let survivors = self.survivors();
        for (number, Entry { mut kind, identity, .. }) in self.entries.into_iter().enumerate() {
            kind.rewrite(&mut |ty: Type| survivors[ty.index()]);
            let facts = Facts { name: identity.map(|(name, _)| name), layout: None };
            match facts.name {
                _ if survivors[number].index() != number => types.table.add_distinct(TypeKind::Opaque, facts),
                Some(_) => types.table.add_distinct(kind, facts),
                None => types.table.add(kind, facts),
            };
        }
        types.survivors = survivors;
        self.named.retain(|&ty| types.resolve(ty) == ty && types.name(ty).is_some());
        types.named = self.named;
        let mut on_cycles = types.unnamed_on_cycles();
        types.anchors =
            self.anchors.iter().map(|&ty| types.resolve(ty)).filter(|ty| on_cycles.remove(ty)).collect();
        types.lay_out_all().map(|()| types)
    }

    /// For each type, the first of those that are equal to it.
    fn survivors(&mut self) -> Vec<Type> {
        let count = self.entries.len();
        let refined: Vec<Type> = (0..count as u32).map(|number| self.find(Type(number))).collect();
        let is_current = |number: &usize| refined[*number].index() == *number;
        let (mut shapes, mut labels) = (FxHashMap::default(), vec![usize::MAX; count]);
        let mut incoming = vec![Vec::new(); count];
        for number in (0..count).filter(is_current) {
            let mut position = 0;
            let shape = self.entries[number].kind.rewritten(&mut |part: Type| {
                incoming[refined[part.index()].index()].push((position, number as u32));
                position += 1;
                Type(0)
            });
            labels[number] = *shapes.entry((shape, &self.entries[number].identity)).or_insert(number);
        }
        let classes = equivalence_classes(&labels, &incoming);
        let mut first = vec![Type(0); count];
        (0..count).rev().filter(is_current).for_each(|number| first[classes[number]] = Type(number as u32));
        refined.iter().map(|ty| first[classes[ty.index()]]).collect()
    }
}

impl Types {
    fn survivors(&self) -> impl Iterator<Item = Type> + Clone + use<'_> {
        (0..).zip(&self.survivors).filter(|&(number, ty)| ty.0 == number).map(|(_, &ty)| ty)
    }

    fn unnamed_on_cycles(&self) -> FxHashSet<Type> {
        let (mut edges, mut found) = (Vec::new(), FxHashSet::default());
        for ty in self.survivors().filter(|&ty| self.name(ty).is_none()) {
            self.kind(ty).rewritten(&mut |part: Type| {
                edges.push((ty.0, part.0));
                found.extend((part == ty).then_some(ty));
                part
            });
        }
        let components = petgraph::algo::kosaraju_scc(&DiGraph::<(), ()>::from_edges(edges));
        let cyclic = components.into_iter().filter(|component| component.len() > 1).flatten();
        found.extend(cyclic.map(|node| Type(node.index() as u32)));
        found
    }

    /// Lays out each type after those that lie within it.
    fn lay_out_all(&mut self) -> Result<(), TypeError> {
        #[derive(Clone, Copy)]
        enum State {
            New,
            Entered,
            Done,
        }
        let mut states = vec![State::New; self.survivors.len()];
        let mut pending: Vec<(Type, bool)> = self.survivors().map(|ty| (ty, false)).collect();
        while let Some((ty, parts_are_done)) = pending.pop() {
            match states[ty.index()] {
                State::New => {
                    states[ty.index()] = State::Entered;
                    pending.push((ty, true));
                    pending.extend(self.kind(ty).parts().iter().map(|&part| (part, false)));
                }
                State::Entered if parts_are_done => {
                    states[ty.index()] = State::Done;
                    self.settle_layout(ty)?;
                }
                State::Entered => return Err(TypeError::ContainsItself),
                State::Done => {}
            }
        }
        Ok(())
    }
}

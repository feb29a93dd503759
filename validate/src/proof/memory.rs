//! What a load reads from a chain of stores.
//!
//! The load looks back past each store that cannot be the source of its bytes, and ends at one that is, or that may
//! be. Two loads of one value thus get the same term even if other stores lie between them. It passes a store for
//! one of three reasons, each a rule of the IR:
//!
//! 1. The two addresses differ by a constant, and the ranges do not meet.
//! 2. They are offsets from different objects, and an offset may access only the object of its base.
//! 3. The tags are incompatible. Then either the bytes differ, or the load is undefined.

use std::collections::BTreeMap;

use firth_irgraph::Align;
use rustc_hash::FxHashMap;

use super::Model;
use super::objects::Origin;
use crate::smt::{Kind, Sort, Tag, Term};

/// The bytes that a load reads.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Read {
    pub address: Term,
    /// It has whole bytes.
    pub sort: Sort,
    pub tag: Tag,
}

/// A store or a copy somewhere in a loop.
#[derive(Clone, Copy)]
pub(super) struct LoopWrite {
    /// The root of its address, if that is the same on every iteration and tells the object.
    pub root: Option<Term>,
    pub tag: Tag,
}

#[derive(Default)]
pub(super) struct Memories {
    /// What each read gives from each memory.
    values: FxHashMap<(Term, Read), Term>,
    /// The [origin](Model::origin) of each address that has been asked about.
    origins: FxHashMap<Term, Term>,
    /// For the memory at the header of a loop without calls: that before the loop, and all that the loop writes.
    pub loops: FxHashMap<Term, (Term, Vec<LoopWrite>)>,
}

enum Source {
    Value(Term),
    Earlier(Term),
    Either { condition: Term, if_true: Term, if_false: Term },
}

impl Model<'_> {
    pub(super) fn load(&mut self, memory: Term, read: Read) -> Term {
        let mut pending = vec![memory];
        while let Some(&next) = pending.last() {
            let source = match self.memories.values.get(&(next, read)) {
                Some(&known) => Source::Value(known),
                None => self.source(next, read),
            };
            let mut value_in = |earlier: Term| {
                let known = self.memories.values.get(&(earlier, read)).copied();
                pending.extend(known.is_none().then_some(earlier));
                known
            };
            let value = match source {
                Source::Value(value) => Some(value),
                Source::Earlier(earlier) => value_in(earlier),
                Source::Either { condition, if_true, if_false } => {
                    let arms = value_in(if_true).zip(value_in(if_false));
                    arms.map(|(if_true, if_false)| self.terms().ite(condition, if_true, if_false))
                }
            };
            if let Some(value) = value {
                self.memories.values.insert((next, read), value);
                pending.pop();
            }
        }
        self.memories.values[&(memory, read)]
    }

    /// The latest memory in a chain whose own store, or whose choice between two others, may matter to a read.
    pub(super) fn last_write(&mut self, mut memory: Term, read: Read) -> Term {
        while let Source::Earlier(earlier) = self.source(memory, read) {
            memory = earlier;
        }
        memory
    }

    /// The condition under which a read of `memory` looks past every store since `earlier`.
    pub(super) fn looks_back_to(&mut self, memory: Term, earlier: Term, read: Read) -> Term {
        // Each memory on the way comes after those that it is made from.
        let (mut sources, mut pending) = (BTreeMap::new(), vec![memory]);
        while let Some(next) = pending.pop() {
            if next > earlier && !sources.contains_key(&next) {
                let source = self.source(next, read);
                match source {
                    Source::Value(_) => {}
                    Source::Earlier(before) => pending.push(before),
                    Source::Either { if_true, if_false, .. } => pending.extend([if_true, if_false]),
                }
                sources.insert(next, source);
            }
        }
        let terms = self.terms();
        let (mut conditions, never) = (BTreeMap::from([(earlier, terms.truth(true))]), terms.truth(false));
        for (next, source) in sources {
            let from = |memory: Term| conditions.get(&memory).copied().unwrap_or(never);
            let condition = match source {
                Source::Value(_) => never,
                Source::Earlier(before) => from(before),
                Source::Either { condition, if_true, if_false } => {
                    terms.ite(condition, from(if_true), from(if_false))
                }
            };
            conditions.insert(next, condition);
        }
        conditions.get(&memory).copied().unwrap_or(never)
    }

    /// One step back from a memory.
    fn source(&mut self, memory: Term, read: Read) -> Source {
        let terms = &self.prover.terms;
        let size = i128::from(terms.bits_of(read.sort) / 8);
        let root = terms.root(read.address);
        let misses = |start: Term, length: Option<u128>| match terms.distance(read.address, start) {
            Some(offset) => offset + size <= 0 || length.is_some_and(|length| offset >= length as i128),
            None => self.are_different_objects(root, terms.root(start)),
        };
        match (terms.kind(memory), terms.operands(memory)) {
            (Kind::Ite, &[condition, if_true, if_false]) => {
                return Source::Either { condition, if_true, if_false };
            }
            (&Kind::Store(tag), &[earlier, address, value]) => {
                let length = terms.bits(value) / 8;
                match terms.distance(read.address, address) {
                    Some(offset) if offset >= 0 && offset + size <= length.into() => {
                        return Source::Value(self.part_of(value, offset as u16, read.sort));
                    }
                    None if self.tags_exclude(tag, read.tag) => return Source::Earlier(earlier),
                    _ if misses(address, Some(length.into())) => return Source::Earlier(earlier),
                    _ => {}
                }
            }
            (Kind::Copy | Kind::Fill, &[earlier, destination, .., length])
                if misses(destination, terms.as_constant(length)) =>
            {
                return Source::Earlier(earlier);
            }
            (Kind::Table(bytes), &[start]) => {
                let first =
                    terms.distance(read.address, start).and_then(|offset| usize::try_from(offset).ok());
                if let Some(found) = first.and_then(|first| bytes.get(first..)?.get(..size as usize)) {
                    let number = found.iter().rfold(0, |higher, &byte| higher << 8 | u128::from(byte));
                    return Source::Value(self.terms().constant(read.sort, number));
                }
            }
            _ => {
                let is_harmless = |write: &LoopWrite| {
                    self.tags_exclude(write.tag, read.tag)
                        || write.root.is_some_and(|other| self.are_different_objects(root, other))
                };
                if let Some((earlier, writes)) = self.memories.loops.get(&memory)
                    && writes.iter().all(is_harmless)
                {
                    return Source::Earlier(*earlier);
                }
            }
        }
        Source::Value(self.terms().make(Kind::Load, read.sort, &[memory, read.address]))
    }

    /// Some bytes of a stored value.
    fn part_of(&mut self, value: Term, offset: u16, sort: Sort) -> Term {
        let terms = self.terms();
        if terms.sort(value) == sort {
            return value;
        }
        let bits = terms.extract(value, 8 * offset, terms.bits_of(sort));
        terms.reinterpret(bits, sort)
    }

    /// Whether accesses from two roots never meet, given that one of them writes.
    pub(super) fn are_different_objects(&self, first: Term, second: Term) -> bool {
        let Some((one, other)) = self.objects.at(first).zip(self.objects.at(second)) else { return false };
        // A plain parameter may point into a global, or to where another does.
        let may_meet = |one, other| {
            one == Origin::Parameter { no_alias: false } && (other == one || other == Origin::Global)
        };
        first != second && !may_meet(one.origin, other.origin) && !may_meet(other.origin, one.origin)
    }

    /// The pointer whose object an address may access: its root, or a choice among the origins of several addresses.
    fn origin(&mut self, address: Term) -> Term {
        let (terms, origins) = (&mut self.prover.terms, &mut self.memories.origins);
        let mut pending = vec![address];
        while let Some(&next) = pending.last() {
            let mut root = terms.root(next);
            while let Some(&first) = self.objects.counters.get(&root) {
                root = terms.root(first);
            }
            if let (Kind::Ite, &[condition, if_true, if_false]) = (terms.kind(root), terms.operands(root)) {
                if let Some(&open) = [if_true, if_false].iter().find(|arm| !origins.contains_key(arm)) {
                    pending.push(open);
                    continue;
                }
                root = terms.ite(condition, origins[&if_true], origins[&if_false]);
            }
            origins.insert(next, root);
            pending.pop();
        }
        origins[&address]
    }

    /// That a new address may access the object of an old one. Equal bits do not say so: `p + (q - p)` is not `q`.
    pub(super) fn keeps_origin(&mut self, old: Term, new: Term) -> Term {
        let origins = [old, new].map(|address| self.origin(address));
        let terms = &mut self.prover.terms;
        let is_choice = origins.iter().any(|&origin| *terms.kind(origin) == Kind::Ite);
        if origins[0] == origins[1] || *terms.kind(origins[1]) == Kind::Cast {
            terms.truth(true)
        } else if self.objects.at(origins[1]).is_some() && !is_choice && *terms.kind(origins[0]) != Kind::Cast
        {
            terms.truth(false)
        } else {
            terms.equal(origins[0], origins[1])
        }
    }

    /// That an address is a multiple of the alignment.
    pub(super) fn is_aligned(&mut self, address: Term, align: Align) -> Term {
        let terms = self.terms();
        if align == Align::BYTE {
            return terms.truth(true);
        }
        // All fields of one struct then make the same claim.
        let (base, offset) = terms.split_constant(address);
        let nearest = terms.add_constant(base, offset.rem_euclid(align.bytes().into()));
        let low_bits = terms.extract(nearest, 0, (align.bytes().ilog2() as u16).min(terms.pointer_bits()));
        terms.is_zero(low_bits)
    }
}

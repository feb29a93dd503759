//! The terms that stand for the same thing in both versions: parameters, globals, slots, alias tags, unspecified values.

use std::sync::Arc;

use firth_irgraph::{
    AliasTag, Align, Declarations, Entity, EntityKind, Graph, Linkage, Node, Op, Opcode, Printer, Run,
    Storage,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Gap, Model, Proof};
use crate::smt::{Kind, Sort, Tag, Term};

/// The contents of a constant are spelled out for the solver only up to this size.
const MAX_TABLE_BYTES: u64 = 1024;

/// What an address points into, if its root tells.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Origin {
    Parameter { no_alias: bool },
    Global,
    Slot,
}

#[derive(Clone)]
pub(super) struct Object {
    pub origin: Origin,
    /// The bytes that can be accessed throughout the function.
    pub lasting_size: u64,
    /// The memory that holds a read-only global.
    pub contents: Option<Term>,
    /// For a slot whose address never escapes, its position among such slots. It has a memory of its own.
    pub private: Option<usize>,
}

#[derive(Default)]
pub(super) struct Objects {
    /// By the term for their address.
    objects: FxHashMap<Term, Object>,
    /// Variables by what they stand for, in words that do not depend on a program's handles.
    named: FxHashMap<(String, Sort), Term>,
    /// The number of each alias tag, by its description.
    tag_numbers: FxHashMap<String, Tag>,
    /// For each of those numbers less one, the original's tag, if it has it.
    original_tags: Vec<Option<AliasTag>>,
    /// The address of each private slot.
    pub private_slots: Vec<Term>,
    pub has_no_alias_parameter: bool,
    /// For each variable of the original's loops that has a constant step, its first value.
    pub counters: FxHashMap<Term, Term>,
}

impl Objects {
    pub fn at(&self, root: Term) -> Option<&Object> {
        self.objects.get(&root)
    }
}

/// The addresses of one graph's slots.
pub(super) type Slots = FxHashMap<Node, Term>;

impl Model<'_> {
    /// The variable with this meaning.
    pub(super) fn named(&mut self, meaning: String, sort: Sort) -> Term {
        *self.objects.named.entry((meaning, sort)).or_insert_with(|| self.prover.terms.variable(sort))
    }

    /// Notes an object, and what is certain of its address.
    fn add_object(&mut self, address: Term, object: Object, align: Align) {
        let always = self.terms().truth(true);
        for claim in [self.terms().is_nonzero(address), self.is_aligned(address, align)] {
            self.prover.assume(always, claim, address);
        }
        self.note_always_specified(address);
        self.objects.objects.insert(address, object);
    }

    pub(super) fn add_parameter(&mut self, address: Term, no_alias: bool) {
        self.objects.has_no_alias_parameter |= no_alias;
        let object =
            Object { origin: Origin::Parameter { no_alias }, lasting_size: 0, contents: None, private: None };
        self.objects.objects.insert(address, object);
    }

    /// The address of an entity. Those of two programs are the same if they agree in name, size and constant contents.
    pub(super) fn entity_address(
        &mut self,
        declarations: &Declarations,
        printer: &Printer,
        entity: Entity,
    ) -> Term {
        let data = declarations.entity(entity);
        let layout = declarations.types().layout(data.ty);
        let global = data.as_global().filter(|_| data.linkage != Linkage::Weak);
        let known_value = global
            .filter(|global| global.read_only && !global.externally_initialised && !data.is_replaceable());
        let known_value = known_value.and_then(|global| global.initialiser);
        let (size, align) =
            layout.map_or((0, Align::BYTE), |layout| (layout.size, data.align.unwrap_or(layout.align)));
        let definition = match data.kind {
            EntityKind::Alias(target) => printer.constant(target),
            _ => known_value.map(|value| printer.constant(value)).unwrap_or_default(),
        };
        let is_read_only = global.is_some_and(|global| global.read_only);
        let meaning = format!("{:?} {size} {align:?} {is_read_only} {definition}", declarations.name(entity));
        let address = self.named(meaning, Sort::Pointer);
        if self.objects.at(address).is_some() {
            return address;
        }
        if global.is_some() {
            let bytes = known_value
                .filter(|_| size <= MAX_TABLE_BYTES)
                .and_then(|value| bytes_of(declarations, value));
            let contents = is_read_only.then(|| match bytes {
                Some(bytes) => self.terms().make(Kind::Table(bytes), Sort::Memory, &[address]),
                None => self.terms().variable(Sort::Memory),
            });
            self.add_object(
                address,
                Object { origin: Origin::Global, lasting_size: size, contents, private: None },
                align,
            );
        } else if data.as_function().is_some() && data.linkage != Linkage::Weak {
            let (always, is_present) = (self.terms().truth(true), self.terms().is_nonzero(address));
            self.prover.assume(always, is_present, address);
        }
        address
    }

    /// Gives the slots of both versions their addresses. Two that have one number, or else one size and one place in
    /// the order, are taken to be the same slot. That is only a guess, since a slot may lie anywhere.
    pub(super) fn pair_slots(&mut self, versions: [(&Declarations, &Graph); 2]) -> [Slots; 2] {
        let [old, mut unpaired] = versions.map(|(declarations, graph)| slots_of(declarations, graph));
        let new_numbers: FxHashSet<u32> = unpaired.iter().map(|slot| slot.number).collect();
        let mut addresses = [Slots::default(), Slots::default()];
        let (same_number, others): (Vec<Slot>, Vec<Slot>) =
            old.into_iter().partition(|slot| new_numbers.contains(&slot.number));
        for slot in same_number.into_iter().chain(others) {
            let is_alike = |other: &Slot| (other.size, other.align) == (slot.size, slot.align);
            let by_number = unpaired.iter().position(|other| other.number == slot.number && is_alike(other));
            let twin = by_number
                .or_else(|| unpaired.iter().position(is_alike))
                .map(|position| unpaired.remove(position));
            let address = self.add_slot(&slot, twin.as_ref());
            addresses[0].insert(slot.node, address);
            addresses[1].extend(twin.map(|twin| (twin.node, address)));
        }
        for slot in unpaired {
            addresses[1].insert(slot.node, self.add_slot(&slot, None));
        }
        addresses
    }

    fn add_slot(&mut self, slot: &Slot, twin: Option<&Slot>) -> Term {
        let address = self.terms().variable(Sort::Pointer);
        let both = || [slot].into_iter().chain(twin);
        let is_private = both().all(|slot| !slot.escapes);
        let private = is_private.then_some(self.objects.private_slots.len());
        self.objects.private_slots.extend(is_private.then_some(address));
        // The walk follows whether a private slot is alive.
        let may_be_dead = !is_private && both().any(|slot| slot.has_markers);
        let lasting_size = if may_be_dead { 0 } else { slot.size };
        self.add_object(
            address,
            Object { origin: Origin::Slot, lasting_size, contents: None, private },
            slot.align,
        );
        address
    }

    /// The number of an alias tag. Tags of two programs are the same if their types are spelled alike.
    pub(super) fn tag_number(
        &mut self,
        declarations: &Declarations,
        tag: AliasTag,
        is_original: bool,
    ) -> Proof<Tag> {
        let objects = &mut self.objects;
        let next = Tag::try_from(objects.original_tags.len() + 1)
            .map_err(|_| Gap::not_modelled("so many alias tags"))?;
        let number = *objects.tag_numbers.entry(describe_tag(declarations, tag)).or_insert_with(|| {
            objects.original_tags.push(None);
            next
        });
        if is_original {
            objects.original_tags[usize::from(number) - 1] = Some(tag);
        }
        Ok(number)
    }

    /// Whether a load with one tag must not read what was stored with another.
    pub(super) fn tags_exclude(&self, stored: Tag, loaded: Tag) -> bool {
        let original = |number: Tag| *self.objects.original_tags.get(usize::from(number).checked_sub(1)?)?;
        let tags = original(stored).zip(original(loaded));
        tags.is_some_and(|(stored, loaded)| {
            !firth_analysis::tags_are_compatible(self.alias_types, stored, loaded)
        })
    }
}

/// The tag's offset and every type that it leads to, numbered in the order in which they are found.
fn describe_tag(declarations: &Declarations, tag: AliasTag) -> String {
    let (types, tag) = (declarations.alias_types.types(), declarations.alias_types.tags()[tag.index()]);
    let (mut found, mut text) = (vec![tag.base, tag.access], tag.offset.to_string());
    let mut next = 0;
    while let Some(ty) = found.get(next) {
        let data = &types[ty.index()];
        text += &format!(" {:?}", data.name);
        for &(offset, member) in &data.members {
            let position = found.iter().position(|&known| known == member).unwrap_or_else(|| {
                found.push(member);
                found.len() - 1
            });
            text += &format!(" {offset}:{position}");
        }
        next += 1;
    }
    text
}

/// A constant's bytes, unless it has addresses in it.
fn bytes_of(declarations: &Declarations, value: firth_irgraph::Constant) -> Option<Arc<[u8]>> {
    let mut bytes = Vec::new();
    for run in declarations.flatten(value).ok()? {
        match run {
            Run::Bytes(more) => bytes.extend(more),
            Run::Zeros(count) => bytes.resize(bytes.len() + count as usize, 0),
            Run::Reference(_) => return None,
        }
    }
    Some(bytes.into())
}

struct Slot {
    node: Node,
    number: u32,
    size: u64,
    align: Align,
    escapes: bool,
    has_markers: bool,
}

fn slots_of(declarations: &Declarations, graph: &Graph) -> Vec<Slot> {
    let describe = |node: Node| {
        let Op::Slot(Storage { ty, align, .. }) = *graph.op(node) else { unreachable!("it is a slot") };
        let size = declarations.types().layout(ty).expect("a verified slot has a size").size;
        let has_markers = graph.users(node).any(|user| graph.opcode(user) == Opcode::LifetimeEnd);
        Slot { node, number: graph.number(node), size, align, escapes: escapes(graph, node), has_markers }
    };
    graph.nodes_of([Opcode::Slot]).map(describe).collect()
}

/// Whether anything is done with a slot's address but to add to it, compare it and make plain accesses through it.
pub(super) fn escapes(graph: &Graph, slot: Node) -> bool {
    let mut addresses = vec![slot];
    while let Some(address) = addresses.pop() {
        for edge in graph.uses(address) {
            match graph.op(edge.user) {
                Op::Offset | Op::Sel(_) | Op::SelElement(_) => addresses.push(edge.user),
                Op::Load(access) | Op::Store(access) if edge.position == 1 && access.is_plain() => {}
                Op::CopyMemory(access) | Op::FillMemory(access) if !access.volatile => {}
                Op::LifetimeStart | Op::LifetimeEnd | Op::Cmp(_) => {}
                _ => return true,
            }
        }
    }
    false
}

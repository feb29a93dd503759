//! Accesses with alias tags, to memory whose type changes.
//!
//! Any store may have any tag, since it gives the bytes a new type. But a tagged load must be compatible with the last
//! store to its bytes. So each statement here is a short run of accesses through two addresses, which keeps track
//! of the tags that the bytes at each may have:
//!
//! ```text
//! store int   to p      p: {int}            q: anything
//! store float to q      p: {int, float}     q: {float}     if p and q may be the same
//! load  float from q                                       allowed
//! load  char  from p                                       allowed, but int would not be
//! ```
//!
//! The addresses are often the same in a way that analyses do not see. A pass that takes different tags to mean
//! different bytes then reorders the two stores.

use firth_analysis::tags_are_compatible;
use firth_irgraph::{Access, AliasTag, AliasTagData, AliasTypeData, AliasTypes, Mode, Node, Relation};

use super::body::Body;
use super::objects::OBJECT_ALIGN;
use super::recipe::{Kind, when};

pub(super) struct Tags {
    /// Two scalar types, the first of them as a field of two different structs, and then the character type.
    all: [AliasTag; 5],
    character: AliasTag,
}

impl Tags {
    pub(super) fn declare(types: &mut AliasTypes) -> Self {
        let mut add = |name: &str, members| types.add_type(AliasTypeData::new(name, members));
        let root = add("generated", Vec::new());
        let character = add("char", vec![(0, root)]);
        let [apple, pear] = ["apple", "pear"].map(|name| add(name, vec![(0, character)]));
        let basket = add("basket", vec![(0, apple), (16, pear)]);
        let barrel = add("barrel", vec![(0, apple), (16, apple)]);
        let bases_and_scalars =
            [(apple, apple), (pear, pear), (basket, apple), (barrel, apple), (character, character)];
        let all = bases_and_scalars.map(|(base, scalar)| types.add_tag(AliasTagData::new(base, scalar, 0)));
        Self { all, character: all[4] }
    }

    /// Two tags that are incompatible.
    pub(super) fn scalars(&self) -> [AliasTag; 2] {
        [self.all[0], self.all[1]]
    }
}

/// One of the two addresses, and what is known of the bytes there.
struct Tracked {
    address: Node,
    /// Each tag that their last store may have had, once the run has stored to them.
    tags: Option<Vec<AliasTag>>,
}

/// Accesses of one mode through two addresses.
struct Run {
    mode: Mode,
    places: [Tracked; 2],
    may_overlap: bool,
}

impl Run {
    fn new(mode: Mode, addresses: [Node; 2], may_overlap: bool) -> Self {
        Self { mode, places: addresses.map(|address| Tracked { address, tags: None }), may_overlap }
    }

    fn access(&self, tag: Option<AliasTag>) -> Access {
        let mut access = Access::new(self.mode, OBJECT_ALIGN);
        access.tag = tag;
        access
    }
}

/// How the second address relates to the first.
#[derive(Clone, Copy)]
enum Second {
    Independent,
    SometimesTheSame,
    SameThroughMemory,
}

impl Body<'_> {
    pub(super) fn typed_accesses(&mut self) {
        let mode = Self::storable(self.any_mode());
        let first = self.object();
        let kind = self.choices.weighted(&[
            (2, Second::Independent),
            (2, Second::SometimesTheSame),
            (1, Second::SameThroughMemory),
        ]);
        let second = match kind {
            Second::Independent => self.object(),
            Second::SometimesTheSame => {
                let (condition, other) = (self.condition(), self.object());
                self.b.mux(condition, first, other)
            }
            Second::SameThroughMemory => self.through_slot(first),
        };
        if self.choices.weighted(&[(3, true), (when(self.features.branches, 1), false)]) {
            return self.typed_run(Run::new(mode, [first, second], true));
        }
        // Where the objects differ, a load may rightly look past a store of another type.
        let (differ, [apart, join]) = (self.b.compare(Relation::NE, first, second), self.blocks());
        self.b.branch(differ, apart, join);
        self.arm(apart, join, |this| this.typed_run(Run::new(mode, [first, second], false)));
        self.enter(join);
    }

    fn typed_run(&mut self, mut run: Run) {
        if self.choices.one_in(2) && self.features.loops {
            // The run begins knowing nothing, so it is right in every round.
            self.repeat(|this| this.typed_steps(&mut run));
        } else {
            self.typed_steps(&mut run);
        }
        let side = self.choices.below(2);
        self.typed_load(&run, side);
    }

    /// Most often a store through each address in turn.
    fn typed_steps(&mut self, run: &mut Run) {
        for step in 0..2 + self.choices.below(3) {
            self.part(Kind::Compound, |this| {
                let side = if this.choices.one_in(4) { 1 - step % 2 } else { step % 2 };
                if this.choices.one_in(4) { this.typed_load(run, side) } else { this.typed_store(run, side) }
            });
        }
    }

    fn typed_store(&mut self, run: &mut Run, side: usize) {
        let tag = self.choices.pick(&self.world.tags.all);
        let value = self.right_operand(run.mode);
        let value = self.without_nan(value);
        self.b.store(run.access(Some(tag)), run.places[side].address, value);
        run.places[side].tags = Some(vec![tag]);
        if let Some(tags) = &mut run.places[1 - side].tags
            && run.may_overlap
        {
            tags.push(tag);
        }
    }

    fn typed_load(&mut self, run: &Run, side: usize) {
        let types = &self.b.declarations().alias_types;
        let mut allowed = self.world.tags.all.to_vec();
        match &run.places[side].tags {
            Some(stored) => {
                allowed.retain(|&tag| stored.iter().all(|&stored| tags_are_compatible(types, stored, tag)));
            }
            None => allowed = vec![self.world.tags.character],
        }
        let tag = self.choices.pick(&allowed);
        let tag = if self.choices.one_in(6) { None } else { Some(tag) };
        let value = self.b.load(run.access(tag), run.places[side].address);
        self.keep(value);
    }
}

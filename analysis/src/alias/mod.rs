//! Alias analysis: whether two operations may touch the same bytes.
//!
//! There are two kinds of question, and they differ in the evidence that they may use.
//!
//! **Do these bytes overlap?** [`Aliases::may_alias`], [`may_write`](Aliases::may_write) and
//! [`may_read`](Aliases::may_read) look only at addresses, as LLVM's BasicAA does, so a "no" permits any
//! reordering. They try these tests in turn.
//!
//! 1. Two accesses at constant offsets from one base overlap only if their ranges do.
//! 2. An address may be used only within the object that it was derived from. So two addresses never meet if they
//!    come from different *identified objects*: slots, allocations, globals and `no_alias` parameters.
//! 3. A slot is *private* if its address is only ever displaced, compared and accessed through. No other address,
//!    and no callee, can then reach it.
//!
//! **May this load see what that earlier operation wrote?** [`Aliases::may_clobber`] also uses the accesses' tags,
//! which is type-based alias analysis (TBAA). A store may change the type of allocated memory, so tags promise only
//! that *a load does not read bytes whose last store had an incompatible tag*. With `p == q`, this is valid C:
//!
//! ```text
//! Store(tag int)   p, 1
//! Store(tag float) q, 2.0     It must stay after the first store, although their tags differ.
//! Load(tag float)  q          It may ignore the first store, and so may move above it.
//! Store(tag int)   p, 3       It must stay after the load, although their tags differ.
//! ```
//!
//! Where these tests cannot tell two accesses apart, the [oracles](AliasOracle) are asked. If one of them replaces
//! Firth's answers, the tests are skipped.

mod footprint;
mod objects;
mod tags;

use firth_irgraph::{Declarations, Graph, MemoryEffect, Node, NodeSet, Op, Opcode};

pub use self::footprint::{Footprint, LoadedBytes};
pub(crate) use self::objects::is_read_only;
use self::objects::{Object, escapes};
pub use self::tags::tags_are_compatible;
use crate::oracle::Panel;
use crate::{AliasOracle, Analyses, Analysis, CallEffects};

/// Which operations of a graph may touch the same bytes.
///
/// Only [`may_clobber`](Self::may_clobber) uses alias tags, because all that a tag permits is for a load to look past
/// an earlier store. The other questions have no direction, and a "no" to them permits any reordering.
///
/// Footprints are compared as if their nodes had one value. In a loop that means within one iteration, unless
/// the address of one of them is invariant.
///
/// ```
/// use firth_analysis::{Aliases, Analyses, Footprint};
/// use firth_irgraph::{Opcode, Program};
///
/// let program = Program::from_text(
///     "example.fir",
///     "firth 1
///      function @f: fn(ptr) {
///      block %entry
///        (memory %m0, value 0 %first: ptr) = Start
///        %second: ptr = Offset %first, i32 4
///        (memory %m1) = Store(mode i32, align 4) %m0, %first, i32 1
///        (memory %m2) = Store(mode i32, align 4) %m1, %second, i32 2
///        Return %m2
///      }",
/// )?;
/// let graph = program.graph(program.find("f").unwrap()).unwrap();
/// let stores = graph.nodes().filter(|&node| graph.opcode(node) == Opcode::Store);
/// let bytes: Vec<_> = stores.filter_map(|store| Footprint::of(&program, graph, store)).collect();
/// let aliases = Analyses::default().get::<Aliases>(&program, graph);
/// assert!(!aliases.may_alias(&program, graph, &bytes[0], &bytes[1]));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
#[doc(alias("AliasAnalysis", "BasicAA", "TBAA"))]
pub struct Aliases {
    private_slots: NodeSet,
    call_effects: CallEffects,
    oracles: Panel<dyn AliasOracle>,
}

impl Analysis for Aliases {
    fn compute(declarations: &Declarations, graph: &Graph, analyses: &Analyses) -> Self {
        let mut private_slots = NodeSet::default();
        for slot in graph.nodes_of([Opcode::Slot]) {
            if !escapes(graph, slot) {
                private_slots.insert(slot);
            }
        }
        Self {
            private_slots,
            call_effects: CallEffects::compute(declarations, graph, analyses),
            oracles: Panel::new(&analyses.advice().aliases, declarations, graph, analyses),
        }
    }
}

impl Aliases {
    /// Whether nothing can reach the bytes but through the address of their slot.
    fn is_private(&self, bytes: &Footprint) -> bool {
        !self.oracles.replaces() && bytes.root.is_some_and(|root| self.private_slots.contains(root))
    }

    fn is_read_only(&self, declarations: &Declarations, graph: &Graph, bytes: &Footprint) -> bool {
        !self.oracles.replaces() && bytes.is_read_only(declarations, graph)
    }

    /// The effects of the graph's calls, by which they are judged here.
    pub fn call_effects(&self) -> &CallEffects {
        &self.call_effects
    }

    /// Whether the node is a slot whose address never escapes.
    pub fn is_private_slot(&self, node: Node) -> bool {
        self.private_slots.contains(node)
    }

    /// Whether the bytes may overlap, given that one of the two accesses writes them. Tags play no part.
    pub fn may_alias(
        &self,
        declarations: &Declarations,
        graph: &Graph,
        first: &Footprint,
        second: &Footprint,
    ) -> bool {
        let is_ruled_out = !self.oracles.replaces() && !self.may_overlap(declarations, graph, first, second);
        !is_ruled_out
            && self
                .oracles
                .all_allow(declarations, graph, |oracle, query| oracle.may_alias(query, first, second))
    }

    /// Firth's own answer to [`may_alias`](Self::may_alias).
    fn may_overlap(
        &self,
        declarations: &Declarations,
        graph: &Graph,
        first: &Footprint,
        second: &Footprint,
    ) -> bool {
        if first.base == second.base {
            return !first.ends_before(second) && !second.ends_before(first);
        }
        match (first.root, second.root) {
            (Some(one), Some(other)) if one != other => !self.are_distinct(declarations, graph, one, other),
            _ => true,
        }
    }

    /// Whether two different roots are certain to point into different objects.
    fn are_distinct(&self, declarations: &Declarations, graph: &Graph, one: Node, other: Node) -> bool {
        match (Object::at(declarations, graph, one), Object::at(declarations, graph, other)) {
            // An unfolded graph may have two nodes for one address.
            (Object::Global, Object::Global) => graph.op(one) != graph.op(other),
            (Object::Unknown, _) | (_, Object::Unknown) => {
                self.is_private_slot(one) || self.is_private_slot(other)
            }
            (Object::Fresh | Object::NoAliasParameter, _) | (_, Object::Fresh | Object::NoAliasParameter) => {
                true
            }
            // A plain parameter may point into a global, or to where another does.
            (Object::Parameter, _) | (_, Object::Parameter) => false,
        }
    }

    /// Whether an operation that runs *before* a load may change what the load reads. If not, the load may look past
    /// the operation, or move above it. That is all: the answer says nothing of an operation that follows the load.
    ///
    /// ```
    /// use firth_analysis::{Aliases, Analyses, LoadedBytes};
    /// use firth_irgraph::{Opcode, Program};
    ///
    /// let program = Program::from_text(
    ///     "example.fir",
    ///     r#"firth 1
    ///      alias_types [(name "C"), (name "int", members [[0, 0]]), (name "float", members [[0, 0]])]
    ///      alias_tags [(base 1, access 1), (base 2, access 2)]
    ///      function @f: fn(ptr, ptr) -> i32 {
    ///      block %entry
    ///        (memory %m0, value 0 %count: ptr, value 1 %level: ptr) = Start
    ///        (memory %m1) = Store(mode f32, align 4, tag 1) %m0, %level, f32 0.5
    ///        (memory %m2, value 0 %n: i32) = Load(mode i32, align 4, tag 0) %m1, %count
    ///        Return %m2, %n
    ///      }"#,
    /// )?;
    /// let graph = program.graph(program.find("f").unwrap()).unwrap();
    /// let [store, load] = [Opcode::Store, Opcode::Load].map(|it| graph.nodes_of([it]).next().unwrap());
    /// let loaded = LoadedBytes::of(&program, graph, load).unwrap();
    /// let aliases = Analyses::default().get::<Aliases>(&program, graph);
    /// assert!(!aliases.may_clobber(&program, graph, store, &loaded));
    /// assert!(aliases.may_write(&program, graph, store, loaded.footprint()));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn may_clobber(
        &self,
        declarations: &Declarations,
        graph: &Graph,
        earlier: Node,
        load: &LoadedBytes,
    ) -> bool {
        let loaded = load.footprint();
        let is_ordinary_store = matches!(graph.op(earlier), Op::Store(access) if access.order.is_none());
        if !is_ordinary_store {
            return self.may_write(declarations, graph, earlier, loaded);
        }
        let stored = Footprint::of(declarations, graph, earlier).expect("a store has a footprint");
        if self.is_read_only(declarations, graph, loaded)
            || !self.may_alias(declarations, graph, &stored, loaded)
        {
            return false;
        }
        // Where the addresses visibly overlap, the program puns types on purpose, and gets what it wrote.
        if stored.base == loaded.base {
            return true;
        }
        if !self.oracles.replaces()
            && let (Some(stored), Some(loaded)) = (stored.tag, loaded.tag)
            && !tags_are_compatible(&declarations.alias_types, stored, loaded)
        {
            return false;
        }
        self.oracles
            .all_allow(declarations, graph, |oracle, query| oracle.may_read_from(query, loaded, &stored))
    }

    /// Whether an operation that takes memory may change the bytes, or let another thread's change be seen. Tags
    /// play no part.
    pub fn may_write(
        &self,
        declarations: &Declarations,
        graph: &Graph,
        node: Node,
        bytes: &Footprint,
    ) -> bool {
        match graph.op(node) {
            Op::Load(access) | Op::Store(access) if access.order.is_some() => true,
            Op::Load(_)
            | Op::Div(_)
            | Op::Mod(_)
            | Op::Prefetch
            | Op::SelMethod(_)
            | Op::InstOf(_)
            | Op::Cast(_) => false,
            _ if self.is_read_only(declarations, graph, bytes) => false,
            Op::LifetimeStart | Op::LifetimeEnd => {
                let [_memory, slot] = graph.operands(node);
                let whole_slot = Footprint::new(graph, slot, None);
                (self.oracles.replaces() || self.may_lie_in_slot(declarations, graph, bytes, slot))
                    && self.oracles.all_allow(declarations, graph, |oracle, query| {
                        oracle.may_alias(query, &whole_slot, bytes)
                    })
            }
            // By its second return, the function's own code may have written anything.
            Op::Call(site) if site.returns_twice => true,
            Op::Call(_) if self.is_private(bytes) => false,
            Op::Call(_) => {
                self.call_effects.of(declarations, graph, node).memory == MemoryEffect::Write
                    && self.oracles.all_allow(declarations, graph, |oracle, query| {
                        oracle.call_may_write(query, node, bytes)
                    })
            }
            _ => match Footprint::of(declarations, graph, node) {
                Some(written) => self.may_alias(declarations, graph, &written, bytes),
                None => !self.is_private(bytes),
            },
        }
    }

    fn may_lie_in_slot(
        &self,
        declarations: &Declarations,
        graph: &Graph,
        bytes: &Footprint,
        slot: Node,
    ) -> bool {
        let Some(root) = bytes.root else { return true };
        if root == slot {
            return true;
        }
        !self.is_private_slot(slot) && Object::at(declarations, graph, root) == Object::Unknown
    }

    /// Whether an operation that takes memory may read the bytes, or leave the function for code that may. Tags play
    /// no part.
    pub fn may_read(
        &self,
        declarations: &Declarations,
        graph: &Graph,
        node: Node,
        bytes: &Footprint,
    ) -> bool {
        match graph.op(node) {
            Op::Load(access) | Op::Store(access) if access.order.is_some() => true,
            Op::Load(_) => {
                let loaded = Footprint::of(declarations, graph, node).expect("a load has a footprint");
                self.may_alias(declarations, graph, &loaded, bytes)
            }
            Op::CopyMemory(_) => {
                let [_memory, _destination, source, size] = graph.operands(node);
                let copied = Footprint::with_size_node(graph, source, size);
                self.may_alias(declarations, graph, &copied, bytes)
            }
            Op::Store(_)
            | Op::FillMemory(_)
            | Op::LifetimeStart
            | Op::LifetimeEnd
            | Op::Div(_)
            | Op::Mod(_)
            | Op::Prefetch => false,
            _ if self.is_private(bytes) => false,
            Op::Call(_) => {
                let effects = self.call_effects.of(declarations, graph, node);
                let may_leave = !effects.no_unwind || !effects.will_return;
                let reads = effects.memory != MemoryEffect::None
                    && self.oracles.all_allow(declarations, graph, |oracle, query| {
                        oracle.call_may_read(query, node, bytes)
                    });
                may_leave || reads
            }
            _ => true,
        }
    }
}

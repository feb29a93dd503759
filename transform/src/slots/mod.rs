//! Promoting stack slots to SSA values, as a mechanism for your own policies. This is what scalar replacement of
//! aggregates (SROA) and LLVM's mem2reg are made of.
//!
//! 1. A [`Plan`] cuts a slot that is accessed only at constant offsets into *pieces*.
//! 2. [`Promotion::split`] gives each piece a slot, and rewrites every operation on the old slot as loads and stores
//!    of whole pieces.
//! 3. [`Promotion::finish`] turns all the new slots into SSA values, in one walk of the graph.
//!
//! ```text
//! %s = Slot struct [i32, i32]         %a = Slot i32, %b = Slot i32
//! FillMemory %s, 0, 8            =>   Store %a, 0;  Store %b, 0        =>   %y = %x
//! Store (Offset %s, 4), %x            Store %b, %x
//! %y = Load (Offset %s, 4)            %y = Load %b
//! ```
//!
//! The slot's type gives only its size. The pieces follow from how it is accessed, so unions need no special care.

mod accesses;
mod promote;
mod split;

use firth_irgraph::{Declarations, Graph, Mode, Node, Opcode};

pub use self::split::Plan;
use crate::toolkit::memory::has_forks;

/// Why a slot must stay in memory. Each message completes "cannot promote the slot: ".
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Declined {
    /// The node is no `Slot`, or its type has no size.
    #[error("it is not a slot of a known size")]
    NotASlot,
    /// This node stores the address, passes it on, merges it or compares it.
    #[error("its address escapes")]
    Escapes(Node),
    /// This `Offset` or copy has an operand that is not a constant.
    #[error("it is accessed at a place or with a size that is not constant")]
    VariableAccess(Node),
    /// This operation reaches beyond the slot.
    #[error("it is accessed out of bounds")]
    OutOfBounds(Node),
    /// This operation is volatile or atomic, has an exception edge, moves what is not a scalar, or copies within the
    /// slot.
    #[error("it has an access that must stay one")]
    SpecialAccess(Node),
    /// A copy, a fill or a group of overlapping accesses exceeds the [`Limits`].
    #[error("too many of its bytes are accessed together")]
    TooWide,
    /// A piece such as an `i1` would not keep all the bits that a copy moves.
    #[error("it is copied, and holds a value that does not fill its bytes")]
    PartialBytes,
    /// Writing part of a piece reads the rest of it, which an unordered access may be writing.
    #[error("memory forks, and it is accessed in overlapping parts")]
    Unordered,
}

/// How much work a promotion may trade for memory. Words are those of the target.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// The largest copy or fill that is cut up. Each word becomes a load or a store, and a value to keep.
    pub max_copy_words: u64,
    /// The widest piece that accesses of different modes share. Shifting within a wider one costs more than memory.
    pub max_mixed_words: u64,
    /// The most pieces that a `LifetimeStart` resets, which keeps the work linear if there are many of both.
    pub max_reset_pieces: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self { max_copy_words: 16, max_mixed_words: 2, max_reset_pieces: 48 }
    }
}

/// The `Slot`s of a graph, oldest first.
pub fn slots_of(graph: &Graph) -> Vec<Node> {
    graph.nodes_of([Opcode::Slot]).collect()
}

/// Turns one slot into values, or changes nothing and says why. For many slots, a [`Promotion`] is faster.
///
/// ```
/// use firth_irgraph::{Opcode, Program};
/// use firth_transform::slots::{Declined, promote_slot, slots_of};
///
/// let mut program = Program::from_text(
///     "example.fir",
///     "firth 1
///      function @f: fn() -> ptr {
///      block %entry
///        (memory %m0) = Start
///        %outer = Slot(type ptr, align 4)
///        %inner = Slot(type i32, align 4)
///        (memory %m1) = Store(mode ptr, align 4) %m0, %outer, %inner
///        (memory %m2, value 0 %address: ptr) = Load(mode ptr, align 4) %m1, %outer
///        Return %m2, %address
///      }",
/// )?;
/// let (declarations, graphs) = program.split_mut();
/// let graph = graphs.iter_mut().next().unwrap();
/// let [outer, inner] = slots_of(graph)[..] else { unreachable!() };
/// assert!(matches!(promote_slot(declarations, graph, inner), Err(Declined::Escapes(_))));
/// promote_slot(declarations, graph, outer)?;
/// assert_eq!(graph.nodes_of([Opcode::Load, Opcode::Store]).count(), 0);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn promote_slot(declarations: &Declarations, graph: &mut Graph, slot: Node) -> Result<(), Declined> {
    let mut promotion = Promotion::new(declarations, graph, Limits::default());
    let plan = promotion.plan(graph, slot)?;
    promotion.split(graph, plan);
    promotion.finish(graph);
    Ok(())
}

/// The promotion of some slots of one graph. The graph is valid after each step.
#[derive(Debug)]
pub struct Promotion<'a> {
    declarations: &'a Declarations,
    limits: Limits,
    memory_forks: bool,
    /// The new slots, each with the mode in which it is loaded and stored.
    pieces: Vec<(Node, Mode)>,
}

impl<'a> Promotion<'a> {
    /// A promotion of no slots yet.
    pub fn new(declarations: &'a Declarations, graph: &Graph, limits: Limits) -> Self {
        Self { declarations, limits, memory_forks: has_forks(graph), pieces: Vec::new() }
    }

    /// How a slot would be cut. The plan holds until the graph is next edited, as it is by splitting another slot.
    pub fn plan(&self, graph: &Graph, slot: Node) -> Result<Plan, Declined> {
        let plan = Plan::new(self.declarations, graph, slot, self.limits)?;
        if self.memory_forks && plan.has_partial_use() { Err(Declined::Unordered) } else { Ok(plan) }
    }

    /// Replaces a slot by one for each piece of its plan.
    pub fn split(&mut self, graph: &mut Graph, plan: Plan) {
        self.pieces.extend(plan.apply(self.declarations, graph));
    }

    /// Turns the pieces into SSA values.
    pub fn finish(self, graph: &mut Graph) {
        promote::promote(graph, &self.pieces);
    }
}

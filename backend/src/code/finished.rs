//! A function's finished code: what emission starts from.

use firth_irgraph::{CustomOp, Declarations, Entity, Location, Name};

use super::{Isa, JumpTable, MachineInst};
use crate::listing::Purpose;
use crate::object::lsda::{Dialect, Handlers, Landmark, Lsda};
use crate::object::{Label, Sym};

/// A function's instructions in their final order, with physical registers.
#[derive(Clone, Debug)]
pub(crate) struct FunctionCode<I: Isa> {
    pub(crate) function: Entity,
    pub(crate) items: Vec<Item<I>>,
    /// The tables that instructions refer to by position.
    pub(crate) jump_tables: Vec<JumpTable>,
    /// The users' operations that instructions refer to by position.
    pub(crate) operations: Vec<CustomOp>,
    pub(crate) handlers: Handlers,
}

impl<I: Isa> FunctionCode<I> {
    /// Where the function is declared, or else where its code starts, if it has source locations.
    pub(crate) fn location(&self, declarations: &Declarations) -> Option<Location> {
        if declarations.source_files().is_empty() {
            return None;
        }
        let location_of =
            |item: &Item<I>| if let Item::Origin(origin) = *item { origin.location } else { None };
        declarations.entity(self.function).location.or_else(|| self.items.iter().find_map(location_of))
    }

    /// The function's personality routine, if it has landing pads.
    pub(crate) fn personality(&self, declarations: &Declarations) -> Option<Entity> {
        let attributes = declarations.entity(self.function).as_function()?;
        attributes.personality.filter(|_| !self.handlers.sites.is_empty())
    }

    /// The table of its landing pads, if it has any. The code takes at most so many bytes.
    pub(crate) fn lsda(&self, declarations: &Declarations, dialect: Dialect, max_bytes: u64) -> Option<Lsda> {
        let personality = self.personality(declarations)?;
        Some(self.handlers.clone().into_lsda(personality, dialect, self.landmarks(declarations), max_bytes))
    }

    /// What matters in the code to that table.
    fn landmarks(&self, declarations: &Declarations) -> impl Iterator<Item = Landmark> {
        self.items.iter().filter_map(|item| match item {
            Item::Label(label) => Some(Landmark::Label(*label)),
            Item::Inst(inst) if inst.callee().is_some_and(|callee| !may_throw(declarations, callee)) => None,
            Item::Inst(inst) if inst.is_call() => Some(Landmark::Call),
            Item::Assembly(_) => Some(Landmark::Call),
            _ => None,
        })
    }
}

fn may_throw(declarations: &Declarations, callee: Sym) -> bool {
    match callee {
        Sym::Entity(entity) => !declarations.entity(entity).as_function().is_some_and(|it| it.no_unwind),
        Sym::Runtime("memcpy" | "memmove" | "memset") => false,
        _ => true,
    }
}

/// An instruction, or a fact about a place between instructions.
#[derive(Clone, Debug)]
pub(crate) enum Item<I: Isa> {
    Inst(I::Inst),
    Label(Label),
    /// Defines this function's [`Symbol::Label`](firth_irgraph::Symbol::Label) with this number. One that is
    /// never defined stands for the function's start.
    SymbolLabel(u32),
    /// Where the instructions that follow come from. It must make no difference to the code.
    Origin(Origin),
    /// Inline assembly, with its operands filled in.
    Assembly(Name),
    Frame(I::FrameNote),
}

impl<I: Isa> Item<I> {
    #[inline]
    pub(crate) fn is_origin(&self) -> bool {
        matches!(self, Self::Origin(_))
    }
}

/// Where an instruction comes from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Origin {
    pub(crate) location: Option<Location>,
    /// The number of the node that it was selected for, or whose value it moves, if a listing is wanted.
    pub(crate) node: Option<u32>,
    /// What it does for that node, if a listing is wanted.
    pub(crate) purpose: Purpose,
}

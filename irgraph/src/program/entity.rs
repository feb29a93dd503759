//! Entities: the named things of a program.

use std::fmt;

use slotmap::Key;

use crate::{Align, Constant, Function, Location, Method, Name, Type};

slotmap::new_key_type! {
    /// An entity's place in slot maps. `Entity` wraps it to keep slotmap's traits out of the public API.
    pub(crate) struct EntityKey;
}

/// A handle to a function, global, alias, field or method of one program. The default names no entity.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Entity(pub(crate) EntityKey);

impl fmt::Debug for Entity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Entity({:?})", self.0.data())
    }
}

impl Entity {
    /// A small number that no other entity of the program has at the same time. It is the same from run to run.
    pub fn index(self) -> usize {
        self.0.data().as_ffi() as u32 as usize
    }
}

/// Everything about an entity but its name and its graph.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct EntityData {
    /// The type of the function, or of the value that is stored.
    pub ty: Type,
    /// What it is.
    pub kind: EntityKind,
    /// How the linker combines it with others of its name.
    pub linkage: Linkage,
    /// Whether other shared objects see it.
    pub visibility: Visibility,
    /// It is certain to be found in the executable or shared object that is being built.
    pub dso_local: bool,
    /// The loader may put a definition that behaves differently in the place of this one.
    pub interposable: bool,
    /// Only its content matters, not that its address differs from all others.
    pub unnamed_address: bool,
    /// It is kept even if nothing refers to it.
    pub retained: bool,
    /// The linker too keeps it, even when it collects unused sections. Such an entity is also `retained`.
    pub linker_retained: bool,
    /// Its alignment, if that is not its type's.
    pub align: Option<Align>,
    /// The section that it must be in.
    pub section: Option<Name>,
    /// The group of which the linker keeps one copy.
    pub comdat: Option<Name>,
    /// Where it is declared.
    pub location: Option<Location>,
}

impl EntityData {
    /// An external entity with no further attributes.
    pub fn new(ty: Type, kind: EntityKind) -> Self {
        Self {
            ty,
            kind,
            linkage: Linkage::External,
            visibility: Visibility::Default,
            dso_local: false,
            interposable: false,
            unnamed_address: false,
            retained: false,
            linker_retained: false,
            align: None,
            section: None,
            comdat: None,
            location: None,
        }
    }

    /// Whether this very definition is the one that runs, so that facts found in it hold. An equivalent one may
    /// have been refined in another way.
    pub fn is_exact(&self) -> bool {
        self.linkage.is_local() || (self.linkage == Linkage::External && !self.interposable)
    }

    /// Whether the linker or the loader may choose a definition that behaves differently.
    pub fn is_replaceable(&self) -> bool {
        matches!(self.linkage, Linkage::Weak | Linkage::LinkOnce | Linkage::Common)
            || (self.interposable && !self.linkage.is_local())
    }

    /// The attributes of a function.
    pub fn as_function(&self) -> Option<&Function> {
        match &self.kind {
            EntityKind::Function(function) => Some(function),
            _ => None,
        }
    }

    /// The attributes of a global variable.
    pub fn as_global(&self) -> Option<&Global> {
        match &self.kind {
            EntityKind::Global(global) => Some(global),
            _ => None,
        }
    }

    /// The attributes of a method.
    pub fn as_method(&self) -> Option<&Method> {
        match &self.kind {
            EntityKind::Method(method) => Some(method),
            _ => None,
        }
    }

    /// Whether it is a field or a method, and so has neither an address nor a symbol.
    pub fn is_member(&self) -> bool {
        matches!(self.kind, EntityKind::Field(..) | EntityKind::Method(_))
    }
}

/// What an entity is.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum EntityKind {
    /// A function. It is defined if the program has a graph for it.
    Function(Function),
    /// A global variable.
    Global(Global),
    /// Another name for a constant address.
    Alias(Constant),
    /// The field at this position in a struct, union or class. A class's own fields begin at 1.
    Field(Type, u32),
    /// A method of a class or an interface.
    Method(Method),
}

/// How the linker combines an entity with others of its name.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Linkage {
    /// There is one definition, which all modules see.
    #[default]
    External,
    /// No other module sees it.
    Internal,
    /// No other module sees it, and it has no symbol.
    Private,
    /// Another definition may replace this one. If it is only declared, it may be absent, and null.
    Weak,
    /// Weak, and all definitions are equivalent.
    WeakOdr,
    /// Weak, and dropped if unused.
    LinkOnce,
    /// Weak, dropped if unused, and all definitions are equivalent.
    LinkOnceOdr,
    /// A zeroed variable that is merged with others of its name.
    Common,
    /// A copy of a definition elsewhere, for the optimiser only. It is never emitted.
    AvailableExternally,
}

impl Linkage {
    /// Whether no other module sees the entity.
    pub fn is_local(self) -> bool {
        matches!(self, Self::Internal | Self::Private)
    }

    /// Whether the definition may be dropped when nothing refers to it.
    pub fn is_discardable(self) -> bool {
        self.is_local() || matches!(self, Self::LinkOnce | Self::LinkOnceOdr | Self::AvailableExternally)
    }
}

/// Whether other shared objects see an entity.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[expect(clippy::exhaustive_enums, reason = "an entity is seen or not, and then replaceable or not")]
pub enum Visibility {
    /// They see it and may replace it.
    #[default]
    Default,
    /// They do not see it.
    Hidden,
    /// They see it but cannot replace it.
    Protected,
}

/// The attributes of a global variable.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Global {
    /// Its first value, if this program defines it.
    pub initialiser: Option<Constant>,
    /// It is never written.
    pub read_only: bool,
    /// Each thread has its own.
    pub thread_local: bool,
    /// The most general way in which a thread-local may have to be found.
    pub tls_model: TlsModel,
    /// Something outside the program may change it before the program starts, so its first value is not known.
    pub externally_initialised: bool,
}

/// How code finds a thread-local, in ELF's terms. Each is quicker than those before it, and assumes more.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[expect(clippy::exhaustive_enums, reason = "ELF fixes the models")]
pub enum TlsModel {
    /// It may be in any module, loaded at any time.
    #[default]
    GeneralDynamic,
    /// It is in the module that is being built, which may be loaded at any time.
    LocalDynamic,
    /// It is in a module that is loaded when the program starts.
    InitialExec,
    /// It is in the executable that is being built.
    LocalExec,
}

/// A function that runs before or after `main`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Hook {
    /// The function.
    pub function: Entity,
    /// Constructors with lower numbers run earlier, and such destructors later. The usual one is 65,535.
    pub priority: u16,
    /// It runs only if the linker keeps this module's definition of this entity, which it initialises.
    pub key: Option<Entity>,
}

impl Hook {
    /// The function, with this priority.
    pub fn new(function: Entity, priority: u16) -> Self {
        Self { function, priority, key: None }
    }
}

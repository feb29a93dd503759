//! A whole program: its declarations, and a graph for each function that it defines.

pub(crate) mod alias;
pub(crate) mod class;
pub(crate) mod constant;
mod declarations;
pub(crate) mod entity;
pub(crate) mod function;
mod interner;
pub(crate) mod layout;
pub(crate) mod link;
mod merge;
mod partition;
mod refine;
pub(crate) mod rewrite;
pub(crate) mod signature;
pub(crate) mod types;

use std::ops::{Deref, DerefMut};

use slotmap::SecondaryMap;

pub use self::declarations::Declarations;
use self::entity::EntityKey;
use crate::{DataLayout, Entity, EntityKind, Graph, Target};

/// Types, entities and graphs. It dereferences to its [`Declarations`].
///
/// ```
/// use firth_irgraph::{Builder, Program, Signature};
///
/// let mut program = Program::default();
/// let main = program.add_function("main", Signature::default());
/// assert!(!program.is_defined(main));
///
/// let mut b = Builder::new(&program, main);
/// b.ret(None);
/// program.set_graph(b.finish());
/// assert!(program.find("main").is_some_and(|found| program.is_defined(found)));
/// ```
#[derive(Clone, Debug, Default)]
pub struct Program {
    declarations: Declarations,
    graphs: Graphs,
}

/// The graphs of a program's functions.
#[derive(Clone, Debug, Default)]
pub struct Graphs(SecondaryMap<EntityKey, Box<Graph>>);

impl Graphs {
    /// The function's graph, if it is here.
    pub fn get(&self, function: Entity) -> Option<&Graph> {
        self.0.get(function.0).map(|graph| &**graph)
    }

    /// The function's graph, if it is here.
    pub fn get_mut(&mut self, function: Entity) -> Option<&mut Graph> {
        self.0.get_mut(function.0).map(|graph| &mut **graph)
    }

    /// Makes this the graph of its function, in place of any other.
    pub fn insert(&mut self, graph: Graph) {
        self.0.insert(graph.function().0, Box::new(graph));
    }

    /// Takes the function's graph out, which leaves it only declared.
    pub fn remove(&mut self, function: Entity) -> Option<Graph> {
        self.0.remove(function.0).map(|graph| *graph)
    }

    /// Every graph, in the order of the entities.
    pub fn iter(&self) -> impl Iterator<Item = &Graph> {
        self.0.values().map(|graph| &**graph)
    }

    /// Every graph, in the order of the entities.
    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut Graph> {
        self.0.values_mut().map(|graph| &mut **graph)
    }
}

impl Program {
    /// An empty program for a target.
    pub fn new(target: Target) -> Self {
        Self::with_layout(target, target.data_layout())
    }

    /// An empty program that lays out data otherwise than its target does today, as IR from an older clang may.
    /// Panics for a width of addresses that [`DataLayout::pointer_bits`] does not allow.
    pub fn with_layout(target: Target, data_layout: DataLayout) -> Self {
        let data_layout = data_layout.check().unwrap_or_else(|rule| panic!("{rule}"));
        Self { declarations: Declarations::new(target, data_layout), graphs: Graphs::default() }
    }

    /// The graphs.
    pub fn graphs(&self) -> &Graphs {
        &self.graphs
    }

    /// The graphs for editing, beside the declarations for reading.
    pub fn split_mut(&mut self) -> (&Declarations, &mut Graphs) {
        (&self.declarations, &mut self.graphs)
    }

    /// The function's graph, if the program defines it.
    pub fn graph(&self, function: Entity) -> Option<&Graph> {
        self.graphs.get(function)
    }

    /// Defines the graph's function, in place of any earlier definition.
    pub fn set_graph(&mut self, graph: Graph) {
        self.graphs.insert(graph);
    }

    /// Whether the program has the entity's graph, initialiser or aliased address.
    pub fn is_defined(&self, entity: Entity) -> bool {
        match &self.entity(entity).kind {
            EntityKind::Function(_) => self.graph(entity).is_some(),
            EntityKind::Global(global) => global.initialiser.is_some(),
            EntityKind::Alias(_) | EntityKind::Field(..) | EntityKind::Method(_) => true,
        }
    }

    /// Removes an entity that nothing refers to, with its graph.
    pub fn remove_entity(&mut self, entity: Entity) {
        self.graphs.remove(entity);
        self.declarations.remove_entity(entity);
    }
}

impl Deref for Program {
    type Target = Declarations;

    fn deref(&self) -> &Declarations {
        &self.declarations
    }
}

impl DerefMut for Program {
    fn deref_mut(&mut self) -> &mut Declarations {
        &mut self.declarations
    }
}

//! Edits to what a program declares.

use firth_irgraph::{
    AliasTypes, Clause, Constant, ConstantKind, Entity, EntityKind, Graph, Linkage, Op, Program, Symbol,
};
use rustc_hash::FxHashSet;

#[derive(Clone, Copy)]
pub(super) enum EntityEdit {
    DropHook,
    DropBody,
    ZeroInitialiser,
    /// Removes an entity that no other refers to.
    Remove,
}

impl EntityEdit {
    pub const ALL: [Self; 4] = [Self::DropHook, Self::DropBody, Self::ZeroInitialiser, Self::Remove];

    pub fn subjects(self, program: &Program) -> Vec<Entity> {
        match self {
            Self::DropHook => hooks(program).collect(),
            Self::DropBody => program.graphs().iter().map(|graph| graph.function()).collect(),
            Self::ZeroInitialiser => program.entities().filter(|&entity| has_data(program, entity)).collect(),
            Self::Remove => {
                let referenced = referenced(program);
                program.entities().filter(|entity| !referenced.contains(entity)).collect()
            }
        }
    }

    pub fn apply(self, program: &mut Program, subjects: &[Entity]) {
        for &entity in subjects {
            match self {
                Self::DropHook => {
                    program.constructors.retain(|hook| hook.function != entity);
                    program.destructors.retain(|hook| hook.function != entity);
                }
                Self::DropBody => _ = take_body(program, entity),
                Self::ZeroInitialiser => {
                    let zero = program.const_zero(program.entity(entity).ty);
                    if let EntityKind::Global(global) = &mut program.entity_mut(entity).kind {
                        global.initialiser = Some(zero);
                    }
                }
                Self::Remove => program.remove_entity(entity),
            }
        }
    }
}

/// Leaves the function for another module to define.
pub(super) fn take_body(program: &mut Program, function: Entity) -> Option<Graph> {
    let data = program.entity_mut(function);
    (data.linkage, data.comdat) = (Linkage::External, None);
    program.split_mut().1.remove(function)
}

pub(super) fn forget_alias_types(program: &mut Program) {
    program.alias_types = AliasTypes::default();
    for graph in program.split_mut().1.iter_mut() {
        for node in graph.nodes().collect::<Vec<_>>() {
            let mut op = graph.op(node).clone();
            let access = match &mut op {
                Op::Load(access) | Op::Store(access) | Op::CompareExchange(access) => access,
                Op::AtomicUpdate(atomic) => &mut atomic.access,
                _ => continue,
            };
            if access.tag.take().is_some() {
                graph.set_op(node, op, graph.mode(node));
            }
        }
    }
}

/// Whether the entity is a global with a first value other than zero.
pub(super) fn has_data(program: &Program, entity: Entity) -> bool {
    let initialiser = program.entity(entity).as_global().and_then(|global| global.initialiser);
    initialiser.is_some_and(|value| !program.constants().is_zero(value))
}

fn hooks(program: &Program) -> impl Iterator<Item = Entity> {
    program.constructors.iter().chain(&program.destructors).map(|hook| hook.function)
}

/// The entities that anything in the program mentions.
pub(crate) fn referenced(program: &Program) -> FxHashSet<Entity> {
    let mut found: FxHashSet<Entity> = hooks(program).collect();
    found.extend(program.constructors.iter().chain(&program.destructors).filter_map(|hook| hook.key));
    let mut constants: Vec<Constant> = Vec::new();
    for entity in program.entities() {
        match &program.entity(entity).kind {
            EntityKind::Function(function) => found.extend(function.personality),
            EntityKind::Global(global) => constants.extend(global.initialiser),
            EntityKind::Alias(address) => constants.push(*address),
            EntityKind::Method(method) => found.extend(method.implementation.iter().chain(&method.overrides)),
            _ => {}
        }
    }
    let mut seen = FxHashSet::default();
    while let Some(constant) = constants.pop() {
        let kind = program.constants().kind(constant);
        match kind {
            ConstantKind::Symbol(symbol) => found.extend(in_symbol(*symbol)),
            ConstantKind::Expression(op, _) => scan_op(op, &mut found),
            _ => {}
        }
        constants.extend(kind.parts().iter().filter(|&&part| seen.insert(part)));
    }
    for graph in program.graphs().iter() {
        graph.nodes().for_each(|node| scan_op(graph.op(node), &mut found));
    }
    found
}

fn scan_op(op: &Op, found: &mut FxHashSet<Entity>) {
    match op {
        Op::SymConst(symbol) => found.extend(in_symbol(*symbol)),
        Op::Sel(member) | Op::SelMethod(member) => found.extend([member]),
        Op::Call(site) => {
            found.extend(site.callees.as_deref().into_iter().flatten());
            for clause in site.clauses.as_deref().into_iter().flatten() {
                match clause {
                    Clause::Catch(caught) => found.extend(caught),
                    Clause::Filter(allowed) => found.extend(allowed),
                    _ => {}
                }
            }
        }
        _ => {}
    }
}

fn in_symbol(symbol: Symbol) -> Option<Entity> {
    match symbol {
        Symbol::Address(entity) | Symbol::Label(entity, _) | Symbol::Offset(entity) => Some(entity),
        Symbol::CatchId(entity) => entity,
        _ => None,
    }
}

//! Removing the functions and globals that nothing can refer to, as LLVM's GlobalDCE does.
//!
//! It marks from those that other modules or the loader see, and sweeps the rest. The linker keeps or drops a comdat
//! group whole, and so does this pass: another object file may count on this one's copy of any member.

use firth_irgraph::{Constant, ConstantKind, Entity, EntityKind, Name, Program, Symbol};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::{PassError, ProgramContext, ProgramPass};

/// The pass `dead-entities`.
pub(crate) struct DeadEntities;

impl ProgramPass for DeadEntities {
    fn name(&self) -> &str {
        "dead-entities"
    }

    fn description(&self) -> &str {
        "Removes unreferenced functions and globals that no other module needs"
    }

    fn run(&self, program: &mut Program, context: &mut ProgramContext) -> Result<bool, PassError> {
        let needed = mark(program);
        let dead: Vec<Entity> = program.entities().filter(|entity| !needed.contains(entity)).collect();
        if dead.is_empty() || !context.permit("sweeps") {
            return Ok(false);
        }
        context.count("entities", dead.len() as u64);
        for entity in dead {
            program.remove_entity(entity);
        }
        Ok(true)
    }
}

/// The entities that are needed.
fn mark(program: &Program) -> FxHashSet<Entity> {
    let mut references = References { entities: roots(program), scanned: FxHashSet::default() };
    let mut groups = FxHashMap::<&Name, Vec<Entity>>::default();
    for entity in program.entities() {
        if let Some(comdat) = &program.entity(entity).comdat {
            groups.entry(comdat).or_default().push(entity);
        }
    }
    let mut needed = FxHashSet::default();
    while let Some(entity) = references.entities.pop() {
        if !needed.insert(entity) {
            continue;
        }
        if let Some(comdat) = &program.entity(entity).comdat
            && let Some(group) = groups.remove(comdat)
        {
            references.entities.extend(group);
        }
        references.scan_entity(program, entity);
    }
    needed
}

/// The entities that are needed even if nothing refers to them.
fn roots(program: &Program) -> Vec<Entity> {
    let mut roots = Vec::new();
    for entity in program.entities() {
        let data = program.entity(entity);
        if data.retained || data.linker_retained || !data.linkage.is_discardable() || data.is_member() {
            roots.push(entity);
        }
    }
    for hook in program.constructors.iter().chain(&program.destructors) {
        roots.push(hook.function);
        // The hook has effects even if nothing reads its key, and the linker decides by the key whether it runs.
        roots.extend(hook.key);
    }
    roots
}

/// The references from what has been marked.
struct References {
    /// Those found and not yet marked.
    entities: Vec<Entity>,
    /// The aggregates and expressions whose parts have been looked at, since constants are shared.
    scanned: FxHashSet<Constant>,
}

impl References {
    fn scan_entity(&mut self, program: &Program, entity: Entity) {
        match &program.entity(entity).kind {
            EntityKind::Function(function) => self.entities.extend(function.personality),
            EntityKind::Global(global) => {
                self.scan_constants(program, global.initialiser.into_iter().collect())
            }
            EntityKind::Method(method) => self.entities.extend(method.implementation),
            EntityKind::Alias(address) => self.scan_constants(program, vec![*address]),
            _ => {}
        }
        if let Some(graph) = program.graph(entity) {
            let references = graph.references();
            self.entities.extend(references.callees());
            self.entities.extend(&references.taken);
            self.entities.extend(&references.named);
        }
    }

    fn scan_constants(&mut self, program: &Program, mut pending: Vec<Constant>) {
        while let Some(constant) = pending.pop() {
            match program.constants().kind(constant) {
                ConstantKind::Symbol(symbol) => self.scan_symbol(*symbol),
                ConstantKind::Member(_, member) => pending.push(*member),
                ConstantKind::Elements(parts) | ConstantKind::Expression(_, parts)
                    if self.scanned.insert(constant) =>
                {
                    pending.extend(parts);
                }
                _ => {}
            }
        }
    }

    fn scan_symbol(&mut self, symbol: Symbol) {
        if let Symbol::Address(entity) | Symbol::Label(entity, _) | Symbol::CatchId(Some(entity)) = symbol {
            self.entities.push(entity);
        }
    }
}

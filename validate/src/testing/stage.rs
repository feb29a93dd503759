//! A small program for each version, in which the function can be run by itself.
//!
//! It has the function, the callees that must really run, and the globals that those mention. Any other callee is
//! only declared, and the library answers for it.

use std::sync::Arc;

use firth_interpreter::Library;
use firth_irgraph::{
    Clause, ConstantKind, Entity, EntityKind, Graph, LibraryFunction, Linkage, MemoryEffect, Mode, Name, Op,
    Program, Signature, Symbol,
};
use rustc_hash::FxHashSet;

use super::invent;
use super::probes::{self, Sites};
use super::world::{self, Callee};
use crate::{Change, Reach, Version};

/// The function that every made-up function pointer points to.
pub(super) const ANY_FUNCTION: &str = "firth.any_function";

pub(super) struct Stage {
    /// The original and the new version.
    pub programs: [Program; 2],
    pub function: Name,
    /// The original with probes.
    pub probed: Program,
    pub sites: Arc<Sites>,
    /// The globals whose contents are made up and compared.
    pub variables: Vec<Name>,
    /// Those whose contents are compared, but that begin with their own first values.
    pub initialised: Vec<Name>,
    pub library: Library,
    /// Whether each entity has the same address in both programs.
    pub has_one_layout: bool,
}

impl Stage {
    pub fn new(change: &Change) -> Result<Self, String> {
        let versions = [change.old, change.new];
        let [old_modes, new_modes] = versions.map(interface);
        if old_modes != new_modes {
            return Err("the two versions are called in different ways".into());
        }
        let running: FxHashSet<Name> = match change.reach {
            Reach::Function => change
                .possibly_inlined()
                .into_iter()
                .map(|callee| change.old.program.name(callee).clone())
                .collect(),
            Reach::Program => versions
                .iter()
                .flat_map(|version| {
                    version
                        .program
                        .graphs()
                        .iter()
                        .map(|graph| version.program.name(graph.function()).clone())
                })
                .collect(),
        };
        // Both programs keep the same entities, so that those lie at the same addresses.
        let kept: FxHashSet<Name> =
            versions.iter().flat_map(|&version| mentioned(version, &running)).collect();
        let programs = versions.map(|version| extract(version, &kept, &running));

        let old = &programs[0];
        let (mut variables, mut initialised) = (Vec::new(), Vec::new());
        for entity in old.entities() {
            let (data, name) = (old.entity(entity), old.name(entity));
            if data.as_global().is_none_or(|global| global.read_only) || programs[1].find(name).is_none() {
                continue;
            }
            match (change.reach, data.linkage.is_local()) {
                // A pass over the program may also drop the stores to a local variable that nothing reads.
                (Reach::Program, true) => {}
                _ if old.types().layout(data.ty).is_some_and(|layout| layout.size > 0) => {
                    variables.push(name.clone())
                }
                _ => initialised.push(name.clone()),
            }
        }
        let (probed, sites) = probes::add_probes(old, change.old.name());
        let library = library(&programs);
        let [old_layout, new_layout] = programs.each_ref().map(|program| {
            let describe = |entity| {
                (
                    program.name(entity),
                    program.types().layout(program.entity(entity).ty),
                    program.entity(entity).align,
                )
            };
            program.entities().map(describe).collect::<Vec<_>>()
        });
        let has_one_layout = old_layout == new_layout;
        Ok(Self {
            has_one_layout,
            function: change.old.name().clone(),
            probed,
            sites: Arc::new(sites),
            variables,
            initialised,
            library,
            programs,
        })
    }
}

/// The size and kind of each parameter, and of the result.
fn interface(version: Version) -> Vec<Option<(bool, u64)>> {
    let (types, signature) = (version.program.types(), version.program.signature(version.graph.function()));
    let describe = |parameter: &firth_irgraph::Parameter| {
        Some((types.mode(parameter.ty)? == Mode::Ptr, types.layout(parameter.ty)?.size))
    };
    signature.parameters.iter().map(describe).chain([signature.result.as_ref().and_then(describe)]).collect()
}

/// The names of all entities that the function leads to, by way of initialisers and of the callees that run.
fn mentioned(version: Version, running: &FxHashSet<Name>) -> Vec<Name> {
    let (program, function) = (version.program, version.graph.function());
    let (mut pending, mut entities, mut constants) =
        (vec![function], FxHashSet::default(), FxHashSet::default());
    while let Some(entity) = pending.pop() {
        if !program.has_entity(entity) || !entities.insert(entity) {
            continue;
        }
        let mut parts = Vec::new();
        match &program.entity(entity).kind {
            EntityKind::Global(global) => parts.extend(global.initialiser),
            EntityKind::Alias(target) => parts.push(*target),
            EntityKind::Function(attributes) => pending.extend(attributes.personality),
            _ => {}
        }
        while let Some(part) = parts.pop() {
            match program.constants().kind(part) {
                _ if !constants.insert(part) => {}
                ConstantKind::Symbol(symbol) => pending.extend(entity_in(*symbol)),
                other => parts.extend(other.parts()),
            }
        }
        let graph = if entity == function {
            Some(version.graph)
        } else {
            program.graph(entity).filter(|_| running.contains(program.name(entity)))
        };
        pending.extend(graph.into_iter().flat_map(entities_in));
    }
    entities.into_iter().map(|entity| program.name(entity).clone()).collect()
}

fn entity_in(symbol: Symbol) -> Option<Entity> {
    match symbol {
        Symbol::Address(entity) | Symbol::Label(entity, _) => Some(entity),
        Symbol::CatchId(entity) => entity,
        _ => None,
    }
}

fn entities_in(graph: &Graph) -> Vec<Entity> {
    let mut entities = Vec::new();
    for node in graph.nodes() {
        match graph.op(node) {
            Op::SymConst(symbol) => entities.extend(entity_in(*symbol)),
            Op::Call(site) => {
                entities.extend(site.callees.iter().flat_map(|callees| callees.iter()));
                for clause in site.clauses.iter().flat_map(|clauses| clauses.iter()) {
                    match clause {
                        Clause::Catch(information) => entities.extend(information),
                        Clause::Filter(allowed) => entities.extend(allowed),
                        _ => {}
                    }
                }
            }
            _ => {}
        }
    }
    entities
}

fn extract(version: Version, kept: &FxHashSet<Name>, running: &FxHashSet<Name>) -> Program {
    let mut program = Program::default();
    *program = (**version.program).clone();
    (program.constructors, program.destructors) = (Vec::new(), Vec::new());
    // A method names its function, and the interpreter follows that only if the program has classes.
    let has_classes = program.types().classes().next().is_some();
    for entity in version.program.entities().filter(|&entity| !version.program.entity(entity).is_member()) {
        let name = version.program.name(entity);
        if !kept.contains(name) && !has_classes {
            program.remove_entity(entity);
        } else if let Some(graph) = version.program.graph(entity).filter(|_| running.contains(name)) {
            program.set_graph(graph.clone());
        } else if version.program.is_defined(entity) && program.entity(entity).as_function().is_some() {
            // A weak function that is only declared may be absent, and this one is not.
            program.entity_mut(entity).linkage = Linkage::External;
        }
    }
    program.set_graph(version.graph.clone());
    program.add_function(ANY_FUNCTION, Signature::default());
    program
}

/// Whether a pass may have replaced a call of this function of the C library by other code. It must then really run.
fn must_really_run(name: &Name, programs: &[Program; 2]) -> bool {
    use LibraryFunction::{Snprintf, Sprintf, Vsnprintf, Vsprintf};

    let name = name.as_bytes();
    let plain = name.strip_prefix(b"__").and_then(|rest| rest.strip_suffix(b"_chk")).unwrap_or(name);
    match LibraryFunction::named(plain) {
        // Few made-up formats and lists of arguments are valid, so a made-up answer tests more. All that a pass does to
        // these is to turn the checking form into the plain one.
        Some(Snprintf | Sprintf | Vsnprintf | Vsprintf) => {
            let is_declared = |name: &[u8]| programs.iter().any(|program| program.find(name).is_some());
            is_declared(plain) && is_declared(&[b"__", plain, b"_chk"].concat())
        }
        known => known.is_some(),
    }
}

/// A routine for each function that a program only declares. Those of the original say what a callee may do.
fn library(programs: &[Program; 2]) -> Library {
    let mut library = Library::default();
    for program in programs.iter().rev() {
        for entity in program.entities().filter(|&entity| !program.is_defined(entity)) {
            let (name, Some(attributes)) = (program.name(entity), program.entity(entity).as_function())
            else {
                continue;
            };
            if must_really_run(name, programs) && !attributes.no_builtin {
                continue;
            }
            let signature = program.signature(entity);
            let callee = Callee {
                name: name.clone(),
                memory: attributes.memory,
                is_pure: attributes.memory != MemoryEffect::Write
                    && attributes.will_return
                    && attributes.no_unwind
                    && !signature.no_return,
                may_exit: !attributes.will_return,
                never_returns: signature.no_return,
                copied_arguments: signature
                    .parameters
                    .iter()
                    .map(|parameter| parameter.by_value.is_some())
                    .collect(),
            };
            library.define(name.clone(), move |interpreter, _| world::answer_call(interpreter, &callee));
        }
    }
    library.define(probes::PROBE, invent::probe);
    library
}

//! Local globals whose every access can be seen: one that is never written becomes read-only, and one that is never
//! read loses its stores. This is the core of LLVM's GlobalOpt.
//!
//! The address is followed through displacements, `Phi`s and `Mux`es. Any use but a plain access or a comparison lets
//! it escape, as does a mention in an initialiser. `forward-loads` then folds the loads of a read-only global, and
//! `dead-entities` removes one that has lost its stores.

use firth_irgraph::{
    Constant, ConstantKind, Entity, EntityKind, Graph, Node, Op, Opcode, Program, Symbol, Use,
};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::toolkit::attributes::may_optimise;
use crate::toolkit::memory::{ADDRESS, COPY_SOURCE};
use crate::{PassError, ProgramContext, ProgramPass};

crate::parameters! {
    /// The pass `read-only-globals`.
    pub(crate) struct ReadOnlyGlobals {
        /// To how many uses an address is followed beyond a `Phi` or `Mux`, since any number of globals may share those.
        max_merged_uses: usize = 256;
    }
}

impl ProgramPass for ReadOnlyGlobals {
    fn name(&self) -> &str {
        "read-only-globals"
    }

    fn description(&self) -> &str {
        "Makes local globals that are never written read-only, and drops stores to those that are never read"
    }

    fn run(&self, program: &mut Program, context: &mut ProgramContext) -> Result<bool, PassError> {
        let candidates: Vec<Entity> = program.entities().filter(|&it| is_candidate(program, it)).collect();
        if candidates.is_empty() {
            return Ok(false);
        }
        let mut usages = usages(program, &candidates, self.max_merged_uses);
        let mut changed = false;
        for global in candidates {
            let Some(usage) = usages.remove(&global).filter(|usage| !usage.escapes) else { continue };
            let is_written = !usage.writes.is_empty();
            if usage.is_read && !is_written && context.permit("read-only") {
                make_read_only(program, global);
                changed = true;
            } else if is_written && !usage.is_read && context.permit("write-only") {
                remove_writes(program, &usage.writes);
                changed = true;
            }
        }
        Ok(changed)
    }
}

/// Whether the entity is a variable that only this program's own code can reach.
fn is_candidate(program: &Program, entity: Entity) -> bool {
    let data = program.entity(entity);
    let Some(global) = data.as_global() else { return false };
    // One in a section of its own can be found without its name.
    let is_seen_outside = !data.linkage.is_local()
        || data.retained
        || data.linker_retained
        || data.section.is_some()
        || global.externally_initialised;
    global.initialiser.is_some() && !global.read_only && !global.thread_local && !is_seen_outside
}

fn make_read_only(program: &mut Program, global: Entity) {
    if let EntityKind::Global(global) = &mut program.entity_mut(global).kind {
        global.read_only = true;
    }
}

fn remove_writes(program: &mut Program, writes: &[Write]) {
    let (_, graphs) = program.split_mut();
    for &Write { function, node } in writes {
        graphs.get_mut(function).expect("the write was found in it").remove_memory_operation(node);
    }
}

/// An operation that writes a global and no other object.
struct Write {
    function: Entity,
    node: Node,
}

/// What is done with a global's address.
#[derive(Default)]
struct Usage {
    is_read: bool,
    escapes: bool,
    writes: Vec<Write>,
}

fn usages(program: &Program, candidates: &[Entity], max_merged_uses: usize) -> FxHashMap<Entity, Usage> {
    let mut usages: FxHashMap<Entity, Usage> = candidates.iter().map(|&it| (it, Usage::default())).collect();
    let graphs: Vec<&Graph> = program.graphs().iter().collect();
    let found: Vec<(Entity, Usage)> = graphs
        .into_par_iter()
        .flat_map_iter(|graph| usages_in(program, graph, &usages, max_merged_uses))
        .collect();
    for (global, usage) in found {
        let total = usages.entry(global).or_default();
        total.is_read |= usage.is_read;
        total.escapes |= usage.escapes;
        total.writes.extend(usage.writes);
    }
    for held in addresses_in_data(program) {
        if let Some(usage) = usages.get_mut(&held) {
            usage.escapes = true;
        }
    }
    usages
}

fn usages_in(
    program: &Program,
    graph: &Graph,
    candidates: &FxHashMap<Entity, Usage>,
    max_merged_uses: usize,
) -> Vec<(Entity, Usage)> {
    let may_be_studied = may_optimise(program, graph.function());
    let mut found = Vec::new();
    for node in graph.nodes_of([Opcode::SymConst]) {
        if let &Op::SymConst(Symbol::Address(global)) = graph.op(node)
            && candidates.contains_key(&global)
        {
            let usage = if may_be_studied { Usage::of(graph, node, max_merged_uses) } else { None };
            found.push((global, usage.unwrap_or(Usage { escapes: true, ..Usage::default() })));
        }
    }
    found
}

/// The entities whose addresses initialisers and aliases hold.
fn addresses_in_data(program: &Program) -> Vec<Entity> {
    let mut pending: Vec<Constant> = Vec::new();
    for entity in program.entities() {
        match &program.entity(entity).kind {
            EntityKind::Global(global) => pending.extend(global.initialiser),
            &EntityKind::Alias(address) => pending.push(address),
            _ => {}
        }
    }
    let mut seen = FxHashSet::default();
    let mut held = Vec::new();
    while let Some(constant) = pending.pop() {
        match program.constants().kind(constant) {
            &ConstantKind::Symbol(Symbol::Address(entity)) => held.push(entity),
            kind if !kind.parts().is_empty() && seen.insert(constant) => pending.extend(kind.parts()),
            _ => {}
        }
    }
    held
}

/// An address that is derived from a global's.
struct Derived {
    address: Node,
    /// It has come through a `Phi` or a `Mux`, and so may point into another object instead.
    is_merged: bool,
}

impl Usage {
    /// What a graph does with an address, unless it lets it escape.
    fn of(graph: &Graph, global: Node, max_merged_uses: usize) -> Option<Self> {
        let mut usage = Self::default();
        let mut merges = FxHashSet::default();
        let mut merged_uses = 0;
        let mut pending = vec![Derived { address: global, is_merged: false }];
        while let Some(Derived { address, is_merged }) = pending.pop() {
            for Use { user, position } in graph.uses(address) {
                if is_merged {
                    merged_uses += 1;
                    if merged_uses > max_merged_uses {
                        return None;
                    }
                }
                match (graph.op(user), position) {
                    (Op::Offset | Op::Sel(_) | Op::SelElement(_), _) => {
                        pending.push(Derived { address: user, is_merged });
                    }
                    (Op::Phi | Op::Mux, _) => {
                        if merges.insert(user) {
                            pending.push(Derived { address: user, is_merged: true });
                        }
                    }
                    (Op::Cmp(_) | Op::ObjectSize(_), _) => {}
                    (op, _) if !is_plain_access(op) => return None,
                    (Op::Load(_), _) | (Op::CopyMemory(_), COPY_SOURCE) => usage.is_read = true,
                    // A write that may go elsewhere, or that tests for null, could not be removed.
                    (_, ADDRESS) if !is_merged && !graph.has_exception_edge(user) => {
                        usage.writes.push(Write { function: graph.function(), node: user });
                    }
                    _ => return None,
                }
            }
        }
        Some(usage)
    }
}

fn is_plain_access(op: &Op) -> bool {
    match op {
        Op::Load(access) | Op::Store(access) => access.is_plain(),
        Op::CopyMemory(access) | Op::FillMemory(access) => !access.volatile,
        _ => false,
    }
}

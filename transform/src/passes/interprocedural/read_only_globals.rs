//! Local globals whose every access can be seen: one that is never written becomes read-only, and one that is
//! never read loses its stores.
//!
//! The address is followed through displacements, `Phi`s and `Mux`es. Any use but a plain access or a comparison lets
//! it escape, as does a mention in an initialiser.

use firth_irgraph::{Constant, ConstantKind, Entity, EntityKind, Graph, Node, Op, Program, Symbol, Use};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::toolkit::attributes::may_optimise;
use crate::{PassError, ProgramContext, ProgramPass};

/// An address is followed to at most so many uses beyond a `Phi` or `Mux`, since any number of globals may share those.
const MAX_MERGED_USES: usize = 256;

/// The pass `read-only-globals`.
pub(crate) struct ReadOnlyGlobals;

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
        let (usages, mut changed) = (usages(program, &candidates), false);
        for (global, usage) in candidates.into_iter().zip(usages) {
            match (usage.is_read, usage.escapes, &usage.writes[..]) {
                (true, false, []) if context.permit("read-only") => {
                    if let EntityKind::Global(global) = &mut program.entity_mut(global).kind {
                        global.read_only = true;
                    }
                }
                (false, false, writes @ [_, ..]) if context.permit("write-only") => {
                    for &(function, write) in writes {
                        let graph =
                            program.split_mut().1.get_mut(function).expect("the write was found in it");
                        graph.remove_memory_operation(write);
                    }
                }
                _ => continue,
            }
            changed = true;
        }
        Ok(changed)
    }
}

/// One in a section of its own can be found without its name.
fn is_candidate(program: &Program, entity: Entity) -> bool {
    let data = program.entity(entity);
    data.as_global().is_some_and(|it| {
        it.initialiser.is_some() && !it.read_only && !it.thread_local && !it.externally_initialised
    }) && data.linkage.is_local()
        && !data.retained
        && !data.linker_retained
        && data.section.is_none()
}

#[derive(Clone, Default)]
struct Usage {
    is_read: bool,
    escapes: bool,
    /// The operations that write this global and no other object, each with its function.
    writes: Vec<(Entity, Node)>,
}

fn usages(program: &Program, candidates: &[Entity]) -> Vec<Usage> {
    let positions: FxHashMap<Entity, usize> = candidates.iter().copied().zip(0..).collect();
    let position = |symbol: &Symbol| match symbol {
        Symbol::Address(entity) => positions.get(entity).copied(),
        _ => None,
    };
    let in_graph = |graph: &Graph| -> Vec<(usize, Usage)> {
        let usage = |node| match graph.op(node) {
            Op::SymConst(symbol) if !may_optimise(program, graph.function()) => {
                Some((position(symbol)?, Usage { escapes: true, ..Usage::default() }))
            }
            Op::SymConst(symbol) => Some((position(symbol)?, Usage::of(graph, node))),
            _ => None,
        };
        graph.nodes().filter_map(usage).collect()
    };
    let graphs: Vec<&Graph> = program.graphs().iter().collect();
    let found: Vec<(usize, Usage)> = graphs.into_par_iter().flat_map_iter(in_graph).collect();
    let mut usages = vec![Usage::default(); candidates.len()];
    for (position, usage) in found {
        usages[position].is_read |= usage.is_read;
        usages[position].escapes |= usage.escapes;
        usages[position].writes.extend(usage.writes);
    }
    symbols_in_data(program).iter().filter_map(position).for_each(|held| usages[held].escapes = true);
    usages
}

fn symbols_in_data(program: &Program) -> Vec<Symbol> {
    let content = |entity| match &program.entity(entity).kind {
        EntityKind::Global(global) => global.initialiser,
        &EntityKind::Alias(address) => Some(address),
        _ => None,
    };
    let mut pending: Vec<Constant> = program.entities().filter_map(content).collect();
    let (mut seen, mut symbols) = (FxHashSet::default(), Vec::new());
    while let Some(constant) = pending.pop() {
        match program.constants().kind(constant) {
            &ConstantKind::Symbol(symbol) => symbols.push(symbol),
            kind if !kind.parts().is_empty() && seen.insert(constant) => pending.extend(kind.parts()),
            _ => {}
        }
    }
    symbols
}

impl Usage {
    fn of(graph: &Graph, global: Node) -> Self {
        let (mut usage, mut merges) = (Self::default(), FxHashSet::default());
        // With each address goes whether it is certain to point into the global.
        let (mut pending, mut merged_uses) = (vec![(global, true)], 0);
        while let Some((address, is_certain)) = pending.pop().filter(|_| !usage.escapes) {
            for Use { user, position } in graph.uses(address) {
                if !is_certain {
                    merged_uses += 1;
                }
                if merged_uses > MAX_MERGED_USES {
                    return Self { escapes: true, ..usage };
                }
                let is_plain = match graph.op(user) {
                    Op::Load(access) | Op::Store(access) => access.is_plain(),
                    Op::CopyMemory(access) | Op::FillMemory(access) => !access.volatile,
                    _ => false,
                };
                match (graph.op(user), position) {
                    (Op::Offset | Op::Sel(_) | Op::SelElement(_), _) => pending.push((user, is_certain)),
                    (Op::Phi | Op::Mux, _) => pending.extend(merges.insert(user).then_some((user, false))),
                    (Op::Cmp(_) | Op::ObjectSize(_), _) => {}
                    (Op::Load(_), _) | (Op::CopyMemory(_), 2) if is_plain => usage.is_read = true,
                    (_, 1) if is_plain && is_certain && !graph.has_exception_edge(user) => {
                        usage.writes.push((graph.function(), user));
                    }
                    _ => usage.escapes = true,
                }
            }
        }
        usage
    }
}

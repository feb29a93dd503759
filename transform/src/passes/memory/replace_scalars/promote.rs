//! Turning slots that are only loaded and stored whole into SSA values.

use firth_irgraph::{Graph, Mode, Node, NodeMap, Op, Output, SsaVariables, Variable};
use rustc_hash::FxHashMap;

pub(super) fn promote(graph: &mut Graph, slots: &[(Node, Mode)]) {
    if slots.is_empty() {
        return;
    }
    graph.remove_unreachable_blocks();
    let (mut ssa, mut variables) = (SsaVariables::default(), NodeMap::<Option<Variable>>::new(graph));
    slots.iter().for_each(|&(slot, mode)| variables[slot] = Some(ssa.declare(mode)));
    let describe = |node| match graph.op(node) {
        Op::Load(_) | Op::Store(_) => Some((node, variables[graph.input(node, 1)]?)),
        _ => None,
    };
    let accesses: Vec<(Node, Variable)> =
        graph.topological_order().into_iter().filter_map(describe).collect();
    // What each load reads, if a store before it in its own block says.
    let (mut latest, mut reads) = (FxHashMap::default(), Vec::new());
    for &(access, variable) in &accesses {
        let block = graph.block_of(access);
        if let Op::Store(_) = graph.op(access) {
            latest.insert((variable, block), graph.input(access, 2));
            ssa.define(variable, block, graph.input(access, 2));
        } else if let Some(value) = graph.find_proj(access, Output::Value(0)) {
            reads.push((value, variable, block, latest.get(&(variable, block)).copied()));
        }
    }
    let (mut on_entry, mut replacements) = (FxHashMap::default(), Vec::with_capacity(reads.len()));
    for (value, variable, block, stored) in reads {
        let entering = || ssa.value_on_entry(graph, variable, block);
        let read = stored.unwrap_or_else(|| *on_entry.entry((variable, block)).or_insert_with(entering));
        replacements.push((value, read));
    }
    inherit_names(graph, &accesses, &replacements);
    replace_all(graph, &replacements);
    accesses.iter().for_each(|&(access, _)| graph.remove_memory_operation(access));
    graph.kill_all(&slots.iter().map(|&(slot, _)| slot).collect::<Vec<_>>());
}

/// Gives the source name of each slot to the values that it held: the `Phi`s that its loads read, and what was stored.
fn inherit_names(graph: &mut Graph, accesses: &[(Node, Variable)], replacements: &[(Node, Node)]) {
    let name_of_slot = |graph: &Graph, access: Node| graph.source_name(graph.input(access, 1)).cloned();
    for &(loaded, read) in replacements {
        let load = graph.input(loaded, 0);
        let Some(name) = name_of_slot(graph, load) else { continue };
        let mut pending = vec![read];
        while let Some(value) = pending.pop() {
            if matches!(graph.op(value), Op::Phi) && graph.source_name(value).is_none() {
                graph.suggest_source_name(value, &name);
                pending.extend_from_slice(graph.inputs(value));
            }
        }
    }
    for &(access, _) in accesses {
        if matches!(graph.op(access), Op::Store(_))
            && let Some(name) = name_of_slot(graph, access)
        {
            let stored = graph.input(access, 2);
            graph.suggest_source_name(stored, &name);
        }
    }
}

/// A replacement may itself be a loaded value that is being replaced.
fn replace_all(graph: &mut Graph, replacements: &[(Node, Node)]) {
    let mut onward = NodeMap::<Option<Node>>::new(graph);
    replacements.iter().for_each(|&(old, new)| onward[old] = Some(new));
    for &(old, _) in replacements {
        let chain: smallvec::SmallVec<[Node; 4]> =
            std::iter::successors(Some(old), |&node| onward[node]).collect();
        let (&last, earlier) = chain.split_last().expect("it starts with the old value");
        earlier.iter().for_each(|&node| onward[node] = Some(last));
        graph.replace_uses(old, last);
    }
}

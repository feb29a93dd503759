//! Turning slots that are only loaded and stored whole into SSA values.
//!
//! Each slot becomes a variable of [`SsaVariables`], which finds the `Phi`s. That knows what a variable holds at the
//! end of each block and at its top, so a load that follows a store in its own block is resolved here.

use firth_irgraph::{Graph, Mode, Node, NodeMap, Op, Output, SsaVariables, Variable};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::toolkit::memory::{address_of, stored_value};
use crate::toolkit::orders::with_earlier_in_block;

/// A load or a store of a slot that is being promoted.
struct SlotAccess {
    node: Node,
    variable: Variable,
}

/// A load whose value is used.
struct Read {
    /// The load's `Proj` for its value.
    loaded: Node,
    variable: Variable,
    block: Node,
    /// What a store before it in its own block has written.
    stored: Option<Node>,
}

/// A loaded value, and what takes its place.
struct Replacement {
    loaded: Node,
    value: Node,
}

pub(super) fn promote(graph: &mut Graph, slots: &[(Node, Mode)]) {
    if slots.is_empty() {
        return;
    }
    graph.remove_unreachable_blocks();
    let mut ssa = SsaVariables::default();
    let accesses = accesses_in_order(graph, &mut ssa, slots);

    // 1. Define the variables by the stores. All must be known before any value is asked for.
    let mut latest = FxHashMap::default();
    let mut reads = Vec::new();
    for &SlotAccess { node, variable } in &accesses {
        let block = graph.block_of(node);
        if let Op::Store(_) = graph.op(node) {
            let value = stored_value(graph, node);
            latest.insert((variable, block), value);
            ssa.define(variable, block, value);
        } else if let Some(loaded) = graph.find_proj(node, Output::Value(0)) {
            reads.push(Read { loaded, variable, block, stored: latest.get(&(variable, block)).copied() });
        }
    }

    // 2. Find what each load reads.
    let mut on_entry = FxHashMap::default();
    let mut replacements = Vec::with_capacity(reads.len());
    for Read { loaded, variable, block, stored } in reads {
        let value = match stored {
            Some(value) => value,
            None => *on_entry
                .entry((variable, block))
                .or_insert_with(|| ssa.value_on_entry(graph, variable, block)),
        };
        replacements.push(Replacement { loaded, value });
    }

    // 3. Remove the slots with all their accesses.
    inherit_names(graph, &accesses, &replacements);
    replace_all(graph, &replacements);
    for access in &accesses {
        graph.remove_memory_operation(access.node);
    }
    let slots: Vec<Node> = slots.iter().map(|&(slot, _)| slot).collect();
    graph.kill_all(&slots);
}

/// Declares a variable for each slot, and lists the accesses so that those of a block are in the order they run in.
fn accesses_in_order(graph: &Graph, ssa: &mut SsaVariables, slots: &[(Node, Mode)]) -> Vec<SlotAccess> {
    let mut variables = NodeMap::<Option<Variable>>::new(graph);
    for &(slot, mode) in slots {
        variables[slot] = Some(ssa.declare(mode));
    }
    let mut users: Vec<Node> = slots.iter().flat_map(|&(slot, _)| graph.users(slot)).collect();
    users.sort_unstable();
    let mut accesses = Vec::with_capacity(users.len());
    for node in with_earlier_in_block(graph, users) {
        if matches!(graph.op(node), Op::Load(_) | Op::Store(_))
            && let Some(variable) = variables[address_of(graph, node)]
        {
            accesses.push(SlotAccess { node, variable });
        }
    }
    accesses
}

/// Gives the source name of each slot to the values that it held: the `Phi`s that its loads read, and what was stored.
fn inherit_names(graph: &mut Graph, accesses: &[SlotAccess], replacements: &[Replacement]) {
    for &Replacement { loaded, value } in replacements {
        let slot = address_of(graph, graph.skip_proj(loaded));
        let Some(name) = graph.source_name(slot).cloned() else { continue };
        let mut pending = vec![value];
        while let Some(value) = pending.pop() {
            if matches!(graph.op(value), Op::Phi) && graph.source_name(value).is_none() {
                graph.suggest_source_name(value, &name);
                pending.extend_from_slice(graph.inputs(value));
            }
        }
    }
    for &SlotAccess { node, .. } in accesses {
        if matches!(graph.op(node), Op::Store(_))
            && let Some(name) = graph.source_name(address_of(graph, node)).cloned()
        {
            graph.suggest_source_name(stored_value(graph, node), &name);
        }
    }
}

/// A replacement may itself be a loaded value that is being replaced, as in `a = b; c = a;`. So each is followed to the
/// end of its chain, which is then shortened as in a union-find structure.
fn replace_all(graph: &mut Graph, replacements: &[Replacement]) {
    let mut onward = NodeMap::<Option<Node>>::new(graph);
    for &Replacement { loaded, value } in replacements {
        onward[loaded] = Some(value);
    }
    for &Replacement { loaded, .. } in replacements {
        let chain: SmallVec<[Node; 4]> = std::iter::successors(Some(loaded), |&node| onward[node]).collect();
        let (&last, earlier) = chain.split_last().expect("it starts with the loaded value");
        for &node in earlier {
            onward[node] = Some(last);
        }
        graph.replace_uses(loaded, last);
    }
}

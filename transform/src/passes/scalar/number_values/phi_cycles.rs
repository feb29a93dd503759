//! Cycles of `Phi`s that only pass one value round, after Braun et al., "Simple and Efficient Construction of
//! Static Single Assignment Form" (2013). Irreducible loops leave such cycles with no trivial `Phi` in them.
//!
//! A strongly connected component of `Phi`s into which one value flows is that value. If several do, the
//! `Phi`s that take none of them directly may still form such a component among themselves.

use firth_analysis::Cfg;
use firth_irgraph::{Graph, Node, Opcode};
use petgraph::graph::{DiGraph, NodeIndex};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::PassContext;

pub(super) fn remove_redundant_cycles(
    graph: &mut Graph,
    cfg: &Cfg,
    context: &mut PassContext,
    max_nesting: u32,
) {
    let is_phi = |node: Node| graph.opcode(node) == Opcode::Phi;
    let may_be_in_cycle =
        |&phi: &Node| graph.inputs(phi).iter().any(|&input| is_phi(input)) && graph.users(phi).any(is_phi);
    let phis: Vec<Node> =
        cfg.blocks().iter().flat_map(|&block| graph.phis(block)).filter(may_be_in_cycle).collect();
    let mut pending: Vec<(Vec<Node>, u32)> = cycles(graph, &phis).map(|cycle| (cycle, 0)).collect();
    while let Some((mut cycle, nesting)) = pending.pop() {
        let members: FxHashSet<Node> = cycle.iter().copied().collect();
        if let Some(value) = only_entering_value(graph, &cycle, &members) {
            if context.permit("Phi cycles") {
                for phi in cycle {
                    graph.replace(phi, value);
                }
            }
        } else if nesting < max_nesting {
            cycle.retain(|&phi| graph.inputs(phi).iter().all(|input| members.contains(input)));
            pending.extend(cycles(graph, &cycle).map(|inner| (inner, nesting + 1)));
        }
    }
}

/// The value that flows into a cycle from outside it, if there is only one.
fn only_entering_value(graph: &Graph, cycle: &[Node], members: &FxHashSet<Node>) -> Option<Node> {
    let mut entering =
        cycle.iter().flat_map(|&phi| graph.inputs(phi)).filter(|input| !members.contains(input));
    let first = entering.next()?;
    entering.all(|other| other == first).then_some(*first)
}

/// The components of more than one of these `Phi`s, each before those that it takes values from.
fn cycles(graph: &Graph, phis: &[Node]) -> impl Iterator<Item = Vec<Node>> + use<> {
    let mut inputs = DiGraph::<Node, ()>::with_capacity(phis.len(), phis.len());
    let indices: FxHashMap<Node, NodeIndex> = phis.iter().map(|&phi| (phi, inputs.add_node(phi))).collect();
    for &phi in phis {
        for &input in graph.inputs(phi).iter().filter_map(|input| indices.get(input)) {
            inputs.add_edge(indices[&phi], input, ());
        }
    }
    let components = petgraph::algo::kosaraju_scc(&inputs).into_iter().rev();
    components
        .filter(|component| component.len() > 1)
        .map(move |component| component.into_iter().map(|index| inputs[index]).collect())
}

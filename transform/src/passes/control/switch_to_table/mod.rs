//! A `Switch` that only picks constants becomes a range test and a [`lookup`] for each `Phi`.
//!
//! The graphs are searched in parallel. The changes are then made in the order of the functions, which fixes
//! the names of the new globals.

mod lookup;

use firth_irgraph::{
    Declarations, Graph, Mode, Node, Op, Opcode, Output, Program, Relation, Scalar, Sign, SwitchTable, Use,
};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use self::lookup::Lookup;
use crate::toolkit::branches::{arrival, entry, is_empty, remove_edge};
use crate::{PassError, ProgramContext, ProgramPass};

/// Fewer cases are tested as quickly one by one.
const MIN_CASES: usize = 3;
/// A table has at most so many entries for each case, as a jump table does.
const MAX_ENTRIES_PER_CASE: u64 = 4;
/// The most `Phi`s in the join. Each may need a table, and all are read on every path.
const MAX_PHIS: usize = 16;
/// The most of them that may vary.
const MAX_LOOKUPS: usize = 3;

/// The pass `switch-to-table`.
pub(crate) struct SwitchToTable;

impl ProgramPass for SwitchToTable {
    fn name(&self) -> &str {
        "switch-to-table"
    }

    fn description(&self) -> &str {
        "Turns a switch that picks constants into a formula, a mask or a table"
    }

    fn run(&self, program: &mut Program, context: &mut ProgramContext) -> Result<bool, PassError> {
        let graphs: Vec<&Graph> = program.graphs().iter().collect();
        let work: Vec<_> = graphs
            .par_iter()
            .map(|graph| {
                let plans = graph.nodes().filter_map(|node| Plan::of(program, graph, node));
                (graph.function(), plans.collect::<Vec<Plan>>())
            })
            .collect();
        let mut changed = false;
        for (function, mut plans) in work {
            plans.retain(|_| context.permit("switches"));
            if plans.is_empty() {
                continue;
            }
            let mut graph = program.split_mut().1.remove(function).expect("the function has been searched");
            plans.into_iter().for_each(|plan| plan.apply(program, &mut graph));
            graph.remove_unreachable_blocks();
            program.set_graph(graph);
            changed = true;
        }
        Ok(changed)
    }
}

struct Plan {
    switch: Node,
    join: Node,
    /// The selector of the first entry.
    first: i64,
    length: u64,
    /// Whether a selector can lie outside the entries.
    needs_test: bool,
    lookups: Vec<(Node, Lookup)>,
}

impl Plan {
    fn of(declarations: &Declarations, graph: &Graph, switch: Node) -> Option<Self> {
        let Op::Switch(table) = graph.op(switch) else { return None };
        let Mode::Int(bits @ ..=64) = graph.mode(graph.input(switch, 0)) else { return None };
        let edges: FxHashMap<Output, Node> = graph.projs(switch).collect();
        let arrivals: FxHashMap<Output, Use> =
            edges.iter().map(|(&output, &edge)| (output, arrival(graph, edge))).collect();
        let (first, targets) = dense_targets(table)?;
        let default = *edges.get(&Output::Target(0))?;
        let has_default = !is_unreachable(graph, entry(graph, default).user);
        // Without a default, a hole may hold anything.
        let arrival_of = |&target: &u32| {
            arrivals
                .get(&Output::Target(if target == 0 && !has_default { targets[0] } else { target }))
                .copied()
        };
        let entries: Vec<Use> = targets.iter().map(arrival_of).collect::<Option<_>>()?;
        let join = entries[0].user;
        if entries.iter().any(|entry| entry.user != join) || graph.phis(join).nth(MAX_PHIS).is_some() {
            return None;
        }
        let lookup = |phi| {
            let values: Vec<Node> = entries.iter().map(|entry| graph.input(phi, entry.position)).collect();
            Some((phi, Lookup::of(declarations, graph, &values)?))
        };
        let lookups: Vec<(Node, Lookup)> = graph.phis(join).map(lookup).collect::<Option<_>>()?;
        let varying = lookups.iter().filter(|(_, lookup)| !matches!(lookup, Lookup::Same(_))).count();
        let length = targets.len() as u64;
        let needs_test = has_default && u128::from(length) < 1 << bits;
        (1..=MAX_LOOKUPS).contains(&varying).then_some(Self {
            switch,
            join,
            first,
            length,
            needs_test,
            lookups,
        })
    }

    fn apply(self, program: &mut Program, graph: &mut Graph) {
        let (block, selector) = (graph.block_of(self.switch), graph.input(self.switch, 0));
        graph.set_current_location(graph.location(self.switch));
        let shift = graph.int(graph.mode(selector), self.first.wrapping_neg());
        let index = graph.add(selector, shift);
        let exits: Vec<(Output, Node)> = graph.projs(self.switch).collect();
        let (inside, outside) = self.branch(graph, block, index);
        for (output, edge) in exits {
            if let Some(outside) = outside.filter(|_| output == Output::Target(0)) {
                graph.replace(edge, outside);
            } else {
                remove_edge(graph, edge);
            }
        }
        graph.kill(self.switch);
        let reader = graph.new_block(&[inside]);
        let index = graph.resize(index, program.data_layout().index_mode(), Sign::Unsigned);
        let jump = graph.pinned(reader, Op::Jmp, Mode::Control, &[]);
        graph.push_predecessor(self.join, jump, |graph, phi| {
            let (_, lookup) = self.lookups.iter().find(|pair| pair.0 == phi).expect("each Phi has a lookup");
            lookup.build(program, graph, reader, index, graph.mode(phi))
        });
        graph.set_current_location(None);
    }

    /// The edge for the indices of the entries, and that for the others.
    fn branch(&self, graph: &mut Graph, block: Node, index: Node) -> (Node, Option<Node>) {
        if !self.needs_test {
            return (graph.pinned(block, Op::Jmp, Mode::Control, &[]), None);
        }
        let length = graph.constant(Scalar::from_bits(graph.mode(index), self.length));
        let is_inside = graph.compare(Relation::ULT, index, length);
        let cond = graph.pinned(block, Op::Cond(None), Mode::Tuple, &[is_inside]);
        let [inside, outside] =
            [Output::True, Output::False].map(|side| graph.new_proj(cond, side, Mode::Control));
        (inside, Some(outside))
    }
}

/// The least case, and the target of each value from there to the greatest, if the cases are dense enough.
fn dense_targets(table: &SwitchTable) -> Option<(i64, Vec<u32>)> {
    let cases = table.cases.iter().filter(|case| case.1 != 0);
    let cases: Vec<(i64, u32)> =
        cases.map(|(value, target)| Some((value.to_i64()?, *target))).collect::<Option<_>>()?;
    let (first, last) = (cases.iter().min()?.0, cases.iter().max()?.0);
    if cases.len() < MIN_CASES || last.abs_diff(first) >= cases.len() as u64 * MAX_ENTRIES_PER_CASE {
        return None;
    }
    let mut targets = vec![0; last.abs_diff(first) as usize + 1];
    cases.into_iter().for_each(|(value, target)| targets[value.abs_diff(first) as usize] = target);
    Some((first, targets))
}

fn is_unreachable(graph: &Graph, block: Node) -> bool {
    graph.terminator(block).is_some_and(|exit| graph.opcode(exit) == Opcode::Unreachable)
        && is_empty(graph, block)
}

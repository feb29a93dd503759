//! A `Switch` that only picks constants becomes a range test and a [`lookup`] for each `Phi`.
//!
//! ```text
//! switch (x) { case 3: y = 10; case 4: y = 70; case 5: y = 20; default: y = 0; }
//!         =>
//! y = x - 3 <u 3 ? table[x - 3] : 0;
//! ```
//!
//! A table is a new global, so this is a pass over the program. The graphs are searched in parallel. The changes are
//! then made in the order of the functions, which fixes the names of the new globals.

mod lookup;

use firth_irgraph::{
    Declarations, Graph, Mode, Name, Node, Op, Opcode, Output, Probability, Program, Relation, Scalar, Sign,
    SwitchTable, Use, ops,
};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use self::lookup::Lookup;
use crate::toolkit::attributes::{attributes_of, may_optimise};
use crate::toolkit::branches::{arrival, entry, is_empty, remove_edge};
use crate::toolkit::operands::selector;
use crate::toolkit::weights::probability;
use crate::{PassError, ProgramContext, ProgramPass};

crate::parameters! {
    /// The pass `switch-to-table`.
    pub(crate) struct SwitchToTable {
        /// The fewest cases of a switch that is replaced. Fewer are tested as quickly one by one.
        min_cases: usize = 3, within 2..=1000000;
        /// The most entries that a table has for each case.
        max_entries_per_case: u64 = 4, within 1..=256;
        /// The most `Phi`s in the join. Each may need a table, and all are read on every path.
        max_phis: usize = 16;
        /// The most of those `Phi`s that may vary.
        max_lookups: usize = 3;
    }
}

impl ProgramPass for SwitchToTable {
    fn name(&self) -> &str {
        "switch-to-table"
    }

    fn description(&self) -> &str {
        "Turns a switch that picks constants into a formula, a mask or a table"
    }

    fn run(&self, program: &mut Program, context: &mut ProgramContext) -> Result<bool, PassError> {
        let graphs: Vec<&Graph> = program.graphs().iter().collect();
        let work: Vec<_> =
            graphs.par_iter().map(|graph| (graph.function(), plans(program, graph, self))).collect();
        let mut changed = false;
        for (function, mut plans) in work {
            plans.retain(|_| context.permit("switches"));
            if plans.is_empty() {
                continue;
            }
            let (_, graphs) = program.split_mut();
            let mut graph = graphs.remove(function).expect("the function has been searched");
            for plan in plans {
                plan.apply(program, &mut graph);
            }
            graph.remove_unreachable_blocks();
            program.set_graph(graph);
            changed = true;
        }
        Ok(changed)
    }
}

fn plans(declarations: &Declarations, graph: &Graph, limits: &SwitchToTable) -> Vec<Plan> {
    // `-fno-jump-tables` is for code that must run before its tables have been relocated.
    let bars_tables =
        attributes_of(declarations, graph).target_attribute("no-jump-tables").is_some_and(is_true);
    if bars_tables || !may_optimise(declarations, graph.function()) {
        return Vec::new();
    }
    graph
        .nodes_of([Opcode::Switch])
        .filter_map(|switch| Plan::of(declarations, graph, switch, limits))
        .collect()
}

fn is_true(value: &Name) -> bool {
    value.as_bytes() == b"true"
}

/// How one `Switch` is replaced.
struct Plan {
    switch: Node,
    /// The block whose `Phi`s take the constants.
    join: Node,
    /// The selector of the first entry.
    first: i64,
    length: u64,
    /// Whether a selector can lie outside the entries.
    needs_test: bool,
    /// The lookup for each `Phi` of the join.
    lookups: FxHashMap<Node, Lookup>,
}

impl Plan {
    fn of(declarations: &Declarations, graph: &Graph, switch: Node, limits: &SwitchToTable) -> Option<Self> {
        let ops::Switch { table, selector, .. } = graph.view(switch)?;
        let Mode::Int(bits @ ..=64) = graph.mode(selector) else { return None };
        let DenseCases { first, mut targets } = DenseCases::of(&table, limits)?;
        let default = graph.find_proj(switch, Output::Target(0))?;
        let has_default = !is_unreachable(graph, entry(graph, default).user);
        if !has_default {
            // A hole between the cases may then hold anything.
            let filler = targets[0];
            for hole in targets.iter_mut().filter(|target| **target == 0) {
                *hole = filler;
            }
        }

        // All the entries must lead to one block, with nothing to do on the way.
        let arrivals: FxHashMap<Output, Use> =
            graph.projs(switch).map(|(output, edge)| (output, arrival(graph, edge))).collect();
        let entries: Vec<Use> = targets
            .iter()
            .map(|&target| arrivals.get(&Output::Target(target)).copied())
            .collect::<Option<_>>()?;
        let join = entries[0].user;
        if entries.iter().any(|entry| entry.user != join) || graph.phis(join).nth(limits.max_phis).is_some() {
            return None;
        }

        let mut lookups = FxHashMap::default();
        for phi in graph.phis(join) {
            let values: Vec<Node> = entries.iter().map(|entry| graph.input(phi, entry.position)).collect();
            lookups.insert(phi, Lookup::of(declarations, graph, &values)?);
        }
        let varying = lookups.values().filter(|lookup| !matches!(lookup, Lookup::Same(_))).count();
        if !(1..=limits.max_lookups).contains(&varying) {
            return None;
        }
        let length = targets.len() as u64;
        let covers_every_selector = u128::from(length) == 1 << bits;
        Some(Self { switch, join, first, length, needs_test: has_default && !covers_every_selector, lookups })
    }

    fn apply(self, program: &mut Program, graph: &mut Graph) {
        let (block, selector) = (graph.block_of(self.switch), selector(graph, self.switch));
        graph.set_current_location(graph.location(self.switch));
        let shift = graph.int(graph.mode(selector), self.first.wrapping_neg());
        let index = graph.add(selector, shift);

        // The range test takes the place of the `Switch`, and keeps only the default's edge.
        let exits: Vec<(Output, Node)> = graph.projs(self.switch).collect();
        let (inside, outside) = self.branch(graph, block, index);
        for (output, edge) in exits {
            match outside {
                Some(outside) if output == Output::Target(0) => graph.replace(edge, outside),
                _ => remove_edge(graph, edge),
            }
        }
        graph.kill(self.switch);

        let lookup_block = graph.new_block(&[inside]);
        let index = graph.resize(index, program.data_layout().index_mode(), Sign::Unsigned);
        let jump = graph.pinned(lookup_block, Op::Jmp, Mode::Control, &[]);
        graph.push_predecessor(self.join, jump, |graph, phi| {
            self.lookups[&phi].build(program, graph, lookup_block, index, graph.mode(phi))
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
        let cond = graph.pinned(block, Op::Cond(self.chance_of_a_case(graph)), Mode::Tuple, &[is_inside]);
        let [inside, outside] =
            [Output::True, Output::False].map(|side| graph.new_proj(cond, side, Mode::Control));
        (inside, Some(outside))
    }

    /// How likely the `Switch` is not to take its default, if it has weights.
    fn chance_of_a_case(&self, graph: &Graph) -> Option<Probability> {
        let ops::Switch { table, .. } = graph.view(self.switch)?;
        let of_default = f64::from(*table.weights.first()?);
        let total: f64 = table.weights.iter().copied().map(f64::from).sum();
        (total > 0.0).then(|| probability(1.0 - of_default / total))
    }
}

/// The cases of a `Switch`, spread out over consecutive values.
struct DenseCases {
    /// The least case.
    first: i64,
    /// The target of each value from there to the greatest case. A hole has 0, the default.
    targets: Vec<u32>,
}

impl DenseCases {
    /// There are none if the cases are too few or too far apart.
    fn of(table: &SwitchTable, limits: &SwitchToTable) -> Option<Self> {
        let mut cases = Vec::with_capacity(table.cases.len());
        for (value, target) in table.cases.iter().filter(|&&(_, target)| target != 0) {
            cases.push((value.to_i64()?, *target));
        }
        let first = cases.iter().map(|&(value, _)| value).min()?;
        let last = cases.iter().map(|&(value, _)| value).max()?;
        if cases.len() < limits.min_cases
            || last.abs_diff(first) >= cases.len() as u64 * limits.max_entries_per_case
        {
            return None;
        }
        let mut targets = vec![0; last.abs_diff(first) as usize + 1];
        for (value, target) in cases {
            targets[value.abs_diff(first) as usize] = target;
        }
        Some(Self { first, targets })
    }
}

fn is_unreachable(graph: &Graph, block: Node) -> bool {
    graph.terminator(block).is_some_and(|exit| graph.opcode(exit) == Opcode::Unreachable)
        && is_empty(graph, block)
}

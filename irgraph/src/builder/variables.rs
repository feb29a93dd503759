//! SSA construction on the fly, after Braun et al., "Simple and Efficient Construction of Static Single
//! Assignment Form" (2013).
//!
//! A read that its own block cannot answer searches the predecessors, with an explicit stack. A `Phi` is made
//! only where they disagree, where the search meets itself round a loop, or in a block that may still gain
//! predecessors. Those that prove needless are left for the end, so no handle goes stale meanwhile.

use rustc_hash::FxHashMap;

use crate::{Graph, Mode, Node, NodeSet, Op};

/// A guess at the variables of a function, and at the steps of a search that are pending, for reserving memory.
const TYPICAL_COUNT: usize = 32;
/// A graph of no more nodes seldom has a second block, and so needs no search.
const FEW_NODES: usize = 48;

/// A mutable local variable of one [`Builder`](crate::Builder) or [`SsaVariables`](crate::SsaVariables).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Variable(u32);

#[derive(Debug, Default)]
pub(crate) struct Variables {
    declared: Vec<Declared>,
    /// What a variable holds at the end of a block; `None` while a search is under way.
    values: FxHashMap<(Variable, Node), Option<Node>>,
    mature: NodeSet,
    all_mature: bool,
    /// The `Phi`s of each immature block that wait for their inputs.
    incomplete: FxHashMap<Node, Vec<(Variable, Node)>>,
    steps: Vec<Step>,
    results: Vec<Node>,
    /// The `Phi`s that a search has made on its way round a loop, and found to merge one value.
    pub(crate) needless_phis: Vec<Node>,
}

#[derive(Debug)]
struct Declared {
    mode: Mode,
    /// The latest write or read, as (block, value). It answers most reads without hashing.
    recent: Option<(Node, Node)>,
}

#[derive(Clone, Copy, Debug)]
enum Step {
    /// Push the value at the end of this block onto the results.
    Search(Node),
    /// Replace the results of this block's predecessors by their merged value.
    Merge(Node),
}

impl Variables {
    /// Variables for a graph in which no block will gain a predecessor.
    pub(crate) fn for_finished_graph() -> Self {
        Self { all_mature: true, ..Self::default() }
    }

    pub(crate) fn declare(&mut self, mode: Mode) -> Variable {
        self.declared.push(Declared { mode, recent: None });
        Variable(self.declared.len() as u32 - 1)
    }

    /// Makes room for the variables and searches of a graph that will have about so many nodes.
    pub(crate) fn reserve(&mut self, nodes: usize) {
        self.declared.reserve(nodes.min(TYPICAL_COUNT));
        if nodes > FEW_NODES {
            self.values.reserve(nodes / 3);
            self.steps.reserve(TYPICAL_COUNT);
            self.results.reserve(TYPICAL_COUNT);
        }
    }

    pub(crate) fn mode(&self, variable: Variable) -> Mode {
        self.declared[variable.0 as usize].mode
    }

    pub(crate) fn is_mature(&self, block: Node) -> bool {
        self.mature.contains(block)
    }

    pub(crate) fn write(&mut self, variable: Variable, block: Node, value: Node) {
        if self.declared[variable.0 as usize].recent.is_some_and(|(recent, _)| recent != block) {
            self.flush(variable);
        }
        self.declared[variable.0 as usize].recent = Some((block, value));
    }

    fn flush(&mut self, variable: Variable) {
        if let Some((block, value)) = self.declared[variable.0 as usize].recent.take() {
            self.values.insert((variable, block), Some(value));
        }
    }

    #[inline]
    pub(crate) fn read(&mut self, graph: &mut Graph, variable: Variable, block: Node) -> Node {
        match self.declared[variable.0 as usize].recent {
            Some((recent, value)) if recent == block => value,
            _ => self.read_by_search(graph, variable, block),
        }
    }

    fn read_by_search(&mut self, graph: &mut Graph, variable: Variable, block: Node) -> Node {
        self.flush(variable);
        self.steps.push(Step::Search(block));
        while let Some(step) = self.steps.pop() {
            match step {
                Step::Search(block) => self.search(graph, variable, block),
                Step::Merge(block) => self.merge(graph, variable, block),
            }
        }
        let value = self.results.pop().expect("a search leaves one result");
        self.declared[variable.0 as usize].recent = Some((block, value));
        value
    }

    /// What the variable holds at the end of each of a block's predecessors.
    pub(crate) fn read_predecessors(
        &mut self,
        graph: &mut Graph,
        variable: Variable,
        block: Node,
    ) -> Vec<Node> {
        let mut values: Vec<Node> = graph.predecessors(block).collect();
        values.iter_mut().for_each(|entry| *entry = self.read(graph, variable, *entry));
        values
    }

    fn search(&mut self, graph: &mut Graph, variable: Variable, block: Node) {
        let mode = self.mode(variable);
        let mut first_visit = false;
        let known = self.values.entry((variable, block)).or_insert_with(|| {
            first_visit = true;
            None
        });
        let value = match *known {
            Some(value) => value,
            // The search has come round a loop; `merge` gives this `Phi` its inputs.
            None if !first_visit => graph.pinned(block, Op::Phi, mode, &[]),
            None if !self.all_mature && !self.mature.contains(block) => {
                let phi = graph.pinned(block, Op::Phi, mode, &[]);
                self.incomplete.entry(block).or_default().push((variable, phi));
                phi
            }
            None if !graph.inputs(block).is_empty() => {
                self.steps.push(Step::Merge(block));
                self.steps
                    .extend(graph.inputs(block).iter().rev().map(|&edge| Step::Search(graph.block_of(edge))));
                return;
            }
            None if mode == Mode::Memory => graph.floating(Op::NoMem, mode, &[]),
            None => graph.unknown(mode),
        };
        *known = Some(value);
        self.results.push(value);
    }

    fn merge(&mut self, graph: &mut Graph, variable: Variable, block: Node) {
        let first = self.results.len() - graph.inputs(block).len();
        let inputs = &self.results[first..];
        let known = self.values.entry((variable, block)).or_default();
        let value = match *known {
            Some(phi) => {
                graph.set_inputs(phi, inputs);
                let only_value = graph.trivial_phi_value(phi);
                if only_value.is_some() {
                    self.needless_phis.push(phi);
                }
                only_value.unwrap_or(phi)
            }
            None if inputs.iter().all(|&input| input == inputs[0]) => inputs[0],
            None => graph.pinned(block, Op::Phi, self.declared[variable.0 as usize].mode, inputs),
        };
        *known = Some(value);
        self.results.truncate(first);
        self.results.push(value);
    }

    pub(crate) fn mature(&mut self, graph: &mut Graph, block: Node) {
        if !self.mature.insert(block) {
            return;
        }
        if self.incomplete.is_empty() {
            return;
        }
        let mut inputs = Vec::new();
        for (variable, phi) in self.incomplete.remove(&block).unwrap_or_default() {
            inputs.clear();
            for position in 0..graph.inputs(block).len() {
                let predecessor = graph.block_of(graph.input(block, position));
                inputs.push(self.read(graph, variable, predecessor));
            }
            graph.set_inputs(phi, &inputs);
        }
    }
}

//! Running a pipeline, and keeping what each pass made of each function.

use std::sync::{Arc, Mutex};

use firth_irgraph::{Declarations, Edit, Entity, Graph, Name, Program};
use firth_transform::{Driver, Failure, Observer, Outcome, Pass, Pipeline};
use rustc_hash::FxHashMap;

use crate::{Change, Reach, Version};

/// One pass's change to one function.
pub(crate) struct Step {
    pub pass: String,
    /// The position of the pass in the pipeline, counted from 1.
    pub position: usize,
    /// Before and after.
    graphs: [Arc<Graph>; 2],
    programs: [Arc<Program>; 2],
    reach: Reach,
}

impl Step {
    pub fn change(&self) -> Change<'_> {
        let [old, new] =
            [0, 1].map(|side| Version { program: &self.programs[side], graph: &self.graphs[side] });
        Change::new(old, new, self.reach)
    }

    /// What the pass gave as the reasons for its edits, such as the names of rules.
    pub fn reasons(&self) -> Vec<&str> {
        let [old, new] = &self.graphs;
        let mut reasons = Vec::new();
        for edit in new.journal().get(old.journal().len()..).unwrap_or_default() {
            if let Edit::Reason { reason: Some(reason), .. } = edit
                && !reasons.contains(&&**reason)
            {
                reasons.push(reason);
            }
        }
        reasons
    }
}

/// The versions of one function during a run of graph passes.
struct History {
    latest: Arc<Graph>,
    /// Each change with the position of its pass in the run.
    changes: Vec<(usize, [Arc<Graph>; 2])>,
    /// The position of the pass that is running, or that ran last.
    position: Option<usize>,
}

struct Recorder<'a> {
    passes: &'a [Pass],
    wanted: Option<&'a Name>,
    histories: Mutex<FxHashMap<Entity, History>>,
}

impl Observer for Recorder<'_> {
    fn before_pass(&self, pass: &str, declarations: &Declarations, graph: &Graph) {
        if self.wanted.is_some_and(|wanted| wanted != declarations.name(graph.function())) {
            return;
        }
        let mut histories = self.histories.lock().expect("no pass runs under the lock");
        let first = || History { latest: Arc::new(graph.clone()), changes: Vec::new(), position: None };
        let history = histories.entry(graph.function()).or_insert_with(first);
        // The driver may have skipped some passes for this function.
        let next = history.position.map_or(0, |position| position + 1);
        history.position = (next..self.passes.len()).find(|&position| self.passes[position].name() == pass);
        if history.latest.stamp() != graph.stamp() {
            history.latest = Arc::new(graph.clone());
        }
    }

    fn after_pass(&self, _: &str, _: &Declarations, graph: &Graph, _: Outcome) {
        let mut histories = self.histories.lock().expect("no pass runs under the lock");
        // The pass's own word on whether it has changed anything is not taken.
        if let Some(history) = histories.get_mut(&graph.function())
            && history.latest.stamp() != graph.stamp()
        {
            let changed = Arc::new(graph.clone());
            let before = std::mem::replace(&mut history.latest, changed.clone());
            history.changes.push((history.position.unwrap_or_default(), [before, changed]));
        }
    }
}

/// Runs the pipeline on the program. The driver verifies what each pass leaves.
pub(crate) fn run(
    program: &mut Program,
    pipeline: &Pipeline,
    driver: &Driver,
    wanted: Option<&Name>,
) -> Result<Vec<Step>, Failure> {
    program.split_mut().1.iter_mut().for_each(Graph::keep_journal);
    let driver = driver.with_oracles_of(pipeline);
    let (mut steps, mut passes_done) = (Vec::new(), 0);
    // Graph passes in a row must run as one stage, since a function then sees its callees as they end up.
    let are_one_stage =
        |first: &Pass, second: &Pass| first.as_graph().is_some() && second.as_graph().is_some();
    for passes in pipeline.passes().chunk_by(are_one_stage) {
        let stage: Pipeline = passes.iter().cloned().collect();
        let step = |position: usize, graphs, programs, reach| Step {
            pass: passes[position].name().into(),
            position: passes_done + position + 1,
            graphs,
            programs,
            reach,
        };
        if passes[0].as_graph().is_some() {
            let recorder = Recorder { passes, wanted, histories: Mutex::default() };
            driver.clone().with_observer(&recorder).run(&stage, program)?;
            // Only now does the program have every type and constant that the passes made.
            let finished = Arc::new(program.clone());
            let histories = recorder.histories.into_inner().expect("no pass runs under the lock");
            for (position, graphs) in histories.into_values().flat_map(|history| history.changes) {
                steps.push(step(position, graphs, [finished.clone(), finished.clone()], Reach::Function));
            }
        } else {
            let before = Arc::new(program.clone());
            driver.run(&stage, program)?;
            let after = Arc::new(program.clone());
            for graphs in changed_graphs(&before, &after, wanted) {
                steps.push(step(0, graphs, [before.clone(), after.clone()], Reach::Program));
            }
        }
        passes_done += passes.len();
    }
    steps
        .sort_by_cached_key(|step| (step.programs[0].name(step.graphs[0].function()).clone(), step.position));
    Ok(steps)
}

fn changed_graphs(before: &Program, after: &Program, wanted: Option<&Name>) -> Vec<[Arc<Graph>; 2]> {
    let mut changed = Vec::new();
    for old in
        before.graphs().iter().filter(|old| wanted.is_none_or(|wanted| wanted == before.name(old.function())))
    {
        let new = after.find(before.name(old.function())).and_then(|function| after.graph(function));
        // A pass may have put another graph in its place, which has a stamp of its own.
        if let Some(new) =
            new.filter(|new| new.stamp() != old.stamp() || new.node_count() != old.node_count())
        {
            changed.push([old, new].map(|graph| Arc::new(graph.clone())));
        }
    }
    changed
}

//! Taking small functions through a series of steps together.
//!
//! The code of a pipeline is many times larger than a processor's instruction cache and its tables for predicting
//! branches. A small function that goes through all the passes by itself therefore finds each of them cold. In a batch,
//! every function takes one step before any takes the next, so all but the first find it warm.

use std::borrow::Borrow;
use std::cmp::Reverse;

use firth_irgraph::{Declarations, Graph};
use rayon::iter::{ParallelBridge, ParallelIterator};

use super::{Driver, FunctionRunner};
use crate::Failure;

/// The most nodes in a batch of several functions. Their graphs and analyses should fit in the second-level cache.
const BATCH_NODES: usize = 2000;
/// With several threads there are at least so many batches for each, so that all finish at about the same time.
const BATCHES_PER_THREAD: usize = 8;

/// Some functions, each with its runner and with the `T` that the latest step has made of it.
///
/// A function whose step fails takes no further ones, and the others go on.
#[derive(Debug)]
pub struct Batch<'a, T> {
    runners: Vec<FunctionRunner<'a>>,
    states: Vec<Result<T, Failure>>,
}

impl<'a, T> Batch<'a, T> {
    /// Takes a step that changes each function in place.
    pub fn edit(&mut self, mut step: impl FnMut(&mut T, &mut FunctionRunner<'a>) -> Result<(), Failure>) {
        for (state, runner) in self.states.iter_mut().zip(&mut self.runners) {
            if let Ok(function) = state
                && let Err(failure) = step(function, runner)
            {
                *state = Err(failure);
            }
        }
    }

    /// Takes a step that turns each function into another form.
    pub fn convert<U>(
        self,
        mut step: impl FnMut(T, &mut FunctionRunner<'a>) -> Result<U, Failure>,
    ) -> Batch<'a, U> {
        let Self { mut runners, states } = self;
        let functions = states.into_iter().zip(&mut runners);
        let states = functions.map(|(state, runner)| step(state?, runner)).collect();
        Batch { runners, states }
    }
}

impl Driver<'_> {
    /// Divides the graphs into batches, and hands those to `work` on the current rayon pool.
    ///
    /// The results are in the order of the graphs. Of several failures, that of the first graph is returned, on any
    /// number of threads. As with a single [runner](Self::runner), there is no limit on fuel.
    pub fn in_batches<'r, G: Borrow<Graph> + Send, T: Send>(
        &'r self,
        declarations: &'r Declarations,
        graphs: Vec<G>,
        work: impl Fn(Batch<'r, G>) -> Batch<'r, T> + Sync,
    ) -> Result<Vec<T>, Failure> {
        let run_batch = |members: Vec<(usize, G)>| {
            let (positions, graphs): (Vec<usize>, Vec<G>) = members.into_iter().unzip();
            let runners = graphs.iter().map(|graph| self.runner(declarations, graph.borrow().function()));
            let batch = Batch { runners: runners.collect(), states: graphs.into_iter().map(Ok).collect() };
            positions.into_iter().zip(work(batch).states)
        };
        let mut results: Vec<_> =
            self.divide(graphs).into_iter().par_bridge().flat_map_iter(run_batch).collect();
        results.sort_by_cached_key(|&(position, _)| position);
        results.into_iter().map(|(_, result)| result).collect()
    }

    /// The graphs of each batch, with their positions among all.
    fn divide<G: Borrow<Graph>>(&self, graphs: Vec<G>) -> Vec<Vec<(usize, G)>> {
        let mut graphs: Vec<(usize, G)> = graphs.into_iter().enumerate().collect();
        let mut limit = BATCH_NODES;
        let threads = rayon::current_num_threads();
        if threads > 1 {
            // The large ones go first, so that no thread is left with one at the end. The others stay in the order in
            // which they were made, so that freeing them leaves the heap in few pieces.
            graphs.sort_by_cached_key(|(_, graph)| Reverse(graph.borrow().node_count() / BATCH_NODES));
            let nodes: usize = graphs.iter().map(|(_, graph)| graph.borrow().node_count()).sum();
            limit = limit.min(nodes / (threads * BATCHES_PER_THREAD));
        }
        if !self.observers.is_empty() {
            // An observer hears all about one function before the next begins.
            limit = 0;
        }

        let mut batches: Vec<Vec<(usize, G)>> = Vec::new();
        let mut nodes_in_last = 0;
        for (position, graph) in graphs {
            let nodes = graph.borrow().node_count();
            nodes_in_last += nodes;
            match batches.last_mut() {
                Some(last) if nodes_in_last <= limit => last.push((position, graph)),
                _ => {
                    batches.push(vec![(position, graph)]);
                    nodes_in_last = nodes;
                }
            }
        }
        batches
    }
}

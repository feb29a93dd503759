//! The selector that each `resume` needs.
//!
//! Firth's `Resume` takes only the address of what was thrown, which is all that the unwinder reads. LLVM's `resume`
//! also takes the selector, for the sake of its inliner: that adds the caller's clauses to the callee's landing
//! pads, and turns the `resume` into a jump to the caller's handler, which branches on the selector.
//!
//! So this module follows the thrown address back to the calls that it came from, and merges their selectors by
//! `Phi`s that mirror those of the address:
//!
//! ```text
//! %thrown = Phi %thrown.a, %thrown.b            %selector = Phi %selector.a, %selector.b
//! Resume %memory, %thrown                 =>    Resume %memory, %thrown, %selector
//! ```
//!
//! The trail may be lost, as when the address goes through memory. And a handler may take it for granted that only
//! its own clauses lead to it. Such a function is right as it stands, and is marked `noinline`.

use firth_irgraph::{Clause, Graph, Mode, Node, Op, Opcode, Output};
use rustc_hash::FxHashMap;

/// Gives each `Resume` its selector as a further input. Returns whether LLVM may inline the function.
pub(super) fn attach(graph: &mut Graph) -> bool {
    let trusting_handlers = calls_with_particular_clauses(graph);
    let all_read_selector = trusting_handlers.iter().all(|&call| is_read(graph, call, Output::Selector));

    let mut trail = Trail::default();
    for resume in graph.nodes_of([Opcode::Resume]).collect::<Vec<Node>>() {
        let [_memory, thrown] = graph.operands(resume);
        let selector = trail.selector(graph, thrown);
        graph.push_input(resume, selector);
    }
    trail.finish_phis(graph);

    let resumes_the_rest = |&call: &Node| {
        graph.find_proj(call, Output::Thrown).is_some_and(|thrown| trail.selectors.contains_key(&thrown))
    };
    !trail.was_lost && all_read_selector && trusting_handlers.iter().all(resumes_the_rest)
}

/// The calls that take their exception edge for only some exceptions.
fn calls_with_particular_clauses(graph: &Graph) -> Vec<Node> {
    let takes_all = |clause: &Clause| matches!(clause, Clause::Cleanup | Clause::Catch(None));
    let is_particular = |&call: &Node| {
        let clauses = graph.call_site(call).and_then(|site| site.clauses.as_ref());
        clauses.is_some_and(|clauses| !clauses.iter().any(takes_all)) && graph.has_exception_edge(call)
    };
    graph.nodes_of([Opcode::Call]).filter(is_particular).collect()
}

fn is_read(graph: &Graph, call: Node, output: Output) -> bool {
    graph.find_proj(call, output).is_some_and(|proj| graph.has_users(proj))
}

#[derive(Default)]
struct Trail {
    /// The selector that goes with each `Phi` and `Proj` on the trail.
    selectors: FxHashMap<Node, Node>,
    /// The `Phi`s on the trail whose mirror has no inputs yet.
    unfinished: Vec<Node>,
    was_lost: bool,
}

impl Trail {
    /// The selector that goes with a thrown address, or with an aggregate that begins with one.
    fn selector(&mut self, graph: &mut Graph, carrier: Node) -> Node {
        let source = look_through_aggregates(graph, carrier);
        if let Some(&known) = self.selectors.get(&source) {
            return known;
        }
        let selector = match graph.op(source) {
            Op::Proj(Output::Thrown) => graph.proj(graph.skip_proj(source), Output::Selector, Mode::I32),
            Op::Phi => {
                self.unfinished.push(source);
                graph.pinned(graph.block_of(source), Op::Phi, Mode::I32, &[])
            }
            other => {
                self.was_lost |= *other != Op::Unknown;
                graph.int(Mode::I32, 0)
            }
        };
        self.selectors.insert(source, selector);
        selector
    }

    fn finish_phis(&mut self, graph: &mut Graph) {
        while let Some(phi) = self.unfinished.pop() {
            let carriers = graph.inputs(phi).to_vec();
            let inputs: Vec<Node> =
                carriers.into_iter().map(|carrier| self.selector(graph, carrier)).collect();
            graph.set_inputs(self.selectors[&phi], &inputs);
        }
    }
}

/// Follows the first element of aggregates, which is where clang keeps the address beside its selector.
fn look_through_aggregates(graph: &Graph, mut carrier: Node) -> Node {
    loop {
        carrier = match (graph.op(carrier), graph.inputs(carrier)) {
            (Op::Insert(0), &[_, element]) => element,
            (Op::Extract(0) | Op::Insert(_) | Op::Compose | Op::Freeze, &[first, ..]) => first,
            _ => return carrier,
        };
    }
}

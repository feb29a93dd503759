//! Fusion, interchange and unrolling, each with one mistake. Without the mistake, each passes the check.

use std::cmp::Ordering::{Greater, Less};

use firth_analysis::{CountedExit, Dependence, Dependences, Loops};
use firth_irgraph::{Graph, Mode, Node, Op, Opcode, Relation, Sign};
use firth_transform::loops::{
    Declined, Loop, LoopNest, MAX_BLOCKS, add_variable, count_down, for_each_innermost_loop, iterations,
    unroll,
};
use firth_transform::{Pass, PassContext, Pipeline, Registry};

use super::{assert_is_caught, assert_is_right, only_if};

/// A pass that rotates the loops, and offers each to `change` until that gives `Some`. If it never does, the graph stays
/// as it was.
fn changing_one_loop(
    name: &str,
    change: impl Fn(&mut Graph, &PassContext, &Loop) -> Option<()> + Send + Sync + 'static,
) -> Pass {
    let preparation = Pipeline::parse("rotate-loops,fold,simplify-cfg", &Registry::default()).unwrap();
    Pass::from_fn(name, "May be wrong", move |graph, context| {
        if context.analysis::<Loops>(graph).len() < 2 {
            return Ok(false);
        }
        let mut copy = graph.clone();
        let mut context = PassContext::new(context.declarations());
        for pass in preparation.passes().iter().filter_map(Pass::as_graph) {
            pass.run(&mut copy, &mut context)?;
        }
        let Some(nest) = LoopNest::new(&mut copy, &mut context, MAX_BLOCKS) else {
            return Ok(false);
        };
        for id in nest.loops().ids() {
            if let Ok(body) = nest.get(&copy, id)
                && change(&mut copy, &context, &body).is_some()
            {
                copy.update_keep_alives();
                *graph = copy;
                return Ok(true);
            }
        }
        Ok(false)
    })
}

/// The loop's only exit, and how often the loop goes round, if that is a constant.
fn constant_exit<'a>(body: &'a Loop) -> Option<(&'a CountedExit, u64)> {
    body.only_exit().and(body.constant_exit())
}

fn tests_at_bottom(graph: &Graph, body: &Loop, exit: &CountedExit) -> bool {
    graph.inputs(body.header()).contains(&exit.stay)
}

/// Whether the loop has no calls, and nothing else that can be seen but in memory.
fn only_accesses_memory(graph: &Graph, body: &Loop) -> bool {
    let is_plain = |node| matches!(graph.op(node), Op::Load(access) | Op::Store(access) if access.is_plain());
    body.operations(graph).all(|node| is_plain(node) && !graph.has_exception_edge(node))
}

#[derive(Clone, Copy, PartialEq)]
enum Fusion {
    Right,
    /// The second loop may overwrite what the first has yet to read.
    IgnoresAntiDependences,
    /// The first loop may overwrite what the second has written.
    IgnoresOutputDependences,
    IgnoresTripCounts,
}

impl Fusion {
    fn heeds(self, graph: &Graph, dependence: &Dependence) -> bool {
        match [dependence.source, dependence.sink].map(|node| graph.opcode(node)) {
            [Opcode::Load, Opcode::Store] => self != Self::IgnoresAntiDependences,
            [Opcode::Store, Opcode::Store] => self != Self::IgnoresOutputDependences,
            _ => true,
        }
    }

    fn pass(self) -> Pass {
        changing_one_loop("fuse", move |graph, context, first| self.fuse(graph, context, first))
    }

    fn fuse(self, graph: &mut Graph, context: &PassContext, first: &Loop) -> Option<()> {
        let (first_exit, first_trips) = constant_exit(first)?;
        let (mut header, nest) = (graph.destination(first_exit.leave)?.user, first.nest());
        if graph.members(header).count() == 1 && graph.inputs(header).len() == 1 {
            header = graph.successors(header).next()?;
        }
        let id = nest.loops().innermost(nest.cfg().id(header)?)?;
        let second = &nest.get(graph, id).ok().filter(|second| second.header() == header)?;
        only_if(id != first.id() && nest.loops().parent(id) == nest.loops().parent(first.id()))?;
        let (second_exit, second_trips) = constant_exit(second)?;
        only_if(first_trips == second_trips || self == Self::IgnoresTripCounts)?;
        for (body, exit) in [(first, first_exit), (second, second_exit)] {
            only_if(tests_at_bottom(graph, body, exit) && only_accesses_memory(graph, body))?;
        }
        let mut inputs = second.members(graph).flat_map(|node| graph.inputs(node));
        only_if(inputs.all(|&input| !graph.mode(input).is_data() || first.is_invariant(graph, input)))?;
        drop(inputs);

        let dependences = context.analysis::<Dependences>(graph);
        let dependences = dependences.between(context.declarations(), graph, first.id(), id);
        only_if(!dependences.iter().any(|it| it.distances[0].least < 0 && self.heeds(graph, it)))?;
        join(graph, [first, second], first_exit.leave)
    }
}

/// Runs the second loop's body after the first's, under the second's test.
fn join(graph: &mut Graph, [first, second]: [&Loop; 2], first_leaves: Node) -> Option<()> {
    let [first_back, second_back] = [first.backedge(graph)?, second.backedge(graph)?];
    let [first_memory, second_memory] = [first.memory_phi(graph)?, second.memory_phi(graph)?];
    graph.set_input(first_memory, first_back, graph.input(second_memory, second_back));
    graph.replace(second_memory, graph.input(second_memory, second.entry()));
    for phi in graph.phis(second.header()).collect::<Vec<_>>() {
        let mut inputs = [graph.input(phi, second.entry()); 2];
        inputs[first_back] = graph.input(phi, second_back);
        let moved = graph.pinned(first.header(), Op::Phi, graph.mode(phi), &inputs);
        graph.replace(phi, moved);
    }
    let backedges = [graph.input(first.header(), first_back), graph.input(second.header(), second_back)];
    graph.set_input(first.header(), first_back, backedges[1]);
    graph.set_input(second.header(), second_back, backedges[0]);
    graph.make_unconditional(first_leaves);
    Some(())
}

#[derive(Clone, Copy, PartialEq)]
enum Interchange {
    Right,
    IgnoresDependences,
    /// A running total is taken not to depend on the order of the iterations.
    IgnoresTotals,
}

/// A loop with one counter, whose body runs a constant number of times.
struct Level<'a> {
    body: &'a Loop<'a>,
    exit: &'a CountedExit,
    counter: Node,
    step: i64,
    rounds: u64,
    /// A test at the top runs once more than the body.
    further_tests: u64,
}

impl<'a> Level<'a> {
    fn of(graph: &Graph, body: &'a Loop<'a>) -> Option<Self> {
        let (exit, trips) = constant_exit(body)?;
        let [variable] = body.variables() else { return None };
        let further_tests = u64::from(!tests_at_bottom(graph, body, exit));
        let rounds = Some(trips + 1 - further_tests).filter(|&rounds| rounds > 0)?;
        let (counter, step) = (variable.phi, variable.value.step.as_const()?);
        only_if(
            graph.mode(counter).is_int() && graph.as_const(graph.input(counter, body.entry())).is_some(),
        )?;
        Some(Self { body, exit, counter, step, rounds, further_tests })
    }
}

impl Interchange {
    fn pass(self) -> Pass {
        changing_one_loop("interchange", move |graph, context, outer| self.exchange(graph, context, outer))
    }

    /// The loops exchange their numbers of rounds, and each steps the other's counter.
    fn exchange(self, graph: &mut Graph, context: &PassContext, outer: &Loop) -> Option<()> {
        let &[inner] = outer.children() else { return None };
        let inner = &outer.nest().get(graph, inner).ok()?;
        let levels = [Level::of(graph, outer)?, Level::of(graph, inner)?];
        let count =
            |is_wanted: &dyn Fn(Node) -> bool| outer.members(graph).filter(|&it| is_wanted(it)).count();
        let variables = count(&|node| *graph.op(node) == Op::Phi && graph.mode(node).is_data());
        only_if(count(&|node| matches!(graph.op(node), Op::Cond(_) | Op::Switch(_))) == 2)?;
        only_if(self == Self::IgnoresTotals || (variables == 2 && !outer.has_results(graph)))?;
        only_if(
            only_accesses_memory(graph, outer) && outer.operations(graph).all(|it| inner.holds(graph, it)),
        )?;

        let dependences = context.analysis::<Dependences>(graph);
        let dependences = dependences.within(context.declarations(), graph, outer.id());
        let is_reversed = |it: &Dependence| it.distances.iter().map(|it| it.direction()).eq([Greater, Less]);
        only_if(self == Self::IgnoresDependences || !dependences.iter().any(is_reversed))?;

        for (this, other) in [(&levels[0], &levels[1]), (&levels[1], &levels[0])] {
            let tests = graph.int(Mode::I32, (other.rounds + this.further_tests) as i64);
            count_down(graph, this.body, this.exit, tests);
            let start = graph.input(other.counter, other.body.entry());
            let step = graph.int(graph.mode(start), other.step);
            let counter = add_variable(graph, this.body, start, step);
            graph.replace_uses(other.counter, counter);
        }
        Some(())
    }
}

const FACTOR: i64 = 4;

/// How an unroller shares `n` iterations out between its main loop and what is left over.
#[derive(Clone, Copy)]
enum Remainder {
    Right,
    Dropped,
    /// It is taken of the trip count, which is `n - 1`.
    OffByOne,
    /// The main loop is entered even if there are fewer iterations than it makes at a time.
    Unguarded,
    /// The count is cut to a nibble, as if the counter could not go further.
    OfANarrowCount,
}

impl Remainder {
    /// The iterations that are made in all.
    fn total(self, graph: &mut Graph, n: Node) -> Node {
        let mode = graph.mode(n);
        let [one, factor, low_bits, high_bits] =
            [1, FACTOR, FACTOR - 1, -FACTOR].map(|it| graph.int(mode, it));
        let (main, left_over) = (graph.and(n, high_bits), graph.and(n, low_bits));
        let is_short = graph.compare(Relation::ULT, n, factor);
        match self {
            Self::Right => graph.add(main, left_over),
            Self::Dropped => graph.mux(is_short, n, main),
            Self::OffByOne => {
                let trips = graph.sub(n, one);
                let left_over = graph.and(trips, low_bits);
                let total = graph.add(main, left_over);
                graph.mux(is_short, n, total)
            }
            Self::Unguarded => {
                let main = graph.mux(is_short, factor, main);
                graph.add(main, left_over)
            }
            Self::OfANarrowCount => {
                let trips = graph.sub(n, one);
                let narrow = graph.resize(trips, Mode::Int(4), Sign::Unsigned);
                let trips = graph.resize(narrow, mode, Sign::Unsigned);
                graph.add(trips, one)
            }
        }
    }

    fn pass(self) -> Pass {
        Pass::from_fn("unroll", "May be wrong", move |graph, context| {
            let mut headers = Vec::new();
            let is_changed = for_each_innermost_loop(graph, context, MAX_BLOCKS, |graph, _, body| {
                body.size_within(graph, 40)?;
                let exit = body.only_exit().filter(|exit| tests_at_bottom(graph, body, exit));
                let exit = exit.ok_or(Declined::UnknownTripCount)?;
                let n = iterations(graph, body, exit);
                let total = self.total(graph, n);
                count_down(graph, body, exit, total);
                headers.push(body.header());
                Ok(())
            });
            if is_changed {
                for_each_innermost_loop(graph, context, MAX_BLOCKS, |graph, context, body| {
                    only_if(headers.contains(&body.header())).ok_or(Declined::Unprofitable)?;
                    unroll(graph, context, body, FACTOR as u32)
                });
            }
            Ok(is_changed)
        })
    }
}

#[test]
fn without_their_mistakes_they_are_right() {
    [Fusion::Right.pass(), Interchange::Right.pass(), Remainder::Right.pass()]
        .into_iter()
        .for_each(assert_is_right);
}

#[test]
fn fusion_that_ignores_anti_dependences() {
    assert_is_caught(Fusion::IgnoresAntiDependences.pass());
}

#[test]
fn fusion_that_ignores_output_dependences() {
    assert_is_caught(Fusion::IgnoresOutputDependences.pass());
}

#[test]
fn fusion_that_ignores_trip_counts() {
    assert_is_caught(Fusion::IgnoresTripCounts.pass());
}

#[test]
fn interchange_that_ignores_dependences() {
    assert_is_caught(Interchange::IgnoresDependences.pass());
}

#[test]
fn interchange_that_reorders_a_running_total() {
    assert_is_caught(Interchange::IgnoresTotals.pass());
}

#[test]
fn unrolling_that_drops_the_remainder() {
    assert_is_caught(Remainder::Dropped.pass());
}

#[test]
fn unrolling_whose_remainder_is_off_by_one() {
    assert_is_caught(Remainder::OffByOne.pass());
}

#[test]
fn unrolling_that_enters_the_main_loop_of_a_short_run() {
    assert_is_caught(Remainder::Unguarded.pass());
}

#[test]
fn unrolling_that_is_wrong_only_for_long_loops() {
    assert_is_caught(Remainder::OfANarrowCount.pass());
}

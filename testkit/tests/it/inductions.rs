//! Induction variables and trip counts against the interpreter, and against counting.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};

use firth_analysis::{Affine, Analyses, Inductions, TripCount};
use firth_interpreter::Probe;
use firth_irgraph::{Builder, Graph, Mode, Node, Op, Output, Program, Relation, Signature};
use firth_testkit::check::check_fact;

/// A claim about a node of the loop whose first induction variable is `clock`.
struct Claim {
    clock: (Node, Affine),
    fact: Fact,
}

enum Fact {
    Is(Affine),
    /// The node is the condition of a counted exit, and has this value when the loop goes on.
    Stays(u64, TripCount),
}

fn claims(graph: &Graph, inductions: &Inductions) -> HashMap<Node, Vec<Claim>> {
    let mut claims = HashMap::<Node, Vec<Claim>>::new();
    for evolution in inductions.iter() {
        // A counter with a step of 1 or -1 tells the number of the iteration.
        let is_clock =
            |value: &Affine| value.step.bits() >= 8 && matches!(value.step.as_const(), Some(1 | -1));
        let Some(clock) = evolution.variables().iter().find(|variable| is_clock(&variable.value)) else {
            continue;
        };
        let mut claim = |node, fact| {
            claims.entry(node).or_default().push(Claim { clock: (clock.phi, clock.value.clone()), fact })
        };
        let is_derived = |&node: &Node| *graph.op(node) != Op::Phi && !evolution.is_invariant(graph, node);
        for node in graph.nodes().filter(is_derived) {
            evolution.affine(graph, node).into_iter().for_each(|value| claim(node, Fact::Is(value)));
        }
        for exit in evolution.exits() {
            let stays = u64::from(*graph.op(exit.stay) == Op::Proj(Output::True));
            claim(graph.input(graph.input(exit.stay, 0), 0), Fact::Stays(stays, exit.count.clone()));
        }
    }
    claims
}

fn holds(claim: &Claim, probe: &Probe) -> Option<bool> {
    let value_of = |node| probe.value_of(node)?.to_u64();
    let (phi, clock) = &claim.clock;
    let travelled = value_of(*phi)?.wrapping_sub(clock.start.evaluate(value_of)?);
    let iteration = u64::from(travelled.wrapping_mul(clock.step.constant() as u64) as u8);
    let value = probe.value().to_u64()?;
    Some(match &claim.fact {
        Fact::Is(affine) => {
            affine.start.plus(&affine.step.scaled(iteration as i64)).evaluate(value_of)? == value
        }
        Fact::Stays(stays, count) => (value == *stays) == (iteration < count.evaluate(value_of)?),
    })
}

#[test]
fn affine_values_and_trip_counts_are_those_of_the_interpreter() {
    let checked = [AtomicU64::new(0), AtomicU64::new(0)];
    check_fact(
        |declarations, graph| claims(graph, &Analyses::default().get(declarations, graph)),
        |claims, probe| {
            claims.get(&probe.node()).into_iter().flatten().all(|claim| {
                let counter = &checked[usize::from(matches!(claim.fact, Fact::Is(_)))];
                holds(claim, probe).inspect(|_| _ = counter.fetch_add(1, Ordering::Relaxed)) != Some(false)
            })
        },
    );
    assert!(checked.into_iter().all(|count| count.into_inner() > 100));
}

const BITS: u16 = 3;
const VALUES: i64 = 1 << BITS;

fn compares(relation: Relation, left: i64, right: i64) -> bool {
    let bias = if relation == relation.unsigned() { 0 } else { VALUES / 2 };
    relation.holds(Some((left + bias).rem_euclid(VALUES).cmp(&(right + bias).rem_euclid(VALUES))))
}

/// `if (guard(i, limit)) do i += step; while (relation(i, limit));`, where an end that is `None` is a parameter.
fn trip_count(
    ends: [Option<i64>; 2],
    guard: Option<Relation>,
    relation: Relation,
    step: i64,
) -> Option<(TripCount, Node)> {
    let (mut program, mode) = (Program::default(), Mode::Int(BITS));
    let int = program.types().int(BITS);
    let function = program.add_function("count", Signature::new([int, int], None));
    let mut b = Builder::new(&program, function);
    let [first, limit] = [0, 1].map(|end| match ends[end] {
        Some(value) => b.int(mode, value),
        None => b.parameter(end),
    });
    let (counter, header, exit) = (b.variable(mode), b.new_block(), b.new_block());
    b.set_value(counter, first);
    let enters = b.compare(guard.unwrap_or(Relation::EQ), first, if guard.is_some() { limit } else { first });
    b.branch(enters, header, exit);
    b.switch_to(header);
    let (now, step) = (b.get_value(counter), b.int(mode, step));
    let next = b.add(now, step);
    b.set_value(counter, next);
    let goes_on = b.compare(relation, next, limit);
    b.branch(goes_on, header, exit);
    b.switch_to(exit);
    b.ret(None);
    let inductions = Analyses::default().get::<Inductions>(&program, &b.finish());
    Some((inductions.iter().next()?.exits().first()?.count.clone(), first))
}

#[test]
fn trip_counts_are_exact_for_every_small_counter() {
    let relations = &Relation::ALL[..10];
    let (mut checked, ends) = (0, || (0..VALUES).map(Some).chain([None]));
    let shapes = relations.iter().flat_map(|&relation| {
        let guards = [None, Some(relation), Some(Relation::NE), Some(Relation::SLT), Some(Relation::UGE)];
        guards.into_iter().flat_map(move |guard| (1..VALUES).map(move |step| (guard, relation, step)))
    });
    for (guard, relation, step) in shapes {
        for known in ends().flat_map(|first| ends().map(move |limit| [first, limit])) {
            let Some((count, start)) = trip_count(known, guard, relation, step) else { continue };
            let [firsts, limits] = known.map(|end| end.map_or(0..VALUES, |value| value..value + 1));
            for (first, limit) in firsts.flat_map(|first| limits.clone().map(move |limit| (first, limit))) {
                if guard.is_none_or(|guard| compares(guard, first, limit)) {
                    let counted =
                        (0..=VALUES).position(|k| !compares(relation, first + (k + 1) * step, limit));
                    let claimed =
                        count.evaluate(|node| Some(if node == start { first } else { limit } as u64));
                    assert_eq!(
                        claimed,
                        counted.map(|k| k as u64),
                        "{first} {limit} {guard:?} {relation:?} {step}"
                    );
                    checked += 1;
                }
            }
        }
    }
    assert!(checked > 10_000);
    let (guarded, _) = trip_count([Some(0), None], Some(Relation::SLT), Relation::SLT, 1).unwrap();
    assert_eq!(guarded.proviso, None);
}

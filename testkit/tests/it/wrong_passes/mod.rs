//! Passes that are wrong in subtle ways. The default check must catch each and shrink its counterexample, and the
//! validator must not prove what the interpreter has refuted.

mod inlining;
mod loops;
mod tags;

use std::time::Duration;

use firth_irgraph::{Domain, Graph, Mode, Node, Op, Output, Relation, Scalar, Sign, Target, ops};
use firth_testkit::check::{Check, Counterexample, Failure, Invariant};
use firth_testkit::generate::{Case, Features};
use firth_transform::{Pass, Pipeline};
use firth_validate::{Options, Validator, Verdict};

const MAX_NODES: usize = 30;
/// Two loops, or two functions, take more nodes than a wrong rewrite does.
const MAX_NODES_WITH_LOOPS_OR_CALLS: usize = 70;

/// The pass that offers each node to `rewrite`, which gives `Some` if it changed something.
pub fn rewriting(name: &'static str, rewrite: fn(&mut Graph, Node) -> Option<()>) -> Pass {
    Pass::from_fn(name, "Is wrong", move |graph, _| {
        let nodes: Vec<Node> = graph.nodes().collect();
        Ok(nodes.into_iter().filter(|&node| graph.contains(node) && rewrite(graph, node).is_some()).count()
            > 0)
    })
}

#[track_caller]
pub fn caught(check: Check, pass: Pass) -> Counterexample {
    let folder = tempfile::tempdir().unwrap();
    match check.dump_to(folder.path()).pass(pass) {
        Err(Failure::Broken(counterexample)) => *counterexample,
        other => panic!("it is not caught: {other:?}"),
    }
}

#[track_caller]
fn assert_is_caught(pass: Pass) {
    assert_is_caught_within(pass, MAX_NODES_WITH_LOOPS_OR_CALLS);
}

#[track_caller]
fn assert_is_caught_within(pass: Pass, max_nodes: usize) {
    let counterexample = caught(Check::default(), pass.clone());
    assert_eq!(counterexample.invariant(), Invariant::Refines, "{counterexample}");
    assert!(counterexample.node_count() <= max_nodes, "{counterexample}");

    // With no runs of its own, the validator has only the prover to go by.
    let mut only_proofs = Options::default();
    only_proofs.runs = 0;
    only_proofs.proof_limit = Duration::from_secs(1);
    let prover = Validator::new(only_proofs);
    assert_eq!(prover.without_solver(), None);
    let generated = Case::from_seed(counterexample.seed(), &Features::default()).program;
    for program in [counterexample.program(), &generated] {
        let report = prover.validate(program, &Pipeline::from_iter([pass.clone()])).unwrap();
        let has_doubt = report.records.iter().any(|record| record.verdict != Verdict::Proved);
        assert!(has_doubt, "a wrong change is proved:\n{report}\n{}", program.to_text());
    }
}

/// A wrong pass shows what it should only if it is right but for its mistake.
#[track_caller]
fn assert_is_right(pass: Pass) {
    Check::default().cases(64).pass(pass).unwrap();
}

macro_rules! wrong_passes {
    ($(fn $name:ident($graph:ident, $node:ident) $body:block)*) => {$(
        #[test]
        fn $name() {
            assert_is_caught_within(rewriting(stringify!($name), |$graph, $node| $body), MAX_NODES);
        }
    )*};
}

fn only_if(condition: bool) -> Option<()> {
    condition.then_some(())
}

fn replace(graph: &mut Graph, node: Node, by: impl FnOnce(&mut Graph) -> Node) -> Option<()> {
    let new = by(graph);
    (new != node).then(|| graph.replace(node, new))
}

/// The operation that yields a node's memory, if it is in the same block.
fn previous(graph: &Graph, node: Node) -> Option<Node> {
    Some(graph.skip_proj(graph.input(node, 0))).filter(|&previous| graph.block(previous) == graph.block(node))
}

fn cannot_throw(graph: &Graph, node: Node) -> bool {
    !graph.has_exception_edge(node)
}

/// Takes an operation out of its memory chain, and puts it back in just ahead of `user`.
fn move_before(graph: &mut Graph, node: Node, user: Node) -> Option<()> {
    let (yielded, memory) = (graph.find_proj(node, Output::Memory)?, graph.input(user, 0));
    graph.replace_uses(yielded, graph.input(node, 0));
    graph.set_input(node, 0, memory);
    graph.set_input(user, 0, yielded);
    Some(())
}

/// Whether a value is computed from constants and parameters alone, so that it is there in every block.
fn is_everywhere(graph: &Graph, node: Node) -> bool {
    graph.skip_proj(node) == graph.start()
        || graph.opcode(node).is_floating()
            && graph.inputs(node).iter().all(|&input| is_everywhere(graph, input))
}

wrong_passes! {
    fn signed_division_as_a_shift(graph, node) {
        let div = graph.view::<ops::Div>(node).filter(|div| div.sign == Sign::Signed)?;
        let amount = graph.as_const(div.right).filter(|divisor| !divisor.is_negative())?.exact_log2()?;
        let quotient = graph.find_proj(node, Output::Value(0))?;
        let amount = graph.int(graph.mode(quotient), amount.into());
        replace(graph, quotient, |graph| graph.ashr(div.left, amount))
    }

    fn signed_remainder_as_a_mask(graph, node) {
        let rem = graph.view::<ops::Mod>(node).filter(|rem| rem.sign == Sign::Signed)?;
        let bits = graph.as_const(rem.right).filter(|divisor| !divisor.is_negative())?.exact_log2()?;
        let remainder = graph.find_proj(node, Output::Value(0))?;
        let mask = graph.constant(Scalar::low_mask(graph.mode(remainder), bits));
        replace(graph, remainder, |graph| graph.and(rem.left, mask))
    }

    fn adding_float_zero_does_nothing(graph, node) {
        let add = graph.view::<ops::FAdd>(node)?;
        let is_zero = |operand| graph.as_const(operand).is_some_and(Scalar::is_zero);
        let (other, _) = [(add.left, add.right), (add.right, add.left)].into_iter().find(|pair| is_zero(pair.1))?;
        replace(graph, node, |_| other)
    }

    fn negating_a_float_is_subtracting_it_from_zero(graph, node) {
        let operand = graph.view::<ops::FNeg>(node).filter(|_| graph.mode(node).is_float())?.operand;
        let zero = graph.constant(Scalar::zero(graph.mode(node)));
        replace(graph, node, |graph| graph.binary(Op::FSub, zero, operand))
    }

    fn float_comparison_as_the_negated_opposite(graph, node) {
        let cmp = graph.view::<ops::Cmp>(node)?;
        let opposites = [(Relation::FOLT, Relation::FOGE), (Relation::FOGT, Relation::FOLE)];
        let opposite = opposites.iter().find(|pair| pair.0 == cmp.relation)?.1;
        let opposite = graph.compare(opposite, cmp.left, cmp.right);
        replace(graph, node, |graph| graph.unary(Op::Not, opposite))
    }

    fn signed_comparison_by_the_sign_of_the_difference(graph, node) {
        let cmp = graph.view::<ops::Cmp>(node).filter(|cmp| cmp.relation.domain() == Domain::Signed)?;
        only_if(graph.mode(cmp.left).is_int())?;
        let (difference, zero) = (graph.sub(cmp.left, cmp.right), graph.int(graph.mode(cmp.left), 0));
        only_if(cmp.right != zero)?;
        replace(graph, node, |graph| graph.compare(cmp.relation, difference, zero))
    }

    fn leading_zeros_of_zero_do_not_matter(graph, node) {
        let operand = graph.view::<ops::Clz>(node).filter(|_| graph.mode(node).is_int())?.operand;
        let one = graph.int(graph.mode(node), 1);
        let odd = graph.or(operand, one);
        (odd != operand).then(|| graph.set_input(node, 0, odd))
    }

    fn unsigned_conversion_as_signed(graph, node) {
        only_if(*graph.op(node) == Op::IntToFloat(Sign::Unsigned))?;
        graph.set_op(node, Op::IntToFloat(Sign::Signed), graph.mode(node));
        Some(())
    }

    fn load_moved_across_a_store_to_another_address(graph, node) {
        let load = graph.view::<ops::Load>(node).filter(|load| load.access.is_plain())?;
        let before = previous(graph, node).filter(|_| cannot_throw(graph, node))?;
        only_if(graph.view::<ops::Store>(before)?.address != load.address)?;
        move_before(graph, node, before)
    }

    fn store_followed_by_another_to_its_object_is_dead(graph, node) {
        let store = graph.view::<ops::Store>(node).filter(|_| cannot_throw(graph, node))?;
        let before = previous(graph, node)?;
        let base = |address| graph.view::<ops::Offset>(address).map_or(address, |offset| offset.base);
        let first = graph.view::<ops::Store>(before).filter(|first| first.access.is_plain())?;
        only_if(base(first.address) == base(store.address))?;
        graph.remove_memory_operation(before);
        Some(())
    }

    fn unused_volatile_load_is_dead(graph, node) {
        only_if(graph.view::<ops::Load>(node)?.access.volatile && cannot_throw(graph, node))?;
        only_if(graph.find_proj(node, Output::Value(0)).is_none_or(|value| !graph.has_users(value)))?;
        graph.remove_memory_operation(node);
        Some(())
    }

    fn division_hoisted_above_its_guard(graph, node) {
        only_if(matches!(graph.op(node), Op::Div(_) | Op::Mod(_)) && graph.block_of(node) != graph.start_block())?;
        let [_, left, right] = graph.operands(node);
        only_if(cannot_throw(graph, node) && is_everywhere(graph, left) && is_everywhere(graph, right))?;
        let (value, first) = (graph.find_proj(node, Output::Value(0))?, graph.find_proj(graph.start(), Output::Memory)?);
        let hoisted = graph.pinned(graph.start_block(), graph.op(node).clone(), Mode::Tuple, &[first, left, right]);
        let [new_value, memory] = [(Output::Value(0), graph.mode(value)), (Output::Memory, Mode::Memory)]
            .map(|(output, mode)| graph.new_proj(hoisted, output, mode));
        graph.replace_uses(first, memory);
        graph.set_input(hoisted, 0, first);
        graph.replace(value, new_value);
        graph.remove_memory_operation(node);
        Some(())
    }

    fn phi_inputs_swapped(graph, node) {
        only_if(*graph.op(node) == Op::Phi && graph.mode(node).is_data())?;
        let &[first, second] = graph.inputs(node) else { return None };
        only_if(first != second && is_everywhere(graph, first) && is_everywhere(graph, second))?;
        graph.set_inputs(node, &[second, first]);
        Some(())
    }

    fn each_use_freezes_a_value_of_its_own(graph, node) {
        let operand = graph.view::<ops::Freeze>(node)?.operand;
        only_if(*graph.op(operand) == Op::Unknown && graph.uses(node).count() > 1)?;
        let first = graph.uses(node).next()?;
        let other = graph.int(graph.mode(node), 1);
        graph.set_input(first.user, first.position, other);
        Some(())
    }

    fn no_object_has_more_than_a_word(graph, node) {
        only_if(!graph.view::<ops::ObjectSize>(node)?.query.minimum)?;
        let mode = graph.mode(node);
        replace(graph, node, |graph| graph.int(mode, 4))
    }

    fn any_store_may_take_the_tag_of_the_one_before(graph, node) {
        let mut access = graph.view::<ops::Store>(node).filter(|store| store.access.tag.is_some())?.access;
        access.tag = graph.view::<ops::Store>(previous(graph, node)?)?.access.tag;
        graph.set_op(node, Op::Store(access), Mode::Tuple);
        Some(())
    }

    fn exception_edge_dropped(graph, node) {
        let regular = graph.find_proj(node, Output::Regular).filter(|_| !matches!(graph.op(node), Op::Call(_)))?;
        graph.make_unconditional(regular);
        graph.remove_unreachable_blocks();
        Some(())
    }
}

/// The prover has its own test of this. The case that is found here is `x - x`, which it rightly proves, since all users
/// of a node see one value. Only the interpreter needs the `Freeze` to know that.
#[test]
fn freeze_does_nothing() {
    let pass = rewriting("freeze_does_nothing", |graph, node| {
        let operand = graph.view::<ops::Freeze>(node)?.operand;
        replace(graph, node, |_| operand)
    });
    let counterexample = caught(Check::default(), pass);
    assert_eq!(counterexample.invariant(), Invariant::Refines, "{counterexample}");
    assert!(counterexample.node_count() <= MAX_NODES, "{counterexample}");
}

#[test]
fn an_address_does_not_fit_in_32_bits_on_every_target() {
    let truncating = rewriting("truncating", |graph, node| {
        let number = graph.view::<ops::IntToPtr>(node)?.operand;
        let low_bits = graph.constant(Scalar::low_mask(graph.mode(number), 32));
        let truncated = graph.and(number, low_bits);
        graph.set_input(node, 0, truncated);
        Some(())
    });
    Check::default().cases(30).pass(truncating.clone()).unwrap();
    let counterexample = caught(Check::default().target(Target::AArch64), truncating);
    assert_eq!(counterexample.program().target(), Target::AArch64);
    assert!(counterexample.node_count() <= MAX_NODES, "{counterexample}");
}

#[test]
fn a_pass_may_make_choices_of_its_own() {
    let choosing = rewriting("choosing", |graph, node| {
        let mode = graph.mode(node);
        match graph.op(node) {
            Op::Freeze if *graph.op(graph.input(node, 0)) == Op::Unknown => {
                replace(graph, node, |graph| graph.int(mode, 41))
            }
            Op::IsConstant if graph.as_const(graph.input(node, 0)).is_some() => {
                replace(graph, node, |graph| graph.constant(Scalar::from(true)))
            }
            _ => None,
        }
    });
    let summary = Check::default().cases(64).pass(choosing).unwrap();
    assert!(summary.changes["choosing"] > 0 && summary.void_runs == 0);
}

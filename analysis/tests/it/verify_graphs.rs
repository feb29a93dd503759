//! The rules about control flow, dominance and memory.

use std::sync::Arc;

use firth_analysis::verify;
use firth_irgraph::*;

use crate::shapes::{assert_rejects, program, word};

/// `if (x) { y = *p + 1; *p = y; } else y = *p; return y;`
struct Diamond {
    graph: Graph,
    cond: Node,
    left: Node,
    right: Node,
    join: Node,
    sum: Node,
    store: Node,
    other: Node,
    phi: Node,
    ret: Node,
}

fn diamond(program: &Program, function: Entity) -> Diamond {
    let mut b = Builder::new(program, function);
    let [left, right, join] = [(); 3].map(|()| b.new_block());
    let (y, x, p, one) = (b.variable(Mode::I32), b.parameter(0), b.parameter(1), b.int(Mode::I32, 1));
    let condition = b.compare(Relation::SLT, x, one);
    let cond = b.branch(condition, left, right);
    b.switch_to(left);
    let loaded = b.load(word(), p);
    let sum = b.add(loaded, one);
    let store = b.store(word(), p, sum);
    b.set_value(y, sum);
    b.jump(join);
    b.switch_to(right);
    let other = b.load(word(), p);
    b.set_value(y, other);
    b.jump(join);
    b.switch_to(join);
    b.mature(join);
    let phi = b.get_value(y);
    b.ret(Some(phi));
    let graph = b.finish();
    verify(program, &graph).unwrap();
    Diamond { ret: graph.terminator(join).unwrap(), graph, cond, left, right, join, sum, store, other, phi }
}

/// `damage` edits the diamond, and returns the node that is to be blamed.
#[track_caller]
fn rejects(words: &str, damage: impl FnOnce(&mut Graph, &Diamond) -> Node) {
    let (program, function) = program();
    let diamond = diamond(&program, function);
    let mut graph = diamond.graph.clone();
    let node = damage(&mut graph, &diamond);
    assert_rejects(&program, &graph, node, words);
}

fn become_multiway(graph: &mut Graph, cond: Node, op: Op, operand: Node) -> Node {
    graph.set_op(cond, op, Mode::Tuple);
    graph.set_input(cond, 0, operand);
    for (target, (_, proj)) in (0..).zip(graph.projs(cond).collect::<Vec<_>>()) {
        graph.set_op(proj, Op::Proj(Output::Target(target)), Mode::Control);
    }
    cond
}

#[test]
fn anchors() {
    rejects("no edge may enter the start block", |g, _| {
        let nowhere = g.new_block(&[]);
        let edge = g.pinned(nowhere, Op::Jmp, Mode::Control, &[]);
        g.push_input(g.start_block(), edge);
        g.start_block()
    });
    rejects("only End may be", |g, _| g.pinned(g.end_block(), Op::Jmp, Mode::Control, &[]));
    rejects("cannot be in the start block", |g, _| g.pinned(g.start_block(), Op::Phi, Mode::I8, &[]));
    rejects("cannot keep a tuple alive", |g, d| {
        g.push_input(g.end(), d.store);
        g.end()
    });

    let (mut program, function) = program();
    let rule = |program: &Program, damage: fn(&mut Graph)| {
        let mut graph = Graph::new(function);
        damage(&mut graph);
        verify(program, &graph).unwrap_err().rule().to_owned()
    };
    assert_eq!(rule(&program, |g| g.kill(g.end())), "the graph has lost its End");
    assert_eq!(rule(&program, |g| g.set_block(g.start(), None)), "the graph's Start is in no block");
    assert!(rule(&program, |g| g.set_block(g.end(), Some(g.start_block()))).contains("different blocks"));
    program.entity_mut(function).kind = EntityKind::Global(Global::default());
    assert_eq!(rule(&program, |_| {}), "only a function can have a graph");
    program.remove_entity(function);
    assert_eq!(rule(&program, |_| {}), "the graph's function is not in the program");
}

#[test]
fn terminators_and_edges() {
    rejects("must have a terminator", |g, d| {
        g.set_inputs(g.end_block(), &[]);
        g.kill(d.ret);
        d.join
    });
    rejects("end it", |g, d| {
        g.pinned(d.left, Op::Jmp, Mode::Control, &[]);
        d.left
    });
    rejects("lacks its False edge", |g, d| {
        let edge = g.input(d.right, 0);
        g.set_inputs(d.right, &[]);
        g.kill(edge);
        d.cond
    });
    rejects("not 0 times", |g, d| {
        g.set_inputs(g.end_block(), &[]);
        d.ret
    });
    rejects("not 2 times", |g, d| {
        g.push_input(d.left, g.input(d.right, 0));
        g.input(d.right, 0)
    });
    rejects("must enter the end block", |g, d| {
        g.set_inputs(g.end_block(), &[]);
        g.push_input(d.left, d.ret);
        d.ret
    });
    rejects("only Return, Unreachable, Raise and Resume", |g, d| {
        g.set_op(d.ret, Op::Jmp, Mode::Control);
        g.set_inputs(d.ret, &[]);
        d.ret
    });
}

#[test]
fn switches_and_computed_jumps() {
    let switch = |target, weights: &[u32]| {
        let mut table = SwitchTable::new(vec![(Scalar::zero(Mode::I1), target)]);
        table.weights = weights.to_vec();
        move |g: &mut Graph, d: &Diamond| {
            become_multiway(g, d.cond, Op::Switch(Arc::new(table)), g.input(d.cond, 0))
        }
    };
    rejects("lacks its Target(2) edge", switch(2, &[]));
    rejects("none for Target(1)", switch(1, &[5]));
    for (words, has_edge) in [("at least one Target", false), ("only one IJmp", true)] {
        rejects(words, |g, d| {
            let address = g.unknown(Mode::Ptr);
            become_multiway(g, d.cond, Op::IJmp, address);
            g.set_inputs(g.end_block(), &[]);
            g.kill(d.ret);
            let second = g.pinned(d.join, Op::IJmp, Mode::Tuple, &[address]);
            if has_edge {
                let edge = g.new_proj(second, Output::Target(0), Mode::Control);
                g.push_input(d.left, edge);
            }
            second
        });
    }
}

#[test]
fn definitions_dominate_uses() {
    rejects("does not dominate its use", |g, d| {
        g.set_input(d.ret, 1, d.sum);
        d.ret
    });
    rejects("does not dominate its use", |g, d| {
        g.set_inputs(d.phi, &[d.other, d.sum]);
        d.phi
    });
    rejects("never available together", |g, d| {
        g.set_input(d.sum, 1, d.other);
        d.sum
    });
    rejects("depends on itself", |g, d| {
        g.set_input(d.sum, 1, d.sum);
        d.sum
    });
    rejects("in an unreachable block", |g, d| {
        let nowhere = g.new_block(&[]);
        let stray = g.pinned(nowhere, Op::Phi, Mode::I32, &[]);
        g.set_input(d.ret, 1, stray);
        stray
    });
}

#[test]
fn placement_counts_only_once_it_is_declared() {
    let place = |graph: &mut Graph, sum: Node, block| {
        for node in graph.nodes().filter(|&node| graph.opcode(node).is_floating()).collect::<Vec<_>>() {
            graph.set_block(node, Some(graph.start_block()));
        }
        graph.set_block(sum, block);
        graph.mark_placed();
        sum
    };
    rejects("no block of a placed graph", |g, d| place(g, d.sum, None));
    rejects("does not dominate its use", |g, d| place(g, d.sum, Some(d.right)));
    let (program, function) = program();
    let mut d = diamond(&program, function);
    place(&mut d.graph, d.sum, Some(d.left));
    assert_eq!(verify(&program, &d.graph), Ok(()));
    d.graph.set_block(d.sum, Some(d.right));
    assert_eq!(verify(&program, &d.graph), Ok(()));
}

#[test]
fn memory_is_neither_lost_nor_forked() {
    rejects("does not reach End", |g, d| {
        g.replace_uses(g.find_proj(d.store, Output::Memory).unwrap(), g.input(d.store, 0));
        d.store
    });

    let (program, function) = program();
    let mut d = diamond(&program, function);
    let (start_memory, g) = (d.graph.find_proj(d.graph.start(), Output::Memory).unwrap(), &mut d.graph);
    let trap = g.pinned(g.start_block(), Op::Trap, Mode::Memory, &[start_memory]);
    g.push_input(g.end(), trap);
    assert_rejects(&program, g, d.store, "memory forks without a Sync");
    let sync = g.pinned(d.join, Op::Sync, Mode::Memory, &[trap, g.input(d.ret, 0)]);
    g.set_input(d.ret, 0, sync);
    assert_eq!(verify(&program, g), Ok(()));
}

#[test]
fn results_exist_only_after_their_edge() {
    let (program, function) = program();
    let mut b = Builder::new(&program, function);
    let (handler, x, p) = (b.new_block(), b.parameter(0), b.parameter(1));
    let result = b.call(function, &[x, p]);
    let call = b.skip_proj(result);
    b.on_exception(call, handler);
    let regular = b.current_block();
    b.ret(Some(result));
    b.switch_to(handler);
    let selector = b.new_proj(call, Output::Selector, Mode::I32);
    b.ret(Some(selector));
    let graph = b.finish();
    assert_eq!(verify(&program, &graph), Ok(()));

    for (block, value, words) in
        [(handler, result, "the Regular edge"), (regular, selector, "the Exception edge")]
    {
        let (mut graph, ret) = (graph.clone(), graph.terminator(block).unwrap());
        let negated = graph.unary(Op::Neg, value);
        graph.set_input(ret, 1, negated);
        assert_rejects(&program, &graph, ret, words);
    }

    // Where both edges enter one block, only a Phi can tell them apart.
    let (mut merged, ret) = (graph.clone(), graph.terminator(regular).unwrap());
    merged.set_inputs(handler, &[]);
    merged.push_input(regular, graph.input(handler, 0));
    assert_rejects(&program, &merged, ret, "the Regular edge");
    let phi = merged.pinned(regular, Op::Phi, Mode::I32, &[result, selector]);
    merged.set_input(ret, 1, phi);
    assert_eq!(verify(&program, &merged), Ok(()));

    let mut late = graph.clone();
    late.pinned(graph.start_block(), Op::Trap, Mode::Memory, &[graph.input(ret, 0)]);
    assert_rejects(&program, &late, call, "uses its memory there");
    let mut lone = graph.clone();
    lone.set_inputs(regular, &[]);
    lone.kill(graph.input(regular, 0));
    assert_rejects(&program, &lone, call, "lacks its Regular edge");
}

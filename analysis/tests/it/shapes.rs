//! Graphs with a given control flow, and what the tests share.

use std::collections::BTreeSet;
use std::sync::Arc;

use firth_analysis::{BlockId, Cfg, verify};
use firth_irgraph::*;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

pub fn seeded(cases: u32) -> ProptestConfig {
    ProptestConfig { cases, rng_seed: RngSeed::Fixed(2), failure_persistence: None, ..Default::default() }
}

/// The successors of each block. Loops may be irreducible or endless, edges parallel, blocks unreachable.
pub fn any_shape() -> impl Strategy<Value = Vec<Vec<usize>>> {
    (1..24usize).prop_flat_map(|count| {
        let exits = |range| prop::collection::vec(0..count, range);
        prop::collection::vec(prop_oneof![1 => exits(0..1), 8 => exits(1..3), 1 => exits(3..5)], count)
    })
}

/// A program with the function `f(i32, ptr) -> i32`.
pub fn program() -> (Program, Entity) {
    let mut program = Program::default();
    let (int, pointer) = (program.types().int(32), program.types().pointer());
    let function = program.add_function("f", Signature::new([int, pointer], Some(int)));
    (program, function)
}

pub fn word() -> Access {
    Access::new(Mode::I32, Align::BYTE)
}

pub struct Shaped {
    pub program: Program,
    pub graph: Graph,
    pub blocks: Vec<Node>,
}

/// A graph whose start block jumps to block 0. A block without successors returns. Each block runs `fill`.
pub fn build_with(shape: &[Vec<usize>], mut fill: impl FnMut(&mut Builder, Variable)) -> Shaped {
    let (program, function) = program();
    let mut b = Builder::new(&program, function);
    let (variable, argument) = (b.variable(Mode::I32), b.parameter(0));
    b.set_value(variable, argument);
    let blocks: Vec<Node> = shape.iter().map(|_| b.new_block()).collect();
    b.jump(blocks[0]);
    for (&block, successors) in blocks.iter().zip(shape) {
        b.switch_to(block);
        fill(&mut b, variable);
        let value = b.get_value(variable);
        match successors[..] {
            [] => b.ret(Some(value)),
            [only] => b.jump(blocks[only]),
            _ => {
                let cases = (1..successors.len() as u32).map(|n| (Scalar::int(Mode::I32, n.into()), n));
                let switch = Op::Switch(Arc::new(SwitchTable::new(cases.collect())));
                b.branch_to_targets(switch, value, (0..).zip(successors.iter().map(|&next| blocks[next])));
            }
        }
    }
    let graph = b.finish();
    verify(&program, &graph).unwrap();
    Shaped { program, graph, blocks }
}

pub fn build(shape: &[Vec<usize>]) -> Shaped {
    build_with(shape, |b, variable| b.set_value(variable, b.parameter(0)))
}

/// The same with a load, some arithmetic and a store in every block.
pub fn build_busy(shape: &[Vec<usize>]) -> Shaped {
    build_with(shape, |b, variable| {
        let (address, old) = (b.parameter(1), b.get_value(variable));
        let loaded = b.load(word(), address);
        let new = b.add(old, loaded);
        b.store(word(), address, new);
        b.set_value(variable, new);
    })
}

/// The blocks that one or more edges lead to from `from`, staying among the `allowed` ones.
pub fn reach(cfg: &Cfg, from: BlockId, allowed: impl Fn(BlockId) -> bool) -> BTreeSet<BlockId> {
    let (mut reached, mut pending) = (BTreeSet::new(), vec![from]);
    while let Some(block) = pending.pop() {
        pending.extend(cfg.successors(block).iter().filter(|&&next| allowed(next) && reached.insert(next)));
    }
    reached
}

/// Asserts that the verifier blames this node, in these words.
#[track_caller]
pub fn assert_rejects(program: &Program, graph: &Graph, node: Node, words: &str) {
    let error = verify(program, graph).expect_err(words);
    assert!(error.rule().contains(words), "expected `{words}`, got: {error}");
    assert_eq!(error.node(), Some(node), "{error}");
    let place = format!("in \"f\", {} {}: ", graph.opcode(node), graph.number(node));
    assert!(error.to_string().starts_with(&place), "{error}");
}

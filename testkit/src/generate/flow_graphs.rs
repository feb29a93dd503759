//! Functions that are only control flow.

use firth_irgraph::{Builder, Mode, Node, Program, Relation, Scalar, Signature};

use super::Case;
use super::recipe::{Choices, Kind};

const MAX_BLOCKS: usize = 24;

pub(super) fn build_case(choices: &mut Choices) -> Case {
    let distances = distances(choices);
    let mut program = Program::default();
    let int = program.types().int(32);
    let entry = program.add_function("entry", Signature::new([int], None));
    let mut b = Builder::new(&program, entry);
    let blocks: Vec<Node> = distances.iter().map(|_| b.new_block()).collect();
    end_block(&mut b, &blocks[..blocks.len().min(1)], 0);
    for (index, distances) in distances.iter().enumerate() {
        let target = |distance| blocks[(index + 1 + distance) % blocks.len()];
        b.switch_to(blocks[index]);
        end_block(&mut b, &distances.iter().map(target).collect::<Vec<_>>(), index as i64);
    }
    program.set_graph(b.finish());
    Case { program, entry }
}

/// For each block, how many blocks each of its edges skips. Most edges are short, so that most blocks are reached.
fn distances(choices: &mut Choices) -> Vec<Vec<usize>> {
    let (mut blocks, count) = (Vec::new(), 1 + choices.whim(MAX_BLOCKS));
    choices.open(Kind::List);
    while choices.more(blocks.len() < count) {
        choices.open(Kind::Statement);
        let exits = if blocks.len() + 1 == count { 20 } else { 1 };
        let edges = choices.weighted(&[(exits, 0), (6, 1), (10, 2), (2, 3), (1, 5)]);
        let distance = |edge| {
            let reach = if edge == 0 && choices.whim(4) > 0 { 1 } else { count };
            let wanted = choices.whim(reach);
            choices.usually(wanted, MAX_BLOCKS)
        };
        blocks.push((0..edges).map(distance).collect());
        choices.close();
    }
    choices.close();
    blocks
}

fn end_block(b: &mut Builder, targets: &[Node], number: i64) {
    let selector = b.parameter(0);
    match *targets {
        [] => b.ret(None),
        [target] => b.jump(target),
        [if_true, if_false] => {
            let number = b.int(Mode::I32, number);
            let condition = b.compare(Relation::SLT, selector, number);
            b.branch(condition, if_true, if_false);
        }
        [default, ref others @ ..] => {
            let cases = (0..).zip(others).map(|(value, &block)| (Scalar::int(Mode::I32, value), block));
            b.switch(selector, default, &cases.collect::<Vec<_>>());
        }
    }
}

//! A word that is loaded only for its lowest byte needs no mask if that byte is loaded instead.
//!
//! This waits for the back end, since the optimiser can reuse a load of the whole word more often.

use firth_irgraph::{Graph, Mode, Node, Op, Opcode, Output};
use firth_transform::Pass;

pub(crate) fn pass() -> Pass {
    Pass::from_fn("narrow-loads", "Loads only the byte that is needed of a word", |graph, _| {
        Ok(narrow_loads(graph))
    })
}

fn is_byte_mask(graph: &Graph, and: Node) -> bool {
    let [_word, bits] = graph.operands(and);
    graph.mode(and) == Mode::I32 && graph.as_i64(bits) == Some(0xff)
}

fn narrow_loads(graph: &mut Graph) -> bool {
    let masks: Vec<Node> = graph.nodes_of([Opcode::And]).filter(|&and| is_byte_mask(graph, and)).collect();
    let mut changed = false;
    for mask in masks {
        let [word, _bits] = graph.operands(mask);
        let load = graph.skip_proj(word);
        let Op::Load(mut access) = *graph.op(load) else { continue };
        if access.is_plain() && graph.only_user(word).is_some() {
            // Every target is little-endian, so the address stays.
            access.mode = Mode::I8;
            graph.set_op(load, Op::Load(access), Mode::Tuple);
            graph.set_op(word, Op::Proj(Output::Value(0)), Mode::I8);
            graph.set_inputs(mask, &[word]);
            graph.set_op(mask, Op::ZExt, Mode::I32);
            changed = true;
        }
    }
    changed
}

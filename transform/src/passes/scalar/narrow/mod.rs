//! Doing no more work on an integer than its known and its demanded bits call for. There are three steps:
//!
//! 1. A `Phi` narrower than a word is widened, if that takes extensions from its users and adds none.
//! 2. Known bits give each node a simpler form with the very same value.
//! 3. Demanded bits give each node a simpler form that differs only where nobody looks.
//!
//! The last two must not share a snapshot. Of two equal masks in a row, the first makes the second change nothing,
//! and the second makes the first needless, but one must stay.

mod demanded;
mod known;
mod phis;
mod words;

use firth_irgraph::{Domain, Graph, Mode, Node, Op, Opcode, Sign};

use crate::{GraphPass, PassContext, PassError};

/// The width in which the target does its arithmetic.
const WORD_BITS: u16 = 32;
const WORD: Mode = Mode::Int(WORD_BITS);

/// The pass `narrow`.
pub(crate) struct Narrow;

impl GraphPass for Narrow {
    fn name(&self) -> &str {
        "narrow"
    }

    fn description(&self) -> &str {
        "Removes masks, extensions, signs and upper halves that known or demanded bits make needless"
    }

    fn run(&self, graph: &mut Graph, context: &mut PassContext) -> Result<bool, PassError> {
        let before = graph.stamp();
        let mut candidates: Vec<Node> = graph.nodes().filter(|&node| is_candidate(graph, node)).collect();
        if phis::widen(graph, &candidates, context) {
            candidates = graph.nodes().filter(|&node| is_candidate(graph, node)).collect();
        }
        known::simplify(graph, &candidates, context);
        demanded::simplify(graph, &candidates, context);
        Ok(graph.stamp() != before)
    }
}

/// The width of a node, if it is an integer that the analyses know about.
fn width(graph: &Graph, node: Node) -> Option<u16> {
    match graph.mode(node) {
        Mode::Int(bits @ ..=64) => Some(bits),
        _ => None,
    }
}

/// The word with its lowest `count` bits set.
fn low_bits(count: u16) -> u64 {
    1u64.unbounded_shl(count.into()).wrapping_sub(1)
}

fn is_candidate(graph: &Graph, node: Node) -> bool {
    let operand_width = |position| width(graph, graph.input(node, position));
    match (graph.op(node), width(graph, node)) {
        (Op::Div(sign) | Op::Mod(sign), _) => {
            operand_width(1).is_some_and(|bits| *sign == Sign::Signed || bits > WORD_BITS)
        }
        (Op::Const(_) | Op::Proj(_), _) | (_, None) => false,
        (Op::Cmp(relation), _) => relation.domain() != Domain::Float && operand_width(0).is_some(),
        (Op::ZExt, _) => graph.opcode(graph.input(node, 0)) == Opcode::Trunc,
        (Op::SExt | Op::AShr, _) => true,
        (Op::And | Op::Or | Op::Xor, Some(2..)) if graph.as_const(graph.input(node, 1)).is_some() => true,
        (Op::Phi, Some(8 | 16)) => true,
        (_, Some(bits)) => bits > WORD_BITS,
    }
}

/// The value that an extension's operand was cut from, if that has the extension's mode.
fn before_truncation(graph: &Graph, extension: Node) -> Option<Node> {
    let narrow = graph.input(extension, 0);
    (graph.opcode(narrow) == Opcode::Trunc)
        .then(|| graph.input(narrow, 0))
        .filter(|&whole| graph.mode(whole) == graph.mode(extension))
}

/// Replaces a node by a value that is equal to it wherever that matters.
fn replace(graph: &mut Graph, old: Node, new: Node) {
    graph.replace_uses(old, new);
    graph.kill_if_unused(old);
}

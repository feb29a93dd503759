//! Doing no more work on an integer than its known and its demanded bits call for, as LLVM's bit-tracking dead code
//! elimination (BDCE) and `SimplifyDemandedBits` do.
//!
//! ```text
//! (zext(byte) >> 4) & 15          the mask clears only bits that are known to be 0, and goes
//! trunc(sext(x) * sext(y))        only the low word is demanded, so the product is one of words
//! ```
//!
//! There are three steps:
//!
//! 1. A `Phi` of 8 or 16 bits is widened, if that takes extensions from its users and adds none ([`phis`]).
//! 2. [`known`] bits give each node a simpler form with the very same value.
//! 3. [`demanded`] bits give each node a simpler form that differs only where nobody looks.
//!
//! The last two must not share a snapshot. Of two equal masks in a row, the first makes the second change nothing,
//! and the second makes the first needless, but one must stay.
//!
//! An integer is *wide* if it takes more than one of the target's words. The analyses describe up to 64 bits, so on a
//! 64-bit target no operation is moved to a narrower mode.

mod demanded;
mod known;
mod phis;
mod words;

use firth_irgraph::{Domain, Graph, Mode, Node, Op, Opcode, Sign, ops};

use self::words::Word;
use crate::toolkit::operands::constant_operand;
use crate::{GraphPass, PassContext, PassError};

crate::parameters! {
    /// The pass `narrow`.
    pub(crate) struct Narrow {
        /// Through how many `Phi`s and `Mux`es the search for a sign extension goes. Known bits cannot say that the high
        /// bits are equal but unknown.
        sign_search_depth: u32 = 2, within 0..=8;
        /// The most inputs that one of those may have.
        sign_search_inputs: usize = 4;
    }
}

impl GraphPass for Narrow {
    fn name(&self) -> &str {
        "narrow"
    }

    fn description(&self) -> &str {
        "Removes masks, extensions, signs and upper halves that known or demanded bits make needless"
    }

    fn run(&self, graph: &mut Graph, context: &mut PassContext) -> Result<bool, PassError> {
        let before = graph.stamp();
        let word = Word::of(context.target());
        let mut candidates = find_candidates(graph, word);
        if phis::widen(graph, &candidates, context) {
            candidates = find_candidates(graph, word);
        }
        known::simplify(graph, &candidates, context, self);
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

/// The nodes that some step may improve. Without any, no analysis is computed.
fn find_candidates(graph: &Graph, word: Word) -> Vec<Node> {
    let may_be_one = |&node: &Node| {
        let opcode = graph.opcode(node);
        opcode.is_floating() || matches!(opcode, Opcode::Phi | Opcode::Div | Opcode::Mod)
    };
    graph.nodes().filter(may_be_one).filter(|&node| is_candidate(graph, word, node)).collect()
}

fn is_candidate(graph: &Graph, word: Word, node: Node) -> bool {
    match (graph.op(node), width(graph, node)) {
        (Op::Div(sign) | Op::Mod(sign), _) => {
            let [_memory, dividend] = graph.operands(node);
            width(graph, dividend).is_some_and(|bits| *sign == Sign::Signed || bits > word.bits)
        }
        (Op::Const(_) | Op::Proj(_), _) | (_, None) => false,
        (Op::Cmp(relation), _) => {
            let [left] = graph.operands(node);
            relation.domain() != Domain::Float && width(graph, left).is_some()
        }
        (Op::ZExt, _) => {
            let [operand] = graph.operands(node);
            graph.opcode(operand) == Opcode::Trunc
        }
        (Op::SExt | Op::AShr, _) => true,
        (Op::And | Op::Or | Op::Xor, Some(2..)) if constant_operand(graph, node).is_some() => true,
        (Op::Phi, Some(8 | 16)) => true,
        (_, Some(bits)) => bits > word.bits,
    }
}

/// The value that an extension's operand was cut from, if that has the extension's mode.
fn before_truncation(graph: &Graph, extension: Node) -> Option<Node> {
    let [narrow] = graph.operands(extension);
    let ops::Trunc { operand: whole, .. } = graph.view(narrow)?;
    (graph.mode(whole) == graph.mode(extension)).then_some(whole)
}

/// Replaces a node by a value that is equal to it wherever that matters.
fn replace(graph: &mut Graph, old: Node, new: Node) {
    graph.replace_uses(old, new);
    graph.kill_if_unused(old);
}

//! `lower-wide`: integers wider than a word become lists of words, low first, which LLVM calls expanding them.
//!
//! The bits of the last word that lie above an odd width are unspecified, so whatever would read them
//! extends the value first. Carry chains, variable shifts, division and float conversions stay as
//! double-word operations between `Concat`s and `Trunc` and `High`; wider ones are built from those. With 32-bit
//! words:
//!
//! ```text
//! Xor i64 (a, b)   =>   low = Xor(a0, b0);  high = Xor(a1, b1)
//! Add i64 (a, b)   =>   sum = Add(Concat(a0, a1), Concat(b0, b1));  low = Trunc(sum);  high = High(sum)
//! ```

mod arithmetic;
mod expand;
mod floats;
mod shifts;

use firth_irgraph::{Access, Graph, Mode, Node, Op, Scalar, Sign};
use smallvec::{SmallVec, smallvec};

use self::arithmetic::{add, compare, extend, is_zero_extended, multiply, multiply_high, subtract};
use self::shifts::{count_zeros, shift, shift_by};
use super::effects::{Chain, Piece};
use super::emit::Emitter;
use super::split::{self, Lowered, Parts, Splitter, Values};
use super::word::Word;
use super::{bits, switch};

pub(super) fn lower(graph: &mut Graph, word: Word) -> usize {
    let mut words = Words(word);
    let mut nodes = split::affected(graph, &words);
    if nodes.is_empty() {
        return 0;
    }
    let e = &mut Emitter::new(graph, word);
    let before = e.graph.stamp();
    let is_switch = |&node: &Node| matches!(e.graph.op(node), Op::Switch(_));
    let switches: Vec<Node> = nodes.iter().copied().filter(is_switch).collect();
    split::detach_exception_edges(e, &nodes);
    for &node in &nodes {
        expand::expand(e, node);
    }
    switch::lower_all(e, &switches, &switch::SwitchLimits::default());
    if e.graph.stamp() != before {
        nodes = split::affected(e.graph, &words);
    }
    split::split(e, &mut words, &nodes);
    nodes.len()
}

/// The glue that makes a wide integer of its words: a tree of `Concat`s, cut to size if the width is no power of two.
pub(super) fn join_words(e: &mut Emitter, words: &[Node], mode: Mode) -> Node {
    let mut level = Parts::from_slice(words);
    // What fills the tree up is cut off again, so any word will do.
    level.resize(words.len().next_power_of_two(), words[words.len() - 1]);
    while level.len() > 1 {
        let doubled = Mode::Int(2 * e.bits(level[0]));
        level = level.chunks(2).map(|halves| e.exact(Op::Concat, doubled, halves)).collect();
    }
    let root = level[0];
    if e.graph.mode(root) == mode { root } else { e.exact(Op::Trunc, mode, &[root]) }
}

/// The glue that reads the words of a wide integer: a tree of `Trunc`s and `High`s.
pub(super) fn split_into_words(e: &mut Emitter, value: Node) -> Parts {
    let bits = e.bits(value);
    let mut width = bits.next_power_of_two();
    let root = if width == bits { value } else { e.exact(Op::ZExt, Mode::Int(width), &[value]) };
    let mut level: Parts = smallvec![root];
    while width > e.word.bits {
        width /= 2;
        let halves = level.iter().flat_map(|&whole| [(Op::Trunc, whole), (Op::High, whole)]);
        let needed = halves.take(bits.div_ceil(width).into());
        level = needed.map(|(half, whole)| e.exact(half, Mode::Int(width), &[whole])).collect();
    }
    level
}

/// Splits wide integers into words.
struct Words(Word);

impl Splitter for Words {
    fn splits(&self, mode: Mode) -> bool {
        self.0.is_wide(mode)
    }

    fn part_modes(&mut self, mode: Mode) -> SmallVec<[Mode; 4]> {
        smallvec![self.0.mode(); self.0.count_for(mode.bits().expect("the mode is an integer"))]
    }

    fn join(&mut self, e: &mut Emitter, words: &[Node], mode: Mode) -> Node {
        join_words(e, words, mode)
    }

    fn take_apart(&mut self, e: &mut Emitter, value: Node) -> Parts {
        split_into_words(e, value)
    }

    fn lower(&mut self, e: &mut Emitter, values: &Values, node: Node) -> Lowered {
        let op = e.graph.op(node).clone();
        let mode = e.graph.mode(node);
        let operands = Operands { values, node };
        let words = match (op, e.graph.inputs(node)) {
            (Op::Load(access), _) if access.order.is_none() => return load(e, node, access),
            (Op::Store(access), _) if access.order.is_none() => return store(e, &operands, access),
            (Op::Div(sign) | Op::Mod(sign), _) => return divide(e, &operands, sign),
            (Op::Cmp(relation), _) => return Lowered::Whole(compare(e, relation, &operands)),
            (Op::IntToFloat(sign), _) => return Lowered::Whole(to_float(e, &operands, sign)),
            (Op::Bitcast, &[operand]) if e.graph.mode(operand) != mode => return Lowered::Boundary,
            (op @ Op::FloatToInt(_), &[float]) => {
                let converted = e.exact(op, e.word.double(), &[float]);
                Parts::from_slice(&e.unpair(converted))
            }
            (Op::Const(value), _) => constant_words(e, &value, e.bits(node)),
            _ if !mode.is_int() => return Lowered::Boundary,
            (op, _) => match compute(e, op, &operands) {
                Some(words) => words,
                None => return Lowered::Boundary,
            },
        };
        if e.word.is_wide(mode) {
            Lowered::Parts(Parts::from_slice(&words[..e.word.count_for(e.bits(node))]))
        } else {
            Lowered::Whole(e.convert(words[0], mode))
        }
    }
}

fn constant_words(e: &mut Emitter, value: &Scalar, bits: u16) -> Parts {
    let word = e.word;
    let bytes = value.to_le_bytes(word.count_for(bits) * word.bytes() as usize);
    let words = bytes.chunks(word.bytes() as usize).map(|bytes| Scalar::from_le_bytes(word.mode(), bytes));
    words.map(|value| e.graph.constant(value)).collect()
}

/// The positions among a node's inputs of the value that a `Store` writes, and of the operands of a division.
const STORED_VALUE: usize = 2;
const DIVISION_OPERANDS: [usize; 2] = [1, 2];

/// The integer inputs of a node, as words.
struct Operands<'a> {
    values: &'a Values,
    node: Node,
}

impl Operands<'_> {
    /// The words of an input, of which the last may have unspecified bits.
    fn raw(&self, e: &mut Emitter, position: usize) -> Parts {
        let input = e.graph.input(self.node, position);
        if e.word.is_wide(e.graph.mode(input)) {
            Parts::from_slice(self.values.parts(input))
        } else {
            smallvec![e.convert_to_word(input)]
        }
    }

    /// The words of an input, extended to fill the last.
    fn filled(&self, e: &mut Emitter, position: usize, sign: Sign) -> Parts {
        let input = e.graph.input(self.node, position);
        if !e.word.is_wide(e.graph.mode(input)) {
            return smallvec![e.resize(input, e.word.mode(), sign)];
        }
        let mut words = self.raw(e, position);
        let used_bits = e.bits(input) % e.word.bits;
        if used_bits > 0 {
            let last = words.last_mut().expect("a wide integer has several words");
            *last = if sign == Sign::Signed {
                let spare_bits = e.word.bits - used_bits;
                let raised = e.immediate(Op::Shl, *last, spare_bits);
                e.immediate(Op::AShr, raised, spare_bits)
            } else {
                e.low_bits(*last, used_bits)
            };
        }
        words
    }

    /// An input, extended to at least so many words.
    fn extended(&self, e: &mut Emitter, position: usize, sign: Sign, count: usize) -> Parts {
        let words = self.filled(e, position, sign);
        extend(e, words, sign, count)
    }
}

/// At least the words of the result of an operation on integers, if it is one.
fn compute(e: &mut Emitter, op: Op, operands: &Operands) -> Option<Parts> {
    let bits = e.bits(operands.node);
    let count = e.word.count_for(bits);
    Some(match op {
        Op::Trunc | Op::Bitcast => operands.raw(e, 0),
        Op::ZExt => operands.extended(e, 0, Sign::Unsigned, count),
        Op::SExt => operands.extended(e, 0, Sign::Signed, count),
        Op::High => {
            let words = operands.raw(e, 0);
            shift_by(e, &Op::LShr, &words, bits)
        }
        Op::Concat => {
            let [low, high] = [0, 1].map(|half| operands.extended(e, half, Sign::Unsigned, count));
            let raised = shift_by(e, &Op::Shl, &high, bits / 2);
            low.iter().zip(raised).map(|(&low, high)| e.or(low, high)).collect()
        }
        Op::Not => operands.raw(e, 0).iter().map(|&word| e.unary(Op::Not, word)).collect(),
        Op::Neg => {
            let zero: Parts = smallvec![e.word_constant(0); count];
            let words = operands.raw(e, 0);
            subtract(e, &zero, &words)
        }
        Op::And | Op::Or | Op::Xor | Op::Add | Op::Sub | Op::Mul => {
            let [left, right] = [0, 1].map(|side| operands.raw(e, side));
            match op {
                Op::Add => add(e, &left, &right),
                Op::Sub => subtract(e, &left, &right),
                Op::Mul => multiply(e, &left, &right),
                _ => left.iter().zip(right).map(|(&left, right)| e.binary(op.clone(), left, right)).collect(),
            }
        }
        Op::MulHigh(sign) if bits == 2 * e.word.bits => {
            let [left, right] = [0, 1].map(|side| operands.raw(e, side)).map(|words| [words[0], words[1]]);
            Parts::from_slice(&multiply_high(e, sign, left, right))
        }
        Op::MulHigh(sign) => {
            let product_words = e.word.count_for(2 * bits);
            let [left, right] = [0, 1].map(|side| operands.extended(e, side, sign, product_words));
            let product = multiply(e, &left, &right);
            shift_by(e, &Op::LShr, &product, bits)
        }
        Op::Shl | Op::LShr | Op::AShr => {
            let words = match op {
                Op::Shl => operands.raw(e, 0),
                Op::LShr => operands.filled(e, 0, Sign::Unsigned),
                _ => operands.filled(e, 0, Sign::Signed),
            };
            // An amount that needs more than a word gives unspecified bits anyway.
            let amount = operands.raw(e, 1)[0];
            shift(e, &op, &words, amount)
        }
        Op::ByteSwap | Op::BitReverse => {
            let reversed: Parts =
                operands.raw(e, 0).iter().rev().map(|&word| e.unary(op.clone(), word)).collect();
            shift_by(e, &Op::LShr, &reversed, bits.next_multiple_of(e.word.bits) - bits)
        }
        Op::Clz | Op::Ctz | Op::Popcount => {
            let words = operands.filled(e, 0, Sign::Unsigned);
            let total =
                if op == Op::Popcount { count_ones(e, &words) } else { count_zeros(e, &op, &words, bits) };
            extend(e, smallvec![total], Sign::Unsigned, count)
        }
        _ => return None,
    })
}

fn count_ones(e: &mut Emitter, words: &[Node]) -> Node {
    let mut total = e.word_constant(0);
    for &word in words {
        let count = bits::popcount(e, word);
        total = e.add(total, count);
    }
    total
}

fn to_float(e: &mut Emitter, operands: &Operands, sign: Sign) -> Node {
    let mode = e.graph.mode(operands.node);
    let words = operands.filled(e, 0, sign);
    if is_zero_extended(e, &words) {
        return e.node(Op::IntToFloat(Sign::Unsigned), mode, &[words[0]]);
    }
    let pair = e.pair(words[0], words[1]);
    e.exact(Op::IntToFloat(sign), mode, &[pair])
}

fn divide(e: &mut Emitter, operands: &Operands, sign: Sign) -> Lowered {
    let op = e.graph.op(operands.node).clone();
    let mut chain = Chain::before(e.graph, operands.node);
    let [left, right] = DIVISION_OPERANDS.map(|position| operands.filled(e, position, sign));
    let words = if is_zero_extended(e, &left) && is_zero_extended(e, &right) {
        let op = if matches!(op, Op::Div(_)) { Op::Div(Sign::Unsigned) } else { Op::Mod(Sign::Unsigned) };
        [chain.value(e.graph, op, e.word.mode(), &[left[0], right[0]]), e.word_constant(0)]
    } else {
        let pairs = [left, right].map(|words| e.pair(words[0], words[1]));
        let result = chain.value(e.graph, op, e.word.double(), &pairs);
        e.unpair(result)
    };
    Lowered::Effects(chain, Parts::from_slice(&words))
}

/// Each word's share of an access. The last may have an odd size, which `lower-narrow` splits further.
fn shares(word: Word, access: Access) -> impl Iterator<Item = Piece> {
    let bits = access.mode.bits().expect("the mode is an integer").next_multiple_of(8);
    (0..bits).step_by(word.bits.into()).map(move |first_bit| Piece {
        offset: u64::from(first_bit / 8),
        mode: Mode::Int(word.bits.min(bits - first_bit)),
    })
}

fn load(e: &mut Emitter, node: Node, access: Access) -> Lowered {
    let [_memory, address] = e.graph.operands(node);
    let mut chain = Chain::before(e.graph, node);
    let mut words = Parts::new();
    for Piece { offset, mode } in shares(e.word, access) {
        let share = chain.load(e, access, address, offset, mode);
        words.push(e.convert_to_word(share));
    }
    Lowered::Effects(chain, words)
}

fn store(e: &mut Emitter, operands: &Operands, access: Access) -> Lowered {
    let [_memory, address] = e.graph.operands(operands.node);
    let mut chain = Chain::before(e.graph, operands.node);
    let words = operands.filled(e, STORED_VALUE, Sign::Unsigned);
    for (Piece { offset, mode }, word) in shares(e.word, access).zip(words) {
        let share = e.convert(word, mode);
        chain.store(e, access, address, offset, share);
    }
    Lowered::Effects(chain, Parts::new())
}

//! Integers wider than a word become lists of words, low first.
//!
//! The bits of the last word that lie above an odd width are unspecified, so whatever would read them
//! extends the value first. Carry chains, variable shifts, division and float conversions stay as
//! double-word operations between `Concat`s and `Trunc` and `High`; wider ones are built from those.

mod arithmetic;
mod expand;
mod shifts;

use firth_irgraph::{Access, Graph, Mode, Node, Op, Scalar, Sign};
use smallvec::{SmallVec, smallvec};

use self::arithmetic::{add, compare, extend, is_zero_extended, multiply, subtract};
use self::shifts::{count_zeros, shift, shift_by};
use super::effects::Chain;
use super::emit::{DOUBLE_WORD, Emitter, WORD, WORD_BITS, WORD_BYTES};
use super::split::{self, Lowered, Parts, Splitter, Values};
use super::{bits, switch};

pub(super) fn is_wide(mode: Mode) -> bool {
    matches!(mode, Mode::Int(bits) if bits > WORD_BITS)
}

pub(super) fn lower(graph: &mut Graph) -> usize {
    let mut nodes = split::affected::<Words>(graph);
    if nodes.is_empty() {
        return 0;
    }
    let e = &mut Emitter::new(graph);
    let before = e.graph.stamp();
    let is_switch = |&node: &Node| matches!(e.graph.op(node), Op::Switch(_));
    let switches: Vec<Node> = nodes.iter().copied().filter(is_switch).collect();
    split::detach_exception_edges(e, &nodes);
    nodes.iter().for_each(|&node| expand::expand(e, node));
    switch::lower_all(e, &switches);
    if e.graph.stamp() != before {
        nodes = split::affected::<Words>(e.graph);
    }
    split::split(e, &mut Words, &nodes);
    nodes.len()
}

fn word_count(bits: u16) -> usize {
    bits.div_ceil(WORD_BITS).into()
}

/// The width of the `Concat` tree that holds an integer.
fn tree_bits(bits: u16) -> u16 {
    bits.next_power_of_two()
}

struct Words;

impl Splitter for Words {
    fn splits(mode: Mode) -> bool {
        is_wide(mode)
    }

    fn part_modes(&mut self, mode: Mode) -> SmallVec<[Mode; 4]> {
        smallvec![WORD; word_count(mode.bits().expect("the mode is an integer"))]
    }

    fn join(&mut self, e: &mut Emitter, words: &[Node], mode: Mode) -> Node {
        let mut level = Parts::from_slice(words);
        level.resize(words.len().next_power_of_two(), words[words.len() - 1]);
        while level.len() > 1 {
            let doubled = Mode::Int(2 * e.bits(level[0]));
            level = level.chunks(2).map(|halves| e.exact(Op::Concat, doubled, halves)).collect();
        }
        if e.graph.mode(level[0]) == mode { level[0] } else { e.exact(Op::Trunc, mode, &level) }
    }

    fn take_apart(&mut self, e: &mut Emitter, value: Node) -> Parts {
        let (bits, mut width) = (e.bits(value), tree_bits(e.bits(value)));
        let root = if width == bits { value } else { e.exact(Op::ZExt, Mode::Int(width), &[value]) };
        let mut level: Parts = smallvec![root];
        while width > WORD_BITS {
            width /= 2;
            let halves = level.iter().flat_map(|&whole| [(Op::Trunc, whole), (Op::High, whole)]);
            let needed = halves.take(bits.div_ceil(width).into());
            level = needed.map(|(half, whole)| e.exact(half, Mode::Int(width), &[whole])).collect();
        }
        level
    }

    fn lower(&mut self, e: &mut Emitter, values: &Values, node: Node) -> Lowered {
        let (op, mode) = (e.graph.op(node).clone(), e.graph.mode(node));
        let operands = Operands { values, node };
        let words = match op {
            Op::Load(access) if access.order.is_none() => return load(e, node, access),
            Op::Store(access) if access.order.is_none() => return store(e, &operands, access),
            Op::Div(sign) | Op::Mod(sign) => return divide(e, &operands, sign),
            Op::Cmp(relation) => return Lowered::Whole(compare(e, relation, &operands)),
            Op::IntToFloat(sign) => return Lowered::Whole(to_float(e, &operands, sign)),
            Op::Bitcast if e.graph.mode(e.graph.input(node, 0)) != mode => return Lowered::Boundary,
            Op::FloatToInt(_) => {
                let converted = e.exact(op, DOUBLE_WORD, &[e.graph.input(node, 0)]);
                Parts::from_slice(&e.unpair(converted))
            }
            Op::Const(value) => {
                let bytes = value.to_le_bytes(word_count(e.bits(node)) * WORD_BYTES as usize);
                let words = bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word));
                words.map(|word| e.graph.constant(Scalar::from_bits(WORD, word.into()))).collect()
            }
            _ if !mode.is_int() => return Lowered::Boundary,
            _ => match compute(e, op, &operands) {
                Some(words) => words,
                None => return Lowered::Boundary,
            },
        };
        if is_wide(mode) {
            Lowered::Parts(Parts::from_slice(&words[..word_count(e.bits(node))]))
        } else {
            Lowered::Whole(e.convert(words[0], mode))
        }
    }
}

/// The integer inputs of a node, as words.
struct Operands<'a> {
    values: &'a Values,
    node: Node,
}

impl Operands<'_> {
    /// The words of an input, of which the last may have unspecified bits.
    fn raw(&self, e: &mut Emitter, position: usize) -> Parts {
        let input = e.graph.input(self.node, position);
        if is_wide(e.graph.mode(input)) {
            Parts::from_slice(self.values.parts(input))
        } else {
            smallvec![e.convert(input, WORD)]
        }
    }

    /// The words of an input, extended to fill the last.
    fn filled(&self, e: &mut Emitter, position: usize, sign: Sign) -> Parts {
        let input = e.graph.input(self.node, position);
        if !is_wide(e.graph.mode(input)) {
            return smallvec![e.resize(input, WORD, sign)];
        }
        let (mut words, used) = (self.raw(e, position), e.bits(input) % WORD_BITS);
        if let (Some(last), 1..) = (words.last_mut(), used) {
            *last = if sign == Sign::Signed {
                let raised = e.immediate(Op::Shl, *last, WORD_BITS - used);
                e.immediate(Op::AShr, raised, WORD_BITS - used)
            } else {
                e.low_bits(*last, used)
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
    let count = word_count(bits);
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
            let (zero, words): (Parts, _) = (smallvec![e.word(0); count], operands.raw(e, 0));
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
        Op::MulHigh(sign) => {
            let [left, right] = [0, 1].map(|side| operands.extended(e, side, sign, word_count(2 * bits)));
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
            shift_by(e, &Op::LShr, &reversed, bits.next_multiple_of(WORD_BITS) - bits)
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
    words.iter().fold(e.word(0), |total, &word| {
        let count = bits::popcount(e, word);
        e.add(total, count)
    })
}

fn to_float(e: &mut Emitter, operands: &Operands, sign: Sign) -> Node {
    let (mode, words) = (e.graph.mode(operands.node), operands.filled(e, 0, sign));
    if is_zero_extended(e, &words) {
        return e.node(Op::IntToFloat(Sign::Unsigned), mode, &[words[0]]);
    }
    let pair = e.pair(words[0], words[1]);
    e.exact(Op::IntToFloat(sign), mode, &[pair])
}

fn divide(e: &mut Emitter, operands: &Operands, sign: Sign) -> Lowered {
    let (op, mut chain) = (e.graph.op(operands.node).clone(), Chain::before(e.graph, operands.node));
    let [left, right] = [1, 2].map(|position| operands.filled(e, position, sign));
    let words = if is_zero_extended(e, &left) && is_zero_extended(e, &right) {
        let op = if matches!(op, Op::Div(_)) { Op::Div(Sign::Unsigned) } else { Op::Mod(Sign::Unsigned) };
        [chain.value(e.graph, op, WORD, &[left[0], right[0]]), e.word(0)]
    } else {
        let pairs = [left, right].map(|words| e.pair(words[0], words[1]));
        let result = chain.value(e.graph, op, DOUBLE_WORD, &pairs);
        e.unpair(result)
    };
    Lowered::Effects(chain, Parts::from_slice(&words))
}

/// The byte offset and the mode of each word's share of an access.
fn shares(access: Access) -> impl Iterator<Item = (u64, Mode)> {
    let bits = access.mode.bits().expect("the mode is an integer").next_multiple_of(8);
    let share = move |first: u16| (u64::from(first / 8), Mode::Int(WORD_BITS.min(bits - first)));
    (0..bits).step_by(WORD_BITS.into()).map(share)
}

fn load(e: &mut Emitter, node: Node, access: Access) -> Lowered {
    let (address, mut chain) = (e.graph.input(node, 1), Chain::before(e.graph, node));
    let words = shares(access).map(|(offset, mode)| {
        let share = chain.load(e, access, address, offset, mode);
        e.convert(share, WORD)
    });
    let words = words.collect();
    Lowered::Effects(chain, words)
}

fn store(e: &mut Emitter, operands: &Operands, access: Access) -> Lowered {
    let (address, mut chain) = (e.graph.input(operands.node, 1), Chain::before(e.graph, operands.node));
    for ((offset, mode), word) in shares(access).zip(operands.filled(e, 2, Sign::Unsigned)) {
        let share = e.convert(word, mode);
        chain.store(e, access, address, offset, share);
    }
    Lowered::Effects(chain, Parts::new())
}

//! `lower-narrow`: integers narrower than a word, which LLVM calls promoting them.
//!
//! Such a value lives in a word whose upper bits are unspecified, except that an `i1` is exactly 0 or 1. A sum or a
//! product does not read those bits, and stays. An operation that would read them is done on words:
//!
//! ```text
//! LShr i8 (x, y)   =>   Trunc i8 (LShr (ZExt x, ZExt y))
//! ```
//!
//! A 64-bit target that has all its operations on 32 bits too keeps those, and does narrower ones in 32 bits.
//!
//! This pass comes after all that make loads and stores, so it also splits those that the target cannot do: see
//! [`accesses`].

use firth_irgraph::{Domain, Graph, Mode, Node, Op, Opcode, Relation, Sign, ops};

use super::accesses::{self, AccessRules};
use super::effects::Chain;
use super::emit::{Emitter, find};
use super::{bits, faults, switch};

/// How many users of a load are looked at. The limit keeps the pass linear.
const MAX_USERS_SEARCHED: usize = 8;

pub(super) fn needs_lowering(graph: &Graph, rules: AccessRules, node: Node) -> bool {
    let word = rules.word;
    let mode = graph.mode(node);
    let first_operand_mode = || {
        let [first] = graph.operands(node);
        graph.mode(first)
    };
    match graph.op(node) {
        Op::Add | Op::Sub | Op::Mul | Op::Neg => mode == Mode::I1,
        Op::Shl => {
            let [_value, amount] = graph.operands(node);
            mode == Mode::I1 || word.needs_promotion(mode) && graph.as_const(amount).is_none()
        }
        Op::LShr | Op::AShr | Op::Rotr | Op::MulHigh(_) | Op::FloatToInt(_) => word.needs_promotion(mode),
        Op::Clz | Op::Ctz | Op::ByteSwap | Op::BitReverse => word.needs_promotion(mode),
        Op::Bitcast => first_operand_mode() == mode,
        Op::Popcount | Op::Concat => mode.is_int() && !word.is_wide(mode),
        Op::High => first_operand_mode().is_int() && !word.is_wide(first_operand_mode()),
        Op::Cmp(_) | Op::IntToFloat(_) => word.needs_promotion(first_operand_mode()),
        Op::Switch(_) => word.is_narrow(first_operand_mode()),
        Op::Div(_) | Op::Mod(_) => {
            let [_memory, dividend] = graph.operands(node);
            word.needs_promotion(graph.mode(dividend))
        }
        Op::Load(access) | Op::Store(access) => !rules.allow(access),
        _ => false,
    }
}

pub(super) fn lower(graph: &mut Graph, rules: AccessRules) -> usize {
    let find_work = |graph: &Graph| find(graph, |node| needs_lowering(graph, rules, node));
    let mut work = find_work(graph);
    let e = &mut Emitter::new(graph, rules.word);
    let throwing: Vec<Node> = work.iter().copied().filter(|&node| e.graph.has_exception_edge(node)).collect();
    if !throwing.is_empty() {
        // The tests that replace the exception edges may be narrow themselves.
        faults::guard(e, &throwing);
        work = find_work(e.graph);
    }
    let mut switches = Vec::new();
    for &node in &work {
        e.locate_at(node);
        match *e.graph.op(node) {
            Op::Switch(_) => switches.push(node),
            Op::Load(access) => accesses::split_load(e, rules, node, access),
            Op::Store(access) => accesses::split_store(e, rules, node, access),
            _ => promote(e, node),
        }
    }
    switch::lower_all(e, &switches, &switch::SwitchLimits::default());
    work.len()
}

/// Does an operation at the least width that the target has for it. Meanwhile that width counts as the word.
fn promote(e: &mut Emitter, node: Node) {
    let word = e.word;
    let modes = e.graph.inputs(node).iter().chain([&node]).map(|&value| e.graph.mode(value));
    let widest = modes.filter(|mode| mode.is_int()).filter_map(Mode::bits).max();
    e.word = word.for_operation_on(widest.unwrap_or(word.bits));
    if let Op::Div(sign) | Op::Mod(sign) = *e.graph.op(node) {
        divide(e, node, sign);
    } else {
        let value = compute(e, node);
        e.graph.replace(node, value);
    }
    e.word = word;
}

/// The value in a word whose upper bits do not matter: LLVM's `anyext`.
pub(super) fn any_extension(e: &mut Emitter, value: Node) -> Node {
    match (e.graph.op(value), e.graph.inputs(value)) {
        (Op::Trunc, &[whole]) if e.graph.mode(whole) == e.word.mode() => whole,
        _ => e.convert_to_word(value),
    }
}

/// What replaces a floating node.
fn compute(e: &mut Emitter, node: Node) -> Node {
    let op = e.graph.op(node).clone();
    let mode = e.graph.mode(node);
    let (left, right) = match *e.graph.inputs(node) {
        [left, right] => (left, right),
        [only] => (only, only),
        _ => unreachable!("{} has one or two operands", op.opcode()),
    };
    match op {
        // Sums and products come here only as `i1`s.
        Op::Add | Op::Sub => e.xor(left, right),
        Op::Mul => e.and(left, right),
        Op::Neg | Op::Shl | Op::Rotr if mode == Mode::I1 => left,
        Op::Bitcast => left,
        Op::Cmp(relation) => compare(e, relation, left, right),
        Op::IntToFloat(sign) => {
            let word = e.resize(left, e.word.mode(), sign);
            e.node(op, mode, &[word])
        }
        _ => {
            let word = compute_in_word(e, op, e.bits(node), left, right);
            e.convert(word, mode)
        }
    }
}

/// A word whose lowest `bits` bits are the result of an operation. A unary one ignores `right`.
fn compute_in_word(e: &mut Emitter, op: Op, bits: u16, left: Node, right: Node) -> Node {
    let word = e.word.mode();
    let spare_bits = e.word.bits - bits;
    let value = match op {
        Op::FloatToInt(_) => return e.node(op, word, &[left]),
        Op::Shl | Op::Ctz | Op::ByteSwap | Op::BitReverse | Op::MulHigh(_) => any_extension(e, left),
        Op::AShr => e.resize(left, word, Sign::Signed),
        _ => e.convert_to_word(left),
    };
    match op {
        Op::Shl | Op::LShr | Op::AShr => {
            let amount = e.convert_to_word(right);
            e.binary(op, value, amount)
        }
        Op::Rotr => {
            let amount = bits::rotation(e, right);
            bits::rotate(e, value, bits, amount)
        }
        Op::MulHigh(sign) => {
            // With one factor at the top of its word, the upper half of the narrow product begins the upper word.
            let raised = e.immediate(Op::Shl, value, spare_bits);
            let other = e.resize(right, word, sign);
            e.binary(op, raised, other)
        }
        Op::Clz => {
            let count = e.unary(op, value);
            e.immediate(Op::Sub, count, spare_bits)
        }
        Op::Ctz => {
            // A bit just above the value ends the count at its width.
            let bounded = e.immediate(Op::Or, value, 1i64 << bits);
            e.unary(op, bounded)
        }
        Op::ByteSwap | Op::BitReverse => {
            let reversed = e.unary(op, value);
            e.immediate(Op::LShr, reversed, spare_bits)
        }
        Op::Popcount => bits::popcount(e, value),
        Op::High => e.immediate(Op::LShr, value, bits),
        Op::Concat => {
            let high = any_extension(e, right);
            let raised = e.immediate(Op::Shl, high, bits / 2);
            e.or(value, raised)
        }
        _ => unreachable!("{} does not read the upper bits of a word", op.opcode()),
    }
}

/// The extension that costs least for values that may be extended in either way.
pub(super) fn free_extension(graph: &Graph, values: &[Node]) -> Sign {
    let is_signed = |&value: &Node| matches!(graph.op(value), Op::SExt);
    if values.iter().any(is_signed) { Sign::Signed } else { Sign::Unsigned }
}

/// A test for a range of a loaded value, such as `*p - '0' < 10`. The load extends for nothing, so the difference is taken
/// in a word, and needs no extension of its own.
///
/// If the range does not wrap, a value below it gives a difference above the bound at either width.
fn promoted_range_test(e: &mut Emitter, relation: Relation, left: Node, right: Node) -> Option<Node> {
    let ops::Add { left: subject, right: addend, .. } = e.graph.view(left)?;
    let is_unsigned = relation.domain() == Domain::Unsigned && !relation.is_equality();
    if !is_unsigned || e.graph.only_user(left).is_none() || !is_loaded_with_zeros(e.graph, subject) {
        return None;
    }
    let (addend, bound) = (e.as_u64(addend)?, e.as_u64(right)?);
    let modulus = 1u64 << e.bits(left);
    let first = modulus - addend;
    if first + bound >= modulus {
        return None;
    }
    let subject = e.convert_to_word(subject);
    let distance = e.immediate(Op::Add, subject, -first.cast_signed());
    Some(e.test(relation, distance, bound.cast_signed()))
}

/// Whether the value comes from a load that no user wants to be extended with the sign.
fn is_loaded_with_zeros(graph: &Graph, value: Node) -> bool {
    let mut users = graph.users(value).take(MAX_USERS_SEARCHED);
    graph.opcode(graph.skip_proj(value)) == Opcode::Load
        && users.all(|user| graph.opcode(user) != Opcode::SExt)
}

fn compare(e: &mut Emitter, relation: Relation, left: Node, right: Node) -> Node {
    if let Some(test) = promoted_range_test(e, relation, left, right) {
        return test;
    }
    let sign = match relation.domain() {
        _ if relation.is_equality() => free_extension(e.graph, &[left, right]),
        Domain::Signed => Sign::Signed,
        _ => Sign::Unsigned,
    };
    let [left, right] = [left, right].map(|operand| e.resize(operand, e.word.mode(), sign));
    e.compare(relation, left, right)
}

fn divide(e: &mut Emitter, node: Node, sign: Sign) {
    let [_memory, dividend, divisor] = e.graph.operands(node);
    let op = e.graph.op(node).clone();
    let operands = [dividend, divisor].map(|operand| e.resize(operand, e.word.mode(), sign));
    let mut chain = Chain::before(e.graph, node);
    let word = chain.value(e.graph, op, e.word.mode(), &operands);
    let value = e.convert(word, e.graph.mode(dividend));
    chain.replace(e.graph, node, Some(value));
}

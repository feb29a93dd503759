//! Loads and stores that the target cannot do in one piece.
//!
//! One of an odd size, or with too little alignment, becomes several of integers, which touch no neighbouring byte.
//! In a function that must align every access, a word at an even address is read as:
//!
//! ```text
//! Load i32 [p], align 2   =>   ZExt(Load i16 [p]) | ZExt(Load i16 [p + 2]) << 16
//! ```

use firth_irgraph::{Access, Align, Function, Mode, Node, Op, TargetDescription};

use super::effects::{Chain, Piece, pieces};
use super::emit::Emitter;
use super::narrow::any_extension;
use super::split::Parts;
use super::wide::{join_words, split_into_words};
use super::word::Word;

/// Which accesses one function can make on its target.
#[derive(Clone, Copy)]
pub(super) struct AccessRules {
    pub(super) word: Word,
    /// Every access must be aligned to its size.
    is_strict: bool,
    /// The alignment in bytes that suffices for any float otherwise.
    float_align: u64,
}

impl AccessRules {
    /// The rules for a function that asks for nothing more than the target does.
    pub(super) fn of_target(target: &TargetDescription) -> Self {
        let addressing = &target.addressing;
        Self {
            word: Word::of(target),
            is_strict: !addressing.allows_unaligned,
            float_align: addressing.float_align,
        }
    }

    pub(super) fn of_function(target: &TargetDescription, function: &Function) -> Self {
        let rules = Self::of_target(target);
        Self { is_strict: rules.is_strict || function.strict_align, ..rules }
    }

    /// The size in bytes of the largest integer that may be accessed at an address with this alignment.
    pub(super) fn largest_piece(self, align: Align) -> u64 {
        if self.is_strict { self.word.bytes().min(align.bytes()) } else { self.word.bytes() }
    }

    /// Whether an access is left as it is. An atomic one cannot be split, and other lowerings split the larger ones.
    pub(super) fn allow(self, access: &Access) -> bool {
        let mode = access.mode;
        if access.order.is_some() || !mode.is_scalar() || self.word.is_wide(mode) {
            return true;
        }
        let bits = self.bits(mode);
        if mode.is_int() && (bits < 8 || !bits.is_power_of_two()) {
            return false;
        }
        let size = u64::from(bits / 8).next_power_of_two();
        let needed = match mode {
            _ if self.is_strict => size,
            _ if mode.is_float() => size.min(self.float_align),
            _ => 1,
        };
        access.align.bytes() >= needed
    }

    fn bits(self, mode: Mode) -> u16 {
        mode.bits().unwrap_or(self.word.bits)
    }

    /// The pieces of an access. None crosses from one word of the value into the next.
    fn pieces(self, access: Access) -> impl Iterator<Item = Piece> {
        pieces(self.bits(access.mode).div_ceil(8).into(), self.largest_piece(access.align))
    }
}

/// Replaces a `Load` by loads of its pieces.
pub(super) fn split_load(e: &mut Emitter, rules: AccessRules, node: Node, access: Access) {
    let [_memory, address] = e.graph.operands(node);
    let mut chain = Chain::before(e.graph, node);
    // The words of the value, or its one piece as it was loaded.
    let mut words = Parts::new();
    for Piece { offset, mode } in rules.pieces(access) {
        let piece = chain.load(e, access, address, offset, mode);
        let byte_in_word = offset % e.word.bytes();
        if byte_in_word == 0 {
            words.push(piece);
            continue;
        }
        let word = words.last_mut().expect("the first piece begins a word");
        let lower = e.convert_to_word(*word);
        let extended = e.convert_to_word(piece);
        let raised = e.immediate(Op::Shl, extended, 8 * byte_in_word as i64);
        *word = e.or(lower, raised);
    }
    let integer_mode = Mode::Int(rules.bits(access.mode));
    let integer = if let [only] = words[..] {
        e.convert(only, integer_mode)
    } else {
        let words: Parts = words.iter().map(|&word| e.convert_to_word(word)).collect();
        join_words(e, &words, integer_mode)
    };
    let value = e.reinterpret(integer, access.mode);
    chain.replace(e.graph, node, Some(value));
}

/// Replaces a `Store` by stores of its pieces.
pub(super) fn split_store(e: &mut Emitter, rules: AccessRules, node: Node, access: Access) {
    let [_memory, address, value] = e.graph.operands(node);
    let mut chain = Chain::before(e.graph, node);
    let words = stored_words(e, value, rules.bits(access.mode));
    for Piece { offset, mode } in rules.pieces(access) {
        let word = words[(offset / e.word.bytes()) as usize];
        let piece = e.field(word, 8 * (offset % e.word.bytes()) as u16, mode);
        chain.store(e, access, address, offset, piece);
    }
    chain.replace(e.graph, node, None);
}

/// The words that hold the bytes of a scalar of so many bits.
fn stored_words(e: &mut Emitter, value: Node, bits: u16) -> Parts {
    if bits > e.word.bits {
        // Only a float can be wider than a word here. Its bits are not folded, as no wide constant may be left.
        let integer = e.exact(Op::Bitcast, Mode::Int(bits), &[value]);
        return split_into_words(e, integer);
    }
    let integer = e.reinterpret(value, Mode::Int(bits));
    // The spare bits of the last byte are stored as zeros.
    let word = if bits.is_multiple_of(8) { any_extension(e, integer) } else { e.convert_to_word(integer) };
    Parts::from_slice(&[word])
}

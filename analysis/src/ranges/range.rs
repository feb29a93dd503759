//! Intervals on the circle of a width's integers.
//!
//! An interval may pass from all ones to zero, so one form serves signed and unsigned bounds, "anything but `c`", and
//! sums that wrap. Where the exact result is two intervals, an operation gives the shortest one that covers both.

use std::cmp::Ordering;

use firth_irgraph::{Domain, Mode, Relation, Scalar};

use crate::words::{low_bits, signed, sole_answer, word_width};

/// The values from a first to a last, counting upwards and wrapping round. It is never empty.
///
/// It describes an integer of up to 64 bits, or an address, which counts as having 64. The range of any other value
/// is that of a full word, and says nothing.
///
/// ```
/// use firth_analysis::Range;
/// use firth_irgraph::{Mode, Relation, Scalar};
///
/// // The bytes for which `x <s 0 || x == 0`.
/// let zero = Scalar::zero(Mode::I8);
/// let [negative, nought] = [Relation::SLT, Relation::EQ].map(|it| Range::satisfying(it, &zero).unwrap());
/// let either = negative.exact_union(nought).unwrap();
/// assert_eq!((either.first(), either.last()), (0x80, 0));
/// assert_eq!(either.complement().unwrap().signed_bounds(), (1, 127));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[doc(alias = "ConstantRange", alias = "Interval")]
pub struct Range {
    /// Zero if the range is full.
    first: u64,
    /// The number of values, less one.
    span: u64,
    width: u32,
}

impl Range {
    /// Every value of the mode.
    #[inline]
    pub fn full(mode: Mode) -> Self {
        let width = word_width(mode).unwrap_or(64);
        Self { first: 0, span: low_bits(width), width }
    }

    /// The values of the mode from the bits `first` up to the bits `last`. It wraps round if `last` is the lesser.
    pub fn new(mode: Mode, first: u64, last: u64) -> Self {
        Self::full(mode).between(first, last)
    }

    /// Exactly the integers that stand in the relation to the constant. It is `None` if there are none, or if the
    /// constant is not an integer of up to 64 bits.
    pub fn satisfying(relation: Relation, constant: &Scalar) -> Option<Self> {
        word_width(constant.mode())?;
        Self::full(constant.mode()).exactly(constant.to_u64()?).related_by(relation)
    }

    /// Whether values of the mode can have a range that is not full.
    #[inline]
    pub(super) fn describes(mode: Mode) -> bool {
        word_width(mode).is_some() || mode == Mode::Ptr
    }

    /// Whether it rules out nothing.
    #[inline]
    pub fn is_full(self) -> bool {
        self.span == self.mask()
    }

    /// The bits of its value, if it has only one.
    #[inline]
    pub fn as_const(self) -> Option<u64> {
        (self.span == 0).then_some(self.first)
    }

    /// The number of its values.
    pub fn count(self) -> u128 {
        u128::from(self.span) + 1
    }

    /// Whether the value, which is of its mode, is in it.
    pub fn contains(self, value: &Scalar) -> bool {
        value.to_u64().map_or(self.is_full(), |bits| self.has(bits))
    }

    /// Its least and greatest values, read as unsigned.
    #[inline]
    pub fn unsigned_bounds(self) -> (u64, u64) {
        if self.last() < self.first { (0, self.mask()) } else { (self.first, self.last()) }
    }

    /// Its least and greatest values, read as signed.
    #[inline]
    pub fn signed_bounds(self) -> (i64, i64) {
        // Flipping the sign bit turns the signed order into the unsigned one.
        let (least, greatest) = self.plus(self.sign_bit()).unsigned_bounds();
        (signed(least ^ self.sign_bit(), self.width), signed(greatest ^ self.sign_bit(), self.width))
    }

    /// The bits of the value at which it begins.
    #[inline]
    pub fn first(self) -> u64 {
        self.first
    }

    /// The bits of the value at which it ends. They are less than the first if it wraps round.
    #[inline]
    pub fn last(self) -> u64 {
        self.first.wrapping_add(self.span) & self.mask()
    }

    /// The values that are not in it, if there are any.
    pub fn complement(self) -> Option<Self> {
        (!self.is_full()).then(|| self.spanning(self.last().wrapping_add(1), self.mask() - self.span - 1))
    }

    /// The values that are in either of two ranges of one width, if they make one range.
    pub fn exact_union(self, other: Self) -> Option<Self> {
        (self.reaches(other) || other.reaches(self)).then(|| self.union(other))
    }

    /// Whether the other range begins within this one, or right after it.
    fn reaches(self, other: Self) -> bool {
        self.distance(other.first) <= self.span.saturating_add(1)
    }

    pub(super) fn width(self) -> u32 {
        self.width
    }

    fn mask(self) -> u64 {
        low_bits(self.width)
    }

    pub(super) fn sign_bit(self) -> u64 {
        1 << (self.width - 1)
    }

    /// How far up from the first value these bits are.
    fn distance(self, bits: u64) -> u64 {
        bits.wrapping_sub(self.first) & self.mask()
    }

    fn has(self, bits: u64) -> bool {
        self.distance(bits) <= self.span
    }

    fn spanning(self, first: u64, span: u64) -> Self {
        if span >= self.mask() {
            Self { first: 0, span: self.mask(), ..self }
        } else {
            Self { first: first & self.mask(), span, ..self }
        }
    }

    /// The range of the same width from `first` up to `last`.
    pub(super) fn between(self, first: u64, last: u64) -> Self {
        self.spanning(first, last.wrapping_sub(first) & self.mask())
    }

    /// The range of the same width that has what these integers wrap to.
    pub(super) fn wrapping(self, least: i128, greatest: i128) -> Self {
        self.spanning(least as u64, greatest.abs_diff(least).try_into().unwrap_or(u64::MAX))
    }

    pub(super) fn exactly(self, bits: u64) -> Self {
        self.spanning(bits, 0)
    }

    pub(super) fn all_but(self, bits: u64) -> Self {
        self.spanning(bits.wrapping_add(1), self.mask() - 1)
    }

    /// The range with a constant added to each value, which wraps at its width.
    #[inline]
    pub fn plus(self, bits: u64) -> Self {
        self.spanning(self.first.wrapping_add(bits), self.span)
    }

    pub(super) fn add(self, other: Self) -> Self {
        self.spanning(self.first.wrapping_add(other.first), self.span.saturating_add(other.span))
    }

    pub(super) fn not(self) -> Self {
        self.spanning(!self.last(), self.span)
    }

    pub(super) fn neg(self) -> Self {
        self.not().plus(1)
    }

    pub(super) fn truncate(self, mode: Mode) -> Self {
        Self::full(mode).spanning(self.first, self.span)
    }

    pub(super) fn includes(self, other: Self) -> bool {
        self.is_full() || (other.span <= self.span && self.distance(other.first) <= self.span - other.span)
    }

    /// The shortest range that includes two of one width. It begins where one of them does.
    pub fn union(self, other: Self) -> Self {
        let (from_self, from_other) = (self.span_to_cover(other), other.span_to_cover(self));
        if from_self <= from_other {
            self.spanning(self.first, from_self)
        } else {
            self.spanning(other.first, from_other)
        }
    }

    /// The span that this range needs in order to include the other too.
    fn span_to_cover(self, other: Self) -> u64 {
        self.distance(other.first).saturating_add(other.span).max(self.span)
    }

    /// The shortest range that has all the values that are in both of two of one width, if there are any.
    pub fn intersection(self, other: Self) -> Option<Self> {
        if self.includes(other) {
            return Some(other);
        }
        if other.includes(self) {
            return Some(self);
        }
        match (self.has(other.first), other.has(self.first)) {
            (false, false) => None,
            (true, false) => Some(self.between(other.first, self.last())),
            (false, true) => Some(self.between(self.first, other.last())),
            // They overlap at both ends, and either covers the two pieces.
            (true, true) => Some(if self.span <= other.span { self } else { other }),
        }
    }

    /// What follows from two ranges that both hold. They have nothing in common only in code that never runs.
    pub(super) fn meet(self, other: Self) -> Self {
        self.intersection(other).unwrap_or(other)
    }

    /// What to add to values so that their unsigned order is the relation's order.
    fn bias(self, relation: Relation) -> u64 {
        if relation.domain() == Domain::Signed { self.sign_bit() } else { 0 }
    }

    /// The values that stand in an integer relation to some value of this range, if there are any.
    pub(super) fn related_by(self, relation: Relation) -> Option<Self> {
        let bias = self.bias(relation);
        let (least, greatest) = self.plus(bias).unsigned_bounds();
        let biased = match relation.unsigned() {
            Relation::EQ => return Some(self),
            Relation::NE if self.span == 0 => return Some(self.all_but(self.first)),
            Relation::ULT => self.between(0, greatest.checked_sub(1)?),
            Relation::ULE => self.between(0, greatest),
            Relation::UGT if least == self.mask() => return None,
            Relation::UGT => self.between(least + 1, self.mask()),
            Relation::UGE => self.between(least, self.mask()),
            _ => self.between(0, self.mask()),
        };
        Some(biased.plus(bias))
    }

    /// The answer of an integer comparison, if it is the same for all values of the two ranges.
    pub(super) fn compare(self, relation: Relation, right: Self) -> Option<bool> {
        let bias = self.bias(relation);
        let (left_low, left_high) = self.plus(bias).unsigned_bounds();
        let (right_low, right_high) = right.plus(bias).unsigned_bounds();
        let possible = [
            (Ordering::Less, left_low < right_high),
            (Ordering::Equal, self.has(right.first) || right.has(self.first)),
            (Ordering::Greater, left_high > right_low),
        ];
        sole_answer(relation, possible)
    }
}

#[cfg(test)]
mod tests;

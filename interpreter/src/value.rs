//! Values of any mode, as strings of bits.
//!
//! An integer or float is its bits, a vector is its lanes one after another, and an aggregate is its bytes as they
//! lie in memory. So regrouping, loading and storing all just copy ranges of bits.
//!
//! An address that is made without a program at hand has 64 bits, as in a [`Scalar`]. It is cut to the target's width
//! when it is stored or given to a node.

use std::fmt;

use firth_irgraph::{Mode, Scalar, Types};
use smallvec::SmallVec;

use super::cell::{Cell, mask};
use super::float::{self, Format};

/// The number of bits in a value of a data mode.
pub(crate) fn width(types: &Types, mode: Mode) -> u64 {
    match mode {
        Mode::Aggregate(ty) => types.layout(ty).map_or(0, |layout| layout.size * 8),
        _ => types.data_layout().bits(mode).unwrap_or(0),
    }
}

/// The mode of an element of a vector or aggregate, and the position of its first bit.
pub(crate) fn element(types: &Types, compound: Mode, index: u64) -> Option<(Mode, u64)> {
    match compound {
        Mode::Aggregate(ty) => {
            types.element(ty, index).and_then(|(ty, offset)| Some((types.mode(ty)?, offset * 8)))
        }
        Mode::Vector(vector) => {
            (index < vector.lanes().into()).then(|| (vector.lane(), index * width(types, vector.lane())))
        }
        _ => None,
    }
}

/// What a node yields in one execution. Each bit is known or unspecified.
///
/// ```
/// use firth_irgraph::{Mode, Program};
/// use firth_interpreter::Value;
///
/// let (five, any) = (Value::int(Mode::I8, 5), Value::unspecified(Program::default().types(), Mode::I8));
/// assert_eq!((five.to_u64(), any.to_u64()), (Some(5), None));
/// assert!(five.refines(&any) && !any.refines(&five));
/// ```
#[derive(Clone, Eq)]
pub struct Value {
    pub(crate) mode: Mode,
    pub(crate) width: u64,
    pub(crate) cells: SmallVec<[Cell; 1]>,
}

impl Value {
    /// The value with every bit unspecified.
    pub fn unspecified(types: &Types, mode: Mode) -> Self {
        let width = width(types, mode);
        let cells =
            (0..width).step_by(64).map(|first| Cell::unknown((width - first).min(64) as u32)).collect();
        Self { mode, width, cells }
    }

    /// The integer `value`, cut or sign-extended to the mode. Panics unless the mode is scalar.
    pub fn int(mode: Mode, value: i64) -> Self {
        Scalar::int(mode, value).into()
    }

    /// An address.
    pub fn pointer(address: u64) -> Self {
        Scalar::from_bits(Mode::Ptr, address).into()
    }

    /// The result of a float operation, rounded to the mode. The sign and payload of a NaN are unspecified.
    pub fn float(mode: Mode, value: f64) -> Self {
        Self::computed(Scalar::float(mode, value))
    }

    /// The result of any operation. The sign and payload of a NaN are unspecified.
    pub(crate) fn computed(result: Scalar) -> Self {
        let mode = result.mode();
        if !(mode.is_float() && float::is_nan(&result)) {
            return result.into();
        }
        let quiet_nan = Format::of(mode).quiet_nan();
        Self::from(Scalar::from_u128(mode, quiet_nan)).blurred(&Scalar::from_u128(mode, !quiet_nan).into())
    }

    /// The vector or aggregate with these elements. Its padding is unspecified. Panics if there are too many.
    pub fn compose(types: &Types, mode: Mode, elements: &[Self]) -> Self {
        let mut whole = Self::unspecified(types, mode);
        for (index, part) in (0..).zip(elements) {
            let (element_mode, first) = element(types, mode, index).expect("the mode has that many elements");
            whole.write(first, &part.read(element_mode, 0, width(types, element_mode)));
        }
        whole
    }

    pub(crate) fn from_cell(mode: Mode, width: u32, cell: Cell) -> Self {
        Self { mode, width: width.into(), cells: SmallVec::from_buf([cell]) }
    }

    /// The mode.
    pub fn mode(&self) -> Mode {
        self.mode
    }

    /// Its bytes as a store would write them, each as an `i8`.
    pub fn bytes(&self) -> impl Iterator<Item = Self> + '_ {
        (0..self.width).step_by(8).map(|first| self.read(Mode::I8, first, 8))
    }

    /// One element of a vector or aggregate.
    pub fn element(&self, types: &Types, index: u64) -> Option<Self> {
        element(types, self.mode, index).map(|(mode, first)| self.read(mode, first, width(types, mode)))
    }

    /// Whether no bit is unspecified.
    pub fn is_specified(&self) -> bool {
        self.cells.iter().all(|cell| cell.unspecified == 0)
    }

    /// The scalar, if this is one and no bit of it is unspecified.
    pub fn to_scalar(&self) -> Option<Scalar> {
        (self.mode.is_scalar() && self.is_specified()).then(|| self.specified_bits())
    }

    /// The bits as an unsigned number, if they are all specified and fit.
    pub fn to_u64(&self) -> Option<u64> {
        self.to_scalar()?.to_u64()
    }

    /// The bits as a two's-complement number, if they are all specified and fit.
    pub fn to_i64(&self) -> Option<i64> {
        self.to_scalar()?.to_i64()
    }

    /// A float of any width, unless it depends on unspecified bits. A NaN's sign and payload do not count.
    pub fn to_float(&self) -> Option<Scalar> {
        if !self.mode.is_float() {
            return None;
        }
        let known = self.specified_bits();
        if self.is_specified() {
            return Some(known);
        }
        let quiet_nan = Format::of(self.mode).quiet_nan();
        (known.to_u128()? & quiet_nan == quiet_nan).then(|| Scalar::from_u128(self.mode, quiet_nan))
    }

    /// As [`to_float`](Self::to_float), for a float of up to 64 bits.
    pub fn to_f64(&self) -> Option<f64> {
        self.to_float()?.to_f64()
    }

    /// Whether it is a NaN, whatever its unspecified bits are.
    pub fn is_nan(&self) -> bool {
        self.to_float().is_some_and(|float| float::is_nan(&float))
    }

    /// A scalar's bits, with zeros for the unspecified ones. Panics unless the mode is scalar.
    pub fn specified_bits(&self) -> Scalar {
        self.scalar(|cell| cell.bits & !cell.unspecified)
    }

    /// The mask of a scalar's unspecified bits. Panics unless the mode is scalar.
    pub fn unspecified_bits(&self) -> Scalar {
        self.scalar(|cell| cell.unspecified)
    }

    fn scalar(&self, field: impl Fn(&Cell) -> u64) -> Scalar {
        match &self.cells[..] {
            [only] => Scalar::from_bits(self.mode, field(only)),
            cells => Scalar::from_le_bytes(
                self.mode,
                &cells.iter().flat_map(|cell| field(cell).to_le_bytes()).collect::<Vec<_>>(),
            ),
        }
    }

    /// The same bits, of which those set in the mask are unspecified.
    pub(crate) fn blurred(mut self, mask: &Self) -> Self {
        self.cells.iter_mut().zip(&mask.cells).for_each(|(cell, mask)| cell.unspecified = mask.bits);
        self
    }

    /// Whether this may stand in for `original`: it has each bit that is specified there.
    pub fn refines(&self, original: &Self) -> bool {
        let agrees =
            |(new, old): (&Cell, &Cell)| (new.bits ^ old.bits | new.unspecified) & !old.unspecified == 0;
        self.has_width_of(original) && self.cells.iter().zip(&original.cells).all(agrees)
    }

    fn has_width_of(&self, other: &Self) -> bool {
        self.width == other.width || (self.mode, other.mode) == (Mode::Ptr, Mode::Ptr)
    }

    /// Up to 64 bits from any position. Those beyond the end are zero.
    fn cell_at(&self, first: u64, count: u32) -> Cell {
        let part = |index: u64| self.cells.get(index as usize).copied().unwrap_or_default();
        let (low, high, shift) = (part(first / 64), part(first / 64 + 1), (first % 64) as u32);
        low.map(|bits| bits >> shift).xor(high.map(|bits| bits.unbounded_shl(64 - shift))).truncate(count)
    }

    /// So many bits from a position, as a value of their own.
    pub(crate) fn read(&self, mode: Mode, first: u64, width: u64) -> Self {
        let cells =
            (0..width).step_by(64).map(|done| self.cell_at(first + done, (width - done).min(64) as u32));
        Self { mode, width, cells: cells.collect() }
    }

    /// Puts another value's bits at a position.
    pub(crate) fn write(&mut self, first: u64, part: &Self) {
        let mut done = 0;
        while done < part.width {
            let shift = (first + done) % 64;
            let count = (64 - shift).min(part.width - done) as u32;
            let cell = &mut self.cells[((first + done) / 64) as usize];
            *cell = cell
                .map(|bits| bits & !(mask(count) << shift))
                .xor(part.cell_at(done, count).map(|bits| bits << shift));
            done += u64::from(count);
        }
    }
}

impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        self.mode == other.mode && self.cells == other.cells
    }
}

impl From<Scalar> for Value {
    fn from(scalar: Scalar) -> Self {
        let mode = scalar.mode();
        let width = u64::from(mode.bits().unwrap_or(64));
        let cells = match scalar.to_u64() {
            Some(bits) if width <= 64 => SmallVec::from_buf([Cell::known(bits)]),
            _ => {
                let bytes = scalar.to_le_bytes(width.div_ceil(64) as usize * 8);
                let (words, _) = bytes.as_chunks();
                words.iter().map(|&word| Cell::known(u64::from_le_bytes(word))).collect()
            }
        };
        Self { mode, width, cells }
    }
}

/// A value with unspecified bits prints in hexadecimal, with `?` for each digit that has one.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(scalar) = self.to_scalar() {
            return write!(f, "{scalar:?}");
        }
        if self.is_nan() {
            return write!(f, "{} NaN", self.mode);
        }
        write!(f, "{} 0x", self.mode)?;
        (0..self.width.div_ceil(4)).rev().try_for_each(|digit| match self.cell_at(4 * digit, 4).get() {
            Some(digit) => write!(f, "{digit:x}"),
            None => f.write_str("?"),
        })
    }
}

impl fmt::Debug for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

//! Values of any mode, as strings of bits.
//!
//! An integer or float is its bits, a vector is its lanes one after another, and an aggregate is its bytes as they
//! lie in memory. So regrouping, loading and storing all just copy ranges of bits.

use std::fmt;

use firth_irgraph::{Mode, Scalar, Types};
use smallvec::SmallVec;

use super::cell::{Cell, mask};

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
#[derive(Clone, PartialEq, Eq)]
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
    pub fn pointer(address: u32) -> Self {
        Scalar::from_bits(Mode::Ptr, address.into()).into()
    }

    /// The result of a float operation, rounded to `F32` or `F64`. The sign and payload of a NaN are unspecified.
    pub fn float(mode: Mode, value: f64) -> Self {
        Self::from_cell(mode, Cell::from_float(Some(value), mode))
    }

    /// The vector or aggregate with these elements. Its padding is unspecified. Panics if there are too many.
    pub fn compose(types: &Types, mode: Mode, elements: &[Self]) -> Self {
        let mut whole = Self::unspecified(types, mode);
        for (index, part) in (0..).zip(elements) {
            whole.write(element(types, mode, index).expect("the mode has that many elements").1, part);
        }
        whole
    }

    pub(crate) fn from_cell(mode: Mode, cell: Cell) -> Self {
        Self { mode, width: mode.bits().unwrap_or(32).into(), cells: SmallVec::from_buf([cell]) }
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

    /// The value of a float, unless it depends on unspecified bits. A NaN's sign and payload do not count.
    pub fn to_f64(&self) -> Option<f64> {
        self.mode.is_float().then(|| self.cells[0].to_float(self.mode))?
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
        self.width == original.width && self.cells.iter().zip(&original.cells).all(agrees)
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

impl From<Scalar> for Value {
    fn from(scalar: Scalar) -> Self {
        let (mode, width) = (scalar.mode(), u64::from(scalar.mode().bits().unwrap_or(32)));
        let cells = match scalar.to_u64() {
            Some(bits) if width <= 64 => SmallVec::from_buf([Cell::known(bits & mask(width as u32))]),
            _ => scalar
                .to_le_bytes(width.div_ceil(64) as usize * 8)
                .as_chunks()
                .0
                .iter()
                .map(|&bytes| Cell::known(u64::from_le_bytes(bytes)))
                .collect(),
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
        if self.to_f64().is_some() {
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

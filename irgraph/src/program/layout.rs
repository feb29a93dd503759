//! Sizes, alignments and offsets.

use crate::{Mode, Target};

/// An alignment: a power of two, in bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Align(u8);

impl Align {
    /// No alignment.
    pub const BYTE: Self = Self(0);
    pub(crate) const EIGHT: Self = Self(3);
    pub(crate) const SIXTEEN: Self = Self(4);

    /// The alignment of so many bytes, if that is a power of two no greater than 2^31.
    pub const fn new(bytes: u64) -> Option<Self> {
        if bytes.is_power_of_two() && bytes <= 1 << 31 { Some(Self(bytes.ilog2() as u8)) } else { None }
    }

    /// The number of bytes.
    pub const fn bytes(self) -> u64 {
        1 << self.0
    }

    /// The alignment of an address so many bytes after one that has this alignment.
    pub fn at_offset(self, offset: u64) -> Self {
        Self(self.0.min(offset.trailing_zeros() as u8))
    }

    /// The smallest alignment that is at least `size`.
    fn covering(size: u64) -> Self {
        Self(size.next_power_of_two().ilog2() as u8)
    }
}

/// How a little-endian target lays out data. The default is that of the default [`Target`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct DataLayout {
    /// The width of an address: 16, 32 or 64.
    pub pointer_bits: u16,
    /// Scalars are aligned to their size, rounded up to a power of two, but to no more than this. Floats of more
    /// than 64 bits are always aligned to 16 bytes.
    pub max_align: Align,
    /// The alignment of a vector of exactly 128 bits. Other vectors are aligned to their size, rounded up to a
    /// power of two, as in LLVM. With `None`, `max_align` limits vectors as it limits scalars.
    pub quad_vector_align: Option<Align>,
}

impl Default for DataLayout {
    fn default() -> Self {
        Target::default().data_layout()
    }
}

impl DataLayout {
    pub(crate) fn check(self) -> Result<Self, &'static str> {
        if [16, 32, 64].contains(&self.pointer_bits) {
            Ok(self)
        } else {
            Err("a pointer has 16, 32 or 64 bits")
        }
    }

    /// The mode of offsets and sizes: an integer as wide as an address.
    pub fn index_mode(self) -> Mode {
        Mode::Int(self.pointer_bits)
    }

    /// The size of the largest object: half the address space.
    pub fn max_object_size(self) -> u64 {
        u64::MAX >> (65 - self.pointer_bits)
    }

    /// The number of bits in a scalar or vector.
    pub fn bits(self, mode: Mode) -> Option<u64> {
        match mode {
            Mode::Ptr => Some(self.pointer_bits.into()),
            Mode::Vector(vector) => Some(self.bits(vector.lane())? * u64::from(vector.lanes())),
            _ => mode.bits().map(u64::from),
        }
    }

    /// The layout of a scalar or vector.
    pub fn of(self, mode: Mode) -> Option<Layout> {
        let bits = self.bits(mode)?;
        let bytes = bits.div_ceil(8);
        let natural = Align::covering(bytes);
        let align = match (mode, self.quad_vector_align) {
            (Mode::Vector(_), Some(quad)) if bits == 128 => quad,
            (Mode::Vector(_), Some(_)) | (Mode::F80 | Mode::F128, _) => natural,
            _ => natural.min(self.max_align),
        };
        Some(Layout::new(bytes.next_multiple_of(align.bytes()), align))
    }
}

/// Where the bytes of a type lie.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Layout {
    /// The size in bytes, padding included: the distance between neighbours in an array.
    pub size: u64,
    /// The alignment.
    pub align: Align,
    /// The offset of each field of a struct or union.
    pub offsets: Box<[u64]>,
    /// How many fields and elements lie within, at any depth. Those without bytes count too.
    pub(super) parts: u64,
    /// How many levels of fields and elements lie within.
    pub(super) depth: u32,
}

impl Layout {
    pub(super) fn new(size: u64, align: Align) -> Self {
        Self { size, align, offsets: Box::default(), parts: 0, depth: 0 }
    }

    /// So many elements. A size that overflows saturates.
    pub(super) fn array(element: &Self, length: u64) -> Self {
        let array = Self::around(&[element], element.size.saturating_mul(length), element.align);
        Self { parts: array.parts.saturating_mul(length), ..array }
    }

    fn around(fields: &[&Self], size: u64, align: Align) -> Self {
        let parts = fields.iter().fold(fields.len() as u64, |sum, field| sum.saturating_add(field.parts));
        let depth = fields.iter().map(|field| field.depth + 1).max().unwrap_or(0);
        Self { parts, depth, ..Self::new(size, align) }
    }

    /// Fields one after another. A size that overflows saturates.
    pub(super) fn sequence(fields: &[&Self], packed: bool) -> Self {
        let (mut end, mut align) = (0, Align::BYTE);
        let place = |field: &&Self| {
            let field_align = if packed { Align::BYTE } else { field.align };
            let offset = round_up(end, field_align);
            (end, align) = (offset.saturating_add(field.size), align.max(field_align));
            offset
        };
        let offsets = fields.iter().map(place).collect();
        Self { offsets, ..Self::around(fields, round_up(end, align), align) }
    }

    /// Members on top of one another.
    pub(super) fn overlay(members: &[&Self]) -> Self {
        let align = members.iter().map(|member| member.align).max().unwrap_or_default();
        let size = members.iter().map(|member| member.size).max().unwrap_or(0);
        Self { offsets: vec![0; members.len()].into(), ..Self::around(members, round_up(size, align), align) }
    }
}

fn round_up(size: u64, align: Align) -> u64 {
    size.checked_next_multiple_of(align.bytes()).unwrap_or(u64::MAX)
}

//! Modes: what kind of thing a node yields.

use std::fmt;

use crate::Type;

/// What a node yields. Integers have no sign: the operations that care about it say so.
///
/// ```
/// use firth_irgraph::Mode;
///
/// let floats = Mode::vector(Mode::F32, 4);
/// assert_eq!(floats.lane().bits(), Some(32));
/// assert_eq!(floats.with_lane(Mode::I1).to_string(), "<4 x i1>");
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Mode {
    /// An integer of 1 to [`Mode::MAX_BITS`] bits.
    Int(u16),
    /// An IEEE 754 half.
    F16,
    /// An IEEE 754 single.
    F32,
    /// An IEEE 754 double.
    F64,
    /// The x87's extended float, which is `long double` on x86-64.
    F80,
    /// An IEEE 754 quad.
    F128,
    /// An address.
    Ptr,
    /// Several integers, floats or addresses, operated on lane by lane.
    Vector(VectorMode),
    /// A struct or array, as one value.
    Aggregate(Type),
    /// The state of memory.
    Memory,
    /// A control-flow edge.
    Control,
    /// Several results, each read through a `Proj`.
    Tuple,
    /// A basic block.
    Block,
}

impl Mode {
    /// The width of the widest integer.
    pub const MAX_BITS: u16 = 1024;
    /// A truth value.
    pub const I1: Self = Self::Int(1);
    /// An 8-bit integer.
    pub const I8: Self = Self::Int(8);
    /// A 16-bit integer.
    pub const I16: Self = Self::Int(16);
    /// A 32-bit integer.
    pub const I32: Self = Self::Int(32);
    /// A 64-bit integer.
    pub const I64: Self = Self::Int(64);

    /// A vector of `lanes` values. Panics unless `lane` is a scalar mode.
    pub fn vector(lane: Self, lanes: u16) -> Self {
        Self::Vector(VectorMode { lane: ScalarMode::new(lane), lanes })
    }

    /// Whether this is a single integer.
    #[inline]
    pub fn is_int(self) -> bool {
        matches!(self, Self::Int(_))
    }

    /// Whether this is a single float.
    #[inline]
    pub fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::F32 | Self::F64 | Self::F80 | Self::F128)
    }

    /// Whether this is a single integer, float or address.
    #[inline]
    pub fn is_scalar(self) -> bool {
        matches!(self, Self::Int(_) | Self::Ptr) || self.is_float()
    }

    /// Whether this is data: a scalar, a vector or an aggregate.
    #[inline]
    pub fn is_data(self) -> bool {
        !matches!(self, Self::Memory | Self::Control | Self::Tuple | Self::Block)
    }

    /// The width of an integer or float. An address has the width that the data layout gives it.
    #[inline]
    pub fn bits(self) -> Option<u16> {
        match self {
            Self::Int(bits) => Some(bits),
            Self::F16 => Some(16),
            Self::F32 => Some(32),
            Self::F64 => Some(64),
            Self::F80 => Some(80),
            Self::F128 => Some(128),
            _ => None,
        }
    }

    /// The mode of a vector's lanes; any other mode itself.
    #[inline]
    pub fn lane(self) -> Self {
        match self {
            Self::Vector(vector) => vector.lane(),
            other => other,
        }
    }

    /// `lane`, as a vector of this length if this is a vector. In that case it panics unless `lane` is scalar.
    #[inline]
    pub fn with_lane(self, lane: Self) -> Self {
        match self {
            Self::Vector(vector) => Self::vector(lane, vector.lanes),
            _ => lane,
        }
    }
}

impl fmt::Display for Mode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Int(bits) => return write!(f, "i{bits}"),
            Self::Vector(vector) => return write!(f, "<{} x {}>", vector.lanes, vector.lane()),
            Self::F16 => "f16",
            Self::F32 => "f32",
            Self::F64 => "f64",
            Self::F80 => "f80",
            Self::F128 => "f128",
            Self::Ptr => "ptr",
            Self::Aggregate(_) => "aggregate",
            Self::Memory => "memory",
            Self::Control => "control",
            Self::Tuple => "tuple",
            Self::Block => "block",
        })
    }
}

/// The shape of a vector.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct VectorMode {
    lane: ScalarMode,
    lanes: u16,
}

impl VectorMode {
    /// The mode of each lane.
    pub fn lane(self) -> Mode {
        self.lane.mode()
    }

    /// The number of lanes.
    pub fn lanes(self) -> u16 {
        self.lanes
    }
}

/// A scalar mode in two bytes, which keeps modes and constants small.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct ScalarMode(u16);

impl ScalarMode {
    const F32: u16 = u16::MAX;
    const F64: u16 = u16::MAX - 1;
    const PTR: u16 = u16::MAX - 2;
    const F16: u16 = u16::MAX - 3;
    const F80: u16 = u16::MAX - 4;
    const F128: u16 = u16::MAX - 5;

    #[inline]
    pub(crate) fn new(mode: Mode) -> Self {
        Self(match mode {
            Mode::Int(bits @ 1..=Mode::MAX_BITS) => bits,
            Mode::F16 => Self::F16,
            Mode::F32 => Self::F32,
            Mode::F64 => Self::F64,
            Mode::F80 => Self::F80,
            Mode::F128 => Self::F128,
            Mode::Ptr => Self::PTR,
            other => panic!("{other} is not a scalar mode"),
        })
    }

    #[inline]
    pub(crate) fn mode(self) -> Mode {
        match self.0 {
            bits @ ..=Mode::MAX_BITS => Mode::Int(bits),
            Self::F16 => Mode::F16,
            Self::F32 => Mode::F32,
            Self::F64 => Mode::F64,
            Self::F80 => Mode::F80,
            Self::F128 => Mode::F128,
            _ => Mode::Ptr,
        }
    }
}

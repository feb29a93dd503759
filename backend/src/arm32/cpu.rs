//! The cores that code can be tuned for.

use std::fmt;
use std::str::FromStr;

use super::inst::{FloatOp, FloatUnaryOp, Kind};

/// An ARM32 core. It decides which optional instructions code may use, such as division, and what the scheduler waits
/// for. It does not change the calling convention or the [classes](crate::machine::Class) of registers.
///
/// ```
/// use firth_backend::Cpu;
///
/// assert_eq!("cortex-a7".parse(), Ok(Cpu::CortexA7));
/// assert!("z80".parse::<Cpu>().unwrap_err().to_string().contains("cortex-a7"));
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Cpu {
    /// Any ARMv7-A core. Division calls a routine.
    #[default]
    Generic,
    /// In order, with hardware division.
    CortexA7,
    /// Out of order, without hardware division.
    CortexA9,
    /// Out of order, with hardware division.
    CortexA15,
}

/// Rough cycle counts until a result can be used. Those of floats are for single and double precision.
struct Latencies {
    load: u8,
    multiply: u8,
    divide: u8,
    float_add: u8,
    float_multiply: [u8; 2],
    float_divide: [u8; 2],
    float_to_core: u8,
}

/// A middle way among the cores, from which each of them differs in a few.
const GENERIC: Latencies = Latencies {
    load: 3,
    multiply: 3,
    divide: 12,
    float_add: 4,
    float_multiply: [4, 5],
    float_divide: [15, 25],
    float_to_core: 3,
};

impl Cpu {
    /// Every core that this release knows.
    pub const ALL: &[Self] = &[Self::Generic, Self::CortexA7, Self::CortexA9, Self::CortexA15];

    /// The name that gcc and clang know it by, or `generic`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Generic => "generic",
            Self::CortexA7 => "cortex-a7",
            Self::CortexA9 => "cortex-a9",
            Self::CortexA15 => "cortex-a15",
        }
    }

    /// Whether it has `sdiv` and `udiv`.
    pub(super) fn divides(self) -> bool {
        matches!(self, Self::CortexA7 | Self::CortexA15)
    }

    fn latencies(self) -> Latencies {
        match self {
            Self::Generic => GENERIC,
            Self::CortexA7 => Latencies {
                load: 2,
                float_multiply: [4, 7],
                float_divide: [18, 32],
                float_to_core: 2,
                ..GENERIC
            },
            Self::CortexA9 => Latencies { multiply: 4, float_multiply: [5, 6], float_to_core: 2, ..GENERIC },
            Self::CortexA15 => Latencies {
                load: 4,
                multiply: 4,
                float_multiply: [5, 5],
                float_divide: [18, 32],
                float_to_core: 5,
                ..GENERIC
            },
        }
    }

    /// The cycles until the instruction's result can be used.
    pub(super) fn latency(self, kind: &Kind) -> u8 {
        let cycles = self.latencies();
        match *kind {
            Kind::Float { op: FloatOp::Div, precision, .. }
            | Kind::FloatUnary { op: FloatUnaryOp::Sqrt, precision, .. } => {
                cycles.float_divide[precision as usize]
            }
            Kind::Float { op: FloatOp::Add | FloatOp::Sub, .. } | Kind::Convert { .. } => cycles.float_add,
            Kind::Float { op: FloatOp::Mul | FloatOp::NegMul, precision, .. } => {
                cycles.float_multiply[precision as usize]
            }
            Kind::Float { precision, .. } => cycles.float_multiply[precision as usize] + cycles.float_add,
            Kind::Div { .. } => cycles.divide,
            Kind::Load { .. } => cycles.load,
            Kind::FloatLoad { .. } => cycles.load + 1,
            Kind::Mul { .. }
            | Kind::MulAdd { .. }
            | Kind::MulLong { .. }
            | Kind::MulHigh { .. }
            | Kind::MulHalves { .. } => cycles.multiply,
            Kind::SingleToCore { .. } | Kind::DoubleToCore { .. } => cycles.float_to_core,
            _ => 1,
        }
    }
}

impl fmt::Display for Cpu {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// No core has the name. The message lists those that there are.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("there is no CPU `{0}`; the CPUs are {names}", names = Cpu::ALL.iter().map(|cpu| cpu.name()).collect::<Vec<_>>().join(", "))]
pub struct UnknownCpu(String);

impl FromStr for Cpu {
    type Err = UnknownCpu;

    fn from_str(name: &str) -> Result<Self, UnknownCpu> {
        Self::ALL.iter().copied().find(|cpu| cpu.name() == name).ok_or_else(|| UnknownCpu(name.to_owned()))
    }
}

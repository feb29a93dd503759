//! The bits of an integer that are the same in every execution.
//!
//! A bit is known only if it has that value for every choice of unspecified bits. All users of a node share one
//! choice, so none of them may assume anything of an `Unknown`, or of a shift whose amount may be too wide.

use firth_irgraph::{Graph, Mode, Node, Op, Scalar};

use crate::words::{low_bits, word_width};

/// How many operations [`KnownBits::of`] looks through. A field that is extracted and extended takes four.
const DEPTH: u32 = 5;
/// The most inputs of a `Phi` that [`KnownBits::of`] looks at, so that its cost is bounded.
const PHI_INPUTS: usize = 4;

/// Which bits of an integer are always zero, and which are always one.
///
/// Nothing is known of a mode of more than 64 bits, nor of one that is not an integer.
///
/// ```
/// use firth_analysis::KnownBits;
/// use firth_irgraph::{Graph, Mode, Op, Program, Signature};
///
/// let mut graph = Graph::new(Program::default().add_function("f", Signature::default()));
/// let byte = graph.floating(Op::Unknown, Mode::I8, &[]);
/// let word = graph.floating(Op::ZExt, Mode::I32, &[byte]);
/// let sum = graph.add(word, word);
/// assert_eq!(KnownBits::of(&graph, sum).zero_mask(), 0xffff_fe00);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct KnownBits {
    pub(super) mode: Mode,
    /// No bit is in both words, and none lies above the width.
    pub(super) zeros: u64,
    pub(super) ones: u64,
}

impl KnownBits {
    /// What the few nearest operations tell of a node. It takes bounded time.
    pub fn of(graph: &Graph, node: Node) -> Self {
        Self::within(graph, node, DEPTH)
    }

    fn within(graph: &Graph, node: Node, depth: u32) -> Self {
        match graph.op(node) {
            Op::Const(value) => Self::exactly(value),
            _ if depth == 0 => Self::unknown(graph.mode(node)),
            Op::Phi => {
                let (inputs, unknown) = (graph.inputs(node), Self::unknown(graph.mode(node)));
                if inputs.len() > PHI_INPUTS {
                    return unknown;
                }
                let each = inputs.iter().map(|&input| Self::within(graph, input, (depth - 1).min(1)));
                each.reduce(Self::join).unwrap_or(unknown)
            }
            _ => Self::transfer(graph, node, |input| Self::within(graph, input, depth - 1)),
        }
    }

    /// No bit is known.
    #[inline]
    pub(super) fn unknown(mode: Mode) -> Self {
        Self { mode, zeros: 0, ones: 0 }
    }

    /// The bits of a constant.
    #[inline]
    pub(super) fn exactly(value: &Scalar) -> Self {
        match (word_width(value.mode()), value.to_u64()) {
            (Some(width), Some(ones)) => Self { mode: value.mode(), zeros: !ones & low_bits(width), ones },
            _ => Self::unknown(value.mode()),
        }
    }

    /// Those of the lowest 64 bits that are always zero.
    #[inline]
    pub fn zero_mask(&self) -> u64 {
        self.zeros
    }

    /// Those of the lowest 64 bits that are always one.
    #[inline]
    pub fn one_mask(&self) -> u64 {
        self.ones
    }

    /// The value, if every bit is known.
    #[inline]
    pub fn as_const(&self) -> Option<Scalar> {
        let is_exact = self.zeros | self.ones == low_bits(word_width(self.mode)?);
        is_exact.then(|| Scalar::from_bits(self.mode, self.ones))
    }

    /// Whether the highest bit is always zero.
    #[inline]
    pub fn is_non_negative(&self) -> bool {
        self.leading_zeros() > 0
    }

    /// How many of the highest bits are always zero.
    #[inline]
    pub fn leading_zeros(&self) -> u32 {
        word_width(self.mode).map_or(0, |width| (self.zeros << (64 - width)).leading_ones())
    }

    /// How many of the lowest bits are always zero.
    #[inline]
    pub fn trailing_zeros(&self) -> u32 {
        self.zeros.trailing_ones()
    }

    /// What is known of a value that is one of the two.
    #[inline]
    pub(super) fn join(self, other: Self) -> Self {
        Self { zeros: self.zeros & other.zeros, ones: self.ones & other.ones, ..self }
    }
}

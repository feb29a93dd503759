//! Turning LLVM bitcode into text.
//!
//! Clang does the work, as `llvm-dis` is not installed with it. But clang replaces a module's triple with its own,
//! so it must be told the right one. That takes reading the start of the bitstream: a sequence of nested blocks
//! and records, each introduced by a small number. The triple is one of the first records of the module's block.

use crate::toolchain::newest_clang;
use crate::{Result, Toolchain, output_for};

const MAGIC: &[u8] = b"BC\xc0\xde";

// The numbers that introduce the entries of any block.
const ENTER_SUBBLOCK: u64 = 1;
const DEFINE_ABBREVIATION: u64 = 2;
const UNABBREVIATED_RECORD: u64 = 3;

/// The width of those numbers outside all blocks.
const OUTER_WIDTH: u64 = 2;
const MODULE_BLOCK: u64 = 8;
const TRIPLE_RECORD: u64 = 2;

/// Whether a file with these bytes is LLVM bitcode.
pub fn is_bitcode(bytes: &[u8]) -> bool {
    bytes.starts_with(MAGIC)
}

impl Toolchain {
    /// The text of a module in bitcode. One that names no target gets this toolchain's.
    pub fn disassemble(self, bitcode: &[u8]) -> Result<Vec<u8>> {
        let triple = triple_of(bitcode).unwrap_or_else(|| self.target().triple().into());
        let mut clang = newest_clang();
        clang.arg(format!("--target={triple}"));
        clang.args(["-S", "-emit-llvm", "-Xclang", "-disable-llvm-passes", "-fno-discard-value-names", "-w"]);
        output_for(clang.args(["-o", "-", "-x", "ir", "-"]), bitcode)
    }
}

fn triple_of(bitcode: &[u8]) -> Option<String> {
    let mut bits = Bits { bytes: bitcode.strip_prefix(MAGIC)?, position: 0 };
    let mut width = OUTER_WIDTH;
    loop {
        match bits.fixed(width)? {
            ENTER_SUBBLOCK => {
                let block = bits.variable(8)?;
                let inner_width = bits.variable(4)?;
                bits.position = bits.position.next_multiple_of(32);
                let words = bits.fixed(32)?;
                if block == MODULE_BLOCK {
                    width = inner_width;
                } else {
                    bits.position += 32 * words;
                }
            }
            DEFINE_ABBREVIATION => bits.skip_abbreviation()?,
            UNABBREVIATED_RECORD => {
                let code = bits.variable(6)?;
                let length = bits.variable(6)?;
                let operands: Vec<u64> = (0..length).map(|_| bits.variable(6)).collect::<Option<_>>()?;
                if code == TRIPLE_RECORD {
                    return operands.into_iter().map(|it| u8::try_from(it).ok().map(char::from)).collect();
                }
            }
            // LLVM writes the triple before it abbreviates any record of the module.
            _ => return None,
        }
    }
}

/// A stream of bits, the lowest of each byte first.
struct Bits<'a> {
    bytes: &'a [u8],
    position: u64,
}

impl Bits<'_> {
    fn fixed(&mut self, width: u64) -> Option<u64> {
        let mut value = 0;
        for place in 0..width {
            let byte = self.bytes.get(usize::try_from(self.position / 8).ok()?)?;
            let bit = u64::from(byte >> (self.position % 8) & 1);
            value |= bit.checked_shl(place as u32)?;
            self.position += 1;
        }
        Some(value)
    }

    /// A number in chunks of this width, whose highest bit says that another follows.
    fn variable(&mut self, width: u64) -> Option<u64> {
        let (mut value, mut shift) = (0, 0);
        loop {
            value |= self.fixed(width - 1)?.checked_shl(shift)?;
            shift += width as u32 - 1;
            if self.fixed(1)? == 0 {
                return Some(value);
            }
        }
    }

    fn skip_abbreviation(&mut self) -> Option<()> {
        /// The encodings that are followed by a width: fixed and variable.
        const WITH_WIDTH: [u64; 2] = [1, 2];
        for _ in 0..self.variable(5)? {
            let is_literal = self.fixed(1)? == 1;
            if is_literal {
                self.variable(8)?;
            } else if WITH_WIDTH.contains(&self.fixed(3)?) {
                self.variable(5)?;
            }
        }
        Some(())
    }
}

//! Copies and fills of a few aligned words, as `ldm` and `stm`.
//!
//! ```text
//! CopyMemory %to, %from, 28     =>     ldm r1!, {r2, r3, ip, lr}
//!                                      stm r0!, {r2, r3, ip, lr}
//!                                      ldm r1, {r2, r3, ip}
//!                                      stm r0, {r2, r3, ip}
//! ```
//!
//! These instructions take their registers in ascending order, which the allocator knows nothing of. But the order does
//! not matter to a copy, so all of it is one pseudo-instruction with some temporaries, and is expanded afterwards.

use firth_irgraph::{Node, Op};

use super::Selector;
use super::output::{Operands, read};
use crate::arm32::code::{BlockMove, BlockSource, Code};
use crate::arm32::inst::Reg;
use crate::machine::{Class, Effect, Operand, RegisterSet, Role};

/// Fewer words are as well moved by `ldrd` and `strd`, which take an offset.
pub(in crate::arm32) const MIN_BLOCK_BYTES: u64 = 12;
/// More would take much more code than a call of the library does.
const MAX_BLOCK_BYTES: u32 = 64;
/// The words that one instruction moves. With the two addresses, that takes all the caller-saved registers.
const MAX_TEMPORARIES: u32 = 4;

impl Selector<'_> {
    /// Selects a `CopyMemory` or a `FillMemory`.
    pub(super) fn select_bulk_access(&mut self, node: Node) {
        if !(self.optimise && self.try_block_move(node)) {
            self.select_library_call(node);
        }
    }

    fn try_block_move(&mut self, node: Node) -> bool {
        let graph = self.graph;
        let (Op::CopyMemory(access) | Op::FillMemory(access)) = *graph.op(node) else { return false };
        let [_memory, destination, content, size] = graph.operands(node);
        let fits =
            |&bytes: &u32| (MIN_BLOCK_BYTES as u32..=MAX_BLOCK_BYTES).contains(&bytes) && bytes % 4 == 0;
        let Some(bytes) = self.immediate(size).filter(fits) else { return false };
        if access.align.bytes() < 4 || access.volatile || access.may_overlap {
            return false;
        }
        let words = bytes / 4;
        let is_stepped = words > MAX_TEMPORARIES;

        let mut operands = Operands::new();
        let source = match (graph.op(node), graph.as_i64(content)) {
            (Op::CopyMemory(_), _) => {
                BlockSource::Address(self.block_address(content, is_stepped, &mut operands))
            }
            (_, Some(byte)) => BlockSource::Word(u32::from_ne_bytes([byte as u8; 4])),
            (_, None) => return false,
        };
        let destination = self.block_address(destination, is_stepped, &mut operands);
        let temporaries: Vec<Reg> =
            (0..words.min(MAX_TEMPORARIES)).map(|_| self.new_reg(Class::Integer)).collect();
        operands.extend(temporaries.iter().map(|&reg| Operand::new(reg.value(), Role::EarlyDef)));
        let code = Code::BlockMove(Box::new(BlockMove { destination, source, words, temporaries }));
        self.emit_code(code, &operands, Effect::Writes, RegisterSet::default());
        true
    }

    /// The register for one of the addresses. One that is stepped is a copy.
    fn block_address(&mut self, address: Node, is_stepped: bool, operands: &mut Operands) -> Reg {
        let original = self.reg(address);
        operands.push(read(original));
        if !is_stepped {
            return original;
        }
        let stepped = self.new_reg(Class::Integer);
        operands.push(Operand::new(stepped.value(), Role::Update));
        stepped
    }
}

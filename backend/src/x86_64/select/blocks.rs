//! Copies and fills of a small constant size, 16 bytes at a time.
//!
//! The last piece ends where the block does, and so may overlap the one before it. That takes no second size of access:
//!
//! ```text
//! CopyMemory %to, %from, 28     =>     movups (%rsi), %xmm0
//!                                      movups %xmm0, (%rdi)
//!                                      movups 12(%rsi), %xmm0
//!                                      movups %xmm0, 12(%rdi)
//! ```

use firth_irgraph::{BulkAccess, Node, Op as NodeOp};

use super::Selector;
use super::constants::Constant;
use super::memory::load_integer;
use crate::x86_64::abi::XMM_BYTES;
use crate::x86_64::inst::{Address, Inst, Literal, Reg, Size};

/// The lowerings expand a smaller block themselves.
pub(in crate::x86_64) const MIN_BLOCK_BYTES: u64 = XMM_BYTES as u64;
/// More would take much more code than a call of the library does.
pub(super) const MAX_BLOCK_BYTES: u32 = 128;

/// The offsets of the pieces of a block, which has room for one.
fn offsets(size: u32, piece: u32) -> impl Iterator<Item = i32> + Clone {
    (0..size).step_by(piece as usize).map(move |offset| offset.min(size - piece) as i32)
}

impl Selector<'_> {
    /// Selects a `CopyMemory` or a `FillMemory`.
    pub(super) fn select_bulk_access(&mut self, node: Node, access: BulkAccess) {
        let graph = self.graph;
        let [_memory, destination, content, size] = graph.operands(node);
        let is_small = |size: &i64| (MIN_BLOCK_BYTES as i64..=MAX_BLOCK_BYTES.into()).contains(size);
        let size =
            graph.as_i64(size).filter(is_small).filter(|_| !access.volatile && !self.attributes.strict_align);
        match (size, graph.op(node), graph.as_i64(content)) {
            (Some(size), NodeOp::CopyMemory(_), _) => {
                let [to, from] = [destination, content].map(|pointer| self.address(pointer));
                self.copy_block(to, from, size as u32, access.may_overlap);
            }
            (Some(size), _, Some(byte)) => {
                let to = self.address(destination);
                let pattern = self.constant(Constant::Float(Literal { content: [byte as u8; 16], size: 16 }));
                for offset in offsets(size as u32, XMM_BYTES) {
                    self.emit(Inst::move_float(16, to.plus(offset), pattern));
                }
            }
            _ => self.select_as_routine(node, self.library_function(node)),
        }
    }

    /// Copies exactly so many bytes. If the two places may overlap, all is read before anything is written.
    pub(super) fn copy_block(&mut self, to: Address, from: Address, size: u32, may_overlap: bool) {
        let Some(largest) = size.checked_ilog2() else { return };
        let piece = XMM_BYTES.min(1 << largest);
        let mut loaded = Vec::new();
        for offset in offsets(size, piece) {
            loaded.push((offset, self.load_piece(from.plus(offset), piece)));
            if !may_overlap {
                self.store_pieces(to, &mut loaded, piece);
            }
        }
        self.store_pieces(to, &mut loaded, piece);
    }

    fn load_piece(&mut self, address: Address, bytes: u32) -> Reg {
        match Size::of_bits(8 * bytes as u16) {
            Some(size) => self.emit_word(|word| load_integer(size, word, address)),
            None => self.emit_float(|float| Inst::move_float(16, float, address)),
        }
    }

    fn store_pieces(&mut self, to: Address, loaded: &mut Vec<(i32, Reg)>, bytes: u32) {
        for (offset, reg) in loaded.drain(..) {
            self.emit(match Size::of_bits(8 * bytes as u16) {
                Some(size) => Inst::mov(size, to.plus(offset), reg),
                None => Inst::move_float(16, to.plus(offset), reg),
            });
        }
    }
}

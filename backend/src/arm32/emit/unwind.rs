//! Unwinding instructions of the ARM exception-handling ABI (EHABI), from a prologue's frame notes.
//!
//! Each function has an entry in `.ARM.exidx`. Up to three bytes of instructions fit in the entry itself;
//! more go to `.ARM.extab`. The instructions are those that the GNU assembler derives from `.save`, `.vsave`,
//! `.pad` and `.setfp`, which are not always the shortest.

use smallvec::SmallVec;

use super::FrameNote;
use crate::arm32::inst::{Reg, RegList};

const FINISH: u8 = 0xb0;

/// How to unwind through a function.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Unwind {
    /// No exception passes through it.
    Never,
    /// The second word of its index entry, for personality routine 0.
    Inline(u32),
    /// Its words in `.ARM.extab`, for personality routine 1.
    Table(Vec<u32>),
    /// Its words in `.ARM.extab` between the address of its own personality routine and its LSDA.
    Handled(Vec<u32>),
}

impl Unwind {
    pub(super) fn new(prologue: &[FrameNote]) -> Self {
        let instructions = instructions(prologue);
        if instructions.len() <= 3 {
            return Self::Inline(pack(&[0x80], &instructions)[0]);
        }
        let further_words = (instructions.len() - 2).div_ceil(4) as u8;
        let mut words = pack(&[0x81, further_words], &instructions);
        // The list of handler descriptors is empty.
        words.push(0);
        Self::Table(words)
    }

    pub(super) fn handled(prologue: &[FrameNote]) -> Self {
        let instructions = instructions(prologue);
        let further_words = instructions.len().saturating_sub(3).div_ceil(4) as u8;
        Self::Handled(pack(&[further_words], &instructions))
    }

    /// The standard routine that interprets the entry, which the linker must be told to bring in.
    pub(super) fn personality(&self) -> Option<&'static str> {
        match self {
            Self::Never | Self::Handled(_) => None,
            Self::Inline(_) => Some("__aeabi_unwind_cpp_pr0"),
            Self::Table(_) => Some("__aeabi_unwind_cpp_pr1"),
        }
    }
}

/// A header and instructions as words, each read from its top byte down.
fn pack(header: &[u8], instructions: &[u8]) -> Vec<u32> {
    let mut bytes = [header, instructions].concat();
    bytes.resize(bytes.len().next_multiple_of(4), FINISH);
    bytes.as_chunks().0.iter().map(|&word| u32::from_be_bytes(word)).collect()
}

/// The instructions that undo the prologue, in the order in which they run.
fn instructions(prologue: &[FrameNote]) -> SmallVec<[u8; 16]> {
    let mut undo = Undo::default();
    // How far `sp` is below its value on entry, and how much of that no instruction undoes yet.
    let (mut depth, mut pending) = (0, 0);
    let mut frame_pointer = None;
    for &note in prologue {
        match note {
            FrameNote::SaveCore(regs) => {
                undo.raise_sp(std::mem::take(&mut pending));
                undo.pop_core(regs);
                depth += 4 * i64::from(regs.0.count_ones());
            }
            FrameNote::SaveFloat { first, count } => {
                undo.raise_sp(std::mem::take(&mut pending));
                undo.prepend(&[0xc9, first << 4 | (count - 1)]);
                depth += 8 * i64::from(count);
            }
            FrameNote::Allocate(bytes) => {
                (depth, pending) = (depth + i64::from(bytes), pending + i64::from(bytes))
            }
            FrameNote::SetFramePointer { reg, offset } => {
                frame_pointer = Some((reg, depth - i64::from(offset)))
            }
        }
    }
    match frame_pointer {
        None => undo.raise_sp(pending),
        Some((reg, its_depth)) => {
            undo.raise_sp(pending + its_depth - depth);
            undo.prepend(&[0x90 | reg.number() as u8]);
        }
    }
    undo.0
}

/// Instructions, built from the last to the first.
#[derive(Default)]
struct Undo(SmallVec<[u8; 16]>);

impl Undo {
    fn prepend(&mut self, instruction: &[u8]) {
        self.0.insert_from_slice(0, instruction);
    }

    fn pop_core(&mut self, regs: RegList) {
        let (arguments, from_r4) = (regs.0 & 0xf, regs.0 >> 4);
        let run = from_r4.trailing_ones().min(8);
        let beyond_run = from_r4 >> run << run << 4;
        if run > 0 && beyond_run & !(1 << Reg::LR.0) == 0 {
            self.prepend(&[0xa0 | u8::from(regs.contains(Reg::LR)) << 3 | (run - 1) as u8]);
        } else if from_r4 != 0 {
            self.prepend(&(0x8000 | from_r4).to_be_bytes());
        }
        if arguments != 0 {
            self.prepend(&[0xb1, arguments as u8]);
        }
    }

    fn raise_sp(&mut self, bytes: i64) {
        let mut words = bytes.unsigned_abs() / 4;
        if bytes > 0x200 {
            let (mut instruction, mut rest) = (vec![0xb2], words - 0x81);
            while rest >= 0x80 {
                instruction.push(rest as u8 | 0x80);
                rest >>= 7;
            }
            instruction.push(rest as u8);
            return self.prepend(&instruction);
        }
        let direction = if bytes < 0 { 0x40 } else { 0 };
        while words > 0 {
            let step = words.min(0x40);
            self.prepend(&[direction | (step - 1) as u8]);
            words -= step;
        }
    }
}

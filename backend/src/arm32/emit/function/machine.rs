//! A function as machine code. References to labels are patched at the end.

use firth_irgraph::CustomOp;

use super::Sink;
use super::pool::Literal;
use crate::arm32::inst::{Address, Condition, Custom, Inst, Kind, Label, Precision, Reg, Width};
use crate::object::Code;

/// How a word depends on a label.
enum Patch {
    Branch,
    Load(Condition, Option<Precision>, Reg),
    /// Adds the label's offset.
    Add,
    /// Subtracts `pc` as the instruction at the label reads it.
    SubtractPc,
}

pub(super) struct Machine {
    words: Vec<u32>,
    labels: Vec<Option<u32>>,
    /// The offset of each word to be patched.
    patches: Vec<(u32, Label, Patch)>,
}

impl Machine {
    pub(super) fn new(items: usize) -> Self {
        // About one item in four is a label, and one in four refers to one.
        let (labels, patches) = (Vec::with_capacity(items / 3), Vec::with_capacity(items / 3));
        Self { words: Vec::with_capacity(items), labels, patches }
    }

    fn offset(&self) -> u32 {
        4 * self.words.len() as u32
    }

    fn offset_of(&self, label: Label) -> u32 {
        self.labels
            .get(label.0 as usize)
            .copied()
            .flatten()
            .unwrap_or_else(|| panic!("{label} is not defined"))
    }

    fn refer(&mut self, word: u32, label: Label, patch: Patch) {
        self.patches.push((self.offset(), label, patch));
        self.words.push(word);
    }
}

impl Sink for Machine {
    fn label(&mut self, label: Label) {
        self.labels.resize(self.labels.len().max(label.0 as usize + 1), None);
        let offset = self.offset();
        assert!(self.labels[label.0 as usize].replace(offset).is_none(), "{label} is defined twice");
    }

    fn inst(&mut self, inst: &Inst) {
        match inst.kind {
            Kind::Branch { target } => self.refer(inst.encode(), target, Patch::Branch),
            _ => self.words.push(inst.encode()),
        }
    }

    fn custom(&mut self, custom: Custom, operations: &[CustomOp]) {
        self.words.push(custom.encode(operations));
    }

    fn load(&mut self, cond: Condition, precision: Option<Precision>, rd: Reg, literal: Label) {
        self.refer(0, literal, Patch::Load(cond, precision, rd));
    }

    fn literal(&mut self, literal: Literal) {
        // The pool may have come between a load and its anchor, so an anchor too can lie ahead.
        match literal {
            Literal::Word(bits) | Literal::Single(bits) => self.words.push(bits),
            Literal::Double(bits) => self.words.extend([bits as u32, (bits >> 32) as u32]),
            Literal::Distance { target, anchor } => {
                self.patches.push((self.offset(), target, Patch::Add));
                self.refer(0, anchor, Patch::SubtractPc);
            }
            Literal::Symbol { addend, anchor, .. } => {
                self.refer(self.offset().wrapping_add_signed(addend), anchor, Patch::SubtractPc);
            }
        }
    }

    fn finish(mut self) -> Code {
        for (offset, label, patch) in std::mem::take(&mut self.patches) {
            let target = self.offset_of(label);
            let (word, from_pc) =
                (&mut self.words[offset as usize / 4], target.wrapping_sub(offset + 8) as i32);
            *word = match patch {
                Patch::Branch => Inst::retarget(*word, from_pc).expect("far branches are relaxed"),
                Patch::Load(cond, None, rt) => {
                    Kind::Load { width: Width::Word, rt, address: Address::at(Reg::PC, from_pc) }
                        .when(cond)
                        .encode()
                }
                Patch::Load(cond, Some(precision), rt) => {
                    Kind::FloatLoad { precision, rt, base: Reg::PC, offset: from_pc }.when(cond).encode()
                }
                Patch::Add => word.wrapping_add(target),
                Patch::SubtractPc => word.wrapping_sub(target + 8),
            };
        }
        Code::machine(self.words.into_iter().map(u32::to_le_bytes).collect::<Vec<_>>().into_flattened())
    }
}

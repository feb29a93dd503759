//! A function's body as GNU assembly.

use firth_irgraph::{CustomOp, Declarations, Entity, Name};

use super::Sink;
use super::pool::Literal;
use crate::arm32::emit::FrameNote;
use crate::arm32::inst::{Condition, Custom, Inst, Kind, Label, Precision, Reg, Sym, Via};
use crate::object::Code;
use crate::object::debug::Event;
use crate::object::names::{is_plain, is_weak, label_name, linkage, put, symbol_name};

pub(super) struct Text<'a> {
    declarations: &'a Declarations,
    function: Entity,
    /// Whether frame notes are wanted.
    unwinds: bool,
    out: Code,
    /// For a listing: where the text of each item begins.
    item_starts: Option<&'a mut Vec<usize>>,
}

impl<'a> Text<'a> {
    pub(super) fn new(declarations: &'a Declarations, function: Entity, unwinds: bool) -> Self {
        Self { declarations, function, unwinds, out: Code::default(), item_starts: None }
    }

    /// Text for people to read, without the directives for unwinding and debugging.
    pub(super) fn for_listing(
        declarations: &'a Declarations,
        function: Entity,
        item_starts: &'a mut Vec<usize>,
    ) -> Self {
        Self { item_starts: Some(item_starts), ..Self::new(declarations, function, false) }
    }

    fn put_symbol(&mut self, symbol: Sym) {
        self.out.put_symbol(self.declarations, symbol);
    }

    fn call(&mut self, mnemonic: &str, cond: Condition, callee: Sym) {
        put!(&mut self.out, "\t{mnemonic}{} ", cond.suffix());
        self.put_symbol(callee);
        self.out.extend(b"\n");
    }

    fn symbol_literal(&mut self, via: Via, symbol: Sym, addend: i32, anchor: Label) {
        let (anchor, bias) = (label_name(self.function, anchor), i64::from(addend) - 8);
        if via == Via::Pc && is_weak(linkage(self.declarations, symbol)) {
            // Left to itself, the assembler would bind a weak symbol in the same section for good.
            self.out.extend(b"\t.reloc ., R_ARM_REL32, ");
            self.put_symbol(symbol);
            put!(&mut self.out, "\n\t.4byte .-{anchor}{bias:+}\n");
        } else if via == Via::Pc {
            self.out.extend(b"\t.4byte ");
            self.put_symbol(symbol);
            put!(&mut self.out, "-{anchor}{bias:+}\n");
        } else if is_plain(&symbol_name(self.declarations, symbol)) {
            self.out.extend(b"\t.word ");
            self.put_symbol(symbol);
            put!(&mut self.out, "{}+(.-{anchor}{bias:+})\n", via.operator());
        } else {
            // Only `.word` knows the operators, and it misreads quoted names, so it gets a stand-in.
            put!(&mut self.out, "\t.weakref {anchor}_symbol, ");
            self.put_symbol(symbol);
            put!(&mut self.out, "\n\t.word {anchor}_symbol{}+(.-{anchor}{bias:+})\n", via.operator());
        }
    }
}

impl Sink for Text<'_> {
    fn begin_item(&mut self) {
        if let Some(starts) = &mut self.item_starts {
            starts.push(self.out.bytes.len());
        }
    }

    fn label(&mut self, label: Label) {
        put!(&mut self.out, "{}:\n", label_name(self.function, label));
    }

    fn inst(&mut self, inst: &Inst) {
        match inst.kind {
            Kind::Branch { target } => {
                put!(&mut self.out, "\tb{} {}\n", inst.cond.suffix(), label_name(self.function, target));
            }
            Kind::Call { callee } => self.call("bl", inst.cond, callee),
            Kind::TailCall { callee } => self.call("b", inst.cond, callee),
            _ => put!(&mut self.out, "\t{inst}\n"),
        }
    }

    fn custom(&mut self, custom: Custom, operations: &[CustomOp]) {
        put!(&mut self.out, "\t{}\n", custom.text(operations));
    }

    fn load(&mut self, cond: Condition, precision: Option<Precision>, rd: Reg, literal: Label) {
        let (cond, literal) = (cond.suffix(), label_name(self.function, literal));
        match precision {
            None => put!(&mut self.out, "\tldr{cond} {rd}, {literal}\n"),
            Some(precision) => put!(&mut self.out, "\tvldr{cond} {}, {literal}\n", precision.view(rd)),
        }
    }

    fn literal(&mut self, literal: Literal) {
        match literal {
            Literal::Word(bits) => put!(&mut self.out, "\t.4byte {bits:#x}\n"),
            Literal::Single(bits) => put!(&mut self.out, "\t.4byte {bits:#x} @ {:?}\n", f32::from_bits(bits)),
            Literal::Double(bits) => put!(&mut self.out, "\t.8byte {bits:#x} @ {:?}\n", f64::from_bits(bits)),
            Literal::Distance { target, anchor } => {
                let [target, anchor] = [target, anchor].map(|label| label_name(self.function, label));
                put!(&mut self.out, "\t.4byte {target}-{anchor}-8\n");
            }
            Literal::Symbol { via, symbol, addend, anchor } => {
                self.symbol_literal(via, symbol, addend, anchor)
            }
        }
    }

    fn symbol_label(&mut self, number: u32) {
        self.put_symbol(Sym::Label(self.function, number));
        self.out.extend(b":\n");
    }

    fn event(&mut self, event: Event) {
        if self.item_starts.is_none() {
            put!(&mut self.out, "\t{event}\n");
        }
    }

    fn assembly(&mut self, text: &Name) {
        self.out.put_inline_assembly(text);
    }

    fn frame(&mut self, note: FrameNote) {
        match note {
            _ if !self.unwinds => {}
            FrameNote::SaveCore(regs) => put!(&mut self.out, "\t.save {regs}\n"),
            FrameNote::SaveFloat { first, count } => {
                put!(&mut self.out, "\t.vsave {}\n", Reg::doubles(first, count))
            }
            FrameNote::Allocate(bytes) => put!(&mut self.out, "\t.pad #{bytes}\n"),
            FrameNote::SetFramePointer { reg, offset } => {
                put!(&mut self.out, "\t.setfp {reg}, sp, #{offset}\n")
            }
        }
    }

    fn finish(self) -> Code {
        self.out
    }
}

//! A function's body as GNU assembly.

use std::io::{self, Write};

use firth_irgraph::{CustomOp, Declarations, Entity};

use super::assembler::{LOOP_ALIGN, NOPS};
use super::pool::{PADDING, Pool};
use super::{Events, custom_bytes, custom_parts};
use crate::object::names::{canonical, label_name, linkage, put};
use crate::object::{Code, Label, Sym};
use crate::x86_64::code::{FunctionCode, Item, Note};
use crate::x86_64::inst::{Inst, Literal, Names, Op};

/// The text of a function. `starts` gets the place where that of each item begins.
pub(super) fn print(
    declarations: &Declarations,
    code: &FunctionCode,
    mut events: Events,
    mut starts: Option<&mut Vec<usize>>,
) -> Code {
    let mut text =
        Text { declarations, function: code.function, out: Code::default(), pool: Pool::default() };
    for item in &code.items {
        if let Some(starts) = &mut starts {
            starts.push(text.out.bytes.len());
        }
        if let Some(event) = events.before(item) {
            put!(&mut text, "\t{event}\n");
        }
        text.item(item, code);
    }
    text.append_pool(code);
    text.out
}

struct Text<'a> {
    declarations: &'a Declarations,
    function: Entity,
    out: Code,
    pool: Pool,
}

impl Text<'_> {
    fn item(&mut self, item: &Item, code: &FunctionCode) {
        match *item {
            Item::Inst(ref inst) => {
                put!(self, "\t");
                match inst.op {
                    Op::Custom(position) => self.custom(inst, &code.operations[position as usize]),
                    _ => inst.print(self),
                }
                put!(self, "\n");
            }
            Item::Label(label) => {
                self.label(label);
                put!(self, ":\n");
            }
            Item::SymbolLabel(number) => {
                self.symbol(Sym::Label(self.function, number));
                put!(self, ":\n");
            }
            Item::Assembly(ref text) if !text.as_bytes().is_empty() => self.out.put_inline_assembly(text),
            Item::Frame(Note::Loop) => put!(self, "\t.balign {LOOP_ALIGN}, , {}\n", NOPS.len() - 1),
            _ => {}
        }
    }

    /// Without a template, the line has the machine code and a comment that says what it is.
    fn custom(&mut self, inst: &Inst, operation: &CustomOp) {
        let (instruction, regs) = custom_parts(inst, operation);
        let names: Vec<String> = regs.iter().map(|reg| format!("%{reg}")).collect();
        if !instruction.template.is_empty() {
            return put!(self, "{}", instruction.text(&names));
        }
        let bytes: Vec<String> =
            custom_bytes(inst, operation).iter().map(|byte| format!("{byte:#04x}")).collect();
        put!(self, ".byte {} # {} {}", bytes.join(", "), operation.name(), names.join(", "));
    }

    fn append_pool(&mut self, code: &FunctionCode) {
        let Some(align) = self.pool.align() else { return };
        put!(self, "\t.balign {align}, {PADDING:#x}\n");
        for (literal, _) in self.pool.literals() {
            self.literal(literal);
            let bits = u128::from_le_bytes(literal.content);
            match literal.size {
                4 => put!(self, ":\n\t.4byte {bits:#x} # {:?}\n", f32::from_bits(bits as u32)),
                8 => put!(self, ":\n\t.8byte {bits:#x} # {:?}\n", f64::from_bits(bits as u64)),
                _ => put!(self, ":\n\t.octa {bits:#x}\n"),
            }
        }
        for position in self.pool.tables.clone() {
            self.table(position);
            put!(self, ":\n");
            for &target in &code.jump_tables[position as usize].targets {
                put!(self, "\t.4byte ");
                self.label(target);
                put!(self, "-");
                self.table(position);
                put!(self, "\n");
            }
        }
    }
}

impl Write for Text<'_> {
    fn write(&mut self, text: &[u8]) -> io::Result<usize> {
        self.out.write(text)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Names for Text<'_> {
    fn symbol(&mut self, symbol: Sym) {
        self.out.put_symbol(self.declarations, canonical(self.declarations, symbol));
    }

    fn function(&mut self, symbol: Sym) {
        self.symbol(symbol);
        if !linkage(self.declarations, symbol).is_local() {
            put!(self, "@PLT");
        }
    }

    fn label(&mut self, label: Label) {
        put!(&mut self.out, "{}", label_name(self.function, label));
    }

    fn literal(&mut self, literal: Literal) {
        let number = self.pool.literal(literal);
        put!(&mut self.out, ".L{}_literal{number}", self.function.index());
    }

    fn table(&mut self, position: u32) {
        self.pool.add_table(position);
        put!(&mut self.out, ".L{}_table{position}", self.function.index());
    }
}

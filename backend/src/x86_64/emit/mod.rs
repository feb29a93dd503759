//! From finished instructions to this target's part of a file.
//!
//! [`assemble`] turns one function into machine code, and for assembly also into text. It needs no other function, so
//! they can go through it in parallel. [`write()`] hands the results to the [object writer](crate::object).
//!
//! A function's float constants and jump tables follow its code. So they are dropped with it, and need no relocation.

mod assembler;
mod elf;
mod inline;
mod pool;
#[cfg(test)]
mod tests;
mod text;

use firth_irgraph::{CustomInstruction, CustomOp, Declarations, Location, Target};

pub(super) use self::elf::write;
use super::code::{FunctionCode, Item, Note};
use super::inst::{Inst, Operand, Reg};
use crate::Listing;
use crate::code::listing;
use crate::object::debug::Event;
use crate::object::lsda::Dialect;
use crate::object::{Code, Format, FunctionBody, Unwritable};

/// How personality routines read an LSDA under the Itanium C++ ABI.
const LSDA_DIALECT: Dialect = Dialect { filters_hold_references: false, references_are_addresses: false };

pub(super) fn assemble(
    declarations: &Declarations,
    code: &FunctionCode,
    format: Format,
) -> Result<FunctionBody, Unwritable> {
    let function = code.function;
    let is_unread =
        |item: &Item| matches!(item, Item::Assembly(text) if inline::assemble(text.as_bytes()).is_none());
    let needs_assembler = code.items.iter().any(is_unread);
    if needs_assembler && format == Format::Object {
        return Err(Unwritable::InlineAssembly(declarations.name(function).clone()));
    }
    let attributes = declarations.entity(function).as_function().expect("only a function has code");
    let has_landing_pads = code.personality(declarations).is_some();
    let location = code.location(declarations);
    let unwinds = !attributes.no_unwind || attributes.unwind_table || has_landing_pads || location.is_some();

    let (bytes, marks) = assembler::assemble(declarations, code, Events::new(location, unwinds))?;
    // The size of such inline assembly is not known, and the assembler may pad a loop otherwise.
    let max_bytes = if needs_assembler { u64::MAX } else { 2 * marks.size };
    let lsda = code.lsda(declarations, LSDA_DIALECT, max_bytes);
    let assembled = match format {
        Format::Object => Code::machine(bytes),
        Format::Assembly => text::print(declarations, code, Events::new(location, unwinds), None),
    };
    Ok(FunctionBody { function, format, code: assembled, marks, lsda, implied_routine: None })
}

/// The text that [`assemble`] gives, without the directives for unwinding and debugging, as a listing.
pub(super) fn list(declarations: &Declarations, code: &FunctionCode) -> Listing {
    let mut starts = Vec::new();
    let text = text::print(declarations, code, Events::new(None, false), Some(&mut starts));
    listing(declarations, code, &text.bytes, starts)
}

/// Finds what the debugger and the unwinder are to be told before each item.
struct Events {
    /// Where the function is declared, if it has source locations.
    declared: Option<Location>,
    unwinds: bool,
    location: Option<Location>,
    told_location: Option<Location>,
}

impl Events {
    fn new(declared: Option<Location>, unwinds: bool) -> Self {
        Self { declared, unwinds, location: declared, told_location: None }
    }

    /// A line waits for an instruction, so that none describes no code.
    #[inline]
    fn before(&mut self, item: &Item) -> Option<Event> {
        match *item {
            Item::Frame(Note::Frame(event)) if self.unwinds => Some(event),
            Item::Origin(origin) if self.declared.is_some() => {
                self.location = origin.location.or(self.location);
                None
            }
            Item::Inst(_) | Item::Assembly(_) if self.location != self.told_location => {
                self.told_location = self.location;
                self.location.map(Event::Line)
            }
            _ => None,
        }
    }
}

/// A user's instruction, with the register of its result and then that of each operand.
fn custom_parts<'a>(inst: &Inst, operation: &'a CustomOp) -> (&'a CustomInstruction, Vec<Reg>) {
    let Operand::Several(inputs) = inst.source else {
        unreachable!("a user's instruction lists its operands")
    };
    let regs = inst.destination.as_reg().into_iter().chain(inputs.into_iter().flatten()).collect();
    (operation.instruction(Target::X86_64).expect("selection has found it"), regs)
}

/// Its machine code. The encoding gives the bytes in the order in which they lie in memory.
fn custom_bytes(inst: &Inst, operation: &CustomOp) -> Vec<u8> {
    let (instruction, regs) = custom_parts(inst, operation);
    let numbers: Vec<u32> = regs.iter().map(|reg| reg.number().into()).collect();
    instruction.encode(&numbers).to_be_bytes()[8 - instruction.width() / 8..].to_vec()
}

//! One function, from items to text or machine code.
//!
//! `layout` walks the items once. It expands pseudo-instructions, places literal pools and relaxes branches,
//! and hands the result to a [`Sink`]: `text` or `machine`.

mod layout;
mod machine;
mod pool;
mod reach;
mod text;

use firth_irgraph::{CustomOp, Declarations, InlineAssembly, Name};

use self::layout::Layout;
use self::pool::Literal;
use super::ehabi::LSDA_DIALECT;
use super::unwind::Unwind;
use super::{FrameNote, FunctionCode, Item};
use crate::Listing;
use crate::arm32::inst::{Condition, Custom, Inst, Kind, Label, Precision, Reg};
use crate::code::listing;
use crate::object::debug::Event;
use crate::object::{Code, Format, FunctionBody, Unwritable};

/// How far `b` and `bl` can go in either direction, with a little to spare.
pub(super) const BRANCH_REACH: u64 = (1 << 25) - 16;

/// A function as text or machine code, ready for [`write()`](super::write()).
#[derive(Debug)]
pub(crate) struct AssembledFunction {
    pub(super) body: FunctionBody,
    pub(super) unwind: Unwind,
    /// It has an `sdiv` or `udiv`.
    pub(super) divides: bool,
}

/// Takes a function's real instructions and literals, in their final order.
trait Sink {
    fn begin_item(&mut self) {}
    fn label(&mut self, label: Label);
    fn inst(&mut self, inst: &Inst);
    fn custom(&mut self, custom: Custom, operations: &[CustomOp]);
    /// A load of the literal at the label: `vldr` if there is a precision, otherwise `ldr`.
    fn load(&mut self, cond: Condition, precision: Option<Precision>, rd: Reg, literal: Label);
    fn literal(&mut self, literal: Literal);
    fn symbol_label(&mut self, _number: u32) {}
    fn event(&mut self, _event: Event) {}
    fn assembly(&mut self, _text: &Name) {}
    fn frame(&mut self, _note: FrameNote) {}
    fn finish(self) -> Code;
}

/// Lays out a function, and turns it into text or machine code.
///
/// Panics if the code is not finished: if it has virtual registers, operands out of range or missing labels.
pub(crate) fn assemble(
    declarations: &Declarations,
    code: FunctionCode,
    format: Format,
) -> Result<AssembledFunction, Unwritable> {
    assemble_within(declarations, code, format, BRANCH_REACH)
}

/// As [`assemble`], as if branches went only so far.
pub(super) fn assemble_within(
    declarations: &Declarations,
    code: FunctionCode,
    format: Format,
    reach: u64,
) -> Result<AssembledFunction, Unwritable> {
    let function = code.function;
    let mut prologue = Vec::new();
    let mut divides = false;
    for item in &code.items {
        match item {
            Item::Inst(Inst { kind: Kind::Div { .. }, .. }) => divides = true,
            Item::Frame(note) => prologue.push(*note),
            Item::Assembly(text) if format == Format::Object && InlineAssembly::has_code(text.as_bytes()) => {
                return Err(Unwritable::InlineAssembly(declarations.name(function).clone()));
            }
            _ => {}
        }
    }
    let attributes = declarations.entity(function).as_function();
    let unwind = if code.personality(declarations).is_some() {
        Unwind::handled(&prologue)
    } else if attributes.is_some_and(|function| function.no_unwind && !function.unwind_table) {
        Unwind::Never
    } else {
        Unwind::new(&prologue)
    };
    let unwinds = unwind != Unwind::Never;
    let (assembled, marks) = match format {
        Format::Assembly => {
            Layout::run(declarations, &code, reach, text::Text::new(declarations, function, unwinds))
        }
        Format::Object => Layout::run(declarations, &code, reach, machine::Machine::new(code.items.len())),
    }?;
    // The size of inline assembly is only an estimate.
    let has_assembly = code.items.iter().any(|item| matches!(item, Item::Assembly(_)));
    let max_bytes = if has_assembly { u64::MAX } else { marks.size };
    let lsda = code.lsda(declarations, LSDA_DIALECT, max_bytes);
    let body = FunctionBody {
        function,
        format,
        code: assembled,
        marks,
        lsda,
        implied_routine: unwind.personality(),
    };
    Ok(AssembledFunction { body, unwind, divides })
}

/// The text that [`assemble`] gives, as a listing.
pub(crate) fn list(declarations: &Declarations, code: &FunctionCode) -> Result<Listing, Unwritable> {
    let mut starts = Vec::new();
    let sink = text::Text::for_listing(declarations, code.function, &mut starts);
    let (text, _) = Layout::run(declarations, code, BRANCH_REACH, sink)?;
    Ok(listing(declarations, code, &text.bytes, starts))
}

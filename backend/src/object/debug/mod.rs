//! Debug information: DWARF 4 line tables, frame information, and an entry for each function.
//!
//! A back end notes the [`Event`]s in a function as it lays that out. For an object, `dwarf` encodes them. In
//! assembly they are `.loc` and `.cfi` directives, since only the assembler knows the size of inline assembly,
//! and `dwarf` makes just the unit that refers to them. `output` puts the result in either kind of file.

mod dwarf;
mod output;

use std::fmt;

use firth_irgraph::Location;
use gimli::Register;
use gimli::write::CallFrameInstruction;

pub(super) use self::dwarf::common_frame;
pub(super) use self::output::{
    add_sections, print_function_end, print_function_start, print_header, print_sections,
};

/// What is known of a function that has source locations.
#[derive(Debug)]
pub(crate) struct Description {
    /// Where it is declared, or else where its code starts.
    pub(crate) location: Location,
    /// Each event, with its offset in the function.
    pub(crate) events: Vec<(u32, Event)>,
}

/// Something that holds from one instruction on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Event {
    Line(Location),
    /// The canonical frame address (CFA), which is the caller's stack pointer, is so many bytes above this register.
    FrameBase(Register, i32),
    /// The same, above the register that it was found from so far.
    FrameOffset(i32),
    /// The caller's value of this register is at this offset from the CFA.
    Saved(Register, i32),
    /// It is in the register itself.
    Restored(Register),
}

impl Event {
    /// What it is in call frame information, unless it is a line.
    pub(super) fn instruction(self) -> Option<CallFrameInstruction> {
        match self {
            Self::Line(_) => None,
            Self::FrameBase(register, bytes) => Some(CallFrameInstruction::Cfa(register, bytes)),
            Self::FrameOffset(bytes) => Some(CallFrameInstruction::CfaOffset(bytes)),
            Self::Saved(register, bytes) => Some(CallFrameInstruction::Offset(register, bytes)),
            Self::Restored(register) => Some(CallFrameInstruction::Restore(register)),
        }
    }
}

/// The assembler's directive.
impl fmt::Display for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Line(at) => write!(f, ".loc {} {} {}", at.file().index() + 1, at.line(), at.column()),
            Self::FrameBase(Register(number), offset) => write!(f, ".cfi_def_cfa {number}, {offset}"),
            Self::FrameOffset(offset) => write!(f, ".cfi_def_cfa_offset {offset}"),
            Self::Restored(Register(number)) => write!(f, ".cfi_restore {number}"),
            Self::Saved(Register(number), offset) => write!(f, ".cfi_offset {number}, {offset}"),
        }
    }
}

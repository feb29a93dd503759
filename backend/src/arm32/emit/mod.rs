//! From finished instructions to GNU assembly and ELF objects.

mod code;

pub use code::{FrameNote, FunctionCode, Item, JumpTable};

/// What kind of file to write.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// Text for the GNU assembler.
    Assembly,
    /// A relocatable ELF object.
    Object,
}

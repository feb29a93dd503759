//! Reads LLVM IR text into Firth graphs.

use firth_irgraph::{Program, ReadError};

/// How [`read`] builds graphs.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// Whether stack slots whose address is never taken become SSA values. They do by default.
    pub promote_slots: bool,
    /// Whether new nodes are folded and numbered. They are by default.
    pub fold: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self { promote_slots: true, fold: true }
    }
}

/// Reads one module of LLVM IR text. `file_name` is used in errors.
pub fn read(file_name: &str, text: &str, _options: &Options) -> Result<Program, ReadError> {
    Err(ReadError::new(file_name, text, 0..0, "LLVM IR cannot be read yet"))
}

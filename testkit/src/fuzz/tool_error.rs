//! The failure of a compiler, a linker or an emulator.

/// Why compiled code could not be run: a tool is missing or fails, or a temporary file cannot be written.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub struct ToolError(pub(super) firth_corpus::Error);

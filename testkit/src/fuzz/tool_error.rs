//! The failure of a compiler, a linker, an emulator or a generator.

/// Why a campaign could not go on: a tool is missing or fails, a temporary file cannot be written, or one of the
/// user's programs cannot be run.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub struct ToolError(pub(super) firth_corpus::Error);

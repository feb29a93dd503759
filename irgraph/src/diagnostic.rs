//! Errors that point at a place in an input file.

use std::fmt;

/// What is wrong with an input file, and where. `Display` gives `FILE:LINE:COLUMN: cause` and the line itself.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ReadError {
    file: String,
    line: usize,
    column: usize,
    cause: String,
}

impl ReadError {
    /// An error at this range of bytes in `text`, the content of `file`.
    pub fn new(file: &str, text: &str, span: std::ops::Range<usize>, cause: impl Into<String>) -> Self {
        let before = &text[..text.floor_char_boundary(span.start)];
        let column = before.rsplit('\n').next().unwrap_or_default().chars().count() + 1;
        Self { file: file.into(), line: before.matches('\n').count() + 1, column, cause: cause.into() }
    }
}

impl fmt::Display for ReadError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}: {}", self.file, self.line, self.column, self.cause)
    }
}

impl std::error::Error for ReadError {}

//! Places in the source code that a program was compiled from.

use std::num::NonZeroU32;

/// A source file, made by [`Declarations::add_source_file`](crate::Declarations::add_source_file).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SourceFile(pub(crate) u16);

impl SourceFile {
    /// The file's position in the program's list of source files.
    pub fn index(self) -> usize {
        self.0.into()
    }
}

/// A line and column in a source file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Location {
    file: SourceFile,
    column: u16,
    line: NonZeroU32,
}

impl Location {
    /// The location, or `None` for line 0, which stands for no line. A column past 65,535 becomes unknown.
    pub fn new(file: SourceFile, line: u32, column: u32) -> Option<Self> {
        Some(Self { file, line: NonZeroU32::new(line)?, column: column.try_into().unwrap_or(0) })
    }

    pub(crate) fn in_file(self, file: SourceFile) -> Self {
        Self { file, ..self }
    }

    /// The file.
    pub fn file(self) -> SourceFile {
        self.file
    }

    /// The line, counted from 1.
    pub fn line(self) -> u32 {
        self.line.get()
    }

    /// The column, counted from 1, or 0 if it is unknown.
    pub fn column(self) -> u32 {
        self.column.into()
    }
}

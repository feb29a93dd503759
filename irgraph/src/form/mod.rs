//! The two forms in which a program is stored: `.fir` text and JSON.
//!
//! What is stored is said once, in `model`, which turns each part of a program into a tree of terms and back.
//! `text` and `json` only spell terms, each in its own syntax. The manual's page on formats describes both.

mod json;
mod model;
mod node_records;
mod places;
mod serde_support;
mod term;
mod text;

pub use self::places::Places;
use self::term::Fault;
pub use self::text::{Line, Printer};
use crate::{Declarations, Graph, Program, ReadError};

/// The version of the `.fir` and JSON forms that is written. Every version up to it is read. The manual's page on
/// formats says when and how to raise it.
const FORMAT_VERSION: u32 = 2;

impl Program {
    /// The program as `.fir` text. It need not verify.
    pub fn to_text(&self) -> String {
        Printer::program(self)
    }

    /// Reads `.fir` text. `file` names it in errors. The result has not been verified.
    ///
    /// ```
    /// # use firth_irgraph::Program;
    /// let text = "firth 1
    /// function @successor: fn(i32) -> i32 {
    /// block %entry
    ///   (memory %memory, value 0 %x: i32) = Start
    ///   %sum: i32 = Add %x, i32 1
    ///   Return %memory, %sum
    /// }";
    /// let program = Program::from_text("successor.fir", text)?;
    /// assert!(program.to_text().contains("%4: i32 = Add %3, i32 1"));
    /// # Ok::<(), firth_irgraph::ReadError>(())
    /// ```
    pub fn from_text(file: &str, text: &str) -> Result<Self, ReadError> {
        Self::from_text_with_places(file, text).map(|(program, _)| program)
    }

    /// Like [`from_text`](Self::from_text), and tells where each part stood.
    pub fn from_text_with_places(file: &str, text: &str) -> Result<(Self, Places), ReadError> {
        text::parse(text).and_then(model::Document::read).map_err(|fault| locate(fault, file, text))
    }

    /// The program as JSON, with a line for each type, entity and node. It need not verify.
    pub fn to_json(&self) -> String {
        json::print(self)
    }

    /// Reads JSON. `file` names it in errors. The result has not been verified.
    ///
    /// ```
    /// # use firth_irgraph::Program;
    /// let json = r#"{"firth": 1, "entities": [{"kind": "global", "name": "count", "type": "i32"}]}"#;
    /// let program = Program::from_json("count.json", json)?;
    /// assert!(program.to_text().contains("global @count: i32"));
    /// # Ok::<(), firth_irgraph::ReadError>(())
    /// ```
    pub fn from_json(file: &str, text: &str) -> Result<Self, ReadError> {
        Self::from_json_with_places(file, text).map(|(program, _)| program)
    }

    /// Like [`from_json`](Self::from_json), and tells where each part stood.
    pub fn from_json_with_places(file: &str, text: &str) -> Result<(Self, Places), ReadError> {
        json::parse(text).and_then(model::Document::read).map_err(|fault| locate(fault, file, text))
    }
}

impl Graph {
    /// The function as it stands in a `.fir` file. It need not verify. For many, share one [`Printer`].
    pub fn to_text(&self, declarations: &Declarations) -> String {
        Printer::new(declarations).graph(self)
    }
}

fn locate(fault: Fault, file: &str, text: &str) -> ReadError {
    ReadError::new(file, text, fault.at..fault.at, fault.cause)
}

/// The length of the byte order mark with which some editors begin a file, or else 0.
fn content_start(text: &str) -> usize {
    const MARK: char = '\u{feff}';
    if text.starts_with(MARK) { MARK.len_utf8() } else { 0 }
}

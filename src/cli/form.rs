//! The forms in which a program is read and written as text.

use std::path::Path;

use super::output::has_extension;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub(super) enum Form {
    /// Firth's text
    Fir,
    /// Firth's JSON
    Json,
    /// LLVM IR
    Llvm,
}

impl Form {
    /// The form that the file's extension names.
    pub fn of_name(file: &Path) -> Option<Self> {
        let forms = [("ll", Self::Llvm), ("fir", Self::Fir), ("json", Self::Json)];
        forms.into_iter().find(|(extension, _)| has_extension(file, &[extension])).map(|(_, form)| form)
    }

    /// The form that the file's extension names, or else the one that its text begins like.
    pub fn of(file: &Path, text: &str) -> Self {
        if let Some(form) = Self::of_name(file) {
            return form;
        }
        let mut lines = text.split(['\r', '\n']).map(str::trim);
        match lines.find(|line| !line.is_empty() && !line.starts_with(';')) {
            Some(line) if line.starts_with("firth") => Self::Fir,
            Some(line) if line.starts_with('{') => Self::Json,
            _ => Self::Llvm,
        }
    }
}

/// Where decoding has lost a byte of a string or a quoted name. In a comment nothing is lost, and anywhere
/// else the readers refuse the replacement character themselves.
pub(super) fn replacement_in_string(text: &str, form: Form) -> Option<usize> {
    let (mut in_string, mut in_comment, mut is_escaped) = (false, false, false);
    for (at, next) in text.char_indices() {
        match next {
            char::REPLACEMENT_CHARACTER if in_string => return Some(at),
            '\r' | '\n' => in_comment = false,
            ';' if !in_string => in_comment = true,
            '"' if !in_comment && !is_escaped => in_string = !in_string,
            _ => {}
        }
        // In LLVM IR a backslash does not keep a quote from ending its string.
        is_escaped = next == '\\' && !is_escaped && form != Form::Llvm;
    }
    None
}

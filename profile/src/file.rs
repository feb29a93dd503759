//! The stored form of a profile, which is JSON with a line for each function.

use firth_irgraph::ReadError;
use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::Profile;
use crate::record::Record;

/// The version that is written. Every earlier one can be read.
const VERSION: u64 = 1;

/// What every version begins with.
#[derive(Deserialize)]
#[serde(expecting = "a profile")]
struct Header {
    firth_profile: Option<u64>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Version1 {
    #[serde(rename = "firth_profile")]
    _version: IgnoredAny,
    functions: Vec<Record>,
}

impl Profile {
    /// The text of its file.
    pub fn to_text(&self) -> String {
        let line =
            |record| format!("  {}", serde_json::to_string(record).expect("any record can be written"));
        let lines: Vec<String> = self.functions.iter().map(line).collect();
        format!("{{\"firth_profile\": {VERSION}, \"functions\": [\n{}\n]}}\n", lines.join(",\n"))
    }

    /// Reads the text of a file. Messages call it by the name `file`.
    pub fn from_text(file: &str, text: &str) -> Result<Self, ReadError> {
        let text = text.trim_start_matches('\u{feff}');
        let at_start = |cause: &str| ReadError::new(file, text, 0..0, cause);
        let located = |error| locate(file, text, &error);
        let not_a_profile = || at_start("this is not a profile that `firth profile` has written");
        if !text.trim_start().starts_with('{') {
            return Err(not_a_profile());
        }
        let header: Header = serde_json::from_str(text).map_err(located)?;
        match header.firth_profile {
            None | Some(0) => Err(not_a_profile()),
            Some(VERSION) => {
                let content: Version1 = serde_json::from_str(text).map_err(located)?;
                Ok(Self::from_records(content.functions))
            }
            Some(newer) => Err(at_start(&format!(
                "the profile is of version {newer}, and this Firth reads up to version {VERSION}: use a newer Firth"
            ))),
        }
    }
}

/// The JSON reader gives a line and a column in bytes, both from 1, and repeats them at the end of its message.
fn locate(file: &str, text: &str, error: &serde_json::Error) -> ReadError {
    let earlier_lines = text.split_inclusive('\n').take(error.line().saturating_sub(1));
    let offset = earlier_lines.map(str::len).sum::<usize>() + error.column().saturating_sub(1);
    let offset = offset.min(text.len());
    let message = error.to_string();
    let cause = message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause);
    ReadError::new(file, text, offset..offset, cause)
}

//! What a run of a program did, and how that differs from the baseline's.

/// A differing line is quoted up to so many bytes.
const LONGEST_QUOTE: usize = 100;
/// So many of the last lines of standard error are shown.
const SHOWN_LINES: usize = 20;

#[derive(Debug)]
pub(crate) struct Behaviour {
    pub printed: Vec<u8>,
    /// What it wrote to standard error. That is shown, but not compared.
    pub said: Vec<u8>,
    pub status: i32,
}

/// The end of a program's standard error, to follow a message about it.
pub(crate) fn standard_error(said: &[u8]) -> String {
    let said = String::from_utf8_lossy(said);
    let lines: Vec<&str> = said.lines().collect();
    if lines.is_empty() {
        return String::new();
    }
    let shown = &lines[lines.len().saturating_sub(SHOWN_LINES)..];
    format!("\nits standard error ends with:\n{}", shown.join("\n"))
}

fn quote(line: Option<&[u8]>) -> String {
    match line {
        Some(line) => format!("\"{}\"", line[..line.len().min(LONGEST_QUOTE)].escape_ascii()),
        None => "nothing".into(),
    }
}

impl Behaviour {
    /// An error unless this is what the baseline did, if there is one. `place` says where both ran.
    pub fn compare(&self, baseline: Option<&Self>, place: &str) -> Result<(), String> {
        let Some(baseline) = baseline else { return Ok(()) };
        let exits = format!("it exits with {}, and the baseline with {}", self.status, baseline.status);
        let said = standard_error(&self.said);
        match self.first_difference(baseline) {
            Some(difference) => Err(format!("{place}, {difference}; {exits}{said}")),
            None if self.status != baseline.status => Err(format!("{place}, {exits}{said}")),
            None => Ok(()),
        }
    }

    fn first_difference(&self, baseline: &Self) -> Option<String> {
        let (index, (ours, theirs)) =
            self.lines().zip(baseline.lines()).enumerate().find(|(_, (ours, theirs))| ours != theirs)?;
        Some(format!("it prints {} as line {}, and the baseline {}", quote(ours), index + 1, quote(theirs)))
    }

    /// The lines that it printed, and then `None`, so that a missing line differs from any other.
    fn lines(&self) -> impl Iterator<Item = Option<&[u8]>> {
        self.printed.split_inclusive(|&byte| byte == b'\n').map(Some).chain([None])
    }
}

//! What a validation found.

use std::fmt;

use serde::Serialize;

/// What is known of one change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
#[expect(
    clippy::exhaustive_enums,
    reason = "a change is shown right or wrong, seen to agree, or none of those"
)]
pub enum Verdict {
    /// It refines for all arguments, memories and callees, any number of iterations, and termination.
    Proved,
    /// The interpreter has replayed a run on which it does not.
    Refuted,
    /// Runs that reached the changed nodes agree. That is no proof.
    Tested,
    /// None of those.
    Unknown,
}

impl Verdict {
    /// Every verdict, in the order of a table's columns.
    pub const ALL: [Self; 4] = [Self::Proved, Self::Tested, Self::Unknown, Self::Refuted];
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Proved => "proved",
            Self::Refuted => "refuted",
            Self::Tested => "tested",
            Self::Unknown => "unknown",
        })
    }
}

/// The verdict on one change to one function.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Record {
    /// The function's name.
    pub function: String,
    /// The pass that changed it. It is empty where two programs were compared.
    pub pass: String,
    /// The position of that run of the pass in the pipeline, counted from 1, or else 0.
    pub step: usize,
    /// The verdict.
    pub verdict: Verdict,
    /// How many loops the function had.
    pub loops: usize,
    /// How long the verdict took.
    pub seconds: f64,
    /// For a refutation, the run that shows it. For any other verdict but a proof, why there is none. The wording may change.
    pub detail: String,
}

/// The verdicts on all changes, by function and then in the order of the pipeline.
///
/// It prints as a table with a row for each pass.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// One for each function and each run of a pass that changed it.
    pub records: Vec<Record>,
    /// Why no solver was used, if none was.
    pub without_solver: Option<String>,
}

impl Report {
    /// The records with this verdict.
    pub fn with(&self, verdict: Verdict) -> impl Iterator<Item = &Record> {
        self.records.iter().filter(move |record| record.verdict == verdict)
    }

    /// An object whose member `records` lists the records.
    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("a report has only strings and numbers") + "\n"
    }

    /// A row for each record, under the names of the fields.
    pub fn to_csv(&self) -> String {
        let mut writer = csv::WriterBuilder::new().has_headers(false).from_writer(Vec::new());
        let columns = ["function", "pass", "step", "verdict", "loops", "seconds", "detail"];
        writer.write_record(columns).expect("a vector takes any bytes");
        for record in &self.records {
            let shown = Record {
                function: firth_irgraph::spreadsheet_text(&record.function),
                pass: firth_irgraph::spreadsheet_text(&record.pass),
                ..record.clone()
            };
            writer.serialize(shown).expect("a record has only strings and numbers");
        }
        String::from_utf8(writer.into_inner().expect("a vector takes any bytes"))
            .expect("all fields are text")
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const TOTAL: &str = "all";
        let mut by_step: Vec<&Record> = self.records.iter().collect();
        by_step.sort_by_key(|record| record.step);
        let mut passes: Vec<&str> = Vec::new();
        for record in by_step {
            if !record.pass.is_empty() && !passes.contains(&record.pass.as_str()) {
                passes.push(&record.pass);
            }
        }
        let width = passes.iter().map(|pass| pass.len()).fold("pass".len(), usize::max);
        write!(f, "{:width$} {:>8}", "pass", "changes")?;
        Verdict::ALL.iter().try_for_each(|verdict| write!(f, " {verdict:>8}"))?;
        writeln!(f, " {:>8}", "seconds")?;
        for pass in passes.into_iter().map(Some).chain([None]) {
            let records: Vec<&Record> =
                self.records.iter().filter(|record| pass.is_none_or(|pass| record.pass == pass)).collect();
            write!(f, "{:width$} {:8}", pass.unwrap_or(TOTAL), records.len())?;
            for verdict in Verdict::ALL {
                write!(f, " {:8}", records.iter().filter(|record| record.verdict == verdict).count())?;
            }
            writeln!(f, " {:8.1}", records.iter().fold(0.0, |sum, record| sum + record.seconds))?;
        }
        if self.without_solver.is_some() {
            writeln!(
                f,
                "No solver was used, so changes were tested, and proved only where that needs none."
            )?;
        }
        Ok(())
    }
}

//! The results as CSV and as JSON.

use std::collections::{BTreeMap, BTreeSet};

use firth_irgraph::spreadsheet_text;
use serde::Serialize;

use super::Results;
use crate::Coverage;
use crate::record::Record;

#[derive(Serialize)]
struct Saved<'a> {
    records: Vec<SavedRecord<'a>>,
    remarks: &'a [String],
}

#[derive(Serialize)]
struct SavedRecord<'a> {
    #[serde(flatten)]
    figures: &'a Record,
    changes: &'a BTreeMap<String, Coverage>,
    counters: &'a BTreeMap<String, u64>,
}

impl Results {
    /// A line for each variant on each program, with its figures, its passes and Firth's version. The columns of single
    /// passes come last.
    pub fn to_csv(&self) -> String {
        self.write_csv().expect("it writes text to memory")
    }

    fn write_csv(&self) -> csv::Result<String> {
        // Serde cannot name columns at run time, so the fixed ones are written first and read back.
        let mut fixed = csv::Writer::from_writer(Vec::new());
        self.records.iter().try_for_each(|record| fixed.serialize(record.for_spreadsheets()))?;
        fixed.flush()?;
        let mut fixed = csv::Reader::from_reader(fixed.get_ref().as_slice());

        let covered: BTreeSet<&String> =
            self.records.iter().flat_map(|record| record.changes.keys()).collect();
        let counters = self.counter_names();
        let mut header = fixed.headers()?.clone();
        for pass in &covered {
            header.extend(
                ["changed blocks", "changed blocks executed"]
                    .map(|what| spreadsheet_text(&format!("{pass}: {what}"))),
            );
        }
        header.extend(counters.iter().map(|name| spreadsheet_text(name)));

        let mut writer = csv::Writer::from_writer(Vec::new());
        if !self.records.is_empty() {
            writer.write_record(&header)?;
        }
        for (line, record) in fixed.records().zip(&self.records) {
            let mut line = line?;
            for &pass in &covered {
                let figures = record
                    .changes
                    .get(pass)
                    .map(|it| [it.blocks, it.executed].map(|count| count.to_string()));
                line.extend(figures.unwrap_or_default());
            }
            line.extend(counters.iter().map(|name| record.counter(name).to_string()));
            writer.write_record(&line)?;
        }
        writer.flush()?;
        Ok(String::from_utf8_lossy(writer.get_ref()).into())
    }

    /// An object whose `records` have what the lines of [`to_csv`](Self::to_csv) have, beside the
    /// [`remarks`](Self::remarks).
    pub fn to_json(&self) -> String {
        let records = self.records.iter();
        let records =
            records.map(|it| SavedRecord { figures: it, changes: &it.changes, counters: &it.counters });
        let saved = Saved { records: records.collect(), remarks: &self.remarks };
        serde_json::to_string_pretty(&saved).expect("all keys are text") + "\n"
    }
}

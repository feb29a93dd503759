//! What the results say of single passes: their counters, their changes, and the sweeps of their parameters.

use std::collections::BTreeSet;

use super::{Metric, Results};
use crate::record::Record;
use crate::scatter::{self, Point, Series};
use crate::{Cell, Coverage, Table};

fn share(Coverage { blocks, executed }: Coverage) -> Cell {
    let [part, whole] = [executed, blocks].map(|count| Cell::count(count as u64));
    if blocks == 0 {
        return Cell::text("none changed");
    }
    Cell::text(format!("{part} of {whole} ({:.0}%)", 100.0 * executed as f64 / blocks as f64))
}

impl Results {
    fn find(&self, variant: &str, program: &str) -> Option<&Record> {
        self.records.iter().find(|record| record.variant == variant && record.program == program)
    }

    /// The records of each variant.
    fn by_variant(&self) -> impl Iterator<Item = &[Record]> {
        self.records.chunks(self.program_count.max(1))
    }

    /// The names of all counters, as `PASS: COUNTER`, in alphabetical order.
    pub(super) fn counter_names(&self) -> BTreeSet<&str> {
        self.records.iter().flat_map(|record| record.counters.keys()).map(String::as_str).collect()
    }

    /// What a pass, or a part of the back end, counted. A counter that it never touched is 0.
    pub fn counter(&self, pass: &str, counter: &str, variant: &str, program: &str) -> Option<u64> {
        Some(self.find(variant, program)?.counter(&format!("{pass}: {counter}")))
    }

    /// Each counter in each variant, summed over the programs.
    pub fn counters(&self) -> Table {
        let mut table = Table::new("counters", self.variants());
        for name in self.counter_names() {
            let sums =
                self.by_variant().map(|records| records.iter().map(|record| record.counter(name)).sum());
            table.push(name, sums.map(Cell::count));
        }
        table
    }

    /// How many of the blocks that a pass changed were executed, if the variant runs the pass and the experiment
    /// [asked](crate::Experiment::coverage).
    pub fn coverage(&self, pass: &str, variant: &str, program: &str) -> Option<Coverage> {
        self.find(variant, program)?.changes.get(pass).copied()
    }

    /// The [coverage](Self::coverage) of a pass's changes, for each variant that runs it.
    pub fn coverage_table(&self, pass: &str) -> Table {
        let mut table = Table::new(format!("changed blocks executed: {pass}"), self.programs());
        for records in
            self.by_variant().filter(|records| records.iter().any(|it| it.changes.contains_key(pass)))
        {
            let shares = records
                .iter()
                .map(|record| record.changes.get(pass).copied().map_or_else(Cell::missing, share));
            table.push(&records[0].variant, shares);
        }
        table
    }

    /// An SVG picture of each variant's [mean ratios](Self::mean_ratio) in two metrics. The variants of a
    /// [sweep](crate::Variant::sweep) are joined by a line. One that lacks either figure is left out.
    pub fn scatter_chart(&self, across: Metric, up: Metric) -> String {
        let mut all: Vec<Series> = Vec::new();
        for Record { variant, sweep, sweep_value, .. } in self.by_variant().map(|records| &records[0]) {
            let (Some(x), Some(y)) = (self.mean_ratio(across, variant), self.mean_ratio(up, variant)) else {
                continue;
            };
            let point = Point { label: sweep_value.as_ref().unwrap_or(variant).clone(), x, y };
            match all.iter_mut().find(|series| series.name == *sweep) {
                Some(series) => series.points.push(point),
                None => all.push(Series { name: sweep.clone(), points: vec![point] }),
            }
        }
        scatter::draw(&self.summary_title(), [across.title(), up.title()], &all)
    }
}

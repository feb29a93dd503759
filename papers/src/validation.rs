//! How many of the changes of -O2 the validator proves, pass by pass, and what that costs.

use firth::measure::{Cell, Table};
use firth::prelude::*;
use firth::validate::{Options, Record, Validator, Verdict};

use crate::Result;
use crate::setting::{Setting, standard};

const PROGRAM: &str = "zlib";
/// The full run takes every third function in the order of their names, which keeps it to a few minutes.
const SAMPLE_STRIDE: usize = 3;
/// Small functions, two of them with loops.
const QUICK_FUNCTIONS: [&str; 3] = ["bi_reverse", "compressBound", "multmodp"];

fn functions(program: &Program, is_quick: bool) -> Vec<String> {
    if is_quick {
        return QUICK_FUNCTIONS.map(String::from).into();
    }
    let mut names: Vec<String> =
        program.graphs().iter().map(|graph| program.name(graph.function()).to_string()).collect();
    names.sort();
    names.into_iter().step_by(SAMPLE_STRIDE).collect()
}

fn validate(program: &Program, function: &str) -> Result<Vec<Record>> {
    let mut options = Options::default();
    options.function = Some(function.into());
    let validator = Validator::new(options);
    if let Some(reason) = validator.without_solver() {
        return Err(reason.into());
    }
    Ok(validator.validate(program, &standard())?.records)
}

/// The cells for some changes, of which there must be one.
fn row(records: &[&Record]) -> Vec<Cell> {
    let count = |verdict| records.iter().filter(|record| record.verdict == verdict).count();
    let mut seconds: Vec<f64> = records.iter().map(|record| record.seconds).collect();
    seconds.sort_by(f64::total_cmp);

    let mut cells = vec![Cell::count(records.len() as u64)];
    cells.extend(Verdict::ALL.map(|verdict| Cell::count(count(verdict) as u64)));
    cells.push(Cell::ratio(count(Verdict::Proved) as f64 / records.len() as f64));
    cells.push(Cell::text(format!("{:.0} ms", 1e3 * seconds[seconds.len() / 2])));
    cells.push(Cell::text(format!("{:.1} s", seconds.iter().sum::<f64>())));
    cells
}

fn table(title: &str) -> Table {
    let verdicts = Verdict::ALL.map(|verdict| verdict.to_string());
    let costs = ["share proved", "median time", "time in all"].map(String::from);
    Table::new(title, ["changes".into()].into_iter().chain(verdicts).chain(costs))
}

fn push_row(table: &mut Table, name: &str, records: &[Record], is_wanted: impl Fn(&Record) -> bool) {
    let wanted: Vec<&Record> = records.iter().filter(|record| is_wanted(record)).collect();
    if !wanted.is_empty() {
        table.push(name, row(&wanted));
    }
}

pub fn run(setting: &Setting) -> Result<Vec<Table>> {
    let program = setting.program(PROGRAM)?;
    let mut records = Vec::new();
    for function in functions(&program, setting.is_quick) {
        eprintln!("{function}");
        records.extend(validate(&program, &function)?);
    }

    let mut by_pass = table("pass");
    let mut passes: Vec<&str> = records.iter().map(|record| record.pass.as_str()).collect();
    passes.sort_unstable();
    passes.dedup();
    for pass in passes {
        push_row(&mut by_pass, pass, &records, |record| record.pass == pass);
    }
    let mut by_kind = table("function");
    push_row(&mut by_kind, "without loops", &records, |record| record.loops == 0);
    push_row(&mut by_kind, "with loops", &records, |record| record.loops > 0);
    push_row(&mut by_kind, "all", &records, |_| true);
    Ok(vec![by_pass, by_kind])
}

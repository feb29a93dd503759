//! What each pass of -O2 and the list scheduler gain, and what they cost in compile time.

mod cycles;

use std::sync::Arc;

use firth::backend::Scheduler;
use firth::backend::machine::{Instruction, Liveness, MachineFunction};
use firth::measure::{Cell, Metric, Results, Table, Variant};
use firth::prelude::*;
use rustc_hash::FxHashMap;

use crate::setting::{Setting, standard};
use crate::{Result, timing};

/// A quick run takes out only so many passes.
const QUICK_PASSES: usize = 2;
/// The name under which the back end times its scheduler.
const SCHEDULING: &str = "schedule";
const TIMED_RUNS: usize = 3;
const BASELINE: &str = "-O2";

/// Leaves the instructions in the order in which they were selected.
pub struct Unscheduled;

impl Scheduler for Unscheduled {
    fn schedule(&self, function: &MachineFunction, _: &Liveness) -> Vec<Instruction> {
        function.flow().blocks().flat_map(|block| function.block(block).instructions).copied().collect()
    }
}

/// Each pass's and phase's own share of the time to compile a program, averaged over the programs.
fn shares(programs: &[(String, Program)]) -> Result<FxHashMap<String, f64>> {
    let mut shares = FxHashMap::default();
    for (_, program) in programs {
        let mut least = FxHashMap::<String, f64>::default();
        for _ in 0..TIMED_RUNS {
            let (mut options, mut program) = (DriverOptions::default(), program.clone());
            options.timing = true;
            let driver = Driver::new(options);
            timing::alone(|| driver.run(&standard(), &mut program))?;
            timing::alone(|| firth::backend::compile(program, &Default::default(), &driver))?;
            for (name, time) in driver.report().times() {
                let known = least.entry(name.into()).or_insert(f64::INFINITY);
                *known = known.min(time.as_secs_f64());
            }
        }
        let total: f64 = least.values().sum::<f64>() * programs.len() as f64;
        least.into_iter().for_each(|(name, time)| *shares.entry(name).or_default() += time / total);
    }
    Ok(shares)
}

fn row(results: &Results, variant: &str, share: f64) -> Vec<Cell> {
    let count = |variant, program| results.value(Metric::Instructions, variant, program);
    let ratios =
        results.programs().filter_map(|program| Some(count(variant, program)? / count(BASELINE, program)?));
    let mean = |metric| results.mean_ratio(metric, variant).map_or(Cell::missing(), Cell::ratio);
    let (worst, share) =
        (Cell::ratio(ratios.fold(0.0, f64::max)), Cell::text(format!("{:.1}%", 100.0 * share)));
    vec![mean(Metric::Instructions), worst, mean(Metric::CodeBytes), share]
}

/// The baseline without each of its passes in turn.
pub fn ablations(baseline: &Variant, setting: &Setting) -> Vec<Variant> {
    let count = if setting.is_quick { QUICK_PASSES } else { usize::MAX };
    baseline.ablations().into_iter().take(count).collect()
}

pub fn run(setting: &Setting) -> Result<Vec<Table>> {
    let (programs, baseline) = (setting.programs(&Default::default())?, Variant::new(BASELINE, standard()));
    let shares = shares(&programs)?;
    let mut unscheduled = Variant::new(format!("without {SCHEDULING}"), standard());
    unscheduled.backend.scheduler = Arc::new(Unscheduled);
    let ablations = ablations(&baseline, setting);
    let variants: Vec<Variant> = [baseline].into_iter().chain(ablations).chain([unscheduled]).collect();
    let results = setting.emulate(programs, variants)?;
    let columns = ["instructions", "on the worst program", "code bytes", "share of the compile time"];
    let mut table = Table::new("-O2 without", columns);
    let mut order: Vec<&str> = results.variants().skip(1).collect();
    let loss = |variant| results.mean_ratio(Metric::Instructions, variant).unwrap_or(1.0);
    order.sort_by(|&one, &other| loss(other).total_cmp(&loss(one)));
    for variant in order {
        let name = variant.trim_start_matches("without ");
        table.push(name, row(&results, variant, shares[name]));
    }
    let executed =
        results.programs().filter_map(|program| results.value(Metric::Instructions, BASELINE, program));
    Ok(vec![table, cycles::compare(setting, Arc::new(Unscheduled), &executed.collect::<Vec<_>>())?])
}

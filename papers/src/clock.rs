//! Code motion, spilling, the scheduler and each pass of -O2, judged by run time on x86-64.

use std::sync::Arc;

use firth::measure::{Cell, Experiment, Metric, Results, Table, Variant};

use crate::Result;
use crate::motion::Placement;
use crate::passes::{Unscheduled, ablations};
use crate::registers::SpillEverywhere;
use crate::setting::{Setting, standard};

/// -O2 with one decision of the back end made in another way.
fn rival(name: &str, change: impl FnOnce(&mut firth::backend::Options)) -> Variant {
    let mut variant = Variant::new(name, standard());
    change(&mut variant.backend);
    variant
}

fn rivals() -> Vec<Variant> {
    vec![
        rival("Click's placement", |options| options.placement = Some(Arc::new(Placement::Click))),
        rival("earliest placement", |options| options.placement = Some(Arc::new(Placement::Earliest))),
        rival("latest placement", |options| options.placement = Some(Arc::new(Placement::Latest))),
        rival("spilling everywhere", |options| options.spiller = Arc::new(SpillEverywhere)),
        rival("no scheduler", |options| options.scheduler = Arc::new(Unscheduled)),
        // The same instructions at other addresses show how much a ratio can mean.
        rival("control: the code moved", |options| options.function_sections = true),
    ]
}

/// Each variant's time on each program, as a ratio to the baseline's, with the greatest mean first.
fn table(title: &str, results: &Results, variants: &[Variant]) -> Table {
    let baseline = results.variants().next().expect("an experiment has a baseline");
    let mean = |variant: &str| results.mean_ratio(Metric::RunTime, variant).unwrap_or(1.0);
    let mut names: Vec<&str> = variants.iter().map(|variant| variant.name.as_str()).collect();
    names.sort_by(|one, other| mean(other).total_cmp(&mean(one)));

    let mut table = Table::new(title, ["geo. mean"].into_iter().chain(results.programs()));
    for name in names {
        let ratio = |program| {
            let [own, base] = [name, baseline].map(|it| results.value(Metric::RunTime, it, program));
            own.zip(base).map_or(Cell::missing(), |(own, base)| Cell::ratio(own / base))
        };
        let cells = [Cell::ratio(mean(name))].into_iter().chain(results.programs().map(ratio));
        table.push(name.trim_start_matches("without "), cells);
    }
    table
}

pub fn run(setting: &Setting) -> Result<Vec<Table>> {
    let baseline = Variant::new("-O2", standard());
    let (rivals, ablations) = (rivals(), ablations(&baseline, setting));
    let mut experiment = Experiment::new(baseline);
    experiment.variants.extend(rivals.iter().chain(&ablations).cloned());
    (experiment.programs, experiment.arguments) = (setting.native_programs()?, setting.arguments());
    (experiment.interpret, experiment.native) = (false, true);
    let results = experiment.run(|done| eprintln!("{done}"))?;
    Ok(vec![table("time with", &results, &rivals), table("time without", &results, &ablations)])
}

//! Hack et al. 2006: interference graphs in SSA are chordal. Braun and Hack 2009: spilling by the furthest use.

mod everywhere;
mod interference;
mod points;
mod reloads;

use std::sync::{Arc, Mutex};

use firth::backend::machine::{Liveness, MachineFunction, NextUses};
use firth::backend::{FurthestUse, Options, SpillPlan, Spiller};
use firth::measure::{Cell, Metric, Table, Variant};
use firth::prelude::{Driver, DriverOptions, Pipeline, Program};
use rayon::prelude::*;

pub use self::everywhere::SpillEverywhere;
use self::interference::Interference;
use crate::Result;
use crate::profile::Profile;
use crate::setting::Setting;

/// A spiller that follows another, and keeps what `look` makes of each function and its plan.
struct Watched<F, T> {
    spiller: Arc<dyn Spiller>,
    look: F,
    seen: Mutex<Vec<T>>,
}

impl<F: Fn(&MachineFunction, &Liveness, &SpillPlan) -> T + Send + Sync, T: Send> Spiller for Watched<F, T> {
    fn plan(&self, function: &MachineFunction, liveness: &Liveness, next_uses: &NextUses) -> SpillPlan {
        let plan = self.spiller.plan(function, liveness, next_uses);
        let seen = (self.look)(function, liveness, &plan);
        self.seen.lock().expect("no thread panics with it").push(seen);
        plan
    }
}

/// Compiles the program, with its register allocation checked, and gives what `look` made of each function.
fn watch<T: Send + 'static>(
    program: &Program,
    spiller: Arc<dyn Spiller>,
    look: impl Fn(&MachineFunction, &Liveness, &SpillPlan) -> T + Send + Sync + 'static,
) -> Result<Vec<T>> {
    let watched = Arc::new(Watched { spiller, look, seen: Mutex::default() });
    let (mut options, mut checks) = (Options::default(), DriverOptions::default());
    (options.spiller, checks.verify_each) = (watched.clone(), true);
    firth::backend::compile(program.clone(), &options, &Driver::new(checks))?;
    Ok(std::mem::take(&mut watched.seen.lock().expect("no thread panics with it")))
}

fn spillers() -> [(&'static str, Arc<dyn Spiller>); 2] {
    [("everywhere", Arc::new(SpillEverywhere)), ("Braun and Hack", Arc::new(FurthestUse::default()))]
}

/// What was found of one interference graph.
struct Facts {
    values: usize,
    edges: usize,
    peak: usize,
    is_chordal: bool,
    colours: usize,
}

fn colouring(program: &Program) -> Result<[Cell; 6]> {
    let look = |function: &MachineFunction, liveness: &Liveness, _: &SpillPlan| {
        let facts = |class| {
            let graph = Interference::new(function, liveness, class);
            let (values, edges) = graph.size();
            Facts {
                values,
                edges,
                peak: graph.peak,
                is_chordal: graph.is_chordal(),
                colours: graph.colours(),
            }
        };
        function.registers().classes().map(facts).collect::<Vec<_>>()
    };
    let all = watch(program, Arc::new(FurthestUse::default()), look)?;
    let graphs = || all.iter().flatten().filter(|graph| graph.values > 0);
    let counts = [
        graphs().map(|graph| graph.values).sum(),
        graphs().map(|graph| graph.edges).sum(),
        graphs().map(|graph| graph.peak).max().unwrap_or(0),
        graphs().count(),
        graphs().filter(|graph| graph.is_chordal).count(),
        graphs().filter(|graph| graph.colours == graph.peak).count(),
    ];
    Ok(counts.map(|count| Cell::count(count as u64)))
}

fn reloads(program: &Program, setting: &Setting) -> Result<Vec<Cell>> {
    let profile = Arc::new(Profile::new(program, &setting.arguments())?);
    let executed = |(_, spiller)| -> Result<u64> {
        let profile = profile.clone();
        let look = move |function: &MachineFunction, _: &Liveness, plan: &SpillPlan| {
            reloads::executed(function, plan, &profile.blocks[&function.function()])
        };
        Ok(watch(program, spiller, look)?.into_iter().sum())
    };
    let [rival, own] = spillers().map(executed);
    let (rival, own) = (rival?, own?);
    Ok(vec![Cell::count(rival), Cell::count(own), Cell::ratio(own as f64 / rival as f64)])
}

pub fn run(setting: &Setting) -> Result<Vec<Table>> {
    let programs = setting.optimised_programs()?;
    let mut executed = Table::new("reloads executed", ["everywhere", "Braun and Hack", "ratio"]);
    let columns = ["values", "edges", "highest pressure", "graphs", "chordal", "colours = pressure"];
    let mut graphs = Table::new("interference", columns);
    let row = |(name, program): &(String, Program)| {
        eprintln!("{name}");
        Ok((reloads(program, setting)?, colouring(program)?))
    };
    for ((name, _), (reloads, colouring)) in
        programs.iter().zip(programs.par_iter().map(row).collect::<Result<Vec<_>>>()?)
    {
        executed.push(name, reloads);
        graphs.push(name, colouring);
    }
    executed.push_means();
    let variants = spillers().map(|(name, spiller)| {
        let mut variant = Variant::new(name, Pipeline::default());
        variant.backend.spiller = spiller;
        variant
    });
    Ok(vec![executed, setting.emulate(programs, variants.into())?.table(Metric::Instructions), graphs])
}

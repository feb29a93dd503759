//! Sequences of passes, fuel and threads, on generated programs.

use firth_irgraph::Program;
use firth_testkit::check::Check;
use firth_testkit::generate::{Case, Features};
use firth_transform::{Driver, DriverOptions, GraphPass, Level, Pass, Pipeline, Registry};

use crate::editing::flow_features;

/// The passes that others run to clean up after themselves.
const CLEAN_UPS: [&str; 5] = ["fold", "number-values", "simplify-cfg", "dead-code", "mark-backedges"];

fn clean_ups(registry: &Registry) -> [&dyn GraphPass; 5] {
    CLEAN_UPS.map(|name| registry.find(name).unwrap().as_graph().unwrap())
}

#[test]
fn the_clean_ups_keep_the_meaning_in_any_order() {
    let registry = Registry::default();
    let any_order = Pass::from_fn("any-order", "", move |graph, context| {
        let (passes, driver) = (clean_ups(&registry), Driver::default());
        let mut runner = driver.runner(context.declarations(), graph.function());
        // The digits of a number that differs from graph to graph choose the passes.
        let mut digits = graph.node_count().pow(3);
        while digits > 0 {
            let before = graph.stamp();
            let changed = runner.run(passes[digits % passes.len()], graph).unwrap();
            assert!(changed || graph.stamp() == before);
            digits /= passes.len();
        }
        Ok(true)
    });
    Check::default().cases(500).features(flow_features()).pass(any_order).unwrap();
}

#[test]
fn the_clean_ups_come_to_rest() {
    let (registry, driver) = (Registry::default(), Driver::default());
    let passes = clean_ups(&registry);
    for seed in 0..500 {
        let Case { program, entry, .. } = Case::from_seed(seed, &flow_features());
        let mut graph = program.graph(entry).unwrap().clone();
        let mut runner = driver.runner(&program, entry);
        let mut round = || passes.iter().filter(|&&pass| runner.run(pass, &mut graph).unwrap()).count();
        assert!((0..20).any(|_| round() == 0), "seed {seed}");
    }
}

/// The listing and the counters that -O2 gives.
fn optimised(mut program: Program, fuel: Option<u64>, threads: usize) -> (String, Vec<String>) {
    let mut options = DriverOptions::default();
    options.verify_each = true;
    options.statistics = true;
    options.fuel = fuel;
    let driver = Driver::new(options);
    let pipeline = Pipeline::for_level(Level::O2, &Registry::default());
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
    pool.install(|| driver.run(&pipeline, &mut program)).unwrap();
    let counters = driver.report().counters().map(|counter| format!("{counter:?}")).collect();
    (program.to_text(), counters)
}

#[test]
fn any_fuel_gives_one_result_on_any_threads() {
    for seed in 0..60 {
        let program = Case::from_seed(seed, &Features::default()).program;
        let fuel = (seed % 2 == 1).then_some(seed);
        assert!(optimised(program.clone(), fuel, 1) == optimised(program, fuel, 3), "seed {seed}");
    }
}

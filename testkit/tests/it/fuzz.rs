//! Campaigns.

use firth_irgraph::{EntityKind, Graph, MemoryEffect, Mode, Op, Opcode, Program, Target};
use firth_testkit::check::Invariant;
use firth_testkit::fuzz::Campaign;
use firth_testkit::generate::{Case, Features};
use firth_transform::{Level, Pass, PassError, Pipeline, ProgramContext, ProgramPass, Registry};

use crate::invariants::subtracting;

#[test]
fn the_guilty_pass_and_rewrite_are_named_and_the_case_is_saved() {
    let (mut registry, folder) = (Registry::default(), tempfile::tempdir().unwrap());
    registry.register(subtracting());
    let mut campaign = Campaign::new(Pipeline::parse("fold,subtracting,dead-code", &registry).unwrap());
    (campaign.folder, campaign.max_findings) = (Some(folder.path().into()), 2);
    let report = campaign.run(0..40, &()).unwrap();
    assert_eq!(report.findings.len(), 2);
    for found in &report.findings {
        assert_eq!((found.invariant(), found.passes()), (Invariant::Refines, "subtracting"));
        assert_eq!(found.rewrite().unwrap().1, "add-to-sub");
        let saved = std::fs::read_to_string(folder.path().join(format!("seed-{}/before.fir", found.seed())));
        Program::from_text("before.fir", &saved.unwrap()).unwrap();
        assert!(found.node_count() <= 30, "{found}");
    }
}

#[test]
fn ranges_of_seeds_are_independent() {
    let mut campaign = Campaign::new(Registry::default().passes().iter().cloned().collect());
    campaign.random_passes = true;
    let [whole, first, second] = [0..120, 0..33, 33..120].map(|seeds| {
        let report = campaign.run(seeds, &()).unwrap();
        assert!(report.findings.is_empty(), "{}", report.findings[0]);
        report.summary
    });
    for &opcode in Opcode::ALL {
        assert_eq!(whole.executed(opcode), first.executed(opcode) + second.executed(opcode));
    }
    assert!(whole.cases == 120 && whole.executed(Opcode::Add) > 0 && whole.changes["fold"] > 0);
}

#[test]
fn what_goes_wrong_only_on_arm_is_found_and_reduced() {
    // A variadic call passes a float in other registers than its callee reads. The interpreter has no registers.
    let variadic = Pass::from_fn("variadic", "Breaks the calling convention", |graph, context| {
        let (types, before) = (context.declarations().types(), graph.stamp());
        for node in graph.nodes().collect::<Vec<_>>() {
            if let Op::Call(mut site) = graph.op(node).clone() {
                site.signature = types.function(types.signature(site.signature).unwrap().clone().variadic());
                graph.set_op(node, Op::Call(site), Mode::Tuple);
            }
        }
        Ok(graph.stamp() != before)
    });
    let mut campaign = Campaign::new(Pipeline::from_iter([variadic]));
    (campaign.back_end, campaign.max_findings, campaign.features) = (true, 1, Features::none());
    (campaign.features.floats, campaign.features.size) = (true, 40);
    let report = campaign.run(0..20, &()).unwrap();
    let [found] = &report.findings[..] else { panic!("{report}") };
    assert!(found.invariant() == Invariant::Compiles && found.node_count() <= 30, "{found}");
    assert!(found.to_string().contains("calls `observe_float`"), "{found}");
}

#[test]
fn the_long_loop_of_a_wide_division_is_not_taken_for_an_endless_one() {
    let lower_wide = Registry::default().find("lower-wide").unwrap().clone();
    let campaign = Campaign::new([lower_wide].into_iter().collect());
    let divides_widest = |graph: &Graph| {
        let mut divisions = graph.nodes().filter(|&node| graph.opcode(node) == Opcode::Div);
        divisions.any(|node| graph.mode(graph.input(node, 1)) == Mode::Int(Mode::MAX_BITS))
    };
    let is_wanted =
        |&seed: &u64| Case::from_seed(seed, &campaign.features).program.graphs().iter().any(divides_widest);
    for seed in (0..).filter(is_wanted).take(3) {
        let report = campaign.run(seed..seed + 1, &()).unwrap();
        assert!(report.findings.is_empty(), "{}", report.findings[0]);
    }
}

#[test]
fn llvm_agrees_with_the_interpreter_on_each_target() {
    for &target in Target::ALL {
        let mut campaign = Campaign::new(Pipeline::for_level(Level::O2, &Registry::default()));
        campaign.llvm = true;
        campaign.features.target = target;
        let report = campaign.run(0..30, &()).unwrap();
        assert!(report.findings.is_empty(), "{}", report.findings[0]);
        assert!(report.unconfirmed.is_empty() && report.compiled_runs == 120, "{report}");
    }
}

/// The interpreter does not check this promise, but LLVM believes it and drops the calls.
struct ObserverHasNoEffect;

impl ProgramPass for ObserverHasNoEffect {
    fn name(&self) -> &str {
        "observer-has-no-effect"
    }

    fn description(&self) -> &str {
        "Makes a false promise"
    }

    fn run(&self, program: &mut Program, _: &mut ProgramContext) -> Result<bool, PassError> {
        let Some(observer) = program.find("observe_int") else { return Ok(false) };
        let EntityKind::Function(attributes) = &mut program.entity_mut(observer).kind else { unreachable!() };
        attributes.memory = MemoryEffect::None;
        attributes.will_return = true;
        attributes.no_unwind = true;
        Ok(true)
    }
}

#[test]
fn what_goes_wrong_only_under_llvm_is_found_and_reduced() {
    let mut campaign = Campaign::new(Pipeline::from_iter([Pass::program(ObserverHasNoEffect)]));
    campaign.llvm = true;
    campaign.max_findings = 1;
    campaign.features = Features::none();
    campaign.features.target = Target::X86_64;
    campaign.features.size = 10;
    // An odd seed is exported after the passes. Each runs alone, as linking drops a promise that not all programs make.
    let mut reports = (1..10).step_by(2).map(|seed| campaign.run(seed..seed + 1, &()).unwrap());
    let found = reports.find_map(|mut report| report.findings.pop()).expect("LLVM drops a call");
    assert!(found.invariant() == Invariant::Compiles && found.node_count() <= 30, "{found}");
    assert!(found.to_string().contains("with clang -O2 makes code that behaves differently"), "{found}");
}

#[test]
fn any_fuel_gives_a_correct_result() {
    let mut campaign = Campaign::new(Pipeline::for_level(Level::O2, &Registry::default()));
    for fuel in 0..60 {
        campaign.fuel = Some(fuel);
        let report = campaign.run(fuel..fuel + 2, &()).unwrap();
        assert!(report.findings.is_empty(), "{}", report.findings[0]);
    }
}

//! The generators keep their promises.

use std::collections::BTreeSet;

use firth_analysis::{Cfg, verify_program};
use firth_interpreter::{Event, Interpreter, Library, Options, Stop, Value};
use firth_irgraph::{Mode, Op, Opcode, Scalar, Target};
use firth_testkit::generate::{Case, Features, constants, control_flow_graphs, library, programs, scalars};
use firth_testkit::proptest::prelude::*;
use firth_testkit::proptest::strategy::ValueTree;
use firth_testkit::proptest::test_runner::{Config, TestError, TestRunner};

fn samples<S: Strategy>(strategy: S, count: usize) -> Vec<S::Value> {
    let mut runner = TestRunner::deterministic();
    (0..count).map(|_| strategy.new_tree(&mut runner).unwrap().current()).collect()
}

/// Verifies a case, runs it on a few arguments in shuffled order, and returns the opcodes that were executed.
fn check(case: &Case, library: &Library, runner: &mut TestRunner) -> BTreeSet<Opcode> {
    let program = &case.program;
    verify_program(program).unwrap_or_else(|error| panic!("{error}\n{case:?}"));
    let mut options = Options::default();
    (options.max_steps, options.record_events, options.shuffle) = (500_000, true, Some(1));
    options.check_alias_tags = true;
    options.check_no_alias = true;
    options.resume_debug_traps = true;
    let mut interpreter = Interpreter::new(program, library, options).unwrap();
    let mut executed = BTreeSet::new();
    for _ in 0..4 {
        let parameters = program.signature(case.entry).parameters.iter();
        let arguments: Vec<Value> = parameters
            .map(|parameter| scalars(program.types().mode(parameter.ty).unwrap()))
            .map(|values| values.new_tree(runner).unwrap().current().into())
            .collect();
        match interpreter.run(case.entry, &arguments) {
            Ok(result) => assert!(result.unwrap().is_specified(), "{arguments:?}\n{case:?}"),
            Err(halt) => assert_eq!(halt.stop, Stop::Abort, "{halt}\n{arguments:?}\n{case:?}"),
        }
        for event in interpreter.events().iter().filter(|&event| *event != Event::DebugTrap) {
            let (Event::Read(_, value) | Event::Write(_, value)) = event else {
                let Event::Call(_, values) = event else { panic!("{event:?}") };
                let is_defined = |value: &Value| value.is_specified() || value.mode().is_float();
                assert!(values.first().is_none_or(is_defined), "{event:?}\n{case:?}");
                continue;
            };
            assert!(value.is_specified(), "{event:?}\n{case:?}");
        }
        for global in
            ["first", "second", "per_thread", "xs", "ys"].into_iter().filter_map(|name| program.find(name))
        {
            let bytes =
                interpreter.memory().load(program.types(), Mode::Int(256), interpreter.address(global));
            assert!(bytes.unwrap().is_specified(), "{arguments:?}\n{case:?}");
        }
        executed.extend(interpreter.counts().opcodes().map(|(opcode, _)| opcode));
        interpreter.reset();
    }
    executed
}

fn has(case: &Case, wanted: impl Fn(&Op, Mode) -> bool) -> bool {
    case.program
        .graphs()
        .iter()
        .any(|graph| graph.nodes().any(|node| wanted(graph.op(node), graph.mode(node))))
}

#[test]
fn programs_are_defined_and_execute_every_opcode() {
    let (library, mut runner) = (library(), TestRunner::deterministic());
    let mut executed = BTreeSet::from([Opcode::Unreachable]);
    for seed in 0..600 {
        let mut features = Features::default();
        features.target = Target::ALL[seed as usize % Target::ALL.len()];
        executed.extend(check(&Case::from_seed(seed, &features), &library, &mut runner));
    }
    let missing: Vec<_> = Opcode::ALL.iter().filter(|opcode| !executed.contains(opcode)).collect();
    assert!(missing.is_empty(), "{missing:?}");
}

#[test]
fn what_is_observed_does_not_depend_on_addresses_frozen_bits_or_answers_to_queries() {
    let library = library();
    for seed in 0..150 {
        let Case { program, entry, .. } = Case::from_seed(seed, &Features::default());
        let parameters = program.signature(entry).parameters.iter();
        let modes = parameters.map(|parameter| program.types().mode(parameter.ty).unwrap());
        let arguments: Vec<Value> = modes.map(|mode| Scalar::from_bits(mode, seed).into()).collect();
        let [plain, ones, random] = [None, Some(0), Some(7)].map(|choices| {
            let mut options = Options::default();
            options.record_events = true;
            options.choices = choices;
            let mut interpreter = Interpreter::new(&program, &library, options).unwrap();
            let result = interpreter.run(entry, &arguments);
            let mut observed = interpreter.events().to_vec();
            observed.retain(
                |event| matches!(event, Event::Call(name, _) if name.as_bytes().starts_with(b"observe")),
            );
            (result, observed)
        });
        assert!(plain == ones && plain == random, "seed {seed}");
    }
}

#[test]
fn a_seed_always_gives_the_same_case() {
    let text = |seed| format!("{:?}", Case::from_seed(seed, &Features::default()));
    assert!((0..20).all(|seed| text(seed) == text(seed) && text(seed) != text(seed + 1)));
    firth_irgraph::Program::from_text("case.fir", &text(0)).unwrap();
}

#[test]
fn a_feature_that_is_off_leaves_no_trace() {
    type Row = (fn(&mut Features) -> &mut bool, fn(&Op, Mode) -> bool);
    let rows: [Row; 23] = [
        (
            |on| &mut on.odd_widths,
            |_, mode| matches!(mode, Mode::Int(bits @ ..64) if bits > 1 && bits % 8 > 0),
        ),
        (|on| &mut on.floats, |_, mode| mode.lane().is_float()),
        (|on| &mut on.division, |op, _| matches!(op, Op::Div(_) | Op::Mod(_))),
        (|on| &mut on.switches, |op, _| matches!(op, Op::Switch(_))),
        (|on| &mut on.computed_jumps, |op, _| matches!(op, Op::IJmp)),
        (|on| &mut on.memory, |op, _| matches!(op, Op::Load(_) | Op::Store(_) | Op::Slot(_) | Op::Alloc(_))),
        (
            |on| &mut on.volatile,
            |op, _| matches!(op, Op::Load(access) | Op::Store(access) if access.volatile),
        ),
        (|on| &mut on.atomics, |op, _| matches!(op, Op::AtomicUpdate(_) | Op::Fence(_))),
        (|on| &mut on.calls, |op, _| matches!(op, Op::Raise | Op::VaStart | Op::SelMethod(_))),
        (|on| &mut on.variadics, |op, _| matches!(op, Op::VaStart)),
        (
            |on| &mut on.exceptions,
            |op, _| matches!(op, Op::Raise | Op::Proj(firth_irgraph::Output::Exception)),
        ),
        (|on| &mut on.classes, |op, _| matches!(op, Op::SelMethod(_) | Op::InstOf(_))),
        (|on| &mut on.vectors, |_, mode| matches!(mode, Mode::Vector(_))),
        (|on| &mut on.aggregates, |_, mode| matches!(mode, Mode::Aggregate(_))),
        (|on| &mut on.unknowns, |op, _| matches!(op, Op::Unknown)),
        (|on| &mut on.intrinsics, |op, _| matches!(op, Op::Asm(_) | Op::FrameAddress | Op::Prefetch)),
        (|on| &mut on.traps, |op, _| matches!(op, Op::Trap | Op::DebugTrap)),
        (|on| &mut on.rare_floats, |_, mode| matches!(mode.lane(), Mode::F16 | Mode::F80)),
        (|on| &mut on.alias_tags, |op, _| matches!(op, Op::Store(access) if access.tag.is_some())),
        (|on| &mut on.tail_calls, |op, _| matches!(op, Op::Call(site) if site.tail)),
        (|on| &mut on.long_jumps, |op, _| matches!(op, Op::Call(site) if site.returns_twice)),
        (|on| &mut on.freezes, |op, _| matches!(op, Op::Freeze)),
        (|on| &mut on.queries, |op, _| matches!(op, Op::IsConstant | Op::ObjectSize(_))),
    ];
    for (row, (switch, is_trace)) in rows.into_iter().enumerate() {
        let mut features = Features::default();
        features.target = Target::X86_64;
        let appears =
            |features: &Features| (0..200).any(|seed| has(&Case::from_seed(seed, features), is_trace));
        assert!(appears(&features), "row {row}");
        *switch(&mut features) = false;
        assert!(!appears(&features), "row {row}");
    }
}

#[test]
fn a_feature_that_is_off_leaves_no_declaration() {
    type Row = (fn(&mut Features) -> &mut bool, &'static str);
    let rows: [Row; 7] = [
        (|on| &mut on.typed_catches, "@__cxa_throw"),
        (|on| &mut on.profiles, "entry_count"),
        (|on| &mut on.arrays, "@xs"),
        (|on| &mut on.thread_locals, "thread_local"),
        (|on| &mut on.by_value, "by_value"),
        (|on| &mut on.no_alias, "no_alias"),
        (|on| &mut on.structs, "@combine"),
    ];
    for (switch, word) in rows {
        let appears = |features: &Features| {
            (0..100).any(|seed| Case::from_seed(seed, features).program.to_text().contains(word))
        };
        let mut features = Features::default();
        assert!(appears(&features), "{word}");
        *switch(&mut features) = false;
        assert!(!appears(&features), "{word}");
    }
}

#[test]
fn without_features_a_program_is_one_block_of_arithmetic() {
    let (library, mut runner) = (library(), TestRunner::deterministic());
    for case in samples(programs(Features::none()), 100) {
        check(&case, &library, &mut runner);
        assert_eq!(case.program.graphs().iter().count(), 1);
        assert!(!has(&case, |op, _| matches!(op, Op::Jmp | Op::Cond(_) | Op::Phi)), "{case:?}");
        assert!(!has(&case, |_, mode| mode.is_int() && ![1, 8, 16, 32, 64].contains(&mode.bits().unwrap())));
    }
}

#[test]
fn cases_shrink_to_small_defined_programs() {
    let (library, mut runner, features) = (library(), TestRunner::deterministic(), Features::default());
    for opcode in [Opcode::Div, Opcode::FAdd, Opcode::Phi, Opcode::Store, Opcode::Switch, Opcode::Sync] {
        let fails = |case: &Case| has(case, |op, _| op.opcode() == opcode);
        for seed in (0..).filter(|&seed| fails(&Case::from_seed(seed, &features))).take(2) {
            let small = Case::shrink_seed(seed, &features, |case| {
                check(case, &library, &mut runner);
                fails(case)
            });
            // If what fails is the use of an object, the methods of its class stay, and their bodies are fixed.
            let methods = ["add", "subtract"].into_iter().filter_map(|name| small.program.find(name));
            let fixed: usize = methods.map(|method| small.program.graph(method).unwrap().node_count()).sum();
            // If it lies in a routine, the entry stays too, and does nothing but call that and observe the result.
            let entry = small.program.graph(small.entry).unwrap();
            let only_calls = entry.nodes_of([opcode]).next().is_none() && entry.node_count() <= 16;
            let caller = if only_calls { entry.node_count() } else { 0 };
            assert!(
                fails(&small) && small.node_count() - fixed - caller <= 30,
                "{opcode}, seed {seed}\n{small:?}"
            );
        }
    }
}

#[test]
fn proptest_reports_a_shrunk_case_that_still_fails() {
    for max_shrink_iters in [3, 1000] {
        let config = Config { max_shrink_iters, failure_persistence: None, ..Config::default() };
        let mut runner = TestRunner::new_with_rng(config, TestRunner::deterministic().new_rng());
        let multiplies = |case: &Case| has(case, |op, _| matches!(op, Op::Mul));
        let result = runner.run(&programs(Features::default()), |case| {
            prop_assert!(!multiplies(&case));
            Ok(())
        });
        let Err(TestError::Fail(_, case)) = result else { panic!("nothing multiplies") };
        assert!(multiplies(&case) && (max_shrink_iters == 3 || case.node_count() <= 30), "{case:?}");
    }
}

#[test]
fn control_flow_graphs_verify_and_vary() {
    let cases = samples(control_flow_graphs(), 300);
    cases.iter().for_each(|case| verify_program(&case.program).unwrap());
    let blocks = |case: &Case| Cfg::new(case.program.graph(case.entry).unwrap()).len();
    assert!(cases.iter().map(blocks).collect::<BTreeSet<_>>().len() > 15);
    assert!(cases.iter().any(|case| !has(case, |op, _| matches!(op, Op::Return))));
}

#[test]
fn constants_reach_the_boundaries() {
    let floats = samples(scalars(Mode::F64), 2000);
    for special in [0.0, -0.0, f64::INFINITY, f64::NEG_INFINITY, f64::MAX, f64::MIN_POSITIVE, 5e-324] {
        assert!(floats.contains(&special.into()), "{special}");
    }
    assert!(floats.iter().any(|value| value.to_f64().unwrap().is_nan()));
    let (mode, values) = (Mode::Int(100), samples(scalars(Mode::Int(100)), 300));
    assert!(
        [Scalar::bit(mode, 99), Scalar::low_mask(mode, 99), Scalar::int(mode, -1)]
            .iter()
            .all(|edge| values.contains(edge))
    );
    let modes: Vec<Mode> = samples(constants(), 1000).iter().map(Scalar::mode).collect();
    assert!([Mode::I1, Mode::F32, Mode::Int(1024)].iter().all(|mode| modes.contains(mode)));
}

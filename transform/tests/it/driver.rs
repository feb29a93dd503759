//! The driver, the registry and pipelines.

use std::fmt;
use std::sync::Mutex;

use firth_analysis::Cfg;
use firth_irgraph::{Declarations, Entity, Graph, Mode, Op, Opcode, Program, Signature, Symbol};
use firth_transform::{
    Driver, DriverOptions, FailureKind, GraphPass, Level, Observer, Outcome, Pass, PassContext, PassError,
    Pipeline, Registry,
};

use crate::samples::{define, nodes_of};

fn driver<'a>(fuel: Option<u64>) -> Driver<'a> {
    let mut options = DriverOptions::default();
    (options.verify_each, options.timing, options.statistics, options.fuel) = (true, true, true, fuel);
    Driver::new(options)
}

fn on_threads<T: Send>(threads: usize, work: impl FnOnce() -> T + Send) -> T {
    rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(work)
}

/// Functions `f0`, `f1` and so on, each of which calls those listed for it.
fn calling(calls: &[&[usize]]) -> Program {
    let mut program = Program::default();
    let functions: Vec<Entity> = (0..calls.len())
        .map(|index| program.add_function(format!("f{index}").as_str(), Signature::default()))
        .collect();
    for (&function, &callees) in functions.iter().zip(calls) {
        let mut b = firth_irgraph::Builder::new(&program, function);
        callees.iter().for_each(|&callee| _ = b.call(functions[callee], &[]));
        b.ret(None);
        let graph = b.finish();
        program.set_graph(graph);
    }
    program
}

#[test]
fn fuel_is_one_count_for_all_functions_and_passes() {
    let spend = |name| {
        Pass::from_fn(name, "", |_, context| Ok((0..2).filter(|_| context.permit("spent")).count() > 0))
    };
    let driver = driver(Some(7));
    driver.run(&Pipeline::from_iter(["a", "b"].map(spend)), &mut calling(&[&[], &[], &[]])).unwrap();
    assert_eq!(driver.report().counters().collect::<Vec<_>>(), [("a", "spent", 4), ("b", "spent", 3)]);
    assert_eq!(driver.report().times().count(), 2);
}

#[test]
fn a_batch_keeps_the_order_and_goes_on_after_a_failure() {
    let program = calling(&[&[][..]; 40]);
    let graphs = || program.graphs().iter().collect::<Vec<&Graph>>();
    let name = |graph: &Graph| program.name(graph.function()).to_string();
    for threads in [1, 3] {
        let (driver, later_steps) = (driver(None), Mutex::new(0));
        let run = |failing: &[&str]| {
            driver.in_batches(&program, graphs(), |batch| {
                let mut batch = batch.convert(|graph, runner| {
                    let fails = failing.contains(&name(graph).as_str());
                    runner.phase("name", |_| if fails { Err(PassError::new("no")) } else { Ok(name(graph)) })
                });
                batch.edit(|_, _| {
                    *later_steps.lock().unwrap() += 1;
                    Ok(())
                });
                batch
            })
        };
        assert_eq!(
            on_threads(threads, || run(&[])).unwrap(),
            graphs().into_iter().map(name).collect::<Vec<_>>()
        );
        let failure = on_threads(threads, || run(&["f31", "f7"])).unwrap_err();
        assert_eq!(failure.function, Some("f7".into()));
        assert_eq!(*later_steps.lock().unwrap(), 40 + 38);
    }
}

struct CountCallees;

impl GraphPass for CountCallees {
    fn name(&self) -> &str {
        "count-callees"
    }

    fn description(&self) -> &str {
        "Counts the callees that are finished"
    }

    fn wants_callees(&self) -> bool {
        true
    }

    fn run(&self, graph: &mut Graph, context: &mut PassContext) -> Result<bool, PassError> {
        for node in graph.nodes() {
            if let Op::SymConst(Symbol::Address(callee)) = *graph.op(node) {
                let is_finished = context.callee(callee).map(Graph::knows_backedges);
                assert_ne!(is_finished, Some(false));
                context.count(if is_finished.is_some() { "finished" } else { "recursive" }, 1);
            }
        }
        Ok(false)
    }
}

#[test]
fn callees_are_finished_before_their_callers() {
    let mark = Registry::default().find("mark-backedges").unwrap().clone();
    let pipeline = Pipeline::from_iter([Pass::graph(CountCallees), mark]);
    for (threads, fuel) in [(1, None), (3, None), (3, Some(9))] {
        let (mut program, driver) = (calling(&[&[1, 4], &[2], &[1, 3], &[4], &[4]]), driver(fuel));
        on_threads(threads, || driver.run(&pipeline, &mut program)).unwrap();
        let sums: Vec<u64> = driver.report().counters().map(|(.., sum)| sum).collect();
        assert_eq!((sums, program.graphs().iter().count()), (vec![5, 2, 0], 5));
    }
}

#[test]
fn failures_name_the_pass_and_the_first_function() {
    let refuse = Pass::from_fn("refuse", "", |graph, _| match nodes_of(graph, Opcode::Call).len() {
        0 => Ok(false),
        _ => Err(PassError::new("no calls, please")),
    });
    let crash = Pass::from_fn("crash", "", |_, _| panic!("oh {}", 7));
    let damage = Pass::from_fn("damage", "", |graph, _| {
        let number = graph.int(Mode::I32, 1);
        graph.set_input(nodes_of(graph, Opcode::Return)[0], 0, number);
        Ok(false)
    });
    for (pass, kind, message) in [
        (refuse, FailureKind::Error, "pass `refuse` failed in function `f1`: no calls, please"),
        (crash, FailureKind::Panic, "pass `crash` panicked in function `f0`: oh 7"),
        (damage, FailureKind::InvalidOutput, "pass `damage` left invalid output in function `f0`: "),
    ] {
        let mut program = calling(&[&[], &[0], &[0, 1, 0, 1]]);
        let failure =
            on_threads(2, || driver(None).run(&Pipeline::from_iter([pass]), &mut program)).unwrap_err();
        assert!(failure.kind == kind && failure.to_string().starts_with(message), "{failure}");
        assert_eq!(program.graphs().iter().count(), 3);
    }
}

#[test]
fn a_loop_that_a_pass_makes_endless_is_kept_alive() {
    let mut program = Program::default();
    let mut graph = define(&mut program, "f", |b, [x, _]| {
        let ([body, exit], always) = ([(); 2].map(|()| b.new_block()), b.constant(true));
        b.jump(body);
        b.switch_to(body);
        b.branch(always, body, exit);
        b.switch_to(exit);
        b.ret(Some(x));
    });
    let decide = Pass::from_fn("decide", "", |graph, _| {
        let cond = nodes_of(graph, Opcode::Cond)[0];
        graph.make_unconditional(graph.find_proj(cond, firth_irgraph::Output::True).unwrap());
        Ok(true)
    });
    driver(None).runner(&program, graph.function()).run(decide.as_graph().unwrap(), &mut graph).unwrap();
    assert!(!graph.inputs(graph.end()).is_empty());
}

#[derive(Default)]
struct Log(Mutex<Vec<String>>);

impl Observer for Log {
    fn after_pass(&self, pass: &str, _: &Declarations, _: &Graph, outcome: Outcome) {
        self.0.lock().unwrap().push(format!("{pass} {}", outcome.changed));
    }

    fn after_program_pass(&self, pass: &str, _: &Program, _: Outcome) {
        self.0.lock().unwrap().push(pass.to_owned());
    }

    fn after_phase(
        &self,
        phase: &str,
        _: &Declarations,
        _: Entity,
        dump: &dyn fmt::Display,
        _: std::time::Duration,
    ) {
        self.0.lock().unwrap().push(format!("{phase} {dump}"));
    }
}

#[test]
fn the_observer_hears_of_passes_and_phases() {
    let (log, mut program) = (Log::default(), calling(&[&[]]));
    let driver = driver(None).with_observer(&log);
    let pipeline = Pipeline::parse("fold, dead-entities,mark-backedges", &Registry::default()).unwrap();
    driver.run(&pipeline, &mut program).unwrap();
    let graph = program.graphs().iter().next().unwrap();
    let mut runner = driver.runner(&program, graph.function());
    let blocks = runner.phase("blocks", |context| Ok(context.analysis::<Cfg>(graph).len())).unwrap();
    runner.dump("blocks", &blocks);
    assert!(runner.analyses().cached::<Cfg>(graph).is_some());
    drop(runner);
    assert!(driver.report().to_string().contains("%  blocks\n"));
    assert_eq!(*log.0.lock().unwrap(), ["fold false", "dead-entities", "mark-backedges true", "blocks 2"]);
}

#[test]
fn pipelines_are_made_from_levels_and_names() {
    let mut registry = Registry::default();
    registry.register(Pass::from_fn("replace-scalars", "Mine", |_, _| Ok(false)));
    assert_eq!(format!("{:?}", Pipeline::for_level(Level::O0, &registry).passes()), "[inline-always]");
    let mut pipeline = Pipeline::for_level(Level::O1, &registry);
    assert_eq!(pipeline.passes()[1].description(), "Mine");
    pipeline.skip("rewrite,dead-code", &registry).unwrap();
    assert!(pipeline.passes().iter().all(|pass| !["rewrite", "dead-code"].contains(&pass.name())));
    assert_eq!(Pipeline::parse("fold,O0, fold", &registry).unwrap().to_string(), "fold,inline-always,fold");
    let near = pipeline.skip("simplfy-cfg", &registry).unwrap_err().to_string();
    assert_eq!(near, "there is no pass `simplfy-cfg`; did you mean `simplify-cfg` or `simplify-calls`?");
    assert!(Pipeline::parse("xyz", &registry).unwrap_err().to_string().contains("the passes are fold, "));
}

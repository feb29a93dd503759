//! Oracles written as a user would. Each test shows built-in passes doing with one what they do not without it.

use firth::analysis::{Effects, Range};
use firth::backend::{Format, Options, compile};
use firth::irgraph::MemoryEffect;
use firth::prelude::*;
use firth::testkit::check::{Check, Failure};

use crate::support::from_c;

/// Says whether accesses through different pointers may overlap.
struct Pointers {
    may_overlap: bool,
}

impl AliasOracle for Pointers {
    fn may_alias(&self, _: &Query, first: &Footprint, second: &Footprint) -> bool {
        self.may_overlap || first.root.is_none() || second.root.is_none() || first.root == second.root
    }

    fn call_may_write(&self, _: &Query, _: Node, _: &Footprint) -> bool {
        self.may_overlap
    }
}

fn pointers(may_overlap: bool) -> Oracle {
    Oracle::aliases("pointers", "", move |_| Pointers { may_overlap })
}

/// Says that one function has no effects.
struct Pure(Option<Entity>);

impl EffectOracle for Pure {
    fn effects(&self, query: &Query, call: Node) -> Effects {
        let mut effects = Effects::default();
        if self.0.is_some() && query.graph.direct_callee(call) == self.0 {
            effects.memory = MemoryEffect::None;
            effects.no_unwind = true;
            effects.will_return = true;
        }
        effects
    }
}

fn pure(name: &'static str) -> Oracle {
    Oracle::effects("pure", "", move |program| Pure(program.find(name)))
}

/// Says that each parameter is at most this.
struct Small(u64);

impl RangeOracle for Small {
    fn range(&self, query: &Query, node: Node) -> Option<Range> {
        let is_parameter = query.graph.skip_proj(node) == query.graph.start();
        (is_parameter && query.graph.mode(node) == Mode::I32).then(|| Range::new(Mode::I32, 0, self.0))
    }
}

fn small(most: u64) -> Oracle {
    Oracle::ranges("small", "", move |_| Small(most))
}

/// Says that every branch nearly always takes this output.
struct Always(Output);

impl FrequencyOracle for Always {
    fn probability(&self, query: &Query, edge: Node) -> Option<f32> {
        (*query.graph.op(edge) == Op::Proj(self.0)).then_some(0.999)
    }
}

fn always(output: Output) -> Oracle {
    Oracle::frequencies("always", "", move |_| Always(output))
}

/// How many nodes with an opcode some passes leave in `f`: without the oracle, and with it.
fn left_by(passes: &str, oracle: &Oracle, opcode: Opcode, source: &str) -> [usize; 2] {
    let input = from_c(source);
    let mut registry = Registry::default();
    registry.register(oracle.clone().into());
    [passes.to_owned(), format!("{},{passes}", oracle.name())].map(|list| {
        let mut program = input.clone();
        let mut options = DriverOptions::default();
        options.verify_each = true;
        Driver::new(options).run(&Pipeline::parse(&list, &registry).unwrap(), &mut program).unwrap();
        program.graph(program.find("f").unwrap()).unwrap().nodes_of([opcode]).count()
    })
}

#[test]
fn aliases_reach_the_passes_over_memory() {
    let apart = &pointers(false);
    let reloaded = "int f(int *p, int *q) { *p = 1; *q = 2; return *p; }";
    assert_eq!(left_by("forward-loads", apart, Opcode::Load, reloaded), [1, 0]);
    assert_eq!(left_by("split-memory", apart, Opcode::Sync, reloaded), [0, 1]);
    let across_call = "void g(void); int f(int *p) { *p = 1; g(); return *p; }";
    assert_eq!(left_by("forward-loads", apart, Opcode::Load, across_call), [1, 0]);
    let overwritten = "void f(int *p, int *q) { *p = 1; *p = *q; }";
    assert_eq!(left_by("dead-stores", apart, Opcode::Store, overwritten), [2, 1]);
    let copied = "void f(int *p, int *q, unsigned n) { for (unsigned i = 0; i < n; i++) p[i] = q[i]; }";
    assert_eq!(left_by("O2", apart, Opcode::CopyMemory, copied)[1], 1);
}

#[test]
fn effects_reach_the_passes_over_calls() {
    let oracle = &pure("g");
    let unused = "int g(int); void f(int x) { g(x); }";
    assert_eq!(left_by("dead-code", oracle, Opcode::Call, unused), [1, 0]);
    let twice = "int g(int); int f(int x) { return g(x) + g(x); }";
    assert_eq!(left_by("simplify-calls", oracle, Opcode::Call, twice), [2, 1]);
    let across_call = "int g(int); int f(int *p) { *p = 1; g(0); return *p; }";
    assert_eq!(left_by("forward-loads", oracle, Opcode::Load, across_call), [1, 0]);
    let wrapped = "int g(int); int wrapper(int x) { return g(x); } void f(int x) { wrapper(x); }";
    assert_eq!(left_by("infer-effects,dead-code", oracle, Opcode::Call, wrapped), [1, 0]);
}

#[test]
fn ranges_reach_the_passes_over_values() {
    let oracle = &small(9);
    let tested = "void g(void); void f(int x) { if (x + 1 > 10) g(); }";
    assert_eq!(left_by("decide-by-ranges", oracle, Opcode::Cond, tested), [1, 0]);
    let masked = "int f(int x) { return x & 15; }";
    assert_eq!(left_by("narrow,dead-code", oracle, Opcode::And, masked), [1, 0]);
    let joined = "int g(void); void f(int x, int y) { if (y) x = g() | 64; if (x > 20) g(); }";
    let [unadvised, advised] = left_by("thread-jumps,dead-code", oracle, Opcode::Phi, joined);
    assert!(advised < unadvised, "{advised} against {unadvised}");
}

#[test]
fn a_replacing_oracle_takes_firths_own_answers_away() {
    let globals = "int a, b; int f(void) { a = 1; b = 2; return a; }";
    assert_eq!(left_by("forward-loads", &pointers(true), Opcode::Load, globals), [0, 0]);
    assert_eq!(left_by("forward-loads", &pointers(true).replacing(), Opcode::Load, globals), [0, 1]);
    let unused = "__attribute__((const)) int h(int); void f(int x) { int y = h(x); }";
    assert_eq!(left_by("dead-code", &pure("g"), Opcode::Call, unused), [0, 0]);
    assert_eq!(left_by("dead-code", &pure("g").replacing(), Opcode::Call, unused), [0, 1]);
    let nested = "void g(void); void f(int x) { if (x > 20) if (x > 10) g(); }";
    assert_eq!(left_by("decide-by-ranges", &small(99), Opcode::Cond, nested), [1, 1]);
    assert_eq!(left_by("decide-by-ranges", &small(99).replacing(), Opcode::Cond, nested), [1, 2]);
}

/// Whether the back end puts the call of `yes` before that of `no`.
fn lays_out_yes_first(condition: &str, oracle: Oracle) -> bool {
    let source = format!(
        "void yes(void), no(void), end(void); void f(int x) {{ if ({condition}) yes(); else no(); end(); }}"
    );
    let mut options = Options::default();
    options.format = Format::Assembly;
    let code = compile(from_c(&source), &options, &Driver::default().with_oracle(oracle)).unwrap();
    let text = String::from_utf8(code).unwrap();
    text.find("bl yes").unwrap() < text.find("bl no").unwrap()
}

#[test]
fn frequencies_reach_the_back_end_and_only_a_replacing_oracle_overrules_weights() {
    assert!(lays_out_yes_first("x > 5", always(Output::True)));
    assert!(!lays_out_yes_first("x > 5", always(Output::False)));
    let expected = "__builtin_expect(x > 5, 1)";
    let [yielding, overruling] = [always(Output::False), always(Output::False).replacing()];
    assert!(lays_out_yes_first(expected, yielding));
    assert!(!lays_out_yes_first(expected, overruling));
}

#[test]
fn the_passes_stay_right_when_oracles_that_know_nothing_replace_firths_answers() {
    let check = Check::default().cases(12);
    let check = check.after(pointers(true).replacing()).after(pure("").replacing());
    check.after(small(u32::MAX.into()).replacing()).pass(always(Output::False).replacing()).unwrap();
}

#[test]
fn a_property_test_catches_a_wrong_oracle() {
    let folder = tempfile::tempdir().unwrap();
    let failure = Check::default().dump_to(folder.path()).pass(small(0)).unwrap_err();
    assert!(matches!(failure, Failure::Broken(_)), "{failure}");
}

#[test]
fn an_oracle_that_panics_is_a_failure_with_a_cause() {
    struct Undeclared;

    impl AliasOracle for Undeclared {
        fn may_alias(&self, query: &Query, _: &Footprint, _: &Footprint) -> bool {
            query.analysis::<Cfg>().len() > 1
        }
    }

    let driver = Driver::default().with_oracle(Oracle::aliases("undeclared", "", |_| Undeclared));
    let pipeline = Pipeline::parse("forward-loads", &Registry::default()).unwrap();
    let mut program = from_c("int f(int *p, int *q) { *p = 1; *q = 2; return *p; }");
    let message = driver.run(&pipeline, &mut program).unwrap_err().to_string();
    assert!(message.contains("the oracle `undeclared` must be made with `.using::<"), "{message}");
}

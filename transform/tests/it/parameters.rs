//! Parameters, and edits of pipelines.

use firth_irgraph::{Program, Target};
use firth_transform::{
    Driver, DriverOptions, Edit, Level, Pass, PassError, Pipeline, ProgramContext, ProgramPass, Registry,
    parameters,
};

use crate::samples::function;

parameters! {
    struct Echo {
        /// What is counted.
        amount: u64 = 3, within 1..=100;
        /// A share.
        share: f64 = 0.5;
    }
}

impl ProgramPass for Echo {
    fn name(&self) -> &str {
        "echo-once"
    }

    fn description(&self) -> &str {
        "Counts its parameter"
    }

    fn run(&self, _: &mut Program, context: &mut ProgramContext) -> Result<bool, PassError> {
        context.count("amount", self.amount);
        Ok(false)
    }
}

fn registry() -> Registry {
    let mut registry = Registry::default();
    registry.register(Pass::tunable(Echo::default(), Pass::program));
    registry.register(Pass::with_parameters("echo", "Counts", Echo::default(), |_, context, echo| {
        context.count("amount", echo.amount);
        Ok(false)
    }));
    registry
}

fn parsed(list: &str) -> Result<String, String> {
    Pipeline::parse(list, &registry()).map(|it| it.to_string()).map_err(|error| error.to_string())
}

fn counted(pipeline: &Pipeline) -> Result<u64, String> {
    let (mut program, graph) = function(|b, [x, _]| b.ret(Some(x)));
    program.set_graph(graph);
    let mut options = DriverOptions::default();
    options.statistics = true;
    let driver = Driver::new(options);
    driver.run(pipeline, &mut program).map_err(|failure| failure.to_string())?;
    Ok(driver.report().counters().map(|(_, _, sum)| sum).sum())
}

#[test]
fn each_run_of_a_users_pass_gets_its_own_values() {
    let run = |list| counted(&Pipeline::parse(list, &registry()).unwrap());
    assert_eq!(run("echo,echo-once"), Ok(6));
    assert_eq!(run("echo(amount=10),echo,echo-once(amount = 50)"), Ok(63));
    assert_eq!(run("echo,echo,set(echo@2(amount=20))"), Ok(23));
}

#[test]
fn a_value_from_rust_that_is_out_of_range_fails_the_pass() {
    let pipeline = Pipeline::from_iter([Pass::tunable(Echo::default().amount(0), Pass::program)]);
    assert!(
        counted(&pipeline).unwrap_err().ends_with("`amount` takes a whole number from 1 to 100, not `0`")
    );
}

#[test]
fn edits_change_what_comes_before_them_and_the_result_reads_back() {
    for (list, expected) in [
        ("fold,echo,fold,skip(fold)", "echo"),
        ("fold,echo,fold,narrow,fold,skip(fold@1,fold@3)", "echo,fold,narrow"),
        ("fold,skip(fold),fold,skip(narrow)", "fold"),
        ("fold,narrow,replace(fold,echo(amount=1,share=2),dce)", "echo(amount=1,share=2),dead-code,narrow"),
        ("fold,fold,insert-before(fold,echo)", "echo,fold,echo,fold"),
        ("gvn,gvn,insert-after(cse@1,echo)", "number-values,echo,number-values"),
        ("thread-jumps,set(jump-threading(max-growth=5))", "thread-jumps(max_growth=5)"),
        ("fold,set(place-code(hoisting_budget=2))", "set(place-code(hoisting_budget=2)),fold"),
        ("fold,insert-after(lower-wide,echo)", "insert-after(lower-wide,echo),fold"),
    ] {
        assert_eq!(parsed(list).as_deref(), Ok(expected));
        assert_eq!(parsed(expected).as_deref(), Ok(expected));
    }
    let registry = registry();
    let mut pipeline = Pipeline::for_level(Level::O2, &registry);
    pipeline.edit(Edit::replace("narrow", [registry.find("echo").unwrap().clone()]), &registry).unwrap();
    assert_eq!(Ok(pipeline.to_string()), parsed("O2").map(|list| list.replace(",narrow,", ",echo,")));
}

#[test]
fn a_mistake_gets_the_choices() {
    for (list, message) in [
        ("echo(amout=1)", "in `echo`, there is no parameter `amout`; the parameters are `amount`, `share`"),
        ("fold(depth=1)", "it has none"),
        ("echo(amount=101)", "`amount` takes a whole number from 1 to 100, not `101`"),
        ("echo(amount=)", "not ``"),
        ("echo(share=NaN)", "a finite number"),
        ("echo(share=inf)", "a finite number"),
        ("thread-jumps(max_growth=-1)", "a whole number that fits `u32`"),
        ("place-code(optimise=1)", "`true` or `false`"),
        ("set(place-code(budget=1))", "the parameters are `optimise`, `hoisting_budget`"),
        ("echo(5)", "write `echo(NAME=VALUE)`"),
        ("echo(amount=5", "do not match"),
        ("echo(amount=5)fold", "a comma must follow"),
        ("ecko(amount=5)", "did you mean `echo`"),
        ("O2(amount=5)", "write `O2,set(PASS(NAME=VALUE))`"),
        ("fold,narrow,set(echo(amount=5))", "the pipeline does not run `echo`; it runs fold, narrow"),
        ("fold,set(fold)", "sets nothing"),
        ("fold,replace(fold)", "write `replace(TARGET,PASS,...)`"),
        ("fold,replace(fold@2,echo)", "the last run of that pass is `fold@1`"),
        ("fold,skip(fold@0)", "the first is `fold@1`"),
        ("insert-after(lower-wide,echo-once)", "needs more than one function"),
    ] {
        let error = parsed(list).expect_err(list);
        assert!(error.contains(message), "{list}: {error}");
    }
}

#[test]
fn a_question_mark_fails_the_pass_with_the_errors_own_message() {
    let pass = Pass::from_fn("fail", "Fails", |_, _| Ok("vax".parse::<Target>()? == Target::Arm32));
    let message = "vax".parse::<Target>().unwrap_err();
    assert_eq!(
        counted(&Pipeline::from_iter([pass])),
        Err(format!("pass `fail` failed in function `f`: {message}"))
    );
}

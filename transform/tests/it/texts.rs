//! Running passes on programs that are written as text.

use firth_analysis::verify_program;
use firth_interpreter::{Interpreter, Library, Options, Value};
use firth_irgraph::{CallSite, Function, Graph, Opcode, Program};
use firth_transform::{Driver, DriverOptions, Failure, Pipeline, Registry};

/// The program with this text after its `firth` line.
pub fn read(text: &str) -> Program {
    let program =
        Program::from_text("test.fir", &format!("firth 2\n{text}")).unwrap_or_else(|it| panic!("{it}"));
    verify_program(&program).unwrap();
    program
}

pub fn try_passes(mut program: Program, passes: &str) -> Result<Program, Failure> {
    let mut options = DriverOptions::default();
    options.verify_each = true;
    Driver::new(options).run(&Pipeline::parse(passes, &Registry::default()).unwrap(), &mut program)?;
    verify_program(&program).unwrap();
    Ok(program)
}

/// What some passes make of a text.
pub fn after(passes: &str, text: &str) -> Program {
    try_passes(read(text), passes).unwrap_or_else(|failure| panic!("{failure}"))
}

pub fn graph<'a>(program: &'a Program, function: &str) -> &'a Graph {
    program.graph(program.find(function).unwrap()).unwrap()
}

pub fn attributes<'a>(program: &'a Program, function: &str) -> &'a Function {
    program.entity(program.find(function).unwrap()).as_function().unwrap()
}

pub fn count(program: &Program, function: &str, opcode: Opcode) -> usize {
    graph(program, function).nodes_of([opcode]).count()
}

/// The direct calls in one function of another.
pub fn calls<'a>(program: &'a Program, caller: &str, callee: &str) -> Vec<&'a CallSite> {
    let graph = graph(program, caller);
    let calls = graph
        .nodes()
        .filter(|&node| graph.direct_callee(node).is_some_and(|it| Some(it) == program.find(callee)));
    calls.filter_map(|call| graph.call_site(call)).collect()
}

/// What a function of integers returns in the interpreter.
pub fn result(program: &Program, function: &str, arguments: &[i64]) -> i64 {
    let function = program.find(function).unwrap();
    let parameters = program.signature(function).parameters.iter();
    let modes = parameters.map(|parameter| program.types().mode(parameter.ty).unwrap());
    let arguments: Vec<Value> = modes.zip(arguments).map(|(mode, &value)| Value::int(mode, value)).collect();
    let library = Library::empty();
    let mut interpreter = Interpreter::new(program, &library, Options::default()).unwrap();
    let returned =
        interpreter.run(function, &arguments).unwrap_or_else(|halt| panic!("{halt}\n{}", program.to_text()));
    returned.unwrap().to_i64().unwrap()
}

/// Checks what `@main` returns for each argument, before and after some passes, and returns what they leave.
pub fn keeps_results(passes: &str, text: &str, expected: &[(i64, i64)]) -> Program {
    let optimised = after(passes, text);
    for program in [&read(text), &optimised] {
        for &(argument, value) in expected {
            assert_eq!(
                result(program, "main", &[argument]),
                value,
                "for {argument} in\n{}",
                program.to_text()
            );
        }
    }
    optimised
}

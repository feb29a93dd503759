//! What no LLVM input reaches: programs that are built through the API, stored, compiled and run on ARM.
//! Those without a peer are also interpreted.

mod classes;
mod data;
mod exceptions;
mod hierarchies;

use std::fs;
use std::path::PathBuf;

use firth::prelude::*;
use firth::testkit::interpreter::Options;
use firth_corpus::Toolchain;

use crate::support::{Scratch, all_lowerings, interpret, must};

/// How a program prints a number on a line.
#[derive(Clone, Copy)]
struct Console {
    printf: Entity,
    format: Entity,
}

impl Console {
    fn new(program: &mut Program) -> Self {
        let signature = signature(program, &[Mode::Ptr], Some(Mode::I32)).variadic();
        Self {
            printf: program.add_function("printf", signature),
            format: program.add_c_string("format", "%d\n"),
        }
    }

    fn print(self, b: &mut Builder, value: Node) {
        let value =
            if b.mode(value) == Mode::Ptr { b.floating(Op::PtrToInt, Mode::I32, &[value]) } else { value };
        let arguments = [b.address(self.format), b.resize(value, Mode::I32, Sign::Unsigned)];
        b.call(self.printf, &arguments);
    }
}

fn signature(program: &Program, parameters: &[Mode], result: Option<Mode>) -> Signature {
    let ty = |mode| program.types().of_mode(mode);
    Signature::new(parameters.iter().copied().map(ty), result.map(ty))
}

fn declare(program: &mut Program, name: &str, parameters: &[Mode]) -> Entity {
    let signature = signature(program, parameters, Some(Mode::I32));
    program.add_function(name, signature)
}

/// Defines a function that returns the `i32` that `body` gives.
fn define(
    program: &mut Program,
    name: &str,
    parameters: &[Mode],
    body: impl FnOnce(&mut Builder) -> Node,
) -> Entity {
    let function = declare(program, name, parameters);
    let mut b = Builder::new(program, function);
    let result = body(&mut b);
    b.ret(Some(result));
    program.set_graph(b.finish());
    function
}

fn define_main(program: &mut Program, body: impl FnOnce(&mut Builder, Console)) {
    let console = Console::new(program);
    define(program, "main", &[], |b| {
        body(b, console);
        b.int(Mode::I32, 0)
    });
}

/// The value that `attempt` gives, or -1 if it takes an edge to the block that it is handed.
fn or_minus_one(b: &mut Builder, attempt: impl FnOnce(&mut Builder, Node) -> Node) -> Node {
    let (result, [handler, join]) = (b.variable(Mode::I32), [(); 2].map(|()| b.new_block()));
    let failed = b.int(Mode::I32, -1);
    b.set_value(result, failed);
    let value = attempt(b, handler);
    b.set_value(result, value);
    b.jump(join);
    b.switch_to(handler);
    b.jump(join);
    b.switch_to(join);
    b.get_value(result)
}

fn address(b: &mut Builder, value: u64) -> Node {
    b.constant(Scalar::from_bits(Mode::Ptr, value))
}

#[track_caller]
fn assert_prints(program: &Program, expected: &[i32]) {
    assert_prints_with(program, &[], expected);
    let scratch = Scratch::with("program.fir", program.to_text());
    for (seed, pipeline) in (0..).zip(["-O0", "-O2", "--passes=lower-exceptions", &all_lowerings()]) {
        let text = scratch.succeeds(&format!("opt program.fir {pipeline}")).printed;
        let mut options = Options::default();
        (options.shuffle, options.follow_placement) = (Some(seed), true);
        let printed = interpret(&Program::from_text("program.fir", &text).unwrap(), options);
        assert_eq!(numbers(&printed), expected, "interpreted with {pipeline}");
    }
}

fn numbers(printed: &str) -> Vec<i32> {
    printed.lines().map(|line| line.parse().unwrap()).collect()
}

/// The program verifies, comes back whole from both stored forms, and prints these numbers however it is compiled.
#[track_caller]
fn assert_prints_with(program: &Program, peers: &[PathBuf], expected: &[i32]) {
    verify_program(program).unwrap();
    let (text, scratch) = (program.to_text(), Scratch::new());
    fs::write(scratch.path("program.fir"), &text).unwrap();
    fs::write(scratch.path("program.json"), program.to_json()).unwrap();
    for stored in ["program.fir", "program.json"] {
        scratch.succeeds(&format!("opt {stored} -O0 -o again.fir"));
        assert_eq!(scratch.read("again.fir"), text);
    }
    // Lowering in the other order, and optimising what is lowered, must do no harm.
    let early =
        "--passes=lower-exceptions,lower-classes,fold,simplify-cfg,number-values,dead-code,dead-entities";
    for pipeline in ["-O0", "-O2", early] {
        let object = must(scratch.compile(&scratch.path("program.fir"), &[pipeline, "--verify-each"], "o"));
        let printed = must(scratch.link_and_run(&[&[object], peers].concat()));
        assert_eq!(numbers(&printed), expected, "with {pipeline}");
    }
    let object = must(scratch.compile_by_llvm(Toolchain::ARM32, &scratch.path("program.fir"), "-O2"));
    assert_eq!(numbers(&must(scratch.link_and_run(&[&[object], peers].concat()))), expected, "through LLVM");
}

//! The interpreter, on functions in `.fir` text.

mod choices;
mod demands;
mod faults;
mod methods;
mod running;

use firth_interpreter::{Halt, Interpreter, Library, Options, Value};
use firth_irgraph::{Mode, Program};

const DECLARATIONS: &str = r#"firth 1
    source_files ["test.c"]
    type $Base: class (fields [i32])
    type $Derived: class (superclass $Base)
    method @Base.act: fn(ptr), owner $Base
    global @cell: i32, initialiser 5
    global @fixed: i32, read_only, initialiser 6
    function @malloc: fn(i32) -> ptr
    function @free: fn(ptr)
    function @strlen: fn(ptr) -> i32
    function @outside: fn(i32) -> i32
    function @leak: fn() -> ptr {
    block %entry
      (memory %m0) = Start
      %slot: ptr = Slot(type i32, align 4)
      Return %m0, %slot
    }"#;

/// A program whose function `@f` has this body, after a `Start` that gives `%m0` and `%x`.
fn program(body: &str) -> Program {
    let start = "function @f: fn(i32) -> i32 {\nblock %entry\n(memory %m0, value 0 %x: i32) = Start";
    let program = Program::from_text("test.fir", &format!("{DECLARATIONS}\n{start}\n{body}\n}}\n"));
    let program = program.unwrap_or_else(|error| panic!("{error}"));
    firth_analysis::verify_program(&program).unwrap_or_else(|error| panic!("{error}\n{body}"));
    program
}

fn int(value: i64) -> Value {
    Value::int(Mode::I32, value)
}

fn call(interpreter: &mut Interpreter, x: i64) -> Result<Value, Halt> {
    interpreter.run(interpreter.program().find("f").unwrap(), &[int(x)]).map(Option::unwrap)
}

fn run_with(body: &str, x: i64, choose: impl FnOnce(&mut Options)) -> Result<Value, Halt> {
    let mut options = Options::default();
    choose(&mut options);
    call(&mut Interpreter::new(&program(body), &Library::default(), options)?, x)
}

fn run(body: &str, x: i64) -> Result<Value, Halt> {
    run_with(body, x, |_| {})
}

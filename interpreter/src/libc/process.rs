//! Starting and ending a program, long jumps, and surroundings that are the same in every run.

use firth_irgraph::Mode;

use super::streams::{self, STDERR};
use super::{Call, Result};
use crate::{Halt, Interpreter, Library, Stop, Value};

/// The functions to call at exit, last first, each with its argument.
#[derive(Default)]
struct AtExit(Vec<(u32, u32)>);

/// The address of the C locale's `struct lconv`, once it has one.
#[derive(Default)]
struct Locale(u32);

impl Interpreter<'_> {
    /// Runs the whole program and gives its exit status: constructors, `main`, exit handlers and destructors.
    ///
    /// The first argument is the program's name. [`output`](Self::output) has what it printed.
    pub fn run_main(&mut self, arguments: &[&[u8]]) -> std::result::Result<i32, Halt> {
        let stop = match start(&mut Call { machine: self, arguments: &[] }, arguments) {
            Ok(status) => Stop::Exit(status),
            Err(stop) => stop,
        };
        match self.halt(stop) {
            Halt { stop: Stop::Exit(status), .. } => Ok(status),
            halt => Err(halt),
        }
    }
}

fn start(call: &mut Call, arguments: &[&[u8]]) -> Result<i32> {
    let program = call.machine.program();
    let main = program.find("main").filter(|&main| program.graph(main).is_some());
    let main = main.ok_or_else(|| Stop::Unsupported("the program does not define `main`".into()))?;
    let mut vector = Vec::new();
    for argument in arguments {
        vector.extend(call.new_string(argument)?.to_le_bytes());
    }
    // One null ends the arguments, and the next is the whole environment.
    let vector = call.new_object(&[&vector[..], &[0; 8]].concat())?;
    let count = arguments.len() as u32;
    let arguments =
        [Value::int(Mode::I32, count.into()), Value::pointer(vector), Value::pointer(vector + 4 * count + 4)];
    let [constructors, destructors] = [&program.constructors, &program.destructors].map(|hooks| {
        let mut hooks = hooks.clone();
        hooks.sort_by_key(|hook| hook.priority);
        hooks.iter().map(|hook| call.machine.address(hook.function)).collect::<Vec<_>>()
    });
    call.machine.state::<AtExit>().0.extend(destructors.into_iter().map(|function| (function, 0)));
    constructors.into_iter().try_for_each(|function| call.machine.call(function, &arguments).map(drop))?;
    let status = match call.machine.call(call.machine.address(main), &arguments)? {
        Some(status) => status.to_i64().ok_or_else(|| Stop::unspecified("the result of `main`"))?,
        None => 0,
    };
    run_exit_handlers(call).map(|()| status as i32)
}

fn run_exit_handlers(call: &mut Call) -> Result<()> {
    while let Some((function, argument)) = call.machine.state::<AtExit>().0.pop() {
        call.machine.call(function, &[Value::pointer(argument)])?;
    }
    streams::flush(call)
}

fn at_exit(call: &mut Call, function: u32, argument: u32) -> Result<i32> {
    call.machine.state::<AtExit>().0.push((function, argument));
    Ok(0)
}

fn assert_fail(call: &mut Call) -> Result<()> {
    let text = |index| call.string(index).map(String::from_utf8_lossy);
    let message = format!("{}:{}: {}: Assertion `{}' failed.\n", text(1)?, call.word(2)?, text(3)?, text(0)?);
    streams::write(call, STDERR, message.as_bytes())?;
    Err(Stop::Abort)
}

/// Ten strings, of which only the decimal point is not empty, and fourteen numbers that are not available.
fn localeconv(call: &mut Call) -> Result<u32> {
    if call.machine.state::<Locale>().0 == 0 {
        let point = call.new_string(b".")?;
        let fields =
            [&point.to_le_bytes()[..], &(point + 1).to_le_bytes().repeat(9), &[u8::MAX; 16]].concat();
        call.machine.state::<Locale>().0 = call.new_object(&fields)?;
    }
    Ok(call.machine.state::<Locale>().0)
}

pub(super) fn define(library: &mut Library) {
    library.add::<()>("exit", |call| run_exit_handlers(call).and_then(|()| Err(Stop::Exit(call.int(0)?))));
    library.add::<()>("_exit _Exit", |call| Err(Stop::Exit(call.int(0)?)));
    library.add::<()>("abort", |_| Err(Stop::Abort));
    library.add("atexit", |call| at_exit(call, call.word(0)?, 0));
    library.add("__cxa_atexit __cxa_thread_atexit", |call| at_exit(call, call.word(0)?, call.word(1)?));
    library.add("__aeabi_atexit", |call| at_exit(call, call.word(1)?, call.word(0)?));
    library.add("__assert_fail", assert_fail);
    library.add("__errno_location", |call| call.errno());
    // The interpreter itself remembers each call that may return twice.
    library.add("setjmp _setjmp sigsetjmp __sigsetjmp", |_| Ok(0));
    library.add::<()>("longjmp _longjmp siglongjmp __longjmp_chk", |call| {
        let (buffer, value) = (call.word(0)?, call.int(1)?);
        Err(Stop::LongJump { buffer, value: if value == 0 { 1 } else { value } })
    });
    library.add("getenv clock", |_| Ok(0));
    library.add("time", |call| match call.word(0)? {
        0 => Ok(0),
        address => call.set_word(address, 0).map(|()| 0),
    });
    library.add("localeconv", localeconv);
}

//! Starting and ending a program, long jumps, and surroundings that are the same in every run.

use firth_irgraph::{Hook, Linkage, Mode, Sign};

use super::streams::{self, STDERR};
use super::{Call, Result};
use crate::{Halt, Interpreter, Library, Stop, Value};

/// The functions to call at exit, last first.
#[derive(Default)]
struct AtExit(Vec<ExitHandler>);

struct ExitHandler {
    function: u64,
    argument: u64,
}

/// The address of the C locale's `struct lconv`, once it has one.
#[derive(Default)]
struct Locale(u64);

impl Interpreter<'_> {
    /// Runs the whole program and gives its exit status: constructors, `main`, exit handlers and destructors.
    ///
    /// The first argument is the program's name. [`output`](Self::output) has what it printed.
    pub fn run_main(&mut self, arguments: &[&[u8]]) -> std::result::Result<i32, Halt> {
        self.image.withhold_undefined_globals(self.library, &mut self.memory);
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
    let arguments = main_arguments(call, arguments)?;
    for destructor in hook_addresses(call, &program.destructors) {
        at_exit(call, destructor, 0)?;
    }
    for constructor in hook_addresses(call, &program.constructors) {
        call.machine.call(constructor, &arguments)?;
    }
    let status = match call.machine.call(call.machine.address(main), &arguments)? {
        Some(status) => status.to_i64().ok_or_else(|| Stop::unspecified("the result of `main`"))?,
        None => 0,
    };
    run_exit_handlers(call)?;
    Ok(status as i32)
}

/// `argc`, `argv` and an empty environment.
fn main_arguments(call: &mut Call, arguments: &[&[u8]]) -> Result<[Value; 3]> {
    let mut strings = Vec::new();
    for argument in arguments {
        strings.push(call.new_string(argument)?);
    }
    // One null ends the arguments, and the next is the whole environment.
    strings.extend([0, 0]);
    let vector = call.new_object(&call.pointer_array(&strings))?;
    let environment = vector + (arguments.len() as u64 + 1) * call.pointer_bytes();
    Ok([Value::int(Mode::I32, arguments.len() as i64), Value::pointer(vector), Value::pointer(environment)])
}

/// The hooks that run, by rising priority. One that initialises what another module defines is left to that module.
fn hook_addresses(call: &Call, hooks: &[Hook]) -> Vec<u64> {
    let program = call.machine.program();
    let is_emitted =
        |key| program.is_defined(key) && program.entity(key).linkage != Linkage::AvailableExternally;
    let mut hooks: Vec<&Hook> = hooks.iter().filter(|hook| hook.key.is_none_or(is_emitted)).collect();
    hooks.sort_by_key(|hook| hook.priority);
    hooks.iter().map(|hook| call.machine.address(hook.function)).collect()
}

fn run_exit_handlers(call: &mut Call) -> Result<()> {
    while let Some(ExitHandler { function, argument }) = call.machine.state::<AtExit>().0.pop() {
        call.machine.call(function, &[Value::pointer(argument)])?;
    }
    streams::flush(call)
}

fn at_exit(call: &mut Call, function: u64, argument: u64) -> Result<i32> {
    call.machine.state::<AtExit>().0.push(ExitHandler { function, argument });
    Ok(0)
}

fn assert_fail(call: &mut Call) -> Result<()> {
    let text = |index| call.string(index).map(String::from_utf8_lossy);
    let message = format!("{}:{}: {}: Assertion `{}' failed.\n", text(1)?, call.int(2)?, text(3)?, text(0)?);
    streams::write(call, STDERR, message.as_bytes())?;
    Err(Stop::Abort)
}

/// Ten strings, of which only the decimal point is not empty, and fourteen numbers that are `CHAR_MAX`.
fn localeconv(call: &mut Call) -> Result<u64> {
    if call.machine.state::<Locale>().0 == 0 {
        let point = call.new_string(b".")?;
        let mut strings = [point + 1; 10];
        strings[0] = point;
        let char_max = if call.target().char_sign == Sign::Signed { i8::MAX as u8 } else { u8::MAX };
        let mut fields = call.pointer_array(&strings);
        fields.extend([char_max; 16]);
        call.machine.state::<Locale>().0 = call.new_object(&fields)?;
    }
    Ok(call.machine.state::<Locale>().0)
}

pub(super) fn define(library: &mut Library) {
    library.add::<()>("exit", |call| run_exit_handlers(call).and_then(|()| Err(Stop::Exit(call.int(0)?))));
    library.add::<()>("_exit _Exit", |call| Err(Stop::Exit(call.int(0)?)));
    library.add::<()>("abort", |_| Err(Stop::Abort));
    library.add("atexit", |call| at_exit(call, call.address(0)?, 0));
    library.add("__cxa_atexit __cxa_thread_atexit", |call| at_exit(call, call.address(0)?, call.address(1)?));
    library.add("__aeabi_atexit", |call| at_exit(call, call.address(1)?, call.address(0)?));
    library.add("__assert_fail", assert_fail);
    // Zero only says that there may be other threads, and any guard does for a stack that cannot be smashed.
    library.define_global("__libc_single_threaded", &[0]);
    library.define_global("__stack_chk_guard", &[0]);
    library.add("__errno_location", |call| call.errno());
    // The interpreter itself remembers each call that may return twice.
    library.add("setjmp _setjmp sigsetjmp __sigsetjmp", |_| Ok(0));
    library.add::<()>("longjmp _longjmp siglongjmp __longjmp_chk", |call| {
        let (buffer, value) = (call.address(0)?, call.int(1)?);
        Err(Stop::LongJump { buffer, value: if value == 0 { 1 } else { value } })
    });
    library.add("getenv clock", |_| Ok(0u64));
    library.add("time", |call| {
        let destination = call.address(0)?;
        if destination != 0 {
            call.set_pointer(destination, 0)?;
        }
        Ok(0u64)
    });
    library.add("localeconv", localeconv);
}

//! The functions that `_FORTIFY_SOURCE` calls. Each is also given the size of its destination, and aborts the program
//! rather than write beyond that.

use super::format::{format, print, print_to_string};
use super::streams::{self, STDERR, STDOUT};
use super::{Call, Result};
use crate::{Library, Stop, Value};

/// A function that checks a size, and then calls its plain twin without that argument.
struct Fortified {
    plain: &'static str,
    /// The position of the argument that gives the size of the destination.
    room: usize,
    /// How many bytes the call may write, given the arguments of the plain function.
    needed: fn(&Call) -> Result<u64>,
}

const FUNCTIONS: [Fortified; 11] = [
    Fortified { plain: "memcpy", room: 3, needed: third_argument },
    Fortified { plain: "mempcpy", room: 3, needed: third_argument },
    Fortified { plain: "memmove", room: 3, needed: third_argument },
    Fortified { plain: "memset", room: 3, needed: third_argument },
    Fortified { plain: "strncpy", room: 3, needed: third_argument },
    Fortified { plain: "stpncpy", room: 3, needed: third_argument },
    Fortified { plain: "strcpy", room: 2, needed: source_size },
    Fortified { plain: "stpcpy", room: 2, needed: source_size },
    Fortified { plain: "strcat", room: 2, needed: |call| joined_size(call, u64::MAX) },
    Fortified { plain: "strncat", room: 3, needed: |call| joined_size(call, call.size(2)?) },
    Fortified { plain: "fread", room: 1, needed: |call| Ok(call.size(1)?.saturating_mul(call.size(2)?)) },
];

fn third_argument(call: &Call) -> Result<u64> {
    call.size(2)
}

fn source_size(call: &Call) -> Result<u64> {
    Ok(call.string(1)?.len() as u64 + 1)
}

fn joined_size(call: &Call, most_appended: u64) -> Result<u64> {
    let appended = call.memory().read_string(call.address(1)?, most_appended)?;
    Ok((call.string(0)?.len() + appended.len()) as u64 + 1)
}

fn abort(call: &mut Call, what: &str) -> Result<()> {
    streams::write(call, STDERR, format!("*** {what} ***: terminated\n").as_bytes())?;
    Err(Stop::Abort)
}

fn check(call: &mut Call, needed: u64, room: u64) -> Result<()> {
    if needed > room { abort(call, "buffer overflow detected") } else { Ok(()) }
}

/// `__sprintf_chk(destination, flag, room, format, ...)`.
fn sprintf(call: &mut Call) -> Result<i32> {
    let text = format(call, 3)?;
    check(call, text.len() as u64 + 1, call.size(2)?)?;
    call.set_string(call.address(0)?, &text)?;
    Ok(text.len() as i32)
}

/// `__snprintf_chk(destination, size, flag, room, format, ...)`.
fn snprintf(call: &mut Call) -> Result<i32> {
    let size = call.size(1)?;
    check(call, size, call.size(3)?)?;
    print_to_string(call, size, 4)
}

/// `__fgets_chk(destination, room, size, stream)`. Only a line that does not fit is a fault.
fn fgets(call: &mut Call) -> Result<u64> {
    let Some(line) = streams::read_line(call, call.int(2)?, call.address(3)?)? else { return Ok(0) };
    check(call, line.len() as u64 + 1, call.size(1)?)?;
    call.set_string(call.address(0)?, &line)
}

/// The library must have the plain functions already.
pub(super) fn define(library: &mut Library) {
    for Fortified { plain, room, needed } in FUNCTIONS {
        let routine = library.get(&plain.into()).expect("the plain function is defined").clone();
        library.define(format!("__{plain}_chk"), move |machine, arguments| {
            let size = Call { machine, arguments }.size(room)?;
            let arguments: &[Value] = &[&arguments[..room], &arguments[room + 1..]].concat();
            let call = &mut Call { machine, arguments };
            check(call, needed(call)?, size)?;
            routine(machine, arguments)
        });
    }
    // The flag that these take only restricts `%n` and positional arguments.
    library.add("__printf_chk __vprintf_chk", |call| print(call, STDOUT, 1));
    library.add("__fprintf_chk __vfprintf_chk", |call| print(call, call.address(0)?, 2));
    library.add("__sprintf_chk __vsprintf_chk", sprintf);
    library.add("__snprintf_chk __vsnprintf_chk", snprintf);
    library.add("__fgets_chk", fgets);
    library.add("__chk_fail", |call| abort(call, "buffer overflow detected"));
    library.add("__stack_chk_fail", |call| abort(call, "stack smashing detected"));
}

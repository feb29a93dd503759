//! The `__cxa_*` functions. An exception is known by the address of the object that was thrown, and lives until
//! the last handler that caught it ends other than by throwing it again.

use rustc_hash::FxHashMap;

use super::type_information::{self, STANDARD, View};
use super::{Call, Result};
use crate::{Exception, Library, Stop, Value};

struct Thrown {
    views: Vec<View>,
    destructor: u64,
    is_in_flight: bool,
}

#[derive(Default)]
struct Exceptions {
    live: FxHashMap<u64, Thrown>,
    /// What each running handler has caught, innermost last.
    caught: Vec<u64>,
}

fn live<'a>(call: &'a mut Call, object: u64) -> Result<&'a mut Thrown> {
    let thrown = call.machine.state::<Exceptions>().live.get_mut(&object);
    thrown.ok_or_else(|| Stop::undefined(format_args!("{object:#x} is not a C++ exception")))
}

fn launch(call: &mut Call, object: u64) -> Result<()> {
    let thrown = live(call, object)?;
    thrown.is_in_flight = true;
    // Without any type, this would pass for what `Raise` throws. The object is no type's information.
    let types = thrown.views.iter().map(|view| view.information).chain([object]);
    Err(Stop::Throw(Exception { address: object, types: types.collect() }))
}

fn throw(call: &mut Call, object: u64, views: Vec<View>, destructor: u64) -> Result<()> {
    call.machine.state::<Exceptions>().live.insert(object, Thrown { views, destructor, is_in_flight: true });
    launch(call, object)
}

/// Throws a standard exception with this mangled name. Its bytes are unspecified, so it has no `what()`.
pub(super) fn throw_standard(call: &mut Call, name: &str) -> Result<()> {
    let object = call.allocate(2 * call.pointer_bytes())?;
    throw(call, object, type_information::standard_views(call, name.as_bytes(), object), 0)
}

/// The address that the handler which matched is to receive.
fn adjusted(call: &mut Call) -> Result<u64> {
    let object = call.address(0)?;
    let matched = call.machine.matched_type(object);
    let view = live(call, object)?.views.iter().find(|view| Some(view.information) == matched);
    Ok(view.map_or(object, |view| view.address))
}

fn begin_catch(call: &mut Call) -> Result<u64> {
    let object = call.address(0)?;
    live(call, object)?.is_in_flight = false;
    call.machine.state::<Exceptions>().caught.push(object);
    adjusted(call)
}

fn end_catch(call: &mut Call) -> Result<()> {
    let Exceptions { live, caught } = call.machine.state();
    let object = caught.pop().ok_or_else(|| Stop::undefined("a handler ends that has not begun"))?;
    if caught.contains(&object) || live[&object].is_in_flight {
        return Ok(());
    }
    if let Some(thrown) = live.remove(&object).filter(|thrown| thrown.destructor != 0) {
        call.machine.call(thrown.destructor, &[Value::pointer(object)])?;
    }
    call.memory_mut().free(object)
}

/// The name of the function with which libstdc++ throws a standard exception.
fn thrower(mangled: &str) -> String {
    let function = format!("__throw_{}", mangled["St".len()..].trim_start_matches(char::is_numeric));
    format!("_ZSt{}{function}{}", function.len(), if mangled.contains("bad_") { "v" } else { "PKc" })
}

pub(super) fn define(library: &mut Library) {
    library.add("__cxa_allocate_exception", |call| call.allocate(call.size(0)?));
    library.add("__cxa_free_exception", super::heap::free);
    library.add("__cxa_throw", |call| {
        let thrown = View { information: call.address(1)?, address: call.address(0)? };
        throw(call, thrown.address, type_information::views(call, thrown)?, call.address(2)?)
    });
    library.add("__cxa_rethrow", |call| {
        let innermost = call.machine.state::<Exceptions>().caught.last().copied();
        launch(call, innermost.ok_or(Stop::Abort)?)
    });
    library.add("__cxa_begin_catch", begin_catch);
    library.add("__cxa_get_exception_ptr", adjusted);
    library.add("__cxa_end_catch", end_catch);
    library.add::<()>("_ZSt9terminatev __cxa_call_unexpected __cxa_pure_virtual", |_| Err(Stop::Abort));
    library.add("__dynamic_cast", type_information::dynamic_cast);
    // A guard has 32 bits on ARM and 64 elsewhere. The lowest says that the variable is initialised.
    library.add("__cxa_guard_acquire", |call| Ok(call.byte_at(call.address(0)?)? & 1 == 0));
    library.add("__cxa_guard_release", |call| call.set_int(call.address(0)?, 1));
    library.add("__cxa_guard_abort", |_| Ok(()));
    library.add("_ZNSt9exceptionD1Ev _ZNSt9exceptionD2Ev", |call| call.address(0));
    for (name, _) in STANDARD {
        library.add(&thrower(name), move |call| throw_standard(call, name));
    }
    library.add("_ZSt24__throw_out_of_range_fmtPKcz", |call| throw_standard(call, "St12out_of_range"));
    library.add("__cxa_throw_bad_array_new_length", |call| throw_standard(call, "St20bad_array_new_length"));
    library.add("__cxa_bad_cast", |call| throw_standard(call, "St8bad_cast"));
    library.add("__cxa_bad_typeid", |call| throw_standard(call, "St10bad_typeid"));
}

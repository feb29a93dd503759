//! The functions that a program may call without defining them.

use std::fmt;
use std::sync::Arc;

use firth_irgraph::Name;
use rustc_hash::FxHashMap;

use super::{Interpreter, Stop, Value};

pub(super) type Routine =
    Arc<dyn Fn(&mut Interpreter<'_>, &[Value]) -> Result<Option<Value>, Stop> + Send + Sync>;

/// Functions written in Rust, by name. A program's own definition of a name comes first.
///
/// The default is the common C library, to which later releases may add.
///
/// ```
/// use firth_irgraph::{Mode, Program};
/// use firth_interpreter::{Interpreter, Library, Options, Stop, Value};
///
/// let program = Program::from_text(
///     "example.fir",
///     "firth 1
///      function @twice: fn(i32) -> i32
///      function @main: fn() -> i32 {
///      block %entry
///        (memory %before) = Start
///        (memory %after, value 0 %status: i32) = Call(signature fn(i32) -> i32) %before, @twice, i32 21
///        Return %after, %status
///      }",
/// )?;
/// let mut library = Library::default();
/// library.define("twice", |_interpreter, arguments| {
///     let number = arguments[0].to_i64().ok_or_else(|| Stop::unspecified("the argument of `twice`"))?;
///     Ok(Some(Value::int(Mode::I32, 2 * number)))
/// });
/// assert_eq!(Interpreter::new(&program, &library, Options::default())?.run_main(&[b"example"])?, 42);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct Library {
    routines: FxHashMap<Name, Routine>,
    globals: FxHashMap<Name, Vec<u8>>,
}

impl Library {
    /// A library with no functions.
    pub fn empty() -> Self {
        Self { routines: FxHashMap::default(), globals: FxHashMap::default() }
    }

    /// Adds a function, in place of any other with its name. It gets the arguments and gives the result.
    ///
    /// In a variadic call, the named arguments are followed by one more: a `va_list` of the others, as C would pass it
    /// to `vprintf`. [`Interpreter::variadic_arguments`] reads it.
    pub fn define(
        &mut self,
        name: impl Into<Name>,
        routine: impl Fn(&mut Interpreter<'_>, &[Value]) -> Result<Option<Value>, Stop> + Send + Sync + 'static,
    ) {
        self.routines.insert(name.into(), Arc::new(routine));
    }

    /// Gives its first bytes to a global that a program only declares. Any other such global starts as zeros, but
    /// [a whole program](Interpreter::run_main) that uses one is stopped.
    ///
    /// They also take the place of the first bytes of a global that is externally initialised.
    pub fn define_global(&mut self, name: impl Into<Name>, bytes: &[u8]) {
        self.globals.insert(name.into(), bytes.to_vec());
    }

    /// Whether it has a function of this name.
    pub fn defines(&self, name: &Name) -> bool {
        self.routines.contains_key(name)
    }

    pub(super) fn global(&self, name: &Name) -> Option<&[u8]> {
        self.globals.get(name).map(Vec::as_slice)
    }

    pub(super) fn get(&self, name: &Name) -> Option<&Routine> {
        self.routines.get(name)
    }
}

impl fmt::Debug for Library {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Library").field("functions", &self.routines.len()).finish()
    }
}

//! The functions that a program may call without defining them.

use std::fmt;
use std::sync::Arc;

use firth_irgraph::Name;
use rustc_hash::FxHashMap;

use super::{Interpreter, Stop, Value};

pub(super) type Routine =
    Arc<dyn Fn(&mut Interpreter<'_>, &[Value]) -> Result<Option<Value>, Stop> + Send + Sync>;

/// Functions written in Rust, by name. A program's own definition of a name comes first.
#[derive(Clone)]
pub struct Library {
    routines: FxHashMap<Name, Routine>,
}

impl Library {
    /// A library with no functions.
    pub fn empty() -> Self {
        Self { routines: FxHashMap::default() }
    }

    /// Adds a function, in place of any other with its name. It gets the arguments and gives the result.
    ///
    /// In a variadic call, the named arguments are followed by one more: the address of the others, as a `va_list`
    /// holds it.
    pub fn define(
        &mut self,
        name: impl Into<Name>,
        routine: impl Fn(&mut Interpreter<'_>, &[Value]) -> Result<Option<Value>, Stop> + Send + Sync + 'static,
    ) {
        self.routines.insert(name.into(), Arc::new(routine));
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

//! The common C library, and the C++ runtime's part in exceptions, as glibc has them on each target.
//!
//! Every function reaches memory through the interpreter's checks, so a bad pointer or an uninitialised string is
//! reported at the call. Nothing here touches the host's files, clock or environment.

mod call;
mod characters;
mod exceptions;
mod floats;
mod format;
mod fortified;
mod heap;
mod maths;
mod numbers;
mod process;
mod sorting;
mod streams;
mod strings;
mod type_information;

use firth_irgraph::Mode;

use self::call::Call;
use crate::{Library, Stop, Value};

type Result<T> = std::result::Result<T, Stop>;

/// The common C library, and what C++ needs to throw and catch.
impl Default for Library {
    fn default() -> Self {
        let mut library = Self::empty();
        characters::define(&mut library);
        exceptions::define(&mut library);
        format::define(&mut library);
        heap::define(&mut library);
        maths::define(&mut library);
        numbers::define(&mut library);
        process::define(&mut library);
        sorting::define(&mut library);
        streams::define(&mut library);
        strings::define(&mut library);
        fortified::define(&mut library);
        library
    }
}

impl Library {
    /// Adds a function under each of the names, which have spaces between them.
    fn add<T: Returned>(
        &mut self,
        names: &str,
        function: impl Fn(&mut Call<'_, '_>) -> Result<T> + Copy + Send + Sync + 'static,
    ) {
        for name in names.split(' ') {
            self.define(name, move |machine, arguments| {
                function(&mut Call { machine, arguments }).map(Returned::into_value)
            });
        }
    }
}

/// What a C function may return. A `u64` is an address or a size, and a `bool` an `int`.
trait Returned {
    fn into_value(self) -> Option<Value>;
}

macro_rules! returned {
    ($($ty:ty: $convert:expr;)*) => {$(
        impl Returned for $ty {
            fn into_value(self) -> Option<Value> {
                ($convert)(self)
            }
        }
    )*};
}

returned! {
    (): |()| None;
    Value: Some;
    bool: |flag: bool| Some(Value::int(Mode::I32, flag.into()));
    i32: |int: i32| Some(Value::int(Mode::I32, int.into()));
    u64: |address| Some(Value::pointer(address));
}

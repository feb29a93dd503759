//! The common C library, and the C++ runtime's part in exceptions, as glibc has them on 32-bit ARM.
//!
//! Every function reaches memory through the interpreter's checks, so a bad pointer or an uninitialised string is
//! reported at the call. Nothing here touches the host's files, clock or environment.

mod characters;
mod exceptions;
mod floats;
mod format;
mod heap;
mod maths;
mod numbers;
mod process;
mod sorting;
mod streams;
mod strings;
mod type_information;

use firth_irgraph::{Mode, Scalar};

use crate::interpreter::{Interpreter, Library, Memory, Stop, Value};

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

/// What a C function may return. A `u32` is an address or a size, and a `bool` an `int`.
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
    u32: |address| Some(Value::pointer(address));
    i64: |int| Some(Value::int(Mode::I64, int));
}

/// A call of a library function that is in progress.
struct Call<'a, 'p> {
    machine: &'a mut Interpreter<'p>,
    arguments: &'a [Value],
}

/// The address of `errno`, once it has one.
#[derive(Default)]
struct Errno(u32);

impl Call<'_, '_> {
    fn argument(&self, index: usize) -> Result<&Value> {
        self.arguments.get(index).ok_or_else(|| Stop::undefined("a library function gets too few arguments"))
    }

    fn bits(&self, index: usize) -> Result<u64> {
        self.argument(index)?
            .to_u64()
            .ok_or_else(|| Stop::unspecified(format_args!("argument {}", index + 1)))
    }

    fn word(&self, index: usize) -> Result<u32> {
        self.bits(index).map(|bits| bits as u32)
    }

    fn int(&self, index: usize) -> Result<i32> {
        self.bits(index).map(|bits| bits as i32)
    }

    fn byte(&self, index: usize) -> Result<u8> {
        self.bits(index).map(|bits| bits as u8)
    }

    fn size(&self, index: usize) -> Result<u64> {
        self.word(index).map(u64::from)
    }

    fn float(&self, index: usize) -> Result<f64> {
        self.argument(index)?
            .to_f64()
            .ok_or_else(|| Stop::unspecified(format_args!("argument {}", index + 1)))
    }

    fn string(&self, index: usize) -> Result<&[u8]> {
        self.memory().read_string(self.word(index)?, u64::MAX)
    }

    fn memory(&self) -> &Memory {
        self.machine.memory()
    }

    fn memory_mut(&mut self) -> &mut Memory {
        self.machine.memory_mut()
    }

    fn byte_at(&self, address: u32) -> Result<u8> {
        Ok(self.memory().read(address, 1)?[0])
    }

    fn word_at(&self, address: u32) -> Result<u32> {
        Ok(u32::from_le_bytes(*self.memory().read(address, 4)?.first_chunk().expect("four bytes were read")))
    }

    fn set_word(&mut self, address: u32, word: u32) -> Result<()> {
        self.memory_mut().store(address, &Scalar::from_bits(Mode::I32, word.into()).into())
    }

    /// Writes the bytes and a zero after them.
    fn set_string(&mut self, address: u32, text: &[u8]) -> Result<u32> {
        self.memory_mut().write(address, &[text, &[0]].concat()).map(|()| address)
    }

    /// A new heap object with these bytes.
    fn new_object(&mut self, bytes: &[u8]) -> Result<u32> {
        let address = self.memory_mut().allocate(bytes.len() as u64, heap::ALIGN)?;
        self.memory_mut().write(address, bytes).map(|()| address)
    }

    fn new_string(&mut self, text: &[u8]) -> Result<u32> {
        self.new_object(&[text, &[0]].concat())
    }

    fn errno(&mut self) -> Result<u32> {
        if self.machine.state::<Errno>().0 == 0 {
            self.machine.state::<Errno>().0 = self.new_object(&[0; 4])?;
        }
        Ok(self.machine.state::<Errno>().0)
    }

    fn set_errno(&mut self, code: u32) -> Result<()> {
        self.errno().and_then(|errno| self.set_word(errno, code))
    }
}

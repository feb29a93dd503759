//! What a library function works with: its arguments, the program's memory, the target's C types, and `errno`.

use firth_irgraph::{Mode, Scalar, TargetDescription};

use super::Result;
use crate::{Interpreter, Memory, Stop, Value};

pub(super) const ENOMEM: i32 = 12;
pub(super) const EINVAL: i32 = 22;
pub(super) const EDOM: i32 = 33;
pub(super) const ERANGE: i32 = 34;

/// A call of a library function that is in progress.
pub(super) struct Call<'a, 'p> {
    pub(super) machine: &'a mut Interpreter<'p>,
    pub(super) arguments: &'a [Value],
}

/// `errno` gets an address only when the program asks for it, so that setting it moves no later object.
#[derive(Clone, Copy)]
enum Errno {
    Value(i32),
    Address(u64),
}

impl Default for Errno {
    fn default() -> Self {
        Self::Value(0)
    }
}

/// One of C's float types.
#[derive(Clone, Copy)]
pub(super) enum FloatType {
    Fixed(Mode),
    LongDouble,
}

/// One of C's integer types.
#[derive(Clone, Copy)]
pub(super) enum IntType {
    Int,
    /// `long`, which on every target is as wide as `size_t`.
    Long,
    LongLong,
}

fn unspecified_argument(index: usize) -> Stop {
    Stop::unspecified(format_args!("argument {}", index + 1))
}

impl Call<'_, '_> {
    pub(super) fn target(&self) -> &'static TargetDescription {
        self.machine.program().target().description()
    }

    pub(super) fn pointer_bytes(&self) -> u64 {
        self.memory().pointer_bytes()
    }

    /// What `malloc` aligns its objects to.
    pub(super) fn heap_align(&self) -> u64 {
        2 * self.pointer_bytes()
    }

    pub(super) fn int_bits(&self, ty: IntType) -> u16 {
        match ty {
            IntType::Int => 32,
            IntType::Long => self.machine.program().data_layout().pointer_bits,
            IntType::LongLong => 64,
        }
    }

    pub(super) fn float_mode(&self, ty: FloatType) -> Mode {
        match ty {
            FloatType::Fixed(mode) => mode,
            FloatType::LongDouble => self.target().long_double,
        }
    }

    pub(super) fn argument(&self, index: usize) -> Result<&Value> {
        self.arguments.get(index).ok_or_else(|| Stop::undefined("a library function gets too few arguments"))
    }

    pub(super) fn bits(&self, index: usize) -> Result<u64> {
        self.argument(index)?.to_u64().ok_or_else(|| unspecified_argument(index))
    }

    /// An argument that is a pointer.
    pub(super) fn address(&self, index: usize) -> Result<u64> {
        Ok(self.wrap(self.bits(index)?))
    }

    /// An argument that is a `size_t`.
    pub(super) fn size(&self, index: usize) -> Result<u64> {
        self.address(index)
    }

    /// A number cut to the width of an address.
    pub(super) fn wrap(&self, number: u64) -> u64 {
        number & crate::cell::mask(self.int_bits(IntType::Long).into())
    }

    pub(super) fn int(&self, index: usize) -> Result<i32> {
        Ok(self.bits(index)? as i32)
    }

    pub(super) fn byte(&self, index: usize) -> Result<u8> {
        Ok(self.bits(index)? as u8)
    }

    pub(super) fn float(&self, index: usize, mode: Mode) -> Result<Scalar> {
        let argument = self.argument(index)?;
        if argument.mode() != mode {
            return Err(Stop::undefined(format_args!("argument {} is not an {mode}", index + 1)));
        }
        argument.to_float().ok_or_else(|| unspecified_argument(index))
    }

    pub(super) fn string(&self, index: usize) -> Result<&[u8]> {
        self.memory().read_string(self.address(index)?, u64::MAX)
    }

    pub(super) fn memory(&self) -> &Memory {
        self.machine.memory()
    }

    pub(super) fn memory_mut(&mut self) -> &mut Memory {
        self.machine.memory_mut()
    }

    pub(super) fn byte_at(&self, address: u64) -> Result<u8> {
        Ok(self.memory().read(address, 1)?[0])
    }

    pub(super) fn pointer_at(&self, address: u64) -> Result<u64> {
        self.memory().read_pointer(address)
    }

    /// The `long` at an address.
    pub(super) fn long_at(&self, address: u64) -> Result<i64> {
        let unused = 64 - self.int_bits(IntType::Long);
        Ok((self.pointer_at(address)? << unused) as i64 >> unused)
    }

    /// Writes a pointer, a `size_t` or a `long`.
    pub(super) fn set_pointer(&mut self, address: u64, pointer: u64) -> Result<()> {
        self.memory_mut().store(address, &Value::pointer(pointer))
    }

    pub(super) fn set_int(&mut self, address: u64, int: i32) -> Result<()> {
        self.memory_mut().write(address, &int.to_le_bytes())
    }

    /// Writes the bytes and a zero after them, and returns the address.
    pub(super) fn set_string(&mut self, address: u64, text: &[u8]) -> Result<u64> {
        self.memory_mut().write(address, &[text, &[0]].concat())?;
        Ok(address)
    }

    /// The bytes of an array of pointers.
    pub(super) fn pointer_array(&self, pointers: &[u64]) -> Vec<u8> {
        let size = self.pointer_bytes() as usize;
        pointers.iter().flat_map(|pointer| pointer.to_le_bytes().into_iter().take(size)).collect()
    }

    /// A new heap object whose bytes are unspecified.
    pub(super) fn allocate(&mut self, size: u64) -> Result<u64> {
        let align = self.heap_align();
        self.memory_mut().allocate(size, align)
    }

    /// A new heap object with these bytes.
    pub(super) fn new_object(&mut self, bytes: &[u8]) -> Result<u64> {
        let address = self.allocate(bytes.len() as u64)?;
        self.memory_mut().write(address, bytes)?;
        Ok(address)
    }

    pub(super) fn new_string(&mut self, text: &[u8]) -> Result<u64> {
        self.new_object(&[text, &[0]].concat())
    }

    /// The address of `errno`.
    pub(super) fn errno(&mut self) -> Result<u64> {
        let address = match *self.machine.state() {
            Errno::Address(address) => address,
            Errno::Value(code) => self.new_object(&code.to_le_bytes())?,
        };
        *self.machine.state() = Errno::Address(address);
        Ok(address)
    }

    pub(super) fn set_errno(&mut self, code: i32) -> Result<()> {
        if let Errno::Address(address) = *self.machine.state() {
            return self.set_int(address, code);
        }
        *self.machine.state() = Errno::Value(code);
        Ok(())
    }
}

//! What a library function works with: its arguments, the program's memory, and `errno`.

use firth_irgraph::{Mode, Scalar};

use super::{Result, heap};
use crate::{Interpreter, Memory, Stop, Value};

pub(super) const ENOMEM: u32 = 12;
pub(super) const EINVAL: u32 = 22;
pub(super) const ERANGE: u32 = 34;

/// A call of a library function that is in progress.
pub(super) struct Call<'a, 'p> {
    pub(super) machine: &'a mut Interpreter<'p>,
    pub(super) arguments: &'a [Value],
}

/// The address of `errno`, once it has one.
#[derive(Default)]
struct Errno(u32);

impl Call<'_, '_> {
    pub(super) fn argument(&self, index: usize) -> Result<&Value> {
        self.arguments.get(index).ok_or_else(|| Stop::undefined("a library function gets too few arguments"))
    }

    pub(super) fn bits(&self, index: usize) -> Result<u64> {
        self.argument(index)?
            .to_u64()
            .ok_or_else(|| Stop::unspecified(format_args!("argument {}", index + 1)))
    }

    pub(super) fn word(&self, index: usize) -> Result<u32> {
        self.bits(index).map(|bits| bits as u32)
    }

    pub(super) fn int(&self, index: usize) -> Result<i32> {
        self.bits(index).map(|bits| bits as i32)
    }

    pub(super) fn byte(&self, index: usize) -> Result<u8> {
        self.bits(index).map(|bits| bits as u8)
    }

    pub(super) fn size(&self, index: usize) -> Result<u64> {
        self.word(index).map(u64::from)
    }

    pub(super) fn float(&self, index: usize) -> Result<f64> {
        self.argument(index)?
            .to_f64()
            .ok_or_else(|| Stop::unspecified(format_args!("argument {}", index + 1)))
    }

    pub(super) fn string(&self, index: usize) -> Result<&[u8]> {
        self.memory().read_string(self.word(index)?, u64::MAX)
    }

    pub(super) fn memory(&self) -> &Memory {
        self.machine.memory()
    }

    pub(super) fn memory_mut(&mut self) -> &mut Memory {
        self.machine.memory_mut()
    }

    pub(super) fn byte_at(&self, address: u32) -> Result<u8> {
        Ok(self.memory().read(address, 1)?[0])
    }

    pub(super) fn word_at(&self, address: u32) -> Result<u32> {
        Ok(u32::from_le_bytes(*self.memory().read(address, 4)?.first_chunk().expect("four bytes were read")))
    }

    pub(super) fn set_word(&mut self, address: u32, word: u32) -> Result<()> {
        self.memory_mut().store(address, &Scalar::from_bits(Mode::I32, word.into()).into())
    }

    /// Writes the bytes and a zero after them.
    pub(super) fn set_string(&mut self, address: u32, text: &[u8]) -> Result<u32> {
        self.memory_mut().write(address, &[text, &[0]].concat()).map(|()| address)
    }

    /// A new heap object with these bytes.
    pub(super) fn new_object(&mut self, bytes: &[u8]) -> Result<u32> {
        let address = self.memory_mut().allocate(bytes.len() as u64, heap::ALIGN)?;
        self.memory_mut().write(address, bytes).map(|()| address)
    }

    pub(super) fn new_string(&mut self, text: &[u8]) -> Result<u32> {
        self.new_object(&[text, &[0]].concat())
    }

    pub(super) fn errno(&mut self) -> Result<u32> {
        if self.machine.state::<Errno>().0 == 0 {
            self.machine.state::<Errno>().0 = self.new_object(&[0; 4])?;
        }
        Ok(self.machine.state::<Errno>().0)
    }

    pub(super) fn set_errno(&mut self, code: u32) -> Result<()> {
        self.errno().and_then(|errno| self.set_word(errno, code))
    }
}

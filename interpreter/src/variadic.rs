//! Variadic arguments, which lie in one stack object. A `va_list` is one word: the address of the next.

use firth_irgraph::{Mode, Parameter, Type};
use smallvec::SmallVec;

use super::{Interpreter, Stop, Value};

const LIST_SIZE: u64 = 4;

impl Interpreter<'_> {
    /// The size and alignment of an argument in a `va_list`: whole words, aligned to at most two.
    fn slot(&self, ty: Type) -> (u64, u64) {
        let layout = self.types().layout(ty).expect("an argument has a layout");
        (layout.size.next_multiple_of(4), layout.align.bytes().clamp(4, 8))
    }

    /// Lays out variadic arguments in a stack object.
    pub(super) fn pack(&mut self, parameters: &[Parameter], arguments: &[Value]) -> Result<u32, Stop> {
        let mut end = 0u64;
        let place = |parameter: &Parameter| {
            let (size, align) = self.slot(parameter.by_value.map_or(parameter.ty, |object| object.0));
            let offset =
                end.next_multiple_of(parameter.by_value.map_or(align, |object| object.1.bytes().clamp(4, 8)));
            end = offset + size;
            offset as u32
        };
        let offsets: SmallVec<[u32; 8]> = parameters.iter().map(place).collect();
        let area = self.push_object(end, 8)?;
        for ((parameter, argument), offset) in parameters.iter().zip(arguments).zip(offsets) {
            match parameter.by_value {
                Some((ty, _)) => self.copy_object(area + offset, argument, ty)?,
                None => self.memory.store(area + offset, argument)?,
            }
        }
        Ok(area)
    }

    /// Reads the next variadic argument, for a library function, and moves the cursor past it.
    ///
    /// The cursor begins as the last argument that the function gets. Panics unless the mode is one of data.
    pub fn variadic_argument(&self, cursor: &mut u32, mode: Mode) -> Result<Value, Stop> {
        let (size, align) = self.slot(self.types().of_mode(mode));
        let address = u64::from(*cursor).next_multiple_of(align);
        *cursor = (address + size) as u32;
        self.memory.load(self.types(), mode, address as u32)
    }

    /// Points the `va_list` at this address to the running function's first variadic argument.
    pub(super) fn start_variadic(&mut self, list: u32) -> Result<(), Stop> {
        self.memory.store(list, &Value::pointer(self.frame().variadic))
    }

    pub(super) fn copy_variadic(&mut self, destination: u32, source: u32) -> Result<(), Stop> {
        self.memory.copy(destination, source, LIST_SIZE)
    }

    /// Takes the next variadic argument through the `va_list` at this address.
    pub(super) fn next_variadic(&mut self, list: u32, mode: Mode) -> Result<Value, Stop> {
        let cursor = self.memory.load(self.types(), Mode::Ptr, list)?.to_u64();
        let mut cursor = cursor.ok_or_else(|| Stop::unspecified("a va_list"))? as u32;
        let value = self.variadic_argument(&mut cursor, mode)?;
        self.memory.store(list, &Value::pointer(cursor)).map(|()| value)
    }
}

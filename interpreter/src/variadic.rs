//! Passing and taking variadic arguments. They lie in one stack object, where [`VaCursor`] puts them.

use firth_irgraph::{Mode, Signature, Type, VaList};

use super::va_list::{convention, stack_align};
use super::value::width;
use super::{Interpreter, Stop, VaCursor, Value};

/// The alignment of the areas in which registers are saved.
const SAVE_AREA_ALIGN: u64 = 16;

impl Interpreter<'_> {
    /// Lays out a call's variadic arguments, and gives the position of the first.
    pub(super) fn pass_variadic(
        &mut self,
        signature: &Signature,
        arguments: &[Value],
    ) -> Result<VaCursor, Stop> {
        let program = self.program();
        let named_count = signature.variadic_from.map_or(arguments.len(), |count| count as usize);
        let (named, variadic) = signature.parameters.split_at(named_count);

        // The named arguments only use up room.
        let mut first = VaCursor::before_first_argument(convention(program));
        for parameter in named {
            first.take(program, parameter);
        }
        let mut last = first;
        let mut align = SAVE_AREA_ALIGN;
        for parameter in variadic {
            last.take(program, parameter);
            align = align.max(stack_align(program, parameter));
        }
        let first = first.displaced(self.push_object(last.stack(), align)?);

        let mut cursor = first;
        for (parameter, argument) in variadic.iter().zip(&arguments[named_count..]) {
            for piece in cursor.take(program, parameter) {
                if let Some((ty, _)) = parameter.by_value {
                    self.copy_object(piece.address, argument, ty)?;
                } else {
                    let part = argument.read(piece.mode, piece.first_bit, width(self.types(), piece.mode));
                    self.memory.store(piece.address, &part)?;
                }
            }
        }
        Ok(first)
    }

    fn va_list_size(&self) -> u64 {
        convention(self.program()).size(self.program().data_layout())
    }

    /// A `va_list` as C passes it to a function: a single address as it is, and a structure by its address.
    pub(super) fn va_list_argument(&mut self, cursor: VaCursor) -> Result<Value, Stop> {
        let convention = convention(self.program());
        if convention == VaList::Pointer {
            return Ok(Value::pointer(cursor.stack()));
        }
        let list = self.push_object(self.va_list_size(), self.memory.pointer_bytes())?;
        cursor.store(&mut self.memory, convention, list)?;
        Ok(Value::pointer(list))
    }

    /// The position that a library function's `va_list` argument holds.
    ///
    /// That is the last argument both of a variadic function such as `printf`, and of one such as `vprintf`.
    pub fn variadic_arguments(&self, list: &Value) -> Result<VaCursor, Stop> {
        // A single address may have been wrapped in an aggregate.
        let address = list.read(Mode::Ptr, 0, width(self.types(), Mode::Ptr)).to_u64();
        let address = address.ok_or_else(|| Stop::unspecified("a va_list"))?;
        match convention(self.program()) {
            VaList::Pointer => Ok(VaCursor::NONE.displaced(address)),
            structure => VaCursor::load(&self.memory, structure, address),
        }
    }

    /// Reads the next variadic argument, and moves the cursor past it. Panics unless the mode is one of data.
    pub fn variadic_argument(&self, cursor: &mut VaCursor, mode: Mode) -> Result<Value, Stop> {
        let types = self.types();
        let mut value = Value::unspecified(types, mode);
        for piece in cursor.take(self.program(), &types.of_mode(mode).into()) {
            value.write(piece.first_bit, &self.memory.load(types, piece.mode, piece.address)?);
        }
        Ok(value)
    }

    /// Points the `va_list` at this address to the running function's first variadic argument.
    pub(super) fn start_variadic(&mut self, list: u64) -> Result<(), Stop> {
        let (cursor, convention) = (self.frame().variadic, convention(self.program()));
        cursor.store(&mut self.memory, convention, list)
    }

    pub(super) fn copy_variadic(&mut self, destination: u64, source: u64) -> Result<(), Stop> {
        self.memory.copy(destination, source, self.va_list_size())
    }

    /// Takes the next variadic argument through the `va_list` at this address.
    pub(super) fn next_variadic(&mut self, list: u64, ty: Type) -> Result<Value, Stop> {
        let convention = convention(self.program());
        let mode = self.types().mode(ty).expect("an argument is a value");
        let mut cursor = VaCursor::load(&self.memory, convention, list)?;
        let value = self.variadic_argument(&mut cursor, mode)?;
        cursor.store(&mut self.memory, convention, list)?;
        Ok(value)
    }
}

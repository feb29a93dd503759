//! The beginnings and ends of objects, on the stack and on the heap.

use firth_irgraph::{Mode, Op, Region, Storage, Symbol};

use super::execute::Completion;
use super::memory::Permission;
use super::{Interpreter, Limit, Stop, Value};

impl Interpreter<'_> {
    pub(super) fn allocate(
        &mut self,
        storage: Storage,
        count: u32,
        is_caught: bool,
    ) -> Result<Completion, Stop> {
        let size = self.image.symbol(Symbol::Size(storage.ty)) * u64::from(count);
        let address = match storage.region {
            Region::Stack => self.push_object(size, storage.align.bytes())?,
            // Only what no heap could hold fails, so that the outcome does not depend on the limit on memory.
            _ if size > self.program().data_layout().max_object_size() => {
                let null = Completion::Done(Some(Value::pointer(0)));
                return Ok(if is_caught {
                    Completion::Fault("an allocation exhausts the heap")
                } else {
                    null
                });
            }
            _ => {
                let address = self.memory.allocate(size, storage.align.bytes())?;
                self.memory.fill(address, &Value::int(Mode::I8, 0), size)?;
                address
            }
        };
        if self.types().class(storage.ty).is_some() {
            self.memory.store(address, &Value::pointer(self.image.symbol(Symbol::Tag(storage.ty)) as u32))?;
        }
        Ok(Completion::Done(Some(Value::pointer(address))))
    }

    pub(super) fn mark_lifetime(&mut self, marker: &Op, slot: &Op, address: u32) -> Result<(), Stop> {
        let Op::Slot(storage) = slot else {
            return Err(Stop::undefined("a lifetime marker is not on a slot"));
        };
        let size = self.image.symbol(Symbol::Size(storage.ty)) as u32;
        match marker {
            Op::LifetimeStart => self.memory.revive(address, size),
            _ => self.memory.permit(address, size, Permission::None),
        }
        Ok(())
    }

    /// One more than the number of stack objects, so that it is never null.
    pub(super) fn stack_mark(&self) -> Value {
        Value::pointer(self.stack_objects.len() as u32 + 1)
    }

    pub(super) fn restore_stack(&mut self, mark: u32) -> Result<(), Stop> {
        let kept = (mark as usize).wrapping_sub(1);
        if !(self.frame().first_object..=self.stack_objects.len()).contains(&kept) {
            return Err(Stop::undefined("the stack is restored to a mark that is not on it"));
        }
        self.pop_objects(kept);
        Ok(())
    }

    /// A new object that ends with the frame.
    pub(super) fn push_object(&mut self, size: u64, align: u64) -> Result<u32, Stop> {
        let address = self.memory.reserve(size, align)?;
        self.stack_objects.push((address, u32::try_from(size).map_err(|_| Stop::Limit(Limit::Memory))?));
        Ok(address)
    }

    pub(super) fn pop_objects(&mut self, kept: usize) {
        for (address, size) in self.stack_objects.drain(kept..) {
            self.memory.release(address, size);
        }
    }
}

//! The beginnings and ends of objects, on the stack and on the heap.

use firth_irgraph::{Mode, Op, Region, Storage, Symbol};

use super::execute::Completion;
use super::memory::{NULL_PAGE_SIZE, Permission};
use super::{Interpreter, Stop, Value};

/// An object that ends with a frame, if not before.
pub(super) struct StackObject {
    address: u64,
    size: u64,
}

impl Interpreter<'_> {
    pub(super) fn allocate(
        &mut self,
        storage: Storage,
        count: u64,
        is_caught: bool,
    ) -> Result<Completion, Stop> {
        let size = self.image.symbol(Symbol::Size(storage.ty)).saturating_mul(count);
        let align = storage.align.bytes();
        let address = if storage.region == Region::Stack {
            self.push_object(size, align)?
        } else if !self.memory.exceeds_any_heap(size) {
            let address = self.memory.allocate(size, align)?;
            self.memory.fill(address, &Value::int(Mode::I8, 0), size)?;
            address
        } else if is_caught {
            return Ok(Completion::Fault("an allocation exhausts the heap"));
        } else {
            return Ok(Completion::Done(Some(Value::pointer(0))));
        };
        if self.types().class(storage.ty).is_some() {
            self.memory.store(address, &Value::pointer(self.image.symbol(Symbol::Tag(storage.ty))))?;
        }
        Ok(Completion::Done(Some(Value::pointer(address))))
    }

    pub(super) fn mark_lifetime(&mut self, marker: &Op, slot: &Op, address: u64) -> Result<(), Stop> {
        let Op::Slot(storage) = slot else {
            return Err(Stop::undefined("a lifetime marker is not on a slot"));
        };
        let size = self.image.symbol(Symbol::Size(storage.ty));
        match marker {
            Op::LifetimeStart => self.memory.revive(address, size),
            _ => self.memory.permit(address, size, Permission::None),
        }
        Ok(())
    }

    /// One more than the number of stack objects, so that it is never null.
    pub(super) fn stack_mark(&self) -> Value {
        Value::pointer(self.stack_objects.len() as u64 + 1)
    }

    pub(super) fn restore_stack(&mut self, mark: u64) -> Result<(), Stop> {
        let kept = mark.wrapping_sub(1);
        let own = self.frame().first_object as u64..=self.stack_objects.len() as u64;
        if !own.contains(&kept) {
            return Err(Stop::undefined("the stack is restored to a mark that is not on it"));
        }
        self.pop_objects(kept as usize);
        Ok(())
    }

    /// A new object that ends with the frame.
    pub(super) fn push_object(&mut self, size: u64, align: u64) -> Result<u64, Stop> {
        let address = self.memory.reserve(size, align)?;
        self.stack_objects.push(StackObject { address, size });
        Ok(address)
    }

    pub(super) fn pop_objects(&mut self, kept: usize) {
        for StackObject { address, size } in self.stack_objects.drain(kept..) {
            self.memory.release(address, size);
        }
    }

    /// Where the bytes are that the running function accesses at an address. That is the address itself, but a
    /// function to which null is valid finds an object in the first page.
    pub(super) fn locate(&mut self, address: u64) -> Result<u64, Stop> {
        if address >= NULL_PAGE_SIZE {
            return Ok(address);
        }
        let running = self.program().entity(self.frame().code.graph.function());
        if !running.as_function().is_some_and(|function| function.null_is_valid) {
            return Ok(address);
        }
        let page = match self.null_page {
            Some(page) => page,
            None => self.memory.reserve(NULL_PAGE_SIZE, NULL_PAGE_SIZE)?,
        };
        self.null_page = Some(page);
        Ok(page + address)
    }
}

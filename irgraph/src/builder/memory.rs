//! The builder's operations that take and yield memory.

use smallvec::SmallVec;

use super::Builder;
use crate::{Access, CallSite, Entity, Expect, Mode, Node, Op, Output, Parameter, Sign, Storage};

impl Builder<'_> {
    /// The memory at this point.
    pub fn memory(&mut self) -> Node {
        self.get_value(self.memory)
    }

    /// Adds any operation that takes and yields memory, given its other inputs, and returns it.
    pub fn effect(&mut self, op: Op, operands: &[Node]) -> Node {
        let mode = if op.opcode().shape().mode == Expect::Tuple { Mode::Tuple } else { Mode::Memory };
        let mut inputs: SmallVec<[Node; 8]> = smallvec::smallvec![self.memory()];
        inputs.extend_from_slice(operands);
        let block = self.current_block();
        let node = self.pinned(block, op, mode, &inputs);
        let memory =
            if mode == Mode::Tuple { self.new_proj(node, Output::Memory, Mode::Memory) } else { node };
        self.set_value(self.memory, memory);
        node
    }

    /// Adds an operation as [`effect`](Self::effect) does, and returns its first value, which has this mode.
    pub fn effect_value(&mut self, op: Op, mode: Mode, operands: &[Node]) -> Node {
        let tuple = self.effect(op, operands);
        self.new_proj(tuple, Output::Value(0), mode)
    }

    /// Reads memory, and returns the value.
    pub fn load(&mut self, access: Access, address: Node) -> Node {
        self.effect_value(Op::Load(access), access.mode, &[address])
    }

    /// Writes memory, and returns the `Store`.
    pub fn store(&mut self, access: Access, address: Node, value: Node) -> Node {
        self.effect(Op::Store(access), &[address, value])
    }

    /// Reads an integer, float, address or vector with a plain access, at the alignment of its type. Panics for
    /// any other mode.
    pub fn load_value(&mut self, mode: Mode, address: Node) -> Node {
        self.load(self.aligned_access(mode), address)
    }

    /// Writes what [`load_value`](Self::load_value) reads, and returns the `Store`.
    pub fn store_value(&mut self, address: Node, value: Node) -> Node {
        self.store(self.aligned_access(self.mode(value)), address, value)
    }

    fn aligned_access(&self, mode: Mode) -> Access {
        let layout = self.declarations.data_layout().of(mode);
        Access::new(mode, layout.expect("an integer, float, address or vector is accessed").align)
    }

    /// Divides, and returns the quotient.
    pub fn div(&mut self, sign: Sign, left: Node, right: Node) -> Node {
        self.effect_value(Op::Div(sign), self.mode(left), &[left, right])
    }

    /// Divides, and returns the remainder.
    pub fn rem(&mut self, sign: Sign, left: Node, right: Node) -> Node {
        self.effect_value(Op::Mod(sign), self.mode(left), &[left, right])
    }

    /// The address of a new variable in the function's frame.
    pub fn slot(&mut self, storage: Storage) -> Node {
        let start_block = self.start_block();
        self.pinned(start_block, Op::Slot(storage), Mode::Ptr, &[])
    }

    /// Calls a function, and returns its result or, if it has none, the `Call`.
    ///
    /// The further arguments of a variadic function are passed as they are, without C's promotions. Panics
    /// unless the entity has a function type.
    pub fn call(&mut self, function: Entity, arguments: &[Node]) -> Node {
        let (types, declared) = (self.declarations.types(), self.declarations.signature(function));
        let mut ty = self.declarations.entity(function).ty;
        if declared.variadic_from.is_some() {
            let mut signature = declared.clone();
            let further = arguments.iter().skip(declared.parameters.len());
            signature
                .parameters
                .extend(further.map(|&value| Parameter::from(types.of_mode(self.mode(value)))));
            ty = types.function(signature);
        }
        let callee = self.address(function);
        // Passes and the back end look for this at the call, which may be all that they know of the callee.
        let returns_twice =
            self.declarations.entity(function).as_function().is_some_and(|callee| callee.returns_twice);
        self.call_address(CallSite { returns_twice, ..CallSite::new(ty) }, callee, arguments)
    }

    /// Calls the function at an address, and returns its result or, if it has none, the `Call`. Panics unless
    /// the site's signature is a function type.
    pub fn call_address(&mut self, site: CallSite, callee: Node, arguments: &[Node]) -> Node {
        let types = self.declarations.types();
        let signature = types.signature(site.signature).expect("a call has a function type");
        let operands: SmallVec<[Node; 8]> = [callee].iter().chain(arguments).copied().collect();
        match signature.result.and_then(|result| types.mode(result.ty)) {
            Some(mode) => self.effect_value(Op::Call(site), mode, &operands),
            None => self.effect(Op::Call(site), &operands),
        }
    }
}

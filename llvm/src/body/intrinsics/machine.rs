//! The intrinsics on memory, addresses and the frame.

use firth_irgraph::{BulkAccess, Mode, Node, Op, Scalar, Sign, Symbol};

use super::Use;
use crate::body::Body;

/// The most frames that are passed to find an outer one. Each takes a load, so this bounds the size of the graph.
const MAX_FRAME_DEPTH: u64 = 0xffff;

impl Body<'_> {
    pub(super) fn memory_intrinsic(&mut self, call: Use, modes: &[Mode]) -> Option<Node> {
        use Mode::{Int, Ptr};
        let &[destination, source_or_byte, size, volatile] = call.arguments else { return None };
        let mut access = BulkAccess::new(call.align);
        access.volatile = self.flag(volatile)?;
        access.may_overlap = call.stem == "memmove";
        access.inline = call.stem.ends_with(".inline");
        let op = match (call.stem.starts_with("memset"), modes) {
            (false, [Ptr, Ptr, Int(_), Int(1)]) => Op::CopyMemory(access),
            (true, [Ptr, Int(8), Int(_), Int(1)]) => Op::FillMemory(access),
            _ => return None,
        };
        let size = self.b.resize(size, self.p.scope.index_mode(), Sign::Unsigned);
        Some(self.b.effect(op, &[destination, source_or_byte, size]))
    }

    pub(super) fn machine_intrinsic(&mut self, call: Use, modes: &[Mode]) -> Option<Node> {
        use Mode::{Int, Ptr};
        let arguments = call.arguments;
        let is_variadic = self.p.scope.program.signature(self.b.function()).variadic_from.is_some();
        Some(match (call.stem, modes) {
            ("va_start", [Ptr]) if is_variadic => self.b.effect(Op::VaStart, arguments),
            ("va_copy", [Ptr, Ptr]) => self.b.effect(Op::VaCopy, arguments),
            ("stacksave", []) => self.b.effect_value(Op::StackSave, Ptr, &[]),
            ("stackrestore", [Ptr]) => self.b.effect(Op::StackRestore, arguments),
            ("prefetch", [Ptr, ..]) => self.b.effect(Op::Prefetch, &arguments[..1]),
            ("trap" | "ubsantrap", _) => self.b.effect(Op::Trap, &[]),
            ("debugtrap", []) => self.b.effect(Op::DebugTrap, &[]),
            ("frameaddress", [Int(_)]) => self.frame_address(self.frame_depth(arguments[0])?),
            ("returnaddress", [Int(_)]) => self.return_address(self.frame_depth(arguments[0])?),
            ("eh.typeid.for", [Ptr]) => self.catch_id(arguments[0])?,
            ("ptrmask", [Ptr, Int(_)]) => self.masked_address(arguments[0], arguments[1]),
            ("load.relative", [Ptr, Int(_)]) => self.relative_address(arguments[0], arguments[1]),
            _ => return None,
        })
    }

    fn frame_depth(&self, argument: Node) -> Option<u64> {
        self.b.as_const(argument)?.to_u64().filter(|&depth| depth <= MAX_FRAME_DEPTH)
    }

    /// On every target, a frame's address is that of its caller's frame address, which the return address follows.
    fn frame_address(&mut self, depth: u64) -> Node {
        let mut frame = self.b.floating(Op::FrameAddress, Mode::Ptr, &[]);
        for _ in 0..depth {
            frame = self.b.load_value(Mode::Ptr, frame);
        }
        frame
    }

    fn return_address(&mut self, depth: u64) -> Node {
        if depth == 0 {
            return self.b.floating(Op::ReturnAddress, Mode::Ptr, &[]);
        }
        let frame = self.frame_address(depth);
        let layout = self.p.types().data_layout();
        let address_size = self.b.int(layout.index_mode(), i64::from(layout.pointer_bits / 8));
        let place = self.b.offset(frame, address_size);
        self.b.load_value(Mode::Ptr, place)
    }

    /// Null stands for the clause that catches everything.
    fn catch_id(&mut self, type_information: Node) -> Option<Node> {
        let catches_all = self.b.as_const(type_information).is_some_and(Scalar::is_zero);
        let information = if catches_all { None } else { Some(self.entity_at(type_information)?) };
        Some(self.b.floating(Op::SymConst(Symbol::CatchId(information)), Mode::I32, &[]))
    }

    /// Stepping back by the cleared bits keeps the address within its object, which a cast would not.
    fn masked_address(&mut self, address: Node, mask: Node) -> Node {
        let index = self.p.scope.index_mode();
        let bits = self.b.floating(Op::PtrToInt, index, &[address]);
        let mask = self.b.resize(mask, index, Sign::Unsigned);
        let masked = self.b.and(bits, mask);
        let step = self.b.sub(masked, bits);
        self.b.offset(address, step)
    }

    /// The address that an entry of a table gives as its distance from the table. It is in another object.
    fn relative_address(&mut self, table: Node, offset: Node) -> Node {
        let index = self.p.scope.index_mode();
        let offset = self.b.resize(offset, index, Sign::Signed);
        let entry = self.b.offset(table, offset);
        let distance = self.b.load_value(Mode::I32, entry);
        let distance = self.b.resize(distance, index, Sign::Signed);
        let base = self.b.floating(Op::PtrToInt, index, &[table]);
        let sum = self.b.add(base, distance);
        self.b.floating(Op::IntToPtr, Mode::Ptr, &[sum])
    }
}

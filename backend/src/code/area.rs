//! How instructions name a place in the frame before that is laid out.

/// A part of the frame. Offsets count from its bottom.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Area {
    /// The arguments of calls, at the stack pointer.
    Outgoing,
    /// What lies above them: the last dynamic allocation, or else the spill slots.
    Dynamic,
    Spills,
    Locals,
    /// The caller's frame pointer, in a function that saves it in a frame record.
    FrameRecord,
    /// The return address, where the call or the prologue has pushed it.
    ReturnAddress,
    /// The caller's outgoing arguments.
    Incoming,
}

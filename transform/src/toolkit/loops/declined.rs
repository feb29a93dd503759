//! The reasons for which a loop is left as it is.

/// Why a mechanism has left a loop as it was.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, thiserror::Error)]
#[non_exhaustive]
pub enum Declined {
    /// Control can enter the loop elsewhere than at its header, or by several edges.
    #[error("the loop has several entries")]
    SeveralEntries,
    /// Several edges lead back to the header.
    #[error("the loop has several backedges")]
    SeveralBackedges,
    /// The loop has more blocks or instructions than the caller allowed.
    #[error("the loop is too large")]
    TooLarge,
    /// The loop has assembly, a computed jump or a call that returns twice.
    #[error("the loop has an operation that must not be copied")]
    CannotBeCopied,
    /// Copies could give the users of one `Freeze`, or of a like choice, different values.
    #[error("the code after the loop needs a value that the loop has frozen")]
    SplitsAChoice,
    /// An operation of the loop has an exception edge.
    #[error("the loop has an exception edge")]
    ExceptionEdge,
    /// No exit has a trip count, or none has a constant one where that is needed.
    #[error("the number of iterations is not known")]
    UnknownTripCount,
    /// The factor is below 2. Or the trip count is not constant, and the factor is no power of two that the counter holds.
    #[error("the loop cannot be unrolled by this factor")]
    UnfitFactor,
    /// A condition, an address or an operand may change from one iteration to the next.
    #[error("a value is not invariant")]
    NotInvariant,
    /// The loop may be entered and not reach the operation, which could fault or be seen if it were moved.
    #[error("the operation is not certain to run")]
    NotCertain,
    /// Another operation of the loop may touch the same bytes.
    #[error("another operation may touch the same bytes")]
    MayAlias,
    /// Memory forks in the loop, or an operation is a call, is volatile or may throw.
    #[error("the loop's memory is not one chain of plain operations")]
    OpaqueMemory,
    /// The node is not in the loop, or is not of the kind that the mechanism takes.
    #[error("the mechanism does not apply to this node")]
    UnfitNode,
    /// The context's [`permit`](crate::PassContext::permit) refused.
    #[error("the fuel has run out")]
    OutOfFuel,
    /// No mechanism gives this. It is for a policy that does not want the change.
    #[error("the change would not pay")]
    Unprofitable,
}

/// Asks to make one change.
pub(super) fn permit(context: &mut crate::PassContext, counter: &'static str) -> Result<(), Declined> {
    if context.permit(counter) { Ok(()) } else { Err(Declined::OutOfFuel) }
}

//! What becomes of r11 and of the reserved registers. That is known only once all has been selected.
//!
//! | Function | r11 |
//! |---|---|
//! | It allocates at run time | It is the base of the frame, and inline assembly cannot have it. |
//! | It keeps a frame record, or is asked to leave r11 alone | It is not allocated. |
//! | The same, but inline assembly names or clobbers r11 | It is allocated between calls, and points to the record during each. |
//! | Any other | It is an ordinary callee-saved register. |

use firth_irgraph::FramePointer;
use firth_transform::PassError;

use super::Selector;
use crate::arm32::registers::{FRAME_POINTER, set_of};
use crate::machine::RegisterSet;

impl Selector<'_> {
    /// Completes the frame's needs, and returns the registers that the allocator must leave alone.
    pub(super) fn settle_frame_pointer(&mut self) -> Result<RegisterSet, PassError> {
        let policy = self.attributes.frame_pointer;
        let needs = &mut self.needs;
        needs.is_always_built |= policy >= FramePointer::All;
        needs.has_frame_record |=
            policy >= FramePointer::All || (policy == FramePointer::NonLeaf && needs.has_calls);

        let reserved = self.subtarget.reserved;
        let frame_pointer = set_of([FRAME_POINTER]);
        let is_set = needs.moves_stack || needs.has_frame_record;
        if is_set && reserved.contains(FRAME_POINTER.into()) {
            return Err(PassError::new("r11 is reserved, but this function needs it as its frame pointer"));
        }
        self.refuse_assembly_in(reserved, "reserved")?;
        if self.needs.moves_stack {
            self.refuse_assembly_in(frame_pointer, "this function's frame pointer")?;
        }

        let mut unavailable = reserved;
        if is_set || policy != FramePointer::Omit {
            match self.assembly_in(frame_pointer) {
                None => unavailable |= frame_pointer,
                Some(_) => self.lend_frame_pointer(),
            }
        }
        self.needs.untouchable = unavailable;
        Ok(unavailable)
    }

    /// Makes each call clobber r11, so that `finish` can point it to the frame record first.
    fn lend_frame_pointer(&mut self) {
        self.needs.has_frame_record |= self.needs.has_calls;
        self.needs.lends_frame_pointer = true;
        for instruction in &mut self.out.blocks.instructions.items {
            let (code, _origin) = &self.out.codes[instruction.code as usize];
            if code.is_call() {
                instruction.clobbers.insert(FRAME_POINTER.into());
                instruction.reserved.insert(FRAME_POINTER.into());
            }
        }
    }
}

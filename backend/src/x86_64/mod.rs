//! The x86-64 target: the baseline instructions with SSE2, and position-independent code for the System V ABI.
//!
//! | Module | Job |
//! |---|---|
//! | `inst` | The instructions, their effects, their text and their encoding |
//! | `registers`, `abi`, `subtarget` | Register roles, the calling convention, features |
//! | `code` | What `select` hands to `finish`: instructions on virtual registers, and pseudo-instructions |
//! | `select`, `finish`, `emit` | The phases, in order |

mod abi;
mod code;
mod emit;
mod finish;
mod inst;
mod registers;
mod select;
mod subtarget;

use firth_irgraph::{Declarations, Update};
use firth_transform::{LoweringOptions, Pass, PassError};

use self::code::{FunctionCode, Selected};
use self::subtarget::Subtarget;
use crate::object::{FileOptions, FunctionBody};
use crate::regalloc::Allocation;
use crate::target::{Backend, LoweredFunction};
use crate::target_attributes::Cache;
use crate::{EmitError, Format, Listing, narrow_loads, split_conditions};

/// The instruction set.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct X86_64;

/// The back end for [`Target::X86_64`](firth_irgraph::Target::X86_64).
#[derive(Default)]
pub(crate) struct X86Backend {
    subtargets: Cache<Subtarget>,
}

impl Backend for X86Backend {
    type Isa = X86_64;
    type Assembled = FunctionBody;

    /// `cmpxchg16b` is not in the baseline.
    const WIDEST_ATOMIC: u64 = 8;

    /// Only `xchg` and `xadd` yield the old value. A `lock` prefix does for bitwise updates whose result is unused.
    fn has_atomic_update(update: Update, is_result_used: bool) -> bool {
        match update {
            Update::Exchange | Update::Add | Update::Sub => true,
            Update::And | Update::Or | Update::Xor => !is_result_used,
            _ => false,
        }
    }

    fn has_intrinsic(name: &[u8]) -> bool {
        select::has_intrinsic(name)
    }

    fn tune_lowerings(options: &mut LoweringOptions) {
        options.min_block_bytes = select::MIN_BLOCK_BYTES;
        options.loose_blocks = true;
    }

    fn check_program(&self, declarations: &Declarations) -> Result<(), String> {
        subtarget::check_program(declarations)
    }

    fn preparations(&self) -> Vec<Pass> {
        vec![split_conditions::pass(), narrow_loads::pass()]
    }

    fn select(&self, function: LoweredFunction) -> Result<Selected, PassError> {
        let location = function.declarations.entity(function.graph.function()).location;
        let subtarget = Subtarget::new(function.declarations, function.attributes, &self.subtargets);
        select::select(function, subtarget.map_err(|message| PassError::new(message).at(location))?)
    }

    fn finish(&self, selected: &Selected, allocation: &Allocation) -> Result<FunctionCode, PassError> {
        finish::finish(selected, allocation).map_err(PassError::new)
    }

    fn assemble(
        &self,
        declarations: &Declarations,
        code: FunctionCode,
        format: Format,
    ) -> Result<FunctionBody, EmitError> {
        emit::assemble(declarations, &code, format).map_err(EmitError)
    }

    fn list(&self, declarations: &Declarations, code: &FunctionCode) -> Result<Listing, EmitError> {
        Ok(emit::list(declarations, code))
    }

    fn write(
        &self,
        declarations: &Declarations,
        functions: Vec<FunctionBody>,
        options: &FileOptions,
    ) -> Result<Vec<u8>, EmitError> {
        emit::write(declarations, functions, options).map_err(EmitError)
    }
}

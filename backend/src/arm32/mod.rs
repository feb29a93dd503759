//! The ARMv7-A target: A32 instructions, VFPv3-D16, and position-independent code for hard-float Linux.
//!
//! | Module | Job |
//! |---|---|
//! | `inst` | The instructions, their effects, their text and their encoding |
//! | `registers`, `abi`, `probes`, `cpu`, `subtarget` | Register roles, the calling convention, stack probes, cores, features |
//! | `code`, `template` | What `select` hands to `finish`: instructions on virtual registers, and pseudo-instructions |
//! | `prepare`, `select`, `finish`, `emit` | The phases, in order |

mod abi;
mod code;
pub(crate) mod cpu;
mod dump;
mod emit;
mod finish;
mod inst;
mod prepare;
mod probes;
mod registers;
mod select;
mod subtarget;
mod template;

use firth_irgraph::{Declarations, Update};
use firth_transform::{LoweringOptions, Pass, PassError};

use self::code::{A32, Selected};
use self::cpu::Cpu;
use self::emit::{AssembledFunction, FunctionCode};
use self::subtarget::Subtarget;
use crate::object::FileOptions;
use crate::regalloc::Allocation;
use crate::target::{Backend, LoweredFunction};
use crate::target_attributes::Cache;
use crate::{EmitError, Format, Listing};

/// The back end for [`Target::Arm32`](firth_irgraph::Target::Arm32).
pub(crate) struct Arm32 {
    cpu: Cpu,
    subtargets: Cache<Subtarget>,
}

impl Arm32 {
    pub(crate) fn new(cpu: Cpu) -> Self {
        Self { cpu, subtargets: Cache::default() }
    }
}

impl Backend for Arm32 {
    type Isa = A32;
    type Assembled = AssembledFunction;

    /// `ldrexd` and `strexd` move two words.
    const WIDEST_ATOMIC: u64 = 8;

    fn has_atomic_update(_: Update, _: bool) -> bool {
        true
    }

    fn tune_lowerings(options: &mut LoweringOptions) {
        options.min_block_bytes = select::MIN_BLOCK_BYTES;
    }

    fn check_program(&self, declarations: &Declarations) -> Result<(), String> {
        subtarget::check_program(declarations)
    }

    fn preparations(&self) -> Vec<Pass> {
        prepare::preparations().into()
    }

    fn select(&self, function: LoweredFunction) -> Result<Selected, PassError> {
        let location = function.declarations.entity(function.graph.function()).location;
        let subtarget = Subtarget::new(self.cpu, function.attributes, &self.subtargets);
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
    ) -> Result<AssembledFunction, EmitError> {
        emit::assemble(declarations, code, format).map_err(EmitError)
    }

    fn list(&self, declarations: &Declarations, code: &FunctionCode) -> Result<Listing, EmitError> {
        emit::list(declarations, code).map_err(EmitError)
    }

    fn write(
        &self,
        declarations: &Declarations,
        functions: Vec<AssembledFunction>,
        options: &FileOptions,
    ) -> Result<Vec<u8>, EmitError> {
        emit::write(declarations, functions, options).map_err(EmitError)
    }
}

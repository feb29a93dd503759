//! What a function's target attributes ask of the back end.
//!
//! Each attribute, feature and module flag has a row here, which honours it, says why it is harmless, or refuses it.
//! Whatever has no row is refused by name, so nothing that changes results, the ABI or hardening is dropped.
//!
//! Firth's code uses the A32 instructions of ARMv7-A and VFPv3-D16. A feature that offers more than that is harmless,
//! and one that takes any of it away is refused.

use firth_irgraph::{Declarations, Function};

use super::cpu::Cpu;
use super::inst::Reg;
use super::registers::{GUARD_PAGE, set_of};
use crate::machine::RegisterSet;
use crate::target_attributes::{self, Cache, Reason, Rows, UNKNOWN};

/// The processor and the conventions that one function is compiled for.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Subtarget {
    pub(super) cpu: Cpu,
    /// Registers that belong to the rest of the program, as after `-ffixed-r9`. They are neither used nor saved.
    pub(super) reserved: RegisterSet,
    /// Every call goes through a register, so that it reaches any address without the linker's help.
    pub(super) long_calls: bool,
    /// No access may be less aligned than its size, or than a word if it is larger.
    pub(super) strict_align: bool,
    /// The stack grows by touching each page in turn, as `-fstack-clash-protection` asks.
    pub(super) probes_stack: bool,
    /// Unless it holds, a function that needs a jump table is refused.
    pub(super) allows_jump_tables: bool,
    /// Its inline assembly was written for Thumb, but is assembled as A32.
    pub(super) expects_thumb: bool,
}

const NEEDS_ARMV7: Reason = "Firth's code needs the A32 instructions of ARMv7 (-march=armv7-a)";
const NEEDS_VFPV3: Reason = "Firth's code needs VFPv3-D16 with doubles (-mfpu=vfpv3-d16 -mfloat-abi=hard)";

impl Subtarget {
    pub(super) fn new(cpu: Cpu, function: &Function, cache: &Cache<Self>) -> Result<Self, String> {
        let plain = Self {
            cpu,
            reserved: RegisterSet::default(),
            long_calls: false,
            strict_align: false,
            probes_stack: false,
            allows_jump_tables: true,
            expects_thumb: false,
        };
        let mut subtarget = cache.apply(function, plain)?;
        subtarget.strict_align |= function.strict_align;
        Ok(subtarget)
    }

    fn reserve(&mut self, number: u32) {
        self.reserved |= set_of([Reg::core(number)]);
    }
}

impl Rows for Subtarget {
    fn apply_attribute(&mut self, name: &str, value: &str) -> Result<(), Reason> {
        match (name, value) {
            ("probe-stack" | "stack-probe-size", _) => {
                self.probes_stack |= target_attributes::asks_for_probes(name, value, GUARD_PAGE)?
            }
            // It only bounds the instructions, which `Options::cpu` chooses.
            ("target-cpu", _) if runs_armv7(value) => {}
            ("target-cpu", _) => return Err(NEEDS_ARMV7),
            // These are hints.
            ("tune-cpu" | "prefer-vector-width", _) => {}
            // It is a promise to the optimiser.
            ("allocsize", _) => {}
            // It concerns only x86.
            ("indirect-tls-seg-refs", _) => {}
            // These describe how the processor is set up, and Firth's code relies on no setting.
            ("denormal-fp-math" | "denormal-fp-math-f32", _) => {}
            // ARM has no red zone, and Linux no `__chkstk`. Firth aligns a variable without realigning `sp`.
            ("noredzone" | "no-stack-arg-probe" | "no-realign-stack", _) => {}
            // Calls go through the PLT all the same, as they do in gcc's and LLVM's code for ARM.
            ("nonlazybind", _) => {}
            // The standard keeps `sp` so aligned at every call.
            ("alignstack", "1" | "2" | "4" | "8") => {}
            ("alignstack" | "stackrealign", _) => return Err("Firth does not realign the stack"),
            ("no-jump-tables", _) => self.allows_jump_tables = value == "false",
            // These say that something is off.
            ("use-soft-float" | "branch-target-enforcement", "false") | ("sign-return-address", "none") => {}
            ("use-soft-float", _) => return Err(NEEDS_VFPV3),
            _ => return Err(UNKNOWN),
        }
        Ok(())
    }

    #[rustfmt::skip]
    fn enable(&mut self, feature: &str) -> Result<(), Reason> {
        match feature {
            "long-calls" => self.long_calls = true,
            "strict-align" => self.strict_align = true,
            "reserve-r6" => self.reserve(6),
            "reserve-r7" => self.reserve(7),
            "reserve-r8" => self.reserve(8),
            "reserve-r9" => self.reserve(9),
            "reserve-r10" => self.reserve(10),
            "reserve-r11" => self.reserve(11),
            // Firth always does as these ask.
            "aapcs-frame-chain" | "aapcs-frame-chain-leaf" | "read-tp-hard" | "read-tp-tpidruro" => {}
            // Thumb and A32 functions call each other freely.
            "thumb-mode" => self.expects_thumb = true,
            // Firth's `movt` never holds an address, so neither a linker nor a loader meets it.
            "no-movt" => {}
            // These concern only the assembler's syntax, or instructions that Firth does not use.
            "no-neg-immediates" | "no-bti-at-return-twice" | "fix-cortex-a57-aes-1742098" => {}
            // These offer instructions. Only `Options::cpu` makes Firth use any beyond its own minimum.
            "aclass" | "rclass" | "thumb2" | "v4t" | "v5t" | "v5te" | "v6" | "v6k" | "v6t2" | "v7" | "v7clrex"
            | "acquire-release" | "atomics-32" | "clrbhb" | "crc" | "db" | "dfb" | "dsp" | "hwdiv" | "hwdiv-arm"
            | "mp" | "perfmon" | "ras" | "sb" | "trustzone" | "virtualization"
            | "d32" | "fp64" | "fpregs" | "fpregs16" | "fpregs64" | "fp16" | "fp16fml" | "fullfp16" | "bf16"
            | "vfp2" | "vfp2sp" | "vfp3" | "vfp3sp" | "vfp3d16" | "vfp3d16sp"
            | "vfp4" | "vfp4sp" | "vfp4d16" | "vfp4d16sp"
            | "fp-armv8" | "fp-armv8sp" | "fp-armv8d16" | "fp-armv8d16sp"
            | "neon" | "aes" | "crypto" | "dotprod" | "i8mm" | "sha2" => {}

            "execute-only" => return Err("Firth keeps constants among the instructions"),
            "soft-float" | "soft-float-abi" => return Err(NEEDS_VFPV3),
            "noarm" | "mclass" => return Err(NEEDS_ARMV7),
            "reserve-r12" => return Err("calls and the linker's veneers need that register"),
            "read-tp-tpidrurw" | "read-tp-tpidrprw" => return Err("Firth reads the thread pointer from TPIDRURO"),
            "harden-sls-retbr" | "harden-sls-blr" | "harden-sls-nocomdat" => {
                return Err("Firth adds no barriers against speculation");
            }
            _ if is_armv7_or_later(feature) => {}
            _ if feature.starts_with("armv") => return Err(NEEDS_ARMV7),
            _ => return Err(UNKNOWN),
        }
        Ok(())
    }

    fn disable(&mut self, feature: &str) -> Result<(), Reason> {
        match feature {
            "thumb-mode" => self.expects_thumb = false,
            "fp64" | "fpregs" | "fpregs64" | "vfp2" | "vfp2sp" | "vfp3d16" | "vfp3d16sp" => {
                return Err(NEEDS_VFPV3);
            }
            "db" | "dsp" | "v4t" | "v5t" | "v5te" | "v6" | "v6k" | "v6t2" | "v7" | "v7clrex" => {
                return Err(NEEDS_ARMV7);
            }
            _ => {}
        }
        Ok(())
    }
}

/// Whether a feature such as `armv7-a` or `v8.2a` names a version of the architecture that has what Firth needs.
fn is_armv7_or_later(feature: &str) -> bool {
    let version = feature.strip_prefix("arm").unwrap_or(feature);
    let is_recent = ["v7", "v8", "v9"].iter().any(|prefix| version.starts_with(prefix));
    // The M profile, as in `armv7e-m` and `armv8-m.main`, has only Thumb instructions.
    is_recent && !version.contains('m')
}

fn runs_armv7(cpu: &str) -> bool {
    let families = ["cortex-a", "cortex-r", "cortex-x", "exynos-", "neoverse-"];
    matches!(cpu, "" | "generic" | "cyclone" | "krait" | "kryo" | "swift")
        || families.iter().any(|family| cpu.starts_with(family))
}

/// Refuses a module flag that the back end cannot honour.
pub(super) fn check_program(declarations: &Declarations) -> Result<(), String> {
    for (flag, level) in &declarations.target_flags {
        match flag.as_bytes() {
            _ if *level == 0 => {}
            // All code is position-independent. These choose how it finds thread-locals.
            b"PIC Level" | b"PIE Level" => {}
            // It is `nonlazybind` for the routines that the back end calls.
            b"RtLibUseGOT" => {}
            // Code and data may lie anywhere among the 32-bit addresses, which suits every model.
            b"Code Model" | b"Large Data Threshold" => {}
            _ => return Err(format!("the module flag {flag:?} is not supported on ARM32")),
        }
    }
    Ok(())
}

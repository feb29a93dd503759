//! What a function's target attributes ask of the back end.
//!
//! Each attribute, feature and module flag has a row here, which honours it, says why it is harmless, or refuses it.
//! Whatever has no row is refused by name, so nothing that changes results, the ABI or hardening is dropped.
//!
//! Firth's code uses the baseline instructions, with SSE2 and the x87. A feature that offers more than that is harmless,
//! and one that takes any of it away is refused.

use firth_irgraph::{Declarations, Function};

use super::registers::GUARD_PAGE;
use crate::target_attributes::{self, Cache, Reason, Rows, UNKNOWN};

/// The conventions that one function is compiled for.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Subtarget {
    /// The stack grows by touching each page in turn, as `-fstack-clash-protection` asks.
    pub(super) probes_stack: bool,
    pub(super) has_red_zone: bool,
    /// Unless it holds, a function that needs a jump table is refused.
    pub(super) allows_jump_tables: bool,
    /// Other code passes vectors of more than 16 bytes in registers that Firth does not use.
    pub(super) has_avx: bool,
    /// Each place that an indirect branch may go to begins with `endbr64`, as `-fcf-protection` asks.
    pub(super) marks_branch_targets: bool,
}

const NEEDS_BASELINE: Reason = "Firth's code needs SSE2 and the x87";

/// The beginnings of the names of the features that only offer instructions, or describe how fast they are.
#[rustfmt::skip]
const HARMLESS_FEATURES: &[&str] = &[
    "64bit", "3dnow", "adx", "aes", "amx-", "bmi", "cldemote", "clflushopt", "clwb", "clzero", "cmov", "cmpccxadd", "crc32",
    "cx16", "cx8", "enqcmd", "ermsb", "evex512", "f16c", "fma", "fsgsbase", "fsrm", "fxsr", "gfni", "hreset", "invpcid", "kl",
    "lwp", "lzcnt", "mmx", "movbe", "movdir", "movrs", "mwaitx", "nopl", "pclmul", "pconfig", "pku", "popcnt", "prefetch",
    "prfchw", "ptwrite", "raoint", "rdpid", "rdpru", "rdrnd", "rdseed", "rtm", "sahf", "serialize", "sgx", "sha", "shstk",
    "sm3", "sm4", "sse", "ssse3", "tbm", "tsxldtrk", "uintr", "usermsr", "vaes", "vpclmulqdq", "waitpkg", "wbnoinvd",
    "widekl", "x87", "xop", "xsave", "fast-", "slow-", "prefer-", "vzeroupper",
];

impl Subtarget {
    pub(super) fn new(
        declarations: &Declarations,
        function: &Function,
        cache: &Cache<Self>,
    ) -> Result<Self, String> {
        let plain = Self {
            probes_stack: false,
            has_red_zone: true,
            allows_jump_tables: true,
            has_avx: false,
            marks_branch_targets: declarations.target_flag("cf-protection-branch") > 0,
        };
        cache.apply(function, plain)
    }
}

impl Rows for Subtarget {
    fn apply_attribute(&mut self, name: &str, value: &str) -> Result<(), Reason> {
        match (name, value) {
            ("probe-stack" | "stack-probe-size", _) => {
                self.probes_stack |= target_attributes::asks_for_probes(name, value, GUARD_PAGE)?
            }
            ("noredzone", _) => self.has_red_zone = false,
            ("no-jump-tables", _) => self.allows_jump_tables = value == "false",
            // Every processor has the baseline. Its further features may be implied, of which only AVX matters.
            ("target-cpu", _) => self.has_avx |= matches!(value, "x86-64-v3" | "x86-64-v4"),
            // These are hints, and a promise to the optimiser.
            ("tune-cpu" | "prefer-vector-width" | "allocsize", _) => {}
            // Firth reads only the thread pointer and the stack protector's guard through `fs`.
            ("indirect-tls-seg-refs", _) => {}
            // These describe how the processor is set up, and Firth's code relies on no setting.
            ("denormal-fp-math" | "denormal-fp-math-f32", _) => {}
            // Linux has no `__chkstk`. Firth aligns a variable without realigning `rsp`.
            ("no-stack-arg-probe" | "no-realign-stack", _) => {}
            // It is the callers who obey it.
            ("nonlazybind", _) => {}
            // The ABI keeps `rsp` so aligned at every call.
            ("alignstack", "1" | "2" | "4" | "8" | "16") => {}
            ("alignstack" | "stackrealign", _) => return Err("Firth does not realign the stack on entry"),
            ("use-soft-float", "false") | ("zero-call-used-regs", "skip") => {}
            ("use-soft-float", _) => return Err(NEEDS_BASELINE),
            _ => return Err(UNKNOWN),
        }
        Ok(())
    }

    fn enable(&mut self, feature: &str) -> Result<(), Reason> {
        match feature {
            "soft-float" => return Err(NEEDS_BASELINE),
            _ if ["retpoline", "lvi-", "seses", "harden-sls-"]
                .iter()
                .any(|start| feature.starts_with(start)) =>
            {
                return Err("Firth adds no barriers against speculation");
            }
            _ if feature.starts_with("avx") => self.has_avx = true,
            _ if HARMLESS_FEATURES.iter().any(|start| feature.starts_with(start)) => {}
            _ => return Err(UNKNOWN),
        }
        Ok(())
    }

    fn disable(&mut self, feature: &str) -> Result<(), Reason> {
        match feature {
            "64bit" | "cmov" | "sse" | "sse2" | "x87" => return Err(NEEDS_BASELINE),
            "avx" => self.has_avx = false,
            _ => {}
        }
        Ok(())
    }
}

/// LLVM's number for the model in which code and data lie within 2 GiB of each other.
const SMALL_CODE_MODEL: u64 = 1;

/// Refuses a module flag that the back end cannot honour.
pub(super) fn check_program(declarations: &Declarations) -> Result<(), String> {
    for (flag, level) in &declarations.target_flags {
        match flag.as_bytes() {
            _ if *level == 0 => {}
            // All code is position-independent. These choose how it finds thread-locals.
            b"PIC Level" | b"PIE Level" => {}
            // The routines that the back end calls of its own accord go through the PLT all the same.
            b"RtLibUseGOT" => {}
            b"Code Model" if u64::from(*level) == SMALL_CODE_MODEL => {}
            // It matters only to the larger models.
            b"Large Data Threshold" => {}
            // Both are recorded in the file. Calls and returns are paired in any case.
            b"cf-protection-branch" | b"cf-protection-return" => {}
            // It allows a variadic call to leave `al` as it is.
            b"SkipRaxSetup" => {}
            _ => return Err(format!("the module flag {flag:?} is not supported on x86-64")),
        }
    }
    Ok(())
}

//! The attributes of parameters, functions, calls and globals.

use firth_irgraph::{Extension, Inlining, MemoryEffect, StackProtector};

/// What an attribute of a parameter, argument or result says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum OfParameter {
    Extension(Extension),
    InRegister,
    NoAlias,
    StructReturn,
    Align,
    StackAlign,
    ByValue,
    Pointee,
}

table! {
    /// The row for an attribute of a parameter, argument or result.
    fn parameter_attribute -> OfParameter, listed in PARAMETER_ATTRIBUTES;

    "zeroext" => Honoured(OfParameter::Extension(Extension::Zero)), "It is `Extension::Zero`.";
    "signext" => Honoured(OfParameter::Extension(Extension::Sign)), "It is `Extension::Sign`.";
    "noext" => Honoured(OfParameter::Extension(Extension::None)), "It is `Extension::None`.";
    "inreg" => Honoured(OfParameter::InRegister), "It sets `in_register`.";
    "noalias" => Honoured(OfParameter::NoAlias), "It sets `no_alias`.";
    "sret" => Honoured(OfParameter::StructReturn), "It sets `struct_return`.";
    "byval" => Honoured(OfParameter::ByValue), "It sets `by_value`.";
    "align" => Honoured(OfParameter::Align),
        "It aligns a `byval` copy or a memory intrinsic's access. Elsewhere it is only a promise.";
    "alignstack" => Honoured(OfParameter::StackAlign), "It sets `stack_align`.";
    "elementtype" => Honoured(OfParameter::Pointee),
        "It gives the `pointees` of inline assembly. An intrinsic that needs it is refused.";

    "noundef" | "nonnull" | "dereferenceable" | "dereferenceable_or_null" | "range" | "nofpclass" | "returned"
        | "allocalign" | "allocptr" => Harmless, "It is a promise about the value.";
    "nocapture" | "captures" | "readnone" | "readonly" | "writeonly" | "writable" | "nofree" | "initializes"
        | "dead_on_unwind" | "dead_on_return" => Harmless, "It is a promise about the memory at the address.";
    "immarg" => Harmless, "The constant arguments of an intrinsic stay constants anyway.";

    "nest" | "swiftself" | "swiftasync" | "swifterror" => Refused, "It needs a register that C does not pass.";
    "byref" | "inalloca" | "preallocated" => Refused, "Only `byval` passes an argument in memory.";
}

/// What an attribute of a function, call or global says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum OfFunction {
    NoReturn,
    NoUnwind,
    WillReturn,
    ReturnsTwice,
    Cold,
    Memory(MemoryEffect),
    /// `memory(...)`, which the parser turns into `Memory`.
    MemoryByLocation,
    Inlining(Inlining),
    NoMerge,
    NoBuiltin,
    CallError,
    CallWarning,
    /// It is passed on even from a declaration, since it says how the function is called.
    EagerBinding,
    /// It is passed on from a function, but a call has no room for it.
    UncheckedBranch,
    AllocationSize,
    FastMath,
    Section(SectionKind),
    Code(OfCode),
}

/// What an attribute demands of a function's own code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum OfCode {
    NoOptimise,
    UnwindTable,
    Freestanding,
    BarredBuiltin,
    NoTailCalls,
    NullIsValid,
    StackProtector(StackProtector),
    ProtectedBufferSize,
    FramePointer,
    TargetFeatures,
    Subnormals,
}

/// The entities that one part of `#pragma clang section` places.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum SectionKind {
    Text,
    Zeros,
    Data,
    ReadOnly,
    /// Read-only once the loader has filled in its addresses.
    Relocated,
}

table! {
    /// The row for an attribute of a function or call that is written as a keyword.
    fn function_attribute -> OfFunction, listed in FUNCTION_ATTRIBUTES;

    "noreturn" => Honoured(OfFunction::NoReturn), "It sets the signature's `no_return`.";
    "nounwind" => Honoured(OfFunction::NoUnwind), "It sets `no_unwind`.";
    "willreturn" => Honoured(OfFunction::WillReturn), "It sets a function's `will_return`.";
    "returns_twice" => Honoured(OfFunction::ReturnsTwice), "It sets `returns_twice`.";
    "cold" => Honoured(OfFunction::Cold), "It sets a function's `cold`.";
    "readnone" => Honoured(OfFunction::Memory(MemoryEffect::None)), "It is `MemoryEffect::None`.";
    "readonly" => Honoured(OfFunction::Memory(MemoryEffect::Read)), "It is `MemoryEffect::Read`.";
    "memory" => Honoured(OfFunction::MemoryByLocation), "The strongest access in it is a function's `memory`.";
    "inlinehint" => Honoured(OfFunction::Inlining(Inlining::Hint)), "It is `Inlining::Hint`.";
    "alwaysinline" => Honoured(OfFunction::Inlining(Inlining::Always)),
        "It is `Inlining::Always`, or the rule `ALWAYS_INLINE` of a call.";
    "noinline" => Honoured(OfFunction::Inlining(Inlining::Never)),
        "It is `Inlining::Never`, or the rule `NO_INLINE` of a call.";
    "nomerge" => Honoured(OfFunction::NoMerge), "It sets `no_merge`, or the rule `NO_MERGE` of a call.";
    "nobuiltin" => Honoured(OfFunction::NoBuiltin), "It sets `no_builtin`, or the rule `NO_BUILTIN` of a call.";
    "optnone" => Honoured(OfFunction::Code(OfCode::NoOptimise)),
        "It sets `no_optimise`, unless it is only clang's mark of `-O0`.";
    "uwtable" => Honoured(OfFunction::Code(OfCode::UnwindTable)), "It sets `unwind_table`.";
    "null_pointer_is_valid" => Honoured(OfFunction::Code(OfCode::NullIsValid)), "It sets `null_is_valid`.";
    "ssp" => Honoured(OfFunction::Code(OfCode::StackProtector(StackProtector::Buffers))),
        "It is `StackProtector::Buffers`.";
    "sspstrong" => Honoured(OfFunction::Code(OfCode::StackProtector(StackProtector::Strong))),
        "It is `StackProtector::Strong`.";
    "sspreq" => Honoured(OfFunction::Code(OfCode::StackProtector(StackProtector::All))),
        "It is `StackProtector::All`.";
    "nonlazybind" => Honoured(OfFunction::EagerBinding), "It is passed on, also from a declaration.";
    "allocsize" => Honoured(OfFunction::AllocationSize),
        "It is passed on from a function, and tells `ObjectSize` the size of what a direct call returns.";
    "nocf_check" => Honoured(OfFunction::UncheckedBranch), "It is passed on from a function, and refused on a call.";

    "alignstack" | "noredzone" | "noimplicitfloat" => PassedOn, "It limits the frame or the registers.";
    "safestack" | "shadowcallstack" | "speculative_load_hardening" | "fn_ret_thunk_extern" => PassedOn,
        "The code generator does this hardening.";

    "argmemonly" | "inaccessiblememonly" | "inaccessiblemem_or_argmemonly" | "writeonly" | "nofree" | "nosync"
        | "nocallback" | "norecurse" | "mustprogress" | "speculatable" | "nocreateundeforpoison" | "allockind"
        | "builtin" | "vscale_range" => Harmless, "It is a promise about what the function does.";
    "hot" | "optsize" | "minsize" | "optdebug" | "optforfuzzing" | "jumptable" => Harmless,
        "It is a hint about what to optimise for.";
    "convergent" | "nodivergencesource" => Harmless, "It matters only where threads run in lockstep.";
    "noprofile" | "skipprofile" | "nosanitize_bounds" | "nosanitize_coverage"
        | "disable_sanitizer_instrumentation" => Harmless, "It forbids instrumentation, and the code that Firth writes has none.";

    "naked" => RefusedInDefinition, "Every function has a prologue and an epilogue.";
    "sanitize_*" => RefusedInDefinition, "Firth has no sanitizers.";
    "strictfp" => RefusedInDefinition, "Floats always round to nearest, and their exceptions are not ordered.";
    "presplitcoroutine" | "coro_only_destroy_when_complete" | "coro_elide_safe" => RefusedInDefinition,
        "Firth does not split coroutines. Let clang's passes run, and they become plain functions.";
    "noduplicate" => Refused, "Passes may copy any call.";
    "hybrid_patchable" | "preallocated" => Refused, "It is for Windows.";
}

table! {
    /// The row for an attribute of a function, call or global that is written as a string.
    fn string_attribute -> OfFunction, listed in STRING_ATTRIBUTES;

    "no-builtins" => Honoured(OfFunction::Code(OfCode::Freestanding)), "It sets `freestanding`.";
    "no-builtin-*" => Honoured(OfFunction::Code(OfCode::BarredBuiltin)), "It adds to `no_builtins`.";
    "disable-tail-calls" => Honoured(OfFunction::Code(OfCode::NoTailCalls)), "It sets `no_tail_calls`.";
    "frame-pointer" => Honoured(OfFunction::Code(OfCode::FramePointer)), "It sets `frame_pointer`.";
    "stack-protector-buffer-size" => Honoured(OfFunction::Code(OfCode::ProtectedBufferSize)),
        "It sets `protected_buffer_size`.";
    "target-features" => Honoured(OfFunction::Code(OfCode::TargetFeatures)),
        "It is passed on, and `+strict-align` in it sets `strict_align`.";
    "denormal-fp-math" | "denormal-fp-math-f32" => Honoured(OfFunction::Code(OfCode::Subnormals)),
        "It is passed on. Where subnormal operands count as zero, nodes make them zero. `dynamic` is refused.";
    "unsafe-fp-math" => Honoured(OfFunction::FastMath),
        "It only allows a result other than IEEE 754's, so `denormal-fp-math` is dropped with it.";
    "dontcall-error" => Honoured(OfFunction::CallError), "It is `CallDiagnostic::Error`.";
    "dontcall-warn" => Honoured(OfFunction::CallWarning), "It is `CallDiagnostic::Warning`.";
    "implicit-section-name" => Honoured(OfFunction::Section(SectionKind::Text)),
        "It is the `section` of a function that names none.";
    "bss-section" => Honoured(OfFunction::Section(SectionKind::Zeros)),
        "It is the `section` of a variable that starts as zero.";
    "data-section" => Honoured(OfFunction::Section(SectionKind::Data)), "It is the `section` of any other variable.";
    "relro-section" => Honoured(OfFunction::Section(SectionKind::Relocated)),
        "It is the `section` of a constant that holds an address, in position-independent code.";
    "rodata-section" => Honoured(OfFunction::Section(SectionKind::ReadOnly)),
        "It is the `section` of any other constant.";

    "target-cpu" | "tune-cpu" | "prefer-vector-width" | "use-soft-float" | "indirect-tls-seg-refs" => PassedOn,
        "It chooses instructions.";
    "probe-stack" | "stack-probe-size" | "no-stack-arg-probe" | "stackrealign" | "no-realign-stack" => PassedOn,
        "It shapes the prologue.";
    "branch-target-enforcement" | "sign-return-address" | "sign-return-address-key"
        | "branch-protection-pauth-lr" | "guarded-control-stack" | "zero-call-used-regs" | "no-jump-tables" => PassedOn,
        "The code generator does this hardening.";
    "patchable-function*" => PassedOn, "It leaves room for a patch.";

    "no-trapping-math" | "no-infs-fp-math" | "no-nans-fp-math" | "no-signed-zeros-fp-math"
        | "approx-func-fp-math" | "less-precise-fpmad" | "reciprocal-estimates" => Harmless,
        "It only allows a result other than IEEE 754's.";
    "min-legal-vector-width" => Harmless, "Without it, vectors of every width are legal.";
    "alloc-family" | "alloc-variant-zeroed" | "modular-format" | "llvm.assume" | "vector-function-abi-variant"
        | "_ZGV*" => Harmless, "It is a promise about what the function does, or names an equivalent one.";
    "profile-sample-accurate" | "use-sample-profile" | "sample-profile-suffix-elision-policy" | "memprof"
        | "no-inline-line-tables" | "nooutline" | "warn-stack-size" => Harmless,
        "It guides an optimisation or a warning that Firth does not have.";
    "function-inline-*" | "call-inline-cost" | "call-threshold-bonus" | "inline-max-stacksize" | "inline-remark" => Harmless,
        "It is a note that LLVM's inliner leaves for itself.";

    "interrupt" | "split-stack" => RefusedInDefinition, "Every function has C's prologue and epilogue.";
    "instrument-function-*" | "fentry-call" | "function-instrument" | "xray-*" => RefusedInDefinition,
        "Firth adds no instrumentation.";
    "coroutine.presplit" => RefusedInDefinition,
        "Firth does not split coroutines. Let clang's passes run, and they become plain functions.";
    "trap-func-name" => Refused, "A trap is always an instruction.";
    "no_caller_saved_registers" | "no_callee_saved_registers" | "cmse_nonsecure_*" | "aarch64_*" | "ptrauth-*"
        | "thunk" => Refused, "It changes the calling convention.";
}

//! Intrinsics, by their names without `llvm.` and without their types.

/// The part of the reader that turns an intrinsic into nodes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Family {
    LifetimeStart,
    LifetimeEnd,
    Memory,
    Machine,
    Query,
    Identity,
    Integer,
    Float,
    Lanes,
    Library,
}

/// An intrinsic's name without `@llvm.` and without the types, such as `.i32` or `.p0`, that follow it.
pub(crate) fn stem(name: &str) -> Option<&str> {
    let name = match name.strip_prefix("@\"llvm.") {
        Some(quoted) => quoted.trim_end_matches('"'),
        None => name.strip_prefix("@llvm.")?,
    };
    let is_type = |part: &[u8]| matches!(part, [b'.', b'i' | b'f' | b'p' | b'v', b'0'..=b'9']);
    Some(&name[..name.as_bytes().windows(3).position(is_type).unwrap_or(name.len())])
}

table! {
    /// The row for an intrinsic. One without a row is passed on.
    fn intrinsic -> Family, listed in INTRINSICS;

    "lifetime.start" => Honoured(Family::LifetimeStart),
        "It is `LifetimeStart` on a `Slot`. A promoted slot becomes `Unknown`.";
    "lifetime.end" => Honoured(Family::LifetimeEnd), "It is `LifetimeEnd` on a `Slot`.";
    "memcpy" | "memcpy.inline" | "memmove" | "memset" | "memset.inline" => Honoured(Family::Memory),
        "It is `CopyMemory` or `FillMemory`. An `.inline` one never becomes a call.";
    "va_start" | "va_copy" | "stacksave" | "stackrestore" | "prefetch" | "trap" | "debugtrap"
        => Honoured(Family::Machine), "It is the operation of that name.";
    "ubsantrap" => Honoured(Family::Machine), "It is `Trap`.";
    "frameaddress" | "returnaddress" => Honoured(Family::Machine),
        "It is the operation of that name. An outer frame is found through the chain of frame pointers.";
    "eh.typeid.for" => Honoured(Family::Machine), "It is `Symbol::CatchId`.";
    "ptrmask" | "load.relative" => Honoured(Family::Machine), "It is arithmetic on addresses.";
    "objectsize" | "is.constant" => Honoured(Family::Query),
        "It is `ObjectSize` or `IsConstant`, which is answered after inlining.";
    "expect" | "expect.with.probability" => Honoured(Family::Query),
        "It gives a `Cond` its probability, or a `Switch` its weights.";
    "allow.ubsan.check" => Honoured(Family::Query), "It is true, so the check is made.";
    "threadlocal.address" | "launder.invariant.group" | "strip.invariant.group" | "annotation" | "ptr.annotation"
        | "arithmetic.fence" | "ssa.copy" => Honoured(Family::Identity), "It is its first operand.";
    "abs" | "ctlz" | "cttz" | "ctpop" | "bswap" | "bitreverse" | "fshl" | "fshr" | "smin" | "smax" | "umin"
        | "umax" | "scmp" | "ucmp" | "sadd.sat" | "uadd.sat" | "ssub.sat" | "usub.sat" | "sshl.sat" | "ushl.sat"
        | "sadd.with.overflow" | "uadd.with.overflow" | "ssub.with.overflow" | "usub.with.overflow"
        | "smul.with.overflow" | "umul.with.overflow" => Honoured(Family::Integer),
        "It is plain operations, made by methods of `Graph` such as `minimum` and `funnel_left`.";
    "fabs" | "copysign" | "minimum" | "maximum" | "minimumnum" | "maximumnum" | "canonicalize" | "is.fpclass"
        | "fptosi.sat" | "fptoui.sat" => Honoured(Family::Float),
        "It is plain operations, with LLVM's results for NaNs and the two zeros.";
    "fmuladd" => Honoured(Family::Float), "It is `FMul` and then `FAdd`.";
    "sqrt" | "floor" | "ceil" | "trunc" | "round" | "rint" | "nearbyint" | "sin" | "cos" | "sincos" | "tan"
        | "asin" | "acos" | "atan" | "atan2" | "sinh" | "cosh" | "tanh" | "exp" | "exp2" | "exp10" | "log" | "log2"
        | "log10" | "pow" | "minnum" | "maxnum" | "fma" => Honoured(Family::Float), "It is `Math`.";
    "vector.reduce.*" | "vector.reverse" | "experimental.vector.reverse" | "experimental.cttz.elts"
        => Honoured(Family::Lanes), "It is `Extract` and scalar operations, from the first lane to the last.";
    "powi" | "ldexp" | "frexp" | "modf" | "roundeven" | "lround" | "llround" | "lrint" | "llrint" | "clear_cache"
        | "thread.pointer" => Honoured(Family::Library),
        "It is a call of the C library or libgcc. Where the target has no function for its types, it is passed on.";

    "dbg.*" => Harmless, "It describes a variable, of which Firth keeps the name.";
    "assume" | "experimental.noalias.scope.decl" | "invariant.start" | "invariant.end" => Harmless,
        "It is a promise.";
    "va_end" | "donothing" | "sideeffect" | "fake.use" | "var.annotation" | "codeview.annotation" | "pseudoprobe"
        => Harmless, "It makes no code.";

    "experimental.constrained.*" | "fptrunc.round" => Refused,
        "Floats always round to nearest, and their exceptions are not ordered.";
    "coro.*" => Refused, "Firth does not split coroutines. Let clang's passes run, and they become plain functions.";
    "eh.*" | "seh.*" | "x86.seh.*" | "callbr.*" | "loop.decrement*" | "experimental.guard"
        | "experimental.deoptimize" | "experimental.widenable.condition" | "icall.branch.funnel" => Refused,
        "It has a meaning for control flow that a call does not have.";
    "addressofreturnaddress" | "sponentry" | "stackaddress" | "get.dynamic.area.offset" | "localaddress"
        | "localescape" | "localrecover" | "stackprotector" | "init.trampoline" | "adjust.trampoline"
        | "read_register" | "read_volatile_register" | "write_register" | "call.preallocated.*" | "swift.*"
        => Refused, "It has a meaning for the frame or the registers that a call does not have.";
    "gcroot" | "gcread" | "gcwrite" | "experimental.gc.*" | "experimental.stackmap" | "experimental.patchpoint*"
        | "memcpy.element.*" | "memmove.element.*" | "memset.element.*" | "objc.*" => Refused,
        "Firth records no state for a managed runtime.";
    "instrprof.*" | "xray.*" | "asan.*" | "hwasan.*" | "allow.sanitize.*" => Refused, "Firth adds no instrumentation.";
    "type.test" | "public.type.test" | "type.checked.load*" | "matrix.*" | "preserve.*" => Refused,
        "Only one of LLVM's passes can turn it into code.";

    "x86.*" | "aarch64.*" | "arm.*" | "masked.*" => PassedOn, "It is kept as a call, as is any that has no row.";
}

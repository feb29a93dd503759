//! Linkage and other keywords, calling conventions, the flags of instructions, and operand bundles.

use firth_irgraph::{Linkage, Visibility};

/// What a word before the type of a function, global or alias says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Keyword {
    Linkage(Linkage),
    Visibility(Visibility),
    DsoLocal,
    UnnamedAddress,
    ThreadLocal,
    ExternallyInitialised,
}

table! {
    /// The row for a word in the header of an entity, or for a type or instruction that is refused.
    fn keyword -> Keyword, listed in KEYWORDS;

    "external" => Honoured(Keyword::Linkage(Linkage::External)), "It is `Linkage::External`.";
    "private" => Honoured(Keyword::Linkage(Linkage::Private)), "It is `Linkage::Private`.";
    "internal" => Honoured(Keyword::Linkage(Linkage::Internal)), "It is `Linkage::Internal`.";
    "weak" | "extern_weak" => Honoured(Keyword::Linkage(Linkage::Weak)), "It is `Linkage::Weak`.";
    "weak_odr" => Honoured(Keyword::Linkage(Linkage::WeakOdr)), "It is `Linkage::WeakOdr`.";
    "linkonce" => Honoured(Keyword::Linkage(Linkage::LinkOnce)), "It is `Linkage::LinkOnce`.";
    "linkonce_odr" => Honoured(Keyword::Linkage(Linkage::LinkOnceOdr)), "It is `Linkage::LinkOnceOdr`.";
    "common" => Honoured(Keyword::Linkage(Linkage::Common)), "It is `Linkage::Common`.";
    "available_externally" => Honoured(Keyword::Linkage(Linkage::AvailableExternally)),
        "It is `Linkage::AvailableExternally`.";
    "hidden" => Honoured(Keyword::Visibility(Visibility::Hidden)), "It is `Visibility::Hidden`.";
    "protected" => Honoured(Keyword::Visibility(Visibility::Protected)), "It is `Visibility::Protected`.";
    "dso_local" => Honoured(Keyword::DsoLocal), "It sets `dso_local`.";
    "unnamed_addr" => Honoured(Keyword::UnnamedAddress), "It sets `unnamed_address`.";
    "thread_local" => Honoured(Keyword::ThreadLocal), "It sets `thread_local`, and `tls_model` if it names one.";
    "externally_initialized" => Honoured(Keyword::ExternallyInitialised), "It sets `externally_initialised`.";

    "default" | "dso_preemptable" => Harmless, "It says what holds anyway.";
    "local_unnamed_addr" => Harmless, "It only allows an optimisation.";
    "no_sanitize_address" | "no_sanitize_hwaddress" | "sanitize_address_dyninit" => Harmless,
        "It only guides a sanitizer.";

    "appending" => Refused, "Only the lists whose names begin with `llvm.` are joined when modules are linked.";
    "dllimport" | "dllexport" => Refused, "It is for Windows.";
    "ifunc" => Refused, "No entity has an address that the loader computes.";
    "exactmatch" | "largest" | "nodeduplicate" | "samesize" => Refused, "The only kind of comdat is `any`.";
    "prefix" | "prologue" => Refused, "A function cannot have data in its code.";
    "gc" => Refused, "Firth knows no garbage collector's strategy.";
    "partition" | "code_model" | "sanitize_memtag" => Refused, "An entity cannot be placed in this way.";
    "addrspace" | "addrspacecast" => Refused, "There is one address space.";
    "bfloat" | "ppc_fp128" | "x86_amx" | "x86_mmx" | "vscale" | "target" => Refused, "Firth has no such type.";
    "token" | "metadata" => Refused, "No node yields a value of this type.";
    "callbr" => Refused, "Inline assembly cannot jump, as `asm goto` does.";
    "unwind" => Refused, "Inline assembly cannot throw.";
    "catchswitch" | "catchpad" | "catchret" | "cleanuppad" | "cleanupret" => Refused,
        "Exceptions are caught by `landingpad`, not by funclets.";
    "ptrauth" => Refused, "A constant address cannot be signed.";
    "uselistorder" | "uselistorder_bb" => Refused, "Write the IR without preserving the order of uses.";
}

/// Which of Firth's conventions one of LLVM's is, and where that holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Calling {
    C,
    /// A callee saves more registers than in C, which a caller that LLVM compiled relies on.
    Cold,
    ArmHardFloat,
    ArmSoftFloat,
    SystemV,
}

table! {
    /// The row for a calling convention.
    fn convention -> Calling, listed in CONVENTIONS;

    "ccc" | "fastcc" => Honoured(Calling::C), "It is `Convention::C`. On Firth's targets LLVM makes no difference.";
    "coldcc" => Honoured(Calling::Cold),
        "It is `Convention::C`. A definition that other modules can call is refused, as they rely on more.";
    "arm_aapcs_vfpcc" => Honoured(Calling::ArmHardFloat), "It is `Convention::C` on ARM32.";
    "arm_aapcscc" => Honoured(Calling::ArmSoftFloat), "It is `Convention::SoftFloat` on ARM32.";
    "x86_64_sysvcc" => Honoured(Calling::SystemV), "It is `Convention::C` on x86-64.";

    "cc" | "tailcc" | "preserve_mostcc" | "preserve_allcc" | "preserve_nonecc" | "anyregcc" | "ghccc"
        | "cxx_fast_tlscc" | "swiftcc" | "swifttailcc" | "arm_apcscc" | "aarch64_vector_pcs"
        | "aarch64_sve_vector_pcs" | "win64cc" | "x86_vectorcallcc" | "x86_regcallcc" | "x86_intrcc" => Refused,
        "It passes or saves other registers than the C convention does.";
}

/// A flag that the reader makes use of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Flag {
    Exact,
    NoSignedWrap,
}

table! {
    /// The row for a flag of an arithmetic operation, a cast, a comparison, a `getelementptr` or a call.
    fn instruction_flag -> Flag, listed in INSTRUCTION_FLAGS;

    "exact" => Honoured(Flag::Exact),
        "A division of up to 64 bits by a positive constant becomes a shift and a product.";
    "nsw" => Honoured(Flag::NoSignedWrap),
        "On a 64-bit target, a subscript that extends such an `add`, `sub` or `mul` of `i32`s is computed from their extensions. Elsewhere the result wraps, which poison allows.";
    "nuw" | "nusw" | "inbounds" | "inrange" | "nneg" | "disjoint" | "samesign" => Harmless,
        "It makes some results poison, and the wrapped result is one that poison allows.";
    "fast" | "nnan" | "ninf" | "nsz" | "arcp" | "contract" | "afn" | "reassoc" => Harmless,
        "It only allows a result other than IEEE 754's.";
}

table! {
    /// The row for the tag of an operand bundle. Any bundle is harmless on `llvm.assume`.
    fn operand_bundle -> (), listed in OPERAND_BUNDLES;

    "deopt" | "gc-transition" | "gc-live" => Refused, "Firth records no state for a managed runtime.";
    "funclet" | "cfguardtarget" | "preallocated" => Refused, "It is for Windows.";
    "kcfi" | "ptrauth" => Refused, "A call cannot check its callee's address.";
    "clang.arc.attachedcall" | "convergencectrl" => Refused, "A call cannot be tied to another operation.";
}

//! Module flags, and the kinds of metadata.

/// What a module flag says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ModuleFlag {
    WcharSize,
    MinEnumSize,
    SemanticInterposition,
}

table! {
    /// The row for an entry of `!llvm.module.flags`.
    fn module_flag -> ModuleFlag, listed in MODULE_FLAGS;

    "wchar_size" => Honoured(ModuleFlag::WcharSize), "It sets `wchar_size`.";
    "min_enum_size" => Honoured(ModuleFlag::MinEnumSize), "It sets `min_enum_size`.";
    "SemanticInterposition" => Honoured(ModuleFlag::SemanticInterposition),
        "Each external definition without `dso_local` is `interposable`, so passes assume nothing of its content.";

    "PIC Level" | "PIE Level" | "Code Model" | "Large Data Threshold" | "RtLibUseGOT" => PassedOn,
        "It says how code finds symbols.";
    "override-stack-alignment" | "SkipRaxSetup" => PassedOn, "It adjusts the calling convention.";
    "cf-protection-branch" | "cf-protection-return" | "branch-target-enforcement" | "sign-return-address*"
        | "branch-protection-pauth-lr" | "guarded-control-stack" | "function_return_thunk_extern"
        | "indirect_branch_cs_prefix" => PassedOn, "The code generator does this hardening, or records it.";

    "frame-pointer" | "uwtable" | "probe-stack" | "stack-probe-size" | "direct-access-external-data" => Harmless,
        "It is a default for what LLVM's passes add. Each entity of the module says the same itself.";
    "Dwarf Version" | "DWARF64" | "Debug Info Version" | "CodeView" | "debug-info-assignment-tracking" => Harmless,
        "It chooses the form of debug information, of which Firth keeps lines and names.";
    "ThinLTO" | "UnifiedLTO" | "EnableSplitLTOUnit" | "LTOPostLink" | "Virtual Function Elim"
        | "StrictVTablePointers*" | "ProfileSummary" | "CSProfileSummary" | "CG Profile" | "openmp"
        | "arm-eabi-fp-*" => Harmless, "It only allows or guides an optimisation.";

    "stack-protector-guard*" => Refused, "The canary is always where the C library keeps it.";
    "kcfi*" | "Cross-DSO CFI" | "CFI Canonical Jump Tables" | "ptrauth-*" | "aarch64-elf-pauthabi-*" => Refused,
        "A call cannot check its callee's address.";
}

/// What a kind of metadata says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum MetadataKind {
    Location,
    AliasTag,
    Weights,
    ModuleFlags,
    Producer,
}

table! {
    /// The row for the kind of an attachment, or for named metadata. One without a row is dropped.
    fn metadata_kind -> MetadataKind, listed in METADATA_KINDS;

    "!dbg" => Honoured(MetadataKind::Location),
        "It is the location of a node or entity. For inlined code, that is the innermost one.";
    "!tbaa" => Honoured(MetadataKind::AliasTag), "It is the `tag` of a load, a store or an atomic operation.";
    "!prof" => Honoured(MetadataKind::Weights),
        "Branch weights are a `Cond`'s probability, or the `weights` of a `Switch`.";
    "!llvm.module.flags" => Honoured(MetadataKind::ModuleFlags), "Each flag has its own row.";
    "!llvm.ident" => Honoured(MetadataKind::Producer), "It tells which front end made the module.";

    "!associated" | "!exclude" | "!absolute_symbol" | "!implicit.ref" | "!pcsections" => Refused,
        "It asks for a section or relocation that an entity cannot describe.";
    "!kcfi_type" | "!func_sanitize" => Refused, "A function cannot have data in its code.";
    "!llvm.linker.options" | "!llvm.dependent-libraries" => Refused,
        "A program cannot carry options for the linker, so give them when you link.";
    "!llvm.gcov" => Refused, "Firth adds no instrumentation.";
}

//! Signatures, and the attributes of parameters, functions and calls.

use firth_irgraph::{
    CallDiagnostic, CallRules, CallSite, Convention, Entity, Extension, FramePointer, Function, Inlining,
    Linkage, MemoryEffect, Mode, Parameter, Signature, StackProtector, Target,
};

use super::text::{commas, quoted, spaced, word_if};
use super::{Module, Result, WriteError};
use crate::tables::attributes::function_attribute;

const ALLOCATION_SIZE: &str = "allocsize";

fn string_attribute(key: impl AsRef<[u8]>, value: impl AsRef<[u8]>) -> String {
    if value.as_ref().is_empty() { quoted(key) } else { format!("{}={}", quoted(key), quoted(value)) }
}

/// The keywords that apply.
fn keywords<const N: usize>(candidates: [(bool, &str); N]) -> Vec<String> {
    candidates.into_iter().filter(|&(applies, _)| applies).map(|(_, keyword)| keyword.into()).collect()
}

impl Module<'_> {
    pub(super) fn result_type(&self, signature: &Signature) -> String {
        signature.result.map_or("void".into(), |result| self.types.of(result.ty))
    }

    /// Such as `i32 (ptr, ...)`.
    pub(super) fn function_type(&self, signature: &Signature) -> String {
        let named = signature.variadic_from.map_or(usize::MAX, |named| named as usize);
        let mut parameters: Vec<String> =
            signature.parameters.iter().take(named).map(|parameter| self.types.of(parameter.ty)).collect();
        parameters.extend(signature.variadic_from.map(|_| "...".into()));
        format!("{} ({})", self.result_type(signature), commas(parameters))
    }

    /// What stands before the type of the result: the calling convention, and the result's attributes.
    pub(super) fn call_prefix(&self, signature: &Signature) -> String {
        let is_soft = signature.convention == Convention::SoftFloat && self.program.target() == Target::Arm32;
        let result = signature.result.map(|result| self.value_attributes(&result).join(" "));
        spaced([word_if(is_soft, "arm_aapcscc"), &result.unwrap_or_default()])
    }

    /// The attributes that a parameter and a result may both have.
    fn value_attributes(&self, parameter: &Parameter) -> Vec<String> {
        let mode = self.program.types().mode(parameter.ty);
        let is_integer = mode.is_some_and(Mode::is_int);
        keywords([
            (is_integer && parameter.extension == Extension::Zero, "zeroext"),
            (is_integer && parameter.extension == Extension::Sign, "signext"),
            (parameter.in_register, "inreg"),
            (parameter.no_alias && mode == Some(Mode::Ptr), "noalias"),
        ])
    }

    /// The type and attributes of each parameter.
    pub(super) fn parameters(&self, signature: &Signature) -> Result<Vec<String>> {
        self.check_passing(signature)?;
        let mut parameters = Vec::new();
        for parameter in &signature.parameters {
            let mut words = vec![self.types.of(parameter.ty)];
            words.extend(self.value_attributes(parameter));
            if parameter.struct_return {
                // The type would promise that so many bytes can be accessed, and has no other effect.
                words.push("sret([0 x i8])".into());
            }
            if let Some((ty, align)) = parameter.by_value {
                words.push(format!("byval({}) align {}", self.types.of_object(ty), align.bytes()));
            }
            words.extend(parameter.stack_align.map(|align| format!("alignstack({})", align.bytes())));
            parameters.push(words.join(" "));
        }
        Ok(parameters)
    }

    /// Refuses the ways of passing arguments that LLVM's verifier rejects.
    fn check_passing(&self, signature: &Signature) -> Result<()> {
        let named = signature.variadic_from.map_or(usize::MAX, |named| named as usize);
        let mut has_result = signature.result.is_some();
        for (position, parameter) in signature.parameters.iter().enumerate() {
            if parameter.by_value.is_some() && (parameter.struct_return || parameter.in_register) {
                return Err(WriteError::new(
                    "LLVM passes a by-value argument neither in a register nor as the address of a result",
                ));
            }
            if !parameter.struct_return {
                continue;
            }
            let is_address = self.program.types().mode(parameter.ty) == Some(Mode::Ptr);
            if has_result || !is_address || position > 1 || position >= named {
                return Err(WriteError::new(
                    "LLVM takes the address of a result only as the first or second named parameter of a \
                     function that has no other result",
                ));
            }
            has_result = true;
        }
        Ok(())
    }

    /// A reference to the group with these attributes, or nothing if there are none.
    fn attribute_group(&mut self, attributes: &[String]) -> String {
        if attributes.is_empty() {
            return String::new();
        }
        format!("#{}", self.attribute_groups.number(attributes.join(" ")))
    }

    pub(super) fn call_attributes(
        &mut self,
        site: &CallSite,
        signature: &Signature,
        callee: Option<Entity>,
    ) -> String {
        let never_inlined = site.rules.contains(CallRules::NO_INLINE);
        // A call's `alwaysinline` would override the callee's `noinline`.
        let may_be_forced =
            !never_inlined && callee.is_none_or(|callee| !self.never_inlined.contains(&callee));
        self.attribute_group(&keywords([
            (site.rules.contains(CallRules::ALWAYS_INLINE) && may_be_forced, "alwaysinline"),
            (site.rules.contains(CallRules::NO_BUILTIN), "nobuiltin"),
            (never_inlined, "noinline"),
            (site.rules.contains(CallRules::NO_MERGE), "nomerge"),
            (signature.no_return, "noreturn"),
            (site.no_unwind, "nounwind"),
            (site.returns_twice, "returns_twice"),
        ]))
    }

    pub(super) fn function_attributes(&mut self, entity: Entity, function: &Function) -> String {
        let signature = self.program.signature(entity);
        let inlining = match function.inlining {
            _ if function.no_optimise || self.never_inlined.contains(&entity) => Inlining::Never,
            asked => asked,
        };
        // To LLVM, throwing writes memory, and the copy of an argument reads it.
        let copies_arguments = signature.parameters.iter().any(|parameter| parameter.by_value.is_some());
        let memory =
            if function.no_unwind && !copies_arguments { function.memory } else { MemoryEffect::Write };
        let mut attributes = keywords([
            (inlining == Inlining::Always, "alwaysinline"),
            (inlining == Inlining::Hint, "inlinehint"),
            (inlining == Inlining::Never, "noinline"),
            (function.cold, "cold"),
            (function.no_builtin || self.is_not_the_librarys(entity), "nobuiltin"),
            (function.no_merge, "nomerge"),
            (signature.no_return, "noreturn"),
            (function.no_unwind, "nounwind"),
            (function.null_is_valid, "null_pointer_is_valid"),
            (function.no_optimise, "optnone"),
            (function.returns_twice, "returns_twice"),
            (function.stack_protector == StackProtector::Buffers, "ssp"),
            (function.stack_protector == StackProtector::Strong, "sspstrong"),
            (function.stack_protector == StackProtector::All, "sspreq"),
            (function.will_return, "willreturn"),
            (memory == MemoryEffect::None, "readnone"),
            (memory == MemoryEffect::Read, "readonly"),
            (function.unwind_table, "uwtable"),
        ]);
        attributes.extend(self.allocation_size(function, signature));
        attributes.extend(string_attributes(function));
        attributes.extend(target_attributes(function, self.program.target()));
        self.attribute_group(&attributes)
    }

    /// LLVM takes even a local or weak `abs` to be the C library's, and folds its calls without a look at its body.
    fn is_not_the_librarys(&self, function: Entity) -> bool {
        let linkage = self.program.entity(function).linkage;
        self.program.is_defined(function)
            && !matches!(linkage, Linkage::External | Linkage::AvailableExternally)
    }

    /// The attribute `allocsize`, if the function has it and it names one or two integer parameters.
    fn allocation_size(&self, function: &Function, signature: &Signature) -> Option<String> {
        let positions = function.target_attribute(ALLOCATION_SIZE)?.to_string();
        let mut factors = Vec::new();
        for position in positions.split(',') {
            let position: usize = position.parse().ok()?;
            let mode = self.program.types().mode(signature.parameters.get(position)?.ty)?;
            if !mode.is_int() || factors.contains(&position) {
                return None;
            }
            factors.push(position);
        }
        (factors.len() <= 2).then(|| format!("{ALLOCATION_SIZE}({})", commas(factors)))
    }
}

/// Those of Firth's own attributes that LLVM spells as strings.
fn string_attributes(function: &Function) -> Vec<String> {
    let mut attributes = Vec::new();
    if function.freestanding {
        attributes.push(string_attribute("no-builtins", ""));
    }
    for name in &function.no_builtins {
        attributes.push(string_attribute([b"no-builtin-", name.as_bytes()].concat(), ""));
    }
    if function.no_tail_calls {
        attributes.push(string_attribute("disable-tail-calls", "true"));
    }
    let frame_pointer = match function.frame_pointer {
        FramePointer::Omit => None,
        FramePointer::Reserved => Some("reserved"),
        FramePointer::NonLeaf => Some("non-leaf"),
        _ => Some("all"),
    };
    attributes.extend(frame_pointer.map(|policy| string_attribute("frame-pointer", policy)));
    if let Some(size) = function.protected_buffer_size {
        attributes.push(string_attribute("stack-protector-buffer-size", size.to_string()));
    }
    match &function.diagnostic {
        Some(CallDiagnostic::Warning(text)) => attributes.push(string_attribute("dontcall-warn", text)),
        Some(CallDiagnostic::Error(text)) => attributes.push(string_attribute("dontcall-error", text)),
        _ => {}
    }
    attributes
}

/// The attributes that Firth only passes on. LLVM has strict alignment as one of the target's features.
fn target_attributes(function: &Function, target: Target) -> Vec<String> {
    const FEATURES: &str = "target-features";
    const STRICT_ALIGN: &[u8] = b"+strict-align";
    let mut attributes = Vec::new();
    for (key, value) in &function.target_attributes {
        let is_keyword = function_attribute(&key.to_string()).is_some();
        let number = value.to_string().parse::<u32>();
        match number {
            _ if key.as_bytes() == ALLOCATION_SIZE.as_bytes() => {}
            Ok(number) if is_keyword => attributes.push(format!("{key}={number}")),
            _ if is_keyword => attributes.push(key.to_string()),
            _ if key.as_bytes() == FEATURES.as_bytes() => {}
            _ => attributes.push(string_attribute(key, value)),
        }
    }
    let given = function.target_attribute(FEATURES).map_or(&[][..], |features| features.as_bytes());
    let mut features: Vec<&[u8]> =
        given.split(|&byte| byte == b',').filter(|feature| !feature.is_empty()).collect();
    if function.strict_align && target != Target::X86_64 && !features.contains(&STRICT_ALIGN) {
        features.push(STRICT_ALIGN);
    }
    if !features.is_empty() {
        attributes.push(string_attribute(FEATURES, features.join(&b',')));
    }
    attributes
}

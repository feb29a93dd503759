//! What attributes do to a function or a global.

use firth_irgraph::{
    CallDiagnostic, Constant, ConstantKind, FramePointer, Function, Global, Inlining, Name, Program,
};
use rustc_hash::FxHashSet;

use crate::syntax::attributes::Attribute;
use crate::syntax::floats::SubnormalOperand;
use crate::syntax::{Parser, Result};
use crate::tables::Treatment;
use crate::tables::attributes::{OfCode, OfFunction, SectionKind};

/// The buffer size that the stack protector assumes if a function names none.
const USUAL_BUFFER_SIZE: u32 = 8;

/// What the attributes of a function say.
#[derive(Default)]
pub(super) struct FunctionAttributes {
    pub(super) function: Function,
    pub(super) no_return: bool,
    /// The section that a pragma asks for.
    pub(super) section: Option<Name>,
    /// The function was compiled with `-ffast-math`.
    is_inexact: bool,
}

impl FunctionAttributes {
    /// Reads the attributes that come next. On a declaration, those that concern a function's code mean nothing.
    pub(super) fn read(p: &mut Parser, is_definition: bool) -> Result<Self> {
        let mut found = Self::default();
        p.attributes(|p, attribute| {
            found.add_promise(attribute);
            if is_definition { found.add_demand(p, attribute) } else { Ok(()) }
        })?;
        if found.function.no_optimise && found.function.inlining != Inlining::Always {
            found.function.inlining = Inlining::Never;
        }
        // Clang 19 and later say nothing of subnormals under `-ffast-math`, and earlier ones mean no more by it.
        if found.is_inexact {
            let kept = &mut found.function.target_attributes;
            kept.retain(|(name, _)| !name.as_bytes().starts_with(b"denormal-fp-math"));
        }
        Ok(found)
    }

    /// Notes an attribute if it matters to callers.
    fn add_promise(&mut self, attribute: &Attribute) {
        let Treatment::Honoured(meaning) = attribute.row.treatment else { return };
        let function = &mut self.function;
        match meaning {
            OfFunction::NoReturn => self.no_return = true,
            OfFunction::NoUnwind => function.no_unwind = true,
            OfFunction::WillReturn => function.will_return = true,
            OfFunction::ReturnsTwice => function.returns_twice = true,
            OfFunction::Cold => function.cold = true,
            OfFunction::Memory(effect) => function.memory = function.memory.min(effect),
            OfFunction::NoMerge => function.no_merge = true,
            OfFunction::NoBuiltin => function.no_builtin = true,
            OfFunction::EagerBinding | OfFunction::AllocationSize => pass_on(function, attribute),
            OfFunction::CallError => {
                function.diagnostic = Some(CallDiagnostic::Error(attribute.value.clone()))
            }
            OfFunction::CallWarning => {
                function.diagnostic.get_or_insert_with(|| CallDiagnostic::Warning(attribute.value.clone()));
            }
            // `inlinehint` gives way to `noinline` and `alwaysinline`.
            OfFunction::Inlining(inlining)
                if matches!(function.inlining, Inlining::Default | Inlining::Hint) =>
            {
                function.inlining = inlining;
            }
            _ => {}
        }
    }

    /// Notes an attribute if it matters to the function's own code.
    fn add_demand(&mut self, p: &Parser, attribute: &Attribute) -> Result<()> {
        match attribute.row.treatment {
            Treatment::RefusedInDefinition if !attribute.is_off() => return Err(attribute.refusal(p)),
            Treatment::PassedOn | Treatment::Honoured(OfFunction::UncheckedBranch) => {
                pass_on(&mut self.function, attribute);
            }
            Treatment::Honoured(OfFunction::Section(SectionKind::Text)) => {
                self.section = Some(attribute.value.clone());
            }
            Treatment::Honoured(OfFunction::FastMath) => self.is_inexact = !attribute.is_off(),
            Treatment::Honoured(OfFunction::Code(demand)) => {
                let unknown_value = || p.refuse(attribute.token, "Firth does not know this value of it.");
                demand_of_code(&mut self.function, demand, attribute).ok_or_else(unknown_value)?;
            }
            _ => {}
        }
        Ok(())
    }
}

/// Gives nothing if the attribute's value is not understood.
fn demand_of_code(function: &mut Function, demand: OfCode, attribute: &Attribute) -> Option<()> {
    let value = attribute.value.as_bytes();
    match demand {
        OfCode::NoOptimise => function.no_optimise = true,
        OfCode::UnwindTable => function.unwind_table = true,
        OfCode::Freestanding => function.freestanding = true,
        OfCode::NoTailCalls => function.no_tail_calls = !attribute.is_off(),
        OfCode::NullIsValid => function.null_is_valid = true,
        OfCode::StackProtector(level) => function.stack_protector = function.stack_protector.max(level),
        OfCode::BarredBuiltin => {
            function.no_builtins.push(attribute.name.as_bytes().strip_prefix(b"no-builtin-")?.into());
        }
        OfCode::ProtectedBufferSize => {
            let size = str::from_utf8(value).ok()?.parse().ok()?;
            function.protected_buffer_size = (size != USUAL_BUFFER_SIZE).then_some(size);
        }
        OfCode::FramePointer => {
            function.frame_pointer = match value {
                b"none" => FramePointer::Omit,
                b"reserved" => FramePointer::Reserved,
                b"non-leaf" | b"non-leaf-no-reserve" => FramePointer::NonLeaf,
                b"all" => FramePointer::All,
                _ => return None,
            };
        }
        OfCode::Subnormals => {
            SubnormalOperand::of_modes(value)?;
            pass_on(function, attribute);
        }
        OfCode::TargetFeatures => {
            // Each feature follows a `+` or a `-`, and the last mention counts.
            let last_mention = memchr::memmem::find_iter(value, b"strict-align").last();
            function.strict_align = last_mention.is_some_and(|start| value[..start].ends_with(b"+"));
            pass_on(function, attribute);
        }
    }
    Some(())
}

/// Keeps an attribute for the code generator, in the place of any earlier one of its name.
fn pass_on(function: &mut Function, attribute: &Attribute) {
    let kept = &mut function.target_attributes;
    match kept.binary_search_by(|(name, _)| name.cmp(&attribute.name)) {
        Ok(position) => kept[position].1 = attribute.value.clone(),
        Err(position) => kept.insert(position, (attribute.name.clone(), attribute.value.clone())),
    }
}

/// Reads the attributes of a global, and returns the section that `#pragma clang section` has for one of its kind.
pub(super) fn pragma_section(p: &mut Parser, global: &Global) -> Result<Option<Name>> {
    let mut section = None;
    p.attributes(|p, attribute| {
        let Treatment::Honoured(OfFunction::Section(kind)) = attribute.row.treatment else {
            return Err(p.blame(attribute.token, "is not supported on a global"));
        };
        if section_kind(&p.scope.program, global) == Some(kind) {
            section = Some(attribute.value.clone());
        }
        Ok(())
    })?;
    Ok(section)
}

/// The pragma does not place thread-locals.
fn section_kind(program: &Program, global: &Global) -> Option<SectionKind> {
    let value = global.initialiser.filter(|_| !global.thread_local)?;
    let constants = program.constants();
    let is_position_independent = program.target_flag("PIC Level") != 0;
    Some(match global.read_only {
        true if is_position_independent && holds_address(program, value) => SectionKind::Relocated,
        true => SectionKind::ReadOnly,
        false if constants.is_zero(value) || *constants.kind(value) == ConstantKind::Undef => {
            SectionKind::Zeros
        }
        false => SectionKind::Data,
    })
}

fn holds_address(program: &Program, root: Constant) -> bool {
    let (mut pending, mut seen) = (vec![root], FxHashSet::default());
    while let Some(constant) = pending.pop() {
        let kind = program.constants().kind(constant);
        if matches!(kind, ConstantKind::Symbol(_)) {
            return true;
        }
        pending.extend(kind.parts().iter().filter(|&&part| seen.insert(part)));
    }
    false
}

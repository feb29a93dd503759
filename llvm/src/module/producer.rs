//! The front end that made a module, and the habits of clang that the reader allows for.

use firth_irgraph::{EntityKind, Function, Inlining, Name, Program};

use super::metadata::Metadata;
use super::outline::NamedMetadata;
use super::{Definition, Module};
use crate::Options;
use crate::tables::Treatment;
use crate::tables::metadata::{MetadataKind, metadata_kind};

/// The first release of clang that asks for branch protection on each function, and not only by module flags.
const PROTECTS_BY_FUNCTION: u32 = 19;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Producer {
    Clang { major_version: u32 },
    Rustc,
    Other,
}

impl Producer {
    /// The front end that `!llvm.ident` names first.
    pub(super) fn of(text: &str, metadata: &Metadata, lists: &[NamedMetadata]) -> Self {
        let identity = lists.iter().find_map(|list| {
            let kind = metadata_kind(list.name.text(text))?.treatment;
            if kind != Treatment::Honoured(MetadataKind::Producer) {
                return None;
            }
            let node = metadata.resolve(*metadata.entries(list).first()?).ok()?;
            Some(metadata.operands(node).first()?.text(text))
        });
        let identity = identity.unwrap_or_default();
        let major_version = identity.split_once("clang version ").and_then(|(_, version)| {
            let (major, _) = version.split_once('.')?;
            major.parse().ok()
        });
        match major_version {
            Some(major_version) => Self::Clang { major_version },
            None if identity.contains("rustc version") => Self::Rustc,
            None => Self::Other,
        }
    }
}

impl Module<'_> {
    /// Changes the attributes of the definitions to what this front end means by them.
    pub(super) fn allow_for(&mut self, producer: Producer, definitions: &[Definition], options: &Options) {
        let Producer::Clang { major_version } = producer else { return };
        let only_marks_level = !options.honour_optnone && self.was_made_at_o0(definitions);
        let program = &mut self.scope.program;
        let protection = (major_version < PROTECTS_BY_FUNCTION).then(|| branch_protection(program));
        for definition in definitions {
            let EntityKind::Function(function) = &mut program.entity_mut(definition.function).kind else {
                continue;
            };
            if only_marks_level && function.no_optimise {
                function.no_optimise = false;
                function.inlining = Inlining::Default;
            }
            if let Some(protection) = &protection {
                protect_branches(function, protection);
            }
        }
    }

    /// At `-O0`, clang marks every function `optnone noinline` that is not always inlined, and it writes nothing
    /// that only an optimiser would read.
    fn was_made_at_o0(&self, definitions: &[Definition]) -> bool {
        let program = &self.scope.program;
        let mut functions = definitions.iter().filter_map(|it| program.entity(it.function).as_function());
        program.alias_types.tags().is_empty()
            && !self.marks_lifetimes
            && functions.all(|function| matches!(function.inlining, Inlining::Never | Inlining::Always))
    }
}

/// The attributes that say for one function what the module flags of `-mbranch-protection` say for all.
fn branch_protection(program: &Program) -> Vec<(Name, Name)> {
    let is_set = |flag: &str| program.target_flag(flag) != 0;
    let mut attributes = Vec::new();
    if is_set("branch-target-enforcement") {
        attributes.push(("branch-target-enforcement", "true"));
    }
    if is_set("sign-return-address") {
        let functions = if is_set("sign-return-address-all") { "all" } else { "non-leaf" };
        let key = if is_set("sign-return-address-with-bkey") { "b_key" } else { "a_key" };
        attributes.extend([("sign-return-address", functions), ("sign-return-address-key", key)]);
    }
    attributes.into_iter().map(|(name, value)| (name.into(), value.into())).collect()
}

/// Gives a function the module's branch protection, except where it asks for its own.
fn protect_branches(function: &mut Function, defaults: &[(Name, Name)]) {
    let attributes = &mut function.target_attributes;
    for default in defaults {
        if let Err(position) = attributes.binary_search_by(|(name, _)| name.cmp(&default.0)) {
            attributes.insert(position, default.clone());
        }
    }
    // Later releases of LLVM take this attribute to be on whatever its value is.
    attributes.retain(|(name, value)| {
        name.as_bytes() != b"branch-target-enforcement" || value.as_bytes() != b"false"
    });
}

//! The types of linked modules. Named types are one if they agree in name and structure, and an opaque one
//! becomes the first definition of its name.

use rustc_hash::FxHashMap;

use super::{LinkError, Module, files};
use crate::program::merge::{Merger, Shift, identities};
use crate::{DataLayout, Type, TypeKind, Types};

/// The types of all modules, and where each module's stand among them.
pub(super) fn merge(modules: &[Module], data_layout: DataLayout) -> Result<(Types, Vec<Shift>), LinkError> {
    let mut merger = Merger::default();
    let shifts: Vec<Shift> = modules.iter().map(|module| merger.append(module.program.types())).collect();
    for (opaque, definition) in completions(&merger) {
        merger.refine(opaque, definition)?;
    }
    let types = merger.finish(data_layout)?;
    check_classes(modules, &shifts, &types).map(|()| (types, shifts))
}

/// Two classes of one name would give objects of one class different tags.
fn check_classes(modules: &[Module], shifts: &[Shift], merged: &Types) -> Result<(), LinkError> {
    let mut first = FxHashMap::default();
    for (position, (module, shift)) in modules.iter().zip(shifts).enumerate() {
        let types = module.program.types();
        for (class, identity) in identities(types).filter(|&(ty, _)| types.class(ty).is_some()) {
            let class = merged.resolve(shift.apply(class));
            let (earlier, known) = *first.entry(identity.clone()).or_insert((position, class));
            if known != class {
                let files = files(modules, [earlier, position]);
                return Err(LinkError::ClassDiffers { name: identity.0, files });
            }
        }
    }
    Ok(())
}

/// Each opaque type that another module defines, with that definition.
fn completions(merger: &Merger) -> Vec<(Type, Type)> {
    let (opaque, defined): (Vec<_>, Vec<_>) =
        merger.named().partition(|(.., kind)| **kind == TypeKind::Opaque);
    let first: FxHashMap<_, Type> =
        defined.into_iter().rev().map(|(ty, identity, _)| (identity, ty)).collect();
    opaque.into_iter().filter_map(|(ty, identity, _)| Some((ty, *first.get(identity)?))).collect()
}

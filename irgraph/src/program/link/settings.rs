//! What holds for a whole module, and so must agree between those that are linked.

use super::{LinkError, Module, files};
use crate::{DataLayout, Name, Program};

/// An empty program with the settings of all the modules, of which there is at least one.
pub(super) fn combine(modules: &[Module]) -> Result<Program, LinkError> {
    let target = modules[0].program.target();
    if let Some(other) = modules.iter().position(|module| module.program.target() != target) {
        let targets = [target, modules[other].program.target()];
        return Err(LinkError::Target { files: files(modules, [0, other]), targets });
    }
    let mut linked = Program::with_layout(target, common_layout(modules)?);
    linked.wchar_size = common_size(modules, "`wchar_t`", |program| program.wchar_size)?;
    linked.min_enum_size = common_size(modules, "the smallest enum", |program| program.min_enum_size)?;
    linked.target_flags = common_flags(modules);
    Ok(linked)
}

/// A layout under which no module's types change. Versions of clang differ only in rare types.
fn common_layout(modules: &[Module]) -> Result<DataLayout, LinkError> {
    let first_to_object = |layout: DataLayout| {
        modules.iter().position(|module| {
            module.program.data_layout() != layout && !module.program.types().agrees_with(layout)
        })
    };
    let first_layout = modules[0].program.data_layout();
    let Some(objector) = first_to_object(first_layout) else { return Ok(first_layout) };
    let other_layout = modules[objector].program.data_layout();
    match first_to_object(other_layout) {
        None => Ok(other_layout),
        Some(second) => {
            let positions = [second.min(objector), second.max(objector)];
            Err(LinkError::DataLayout { files: files(modules, positions) })
        }
    }
}

/// The size on which all modules agree that give one.
fn common_size(
    modules: &[Module],
    what: &'static str,
    size_in: impl Fn(&Program) -> Option<u8>,
) -> Result<Option<u8>, LinkError> {
    let positions = modules.iter().enumerate();
    let mut given = positions.filter_map(|(position, module)| Some((position, size_in(&module.program)?)));
    let Some((first, size)) = given.next() else { return Ok(None) };
    match given.find(|&(_, other_size)| other_size != size) {
        Some((other, other_size)) => Err(LinkError::TypeSize {
            what,
            files: files(modules, [first, other]),
            sizes: [size, other_size],
        }),
        None => Ok(Some(size)),
    }
}

/// Each flag at the lowest level that a module has, unless that is 0.
fn common_flags(modules: &[Module]) -> Vec<(Name, u32)> {
    let mut flags = modules[0].program.target_flags.clone();
    for (name, level) in &mut flags {
        *level = modules.iter().map(|module| module.program.target_flag(&name)).fold(*level, u32::min);
    }
    flags.retain(|&(_, level)| level != 0);
    flags
}

//! Users' operations need no linking, since each node carries its definition. But a name must mean one thing.

use rustc_hash::FxHashMap;

use super::{LinkError, Module, files};
use crate::CustomOp;

pub(super) fn check(modules: &[Module]) -> Result<(), LinkError> {
    let mut first_uses: FxHashMap<String, (usize, CustomOp)> = FxHashMap::default();
    for (position, module) in modules.iter().enumerate() {
        for operation in module.program.custom_operations() {
            let name = operation.name().to_owned();
            let (first, known) = first_uses.entry(name.clone()).or_insert((position, operation.clone()));
            if *known != operation {
                return Err(LinkError::OperationDiffers { name, files: files(modules, [*first, position]) });
            }
        }
    }
    Ok(())
}

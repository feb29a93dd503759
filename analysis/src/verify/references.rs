//! The checks on the signatures, entities and types that nodes and constants name.

use firth_irgraph::{Declarations, Entity, EntityKind, Mode, Signature, Symbol, Type};

use super::Check;
use super::classes::check_class;
use super::shapes::check_size;

/// Checks that a function of this signature can be defined and called.
pub(super) fn check_signature(declarations: &Declarations, signature: &Signature) -> Check {
    let types = declarations.types();
    for parameter in signature.parameters.iter().chain(&signature.result) {
        let mode = types.mode(parameter.ty).ok_or("parameters and results must have types with a size")?;
        check_size(declarations, mode)?;
        if let Some((ty, _)) = parameter.by_value {
            ensure!(
                mode == Mode::Ptr && types.layout(ty).is_some(),
                "a by-value parameter must be the address of a type with a size"
            );
        }
    }
    ensure!(
        signature.variadic_from.is_none_or(|named| named as usize <= signature.parameters.len()),
        "the signature names more parameters than it has"
    );
    Ok(())
}

/// What the entity is, unless it has been removed.
pub(super) fn kind_of(declarations: &Declarations, entity: Entity) -> Result<&EntityKind, String> {
    ensure!(declarations.has_entity(entity), "it refers to an entity that has been removed");
    Ok(&declarations.entity(entity).kind)
}

pub(super) fn check_function(declarations: &Declarations, entity: Entity) -> Check {
    let is_function = matches!(kind_of(declarations, entity)?, EntityKind::Function(_));
    ensure!(is_function, "{:?} must be a function", declarations.name(entity));
    Ok(())
}

pub(super) fn check_addressable(declarations: &Declarations, entity: Entity) -> Check {
    let noun = match kind_of(declarations, entity)? {
        EntityKind::Field(..) => "field",
        EntityKind::Method(_) => "method",
        _ => return Ok(()),
    };
    Err(format!("the {noun} {:?} has no address of its own", declarations.name(entity)))
}

pub(super) fn check_field(declarations: &Declarations, entity: Entity) -> Check {
    let is_field = matches!(*kind_of(declarations, entity)?,
        EntityKind::Field(owner, index) if declarations.types().element(owner, index.into()).is_some());
    ensure!(is_field, "{:?} must be a field of a type with a size", declarations.name(entity));
    Ok(())
}

pub(super) fn check_sized(declarations: &Declarations, ty: Type) -> Check {
    ensure!(declarations.types().layout(ty).is_some(), "its type must have a size");
    Ok(())
}

/// Checks what a symbol refers to, and that it can have this mode.
pub(super) fn check_symbol(declarations: &Declarations, symbol: Symbol, mode: Mode) -> Check {
    match symbol {
        Symbol::Address(entity) | Symbol::CatchId(Some(entity)) => check_addressable(declarations, entity)?,
        Symbol::Label(function, _) => check_function(declarations, function)?,
        Symbol::Size(ty) | Symbol::Align(ty) => check_sized(declarations, ty)?,
        Symbol::Offset(field) => check_field(declarations, field)?,
        Symbol::Tag(class) => check_class(declarations, class)?,
        _ => {}
    }
    let (fits, wanted) = match symbol {
        Symbol::Address(_) | Symbol::Label(..) | Symbol::Tag(_) => (mode == Mode::Ptr, "ptr"),
        Symbol::CatchId(_) => (mode == Mode::I32, "i32"),
        _ => (mode.is_int(), "an integer"),
    };
    ensure!(fits, "this symbol is {wanted}, not {mode}");
    Ok(())
}

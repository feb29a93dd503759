//! The checks on methods, and on the operations that name classes.

use firth_irgraph::{Declarations, Entity, EntityKind, Method, Node, Op, Storage, Type};

use super::references::{check_function, kind_of};
use super::{Check, Verifier};

fn method_of(declarations: &Declarations, entity: Entity) -> Result<&Method, String> {
    match kind_of(declarations, entity)? {
        EntityKind::Method(method) => Ok(method),
        _ => Err(format!("{:?} must be a method", declarations.name(entity))),
    }
}

pub(super) fn check_class(declarations: &Declarations, ty: Type) -> Check {
    ensure!(declarations.types().class(ty).is_some(), "it must name a class or an interface");
    Ok(())
}

/// Overriding leads only to proper supertypes, and so has no cycle.
pub(super) fn check_method(declarations: &Declarations, ty: Type, method: &Method) -> Check {
    let types = declarations.types();
    ensure!(types.signature(ty).is_some(), "a method must have a function type");
    ensure!(types.class(method.owner).is_some(), "its owner must be a class or an interface");
    if let Some(function) = method.implementation {
        check_function(declarations, function)?;
    }
    for &overridden in &method.overrides {
        let owner = method_of(declarations, overridden)?.owner;
        let name = declarations.name(overridden);
        ensure!(
            owner != method.owner && types.is_subtype(method.owner, owner),
            "it overrides {name:?}, which is no method of a supertype"
        );
    }
    let modes = |ty| {
        let signature = types.signature(ty)?;
        let parameters: Vec<_> =
            signature.parameters.iter().map(|parameter| types.mode(parameter.ty)).collect();
        Some((parameters, signature.result.map(|result| types.mode(result.ty)), signature.variadic_from))
    };
    for &other in method.overrides.iter().chain(&method.implementation) {
        ensure!(
            modes(declarations.entity(other).ty) == modes(ty),
            "its parameters and result must have the modes of those of {:?}",
            declarations.name(other)
        );
    }
    Ok(())
}

impl Verifier<'_> {
    pub(super) fn check_class_operation(self, node: Node) -> Check {
        match *self.graph.op(node) {
            Op::SelMethod(method) => method_of(self.declarations, method).map(drop),
            Op::InstOf(class) | Op::Cast(class) => check_class(self.declarations, class),
            Op::Alloc(storage) => self.check_new_object(node, storage),
            _ => Ok(()),
        }
    }

    fn check_new_object(self, alloc: Node, storage: Storage) -> Check {
        let Some(class) = self.declarations.types().class(storage.ty) else { return Ok(()) };
        ensure!(!class.is_interface(), "an interface has no objects of its own");
        let [_memory, count] = self.graph.operands(alloc);
        let count = self.graph.as_i64(count);
        ensure!(count == Some(1), "it makes an object of a class, so its count must be the constant 1");
        Ok(())
    }
}

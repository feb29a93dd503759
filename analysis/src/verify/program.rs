//! The checks on a program's entities and constants.

use firth_irgraph::{
    Constant, ConstantKind, Declarations, Entity, EntityKind, Graph, Linkage, Mode, Node, Op, Program,
    Symbol, Type, TypeKind,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::classes::check_method;
use super::references::{check_addressable, check_function, check_symbol};
use super::{Check, Verifier};

pub(super) fn check(program: &Program) -> Result<(), (Entity, String)> {
    let mut checked = FxHashSet::default();
    for entity in program.entities() {
        check_entity(program, entity, &mut checked).map_err(|rule| (entity, rule))?;
    }
    for hook in program.constructors.iter().chain(&program.destructors) {
        check_function(program, hook.function)
            .map_err(|rule| (hook.function, format!("as a constructor or destructor, {rule}")))?;
        if let Some(key) = hook.key {
            check_addressable(program, key).map_err(|rule| (hook.function, format!("as its key, {rule}")))?;
        }
    }
    check_aliases(program)
}

fn check_entity(program: &Program, entity: Entity, checked: &mut FxHashSet<Constant>) -> Check {
    let (data, types) = (program.entity(entity), program.types());
    match &data.kind {
        EntityKind::Function(function) => {
            ensure!(types.signature(data.ty).is_some(), "a function must have a function type");
            if let Some(routine) = function.personality {
                check_function(program, routine)?;
            }
        }
        EntityKind::Global(global) => {
            ensure!(types.signature(data.ty).is_none(), "a global cannot have a function type");
            if let Some(initialiser) = global.initialiser {
                ensure!(has_type(program, initialiser, data.ty), "its initialiser is of another type");
                check_constants(program, entity, initialiser, checked)?;
            }
        }
        EntityKind::Alias(target) => {
            ensure!(has_type(program, *target, types.pointer()), "an alias must stand for an address");
            check_constants(program, entity, *target, checked)?;
        }
        EntityKind::Field(owner, index) => {
            let fields = match types.kind(*owner) {
                TypeKind::Struct(fields) | TypeKind::PackedStruct(fields) | TypeKind::Union(fields) => {
                    &fields[..]
                }
                kind @ TypeKind::Class(_) if *index > 0 => kind.parts(),
                _ => &[],
            };
            ensure!(
                fields.get(*index as usize) == Some(&data.ty),
                "its owner has no field {index} of its type"
            );
        }
        EntityKind::Method(method) => check_method(program, data.ty, method)?,
        _ => {}
    }
    let is_variable = data.as_global().is_some();
    ensure!(data.linkage != Linkage::Common || is_variable, "only a global can have common linkage");
    Ok(())
}

/// Whether the constant can stand where the type is wanted. What a pointer points to makes no difference.
fn has_type(declarations: &Declarations, constant: Constant, ty: Type) -> bool {
    let types = declarations.types();
    types.mode(declarations.constants().ty(constant)) == types.mode(ty)
}

fn check_constants(
    program: &Program,
    owner: Entity,
    root: Constant,
    checked: &mut FxHashSet<Constant>,
) -> Check {
    let mut pending = vec![root];
    while let Some(constant) = pending.pop() {
        if checked.insert(constant) {
            check_constant(program, owner, constant)
                .map_err(|rule| format!("a constant is malformed: {rule}"))?;
            pending.extend(program.constants().kind(constant).parts());
        }
    }
    Ok(())
}

fn mode_of(declarations: &Declarations, constant: Constant) -> Result<Mode, String> {
    Ok(declarations.types().mode(declarations.constants().ty(constant)).ok_or("its type must have a size")?)
}

fn check_constant(program: &Program, owner: Entity, constant: Constant) -> Check {
    let (types, ty, mode) = (program.types(), program.constants().ty(constant), mode_of(program, constant)?);
    let is_union = matches!(types.kind(ty), TypeKind::Union(_));
    let fits =
        |index, part| types.element(ty, index).is_some_and(|(wanted, _)| has_type(program, part, wanted));
    match program.constants().kind(constant) {
        ConstantKind::Scalar(value) => {
            ensure!(value.mode() == mode, "its value is {}, not {mode}", value.mode());
        }
        ConstantKind::Zero => {
            ensure!(!mode.is_scalar(), "only an aggregate or a vector can be Zero, not {mode}");
        }
        ConstantKind::Bytes(bytes) => {
            let wanted = TypeKind::Array(types.int(8), bytes.len() as u64);
            ensure!(*types.kind(ty) == wanted, "its type must be an array of {} i8", bytes.len());
        }
        ConstantKind::Elements(parts) => {
            ensure!(!mode.is_scalar() && !is_union, "only an array, a vector or a struct has elements");
            let (count, wanted) = (parts.len() as u64, types.element_count(ty));
            ensure!(count == wanted, "its number of elements must be {wanted}, not {count}");
            for (index, &part) in (0..).zip(parts) {
                ensure!(fits(index, part), "element {index} is of another type");
            }
        }
        &ConstantKind::Member(index, member) => {
            ensure!(
                is_union && fits(index.into(), member),
                "its type is no union with such a member {index}"
            );
        }
        ConstantKind::Symbol(symbol) => check_symbol(program, *symbol, mode)?,
        ConstantKind::Expression(op, operands) => check_expression(program, owner, op, mode, operands)?,
        _ => {}
    }
    Ok(())
}

/// Holds an expression to the rules for nodes, in a graph made for the purpose.
fn check_expression(program: &Program, owner: Entity, op: &Op, mode: Mode, operands: &[Constant]) -> Check {
    let is_constant = op.opcode().is_floating()
        && !matches!(
            op,
            Op::FrameAddress
                | Op::ReturnAddress
                | Op::Freeze
                | Op::IsConstant
                | Op::ObjectSize(_)
                | Op::Custom(_)
        );
    ensure!(is_constant, "{} is not a constant operation", op.opcode());
    let mut graph = Graph::new(owner);
    let inputs = operands.iter().map(|&operand| Ok(graph.unknown(mode_of(program, operand)?)));
    let inputs = inputs.collect::<Result<Vec<Node>, String>>()?;
    let node = graph.new_node(op.clone(), mode, None, &inputs);
    let verifier = Verifier { declarations: program, graph: &graph };
    verifier.check_node(node).map_err(|rule| format!("in {}, {rule}", op.opcode()))
}

/// The entity whose address an alias is based on.
fn aliased(program: &Program, alias: Entity) -> Option<Entity> {
    let EntityKind::Alias(mut constant) = program.entity(alias).kind else { return None };
    loop {
        match program.constants().kind(constant) {
            ConstantKind::Symbol(Symbol::Address(entity)) => return Some(*entity),
            ConstantKind::Expression(_, operands) => constant = *operands.first()?,
            _ => return None,
        }
    }
}

/// Checks that no chain of aliases is a cycle. A walk stops where it meets an earlier one, so the time is linear.
fn check_aliases(program: &Program) -> Result<(), (Entity, String)> {
    let mut first_reached_from = FxHashMap::default();
    for origin in program.entities().filter(|&entity| aliased(program, entity).is_some()) {
        for entity in std::iter::successors(Some(origin), |&alias| aliased(program, alias)) {
            match first_reached_from.insert(entity, origin) {
                Some(earlier) if earlier == origin => {
                    return Err((entity, "the alias stands for itself".into()));
                }
                Some(_) => break,
                None => {}
            }
        }
    }
    Ok(())
}

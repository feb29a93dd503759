//! What a caller's attributes must become when it takes in another function's code.
//!
//! An attribute that restrains the compiler must go on holding for the copied code, so the caller takes it over.
//!
//! | The callee has | The caller |
//! |---|---|
//! | `freestanding`, `no_builtins`, `null_is_valid`, `strict_align` | Gets it too |
//! | A stronger `stack_protector` | Gets it, unless it has none, which its author may depend on |
//! | A personality routine that it uses | Gets it, if that also serves the caller's own clauses |
//! | A target feature that the caller lacks | Is declined, as the caller may run where the feature is absent |
//! | `no_tail_calls` | Stays as it is: each copied call gets the rule `NO_TAIL` |
//! | `no_alias` parameters | Stays as it is: the promise ends with the callee's `Start` |

use firth_irgraph::{Clause, Declarations, Entity, Function, Graph, Name, Opcode, StackProtector};

use super::{Callee, Declined};
use crate::toolkit::attributes::attributes_of;

/// The personality routine of C with `-fexceptions`. It only runs cleanups.
const C_PERSONALITY: &[u8] = b"__gcc_personality_v0";
/// That of C++. It reads the same tables, and runs cleanups in the same way.
const CXX_PERSONALITY: &[u8] = b"__gxx_personality_v0";
/// What `protected_buffer_size` stands for when it is not given.
const DEFAULT_PROTECTED_BUFFER_SIZE: u32 = 8;
/// The target attributes that change what a function's code does or guards against.
const MUST_BE_EQUAL: [&str; 11] = [
    "target-cpu",
    "use-soft-float",
    "denormal-fp-math",
    "sign-return-address",
    "branch-target-enforcement",
    "zero-call-used-regs",
    "stack-probe-size",
    "shadowcallstack",
    "safestack",
    "speculative_load_hardening",
    "no-jump-tables",
];
/// The target attributes that guard or restrain a function's code, and that a caller takes over with that code.
const INHERITED: [&str; 5] =
    ["probe-stack", "safestack", "speculative_load_hardening", "no-jump-tables", "noimplicitfloat"];

/// Whether two functions are compiled in the same way, so that inlining the callee neither restrains the rest of the
/// caller nor takes a protection from the callee. Only a call that must be inlined is inlined otherwise.
pub(super) fn are_compiled_alike(caller: &Function, callee: &Function) -> bool {
    let is_protected = |function: &Function| function.stack_protector != StackProtector::Off;
    let has_same_target = caller.target_attributes == callee.target_attributes
        || MUST_BE_EQUAL.iter().all(|name| caller.target_attribute(name) == callee.target_attribute(name));
    has_same_target && !adds_restraints(caller, callee) && is_protected(caller) == is_protected(callee)
}

fn adds_restraints(caller: &Function, callee: &Function) -> bool {
    (callee.freestanding && !caller.freestanding)
        || callee.no_builtins.iter().any(|name| caller.allows_builtin(name.as_bytes()))
        || (callee.null_is_valid && !caller.null_is_valid)
        || (callee.strict_align && !caller.strict_align)
}

/// The attributes that the caller needs in order to hold the callee's code, unless those that it has will do.
pub(super) fn merge(
    declarations: &Declarations,
    graph: &Graph,
    caller: &Function,
    callee: &Callee,
) -> Result<Option<Function>, Declined> {
    let personality = common_personality(declarations, graph, caller, callee)?;
    let callee = attributes_of(declarations, callee.graph);
    let needs_no_change = personality == caller.personality
        && !adds_restraints(caller, callee)
        && callee.stack_protector == caller.stack_protector
        && callee.protected_buffer_size == caller.protected_buffer_size
        && callee.target_attributes == caller.target_attributes;
    if needs_no_change {
        return Ok(None);
    }
    check_features(caller, callee)?;

    let mut merged = caller.clone();
    merged.personality = personality;
    merged.freestanding |= callee.freestanding;
    for name in &callee.no_builtins {
        if merged.allows_builtin(name.as_bytes()) {
            merged.no_builtins.push(name.clone());
        }
    }
    merged.null_is_valid |= callee.null_is_valid;
    merged.strict_align |= callee.strict_align;
    merge_stack_protectors(&mut merged, callee);
    merge_target_attributes(&mut merged, callee);
    Ok((merged != *caller).then_some(merged))
}

fn merge_stack_protectors(caller: &mut Function, callee: &Function) {
    if caller.stack_protector == StackProtector::Off || callee.stack_protector == StackProtector::Off {
        return;
    }
    caller.stack_protector = caller.stack_protector.max(callee.stack_protector);
    if protected_buffer_size(callee) < protected_buffer_size(caller) {
        caller.protected_buffer_size = callee.protected_buffer_size;
    }
}

fn protected_buffer_size(function: &Function) -> u32 {
    function.protected_buffer_size.unwrap_or(DEFAULT_PROTECTED_BUFFER_SIZE)
}

fn merge_target_attributes(caller: &mut Function, callee: &Function) {
    for name in INHERITED {
        if let Some(value) = callee.target_attribute(name)
            && caller.target_attribute(name).is_none()
        {
            set_target_attribute(caller, name, value);
        }
    }
}

fn set_target_attribute(function: &mut Function, name: &str, value: &Name) {
    let attributes = &mut function.target_attributes;
    match attributes.binary_search_by(|(key, _)| key.as_bytes().cmp(name.as_bytes())) {
        Ok(position) => attributes[position].1 = value.clone(),
        Err(position) => attributes.insert(position, (name.into(), value.clone())),
    }
}

/// The features that a function's `target-features` turn on. It is a list such as `+one,-other`.
fn features(function: &Function) -> impl Iterator<Item = &[u8]> {
    let list = function.target_attribute("target-features").map_or(&[][..], Name::as_bytes);
    list.split(|&byte| byte == b',').filter_map(|feature| feature.strip_prefix(b"+"))
}

fn check_features(caller: &Function, callee: &Function) -> Result<(), Declined> {
    match features(callee).find(|&needed| features(caller).all(|present| present != needed)) {
        Some(missing) => Err(Declined::LacksFeature(String::from_utf8_lossy(missing).into_owned())),
        None => Ok(()),
    }
}

/// A personality routine that serves the code of both functions.
fn common_personality(
    declarations: &Declarations,
    graph: &Graph,
    caller: &Function,
    callee: &Callee,
) -> Result<Option<Entity>, Declined> {
    // Lowering gives a function that catches a `Raise` the routine of C++.
    let has_other_routine =
        caller.personality.is_some_and(|own| declarations.name(own).as_bytes() != CXX_PERSONALITY);
    if callee.contents.catches_raise && has_other_routine {
        return Err(Declined::MixedExceptions);
    }
    let is_used = callee.contents.has_clauses || callee.contents.resumes;
    let needed = attributes_of(declarations, callee.graph).personality.filter(|_| is_used);
    let (Some(own), Some(needed)) = (caller.personality, needed) else {
        return Ok(caller.personality.or(needed));
    };
    if own == needed {
        return Ok(Some(own));
    }
    match (declarations.name(own).as_bytes(), declarations.name(needed).as_bytes()) {
        (CXX_PERSONALITY, C_PERSONALITY) if only_cleans_up(callee.graph) => Ok(Some(own)),
        (C_PERSONALITY, CXX_PERSONALITY) if only_cleans_up(graph) => Ok(Some(needed)),
        _ if !uses_its_personality(graph) => Ok(Some(needed)),
        _ => Err(Declined::OtherPersonality {
            callee: declarations.name(needed).clone(),
            caller: declarations.name(own).clone(),
        }),
    }
}

fn all_clauses(graph: &Graph) -> impl Iterator<Item = &Clause> {
    graph.nodes_of([Opcode::Call]).filter_map(|call| graph.call_site(call)?.clauses.as_deref()).flatten()
}

fn only_cleans_up(graph: &Graph) -> bool {
    all_clauses(graph).all(|clause| *clause == Clause::Cleanup)
}

fn uses_its_personality(graph: &Graph) -> bool {
    graph.nodes_of([Opcode::Resume]).next().is_some()
        || graph.nodes_of([Opcode::Call]).any(|call| graph.has_exception_edge(call))
}

//! Making sure that only one module depends on the whole of a class hierarchy.
//!
//! Class numbers, method slots and devirtualised calls are right only for the classes that the program declares. So
//! a module that relies on any of them *claims* the hierarchy: it defines the symbol `firth.classes.ROOT` for each
//! class or interface at its top. Two modules that were compiled apart, and that both rely on one hierarchy, then
//! define the same symbol, and do not link. A module that only holds objects and uses their fields claims nothing.
//!
//! The symbol's value is the number of classes below the root, by which a later pass sees that a module with more of
//! them has been linked in since.

use std::collections::BTreeMap;

use firth_analysis::Hierarchy;
use firth_irgraph::{
    ConstantKind, Declarations, Entity, Linkage, Mode, Op, Opcode, Program, Scalar, Type, Types,
};
use rustc_hash::FxHashSet;

use crate::PassError;
use crate::lower::runtime::{add_read_only, find_shared};

/// What comes before the name of a root in that of its symbol.
pub(super) const SYMBOL_PREFIX: &str = "firth.classes.";

/// Claims the hierarchies on which the program's virtual calls and class tests depend, and tells how many had not
/// been claimed before. A pass must call this before it draws on the [`Hierarchy`].
pub(crate) fn claim_hierarchies(program: &mut Program, hierarchy: &Hierarchy) -> Result<usize, PassError> {
    claim_with(program, hierarchy, Vec::new())
}

/// As [`claim_hierarchies`], and also claims those of these classes.
pub(super) fn claim_with(
    program: &mut Program,
    hierarchy: &Hierarchy,
    mut used: Vec<Type>,
) -> Result<usize, PassError> {
    let classes: Vec<Type> = program.types().classes().collect();
    if classes.is_empty() {
        return Ok(0);
    }
    let mut has_tests = false;
    for graph in program.graphs().iter() {
        for node in graph.nodes_of([Opcode::SelMethod, Opcode::InstOf, Opcode::Cast]) {
            match *graph.op(node) {
                Op::SelMethod(method) => {
                    used.extend(program.entity(method).as_method().map(|method| method.owner))
                }
                _ => has_tests = true,
            }
        }
    }
    // An object of any class may be tested for any other.
    let reached = with_supertypes(program.types(), if has_tests { classes.clone() } else { used });

    // Types may share a name, and such roots then share a symbol.
    let mut roots_by_name: BTreeMap<String, Vec<Type>> = BTreeMap::new();
    for root in classes.into_iter().filter(|&class| is_root(program.types(), class)) {
        let name = program.types().name(root).expect("a class has a name");
        roots_by_name.entry(name.to_string()).or_default().push(root);
    }
    let mut claimed = 0;
    for (name, roots) in roots_by_name {
        // An earlier claim is checked too, although the code that made it may have been optimised away.
        let is_needed =
            roots.iter().any(|root| reached.contains(root)) || program.find(symbol_name(&name)).is_some();
        let ranges = roots.iter().flat_map(|&root| hierarchy.ranges(root));
        let class_count = ranges.map(|range| range.len() as u64).sum();
        if is_needed && claim(program, &name, class_count)? {
            claimed += 1;
        }
    }
    Ok(claimed)
}

fn with_supertypes(types: &Types, mut pending: Vec<Type>) -> FxHashSet<Type> {
    let mut reached = FxHashSet::default();
    while let Some(ty) = pending.pop() {
        if reached.insert(types.resolve(ty))
            && let Some(class) = types.class(ty)
        {
            pending.extend(class.supertypes());
        }
    }
    reached
}

/// Whether a class has no superclass, or an interface extends no other.
fn is_root(types: &Types, ty: Type) -> bool {
    types.class(ty).is_some_and(|class| match class.is_interface() {
        true => class.interfaces().is_empty(),
        false => class.superclass().is_none(),
    })
}

fn symbol_name(root_name: &str) -> String {
    format!("{SYMBOL_PREFIX}{root_name}")
}

/// Defines the symbol for a root, and tells whether it is new.
fn claim(program: &mut Program, root_name: &str, count: u64) -> Result<bool, PassError> {
    let name = symbol_name(root_name);
    if let Some(earlier) = find_shared(program, &name) {
        if claimed_count(program, earlier).is_some_and(|known| known >= count) {
            return Ok(false);
        }
        return Err(PassError::new(format!(
            "`{root_name}` has gained subclasses since code that depends on them was optimised: \
             link the modules that share classes first, and then optimise"
        )));
    }
    let value = program.const_scalar(Scalar::from_bits(Mode::I32, count));
    let symbol = add_read_only(program, &name, value);
    program.entity_mut(symbol).linkage = Linkage::External;
    Ok(true)
}

fn claimed_count(declarations: &Declarations, symbol: Entity) -> Option<u64> {
    let value = declarations.entity(symbol).as_global()?.initialiser?;
    match declarations.constants().kind(value) {
        ConstantKind::Scalar(count) => count.to_u64(),
        ConstantKind::Zero => Some(0),
        _ => None,
    }
}

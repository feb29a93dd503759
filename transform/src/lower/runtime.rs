//! The helper functions, constants and library routines that lowerings add to a program.

use firth_irgraph::{
    Builder, CallSite, Constant, Entity, EntityKind, Function, Graph, Linkage, Mode, Node, Op, Output,
    Program, Signature,
};

/// A function, and how to call it.
pub(super) struct Callee {
    pub(super) function: Entity,
    site: CallSite,
}

impl Callee {
    pub(super) fn new(program: &Program, function: Entity) -> Self {
        Self { function, site: CallSite::new(program.entity(function).ty) }
    }

    /// A function of a library, which the program may have declared already with another signature.
    pub(super) fn of_library(program: &mut Program, name: &str, signature: Signature) -> Self {
        let site = CallSite::new(program.types().function(signature.clone()));
        let function = find_shared(program, name).unwrap_or_else(|| program.add_function(name, signature));
        Self { function, site }
    }

    /// Adds a call with one argument to a block, and returns it with the memory after it.
    pub(super) fn call_in(&self, graph: &mut Graph, block: Node, memory: Node, argument: Node) -> [Node; 2] {
        let inputs = [memory, graph.address(self.function), argument];
        let call = graph.pinned(block, Op::Call(self.site.clone()), Mode::Tuple, &inputs);
        [call, graph.new_proj(call, Output::Memory, Mode::Memory)]
    }

    pub(super) fn call(&self, b: &mut Builder, arguments: &[Node]) -> Node {
        let address = b.address(self.function);
        b.call_address(self.site.clone(), address, arguments)
    }
}

pub(super) fn attributes_mut(program: &mut Program, function: Entity) -> &mut Function {
    match &mut program.entity_mut(function).kind {
        EntityKind::Function(attributes) => attributes,
        _ => unreachable!("only functions have graphs"),
    }
}

pub(super) fn add_helper(program: &mut Program, name: &str, signature: Signature) -> Entity {
    let function = program.add_function(name, signature);
    program.entity_mut(function).linkage = Linkage::Internal;
    attributes_mut(program, function).cold = true;
    function
}

/// Adds a constant global that no other module sees.
pub(super) fn add_read_only(program: &mut Program, name: &str, value: Constant) -> Entity {
    let entity = program.add_global(name, value);
    let data = program.entity_mut(entity);
    data.linkage = Linkage::Internal;
    if let EntityKind::Global(global) = &mut data.kind {
        global.read_only = true;
    }
    entity
}

/// The entity that other modules know by this name. A `static` of the name is something else, so it is renamed, and
/// the name is then free.
pub(super) fn find_shared(program: &mut Program, name: &str) -> Option<Entity> {
    let entity = program.find(name)?;
    if !program.entity(entity).linkage.is_local() {
        return Some(entity);
    }
    program.rename(entity, format!("{name}.local"));
    None
}

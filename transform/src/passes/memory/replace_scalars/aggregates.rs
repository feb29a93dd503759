//! Splitting a load or a store of a small aggregate into one for each element.
//!
//! Calling conventions pass small structs as values, so a front end loads and stores them whole round each call. Once
//! the call is inlined, those accesses are all that keeps the struct in memory.
//!
//! ```text
//! %v = Load [f32, f32] %p     =>     %x = Load f32 %p;  %y = Load f32 (Offset %p, 4);  %v = Compose %x, %y
//! ```

use firth_irgraph::{Access, Declarations, Graph, Mode, Node, Op, Opcode, Output, Type, TypeKind};

use crate::PassContext;
use crate::toolkit::memory::{address_of, stored_value};

pub(super) fn split(graph: &mut Graph, context: &mut PassContext, max_bytes: u64, max_elements: u64) {
    let declarations = context.declarations();
    let accesses = graph.nodes_of([Opcode::Load, Opcode::Store]);
    let mut pending: Vec<Node> =
        accesses.filter(|&node| may_be_struct(access_of(graph, node).mode)).collect();
    while let Some(operation) = pending.pop() {
        if let Some(ty) = splittable_type(declarations, graph, operation, max_bytes, max_elements)
            && context.permit("aggregates")
        {
            pending.extend(split_one(declarations, graph, operation, ty));
        }
    }
}

/// On x86-64 a front end passes two `float`s of a struct as a vector. Other vectors are the program's own, and stay whole.
fn may_be_struct(mode: Mode) -> bool {
    match mode {
        Mode::Vector(vector) => vector.lane() == Mode::F32 && vector.lanes() == 2,
        _ => matches!(mode, Mode::Aggregate(_)),
    }
}

fn access_of(graph: &Graph, operation: Node) -> Access {
    let (Op::Load(access) | Op::Store(access)) = *graph.op(operation) else {
        unreachable!("it is an access")
    };
    access
}

fn splittable_type(
    declarations: &Declarations,
    graph: &Graph,
    operation: Node,
    max_bytes: u64,
    max_elements: u64,
) -> Option<Type> {
    let access = access_of(graph, operation);
    let types = declarations.types();
    let ty = may_be_struct(access.mode).then(|| types.of_mode(access.mode))?;
    let is_small =
        (1..=max_bytes).contains(&types.layout(ty)?.size) && types.element_count(ty) <= max_elements;
    let has_elements = matches!(access.mode, Mode::Vector(_))
        || matches!(types.kind(ty), TypeKind::Array(..) | TypeKind::Struct(_) | TypeKind::PackedStruct(_));
    (is_small && has_elements && access.is_plain() && !graph.has_exception_edge(operation)).then_some(ty)
}

/// Returns the new accesses, which may be of aggregates themselves.
fn split_one(declarations: &Declarations, graph: &mut Graph, operation: Node, ty: Type) -> Vec<Node> {
    graph.set_current_location(graph.location(operation));
    let types = declarations.types();
    let whole = access_of(graph, operation);
    let mut accesses = Vec::new();
    let mut loaded = Vec::new();
    for index in 0..types.element_count(ty) {
        let (element, offset) = types.element(ty, index).expect("the index is in range");
        let mode = types.mode(element).expect("the parts of a value are values");
        let access = Access::new(mode, whole.align.at_offset(offset));
        let distance = graph.int(declarations.data_layout().index_mode(), offset as i64);
        let address = graph.offset(address_of(graph, operation), distance);
        if graph.opcode(operation) == Opcode::Load {
            let load = graph.insert_before(operation, Op::Load(access), &[address]);
            loaded.push(graph.new_proj(load, Output::Value(0), mode));
            accesses.push(load);
        } else {
            let value = graph.extract(types, stored_value(graph, operation), index as u32);
            accesses.push(graph.insert_before(operation, Op::Store(access), &[address, value]));
        }
    }
    if let Some(old) = graph.find_proj(operation, Output::Value(0)) {
        let new = graph.floating(Op::Compose, whole.mode, &loaded);
        graph.replace(old, new);
    }
    graph.remove_memory_operation(operation);
    accesses
}

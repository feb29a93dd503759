//! `lower-exceptions`: faults become tests, and `Raise` becomes a C++ exception.
//!
//! What is thrown is a `struct firth::Raised { void *thrown; }`, so it passes through C++ frames, which may also
//! catch and throw it. Two small functions hold all that is said to the C++ runtime: a `Raise` calls the one, and
//! an exception edge without clauses gets a clause for that type and calls the other.

use std::sync::Arc;

use firth_irgraph::{
    Builder, CallSite, Clause, Constant, Entity, EntityData, EntityKind, Function, Global, Graph, Linkage,
    Mode, Node, Op, Output, Program, Scalar, Signature, Type, TypeKind,
};
use rayon::prelude::*;

use super::effects::word_access;
use super::emit::{Emitter, WORD, WORD_BYTES, find};
use super::faults;
use crate::PassError;

const RAISED: &str = "N5firth6RaisedE";
const PERSONALITY: &str = "__gxx_personality_v0";

/// The operations of a graph that throw or catch in ways that a back end does not know.
#[derive(Default)]
struct Work {
    raises: Vec<Node>,
    calls: Vec<Node>,
    faults: Vec<Node>,
}

impl Work {
    fn of(graph: &Graph) -> Option<Self> {
        let mut work = Self::default();
        for node in find(graph, |node| matches!(graph.op(node), Op::Raise | Op::Proj(Output::Exception))) {
            let operation = graph.skip_proj(node);
            match graph.op(operation) {
                Op::Raise => work.raises.push(operation),
                Op::Call(site) => work.calls.extend(site.clauses.is_none().then_some(operation)),
                _ => work.faults.push(operation),
            }
        }
        (work.len() > 0).then_some(work)
    }

    fn len(&self) -> usize {
        self.raises.len() + self.calls.len() + self.faults.len()
    }
}

pub(super) fn lower(program: &mut Program) -> Result<usize, PassError> {
    let graphs: Vec<&Graph> = program.graphs().iter().collect();
    let work: Vec<(Entity, Work)> =
        graphs.into_par_iter().filter_map(|graph| Some((graph.function(), Work::of(graph)?))).collect();
    for (function, _) in work.iter().filter(|(_, work)| !work.calls.is_empty()) {
        set_personality(program, *function)?;
    }
    let raise = work.iter().any(|(_, work)| !work.raises.is_empty()).then(|| define_raise(program));
    let catch = work.iter().any(|(_, work)| !work.calls.is_empty());
    let catch = catch.then(|| (define_catch(program), type_information(program)));
    let (declarations, graphs) = program.split_mut();
    let callee = |function| (function, CallSite::new(declarations.entity(function).ty));
    for (function, work) in &work {
        let e = &mut Emitter::new(graphs.get_mut(*function).expect("the work was found in this graph"));
        faults::lower(e, declarations.types(), &work.faults);
        if let Some(raise) = raise {
            work.raises.iter().for_each(|&node| lower_raise(e, node, &callee(raise)));
        }
        if let Some((catch, information)) = catch.filter(|_| !work.calls.is_empty()) {
            let memories: Vec<_> =
                work.calls.iter().map(|&call| lower_catch(e, call, &callee(catch), information)).collect();
            e.graph.repair_ssa(&memories);
        }
    }
    Ok(work.iter().map(|(_, work)| work.len()).sum())
}

/// Adds a call with one argument, and returns it with the memory after it.
fn call(
    graph: &mut Graph,
    block: Node,
    (function, site): &(Entity, CallSite),
    [memory, argument]: [Node; 2],
) -> [Node; 2] {
    let inputs = [memory, graph.address(*function), argument];
    let call = graph.pinned(block, Op::Call(site.clone()), Mode::Tuple, &inputs);
    [call, graph.new_proj(call, Output::Memory, Mode::Memory)]
}

fn lower_raise(e: &mut Emitter, node: Node, raise: &(Entity, CallSite)) {
    e.locate_at(node);
    let graph = &mut *e.graph;
    let [_, memory] = call(graph, graph.block_of(node), raise, graph.operands(node));
    graph.set_op(node, Op::Unreachable, Mode::Control);
    graph.set_inputs(node, &[memory]);
}

/// Returns the memory after the call, and that after the exception has been caught.
fn lower_catch(e: &mut Emitter, node: Node, catch: &(Entity, CallSite), information: Entity) -> (Node, Node) {
    e.locate_at(node);
    let graph = &mut *e.graph;
    let Op::Call(mut site) = graph.op(node).clone() else { unreachable!("only calls catch") };
    site.clauses = Some(Arc::new(vec![Clause::Catch(Some(information))]));
    graph.set_op(node, Op::Call(site), Mode::Tuple);
    let landing = graph.split_edge(graph.find_proj(node, Output::Exception).expect("the call catches"));
    let (thrown, memory) =
        (graph.find_proj(node, Output::Thrown), graph.proj(node, Output::Memory, Mode::Memory));
    let exception = graph.new_proj(node, Output::Thrown, Mode::Ptr);
    let [caught, after] = call(graph, landing, catch, [memory, exception]);
    if let Some(thrown) = thrown {
        let address = graph.new_proj(caught, Output::Value(0), Mode::Ptr);
        graph.replace(thrown, address);
    }
    (memory, after)
}

fn attributes(program: &mut Program, function: Entity) -> &mut Function {
    match &mut program.entity_mut(function).kind {
        EntityKind::Function(attributes) => attributes,
        _ => unreachable!("only functions have graphs"),
    }
}

fn set_personality(program: &mut Program, function: Entity) -> Result<(), PassError> {
    let (routine, _) = runtime_function(program, PERSONALITY, &[], Some(program.types().int(32)));
    let present = *attributes(program, function).personality.get_or_insert(routine);
    if present == routine {
        return Ok(());
    }
    let [function_name, present] = [function, present].map(|entity| program.name(entity));
    let message = format!(
        "`{function_name}` catches a Raise, which needs the personality `{PERSONALITY}`, not `{present}`"
    );
    Err(PassError::new(message).at(program.entity(function).location))
}

/// A function of the C++ runtime, which the program may have declared already, and how to call it.
fn runtime_function(
    program: &mut Program,
    name: &str,
    parameters: &[Type],
    result: Option<Type>,
) -> (Entity, CallSite) {
    let signature = Signature::new(parameters.iter().copied(), result);
    let site = CallSite::new(program.types().function(signature.clone()));
    (program.find(name).unwrap_or_else(|| program.add_function(name, signature)), site)
}

fn call_runtime(b: &mut Builder, (function, site): (Entity, CallSite), arguments: &[Node]) -> Node {
    let callee = b.address(function);
    b.call_address(site, callee, arguments)
}

fn add_helper(program: &mut Program, name: &str, signature: Signature) -> Entity {
    let function = program.add_function(name, signature);
    program.entity_mut(function).linkage = Linkage::Internal;
    attributes(program, function).cold = true;
    function
}

/// `[[noreturn]] void raise(void *thrown) { throw firth::Raised{thrown}; }`
fn define_raise(program: &mut Program) -> Entity {
    let (pointer, word) = (program.types().pointer(), program.types().of_mode(WORD));
    let allocate = runtime_function(program, "__cxa_allocate_exception", &[word], Some(pointer));
    let throw = runtime_function(program, "__cxa_throw", &[pointer; 3], None);
    let information = type_information(program);
    let mut signature = Signature::new([pointer], None);
    signature.no_return = true;
    let function = add_helper(program, "firth.raise", signature);

    let mut b = Builder::new(program, function);
    let (thrown, size) = (b.parameter(0), b.int(WORD, WORD_BYTES as i64));
    let exception = call_runtime(&mut b, allocate, &[size]);
    b.store(word_access(Mode::Ptr), exception, thrown);
    let (information, no_destructor) = (b.address(information), b.constant(Scalar::zero(Mode::Ptr)));
    call_runtime(&mut b, throw, &[exception, information, no_destructor]);
    b.unreachable();
    program.set_graph(b.finish());
    function
}

/// The function that ends the unwinding for a `firth::Raised`, and returns the address in it.
fn define_catch(program: &mut Program) -> Entity {
    let pointer = program.types().pointer();
    let begin = runtime_function(program, "__cxa_begin_catch", &[pointer], Some(pointer));
    let end = runtime_function(program, "__cxa_end_catch", &[], None);
    let function = add_helper(program, "firth.catch", Signature::new([pointer], Some(pointer)));

    let mut b = Builder::new(program, function);
    let exception = b.parameter(0);
    let raised = call_runtime(&mut b, begin, &[exception]);
    let thrown = b.load(word_access(Mode::Ptr), raised);
    call_runtime(&mut b, end, &[]);
    b.ret(Some(thrown));
    program.set_graph(b.finish());
    function
}

/// The `typeid` of `firth::Raised`, as the Itanium C++ ABI lays it out.
fn type_information(program: &mut Program) -> Entity {
    const TABLE: &str = "_ZTVN10__cxxabiv117__class_type_infoE";
    let pointer = program.types().pointer();
    let table = program.find(TABLE).unwrap_or_else(|| {
        program.add_entity(TABLE, EntityData::new(pointer, EntityKind::Global(Global::default())))
    });
    let text = program.const_string(format!("{RAISED}\0").as_bytes());
    let name = shared_constant(program, &format!("_ZTS{RAISED}"), text);
    // An object points past the two words that begin a C++ virtual table.
    let fields = vec![program.const_address(table, 2 * WORD_BYTES as i64), program.const_address(name, 0)];
    let ty =
        program.types().intern(TypeKind::Struct(vec![pointer; 2])).expect("two pointers are not too large");
    shared_constant(program, &format!("_ZTI{RAISED}"), program.const_elements(ty, fields))
}

/// A read-only global of which the linker keeps one copy.
fn shared_constant(program: &mut Program, name: &str, value: Constant) -> Entity {
    program.find(name).unwrap_or_else(|| {
        let global = super::add_read_only(program, name, value);
        let data = program.entity_mut(global);
        (data.linkage, data.comdat) = (Linkage::LinkOnceOdr, Some(name.into()));
        global
    })
}

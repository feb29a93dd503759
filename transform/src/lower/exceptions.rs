//! `lower-exceptions`: faults become tests, and `Raise` becomes a C++ exception.
//!
//! What is thrown is a `struct firth::Raised { void *thrown; }`, so it passes through C++ frames, which may also
//! catch and throw it. Two small functions hold all that is said to the C++ runtime: a `Raise` calls the one, and
//! an exception edge without clauses gets a clause for that type and calls the other.

use std::sync::Arc;

use firth_irgraph::{
    Builder, Clause, Constant, Entity, EntityData, EntityKind, Global, Graph, Linkage, Mode, Node, Op,
    Opcode, Output, Program, Scalar, Signature, Type, TypeKind,
};
use rayon::prelude::*;

use super::emit::{Emitter, find};
use super::faults;
use super::runtime::{Callee, add_helper, add_read_only, attributes_mut, find_shared};
use super::word::Word;
use crate::PassError;

/// The mangled name of `firth::Raised`.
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
        for operation in
            find(graph, |node| graph.opcode(node) == Opcode::Raise || graph.has_exception_edge(node))
        {
            match graph.op(operation) {
                Op::Raise => work.raises.push(operation),
                Op::Call(site) if site.clauses.is_none() => work.calls.push(operation),
                Op::Call(_) => {}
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
    let word = Word::of(program.target().description());
    let raises = work.iter().any(|(_, work)| !work.raises.is_empty());
    let catches = work.iter().any(|(_, work)| !work.calls.is_empty());
    let raise = if raises { Some(define_raise(program, word)) } else { None };
    let catch =
        if catches { Some((define_catch(program, word), type_information(program, word))) } else { None };

    let (declarations, graphs) = program.split_mut();
    for (function, work) in &work {
        let e = &mut Emitter::new(graphs.get_mut(*function).expect("the work was found in this graph"), word);
        faults::lower(e, declarations.types(), &work.faults);
        if let Some(raise) = &raise {
            for &node in &work.raises {
                lower_raise(e, node, raise);
            }
        }
        if let Some((catch, information)) = &catch
            && !work.calls.is_empty()
        {
            let memories: Vec<_> =
                work.calls.iter().map(|&call| lower_catch(e, call, catch, *information)).collect();
            e.graph.repair_ssa(&memories);
        }
    }
    Ok(work.iter().map(|(_, work)| work.len()).sum())
}

fn lower_raise(e: &mut Emitter, node: Node, raise: &Callee) {
    e.locate_at(node);
    let graph = &mut *e.graph;
    let [memory, thrown] = graph.operands(node);
    let [_call, memory] = raise.call_in(graph, graph.block_of(node), memory, thrown);
    graph.set_op(node, Op::Unreachable, Mode::Control);
    graph.set_inputs(node, &[memory]);
}

/// Returns the memory after the call, and that after the exception has been caught.
fn lower_catch(e: &mut Emitter, node: Node, catch: &Callee, information: Entity) -> (Node, Node) {
    e.locate_at(node);
    let graph = &mut *e.graph;
    let Op::Call(mut site) = graph.op(node).clone() else { unreachable!("only calls catch") };
    site.clauses = Some(Arc::new(vec![Clause::Catch(Some(information))]));
    graph.set_op(node, Op::Call(site), Mode::Tuple);
    let landing = graph.split_edge(graph.find_proj(node, Output::Exception).expect("the call catches"));
    let thrown = graph.find_proj(node, Output::Thrown);
    let memory = graph.proj(node, Output::Memory, Mode::Memory);
    // With a clause, the call yields the C++ exception, from which the helper reads what was raised.
    let exception = graph.new_proj(node, Output::Thrown, Mode::Ptr);
    let [caught, after] = catch.call_in(graph, landing, memory, exception);
    if let Some(thrown) = thrown {
        let address = graph.new_proj(caught, Output::Value(0), Mode::Ptr);
        graph.replace(thrown, address);
    }
    (memory, after)
}

fn set_personality(program: &mut Program, function: Entity) -> Result<(), PassError> {
    let routine = runtime_function(program, PERSONALITY, &[], Some(program.types().int(32))).function;
    let present = *attributes_mut(program, function).personality.get_or_insert(routine);
    if present == routine {
        return Ok(());
    }
    let [function_name, present] = [function, present].map(|entity| program.name(entity));
    let message = format!(
        "`{function_name}` catches a Raise, which needs the personality `{PERSONALITY}`, not `{present}`"
    );
    Err(PassError::new(message).at(program.entity(function).location))
}

fn runtime_function(program: &mut Program, name: &str, parameters: &[Type], result: Option<Type>) -> Callee {
    Callee::of_library(program, name, Signature::new(parameters.iter().copied(), result))
}

/// `[[noreturn]] void raise(void *thrown) { throw firth::Raised{thrown}; }`
fn define_raise(program: &mut Program, word: Word) -> Callee {
    let pointer = program.types().pointer();
    let size_type = program.types().of_mode(word.mode());
    let allocate = runtime_function(program, "__cxa_allocate_exception", &[size_type], Some(pointer));
    let throw = runtime_function(program, "__cxa_throw", &[pointer; 3], None);
    let information = type_information(program, word);
    let mut signature = Signature::new([pointer], None);
    signature.no_return = true;
    let function = add_helper(program, "firth.raise", signature);

    let mut b = Builder::new(program, function);
    let thrown = b.parameter(0);
    let size = b.int(word.mode(), word.bytes() as i64);
    let exception = allocate.call(&mut b, &[size]);
    b.store(word.access(Mode::Ptr), exception, thrown);
    let information = b.address(information);
    let no_destructor = b.constant(Scalar::zero(Mode::Ptr));
    throw.call(&mut b, &[exception, information, no_destructor]);
    b.unreachable();
    program.set_graph(b.finish());
    Callee::new(program, function)
}

/// The function that ends the unwinding for a `firth::Raised`, and returns the address in it.
fn define_catch(program: &mut Program, word: Word) -> Callee {
    let pointer = program.types().pointer();
    let begin = runtime_function(program, "__cxa_begin_catch", &[pointer], Some(pointer));
    let end = runtime_function(program, "__cxa_end_catch", &[], None);
    let function = add_helper(program, "firth.catch", Signature::new([pointer], Some(pointer)));

    let mut b = Builder::new(program, function);
    let exception = b.parameter(0);
    let raised = begin.call(&mut b, &[exception]);
    let thrown = b.load(word.access(Mode::Ptr), raised);
    end.call(&mut b, &[]);
    b.ret(Some(thrown));
    program.set_graph(b.finish());
    Callee::new(program, function)
}

/// The `typeid` of `firth::Raised`, as the Itanium C++ ABI lays it out.
fn type_information(program: &mut Program, word: Word) -> Entity {
    const TABLE: &str = "_ZTVN10__cxxabiv117__class_type_infoE";
    let pointer = program.types().pointer();
    let table = find_shared(program, TABLE).unwrap_or_else(|| {
        program.add_entity(TABLE, EntityData::new(pointer, EntityKind::Global(Global::default())))
    });
    let text = program.const_string(format!("{RAISED}\0").as_bytes());
    let name = shared_constant(program, &format!("_ZTS{RAISED}"), text);
    // An object points past the two words that begin a C++ virtual table.
    let fields = vec![program.const_address(table, 2 * word.bytes() as i64), program.const_address(name, 0)];
    let ty =
        program.types().intern(TypeKind::Struct(vec![pointer; 2])).expect("two pointers are not too large");
    shared_constant(program, &format!("_ZTI{RAISED}"), program.const_elements(ty, fields))
}

/// A read-only global of which the linker keeps one copy.
fn shared_constant(program: &mut Program, name: &str, value: Constant) -> Entity {
    find_shared(program, name).unwrap_or_else(|| {
        let global = add_read_only(program, name, value);
        let data = program.entity_mut(global);
        (data.linkage, data.comdat) = (Linkage::LinkOnceOdr, Some(name.into()));
        global
    })
}

//! Making a program count its own calls and edges, and write the counts to a file when it ends.
//!
//! All the counters are 64-bit words of one global array. A function's first counts its calls, and each of its edges
//! gets a new block that adds 1 to another. A destructor appends the array to the file.

use firth_analysis::Cfg;
use firth_irgraph::{
    Access, Align, Builder, CallSite, Entity, EntityKind, Graph, Hook, Linkage, MemoryEffect, Mode, Node,
    NodeMap, Op, Opcode, Output, Program, Relation, Scalar, Signature, Type, TypeKind,
};

use crate::Profile;
use crate::record::{Record, counted_blocks, counted_exits};

pub(crate) const COUNTER_BYTES: usize = 8;
/// The destructor with the lowest priority runs last, and so the others are counted.
const LAST_PRIORITY: u16 = 0;

/// The edges of a graph that have counters, in the order of those.
fn counted_edges(cfg: &Cfg) -> impl Iterator<Item = Node> {
    counted_blocks(cfg).flat_map(|block| counted_exits(cfg, block)).copied()
}

/// How many counters a program needs.
pub(crate) fn counter_count(program: &Program) -> usize {
    program.graphs().iter().map(|graph| 1 + counted_edges(&Cfg::new(graph)).count()).sum()
}

/// The profile of a program whose instrumented copy has left these counters.
pub(crate) fn profile_from_counters(program: &Program, counters: &[u64]) -> Profile {
    let mut counters = counters.iter().copied();
    Profile::from_functions(program, |graph| {
        let calls = counters.next().expect("each function has a counter");
        let mut counts = NodeMap::<u64>::new(graph);
        for (edge, count) in counted_edges(&Cfg::new(graph)).zip(&mut counters) {
            counts[edge] = count;
        }
        Record::new(program, graph, calls, |edge| counts[edge])
    })
}

/// A copy of the program that appends its counters to the file at this path.
pub(crate) fn instrument(original: &Program, path: &[u8]) -> Program {
    let mut program = original.clone();
    let count = counter_count(original);
    let array = TypeKind::Array(program.types().int(64), count as u64);
    let zeros = program.const_zero(program.types().intern(array).expect("the counters fit in memory"));
    let counters = program.add_global("firth.counters", zeros);
    program.entity_mut(counters).linkage = Linkage::Internal;

    let mut counting = Counting { counters, index_mode: program.data_layout().index_mode(), next: 0 };
    for function in original.graphs().iter().map(Graph::function) {
        let (_, graphs) = program.split_mut();
        counting.instrument(graphs.get_mut(function).expect("the copy has the same graphs"));
        // It may have been declared pure, but now it writes its counters.
        if let EntityKind::Function(attributes) = &mut program.entity_mut(function).kind {
            attributes.memory = MemoryEffect::Write;
        }
    }
    add_destructor(&mut program, counters, count * COUNTER_BYTES, path);
    program
}

struct Counting {
    counters: Entity,
    index_mode: Mode,
    /// The first counter that has no use yet.
    next: usize,
}

impl Counting {
    fn instrument(&mut self, graph: &mut Graph) {
        graph.remove_unreachable_blocks();
        let cfg = Cfg::new(graph);

        let first_memory = graph.proj(graph.start(), Output::Memory, Mode::Memory);
        let uses: Vec<_> = graph.uses(first_memory).collect();
        let counted = self.increment(graph, graph.start_block(), first_memory);
        for edge in uses {
            graph.set_input(edge.user, edge.position, counted);
        }

        // An edge's counter redefines the memory that passes along it, and SSA repair makes the `Phi`s for that.
        let memories = memories_at_exits(graph, &cfg, counted);
        let mut redefinitions = Vec::new();
        for edge in counted_edges(&cfg) {
            let memory = memories[graph.block_of(edge)];
            let block = graph.split_edge(edge);
            redefinitions.push((memory, self.increment(graph, block, memory)));
        }
        graph.repair_ssa(&redefinitions);
        graph.update_keep_alives();
    }

    /// Adds 1 to the next counter, and returns the memory after that.
    fn increment(&mut self, graph: &mut Graph, block: Node, memory: Node) -> Node {
        let base = graph.address(self.counters);
        let offset = graph.int(self.index_mode, (self.next * COUNTER_BYTES) as i64);
        let address = graph.floating(Op::Offset, Mode::Ptr, &[base, offset]);
        self.next += 1;

        let access = Access::new(Mode::I64, Align::new(COUNTER_BYTES as u64).expect("it is a power of two"));
        let load = graph.pinned(block, Op::Load(access), Mode::Tuple, &[memory, address]);
        let loaded = graph.new_proj(load, Output::Memory, Mode::Memory);
        let old = graph.new_proj(load, Output::Value(0), Mode::I64);
        let one = graph.int(Mode::I64, 1);
        let new = graph.add(old, one);
        let store = graph.pinned(block, Op::Store(access), Mode::Tuple, &[loaded, address, new]);
        graph.new_proj(store, Output::Memory, Mode::Memory)
    }
}

/// For each block, the memory at its end: the one that it makes for later blocks, or else the one that it gets.
fn memories_at_exits(graph: &Graph, cfg: &Cfg, first_memory: Node) -> NodeMap<Node> {
    let mut memories = NodeMap::filled(graph, first_memory);
    for id in cfg.ids() {
        let block = cfg.node(id);
        let is_used_later = |memory: Node| {
            graph
                .users(memory)
                .any(|user| graph.block(user) != Some(block) || graph.opcode(user) == Opcode::Phi)
        };
        let mut own = graph.body(block).chain(graph.phis(block));
        let made = own.find(|&node| graph.mode(node) == Mode::Memory && is_used_later(node));
        let earlier = cfg.predecessors(id).iter().find(|&&predecessor| predecessor < id);
        if let Some(memory) = made.or(earlier.map(|&predecessor| memories[cfg.node(predecessor)])) {
            memories[block] = memory;
        }
    }
    memories
}

/// A function of the C library, and the type with which to call it. The program may have declared it otherwise.
fn library_function(program: &mut Program, name: &str, parameters: &[Type], result: Type) -> (Entity, Type) {
    if let Some(namesake) = program.find(name).filter(|&entity| program.entity(entity).linkage.is_local()) {
        program.rename(namesake, format!("{name}.local"));
    }
    let signature = Signature::new(parameters.iter().copied(), Some(result));
    let ty = program.types().function(signature.clone());
    (program.find(name).unwrap_or_else(|| program.add_function(name, signature)), ty)
}

/// Adds what C would spell `if ((file = fopen(path, "ab"))) { fwrite(counters, bytes, 1, file); fclose(file); }`.
fn add_destructor(program: &mut Program, counters: Entity, bytes: usize, path: &[u8]) {
    let size_mode = program.data_layout().index_mode();
    let pointer = program.types().pointer();
    let size = program.types().of_mode(size_mode);
    let int = program.types().int(32);
    let fopen = library_function(program, "fopen", &[pointer, pointer], pointer);
    let fwrite = library_function(program, "fwrite", &[pointer, size, size, pointer], size);
    let fclose = library_function(program, "fclose", &[pointer], int);
    let path = program.add_c_string("firth.counters.path", path);
    let appending = program.add_c_string("firth.counters.mode", "ab");
    let destructor = program.add_function("firth.counters.write", Signature::default());
    program.entity_mut(destructor).linkage = Linkage::Internal;

    let mut b = Builder::new(program, destructor);
    let call = |b: &mut Builder, (function, ty): (Entity, Type), arguments: &[Node]| {
        let callee = b.address(function);
        b.call_address(CallSite::new(ty), callee, arguments)
    };
    let arguments = [b.address(path), b.address(appending)];
    let file = call(&mut b, fopen, &arguments);
    let null = b.constant(Scalar::zero(Mode::Ptr));
    let is_open = b.compare(Relation::NE, file, null);
    let [writing, done] = [b.new_block(), b.new_block()];
    b.branch(is_open, writing, done);
    b.switch_to(writing);
    let arguments = [b.address(counters), b.int(size_mode, bytes as i64), b.int(size_mode, 1), file];
    call(&mut b, fwrite, &arguments);
    call(&mut b, fclose, &[file]);
    b.jump(done);
    b.switch_to(done);
    b.ret(None);
    let graph = b.finish();
    program.set_graph(graph);
    program.destructors.push(Hook::new(destructor, LAST_PRIORITY));
}

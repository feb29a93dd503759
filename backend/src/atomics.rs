//! Rewriting the atomic accesses that a target has no instructions for, as LLVM's `AtomicExpand` does.
//!
//! Afterwards each atomic access is to an integer or an address that is naturally aligned and no wider than the target
//! allows. There are three steps:
//!
//! 1. A float is accessed as the integer with its bits. Float instructions need not be indivisible.
//! 2. An arithmetic update that is under-aligned or too wide, or has no instruction, becomes a loop round a `CompareExchange`.
//! 3. Any other access that is under-aligned or too wide calls libatomic's routine for objects of any size. Such a
//!    routine takes and gives its values by address, so each goes through a `Slot`.

use firth_irgraph::{
    Access, Align, AtomicAccess, CallSite, DataLayout, Entity, Graph, MemoryOrder, Mode, Node, Op, Opcode,
    Output, Program, Relation, Sign, Signature, Storage, Type, Update, ops,
};
use firth_transform::{PassError, ProgramContext, ProgramPass};

/// The pass `lower-atomics`.
#[derive(Clone, Copy)]
pub(crate) struct LowerAtomics {
    /// The size in bytes of the widest access that the target makes itself.
    pub(crate) widest: u64,
    /// Whether it has an instruction for an update, given whether the old value is used.
    pub(crate) has_update: fn(Update, bool) -> bool,
}

impl ProgramPass for LowerAtomics {
    fn name(&self) -> &str {
        "lower-atomics"
    }

    fn description(&self) -> &str {
        "Accesses floats as integers, and calls libatomic where the target has no instruction"
    }

    fn run(&self, program: &mut Program, _: &mut ProgramContext) -> Result<bool, PassError> {
        let layout = program.data_layout();
        let graphs =
            program.graphs().iter().filter(|graph| self.illegal_nodes(graph, layout).next().is_some());
        let functions: Vec<Entity> = graphs.map(Graph::function).collect();
        for &function in &functions {
            let mut graph = program.split_mut().1.remove(function).expect("the function is defined");
            let result = self.lower_graph(program, &mut graph);
            program.set_graph(graph);
            result?;
        }
        Ok(!functions.is_empty())
    }
}

impl LowerAtomics {
    pub(crate) fn has_work(self, program: &Program) -> bool {
        let layout = program.data_layout();
        program.graphs().iter().any(|graph| self.illegal_nodes(graph, layout).next().is_some())
    }

    fn illegal_nodes(self, graph: &Graph, layout: DataLayout) -> impl Iterator<Item = Node> + '_ {
        let accesses =
            graph.nodes_of([Opcode::Load, Opcode::Store, Opcode::AtomicUpdate, Opcode::CompareExchange]);
        accesses.filter(move |&node| {
            atomic_access(graph.op(node)).is_some_and(|access| !self.is_legal(graph, node, access, layout))
        })
    }

    fn is_legal(self, graph: &Graph, node: Node, access: Access, layout: DataLayout) -> bool {
        if let Op::AtomicUpdate(atomic) = graph.op(node) {
            let is_result_used =
                graph.find_proj(node, Output::Value(0)).is_some_and(|old| graph.has_users(old));
            if !(self.has_update)(atomic.update, is_result_used) {
                return false;
            }
        }
        let fits = |size: u64| size <= self.widest && size <= access.align.bytes();
        !access.mode.is_float() && size_in_bytes(access.mode, layout).is_some_and(fits)
    }

    fn lower_graph(self, program: &mut Program, graph: &mut Graph) -> Result<(), PassError> {
        let layout = program.data_layout();
        let mut pending: Vec<Node> = self.illegal_nodes(graph, layout).collect();
        while let Some(node) = pending.pop() {
            let access = atomic_access(graph.op(node)).expect("the node is atomic");
            graph.set_current_location(graph.location(node));
            let Some(size) = size_in_bytes(access.mode, layout) else {
                let message = format!("an atomic access to {} is not supported", access.mode);
                return Err(PassError::new(message).at(graph.location(node)));
            };
            match *graph.op(node) {
                _ if self.is_legal(graph, node, access, layout) => {}
                _ if access.mode.is_float() => {
                    access_as_integer(graph, node, access);
                    pending.push(node);
                }
                Op::AtomicUpdate(atomic) if atomic.update != Update::Exchange => {
                    pending.extend(expand_to_loop(graph, node));
                }
                _ => call_libatomic(program, graph, node, access, size),
            }
        }
        graph.set_current_location(None);
        Ok(())
    }
}

fn atomic_access(op: &Op) -> Option<Access> {
    match *op {
        Op::Load(access) | Op::Store(access) if access.order.is_some() => Some(access),
        Op::AtomicUpdate(atomic) => Some(atomic.access),
        Op::CompareExchange(access) => Some(access),
        _ => None,
    }
}

/// The size of a scalar, if that is a power of two and it fills every bit.
fn size_in_bytes(mode: Mode, layout: DataLayout) -> Option<u64> {
    let bits = layout.bits(mode).filter(|&bits| bits >= 8 && bits.is_power_of_two())?;
    Some(bits / 8)
}

/// The inputs after the memory and the address: what is stored, compared with or added.
fn value_inputs(graph: &Graph, node: Node) -> Vec<Node> {
    graph.inputs(node)[FIRST_VALUE_INPUT..].to_vec()
}

const FIRST_VALUE_INPUT: usize = 2;

fn access_as_integer(graph: &mut Graph, node: Node, mut access: Access) {
    let float = access.mode;
    let integer = Mode::Int(float.bits().expect("a float has a width"));
    access.mode = integer;
    let op = match *graph.op(node) {
        Op::Load(_) => Op::Load(access),
        Op::Store(_) => Op::Store(access),
        Op::AtomicUpdate(atomic) => Op::AtomicUpdate(AtomicAccess::new(atomic.update, access)),
        _ => Op::CompareExchange(access),
    };
    graph.set_op(node, op, Mode::Tuple);
    for (position, value) in (FIRST_VALUE_INPUT..).zip(value_inputs(graph, node)) {
        let bits = graph.floating(Op::Bitcast, integer, &[value]);
        graph.set_input(node, position, bits);
    }
    if let Some(old_result) = graph.find_proj(node, Output::Value(0)) {
        let bits = graph.new_proj(node, Output::Value(0), integer);
        let result = graph.floating(Op::Bitcast, float, &[bits]);
        graph.replace(old_result, result);
    }
}

/// Replaces an update by the loop below, and returns its two atomic accesses.
///
/// ```text
///         first = Load address
/// retry:  old   = Phi(first, found)
///         found = CompareExchange address, old, update(old, operand)
///         if found != old goto retry
/// ```
fn expand_to_loop(graph: &mut Graph, node: Node) -> [Node; 2] {
    let ops::AtomicUpdate { atomic, address, operand, .. } = graph.view(node).expect("it is an update");
    let mode = atomic.access.mode;
    let mut relaxed = atomic.access;
    relaxed.order = Some(MemoryOrder::Relaxed);
    let load = graph.insert_before(node, Op::Load(relaxed), &[address]);
    let first = graph.proj(load, Output::Value(0), mode);
    let memory_before = graph.memory_input(node);

    let split = graph.split_block_before(node);
    let retry = graph.split_edge(split.jump);
    let jump = graph.terminator(retry).expect("the new block jumps on");
    let memory = graph.new_node(Op::Phi, Mode::Memory, Some(retry), &[memory_before]);
    let old = graph.new_node(Op::Phi, mode, Some(retry), &[first]);
    let new = updated_value(graph, atomic.update, old, operand);
    let exchange =
        graph.pinned(retry, Op::CompareExchange(atomic.access), Mode::Tuple, &[memory, address, old, new]);
    let found = graph.proj(exchange, Output::Value(0), mode);
    let memory_after = graph.proj(exchange, Output::Memory, Mode::Memory);

    let is_stored = graph.compare(Relation::EQ, found, old);
    let branch = graph.pinned(retry, Op::Cond(None), Mode::Tuple, &[is_stored]);
    let done = graph.proj(branch, Output::True, Mode::Control);
    let again = graph.proj(branch, Output::False, Mode::Control);
    graph.replace(jump, done);
    graph.push_predecessor(retry, again, |_, phi| if phi == old { found } else { memory_after });

    graph.set_input(node, 0, memory_after);
    remove(graph, node, Some(found));
    [load, exchange]
}

/// The nodes are not folded, because `old` is a `Phi` that still lacks an input.
fn updated_value(graph: &mut Graph, update: Update, old: Node, operand: Node) -> Node {
    let mode = graph.mode(old);
    let op = match update {
        Update::Add => Op::Add,
        Update::Sub => Op::Sub,
        Update::And | Update::Nand => Op::And,
        Update::Or => Op::Or,
        Update::Xor => Op::Xor,
        Update::Min(sign) | Update::Max(sign) => {
            let less = if sign == Sign::Signed { Relation::SLT } else { Relation::ULT };
            let keeps_old = if update == Update::Min(sign) { less } else { less.swapped() };
            let keeps_old = graph.new_node(Op::Cmp(keeps_old), Mode::I1, None, &[old, operand]);
            return graph.new_node(Op::Mux, mode, None, &[keeps_old, old, operand]);
        }
        other => unreachable!("{other:?} needs no loop"),
    };
    let result = graph.new_node(op, mode, None, &[old, operand]);
    if update == Update::Nand { graph.new_node(Op::Not, mode, None, &[result]) } else { result }
}

/// Replaces an access by a call of one of these:
///
/// ```c
/// void __atomic_load(size_t size, void *address, void *result, int order);
/// void __atomic_store(size_t size, void *address, void *value, int order);
/// void __atomic_exchange(size_t size, void *address, void *value, void *result, int order);
/// bool __atomic_compare_exchange(size_t size, void *address, void *expected, void *value, int order, int on_failure);
/// ```
fn call_libatomic(program: &mut Program, graph: &mut Graph, node: Node, access: Access, size: u64) {
    let ty = program.types().of_mode(access.mode);
    let align = program.types().layout(ty).expect("a scalar has a layout").align;
    let plain = Access::new(access.mode, align);
    let opcode = graph.opcode(node);

    let mut buffers = Vec::new();
    for value in value_inputs(graph, node) {
        let buffer = new_slot(graph, ty, align);
        graph.insert_before(node, Op::Store(plain), &[buffer, value]);
        buffers.push(buffer);
    }
    let (name, result_buffer) = match opcode {
        Opcode::Load => ("__atomic_load", Some(*buffers.push_mut(new_slot(graph, ty, align)))),
        Opcode::Store => ("__atomic_store", None),
        Opcode::AtomicUpdate => ("__atomic_exchange", Some(*buffers.push_mut(new_slot(graph, ty, align)))),
        // If the value that it finds is not the expected one, the routine leaves it in that one's place.
        _ => ("__atomic_compare_exchange", Some(buffers[0])),
    };

    let order = access.order.unwrap_or(MemoryOrder::Relaxed);
    let address = graph.input(node, FIRST_VALUE_INPUT - 1);
    let mut arguments = vec![graph.int(program.data_layout().index_mode(), size as i64), address];
    arguments.extend(buffers);
    arguments.push(graph.int(Mode::I32, c_memory_order(order)));
    if opcode == Opcode::CompareExchange {
        arguments.push(graph.int(Mode::I32, c_memory_order(order_on_failure(order))));
    }
    insert_call(program, graph, node, name, &arguments);

    let result = result_buffer.map(|buffer| {
        let load = graph.insert_before(node, Op::Load(plain), &[buffer]);
        graph.proj(load, Output::Value(0), access.mode)
    });
    remove(graph, node, result);
}

fn new_slot(graph: &mut Graph, ty: Type, align: Align) -> Node {
    graph.pinned(graph.start_block(), Op::Slot(Storage::stack(ty, align)), Mode::Ptr, &[])
}

fn insert_call(program: &mut Program, graph: &mut Graph, before: Node, name: &str, arguments: &[Node]) {
    let parameters = arguments.iter().map(|&argument| program.types().of_mode(graph.mode(argument)));
    let signature = Signature::new(parameters, None);
    let mut site = CallSite::new(program.types().function(signature.clone()));
    site.no_unwind = true;
    let routine = library_function(program, name, signature);
    let mut inputs = vec![graph.address(routine)];
    inputs.extend(arguments);
    graph.insert_before(before, Op::Call(site), &inputs);
}

/// The external function of this name. An entity that is local to the program gives the name up.
fn library_function(program: &mut Program, name: &str, signature: Signature) -> Entity {
    match program.find(name) {
        Some(local) if program.entity(local).linkage.is_local() => {
            program.rename(local, format!("{name}.local"))
        }
        Some(external) => return external,
        None => {}
    }
    program.add_function(name, signature)
}

/// Removes an access, whose users get this result in place of its own.
fn remove(graph: &mut Graph, node: Node, result: Option<Node>) {
    if let (Some(old), Some(new)) = (graph.find_proj(node, Output::Value(0)), result) {
        graph.replace(old, new);
    }
    graph.remove_memory_operation(node);
}

/// A comparison that fails stores nothing, so it releases nothing.
fn order_on_failure(order: MemoryOrder) -> MemoryOrder {
    match order {
        MemoryOrder::Release => MemoryOrder::Relaxed,
        MemoryOrder::AcquireRelease => MemoryOrder::Acquire,
        other => other,
    }
}

/// The value of `__ATOMIC_RELAXED` and its kin.
fn c_memory_order(order: MemoryOrder) -> i64 {
    match order {
        MemoryOrder::Relaxed => 0,
        MemoryOrder::Acquire => 2,
        MemoryOrder::Release => 3,
        MemoryOrder::AcquireRelease => 4,
        MemoryOrder::Sequential => 5,
    }
}

//! Putting a copy of a callee's body in the place of a call.
//!
//! The copy is entered by a jump from where the call was. It has up to two ways out: its `Return`s become jumps to
//! the code after the call, and what it throws goes to the handler of the call's exception edge. At each of the two,
//! `Phi`s merge what the call's `Proj`s stood for.
//!
//! Most small bodies are one block, and need none of that: their nodes simply join the block of the call.

use firth_analysis::Effects;
use firth_irgraph::{
    Align, BulkAccess, CallRules, CallSite, Copies, Declarations, Graph, Mode, Node, Op, Opcode, Output,
    Storage,
};
use smallvec::{SmallVec, smallvec};

use super::InlinableCall;
use super::exceptions;
use super::reached::{Evaluator, Reached};
use crate::toolkit::attributes::{attributes_of, edit_call_site};

/// The position of a `Call`'s first argument, after its memory and its callee.
const FIRST_ARGUMENT: usize = 2;

/// An edge out of the copy, with what it has for each output of the call.
pub(super) struct Exit {
    pub(super) edge: Node,
    pub(super) memory: Node,
    /// The result, or else what was thrown.
    pub(super) value: Option<Node>,
    /// Which clause matched what was thrown.
    pub(super) selector: Option<Node>,
}

/// A block at which the caller goes on after the call. It has no predecessor until the copy's exits are led to it.
struct Continuation {
    block: Node,
    /// The nodes that the code from there on uses for the call's outputs.
    outputs: SmallVec<[(Output, Node); 3]>,
}

/// The caller with a gap where the call was.
struct Gap {
    /// The jump that is to enter the copy.
    entry: Node,
    on_return: Continuation,
    on_exception: Option<Continuation>,
}

/// The parts of the copy that are still to be connected.
pub(super) struct CopiedBody {
    /// Its `Return`s, `Unreachable`s, `Raise`s and `Resume`s.
    pub(super) terminators: Vec<Node>,
    pub(super) calls: Vec<Node>,
}

/// What has come of inlining a call.
pub(super) struct Spliced {
    /// The calls that came with the body.
    pub(super) calls: Vec<Node>,
    /// Whether blocks may have become unreachable, because the body does not return or does not throw.
    pub(super) has_cut_paths: bool,
}

/// Replaces the call.
pub(super) fn splice(declarations: &Declarations, graph: &mut Graph, inlinable: &InlinableCall) -> Spliced {
    let InlinableCall { call, ref callee, .. } = *inlinable;
    let site = graph.call_site(call).expect("the node is a call").clone();
    let body = inlinable.with_selectors.as_ref().unwrap_or(callee.graph);
    // If both calls must be tail calls, the callee's has to stay directly before a `Return`. The caller would return
    // at once anyway, so the copied `Return`s can simply be its own.
    let keeps_returns = callee.contents.has_must_tail_call && site.rules.contains(CallRules::MUST_TAIL);
    let had_exception_edge = graph.has_exception_edge(call);
    graph.set_current_location(graph.location(call));

    // 1. Do what entering the callee would have done.
    copy_by_value_arguments(declarations, graph, call, body);
    if !keeps_returns && let Some(exit) = straight_return(declarations, inlinable) {
        let calls = splice_straight_line(declarations, graph, call, &site, callee.graph, exit);
        return Spliced { calls, has_cut_paths: had_exception_edge };
    }
    let stack_mark = callee.contents.allocates_on_stack.then(|| save_stack(graph, call));

    // 2. Open the caller at the call, and copy the body into the gap.
    let gap = if had_exception_edge { open_at_edges(graph, call) } else { open_block(graph, call) };
    let mut copy = copy_body(graph, call, body, gap.entry);
    for &inner in &copy.calls {
        adjust_call(declarations, graph, inner, &site, body, keeps_returns);
    }

    // 3. Find the ways out. Those that lead to neither continuation leave the caller, as they left the callee.
    let throws = if inlinable.needs_handler {
        exceptions::redirect(declarations, graph, &site, &mut copy)
    } else {
        Vec::new()
    };
    let mut returns = Vec::new();
    for terminator in copy.terminators {
        if graph.opcode(terminator) == Opcode::Return && !keeps_returns {
            returns.push(jump_instead_of(graph, terminator));
        } else {
            graph.push_input(graph.end_block(), terminator);
        }
    }

    // 4. Lead them to the rest of the caller.
    gap.on_return.connect(graph, &returns, stack_mark);
    if let Some(on_exception) = gap.on_exception {
        on_exception.connect(graph, &throws, stack_mark);
    }
    graph.kill(call);
    Spliced { calls: copy.calls, has_cut_paths: had_exception_edge || returns.is_empty() }
}

/// The callee's `Return`, if that ends its first block and nothing before it needs a handler or a stack to be restored.
fn straight_return(declarations: &Declarations, inlinable: &InlinableCall) -> Option<Node> {
    let body = inlinable.callee.graph;
    let exit = body.terminator(body.start_block()).filter(|&exit| body.opcode(exit) == Opcode::Return)?;
    let may_throw = |call| !Effects::of_call(declarations, body, call).no_unwind;
    let needs_handler = inlinable.needs_handler && body.nodes_of([Opcode::Call]).any(may_throw);
    (!needs_handler && !inlinable.callee.contents.allocates_on_stack).then_some(exit)
}

/// Puts the nodes of a body's only block into the block of the call, and returns the calls among them.
fn splice_straight_line(
    declarations: &Declarations,
    graph: &mut Graph,
    call: Node,
    site: &CallSite,
    body: &Graph,
    exit: Node,
) -> Vec<Node> {
    if let Some(regular) = graph.find_proj(call, Output::Regular) {
        graph.make_unconditional(regular);
    }
    let copies = graph.copy_straight_line_from(body, graph.block_of(call), &bindings(graph, call, body));
    for (output, proj) in graph.projs(call).collect::<SmallVec<[_; 2]>>() {
        let returned = match (output, body.inputs(exit)) {
            (Output::Memory, &[memory, ..]) => memory,
            (_, &[_memory, result]) => result,
            _ => unreachable!("the callee returns each output that the call has"),
        };
        graph.replace(proj, copies.get(returned).expect("what is returned is copied"));
    }
    graph.kill(call);
    let calls = copied_calls(body, &copies);
    for &inner in &calls {
        adjust_call(declarations, graph, inner, site, body, false);
    }
    calls
}

/// Gives the callee its own copy of each object that is passed by value, in a new slot.
fn copy_by_value_arguments(declarations: &Declarations, graph: &mut Graph, call: Node, body: &Graph) {
    for (index, parameter) in declarations.signature(body.function()).parameters.iter().enumerate() {
        let Some((ty, align)) = parameter.by_value else { continue };
        let layout = declarations.types().layout(ty).expect("the signatures were compared by their sizes");
        let storage = Storage::stack(ty, align.max(layout.align));
        let slot = graph.pinned(graph.start_block(), Op::Slot(storage), Mode::Ptr, &[]);
        let original = graph.call_arguments(call)[index];
        let size = graph.int(declarations.data_layout().index_mode(), layout.size as i64);
        // The parameter's alignment is that of the copy. The original may be a field of a packed struct.
        graph.insert_before(call, Op::CopyMemory(BulkAccess::new(Align::BYTE)), &[slot, original, size]);
        graph.set_input(call, FIRST_ARGUMENT + index, slot);
    }
}

/// Marks the stack before the call. Without that, a call in a loop would allocate more in each iteration.
fn save_stack(graph: &mut Graph, call: Node) -> Node {
    let save = graph.insert_before(call, Op::StackSave, &[]);
    graph.new_proj(save, Output::Value(0), Mode::Ptr)
}

/// Opens a gap at a call in the middle of a block.
fn open_block(graph: &mut Graph, call: Node) -> Gap {
    let split = graph.split_block_before(call);
    graph.set_inputs(split.lower, &[]);
    let on_return = Continuation { block: split.lower, outputs: graph.projs(call).collect() };
    Gap { entry: split.jump, on_return, on_exception: None }
}

/// Opens a gap at a call that ends its block with a regular and an exception edge.
fn open_at_edges(graph: &mut Graph, call: Node) -> Gap {
    let edges = [Output::Regular, Output::Exception]
        .map(|output| graph.find_proj(call, output).expect("the call has both edges"));
    let blocks = edges.map(|edge| graph.split_edge(edge));

    // The call yields one memory for both edges, but the copy will have one for each. So each block gets a stand-in,
    // and each user of the call's memory is given the one that reaches it.
    let memory = graph.proj(call, Output::Memory, Mode::Memory);
    let stand_ins = blocks.map(|block| graph.pinned(block, Op::Phi, Mode::Memory, &[]));
    graph.repair_ssa(&stand_ins.map(|stand_in| (memory, stand_in)));
    let [regular_memory, exception_memory] = stand_ins;
    // Only `End` can still use it, to keep an endless loop alive.
    graph.replace(memory, regular_memory);

    for block in blocks {
        graph.set_inputs(block, &[]);
    }
    graph.kill_all(&edges);
    let entry = graph.pinned(graph.block_of(call), Op::Jmp, Mode::Control, &[]);

    let [regular_block, exception_block] = blocks;
    let mut on_return =
        Continuation { block: regular_block, outputs: smallvec![(Output::Memory, regular_memory)] };
    let mut on_exception =
        Continuation { block: exception_block, outputs: smallvec![(Output::Memory, exception_memory)] };
    for (output, proj) in graph.projs(call) {
        match output {
            Output::Thrown | Output::Selector => on_exception.outputs.push((output, proj)),
            _ => on_return.outputs.push((output, proj)),
        }
    }
    Gap { entry, on_return, on_exception: Some(on_exception) }
}

/// The call's memory and arguments, each after the callee's own that it stands for.
fn bindings(graph: &Graph, call: Node, body: &Graph) -> SmallVec<[(Node, Node); 8]> {
    let passed = |output| match output {
        Output::Value(index) => graph.call_arguments(call)[index as usize],
        _ => graph.memory_input(call),
    };
    body.projs(body.start()).map(|(output, proj)| (proj, passed(output))).collect()
}

fn copied_calls(body: &Graph, copies: &Copies) -> Vec<Node> {
    body.nodes_of([Opcode::Call]).filter_map(|call| copies.get(call)).collect()
}

/// Copies the blocks that the call can reach.
fn copy_body(graph: &mut Graph, call: Node, body: &Graph, entry: Node) -> CopiedBody {
    let reached = Reached::by(&Evaluator::new(graph, call, body));
    let copies = graph.copy_region_from(body, &reached.blocks, &bindings(graph, call, body));
    for edge in reached.decided_edges {
        graph.make_unconditional(copies.get(edge).expect("what is reached is copied"));
    }
    graph.push_input(copies.get(body.start_block()).expect("the start is reached"), entry);

    let terminators = body.inputs(body.end_block()).iter().filter_map(|&exit| copies.get(exit)).collect();
    CopiedBody { terminators, calls: copied_calls(body, &copies) }
}

/// Brings the attribute of a copied call up to date with where it now stands.
fn adjust_call(
    declarations: &Declarations,
    graph: &mut Graph,
    inner: Node,
    outer: &CallSite,
    body: &Graph,
    keeps_returns: bool,
) {
    let forbids_tail_calls = attributes_of(declarations, body).no_tail_calls;
    // What the outer call promised not to throw, an inner one cannot throw past the callee's own handlers.
    let gains_no_unwind = outer.no_unwind
        && !graph.has_exception_edge(inner)
        && !Effects::of_call(declarations, graph, inner).no_unwind;
    edit_call_site(graph, inner, |site| {
        site.no_unwind |= gains_no_unwind;
        if keeps_returns && site.rules.contains(CallRules::MUST_TAIL) {
            return;
        }
        // The caller may have more to do after it, and what the callee passes on may lie in the caller's frame.
        site.tail = false;
        site.rules.remove(CallRules::MUST_TAIL);
        if forbids_tail_calls {
            site.rules.insert(CallRules::NO_TAIL);
        }
    });
}

/// Puts a jump in the place of a `Return`, a `Raise` or a `Resume`.
pub(super) fn jump_instead_of(graph: &mut Graph, terminator: Node) -> Exit {
    let (memory, operands) = graph.inputs(terminator).split_first().expect("it takes memory");
    let (memory, value, selector) = (*memory, operands.first().copied(), operands.get(1).copied());
    let edge = graph.pinned(graph.block_of(terminator), Op::Jmp, Mode::Control, &[]);
    graph.kill(terminator);
    Exit { edge, memory, value, selector }
}

impl Exit {
    fn output(&self, output: Output) -> Node {
        let node = match output {
            Output::Memory => Some(self.memory),
            Output::Selector => self.selector,
            _ => self.value,
        };
        node.expect("an exit has each output that the call has on that side")
    }
}

impl Continuation {
    /// Makes the exits enter the block, and gives the users of the call's outputs what the exits bring.
    fn connect(self, graph: &mut Graph, exits: &[Exit], stack_mark: Option<Node>) {
        for exit in exits {
            graph.push_input(self.block, exit.edge);
        }
        for (output, old) in self.outputs {
            let values: SmallVec<[Node; 4]> = exits.iter().map(|exit| exit.output(output)).collect();
            let mut new = match values[..] {
                [only] => only,
                _ => graph.pinned(self.block, Op::Phi, graph.mode(old), &values),
            };
            if let (Output::Memory, Some(mark)) = (output, stack_mark) {
                new = graph.pinned(self.block, Op::StackRestore, Mode::Memory, &[new, mark]);
            }
            graph.replace(old, new);
        }
    }
}

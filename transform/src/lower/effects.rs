//! Replacing an operation on memory by a sequence of others.

use firth_irgraph::{Access, Graph, Mode, Node, Op, Output, Relation, Scalar, Sign};
use smallvec::SmallVec;

use super::emit::{Emitter, WORD, WORD_BYTES};

/// Operations in one block, each of which takes the memory of the one before.
pub(super) struct Chain {
    block: Node,
    pub(super) memory: Node,
}

impl Chain {
    /// Begins where `node`, whose first input is its memory, does.
    pub(super) fn before(graph: &Graph, node: Node) -> Self {
        Self { block: graph.block_of(node), memory: graph.input(node, 0) }
    }

    /// Adds an operation that yields a tuple, given its other inputs.
    fn push(&mut self, graph: &mut Graph, op: Op, operands: &[Node]) -> Node {
        let inputs: SmallVec<[Node; 3]> = [self.memory].iter().chain(operands).copied().collect();
        let tuple = graph.pinned(self.block, op, Mode::Tuple, &inputs);
        self.memory = graph.new_proj(tuple, Output::Memory, Mode::Memory);
        tuple
    }

    /// Adds an operation, and returns its value.
    pub(super) fn value(&mut self, graph: &mut Graph, op: Op, mode: Mode, operands: &[Node]) -> Node {
        let tuple = self.push(graph, op, operands);
        graph.new_proj(tuple, Output::Value(0), mode)
    }

    /// Loads the part of an access that has this mode and lies `offset` bytes after its address.
    pub(super) fn load(
        &mut self,
        e: &mut Emitter,
        whole: Access,
        address: Node,
        offset: u64,
        mode: Mode,
    ) -> Node {
        let address = e.offset_by(address, offset);
        self.value(e.graph, Op::Load(part_of(whole, offset, mode)), mode, &[address])
    }

    /// Stores the part of an access that lies `offset` bytes after its address.
    pub(super) fn store(&mut self, e: &mut Emitter, whole: Access, address: Node, offset: u64, value: Node) {
        let (address, part) = (e.offset_by(address, offset), part_of(whole, offset, e.graph.mode(value)));
        self.push(e.graph, Op::Store(part), &[address, value]);
    }

    /// Takes the place of `node`, which has no exception edge.
    pub(super) fn replace(self, graph: &mut Graph, node: Node, value: Option<Node>) {
        if graph.mode(node) == Mode::Memory {
            return graph.replace(node, self.memory);
        }
        for (output, new) in [(Output::Memory, Some(self.memory)), (Output::Value(0), value)] {
            if let (Some(old), Some(new)) = (graph.find_proj(node, output), new) {
                graph.replace(old, new);
            }
        }
        graph.kill(node);
    }
}

fn part_of(mut access: Access, offset: u64, mode: Mode) -> Access {
    (access.mode, access.align) = (mode, access.align.at_offset(offset));
    access
}

/// The offset and mode of each of the fewest words, half-words and bytes that cover exactly `size` bytes.
pub(super) fn pieces(size: u64) -> impl Iterator<Item = (u64, Mode)> {
    let mut next = 0;
    std::iter::from_fn(move || {
        let (offset, bytes) = (next, WORD_BYTES.min(1 << (size - next).checked_ilog2()?));
        next += bytes;
        Some((offset, Mode::Int(8 * bytes as u16)))
    })
}

pub(super) fn has_exception_edge(graph: &Graph, node: Node) -> bool {
    graph.find_proj(node, Output::Exception).is_some()
}

/// Takes the exception edge off a `Load`, `Store`, `Div` or `Mod`, so that several nodes can replace it.
///
/// The operation moves to a block that is skipped when it would throw. Its edges go to a division of words
/// that throws in just those cases, so they still share one memory.
pub(super) fn detach_exception_edge(e: &mut Emitter, node: Node) {
    let completes = completion_test(e, node);
    let graph = &mut *e.graph;
    let cond = graph.pinned(graph.block_of(node), Op::Cond(None), Mode::Tuple, &[completes]);
    let [taken, skipped] =
        [Output::True, Output::False].map(|edge| graph.new_proj(cond, edge, Mode::Control));
    let guarded = graph.new_block(&[taken]);
    let done = graph.pinned(guarded, Op::Jmp, Mode::Control, &[]);
    let join = graph.new_block(&[done, skipped]);
    graph.set_block(node, Some(guarded));

    let projs: Vec<(Output, Node)> = graph.projs(node).collect();
    let memories = [graph.new_proj(node, Output::Memory, Mode::Memory), graph.input(node, 0)];
    let memory = graph.pinned(join, Op::Phi, Mode::Memory, &memories);
    let (dividend, divisor) = (e.word(0), e.convert(completes, WORD));
    let graph = &mut *e.graph;
    let thrower = graph.pinned(join, Op::Div(Sign::Unsigned), Mode::Tuple, &[memory, dividend, divisor]);
    for (output, proj) in projs {
        let mode = graph.mode(proj);
        if output == Output::Value(0) {
            let phi = graph.pinned(join, Op::Phi, mode, &[]);
            graph.replace_uses(proj, phi);
            let values = [proj, graph.unknown(mode)];
            graph.set_inputs(phi, &values);
        } else {
            graph.set_input(proj, 0, thrower);
            graph.set_block(proj, Some(join));
        }
    }
}

/// Whether the operation does not throw.
fn completion_test(e: &mut Emitter, node: Node) -> Node {
    let (Op::Div(sign) | Op::Mod(sign)) = *e.graph.op(node) else {
        let null = e.graph.constant(Scalar::zero(Mode::Ptr));
        return e.compare(Relation::NE, e.graph.input(node, 1), null);
    };
    let [_, left, right] = e.graph.operands(node);
    let Mode::Vector(vector) = e.graph.mode(left) else { return is_divisible(e, sign, left, right) };
    let always = e.graph.constant(true);
    (0..vector.lanes()).fold(always, |others, lane| {
        let [left, right] =
            [left, right].map(|side| e.exact(Op::Extract(lane.into()), vector.lane(), &[side]));
        let this = is_divisible(e, sign, left, right);
        e.and(others, this)
    })
}

fn is_divisible(e: &mut Emitter, sign: Sign, left: Node, right: Node) -> Node {
    let nonzero = e.test(Relation::NE, right, 0);
    if sign == Sign::Unsigned {
        return nonzero;
    }
    let minimum = e.graph.constant(Scalar::bit(e.graph.mode(left), e.bits(left) - 1));
    let (above_minimum, not_negating) =
        (e.compare(Relation::NE, left, minimum), e.test(Relation::NE, right, -1));
    let fits = e.or(above_minimum, not_negating);
    e.and(nonzero, fits)
}

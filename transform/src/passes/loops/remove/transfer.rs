//! Recognising a loop that fills or copies memory, and making the one operation that does the same.

use firth_analysis::{Affine, Aliases, CountedExit, Footprint};
use firth_irgraph::{Access, BulkAccess, Graph, Mode, Node, Op, Output, ops};
use smallvec::SmallVec;

use crate::loops::formulas::{self, base_of, count_plus, last_value};
use crate::loops::{Loop, is_quiet};

/// What a loop writes to adjacent elements.
pub(super) struct Transfer {
    /// The memory before the loop.
    memory: Node,
    destination: Affine,
    bulk: BulkAccess,
    source: Source,
}

enum Source {
    /// An invariant `i8`.
    Byte(Node),
    /// A constant whose bytes are all this one.
    ConstantByte(u8),
    /// The elements at these addresses.
    Elements(Affine),
}

/// A plain load or store that goes over adjacent elements, upwards or downwards.
struct Walk {
    access: Access,
    address: Affine,
}

impl Walk {
    fn of(graph: &Graph, body: &Loop, node: Node) -> Option<Self> {
        let (&Op::Load(access) | &Op::Store(access)) = graph.op(node) else { return None };
        if !access.mode.is_scalar() || !is_quiet(graph, node) {
            return None;
        }
        let [_memory, address] = graph.operands(node);
        let address = body.affine(graph, address)?;
        let stride_bits = address.step.as_const()?.unsigned_abs().checked_mul(8)?;
        let leaves_no_gap = body.nest.declarations.data_layout().bits(access.mode) == Some(stride_bits);
        leaves_no_gap.then_some(Self { access, address })
    }

    fn element_bytes(&self) -> usize {
        self.address.step.constant().unsigned_abs() as usize
    }
}

impl Transfer {
    pub(super) fn of(graph: &Graph, aliases: &Aliases, body: &Loop, exit: &CountedExit) -> Option<Self> {
        if body.blocks.len() > 1 {
            return None;
        }
        // A third operation is enough to rule the loop out.
        let operations: SmallVec<[Node; 3]> = body.operations(graph).take(3).collect();
        let store = *operations.iter().find(|&&node| matches!(graph.op(node), Op::Store(_)))?;
        let ops::Store { value, .. } = graph.view(store)?;
        let written = Walk::of(graph, body, store)?;
        let mut bulk = BulkAccess::new(written.access.align);

        let load = graph.skip_proj(value);
        let source = match operations.len() {
            1 => fill_byte(graph, body, &written, value)?,
            2 if operations.contains(&load) && *graph.op(value) == Op::Proj(Output::Value(0)) => {
                let read =
                    Walk::of(graph, body, load).filter(|read| read.address.step == written.address.step)?;
                bulk.align = bulk.align.min(read.access.align);
                bulk.may_overlap = may_overlap(graph, body, aliases, &written.address, &read.address)?;
                // Bytes shifted within an array are out of step with the library's words, and often few.
                if bulk.may_overlap && written.access.mode == Mode::I8 && exit.count.as_const().is_none() {
                    return None;
                }
                Source::Elements(read.address)
            }
            _ => return None,
        };
        let memory = graph.input(body.memory_phi(graph)?, body.entry());
        Some(Self { memory, destination: written.address, bulk, source })
    }

    /// The function of the C library that the operation may become a call of.
    pub(super) fn library_function(&self) -> &'static str {
        match self.source {
            Source::Byte(_) | Source::ConstantByte(_) => "memset",
            Source::Elements(_) if self.bulk.may_overlap => "memmove",
            Source::Elements(_) => "memcpy",
        }
    }

    /// Puts the operation before the loop, and returns the memory that it leaves.
    pub(super) fn build(&self, graph: &mut Graph, body: &Loop, exit: &CountedExit) -> Node {
        let (op, operand) = match &self.source {
            Source::Byte(byte) => (Op::FillMemory(self.bulk), *byte),
            Source::ConstantByte(byte) => (Op::FillMemory(self.bulk), graph.int(Mode::I8, (*byte).into())),
            Source::Elements(source) => (Op::CopyMemory(self.bulk), lowest_address(graph, source, exit)),
        };
        let index_mode = Mode::Int(self.destination.step.bits());
        let iterations = count_plus(graph, &exit.count, 1, index_mode);
        let element_bytes = graph.int(index_mode, self.destination.step.constant().abs());
        let destination = lowest_address(graph, &self.destination, exit);
        let size = graph.mul(iterations, element_bytes);
        let block = body.preheader(graph);
        graph.pinned(block, op, Mode::Memory, &[self.memory, destination, operand, size])
    }
}

/// The one byte that a loop writes everywhere by storing this value.
fn fill_byte(graph: &Graph, body: &Loop, written: &Walk, value: Node) -> Option<Source> {
    if written.access.mode == Mode::I8 && body.is_invariant(graph, value) {
        return Some(Source::Byte(value));
    }
    let bytes = graph.as_const(value)?.to_le_bytes(written.element_bytes());
    bytes.iter().all(|&byte| byte == bytes[0]).then_some(Source::ConstantByte(bytes[0]))
}

/// The first address of a walk upwards, or the last of one downwards.
fn lowest_address(graph: &mut Graph, address: &Affine, exit: &CountedExit) -> Node {
    if address.step.constant() > 0 {
        formulas::value(graph, &address.start, Mode::Ptr)
    } else {
        last_value(graph, address, Mode::Ptr, &exit.count)
    }
}

/// Whether two walks may overlap. It is `None` if an element may be read after it has been written, as no `CopyMemory`
/// does that.
fn may_overlap(
    graph: &Graph,
    body: &Loop,
    aliases: &Aliases,
    destination: &Affine,
    source: &Affine,
) -> Option<bool> {
    if let Some(lead) = source.start.offset_from(&destination.start) {
        let reads_run_ahead = lead.signum() == source.step.constant().signum();
        return if reads_run_ahead { Some(true) } else { None };
    }
    let written = Footprint::new(graph, base_of(graph, &destination.start)?.value, None);
    let read = Footprint::new(graph, base_of(graph, &source.start)?.value, None);
    if aliases.may_alias(body.nest.declarations, graph, &written, &read) { None } else { Some(false) }
}

//! The bytes of an access, as a base and an offset.
//!
//! ```text
//! %row  = Offset %table, %i       root:   %table
//! %cell = Offset %row, i32 8      base:   %row
//! Load(mode i32) %m, %cell        offset: 8, size: 4
//! ```

use firth_irgraph::{AliasTag, Declarations, Graph, Mode, Node, Op, Opcode};

use super::objects::is_read_only;

/// A root is sought through at most this many displacements.
const MAX_DISPLACEMENTS: usize = 12;
/// Addresses wrap. Two ranges that together span no more than this cannot meet that way, even with 32-bit addresses.
const MAX_SPAN: u64 = 1 << 31;

/// The bytes that an operation touches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[doc(alias = "MemoryLocation")]
pub struct Footprint {
    /// The address without its constant displacements.
    pub base: Node,
    /// The sum of those.
    pub offset: i64,
    /// The number of bytes, if it is known.
    pub size: Option<u64>,
    /// The address without any displacements, unless there are very many. LLVM calls it the underlying object.
    pub root: Option<Node>,
    /// The source-language type of the access. Only [`Aliases::may_clobber`](crate::Aliases::may_clobber) uses it.
    pub tag: Option<AliasTag>,
}

/// Whether the operation gives an address within the object of its first input.
#[inline]
pub(super) fn is_displacement(opcode: Opcode) -> bool {
    matches!(opcode, Opcode::Offset | Opcode::Sel | Opcode::SelElement)
}

/// The number of bytes that an `Offset` adds, if that is a constant.
fn constant_displacement(graph: &Graph, node: Node) -> Option<i64> {
    if graph.opcode(node) != Opcode::Offset {
        return None;
    }
    let [_base, offset] = graph.operands(node);
    graph.as_i64(offset)
}

/// The bytes that a value of this mode takes in memory, padding apart.
fn stored_size(declarations: &Declarations, mode: Mode) -> Option<u64> {
    match mode {
        Mode::Aggregate(ty) => declarations.types().layout(ty).map(|layout| layout.size),
        _ => declarations.data_layout().bits(mode).map(|bits| bits.div_ceil(8)),
    }
}

impl Footprint {
    /// So many bytes at an address.
    pub fn new(graph: &Graph, address: Node, size: Option<u64>) -> Self {
        let mut footprint = Self { base: address, offset: 0, size, root: None, tag: None };
        let mut node = address;
        for _ in 0..MAX_DISPLACEMENTS {
            if !is_displacement(graph.opcode(node)) {
                footprint.root = Some(node);
                break;
            }
            let [inner] = graph.operands(node);
            // The base follows the walk only as far as the displacements are constants. Their sum is kept to 32 bits,
            // so that it means the same at any width of address, and so that differences of sums cannot overflow.
            if node == footprint.base
                && let Some(step) = constant_displacement(graph, node)
                && let Some(total) = footprint.offset.checked_add(step)
                && i32::try_from(total).is_ok()
            {
                footprint.base = inner;
                footprint.offset = total;
            }
            node = inner;
        }
        footprint
    }

    /// The bytes at an address, as many as a node says.
    pub(super) fn with_size_node(graph: &Graph, address: Node, size: Node) -> Self {
        let size = graph.as_const(size).and_then(|size| size.to_u64());
        Self::new(graph, address, size)
    }

    /// What a `Load` or a `Store` accesses, or what a `CopyMemory`, a `FillMemory` or a lifetime marker writes.
    /// `None` means only that the node has no one footprint, not that it leaves memory alone.
    pub fn of(declarations: &Declarations, graph: &Graph, node: Node) -> Option<Self> {
        match graph.op(node) {
            Op::Load(access) | Op::Store(access) => {
                let [_memory, address] = graph.operands(node);
                let size = stored_size(declarations, access.mode);
                Some(Self { tag: access.tag, ..Self::new(graph, address, size) })
            }
            Op::CopyMemory(_) | Op::FillMemory(_) => {
                let [_memory, destination, _content, size] = graph.operands(node);
                Some(Self::with_size_node(graph, destination, size))
            }
            Op::LifetimeStart | Op::LifetimeEnd => {
                let [_memory, slot] = graph.operands(node);
                Some(Self::new(graph, slot, None))
            }
            _ => None,
        }
    }

    /// How far into these bytes the others begin, if they are certain to lie wholly within them.
    pub fn covers(&self, other: &Self) -> Option<u64> {
        if self.base != other.base {
            return None;
        }
        let start = u64::try_from(other.offset - self.offset).ok()?;
        let end = start.checked_add(other.size?)?;
        (end <= self.size?).then_some(start)
    }

    /// Whether these bytes lie wholly before the others, which have the same base.
    pub(super) fn ends_before(&self, other: &Self) -> bool {
        debug_assert_eq!(self.base, other.base);
        let (Some(size), Some(other_size)) = (self.size, other.size) else { return false };
        let Ok(distance) = u64::try_from(other.offset - self.offset) else { return false };
        size <= distance && distance.saturating_add(other_size) <= MAX_SPAN
    }

    /// Whether the bytes lie in a read-only global.
    pub(super) fn is_read_only(&self, declarations: &Declarations, graph: &Graph) -> bool {
        self.root.is_some_and(|root| is_read_only(declarations, graph, root))
    }
}

/// The footprint of a `Load`.
///
/// [`Aliases::may_clobber`](crate::Aliases::may_clobber) takes this type so that it cannot be asked about a store,
/// for which tags prove nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LoadedBytes(Footprint);

impl LoadedBytes {
    /// What the node reads, if it is a `Load`.
    pub fn of(declarations: &Declarations, graph: &Graph, load: Node) -> Option<Self> {
        match graph.op(load) {
            Op::Load(_) => Footprint::of(declarations, graph, load).map(Self),
            _ => None,
        }
    }

    /// What the load would read if its [`base`](Footprint::base) were this address, as when that is a `Phi` of it.
    pub fn rebased(&self, graph: &Graph, base: Node) -> Option<Self> {
        let start = Footprint::new(graph, base, self.0.size);
        let offset = i32::try_from(start.offset + self.0.offset).ok()?;
        Some(Self(Footprint { offset: offset.into(), tag: self.0.tag, ..start }))
    }

    /// The bytes.
    pub fn footprint(&self) -> &Footprint {
        &self.0
    }
}

//! Chains of `Offset`s. The base stays the base, and the constant ends outermost, where an access can absorb it.

use firth_irgraph::{Graph, Mode, Node, Op};
use smallvec::SmallVec;

use super::Ranks;

/// The greatest constant that is taken out of an index. An addressing mode is unlikely to hold more.
const MAX_DISPLACEMENT: u64 = 4095;
/// How many users of an index are searched for another address that it is part of.
const MAX_USERS: usize = 8;

/// An index of the form `x + c`, or that shifted or multiplied by a constant.
#[derive(Clone, Copy)]
pub(super) struct Displaced {
    variable: Node,
    /// The shift or product.
    scaling: Option<Node>,
    bytes: i64,
}

/// The parts of an index that nothing else needs as it is.
pub(super) fn displaced(graph: &Graph, index: Node) -> Option<Displaced> {
    let constant = |node| graph.as_i64(graph.input(node, 1));
    let (sum, scaling, scale) = match graph.op(index) {
        Op::Add => (index, None, 1),
        Op::Mul => (graph.input(index, 0), Some(index), constant(index)?),
        Op::Shl => (
            graph.input(index, 0),
            Some(index),
            1 << constant(index).filter(|shift| (0..12).contains(shift))?,
        ),
        _ => return None,
    };
    if *graph.op(sum) != Op::Add || graph.only_user(sum).is_none() || graph.only_user(index).is_none() {
        return None;
    }
    let bytes = constant(sum)?.checked_mul(scale).filter(|bytes| bytes.unsigned_abs() <= MAX_DISPLACEMENT)?;
    Some(Displaced { variable: graph.input(sum, 0), scaling, bytes })
}

/// Whether the address without the constant is itself accessed. That access adds its base and index for nothing,
/// while sharing their sum would take an instruction on its path.
fn is_accessed_as_it_is(graph: &Graph, base: Node, parts: Displaced) -> bool {
    let users = |node| graph.users(node).take(MAX_USERS);
    let is_accessed = |address: Node| {
        *graph.op(address) == Op::Offset
            && graph.input(address, 0) == base
            && users(address).any(|user| matches!(graph.op(user), Op::Load(_) | Op::Store(_)))
    };
    match parts.scaling {
        None => users(parts.variable).any(is_accessed),
        Some(scaling) => users(parts.variable)
            .filter(|&user| graph.op(user) == graph.op(scaling))
            .flat_map(users)
            .any(is_accessed),
    }
}

pub(super) struct Address {
    base: Node,
    /// From the outermost inwards.
    indices: SmallVec<[(Node, Option<Displaced>); 4]>,
    bytes: i64,
    index_mode: Mode,
}

impl Address {
    /// The chain that ends in this root, if building it again would improve it.
    pub(super) fn improving(graph: &Graph, ranks: &Ranks, root: Node) -> Option<Self> {
        let (rank, index_mode) = (ranks.of(root), graph.mode(graph.input(root, 1)));
        let mut address = Self { base: root, indices: SmallVec::new(), bytes: 0, index_mode };
        let mut has_buried_constant = false;
        while address.base == root || ranks.is_inner(graph, address.base) {
            let [base, index] = graph.operands(address.base);
            if let Some(bytes) = graph.as_i64(index) {
                address.bytes = address.bytes.wrapping_add(bytes);
                has_buried_constant |= address.base != root;
            } else {
                let parts = displaced(graph, index)
                    .filter(|&parts| ranks.of(index) == rank && !is_accessed_as_it_is(graph, base, parts));
                address.bytes = address.bytes.wrapping_add(parts.map_or(0, |parts| parts.bytes));
                has_buried_constant |= parts.is_some();
                address.indices.push((index, parts));
            }
            address.base = base;
        }
        let is_invariant = |node| ranks.of(node) < rank;
        let regroups =
            is_invariant(address.base) && address.indices.iter().any(|&(index, _)| is_invariant(index));
        (has_buried_constant || regroups).then_some(address)
    }

    pub(super) fn build(mut self, graph: &mut Graph, ranks: &mut Ranks) -> Node {
        self.indices.reverse();
        self.indices.sort_by_key(|&(index, _)| ranks.of(index));
        let mut address = self.base;
        for (index, parts) in self.indices {
            let index = match parts {
                Some(Displaced { variable, scaling: Some(scaling), .. }) => {
                    graph.binary(graph.op(scaling).clone(), variable, graph.input(scaling, 1))
                }
                Some(Displaced { variable, .. }) => variable,
                None => index,
            };
            ranks.note(graph, index);
            address = graph.offset(address, index);
            ranks.note(graph, address);
        }
        if self.bytes != 0 {
            let bytes = graph.int(self.index_mode, self.bytes);
            address = graph.offset(address, bytes);
        }
        ranks.note(graph, address)
    }
}

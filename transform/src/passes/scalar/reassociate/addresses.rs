//! Chains of `Offset`s. The base stays the base, and the constant ends outermost, where an access can absorb it:
//! `p + ((i + 1) << 2)` becomes `(p + (i << 2)) + 4`.

use firth_irgraph::{Graph, Mode, Node, Op, TargetDescription, ops};
use smallvec::SmallVec;

use super::Ranks;
use crate::toolkit::operands::access_through;

/// An index of the form `x + c`, or that shifted or multiplied by a constant.
#[derive(Clone, Copy)]
pub(super) struct DisplacedIndex {
    variable: Node,
    /// The shift or product.
    scaling: Option<Node>,
    /// What the constant adds to the address.
    bytes: i64,
}

impl DisplacedIndex {
    /// The parts of an index that nothing else needs as it is, if an access may be able to hold its constant.
    pub(super) fn of(graph: &Graph, target: &TargetDescription, index: Node) -> Option<Self> {
        let (sum, scale) = match (graph.op(index), graph.inputs(index)) {
            (Op::Add, _) => (index, 1),
            (Op::Mul, &[sum, factor]) => (sum, graph.as_i64(factor)?),
            (Op::Shl, &[sum, amount]) => (sum, 2i64.checked_pow(graph.as_i64(amount)?.try_into().ok()?)?),
            _ => return None,
        };
        let ops::Add { left: variable, right: addend, .. } = graph.view(sum)?;
        if graph.only_user(sum).is_none() || graph.only_user(index).is_none() {
            return None;
        }
        let bytes = graph.as_i64(addend)?.checked_mul(scale)?;
        if bytes.unsigned_abs() > target.addressing.far_displacement {
            return None;
        }
        Some(Self { variable, scaling: (index != sum).then_some(index), bytes })
    }

    /// Whether the address without the constant is itself accessed. That access adds its base and index for nothing,
    /// while sharing their sum would take an instruction on its path.
    fn is_accessed_without_constant(self, graph: &Graph, base: Node, max_users: usize) -> bool {
        let Some(scaling) = self.scaling else {
            return is_accessed_at(graph, base, self.variable, max_users);
        };
        let mut scaled =
            graph.users(self.variable).take(max_users).filter(|&user| graph.op(user) == graph.op(scaling));
        scaled.any(|index| is_accessed_at(graph, base, index, max_users))
    }

    fn build_without_constant(self, graph: &mut Graph) -> Node {
        let Some(scaling) = self.scaling else { return self.variable };
        let [_sum, scale] = graph.operands(scaling);
        graph.binary(graph.op(scaling).clone(), self.variable, scale)
    }
}

/// Whether some load or store uses `base + index`.
fn is_accessed_at(graph: &Graph, base: Node, index: Node, max_users: usize) -> bool {
    graph.users(index).take(max_users).any(|address| {
        graph.view::<ops::Offset>(address).is_some_and(|offset| offset.base == base)
            && graph
                .users(address)
                .take(max_users)
                .any(|user| matches!(graph.op(user), Op::Load(_) | Op::Store(_)))
    })
}

/// Whether each user of the address can hold the displacement, and some user needs the sum of the base and the index
/// anyway: an access that cannot shift the index, or the address of a later field.
fn prefers_displacement(
    graph: &Graph,
    target: &TargetDescription,
    address: Node,
    index: Node,
    bytes: i64,
) -> bool {
    let Some(ops::Shl { amount, .. }) = graph.view(index) else { return false };
    let Some(shift) = graph.as_i64(amount).and_then(|shift| u32::try_from(shift).ok()) else { return false };
    let mut needs_sum = false;
    for edge in graph.uses(address) {
        if let Some(access) = access_through(graph, edge) {
            let modes = target.addressing_modes(access.mode);
            if !modes.holds_displacement(bytes) {
                return false;
            }
            needs_sum |= !modes.holds_index(shift);
        } else if is_near_field(graph, target, edge.user, bytes) {
            needs_sum = true;
        } else {
            return false;
        }
    }
    needs_sum
}

/// Whether the node adds a constant that any access could hold with so many more bytes.
fn is_near_field(graph: &Graph, target: &TargetDescription, node: Node, bytes: i64) -> bool {
    let constant = graph.view::<ops::Offset>(node).and_then(|field| graph.as_i64(field.offset));
    constant.is_some_and(|own| own.wrapping_add(bytes).unsigned_abs() <= target.addressing.near_displacement)
}

/// An offset of a chain that is not constant.
struct Index {
    node: Node,
    /// Its parts, if its constant is taken out.
    displaced: Option<DisplacedIndex>,
}

/// `base + indices + bytes`.
pub(super) struct Address {
    base: Node,
    /// From the outermost inwards.
    indices: SmallVec<[Index; 4]>,
    bytes: i64,
    index_mode: Mode,
}

impl Address {
    /// The chain that ends in this root, if building it again would improve it.
    pub(super) fn if_improvable(
        graph: &Graph,
        target: &TargetDescription,
        ranks: &Ranks,
        root: Node,
        max_users: usize,
    ) -> Option<Self> {
        let rank = ranks.of(root);
        let [_, outermost_index] = graph.operands(root);
        let mut indices = SmallVec::<[Index; 4]>::new();
        let mut bytes = 0i64;
        let mut has_buried_constant = false;
        let mut link = root;
        while link == root || ranks.is_inner(graph, link) {
            let [base, index] = graph.operands(link);
            if let Some(constant) = graph.as_i64(index) {
                bytes = bytes.wrapping_add(constant);
                has_buried_constant |= link != root;
            } else {
                // An index of lower rank leaves the loop whole, constant and all.
                let displaced = DisplacedIndex::of(graph, target, index).filter(|parts| {
                    ranks.of(index) == rank && !parts.is_accessed_without_constant(graph, base, max_users)
                });
                if let Some(parts) = displaced {
                    bytes = bytes.wrapping_add(parts.bytes);
                    has_buried_constant = true;
                }
                indices.push(Index { node: index, displaced });
            }
            link = base;
        }
        // An access that cannot scale an index needs an addition either way, and then takes the constant for nothing.
        if let [index] = &indices[..]
            && let Some(ops::Offset { base, offset, .. }) = graph.view(link)
            && let Some(constant) = graph.as_i64(offset)
            && prefers_displacement(graph, target, root, index.node, bytes.wrapping_add(constant))
        {
            bytes = bytes.wrapping_add(constant);
            has_buried_constant = true;
            link = base;
        }
        let is_invariant = |node| ranks.of(node) < rank;
        let joins_invariants = is_invariant(link) && indices.iter().any(|index| is_invariant(index.node));
        if !has_buried_constant && !joins_invariants {
            return None;
        }
        Some(Self { base: link, indices, bytes, index_mode: graph.mode(outermost_index) })
    }

    /// The lowest ranks come first, and the constant last.
    pub(super) fn build(mut self, graph: &mut Graph, ranks: &mut Ranks) -> Node {
        self.indices.reverse();
        self.indices.sort_by_key(|index| ranks.of(index.node));
        let mut address = self.base;
        for Index { node, displaced } in self.indices {
            let index = displaced.map_or(node, |parts| parts.build_without_constant(graph));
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

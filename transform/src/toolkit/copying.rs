//! What passes that copy code ask before they do.

use firth_irgraph::{Graph, Node, Op, Opcode};
use rustc_hash::FxHashSet;

use super::branches::block_of_use;

/// The operations whose value is the compiler's choice, so that two copies of one need not agree.
const CHOICES: [Opcode; 3] = [Opcode::Freeze, Opcode::IsConstant, Opcode::ObjectSize];
/// The most uses that [`splits_a_choice`] looks at before it assumes the worst.
const MAX_SEARCHED_USES: usize = 1024;

/// Whether the function may have the operation twice.
pub(crate) fn may_be_copied(op: &Op) -> bool {
    match op {
        Op::Call(site) => !site.returns_twice,
        op => !matches!(op, Op::Asm(_) | Op::IJmp),
    }
}

/// Whether the node is a `Freeze`, an `IsConstant` or an `ObjectSize`.
pub(crate) fn is_choice(graph: &Graph, node: Node) -> bool {
    CHOICES.contains(&graph.opcode(node))
}

/// Whether the graph has such a node at all. Most have none, and need no [`splits_a_choice`].
pub(crate) fn has_choices(graph: &Graph) -> bool {
    graph.nodes_of(CHOICES).next().is_some()
}

/// Whether copying these blocks could give two users of one `Freeze`, or of a like choice, different values.
///
/// A floating node on a value `v` of the blocks is built again wherever it is needed: on `v'` in the copy, and on
/// `Phi(v, v')` after it. If `v` is unspecified, `Freeze(v')` and `Freeze(Phi(v, v'))` may fix it in different ways. So
/// the blocks may be copied only if nothing outside them needs the result.
pub(crate) fn splits_a_choice(graph: &Graph, blocks: &[Node]) -> bool {
    #[derive(Clone, Copy, PartialEq, Eq, Hash)]
    struct Dependant {
        node: Node,
        is_chosen: bool,
    }

    let members = blocks.iter().flat_map(|&block| graph.members(block));
    let values = members.filter(|&node| graph.mode(node).is_data() && !graph.opcode(node).is_floating());
    let mut pending: Vec<Dependant> = values.map(|node| Dependant { node, is_chosen: false }).collect();
    let mut seen = FxHashSet::default();
    let mut searched_uses = 0;
    while let Some(Dependant { node, is_chosen }) = pending.pop() {
        for edge in graph.uses(node) {
            searched_uses += 1;
            if searched_uses > MAX_SEARCHED_USES {
                return true;
            }
            if graph.opcode(edge.user).is_floating() {
                let user = Dependant { node: edge.user, is_chosen: is_chosen || is_choice(graph, edge.user) };
                if seen.insert(user) {
                    pending.push(user);
                }
            } else if is_chosen && !blocks.contains(&block_of_use(graph, edge)) {
                return true;
            }
        }
    }
    false
}

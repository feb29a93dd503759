//! Building the ways round a block.

use firth_irgraph::{Graph, Mode, Node, Op, Opcode};
use smallvec::SmallVec;

use crate::PassContext;
use crate::toolkit::branches::{entry, is_empty};
use crate::toolkit::operands::selector;

/// A copy of a block for some of its edges.
pub(super) struct Detour {
    pub(super) block: Node,
    pub(super) edges: SmallVec<[Node; 2]>,
    /// The exit that those edges decide for. Without one the copy keeps the branch.
    pub(super) exit: Option<Node>,
}

/// A pinned value and one of its copies, as [`Graph::repair_ssa`] takes them.
type Definition = (Node, Node);

/// Builds the detours, of which those of later blocks must come first. Tells whether it built any.
pub(super) fn build_all(graph: &mut Graph, detours: &[Detour], context: &mut PassContext) -> bool {
    let mut definitions: Vec<Definition> = Vec::new();
    let before = graph.stamp();
    for detour in detours {
        if context.permit(if detour.exit.is_some() { "threaded branches" } else { "copied branches" }) {
            detour.build(graph, &mut definitions);
        }
    }
    if graph.stamp() == before {
        return false;
    }
    graph.repair_ssa(&definitions);
    graph.remove_unreachable_blocks();
    for (original, copy) in definitions {
        remove_if_trivial(graph, original);
        remove_if_trivial(graph, copy);
    }
    true
}

fn remove_if_trivial(graph: &mut Graph, node: Node) {
    if graph.contains(node)
        && graph.opcode(node) == Opcode::Phi
        && let Some(value) = graph.trivial_phi_value(node)
    {
        graph.replace(node, value);
    }
}

/// Makes a new edge bring what an exit does, to where that leads. The repair finds the copies of those values.
fn connect_like(graph: &mut Graph, edge: Node, exit: Node) {
    let target = entry(graph, exit);
    graph.push_predecessor(target.user, edge, |graph, phi| graph.input(phi, target.position));
}

impl Detour {
    /// Copies the block, and moves the edges over to the copy with their `Phi` inputs.
    fn build(&self, graph: &mut Graph, definitions: &mut Vec<Definition>) {
        let first_own = definitions.len();
        let copy = match self.exit {
            Some(exit) if is_empty(graph, self.block) => self.copy_phis(graph, exit, definitions),
            _ => self.copy_block(graph, definitions),
        };
        for &edge in &self.edges {
            let position = entry(graph, edge).position;
            for &(original, image) in &definitions[first_own..] {
                if graph.opcode(original) == Opcode::Phi {
                    graph.push_input(image, graph.input(original, position));
                }
            }
            graph.remove_predecessor(self.block, position);
            graph.push_input(copy, edge);
        }
    }

    /// Unlike a full copy, this takes no time for the block's other edges and exits, which may be thousands.
    fn copy_phis(&self, graph: &mut Graph, exit: Node, definitions: &mut Vec<Definition>) -> Node {
        let copy = graph.new_block(&[]);
        for phi in graph.phis(self.block).collect::<SmallVec<[Node; 8]>>() {
            definitions.push((phi, graph.pinned(copy, Op::Phi, graph.mode(phi), &[])));
        }
        let jump = graph.pinned(copy, Op::Jmp, Mode::Control, &[]);
        connect_like(graph, jump, exit);
        copy
    }

    fn copy_block(&self, graph: &mut Graph, definitions: &mut Vec<Definition>) -> Node {
        let copies = graph.copy_region(&[self.block]);
        let image = |node| copies.get(node).expect("it is in the block");
        if let Some(exit) = self.exit {
            let condition = selector(graph, graph.skip_proj(image(exit)));
            let jump = graph.make_unconditional(image(exit));
            connect_like(graph, jump, exit);
            // An unused comparison would count as a user. The `Phi`s under it are still to be filled.
            if graph.opcode(condition).is_floating() && !graph.has_users(condition) {
                graph.kill(condition);
            }
        } else {
            for exit in graph.exits(self.block).collect::<SmallVec<[Node; 2]>>() {
                connect_like(graph, image(exit), exit);
            }
        }
        definitions.extend(copies.pairs().iter().filter(|&&(_, copy)| graph.contains(copy)));
        image(self.block)
    }
}

//! Copying a region of blocks, within a graph or from another.
//!
//! Pinned nodes are copied first, without inputs, which breaks every cycle. Floating nodes are then built
//! again on demand, operands first, so they are folded and numbered like any new node. The map is sparse: a
//! small copy costs little in a large graph.

use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{Graph, Node};
use crate::{Mode, Opcode};

/// What became of each node when a region was copied.
#[derive(Clone, Debug, Default)]
pub struct Copies {
    images: FxHashMap<Node, Node>,
    pinned: Vec<(Node, Node)>,
}

impl Copies {
    /// The copy of a block of the region, of a node pinned in one, or of an input of such a node.
    pub fn get(&self, original: Node) -> Option<Node> {
        self.images.get(&original).copied()
    }

    /// Each block and pinned node with its copy. [`Graph::repair_ssa`] takes these.
    pub fn pairs(&self) -> &[(Node, Node)] {
        &self.pinned
    }
}

impl Graph {
    /// Copies these blocks with their nodes. Values from outside the region are shared.
    ///
    /// Edges that enter the region are left out of the copy, with their `Phi` inputs, and the copies of those
    /// that leave it enter no block. Connect both with [`push_predecessor`](Self::push_predecessor), and then
    /// call [`repair_ssa`](Self::repair_ssa). `Start`, its `Proj`s and `End` are never copied.
    ///
    /// ```
    /// use firth_irgraph::{Opcode, Program};
    ///
    /// let program = Program::from_text("stop.fir", "firth 1
    /// function @stop: fn(i1) {
    /// block %entry
    ///   (memory %memory, value 0 %flag: i1) = Start
    ///   (true %yes, false %no) = Cond %flag
    /// block %both <- %yes, %no
    ///   Return %memory
    /// }")?;
    /// let mut graph = program.graphs().iter().next().unwrap().clone();
    /// let exit = graph.nodes_of([Opcode::Return]).next().unwrap();
    /// let both = graph.block_of(exit);
    ///
    /// // Give the false edge a copy of its own.
    /// let (edge, copies) = (graph.input(both, 1), graph.copy_region(&[both]));
    /// let [block, exit] = [both, exit].map(|original| copies.get(original).unwrap());
    /// graph.remove_predecessor(both, 1);
    /// graph.push_predecessor(block, edge, |_, _| unreachable!("the block has no Phi"));
    /// graph.push_input(graph.end_block(), exit);
    /// graph.repair_ssa(copies.pairs());
    /// assert!(graph.predecessors(graph.end_block()).eq([both, block]));
    /// # Ok::<(), firth_irgraph::ReadError>(())
    /// ```
    pub fn copy_region(&mut self, blocks: &[Node]) -> Copies {
        self.copy_blocks(None, blocks, Copies::default())
    }

    /// As [`copy_region`](Self::copy_region), for blocks of another graph of the same program.
    ///
    /// `bindings` gives a node of this graph for each pinned value that the region uses and does not copy, such
    /// as the `Proj`s of `Start`. Panics if one is missing. `Slot`s are copied to this graph's start block.
    pub fn copy_region_from(&mut self, source: &Self, blocks: &[Node], bindings: &[(Node, Node)]) -> Copies {
        let expected = source.node_count().min(16 * blocks.len());
        let mut copies = Copies { images: FxHashMap::default(), pinned: Vec::with_capacity(expected) };
        copies.images.reserve(expected);
        copies.images.extend(bindings.iter().copied());
        self.copy_blocks(Some(source), blocks, copies)
    }

    /// What a value is in a copy that [`copy_region`](Self::copy_region) made: itself, unless it depends on the
    /// region. This gives the `Phi` inputs for the edges that leave the copy.
    pub fn value_in_copy(&mut self, copies: &mut Copies, value: Node) -> Node {
        self.image(None, copies, value)
    }

    fn image(&mut self, source: Option<&Self>, copies: &mut Copies, value: Node) -> Node {
        self.rebuild(source, value, &mut copies.images, |graph, node| {
            let opcode = source.unwrap_or(graph).opcode(node);
            assert!(source.is_none() || opcode.is_floating(), "{opcode} is outside the region and not bound");
            (!opcode.is_floating()).then_some(node)
        })
    }

    fn copy_blocks(&mut self, source: Option<&Self>, blocks: &[Node], mut copies: Copies) -> Copies {
        for &block in blocks {
            let new_block = self.copy_bare(source, block, None, &mut copies);
            let from = source.unwrap_or(self);
            let is_copied = |&node: &Node| {
                let is_root = matches!(from.opcode(from.skip_proj(node)), Opcode::Start | Opcode::End);
                !is_root && !from.opcode(node).is_floating() && copies.get(node).is_none()
            };
            let mut members: SmallVec<[Node; 32]> = from.members(block).filter(is_copied).collect();
            members.sort_unstable();
            for node in members {
                let is_slot = source.unwrap_or(self).opcode(node) == Opcode::Slot;
                let home = if is_slot { self.start_block() } else { new_block };
                self.copy_bare(source, node, Some(home), &mut copies);
            }
        }
        for next in 0..copies.pinned.len() {
            let (original, copy) = copies.pinned[next];
            let mut inputs = source.unwrap_or(self).inputs_within(original, &copies);
            inputs.iter_mut().for_each(|input| *input = self.image(source, &mut copies, *input));
            self.set_inputs(copy, &inputs);
        }
        copies
    }

    fn copy_bare(
        &mut self,
        source: Option<&Self>,
        node: Node,
        block: Option<Node>,
        copies: &mut Copies,
    ) -> Node {
        let from = source.unwrap_or(self);
        let location = from.location(node);
        let copy = self.new_node_with_room(
            from.op(node).clone(),
            from.mode(node),
            block,
            &[],
            from.inputs(node).len(),
        );
        self.set_location(copy, location);
        self.inherit_source_name(source, node, copy);
        copies.images.insert(node, copy);
        copies.pinned.push((node, copy));
        copy
    }

    /// The node's inputs, less those that belong to edges from outside the region.
    fn inputs_within(&self, node: Node, copies: &Copies) -> SmallVec<[Node; 8]> {
        let block = match self.opcode(node) {
            Opcode::Phi => self.block_of(node),
            _ if self.mode(node) == Mode::Block => node,
            _ => return self.inputs(node).into(),
        };
        let inputs = self.inputs(node).iter().zip(self.inputs(block));
        inputs.filter_map(|(&input, &edge)| copies.get(edge).map(|_| input)).collect()
    }

    /// Builds an expression again with other leaves. `leaf` gives the image of a node, or `None` for a floating
    /// one to be built from the images of its inputs. `images` remembers them all.
    pub(super) fn rebuild(
        &mut self,
        source: Option<&Self>,
        root: Node,
        images: &mut FxHashMap<Node, Node>,
        mut leaf: impl FnMut(&mut Self, Node) -> Option<Node>,
    ) -> Node {
        let mut pending: SmallVec<[(Node, bool); 16]> = smallvec::smallvec![(root, false)];
        while let Some((node, inputs_are_done)) = pending.pop() {
            if inputs_are_done {
                let image = self.with_inputs_mapped(source, node, images);
                images.insert(node, image);
            } else if let Entry::Vacant(entry) = images.entry(node) {
                if let Some(image) = leaf(self, node) {
                    entry.insert(image);
                } else {
                    pending.push((node, true));
                    pending.extend(source.unwrap_or(self).inputs(node).iter().map(|&input| (input, false)));
                }
            }
        }
        images[&root]
    }

    fn with_inputs_mapped(
        &mut self,
        source: Option<&Self>,
        node: Node,
        images: &FxHashMap<Node, Node>,
    ) -> Node {
        let from = source.unwrap_or(self);
        let inputs: SmallVec<[Node; 4]> = from.inputs(node).iter().map(|input| images[input]).collect();
        if source.is_none() && *inputs == *from.inputs(node) {
            return node;
        }
        let (op, mode, location) = (from.op(node).clone(), from.mode(node), from.location(node));
        let outer_location = std::mem::replace(&mut self.current_location, location);
        let image = self.floating(op, mode, &inputs);
        self.current_location = outer_location;
        self.inherit_source_name(source, node, image);
        image
    }
}

//! Copying a region of blocks, within a graph or from another.
//!
//! Pinned nodes are copied first, without inputs, which breaks every cycle. Floating nodes are then built
//! again on demand, operands first, so they are folded and numbered like any new node.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{Graph, Node, NodeMap};
use crate::Opcode;

/// The node that stands for each original in a copy.
#[derive(Clone, Debug)]
pub(super) enum Images {
    /// For a copy within a graph, which must cost little however large that is.
    Sparse(FxHashMap<Node, Node>),
    /// For a copy of much of another graph.
    Dense(NodeMap<Option<Node>>),
}

impl Default for Images {
    fn default() -> Self {
        Self::Sparse(FxHashMap::default())
    }
}

impl Images {
    #[inline]
    fn get(&self, original: Node) -> Option<Node> {
        match self {
            Self::Sparse(images) => images.get(&original).copied(),
            Self::Dense(images) => images[original],
        }
    }

    #[inline]
    fn insert(&mut self, original: Node, image: Node) {
        match self {
            Self::Sparse(images) => _ = images.insert(original, image),
            Self::Dense(images) => images[original] = Some(image),
        }
    }
}

/// What became of each node when a region was copied.
#[derive(Clone, Debug, Default)]
pub struct Copies {
    images: Images,
    pinned: Vec<(Node, Node)>,
}

impl Copies {
    fn of_other_graph(source: &Graph, bindings: &[(Node, Node)]) -> Self {
        let mut images = Images::Dense(NodeMap::new(source));
        for &(original, image) in bindings {
            images.insert(original, image);
        }
        Self { images, pinned: Vec::with_capacity(source.node_count()) }
    }

    /// The copy of a block of the region, of a node pinned in one, or of an input of such a node.
    pub fn get(&self, original: Node) -> Option<Node> {
        self.images.get(original)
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
        self.copy_blocks(Some(source), blocks, Copies::of_other_graph(source, bindings))
    }

    /// As [`copy_region_from`](Self::copy_region_from), for the start block of another graph if that ends in a `Return`.
    /// Its nodes go into a block of this graph, so control flow stays as it is. The `Return` is not copied, but its
    /// inputs are.
    pub fn copy_straight_line_from(
        &mut self,
        source: &Self,
        into: Node,
        bindings: &[(Node, Node)],
    ) -> Copies {
        let mut copies = Copies::of_other_graph(source, bindings);
        let exit =
            source.terminator(source.start_block()).filter(|&exit| source.opcode(exit) == Opcode::Return);
        let exit = exit.expect("the start block ends in a Return");
        self.copy_members(Some(source), source.body(source.start_block()).collect(), into, &mut copies);
        self.copy_inputs(Some(source), &mut copies);
        for &input in source.inputs(exit) {
            self.image(Some(source), &mut copies, input);
        }
        copies
    }

    /// What a value is in a copy that [`copy_region`](Self::copy_region) made: itself, unless it depends on the
    /// region. This gives the `Phi` inputs for the edges that leave the copy.
    pub fn value_in_copy(&mut self, copies: &mut Copies, value: Node) -> Node {
        self.image(None, copies, value)
    }

    #[inline]
    fn image(&mut self, source: Option<&Self>, copies: &mut Copies, value: Node) -> Node {
        if let Some(known) = copies.get(value) {
            return known;
        }
        self.rebuild(source, value, &mut copies.images, |graph, node| {
            let opcode = source.unwrap_or(graph).opcode(node);
            assert!(source.is_none() || opcode.is_floating(), "{opcode} is outside the region and not bound");
            (!opcode.is_floating()).then_some(node)
        })
    }

    fn copy_blocks(&mut self, source: Option<&Self>, blocks: &[Node], mut copies: Copies) -> Copies {
        for &block in blocks {
            let new_block = self.copy_bare(source, block, None, &mut copies);
            let members = source.unwrap_or(self).members(block).collect();
            self.copy_members(source, members, new_block, &mut copies);
        }
        self.copy_inputs(source, &mut copies);
        copies
    }

    /// Copies the pinned ones among a block's nodes, oldest first and without their inputs.
    fn copy_members(
        &mut self,
        source: Option<&Self>,
        mut members: SmallVec<[Node; 32]>,
        into: Node,
        copies: &mut Copies,
    ) {
        members.sort_unstable();
        for &node in &members {
            let from = source.unwrap_or(self);
            let opcode = from.opcode(from.skip_proj(node));
            if matches!(opcode, Opcode::Start | Opcode::End)
                || opcode.is_floating()
                || copies.get(node).is_some()
            {
                continue;
            }
            let home = if opcode == Opcode::Slot { self.start_block() } else { into };
            self.copy_bare(source, node, Some(home), copies);
        }
    }

    /// Gives the copies of the blocks and of the pinned nodes their inputs.
    fn copy_inputs(&mut self, source: Option<&Self>, copies: &mut Copies) {
        let mut inputs = SmallVec::new();
        for next in 0..copies.pinned.len() {
            let (original, copy) = copies.pinned[next];
            source.unwrap_or(self).list_inputs_within(original, copies, &mut inputs);
            inputs.iter_mut().for_each(|input| *input = self.image(source, copies, *input));
            self.append_inputs(copy, &inputs);
        }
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

    /// Lists the node's inputs, less those that belong to edges from outside the region.
    #[inline]
    fn list_inputs_within(&self, node: Node, copies: &Copies, list: &mut SmallVec<[Node; 8]>) {
        list.clear();
        let block = match self.opcode(node) {
            Opcode::Phi => self.block_of(node),
            Opcode::Block => node,
            _ => return self.inputs(node).iter().for_each(|&input| list.push(input)),
        };
        for (&input, &edge) in self.inputs(node).iter().zip(self.inputs(block)) {
            if copies.get(edge).is_some() {
                list.push(input);
            }
        }
    }

    /// Builds an expression again with other leaves. `leaf` gives the image of a node, or `None` for a floating
    /// one to be built from the images of its inputs. `images` remembers them all.
    pub(super) fn rebuild(
        &mut self,
        source: Option<&Self>,
        root: Node,
        images: &mut Images,
        mut leaf: impl FnMut(&mut Self, Node) -> Option<Node>,
    ) -> Node {
        let mut pending: SmallVec<[(Node, bool); 16]> = smallvec::smallvec![(root, false)];
        while let Some((node, inputs_are_done)) = pending.pop() {
            if inputs_are_done {
                let image = self.with_inputs_mapped(source, node, images);
                images.insert(node, image);
            } else if images.get(node).is_none() {
                if let Some(image) = leaf(self, node) {
                    images.insert(node, image);
                } else {
                    pending.push((node, true));
                    pending.extend(source.unwrap_or(self).inputs(node).iter().map(|&input| (input, false)));
                }
            }
        }
        images.get(root).expect("the root was built")
    }

    fn with_inputs_mapped(&mut self, source: Option<&Self>, node: Node, images: &Images) -> Node {
        let from = source.unwrap_or(self);
        let inputs: SmallVec<[Node; 4]> = from
            .inputs(node)
            .iter()
            .map(|&input| images.get(input).expect("inputs are built first"))
            .collect();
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

//! Vectors and aggregates become the scalars within them.
//!
//! They remain only as glue where a function is entered, called or left: `Extract`s from a `Proj`, and
//! `Compose`s that feed a `Call`, a `Return` or an `Asm`.

mod shape;

use std::rc::Rc;

use firth_irgraph::{Access, BulkAccess, Graph, Mode, Node, Op, Output, Storage, Types};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use self::shape::{Bits, Place, Shape, elements};
use super::effects::Chain;
use super::emit::Emitter;
use super::split::{self, Lowered, Parts, Splitter, Values};

/// An aggregate of more bytes that is only loaded and stored is copied through memory.
const MAX_SPLIT_COPY: u64 = 64;

pub(super) fn is_compound(mode: Mode) -> bool {
    matches!(mode, Mode::Vector(_) | Mode::Aggregate(_))
}

pub(super) fn lower(graph: &mut Graph, types: &Types) -> usize {
    let mut nodes = split::affected::<Scalars>(graph);
    let count = nodes.len();
    if count == 0 {
        return 0;
    }
    let e = &mut Emitter::new(graph);
    let before = e.graph.stamp();
    if split::detach_exception_edges(e, &nodes) {
        nodes = split::affected::<Scalars>(e.graph);
    }
    nodes.iter().for_each(|&node| _ = copy_through_memory(e, types, node));
    if e.graph.stamp() != before {
        nodes = split::affected::<Scalars>(e.graph);
    }
    split::split(e, &mut Scalars { types, shapes: FxHashMap::default() }, &nodes);
    count
}

/// Replaces a `Load` of a large aggregate that is only stored, and those `Store`s, by `CopyMemory`.
fn copy_through_memory(e: &mut Emitter, types: &Types, load: Node) -> Option<()> {
    let &Op::Load(access) = e.graph.contains(load).then(|| e.graph.op(load))? else { return None };
    let Mode::Aggregate(ty) = access.mode else { return None };
    let layout = types.layout(ty).filter(|layout| layout.size > MAX_SPLIT_COPY)?;
    let (value, memory) =
        (e.graph.find_proj(load, Output::Value(0))?, e.graph.find_proj(load, Output::Memory)?);
    let stores = e.graph.users(value).map(|user| match *e.graph.op(user) {
        Op::Store(access) => Some((user, access)),
        _ => None,
    });
    let stores: Vec<(Node, Access)> = stores.collect::<Option<_>>()?;
    e.locate_at(load);
    let size = e.word(layout.size as i64);
    let copy = |graph: &mut Graph, node: Node, destination, source, bulk| {
        let inputs = [graph.input(node, 0), destination, source, size];
        let mut chain = Chain::before(graph, node);
        chain.memory = graph.pinned(graph.block_of(node), Op::CopyMemory(bulk), Mode::Memory, &inputs);
        chain
    };
    let bulk = |other: Access, may_overlap| {
        let mut bulk = BulkAccess::new(other.align.min(access.align).min(layout.align));
        (bulk.volatile, bulk.may_overlap) = (other.volatile, may_overlap);
        bulk
    };
    // Unless the one `Store` follows at once, the source may change, so its bytes wait in the frame.
    let is_direct =
        access.is_plain() && matches!(stores[..], [(store, _)] if e.graph.input(store, 0) == memory);
    let (mut source, mut chain) = (e.graph.input(load, 1), Chain::before(e.graph, load));
    if !is_direct {
        let storage = Storage::stack(ty, layout.align);
        let slot = e.graph.pinned(e.graph.start_block(), Op::Slot(storage), Mode::Ptr, &[]);
        (chain, source) = (copy(e.graph, load, slot, source, bulk(access, false)), slot);
    }
    for (store, access) in stores {
        let destination = e.graph.input(store, 1);
        copy(e.graph, store, destination, source, bulk(access, is_direct)).replace(e.graph, store, None);
    }
    e.graph.kill(value);
    chain.replace(e.graph, load, None);
    Some(())
}

struct Scalars<'a> {
    types: &'a Types,
    shapes: FxHashMap<Mode, Rc<Shape>>,
}

impl Splitter for Scalars<'_> {
    fn splits(mode: Mode) -> bool {
        is_compound(mode)
    }

    fn part_modes(&mut self, mode: Mode) -> SmallVec<[Mode; 4]> {
        self.shape(mode).leaves.iter().map(|leaf| leaf.mode).collect()
    }

    fn join(&mut self, e: &mut Emitter, parts: &[Node], mode: Mode) -> Node {
        let (mut leaves, mut built) = (parts.iter().rev(), Parts::new());
        for &(mode, count) in self.shape(mode).tree.iter().rev() {
            if mode.is_scalar() {
                built.extend(leaves.next().copied());
            } else {
                let elements: Parts = built.drain(built.len() - count..).rev().collect();
                built.push(e.exact(Op::Compose, mode, &elements));
            }
        }
        built[0]
    }

    fn take_apart(&mut self, e: &mut Emitter, value: Node) -> Parts {
        let (mut leaves, mut pending) = (Parts::new(), vec![value]);
        while let Some(value) = pending.pop() {
            let mode = e.graph.mode(value);
            leaves.extend(mode.is_scalar().then_some(value));
            let elements = elements(self.types, Place { mode, first_bit: 0 }).into_iter().enumerate().rev();
            pending.extend(
                elements.map(|(index, place)| e.exact(Op::Extract(index as u32), place.mode, &[value])),
            );
        }
        leaves
    }

    fn lower(&mut self, e: &mut Emitter, values: &Values, node: Node) -> Lowered {
        let mode = e.graph.mode(node);
        let inputs = Parts::from_slice(e.graph.inputs(node));
        let leaves: SmallVec<[&[Node]; 4]> = inputs
            .iter()
            .map(|input| match is_compound(e.graph.mode(*input)) {
                true => values.parts(*input),
                false => std::slice::from_ref(input),
            })
            .collect();
        let parts = match e.graph.op(node).clone() {
            Op::Load(access) if access.order.is_none() => return self.load(e, node, access),
            Op::Store(access) if access.order.is_none() => return self.store(e, node, access, leaves[2]),
            op @ (Op::Div(_) | Op::Mod(_)) => return divide(e, node, &op, leaves[1], leaves[2]),
            op if !op.opcode().is_floating() => return Lowered::Boundary,
            Op::Compose => {
                let (shape, mut parts) = (self.shape(mode), Parts::from_vec(leaves.concat()));
                (0..leaves.len()).for_each(|index| overwrite(e, &shape, &mut parts, index, leaves[index]));
                parts
            }
            Op::Insert(index) => {
                let mut parts = Parts::from_slice(leaves[0]);
                overwrite(e, &self.shape(mode), &mut parts, index as usize, leaves[1]);
                parts
            }
            Op::Extract(index) => {
                Parts::from_slice(&leaves[0][self.shape(e.graph.mode(inputs[0])).element(index as usize)])
            }
            Op::Bitcast => {
                let bits = Bits::new(&self.shape(e.graph.mode(inputs[0])).leaves, leaves[0]);
                self.shape(mode).leaves.iter().map(|&leaf| bits.read(e, leaf, None)).collect()
            }
            op => lane_by_lane(e, &op, mode.lane(), &leaves),
        };
        if is_compound(mode) { Lowered::Parts(parts) } else { Lowered::Whole(parts[0]) }
    }
}

impl Scalars<'_> {
    fn shape(&mut self, mode: Mode) -> Rc<Shape> {
        Rc::clone(self.shapes.entry(mode).or_insert_with(|| Rc::new(Shape::new(self.types, mode))))
    }

    fn load(&mut self, e: &mut Emitter, node: Node, access: Access) -> Lowered {
        let (shape, address, mut chain) =
            (self.shape(access.mode), e.graph.input(node, 1), Chain::before(e.graph, node));
        let stored =
            shape.stored.iter().map(|place| chain.load(e, access, address, place.first_bit / 8, place.mode));
        let stored: Parts = stored.collect();
        Lowered::Effects(chain, rearrange(e, &shape.stored, &stored, &shape.leaves))
    }

    fn store(&mut self, e: &mut Emitter, node: Node, access: Access, leaves: &[Node]) -> Lowered {
        let (shape, address, mut chain) =
            (self.shape(access.mode), e.graph.input(node, 1), Chain::before(e.graph, node));
        for (place, value) in shape.stored.iter().zip(rearrange(e, &shape.leaves, leaves, &shape.stored)) {
            chain.store(e, access, address, place.first_bit / 8, value);
        }
        Lowered::Effects(chain, Parts::new())
    }
}

/// The values at the places `to`, given those at `from`.
fn rearrange(e: &mut Emitter, from: &[Place], values: &[Node], to: &[Place]) -> Parts {
    if from == to {
        return Parts::from_slice(values);
    }
    let bits = Bits::new(from, values);
    to.iter().map(|&place| bits.read(e, place, None)).collect()
}

/// Sets one element. In a union, that also changes the members that share its bits.
fn overwrite(e: &mut Emitter, shape: &Shape, parts: &mut [Node], index: usize, element: &[Node]) {
    if shape.is_union {
        let bits = Bits::new(&shape.leaves[shape.element(index)], element);
        for (part, &leaf) in parts.iter_mut().zip(&shape.leaves) {
            *part = bits.read(e, leaf, Some(*part));
        }
    }
    parts[shape.element(index)].copy_from_slice(element);
}

fn lane_by_lane(e: &mut Emitter, op: &Op, mode: Mode, operands: &[&[Node]]) -> Parts {
    let lanes = (0..operands[0].len()).map(|lane| {
        let inputs: Parts = operands.iter().map(|operand| operand[lane]).collect();
        e.node(op.clone(), mode, &inputs)
    });
    lanes.collect()
}

fn divide(e: &mut Emitter, node: Node, op: &Op, left: &[Node], right: &[Node]) -> Lowered {
    let (mode, mut chain) = (e.graph.mode(left[0]), Chain::before(e.graph, node));
    let mut lanes = smallvec![];
    for (&left, &right) in left.iter().zip(right) {
        lanes.push(chain.value(e.graph, op.clone(), mode, &[left, right]));
    }
    Lowered::Effects(chain, lanes)
}

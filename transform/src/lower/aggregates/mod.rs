//! `lower-aggregates`: vectors and aggregates become the scalars within them, their *leaves*.
//!
//! ```text
//! v = Add <2 x i32> (a, b)     =>    v0 = Add(a0, b0);  v1 = Add(a1, b1)
//! Return Extract 1 (v)               Return v1
//! ```
//!
//! They remain only as glue where a function is entered, called or left: `Extract`s from a `Proj`, and
//! `Compose`s that feed a `Call`, a `Return` or an `Asm`.

mod copies;
mod shape;

use std::rc::Rc;

use firth_irgraph::{Access, Declarations, Graph, Mode, Node, Op, Scalar, Types};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use self::copies::copy_through_memory;
use self::shape::{Bits, Place, Shape, elements};
use super::effects::Chain;
use super::emit::Emitter;
use super::split::{self, Lowered, Parts, Splitter, Values};
use super::word::Word;

pub(super) fn is_compound(mode: Mode) -> bool {
    matches!(mode, Mode::Vector(_) | Mode::Aggregate(_))
}

crate::parameters! {
    pub(super) struct Splitting {
        /// The largest aggregate, in bytes, that is split although it is only loaded and stored. A larger one is copied.
        max_split_bytes: u64 = 64;
    }
}

pub(super) fn lower(
    graph: &mut Graph,
    word: Word,
    declarations: &Declarations,
    splitting: &Splitting,
) -> usize {
    let mut scalars = Scalars::new(declarations.types());
    let mut nodes = split::affected(graph, &scalars);
    let count = nodes.len();
    if count == 0 {
        return 0;
    }
    let e = &mut Emitter::new(graph, word);
    let before = e.graph.stamp();
    if split::detach_exception_edges(e, &nodes) {
        nodes = split::affected(e.graph, &scalars);
    }
    for &node in &nodes {
        if e.graph.contains(node) {
            copy_through_memory(e, declarations, node, splitting.max_split_bytes);
        }
    }
    if e.graph.stamp() != before {
        nodes = split::affected(e.graph, &scalars);
    }
    split::split(e, &mut scalars, &nodes);
    count
}

/// The value of any mode whose bits are all zero.
pub(super) fn zero(e: &mut Emitter, types: &Types, mode: Mode) -> Node {
    let mut scalars = Scalars::new(types);
    let leaves: Parts =
        scalars.part_modes(mode).iter().map(|&leaf| e.graph.constant(Scalar::zero(leaf))).collect();
    scalars.join(e, &leaves, mode)
}

/// Splits vectors and aggregates into their leaves.
struct Scalars<'a> {
    types: &'a Types,
    shapes: FxHashMap<Mode, Rc<Shape>>,
}

impl Splitter for Scalars<'_> {
    fn splits(&self, mode: Mode) -> bool {
        is_compound(mode)
    }

    fn part_modes(&mut self, mode: Mode) -> SmallVec<[Mode; 4]> {
        self.shape(mode).leaves.iter().map(|leaf| leaf.mode).collect()
    }

    fn join(&mut self, e: &mut Emitter, parts: &[Node], mode: Mode) -> Node {
        // Read backwards, a tree in preorder has each value's elements on top of the stack when it is reached.
        let mut leaves = parts.iter().rev();
        let mut built = Parts::new();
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
        let mut leaves = Parts::new();
        let mut pending = vec![value];
        while let Some(value) = pending.pop() {
            let mode = e.graph.mode(value);
            if mode.is_scalar() {
                leaves.push(value);
            }
            for (index, place) in
                elements(self.types, Place::new(self.types, mode, 0)).iter().enumerate().rev()
            {
                pending.push(e.exact(Op::Extract(index as u32), place.mode, &[value]));
            }
        }
        leaves
    }

    fn lower(&mut self, e: &mut Emitter, values: &Values, node: Node) -> Lowered {
        let mode = e.graph.mode(node);
        let inputs = Parts::from_slice(e.graph.inputs(node));
        // The leaves of each input. A scalar is its own leaf.
        let operands: SmallVec<[&[Node]; 4]> = inputs
            .iter()
            .map(|input| match is_compound(e.graph.mode(*input)) {
                true => values.parts(*input),
                false => std::slice::from_ref(input),
            })
            .collect();
        let parts = match (e.graph.op(node).clone(), &operands[..]) {
            (Op::Load(access), _) if access.order.is_none() => return self.load(e, node, access),
            (Op::Store(access), &[_memory, _address, value]) if access.order.is_none() => {
                return self.store(e, node, access, value);
            }
            (op @ (Op::Div(_) | Op::Mod(_)), &[_memory, dividend, divisor]) => {
                return divide(e, node, &op, dividend, divisor);
            }
            (Op::IsConstant, _) => return Lowered::Boundary,
            (op, _) if !op.opcode().is_floating() => return Lowered::Boundary,
            (Op::Compose, elements) => {
                let shape = self.shape(mode);
                let mut parts = Parts::from_vec(elements.concat());
                for (index, element) in elements.iter().enumerate() {
                    overwrite(e, &shape, &mut parts, index, element);
                }
                parts
            }
            (Op::Insert(index), &[compound, element]) => {
                let mut parts = Parts::from_slice(compound);
                overwrite(e, &self.shape(mode), &mut parts, index as usize, element);
                parts
            }
            (Op::Extract(index), &[compound]) => {
                let shape = self.shape(e.graph.mode(inputs[0]));
                Parts::from_slice(&compound[shape.element(index as usize)])
            }
            (Op::Bitcast, &[operand]) => {
                let bits = Bits::new(&self.shape(e.graph.mode(inputs[0])).leaves, operand);
                self.shape(mode).leaves.iter().map(|&leaf| bits.read(e, leaf, None)).collect()
            }
            (op, operands) => lane_by_lane(e, &op, mode.lane(), operands),
        };
        if is_compound(mode) { Lowered::Parts(parts) } else { Lowered::Whole(parts[0]) }
    }
}

impl<'a> Scalars<'a> {
    fn new(types: &'a Types) -> Self {
        Self { types, shapes: FxHashMap::default() }
    }

    fn shape(&mut self, mode: Mode) -> Rc<Shape> {
        Rc::clone(self.shapes.entry(mode).or_insert_with(|| Rc::new(Shape::new(self.types, mode))))
    }

    fn load(&mut self, e: &mut Emitter, node: Node, access: Access) -> Lowered {
        let shape = self.shape(access.mode);
        let [_memory, address] = e.graph.operands(node);
        let mut chain = Chain::before(e.graph, node);
        let stored =
            shape.stored.iter().map(|place| chain.load(e, access, address, place.first_bit / 8, place.mode));
        let stored: Parts = stored.collect();
        Lowered::Effects(chain, rearrange(e, &shape.stored, &stored, &shape.leaves))
    }

    fn store(&mut self, e: &mut Emitter, node: Node, access: Access, leaves: &[Node]) -> Lowered {
        let shape = self.shape(access.mode);
        let [_memory, address] = e.graph.operands(node);
        let mut chain = Chain::before(e.graph, node);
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
    let mode = e.graph.mode(left[0]);
    let mut chain = Chain::before(e.graph, node);
    let mut lanes = smallvec![];
    for (&left, &right) in left.iter().zip(right) {
        lanes.push(chain.value(e.graph, op.clone(), mode, &[left, right]));
    }
    Lowered::Effects(chain, lanes)
}

//! Where each `Slot` lies among a frame's local variables, and whether a stack protector guards them.
//!
//! Offsets count upwards from the bottom of the locals. Small slots come first, where short displacements reach them.
//! Slots that are never in use together share their bytes, which LLVM calls stack colouring.
//!
//! An overrun runs upwards, towards the saved registers and the return address. So in a protected function the slots
//! are sorted by their [`Risk`], and the guard lies straight above the riskiest:
//!
//! ```text
//! offset 0 -> scalars | address-taken variables | small arrays | large arrays | guard | saved registers
//! ```
//!
//! An array then cannot reach a scalar, and cannot reach the return address without changing the guard.

use std::ops::Range;

use firth_irgraph::{
    Function, Graph, Node, Op, Opcode, Region, StackProtector, Storage, Type, TypeKind, Types, ops,
};
use rustc_hash::FxHashSet;

use crate::lifetimes::Lifetimes;
use crate::target::LoweredFunction;

/// The fewest bytes that make an array large, unless the function says otherwise. It is gcc's `ssp-buffer-size`.
const DEFAULT_LARGE_ARRAY: u32 = 8;

/// The layout of a function's `Slot`s.
pub(crate) struct Locals {
    /// Each slot that is used, with its place.
    pub(crate) slots: Vec<(Node, LocalSlot)>,
    /// The offset of the stack protector's guard, if the function has one. It is as large as an address.
    pub(crate) guard: Option<u64>,
    pub(crate) size: u64,
}

/// Where a `Slot` is among the locals.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct LocalSlot {
    pub(crate) offset: u64,
    /// An alignment that the stack lacks. The slot has room to spare, and its address must be rounded up.
    pub(crate) excess_align: Option<u64>,
}

/// How likely a variable is to be overrun, by the rules of `-fstack-protector` and `-fstack-protector-strong`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Risk {
    None,
    AddressTaken,
    SmallArray,
    LargeArray,
}

/// A slot that waits for its place.
struct Variable {
    node: Node,
    size: u64,
    align: u64,
    risk: Risk,
}

/// A slot that has its place, and may share it.
struct Placed {
    node: Node,
    bytes: Range<u64>,
}

impl Locals {
    /// Lays the slots out above an address that is a multiple of `stack_align`.
    pub(crate) fn new(function: &LoweredFunction, stack_align: u64) -> Self {
        let graph = function.graph;
        let mut variables = variables(function);
        variables.sort_unstable_by_key(|variable| (variable.size, graph.number(variable.node)));
        let may_share = if function.optimise { &variables[..] } else { &[] };
        let largest_first = may_share.iter().rev().map(|variable| variable.node);
        let lifetimes = Lifetimes::new(graph, &function.flow, largest_first);
        // Of those with the same risk, the ones that may share their bytes go last.
        variables.sort_by_key(|variable| (variable.risk, lifetimes.follows(variable.node)));

        let mut locals = Self { slots: Vec::with_capacity(variables.len()), guard: None, size: 0 };
        for same_risk in variables.chunk_by(|a, b| a.risk == b.risk) {
            locals.append(same_risk, &lifetimes, stack_align);
        }
        if needs_guard(function, &variables) {
            let guard_size = u64::from(function.declarations.data_layout().pointer_bits / 8);
            let guard = locals.size.next_multiple_of(guard_size);
            locals.guard = Some(guard);
            locals.size = guard + guard_size;
        }
        locals
    }

    /// Places variables above all the earlier ones. Each takes the lowest bytes that are free whenever it is in use.
    fn append(&mut self, variables: &[Variable], lifetimes: &Lifetimes, stack_align: u64) {
        // No byte below the floor is shared.
        let mut floor = self.size;
        // These are sorted by their first byte.
        let mut shared: Vec<Placed> = Vec::new();
        for &Variable { node, size, align, .. } in variables {
            let size = size.max(1) + align.saturating_sub(stack_align);
            let interfering = shared.iter().filter(|other| lifetimes.overlap(node, other.node));
            let offset = first_gap(interfering, floor, size, align.min(stack_align));
            let end = offset + size;
            if lifetimes.follows(node) {
                let position = shared.partition_point(|other| other.bytes.start < offset);
                shared.insert(position, Placed { node, bytes: offset..end });
            } else {
                floor = end;
            }
            self.size = self.size.max(end);
            let excess_align = (align > stack_align).then_some(align);
            self.slots.push((node, LocalSlot { offset, excess_align }));
        }
    }
}

/// The lowest aligned offset from `floor` on at which so many bytes miss all these slots, which come in order.
fn first_gap<'a>(taken: impl Iterator<Item = &'a Placed>, floor: u64, size: u64, align: u64) -> u64 {
    let mut start = floor.next_multiple_of(align);
    for other in taken {
        if start + size <= other.bytes.start {
            break;
        }
        start = start.max(other.bytes.end.next_multiple_of(align));
    }
    start
}

fn variables(function: &LoweredFunction) -> Vec<Variable> {
    let graph = function.graph;
    let types = function.declarations.types();
    let mut variables = Vec::new();
    for node in graph.body(graph.start_block()) {
        if let Op::Slot(Storage { ty, align, .. }) = *graph.op(node)
            && graph.has_users(node)
        {
            let risk = risk(function, node, ty);
            variables.push(Variable { node, size: size_of(types, ty), align: align.bytes(), risk });
        }
    }
    variables
}

fn size_of(types: &Types, ty: Type) -> u64 {
    types.layout(ty).map_or(0, |layout| layout.size)
}

fn needs_guard(function: &LoweredFunction, variables: &[Variable]) -> bool {
    match function.attributes.stack_protector {
        StackProtector::Off => false,
        StackProtector::Buffers | StackProtector::Strong => {
            variables.iter().any(|variable| variable.risk != Risk::None) || allocates_on_stack(function.graph)
        }
        _ => true,
    }
}

fn allocates_on_stack(graph: &Graph) -> bool {
    graph
        .nodes_of([Opcode::Alloc])
        .any(|node| matches!(graph.op(node), Op::Alloc(storage) if storage.region == Region::Stack))
}

fn risk(function: &LoweredFunction, slot: Node, ty: Type) -> Risk {
    let protector = function.attributes.stack_protector;
    if protector == StackProtector::Off {
        return Risk::None;
    }
    let types = function.declarations.types();
    let risk = array_risk(types, ty, function.attributes);
    if risk == Risk::None && protector >= StackProtector::Strong && is_address_taken(function, slot, ty) {
        return Risk::AddressTaken;
    }
    risk
}

/// The risk of the worst array within the type. Plain `-fstack-protector` minds only large arrays of characters.
fn array_risk(types: &Types, ty: Type, attributes: &Function) -> Risk {
    let large = u64::from(attributes.protected_buffer_size.unwrap_or(DEFAULT_LARGE_ARRAY));
    let is_strong = attributes.stack_protector >= StackProtector::Strong;
    let mut risk = Risk::None;
    let mut seen = FxHashSet::default();
    let mut pending = vec![ty];
    while let Some(ty) = pending.pop() {
        let kind = types.kind(ty);
        if let TypeKind::Array(element, _) = *kind {
            let holds_characters = *types.kind(innermost_element(types, element)) == TypeKind::Int(8);
            if size_of(types, ty) >= large && (holds_characters || is_strong) {
                return Risk::LargeArray;
            }
            if is_strong {
                risk = Risk::SmallArray;
            }
        }
        pending.extend(kind.parts().iter().filter(|&&part| seen.insert(part)));
    }
    risk
}

fn innermost_element(types: &Types, mut ty: Type) -> Type {
    while let TypeKind::Array(element, _) = *types.kind(ty) {
        ty = element;
    }
    ty
}

/// Whether the slot's address is used for anything but loads and stores that are seen to stay within it.
fn is_address_taken(function: &LoweredFunction, slot: Node, ty: Type) -> bool {
    let graph = function.graph;
    let types = function.declarations.types();
    let size = size_of(types, ty);
    // Each address, with its distance from the start of the slot.
    let mut pending = vec![(slot, 0u64)];
    while let Some((address, distance)) = pending.pop() {
        for user in graph.users(address) {
            let access = match *graph.op(user) {
                Op::LifetimeStart | Op::LifetimeEnd => continue,
                Op::Offset => {
                    let ops::Offset { offset, .. } = graph.view(user).expect("it is an Offset");
                    let Some(step) = graph.as_i64(offset) else { return true };
                    pending.push((user, distance.wrapping_add_signed(step)));
                    continue;
                }
                Op::Load(access) => access,
                Op::Store(access) if graph.view::<ops::Store>(user).is_some_and(|it| it.value != address) => {
                    access
                }
                _ => return true,
            };
            if distance.saturating_add(size_of(types, types.of_mode(access.mode))) > size {
                return true;
            }
        }
    }
    false
}

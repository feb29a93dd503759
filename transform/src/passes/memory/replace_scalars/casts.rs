//! Removing the casts that carry a value through a calling convention, or through a copy of its bytes.
//!
//! A C++ iterator is a struct with one address, and clang passes that as an integer. So each inlined call leaves a
//! round trip, behind which no analysis sees the address, and which makes the address of a slot escape.
//!
//! ```text
//! IntToPtr (PtrToInt %p)                    =>   %p
//! IntToPtr (Phi (PtrToInt %p), %n)          =>   Phi %p, (IntToPtr %n)
//! Bitcast f32 (Load i32 %p)                 =>   Load f32 %p
//! Store i32 %p, (Bitcast i32 %f)            =>   Store f32 %p, %f
//! ```
//!
//! As in gcc and LLVM, an address that comes back unchanged from an integer has its old object. That is in doubt only
//! for an address outside the object, such as its end, which may also be the start of another. So a round trip stays
//! if the address is displaced from an object that alias analysis can tell from others, and is not known to lie
//! within that.

use firth_analysis::{Footprint, library_callee};
use firth_irgraph::{Access, Declarations, Graph, Mode, Node, Op, Opcode, Output, Symbol};
use smallvec::SmallVec;

use crate::PassContext;
use crate::toolkit::access_runs::is_plain_access;
use crate::toolkit::memory::stored_value;

/// The position among a `Store`'s inputs of the value that it writes.
const STORED_VALUE: usize = 2;

pub(super) fn cancel(graph: &mut Graph, context: &mut PassContext) {
    let mut pending: Vec<Node> =
        graph.nodes_of([Opcode::Extract, Opcode::PtrToInt, Opcode::IntToPtr, Opcode::Bitcast]).collect();
    pending.reverse();
    while let Some(cast) = pending.pop() {
        if !graph.contains(cast) || !graph.has_users(cast) {
            continue;
        }
        let [operand] = graph.operands(cast);
        let simpler = match (graph.op(cast), graph.op(operand)) {
            (Op::IntToPtr, Op::PtrToInt) => {
                let [address] = graph.operands(operand);
                let is_safe = !may_be_an_end(context.declarations(), graph, address);
                (is_safe && context.permit("casts")).then_some(address)
            }
            (Op::IntToPtr, Op::Phi) if merges_addresses(graph, operand) && context.permit("casts") => {
                Some(merge_as_addresses(graph, operand, &mut pending))
            }
            // Inlining and promotion replace operands, and leave their users unfolded.
            (&Op::Extract(index), Op::Compose | Op::Insert(_)) if context.permit("casts") => {
                Some(graph.extract(context.declarations().types(), operand, index))
            }
            (_, Op::IntToPtr | Op::Bitcast) if context.permit("casts") => graph.refold(cast),
            _ => None,
        };
        if let Some(simpler) = simpler.filter(|&simpler| simpler != cast) {
            pending.extend(graph.users(cast).filter(|&user| is_cast(graph, user)));
            graph.replace_uses(cast, simpler);
            graph.kill_if_unused(cast);
        }
    }
}

fn is_cast(graph: &Graph, node: Node) -> bool {
    matches!(graph.op(node), Op::Extract(_) | Op::PtrToInt | Op::IntToPtr | Op::Bitcast)
}

/// Whether the address comes from an object that this graph can name, and may lie outside it.
fn may_be_an_end(declarations: &Declarations, graph: &Graph, address: Node) -> bool {
    let place = Footprint::new(graph, address, None);
    let Some(root) = place.root else { return true };
    let is_displaced = address != root;
    let source = graph.skip_proj(root);
    let ty = match *graph.op(source) {
        Op::Slot(storage) => storage.ty,
        Op::SymConst(Symbol::Address(entity)) if declarations.entity(entity).as_global().is_some() => {
            declarations.entity(entity).ty
        }
        // The size of an allocation, or of what a parameter points to, is not known.
        Op::Alloc(_) | Op::Start => return is_displaced,
        Op::Call(_) => return is_displaced && library_callee(declarations, graph, source).is_some(),
        _ => return false,
    };
    let size = declarations.types().layout(ty).map_or(0, |layout| layout.size);
    place.base != root || u64::try_from(place.offset).ok().is_none_or(|offset| offset >= size)
}

/// Whether a `Phi` of integers has an address among its inputs, and computes none of them as a number.
fn merges_addresses(graph: &Graph, phi: Node) -> bool {
    let mut inputs = graph.inputs(phi).iter().map(|&input| graph.opcode(input));
    let is_passed_on = |opcode: Opcode| {
        !opcode.is_floating()
            || matches!(opcode, Opcode::PtrToInt | Opcode::Extract | Opcode::Const | Opcode::Unknown)
    };
    inputs.clone().all(is_passed_on) && inputs.any(|opcode| opcode == Opcode::PtrToInt)
}

/// Replaces a `Phi` of integers by one of addresses, which it returns. The casts that this makes go on the list.
fn merge_as_addresses(graph: &mut Graph, phi: Node, pending: &mut Vec<Node>) -> Node {
    let merged = graph.pinned(graph.block_of(phi), Op::Phi, Mode::Ptr, &[]);
    for number in SmallVec::<[Node; 4]>::from_slice(graph.inputs(phi)) {
        let address = if number == phi { merged } else { graph.floating(Op::IntToPtr, Mode::Ptr, &[number]) };
        graph.push_input(merged, address);
        if is_cast(graph, address) {
            pending.push(address);
        }
    }
    pending.extend(graph.users(phi).filter(|&user| is_cast(graph, user)));
    let number = graph.floating(Op::PtrToInt, graph.mode(phi), &[merged]);
    graph.replace(phi, number);
    merged
}

/// Loads and stores floats as floats, where they are only cast from or to the integers that a copy was cut into.
pub(super) fn retype_accesses(graph: &mut Graph, context: &mut PassContext) {
    let casts: Vec<Node> = graph.nodes_of([Opcode::Bitcast]).collect();
    for cast in casts {
        if !graph.contains(cast) {
            continue;
        }
        let [operand] = graph.operands(cast);
        let (from, to) = (graph.mode(operand), graph.mode(cast));
        if from.is_int() && to.is_float() && graph.only_user(operand).is_some() {
            let load = graph.skip_proj(operand);
            if graph.opcode(load) == Opcode::Load
                && let Some(access) = as_float(graph, load, to)
                && context.permit("casts")
            {
                graph.set_op(load, Op::Load(access), Mode::Tuple);
                graph.set_op(operand, Op::Proj(Output::Value(0)), to);
                graph.replace(cast, operand);
            }
        } else if from.is_float() && to.is_int() {
            let stores: Vec<Node> =
                graph.users(cast).filter(|&user| graph.opcode(user) == Opcode::Store).collect();
            for store in stores {
                debug_assert_eq!(stored_value(graph, store), cast);
                if let Some(access) = as_float(graph, store, from)
                    && context.permit("casts")
                {
                    graph.set_op(store, Op::Store(access), Mode::Tuple);
                    graph.set_input(store, STORED_VALUE, operand);
                }
            }
        }
    }
}

/// The same access in the mode of a float, if it is aligned for that.
fn as_float(graph: &Graph, operation: Node, mode: Mode) -> Option<Access> {
    let (Op::Load(mut access) | Op::Store(mut access)) = *graph.op(operation) else { return None };
    access.mode = mode;
    let is_aligned = 8 * access.align.bytes() >= u64::from(mode.bits()?);
    let is_common = matches!(mode, Mode::F32 | Mode::F64);
    (is_plain_access(graph, operation) && is_aligned && is_common).then_some(access)
}

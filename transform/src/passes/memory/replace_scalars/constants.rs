//! Reading a constant in place of a slot that only ever holds a copy of it.
//!
//! ```text
//! const int primes[] = {2, 3, 5, 7};        %s = Slot;  CopyMemory %s, @primes, 16
//! return primes[i];                         Load (Offset %s, %i)                     =>   Load (Offset @primes, %i)
//! ```
//!
//! A read before the copy would give unspecified bits, so it may as well give the constant's.

use firth_irgraph::{Declarations, Graph, Node, NodeSet, Op, Symbol};

use crate::toolkit::memory::ADDRESS;

/// A slot that one copy fills from a read-only global, and that is otherwise only read.
pub(super) struct CopiedConstant {
    slot: Node,
    /// The address of the global.
    source: Node,
    /// The copy, and the slot's lifetime markers.
    needless: Vec<Node>,
}

impl CopiedConstant {
    pub(super) fn in_slot(declarations: &Declarations, graph: &Graph, slot: Node) -> Option<Self> {
        let (copy, source) =
            graph.users(slot).find_map(|user| Some((user, filled_from(declarations, graph, user, slot)?)))?;
        let mut needless = Vec::new();
        let mut is_derived = NodeSet::new(graph);
        // The merges and comparisons, which must involve no other object.
        let mut meetings = Vec::new();
        let mut addresses = vec![slot];
        while let Some(address) = addresses.pop() {
            if !is_derived.insert(address) {
                continue;
            }
            for edge in graph.uses(address) {
                match graph.op(edge.user) {
                    Op::Offset => addresses.push(edge.user),
                    Op::Phi => {
                        addresses.push(edge.user);
                        meetings.push(edge.user);
                    }
                    Op::Cmp(_) => meetings.push(edge.user),
                    Op::Load(access) if access.is_plain() => {}
                    Op::CopyMemory(access) if edge.position != ADDRESS && !access.volatile => {}
                    Op::LifetimeStart | Op::LifetimeEnd => needless.push(edge.user),
                    _ if edge.user == copy => needless.push(copy),
                    _ => return None,
                }
            }
        }
        let meets_only_itself =
            meetings.iter().flat_map(|&node| graph.inputs(node)).all(|&input| is_derived.contains(input));
        meets_only_itself.then_some(Self { slot, source, needless })
    }

    pub(super) fn read_in_place(self, graph: &mut Graph) {
        for operation in self.needless {
            graph.remove_memory_operation(operation);
        }
        graph.replace(self.slot, self.source);
    }
}

/// The source of a node, if that copies to all of the slot from a read-only global which could stand for it.
fn filled_from(declarations: &Declarations, graph: &Graph, node: Node, slot: Node) -> Option<Node> {
    let (Op::CopyMemory(access), Op::Slot(storage)) = (graph.op(node), graph.op(slot)) else { return None };
    let [_memory, destination, source, size] = graph.operands(node);
    let Op::SymConst(Symbol::Address(entity)) = *graph.op(source) else { return None };
    let data = declarations.entity(entity);
    let is_constant = data.as_global()?.read_only && data.is_exact();
    let slot_size = declarations.types().layout(storage.ty)?.size;
    let layout = declarations.types().layout(data.ty)?;
    let can_stand_in = layout.size >= slot_size && data.align.unwrap_or(layout.align) >= storage.align;
    let fills_slot = destination == slot && graph.as_const(size)?.to_u64() == Some(slot_size);
    (is_constant && can_stand_in && fills_slot && !access.volatile).then_some(source)
}

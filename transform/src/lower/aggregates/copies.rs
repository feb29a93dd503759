//! Large aggregates that only go from memory to memory are copied there, and not split.

use firth_irgraph::{Access, Align, BulkAccess, Declarations, Graph, Mode, Node, Op, Output, Storage};

use crate::lower::attributes;
use crate::lower::effects::Chain;
use crate::lower::emit::Emitter;

/// The functions of the C library that a back end may call for a `CopyMemory`.
const COPY_ROUTINES: [&str; 2] = ["memcpy", "memmove"];

/// Replaces a `Load` of a large aggregate that is only stored, and those `Store`s, by `CopyMemory`. Any other node
/// is left as it is.
pub(super) fn copy_through_memory(
    e: &mut Emitter,
    declarations: &Declarations,
    load: Node,
    max_split_bytes: u64,
) {
    let &Op::Load(access @ Access { mode: Mode::Aggregate(ty), .. }) = e.graph.op(load) else { return };
    let Some(layout) = declarations.types().layout(ty).filter(|layout| layout.size > max_split_bytes) else {
        return;
    };
    let Some(value) = e.graph.find_proj(load, Output::Value(0)) else { return };
    let Some(memory_after) = e.graph.find_proj(load, Output::Memory) else { return };
    let Some(stores) = only_stores(e.graph, value) else { return };

    e.locate_at(load);
    let copier = Copier {
        size: e.word_constant(layout.size as i64),
        align: access.align.min(layout.align),
        inline: !may_call_library(declarations, e.graph),
    };
    // Unless the one `Store` follows at once, the source may change, so its bytes wait in the frame.
    let is_direct = match stores[..] {
        [(store, _)] => access.is_plain() && e.graph.operands(store) == [memory_after],
        _ => false,
    };
    let [_memory, mut source] = e.graph.operands(load);
    let mut chain = Chain::before(e.graph, load);
    if !is_direct {
        let storage = Storage::stack(ty, layout.align);
        let slot = e.graph.pinned(e.graph.start_block(), Op::Slot(storage), Mode::Ptr, &[]);
        chain = copier.copy(e.graph, load, copier.bulk(access, false), [slot, source]);
        source = slot;
    }
    for (store, access) in stores {
        let [_memory, destination] = e.graph.operands(store);
        let copied = copier.copy(e.graph, store, copier.bulk(access, is_direct), [destination, source]);
        copied.replace(e.graph, store, None);
    }
    e.graph.kill(value);
    chain.replace(e.graph, load, None);
}

/// Whether the function's loads and stores may turn into a call of the C library. They may not where builtins are
/// barred, nor within those very routines, which would call themselves.
fn may_call_library(declarations: &Declarations, graph: &Graph) -> bool {
    let name = declarations.name(graph.function()).as_bytes();
    let function = attributes(declarations, graph);
    COPY_ROUTINES.iter().all(|routine| function.allows_builtin(routine) && name != routine.as_bytes())
}

/// What the copies of one loaded value have in common.
struct Copier {
    size: Node,
    /// The alignment of the source.
    align: Align,
    inline: bool,
}

impl Copier {
    /// How to copy in place of an access.
    fn bulk(&self, access: Access, may_overlap: bool) -> BulkAccess {
        let mut bulk = BulkAccess::new(access.align.min(self.align));
        bulk.volatile = access.volatile;
        bulk.may_overlap = may_overlap;
        bulk.inline = self.inline;
        bulk
    }

    /// Adds a copy that is to take the place of a `Load` or `Store`.
    fn copy(
        &self,
        graph: &mut Graph,
        node: Node,
        bulk: BulkAccess,
        [destination, source]: [Node; 2],
    ) -> Chain {
        let mut chain = Chain::before(graph, node);
        let inputs = [chain.memory, destination, source, self.size];
        chain.memory = graph.pinned(graph.block_of(node), Op::CopyMemory(bulk), Mode::Memory, &inputs);
        chain
    }
}

/// The users of a value, if all of them are `Store`s.
fn only_stores(graph: &Graph, value: Node) -> Option<Vec<(Node, Access)>> {
    let as_store = |user| match *graph.op(user) {
        Op::Store(access) => Some((user, access)),
        _ => None,
    };
    graph.users(value).map(as_store).collect()
}

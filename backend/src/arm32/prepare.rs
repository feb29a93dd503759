//! Reshaping a lowered graph for the selector, before its floating nodes are placed, as LLVM's `CodeGenPrepare` does.

use firth_irgraph::{Graph, Mode, Node, Op, Opcode, Symbol};
use firth_transform::Pass;
use rustc_hash::FxHashMap;

use super::inst::Offset;
use crate::{narrow_loads, split_conditions};

/// The position of the address among the inputs of a `Load` or a `Store`.
const ADDRESS_INPUT: usize = 1;

/// The passes, which only make the code better.
pub(super) fn preparations() -> [Pass; 3] {
    [
        split_conditions::pass(),
        narrow_loads::pass(),
        Pass::from_fn("share-bases", "Reaches far fields from one nearer base", |graph, _| {
            Ok(share_bases(graph))
        }),
    ]
}

/// A load or store whose offset from its base is more than its addressing mode is sure to hold.
struct FarAccess {
    node: Node,
    base: Node,
    offset: i64,
    /// The addressing mode holds any smaller offset.
    reach: i64,
}

impl FarAccess {
    fn of(graph: &Graph, node: Node) -> Option<Self> {
        let (Op::Load(access) | Op::Store(access)) = graph.op(node) else { return None };
        let address = graph.input(node, ADDRESS_INPUT);
        if *graph.op(address) != Op::Offset {
            return None;
        }
        let [base, offset] = graph.operands(address);
        let offset = graph.as_i64(offset)?;
        let reach = i64::from(match access.mode {
            Mode::I32 | Mode::Ptr | Mode::I8 => Offset::WORD_REACH,
            Mode::F32 | Mode::F64 => Offset::FLOAT_REACH,
            _ => Offset::SHORT_REACH,
        });
        // A fixed address plus any offset is one constant.
        let is_fixed = matches!(graph.op(base), Op::Slot(_) | Op::SymConst(Symbol::Address(_)));
        (offset.abs() >= reach && !is_fixed).then_some(Self { node, base, offset, reach })
    }
}

/// An address at a round offset from a base.
#[derive(Clone, Copy)]
struct Anchor {
    offset: i64,
    address: Node,
}

/// Fields deep in a large object share one sum of its address and a round offset. Loads from `p + 5000` and `p + 5004`
/// become loads from `q + 904` and `q + 908`, where `q` is `p + 4096`.
fn share_bases(graph: &mut Graph) -> bool {
    let nodes = graph.nodes_of([Opcode::Load, Opcode::Store]);
    let mut accesses: Vec<FarAccess> = nodes.filter_map(|node| FarAccess::of(graph, node)).collect();
    // An anchor that suits the shortest reach is likely to suit the others too.
    accesses.sort_by_key(|access| (access.reach, access.offset));

    // The anchors of each base, in buckets as wide as the longest reach.
    let mut anchors = FxHashMap::<(Node, i64), Vec<Anchor>>::default();
    for &FarAccess { node, base, offset, reach } in &accesses {
        let bucket = anchors.entry((base, offset.div_euclid(Offset::WORD_REACH.into()))).or_default();
        let anchor = match bucket.iter().find(|anchor| (offset - anchor.offset).abs() < reach) {
            Some(&anchor) => anchor,
            None => {
                let round = offset - offset.rem_euclid(reach);
                *bucket.push_mut(Anchor { offset: round, address: unfolded_offset(graph, base, round) })
            }
        };
        let old_address = graph.input(node, ADDRESS_INPUT);
        let new_address = unfolded_offset(graph, anchor.address, offset - anchor.offset);
        graph.set_input(node, ADDRESS_INPUT, new_address);
        graph.kill_if_unused(old_address);
    }
    !accesses.is_empty()
}

/// Folding would add the two offsets up again.
fn unfolded_offset(graph: &mut Graph, base: Node, offset: i64) -> Node {
    let offset = graph.int(Mode::I32, offset);
    graph.new_node(Op::Offset, Mode::Ptr, None, &[base, offset])
}

//! Reshaping a lowered graph for the selector, before its floating nodes are placed, as LLVM's `CodeGenPrepare` does.

use firth_irgraph::{Graph, Mode, Node, Op, Opcode, Output, Symbol};
use firth_transform::Pass;
use rustc_hash::FxHashMap;

use super::inst::Offset;

/// The position of the address among the inputs of a `Load` or a `Store`.
const ADDRESS_INPUT: usize = 1;

/// The position of the condition among the inputs of a `Cond`.
const CONDITION_INPUT: usize = 0;

/// The passes, which only make the code better.
pub(super) fn preparations() -> [Pass; 2] {
    [
        Pass::from_fn("split-conditions", "Branches on each part of a combined condition", |graph, _| {
            Ok(split_conditions(graph))
        }),
        Pass::from_fn("share-bases", "Reaches far fields from one nearer base", |graph, _| {
            Ok(share_bases(graph))
        }),
    ]
}

/// A branch on `a & b` or `a | b` takes fewer instructions as two branches than the truth values alone would.
fn split_conditions(graph: &mut Graph) -> bool {
    let mut pending: Vec<Node> =
        graph.nodes_of([Opcode::Cond]).filter(|&branch| has_combined_condition(graph, branch)).collect();
    let found_any = !pending.is_empty();
    while let Some(branch) = pending.pop() {
        let Some(halves) = split_condition(graph, branch) else { continue };
        pending.extend(halves.into_iter().filter(|&half| has_combined_condition(graph, half)));
    }
    found_any
}

/// Whether a branch is the only user of an `And` or `Or` with a comparison in it.
fn has_combined_condition(graph: &Graph, branch: Node) -> bool {
    let Op::Cond(_) = graph.op(branch) else { return false };
    let [condition] = graph.operands(branch);
    matches!(graph.op(condition), Op::And | Op::Or)
        && graph.only_user(condition).is_some()
        && graph.inputs(condition).iter().any(|&part| matches!(graph.op(part), Op::Cmp(_) | Op::And | Op::Or))
}

/// Makes a branch test only the first part of its condition, and a new block test the second. Returns both branches.
fn split_condition(graph: &mut Graph, branch: Node) -> Option<[Node; 2]> {
    let [condition] = graph.operands(branch);
    let [first, second] = graph.operands(condition);
    // One outcome of the first part decides the whole, and the other leaves it open.
    let (deciding, open) = if *graph.op(condition) == Op::And {
        (Output::False, Output::True)
    } else {
        (Output::True, Output::False)
    };
    let decided_entry = graph.destination(graph.find_proj(branch, deciding)?)?;
    let open_edge = graph.find_proj(branch, open)?;
    let open_entry = graph.destination(open_edge)?;

    graph.set_current_location(graph.location(branch));
    let middle = graph.new_block(&[open_edge]);
    let second_branch = graph.pinned(middle, graph.op(branch).clone(), Mode::Tuple, &[second]);
    let decided_later = graph.proj(second_branch, deciding, Mode::Control);
    let still_open = graph.proj(second_branch, open, Mode::Control);
    graph.set_input(open_entry.user, open_entry.position, still_open);
    graph.push_predecessor(decided_entry.user, decided_later, |graph, phi| {
        graph.input(phi, decided_entry.position)
    });
    graph.set_input(branch, CONDITION_INPUT, first);
    graph.kill_if_unused(condition);
    Some([branch, second_branch])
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

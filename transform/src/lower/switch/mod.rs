//! `lower-switch`: switches become jump tables, mask tests and a tree of comparisons.
//!
//! The cases are sorted as signed numbers, joined into ranges and grouped into clusters. A search tree that
//! balances their weights leads to a few clusters at a time, which are tried in turn, the likeliest first.
//! The new edges to each target then take the place of its one old edge, so `Phi`s keep their inputs.
//!
//! ```text
//! cases      1 2 3 4 5      97 101 105 111 117      1000 1001
//! targets    a b c d e       v   v   v   v   v         z    z
//! clusters   a jump table   one mask of bits        a range
//! ```

mod clusters;
mod tree;

use firth_irgraph::{Graph, Mode, Node, Op, Opcode, Output, Relation, Scalar, Sign, SwitchTable, Use};
use rustc_hash::FxHashMap;

use self::clusters::Range;
use self::tree::{Exit, Tree};
use super::emit::{Emitter, find_among};
use super::narrow::free_extension;
use super::word::Word;

/// The widest selector whose cases are sorted and clustered.
const MAX_KEY_BITS: u16 = 64;
/// The target of the values that no case has.
const DEFAULT: u32 = 0;
/// A back end may count on a table having so many cases, and at most so many entries for each.
const MIN_TABLE_CASES: usize = 4;
const MAX_ENTRIES_PER_CASE: u64 = 4;

crate::parameters! {
    /// The ranges admit no table that `is_jump_table` refuses.
    pub(super) struct SwitchLimits {
        /// The fewest ranges of cases in a jump table.
        min_table_cases: usize = MIN_TABLE_CASES, within MIN_TABLE_CASES..=1000000;
        /// The most entries that a jump table has for each case.
        max_entries_per_case: u64 = MAX_ENTRIES_PER_CASE, within 1..=MAX_ENTRIES_PER_CASE;
        /// The most entries that a table spends on beginning at 0, to save a subtraction.
        max_leading_holes: u32 = 4;
        /// The fewest ranges for which testing one mask is quicker than comparing. Each further mask needs one more.
        min_mask_cases: usize = 4, within 2..=1000000;
        /// The most masks, one for each target, that share a range test.
        max_masks: usize = 3;
        /// The most clusters that are tried one after another, without a search tree.
        max_chain: usize = 3, within 1..=1000;
    }
}

/// Whether a target can index a table with a selector of this mode as it is.
pub(super) fn is_jump_table(word: Word, selector: Mode, table: &SwitchTable) -> bool {
    let last = table.cases.iter().filter_map(|(value, _)| value.to_u64()).max();
    selector == word.mode()
        && table.cases.len() >= MIN_TABLE_CASES
        && last.is_some_and(|last| SwitchLimits::default().is_dense(table.cases.len() as u64, last))
}

pub(super) fn lower(graph: &mut Graph, word: Word, limits: &SwitchLimits) -> usize {
    let work = find_among(graph, [Opcode::Switch], |_| true);
    lower_all(&mut Emitter::new(graph, word), &work, limits)
}

/// Lowers these switches, and tells how many had to change.
pub(super) fn lower_all(e: &mut Emitter, switches: &[Node], limits: &SwitchLimits) -> usize {
    let mut lowered = 0;
    let mut lost_edges = false;
    for &switch in switches {
        e.locate_at(switch);
        if let Some(edges) = dispatch(e, switch, limits) {
            lost_edges |= reconnect(e.graph, switch, edges);
            lowered += 1;
        }
    }
    if lost_edges && !e.graph.remove_unreachable_blocks() {
        e.graph.update_keep_alives();
    }
    lowered
}

/// Builds the tests that replace a switch, unless it is best as it is. Returns the edges that leave them.
fn dispatch(e: &mut Emitter, switch: Node, limits: &SwitchLimits) -> Option<Vec<Exit>> {
    let Op::Switch(table) = e.graph.op(switch).clone() else { unreachable!("only switches are lowered") };
    let [original] = e.graph.operands(switch);
    let (selector, mut ranges) = keyed_cases(e, original, &table);
    let selector = close_up_cases(e, selector, &mut ranges, limits).unwrap_or(selector);
    clusters::merge(&mut ranges);
    let clusters = limits.clusters(e.word, &ranges);
    if matches!(clusters[..], [only] if only.kind == clusters::Kind::Table)
        && is_jump_table(e.word, e.graph.mode(original), &table)
    {
        return None;
    }
    let block = e.graph.block_of(switch);
    let default_weight = table.weights.first().map(|&weight| f64::from(weight) + 1.0);
    Some(Tree::new(e, selector, default_weight, *limits).build(block, &clusters))
}

/// Divides the distances between sparse cases by a power of two, if that makes them dense, and returns the selector
/// for the new ones. It is rotated and not shifted, so that a value between two cases ends up far beyond them all.
fn close_up_cases(
    e: &mut Emitter,
    selector: Node,
    cases: &mut [Range],
    limits: &SwitchLimits,
) -> Option<Node> {
    if cases.len() < limits.min_table_cases || e.graph.mode(selector) != e.word.mode() {
        return None;
    }
    let first = cases.iter().map(|case| case.low).min()?;
    let distances = cases.iter().map(|case| case.low.abs_diff(first));
    let extent = distances.clone().max()?;
    let shift = distances.map(u64::trailing_zeros).min()?;
    let count = cases.len() as u64;
    if limits.is_dense(count, extent) || !limits.is_dense(count, extent >> shift) {
        return None;
    }
    for case in cases {
        case.low = (case.low.abs_diff(first) >> shift).cast_signed();
        case.high = case.low;
    }
    let distance = e.immediate(Op::Sub, selector, first);
    Some(e.immediate(Op::Rotr, distance, i64::from(shift)))
}

/// A value of at least a word that selects as `selector` does, and each case that does not go to the default.
fn keyed_cases(e: &mut Emitter, selector: Node, table: &SwitchTable) -> (Node, Vec<Range>) {
    let cases: Vec<&(Scalar, u32)> = table.cases.iter().filter(|&&(_, target)| target != DEFAULT).collect();
    let (selector, keys) = match e.bits(selector) > MAX_KEY_BITS {
        true => key_by_position(e, selector, &cases),
        false => key_by_value(e, selector, &cases),
    };
    let mut cases_of_target = FxHashMap::<u32, f64>::default();
    for &&(_, target) in &cases {
        *cases_of_target.entry(target).or_default() += 1.0;
    }
    let ranges = keys.into_iter().zip(cases).map(|(key, &(_, target))| {
        // No weight is zero, which keeps the tree's depth logarithmic. A target's cases share its weight.
        let weight = table.weights.get(target as usize).map_or(0.0, |&weight| weight.into()) + 1.0;
        Range { low: key, high: key, target, weight: weight / cases_of_target[&target] }
    });
    (selector, ranges.collect())
}

/// Extends the selector, and gives each case's value with the same extension as its key.
fn key_by_value(e: &mut Emitter, selector: Node, cases: &[&(Scalar, u32)]) -> (Node, Vec<i64>) {
    let mode = if e.word.is_wide(e.graph.mode(selector)) { Mode::Int(MAX_KEY_BITS) } else { e.word.mode() };
    let sign =
        if mode == e.graph.mode(selector) { Sign::Signed } else { free_extension(e.graph, &[selector]) };
    let keys = cases.iter().map(|(value, _)| {
        let key = if sign == Sign::Signed { value.to_i64() } else { value.to_u64().map(u64::cast_signed) };
        key.expect("the selector has at most 64 bits")
    });
    (e.resize(selector, mode, sign), keys.collect())
}

/// A very wide selector is rare enough to be compared with each case, for the position of the one that fits.
fn key_by_position(e: &mut Emitter, selector: Node, cases: &[&(Scalar, u32)]) -> (Node, Vec<i64>) {
    let keys: Vec<i64> = (0..cases.len() as i64).collect();
    let mut position = e.word_constant(-1);
    for (&key, (value, _)) in keys.iter().zip(cases) {
        let value = e.graph.constant(value.clone());
        let key = e.word_constant(key);
        let fits = e.compare(Relation::EQ, selector, value);
        position = e.mux(fits, key, position);
    }
    (position, keys)
}

/// Puts the new edges in the place of the switch's own, and tells whether a target is left without any.
fn reconnect(graph: &mut Graph, switch: Node, mut exits: Vec<Exit>) -> bool {
    exits.sort_by_key(|exit| exit.target);
    let mut lost_edges = false;
    for (output, old) in graph.projs(switch).collect::<Vec<_>>() {
        let Output::Target(target) = output else { unreachable!("a switch has only targets") };
        let first = exits.partition_point(|exit| exit.target < target);
        let end = exits.partition_point(|exit| exit.target <= target);
        let edges: Vec<Node> = exits[first..end].iter().map(|exit| exit.edge).collect();
        let Use { user: block, position } = graph.destination(old).expect("a control edge enters a block");
        match edges[..] {
            [] => {
                graph.remove_predecessor(block, position);
                lost_edges = true;
            }
            [first, ref others @ ..] if others.is_empty() || graph.phis(block).next().is_none() => {
                graph.set_input(block, position, first);
                for &edge in others {
                    graph.push_input(block, edge);
                }
            }
            // The block's `Phi`s have one input for this target, so its edges are merged first.
            _ => {
                let merge = graph.new_block(&edges);
                let jump = graph.pinned(merge, Op::Jmp, Mode::Control, &[]);
                graph.set_input(block, position, jump);
            }
        }
        graph.kill(old);
    }
    graph.kill(switch);
    lost_edges
}

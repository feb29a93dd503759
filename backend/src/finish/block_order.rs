//! The order of blocks in memory, after Pettis and Hansen, "Profile Guided Code Positioning" (1990).
//!
//! Edges are taken in the order of the jumps that falling through would save, and each joins two chains of blocks
//! if it leads from the end of one to the start of another. A loop's jump back is worth more than its test's edge
//! into the body, so loops end up with their test at the bottom.

/// An edge along which control could fall through.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Edge {
    pub(crate) from: usize,
    pub(crate) to: usize,
    /// How many jumps that would save for each call of the function.
    pub(crate) saving: f32,
}

/// A chain is cold if its first block runs on less than this share of the function's calls.
const COLD_SHARE: f32 = 0.01;
const ENTRY: usize = 0;

/// The blocks `0..frequencies.len()` in order, block 0 first. Cold chains come last.
pub(crate) fn order_blocks(frequencies: &[f32], mut edges: Vec<Edge>) -> Vec<usize> {
    let count = frequencies.len();
    // At first each block is a chain of its own.
    let mut next = vec![None; count];
    let mut is_head = vec![true; count];
    // For the first and the last block of each chain, the block at its other end.
    let mut other_end: Vec<usize> = (0..count).collect();
    edges.sort_by(|a, b| b.saving.total_cmp(&a.saving));
    for Edge { from, to, .. } in edges {
        let leads_from_tail_to_head = next[from].is_none() && is_head[to];
        let closes_cycle = other_end[from] == to;
        if leads_from_tail_to_head && !closes_cycle && to != ENTRY {
            let head = other_end[from];
            let tail = other_end[to];
            next[from] = Some(to);
            is_head[to] = false;
            other_end[head] = tail;
            other_end[tail] = head;
        }
    }
    let is_cold = |&head: &usize| frequencies[head] < COLD_SHARE * frequencies[ENTRY];
    let heads = (0..count).filter(|&block| is_head[block]);
    let mut order = Vec::with_capacity(count);
    for head in heads.clone().filter(|head| !is_cold(head)).chain(heads.filter(is_cold)) {
        order.extend(std::iter::successors(Some(head), |&block| next[block]));
    }
    order
}

//! Drawing blocks within a cluster for each loop.

use dot_writer::Scope;

use crate::Style;
use crate::snapshot::{Number, Snapshot};
use crate::style::{self, Ink};

/// Deeper loops get no cluster of their own. It also bounds the recursion.
const DEEPEST: usize = 16;

/// A block with the loops around it, outermost first.
type Nested = (Vec<usize>, Number);

/// Has each of the blocks drawn in the cluster of the loop that is given with it.
pub(super) fn in_loops(
    scope: &mut Scope,
    snapshot: &Snapshot,
    look: Style,
    blocks: impl Iterator<Item = (Number, Option<usize>)>,
    draw: &mut dyn FnMut(&mut Scope, Number),
) {
    let mut paths: Vec<Vec<usize>> = Vec::with_capacity(snapshot.loops.len());
    for (position, data) in snapshot.loops.iter().enumerate() {
        let around = data.parent.map_or(&[][..], |parent| &paths[parent]);
        paths.push(around.iter().copied().chain([position]).take(DEEPEST).collect());
    }
    let path = |in_loop: Option<usize>| in_loop.map(|inner| paths[inner].clone()).unwrap_or_default();
    let mut nested: Vec<Nested> = blocks.map(|(block, in_loop)| (path(in_loop), block)).collect();
    nested.sort_by(|first, second| first.0.cmp(&second.0));
    level(scope, snapshot, look, &nested, 0, draw);
}

fn level(
    scope: &mut Scope,
    snapshot: &Snapshot,
    look: Style,
    blocks: &[Nested],
    depth: usize,
    draw: &mut dyn FnMut(&mut Scope, Number),
) {
    for group in blocks.chunk_by(|first, second| first.0.get(depth) == second.0.get(depth)) {
        match group[0].0.get(depth) {
            Some(&inner) => {
                let mut cluster = scope.cluster();
                let caption = if look.numbers {
                    format!("loop {}", snapshot.loops[inner].header)
                } else {
                    "loop".into()
                };
                style::cycle(&mut cluster, &caption, Ink::of(look));
                level(&mut cluster, snapshot, look, group, depth + 1, draw);
            }
            None => group.iter().for_each(|&(_, block)| draw(scope, block)),
        }
    }
}

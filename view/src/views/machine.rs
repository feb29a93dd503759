//! Finished machine code, block by block.

use firth_backend::{ListedBlock, ListedLine, Listing, Purpose};
use rustc_hash::FxHashSet;

use crate::label::Label;
use crate::{Dot, names, style};

/// The nodes are named in one column, beside all instructions of up to so many characters.
const WIDEST: usize = 40;
/// The name of the box through which all computed gotos lead. An arrow from each to each target would be too many.
const COMPUTED_GOTO: &str = "computed";

/// A function's scheduled code with its registers. Each instruction names its node, and a spill, reload, copy or
/// constant says that it is one. Backedges are dashed, and computed gotos lead through one box to all their targets.
///
/// ```
/// use firth_irgraph::{Builder, Program, Signature};
///
/// let mut program = Program::default();
/// let function = program.add_function("nothing", Signature::default());
/// let mut b = Builder::new(&program, function);
/// b.ret(None);
/// program.set_graph(b.finish());
/// let listings = firth_backend::list(program, &[function], &Default::default(), &Default::default())?;
/// assert!(firth_view::machine(&listings[0]).to_string().contains("bx lr"));
/// # Ok::<(), firth_backend::Error>(())
/// ```
pub fn machine(listing: &Listing) -> Dot {
    let (edges, hub) = (edges(listing), listing.blocks.len());
    let backedges = backedges(&edges);
    let name = |block: usize| if block == hub { COMPUTED_GOTO.into() } else { format!("m{block}") };
    Dot::new(|scope| {
        style::begin(scope, [names::full(&listing.function).as_str()], listing.blocks.len());
        for (position, block) in listing.blocks.iter().enumerate() {
            label(block).write(scope, &name(position), style::PLAIN_FILL, &[("margin", "0.03")]);
            for &next in &edges[position] {
                style::flow(scope, &name(position), &name(next), backedges.contains(&(position, next)), None);
            }
        }
        if !edges[hub].is_empty() {
            let look = [("style", "filled,rounded"), ("margin", "0.06")];
            Label::default().heading("computed goto").write(scope, COMPUTED_GOTO, style::CONTROL_FILL, &look);
            for &next in &edges[hub] {
                style::flow(scope, COMPUTED_GOTO, &name(next), backedges.contains(&(hub, next)), None);
            }
        }
    })
}

/// The successors of each block, and last those of the box for computed gotos.
fn edges(listing: &Listing) -> Vec<Vec<usize>> {
    let hub = listing.blocks.len();
    let mut targets = Vec::new();
    let mut edges = Vec::new();
    for block in &listing.blocks {
        if block.lines.iter().any(|line| line.purpose == Purpose::ComputedGoto) {
            targets.extend(&block.successors);
            edges.push(vec![hub]);
        } else {
            edges.push(block.successors.clone());
        }
    }
    targets.sort_unstable();
    targets.dedup();
    edges.push(targets);
    edges
}

/// What is said after an instruction.
fn comment(line: &ListedLine) -> String {
    match (line.purpose.caption(), line.node) {
        (Some(purpose), Some(node)) => format!(" @ {purpose} for %{node}"),
        (Some(purpose), None) => format!(" @ {purpose}"),
        (None, Some(node)) => format!(" @ %{node}"),
        (None, None) => String::new(),
    }
}

fn label(block: &ListedBlock) -> Label {
    let widths = block.lines.iter().filter(|line| line.node.is_some()).map(|line| line.text.chars().count());
    let width = widths.filter(|&width| width <= WIDEST).max().unwrap_or(0);
    let mut label = Label::default();
    for line in &block.lines {
        let is_label = !line.text.starts_with(' ');
        label.code(
            &format!("{:width$}{}", line.text, comment(line)),
            is_label.then(|| style::BLOCK_FILL.into()),
        );
    }
    label
}

/// The edges that close a cycle. The layout puts rare blocks last, so not every jump to an earlier block does.
fn backedges(edges: &[Vec<usize>]) -> FxHashSet<(usize, usize)> {
    let (mut found, mut seen) = (FxHashSet::default(), vec![false; edges.len()]);
    let mut is_open = seen.clone();
    for root in 0..edges.len() {
        if std::mem::replace(&mut seen[root], true) {
            continue;
        }
        // Each block on the way down, with how many of its successors have been taken.
        let mut path = vec![(root, 0)];
        while let Some((block, taken)) = path.pop() {
            let next = edges[block].get(taken);
            is_open[block] = next.is_some();
            let Some(&next) = next else { continue };
            path.push((block, taken + 1));
            if is_open[next] {
                found.insert((block, next));
            } else if !std::mem::replace(&mut seen[next], true) {
                path.push((next, 0));
            }
        }
    }
    found
}

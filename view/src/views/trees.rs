//! The dominator, post-dominator and loop trees.

use dot_writer::{Attributes, Scope};
use firth_analysis::{Cfg, Dominators, PostDominators};
use firth_irgraph::Graph;

use super::blocks::Blocks;
use super::nodes::name;
use crate::drawing::Look;
use crate::label::Label;
use crate::snapshot::{Number, Snapshot, cfg_of};
use crate::{Dot, style};

/// A loop's box names so many blocks in a row.
const BLOCKS_IN_A_ROW: usize = 8;

pub(crate) fn dominators(graph: &Graph, snapshot: &Snapshot, look: &Look) -> Dot {
    let parents = cfg_of(graph).map(|cfg| parents(graph, &cfg, &Dominators::new(&cfg)));
    block_tree("dominators", &parents.unwrap_or_default(), snapshot, look)
}

pub(crate) fn post_dominators(graph: &Graph, snapshot: &Snapshot, look: &Look) -> Dot {
    let parents = cfg_of(graph).map(|cfg| parents(graph, &cfg, &PostDominators::new(&cfg)));
    block_tree("post-dominators", &parents.unwrap_or_default(), snapshot, look)
}

/// Each block that has a parent in the tree, after that parent.
fn parents(graph: &Graph, cfg: &Cfg, tree: &Dominators) -> Vec<[Number; 2]> {
    let pairs = cfg.ids().filter_map(|block| Some([tree.immediate(block)?, block]));
    pairs.map(|pair| pair.map(|block| graph.number(cfg.node(block)))).collect()
}

fn begin(scope: &mut Scope, snapshot: &Snapshot, subject: &str, boxes: usize) {
    let title = format!("{subject} of {}", snapshot.title.as_deref().unwrap_or("a graph"));
    style::begin(scope, [title.as_str()], boxes);
}

fn block_tree(subject: &str, parents: &[[Number; 2]], snapshot: &Snapshot, look: &Look) -> Dot {
    let blocks = Blocks::new(snapshot, look);
    Dot::new(|scope| {
        begin(scope, snapshot, subject, blocks.chosen.len());
        blocks.in_order().for_each(|block| blocks.write_summary(scope, block));
        for &[parent, child] in parents.iter().filter(|pair| pair.iter().all(|it| blocks.chosen.contains(it)))
        {
            scope.edge(name(parent), name(child));
        }
    })
}

/// A box for the function and for each loop, which names the blocks that are in no loop within it.
pub(crate) fn loops(snapshot: &Snapshot, look: &Look) -> Dot {
    let (blocks, root) = (Blocks::new(snapshot, look), snapshot.loops.len());
    let mut own: Vec<Vec<String>> = vec![Vec::new(); root + 1];
    blocks.in_order().for_each(|block| own[snapshot[block].in_loop.unwrap_or(root)].push(block.to_string()));
    let mut is_shown: Vec<bool> = own.iter().map(|blocks| !blocks.is_empty()).collect();
    for (position, data) in snapshot.loops.iter().enumerate().rev() {
        is_shown[data.parent.unwrap_or(root)] |= is_shown[position];
    }
    Dot::new(|scope| {
        begin(scope, snapshot, "loops", root + 1);
        scope.graph_attributes().set("rankdir", "LR", false);
        for position in (0..=root).filter(|&position| is_shown[position]) {
            write_loop(scope, snapshot, look, position, &own[position]);
        }
    })
}

fn write_loop(scope: &mut Scope, snapshot: &Snapshot, look: &Look, position: usize, blocks: &[String]) {
    let (mut label, own_name) = (Label::default(), format!("l{position}"));
    let mut fill = style::BLOCK_FILL.to_owned();
    if let Some(data) = snapshot.loops.get(position) {
        let header = snapshot[data.header].handle;
        let kind = if data.is_reducible { "loop" } else { "irreducible loop" };
        label.named_heading(&format!("{kind} {}", data.header), snapshot[data.header].name.as_deref());
        label.notes(look.annotations.labels_of(header));
        fill = look.annotations.colour_of(header).map_or(style::PHI_FILL.into(), |colour| colour.to_string());
        scope.edge(format!("l{}", data.parent.unwrap_or(snapshot.loops.len())), &own_name);
    } else {
        label.heading("outside all loops");
    }
    for (row, blocks) in blocks.chunks(BLOCKS_IN_A_ROW).enumerate() {
        label.detail(&format!("{}{}", if row == 0 { "blocks " } else { "" }, blocks.join(", ")));
    }
    label.write(scope, &own_name, &fill, &[("margin", "0.05")]);
}

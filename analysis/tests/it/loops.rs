use std::collections::{BTreeMap, BTreeSet};

use firth_analysis::{BlockId, Cfg, Loops};
use proptest::prelude::*;

use crate::shapes::{any_shape, build, reach, seeded};

/// The blocks of each loop by its header: the cyclic components, and those within them without their headers.
fn by_definition(cfg: &Cfg) -> BTreeMap<BlockId, BTreeSet<BlockId>> {
    let (mut loops, mut regions) = (BTreeMap::new(), vec![cfg.ids().collect::<BTreeSet<_>>()]);
    while let Some(region) = regions.pop() {
        let onwards = |block| reach(cfg, block, |b| region.contains(&b));
        for &block in &region {
            let mut component: BTreeSet<_> =
                onwards(block).into_iter().filter(|&b| onwards(b).contains(&block)).collect();
            if component.first() == Some(&block) {
                loops.insert(block, component.clone());
                component.remove(&block);
                regions.push(component);
            }
        }
    }
    loops
}

proptest! {
    #![proptest_config(seeded(1000))]

    #[test]
    fn loops_match_their_definition(shape in any_shape()) {
        let cfg = Cfg::new(&build(&shape).graph);
        let (loops, expected) = (Loops::new(&cfg), by_definition(&cfg));
        let around = |block| expected.iter().filter(move |(_, blocks)| blocks.contains(&block)).map(|(&h, _)| h);
        let with_parent = |parent| loops.ids().filter(|&id| loops.parent(id) == parent).collect::<Vec<_>>();
        prop_assert_eq!(loops.len(), expected.len());
        prop_assert_eq!(loops.outermost(), with_parent(None));
        for (id, (&header, blocks)) in loops.ids().zip(&expected) {
            prop_assert_eq!((loops.header(id), loops.blocks(id)[0]), (header, header));
            prop_assert_eq!(&loops.blocks(id).iter().copied().collect::<BTreeSet<_>>(), blocks);
            prop_assert!(cfg.ids().all(|block| loops.contains(id, block) == blocks.contains(&block)));
            prop_assert_eq!(loops.parent(id).map(|parent| loops.header(parent)), around(header).nth_back(1));
            prop_assert_eq!(loops.children(id), with_parent(Some(id)));
            let is_entry = |&block: &BlockId| cfg.predecessors(block).iter().any(|p| !blocks.contains(p));
            prop_assert_eq!(loops.is_reducible(id), !blocks.iter().skip(1).any(is_entry));
        }
        let position = |block| loops.order().iter().position(|&b| b == block).unwrap();
        for block in cfg.ids() {
            prop_assert_eq!(loops.depth(block) as usize, around(block).count());
            prop_assert_eq!(loops.innermost(block).map(|id| loops.header(id)), around(block).next_back());
            for (exit, &to) in cfg.exits(block).iter().zip(cfg.successors(block)) {
                let is_backedge = expected.get(&to).is_some_and(|blocks| blocks.contains(&block));
                prop_assert_eq!(loops.is_backedge(block, to), is_backedge);
                prop_assert_eq!(loops.backedges().contains(exit), is_backedge);
                prop_assert_eq!(position(to) <= position(block), is_backedge);
            }
        }
    }
}

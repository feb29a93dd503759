use std::sync::Arc;

use firth_analysis::{Analyses, Analysis, Cfg, Dominators};
use firth_irgraph::{Declarations, Graph, Mode};

use crate::shapes::build;

struct NodeCount(usize);

impl Analysis for NodeCount {
    fn compute(_: &Declarations, graph: &Graph, _: &Analyses) -> Self {
        Self(graph.node_count())
    }
}

#[test]
fn an_analysis_lasts_until_an_edit_of_its_kind() {
    let shaped = build(&[vec![1, 2], vec![2], vec![]]);
    let (program, mut graph, analyses) = (&shaped.program, shaped.graph, Analyses::default());
    let (dominators, count) =
        (analyses.get::<Dominators>(program, &graph), analyses.get::<NodeCount>(program, &graph));
    assert!(analyses.cached::<Cfg>(&graph).is_some());
    assert!(Arc::ptr_eq(&count, &analyses.get(program, &graph)));

    graph.unknown(Mode::I8);
    assert!(Arc::ptr_eq(&dominators, &analyses.get(program, &graph)));
    assert_eq!(analyses.get::<NodeCount>(program, &graph).0, count.0 + 1);

    graph.new_block(&[]);
    assert!(analyses.cached::<Cfg>(&graph).is_none());
    assert!(!Arc::ptr_eq(&dominators, &analyses.get(program, &graph)));
}

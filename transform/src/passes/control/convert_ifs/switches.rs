//! A chain of tests of one integer for equality with constants, as a `Switch`.

use std::sync::Arc;

use firth_irgraph::{Graph, Mode, Node, Op, Output, Relation, Scalar, SwitchTable};
use rustc_hash::FxHashSet;

use super::{next_fork, remove_fork};
use crate::PassContext;
use crate::toolkit::branches::{Fork, are_equivalent, entry, remove_edge};

/// A shorter chain would be lowered to the same tests again.
const MIN_CASES: usize = 4;

/// One test of a chain.
#[derive(Clone, Copy)]
struct Link {
    fork: Fork,
    subject: Node,
    constant: Node,
    on_equal: Node,
    otherwise: Node,
}

impl Link {
    fn of(graph: &Graph, fork: Fork) -> Option<Self> {
        let Op::Cmp(relation @ (Relation::EQ | Relation::NE)) = *graph.op(fork.condition) else {
            return None;
        };
        let ([subject, constant], truth) = (graph.operands(fork.condition), relation == Relation::EQ);
        let fits =
            graph.mode(subject).is_int() && graph.as_const(constant).is_some() && !fork.is_weighted(graph);
        fits.then_some(Self {
            fork,
            subject,
            constant,
            on_equal: fork.edge(truth),
            otherwise: fork.edge(!truth),
        })
    }

    fn next(self, graph: &Graph) -> Option<Self> {
        Self::of(graph, next_fork(graph, self.otherwise)?).filter(|next| next.subject == self.subject)
    }

    fn value(self, graph: &Graph) -> &Scalar {
        graph.as_const(self.constant).expect("a link compares with a constant")
    }
}

/// Converts the chain that begins with the block's branch.
pub(super) fn convert(graph: &mut Graph, block: Node, context: &mut PassContext) {
    let first = Fork::ending(graph, block).and_then(|fork| Link::of(graph, fork));
    if first.and_then(|link| link.next(graph)).is_none() {
        return;
    }
    let mut seen = FxHashSet::default();
    let chain: Vec<Link> = std::iter::successors(first, |link| link.next(graph))
        .take_while(|link| seen.insert(link.value(graph)))
        .collect();
    if chain.len() >= MIN_CASES && context.permit("switches") {
        build(graph, block, &chain);
    }
}

fn build(graph: &mut Graph, block: Node, chain: &[Link]) {
    let switch = graph.pinned(block, Op::Switch(Arc::default()), Mode::Tuple, &[chain[0].subject]);
    graph.set_location(switch, graph.location(chain[0].fork.cond));
    let mut table = SwitchTable::default();
    let mut edge = graph.new_proj(switch, Output::Target(0), Mode::Control);
    graph.replace(chain[chain.len() - 1].otherwise, edge);
    // Programmers test for the likelier values first, and the lowering goes by weight.
    table.weights.push(chain.len() as u32);
    for (link, weight) in chain.iter().zip((1..=chain.len() as u32).rev()) {
        if are_equivalent(graph, entry(graph, edge), entry(graph, link.on_equal)) {
            remove_edge(graph, link.on_equal);
        } else {
            edge = graph.new_proj(switch, Output::Target(table.weights.len() as u32), Mode::Control);
            graph.replace(link.on_equal, edge);
            table.weights.push(0);
        }
        let target = table.weights.len() - 1;
        table.weights[target] = table.weights[target].saturating_add(weight);
        table.cases.push((link.value(graph).clone(), target as u32));
    }
    graph.set_op(switch, Op::Switch(Arc::new(table)), Mode::Tuple);
    for (position, link) in chain.iter().enumerate().rev() {
        if position + 1 < chain.len() {
            graph.kill(link.otherwise);
        }
        remove_fork(graph, link.fork, block);
    }
}

//! Click and Cooper's combination of constant propagation, unreachable code and congruence (1995).
//!
//! One analysis assumes that no code runs and that all values are equal, and gives up only what it must. Each part
//! feeds the others: a constant decides a branch, a dead edge makes a `Phi` equal to its other input, and equal values
//! have a constant difference. So it finds facts that no sequence of the separate passes does. In
//!
//! ```text
//! x = 1;  y = z;
//! while (more()) { if (y != z) x = 2;  if (x != 1) y = 2; }
//! ```
//!
//! `x` stays 1 only because `y` stays equal to `z`, and the other way round.
//!
//! Without congruence the analysis is sparse conditional constant propagation (SCCP), and takes linear time
//! ([`constants`]). With it, it is optimistic global value numbering ([`partition`]).

mod constants;
mod partition;

use firth_analysis::{Cfg, Solution};
use firth_irgraph::{Graph, Node, Op, Scalar};

use self::constants::Constants;
use self::partition::Partition;
use crate::{Pass, PassContext, PassError};

/// The parts of the analysis that are on.
#[derive(Clone, Copy)]
struct Parts {
    /// Evaluates operations on constants. Without it only a `Const`, and what is congruent to one, is constant.
    constants: bool,
    /// Follows only the edge that a branch on a constant takes.
    reachability: bool,
    /// Finds values that are equal to one another.
    congruence: bool,
}

crate::parameters! {
    struct Limits {
        /// The rounds after which the search for equal values gives up. Each carries news along one backedge, so a loop
        /// that hands a value down a chain of variables would take quadratic time.
        max_rounds: usize = 32;
    }
}

/// The pass `combined`, or under another name, some of its parts.
struct Combined {
    name: &'static str,
    description: &'static str,
    parts: Parts,
}

/// Each choice of at least one part.
const VARIANTS: [Combined; 7] = [
    Combined {
        name: "combined",
        description: "Finds constants, unreachable code and equal values in one analysis",
        parts: Parts { constants: true, reachability: true, congruence: true },
    },
    Combined {
        name: "propagate-constants",
        description: "Finds constants and unreachable code, through loops",
        parts: Parts { constants: true, reachability: true, congruence: false },
    },
    Combined {
        name: "combined-without-reachability",
        description: "Is `combined`, but takes every edge",
        parts: Parts { constants: true, reachability: false, congruence: true },
    },
    Combined {
        name: "combined-constants-only",
        description: "Is the part of `combined` that finds constants",
        parts: Parts { constants: true, reachability: false, congruence: false },
    },
    Combined {
        name: "combined-without-constants",
        description: "Is `combined`, but evaluates nothing",
        parts: Parts { constants: false, reachability: true, congruence: true },
    },
    Combined {
        name: "combined-reachability-only",
        description: "Is the part of `combined` that finds dead edges",
        parts: Parts { constants: false, reachability: true, congruence: false },
    },
    Combined {
        name: "combined-congruence-only",
        description: "Is the part of `combined` that finds equal values",
        parts: Parts { constants: false, reachability: false, congruence: true },
    },
];

/// The passes of all the variants. Only the search for equal values has a limit.
pub(crate) fn passes() -> [Pass; VARIANTS.len()] {
    VARIANTS.map(|Combined { name, description, parts }| {
        if parts.congruence {
            Pass::with_parameters(name, description, Limits::default(), move |graph, context, limits| {
                parts.run(graph, context, limits)
            })
        } else {
            Pass::from_fn(name, description, move |graph, context| {
                parts.run(graph, context, &Limits::default())
            })
        }
    })
}

impl Parts {
    fn run(self, graph: &mut Graph, context: &mut PassContext, limits: &Limits) -> Result<bool, PassError> {
        if self.congruence {
            if let Some(partition) = Partition::new(graph, self, limits.max_rounds) {
                let cfg = context.analysis::<Cfg>(graph);
                let edges = only_edges(graph, &cfg, |edge| partition.is_reached(edge));
                return Ok(rewrite(graph, context, edges, partition.replacements(graph)));
            }
            context.count("unsettled partitions", 1);
        }
        if !constants::may_find_any(graph) {
            return Ok(false);
        }
        let cfg = context.analysis::<Cfg>(graph);
        let solution = Solution::new(&Constants(self), graph, &cfg);
        let mut values = Vec::new();
        for node in graph.nodes().filter(|&node| graph.as_const(node).is_none()) {
            if let Some(Some(value)) = solution.get(node) {
                values.push((node, Class::Constant(value.clone())));
            }
        }
        let edges = only_edges(graph, &cfg, |edge| solution.is_reached(edge));
        Ok(rewrite(graph, context, edges, values))
    }
}

/// What a value is equal to.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Class {
    Constant(Scalar),
    /// The first node that has the value.
    Leader(Node),
}

/// The edges that are the only ones that their branches take.
fn only_edges(graph: &Graph, cfg: &Cfg, is_reached: impl Fn(Node) -> bool) -> Vec<Node> {
    let mut edges = Vec::new();
    for exits in cfg.ids().map(|block| cfg.exits(block)).filter(|exits| exits.len() > 1) {
        let mut taken = exits.iter().copied().filter(|&exit| is_reached(exit));
        if let (Some(edge), None) = (taken.next(), taken.next())
            && is_branch(graph, graph.skip_proj(edge))
        {
            edges.push(edge);
        }
    }
    edges
}

fn is_branch(graph: &Graph, node: Node) -> bool {
    matches!(graph.op(node), Op::Cond(_) | Op::Switch(_))
}

/// A leader dominates its class only once the dead edges are gone and its own operands are leaders. So fuel goes to
/// the edges first, and then to the values in their order.
fn rewrite(
    graph: &mut Graph,
    context: &mut PassContext,
    mut edges: Vec<Node>,
    values: Vec<(Node, Class)>,
) -> bool {
    let before = graph.stamp();
    edges.retain(|_| context.permit("branches"));
    let mut replaced = Vec::new();
    for (node, class) in values {
        if !graph.has_users(node) {
            continue;
        }
        let equal = match class {
            Class::Constant(value) if context.permit("constants") => graph.constant(value),
            Class::Leader(leader) if context.permit("congruent values") => leader,
            // The fuel has run out.
            _ => break,
        };
        graph.replace_uses(node, equal);
        replaced.push(node);
    }
    for &edge in &edges {
        graph.make_unconditional(edge);
    }
    for node in replaced {
        graph.kill_if_unused(node);
    }
    if !edges.is_empty() {
        graph.remove_unreachable_blocks();
    }
    graph.stamp() != before
}

//! The peephole optimiser, like InstCombine: folding and rewrite rules together, operands before users, until
//! nothing more applies.
//!
//! Every built-in rule makes the graph smaller or more canonical. Nothing can promise that of a user's, so the
//! firings are counted, and a set that goes on for too long is stopped.

use std::collections::BTreeSet;

use firth_irgraph::{Graph, Node, Op, Opcode, Output, Symbol};

use super::fold::{fold_with, may_fold, unsettled_nodes};
use crate::rules::{Plan, RuleSet, Search};
use crate::toolkit::worklist::Worklist;
use crate::{GraphPass, PassContext, PassError};

/// Real programs need fewer firings than they have nodes.
const FIRINGS_PER_NODE: usize = 16;
/// The rules of so many firings beyond that are the ones that loop.
const WATCHED_FIRINGS: usize = 1000;

/// The pass `rewrite`. The default has the built-in rules alone.
///
/// ```
/// use firth_irgraph::Program;
/// use firth_transform::passes::Rewrite;
/// use firth_transform::rules::RuleSet;
/// use firth_transform::{Driver, Pass, Pipeline};
///
/// let rules = RuleSet::parse("mine.rules", "firth-rules 1\ncount: popcount(rotr(x, y)) => popcount(x)")?;
/// let mut program = Program::from_text(
///     "example.fir",
///     "firth 1
///      function @f: fn(i32) -> i32 {
///      block %entry
///        (memory %memory, value 0 %x: i32) = Start
///        %rotated: i32 = Rotr %x, i32 5
///        %count: i32 = Popcount %rotated
///        Return %memory, %count
///      }",
/// )?;
/// let pipeline = Pipeline::from_iter([Pass::graph(Rewrite::default().with_rules(rules))]);
/// Driver::default().run(&pipeline, &mut program)?;
/// assert!(!program.to_text().contains("Rotr"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Rewrite {
    extra: Vec<RuleSet>,
}

impl Rewrite {
    /// The pass with these rules too. They are tried after those added earlier, and before the built-in ones.
    #[must_use]
    pub fn with_rules(mut self, rules: RuleSet) -> Self {
        self.extra.push(rules);
        self
    }
}

impl GraphPass for Rewrite {
    fn name(&self) -> &str {
        "rewrite"
    }

    fn description(&self) -> &str {
        "Folds, and applies the rewrite rules"
    }

    fn run(&self, graph: &mut Graph, context: &mut PassContext) -> Result<bool, PassError> {
        let before = graph.stamp();
        remove_unused(graph, context);
        let index_mode = context.declarations().data_layout().index_mode();
        let (mut plan, mut watch) = (Plan::default(), LoopWatch::new(graph));
        // Being settled says nothing of a user's rules.
        let nodes = if self.extra.is_empty() {
            unsettled_nodes(graph)
        } else {
            graph.nodes().filter(|&node| may_fold(graph.opcode(node))).collect()
        };
        fold_with(graph, context, nodes, |graph, context, worklist, visited| {
            let Some(node) = value_to_match(graph, visited) else {
                settle(graph, visited);
                return Ok(());
            };
            let mut search = Search::new(graph, context.target(), index_mode, &mut plan);
            let extra = self.extra.iter().find_map(|rules| rules.find(&mut search, node));
            let Some(rule) = extra.or_else(|| search.find_built_in(node)) else {
                settle(graph, visited);
                return Ok(());
            };
            if !context.permit(rule.name.clone()) {
                return Ok(());
            }
            watch.note(&rule.name)?;
            graph.set_current_reason(Some(&rule.name));
            let result = plan.build(graph, node).ok_or_else(|| looping([&*rule.name]))?;
            worklist.replace_in_depth(graph, node, result);
            plan.remove_leftovers(graph);
            plan.divisions().for_each(|division| remove_or_visit(graph, worklist, division));
            graph.set_current_reason(None);
            Ok(())
        })?;
        Ok(graph.stamp() != before)
    }
}

/// A size or an offset is never settled, since it folds once its type is laid out, and that edits no graph.
fn settle(graph: &mut Graph, node: Node) {
    if !matches!(graph.op(node), Op::SymConst(symbol) if !matches!(symbol, Symbol::Address(_))) {
        graph.settle(node);
    }
}

/// Rules match floating nodes, and the values of divisions.
fn value_to_match(graph: &Graph, node: Node) -> Option<Node> {
    match graph.opcode(node) {
        Opcode::Div | Opcode::Mod => graph.find_proj(node, Output::Value(0)),
        opcode => opcode.is_floating().then_some(node),
    }
}

/// Removes a division that a rule has left with no purpose. If it stays and is new, the rules have yet to see it.
fn remove_or_visit(graph: &mut Graph, worklist: &mut Worklist, division: Node) {
    if !graph.contains(division) {
        return;
    }
    let is_used = graph.find_proj(division, Output::Value(0)).is_some_and(|value| graph.has_users(value));
    if is_used || graph.has_exception_edge(division) {
        worklist.add(division);
        return;
    }
    let [_memory, dividend, divisor] = graph.operands(division);
    worklist.remove_memory_operation(graph, division);
    graph.kill_if_unused(dividend);
    graph.kill_if_unused(divisor);
}

/// Other passes and the builder leave unused expressions, which would count against `once`.
fn remove_unused(graph: &mut Graph, context: &mut PassContext) {
    let is_unused = |&node: &Node| !graph.has_users(node) && !graph.inputs(node).is_empty();
    let unused: Vec<Node> = graph.unsettled_nodes(Opcode::is_floating).filter(is_unused).collect();
    for node in unused {
        if context.permit("unused") {
            graph.kill_if_unused(node);
        }
    }
}

/// Counts firings, in order to stop rules that undo one another, and to name them.
struct LoopWatch<'a> {
    allowed: usize,
    fired: usize,
    suspects: BTreeSet<&'a str>,
}

impl<'a> LoopWatch<'a> {
    fn new(graph: &Graph) -> Self {
        Self { allowed: FIRINGS_PER_NODE * graph.node_count(), fired: 0, suspects: BTreeSet::new() }
    }

    fn note(&mut self, rule: &'a str) -> Result<(), PassError> {
        self.fired += 1;
        if self.fired > self.allowed {
            self.suspects.insert(rule);
        }
        if self.fired > self.allowed + WATCHED_FIRINGS {
            Err(looping(self.suspects.iter().copied()))
        } else {
            Ok(())
        }
    }
}

fn looping<'a>(rules: impl IntoIterator<Item = &'a str>) -> PassError {
    let names: Vec<&str> = rules.into_iter().collect();
    PassError::new(format_args!("the rules loop: there is no end to the firings of `{}`", names.join("`, `")))
}

//! Answering `IsConstant` and `ObjectSize`, which are C's `__builtin_constant_p` and `__builtin_object_size`.
//!
//! "I do not know" is always a valid answer, but programs depend on better ones. `_FORTIFY_SOURCE` checks a copy only
//! if the size of its destination is known, and a header may call a function with the `error` attribute on a branch
//! that only an answer removes.
//!
//! An answer gets better with each function that the query is inlined into, so there are two passes.
//! `answer-known-queries` gives only the answers that cannot improve, and runs early so that other passes gain from
//! them. `answer-queries` gives all the rest. It is a program pass so that it runs when all inlining is over, and not
//! on each callee before its callers have copied it.
//!
//! Both clean up after themselves, and only in functions where they have answered something. For any other function
//! they cost one scan of its opcodes.

mod object_size;

use firth_irgraph::{Graph, Node, Op, Opcode, Program};
use rayon::prelude::*;

use super::checked_calls;
use super::replace_scalars::ReplaceScalars;
use super::simplify_calls::SimplifyCalls;
use crate::passes::{DeadCode, Fold, SimplifyCfg};
use crate::toolkit::attributes::may_optimise;
use crate::{GraphPass, PassContext, PassError, ProgramContext, ProgramPass};

crate::parameters! {
    pub(crate) struct Limits {
        /// How often one answer may lead to another. The C library's headers ask whether a test on a size is a constant,
        /// which takes two rounds.
        max_rounds: usize = 4, within 2..=100;
        /// The most addresses that one query looks at.
        max_steps: usize = 64, within 1..=100000;
    }
}

/// The pass `answer-known-queries`.
pub(crate) struct AnswerKnownQueries(pub(crate) Limits);

impl GraphPass for AnswerKnownQueries {
    fn name(&self) -> &str {
        "answer-known-queries"
    }

    fn description(&self) -> &str {
        "Answers each IsConstant and ObjectSize that no more inlining could answer better"
    }

    fn run(&self, graph: &mut Graph, context: &mut PassContext) -> Result<bool, PassError> {
        let before = graph.stamp();
        answer_known(graph, context, self.0)?;
        Ok(graph.stamp() != before)
    }
}

/// The pass `answer-queries`.
pub(crate) struct AnswerQueries(pub(crate) Limits);

impl ProgramPass for AnswerQueries {
    fn name(&self) -> &str {
        "answer-queries"
    }

    fn description(&self) -> &str {
        "Answers every IsConstant and ObjectSize, and drops the checks of _FORTIFY_SOURCE that cannot fail"
    }

    fn run(&self, program: &mut Program, context: &mut ProgramContext) -> Result<bool, PassError> {
        let (declarations, graphs) = program.split_mut();
        let mut work: Vec<&mut Graph> = Vec::new();
        for graph in graphs.iter_mut() {
            if has_queries(graph)
                && may_optimise(declarations, graph.function())
                && context.permit("functions")
            {
                work.push(graph);
            }
        }
        let has_answered = !work.is_empty();
        let shared = &*context;
        work.into_par_iter()
            .try_for_each(|graph| answer_all(graph, &mut shared.for_graph(declarations), self.0))?;
        let has_dropped_checks = checked_calls::drop_needless_checks(program, context);
        Ok(has_answered || has_dropped_checks)
    }
}

fn has_queries(graph: &Graph) -> bool {
    graph.nodes_of([Opcode::IsConstant, Opcode::ObjectSize]).next().is_some()
}

fn answer_all(graph: &mut Graph, context: &mut PassContext, limits: Limits) -> Result<(), PassError> {
    // Folding may show an operand to be a constant, or an offset to be one.
    Fold.run(graph, context)?;
    answer_known(graph, context, limits)?;

    // Sizes are settled first, since an `IsConstant` may ask about one.
    let sizes: Vec<Node> = graph.nodes_of([Opcode::ObjectSize]).collect();
    if !sizes.is_empty() {
        for query in sizes {
            let answer = object_size::answer(context.declarations(), graph, query, limits.max_steps);
            graph.replace(query, answer);
        }
        clean_up(graph, context)?;
        answer_known(graph, context, limits)?;
    }

    let undecided: Vec<Node> = graph.nodes_of([Opcode::IsConstant]).collect();
    if !undecided.is_empty() {
        for query in undecided {
            let no = graph.constant(false);
            graph.replace(query, no);
        }
        clean_up(graph, context)?;
    }
    graph.set_current_location(None);
    Ok(())
}

fn answer_known(graph: &mut Graph, context: &mut PassContext, limits: Limits) -> Result<(), PassError> {
    for _ in 0..limits.max_rounds {
        let queries: Vec<Node> = graph.nodes_of([Opcode::IsConstant, Opcode::ObjectSize]).collect();
        let mut has_answered = false;
        for query in queries {
            if has_exact_answer(graph, context, query, limits) && context.permit("queries") {
                let answer = match graph.op(query) {
                    Op::IsConstant => graph.constant(true),
                    _ => object_size::answer(context.declarations(), graph, query, limits.max_steps),
                };
                graph.replace(query, answer);
                has_answered = true;
            }
        }
        if !has_answered {
            break;
        }
        clean_up(graph, context)?;
    }
    Ok(())
}

fn has_exact_answer(graph: &Graph, context: &PassContext, query: Node, limits: Limits) -> bool {
    let [operand] = graph.operands(query);
    match graph.op(query) {
        // An address is no constant here, since only the linker knows it.
        Op::IsConstant => graph.as_const(operand).is_some(),
        _ => object_size::is_exactly_known(context.declarations(), graph, query, limits.max_steps),
    }
}

/// Removes the branches that answers have decided, and the checks that they have made needless. A slot that only such
/// a check kept in memory then becomes values.
fn clean_up(graph: &mut Graph, context: &mut PassContext) -> Result<(), PassError> {
    let passes: [&dyn GraphPass; 6] =
        [&Fold, &SimplifyCfg, &Fold, &SimplifyCalls::default(), &ReplaceScalars::default(), &DeadCode];
    for pass in passes {
        pass.run(graph, context)?;
    }
    Ok(())
}

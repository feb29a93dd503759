//! Leading what an inlined body throws to the handler of the call's exception edge.
//!
//! A call with an exception edge is LLVM's `invoke`. It carries the *clauses* of the `landingpad` itself, and yields
//! the thrown address and a *selector* that says which clause matched. `Resume` is `resume`. `Raise` is Firth's own
//! throw, which an edge without clauses catches.
//!
//! Before inlining, the unwinder visits two frames, and looks at the clauses of one call in each. Afterwards there is
//! one frame, so each call of the body must catch on behalf of the *outer* call as well. An exception could leave the
//! body in three ways.
//!
//! | In the body | Becomes |
//! |---|---|
//! | A call without an exception edge | A call with the outer clauses, and an edge to the outer handler |
//! | A call with clauses, which lets other exceptions pass | A call with its own clauses and then the outer ones |
//! | A `Resume`, or a `Raise` | A jump to the outer handler |
//!
//! ```text
//! void inner() { Guard guard; work(); }         Call work, clauses [catch int, cleanup]
//! try { inner(); } catch (int) { ... }     =>   on exception:
//!                                                 Call ~Guard
//!                                                 if selector == CatchId(int) goto outer handler
//!                                                 Resume
//! ```
//!
//! The test of the selector is there because a handler may rely on being entered only for what its own clauses list,
//! and the merged list has more. A handler with a cleanup or a catch-all is entered for everything, and needs none.
//! A `CatchId` names a type and not a number, so the copied ones mean the right thing in the caller as they are.

use std::sync::Arc;

use firth_analysis::Effects;
use firth_irgraph::{
    CallSite, Clause, Declarations, Graph, Mode, Node, Op, Opcode, Output, Relation, Symbol,
};

use super::splice::{CopiedBody, Exit, jump_instead_of};
use super::{Callee, Declined};
use crate::toolkit::attributes::edit_call_site;

/// An edge either has clauses, or has none and catches what `Raise` throws. No edge can do both.
pub(super) fn check(outer: &CallSite, callee: &Callee) -> Result<(), Declined> {
    let is_mixed = match outer.clauses {
        Some(_) => callee.contents.raises || callee.contents.catches_raise,
        None => callee.contents.has_clauses || callee.contents.resumes,
    };
    if is_mixed { Err(Declined::MixedExceptions) } else { Ok(()) }
}

/// Returns the edges that are to enter the outer handler. The terminators that it replaces leave the copy's list.
pub(super) fn redirect(
    declarations: &Declarations,
    graph: &mut Graph,
    outer: &CallSite,
    copy: &mut CopiedBody,
) -> Vec<Exit> {
    let mut exits = Vec::new();
    for &call in &copy.calls {
        if graph.has_exception_edge(call) {
            // Without clauses, it already catches all that the outer edge would.
            if let Some(outer_clauses) = &outer.clauses {
                exits.extend(extend_clauses(graph, call, outer_clauses));
            }
        } else if !Effects::of_call(declarations, graph, call).no_unwind {
            exits.push(add_exception_edge(graph, call, outer));
        }
    }
    for terminator in std::mem::take(&mut copy.terminators) {
        match (graph.opcode(terminator), &outer.clauses) {
            (Opcode::Raise, _) => {
                let exit = jump_instead_of(graph, terminator);
                // No clause matches, as there are none.
                exits.push(Exit { selector: Some(graph.int(Mode::I32, 0)), ..exit });
            }
            (Opcode::Resume, Some(outer_clauses)) => {
                let exit = jump_instead_of(graph, terminator);
                if is_always_entered(outer_clauses) {
                    exits.push(exit);
                } else {
                    let (caught, resume) = resume_unless_caught(graph, exit, outer_clauses);
                    exits.push(caught);
                    copy.terminators.push(resume);
                }
            }
            _ => copy.terminators.push(terminator),
        }
    }
    exits
}

/// Whether every exception takes an edge with these clauses.
fn is_always_entered(clauses: &[Clause]) -> bool {
    clauses.iter().any(|clause| matches!(clause, Clause::Cleanup | Clause::Catch(None)))
}

/// An exit with what a call has caught.
fn exit_after(graph: &mut Graph, call: Node, edge: Node) -> Exit {
    Exit {
        edge,
        memory: graph.proj(call, Output::Memory, Mode::Memory),
        value: Some(graph.proj(call, Output::Thrown, Mode::Ptr)),
        selector: Some(graph.proj(call, Output::Selector, Mode::I32)),
    }
}

fn add_exception_edge(graph: &mut Graph, call: Node, outer: &CallSite) -> Exit {
    edit_call_site(graph, call, |site| site.clauses.clone_from(&outer.clauses));
    let split = graph.split_block_after(call);
    let regular = graph.new_proj(call, Output::Regular, Mode::Control);
    graph.replace(split.jump, regular);
    let exception = graph.new_proj(call, Output::Exception, Mode::Control);
    exit_after(graph, call, exception)
}

/// Appends the outer clauses to a call's own. If its handler is not meant for the exceptions that only those catch,
/// this returns an exit for them.
fn extend_clauses(graph: &mut Graph, call: Node, outer: &[Clause]) -> Option<Exit> {
    let inner = graph.call_site(call)?.clauses.clone().expect("mixed exceptions were declined");
    let merged = merge_clauses(&inner, outer);
    if merged == *inner {
        // The outer clauses catch nothing more.
        return None;
    }
    edit_call_site(graph, call, |site| site.clauses = Some(Arc::new(merged)));
    if is_always_entered(&inner) {
        // The handler will end in a `Resume`, which passes them on.
        return None;
    }
    let landing = graph.split_edge(graph.find_proj(call, Output::Exception)?);
    let to_handler = graph.terminator(landing).expect("a block on an edge ends in a jump");
    let selector = graph.proj(call, Output::Selector, Mode::I32);
    let dispatch = Dispatch::new(graph, landing, selector, &inner);
    graph.replace(to_handler, dispatch.matched);
    Some(exit_after(graph, call, dispatch.unmatched))
}

/// The clauses of both, in the order in which the unwinder would have met them, and then any cleanup.
fn merge_clauses(inner: &[Clause], outer: &[Clause]) -> Vec<Clause> {
    if inner.contains(&Clause::Catch(None)) {
        return inner.to_vec();
    }
    let mut merged = Vec::new();
    for clause in inner.iter().chain(outer) {
        if *clause != Clause::Cleanup && !merged.contains(clause) {
            merged.push(clause.clone());
        }
    }
    let cleans_up = inner.contains(&Clause::Cleanup) || outer.contains(&Clause::Cleanup);
    if cleans_up && !merged.contains(&Clause::Catch(None)) {
        merged.push(Clause::Cleanup);
    }
    merged
}

/// Narrows an exit to the exceptions that the outer clauses catch. Returns it, and a new `Resume` for the others.
fn resume_unless_caught(graph: &mut Graph, exit: Exit, outer: &[Clause]) -> (Exit, Node) {
    let thrown = exit.value.expect("a Resume has what was thrown");
    let selector = exit.selector.expect("each Resume was given its selector");
    let block = graph.block_of(exit.edge);
    graph.kill(exit.edge);
    let dispatch = Dispatch::new(graph, block, selector, outer);
    let uncaught = graph.new_block(&[dispatch.unmatched]);
    let resume = graph.pinned(uncaught, Op::Resume, Mode::Control, &[exit.memory, thrown]);
    (Exit { edge: dispatch.matched, ..exit }, resume)
}

/// The edges of a branch on whether one of some clauses has matched.
struct Dispatch {
    matched: Node,
    unmatched: Node,
}

impl Dispatch {
    fn new(graph: &mut Graph, block: Node, selector: Node, clauses: &[Clause]) -> Self {
        let mut any_matches = graph.constant(false);
        for clause in clauses {
            let matches = match clause {
                &Clause::Catch(ty) => {
                    let id = graph.floating(Op::SymConst(Symbol::CatchId(ty)), Mode::I32, &[]);
                    graph.compare(Relation::EQ, selector, id)
                }
                // The selectors of filters are the negative ones.
                Clause::Filter(_) => {
                    let zero = graph.int(Mode::I32, 0);
                    graph.compare(Relation::SLT, selector, zero)
                }
                _ => continue,
            };
            any_matches = graph.or(any_matches, matches);
        }
        let cond = graph.pinned(block, Op::Cond(None), Mode::Tuple, &[any_matches]);
        Self {
            matched: graph.new_proj(cond, Output::True, Mode::Control),
            unmatched: graph.new_proj(cond, Output::False, Mode::Control),
        }
    }
}

//! Holds what an analysis says about nodes against their values.

use std::cell::RefCell;

use firth_irgraph::{Declarations, Entity, Graph};
use rustc_hash::FxHashMap;

use super::behaviour::Behaviour;
use super::summary::Summary;
use super::trial::{Trial, options};
use super::violation::{Invariant, Violation};
use firth_interpreter::Probe;

pub(super) fn examine<A>(
    trial: Trial,
    analyse: impl Fn(&Declarations, &Graph) -> A,
    holds: impl Fn(&A, &Probe) -> bool,
) -> Result<Summary, Violation> {
    let program = trial.program;
    let results: FxHashMap<Entity, A> =
        program.graphs().iter().map(|graph| (graph.function(), analyse(program, graph))).collect();
    // A fact need not hold in a run that turns out to be undefined.
    let (references, summary) = trial.references();
    let first_breach = RefCell::new(None);
    let Ok((mut interpreter, entry)) = trial.load(options(trial.setting.max_steps, None)) else {
        return Ok(summary);
    };
    interpreter.observe(|probe| {
        let (graph, node) = (probe.graph(), probe.node());
        if first_breach.borrow().is_none() && !holds(&results[&graph.function()], probe) {
            let (opcode, number, function) =
                (graph.opcode(node), graph.number(node), program.name(graph.function()));
            let value = probe.value();
            first_breach.replace(Some(format!(
                "the fact is false of {opcode} %{number} in `{function}`, which is {value}"
            )));
        }
    });
    for reference in references {
        Behaviour::of(&mut interpreter, entry, &reference.arguments);
        if let Some(message) = first_breach.take() {
            return Err(Violation::new(Invariant::Fact, message).on(&reference.arguments, None));
        }
    }
    Ok(summary)
}

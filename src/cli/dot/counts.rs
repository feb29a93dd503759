//! How often the blocks of a drawing ran, by a run in the interpreter or by a profile.

use firth_interpreter::{Counts, Interpreter, Library, Options};
use firth_irgraph::{Graph, Program};
use firth_profile::Profile;
use firth_view::Annotations;

use crate::cli::output;

/// A run that stops early is still worth seeing.
pub(super) fn execution_counts(program: &Program) -> Result<Counts, String> {
    let library = Library::default();
    let mut interpreter =
        Interpreter::new(program, &library, Options::default()).map_err(|halt| halt.to_string())?;
    match interpreter.run_main(&[b"program"]) {
        Err(halt) if interpreter.counts().total() == 0 => return Err(format!("there are no counts: {halt}")),
        Err(halt) => output::note(format_args!("warning: the counts end where the run did: {halt}\n")),
        Ok(_) => {}
    }
    Ok(interpreter.counts())
}

/// Adds the recorded counts, if the function still has the control flow that they were recorded on. Otherwise it adds
/// those that follow from its weights, if it has been given a profile.
pub(super) fn add_profile(
    annotations: &mut Annotations,
    program: &Program,
    graph: &Graph,
    profile: Option<&Profile>,
) {
    match profile.and_then(|profile| profile.block_counts(program, graph.function())) {
        Some(counts) => annotations.counts(graph, |block| counts[block]),
        None => annotations.profile(program, graph),
    };
}

//! Calls that should not be left when code is generated.
//!
//! C libraries declare functions with the `error` and `warning` attributes, and call them on paths that only a faulty
//! program keeps after optimisation. A function named `llvm.*` is an intrinsic that the reader did not know, and
//! that no library defines. Only a back end with an instruction for it can take it.

use std::fmt;

use firth_irgraph::{CallDiagnostic, Declarations, Entity, Graph, Location, Name, Opcode};
use firth_transform::PassError;

use crate::must_tail::is_must_tail;
use crate::target::Backend;

/// A call that is left of a function with a [warning](CallDiagnostic::Warning). It displays as one line, which begins
/// with the call's place in the source if that is known.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Warning {
    /// The function that makes the call.
    pub caller: Name,
    /// The function that is called.
    pub callee: Name,
    /// What the callee's declaration says.
    pub text: Name,
    /// The call's place, as `file:line:column`.
    pub place: Option<String>,
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(place) = &self.place {
            write!(f, "{place}: ")?;
        }
        let Self { caller, callee, text, .. } = self;
        write!(f, "`{caller}` calls `{callee}`, which is declared with a warning: {text}")
    }
}

/// Whether [`check`] could find anything in the program.
pub(crate) fn has_work(declarations: &Declarations) -> bool {
    declarations
        .entities()
        .any(|entity| is_intrinsic(declarations, entity) || diagnostic(declarations, entity).is_some())
}

/// The warnings about a function's calls, or else the first error.
pub(crate) fn check<B: Backend>(
    declarations: &Declarations,
    graph: &Graph,
) -> Result<Vec<Warning>, PassError> {
    let mut warnings = Vec::new();
    for call in graph.nodes_of([Opcode::Call]) {
        let Some(callee) = graph.direct_callee(call) else { continue };
        let name = declarations.name(callee);
        let location = graph.location(call);
        // An intrinsic becomes an instruction, which can neither throw nor be jumped to.
        let is_plain = !graph.has_exception_edge(call) && !is_must_tail(graph, call);
        if is_intrinsic(declarations, callee) && !(is_plain && B::has_intrinsic(name.as_bytes())) {
            let message = format!("the back end does not support the intrinsic `{name}`");
            return Err(PassError::new(message).at(location));
        }
        match diagnostic(declarations, callee) {
            None => {}
            Some(CallDiagnostic::Warning(text)) => warnings.push(Warning {
                caller: declarations.name(graph.function()).clone(),
                callee: name.clone(),
                text: text.clone(),
                place: location.and_then(|location| describe(declarations, location)),
            }),
            Some(CallDiagnostic::Error(text)) => {
                let message = format!("it calls `{name}`, which is declared with an error: {text}");
                return Err(PassError::new(message).at(location));
            }
            Some(other) => unreachable!("{other:?} is missing here"),
        }
    }
    Ok(warnings)
}

pub(crate) fn is_intrinsic(declarations: &Declarations, entity: Entity) -> bool {
    declarations.name(entity).as_bytes().starts_with(b"llvm.")
}

fn diagnostic(declarations: &Declarations, entity: Entity) -> Option<&CallDiagnostic> {
    declarations.entity(entity).as_function()?.diagnostic.as_ref()
}

fn describe(declarations: &Declarations, location: Location) -> Option<String> {
    let file = declarations.source_files().get(location.file().index())?;
    Some(format!("{file}:{}:{}", location.line(), location.column()))
}

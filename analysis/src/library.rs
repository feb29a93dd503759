//! When a call may be taken to do what the C standard says of its callee's name.

use firth_irgraph::{CallRules, Declarations, Entity, Graph, Linkage, Node};

/// The function that a node calls by name, if it may be taken for the C library's function of that name.
///
/// The call, the callee and the caller can each forbid that, as `-fno-builtin` and its attributes make them do. So
/// does a local or weak definition, and a call of a function from within itself.
///
/// ```
/// use firth_irgraph::{Opcode, Program};
///
/// let program = Program::from_text(
///     "example.fir",
///     r#"firth 1
///      function @abort: fn()
///      function @f: fn(), no_builtins ["abort"] {
///      block %entry
///        (memory %before) = Start
///        (memory %after) = Call(signature fn()) %before, @abort
///        Return %after
///      }"#,
/// )?;
/// let graph = program.graph(program.find("f").unwrap()).unwrap();
/// let call = graph.nodes_of([Opcode::Call]).next().unwrap();
/// assert_eq!(firth_analysis::library_callee(&program, graph, call), None);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[doc(alias = "TargetLibraryInfo")]
pub fn library_callee(declarations: &Declarations, graph: &Graph, call: Node) -> Option<Entity> {
    let callee = graph.direct_callee(call)?;
    let data = declarations.entity(callee);
    let caller = declarations.entity(graph.function()).as_function()?;
    let is_builtin = data.linkage == Linkage::External
        && callee != graph.function()
        && !data.as_function()?.no_builtin
        && !graph.call_site(call)?.rules.contains(CallRules::NO_BUILTIN)
        && caller.allows_builtin(declarations.name(callee).as_bytes());
    is_builtin.then_some(callee)
}

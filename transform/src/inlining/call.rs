//! Inlining one call, or saying why that cannot be done.
//!
//! | File | Job |
//! |---|---|
//! | [`callee`](super::callee) | What a body holds that needs care, found once for all its calls |
//! | [`attributes`] | What the caller's attributes must become, so that the copied code keeps its promises |
//! | [`splice`] | The edit itself, with copies of by-value arguments, and the stack saved and restored |
//! | [`reached`](super::reached) | The blocks that constant arguments leave reachable, which are all that is copied |
//! | [`exceptions`] | For a call with an exception edge: leading what the body throws to that edge's handler |
//! | [`selectors`] | For the same: finding which clause matched the exception that a `Resume` passes on |

use firth_analysis::Effects;
use firth_irgraph::{
    CallRules, CallSite, Declarations, Entity, EntityKind, Function, Graph, Inlining, Name, Node, Parameter,
    Program,
};

use super::{Callee, attributes, exceptions, selectors, splice};
use crate::toolkit::attributes::attributes_of;

/// Why a call cannot be inlined. Each message completes "cannot inline `f`: ".
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Declined {
    /// The node is no `Call`, or it calls something other than the given callee, or the callee has no graph.
    #[error("the node is not a direct call of a defined function")]
    NoBody,
    /// The call is `no_inline`, or the callee is `no_optimise` or never to be inlined.
    #[error("the source forbids it")]
    Forbidden,
    /// The callee is weak, or can be interposed.
    #[error("the linker or the loader may choose another definition")]
    Replaceable,
    /// The callee is the caller.
    #[error("it is recursive")]
    Recursive,
    /// The call was made through a declaration of another type.
    #[error("the call does not have the types that it declares")]
    WrongSignature,
    /// The callee has a `VaStart`.
    #[error("it reads variadic arguments")]
    ReadsVariadicArguments,
    /// The callee has an `IJmp`, or the address of a label.
    #[error("it takes the address of a label, or jumps to one")]
    HasLabels,
    /// A `longjmp` could come back into the caller, whose variables are not ready for that.
    #[error("it returns twice, or calls a function that does, such as `setjmp`")]
    ReturnsTwice,
    /// The caller may run where this feature is absent.
    #[error("it needs the target feature `{0}`, which the caller lacks")]
    LacksFeature(String),
    /// A function has only one personality routine.
    #[error("its personality routine `{callee}` cannot be combined with the caller's `{caller}`")]
    OtherPersonality {
        /// The callee's routine.
        callee: Name,
        /// The caller's routine.
        caller: Name,
    },
    /// An exception edge either has clauses or has none.
    #[error("one call would have to catch both a `Raise` and the exceptions that clauses list")]
    MixedExceptions,
    /// The callee keeps the exception somewhere other than in a value or a slot of its own.
    #[error("it resumes an exception that cannot be traced to the call which caught it")]
    UntracedResume,
    /// A graph pass cannot change attributes. [`inline_call`] and [`InlinableCall::merging`] can.
    #[error("the caller's attributes would have to change")]
    ChangesAttributes,
    /// It would get its caller's. Only [`Callee::check_is_free_to_move`] says this.
    #[error("it asks for its frame address or its return address")]
    AsksForItsFrame,
    /// That would cost its caller a frame pointer. Only [`Callee::check_is_free_to_move`] says this.
    #[error("it allocates on the stack")]
    AllocatesOnStack,
    /// It would restrain its caller, or lose a protection. Only [`Callee::check_is_free_to_move`] says this.
    #[error("it is not compiled as the caller is")]
    CompiledOtherwise,
}

/// Inlines one call of a function, and returns the calls that came with the body. If it declines, nothing has changed.
///
/// The caller gets the attributes that its new code needs. This panics if the caller has no graph.
///
/// ```
/// use firth_irgraph::{Opcode, Program};
/// use firth_transform::inlining::{Declined, inline_call};
///
/// let mut program = Program::from_text(
///     "example.fir",
///     "firth 1
///      function @unknown: fn()
///      function @wrapper: fn() {
///      block %entry
///        (memory %before) = Start
///        (memory %after) = Call(signature fn()) %before, @unknown
///        Return %after
///      }
///      function @main: fn() {
///      block %entry
///        (memory %before) = Start
///        (memory %after) = Call(signature fn()) %before, @wrapper
///        Return %after
///      }",
/// )?;
/// let main = program.find("main").unwrap();
/// let call = program.graph(main).unwrap().nodes_of([Opcode::Call]).next().unwrap();
/// let inner_calls = inline_call(&mut program, main, call)?;
/// assert_eq!(inline_call(&mut program, main, inner_calls[0]), Err(Declined::NoBody));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn inline_call(program: &mut Program, caller: Entity, call: Node) -> Result<Vec<Node>, Declined> {
    let (declarations, graphs) = program.split_mut();
    let graph = graphs.get(caller).expect("the caller has a graph");
    let function = graph.direct_callee(call).ok_or(Declined::NoBody)?;
    // The copy lets the caller be edited while the callee is read, although the program holds both.
    let body = graphs.get(function).ok_or(Declined::NoBody)?.clone();
    let attributes = attributes_of(declarations, graph);
    let inlinable = InlinableCall::merging(declarations, graph, attributes, call, Callee::new(&body))?;

    let graph = graphs.get_mut(caller).expect("the caller has a graph");
    let mut calls = inlinable.inline(declarations, graph);
    graph.set_current_location(None);
    graph.remove_unreachable_blocks();
    graph.update_keep_alives();
    calls.retain(|&call| graph.contains(call));
    if let Some(attributes) = inlinable.merged_attributes {
        program.entity_mut(caller).kind = EntityKind::Function(attributes);
    }
    Ok(calls)
}

/// A call that has passed every check, so that a policy can ask first and decide afterwards.
///
/// It stays valid while other calls of the same graph are inlined, unless that changes the caller's attributes.
#[derive(Debug)]
pub struct InlinableCall<'a> {
    pub(super) call: Node,
    pub(super) callee: Callee<'a>,
    /// The call has an exception edge, and the callee may throw.
    pub(super) needs_handler: bool,
    /// The body to copy in place of the callee's own, if each `Resume` must know its selector.
    pub(super) with_selectors: Option<Graph>,
    merged_attributes: Option<Function>,
}

impl<'a> InlinableCall<'a> {
    /// Checks a call of `callee` in `graph`, and changes nothing. A graph pass gets the callee's graph from
    /// [`PassContext::callee`](crate::PassContext::callee).
    pub fn new(
        declarations: &Declarations,
        graph: &Graph,
        call: Node,
        callee: Callee<'a>,
    ) -> Result<Self, Declined> {
        let inlinable = Self::merging(declarations, graph, attributes_of(declarations, graph), call, callee)?;
        if inlinable.merged_attributes.is_some() { Err(Declined::ChangesAttributes) } else { Ok(inlinable) }
    }

    /// As [`new`](Self::new), for a program pass, which must give the caller its
    /// [`merged_attributes`](Self::merged_attributes). Those that the `caller` has now are passed apart from the
    /// declarations, since inlining earlier calls may have changed them.
    pub fn merging(
        declarations: &Declarations,
        graph: &Graph,
        caller: &Function,
        call: Node,
        callee: Callee<'a>,
    ) -> Result<Self, Declined> {
        if graph.direct_callee(call) != Some(callee.graph.function()) {
            return Err(Declined::NoBody);
        }
        if callee.graph.function() == graph.function() {
            return Err(Declined::Recursive);
        }
        let site = graph.call_site(call).expect("the node is a call");
        check_permission(declarations, site, &callee)?;
        check_signature(declarations, site, &callee)?;
        callee.check_is_movable()?;
        let merged_attributes = attributes::merge(declarations, graph, caller, &callee)?;

        let needs_handler =
            graph.has_exception_edge(call) && !Effects::of_call(declarations, graph, call).no_unwind;
        let mut with_selectors = None;
        if needs_handler {
            exceptions::check(site, &callee)?;
            if callee.contents.resumes {
                with_selectors = Some(selectors::add_to_resumes(declarations, callee.graph)?);
            }
        }
        Ok(Self { call, callee, needs_handler, with_selectors, merged_attributes })
    }

    /// What the caller's attributes must be once the call is inlined, if they must change.
    pub fn merged_attributes(&self) -> Option<&Function> {
        self.merged_attributes.as_ref()
    }

    /// Replaces the call by the body, and returns the calls that came with that. It cannot fail.
    ///
    /// Once you have inlined all that you want, call [`Graph::remove_unreachable_blocks`].
    pub fn inline(&self, declarations: &Declarations, graph: &mut Graph) -> Vec<Node> {
        splice::splice(declarations, graph, self).calls
    }
}

/// A rule on the call goes before a wish of the callee, but nothing is taken from a body that asks to be left alone.
fn check_permission(declarations: &Declarations, site: &CallSite, callee: &Callee) -> Result<(), Declined> {
    let attributes = attributes_of(declarations, callee.graph);
    let is_refused = attributes.inlining == Inlining::Never && !site.rules.contains(CallRules::ALWAYS_INLINE);
    if is_refused || attributes.no_optimise || site.rules.contains(CallRules::NO_INLINE) {
        return Err(Declined::Forbidden);
    }
    if declarations.entity(callee.graph.function()).is_replaceable() {
        return Err(Declined::Replaceable);
    }
    if attributes.returns_twice {
        return Err(Declined::ReturnsTwice);
    }
    Ok(())
}

/// C allows a call through a declaration of another type, and what that does is up to the calling convention.
fn check_signature(declarations: &Declarations, site: &CallSite, callee: &Callee) -> Result<(), Declined> {
    let types = declarations.types();
    let used = types.signature(site.signature).expect("a call has a function type");
    let declared = declarations.signature(callee.graph.function());
    // Further arguments of a variadic function are simply dropped, since a body that reads them is declined.
    let count_agrees = match declared.variadic_from {
        Some(_) => used.parameters.len() >= declared.parameters.len(),
        None => used.parameters.len() == declared.parameters.len(),
    };
    let result_agrees = match (&used.result, &declared.result) {
        (Some(used), Some(declared)) => are_passed_alike(declarations, used, declared),
        (used, declared) => used.is_none() && declared.is_none(),
    };
    let mut pairs = used.parameters.iter().zip(&declared.parameters);
    let parameters_agree = pairs.all(|(used, declared)| are_passed_alike(declarations, used, declared));
    if count_agrees && result_agrees && parameters_agree { Ok(()) } else { Err(Declined::WrongSignature) }
}

fn are_passed_alike(declarations: &Declarations, used: &Parameter, declared: &Parameter) -> bool {
    let types = declarations.types();
    let copies_agree = match (used.by_value, declared.by_value) {
        (Some((used, _)), Some((declared, _))) => match (types.layout(used), types.layout(declared)) {
            (Some(used), Some(declared)) => used.size == declared.size,
            _ => false,
        },
        (used, declared) => used.is_none() && declared.is_none(),
    };
    copies_agree && types.mode(used.ty) == types.mode(declared.ty)
}

//! Inlining one call, or saying why that cannot be done.
//!
//! It takes two steps, so that a policy can ask first and decide afterwards. [`InlinableCall::new`] makes every check
//! and changes nothing. [`InlinableCall::inline`] then cannot fail.
//!
//! ```text
//! caller                     callee(%x)                caller afterwards
//!   A                          if %x < 0                 A
//!   %r = Call callee, %a         Return 0                if %a < 0  goto rest
//!   B(%r)                      Return %x                 goto rest
//!                                                      rest:
//!                                                        %r = Phi 0, %a
//!                                                        B(%r)
//! ```
//!
//! | File | Job |
//! |---|---|
//! | [`callee`] | What a body holds that needs care, found once for all its calls |
//! | [`attributes`] | What the caller's attributes must become, so that the copied code keeps its promises |
//! | [`splice`] | The edit above, with copies of by-value arguments, and the stack saved and restored |
//! | [`reached`] | The blocks that constant arguments leave reachable, which are all that is copied |
//! | [`exceptions`] | For a call with an exception edge: leading what the body throws to that edge's handler |
//! | [`selectors`] | For the same: finding which clause matched the exception that a `Resume` passes on |
//!
//! The callee's `Slot`s, which are LLVM's static `alloca`s, are copied to the caller's start block. So a call in a loop
//! uses the same ones in each iteration.
//!
//! A `FrameAddress` or a `ReturnAddress` is copied like any other node, and so comes to mean the caller's. That is
//! what C programs expect of an always-inline function.

mod attributes;
mod callee;
mod exceptions;
mod reached;
mod selectors;
mod splice;

use firth_analysis::Effects;
use firth_irgraph::{CallRules, CallSite, Declarations, Function, Graph, Inlining, Name, Node, Parameter};

pub(super) use self::attributes::are_compiled_alike;
pub(super) use self::callee::Callee;
use crate::toolkit::attributes::attributes_of;

/// Why a call cannot be inlined. Each message completes "cannot inline `f`: ".
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub(super) enum Declined {
    #[error("the source forbids it")]
    Forbidden,
    #[error("the linker or the loader may choose another definition")]
    Replaceable,
    #[error("it is recursive")]
    Recursive,
    #[error("the call does not have the types that it declares")]
    WrongSignature,
    #[error("it reads variadic arguments")]
    ReadsVariadicArguments,
    #[error("it takes the address of a label, or jumps to one")]
    HasLabels,
    #[error("it returns twice, or calls a function that does, such as `setjmp`")]
    ReturnsTwice,
    #[error("it needs the target feature `{0}`, which the caller lacks")]
    LacksFeature(String),
    #[error("its personality routine `{callee}` cannot be combined with the caller's `{caller}`")]
    OtherPersonality { callee: Name, caller: Name },
    #[error("one call would have to catch both a `Raise` and the exceptions that clauses list")]
    MixedExceptions,
    #[error("it resumes an exception that cannot be traced to the call which caught it")]
    UntracedResume,
}

/// A call that has passed every check.
///
/// It stays valid while other calls of the same graph are inlined, unless that changes the caller's attributes.
pub(super) struct InlinableCall<'a> {
    call: Node,
    callee: Callee<'a>,
    /// The call has an exception edge, and the callee may throw.
    needs_handler: bool,
    /// The body to copy in place of the callee's own, if each `Resume` must know its selector.
    with_selectors: Option<Graph>,
    /// What the caller's attributes must be once the call is inlined, if they must change.
    pub(super) merged_attributes: Option<Function>,
}

impl<'a> InlinableCall<'a> {
    /// Checks a direct call of `callee` in `graph`. The attributes of the `caller` are passed apart from the
    /// declarations, since inlining earlier calls may have changed them.
    pub(super) fn new(
        declarations: &Declarations,
        graph: &Graph,
        caller: &Function,
        call: Node,
        callee: Callee<'a>,
    ) -> Result<Self, Declined> {
        debug_assert_eq!(graph.direct_callee(call), Some(callee.graph.function()));
        let site = graph.call_site(call).expect("the node is a call");
        if callee.graph.function() == graph.function() {
            return Err(Declined::Recursive);
        }
        check_permission(declarations, site, &callee)?;
        check_signature(declarations, site, &callee)?;
        callee.check_is_movable()?;
        let merged_attributes = attributes::merge(declarations, graph, caller, &callee)?;

        let needs_handler =
            graph.has_exception_edge(call) && !Effects::of_call(declarations, graph, call).no_unwind;
        let mut with_selectors = None;
        if needs_handler {
            exceptions::check(site, &callee)?;
            if callee.resumes {
                with_selectors = Some(selectors::add_to_resumes(declarations, callee.graph)?);
            }
        }
        Ok(Self { call, callee, needs_handler, with_selectors, merged_attributes })
    }

    /// Replaces the call by the body, and returns the calls that came with that.
    ///
    /// The policy must then give the caller its [`merged_attributes`](Self::merged_attributes), and, once it has
    /// inlined all that it wants, remove the blocks that have become unreachable.
    pub(super) fn inline(&self, declarations: &Declarations, graph: &mut Graph) -> Vec<Node> {
        splice::splice(declarations, graph, self)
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

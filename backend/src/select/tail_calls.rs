//! Tail calls: calls that give up the frame first, and so reuse the caller's return address.
//!
//! A call that merely *may* be one (a sibling call) becomes one when optimising, if all its arguments are in
//! registers. A `musttail` call becomes one at every level. Its stack arguments are built in the outgoing area, as for
//! any call, and the epilogue copies them over this function's own. By then nothing reads those any more, so the order
//! in which arguments are computed does not matter.

use firth_irgraph::{CallRules, CallSite, Extension, Linkage, Node, Op, Output, Signature, Types};
use firth_transform::PassError;

use super::{Patterns, Returned, Selector};
use crate::call_checks::is_intrinsic;
use crate::must_tail;

/// What decides, in a calling convention, whether a call can be a tail call.
pub(crate) trait TailCallRules {
    /// The registers in which one result comes back.
    type ResultPlaces: PartialEq;

    /// The bytes of arguments that go on the stack.
    fn stack_size(types: &Types, signature: &Signature) -> u32;

    fn returned(types: &Types, signature: &Signature) -> Returned<Self::ResultPlaces>;

    /// Whether the convention leaves a function something to do after a last call, although its graph does not.
    fn has_work_after(_types: &Types, _own: &Signature, _callee: &Signature) -> bool {
        false
    }
}

impl<'a, I: Patterns> Selector<'a, I> {
    /// The call that is to be a tail call in place of this `Return` or `Unreachable`, if there is one among the block's
    /// nodes. It then needs no other code.
    pub(crate) fn take_tail_call(
        &mut self,
        exit: Node,
        nodes: &[Node],
    ) -> Result<Option<(Node, &'a CallSite)>, PassError> {
        let graph = self.graph;
        let mut found = None;
        if let Some(&call) = nodes.iter().rfind(|&&node| must_tail::is_must_tail(graph, node)) {
            let site = graph.call_site(call).expect("it is a call");
            self.check_must_tail(exit, site).map_err(|obstacle| must_tail::refusal(graph, call, obstacle))?;
            found = Some((call, site));
        } else if *graph.op(exit) == Op::Return {
            found = self.last_call(exit).filter(|&(call, site)| {
                let callee = graph.direct_callee(call);
                !callee.is_some_and(|callee| is_intrinsic(self.declarations, callee))
                    && self.is_sibling_call(exit, call, site)
            });
        }
        if let Some((call, _)) = found {
            self.out.origin = self.origin_of(call);
            self.visited.insert(call);
        }
        Ok(found)
    }

    /// Checks what the calling convention demands. [`must_tail`] has seen to it that the result is returned at once.
    fn check_must_tail(&self, exit: Node, site: &CallSite) -> Result<(), &'static str> {
        let types = self.declarations.types();
        let callee = self.signature_of(site);
        let own = self.own_signature();
        if I::stack_size(types, callee) > I::stack_size(types, own) {
            return Err("it passes more on the stack than the function has received");
        }
        let has_result =
            self.returned_value(exit).is_some() || I::returned(types, callee) == Returned::InMemory;
        if has_result && !self.returns_alike(callee) {
            return Err("its result is returned in another way than the function's");
        }
        Ok(())
    }

    /// The call that is the last effect before a `Return`.
    fn last_call(&self, exit: Node) -> Option<(Node, &'a CallSite)> {
        let graph = self.graph;
        let mut memory = graph.memory_input(exit);
        while *graph.op(memory) == Op::LifetimeEnd && self.is_in_block(memory) {
            memory = graph.memory_input(memory);
        }
        let call = graph.skip_proj(memory);
        let site = graph.call_site(call)?;
        self.is_in_block(call).then_some((call, site))
    }

    fn is_sibling_call(&self, exit: Node, call: Node, site: &CallSite) -> bool {
        let is_forbidden =
            self.attributes.no_tail_calls || site.rules.contains(CallRules::NO_TAIL) || site.returns_twice;
        if !self.optimise || !site.tail || is_forbidden || self.may_be_absent(call) {
            return false;
        }
        let callee = self.signature_of(site);
        let passes_result_on = self.returned_value(exit).is_none_or(|value| {
            self.graph.find_proj(call, Output::Value(0)) == Some(value) && self.returns_alike(callee)
        });
        let has_work_after = I::has_work_after(self.declarations.types(), self.own_signature(), callee);
        passes_result_on && !has_work_after && self.uses_only_registers(callee)
    }

    /// Whether the callee is weak. If nothing defines it, the linker makes a `nop` of a call. It does the same to a
    /// jump, after which control would run on into the next function.
    fn may_be_absent(&self, call: Node) -> bool {
        let is_weak = |callee| self.declarations.entity(callee).linkage == Linkage::Weak;
        self.graph.direct_callee(call).is_some_and(is_weak)
    }

    fn uses_only_registers(&self, signature: &Signature) -> bool {
        let types = self.declarations.types();
        I::returned(types, signature) != Returned::InMemory
            && signature.parameters.iter().all(|parameter| parameter.by_value.is_none())
            && I::stack_size(types, signature) == 0
    }

    /// Whether the callee leaves its result just where, and as, this function's caller expects it.
    fn returns_alike(&self, callee: &Signature) -> bool {
        let types = self.declarations.types();
        let own = self.own_signature();
        let (Some(own_result), Some(its_result)) = (own.result, callee.result) else { return false };
        let is_extended_alike =
            own_result.extension == Extension::None || own_result.extension == its_result.extension;
        is_extended_alike && I::returned(types, own) == I::returned(types, callee)
    }
}

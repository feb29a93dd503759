//! Tail calls: calls that give up the frame first, and so reuse the caller's return address.
//!
//! A call that merely *may* be one (a sibling call) becomes one when optimising, if all its arguments are in
//! registers. A `musttail` call becomes one at every level. Its stack arguments are built in the outgoing area, as for
//! any call, and the epilogue copies them over this function's own. By then nothing reads those any more, so the order
//! in which arguments are computed does not matter.

use firth_irgraph::{CallRules, CallSite, Extension, Linkage, Node, Op, Output, Signature};
use firth_transform::PassError;

use super::Selector;
use crate::arm32::abi::{Assigner, Returned};
use crate::arm32::code::Exit;
use crate::must_tail;

impl<'a> Selector<'a> {
    /// Ends the block with a tail call in place of this `Return` or `Unreachable`, and tells whether it did.
    pub(super) fn try_tail_call(&mut self, exit: Node, nodes: &[Node]) -> Result<bool, PassError> {
        let graph = self.graph;
        if let Some(&call) = nodes.iter().rfind(|&&node| must_tail::is_must_tail(graph, node)) {
            let site = graph.call_site(call).expect("it is a call");
            self.check_must_tail(exit, site).map_err(|obstacle| must_tail::refusal(graph, call, obstacle))?;
            self.emit_tail_call(call, site);
            return Ok(true);
        }
        if *graph.op(exit) == Op::Return
            && let Some((call, site)) = self.last_call(exit)
            && self.is_sibling_call(exit, call, site)
        {
            self.emit_tail_call(call, site);
            return Ok(true);
        }
        Ok(false)
    }

    fn emit_tail_call(&mut self, node: Node, site: &CallSite) {
        self.out.origin = self.origin_of(node);
        let call = self.prepare_call(node, site);
        self.needs.tail_calls_through_ip |= call.callee.is_none();
        // The stack arguments are copied through `lr`.
        self.needs.saves_lr |= call.stack_size > 0;
        self.emit_exit(Exit::TailCall { callee: call.callee, stack_size: call.stack_size }, &call.operands);
        self.visited.insert(node);
    }

    /// Checks what the calling convention demands. [`must_tail`] has seen to it that the result is returned at once.
    fn check_must_tail(&self, exit: Node, site: &CallSite) -> Result<(), &'static str> {
        let types = self.declarations.types();
        let callee = self.signature_of(site);
        let own = self.own_signature();
        let stack_size = Assigner::after_parameters(types, callee).stack_size();
        if stack_size > Assigner::after_parameters(types, own).stack_size() {
            return Err("it passes more on the stack than the function has received");
        }
        let has_result =
            self.returned_value(exit).is_some() || Returned::of(types, callee) == Returned::InMemory;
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
        passes_result_on && self.uses_only_registers(callee)
    }

    /// Whether the callee is weak. If nothing defines it, the linker makes a `nop` of a call. It does the same to a
    /// jump, after which control would run on into the next function.
    fn may_be_absent(&self, call: Node) -> bool {
        let is_weak = |callee| self.declarations.entity(callee).linkage == Linkage::Weak;
        self.graph.direct_callee(call).is_some_and(is_weak)
    }

    fn uses_only_registers(&self, signature: &Signature) -> bool {
        let types = self.declarations.types();
        Returned::of(types, signature) != Returned::InMemory
            && signature.parameters.iter().all(|parameter| parameter.by_value.is_none())
            && Assigner::after_parameters(types, signature).stack_size() == 0
    }

    /// Whether the callee leaves its result just where, and as, this function's caller expects it.
    fn returns_alike(&self, callee: &Signature) -> bool {
        let types = self.declarations.types();
        let own = self.own_signature();
        let (Some(own_result), Some(its_result)) = (own.result, callee.result) else { return false };
        let is_extended_alike =
            own_result.extension == Extension::None || own_result.extension == its_result.extension;
        is_extended_alike && Returned::of(types, own) == Returned::of(types, callee)
    }
}

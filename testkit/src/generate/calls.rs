//! Calls: of helpers, of the function itself, and of the functions with fixed bodies.

use std::sync::Arc;

use firth_irgraph::{CallSite, Clause, Mode, Node, Op, Relation};

use super::body::Body;
use super::functions::{Callee, FURTHER_PAIRS, MAX_RECURSION};
use super::recipe::Kind;

/// The most statements that one call site may execute in one call of its function.
const MAX_COST: usize = 1000;

impl Body<'_> {
    fn arguments(&mut self, callee: &Callee, depth: Node) -> Vec<Node> {
        let object = if self.features.memory { self.object() } else { self.null() };
        let values = (0..callee.arguments).map(|index| {
            let deeper = |this: &mut Self| this.value(this.world.palette[index / 2]);
            self.operand(Kind::Compound, deeper)
        });
        [depth, object].into_iter().chain(values).collect()
    }

    pub(super) fn call(&mut self) {
        let helpers: Vec<Callee> = self.world.helpers.iter().flatten().copied().collect();
        let callee = self.choices.pick(&helpers);
        if self.repeats * callee.cost > MAX_COST {
            return;
        }
        self.function.cost += self.repeats * callee.cost;
        let depth = self.choices.below(MAX_RECURSION + 1);
        let depth = self.b.int(Mode::I32, depth as i64);
        let arguments = self.arguments(&callee, depth);
        let result = self.invoke(&callee, &arguments);
        self.keep(result);
    }

    pub(super) fn throwing_call(&mut self) {
        let entity = self.world.raise_if;
        let callee =
            Callee { entity, is_entry: false, arguments: 0, result: Mode::I32, throws: true, cost: 1 };
        let arguments = [self.value(Mode::I32), self.global()];
        let result = self.invoke(&callee, &arguments);
        self.keep(result);
    }

    fn invoke(&mut self, callee: &Callee, arguments: &[Node]) -> Node {
        let mut site = CallSite::new(self.b.declarations().entity(callee.entity).ty);
        let mut address = self.b.address(callee.entity);
        if self.choices.one_in(6) && self.features.memory {
            address = self.through_slot(address);
        }
        let (handler, is_eager) = (self.scope.handler, self.choices.one_in(2));
        let may_pass_on = handler.is_none() && self.function.throws;
        let cleans_up = callee.throws && may_pass_on && is_eager;
        site.clauses = cleans_up.then(|| Arc::new(vec![Clause::Cleanup]));
        let result = self.b.call_address(site, address, arguments);
        match handler {
            Some(handler) if callee.throws || is_eager => self.b.catch(result, self.pointer, handler),
            _ if cleans_up => self.clean_up(result, arguments[0]),
            None if callee.throws && !may_pass_on => {
                let fallback = self.constant(callee.result);
                return self.guard(result, fallback);
            }
            _ => {}
        }
        result
    }

    /// Has a call observe a value before its exception goes on to the caller.
    fn clean_up(&mut self, call: Node, mark: Node) {
        let [landing] = self.blocks();
        self.b.on_exception(call, landing);
        let (regular, thrown) = (self.b.current_block(), self.b.thrown(call));
        self.enter(landing);
        self.observe(mark);
        self.b.resume(thrown);
        self.b.switch_to(regular);
    }

    pub(super) fn may_recurse(&self) -> bool {
        self.features.recursion && !self.function.is_entry && !self.has_recursed && self.repeats == 1
    }

    pub(super) fn recursion(&mut self) {
        self.has_recursed = true;
        let (callee, depth) = (self.function, self.b.parameter(0));
        // The mask keeps an external helper finite for callers that the program does not have.
        let depth = self.with_constant(Op::And, depth, MAX_RECURSION as i64);
        let goes_deeper = self.compare_with(Relation::NE, depth, 0);
        let recurse = |this: &mut Self| {
            let less = this.with_constant(Op::Sub, depth, 1);
            let arguments = this.arguments(&callee, less);
            this.invoke(&callee, &arguments)
        };
        if self.choices.one_in(3) {
            return self.leave_if(goes_deeper, |this| {
                let result = recurse(this);
                this.b.ret(Some(result));
            });
        }
        let result = self.either(goes_deeper, recurse, |this| this.constant(callee.result));
        self.keep(result);
    }

    pub(super) fn variadic_call(&mut self) {
        let further_pairs = if self.choices.one_in(3) { FURTHER_PAIRS } else { 0 };
        let pair: &[Mode] = if self.features.floats { &[Mode::I64, Mode::F64] } else { &[Mode::I64] };
        let mut arguments = vec![self.b.int(Mode::I32, further_pairs as i64)];
        for &mode in [Mode::I32].iter().chain(pair) {
            arguments.push(self.operand(Kind::Compound, |this| this.value(mode)));
        }
        for mode in pair.repeat(further_pairs) {
            arguments.push(self.constant(mode));
        }
        let result = self.b.call(self.world.variadic, &arguments);
        self.keep(result);
    }
}

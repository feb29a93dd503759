//! Calls: of helpers, of the function itself, and of the functions with fixed bodies.

use std::sync::Arc;

use firth_irgraph::{CallSite, Clause, Mode, Node, Op, Relation, Sign};

use super::body::Body;
use super::functions::{Callee, FURTHER_PAIRS, MAX_RECURSION, Passing};
use super::recipe::Kind;

/// The most statements that one call site may execute in one call of its function.
const MAX_COST: usize = 1000;

impl Body<'_> {
    fn arguments(&mut self, callee: &Callee, depth: Node) -> Vec<Node> {
        let object = match callee.passing {
            // The callee may access any global by its name.
            Passing::NoAlias => self.private_object(),
            _ if self.features.memory => self.object(),
            _ => self.null(),
        };
        let values = (0..callee.arguments).map(|index| {
            let deeper = |this: &mut Self| this.value(this.world.palette[index / 2]);
            self.operand(Kind::Compound, deeper)
        });
        [depth, object].into_iter().chain(values).collect()
    }

    pub(super) fn call(&mut self) {
        let helpers: Vec<Callee> = self.world.helpers.iter().flatten().copied().collect();
        let callee = self.choices.pick(&helpers);
        if !self.can_afford(&callee) {
            return;
        }
        let depth = self.choices.below(MAX_RECURSION + 1);
        let depth = self.b.int(Mode::I32, depth as i64);
        let arguments = self.arguments(&callee, depth);
        let result = self.invoke(&callee, &arguments);
        self.keep(result);
        if callee.passing != Passing::Plain {
            // This shows what the callee has written there, or that it has written to a copy.
            let first_bytes = self.b.load_value(Mode::I64, arguments[1]);
            self.keep(first_bytes);
        }
    }

    /// Charges the function for a call here, unless that would make it too slow.
    pub(super) fn can_afford(&mut self, callee: &Callee) -> bool {
        let cost = self.repeats * callee.cost;
        if cost <= MAX_COST {
            self.function.cost += cost;
        }
        cost <= MAX_COST
    }

    pub(super) fn throwing_call(&mut self) {
        let callee = Callee { throws: true, ..Callee::new(self.world.raise_if, Mode::I32) };
        let arguments = [self.value(Mode::I32), self.global()];
        let result = self.invoke(&callee, &arguments);
        self.keep(result);
    }

    pub(super) fn invoke(&mut self, callee: &Callee, arguments: &[Node]) -> Node {
        let mut site = CallSite::new(self.b.declarations().entity(callee.entity).ty);
        let mut address = self.b.address(callee.entity);
        if self.choices.one_in(6) && self.features.memory {
            address = self.through_slot(address);
        }
        let (handler, is_eager) = (self.scope.handler, self.choices.one_in(2));
        let may_pass_on = handler.is_none() && self.function.throws;
        // A front end gives a call an edge unless it knows that the callee cannot throw.
        let has_needless_edge = self.choices.one_in(4) && !callee.throws && self.features.exceptions;
        let cleans_up =
            is_eager && if callee.throws { may_pass_on } else { has_needless_edge && handler.is_none() };
        site.clauses = cleans_up.then(|| Arc::new(vec![Clause::Cleanup]));
        let result = self.b.call_address(site, address, arguments);
        match handler {
            Some(handler) if callee.throws || is_eager => self.b.catch(result, self.pointer, handler),
            _ if cleans_up => self.clean_up(result),
            None if (callee.throws && !may_pass_on) || has_needless_edge => {
                let fallback = self.constant(callee.result);
                return self.guard(result, fallback);
            }
            _ => {}
        }
        result
    }

    /// Has a call observe a value before its exception goes on to the caller.
    fn clean_up(&mut self, call: Node) {
        let [landing] = self.blocks();
        self.b.on_exception(call, landing);
        let (regular, thrown) = (self.b.current_block(), self.b.thrown(call));
        self.enter(landing);
        let mark = self.b.get_value(self.variables[0]);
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
        if self.choices.one_in(2) {
            return self.leave_if(goes_deeper, |this| {
                let mut result = recurse(this);
                if this.choices.one_in(2) && callee.result.is_int() {
                    // This is a tail call only once the operands are gathered on the way down.
                    let operand = this.b.resize(depth, callee.result, Sign::Unsigned);
                    result = this.b.binary(this.choices.pick(&[Op::Add, Op::Mul, Op::Sub]), result, operand);
                }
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

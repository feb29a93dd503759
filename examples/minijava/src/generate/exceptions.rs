//! Throwing and catching.
//!
//! Each `try`, and the method as a whole, has a [`Handler`]: a block that is entered with the exception in the
//! variable `thrown`. A `throw` is a jump there. A fault is an exception edge to a block that makes the object
//! first. The handler of a `try` tests its catch clauses in turn, and that of the method is its only `Raise`.

use std::collections::{BTreeMap, HashSet};

use firth::irgraph::Probability;
use firth::prelude::{Mode, Node, Relation, Scalar};

use super::Body;
use crate::Result;
use crate::declarations::Ty;
use crate::syntax::{Binding, Expression, Statement};

pub(super) const NULL_POINTER: &str = "NullPointerException";
pub(super) const OUT_OF_MEMORY: &str = "OutOfMemoryError";

pub(super) struct Handler {
    block: Node,
    /// The block that makes an exception, for each class that is needed.
    faults: BTreeMap<&'static str, Node>,
}

impl<'s> Body<'_, 's> {
    pub(super) fn open_handler(&mut self) {
        self.handlers.push(Handler { block: self.b.new_block(), faults: BTreeMap::new() });
    }

    /// Goes on in the innermost handler, and returns the exception.
    pub(super) fn close_handler(&mut self) -> Node {
        let Handler { block, faults } = self.handlers.pop().expect("a handler is open");
        for (class, fault) in faults {
            self.enter(fault);
            let exception = self.b.new_object(self.classes[self.classes.library(class)].ir);
            self.b.set_value(self.thrown, exception);
            self.b.jump(block);
        }
        self.b.mature(block);
        self.b.switch_to(block);
        self.b.get_value(self.thrown)
    }

    fn pass_to_handler(&mut self, exception: Node) {
        self.b.set_value(self.thrown, exception);
        self.b.jump(self.handlers.last().expect("a handler is open").block);
    }

    fn fault(&mut self, class: &'static str) -> Node {
        let handler = self.handlers.last_mut().expect("a handler is open");
        *handler.faults.entry(class).or_insert_with(|| self.b.new_block())
    }

    /// Throws a new object of this class if the operation that was added last fails.
    pub(super) fn or_throw(&mut self, operation: Node, class: &'static str) -> Node {
        let fault = self.fault(class);
        self.b.on_exception(operation, fault);
        operation
    }

    /// Throws a new object of this class unless the relation holds.
    pub(super) fn require(&mut self, left: Node, relation: Relation, right: Node, class: &'static str) {
        let (holds, next, fault) =
            (self.b.compare(relation, left, right), self.b.new_block(), self.fault(class));
        self.b.weighted_branch(holds, Some(Probability::new(0.999)), next, fault);
        self.enter(next);
    }

    pub(super) fn require_object(&mut self, reference: Node) {
        if Some(reference) != self.this {
            let null = self.b.constant(Scalar::zero(Mode::Ptr));
            self.require(reference, Relation::NE, null, NULL_POINTER);
        }
    }

    /// Catches what the call that was added last throws. Outside any `try`, it unwinds straight to the caller.
    pub(super) fn watch(&mut self, call: Node) {
        if let [_, .., innermost] = &self.handlers[..] {
            self.b.catch(call, self.thrown, innermost.block);
        }
    }

    pub(super) fn throw(&mut self, exception: &Expression<'s>) -> Result<()> {
        let exception = self.expect(exception, Ty::object(self.classes.library("RuntimeException")))?;
        self.require_object(exception);
        self.pass_to_handler(exception);
        Ok(())
    }

    pub(super) fn try_catch(
        &mut self,
        body: &Statement<'s>,
        catches: &[(Binding<'s>, Statement<'s>)],
    ) -> Result<()> {
        let join = self.b.new_block();
        self.open_handler();
        self.statement_then(Some(body), join)?;
        let exception = self.close_handler();
        let mut earlier = HashSet::new();
        for (local, statement) in catches {
            let class = self.classes.class_type(local.ty)?;
            self.classes.check(
                local.ty.base,
                Ty::object(class),
                Ty::object(self.classes.library("Throwable")),
            )?;
            if self.classes.ancestors(class).any(|ancestor| earlier.contains(&ancestor)) {
                return local.ty.base.fail("an earlier clause catches all of these");
            }
            earlier.insert(class);
            let [caught, next] = [(); 2].map(|()| self.b.new_block());
            let matches = self.b.inst_of(self.classes[class].ir, exception);
            self.b.branch(matches, caught, next);
            self.enter(caught);
            self.scoped(|body| {
                body.declare(local.name, Ty::object(class), exception)?;
                body.statement_then(Some(statement), join)
            })?;
            self.enter(next);
        }
        self.pass_to_handler(exception);
        self.enter(join);
        Ok(())
    }
}

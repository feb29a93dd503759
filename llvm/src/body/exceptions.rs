//! `invoke`, `landingpad` and `resume`.
//!
//! In a graph, the clauses and what was caught belong to the call. So an `invoke` looks ahead at its landing pad,
//! and leaves what was caught in two variables for the `landingpad` to read.

use std::sync::Arc;

use firth_irgraph::{Clause, Constant, Entity, Mode, Node, Output, Variable};
use rustc_hash::FxHashMap;

use super::Body;
use crate::syntax::{Parser, Result, Token, error};

#[derive(Default)]
pub(super) struct Exceptions {
    /// The address of what was thrown, and the selector.
    caught: Option<[Variable; 2]>,
    clauses: FxHashMap<usize, Arc<Vec<Clause>>>,
}

/// The blocks at which an `invoke` goes on.
#[derive(Clone, Copy)]
pub(super) struct Continuations {
    regular: usize,
    pub(super) handler: usize,
}

const CAUGHT: [(Output, Mode); 2] = [(Output::Thrown, Mode::Ptr), (Output::Selector, Mode::I32)];

impl Body<'_> {
    fn caught(&mut self) -> [Variable; 2] {
        *self.exceptions.caught.get_or_insert_with(|| CAUGHT.map(|(_, mode)| self.b.variable(mode)))
    }

    pub(super) fn continuations(&mut self) -> Result<Continuations> {
        self.p.expect_word("to")?;
        let regular = self.label()?;
        self.p.expect_word("unwind")?;
        let handler = self.label()?;
        Ok(Continuations { regular, handler })
    }

    pub(super) fn clauses_of(&mut self, invoke: Token, handler: usize) -> Result<Arc<Vec<Clause>>> {
        if let Some(clauses) = self.exceptions.clauses.get(&handler) {
            return Ok(clauses.clone());
        }
        let function = self.p.scope.program.entity(self.b.function()).as_function();
        if function.is_none_or(|function| function.personality.is_none()) {
            return Err(error(invoke, "a function with an `invoke` needs a `personality`"));
        }
        let pad = self.plan.blocks[handler].landing_pad;
        let mut p = self.p.clone();
        p.position = pad.ok_or_else(|| error(invoke, "the block to unwind to has no `landingpad`"))? + 1;
        p.ty()?;
        let clauses = Arc::new(p.clauses()?);
        self.exceptions.clauses.insert(handler, clauses.clone());
        Ok(clauses)
    }

    /// Gives the call of an `invoke` both its edges. Its result is defined only beyond the regular one.
    pub(super) fn end_invoke(&mut self, call: Node, has_result: bool, next: Continuations) {
        self.catch(call, next.handler);
        if has_result {
            self.define(call);
        }
        let regular = self.destination(next.regular);
        self.b.jump(regular);
    }

    /// Gives a call its exception edge, and goes on after its regular one.
    fn catch(&mut self, call: Node, handler: usize) {
        let call = self.b.skip_proj(call);
        for (variable, (output, mode)) in self.caught().into_iter().zip(CAUGHT) {
            let value = self.b.new_proj(call, output, mode);
            self.b.set_value(variable, value);
        }
        let handler = self.destination(handler);
        self.b.on_exception(call, handler);
        let regular = self.b.current_block();
        self.enter(regular);
    }

    fn exception_mode(&self, at: Token) -> Result<Mode> {
        self.pair_mode(at, Mode::Ptr, Mode::I32)
    }

    pub(super) fn landing_pad(&mut self, operator: Token) -> Result<Node> {
        let pair = self.exception_mode(operator)?;
        self.type_that("{ ptr, i32 }", |mode| mode == pair)?;
        self.p.clauses()?;
        self.notes()?;
        let fields = self.caught().map(|variable| self.b.get_value(variable));
        Ok(self.b.compose(pair, &fields))
    }

    pub(super) fn resume(&mut self) -> Result<()> {
        let pair = self.exception_mode(self.p.peek())?;
        let exception = self.operand_that("{ ptr, i32 }", |mode| mode == pair)?;
        self.notes()?;
        let types = self.b.declarations().types();
        let thrown = self.b.extract(types, exception, 0);
        self.b.resume(thrown);
        Ok(())
    }
}

impl Parser<'_> {
    /// The clauses of a `landingpad`. `cleanup` is written first, but applies when no other does.
    fn clauses(&mut self) -> Result<Vec<Clause>> {
        let (cleans_up, mut clauses) = (self.eat_word("cleanup"), Vec::new());
        while let word @ ("catch" | "filter") = self.word() {
            let (start, constant) = (self.advance(), self.typed_constant()?);
            let clause = match word {
                "catch" if self.scope.program.constants().is_zero(constant) => Some(Clause::Catch(None)),
                "catch" => self.scope.program.constants().as_entity(constant).map(Some).map(Clause::Catch),
                _ => self.listed_entities(constant).map(Clause::Filter),
            };
            clauses.push(clause.ok_or_else(|| self.blame(start, "must name type information"))?);
        }
        clauses.extend(cleans_up.then_some(Clause::Cleanup));
        Ok(clauses)
    }

    fn listed_entities(&self, list: Constant) -> Option<Vec<Entity>> {
        let program = &self.scope.program;
        let count = self.types().element_count(program.constants().ty(list));
        (0..count).map(|index| program.constants().as_entity(program.const_element(list, index)?)).collect()
    }
}

//! Statements. The builder has a current block exactly where Java considers code to be reachable.

use firth::prelude::Node;

use super::places::Place;
use super::{Body, Loop};
use crate::Result;
use crate::declarations::Ty;
use crate::syntax::{Action, Expression, Statement, Term, Word};

impl<'s> Body<'_, 's> {
    pub(super) fn statements(&mut self, statements: &[Statement<'s>]) -> Result<()> {
        self.scoped(|body| statements.iter().try_for_each(|statement| body.statement(statement)))
    }

    pub(super) fn statement(&mut self, statement: &Statement<'s>) -> Result<()> {
        let word = statement.word;
        if !self.b.is_in_block() {
            return word.fail("this statement is unreachable");
        }
        match &*statement.kind {
            Action::Block(statements) => self.statements(statements)?,
            Action::Declare(local, value) => {
                let ty = self.classes.value_type(local.ty)?;
                self.declaring = Some(local.name.text);
                let value = self.expect(value, ty)?;
                self.declaring = None;
                self.declare(local.name, ty, value)?;
            }
            Action::Assign(target, value) => self.assign(word, target, value)?,
            Action::Evaluate(expression) => _ = self.expression(expression)?,
            Action::Super(_) if !self.awaits_super => {
                return word.fail("`super(...)` must be the first statement of a constructor");
            }
            Action::Super(arguments) => {
                if let Some(parent) = self.classes[self.method.owner].parent {
                    self.construct(word, parent, self.b.parameter(0), arguments)?;
                }
                self.awaits_super = false;
            }
            Action::If(condition, then, otherwise) => self.choose(condition, then, otherwise.as_ref())?,
            Action::Loop { condition, step, body } => self.repeat(condition, step.as_ref(), body)?,
            Action::Break | Action::Continue => {
                let Some(innermost) = self.loops.last() else { return word.fail("this is not in a loop") };
                self.b.jump(if word.text == "break" { innermost.exit } else { innermost.step });
            }
            Action::Return(None) if self.method.result != Ty::VOID => {
                return word.fail("a result is missing");
            }
            Action::Return(Some(_)) if self.method.result == Ty::VOID => {
                return word.fail("this method has no result");
            }
            Action::Return(result) => {
                let result = result.as_ref().map(|result| self.expect(result, self.method.result));
                self.b.ret(result.transpose()?);
            }
            Action::Throw(exception) => self.throw(exception)?,
            Action::Try(body, catches) => self.try_catch(body, catches)?,
            Action::Print(value) => {
                self.print(value.as_ref(), if word.text == "println" { "\n" } else { "" })?
            }
        }
        Ok(())
    }

    /// Goes on in a block to which all jumps have been made, if there are any.
    pub(super) fn enter(&mut self, block: Node) {
        self.b.mature(block);
        if !self.b.inputs(block).is_empty() {
            self.b.switch_to(block);
        }
    }

    /// A part of a compound statement, and a jump if its end is reachable.
    pub(super) fn statement_then(&mut self, statement: Option<&Statement<'s>>, next: Node) -> Result<()> {
        if let Some(statement) = statement {
            if let Action::Declare(..) = *statement.kind {
                return statement.word.fail("a declaration needs a block around it");
            }
            self.statement(statement)?;
        }
        if self.b.is_in_block() {
            self.b.jump(next);
        }
        Ok(())
    }

    fn choose(
        &mut self,
        condition: &Expression<'s>,
        then: &Statement<'s>,
        otherwise: Option<&Statement<'s>>,
    ) -> Result<()> {
        let [if_true, if_false, join] = [(); 3].map(|()| self.b.new_block());
        self.branch(condition, if_true, if_false)?;
        for (block, statement) in [(if_true, Some(then)), (if_false, otherwise)] {
            self.enter(block);
            self.statement_then(statement, join)?;
        }
        self.enter(join);
        Ok(())
    }

    fn repeat(
        &mut self,
        condition: &Expression<'s>,
        last: Option<&Statement<'s>>,
        body: &Statement<'s>,
    ) -> Result<()> {
        let [head, first, step, exit] = [(); 4].map(|()| self.b.new_block());
        self.b.jump(head);
        self.b.switch_to(head);
        match *condition.kind {
            Term::Boolean(true) => self.b.jump(first),
            Term::Boolean(false) => return body.word.fail("this statement is unreachable"),
            _ => self.branch(condition, first, exit)?,
        }
        self.enter(first);
        self.loops.push(Loop { step, exit });
        self.statement_then(Some(body), step)?;
        self.loops.pop();
        // Java allows a step that is never reached.
        self.b.mature(step);
        self.b.switch_to(step);
        self.statement_then(last, head)?;
        self.b.mature(head);
        self.enter(exit);
        Ok(())
    }

    fn assign(&mut self, operator: Word<'s>, target: &Expression<'s>, value: &Expression<'s>) -> Result<()> {
        let (place, ty) = self.place(target)?;
        if let Place::Length { .. } = place {
            return target.word.fail("the length of an array is fixed");
        }
        let value = if operator.text == "=" {
            self.expect(value, ty)?
        } else {
            self.classes.check(target.word, ty, Ty::INT)?;
            let (old, operand) = (self.read(place, ty), self.expect(value, Ty::INT)?);
            self.arithmetic(&operator.text[..1], old, operand)
        };
        self.write(place, ty, value);
        Ok(())
    }

    fn print(&mut self, value: Option<&Expression<'s>>, end: &str) -> Result<()> {
        let (format, argument) = match value.map(|value| (value, &*value.kind)) {
            None => ("%s", self.string("")),
            Some((_, Term::Text(text))) => ("%s", self.string(text)),
            Some((value, _)) => match self.expression(value)? {
                (number, Ty::INT) => ("%d", number),
                (truth, Ty::BOOLEAN) => {
                    let [yes, no] = ["true", "false"].map(|text| self.string(text));
                    ("%s", self.b.mux(truth, yes, no))
                }
                _ => return value.word.fail("only an int, a boolean or a string literal can be printed"),
            },
        };
        let format = self.string(&format!("{format}{end}"));
        self.b.call(self.runtime.printf, &[format, argument]);
        Ok(())
    }
}

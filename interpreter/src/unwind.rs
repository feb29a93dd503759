//! Leaving frames other than by returning: exceptions, long jumps, and the backtrace of any other stop.

use std::rc::Rc;

use firth_irgraph::{Clause, Entity, Mode, Op, Output, Symbol};

use super::calls::Frame;
use super::{Exception, Interpreter, Site, Stop, Value};

const BACKTRACE_LENGTH: usize = 16;

/// The selector of a cleanup, and of an exception edge without clauses.
const CLEANUP_SELECTOR: i64 = 0;
/// The selector of a filter that an exception does not pass.
const FILTER_SELECTOR: i64 = -1;

/// An exception as a landing pad last received it.
pub(super) struct Landing {
    pub(super) exception: Exception,
    /// The type information in the clause that caught it.
    caught_as: Option<Entity>,
}

impl Interpreter<'_> {
    /// Pops frames down to this depth until one deals with the stop. If none does, hands it on.
    pub(super) fn unwind(&mut self, mut stop: Stop, depth: usize) -> Result<(), Stop> {
        if self.backtrace.is_empty() {
            self.backtrace =
                self.frames.iter().rev().take(BACKTRACE_LENGTH).map(|frame| self.site(frame)).collect();
        }
        while self.frames.len() > depth {
            match self.intercept(&stop) {
                Ok(true) => {
                    self.backtrace.clear();
                    return Ok(());
                }
                Ok(false) => self.pop_frame(),
                Err(worse) => stop = worse,
            }
        }
        Err(stop)
    }

    fn site(&self, frame: &Frame) -> Site {
        let (program, graph, node) = (self.program(), &frame.code.graph, frame.code.nodes[frame.position]);
        let source = graph
            .location(node)
            .map(|location| (program.source_files()[location.file().index()].clone(), location.line()));
        Site {
            function: program.name(graph.function()).clone(),
            opcode: graph.opcode(node),
            number: graph.number(node),
            source,
        }
    }

    fn intercept(&mut self, stop: &Stop) -> Result<bool, Stop> {
        match *stop {
            Stop::Throw(ref exception) => self.land(exception),
            Stop::LongJump { buffer, value } => {
                let frame = self.frame_mut();
                let Some(point) = frame.jump_points.iter().find(|point| point.buffer == buffer) else {
                    return Ok(false);
                };
                frame.position = point.position;
                self.return_to_caller(Some(Value::int(Mode::I32, value.into()))).map(|()| true)
            }
            _ => Ok(false),
        }
    }

    /// The address of the type information in the clause that last caught an exception.
    pub(crate) fn matched_type(&self, exception: u64) -> Option<u64> {
        Some(self.address(self.landed.get(&exception)?.caught_as?))
    }

    /// The first clause that catches an exception, or else a cleanup.
    fn matching_clause<'c>(&self, clauses: &'c [Clause], exception: &Exception) -> Option<&'c Clause> {
        let has_type = |ty: &Entity| exception.types.contains(&self.address(*ty));
        let catching = clauses.iter().find(|clause| match clause {
            Clause::Catch(ty) => ty.as_ref().is_none_or(has_type),
            Clause::Filter(allowed) => !allowed.iter().any(has_type),
            _ => false,
        });
        catching.or_else(|| clauses.iter().find(|&clause| *clause == Clause::Cleanup))
    }

    /// Takes the exception edge of the running call, if it has one that wants this exception.
    fn land(&mut self, exception: &Exception) -> Result<bool, Stop> {
        let code = Rc::clone(&self.frame().code);
        let call = code.nodes[self.frame().position];
        let Op::Call(site) = code.graph.op(call) else { return Ok(false) };
        if !code.graph.has_exception_edge(call) {
            return Ok(false);
        }
        let clause = match &site.clauses {
            Some(clauses) => self.matching_clause(clauses, exception),
            // Without clauses, the edge catches just what `Raise` throws.
            None => exception.types.is_empty().then_some(&Clause::Cleanup),
        };
        let (selector, caught_as) = match clause {
            Some(&Clause::Catch(ty)) => (self.image.symbol(Symbol::CatchId(ty)) as i64, ty),
            Some(Clause::Filter(_)) => (FILTER_SELECTOR, None),
            Some(_) => (CLEANUP_SELECTOR, None),
            None => return Ok(false),
        };
        self.landed.insert(exception.address, Landing { exception: exception.clone(), caught_as });
        self.set_output(call, Output::Thrown, &Value::pointer(exception.address));
        self.set_output(call, Output::Selector, &Value::int(Mode::I32, selector));
        self.leave_by(call, Output::Exception)
    }
}

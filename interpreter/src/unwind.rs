//! Leaving frames other than by returning: exceptions, long jumps, and the backtrace of any other stop.

use std::rc::Rc;

use firth_irgraph::{Clause, Entity, Mode, Op, Output, Symbol};

use super::calls::Frame;
use super::{Exception, Interpreter, Site, Stop, Value};

const BACKTRACE_LENGTH: usize = 16;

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
                let Some(&(_, position)) = frame.jump_points.iter().find(|point| point.0 == buffer) else {
                    return Ok(false);
                };
                frame.position = position;
                self.return_to_caller(Some(Value::int(Mode::I32, value.into()))).map(|()| true)
            }
            _ => Ok(false),
        }
    }

    /// The address of the type information in the clause that last caught an exception, which is its selector.
    pub(crate) fn matched_type(&self, exception: u32) -> Option<u32> {
        self.landed.get(&exception).map(|landed| landed.1 as u32)
    }

    /// Takes the exception edge of the running call, if it has one that wants this exception.
    fn land(&mut self, exception: &Exception) -> Result<bool, Stop> {
        let code = Rc::clone(&self.frame().code);
        let call = code.nodes[self.frame().position];
        let Op::Call(site) = code.graph.op(call) else { return Ok(false) };
        let is_among = |ty: &Entity| exception.types.contains(&self.address(*ty));
        let matching = |clause: &Clause| match clause {
            Clause::Catch(ty) => {
                ty.as_ref().is_none_or(is_among).then(|| self.image.symbol(Symbol::CatchId(*ty)) as i64)
            }
            Clause::Filter(types) => (!types.iter().any(is_among)).then_some(-1),
            _ => None,
        };
        let selector = match &site.clauses {
            Some(clauses) => {
                clauses.iter().find_map(matching).or(clauses.contains(&Clause::Cleanup).then_some(0))
            }
            None => exception.types.is_empty().then_some(0),
        };
        let Some(selector) = selector.filter(|_| code.graph.has_exception_edge(call)) else {
            return Ok(false);
        };
        self.landed.insert(exception.address, (exception.clone(), selector));
        self.set_output(call, Output::Thrown, &Value::pointer(exception.address));
        self.set_output(call, Output::Selector, &Value::int(Mode::I32, selector));
        self.leave_by(call, Output::Exception)
    }
}

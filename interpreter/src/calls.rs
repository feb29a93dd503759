//! Calls and returns.

use std::rc::Rc;

use firth_irgraph::{CallRules, CallSite, Entity, Mode, Node, Op, Output, Signature, Symbol, Type};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::code::Code;
use super::execute::Completion;
use super::library::Routine;
use super::no_alias::History;
use super::{Event, Function, Interpreter, Limit, Stop, VaCursor, Value};

/// Library functions that call back, such as `qsort`, use the host's stack, so they may nest only so deep.
const MAX_NESTING: usize = 64;

type Arguments = SmallVec<[Value; 6]>;

/// Whether a callee copies an argument out of what may be its caller's frame.
fn may_point_into_frame(signature: &Signature) -> bool {
    signature.parameters.iter().any(|parameter| parameter.by_value.is_some())
}

pub(super) struct Frame<'p> {
    pub(super) code: Rc<Code<'p>>,
    pub(super) function: usize,
    /// The step that is running, which for a caller is its call.
    pub(super) position: usize,
    pub(super) first_cell: usize,
    /// Its first stack object, counting those that hold its arguments.
    pub(super) first_object: usize,
    /// Its first variadic argument.
    pub(super) variadic: VaCursor,
    pub(super) jump_points: Vec<JumpPoint>,
    /// By address, if `no_alias` is being checked.
    pub(super) histories: FxHashMap<u64, History>,
}

/// A call that may return again, as one of `setjmp` does.
pub(super) struct JumpPoint {
    /// The address that it was given.
    pub(super) buffer: u64,
    /// Its step.
    pub(super) position: usize,
}

impl<'p> Interpreter<'p> {
    pub(super) fn frame(&self) -> &Frame<'p> {
        self.frames.last().expect("a function is running")
    }

    pub(super) fn frame_mut(&mut self) -> &mut Frame<'p> {
        self.frames.last_mut().expect("a function is running")
    }

    /// Calls the function at an address, as a library function does to call back into the program.
    pub fn call(&mut self, address: u64, arguments: &[Value]) -> Result<Option<Value>, Stop> {
        if self.nesting == MAX_NESTING {
            return Err(Stop::Limit(Limit::CallDepth));
        }
        let function = self.function_at(address)?;
        let depth = self.frames.len();
        let first_object = self.stack_objects.len();
        self.nesting += 1;
        let result = if self.program().is_defined(function) {
            self.enter(function, arguments, VaCursor::NONE, first_object).and_then(|()| self.execute(depth))
        } else {
            self.routine(function).and_then(|routine| routine(self, arguments))
        };
        self.nesting -= 1;
        self.frames.truncate(depth);
        self.pop_objects(first_object);
        result
    }

    fn function_at(&self, address: u64) -> Result<Entity, Stop> {
        let entity = self.image.entities.get(&address).map(|loaded| loaded.entity);
        let function = entity.filter(|&entity| self.program().entity(entity).as_function().is_some());
        function.ok_or_else(|| Stop::undefined(format_args!("{address:#x} is called, but is not a function")))
    }

    fn routine(&self, function: Entity) -> Result<&'p Routine, Stop> {
        let name = self.program().name(function);
        self.library.get(name).ok_or_else(|| {
            Stop::Unsupported(if name.as_bytes().starts_with(b"llvm.") {
                format!("the interpreter cannot execute the intrinsic `{name}`")
            } else {
                format!("`{name}` is neither defined nor in the interpreter's library")
            })
        })
    }

    fn callee(&self, code: &Code, call: Node, site: &CallSite) -> Result<Entity, Stop> {
        let address = self.word(code.graph.callee_address(call), "the address of a callee")?;
        let function = self.function_at(address)?;
        if site.callees.as_ref().is_some_and(|callees| !callees.contains(&function)) {
            let name = self.program().name(function);
            return Err(Stop::undefined(format_args!(
                "`{name}` is called, but is not among the call's callees"
            )));
        }
        Ok(function)
    }

    pub(super) fn execute_call(&mut self, code: &Code, call: Node, site: &CallSite) -> Result<(), Stop> {
        let signature = self.types().signature(site.signature).expect("a call has a function type");
        let function = self.callee(code, call, site)?;
        let arguments: Arguments =
            code.graph.call_arguments(call).iter().map(|&input| self.value(input)).collect();
        if site.returns_twice {
            self.remember_jump_point(&arguments);
        }
        if !self.program().is_defined(function) {
            let first_object = self.stack_objects.len();
            let result = self.call_library(function, signature, arguments);
            self.pop_objects(first_object);
            return self.return_to_caller(result?);
        }
        // A loop that is written as guaranteed tail calls must not run out of frames.
        if site.rules.contains(CallRules::MUST_TAIL) && !may_point_into_frame(signature) {
            self.pop_frame();
        }
        let first_object = self.stack_objects.len();
        let variadic = match signature.variadic_from {
            Some(_) => self.pass_variadic(signature, &arguments)?,
            None => VaCursor::NONE,
        };
        self.enter(function, &arguments, variadic, first_object)
    }

    fn remember_jump_point(&mut self, arguments: &[Value]) {
        let Some(buffer) = arguments.first().and_then(Value::to_u64) else { return };
        let frame = self.frame_mut();
        frame.jump_points.retain(|point| point.buffer != buffer);
        frame.jump_points.push(JumpPoint { buffer, position: frame.position });
    }

    fn call_library(
        &mut self,
        function: Entity,
        signature: &Signature,
        mut arguments: Arguments,
    ) -> Result<Option<Value>, Stop> {
        let name = self.program().name(function);
        self.record(|| Event::Call(name.clone(), arguments.to_vec()));
        if let Some(named) = signature.variadic_from {
            let cursor = self.pass_variadic(signature, &arguments)?;
            arguments.truncate(named as usize);
            arguments.push(self.va_list_argument(cursor)?);
        }
        self.routine(function)?(self, &arguments)
    }

    pub(super) fn copy_object(&mut self, destination: u64, source: &Value, ty: Type) -> Result<(), Stop> {
        let source = source.to_u64().ok_or_else(|| Stop::unspecified("the address of an argument"))?;
        self.memory.copy(destination, source, self.image.symbol(Symbol::Size(ty)))
    }

    /// The position of a function among those that have been called. Its first call translates it.
    fn translated(&mut self, function: Entity) -> usize {
        *self.function_index.entry(function).or_insert_with(|| {
            let graph = self.image.program.graph(function).expect("the function is defined");
            let code = Code::new(graph, &self.image, &self.options, self.observer.is_some());
            self.functions.push(Function {
                calls: 0,
                edge_counts: vec![0; code.edges.len()],
                code: Rc::new(code),
            });
            self.functions.len() - 1
        })
    }

    fn spend_steps(&mut self, count: u64) -> Result<(), Stop> {
        self.steps_left = self.steps_left.checked_sub(count).ok_or(Stop::Limit(Limit::Steps))?;
        Ok(())
    }

    fn enter(
        &mut self,
        entity: Entity,
        arguments: &[Value],
        variadic: VaCursor,
        first_object: usize,
    ) -> Result<(), Stop> {
        if self.frames.len() >= self.options.max_call_depth {
            return Err(Stop::Limit(Limit::CallDepth));
        }
        let function = self.translated(entity);
        let code = Rc::clone(&self.functions[function].code);
        let first_cell = self.frames.last().map_or(0, |caller| caller.first_cell + caller.code.frame_size);
        if (first_cell + code.frame_size) as u64 * 8 > self.options.max_memory {
            return Err(Stop::Limit(Limit::Memory));
        }
        self.spend_steps(code.counted[0].len() as u64)?;
        self.functions[function].calls += 1;
        self.cells.resize(self.cells.len().max(first_cell + code.frame_size), Default::default());
        self.cells[first_cell..][..code.first_cells.len()].copy_from_slice(&code.first_cells);
        self.frames.push(Frame {
            code: Rc::clone(&code),
            function,
            position: 0,
            first_cell,
            first_object,
            variadic,
            jump_points: Vec::new(),
            histories: FxHashMap::default(),
        });
        code.arrivals.iter().try_for_each(|&node| self.arrive(&code, node, arguments))
    }

    /// Gives a `Slot` its object, or a parameter its argument.
    fn arrive(&mut self, code: &Code, node: Node, arguments: &[Value]) -> Result<(), Stop> {
        let value = match *code.graph.op(node) {
            Op::Slot(storage) => Value::pointer(
                self.push_object(self.image.symbol(Symbol::Size(storage.ty)), storage.align.bytes())?,
            ),
            Op::Proj(Output::Value(index)) => {
                let parameter = self.program().signature(code.graph.function()).parameters[index as usize];
                match (arguments.get(index as usize), parameter.by_value) {
                    (None, _) => Value::unspecified(self.types(), code.graph.mode(node)),
                    (Some(argument), None) => argument.clone(),
                    (Some(argument), Some((ty, align))) => {
                        let copy = self.push_object(self.image.symbol(Symbol::Size(ty)), align.bytes())?;
                        self.copy_object(copy, argument, ty)?;
                        Value::pointer(copy)
                    }
                }
            }
            _ => unreachable!("only slots and parameters arrive"),
        };
        self.set(node, &value);
        Ok(())
    }

    pub(super) fn pop_frame(&mut self) {
        let frame = self.frames.pop().expect("a function is running");
        self.pop_objects(frame.first_object);
    }

    /// Executes a `Return`, and gives its result.
    pub(super) fn leave(&mut self, code: &Code, node: Node) -> Result<Option<Value>, Stop> {
        let result = code.graph.inputs(node).get(1).map(|&result| self.value(result));
        let (edge, function) = (code.edge_of[node] as usize, self.frame().function);
        self.spend_steps(code.edges[edge].cost.into())?;
        self.functions[function].edge_counts[edge] += 1;
        self.pop_frame();
        Ok(result)
    }

    pub(super) fn return_to_caller(&mut self, result: Option<Value>) -> Result<(), Stop> {
        let call = self.frame().code.nodes[self.frame().position];
        // A caller that expects a result from a function without one gets no bits.
        let nothing = || Value { mode: Mode::Memory, width: 0, cells: SmallVec::new() };
        self.complete(call, Completion::Done(Some(result.unwrap_or_else(nothing))))
    }
}

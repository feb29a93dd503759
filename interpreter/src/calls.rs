//! Calls and returns.

use std::rc::Rc;

use firth_irgraph::{CallSite, Entity, Mode, Node, Op, Output, Symbol, Type};
use smallvec::SmallVec;

use super::code::Code;
use super::execute::Completion;
use super::library::Routine;
use super::{Event, Function, Interpreter, Limit, Stop, Value};

/// Library functions that call back, such as `qsort`, use the host's stack, so they may nest only so deep.
const MAX_NESTING: usize = 64;

pub(super) struct Frame<'p> {
    pub(super) code: Rc<Code<'p>>,
    pub(super) function: usize,
    /// The step that is running, which for a caller is its call.
    pub(super) position: usize,
    pub(super) first_cell: usize,
    /// Its first stack object, counting those that hold its arguments.
    pub(super) first_object: usize,
    /// The address of its variadic arguments.
    pub(super) variadic: u32,
    /// The calls that may return again, each by the buffer that it was given.
    pub(super) jump_points: Vec<(u32, usize)>,
}

impl<'p> Interpreter<'p> {
    pub(super) fn frame(&self) -> &Frame<'p> {
        self.frames.last().expect("a function is running")
    }

    pub(super) fn frame_mut(&mut self) -> &mut Frame<'p> {
        self.frames.last_mut().expect("a function is running")
    }

    /// Calls the function at an address, as a library function does to call back into the program.
    pub fn call(&mut self, address: u32, arguments: &[Value]) -> Result<Option<Value>, Stop> {
        if self.nesting == MAX_NESTING {
            return Err(Stop::Limit(Limit::CallDepth));
        }
        let (function, depth, objects) =
            (self.function_at(address)?, self.frames.len(), self.stack_objects.len());
        self.nesting += 1;
        let result = match self.program().is_defined(function) {
            true => self.enter(function, arguments, 0, objects).and_then(|()| self.execute(depth)),
            false => self.routine(function).and_then(|routine| routine(self, arguments)),
        };
        self.nesting -= 1;
        self.frames.truncate(depth);
        self.pop_objects(objects);
        result
    }

    fn function_at(&self, address: u32) -> Result<Entity, Stop> {
        let entity = self.image.entities.get(&address).map(|&(entity, _)| entity);
        let function = entity.filter(|&entity| self.program().entity(entity).as_function().is_some());
        function.ok_or_else(|| Stop::undefined(format_args!("{address:#x} is called, but is not a function")))
    }

    fn routine(&self, function: Entity) -> Result<&'p Routine, Stop> {
        let name = self.program().name(function);
        self.library.get(name).ok_or_else(|| {
            Stop::Unsupported(format!("`{name}` is neither defined nor in the interpreter's library"))
        })
    }

    pub(super) fn execute_call(&mut self, code: &Code, node: Node, site: &CallSite) -> Result<(), Stop> {
        let (inputs, first_object) = (code.graph.inputs(node), self.stack_objects.len());
        let signature = self.types().signature(site.signature).expect("a call has a function type");
        let function = self.function_at(self.word(inputs[1], "the address of a callee")?)?;
        if site.callees.as_ref().is_some_and(|callees| !callees.contains(&function)) {
            return Err(Stop::undefined(format_args!(
                "`{}` is called, but is not among the call's callees",
                self.program().name(function)
            )));
        }
        let mut arguments: SmallVec<[Value; 6]> =
            inputs[2..].iter().map(|&input| self.value(input)).collect();
        let is_defined = self.program().is_defined(function);
        if !is_defined {
            let name = self.program().name(function);
            self.record(|| Event::Call(name.clone(), arguments.to_vec()));
        }
        if let Some(buffer) = arguments.first().filter(|_| site.returns_twice).and_then(Value::to_u64) {
            let frame = self.frame_mut();
            frame.jump_points.retain(|point| point.0 != buffer as u32);
            frame.jump_points.push((buffer as u32, frame.position));
        }
        let named = signature.variadic_from.map_or(arguments.len(), |named| named as usize);
        let variadic = signature
            .variadic_from
            .map(|_| self.pack(&signature.parameters[named..], &arguments[named..]))
            .transpose()?;
        if is_defined {
            return self.enter(function, &arguments, variadic.unwrap_or(0), first_object);
        }
        arguments.truncate(named);
        arguments.extend(variadic.map(Value::pointer));
        let result = self.routine(function).and_then(|routine| routine(self, &arguments));
        self.pop_objects(first_object);
        result.and_then(|result| self.return_to_caller(result))
    }

    pub(super) fn copy_object(&mut self, destination: u32, source: &Value, ty: Type) -> Result<(), Stop> {
        let source = source.to_u64().ok_or_else(|| Stop::unspecified("the address of an argument"))?;
        self.memory.copy(destination, source as u32, self.image.symbol(Symbol::Size(ty)))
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
        variadic: u32,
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
                        self.copy_object(copy, argument, ty).map(|()| Value::pointer(copy))?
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

//! The outer loop, and the nodes that compute or branch.

use std::rc::Rc;

use firth_irgraph::{Mode, Node, Op, Output, SwitchTable, Symbol, Types, evaluate};
use smallvec::SmallVec;

use super::cell::Cell;
use super::code::Code;
use super::quick::Quick;
use super::steps::Action;
use super::{Exception, Interpreter, Limit, Probe, Stop, Value, pure};

/// What an operation that can take an exception edge gives.
pub(super) enum Completion {
    Done(Option<Value>),
    /// Without an exception edge, this is undefined behaviour.
    Fault(&'static str),
}

impl<'p> Interpreter<'p> {
    pub(super) fn types(&self) -> &'p Types {
        self.image.types()
    }

    pub(super) fn value(&self, node: Node) -> Value {
        self.frame().code.read(self.types(), &self.cells[self.frame().first_cell..], node)
    }

    /// An address, a size or another word that must have no unspecified bits.
    pub(super) fn word(&self, node: Node, what: &str) -> Result<u64, Stop> {
        let cell = self.cells[self.frame().first_cell + self.frame().code.cell(node) as usize];
        cell.get().ok_or_else(|| Stop::unspecified(what))
    }

    /// Gives a node its value. One of another width, as a call through the wrong signature gives, is cut or
    /// filled up with unspecified bits.
    pub(super) fn set(&mut self, node: Node, value: &Value) {
        let frame = self.frame();
        let Some(cell) = frame.code.cell_of[node] else { return };
        let first = frame.first_cell + cell as usize;
        let mode = frame.code.graph.mode(node);
        // An address may have come with 64 bits, whatever the target.
        if value.mode == mode && mode != Mode::Ptr {
            return self.cells[first..][..value.cells.len()].copy_from_slice(&value.cells);
        }
        if value.mode == mode {
            self.cells[first] = value.cells[0].truncate(self.pointer_bits());
            return;
        }
        let mut fitted = Value::unspecified(self.types(), mode);
        fitted.write(0, &value.read(mode, 0, value.width.min(fitted.width)));
        self.set(node, &fitted);
    }

    fn pointer_bits(&self) -> u32 {
        8 * self.memory.pointer_bytes() as u32
    }

    pub(super) fn set_output(&mut self, tuple: Node, output: Output, value: &Value) {
        if let Some(proj) = self.frame().code.graph.find_proj(tuple, output) {
            self.set(proj, value);
        }
    }

    fn quick(&mut self) -> (Quick<'_>, &Code<'p>, &mut usize) {
        let frame = self.frames.last_mut().expect("a function is running");
        let quick = Quick {
            cells: &mut self.cells[frame.first_cell..],
            memory: &mut self.memory,
            edge_counts: &mut self.functions[frame.function].edge_counts,
            steps_left: &mut self.steps_left,
            in_transit: &mut self.in_transit,
        };
        (quick, &frame.code, &mut frame.position)
    }

    pub(super) fn take_edge(&mut self, number: u32) -> Result<(), Stop> {
        let (mut quick, code, position) = self.quick();
        *position = quick.take(code, number).ok_or(Stop::Limit(Limit::Steps))?;
        Ok(())
    }

    /// Takes one of a tuple's edges, and tells whether it has that edge.
    pub(super) fn leave_by(&mut self, tuple: Node, output: Output) -> Result<bool, Stop> {
        let code = &self.frame().code;
        let Some(edge) = code.graph.find_proj(tuple, output) else { return Ok(false) };
        self.take_edge(code.edge_of[edge]).map(|()| true)
    }

    /// Goes on after an operation that may have an exception edge.
    pub(super) fn complete(&mut self, node: Node, completion: Completion) -> Result<(), Stop> {
        match completion {
            Completion::Done(result) => {
                if let Some(result) = &result {
                    self.set_output(node, Output::Value(0), result);
                }
                if !self.leave_by(node, Output::Regular)? {
                    self.frame_mut().position += 1;
                }
            }
            Completion::Fault(_) if self.leave_by(node, Output::Exception)? => {}
            Completion::Fault(what) => return Err(Stop::undefined(what)),
        }
        Ok(())
    }

    /// Runs until the frame at this depth returns, or something stops it that the frames above do not handle.
    pub(super) fn execute(&mut self, depth: usize) -> Result<Option<Value>, Stop> {
        loop {
            let (mut quick, code, position) = self.quick();
            *position = quick.run(code, *position);
            let (code, position) = (Rc::clone(&self.frame().code), self.frame().position);
            let node = code.nodes[position];
            let progress = match (code.steps[position].action, code.graph.op(node)) {
                (Action::Observe, _) => {
                    self.show(&code, node);
                    continue;
                }
                (_, Op::Return) => match self.leave(&code, node) {
                    Ok(result) if self.frames.len() == depth => return Ok(result),
                    result => result.and_then(|result| self.return_to_caller(result)),
                },
                _ => self.execute_node(&code, node),
            };
            progress.or_else(|stop| self.unwind(stop, depth))?;
        }
    }

    fn show(&mut self, code: &Code, node: Node) {
        let probe = Probe { code, types: self.types(), cells: &self.cells[self.frame().first_cell..], node };
        self.observer.iter_mut().for_each(|observer| observer(&probe));
        self.frame_mut().position += 1;
    }

    fn execute_node(&mut self, code: &Code<'p>, node: Node) -> Result<(), Stop> {
        let graph = &*code.graph;
        match graph.op(node) {
            Op::Jmp => self.take_edge(code.edge_of[node]),
            Op::Cond(_) if !self.value(graph.input(node, 0)).is_specified() => {
                self.take_both_arms(code, node)
            }
            Op::Cond(_) => {
                let holds = self.word(graph.input(node, 0), "the condition of a branch")? != 0;
                self.leave_by(node, if holds { Output::True } else { Output::False }).map(drop)
            }
            Op::Switch(table) => self.switch(code, node, table),
            Op::IJmp => self.jump_to_label(node, graph.input(node, 0)),
            Op::Unreachable => Err(Stop::undefined("`Unreachable` is reached")),
            Op::Raise => Err(Stop::Throw(Exception::new(self.word(graph.input(node, 1), "what is thrown")?))),
            Op::Resume => match self.landed.get(&self.word(graph.input(node, 1), "what is resumed")?) {
                Some(landing) => Err(Stop::Throw(landing.exception.clone())),
                None => Err(Stop::undefined("what is resumed was never caught")),
            },
            Op::Call(site) => self.execute_call(code, node, site),
            op if op.opcode().is_floating() => {
                let value = self.compute(code, node);
                self.set(node, &value);
                self.frame_mut().position += 1;
                Ok(())
            }
            _ => {
                let completion = self.execute_effect(graph, node)?;
                if !code.ways.is_empty() && matches!(completion, Completion::Done(_)) {
                    self.check_no_alias(code, node)?;
                }
                self.complete(node, completion)
            }
        }
    }

    fn switch(&mut self, code: &Code, node: Node, table: &SwitchTable) -> Result<(), Stop> {
        let selector = self.value(code.graph.input(node, 0)).to_scalar();
        let selector = selector.ok_or_else(|| Stop::unspecified("the selector of a switch"))?;
        let Some(bits) = selector.to_u64() else {
            return self.leave_by(node, Output::Target(table.target(&selector))).map(drop);
        };
        let default = || {
            let block = code.cfg.id(code.graph.block_of(node)).expect("it is running");
            code.edge_of[code.cfg.exits(block)[0]]
        };
        self.take_edge(code.cases.get(&(node, bits)).copied().unwrap_or_else(default))
    }

    fn jump_to_label(&mut self, jump: Node, address: Node) -> Result<(), Stop> {
        let number = self.word(address, "the address of a jump")?.wrapping_sub(self.image.first_label);
        match u32::try_from(number) {
            Ok(number) if self.leave_by(jump, Output::Target(number))? => Ok(()),
            _ => Err(Stop::undefined("a jump to an address that is none of its labels")),
        }
    }

    /// The value of a floating node.
    pub(super) fn compute(&self, code: &Code, node: Node) -> Value {
        let graph = &*code.graph;
        let mode = graph.mode(node);
        let operands: SmallVec<[Value; 3]> =
            graph.inputs(node).iter().map(|&input| self.value(input)).collect();
        match (graph.op(node), &operands[..]) {
            (&Op::Sel(field), [base]) => {
                self.displaced(base, Cell::known(self.image.symbol(Symbol::Offset(field))))
            }
            (&Op::SelElement(ty), [base, index]) => {
                let stride = Cell::known(self.image.symbol(Symbol::Size(ty)));
                self.displaced(base, index.cells[0].multiply(stride, self.pointer_bits()))
            }
            // These name no object, and only that they are not null may be relied on.
            (Op::FrameAddress | Op::ReturnAddress, _) => {
                let top_bit = 1 << (self.pointer_bits() - 1);
                Value::from_cell(mode, self.pointer_bits(), Cell { bits: top_bit, unspecified: top_bit - 1 })
            }
            (Op::Freeze, [operand]) => self.freeze(operand),
            (Op::IsConstant, _) => self.is_constant(),
            (&Op::ObjectSize(query), [address]) => self.object_size(query, address, mode),
            (op, operands) => pure::apply(self.types(), op, mode, operands),
        }
    }

    fn displaced(&self, base: &Value, offset: Cell) -> Value {
        let width = self.pointer_bits();
        Value::from_cell(Mode::Ptr, width, base.cells[0].carrying(offset, width, u64::wrapping_add))
    }

    /// `Div` or `Mod`, lane by lane on vectors.
    pub(super) fn divide(&self, op: &Op, left: &Value, right: &Value) -> Result<Option<Value>, Stop> {
        let (types, mode) = (self.types(), left.mode);
        if matches!(mode, Mode::Vector(_)) {
            let lanes = (0..).map_while(|index| left.element(types, index).zip(right.element(types, index)));
            let results: Option<Vec<Value>> =
                lanes.map(|(left, right)| self.divide(op, &left, &right)).collect::<Result<_, _>>()?;
            return Ok(results.map(|results| Value::compose(types, mode, &results)));
        }
        let divisor = right.to_scalar().ok_or_else(|| Stop::unspecified("a divisor"))?;
        match left.to_scalar() {
            Some(dividend) => Ok(evaluate(op, mode, &[&dividend, &divisor]).map(Value::from)),
            None if divisor.is_all_ones() => Err(Stop::unspecified("a dividend")),
            None => Ok((!divisor.is_zero()).then(|| Value::unspecified(types, mode))),
        }
    }
}

//! The reducer, on random programs and wrong passes of its own.

use firth_analysis::verify_program;
use firth_interpreter::{Interpreter, Library, Options, Value};
use firth_irgraph::{Builder, Entity, Graph, Mode, Node, Op, Opcode, Program, Relation, Scalar, Sign};
use firth_irgraph::{Output, Signature, Variable};
use firth_testkit::reduce::{reduce, try_reduce};

/// Writes a function of statements over four variables and a global array.
struct Writer<'a> {
    b: Builder<'a>,
    state: u64,
    variables: [Variable; 4],
    array: Entity,
    callee: Option<Entity>,
}

impl Writer<'_> {
    fn below(&mut self, bound: u64) -> u64 {
        self.state = self.state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.state >> 33) % bound
    }

    fn constant(&mut self, bound: u64) -> Node {
        let value = self.below(bound);
        self.b.int(Mode::I32, value as i64)
    }

    fn variable(&mut self) -> Variable {
        self.variables[self.below(4) as usize]
    }

    fn read(&mut self) -> Node {
        let variable = self.variable();
        self.b.get_value(variable)
    }

    fn expression(&mut self) -> Node {
        let (left, right) = (self.read(), if self.below(3) == 0 { self.constant(100) } else { self.read() });
        let op = [Op::Add, Op::Sub, Op::Mul, Op::Xor][self.below(4) as usize].clone();
        self.b.binary(op, left, right)
    }

    fn address(&mut self) -> Node {
        let (base, index, mask) = (self.b.address(self.array), self.read(), self.b.int(Mode::I32, 4));
        let offset = self.b.binary(Op::And, index, mask);
        self.b.binary(Op::Offset, base, offset)
    }

    fn enter(&mut self, block: Node) {
        self.b.mature(block);
        self.b.switch_to(block);
    }

    fn statement(&mut self, depth: u32) {
        let (target, value, other) = (self.variable(), self.expression(), self.read());
        let [first, second, join] = match self.below(if depth == 0 { 4 } else { 9 }) {
            0 => return self.b.set_value(target, value),
            1 | 2 => {
                let (to, from) = (self.address(), self.address());
                self.b.store_value(to, value);
                let loaded = self.b.load_value(Mode::I32, from);
                return self.b.set_value(target, loaded);
            }
            3 => {
                let result = self.callee.map_or(value, |callee| self.b.call(callee, &[value, other]));
                return self.b.set_value(target, result);
            }
            _ => [(); 3].map(|()| self.b.new_block()),
        };
        match self.below(5) {
            0 => {
                let quotient = self.b.div(Sign::Unsigned, value, other);
                let division = self.b.skip_proj(quotient);
                self.b.on_exception(division, second);
                self.b.set_value(target, quotient);
                self.b.jump(first);
            }
            1 => {
                let zero = self.b.int(Mode::I32, 0);
                let is_safe = self.b.compare(Relation::NE, other, zero);
                self.b.branch(is_safe, first, second);
                self.enter(first);
                let quotient = self.b.div(Sign::Unsigned, value, other);
                self.b.set_value(target, quotient);
                self.b.jump(join);
                self.enter(second);
                self.b.jump(join);
                return self.enter(join);
            }
            2 => {
                _ = self.b.switch(
                    value,
                    first,
                    &[(Scalar::int(Mode::I32, 0), second), (Scalar::int(Mode::I32, 1), join)],
                )
            }
            3 => return self.repeat(depth, [first, second, join]),
            _ => {
                let condition = self.b.compare(Relation::SLT, value, other);
                self.b.branch(condition, first, second);
            }
        }
        for arm in [first, second] {
            self.enter(arm);
            self.statement(depth - 1);
            self.b.jump(join);
        }
        self.enter(join);
    }

    fn repeat(&mut self, depth: u32, [header, body, after]: [Node; 3]) {
        let (counter, rounds, one) = (self.b.variable(Mode::I32), self.constant(4), self.b.int(Mode::I32, 1));
        self.b.set_value(counter, rounds);
        self.b.jump(header);
        self.b.switch_to(header);
        let left = self.b.get_value(counter);
        let (goes_on, next) = (self.b.compare(Relation::SLE, one, left), self.b.sub(left, one));
        self.b.set_value(counter, next);
        self.b.branch(goes_on, body, after);
        self.enter(body);
        self.statement(depth - 1);
        self.b.jump(header);
        self.b.mature(header);
        self.enter(after);
    }
}

/// `main`, which may call `helper`, with at least so many nodes in all.
fn random_program(seed: u64, nodes: usize) -> Program {
    let mut program = Program::default();
    let int = program.types().int(32);
    let first_value = program.const_scalar(Scalar::int(Mode::I64, 0x7_0000_0009));
    let (array, mut callee) = (program.add_global("array", first_value), None);
    for (name, state) in [("helper", !seed), ("main", seed)] {
        let function = program.add_function(name, Signature::new([int, int], Some(int)));
        let mut b = Builder::new(&program, function);
        let variables = [0, 1, 0, 1].map(|position| {
            let (variable, parameter) = (b.variable(Mode::I32), b.parameter(position));
            b.set_value(variable, parameter);
            variable
        });
        let mut writer = Writer { b, state, variables, array, callee };
        while writer.b.node_count() < nodes / 2 {
            writer.statement(2);
        }
        let mut b = writer.b;
        let values = variables.map(|variable| b.get_value(variable));
        let sum = values.into_iter().reduce(|sum, value| b.add(sum, value));
        b.ret(sum);
        program.set_graph(b.finish());
        callee = Some(function);
    }
    program
}

fn node_count(program: &Program) -> usize {
    program.graphs().iter().map(Graph::node_count).sum()
}

fn all(graph: &Graph, opcode: Opcode) -> Vec<Node> {
    graph.nodes().filter(|&node| graph.opcode(node) == opcode).collect()
}

fn outcomes(program: &Program) -> Option<Vec<Option<Option<Value>>>> {
    let (main, library) = (program.find("main")?, Library::empty());
    let mut options = Options::default();
    options.max_steps = 20_000;
    let mut interpreter = Interpreter::new(program, &library, options).ok()?;
    let outcomes = [[0, 0], [1, 0], [0, 1], [5, -3], [-7, 12], [100, 100]].map(|arguments| {
        interpreter.reset();
        interpreter.run(main, &arguments.map(|argument| Value::int(Mode::I32, argument))).ok()
    });
    Some(outcomes.into())
}

/// Whether the pass yields a valid program that differs from this one where this one is defined.
fn exposes(program: &Program, pass: fn(&mut Graph)) -> bool {
    let mut changed = program.clone();
    changed.split_mut().1.iter_mut().for_each(pass);
    verify_program(&changed).is_ok()
        && outcomes(program).zip(outcomes(&changed)).is_some_and(|(before, after)| {
            before.iter().zip(&after).any(|(before, after)| before.is_some() && before != after)
        })
}

#[track_caller]
fn counterexamples_become_small(pass: fn(&mut Graph)) {
    let failing: Vec<_> = (0..400)
        .map(|seed| random_program(seed, 320))
        .filter(|program| exposes(program, pass))
        .take(4)
        .collect();
    assert_eq!(failing.len(), 4);
    for program in failing {
        let small = reduce(program, |candidate| {
            verify_program(candidate).unwrap();
            exposes(candidate, pass)
        });
        assert!(exposes(&small, pass));
        assert!(node_count(&small) <= 30, "{} nodes:\n{}", node_count(&small), small.to_text());
    }
}

#[test]
fn a_load_moved_across_a_store() {
    counterexamples_become_small(|graph| {
        for load in all(graph, Opcode::Load) {
            let store = graph.skip_proj(graph.input(load, 0));
            if graph.opcode(store) == Opcode::Store && graph.block(store) == graph.block(load) {
                let [before, between] = [store, load].map(|operation| graph.input(operation, 0));
                let after = graph.proj(load, Output::Memory, Mode::Memory);
                graph.replace_uses(after, between);
                graph.set_input(load, 0, before);
                graph.set_input(store, 0, after);
            }
        }
    });
}

#[test]
fn a_hoisted_division() {
    counterexamples_become_small(|graph| {
        for division in all(graph, Opcode::Div) {
            let block = graph.block_of(division);
            let &[edge] = graph.inputs(block) else { continue };
            let after = graph.proj(division, Output::Memory, Mode::Memory);
            let comes_first = graph.block(graph.input(division, 0)) != Some(block);
            if *graph.op(edge) == Op::Proj(Output::True) && comes_first && graph.has_users(after) {
                let above = graph.block_of(edge);
                let is_local = |node: Node| graph.block(node) == Some(block);
                if graph.terminator(block) != Some(division)
                    && !graph.inputs(division).iter().any(|&n| is_local(n))
                {
                    graph.set_block(division, Some(above));
                }
            }
        }
    });
}

#[test]
fn swapped_phi_inputs() {
    counterexamples_become_small(|graph| {
        let is_early =
            |node| graph.block(node).map_or(graph.inputs(node).is_empty(), |b| b == graph.start_block());
        let mut phis = all(graph, Opcode::Phi);
        phis.retain(|&phi| {
            graph.mode(phi).is_data() && graph.inputs(phi).iter().all(|&input| is_early(input))
        });
        for phi in phis {
            let reversed: Vec<Node> = graph.inputs(phi).iter().rev().copied().collect();
            graph.set_inputs(phi, &reversed);
        }
    });
}

#[test]
fn a_dropped_exception_edge() {
    counterexamples_become_small(|graph| {
        for division in all(graph, Opcode::Div) {
            if let Some(edge) = graph.find_proj(division, Output::Regular) {
                graph.make_unconditional(edge);
            }
        }
        graph.remove_unreachable_blocks();
    });
}

#[test]
fn a_fault_in_a_callee() {
    counterexamples_become_small(|graph| {
        for difference in all(graph, Opcode::Sub) {
            let [left, right] = graph.operands(difference);
            graph.set_inputs(difference, &[right, left]);
        }
    });
}

#[test]
fn what_tidying_would_remove_may_be_the_trigger() {
    let has_empty_block = |program: &Program| {
        program.graphs().iter().any(|graph| {
            all(graph, Opcode::Jmp).into_iter().any(|jump| graph.members(graph.block_of(jump)).count() == 1)
        })
    };
    for seed in 0..4 {
        let small = reduce(random_program(seed, 320), has_empty_block);
        assert!(has_empty_block(&small) && node_count(&small) <= 14, "{}", small.to_text());
    }
}

#[test]
fn any_answers_give_valid_candidates_and_the_last_one_accepted() {
    for seed in 0..8 {
        let program = random_program(seed, 100);
        let (mut asked, mut accepted) = (0, program.to_text());
        let small = reduce(program, |candidate| {
            verify_program(candidate).unwrap();
            asked += 1;
            let is_interesting = asked % (3 + seed) == 0 && node_count(candidate) > 20;
            if is_interesting {
                accepted = candidate.to_text();
            }
            is_interesting
        });
        assert_eq!(small.to_text(), accepted);
    }
}

#[test]
fn the_extremes() {
    let program = random_program(1, 30);
    assert_eq!(reduce(program.clone(), |_| true).entities().count(), 0);
    assert_eq!(reduce(program.clone(), |_| false).to_text(), program.to_text());
    assert_eq!(try_reduce(program, |_| Err("stop")).err(), Some("stop"));
}

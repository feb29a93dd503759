//! The passes on values, on programs that test the same few variables again and again, as general ones seldom do.

use firth_analysis::{Analyses, Liveness, ValueRanges};
use firth_interpreter::{Interpreter, Library, Options, Value};
use firth_irgraph::{Builder, Entity, Mode, Node, Op, Program, Relation, Scalar, Sign, Signature, Variable};
use firth_transform::{Driver, DriverOptions, Pipeline, Registry};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::values::is_in_range;

const NUMBERS: [i64; 14] = [0, 1, 2, 3, 4, 7, -1, -2, 127, -128, 255, 0x7fff_ffff, -0x8000_0000, 0xffff_ffff];

struct Writer<'a> {
    b: Builder<'a>,
    choices: std::vec::IntoIter<u8>,
    mode: Mode,
    variables: [Variable; 3],
}

impl Writer<'_> {
    fn choose(&mut self, count: usize) -> usize {
        usize::from(self.choices.next().unwrap_or(0)) % count
    }

    fn pick<T: Clone>(&mut self, options: &[T]) -> T {
        options[self.choose(options.len())].clone()
    }

    fn number(&mut self) -> Node {
        let number = self.pick(&NUMBERS);
        self.b.int(self.mode, number)
    }

    fn operand(&mut self) -> Node {
        let variable = self.pick(&self.variables.clone());
        if self.choose(3) == 0 { self.number() } else { self.b.get_value(variable) }
    }

    fn expression(&mut self) -> Node {
        let (left, sign) = (self.operand(), self.pick(&[Sign::Signed, Sign::Unsigned]));
        match self.choose(8) {
            0 | 1 => {
                let (op, right) =
                    (self.pick(&[Op::Add, Op::Sub, Op::Mul, Op::And, Op::Or, Op::Xor]), self.operand());
                self.b.binary(op, left, right)
            }
            2 => {
                let (op, amount) = (self.pick(&[Op::Shl, Op::LShr, Op::AShr]), self.operand());
                let seven = self.b.int(self.mode, 7);
                let amount = self.b.and(amount, seven);
                self.b.binary(op, left, amount)
            }
            3 => {
                let mode = self.pick(&[Mode::Int(3), Mode::I8, Mode::I32]);
                let resized = self.b.resize(left, mode, sign);
                self.b.resize(resized, self.mode, sign)
            }
            4 => {
                let (op, divisor) = (self.pick(&[Op::Div(sign), Op::Mod(sign)]), self.pick(&[1, 3, 100, -2]));
                let divisor = self.b.int(self.mode, divisor);
                self.b.effect_value(op, self.mode, &[left, divisor])
            }
            _ => left,
        }
    }

    fn comparison(&mut self) -> Node {
        let (relation, left, right) = (self.pick(&Relation::ALL[..10]), self.expression(), self.operand());
        self.b.compare(relation, left, right)
    }

    fn condition(&mut self) -> Node {
        let first = self.comparison();
        match self.pick(&[None, None, None, Some(Op::And), Some(Op::Or)]) {
            Some(op) => {
                let second = self.comparison();
                self.b.binary(op, first, second)
            }
            None => first,
        }
    }

    fn arms(&mut self, arms: &[Node], join: Node, depth: u32) {
        for &arm in arms {
            self.b.switch_to(arm);
            self.statements(depth - 1);
            self.b.jump(join);
        }
        self.b.switch_to(join);
    }

    fn statements(&mut self, depth: u32) {
        for _ in 0..=self.choose(2) {
            let variable = self.pick(&self.variables.clone());
            match if depth == 0 { 0 } else { self.choose(6) } {
                0 => {
                    let value = self.expression();
                    self.b.set_value(variable, value);
                }
                1 => {
                    let (selector, [a, b, c, join]) =
                        (self.expression(), [(); 4].map(|()| self.b.new_block()));
                    let cases =
                        [(0, b), (1, c), (2, b), (3, c)].map(|(n, to)| (Scalar::int(self.mode, n), to));
                    self.b.switch(selector, a, &cases);
                    self.arms(&[a, b, c], join, depth);
                }
                2 => self.repeat(variable, depth),
                _ => {
                    let (condition, [a, b, join]) = (self.condition(), [(); 3].map(|()| self.b.new_block()));
                    self.b.branch(condition, a, b);
                    self.arms(&[a, b], join, depth);
                }
            }
        }
    }

    /// A loop that steps a variable while a condition holds, at most three times.
    fn repeat(&mut self, variable: Variable, depth: u32) {
        let ([body, latch, exit], fuel) = ([(); 3].map(|()| self.b.new_block()), self.b.variable(Mode::I8));
        let [zero, one, three] = [0, 1, 3].map(|number| self.b.int(Mode::I8, number));
        self.b.set_value(fuel, three);
        self.b.jump(body);
        self.b.switch_to(body);
        self.statements(depth - 1);
        let (old, step) = (self.b.get_value(variable), self.pick(&[1, 1, -1, 4, 0]));
        let step = self.b.int(self.mode, step);
        let new = self.b.add(old, step);
        self.b.set_value(variable, new);
        let goes_on = self.condition();
        self.b.branch(goes_on, latch, exit);
        self.b.switch_to(latch);
        let left = self.b.get_value(fuel);
        let left = self.b.sub(left, one);
        self.b.set_value(fuel, left);
        let has_fuel = self.b.compare(Relation::NE, left, zero);
        self.b.branch(has_fuel, body, exit);
        self.b.switch_to(exit);
    }
}

fn program(bits: u16, choices: Vec<u8>) -> (Program, Entity) {
    let (mut program, mode) = (Program::default(), Mode::Int(bits));
    let int = program.types().int(bits);
    let function = program.add_function("f", Signature::new([int, int], Some(int)));
    let mut b = Builder::new(&program, function);
    let variables = [(); 3].map(|()| b.variable(mode));
    for (variable, value) in variables.into_iter().zip([b.parameter(0), b.parameter(1), b.int(mode, 0)]) {
        b.set_value(variable, value);
    }
    let mut writer = Writer { b, choices: choices.into_iter(), mode, variables };
    writer.statements(3);
    writer.statements(2);
    let (mask, mut b) = (writer.pick(&[-1, -1, 0xff, 0xffff_ff00]), writer.b);
    let (mut digest, factor, mask) = (b.int(mode, 0), b.int(mode, 37), b.int(mode, mask));
    for variable in variables {
        let (scaled, value) = (b.mul(digest, factor), b.get_value(variable));
        digest = b.add(scaled, value);
    }
    let result = b.and(digest, mask);
    b.ret(Some(result));
    program.set_graph(b.finish());
    (program, function)
}

/// The results on some pairs of numbers. On the way, every value is held against its range.
fn results(program: &Program, function: Entity, mode: Mode, checks_ranges: bool) -> Vec<Option<Scalar>> {
    let (graph, analyses, library) =
        (program.graphs().get(function).unwrap(), Analyses::default(), Library::default());
    let (ranges, liveness) =
        (analyses.get::<ValueRanges>(program, graph), analyses.get::<Liveness>(program, graph));
    let mut interpreter = Interpreter::new(program, &library, Options::default()).unwrap();
    if checks_ranges {
        interpreter.observe(move |probe| assert!(is_in_range(&ranges, &liveness, probe)));
    }
    let pairs = (0..NUMBERS.len().pow(2)).step_by(5).map(|n| [n / NUMBERS.len(), n % NUMBERS.len()]);
    let run = |pair: [usize; 2]| {
        interpreter.run(function, &pair.map(|n| Value::int(mode, NUMBERS[n]))).unwrap().unwrap().to_scalar()
    };
    pairs.map(run).collect()
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 128, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn the_passes_keep_results(
        bits in prop::sample::select(&[8u16, 32, 64][..]),
        choices in prop::collection::vec(any::<u8>(), 400),
        fuel in 0..12u64,
    ) {
        let (before, function) = program(bits, choices);
        let expected = results(&before, function, Mode::Int(bits), true);
        let runs = [
            ("decide-by-ranges", None), ("narrow,narrow", None), ("propagate-constants", None), ("combined", None),
            ("combined,narrow,decide-by-ranges", Some(fuel)),
        ];
        for (passes, fuel) in runs {
            let (mut after, mut options) = (before.clone(), DriverOptions::default());
            (options.verify_each, options.fuel) = (true, fuel);
            Driver::new(options).run(&Pipeline::parse(passes, &Registry::default()).unwrap(), &mut after).unwrap();
            prop_assert_eq!(&results(&after, function, Mode::Int(bits), false), &expected, "{}", passes);
        }
    }
}

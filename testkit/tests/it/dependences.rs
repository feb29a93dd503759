//! Loop dependences against the bytes that the interpreter sees random nests touch.

use std::cell::RefCell;
use std::collections::HashMap;

use fastrand::Rng;
use firth_analysis::{Analyses, Cfg, Dependence, Dependences, Loops};
use firth_interpreter::{Interpreter, Library, Options, Value};
use firth_irgraph::{
    Access, Align, Builder, Mode, Node, Op, Program, Relation, Scalar, Sign, Signature, Storage, Target,
    TypeKind,
};

/// Most subscripts stay within half of this on either side of an array's middle.
const ARRAY_BYTES: u64 = 1 << 15;

/// An access, with what tells where and when it runs.
struct Site {
    access: Node,
    size: u64,
    writes: bool,
    /// A volatile load that follows it, and yields its address for the interpreter to show.
    marker: Node,
    /// The header of each loop around it, and a `Phi` that counts from zero.
    clocks: Vec<(Node, Node)>,
}

struct Generator<'a> {
    b: Builder<'a>,
    random: Rng,
    index_mode: Mode,
    arrays: [Node; 2],
    marker_slot: Node,
    counters: Vec<Node>,
    clocks: Vec<(Node, Node)>,
    sites: Vec<Site>,
}

impl Generator<'_> {
    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())]
    }

    fn sign(&mut self) -> Sign {
        self.pick(&[Sign::Signed, Sign::Signed, Sign::Signed, Sign::Unsigned])
    }

    /// A loop with its test at the bottom. A counter of 8 bits may wrap on the way.
    fn nest(&mut self) {
        let mode = self.pick(&[Mode::I8, Mode::I32, Mode::I32, self.index_mode]);
        let first = if mode == Mode::I8 { self.pick(&[0, 1, -2, 124, -127]) } else { self.random.i64(8..12) };
        let mut start = self.b.int(mode, first);
        if let Some(&outer) = self.counters.last().filter(|_| self.random.u8(..6) == 0) {
            start = self.b.resize(outer, mode, Sign::Signed);
        }
        let step = self.pick(&[1, 1, 1, -1, 2]);
        let step_node = self.b.int(mode, step);
        let mut iterations = self.b.int(mode, self.random.i64(1..6));
        if self.random.u8(..4) == 0 {
            iterations = self.b.parameter(0);
            iterations = self.b.resize(iterations, mode, Sign::Signed);
        }
        let travel = self.b.mul(iterations, step_node);
        let limit = self.b.add(start, travel);

        let (counter, clock) = (self.b.variable(mode), self.b.variable(Mode::I32));
        let (header, exit) = (self.b.new_block(), self.b.new_block());
        let (zero, one) = (self.b.int(Mode::I32, 0), self.b.int(Mode::I32, 1));
        self.b.set_value(counter, start);
        self.b.set_value(clock, zero);
        self.b.jump(header);
        self.b.switch_to(header);
        let (value, time) = (self.b.get_value(counter), self.b.get_value(clock));
        self.counters.push(value);
        self.clocks.push((header, time));
        for _ in 0..self.random.u8(1..4) {
            match self.random.u8(..6) {
                0 | 1 if self.counters.len() < 3 => self.nest(),
                2 => self.conditional_access(),
                _ => self.access(),
            }
        }
        self.counters.pop();
        self.clocks.pop();
        let (next, later) = (self.b.add(value, step_node), self.b.add(time, one));
        self.b.set_value(counter, next);
        self.b.set_value(clock, later);
        let ordered = if step > 0 { Relation::SLT } else { Relation::SGT };
        let relation =
            if mode == Mode::I8 { Relation::NE } else { self.pick(&[ordered, ordered, Relation::NE]) };
        let goes_on = self.b.compare(relation, next, limit);
        self.b.branch(goes_on, header, exit);
        self.b.mature(header);
        self.b.mature(exit);
        self.b.switch_to(exit);
    }

    fn conditional_access(&mut self) {
        let (_, time) = self.clocks[self.random.usize(..self.clocks.len())];
        let skipped = self.b.int(Mode::I32, self.random.i64(0..3));
        let runs = self.b.compare(Relation::NE, time, skipped);
        let (then, join) = (self.b.new_block(), self.b.new_block());
        self.b.branch(runs, then, join);
        self.b.mature(then);
        self.b.switch_to(then);
        self.access();
        self.b.jump(join);
        self.b.mature(join);
        self.b.switch_to(join);
    }

    fn access(&mut self) {
        let mut address = self.pick(&[self.arrays[0], self.arrays[0], self.arrays[1]]);
        let mut parts = self.counters.clone();
        if self.random.u8(..4) == 0 {
            parts.push(self.b.parameter(0));
        }
        for part in parts {
            let mode = self.b.mode(part);
            let addend = self.b.int(mode, self.random.i64(-2..3));
            let narrow = self.b.add(part, addend);
            let sign = self.sign();
            let index = self.b.resize(narrow, self.index_mode, sign);
            let stride = self.pick(&[0, 1, 4, 4, 4, 4, -4, 8, 20]);
            let stride = self.b.int(self.index_mode, stride);
            let offset = self.b.mul(index, stride);
            address = self.b.offset(address, offset);
        }
        let (mode, size) = self.pick(&[(Mode::I8, 1), (Mode::I32, 4), (Mode::I32, 4), (Mode::I64, 8)]);
        let (mut how, writes) = (Access::new(mode, Align::BYTE), self.random.bool());
        let access = if writes {
            let zero = self.b.int(mode, 0);
            self.b.store(how, address, zero)
        } else {
            self.b.load(how, address)
        };
        let access = self.b.skip_proj(access);

        how = Access::new(self.index_mode, Align::BYTE);
        how.volatile = true;
        let number = self.b.floating(Op::PtrToInt, self.index_mode, &[address]);
        self.b.store(how, self.marker_slot, number);
        let marker = self.b.load(how, self.marker_slot);
        self.b.store(how, self.marker_slot, marker);
        self.sites.push(Site { access, size, writes, marker, clocks: self.clocks.clone() });
    }
}

/// A function with two nests, one after the other.
fn generate(seed: u64) -> (Program, Vec<Site>) {
    let target = if seed.is_multiple_of(2) { Target::Arm32 } else { Target::X86_64 };
    let mut program = Program::new(target);
    let (int, byte) = (program.types().int(32), program.types().int(8));
    let array = program.types().intern(TypeKind::Array(byte, ARRAY_BYTES)).unwrap();
    let function = program.add_function("nests", Signature::new([int], None));
    let mut b = Builder::new(&program, function);
    let index_mode = Mode::Int(program.data_layout().pointer_bits);
    let middle = b.int(index_mode, ARRAY_BYTES as i64 / 2);
    let [first, second, marker_slot] = [(); 3].map(|()| b.slot(Storage::stack(array, Align::BYTE)));
    let arrays = [first, second].map(|slot| b.offset(slot, middle));
    let (counters, clocks, sites) = Default::default();
    let random = Rng::with_seed(seed);
    let mut generator = Generator { b, random, index_mode, arrays, marker_slot, counters, clocks, sites };
    generator.nest();
    generator.nest();
    generator.b.ret(None);
    let (graph, sites) = (generator.b.finish(), generator.sites);
    program.set_graph(graph);
    (program, sites)
}

/// One execution of a site.
struct Touch {
    site: usize,
    address: u64,
    iterations: Vec<i64>,
}

fn trace(program: &Program, sites: &[Site], argument: i64) -> Vec<Touch> {
    let (library, touches) = (Library::empty(), RefCell::new(Vec::new()));
    let mut interpreter = Interpreter::new(program, &library, Options::default()).unwrap();
    interpreter.observe(|probe| {
        if let Some(site) = sites.iter().position(|site| site.marker == probe.node()) {
            let read = |&(_, clock): &(Node, Node)| probe.value_of(clock).unwrap().to_u64().unwrap() as i64;
            let iterations = sites[site].clocks.iter().map(read).collect();
            touches.borrow_mut().push(Touch { site, address: probe.value().to_u64().unwrap(), iterations });
        }
    });
    let argument = Value::from(Scalar::int(Mode::I32, argument));
    // A negative subscript that is extended without its sign leaves the array. Such a run shows nothing.
    let is_defined = interpreter.run(program.find("nests").unwrap(), &[argument]).is_ok();
    drop(interpreter);
    if is_defined { touches.into_inner() } else { Vec::new() }
}

#[test]
fn every_conflict_that_the_interpreter_sees_has_a_dependence_with_its_distances() {
    let (mut conflicts, mut exact, mut between_loops) = (0, 0, 0);
    for seed in 0..300 {
        let (program, sites) = generate(seed);
        let (graph, analyses) = (program.graphs().iter().next().unwrap(), Analyses::default());
        let (cfg, loops) = (analyses.get::<Cfg>(&program, graph), analyses.get::<Loops>(&program, graph));
        let dependences = analyses.get::<Dependences>(&program, graph);
        let id = |(header, _): (Node, Node)| loops.headed_by(cfg.id(header).unwrap()).unwrap();
        let mut answers = HashMap::<_, Vec<Dependence>>::new();

        let touches = trace(&program, &sites, 1 + seed as i64 % 5);
        for (position, sink) in touches.iter().enumerate() {
            for source in &touches[..position] {
                let (from, to) = (&sites[source.site], &sites[sink.site]);
                let overlap =
                    source.address < sink.address + to.size && sink.address < source.address + from.size;
                if !overlap || !(from.writes || to.writes) {
                    continue;
                }
                let common =
                    from.clocks.iter().zip(&to.clocks).take_while(|(one, other)| one == other).count();
                let distances: Vec<i64> =
                    sink.iterations.iter().zip(&source.iterations).map(|(a, b)| a - b).collect();
                // Each loop that both are in the same execution of must know, and so must two loops side by side.
                for level in (0..distances.len()).take(common + 1) {
                    let (earlier, later) = (id(from.clocks[level]), id(to.clocks[level]));
                    let found = answers.entry((earlier, later)).or_insert_with(|| match earlier == later {
                        true => dependences.within(&program, graph, earlier),
                        false => dependences.between(&program, graph, earlier, later),
                    });
                    let actual = &distances[level..common.max(level + 1)];
                    let covering = found.iter().find(|dependence| {
                        (dependence.source, dependence.sink) == (from.access, to.access)
                            && dependence.distances.len() == actual.len()
                            && dependence.distances.iter().zip(actual).all(|(bound, &it)| bound.contains(it))
                    });
                    let covering = covering.unwrap_or_else(|| {
                        panic!(
                            "seed {seed}: {:?} to {:?} at {actual:?}\n{}",
                            from.access,
                            to.access,
                            program.to_text()
                        )
                    });
                    conflicts += 1;
                    between_loops += u32::from(earlier != later);
                    let is_exact = covering.distances.iter().all(|distance| distance.as_const().is_some());
                    exact += u32::from(is_exact && covering.carrier().is_some());
                    if distances[level] != 0 {
                        break;
                    }
                }
            }
        }
    }
    assert!(conflicts > 10_000 && exact > 500 && between_loops > 500, "{conflicts} {exact} {between_loops}");
}

/// `for (i = 0; i < 4; i++) if (i != 1 && i != 3) a[i << 31] = 0;` stores to one place twice.
#[test]
fn an_address_that_wraps_round_is_not_taken_to_be_new() {
    let text = "firth 1
        function @f: fn(ptr) {
        block %entry
          (memory %m0, value 0 %a: ptr) = Start
          %enter = Jmp
        block %loop <- %enter, %again
          %m1: memory = Phi %m0, %m3
          %i: i32 = Phi i32 0, %next
          %odd: i1 = Trunc %i
          (true %skip, false %run) = Cond %odd
        block %then <- %run
          %offset: i32 = Shl %i, i32 31
          %place = Offset %a, %offset
          (memory %m2) = Store(mode i8, align 1) %m1, %place, i8 0
          %onward = Jmp
        block %latch <- %skip, %onward
          %m3: memory = Phi %m1, %m2
          %next: i32 = Add %i, i32 1
          %more = Cmp(slt) %next, i32 4
          (true %again, false %leave) = Cond %more
        block %exit <- %leave
          Return %m3
        }";
    let program = Program::from_text("wrap.fir", text).unwrap();
    let (graph, analyses) = (program.graphs().iter().next().unwrap(), Analyses::default());
    let id = analyses.get::<Loops>(&program, graph).outermost()[0];
    let found = analyses.get::<Dependences>(&program, graph).within(&program, graph, id);
    assert!(found.iter().any(|dependence| dependence.distances[0].contains(2)));
}

//! Runs a graph of scalars that makes no calls, on a small memory.

use std::collections::HashMap;

use firth_irgraph::{Graph, Mode, Node, Op, Output, Scalar, evaluate};

/// `None` stands for unspecified bits, and for what is no data.
type Value = Option<Scalar>;

/// Where `Slot`s begin. Tests keep their own data below.
const FRAME: usize = 512;

pub struct Machine<'a> {
    graph: &'a Graph,
    arguments: &'a [Scalar],
    pub memory: Vec<u8>,
    pub address_bits: u16,
    /// The number of blocks entered.
    pub steps: usize,
    pinned: HashMap<Node, Value>,
    /// What has been evaluated since the current block was entered.
    fresh: HashMap<Node, Value>,
    block: Node,
}

pub fn address(at: u64) -> Scalar {
    Scalar::from_bits(Mode::Ptr, at)
}

/// Memory in which neighbouring bytes differ.
pub fn pattern() -> Vec<u8> {
    (0..2 * FRAME).map(|at| (at * 73 + 41) as u8).collect()
}

impl<'a> Machine<'a> {
    pub fn new(graph: &'a Graph, arguments: &'a [Scalar]) -> Self {
        let (pinned, fresh) = Default::default();
        Self {
            graph,
            arguments,
            memory: pattern(),
            address_bits: 32,
            steps: 0,
            pinned,
            fresh,
            block: graph.start_block(),
        }
    }

    pub fn run(&mut self) -> Value {
        let graph = self.graph;
        loop {
            self.steps += 1;
            for node in graph.body(self.block).filter(|&node| !graph.opcode(node).is_floating()) {
                let value = self.value(node);
                self.pinned.insert(node, value);
            }
            let end = graph.terminator(self.block).unwrap();
            let edge = |output| graph.find_proj(end, output).unwrap();
            let edge = match graph.op(end) {
                Op::Return => return graph.inputs(end).get(1).and_then(|&result| self.value(result)),
                Op::Jmp => end,
                Op::Cond(_) if self.input(end, 0).is_one() => edge(Output::True),
                Op::Cond(_) => edge(Output::False),
                Op::Switch(table) => edge(Output::Target(table.target(&self.input(end, 0)))),
                _ if self.value(end).is_some() => edge(Output::Regular),
                _ => edge(Output::Exception),
            };
            let entry = graph.destination(edge).unwrap();
            let phis: Vec<_> = graph
                .phis(entry.user)
                .map(|phi| (phi, self.value(graph.input(phi, entry.position))))
                .collect();
            self.pinned.extend(phis);
            self.fresh.clear();
            self.block = entry.user;
        }
    }

    fn input(&mut self, node: Node, position: usize) -> Scalar {
        self.value(self.graph.input(node, position)).expect("the operand is specified")
    }

    fn number(&mut self, node: Node, position: usize) -> usize {
        self.input(node, position).to_u64().unwrap() as usize
    }

    fn value(&mut self, node: Node) -> Value {
        let graph = self.graph;
        let is_earlier = graph.block(node) != Some(self.block) || *graph.op(node) == Op::Phi;
        if !graph.opcode(node).is_floating() && is_earlier {
            return self.pinned[&node].clone();
        }
        if !self.fresh.contains_key(&node) {
            let value = self.compute(node);
            self.fresh.insert(node, value);
        }
        self.fresh[&node].clone()
    }

    fn compute(&mut self, node: Node) -> Value {
        let (graph, op) = (self.graph, self.graph.op(node));
        let inputs: Vec<Value> = graph.inputs(node).iter().map(|&input| self.value(input)).collect();
        let known = |values: &'_ [Value]| values.iter().cloned().collect::<Option<Vec<Scalar>>>();
        let apply = |mode, values| evaluate(op, mode, &known(values)?.iter().collect::<Vec<_>>());
        match op {
            Op::Proj(Output::Value(index)) if graph.input(node, 0) == graph.start() => {
                Some(self.arguments[*index as usize].clone())
            }
            Op::Proj(_) => inputs[0].clone(),
            Op::Start | Op::Cond(_) | Op::Switch(_) => None,
            Op::Slot(_) => Some(address(FRAME as u64)),
            Op::Mux => inputs[if inputs[0].as_ref()?.is_one() { 1 } else { 2 }].clone(),
            Op::Div(_) | Op::Mod(_) => apply(graph.mode(graph.input(node, 1)), &inputs[1..]),
            Op::Load(access) | Op::Store(access) => {
                let at = Some(self.number(node, 1)).filter(|&at| at != 0)?;
                assert_eq!(at as u64 % access.align.bytes(), 0, "the access claims too much alignment");
                let size = usize::from(access.mode.bits().unwrap_or(self.address_bits).div_ceil(8));
                let bytes = &mut self.memory[at..at + size];
                if let Some(value) = inputs.get(2) {
                    bytes.copy_from_slice(&value.as_ref().unwrap().to_le_bytes(bytes.len()));
                }
                Some(Scalar::from_le_bytes(access.mode, bytes))
            }
            Op::CopyMemory(_) | Op::FillMemory(_) => {
                let [to, from, count] = [1, 2, 3].map(|position| self.number(node, position));
                match op {
                    Op::CopyMemory(_) => self.memory.copy_within(from..from + count, to),
                    _ => self.memory[to..to + count].fill(from as u8),
                }
                None
            }
            _ => {
                assert!(op.opcode().is_floating(), "{op:?} cannot be run");
                apply(graph.mode(node), &inputs)
            }
        }
    }
}

pub fn run(graph: &Graph, arguments: &[Scalar]) -> Value {
    Machine::new(graph, arguments).run()
}

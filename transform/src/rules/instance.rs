//! Tests a rule: builds its pattern as a function, with special values as constants, and compares what the
//! function gives before and after a rewrite.

use std::fmt::Write;

use firth_irgraph::{
    Builder, Graph, Mode, Node, NodeMap, Op, Opcode, Output, Program, Relation, Scalar, Signature, Target,
    evaluate,
};
use firth_rules::{Sort, Term, Widths};

use super::interpret::Interpreted;
use super::meaning::{self, LEAST_NORMAL_HALF};
use super::pattern::{self, Variables, operands_of};

/// How a counterexample ends in which the result is undefined.
pub(super) const RESULT_FAULTS: &str = "a division in the result faults";

/// A seeded source of values that are likely to matter.
pub(super) struct Specials(pub u64);

impl Specials {
    /// SplitMix64.
    fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ mixed >> 31
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[(self.next() % choices.len() as u64) as usize]
    }

    fn value(&mut self, mode: Mode) -> Scalar {
        let (bits, random) = (mode.bits().unwrap_or(32), self.next());
        let position = (self.next() % u64::from(bits)) as u16;
        match mode {
            _ if mode.is_float() => return self.float(mode, random),
            Mode::Ptr => return Scalar::from_bits(mode, self.pick(&[0, 4, 0xffff_fffc, random >> 32])),
            _ => {}
        }
        let value = match self.next() % 8 {
            0 => return Scalar::int(mode, random as i64),
            1 | 2 => return Scalar::int(mode, position.into()),
            3 => Scalar::int(mode, self.pick(&[0, 1, 2, 3])),
            4 => Scalar::bit(mode, position),
            5 => Scalar::low_mask(mode, position),
            6 => Scalar::low_mask(mode, bits - 1),
            _ => Scalar::zero(mode),
        };
        evaluate(&Op::Not, mode, &[&value]).filter(|_| random.is_multiple_of(3)).unwrap_or(value)
    }

    fn float(&mut self, mode: Mode, random: u64) -> Scalar {
        // The least subnormal and normal numbers, the greatest, and the one after 1. Wider modes get a double's.
        let limits = match mode {
            Mode::F16 => [LEAST_NORMAL_HALF / 1024.0, LEAST_NORMAL_HALF, 65504.0, 1.0 + 1.0 / 1024.0],
            Mode::F32 => [f32::from_bits(1), f32::MIN_POSITIVE, f32::MAX, 1.0 + f32::EPSILON].map(f64::from),
            _ => [f64::from_bits(1), f64::MIN_POSITIVE, f64::MAX, 1.0 + f64::EPSILON],
        };
        let magnitude = match self.next() % 4 {
            0 => return arbitrary_float(mode, random),
            1 => self.pick(&limits),
            _ => self.pick(&[0.0, 0.1, 0.5, 1.0, 2.0, 3.0, 1024.0, f64::INFINITY, f64::NAN]),
        };
        let value = if random.is_multiple_of(2) { magnitude } else { -magnitude };
        meaning::rounded(&value.into(), mode).expect("a float can be converted")
    }
}

impl Variables for Specials {
    fn relation(&mut self, term: &Term) -> Relation {
        self.pick(meaning::relations(term.sort))
    }

    fn node(&mut self, graph: &mut Graph, term: &Term, mode: Mode) -> Node {
        if term.is_constant { graph.constant(self.value(mode)) } else { variable(graph, mode, self) }
    }
}

/// A float with all its digits in use.
fn arbitrary_float(mode: Mode, random: u64) -> Scalar {
    if !matches!(mode, Mode::F80 | Mode::F128) {
        return Scalar::from_bits(mode, random);
    }
    // Not every pattern of 80 bits is a number, so this is a third of some double.
    let [dividend, three] = [f64::from_bits(random), 3.0]
        .map(|double| meaning::rounded(&double.into(), mode).expect("a float can be converted"));
    evaluate(&Op::FDiv, mode, &[&dividend, &three]).unwrap_or(dividend)
}

/// Some target on which to try a rule. If that has addresses, the target's are as wide.
fn target_for(widths: &Widths, specials: &mut Specials) -> Target {
    let mut targets = Target::ALL.to_vec();
    if let address_bits @ 1.. = widths.of(Sort::Index) {
        targets.retain(|target| target.data_layout().pointer_bits == address_bits);
    }
    specials.pick(&targets)
}

/// A function that returns a rule's pattern. An `Unknown` stands for each variable that is not a constant.
pub(super) struct Instance {
    pub graph: Graph,
    pub target: Target,
    /// The graph before anybody edits it.
    original: Graph,
    variables: Vec<(String, Node)>,
    unknowns: Vec<Node>,
}

/// The value that a function returns.
pub(super) fn returned(graph: &Graph) -> Node {
    let [exit] = graph.operands(graph.end_block());
    let [_memory, result] = graph.operands(exit);
    result
}

impl Instance {
    pub fn new(entry: &Interpreted, widths: &Widths, specials: &mut Specials) -> Self {
        let rule = &entry.rule;
        let target = target_for(widths, specials);
        let mut program = Program::new(target);
        let function = program.add_function("instance", Signature::default());
        let mut builder = Builder::new(&program, function);
        builder.set_folding(false);
        let nodes = pattern::build(&mut builder, entry, widths, specials);
        builder.ret(Some(nodes[rule.root]));
        let mut graph = builder.finish();
        graph.set_folding(true);
        let unknowns = graph.nodes().filter(|&node| *graph.op(node) == Op::Unknown).collect();
        let values = rule.named_terms().filter(|&(_, id)| !rule.terms[id].sort.is_relation());
        let variables = values.map(|(name, id)| (name.to_owned(), nodes[id])).collect();
        Self { original: graph.clone(), graph, target, variables, unknowns }
    }

    /// Looks for values on which the function no longer gives what it did, and describes the first.
    pub fn counterexample(&self, tries: usize, specials: &mut Specials) -> Option<String> {
        (0..tries).find_map(|_| {
            let mut given = NodeMap::new(&self.original);
            for &node in &self.unknowns {
                given[node] = Some(specials.value(self.original.mode(node)));
            }
            let before = outcome(&self.original, returned(&self.original), &given)?;
            if faults(&self.original, &given) {
                return None;
            }
            let after = outcome(&self.graph, returned(&self.graph), &given);
            let result_faults = faults(&self.graph, &given);
            if !result_faults && after.as_ref().is_some_and(|after| after.refines(&before)) {
                return None;
            }
            let mut text = String::new();
            for (name, node) in &self.variables {
                let _ = write!(text, "{name} = {:?}, ", outcome(&self.original, *node, &given)?.value);
            }
            if result_faults {
                return Some(format!("{text}the pattern gives {before}, but {RESULT_FAULTS}"));
            }
            let after = after.map_or("unspecified bits".into(), |after| after.to_string());
            Some(format!("{text}the pattern gives {before}, but the result gives {after}"))
        })
    }
}

/// A value that is not constant, but of which some bits may be known.
fn variable(graph: &mut Graph, mode: Mode, specials: &mut Specials) -> Node {
    let unknown = graph.unknown(mode);
    let Mode::Int(bits) = mode else { return unknown };
    let (op, constant) = match specials.next() % 8 {
        0 => (Op::And, specials.value(mode)),
        1 => (Op::Or, specials.value(mode)),
        2 => (Op::Shl, Scalar::from_bits(mode, specials.next() % u64::from(bits))),
        3 => (Op::LShr, Scalar::from_bits(mode, specials.next() % u64::from(bits))),
        _ => return unknown,
    };
    let constant = graph.constant(constant);
    let value = graph.binary(op, unknown, constant);
    if specials.next().is_multiple_of(4) { graph.unary(Op::Not, value) } else { value }
}

#[derive(Clone)]
struct Outcome {
    value: Scalar,
    /// Arithmetic made it, so its sign and payload are unspecified.
    is_any_nan: bool,
}

impl Outcome {
    fn refines(&self, before: &Self) -> bool {
        if before.is_any_nan { is_nan(&self.value) } else { !self.is_any_nan && self.value == before.value }
    }
}

impl std::fmt::Display for Outcome {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        if self.is_any_nan { f.write_str("any NaN") } else { write!(f, "{:?}", self.value) }
    }
}

fn is_nan(value: &Scalar) -> bool {
    let double = if value.mode().is_float() { meaning::rounded(value, Mode::F64) } else { None };
    double.and_then(|double| double.to_f64()).is_some_and(f64::is_nan)
}

/// The value of an expression, unless a part of it is unspecified or undefined.
fn outcome(graph: &Graph, node: Node, given: &NodeMap<Option<Scalar>>) -> Option<Outcome> {
    if let Some(value) = given[node].clone() {
        return Some(Outcome { value, is_any_nan: false });
    }
    let operands: Vec<_> =
        operands_of(graph, node).iter().map(|&input| outcome(graph, input, given)).collect();
    apply(graph.op(graph.skip_proj(node)), graph.mode(node), &operands)
}

fn apply(op: &Op, mode: Mode, operands: &[Option<Outcome>]) -> Option<Outcome> {
    match (op, operands) {
        (Op::Custom(operation), _) => return operation.derive(operands, apply),
        // Only the condition and the chosen operand need be specified.
        (Op::Mux, [condition, if_true, if_false]) => {
            return if condition.as_ref()?.value.is_zero() { if_false } else { if_true }.clone();
        }
        _ => {}
    }
    let values: Vec<&Scalar> =
        operands.iter().map(|operand| Some(&operand.as_ref()?.value)).collect::<Option<_>>()?;
    let value = evaluate(op, mode, &values)?;
    let is_any_nan = match op {
        Op::Const(_) | Op::Bitcast => false,
        Op::FNeg | Op::FAbs => operands[0].as_ref()?.is_any_nan,
        _ => is_nan(&value),
    };
    Some(Outcome { value, is_any_nan })
}

/// Whether a division in the graph has no value. It is executed even if a `Mux` does not choose it.
fn faults(graph: &Graph, given: &NodeMap<Option<Scalar>>) -> bool {
    let divisions = graph.nodes_of([Opcode::Div, Opcode::Mod]);
    let mut values = divisions.filter_map(|division| graph.find_proj(division, Output::Value(0)));
    values.any(|value| outcome(graph, value, given).is_none())
}

//! The meaning of an operation: a small graph of built-in operations, kept as a list in postorder.
//!
//! The list depends only on the shape of the graph. So a meaning that is stored and read again is equal to itself.

use rustc_hash::{FxHashMap, FxHashSet};

use super::CustomOp;
use crate::{Domain, Entity, Expect, Graph, Mode, Node, Op, Output};

/// Folding and the interpreter go through the whole meaning at each node, so it must stay small.
const MAX_STEPS: usize = 256;

/// One node of a meaning.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Step {
    pub op: Op,
    pub mode: Mode,
    /// Positions among the values: first the operands, and then the earlier steps.
    pub inputs: Vec<usize>,
}

/// The steps of what `build` makes of the operands, with users' operations expanded.
pub(super) fn record(
    operands: &[Mode],
    build: impl FnOnce(&mut Graph, &[Node]) -> Node,
) -> Result<Vec<Step>, String> {
    if !(1..=CustomOp::MAX_OPERANDS).contains(&operands.len()) {
        return Err(format!("an operation has 1 to {} operands", CustomOp::MAX_OPERANDS));
    }
    operands.iter().try_for_each(|&mode| check_mode(mode))?;
    let (mut graph, parameters) = empty_graph(operands);
    let result = build(&mut graph, &parameters);
    let nested_steps = steps_of(&graph, &parameters, result)?;

    let (mut graph, parameters) = empty_graph(operands);
    let result = replay(&nested_steps, &mut graph, &parameters);
    steps_of(&graph, &parameters, result)
}

fn empty_graph(operands: &[Mode]) -> (Graph, Vec<Node>) {
    let mut graph = Graph::new(Entity::default());
    let start = graph.start();
    let parameters = (0..).zip(operands).map(|(index, &mode)| graph.proj(start, Output::Value(index), mode));
    let parameters = parameters.collect();
    (graph, parameters)
}

/// Builds checked steps in a graph just as they are, but for users' operations, which are expanded.
pub(crate) fn replay(steps: &[Step], graph: &mut Graph, operands: &[Node]) -> Node {
    graph.set_folding(false);
    let mut values = operands.to_vec();
    for step in steps {
        let inputs: Vec<Node> = step.inputs.iter().map(|&input| values[input]).collect();
        values.push(match &step.op {
            Op::Custom(inner) => graph.expand(inner, &inputs),
            op => graph.floating(op.clone(), step.mode, &inputs),
        });
    }
    *values.last().expect("an operation has an operand")
}

fn steps_of(graph: &Graph, parameters: &[Node], result: Node) -> Result<Vec<Step>, String> {
    let mut positions: FxHashMap<Node, usize> = parameters.iter().copied().zip(0..).collect();
    let (mut steps, mut entered) = (Vec::new(), FxHashSet::default());
    let mut pending = vec![(result, false)];
    while let Some((node, inputs_are_done)) = pending.pop() {
        if inputs_are_done {
            let (op, mode, inputs) = (graph.op(node), graph.mode(node), graph.inputs(node));
            let input_modes: Vec<Mode> = inputs.iter().map(|&input| graph.mode(input)).collect();
            check_modes(op, mode, &input_modes)?;
            let inputs = inputs.iter().map(|input| positions[input]).collect();
            positions.insert(node, parameters.len() + steps.len());
            steps.push(Step { op: op.clone(), mode, inputs });
        } else if !positions.contains_key(&node) {
            check_purity(graph.op(graph.skip_proj(node)))?;
            if !entered.insert(node) {
                return Err(format!("its meaning is recursive: a {} depends on itself", graph.opcode(node)));
            }
            if entered.len() > MAX_STEPS {
                return Err(format!("its meaning has more than {MAX_STEPS} nodes"));
            }
            pending.push((node, true));
            pending.extend(graph.inputs(node).iter().rev().map(|&input| (input, false)));
        }
    }
    if steps.is_empty() {
        return Err("its meaning computes nothing".into());
    }
    Ok(steps)
}

/// Refuses an operation whose result is not a function of its inputs alone.
pub(crate) fn check_purity(op: &Op) -> Result<(), String> {
    let opcode = op.opcode();
    let reason = match op {
        _ if !opcode.is_floating() => "is pinned to a block",
        Op::Unknown | Op::Freeze | Op::IsConstant | Op::ObjectSize(_) => "may give another value each time",
        Op::SymConst(_) | Op::FrameAddress | Op::ReturnAddress | Op::NoMem => "depends on the program",
        _ => return Ok(()),
    };
    Err(format!("its meaning is not pure: {opcode} {reason}"))
}

fn check_mode(mode: Mode) -> Result<(), String> {
    if matches!(mode, Mode::Int(1..=Mode::MAX_BITS)) || mode.is_float() {
        return Ok(());
    }
    Err(format!("an operation and its meaning have only integers and floats, not {mode}"))
}

/// Refuses a step that the verifier would. That cannot be asked: a meaning is folded before any graph is verified.
pub(crate) fn check_modes(op: &Op, mode: Mode, inputs: &[Mode]) -> Result<(), String> {
    inputs.iter().chain([&mode]).try_for_each(|&mode| check_mode(mode))?;
    if has_declared_shape(op, mode, inputs) && fits_attribute(op, mode, inputs) {
        return Ok(());
    }
    let inputs: Vec<String> = inputs.iter().map(Mode::to_string).collect();
    Err(format!("in its meaning, this {} cannot take ({}) and yield {mode}", op.opcode(), inputs.join(", ")))
}

fn has_declared_shape(op: &Op, mode: Mode, inputs: &[Mode]) -> bool {
    let shape = op.opcode().shape();
    let accepts = |expect: Expect, given: Mode, previous: Option<&Mode>| match expect {
        Expect::Int => given.is_int(),
        Expect::Float => given.is_float(),
        Expect::Bool => given == Mode::I1,
        Expect::Scalar | Expect::Data => true,
        Expect::Own => given == mode,
        Expect::Previous => Some(&given) == previous,
        _ => false,
    };
    let is_accepted = |position: usize| {
        let declared = shape.inputs.get(position).or(shape.rest.as_ref());
        declared.is_some_and(|input| accepts(input.expect, inputs[position], inputs[..position].last()))
    };
    accepts(shape.mode, mode, None)
        && inputs.len() >= shape.inputs.len()
        && (0..inputs.len()).all(is_accepted)
}

/// What the table of operations leaves to their descriptions.
fn fits_attribute(op: &Op, mode: Mode, inputs: &[Mode]) -> bool {
    let first = inputs.first().copied().unwrap_or(mode);
    let [from, to] = [first, mode].map(|mode| mode.bits().unwrap_or(0));
    match op {
        Op::Const(value) => value.mode() == mode,
        Op::Custom(inner) => inner.operands() == inputs && inner.mode() == mode,
        Op::Math(function) => inputs.len() == function.arity(),
        Op::Cmp(relation) => (relation.domain() == Domain::Float) == first.is_float(),
        Op::ByteSwap => to.is_multiple_of(8),
        Op::Trunc => to < from,
        Op::ZExt | Op::SExt => to > from,
        Op::FConv => to != from,
        Op::Bitcast => to == from,
        Op::Concat => to == 2 * from,
        Op::High => 2 * to == from,
        _ => true,
    }
}

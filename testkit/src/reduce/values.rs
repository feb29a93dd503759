//! What can stand in for a value.

use firth_irgraph::{Declarations, Graph, Mode, Node, Op, Output, Scalar};

/// How many operands, near and far, are tried in the place of one node.
const OPERANDS: usize = 6;
/// How many nodes the search for them may visit.
const SEARCH: usize = 32;

#[derive(Clone)]
pub(super) enum Value {
    /// `Unknown`, for a vector or an aggregate.
    Zero,
    Constant(Scalar),
    Parameter(u32, Mode),
    Node(Node),
}

impl Value {
    pub fn exists(&self, graph: &Graph) -> bool {
        !matches!(*self, Self::Node(node) if !graph.contains(node))
    }

    /// A node of this mode. Integers of another width are resized, and what else does not fit becomes zero.
    pub fn make(&self, graph: &mut Graph, mode: Mode) -> Node {
        let node = match *self {
            Self::Zero if mode.is_scalar() => graph.constant(Scalar::zero(mode)),
            Self::Zero => graph.unknown(mode),
            Self::Constant(ref value) => graph.constant(value.clone()),
            Self::Parameter(index, mode) => graph.proj(graph.start(), Output::Value(index), mode),
            Self::Node(node) => node,
        };
        match (graph.mode(node), mode) {
            (found, wanted) if found == wanted => node,
            (Mode::Int(found), Mode::Int(wanted)) => {
                graph.new_node(if found < wanted { Op::SExt } else { Op::Trunc }, mode, None, &[node])
            }
            _ => Self::Zero.make(graph, mode),
        }
    }
}

/// 0 for zero, 1 for one, and 2 for any other value.
pub(super) fn detail(value: &Scalar) -> usize {
    match value {
        _ if value.is_zero() => 0,
        _ if Some(value) == one(value.mode()).as_ref() => 1,
        _ => 2,
    }
}

fn one(mode: Mode) -> Option<Scalar> {
    match mode {
        Mode::Int(_) => Some(Scalar::int(mode, 1)),
        _ if mode.is_float() => Some(Scalar::float(mode, 1.0)),
        _ => None,
    }
}

pub(super) fn constants(mode: Mode) -> impl Iterator<Item = Value> {
    let minus_one = matches!(mode, Mode::Int(2..)).then(|| Scalar::int(mode, -1));
    [Value::Zero].into_iter().chain(one(mode).into_iter().chain(minus_one).map(Value::Constant))
}

/// The value of an operation on constants.
pub(super) fn folded(graph: &Graph, node: Node) -> Option<Value> {
    let operands: Option<Vec<_>> = graph.inputs(node).iter().map(|&input| graph.as_const(input)).collect();
    let operands = operands.filter(|operands| !operands.is_empty() && graph.opcode(node).is_floating())?;
    firth_irgraph::evaluate(graph.op(node), graph.mode(node), &operands).map(Value::Constant)
}

/// The first parameters that have this mode, or else can be resized to it.
pub(super) fn parameters(declarations: &Declarations, graph: &Graph, mode: Mode) -> Vec<Value> {
    let all = (0..).zip(&declarations.signature(graph.function()).parameters);
    let all = all.filter_map(|(index, parameter)| Some((index, declarations.types().mode(parameter.ty)?)));
    let exact = all.clone().filter(|&(_, found)| found == mode);
    let resized = all.filter(|&(_, found)| found != mode && found.is_int() && mode.is_int());
    exact.chain(resized).take(OPERANDS).map(|(index, mode)| Value::Parameter(index, mode)).collect()
}

/// The nearest nodes of a wanted mode that this one is computed from. The search also follows memory, and so
/// finds what was stored before a load. It stops at other `Phi`s, whose inputs are not available below them.
pub(super) fn operands(graph: &Graph, node: Node, is_wanted: impl Fn(Mode) -> bool) -> Vec<Node> {
    let (mut found, mut next) = (vec![node], 0);
    while let Some(&user) = found.get(next) {
        if user == node || *graph.op(user) != Op::Phi {
            for &input in graph.inputs(user).iter().take(SEARCH) {
                if found.len() < SEARCH && !found.contains(&input) {
                    found.push(input);
                }
            }
        }
        next += 1;
    }
    found.into_iter().skip(1).filter(|&operand| is_wanted(graph.mode(operand))).take(OPERANDS).collect()
}

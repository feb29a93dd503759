//! Calls that need not be made: those of C library functions that a few operations can stand for, and those that
//! repeat a call of a function that writes nothing.

use firth_analysis::Effects;
use firth_irgraph::{
    Access, Align, BulkAccess, Declarations, Graph, Linkage, MemoryEffect, Mode, Node, Op, Output, Sign,
};
use smallvec::SmallVec;

use crate::toolkit::constant_memory::ConstantMemory;
use crate::{GraphPass, PassContext, PassError};

/// How many operations before a call are looked at for an equal one.
const BUDGET: usize = 32;

/// The pass `simplify-calls`.
pub(crate) struct SimplifyCalls;

impl GraphPass for SimplifyCalls {
    fn name(&self) -> &str {
        "simplify-calls"
    }

    fn description(&self) -> &str {
        "Replaces simple calls of the C library, and repeated calls that write nothing"
    }

    fn run(&self, graph: &mut Graph, context: &mut PassContext) -> Result<bool, PassError> {
        let (before, declarations) = (graph.stamp(), context.declarations());
        let calls: Vec<Node> = graph.nodes().filter(|&node| graph.direct_callee(node).is_some()).collect();
        for call in calls {
            let plan =
                library_plan(declarations, graph, call).or_else(|| repetition(declarations, graph, call));
            if let Some(plan) = plan.filter(|_| !graph.has_exception_edge(call) && context.permit("calls")) {
                plan.apply(graph, call, declarations.data_layout().index_mode());
            }
        }
        Ok(graph.stamp() != before)
    }
}

/// What takes the place of a call.
enum Plan {
    Number(u64),
    /// The result of this earlier call.
    SameAs(Node),
    /// A copy from the second argument to the first, of so many bytes or else as many as the third says.
    Copy {
        may_overlap: bool,
        size: Option<u64>,
    },
    Fill,
    /// Whether the first two arguments point to different bytes, loaded in pieces of these sizes.
    Differ(&'static [u16]),
}

fn library_plan(declarations: &Declarations, graph: &Graph, call: Node) -> Option<Plan> {
    use Mode::{Int, Ptr};
    let (Op::Call(site), callee) = (graph.op(call), graph.direct_callee(call)?) else { return None };
    if site.rules.contains(firth_irgraph::CallRules::NO_BUILTIN)
        || declarations.entity(callee).linkage != Linkage::External
        || callee == graph.function()
    {
        return None;
    }
    let (arguments, index) = (&graph.inputs(call)[2..], declarations.data_layout().index_mode());
    let has_type = |parameters: &[Mode], result: Mode| {
        arguments.iter().map(|&argument| graph.mode(argument)).eq(parameters.iter().copied())
            && graph.find_proj(call, Output::Value(0)).is_none_or(|value| graph.mode(value) == result)
    };
    let length =
        |position: usize| ConstantMemory::at(declarations, graph, arguments[position])?.string_length();
    match declarations.name(callee).as_bytes() {
        b"strlen" if has_type(&[Ptr], index) => length(0).map(Plan::Number),
        b"strcpy" if has_type(&[Ptr, Ptr], Ptr) => {
            Some(Plan::Copy { may_overlap: false, size: Some(length(1)? + 1) })
        }
        name @ (b"memcpy" | b"memmove") if has_type(&[Ptr, Ptr, index], Ptr) => {
            Some(Plan::Copy { may_overlap: name == b"memmove", size: None })
        }
        b"memset" if has_type(&[Ptr, Int(32), index], Ptr) => Some(Plan::Fill),
        b"memcmp" | b"bcmp" if has_type(&[Ptr, Ptr, index], Int(32)) => {
            comparison_plan(graph, call, arguments[2])
        }
        _ => None,
    }
}

/// The plan for a `memcmp` of a few bytes, if only their equality matters.
fn comparison_plan(graph: &Graph, call: Node, size: Node) -> Option<Plan> {
    // With more than two pieces, the loads take more room than the call.
    let pieces: &[u16] = match graph.as_i64(size)? {
        0 => return Some(Plan::Number(0)),
        1 => &[1],
        2 => &[2],
        3 => &[2, 1],
        4 => &[4],
        5 => &[4, 1],
        6 => &[4, 2],
        8 => &[4, 4],
        _ => return None,
    };
    let value = graph.find_proj(call, Output::Value(0))?;
    graph.users(value).all(|user| tests_for_zero(graph, user)).then_some(Plan::Differ(pieces))
}

fn tests_for_zero(graph: &Graph, node: Node) -> bool {
    matches!(graph.op(node), Op::Cmp(relation) if relation.is_equality())
        && graph.inputs(node).iter().any(|&operand| graph.as_i64(operand) == Some(0))
}

/// The search stops at a `Phi`, so what it finds dominates the call, and has come back.
fn repetition(declarations: &Declarations, graph: &Graph, call: Node) -> Option<Plan> {
    let reads = match Effects::of_call(declarations, graph, call).memory {
        MemoryEffect::None => false,
        MemoryEffect::Read => true,
        _ => return None,
    };
    let mut node = call;
    for _ in 0..BUDGET {
        node = graph.skip_proj(graph.input(node, 0));
        let writes = match graph.op(node) {
            Op::Start | Op::Phi | Op::Sync | Op::NoMem => return None,
            Op::Call(site) if site.returns_twice => return None,
            op @ Op::Call(_)
                if op == graph.op(call) && graph.inputs(node)[1..] == graph.inputs(call)[1..] =>
            {
                return (node != call && !graph.has_exception_edge(node)).then_some(Plan::SameAs(node));
            }
            Op::Call(_) => Effects::of_call(declarations, graph, node).memory == MemoryEffect::Write,
            op => op.has_effect(),
        };
        if reads && writes {
            return None;
        }
    }
    None
}

impl Plan {
    fn apply(self, graph: &mut Graph, call: Node, index_mode: Mode) {
        graph.set_current_location(graph.location(call));
        let arguments: SmallVec<[Node; 3]> = graph.inputs(call)[2..].into();
        let old = graph.find_proj(call, Output::Value(0));
        let new = match self {
            Self::Number(number) => old.map(|old| graph.int(graph.mode(old), number as i64)),
            Self::SameAs(earlier) => old.map(|old| graph.proj(earlier, Output::Value(0), graph.mode(old))),
            Self::Copy { may_overlap, size } => {
                let mut access = BulkAccess::new(Align::BYTE);
                access.may_overlap = may_overlap;
                let size = size.map_or_else(|| arguments[2], |size| graph.int(index_mode, size as i64));
                graph.insert_before(call, Op::CopyMemory(access), &[arguments[0], arguments[1], size]);
                Some(arguments[0])
            }
            Self::Fill => {
                let byte = graph.resize(arguments[1], Mode::I8, Sign::Unsigned);
                let fill = Op::FillMemory(BulkAccess::new(Align::BYTE));
                graph.insert_before(call, fill, &[arguments[0], byte, arguments[2]]);
                Some(arguments[0])
            }
            Self::Differ(pieces) => Some(difference(graph, call, pieces, index_mode)),
        };
        if let Some((old, new)) = old.zip(new) {
            graph.replace(old, new);
        }
        graph.remove_memory_operation(call);
    }
}

/// An `i32` that is zero exactly if the call's first two arguments point to equal bytes.
fn difference(graph: &mut Graph, call: Node, pieces: &[u16], index_mode: Mode) -> Node {
    let (mut all, mut offset) = (graph.int(Mode::I32, 0), 0);
    for &size in pieces {
        let (mode, distance) = (Mode::Int(8 * size), graph.int(index_mode, offset));
        let [left, right] = [2, 3].map(|position| {
            let address = graph.offset(graph.input(call, position), distance);
            let load = graph.insert_before(call, Op::Load(Access::new(mode, Align::BYTE)), &[address]);
            let value = graph.new_proj(load, Output::Value(0), mode);
            graph.resize(value, Mode::I32, Sign::Unsigned)
        });
        let bits = graph.xor(left, right);
        (all, offset) = (graph.or(all, bits), offset + i64::from(size));
    }
    all
}

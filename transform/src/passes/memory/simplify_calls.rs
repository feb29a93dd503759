//! Calls that need not be made: those of C library functions that a few operations can stand for, and those that
//! repeat a call of a function that writes nothing.
//!
//! ```text
//! strlen("abc")             =>   3
//! strcpy(p, "abc")          =>   CopyMemory p, "abc", 4
//! memcmp(p, q, 2) == 0      =>   (Load i16 p) ^ (Load i16 q) == 0
//! sqrt(x * x)               =>   Math(sqrt) x * x
//! ```
//!
//! A name is believed only where [`library_callee`] allows it, and only if the call has the types that C gives the
//! function on this target.

use firth_analysis::{CallEffects, library_callee};
use firth_irgraph::{
    Access, Align, BulkAccess, CallRules, Declarations, Graph, LibraryFunction, MemoryEffect, Mode, Node, Op,
    Opcode, Output, Sign,
};
use smallvec::SmallVec;

use super::checked_calls::Checked;
use super::square_roots;
use crate::toolkit::attributes::{has_rule, may_be_merged};
use crate::toolkit::constant_memory::ConstantMemory;
use crate::toolkit::memory::previous_operation;
use crate::{GraphPass, PassContext, PassError};

/// C's `int`, on every target.
const INT: Mode = Mode::I32;

crate::parameters! {
    /// The pass `simplify-calls`.
    pub(crate) struct SimplifyCalls {
        /// How many operations before a call are looked at for an equal one.
        max_operations: usize = 32;
    }
}

impl GraphPass for SimplifyCalls {
    fn name(&self) -> &str {
        "simplify-calls"
    }

    fn description(&self) -> &str {
        "Replaces simple calls of the C library, and repeated calls that write nothing"
    }

    fn run(&self, graph: &mut Graph, context: &mut PassContext) -> Result<bool, PassError> {
        let before = graph.stamp();
        let declarations = context.declarations();
        let effects = context.analysis::<CallEffects>(graph);
        let calls: Vec<Node> =
            graph.nodes_of([Opcode::Call]).filter(|&call| graph.direct_callee(call).is_some()).collect();
        for call in calls {
            let replacement = replacement_for_library_call(declarations, graph, call).or_else(|| {
                equal_earlier_call(declarations, graph, &effects, call, self.max_operations)
                    .map(Replacement::ResultOf)
            });
            if let Some(replacement) = replacement
                && !graph.has_exception_edge(call)
                && !has_rule(graph, call, CallRules::MUST_TAIL)
                && context.permit("calls")
            {
                replacement.apply(graph, call, declarations.data_layout().index_mode());
            }
        }
        Ok(graph.stamp() != before)
    }
}

/// What takes the place of a call.
enum Replacement {
    Number(u64),
    /// The result of this earlier call.
    ResultOf(Node),
    Copy {
        destination: Node,
        source: Node,
        size: Node,
        may_overlap: bool,
    },
    CopyString {
        destination: Node,
        source: Node,
        size: u64,
    },
    Fill {
        destination: Node,
        byte: Node,
        size: Node,
    },
    /// The square root of this operand.
    SquareRoot(Node),
    /// Whether two addresses point to different bytes, which are loaded in pieces of these sizes.
    Differ {
        addresses: [Node; 2],
        pieces: &'static [u16],
    },
}

fn replacement_for_library_call(
    declarations: &Declarations,
    graph: &Graph,
    call: Node,
) -> Option<Replacement> {
    use LibraryFunction::{Bcmp, Memcmp, Memcpy, Memmove, Memset, Sqrt, Sqrtf, Strcpy, Strlen};
    use Mode::Ptr;
    let mut name = declarations.name(library_callee(declarations, graph, call)?).as_bytes();
    let mut arguments = SmallVec::<[Node; 4]>::from_slice(graph.call_arguments(call));
    if let Some(checked) = Checked::needlessly_called(declarations, graph, call) {
        name = checked.plain.as_bytes();
        arguments.drain(checked.extra_arguments());
    }
    let function = LibraryFunction::named(name)?;
    let size_t = declarations.data_layout().index_mode();
    let has_type = |parameters: &[Mode], result: Mode| {
        arguments.iter().map(|&argument| graph.mode(argument)).eq(parameters.iter().copied())
            && graph.find_proj(call, Output::Value(0)).is_none_or(|value| graph.mode(value) == result)
    };
    match (function, &arguments[..]) {
        (Strlen, &[string]) if has_type(&[Ptr], size_t) => {
            string_length(declarations, graph, string).map(Replacement::Number)
        }
        (Strcpy, &[destination, source]) if has_type(&[Ptr, Ptr], Ptr) => {
            let size = string_length(declarations, graph, source)? + 1;
            Some(Replacement::CopyString { destination, source, size })
        }
        (Memcpy | Memmove, &[destination, source, size]) if has_type(&[Ptr, Ptr, size_t], Ptr) => {
            Some(Replacement::Copy { destination, source, size, may_overlap: function == Memmove })
        }
        (Memset, &[destination, byte, size]) if has_type(&[Ptr, INT, size_t], Ptr) => {
            Some(Replacement::Fill { destination, byte, size })
        }
        (Memcmp | Bcmp, &[left, right, size]) if has_type(&[Ptr, Ptr, size_t], INT) => {
            replacement_for_comparison(graph, call, [left, right], size)
        }
        (Sqrt | Sqrtf, &[operand]) => {
            let float = if function == Sqrt { Mode::F64 } else { Mode::F32 };
            // A call whose result is not used is there only for `errno`.
            let is_used = graph.find_proj(call, Output::Value(0)).is_some_and(|value| graph.has_users(value));
            (is_used && has_type(&[float], float)).then_some(Replacement::SquareRoot(operand))
        }
        _ => None,
    }
}

fn string_length(declarations: &Declarations, graph: &Graph, string: Node) -> Option<u64> {
    ConstantMemory::at(declarations, graph, string)?.string_length()
}

/// What replaces a `memcmp` of a few bytes, if only their equality matters.
fn replacement_for_comparison(
    graph: &Graph,
    call: Node,
    addresses: [Node; 2],
    size: Node,
) -> Option<Replacement> {
    // With more than two pieces, the loads take more room than the call.
    let pieces: &[u16] = match graph.as_i64(size)? {
        0 => return Some(Replacement::Number(0)),
        1 => &[1],
        2 => &[2],
        3 => &[2, 1],
        4 => &[4],
        5 => &[4, 1],
        6 => &[4, 2],
        8 => &[4, 4],
        _ => return None,
    };
    let result = graph.find_proj(call, Output::Value(0))?;
    graph
        .users(result)
        .all(|user| tests_for_zero(graph, user))
        .then_some(Replacement::Differ { addresses, pieces })
}

fn tests_for_zero(graph: &Graph, node: Node) -> bool {
    matches!(graph.op(node), Op::Cmp(relation) if relation.is_equality())
        && graph.inputs(node).iter().any(|&operand| graph.as_i64(operand) == Some(0))
}

/// An earlier call that is certain to have given the same result.
///
/// The search goes back along the memory chain and stops at a `Phi`, so what it finds dominates the call, and has come
/// back. If the callee reads memory, nothing between the two may write any.
fn equal_earlier_call(
    declarations: &Declarations,
    graph: &Graph,
    effects: &CallEffects,
    call: Node,
    max_operations: usize,
) -> Option<Node> {
    let effect = effects.of(declarations, graph, call).memory;
    if effect == MemoryEffect::Write || !may_be_merged(declarations, graph, call) {
        return None;
    }
    let mut node = call;
    for _ in 0..max_operations {
        node = previous_operation(graph, node);
        let writes = match graph.op(node) {
            Op::Start | Op::Phi | Op::Sync | Op::NoMem => return None,
            Op::Call(site) if site.returns_twice => return None,
            // In unreachable code, the chain may lead round to the call itself.
            Op::Call(_) if are_equal_calls(graph, node, call) => {
                return (node != call && !graph.has_exception_edge(node)).then_some(node);
            }
            Op::Call(_) => effects.of(declarations, graph, node).memory == MemoryEffect::Write,
            op => op.has_effect(),
        };
        if writes && effect == MemoryEffect::Read {
            return None;
        }
    }
    None
}

fn are_equal_calls(graph: &Graph, one: Node, other: Node) -> bool {
    graph.op(one) == graph.op(other)
        && graph.callee_address(one) == graph.callee_address(other)
        && graph.call_arguments(one) == graph.call_arguments(other)
}

impl Replacement {
    fn apply(self, graph: &mut Graph, call: Node, size_t: Mode) {
        graph.set_current_location(graph.location(call));
        let old = graph.find_proj(call, Output::Value(0));
        let mut bytewise = BulkAccess::new(Align::BYTE);
        let new = match self {
            Self::Number(number) => old.map(|old| graph.int(graph.mode(old), number as i64)),
            Self::ResultOf(earlier) => old.map(|old| graph.proj(earlier, Output::Value(0), graph.mode(old))),
            Self::Copy { destination, source, size, may_overlap } => {
                bytewise.may_overlap = may_overlap;
                graph.insert_before(call, Op::CopyMemory(bytewise), &[destination, source, size]);
                Some(destination)
            }
            Self::CopyString { destination, source, size } => {
                let size = graph.int(size_t, size as i64);
                graph.insert_before(call, Op::CopyMemory(bytewise), &[destination, source, size]);
                Some(destination)
            }
            Self::Fill { destination, byte, size } => {
                let byte = graph.resize(byte, Mode::I8, Sign::Unsigned);
                graph.insert_before(call, Op::FillMemory(bytewise), &[destination, byte, size]);
                Some(destination)
            }
            Self::SquareRoot(operand) => Some(square_roots::build(graph, call, operand)),
            Self::Differ { addresses, pieces } => {
                Some(build_difference(graph, call, addresses, pieces, size_t))
            }
        };
        if let (Some(old), Some(new)) = (old, new) {
            graph.replace(old, new);
        }
        graph.remove_memory_operation(call);
    }
}

/// An `int` that is zero exactly if the two addresses point to equal bytes. Its loads stand before the call.
fn build_difference(
    graph: &mut Graph,
    call: Node,
    addresses: [Node; 2],
    pieces: &[u16],
    size_t: Mode,
) -> Node {
    let mut difference = graph.int(INT, 0);
    let mut offset = 0;
    for &size in pieces {
        let mode = Mode::Int(8 * size);
        let distance = graph.int(size_t, offset);
        let [left, right] = addresses.map(|start| {
            let address = graph.offset(start, distance);
            let load = graph.insert_before(call, Op::Load(Access::new(mode, Align::BYTE)), &[address]);
            let value = graph.new_proj(load, Output::Value(0), mode);
            graph.resize(value, INT, Sign::Unsigned)
        });
        let differing_bits = graph.xor(left, right);
        difference = graph.or(difference, differing_bits);
        offset += i64::from(size);
    }
    difference
}

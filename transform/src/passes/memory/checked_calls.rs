//! The checking functions of `_FORTIFY_SOURCE`, and when a call of one may become a call of the plain function.
//!
//! `__memcpy_chk(to, from, length, room)` stops the program if `length` is above `room`, the size of the destination,
//! and is otherwise `memcpy`. The check cannot fail if the room is all ones, which means "unknown", or if the length
//! is visibly within it.

use firth_analysis::library_callee;
use firth_irgraph::{CallRules, Declarations, Entity, Graph, Node, Opcode, Program, Signature};

use crate::ProgramContext;
use crate::toolkit::attributes::{attributes_of, edit_call_site, has_rule, may_optimise};
use crate::toolkit::constant_memory::ConstantMemory;

/// How many bytes a function may write.
#[derive(Clone, Copy)]
enum Length {
    /// As many as the argument at this position says.
    Argument(usize),
    /// The string at this argument, with its zero.
    StringAt(usize),
    Unknown,
}

/// A checking function. Its name is that of the plain one, between `__` and `_chk`.
pub(super) struct Checked {
    pub(super) plain: &'static str,
    length: Length,
    /// The position of the argument that gives the size of the destination.
    room: usize,
    /// Whether the argument before that is a flag, which unless it is zero asks for checks of the format.
    has_flag: bool,
}

const fn checked(plain: &'static str, length: Length, room: usize) -> Checked {
    Checked { plain, length, room, has_flag: false }
}

const fn formatting(plain: &'static str, length: Length, room: usize) -> Checked {
    Checked { plain, length, room, has_flag: true }
}

static CHECKED: [Checked; 14] = [
    checked("memcpy", Length::Argument(2), 3),
    checked("memmove", Length::Argument(2), 3),
    checked("mempcpy", Length::Argument(2), 3),
    checked("memset", Length::Argument(2), 3),
    checked("strncpy", Length::Argument(2), 3),
    checked("stpncpy", Length::Argument(2), 3),
    checked("strcpy", Length::StringAt(1), 2),
    checked("stpcpy", Length::StringAt(1), 2),
    checked("strcat", Length::Unknown, 2),
    checked("strncat", Length::Unknown, 3),
    formatting("snprintf", Length::Argument(1), 3),
    formatting("vsnprintf", Length::Argument(1), 3),
    formatting("sprintf", Length::Unknown, 2),
    formatting("vsprintf", Length::Unknown, 2),
];

impl Checked {
    /// The checking function that a node calls, if its check cannot fail and the caller may use the plain one.
    pub(super) fn needlessly_called(
        declarations: &Declarations,
        graph: &Graph,
        call: Node,
    ) -> Option<&'static Self> {
        let name = declarations.name(library_callee(declarations, graph, call)?).as_bytes();
        let plain = name.strip_prefix(b"__")?.strip_suffix(b"_chk")?;
        let checked = CHECKED.iter().find(|checked| checked.plain.as_bytes() == plain)?;
        let may_use_plain = attributes_of(declarations, graph).allows_builtin(plain)
            && declarations.name(graph.function()).as_bytes() != plain;
        (may_use_plain && checked.cannot_fail(declarations, graph, graph.call_arguments(call)))
            .then_some(checked)
    }

    fn cannot_fail(&self, declarations: &Declarations, graph: &Graph, arguments: &[Node]) -> bool {
        let Some(&room) = arguments.get(self.room) else { return false };
        if self.has_flag && graph.as_i64(arguments[self.room - 1]) != Some(0) {
            return false;
        }
        if graph.as_i64(room) == Some(-1) {
            return true;
        }
        let length = match self.length {
            Length::Argument(position) if arguments[position] == room => return true,
            Length::Argument(position) => as_u64(graph, arguments[position]),
            Length::StringAt(position) => ConstantMemory::at(declarations, graph, arguments[position])
                .and_then(ConstantMemory::string_length)
                .map(|length| length + 1),
            Length::Unknown => None,
        };
        length.zip(as_u64(graph, room)).is_some_and(|(length, room)| length <= room)
    }

    /// The positions of the arguments that the plain function does not have.
    pub(super) fn extra_arguments(&self) -> std::ops::Range<usize> {
        let first = if self.has_flag { self.room - 1 } else { self.room };
        first..self.room + 1
    }

    /// The signature of a call, without the extra arguments.
    fn plain_signature(&self, signature: &Signature) -> Signature {
        let extra = self.extra_arguments();
        let mut plain = signature.clone();
        plain.variadic_from = plain.variadic_from.map(|named| named.saturating_sub(extra.len() as u32));
        plain.parameters.drain(extra);
        plain
    }
}

fn as_u64(graph: &Graph, node: Node) -> Option<u64> {
    graph.as_const(node)?.to_u64()
}

/// Turns the calls whose checks cannot fail into calls of the plain functions, and tells whether there were any.
pub(super) fn drop_needless_checks(program: &mut Program, context: &mut ProgramContext) -> bool {
    if CHECKED.iter().all(|checked| program.find(format!("__{}_chk", checked.plain)).is_none()) {
        return false;
    }
    let mut needless = Vec::new();
    for graph in program.graphs().iter().filter(|graph| may_optimise(program, graph.function())) {
        for call in graph.nodes_of([Opcode::Call]) {
            if !has_rule(graph, call, CallRules::MUST_TAIL)
                && let Some(checked) = Checked::needlessly_called(program, graph, call)
            {
                needless.push((graph.function(), call, checked));
            }
        }
    }
    let mut changed = false;
    for (function, call, checked) in needless {
        // A local function or a variable may have the plain function's name.
        let name_is_taken = program.find(checked.plain).is_some_and(|entity| {
            let data = program.entity(entity);
            data.linkage.is_local() || data.as_function().is_none()
        });
        if !name_is_taken && context.permit("checks") {
            call_plain_function(program, function, call, checked);
            changed = true;
        }
    }
    changed
}

fn call_plain_function(program: &mut Program, function: Entity, call: Node, checked: &Checked) {
    let site =
        program.graph(function).and_then(|graph| graph.call_site(call)).expect("the call was found there");
    let used =
        checked.plain_signature(program.types().signature(site.signature).expect("it is a function type"));
    let plain = program.find(checked.plain).unwrap_or_else(|| {
        let mut declared = used.clone();
        if let Some(named) = declared.variadic_from {
            declared.parameters.truncate(named as usize);
        }
        program.add_function(checked.plain, declared)
    });

    let (declarations, graphs) = program.split_mut();
    let graph = graphs.get_mut(function).expect("the call was found there");
    let mut arguments = graph.call_arguments(call).to_vec();
    arguments.drain(checked.extra_arguments());
    let mut inputs = vec![graph.memory_input(call), graph.address(plain)];
    inputs.extend(arguments);
    let checking_function = graph.callee_address(call);
    graph.set_inputs(call, &inputs);
    graph.kill_if_unused(checking_function);
    edit_call_site(graph, call, |site| site.signature = declarations.types().function(used));
}

#[cfg(test)]
mod tests {
    use firth_irgraph::LibraryFunction;

    use super::CHECKED;

    /// Otherwise the validator takes the two for unrelated callees, and refutes the change.
    #[test]
    fn each_plain_function_is_known_to_the_validator() {
        for checked in &CHECKED {
            assert!(LibraryFunction::named(checked.plain.as_bytes()).is_some(), "{}", checked.plain);
        }
    }
}

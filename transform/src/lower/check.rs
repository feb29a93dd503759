//! Checks that a graph holds nothing that the lowerings promise to remove.

use firth_irgraph::{Graph, Mode, Node, Op, Opcode, Target, TargetDescription};

use super::accesses::AccessRules;
use super::aggregates::is_compound;
use super::word::Word;
use super::{classes, critical_edges, narrow, switch, symbols};
use crate::costs::has_instruction;

/// A node that a back end should not have been given.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{opcode} {number}: {rule}")]
pub struct NotLowered {
    node: Node,
    opcode: Opcode,
    number: u32,
    rule: &'static str,
}

impl NotLowered {
    /// The node that is at fault.
    pub fn node(&self) -> Node {
        self.node
    }
}

/// As [`check_lowered_for`], with the default [`Target`]. See [`lowerings`](crate::lowerings) for an example.
pub fn check_lowered(graph: &Graph) -> Result<(), NotLowered> {
    check_lowered_for(Target::default(), graph)
}

/// Checks that a graph, which must verify, is as all the [`lowerings`](crate::lowerings) leave it for a target.
///
/// The lowerings themselves leave only one thing that this refuses: an atomic access to a vector, an aggregate,
/// or a wide integer other than a double word. A later release may accept more.
pub fn check_lowered_for(target: Target, graph: &Graph) -> Result<(), NotLowered> {
    let fault =
        |node, rule| Err(NotLowered { node, opcode: graph.opcode(node), number: graph.number(node), rule });
    let checker = Checker::new(graph, target.description());
    for node in graph.nodes() {
        if let Some(rule) = checker.broken_rule(node) {
            return fault(node, rule);
        }
    }
    if !graph.is_placed() {
        return fault(graph.start(), "the graph has changed since place-code");
    }
    Ok(())
}

struct Checker<'a> {
    graph: &'a Graph,
    target: &'a TargetDescription,
    word: Word,
    accesses: AccessRules,
}

impl<'a> Checker<'a> {
    fn new(graph: &'a Graph, target: &'a TargetDescription) -> Self {
        Self { graph, target, word: Word::of(target), accesses: AccessRules::of_target(target) }
    }

    fn broken_rule(&self, node: Node) -> Option<&'static str> {
        let graph = self.graph;
        let op = graph.op(node);
        let is_wide = |mode| self.word.is_wide(mode);
        Some(match op {
            Op::ObjectSize(_) | Op::IsConstant => "lower-queries answers it",
            Op::Custom(operation) if !has_instruction(operation, self.target) => {
                "it has no instruction, so lower-operations expands it"
            }
            Op::Freeze => "lower-freeze removes it",
            _ if symbols::is_symbolic(op) => "it depends on layout, which lower-symbols resolves",
            _ if classes::is_about_classes(op) => "it depends on classes, which lower-classes resolves",
            Op::Raise => "lower-exceptions turns it into a call",
            _ if self.touches(node, is_compound) && !self.is_compound_glue(node) => {
                "vectors and aggregates remain only at calls, after lower-aggregates"
            }
            Op::CopyMemory(bulk) | Op::FillMemory(bulk) if bulk.inline => {
                "it must not become a call, so lower-memory expands it"
            }
            Op::Switch(table) if !switch::is_jump_table(self.word, self.operand_mode(node), table) => {
                "only dense tables on a word remain, after lower-switch"
            }
            _ if self.touches(node, is_wide)
                && !self.is_wide_glue(node)
                && !self.is_double_word_operation(node) =>
            {
                "it is not among the wide operations that lower-wide leaves"
            }
            _ if narrow::needs_lowering(graph, self.accesses, node) => {
                "it is not among the operations that lower-narrow leaves"
            }
            _ if critical_edges::needs_lowering(graph, node) => "split-critical-edges leaves no such join",
            _ if op.opcode().is_floating() && graph.block(node).is_none() => {
                "place-code has not given it a block"
            }
            _ => return None,
        })
    }

    /// The operation of a node's first input.
    fn operand_op(&self, node: Node) -> &'a Op {
        let [operand] = self.graph.operands(node);
        self.graph.op(operand)
    }

    /// The mode of a node's first input.
    fn operand_mode(&self, node: Node) -> Mode {
        let [operand] = self.graph.operands(node);
        self.graph.mode(operand)
    }

    /// Whether the node yields or reads a value of such a mode.
    fn touches(&self, node: Node, is_such: impl Fn(Mode) -> bool) -> bool {
        self.graph.inputs(node).iter().chain([&node]).any(|&value| is_such(self.graph.mode(value)))
    }

    /// Whether every input of such a mode is a node with this operation.
    fn inputs_come_from(&self, node: Node, is_such: impl Fn(Mode) -> bool, op: &Op) -> bool {
        let graph = self.graph;
        graph.inputs(node).iter().all(|&input| !is_such(graph.mode(input)) || graph.op(input) == op)
    }

    fn is_compound_glue(&self, node: Node) -> bool {
        match self.graph.op(node) {
            Op::Proj(_) => is_boundary(self.operand_op(node)),
            Op::Extract(_) => matches!(self.operand_op(node), Op::Proj(_) | Op::Extract(_)),
            op => {
                (*op == Op::Compose || is_boundary(op))
                    && self.inputs_come_from(node, is_compound, &Op::Compose)
            }
        }
    }

    /// Whether the mode is that of one, two, four or more words.
    fn is_whole_words(&self, mode: Mode) -> bool {
        mode.bits().is_some_and(|bits| bits >= self.word.bits && bits.is_power_of_two())
    }

    fn is_wide_glue(&self, node: Node) -> bool {
        let mode = self.graph.mode(node);
        match self.graph.op(node) {
            Op::Concat | Op::High => {
                self.is_whole_words(mode) && self.is_whole_words(self.operand_mode(node))
            }
            Op::Trunc if self.is_whole_words(mode) => self.is_whole_words(self.operand_mode(node)),
            Op::Trunc => self.word.is_wide(mode) && *self.operand_op(node) == Op::Concat,
            Op::ZExt => {
                self.word.is_wide(self.operand_mode(node))
                    && matches!(self.operand_op(node), Op::Proj(_) | Op::Extract(_) | Op::Bitcast)
            }
            // The bits of a float are put together and taken apart as an argument or a result is.
            Op::Bitcast if mode.is_float() => matches!(self.operand_op(node), Op::Concat | Op::Trunc),
            Op::Bitcast => self.operand_mode(node).is_float(),
            Op::Proj(_) => {
                let tuple = self.operand_op(node);
                is_boundary(tuple) || mode == self.word.double() && remains_on_double_words(tuple)
            }
            op => matches!(op, Op::Compose | Op::Extract(_)) || is_boundary(op),
        }
    }

    fn is_double_word_operation(&self, node: Node) -> bool {
        let is_wide = |mode| self.word.is_wide(mode);
        remains_on_double_words(self.graph.op(node))
            && !self.touches(node, |mode| is_wide(mode) && mode != self.word.double())
            && self.inputs_come_from(node, is_wide, &Op::Concat)
    }
}

/// Whether the operation takes or yields values as a signature has them.
fn is_boundary(op: &Op) -> bool {
    matches!(op, Op::Start | Op::Call(_) | Op::Return | Op::Asm(_) | Op::End)
}

/// Whether a target is expected to do the operation on double words.
fn remains_on_double_words(op: &Op) -> bool {
    match op {
        Op::Add | Op::Sub | Op::Neg | Op::Mul | Op::Div(_) | Op::Mod(_) => true,
        Op::Shl | Op::LShr | Op::AShr => true,
        Op::IntToFloat(_) | Op::FloatToInt(_) => true,
        Op::AtomicUpdate(_) | Op::CompareExchange(_) => true,
        Op::Cmp(relation) => !relation.is_equality(),
        Op::Load(access) | Op::Store(access) => access.order.is_some(),
        _ => false,
    }
}

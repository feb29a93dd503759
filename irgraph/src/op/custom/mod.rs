//! Operations that users define.
//!
//! An [`Op::Custom`] carries its whole definition behind one pointer. So no table of operations has to be shared
//! between the tasks that optimise functions, and a node can be copied into any graph. Whatever must understand the
//! operation, be it folding, the interpreter, the validator or a lowering, goes through [`CustomOp::derive`], and so
//! only ever meets built-in operations.

mod definition;
mod instruction;
mod laws;
pub(crate) mod meaning;

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use smallvec::SmallVec;

pub use self::definition::{CustomOpBuilder, DefinitionError};
pub use self::instruction::CustomInstruction;
pub use self::laws::Law;
use self::meaning::Step;
use crate::{Graph, Mode, Node, Op, Opcode, Program, Scalar, Target, evaluate};

/// A pure operation on integers and floats that a user has defined. It is cheap to clone.
///
/// Two are equal if their whole definitions are, wherever they came from.
///
/// ```
/// use firth_irgraph::{CustomOp, Graph, Law, Mode, Program, Sign, Signature};
///
/// let smaller = CustomOp::define("smaller", &[Mode::I32; 2], |graph, operands| {
///     graph.minimum(Sign::Signed, operands[0], operands[1])
/// });
/// let smaller = smaller.law(Law::Commutative).finish()?;
///
/// let mut graph = Graph::new(Program::default().add_function("f", Signature::default()));
/// let (x, three, five) = (graph.unknown(Mode::I32), graph.int(Mode::I32, 3), graph.int(Mode::I32, 5));
/// assert_eq!(graph.custom(&smaller, &[five, three]), three);
/// assert_eq!(graph.custom(&smaller, &[x, five]), graph.custom(&smaller, &[five, x]));
/// # Ok::<(), firth_irgraph::DefinitionError>(())
/// ```
#[derive(Clone, PartialEq, Eq)]
pub struct CustomOp(Arc<Definition>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Definition {
    name: String,
    operands: Vec<Mode>,
    /// The last step gives the result.
    steps: Vec<Step>,
    /// In the order of [`Law::ALL`].
    laws: Vec<Law>,
    cost: Option<u32>,
    /// At most one for each target, in the order of the targets' names.
    instructions: Vec<CustomInstruction>,
}

impl CustomOp {
    /// The most operands that an operation can have.
    pub const MAX_OPERANDS: usize = 4;

    /// Its name, of letters, digits and `_`.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// The mode of each operand.
    pub fn operands(&self) -> &[Mode] {
        &self.0.operands
    }

    /// The mode of its result.
    pub fn mode(&self) -> Mode {
        self.steps().last().expect("a meaning has a step").mode
    }

    /// The laws that it is declared to obey.
    pub fn laws(&self) -> &[Law] {
        &self.0.laws
    }

    /// Whether it is declared to obey the law.
    pub fn obeys(&self, law: Law) -> bool {
        self.0.laws.contains(&law)
    }

    /// What it is declared to cost, where one integer addition costs 1.
    pub fn cost(&self) -> Option<u32> {
        self.0.cost
    }

    /// Its instructions, of which each is for another target.
    pub fn instructions(&self) -> &[CustomInstruction] {
        &self.0.instructions
    }

    /// The instruction that computes it on a target.
    pub fn instruction(&self, target: Target) -> Option<&CustomInstruction> {
        self.instructions().iter().find(|instruction| instruction.target == target)
    }

    pub(crate) fn steps(&self) -> &[Step] {
        &self.0.steps
    }

    /// Computes the meaning on values of any kind: constants, nodes, ranges, or the terms of a solver.
    ///
    /// `apply` is given each node of the meaning once, operands first: its operation, its mode, and the values of its
    /// inputs. The operation is never `Custom`. Panics unless there is a value for each operand.
    pub fn derive<V: Clone>(&self, operands: &[V], mut apply: impl FnMut(&Op, Mode, &[V]) -> V) -> V {
        assert_eq!(operands.len(), self.operands().len(), "the number of operands of `{}`", self.name());
        let mut values = Vec::with_capacity(operands.len() + self.steps().len());
        values.extend_from_slice(operands);
        for step in self.steps() {
            let inputs: SmallVec<[V; 3]> = step.inputs.iter().map(|&input| values[input].clone()).collect();
            values.push(apply(&step.op, step.mode, &inputs));
        }
        values.pop().expect("a meaning has a step")
    }

    /// Its value on constants, as [`evaluate`] gives it.
    pub(crate) fn evaluate(&self, operands: &[&Scalar]) -> Option<Scalar> {
        if !operands.iter().map(|operand| operand.mode()).eq(self.operands().iter().copied()) {
            return None;
        }
        let operands: Vec<Option<Scalar>> = operands.iter().map(|&operand| Some(operand.clone())).collect();
        self.derive(&operands, |op, mode, inputs| match (op, inputs) {
            // The side that is not chosen may have no value, as a guarded shift has none.
            (Op::Mux, [Some(condition), if_true, if_false]) => {
                if condition.is_zero() { if_false } else { if_true }.clone()
            }
            _ => {
                let known: Option<SmallVec<[&Scalar; 3]>> = inputs.iter().map(Option::as_ref).collect();
                evaluate(op, mode, &known?)
            }
        })
    }
}

/// Names nearly always tell operations apart, and value numbering hashes every new node.
impl Hash for CustomOp {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.name().hash(state);
    }
}

impl fmt::Debug for CustomOp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl Graph {
    /// A user's operation on these operands, folded and numbered like any [floating](Self::floating) node.
    pub fn custom(&mut self, operation: &CustomOp, operands: &[Node]) -> Node {
        self.floating(Op::Custom(operation.clone()), operation.mode(), operands)
    }

    /// The value of a user's operation on these operands, computed by the built-in operations of its meaning.
    pub fn expand(&mut self, operation: &CustomOp, operands: &[Node]) -> Node {
        operation.derive(operands, |op, mode, inputs| self.floating(op.clone(), mode, inputs))
    }

    /// Replaces each node of a user's operation that is `wanted` by that operation's meaning, and counts them.
    pub fn expand_custom_nodes(&mut self, wanted: impl Fn(&CustomOp) -> bool) -> usize {
        let found = self.custom_nodes().filter(|(_, operation)| wanted(operation));
        let found: Vec<(Node, CustomOp)> = found.map(|(node, operation)| (node, operation.clone())).collect();
        for (node, operation) in &found {
            let operands = SmallVec::<[Node; 4]>::from_slice(self.inputs(*node));
            self.set_current_location(self.location(*node));
            let value = self.expand(operation, &operands);
            self.replace(*node, value);
        }
        found.len()
    }

    /// Each node of a user's operation, with that operation, oldest first.
    pub fn custom_nodes(&self) -> impl Iterator<Item = (Node, &CustomOp)> {
        self.nodes_of([Opcode::Custom]).filter_map(|node| match self.op(node) {
            Op::Custom(operation) => Some((node, operation)),
            _ => None,
        })
    }
}

impl Program {
    /// The users' operations that its graphs have, each once, in the order of their names.
    pub fn custom_operations(&self) -> Vec<CustomOp> {
        let mut seen = rustc_hash::FxHashSet::default();
        let used = self.graphs().iter().flat_map(Graph::custom_nodes).map(|(_, operation)| operation);
        let mut operations: Vec<CustomOp> =
            used.filter(|&operation| seen.insert(operation)).cloned().collect();
        operations.sort_by(|left, right| left.name().cmp(right.name()));
        operations
    }
}

//! Defining an operation. Every [`CustomOp`] has passed the checks here, so its users need none of their own.

use std::sync::Arc;

use super::{CustomInstruction, CustomOp, Definition, Law, meaning};
use crate::{Graph, Mode, Node};

/// Why an operation cannot be defined so.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the operation `{operation}` is refused: {cause}")]
#[non_exhaustive]
pub struct DefinitionError {
    /// The name of the operation.
    pub operation: String,
    /// What is wrong with it.
    pub cause: String,
}

/// An operation that has its meaning, and may still be given laws, a cost and instructions.
#[derive(Clone, Debug)]
#[must_use = "`finish` gives the operation"]
pub struct CustomOpBuilder {
    definition: Definition,
    /// What was wrong with the meaning.
    fault: Option<String>,
}

impl CustomOp {
    /// Begins an operation on operands of these modes. `meaning` is given an empty graph and a node for each operand,
    /// and builds the result from floating operations on integers and floats.
    ///
    /// Other users' operations among them are replaced by their own meanings.
    pub fn define(
        name: impl Into<String>,
        operands: &[Mode],
        meaning: impl FnOnce(&mut Graph, &[Node]) -> Node,
    ) -> CustomOpBuilder {
        let (steps, fault) = match meaning::record(operands, meaning) {
            Ok(steps) => (steps, None),
            Err(fault) => (Vec::new(), Some(fault)),
        };
        let (name, operands) = (name.into(), operands.to_vec());
        let definition =
            Definition { name, operands, steps, laws: Vec::new(), cost: None, instructions: Vec::new() };
        CustomOpBuilder { definition, fault }
    }
}

impl CustomOpBuilder {
    /// Declares that the operation obeys a law, on which folding and matching then rely.
    pub fn law(mut self, law: Law) -> Self {
        self.definition.laws.push(law);
        self
    }

    /// Says what the operation costs, where one integer addition costs 1. Without this it costs 1 on a target for
    /// which it has an instruction, and elsewhere what its meaning does.
    pub fn cost(mut self, cost: u32) -> Self {
        self.definition.cost = Some(cost);
        self
    }

    /// Gives the instruction that computes the operation on one target.
    pub fn instruction(mut self, instruction: CustomInstruction) -> Self {
        self.definition.instructions.push(instruction);
        self
    }

    /// Checks the definition. Each law is tried on special values, which catches most false ones.
    pub fn finish(self) -> Result<CustomOp, DefinitionError> {
        let Self { mut definition, fault } = self;
        definition.laws = Law::ALL.iter().copied().filter(|law| definition.laws.contains(law)).collect();
        definition.instructions.sort_by_key(|instruction| instruction.target.name());
        let operation = CustomOp(Arc::new(definition));
        match fault.map_or_else(|| check(&operation), Err) {
            Ok(()) => Ok(operation),
            Err(cause) => Err(DefinitionError { operation: operation.name().to_owned(), cause }),
        }
    }
}

/// Passes add up the costs of whole functions, which this keeps far from overflow.
const MAX_COST: u32 = 1000;

fn check(operation: &CustomOp) -> Result<(), String> {
    let name = operation.name();
    let is_word = name.chars().all(|next| next.is_ascii_alphanumeric() || next == '_');
    if !is_word || !name.starts_with(|first: char| first.is_ascii_alphabetic()) {
        return Err("a name begins with a letter, and has only letters, digits and `_`".into());
    }
    if operation.cost().is_some_and(|cost| cost > MAX_COST) {
        return Err(format!("a cost is at most {MAX_COST}"));
    }
    for &law in operation.laws() {
        law.check(operation)?;
    }
    for (position, instruction) in operation.instructions().iter().enumerate() {
        let target = instruction.target;
        if operation.instructions()[..position].iter().any(|earlier| earlier.target == target) {
            return Err(format!("it has two instructions for {target}"));
        }
        instruction.check(operation).map_err(|cause| format!("in its instruction for {target}, {cause}"))?;
    }
    Ok(())
}

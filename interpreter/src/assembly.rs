//! Inline assembly without instructions, which programs use as a barrier. Each result is unspecified, unless an
//! operand is tied to it, by its position or by naming the same register.

use firth_irgraph::{InlineAssembly, Node, Output};

use super::{Interpreter, Stop, Value};

fn is_indirect(constraint: &str) -> bool {
    constraint.contains('*')
}

/// The position among the outputs of the one that an input is tied to.
fn tied_output(outputs: &[&str], input: &str) -> Option<usize> {
    let first_choice = input.split('|').next()?;
    let is_same_register = |output: &&str| input.starts_with('{') && output.ends_with(input);
    first_choice.parse().ok().or_else(|| outputs.iter().position(is_same_register))
}

impl Interpreter<'_> {
    pub(super) fn pass_through(
        &mut self,
        node: Node,
        assembly: &InlineAssembly,
        operands: &[Node],
    ) -> Result<(), Stop> {
        for (index, &mode) in (0..).zip(&assembly.results) {
            self.set_output(node, Output::Value(index), &Value::unspecified(self.types(), mode));
        }
        let constraints = assembly.constraints.to_string();
        let constraints = constraints.split(',').filter(|constraint| !constraint.starts_with('~'));
        let (outputs, inputs): (Vec<&str>, Vec<&str>) =
            constraints.partition(|constraint| constraint.starts_with('='));
        // The addresses of the outputs in memory are the first operands.
        let addresses_before =
            |end: usize| outputs.iter().take(end).filter(|output| is_indirect(output)).count();
        for (input, &operand) in inputs.iter().zip(operands.iter().skip(addresses_before(outputs.len()))) {
            let Some(tied) = tied_output(&outputs, input) else { continue };
            let (value, skipped) = (self.value(operand), addresses_before(tied));
            match outputs.get(tied) {
                Some(output) if is_indirect(output) => {
                    self.memory.store(self.word(operands[skipped], "an address")?, &value)?
                }
                _ => self.set_output(node, Output::Value((tied - skipped) as u32), &value),
            }
        }
        Ok(())
    }
}

//! The instructions of users' operations.
//!
//! An [`Inst`](super::Inst) is small and `Copy`, so it holds only the position of its operation in a list that goes
//! with the function. Whoever needs the text or the bits brings that list.

use firth_irgraph::{CustomInstruction, CustomOp, Mode, Target};

use super::{Precision, Reg};

/// The bits of every A32 instruction.
const WIDTH: usize = 32;

/// One use of a user's instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Custom {
    /// Its position among the function's operations.
    pub(crate) operation: u32,
    pub(crate) rd: Reg,
    /// Only the first `arity` count.
    operands: [Reg; CustomOp::MAX_OPERANDS],
    arity: u8,
}

fn instruction(operation: &CustomOp) -> &CustomInstruction {
    operation.instruction(Target::Arm32).expect("`Custom::check` has found it")
}

/// The mode of the result, and then that of each operand.
fn modes(operation: &CustomOp) -> impl Iterator<Item = Mode> {
    [operation.mode()].into_iter().chain(operation.operands().iter().copied())
}

impl Custom {
    pub(crate) fn new(operation: usize, rd: Reg, inputs: &[Reg]) -> Self {
        let mut operands = [Reg::R0; CustomOp::MAX_OPERANDS];
        operands[..inputs.len()].copy_from_slice(inputs);
        Self { operation: operation as u32, rd, operands, arity: inputs.len() as u8 }
    }

    pub(super) fn operands_mut(&mut self) -> &mut [Reg] {
        &mut self.operands[..self.arity.into()]
    }

    /// Says why the operation has no instruction that can name every register that it may be given.
    pub(crate) fn check(operation: &CustomOp) -> Result<(), String> {
        let instruction = operation.instruction(Target::Arm32).ok_or("it has no instruction")?;
        if instruction.width() != WIDTH {
            return Err(format!("its encoding has {} bits, not {WIDTH}", instruction.width()));
        }
        for (register, mode) in modes(operation).enumerate() {
            // There are 16 core registers and 16 doubles, and so 32 singles.
            let needed = if mode == Mode::F32 { 5 } else { 4 };
            let given = instruction.field_width(register);
            if given < needed {
                return Err(format!(
                    "its encoding has {given} bits for the register of an {mode}, which needs {needed}"
                ));
            }
        }
        Ok(())
    }

    /// The result's register, and then each operand's.
    pub(crate) fn registers(self) -> impl Iterator<Item = Reg> {
        [self.rd].into_iter().chain(self.operands.into_iter().take(self.arity.into()))
    }

    /// The machine code. The registers must be physical.
    pub(crate) fn encode(self, operations: &[CustomOp]) -> u32 {
        let operation = &operations[self.operation as usize];
        let number =
            |(reg, mode): (Reg, Mode)| if mode == Mode::F32 { 2 * reg.number() } else { reg.number() };
        let numbers: Vec<u32> = self.registers().zip(modes(operation)).map(number).collect();
        instruction(operation).encode(&numbers) as u32
    }

    /// The line for the assembler. Without a template that is the machine code, and a comment that says what it is.
    pub(crate) fn text(self, operations: &[CustomOp]) -> String {
        let operation = &operations[self.operation as usize];
        let name = |(reg, mode): (Reg, Mode)| match mode {
            Mode::F32 => Precision::Single.view(reg).to_string(),
            _ => reg.to_string(),
        };
        let names: Vec<String> = self.registers().zip(modes(operation)).map(name).collect();
        if !instruction(operation).template.is_empty() {
            return instruction(operation).text(&names);
        }
        let description = format!("{} {}", operation.name(), names.join(", "));
        if self.rd.virtual_index().is_some() {
            return description;
        }
        format!(".inst {:#010x} @ {description}", self.encode(operations))
    }
}

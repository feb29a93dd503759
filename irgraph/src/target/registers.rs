//! How many registers a target has, and which arguments travel in them.

use super::TargetDescription;
use crate::{Convention, Mode, Signature, Types};

/// The numbers of registers that can hold a function's values.
#[derive(Debug)]
#[non_exhaustive]
pub struct RegisterCounts {
    /// The registers for integers and addresses.
    pub general: u32,
    /// Those of them that a call preserves.
    pub general_callee_saved: u32,
    /// The registers that can hold a double.
    pub float: u32,
    /// Those of them that a call preserves.
    pub float_callee_saved: u32,
}

/// The registers in which the C convention passes arguments.
#[derive(Debug)]
#[non_exhaustive]
pub struct ArgumentRegisters {
    /// The number of general registers.
    pub general: u32,
    /// The number of float registers, each of which holds a double.
    pub float: u32,
    /// Whether an argument of two words begins at an even register.
    pub aligns_pairs: bool,
    /// Whether two singles share one float register.
    pub packs_singles: bool,
    /// Whether a variadic function takes all its floats as it takes integers.
    pub variadic_floats_are_general: bool,
}

impl TargetDescription {
    /// Whether every argument is sure to travel in a register. A call in tail position can then be a jump, as it
    /// needs nothing of its caller's frame.
    ///
    /// ```
    /// use firth_irgraph::{Program, Signature, Target};
    ///
    /// let program = Program::default();
    /// let five_words = Signature::new([program.types().int(32); 5], None);
    /// assert!(!Target::Arm32.description().passes_in_registers(program.types(), &five_words));
    /// assert!(Target::X86_64.description().passes_in_registers(program.types(), &five_words));
    /// ```
    pub fn passes_in_registers(&self, types: &Types, signature: &Signature) -> bool {
        let registers = &self.arguments;
        let floats_are_general = signature.convention == Convention::SoftFloat
            || (signature.variadic_from.is_some() && registers.variadic_floats_are_general);
        let (mut general, mut float_halves) = (0u32, 0u32);
        for parameter in &signature.parameters {
            let Some(mode) = types.mode(parameter.ty).filter(|mode| mode.is_scalar()) else { return false };
            // The x87's floats always go on the stack.
            if parameter.by_value.is_some() || mode == Mode::F80 {
                return false;
            }
            let bits = mode.bits().unwrap_or(self.data_layout.pointer_bits);
            if mode.is_float() && !floats_are_general {
                float_halves += if registers.packs_singles && bits <= 32 { 1 } else { 2 };
                continue;
            }
            let words = u32::from(bits.div_ceil(self.word_bits));
            if registers.aligns_pairs {
                general = general.next_multiple_of(words);
            }
            general += words;
        }
        general <= registers.general && float_halves <= 2 * registers.float
    }
}

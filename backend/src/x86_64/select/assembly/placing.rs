//! Giving each operand of inline assembly its place: a constant if one fits, else registers, else memory.
//!
//! The registers are chosen here and not by the allocator, which knows only "any register" and "this register". That
//! costs a few copies, but the text can be filled in at once, and an operand that does not fit is an error with a name.

use firth_irgraph::{Mode, Node, Op};
use smallvec::SmallVec;

use super::constraints::{Choice, fits};
use super::template::Filling;
use crate::machine::{Class, Register, RegisterSet};
use crate::select::assembly::{Constraint, Refusal, Subject};
use crate::x86_64::inst::{Condition, Reg, Size};
use crate::x86_64::registers::{GENERAL_ORDER, XMM_ORDER};
use crate::x86_64::select::Selector;

/// An input of more words goes in memory if it may.
const MOST_WORDS_IN_REGISTERS: usize = 2;

/// Where an operand is while the assembly runs.
#[derive(Clone)]
pub(super) enum Place {
    Registers(SmallVec<[Reg; 2]>),
    /// In memory, at the address in this register.
    Memory(Reg),
    Constant(Filling),
    Flag(Condition),
    /// Anywhere, as the template is empty.
    Unseen,
}

/// What an operand needs, before it has registers.
pub(super) enum Need {
    /// So many registers.
    Registers(Choice, usize),
    Memory,
    Placed(Place),
}

/// When an operand's registers are in use.
#[derive(Clone, Copy)]
pub(super) struct Span {
    pub(super) on_entry: bool,
    pub(super) on_exit: bool,
}

/// The registers that are taken as the assembly begins, and those as it ends.
pub(super) struct Taken {
    on_entry: RegisterSet,
    on_exit: RegisterSet,
}

impl Taken {
    pub(super) fn new(clobbers: RegisterSet) -> Self {
        Self { on_entry: clobbers, on_exit: clobbers }
    }

    /// Takes one register. One that is named may be taken already: the source has asked for that.
    fn take(&mut self, choice: Choice, position: usize, span: Span) -> Option<Reg> {
        let reg = match choice {
            Choice::Named(reg) if position == 0 => reg,
            Choice::Accumulators => *[Reg::RAX, Reg::RDX].get(position)?,
            Choice::Any(Class::Float) => self.first_free(&XMM_ORDER, span)?,
            Choice::Any(Class::Integer) => self.first_free(&GENERAL_ORDER, span)?,
            Choice::Among(set) => self.first_free(&set.iter().collect::<Vec<_>>(), span)?,
            Choice::Named(_) | Choice::Flag(_) => return None,
        };
        if span.on_entry {
            self.on_entry |= reg.as_set();
        }
        if span.on_exit {
            self.on_exit |= reg.as_set();
        }
        Some(reg)
    }

    /// `rbp` comes last, as it may turn out to be the frame pointer.
    fn first_free(&self, candidates: &[Register], span: Span) -> Option<Reg> {
        let is_taken = |register| {
            (span.on_entry && self.on_entry.contains(register))
                || (span.on_exit && self.on_exit.contains(register))
        };
        let free = candidates.iter().copied().filter(|&register| !is_taken(register));
        free.map(Reg::from).min_by_key(|&reg| reg == Reg::RBP)
    }

    /// The place for a need, unless there are too few registers.
    pub(super) fn place(&mut self, need: &Need, span: Span) -> Option<Place> {
        Some(match *need {
            Need::Registers(choice, count) => Place::Registers(
                (0..count).map(|position| self.take(choice, position, span)).collect::<Option<_>>()?,
            ),
            Need::Memory => Place::Memory(self.take(
                Choice::Any(Class::Integer),
                0,
                Span { on_entry: true, on_exit: true },
            )?),
            Need::Placed(ref place) => place.clone(),
        })
    }
}

impl Need {
    /// Operands with fewer registers to choose from go first.
    pub(super) fn freedom(&self) -> usize {
        match *self {
            Self::Registers(Choice::Named(_) | Choice::Accumulators, _) | Self::Placed(_) => 0,
            Self::Registers(Choice::Among(set), _) => set.len(),
            _ => usize::MAX,
        }
    }
}

impl Place {
    /// What the text says for a value of this mode that is here.
    pub(super) fn filling(&self, mode: Mode) -> Filling {
        match self {
            Self::Registers(regs) if !regs.is_empty() => {
                let bits = mode.bits().map_or(64, |bits| bits.next_power_of_two().clamp(8, 64));
                Filling::Register(regs[0], Size::of_bits(bits).expect("it is a power of two"))
            }
            &Self::Memory(base) => Filling::Memory(base),
            Self::Constant(constant) => constant.clone(),
            _ => Filling::Nothing,
        }
    }
}

impl Selector<'_> {
    /// What an operand that is not tied to an output needs. `tied_input` starts in its place, if it is an output.
    pub(super) fn need_of(
        &self,
        constraint: &Constraint<Choice>,
        subject: Subject,
        tied_input: Option<Node>,
        is_empty: bool,
    ) -> Result<Need, Refusal> {
        let need = match subject {
            Subject::Result(_, mode) => self.registers_for(constraint, mode),
            Subject::Argument(address) if constraint.is_indirect => match tied_input {
                _ if self.graph.mode(address) != Mode::Ptr => None,
                Some(input) => self.registers_for(constraint, self.graph.mode(input)),
                None if is_empty => Some(Need::Placed(Place::Unseen)),
                None => constraint.allows_memory.then_some(Need::Memory),
            },
            Subject::Argument(value) => {
                let mode = self.graph.mode(value);
                let prefers_memory =
                    constraint.allows_memory && self.word_count(mode) > MOST_WORDS_IN_REGISTERS;
                match self.constant_filling(constraint, value) {
                    Some(constant) => Some(Need::Placed(Place::Constant(constant))),
                    None if is_empty && constraint.allows_memory => Some(Need::Placed(Place::Unseen)),
                    None if prefers_memory => Some(Need::Memory),
                    None => self
                        .registers_for(constraint, mode)
                        .or(constraint.allows_memory.then_some(Need::Memory)),
                }
            }
        };
        need.ok_or_else(|| constraint.unmet())
    }

    /// The registers that suit a value best among those that the constraint allows.
    fn registers_for(&self, constraint: &Constraint<Choice>, mode: Mode) -> Option<Need> {
        let class =
            if mode.is_float() || matches!(mode, Mode::Vector(_)) { Class::Float } else { Class::Integer };
        let suited = constraint.choices.iter().find(|choice| choice.class() == class);
        let words = self.word_count(mode);
        match *suited.or(constraint.choices.first())? {
            Choice::Flag(condition) => constraint.is_output.then_some(Need::Placed(Place::Flag(condition))),
            choice if choice.class() == Class::Float => (words <= 2).then_some(Need::Registers(choice, 1)),
            choice => Some(Need::Registers(choice, words)),
        }
    }

    /// The input as a constant in the text, if it is one that the constraint allows.
    fn constant_filling(&self, constraint: &Constraint<Choice>, node: Node) -> Option<Filling> {
        let letters = &constraint.constants;
        let allows_registers = !constraint.choices.is_empty();
        if let Some(constant) = self.graph.as_const(node) {
            let value = match constant.mode() {
                Mode::Int(2..) => self.graph.as_i64(node)?,
                mode if mode.is_float() && allows_registers => return None,
                _ => constant.to_u64()?.cast_signed(),
            };
            // Hardly any instruction holds more than 32 bits.
            let is_usable = i32::try_from(value).is_ok() || !allows_registers;
            return (is_usable && letters.iter().any(|&letter| fits(letter, value)))
                .then_some(Filling::Integer(value));
        }
        // Position-independent code can do little with an absolute address, so a register is better.
        if allows_registers || !letters.iter().any(|letter| matches!(letter, 'i' | 's')) {
            return None;
        }
        let address = self.source_node(node, 0)?;
        let (base, offset) = match (self.graph.op(address), self.graph.inputs(address)) {
            (Op::Offset, &[base, offset]) => (base, self.graph.as_i64(offset)?),
            _ => (address, 0),
        };
        self.spelled_address(base, offset).map(Filling::Symbol)
    }
}

//! Matching constraints with arguments and results, and choosing among their alternatives: a constant if one
//! fits, else registers, else memory.

use firth_irgraph::{InlineAssembly, Mode, Node};

use super::constraints::{Choice, Constraint};
use crate::arm32::inst::{Half, Operand2, Reg};
use crate::arm32::select::Regs;
use crate::arm32::select::Selector;
use crate::arm32::select::packing::Packing;
use crate::arm32::template::Filling;
use crate::machine::Class;
use crate::select::assembly::{Refusal, Subject, is_empty, subjects, tied_inputs};

/// An input of more words goes in memory if it may.
const MOST_WORDS_IN_REGISTERS: usize = 4;

/// All operands of one piece of assembly.
#[derive(Default)]
pub(super) struct Plan<'a> {
    /// Where each operand is, in the order in which the template numbers them.
    pub(super) places: Vec<Place>,
    pub(super) groups: Vec<Group<'a>>,
    /// Inputs of an empty template that must be computed, but need not all be in registers at once.
    pub(super) computed: Vec<Node>,
    is_empty: bool,
}

/// Where an operand is while the assembly runs. Numbers are those of groups.
#[derive(Clone)]
pub(super) enum Place {
    Registers(usize),
    /// In memory, at the address in the group.
    Memory(usize),
    Constant(Filling),
    /// Anywhere, as the template is empty.
    Unseen,
}

/// Neighbouring registers that hold an input, an output, or an input and the output that it is tied to.
pub(super) struct Group<'a> {
    /// The text of its constraint, for messages.
    pub(super) constraint: &'a str,
    pub(super) choice: Choice,
    pub(super) words: usize,
    pub(super) input: Option<Input>,
    pub(super) output: Option<Sink>,
    /// It is an early clobber: an output that is written before all inputs are read.
    pub(super) is_early: bool,
    /// Its first register, if the allocator has no say.
    pub(super) pin: Option<Reg>,
}

/// What a group is filled with.
pub(super) enum Input {
    Value(Node, Packing),
    /// The address of a copy of the value in the frame.
    AddressOfCopy(Node, Packing),
}

/// Where a group's content goes afterwards.
pub(super) enum Sink {
    Result { number: u32, mode: Mode, packing: Packing },
    Memory { address: Node, bytes: usize },
}

impl<'a> Group<'a> {
    /// The registers that suit a value best among those that the constraint allows, with nothing in them yet.
    fn for_value(constraint: &Constraint<'a>, packing: &Packing) -> Option<Self> {
        let suited = constraint.choices.iter().find(|choice| choice.class() == packing.class());
        let &choice = suited.or(constraint.choices.first())?;
        Some(Self::new(constraint, choice, packing.words()))
    }

    fn new(constraint: &Constraint<'a>, choice: Choice, words: usize) -> Self {
        Self {
            constraint: constraint.text,
            choice,
            words,
            input: None,
            output: None,
            is_early: false,
            pin: None,
        }
    }

    pub(super) fn class(&self) -> Class {
        self.choice.class()
    }

    /// The number of registers.
    pub(super) fn count(&self) -> usize {
        if self.class() == Class::Float { self.words.div_ceil(2) } else { self.words }
    }

    pub(super) fn half(&self) -> Half {
        if matches!(self.choice, Choice::HighHalf(_)) { Half::High } else { Half::Low }
    }

    pub(super) fn pinned_regs(&self) -> Option<Regs> {
        let first = self.pin?;
        Some((0..self.count()).map(|index| first.plus(index)).collect())
    }

    /// The node that it is filled from.
    pub(super) fn input_node(&self) -> Option<Node> {
        let (Input::Value(node, _) | Input::AddressOfCopy(node, _)) = self.input.as_ref()?;
        Some(*node)
    }
}

impl<'a> Plan<'a> {
    fn add_registers(&mut self, group: Group<'a>) -> Place {
        self.groups.push(group);
        Place::Registers(self.groups.len() - 1)
    }

    fn add_address(&mut self, constraint: &Constraint<'a>, input: Input) -> Place {
        self.groups
            .push(Group { input: Some(input), ..Group::new(constraint, Choice::Any(Class::Integer), 1) });
        Place::Memory(self.groups.len() - 1)
    }
}

/// Whether one of gcc's letters for constants allows this value.
fn fits(letter: char, value: i64) -> bool {
    let is_word = i32::try_from(value).is_ok();
    let word = value as u32;
    match letter {
        // A second operand, as it is, inverted or negated.
        'I' => is_word && Operand2::immediate(word).is_some(),
        'K' => is_word && Operand2::immediate(!word).is_some(),
        'L' => is_word && Operand2::immediate(word.wrapping_neg()).is_some(),
        // The offset of an `ldr`.
        'J' => (-4095..=4095).contains(&value),
        // The amount of a shift, or a factor that a shift can stand for.
        'M' => is_word && (word <= 32 || word.is_power_of_two()),
        // The constant of a `movw`.
        'j' => (0..=0xffff).contains(&value),
        _ => matches!(letter, 'i' | 'n'),
    }
}

impl Selector<'_> {
    pub(super) fn plan_operands<'c>(
        &self,
        node: Node,
        assembly: &InlineAssembly,
        constraints: &[Constraint<'c>],
    ) -> Result<Plan<'c>, Refusal> {
        let subjects = subjects(constraints, self.graph, node, assembly)?;
        let tied = tied_inputs(constraints, &subjects)?;
        let mut plan = Plan { is_empty: is_empty(assembly), ..Plan::default() };
        for (index, constraint) in constraints.iter().enumerate() {
            let place = match (constraint.tie, subjects[index]) {
                (Some(output), _) => plan.places[output].clone(),
                (None, Subject::Result(number, mode)) => {
                    let packing = self.packing_of(mode)?;
                    let mut group =
                        Group::for_value(constraint, &packing).ok_or_else(|| constraint.unmet())?;
                    group.input = tied[index].map(|input| self.value_input(input)).transpose()?;
                    group.output = Some(Sink::Result { number, mode, packing });
                    group.is_early = constraint.is_early;
                    plan.add_registers(group)
                }
                (None, Subject::Argument(address)) if constraint.is_indirect => {
                    self.plan_indirect(&mut plan, constraint, address, tied[index])?
                }
                (None, Subject::Argument(value)) => self.plan_input(&mut plan, constraint, value)?,
            };
            plan.places.push(place);
        }
        Ok(plan)
    }

    fn packing_of(&self, mode: Mode) -> Result<Packing, Refusal> {
        Packing::new(self.declarations.types(), mode)
            .ok_or_else(|| "an operand is empty, or has an element that straddles two registers".into())
    }

    fn value_input(&self, node: Node) -> Result<Input, Refusal> {
        Ok(Input::Value(node, self.packing_of(self.graph.mode(node))?))
    }

    /// Places an operand that is given by its address. It stays in memory, unless it is an output with a tied input.
    fn plan_indirect<'c>(
        &self,
        plan: &mut Plan<'c>,
        constraint: &Constraint<'c>,
        address: Node,
        tied_input: Option<Node>,
    ) -> Result<Place, Refusal> {
        if self.graph.mode(address) != Mode::Ptr {
            return Err(constraint.unmet());
        }
        match tied_input {
            Some(input) => {
                let packing = self.packing_of(self.graph.mode(input))?;
                let mut group = Group::for_value(constraint, &packing).ok_or_else(|| constraint.unmet())?;
                group.output = Some(Sink::Memory { address, bytes: packing.bytes() });
                group.input = Some(Input::Value(input, packing));
                group.is_early = constraint.is_early;
                Ok(plan.add_registers(group))
            }
            None if plan.is_empty => Ok(Place::Unseen),
            None if constraint.allows_memory => Ok(plan.add_address(constraint, self.value_input(address)?)),
            None => Err(constraint.unmet()),
        }
    }

    fn plan_input<'c>(
        &self,
        plan: &mut Plan<'c>,
        constraint: &Constraint<'c>,
        value: Node,
    ) -> Result<Place, Refusal> {
        if let Some(constant) = self.constant_filling(constraint, value) {
            return Ok(Place::Constant(constant));
        }
        if plan.is_empty && constraint.allows_memory {
            plan.computed.push(value);
            return Ok(Place::Unseen);
        }
        let packing = self.packing_of(self.graph.mode(value))?;
        let prefers_memory = constraint.allows_memory && packing.words() > MOST_WORDS_IN_REGISTERS;
        match Group::for_value(constraint, &packing) {
            Some(group) if !prefers_memory => {
                Ok(plan.add_registers(Group { input: Some(Input::Value(value, packing)), ..group }))
            }
            _ if constraint.allows_memory => {
                Ok(plan.add_address(constraint, Input::AddressOfCopy(value, packing)))
            }
            _ => Err(constraint.unmet()),
        }
    }

    /// The input as a constant in the text, if it is one that the constraint allows.
    fn constant_filling(&self, constraint: &Constraint, node: Node) -> Option<Filling> {
        let letters = &constraint.constants;
        let allows_registers = !constraint.choices.is_empty();
        if let Some(constant) = self.graph.as_const(node) {
            let value = match constant.mode() {
                Mode::Int(2..) => self.graph.as_i64(node)?,
                Mode::F32 | Mode::F64 if allows_registers => return None,
                _ => constant.to_u64()? as i64,
            };
            return letters.iter().any(|&letter| fits(letter, value)).then_some(Filling::Integer(value));
        }
        // Position-independent code can do little with an absolute address, so a register is better.
        let allows_symbols = letters.contains(&'i') || letters.contains(&'s');
        if allows_symbols && !allows_registers { self.symbol_filling(node) } else { None }
    }

    fn symbol_filling(&self, node: Node) -> Option<Filling> {
        let address = self.source_node(node, 0)?;
        let (base, offset) = self.as_constant_offset(address).unwrap_or((address, 0));
        self.spelled_address(base, offset.into()).map(Filling::Symbol)
    }
}

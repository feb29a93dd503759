//! Matching constraints with arguments and results, and choosing among their alternatives: a constant if one
//! fits, else registers, else memory.

use firth_irgraph::{InlineAssembly, Mode, Node, Op, Symbol};

use super::constraints::{Choice, Constraint};
use super::packing::Packing;
use super::placement::Group;
use super::template::Filling;
use crate::arm32::emit::spell_symbol;
use crate::arm32::inst::{Operand2, Sym};
use crate::arm32::select::{Refusal, Selector};
use crate::machine::Class;

/// An input of more words goes in memory if it may.
const MOST_WORDS: usize = 4;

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

/// What a group is filled with.
pub(super) enum Source {
    Value(Node, Packing),
    /// The address of a copy of the value in the frame.
    Copy(Node, Packing),
}

/// Where a group's content goes afterwards.
pub(super) enum Target {
    Result(u32, Mode, Packing),
    /// So many bytes go to this address.
    Store(Node, usize),
}

/// All operands of one piece of assembly. `sources` and `targets` are parallel to `groups`.
#[derive(Default)]
pub(super) struct Plan<'a> {
    pub(super) places: Vec<Place>,
    pub(super) groups: Vec<Group<'a>>,
    pub(super) sources: Vec<Option<Source>>,
    pub(super) targets: Vec<Option<Target>>,
    /// Inputs of an empty template that must be computed, but need not all be in registers at once.
    pub(super) computed: Vec<Node>,
    is_empty: bool,
}

/// What a constraint applies to.
#[derive(Clone, Copy)]
enum Subject {
    Argument(Node),
    Result(u32, Mode),
}

impl<'a> Plan<'a> {
    fn add(
        &mut self,
        constraint: &Constraint<'a>,
        (choice, words): (Choice, usize),
        source: Option<Source>,
        target: Option<Target>,
    ) -> usize {
        let input = source.as_ref().map(|(Source::Value(node, _) | Source::Copy(node, _))| *node);
        let (is_written, is_early) = (target.is_some(), target.is_some() && constraint.is_early);
        let constraint = constraint.text;
        self.groups.push(Group { constraint, choice, words, input, is_written, is_early, pin: None });
        self.sources.push(source);
        self.targets.push(target);
        self.groups.len() - 1
    }

    fn add_address(&mut self, constraint: &Constraint<'a>, source: Source) -> Place {
        Place::Memory(self.add(constraint, (Choice::Any(Class::Integer), 1), Some(source), None))
    }
}

/// The registers that suit the value best, and its size in words.
fn choose(constraint: &Constraint, packing: &Packing) -> Option<(Choice, usize)> {
    let choice = constraint.choices.iter().min_by_key(|choice| choice.class() != packing.class())?;
    Some((*choice, packing.words()))
}

fn unmet(constraint: &Constraint) -> Refusal {
    format!("an operand does not fit its constraint {:?}", constraint.text)
}

fn subjects(constraints: &[Constraint], arguments: &[Node], results: &[Mode]) -> Option<Vec<Subject>> {
    let (mut arguments, mut results) = (arguments.iter(), (0..).zip(results));
    let subject = |constraint: &Constraint| match constraint.is_output && !constraint.is_indirect {
        true => results.next().map(|(index, &mode)| Subject::Result(index, mode)),
        false => arguments.next().copied().map(Subject::Argument),
    };
    let subjects = constraints.iter().map(subject).collect::<Option<_>>()?;
    (arguments.next().is_none() && results.next().is_none()).then_some(subjects)
}

/// For each output, the argument that starts in its place.
fn ties(constraints: &[Constraint], subjects: &[Subject]) -> Result<Vec<Option<Node>>, Refusal> {
    let mut ties = vec![None; constraints.len()];
    for (index, (constraint, &subject)) in constraints.iter().zip(subjects).enumerate() {
        let (Some(output), Subject::Argument(argument)) = (constraint.tie, subject) else { continue };
        if output >= index || !constraints[output].is_output || ties[output].is_some() {
            return Err(format!("the constraint {:?} names no output of its own", constraint.text));
        }
        ties[output] = (!constraint.is_indirect).then_some(argument);
    }
    Ok(ties)
}

fn fits(letter: char, value: i64) -> bool {
    let is_operand = |value: i64| Operand2::immediate(value as u32).is_some();
    let is_word = i32::try_from(value).is_ok();
    match letter {
        'I' => is_word && is_operand(value),
        'J' => (-4095..=4095).contains(&value),
        'K' => is_word && is_operand(!value),
        'L' => is_word && is_operand(-value),
        'M' => is_word && ((0..=32).contains(&value) || (value as u32).is_power_of_two()),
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
        let subjects = subjects(constraints, &self.graph.inputs(node)[1..], &assembly.results)
            .ok_or("the constraints do not match the arguments and results in number")?;
        let mut plan = Plan { is_empty: super::is_empty(assembly), ..Plan::default() };
        for ((constraint, tie), subject) in
            constraints.iter().zip(ties(constraints, &subjects)?).zip(subjects)
        {
            let place = match (subject, constraint.tie) {
                (_, Some(output)) => plan.places[output].clone(),
                (Subject::Result(index, mode), _) => {
                    let packing = Packing::new(self.declarations.types(), mode)?;
                    let choice = choose(constraint, &packing).ok_or_else(|| unmet(constraint))?;
                    let source = tie.map(|input| self.value_source(input)).transpose()?;
                    let target = Target::Result(index, mode, packing);
                    Place::Registers(plan.add(constraint, choice, source, Some(target)))
                }
                (Subject::Argument(address), _) if constraint.is_indirect => {
                    self.plan_indirect(&mut plan, constraint, address, tie)?
                }
                (Subject::Argument(value), _) => self.plan_input(&mut plan, constraint, value)?,
            };
            plan.places.push(place);
        }
        Ok(plan)
    }

    fn packing_of(&self, node: Node) -> Result<Packing, Refusal> {
        Packing::new(self.declarations.types(), self.graph.mode(node))
    }

    fn value_source(&self, node: Node) -> Result<Source, Refusal> {
        Ok(Source::Value(node, self.packing_of(node)?))
    }

    /// Only a tied input tells how large the object is, so without one it stays in memory.
    fn plan_indirect<'c>(
        &self,
        plan: &mut Plan<'c>,
        constraint: &Constraint<'c>,
        address: Node,
        tie: Option<Node>,
    ) -> Result<Place, Refusal> {
        match tie {
            _ if self.graph.mode(address) != Mode::Ptr => Err(unmet(constraint)),
            Some(input) => {
                let packing = self.packing_of(input)?;
                let choice = choose(constraint, &packing).ok_or_else(|| unmet(constraint))?;
                let target = Target::Store(address, packing.bytes());
                Ok(Place::Registers(plan.add(
                    constraint,
                    choice,
                    Some(Source::Value(input, packing)),
                    Some(target),
                )))
            }
            None if plan.is_empty => Ok(Place::Unseen),
            None if constraint.allows_memory => Ok(plan.add_address(constraint, self.value_source(address)?)),
            None => Err(unmet(constraint)),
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
        let packing = self.packing_of(value)?;
        match choose(constraint, &packing)
            .filter(|choice| choice.1 <= MOST_WORDS || !constraint.allows_memory)
        {
            Some(choice) => {
                Ok(Place::Registers(plan.add(constraint, choice, Some(Source::Value(value, packing)), None)))
            }
            None if constraint.allows_memory => {
                Ok(plan.add_address(constraint, Source::Copy(value, packing)))
            }
            None => Err(unmet(constraint)),
        }
    }

    fn constant_filling(&self, constraint: &Constraint, node: Node) -> Option<Filling> {
        let (graph, letters) = (self.graph, &constraint.constants);
        if let Some(value) = graph.as_const(node) {
            let value = match value.mode() {
                Mode::Int(2..) => graph.as_i64(node)?,
                Mode::F32 | Mode::F64 if !constraint.choices.is_empty() => return None,
                _ => value.to_u64()? as i64,
            };
            return letters.iter().any(|&letter| fits(letter, value)).then_some(Filling::Integer(value));
        }
        // Position-independent code can do little with an absolute address, so a register is better.
        if !constraint.choices.is_empty() || !letters.iter().any(|letter| matches!(letter, 'i' | 's')) {
            return None;
        }
        let (node, _) = self.origin(node, 0)?;
        let (base, offset) = match graph.op(node) {
            Op::Offset => (graph.input(node, 0), self.signed_immediate(graph.input(node, 1))?),
            _ => (node, 0),
        };
        let mut text = match *graph.op(base) {
            Op::SymConst(Symbol::Address(entity)) => spell_symbol(self.declarations, Sym::Entity(entity)),
            Op::SymConst(Symbol::Label(owner, label)) => {
                spell_symbol(self.declarations, Sym::Label(owner, label))
            }
            _ => return None,
        };
        if offset != 0 {
            text.extend(format!("{offset:+}").bytes());
        }
        Some(Filling::Symbol(text))
    }
}

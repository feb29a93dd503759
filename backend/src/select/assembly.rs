//! Reading the constraints and the template of inline assembly, in LLVM's notation.
//!
//! The alternatives of an operand are pooled: any of them will do. A target adds its own letters and registers.

use firth_irgraph::{Graph, InlineAssembly, Mode, Node, Op, Symbol};
use firth_transform::PassError;

use super::{Patterns, Selector};
use crate::code::Reg;
use crate::machine::{Class, Instruction, RegisterSet};
use crate::object::Sym;
use crate::object::names::spell_symbol;

/// Why a piece of assembly cannot be compiled.
pub(crate) type Refusal = String;

/// A target's choices of registers, and the codes that stand for them.
pub(crate) trait Codes: Sized {
    /// Adds what a code allows, and tells whether the target knows it.
    fn add(constraint: &mut Constraint<Self>, code: &str) -> Result<bool, Refusal>;

    /// Any register of a class.
    fn any(class: Class) -> Self;

    /// The registers that a clobber of this name stands for.
    fn clobbered(name: &str) -> Result<RegisterSet, Refusal>;
}

/// What one output or input allows.
#[derive(Debug)]
pub(crate) struct Constraint<'a, Choice> {
    pub(crate) text: &'a str,
    pub(crate) is_output: bool,
    /// An output that is written before all inputs are read.
    pub(crate) is_early: bool,
    /// Its argument is the operand's address.
    pub(crate) is_indirect: bool,
    /// The output whose place this input shares.
    pub(crate) tie: Option<usize>,
    pub(crate) choices: Vec<Choice>,
    pub(crate) allows_memory: bool,
    /// The letters that allow constants.
    pub(crate) constants: Vec<char>,
}

/// The operands' constraints, in the order in which the template numbers them, and the clobbered registers.
pub(crate) fn parse<C: Codes>(text: &str) -> Result<(Vec<Constraint<'_, C>>, RegisterSet), Refusal> {
    let mut operands = Vec::new();
    let mut clobbers = RegisterSet::default();
    for entry in text.split_terminator(',') {
        match entry.strip_prefix('~').and_then(braced) {
            Some(name) => clobbers |= C::clobbered(&name)?,
            None => operands.push(operand(entry)?),
        }
    }
    Ok((operands, clobbers))
}

fn operand<C: Codes>(text: &str) -> Result<Constraint<'_, C>, Refusal> {
    let mut constraint = Constraint {
        text,
        is_output: text.starts_with('='),
        is_early: false,
        is_indirect: false,
        tie: None,
        choices: Vec::new(),
        allows_memory: false,
        constants: Vec::new(),
    };
    let mut rest = text.strip_prefix('=').unwrap_or(text);
    while !rest.is_empty() {
        let (code, after) = split_code(rest).ok_or_else(|| constraint.unknown())?;
        constraint.add(code)?;
        rest = after;
    }
    Ok(constraint)
}

/// Splits off the first code: a letter, `^` and two letters, a number, or a register in braces.
fn split_code(text: &str) -> Option<(&str, &str)> {
    let length = match text.chars().next()? {
        '{' => text.find('}')? + 1,
        '^' => 3,
        '0'..='9' => text.bytes().take_while(u8::is_ascii_digit).count(),
        _ => 1,
    };
    text.split_at_checked(length)
}

impl<C: Codes> Constraint<'_, C> {
    fn add(&mut self, code: &str) -> Result<(), Refusal> {
        match code {
            // The bar between alternatives, and the mark of operands that may be exchanged.
            "|" | "%" => {}
            "&" => self.is_early = true,
            "*" => self.is_indirect = true,
            "m" | "o" | "V" | "<" | ">" => self.allows_memory = true,
            "i" | "n" | "s" => self.constants.extend(code.chars()),
            "X" => {
                self.choices.extend(Class::ALL.map(C::any));
                self.constants.push('i');
                self.allows_memory = true;
            }
            _ if let (Ok(output), false) = (code.parse(), self.is_output) => self.tie = Some(output),
            _ if C::add(self, code)? => {}
            _ => return Err(self.unknown()),
        }
        Ok(())
    }

    fn unknown(&self) -> Refusal {
        format!("the constraint {:?} is unknown", self.text)
    }

    pub(crate) fn unmet(&self) -> Refusal {
        format!("an operand does not fit its constraint {:?}", self.text)
    }
}

/// The name between braces, in lower case.
pub(crate) fn braced(code: &str) -> Option<String> {
    Some(code.strip_prefix('{')?.strip_suffix('}')?.to_ascii_lowercase())
}

/// What a constraint applies to.
#[derive(Clone, Copy)]
pub(crate) enum Subject {
    Argument(Node),
    Result(u32, Mode),
}

/// What each constraint applies to. A direct output is a result, and all else an argument.
pub(crate) fn subjects<C>(
    constraints: &[Constraint<C>],
    graph: &Graph,
    node: Node,
    assembly: &InlineAssembly,
) -> Result<Vec<Subject>, Refusal> {
    const MISMATCH: &str = "the constraints do not match the arguments and results in number";
    let (_memory, arguments) = graph.inputs(node).split_first().expect("an Asm takes memory");
    let mut arguments = arguments.iter();
    let mut results = (0..).zip(&assembly.results);
    let mut subjects = Vec::new();
    for constraint in constraints {
        if constraint.is_output && !constraint.is_indirect {
            let (number, &mode) = results.next().ok_or(MISMATCH)?;
            subjects.push(Subject::Result(number, mode));
        } else {
            subjects.push(Subject::Argument(*arguments.next().ok_or(MISMATCH)?));
        }
    }
    let are_all_taken = arguments.next().is_none() && results.next().is_none();
    if are_all_taken { Ok(subjects) } else { Err(MISMATCH.into()) }
}

/// For each output, the argument that starts in its place.
pub(crate) fn tied_inputs<C>(
    constraints: &[Constraint<C>],
    subjects: &[Subject],
) -> Result<Vec<Option<Node>>, Refusal> {
    let mut tied = vec![None; constraints.len()];
    for (index, (constraint, &subject)) in constraints.iter().zip(subjects).enumerate() {
        let (Some(output), Subject::Argument(argument)) = (constraint.tie, subject) else { continue };
        if output >= index || !constraints[output].is_output || tied[output].is_some() {
            return Err(format!("the constraint {:?} names no output of its own", constraint.text));
        }
        if !constraint.is_indirect {
            tied[output] = Some(argument);
        }
    }
    Ok(tied)
}

pub(crate) fn is_empty(assembly: &InlineAssembly) -> bool {
    assembly.template.as_bytes().trim_ascii().is_empty()
}

/// A piece of a template.
pub(crate) enum Token<'a> {
    Text(&'a [u8]),
    /// The operand at this position, with a modifier that may be empty.
    Operand(usize, &'a str),
    /// Anything else after a dollar sign.
    Sign(&'a str),
}

/// Hands each piece of a template to `visit`, which fails if it does not suit. `unique` is what `${:uid}` stands for.
pub(crate) fn scan_template(
    mut rest: &[u8],
    unique: u64,
    comment: &str,
    mut visit: impl FnMut(Token) -> Option<()>,
) -> Result<(), Refusal> {
    let unique = unique.to_string();
    while let Some(dollar) = rest.iter().position(|&byte| byte == b'$') {
        visit(Token::Text(&rest[..dollar]));
        rest = &rest[dollar + 1..];
        let length = reference_length(rest);
        let reference = String::from_utf8_lossy(&rest[..length]);
        let inner = reference.trim_matches(['{', '}']);
        let token = match inner.split_once(':').unwrap_or((inner, "")) {
            ("$", "") => Token::Text(b"$"),
            ("", "uid") => Token::Text(unique.as_bytes()),
            ("", "comment") => Token::Text(comment.as_bytes()),
            ("", "private") => Token::Text(b".L"),
            (number, modifier) => {
                number.parse().map_or(Token::Sign(inner), |position| Token::Operand(position, modifier))
            }
        };
        visit(token).ok_or_else(|| format!("`${reference}` in the template fits no operand"))?;
        rest = &rest[length..];
    }
    visit(Token::Text(rest));
    Ok(())
}

/// How many bytes after a dollar sign belong to it.
fn reference_length(text: &[u8]) -> usize {
    match text.first() {
        Some(b'{') => text.iter().position(|&byte| byte == b'}').map_or(1, |end| end + 1),
        Some(b'0'..=b'9') => text.iter().take_while(|byte| byte.is_ascii_digit()).count(),
        Some(_) => 1,
        None => 0,
    }
}

impl<I: Patterns> Selector<'_, I> {
    /// A number that no other instruction of the program has: Cantor's pairing of function and position.
    pub(crate) fn unique_number(&self) -> u64 {
        let function = self.graph.function().index() as u64;
        let position = self.out.codes.len() as u64;
        let sum = function + position;
        sum * (sum + 1) / 2 + position
    }

    /// The address at an offset from the node as the assembler spells it, if the node is a symbol.
    pub(crate) fn spelled_address(&self, base: Node, offset: i64) -> Option<Vec<u8>> {
        let symbol = match *self.graph.op(base) {
            Op::SymConst(Symbol::Address(entity)) => Sym::Entity(entity),
            Op::SymConst(Symbol::Label(function, label)) => Sym::Label(function, label),
            _ => return None,
        };
        let mut text = spell_symbol(self.declarations, symbol);
        if offset != 0 {
            text.extend(format!("{offset:+}").bytes());
        }
        Some(text)
    }

    /// An instruction that names or clobbers one of these callee-saved registers, as only inline assembly does.
    pub(crate) fn assembly_in(&self, registers: RegisterSet) -> Option<&Instruction> {
        if registers.is_empty() {
            return None;
        }
        let instructions = &self.out.blocks.instructions.items;
        instructions.iter().find(|instruction| !(instruction.reserved() & registers).is_empty())
    }

    /// Refuses inline assembly that needs one of these registers, which have another role.
    pub(crate) fn refuse_assembly_in(&self, registers: RegisterSet, role: &str) -> Result<(), PassError> {
        let Some(instruction) = self.assembly_in(registers) else { return Ok(()) };
        let register = (instruction.reserved() & registers).iter().next().expect("it needs one of them");
        let message = format!("inline assembly needs {}, which is {role}", Reg::<I>::from(register));
        let (_code, origin) = &self.out.codes[instruction.code as usize];
        Err(PassError::new(message).at(origin.location))
    }

    pub(crate) fn assembly_error(&self, node: Node, assembly: &InlineAssembly, cause: &str) -> PassError {
        let message = format!("in the inline assembly {:?}: {cause}", assembly.template);
        PassError::new(message).at(self.graph.location(node))
    }
}

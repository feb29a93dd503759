//! The definition of a user's operation: `operation name(x:i32, y:i32), attributes => meaning`.
//!
//! It is read and checked as the rule that would replace the operation by its meaning.

use std::ops::Range;

use crate::check::check;
use crate::parse::{Draft, Form, Parser};
use crate::scan::is_word;
use crate::{MAX_OPERANDS, Operator, Result, Rule, Sort, refuse};

const LAWS: [&str; 3] = ["commutative", "associative", "idempotent"];

/// What a rule must know to call a user's operation.
#[derive(Clone, Debug)]
pub struct Signature {
    /// What it is called.
    pub name: String,
    /// The sort of each operand.
    pub operands: Vec<Sort>,
    /// The sort of its value.
    pub result: Sort,
    /// Whether its two operands may be exchanged.
    pub commutes: bool,
}

impl Signature {
    pub(crate) fn operator(&self, number: u8) -> Operator {
        Operator::Custom { number, arity: self.operands.len() as u8, commutes: self.commutes }
    }
}

/// An operation that a file defines.
#[derive(Clone, Debug)]
pub struct Definition {
    /// Where its name stands.
    pub span: Range<usize>,
    /// Its name, a pattern that applies it to a variable for each operand, and its meaning as the result.
    pub meaning: Rule,
    /// The names of the laws that it is declared to obey.
    pub laws: Vec<&'static str>,
    /// What it is declared to cost.
    pub cost: Option<u32>,
    /// What computes it on some targets.
    pub instructions: Vec<Instruction>,
}

/// `instruction target "encoding" "template"`, whose parts have not been checked.
#[derive(Clone, Debug)]
pub struct Instruction {
    /// Where the name of its target stands.
    pub target: Range<usize>,
    /// Its bits.
    pub encoding: String,
    /// Its assembly text, which may be empty.
    pub template: String,
}

impl<'a> Parser<'a> {
    /// Reads a definition if one comes next, and makes its operation known to what follows.
    pub(crate) fn definition(&mut self) -> Result<Option<Definition>> {
        let start = self.input.at;
        let keyword = self.input.take(|c| is_word(c) || c == '-');
        // A rule may have the name `operation`.
        if keyword != "operation" || self.input.eat(":") {
            self.input.at = start;
            return Ok(None);
        }
        self.require_version(2, start)?;
        let start = self.input.skip_blanks();
        let name = self.input.take(is_word);
        let span = start..self.input.at;
        let root = self.head(name, &span)?;

        let (mut laws, mut cost, mut instructions) = (Vec::new(), None, Vec::new());
        while self.input.eat(",") {
            self.input.next_line();
            if let Some(law) = LAWS.into_iter().find(|law| self.input.eat(law)) {
                laws.push(law);
            } else if cost.is_none() && self.input.eat("cost") {
                cost = Some(self.cost()?);
            } else if self.input.eat("instruction") {
                instructions.push(self.instruction()?);
            } else {
                return self.input.expected(&format!("{}, one cost, or an instruction", LAWS.join(", ")));
            }
        }
        self.input.expect("=>")?;
        let result = self.expression(0)?;
        self.input.end_line()?;

        let draft = self.draft(name, root, result);
        check_parts(&draft)?;
        let meaning = check(&draft, &self.signatures)?;
        let signature = signature_of(&meaning, laws.contains(&"commutative"), &span)?;
        self.signatures.push(signature);
        Ok(Some(Definition { span, meaning, laws, cost, instructions }))
    }

    /// The operands in their brackets. Gives the part that applies the new operation to them.
    fn head(&mut self, name: &str, span: &Range<usize>) -> Result<usize> {
        if name.is_empty() {
            return self.input.expected("the name of an operation");
        }
        if name == "once" || self.signatures.iter().any(|known| known.name == name) {
            return refuse(span, "this name is taken");
        }
        let Ok(number) = u8::try_from(self.signatures.len()) else {
            return refuse(span, "a file may have at most 256 operations");
        };
        self.input.expect("(")?;
        let mut operands = vec![self.operand()?];
        while self.input.eat(",") {
            operands.push(self.operand()?);
        }
        self.input.expect(")")?;
        if operands.len() > MAX_OPERANDS {
            return refuse(span, format!("an operation has at most {MAX_OPERANDS} operands"));
        }
        let operator = Operator::Custom { number, arity: operands.len() as u8, commutes: false };
        self.part(Form::Apply(operator), operands, span.start)
    }

    fn cost(&mut self) -> Result<u32> {
        let start = self.input.skip_blanks();
        let digits = self.input.take(is_word);
        digits
            .parse()
            .or_else(|_| refuse(&(start..self.input.at), "expected a cost, which is a whole number"))
    }

    fn instruction(&mut self) -> Result<Instruction> {
        let start = self.input.skip_blanks();
        self.input.take(|next| is_word(next) || next == '-');
        let target = start..self.input.at;
        let Some(encoding) = self.input.string()? else {
            return self.input.expected("the instruction's encoding in quotes");
        };
        let template = self.input.string()?.unwrap_or_default();
        Ok(Instruction { target, encoding: encoding.into(), template: template.into() })
    }
}

/// Refuses what only a rule may have.
fn check_parts(draft: &Draft) -> Result<()> {
    let mut operands = Vec::new();
    for part in &draft.parts[..draft.root] {
        match part.form {
            Form::Variable(name)
                if !name.starts_with(char::is_uppercase) && !operands.contains(&name) && !part.once =>
            {
                operands.push(name);
            }
            _ => {
                return refuse(
                    &part.span,
                    "each operand has a name of its own, which begins with a small letter",
                );
            }
        }
    }
    for part in &draft.parts[draft.root..] {
        let Form::Apply(operator) = part.form else { continue };
        if operator.is_division() {
            return refuse(&part.span, "a meaning cannot divide, since a division may fault");
        }
        if operator.asks_target() || matches!(operator, Operator::Zeros | Operator::Ones) {
            return refuse(
                &part.span,
                format!("a meaning depends on its operands alone, not on `{}`", operator.name()),
            );
        }
    }
    Ok(())
}

fn signature_of(meaning: &Rule, commutes: bool, span: &Range<usize>) -> Result<Signature> {
    let is_fixed = |sort: Sort| matches!(sort, Sort::Int(_) | Sort::Float(_)) || sort.is_relation();
    let head = &meaning.terms[meaning.root];
    let has_relation = meaning.pattern().iter().any(|term| term.sort.is_relation());
    if has_relation || !meaning.terms.iter().all(|term| is_fixed(term.sort)) {
        return refuse(
            span,
            "each operand and the meaning need a fixed mode of integers or floats, as in `x:i32`",
        );
    }
    if commutes && head.operands().count() != 2 {
        return refuse(span, "to be commutative, an operation must have two operands");
    }
    let operands = head.operands().map(|operand| meaning.terms[operand].sort).collect();
    Ok(Signature { name: meaning.name.to_string(), operands, result: head.sort, commutes })
}

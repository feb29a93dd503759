//! The grammar: from the text of a file to drafts of its rules.

use std::collections::HashSet;
use std::ops::Range;

use crate::check::check;
use crate::definition::{Definition, Signature};
use crate::scan::{Scanner, is_word};
use crate::{FLOAT_RELATIONS, Operator, RELATIONS, Result, Rule, VERSION, refuse};

/// With the limit on parts, this bounds every recursion over a rule.
const MAX_NESTING: usize = 32;
/// A checked rule numbers its variables with bytes.
const MAX_PARTS: usize = 200;

/// One part of an expression as it is written. Its operands are positions in [`Draft::parts`].
pub(crate) struct Part<'a> {
    pub form: Form<'a>,
    pub operands: Vec<usize>,
    pub span: Range<usize>,
    pub sorts: Vec<(&'a str, Range<usize>)>,
    pub once: bool,
}

#[derive(Clone, Copy)]
pub(crate) enum Form<'a> {
    Variable(&'a str),
    Integer(i64),
    Real(f64),
    Relation(u8),
    Apply(Operator),
}

/// A rule as it is written. Operands come before their users, so the pattern's parts end with its root.
pub(crate) struct Draft<'a> {
    /// The version of the language that its file is in.
    pub version: u32,
    pub name: &'a str,
    pub parts: Vec<Part<'a>>,
    pub root: usize,
    pub result: usize,
    pub condition: Option<usize>,
}

const LOGIC: u8 = 2;
const COMPARISON: u8 = 3;
/// The infix operators but for comparisons, with how tightly they bind. A sign comes before any that it begins with.
const INFIX: [(&str, Operator, u8); 15] = [
    ("||", Operator::Or, 1),
    ("&&", Operator::And, LOGIC),
    ("|", Operator::Or, 4),
    ("^", Operator::Xor, 5),
    ("&", Operator::And, 6),
    ("<<", Operator::Shl, 7),
    (">>u", Operator::LShr, 7),
    (">>s", Operator::AShr, 7),
    ("+", Operator::Add, 8),
    ("-", Operator::Sub, 8),
    ("*", Operator::Mul, 9),
    ("/u", Operator::UDiv, 9),
    ("/s", Operator::SDiv, 9),
    ("%u", Operator::URem, 9),
    ("%s", Operator::SRem, 9),
];

/// An infix operator that has been read.
struct Infix {
    operator: Operator,
    level: u8,
    /// The part that is a comparison's relation.
    relation: Option<usize>,
}

/// What the name of a function stands for.
struct Callee {
    operator: Operator,
    /// The relation that the name of a comparison gives.
    relation: Option<u8>,
}

/// What a file holds, checked.
#[derive(Clone, Debug, Default)]
pub struct File {
    /// The operations that it defines.
    pub definitions: Vec<Definition>,
    /// Its rules.
    pub rules: Vec<Rule>,
}

/// Reads a file, which may call the `given` operations besides those that it defines.
pub fn parse(text: &str, given: Vec<Signature>) -> Result<File> {
    let input = Scanner::new(text);
    let mut parser = Parser { input, version: 0, signatures: given, parts: Vec::new(), depth: 0 };
    parser.read_version()?;
    let (mut file, mut names) = (File::default(), HashSet::new());
    while parser.input.next_line() {
        if let Some(definition) = parser.definition()? {
            file.definitions.push(definition);
            continue;
        }
        let start = parser.input.at;
        let draft = parser.rule()?;
        if !names.insert(draft.name) {
            return refuse(&(start..start + draft.name.len()), "an earlier rule has this name");
        }
        file.rules.push(check(&draft, &parser.signatures)?);
    }
    Ok(file)
}

pub(crate) struct Parser<'a> {
    pub input: Scanner<'a>,
    version: u32,
    /// The users' operations that are known so far.
    pub signatures: Vec<Signature>,
    parts: Vec<Part<'a>>,
    depth: usize,
}

impl<'a> Parser<'a> {
    /// Nothing after the number is looked at before it is known, as a newer file may hold any syntax.
    fn read_version(&mut self) -> Result<()> {
        self.input.next_line();
        if !self.input.eat("firth-rules") {
            return self
                .input
                .expected("`firth-rules 1` or a later version, with which a file of rules begins");
        }
        let start = self.input.skip_blanks();
        let digits = self.input.take(|c| c.is_ascii_digit());
        let span = start..self.input.at;
        match digits.parse::<u32>() {
            Ok(version @ 1..=VERSION) => {
                self.version = version;
                self.input.end_line()
            }
            _ if digits.trim_start_matches('0').is_empty() => refuse(&span, "expected a version, from 1 up"),
            _ => {
                let newer = format!("these rules are of version {digits}, and need a newer Firth");
                refuse(&span, format!("{newer}: this one reads up to {VERSION}"))
            }
        }
    }

    fn rule(&mut self) -> Result<Draft<'a>> {
        let name = self.input.take(|c| is_word(c) || c == '-');
        if name.is_empty() {
            return self.input.expected("the name of a rule");
        }
        if !self.input.eat(":") {
            return self.input.expected("`:` after the name of the rule");
        }
        let root = self.expression(0)?;
        self.input.expect("=>")?;
        let result = self.expression(0)?;
        let condition = if self.input.eat("if") { Some(self.expression(0)?) } else { None };
        self.input.end_line()?;
        Ok(Draft { condition, ..self.draft(name, root, result) })
    }

    /// A rule of the parts that have been read since the last.
    pub fn draft(&mut self, name: &'a str, root: usize, result: usize) -> Draft<'a> {
        let parts = std::mem::take(&mut self.parts);
        Draft { version: self.version, name, parts, root, result, condition: None }
    }

    /// Refuses what has been read since `start` if the file's version is older than that.
    pub fn require_version(&self, version: u32, start: usize) -> Result<()> {
        if self.version >= version {
            return Ok(());
        }
        let span = start..self.input.at;
        refuse(&span, format!("`{}` needs `firth-rules {version}`", &self.input.text[span.clone()]))
    }

    pub fn part(&mut self, form: Form<'a>, operands: Vec<usize>, start: usize) -> Result<usize> {
        let span = start..self.input.at;
        if self.parts.len() == MAX_PARTS {
            return refuse(&span, format!("a rule may have at most {MAX_PARTS} parts"));
        }
        self.parts.push(Part { form, operands, span, sorts: Vec::new(), once: false });
        Ok(self.parts.len() - 1)
    }

    fn require_truth(&mut self, part: usize) {
        let part = &mut self.parts[part];
        part.sorts.push(("i1", part.span.clone()));
    }

    /// An expression whose operators bind more tightly than `looser`.
    pub fn expression(&mut self, looser: u8) -> Result<usize> {
        let start = self.input.skip_blanks();
        let mut left = self.operand()?;
        while let Some(Infix { operator, level, relation }) = self.infix(looser)? {
            let right = self.expression(level)?;
            left =
                self.part(Form::Apply(operator), relation.into_iter().chain([left, right]).collect(), start)?;
            if level <= LOGIC {
                self.require_truth(left);
            }
        }
        Ok(left)
    }

    /// Takes the next infix operator, if it binds more tightly than `looser`.
    fn infix(&mut self, looser: u8) -> Result<Option<Infix>> {
        let before = self.input.at;
        let start = self.input.skip_blanks();
        if let Some(number) = RELATIONS.iter().position(|sign| self.input.eat(sign)) {
            if COMPARISON > looser {
                let relation = Some(self.part(Form::Relation(number as u8), vec![], before)?);
                return Ok(Some(Infix { operator: Operator::Cmp, level: COMPARISON, relation }));
            }
        } else if let Some(&(_, operator, level)) = INFIX.iter().find(|(sign, ..)| self.input.eat(sign))
            && level > looser
        {
            self.require_version(operator.first_version(), start)?;
            return Ok(Some(Infix { operator, level, relation: None }));
        }
        self.input.at = before;
        Ok(None)
    }

    pub fn operand(&mut self) -> Result<usize> {
        let start = self.input.skip_blanks();
        if self.depth == MAX_NESTING {
            return refuse(&(start..start), format!("expressions may nest at most {MAX_NESTING} deep"));
        }
        self.depth += 1;
        let part = self.bare_operand(start)?;
        self.depth -= 1;
        if self.input.eat(":") {
            let start = self.input.skip_blanks();
            match self.input.take(is_word) {
                "" => return self.input.expected("a mode such as `i8`, or a letter that names one"),
                sort => self.parts[part].sorts.push((sort, start..self.input.at)),
            }
        }
        Ok(part)
    }

    fn bare_operand(&mut self, start: usize) -> Result<usize> {
        if self.input.rest().trim_start_matches('-').starts_with(|c: char| c.is_ascii_digit()) {
            return self.number(start);
        }
        for (sign, operator) in [("-", Operator::Neg), ("~", Operator::Not), ("!", Operator::Not)] {
            if self.input.eat(sign) {
                let operand = self.operand()?;
                if sign == "!" {
                    self.require_truth(operand);
                }
                return self.part(Form::Apply(operator), vec![operand], start);
            }
        }
        let name = self.input.take(is_word);
        match (name, self.input.eat("(")) {
            ("" | "if", false) => {
                self.input.at = start;
                self.input.expected("an operand")
            }
            ("" | "once", true) => {
                let inner = self.expression(0)?;
                self.parts[inner].once |= name == "once";
                self.input.expect(")").map(|()| inner)
            }
            (_, true) => self.call(name, start),
            // Kept free for a wildcard, which two uses of a variable are not.
            ("_", false) => refuse(&(start..self.input.at), "`_` is reserved; give the variable a name"),
            (_, false) => self.part(Form::Variable(name), vec![], start),
        }
    }

    fn call(&mut self, name: &str, start: usize) -> Result<usize> {
        let span = start..start + name.len();
        let Some(Callee { operator, relation }) = self.callee(name) else {
            let mut names: Vec<&str> = self.signatures.iter().map(|signature| &*signature.name).collect();
            names.extend(Operator::ALL.iter().map(|operator| operator.name()).chain(FLOAT_RELATIONS));
            return refuse(
                &span,
                format!("there is no function `{name}`; there are once, {}", names.join(", ")),
            );
        };
        if operator.first_version() > self.version {
            return refuse(&span, format!("`{name}` needs `firth-rules {}`", operator.first_version()));
        }
        let mut operands = Vec::new();
        while !self.input.eat(")") {
            if !operands.is_empty() && !self.input.eat(",") {
                return self.input.expected("`,` or `)`");
            }
            operands.push(self.expression(0)?);
        }
        let (wanted, given) = (operator.arity() - usize::from(relation.is_some()), operands.len());
        if given != wanted {
            return refuse(&span, format!("the number of operands of `{name}` is {wanted}, not {given}"));
        }
        if let Some(relation) = relation {
            operands.insert(0, self.part(Form::Relation(relation), vec![], start)?);
        }
        self.part(Form::Apply(operator), operands, start)
    }

    /// A user's operation hides a built-in function, so that no later version can take its name away.
    fn callee(&self, name: &str) -> Option<Callee> {
        let built_in = Operator::ALL.iter().copied().find(|operator| operator.name() == name);
        let own = (0..=u8::MAX).zip(&self.signatures).find(|(_, signature)| signature.name == name);
        let own = own.map(|(number, signature)| signature.operator(number));
        // In version 1 a name can only mean what it meant before there were any.
        let operator = if self.version == 1 { built_in.or(own) } else { own.or(built_in) };
        if let Some(operator) = operator {
            return Some(Callee { operator, relation: None });
        }
        let position = FLOAT_RELATIONS.iter().position(|&relation| relation == name)?;
        Some(Callee { operator: Operator::FCmp, relation: Some((RELATIONS.len() + position) as u8) })
    }

    fn number(&mut self, start: usize) -> Result<usize> {
        self.input.eat("-");
        self.input.take(|c| is_word(c) || c == '.');
        let text = self.input.text[start..self.input.at].replace('_', "");
        let form = if text.contains('.') {
            text.parse().ok().filter(|&real: &f64| f64::from(real as f32) == real).map(Form::Real)
        } else if text.trim_start_matches('-').starts_with("0x") {
            i64::from_str_radix(&text.replacen("0x", "", 1), 16).ok().map(Form::Integer)
        } else {
            text.parse().ok().map(Form::Integer)
        };
        match form {
            Some(form) => self.part(form, vec![], start),
            None => refuse(
                &(start..self.input.at),
                "expected a signed 64-bit integer, or a float that an f32 holds exactly",
            ),
        }
    }
}

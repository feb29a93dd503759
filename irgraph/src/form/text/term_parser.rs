//! Parsing terms.

use super::lexer::{Token, Tokens, unquote};
use crate::form::term::{Kind, Result, Sigil, Term, deeper, fail};

impl Tokens<'_> {
    pub fn term(&mut self) -> Result<Term> {
        self.nested_term(0)
    }

    /// Whether a term begins here that belongs to the word before it. A node never does.
    pub fn value_follows(&self) -> bool {
        match self.token() {
            Token::Word => !matches!(self.text(), "as" | "at" | "in"),
            Token::Reference => !self.text().starts_with('%'),
            Token::Number | Token::String => true,
            _ => matches!(self.text(), "(" | "[" | "<"),
        }
    }

    /// The name after this sigil.
    pub fn reference(&mut self, sigil: Sigil) -> Result<Term> {
        let (at, first) = (self.at(), char::from(sigil as u8));
        if self.token() != Token::Reference || !self.text().starts_with(first) {
            return self.expected(&format!("a name that begins with `{first}`"));
        }
        Ok(Term { at, kind: Kind::Reference(sigil, unquote(&self.advance()[1..], at + 1)?) })
    }

    /// What `item` reads, any number of times with commas between, up to and including `close`.
    pub fn until<T>(&mut self, close: &str, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = Vec::new();
        while !self.eat(close) {
            items.push(item(self)?);
            if !self.eat(",") && self.text() != close {
                return self.expected(&format!("`,` or `{close}`"));
            }
        }
        Ok(items)
    }

    fn nested_term(&mut self, depth: usize) -> Result<Term> {
        let at = self.at();
        let depth = deeper(depth, at)?;
        let kind = match (self.token(), self.text().as_bytes()) {
            (Token::Number, _) => Kind::Number(self.advance().into()),
            (Token::String, _) => Kind::String(unquote(self.advance(), at)?),
            (Token::Reference, [b'%', ..]) => self.reference(Sigil::Node)?.kind,
            (Token::Reference, [b'$', ..]) => self.reference(Sigil::Type)?.kind,
            (Token::Reference, _) => Term::tagged("address", self.reference(Sigil::Entity)?).kind,
            (Token::Word, b"fn") => self.function_type(depth)?,
            (Token::Word, _) => match self.advance().to_owned() {
                tag if self.value_follows() => Term::tagged(tag, self.nested_term(depth)?).kind,
                word => Kind::Word(word.into()),
            },
            (_, b"(") => return self.record(depth),
            (_, b"[" | b"<") => self.list_or_sequence_type(depth)?,
            _ => return self.expected("a value"),
        };
        Ok(Term { at, kind })
    }

    /// Fields in parentheses. Around a single term, they only group.
    fn record(&mut self, depth: usize) -> Result<Term> {
        let at = self.at();
        self.expect("(")?;
        let mut fields = self.until(")", |tokens| tokens.nested_term(depth))?;
        Ok(if fields.len() == 1 { fields.remove(0) } else { Term { at, kind: Kind::Record(fields) } })
    }

    /// `[a, b]`, `[4 x i8]` or `<4 x i8>`.
    fn list_or_sequence_type(&mut self, depth: usize) -> Result<Kind> {
        let (tag, close) = if self.advance() == "[" { ("array", "]") } else { ("vector", ">") };
        let mut items = Vec::new();
        if self.token() == Token::Number {
            let number = self.nested_term(depth)?;
            if self.eat("x") {
                let (at, element) = (number.at, self.nested_term(depth)?);
                self.expect(close)?;
                return Ok(Term::tagged(tag, Term { at, kind: Kind::List(vec![element, number]) }).kind);
            }
            items.push(number);
            if self.text() != close {
                self.expect(",")?;
            }
        }
        if tag == "vector" {
            return self.expected("a vector type, such as `<4 x i32>`");
        }
        items.extend(self.until(close, |tokens| tokens.nested_term(depth))?);
        Ok(Kind::List(items))
    }

    /// `fn(ptr, ..., i32) (no_return) -> i32`.
    fn function_type(&mut self, depth: usize) -> Result<Kind> {
        let at = self.at();
        self.expect("fn")?;
        self.expect("(")?;
        let (mut parameters, mut fields) = (Vec::new(), Vec::new());
        self.until(")", |tokens| {
            match (tokens.at(), tokens.eat("...")) {
                (at, true) if !fields.is_empty() => return fail(at, "a function type has only one `...`"),
                (_, true) => fields.push(Term::tagged("variadic_from", Term::number(parameters.len()))),
                (_, false) => parameters.push(tokens.nested_term(depth)?),
            }
            Ok(())
        })?;
        fields.push(Term::tagged("parameters", Term::list(parameters)));
        if self.text() == "(" {
            fields.extend_from_slice(self.record(depth)?.as_record());
        }
        if self.eat("->") {
            fields.push(Term::tagged("result", self.nested_term(depth)?));
        }
        Ok(Term::tagged("function", Term { at, kind: Kind::Record(fields) }).kind)
    }
}

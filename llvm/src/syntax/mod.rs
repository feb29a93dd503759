//! The grammar that declarations and bodies share, on a cursor over a list of tokens.

pub(crate) mod attributes;
mod common_words;
mod constants;
mod division;
pub(crate) mod floats;
pub(crate) mod labels;
pub(crate) mod lexer;
pub(crate) mod operators;
mod parameters;
mod scope;
pub(crate) mod token;
pub(crate) mod types;

use std::borrow::Cow;
use std::ops::Range;
use std::str::FromStr;

use firth_irgraph::{Align, Name, Types};

pub(crate) use self::common_words::CommonWord;
pub(crate) use self::scope::Scope;
pub(crate) use self::token::{Kind, Token};
use crate::tables::metadata::{MetadataKind, metadata_kind};
use crate::tables::{self, Treatment};

/// What is wrong, and at which bytes of the text.
#[derive(Debug)]
pub(crate) struct Error {
    pub(crate) span: Range<usize>,
    pub(crate) cause: String,
}

pub(crate) type Result<T> = std::result::Result<T, Box<Error>>;

#[cold]
pub(crate) fn error(token: Token, cause: impl Into<String>) -> Box<Error> {
    Box::new(Error { span: token.span(), cause: cause.into() })
}

#[derive(Clone)]
pub(crate) struct Parser<'a> {
    pub(crate) scope: &'a Scope<'a>,
    /// Ends with `End`, which the cursor never passes.
    tokens: &'a [Token],
    pub(crate) position: usize,
}

impl<'a> Parser<'a> {
    pub(crate) fn new(scope: &'a Scope<'a>, tokens: &'a [Token]) -> Self {
        Self { scope, tokens, position: 0 }
    }

    pub(crate) fn types(&self) -> &'a Types {
        self.scope.program.types()
    }

    #[inline]
    pub(crate) fn peek(&self) -> Token {
        self.tokens[self.position]
    }

    /// The token so many after the next.
    #[inline]
    pub(crate) fn ahead(&self, distance: usize) -> Token {
        self.tokens[(self.position + distance).min(self.tokens.len() - 1)]
    }

    #[inline]
    pub(crate) fn at(&self, kind: Kind) -> bool {
        self.peek().kind == kind
    }

    #[inline]
    pub(crate) fn advance(&mut self) -> Token {
        let token = self.peek();
        if token.kind != Kind::End {
            self.position += 1;
        }
        token
    }

    #[inline]
    pub(crate) fn text(&self, token: Token) -> &'a str {
        token.text(self.scope.text)
    }

    pub(crate) fn name(&self, token: Token) -> Cow<'a, [u8]> {
        token.name(self.scope.text)
    }

    /// The next token if it is a keyword, and otherwise nothing.
    #[inline]
    pub(crate) fn word(&self) -> &'a str {
        if self.at(Kind::Word) { self.text(self.peek()) } else { "" }
    }

    #[inline]
    pub(crate) fn eat(&mut self, kind: Kind) -> bool {
        let found = self.at(kind);
        // Not `+= usize::from(found)`: rustc 1.95 loses that addition when it optimises a caller that branches.
        if found {
            self.position += 1;
        }
        found
    }

    /// Inlined, so that the comparison is with a word of known length.
    #[inline(always)]
    pub(crate) fn eat_word(&mut self, word: &str) -> bool {
        let found = self.word() == word;
        if found {
            self.position += 1;
        }
        found
    }

    #[inline]
    pub(crate) fn eat_common(&mut self, word: CommonWord) -> bool {
        let found = self.peek().common == Some(word);
        if found {
            self.position += 1;
        }
        found
    }

    #[inline]
    pub(crate) fn expect(&mut self, kind: Kind) -> Result<Token> {
        if self.at(kind) { Ok(self.advance()) } else { Err(self.expected(kind.description())) }
    }

    pub(crate) fn expect_word(&mut self, word: &str) -> Result<()> {
        if self.eat_word(word) { Ok(()) } else { Err(self.expected(&format!("`{word}`"))) }
    }

    #[inline]
    pub(crate) fn comma(&mut self) -> Result<()> {
        self.expect(Kind::Comma).map(drop)
    }

    /// Takes a comma, unless it is the one before an instruction's alignment or metadata.
    #[inline]
    pub(crate) fn eat_operand_comma(&mut self) -> bool {
        let after = self.ahead(1);
        self.at(Kind::Comma)
            && after.kind != Kind::MetadataName
            && after.common != Some(CommonWord::Align)
            && self.eat(Kind::Comma)
    }

    /// The start of a token's text, short enough for a message.
    pub(crate) fn quote(&self, token: Token) -> String {
        let text = self.text(token).split(['\r', '\n']).next().unwrap_or_default();
        match token.kind {
            Kind::Body => "`{`".into(),
            Kind::End if text.is_empty() => "nothing more".into(),
            _ if text.is_empty() => "a stray character".into(),
            _ => format!("`{}`", text[..text.floor_char_boundary(80)].replace(char::is_control, "?")),
        }
    }

    /// The error for a next token that does not belong, or that is a refused word.
    #[cold]
    pub(crate) fn expected(&self, what: &str) -> Box<Error> {
        if let Some(why) = tables::refusal(self.word()) {
            return self.refuse(self.peek(), why);
        }
        error(self.peek(), format!("expected {what}, found {}", self.quote(self.peek())))
    }

    /// An error that begins with the token itself.
    #[cold]
    pub(crate) fn blame(&self, token: Token, predicate: &str) -> Box<Error> {
        error(token, format!("{} {predicate}", self.quote(token)))
    }

    /// The error for a token that has a meaning in LLVM, with the reason if a table has one.
    #[cold]
    pub(crate) fn unsupported(&self, token: Token) -> Box<Error> {
        match tables::refusal(self.text(token)) {
            Some(why) => self.refuse(token, why),
            None => self.blame(token, "is not supported"),
        }
    }

    /// The error for something that is refused. `why` is one or more sentences.
    #[cold]
    pub(crate) fn refuse(&self, token: Token, why: &str) -> Box<Error> {
        self.blame(token, &format!("is not supported. {why}"))
    }

    pub(crate) fn integer<T: FromStr>(&mut self) -> Result<T> {
        let token = self.expect(Kind::Integer)?;
        self.text(token).parse().map_err(|_| self.blame(token, "is out of range"))
    }

    pub(crate) fn string(&mut self) -> Result<Name> {
        let token = self.expect(Kind::String)?;
        Ok(Name::from(&*self.name(token)))
    }

    /// The number after `align`.
    pub(crate) fn alignment(&mut self) -> Result<Align> {
        let token = self.peek();
        Align::new(self.integer()?).ok_or_else(|| self.blame(token, "is not a power of two up to 2^31"))
    }

    /// The number after an `align` that only says what an address is a multiple of. LLVM gives null its largest
    /// alignment, which is twice Firth's, and a lesser promise holds too.
    #[inline]
    pub(crate) fn promised_alignment(&mut self) -> Result<Align> {
        let token = self.peek();
        let number = if token.kind == Kind::Integer { token.number(self.scope.text) } else { None };
        let align = match number {
            Some(bytes) => Align::new(bytes.into()),
            None if self.text(token) == "4294967296" => Align::new(1 << 31),
            None => None,
        };
        let Some(align) = align else { return self.alignment() };
        self.advance();
        Ok(align)
    }

    /// Items between commas, up to and including the closing bracket.
    pub(crate) fn list<T>(
        &mut self,
        close: Kind,
        mut item: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut items = Vec::new();
        while !self.eat(close) {
            if !items.is_empty() && !self.eat(Kind::Comma) {
                return Err(self.expected(&format!("`,` or {}", close.description())));
            }
            items.push(item(self)?);
        }
        Ok(items)
    }

    pub(crate) fn in_parentheses<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.expect(Kind::OpenParen)?;
        let inside = read(self)?;
        self.expect(Kind::CloseParen)?;
        Ok(inside)
    }

    /// Passes over a bracket and all that is within it, if one comes next.
    pub(crate) fn skip_group(&mut self, open: Kind) {
        let depth = self.peek().depth;
        if self.eat(open) {
            while self.advance().depth > depth {}
        }
    }

    /// Moves to the next comma or closing bracket at this depth.
    pub(crate) fn skip_operand(&mut self) {
        let depth = self.peek().depth;
        let ends = |token: Token| token.depth < depth || (token.depth == depth && token.kind == Kind::Comma);
        while !self.at(Kind::End) && !ends(self.peek()) {
            self.advance();
        }
    }

    /// Takes an attachment such as `!dbg !7`, and returns its kind and the reference to its node if it is honoured.
    #[inline]
    pub(crate) fn attachment(&mut self) -> Result<Option<(MetadataKind, Token)>> {
        let name = self.expect(Kind::MetadataName)?;
        let reference = self.metadata_reference()?;
        let Some(row) = metadata_kind(self.text(name)) else { return Ok(None) };
        match row.treatment {
            Treatment::Honoured(kind) => Ok(reference.map(|reference| (kind, reference))),
            _ => Err(self.refuse(name, row.note)),
        }
    }

    /// Takes a metadata node, and returns the reference to it unless it is written in place.
    fn metadata_reference(&mut self) -> Result<Option<Token>> {
        if self.at(Kind::MetadataNumber) {
            return Ok(Some(self.advance()));
        }
        if !self.eat(Kind::MetadataName) {
            self.expect(Kind::Bang)?;
        }
        self.skip_group(if self.at(Kind::OpenBrace) { Kind::OpenBrace } else { Kind::OpenParen });
        Ok(None)
    }
}

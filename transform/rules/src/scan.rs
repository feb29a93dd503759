//! Tokens, blanks and comments. A rule ends with its line, unless the next one begins with `=>`, `if` or `&&`.
//! The definition of an operation also goes on after a comma.

use crate::{Result, refuse};

pub(crate) fn is_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

fn is_line_end(c: char) -> bool {
    c == '\n' || c == '\r'
}

/// A position in the text of a file.
pub(crate) struct Scanner<'a> {
    pub text: &'a str,
    pub at: usize,
}

impl<'a> Scanner<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, at: text.len() - text.trim_start_matches('\u{feff}').len() }
    }

    pub fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    pub fn take(&mut self, belongs: impl Fn(char) -> bool) -> &'a str {
        let rest = self.rest();
        let length = rest.len() - rest.trim_start_matches(belongs).len();
        self.at += length;
        &rest[..length]
    }

    /// Passes blanks and a comment, and tells where the next token is.
    pub fn skip_blanks(&mut self) -> usize {
        self.take(|c| c.is_whitespace() && !is_line_end(c));
        if self.rest().starts_with(';') {
            self.take(|c| !is_line_end(c));
        }
        self.at
    }

    /// Goes to the next token, on whichever line. False at the end of the text.
    pub fn next_line(&mut self) -> bool {
        self.skip_blanks();
        while !self.take(is_line_end).is_empty() {
            self.skip_blanks();
        }
        !self.rest().is_empty()
    }

    pub fn eat(&mut self, token: &str) -> bool {
        let before = self.at;
        if matches!(token, "=>" | "if" | "&&") {
            self.next_line();
        }
        self.skip_blanks();
        let goes_on = |c| token.ends_with(is_word) && is_word(c) || token == "if" && c == '-';
        let found = self.rest().strip_prefix(token).is_some_and(|after| !after.starts_with(goes_on));
        self.at = if found { self.at + token.len() } else { before };
        found
    }

    pub fn expected<T>(&mut self, what: &str) -> Result<T> {
        let start = self.skip_blanks();
        let hint = match self.rest().chars().next() {
            Some('<' | '>') => "; an order or a right shift ends in `u` or `s`, as in `<u` and `>>s`",
            Some('#' | '/') => "; a comment begins with `;`, and a division ends in `u` or `s`, as in `/u`",
            Some('%') => "; a remainder ends in `u` or `s`, as in `%u`",
            _ => "",
        };
        self.take(|c| !c.is_whitespace());
        refuse(&(start..self.at), format!("expected {what}{hint}"))
    }

    pub fn expect(&mut self, token: &str) -> Result<()> {
        if self.eat(token) { Ok(()) } else { self.expected(&format!("`{token}`")) }
    }

    /// The text between double quotes, if they come next. It has no escapes.
    pub fn string(&mut self) -> Result<Option<&'a str>> {
        if !self.eat("\"") {
            return Ok(None);
        }
        let text = self.take(|c| c != '"' && !is_line_end(c));
        self.expect("\"").map(|()| Some(text))
    }

    pub fn end_line(&mut self) -> Result<()> {
        self.skip_blanks();
        if self.rest().chars().next().is_none_or(is_line_end) {
            return Ok(());
        }
        self.expected("the end of the line")
    }
}

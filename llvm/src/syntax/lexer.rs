//! From text to tokens.
//!
//! [`Kind`]'s patterns are the definition. Nearly all of a body is words, numbers, names and commas between spaces,
//! and those are recognised here, which is quicker than a call of the generated lexer for each.

use std::ops::Range;

use logos::Logos;
use memchr::memchr2;

use super::{CommonWord, Kind, Result, Token, error};

/// How deep brackets, and named types within one another, may nest. It bounds the parser's recursion.
pub(crate) const MAX_NESTING: usize = 256;

/// A low guess at the bytes of text for each token, for reserving memory.
const TYPICAL_TOKEN_BYTES: usize = 4;

const DIGIT: u8 = 1;
const WORD: u8 = 2;
const NAME: u8 = 4;
/// After a word or a number, such a byte would make it the beginning of something else.
const CONTINUES: u8 = 8;
const SPACE: u8 = 16;

const CLASSES: [u8; 256] = {
    let (mut classes, mut byte) = ([0; 256], 0);
    while byte < classes.len() {
        classes[byte] = match byte as u8 {
            b'0'..=b'9' => DIGIT | WORD | NAME | CONTINUES,
            b'a'..=b'z' | b'A'..=b'Z' | b'_' => WORD | NAME | CONTINUES,
            b'-' | b'$' | b'.' => NAME | CONTINUES,
            b':' => CONTINUES,
            b' ' | b'\n' => SPACE,
            _ => 0,
        };
        byte += 1;
    }
    classes
};

/// The tokens of a range of the text.
pub(crate) struct Lexer<'a> {
    /// The text up to the end of the range.
    bytes: &'a [u8],
    position: usize,
    depth: u16,
}

impl<'a> Lexer<'a> {
    pub(crate) fn new(text: &'a str, range: Range<usize>) -> Self {
        Self { bytes: &text.as_bytes()[..range.end], position: range.start, depth: 0 }
    }

    /// It is inlined into the loop over a body, whose state then stays in registers.
    #[inline(always)]
    fn advance(&mut self) -> Option<Token> {
        let mut token = match common(self.bytes, self.position) {
            Some(token) => token,
            None => any(self.bytes, self.position)?,
        };
        token.depth = self.depth;
        if token.kind.opens() {
            self.depth = self.depth.saturating_add(1);
        } else if token.kind.closes() {
            self.depth = self.depth.saturating_sub(1);
            token.depth = self.depth;
        }
        self.position = token.span().end;
        Some(token)
    }
}

impl Iterator for Lexer<'_> {
    type Item = Token;

    #[inline(never)]
    fn next(&mut self) -> Option<Token> {
        self.advance()
    }
}

#[inline(always)]
fn has(bytes: &[u8], position: usize, class: u8) -> bool {
    bytes.get(position).is_some_and(|&byte| CLASSES[usize::from(byte)] & class != 0)
}

#[inline(always)]
fn end_of_run(bytes: &[u8], mut position: usize, class: u8) -> usize {
    while has(bytes, position, class) {
        position += 1;
    }
    position
}

/// The next token, if it is of a common kind and plainly ends.
#[inline(always)]
fn common(bytes: &[u8], mut start: usize) -> Option<Token> {
    loop {
        // One space is the rule. Stepping over it takes no branch.
        start += usize::from(*bytes.get(start)? == b' ');
        let run = |class| end_of_run(bytes, start + 1, class);
        let (kind, end) = match bytes.get(start)? {
            b'a'..=b'z' => {
                let end = run(WORD);
                let mut token = Token::new(Kind::Word, start..end);
                token.common = CommonWord::of(&bytes[start..end]);
                return (!has(bytes, end, CONTINUES)).then_some(token);
            }
            b'0'..=b'9' => match run(DIGIT) {
                end if !has(bytes, end, CONTINUES) => (Kind::Integer, end),
                end if bytes[end] == b':' => (Kind::Label, end + 1),
                _ => return None,
            },
            b'%' if has(bytes, start + 1, NAME) => (Kind::Local, run(NAME)),
            b'@' if has(bytes, start + 1, NAME) => (Kind::Global, run(NAME)),
            b'#' if has(bytes, start + 1, DIGIT) => (Kind::AttributeGroup, run(DIGIT)),
            b'!' if has(bytes, start + 1, DIGIT) => (Kind::MetadataNumber, run(DIGIT)),
            b'!' if has(bytes, start + 1, NAME) => match run(NAME) {
                end if bytes.get(end) == Some(&b'\\') => return None,
                end => (Kind::MetadataName, end),
            },
            b',' => (Kind::Comma, start + 1),
            b'=' => (Kind::Equals, start + 1),
            b'(' => (Kind::OpenParen, start + 1),
            b')' => (Kind::CloseParen, start + 1),
            b' ' | b'\n' => {
                start = run(SPACE);
                continue;
            }
            b';' => {
                start += memchr2(b'\n', b'\r', &bytes[start..])?;
                continue;
            }
            _ => return None,
        };
        return Some(Token::new(kind, start..end));
    }
}

/// The next token, by the patterns.
#[inline(never)]
fn any(bytes: &[u8], position: usize) -> Option<Token> {
    let mut lexer = Kind::lexer(bytes);
    lexer.bump(position);
    let kind = lexer.next()?.unwrap_or(Kind::Stray);
    let mut token = Token::new(kind, lexer.span());
    // No token of another kind is spelt as a word is.
    token.common = CommonWord::of(lexer.slice());
    Some(token)
}

/// Refuses a token that lies too deep.
#[inline]
pub(crate) fn check_depth(token: Token) -> Result<Token> {
    if usize::from(token.depth) > MAX_NESTING {
        return Err(error(token, format!("brackets are nested more than {MAX_NESTING} deep")));
    }
    Ok(token)
}

/// Makes `tokens` those of a function's body, and `End` for its closing brace.
pub(crate) fn lex_body(text: &str, body: Token, tokens: &mut Vec<Token>) -> Result<()> {
    let range = body.span();
    tokens.clear();
    tokens.reserve(range.len() / TYPICAL_TOKEN_BYTES);
    let mut lexer = Lexer::new(text, range.clone());
    while let Some(token) = lexer.advance() {
        tokens.push(check_depth(token)?);
    }
    tokens.push(Token::new(Kind::End, range.end..range.end + 1));
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_common_tokens_are_those_of_the_patterns() {
        let alphabet = b"ix1 \n\r%@#!,=.-$:_E\"\\;()";
        let parts = |token: Token| (token.kind, token.common, token.span());
        let mut recognised = 0;
        for code in 0..alphabet.len().pow(4) {
            let bytes = [0, 1, 2, 3].map(|place| alphabet[code / alphabet.len().pow(place) % alphabet.len()]);
            if let Some(token) = common(&bytes, 0) {
                assert_eq!(Some(parts(token)), any(&bytes, 0).map(parts), "{}", bytes.escape_ascii());
                recognised += 1;
            }
        }
        assert!(recognised > 50_000);
    }
}

//! Splitting a file into its top-level items.
//!
//! Function bodies and metadata are nearly all of a file. They are only located here, by searching for a few
//! bytes, so that the part of reading that one thread does stays small.

use std::ops::Range;

use memchr::{memchr, memchr2, memchr3, memmem, memrchr3};

use super::target::HOW_TO_MAKE_IR;
use crate::syntax::lexer::{Lexer, check_depth};
use crate::syntax::{Kind, Result, Token, error};

#[derive(Default)]
pub(super) struct Outline {
    /// The tokens of every item but metadata, with `End` after each item.
    tokens: Vec<Token>,
    /// Each numbered metadata node, with the offset of what follows its `=`.
    pub(super) metadata: Vec<(u32, u32)>,
    pub(super) named_metadata: Vec<NamedMetadata>,
}

/// A list such as `!llvm.ident = !{!0}`.
pub(super) struct NamedMetadata {
    pub(super) name: Token,
    /// The offset of what follows its `=`.
    pub(super) offset: usize,
}

impl Outline {
    pub(super) fn new(text: &str) -> Result<Self> {
        let (mut outline, mut position) = (Self::default(), 0);
        while let Some(next) = outline.read_item(text, position)? {
            position = next;
        }
        Ok(outline)
    }

    /// The tokens of each item, in the order of the file.
    pub(super) fn items(&self) -> impl Iterator<Item = &[Token]> {
        self.tokens.split_inclusive(|token| token.kind == Kind::End)
    }

    /// Reads the item at or after `position`, if there is one, and returns where it ends.
    fn read_item(&mut self, text: &str, position: usize) -> Result<Option<usize>> {
        let mut lexer = Lexer::new(text, position..text.len());
        let Some(first) = lexer.next() else { return Ok(None) };
        if !starts_item(text, first) {
            return Err(match position {
                0 => error(first, format!("this is not LLVM IR. If it is C or C++ source, {HOW_TO_MAKE_IR}")),
                _ => error(first, "expected a function, a global, a type, attributes or metadata"),
            });
        }
        if matches!(first.kind, Kind::MetadataNumber | Kind::MetadataName) {
            let start = lexer.next().map_or(text.len(), |equals| equals.span().end);
            match first.number(text) {
                Some(number) => self.metadata.push((number, start as u32)),
                None => self.named_metadata.push(NamedMetadata { name: first, offset: start }),
            }
            return metadata_end(text, start)
                .map(Some)
                .ok_or_else(|| error(first, "the metadata is cut short"));
        }
        self.tokens.push(first);
        let (is_definition, mut is_named) = (first.text(text) == "define", false);
        let mut end = first.span().end;
        for token in lexer.take_while(|&token| !starts_item(text, token)) {
            if is_definition && is_named && token.kind == Kind::OpenBrace && token.depth == 0 {
                let body = body_range(text, token.span().end)?;
                end = body.end + 1;
                self.tokens.push(Token::new(Kind::Body, body));
                break;
            }
            is_named |= token.kind == Kind::Global;
            end = token.span().end;
            self.tokens.push(check_depth(token)?);
        }
        self.tokens.push(Token::new(Kind::End, end..end));
        Ok(Some(end))
    }
}

fn starts_item(text: &str, token: Token) -> bool {
    match token.kind {
        Kind::Word => {
            matches!(token.text(text), "define" | "declare" | "attributes" | "target" | "source_filename")
                || matches!(token.text(text), "module" | "uselistorder" | "uselistorder_bb")
        }
        Kind::Global | Kind::Local | Kind::Comdat | Kind::MetadataNumber | Kind::MetadataName => {
            text[token.span().end..].trim_ascii_start().starts_with('=')
        }
        _ => false,
    }
}

/// The end of the metadata node at `start`. As LLVM prints them, it is the end of the line.
fn metadata_end(text: &str, start: usize) -> Option<usize> {
    let bytes = text.as_bytes();
    let end = memchr2(b'\n', b'\r', &bytes[start..]).map_or(bytes.len(), |length| start + length);
    if bytes[start..end].trim_ascii_end().ends_with(b")") && bytes[end..].trim_ascii_start().starts_with(b"!")
    {
        return Some(end);
    }
    let close = Lexer::new(text, start..text.len()).find(|token| token.kind.closes() && token.depth == 0)?;
    Some(close.span().end)
}

/// The text from `start` up to the brace that closes the function.
fn body_range(text: &str, start: usize) -> Result<Range<usize>> {
    let bytes = text.as_bytes();
    let after = |from: usize, found: Option<usize>| found.map_or(bytes.len(), |found| from + found + 1);
    let (mut position, mut depth) = (start, 0usize);
    while let Some(distance) = memchr3(b'{', b'}', b'"', &bytes[position..]) {
        let found = position + distance;
        let passed = &bytes[position..found];
        let in_comment = memrchr3(b';', b'\n', b'\r', passed).is_some_and(|last| passed[last] == b';');
        position = found + 1;
        match bytes[found] {
            _ if in_comment => position = after(position, memchr2(b'\n', b'\r', &bytes[position..])),
            b'"' => position = after(position, memchr(b'"', &bytes[position..])),
            b'{' => depth += 1,
            _ if depth == 0 => return Ok(start..found),
            _ => depth -= 1,
        }
    }
    let end = memmem::find(&bytes[start..], b"\ndefine ").map_or(text.len(), |length| start + length);
    let end = text[..end].trim_ascii_end().len();
    Err(error(Token::new(Kind::End, end..end), "the function is cut short: it has no closing `}`"))
}

//! Tokens, and how each kind is spelt. They are spans of the text, so lexing allocates nothing for each.

use std::borrow::Cow;
use std::ops::Range;

use logos::Logos;

use super::CommonWord;

#[derive(Logos, Clone, Copy, Debug, PartialEq, Eq)]
#[logos(utf8 = false)]
#[logos(skip br"[ \t\r\n]+")]
// Comments, debug records, which the plan of a body looks for itself, and the entries of a summary for LTO.
#[logos(skip(br"(;|#dbg_|\^[0-9]+ = )[^\r\n]*", allow_greedy = true))]
pub(crate) enum Kind {
    #[regex(br"[a-zA-Z_][a-zA-Z0-9_]*")]
    Word,
    #[regex(br#"%([-a-zA-Z$._0-9]+|"[^"]*")"#)]
    Local,
    #[regex(br#"@([-a-zA-Z$._0-9]+|"[^"]*")"#)]
    Global,
    #[regex(br#"\$([-a-zA-Z$._0-9]+|"[^"]*")"#)]
    Comdat,
    #[regex(br#"([-a-zA-Z$._0-9]+|"[^"]*"):"#)]
    Label,
    #[regex(br"-?[0-9]+")]
    Integer,
    #[regex(br"[-+]?[0-9]+\.[0-9]*([eE][-+]?[0-9]+)?|0x[0-9A-Za-z]+")]
    Float,
    #[regex(br#""[^"]*""#)]
    String,
    #[regex(br"#[0-9]+")]
    AttributeGroup,
    #[regex(br"![0-9]+")]
    MetadataNumber,
    #[regex(br"![-a-zA-Z$._\\][-a-zA-Z$._0-9\\]*")]
    MetadataName,
    #[token(b"!")]
    Bang,
    #[token(b"(")]
    OpenParen,
    #[token(b")")]
    CloseParen,
    #[token(b"[")]
    OpenBracket,
    #[token(b"]")]
    CloseBracket,
    #[token(b"{")]
    OpenBrace,
    #[token(b"}")]
    CloseBrace,
    #[token(b"<")]
    OpenAngle,
    #[token(b">")]
    CloseAngle,
    #[token(b",")]
    Comma,
    #[token(b"=")]
    Equals,
    #[token(b"*")]
    Star,
    #[token(b"...")]
    Ellipsis,
    /// What lies between the braces of a function, before it is lexed.
    Body,
    /// Text that is no token. It is an error only if the parser comes to it.
    Stray,
    /// The last token of every list.
    End,
}

impl Kind {
    pub(crate) fn opens(self) -> bool {
        matches!(self, Self::OpenParen | Self::OpenBracket | Self::OpenBrace | Self::OpenAngle)
    }

    pub(crate) fn closes(self) -> bool {
        matches!(self, Self::CloseParen | Self::CloseBracket | Self::CloseBrace | Self::CloseAngle)
    }

    /// How an error asks for a token of this kind.
    pub(crate) fn description(self) -> &'static str {
        match self {
            Self::Word => "a keyword",
            Self::Local => "a name that starts with `%`",
            Self::Global => "a name that starts with `@`",
            Self::Comdat => "a name that starts with `$`",
            Self::Label => "a label",
            Self::Integer => "an integer",
            Self::Float => "a float",
            Self::String => "a string",
            Self::AttributeGroup => "an attribute group",
            Self::MetadataNumber | Self::MetadataName | Self::Bang => "metadata",
            Self::OpenParen => "`(`",
            Self::CloseParen => "`)`",
            Self::OpenBracket => "`[`",
            Self::CloseBracket => "`]`",
            Self::OpenBrace => "`{`",
            Self::CloseBrace => "`}`",
            Self::OpenAngle => "`<`",
            Self::CloseAngle => "`>`",
            Self::Comma => "`,`",
            Self::Equals => "`=`",
            Self::Star => "`*`",
            Self::Ellipsis => "`...`",
            Self::Body => "a function body",
            Self::Stray | Self::End => "nothing more",
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Token {
    pub(crate) kind: Kind,
    pub(crate) common: Option<CommonWord>,
    /// The number of brackets around it. A bracket is not within itself.
    pub(crate) depth: u16,
    start: u32,
    end: u32,
}

impl Token {
    #[inline]
    pub(crate) fn new(kind: Kind, span: Range<usize>) -> Self {
        Self { kind, common: None, depth: 0, start: span.start as u32, end: span.end as u32 }
    }

    #[inline]
    pub(crate) fn span(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    /// The token as it is written. It is empty for a stray part of a character.
    #[inline]
    pub(crate) fn text(self, text: &str) -> &str {
        text.get(self.span()).unwrap_or_default()
    }

    /// The bytes that a name, label or string stands for, without its sigil, quotes and escapes.
    #[inline]
    pub(crate) fn name(self, text: &str) -> Cow<'_, [u8]> {
        match self.bare(text) {
            [b'"', quoted @ .., b'"'] => unescape(quoted),
            bare => Cow::Borrowed(bare),
        }
    }

    #[inline]
    fn bare(self, text: &str) -> &[u8] {
        let written = &text.as_bytes()[self.span()];
        match self.kind {
            Kind::Label => &written[..written.len() - 1],
            Kind::String | Kind::Integer => written,
            _ => &written[1..],
        }
    }

    /// The number of a numbered value, label, attribute group or metadata node, or a small unsigned integer.
    #[inline]
    pub(crate) fn number(self, text: &str) -> Option<u32> {
        let mut number = 0u32;
        for &byte in self.bare(text) {
            let digit = char::from(byte).to_digit(10)?;
            number = (10 * u64::from(number) + u64::from(digit)).try_into().ok()?;
        }
        Some(number)
    }
}

fn unescape(mut rest: &[u8]) -> Cow<'_, [u8]> {
    if !rest.contains(&b'\\') {
        return Cow::Borrowed(rest);
    }
    let digit = |byte: u8| char::from(byte).to_digit(16);
    let mut bytes = Vec::with_capacity(rest.len());
    while let Some(&first) = rest.first() {
        let (byte, length) = match *rest {
            [b'\\', b'\\', ..] => (first, 2),
            [b'\\', high, low, ..] => {
                digit(high).zip(digit(low)).map_or((first, 1), |(high, low)| ((high * 16 + low) as u8, 3))
            }
            _ => (first, 1),
        };
        bytes.push(byte);
        rest = &rest[length..];
    }
    Cow::Owned(bytes)
}

//! The blocks whose addresses are taken.
//!
//! A `blockaddress` may stand anywhere, also in the body of another function, and all mentions of a block need
//! the same number. So they are found beforehand, and numbered in the order of the file.

use std::borrow::Cow;

use firth_irgraph::Entity;
use memchr::{memchr2, memmem, memrchr2};
use rustc_hash::FxHashMap;

use super::lexer::Lexer;
use super::{Kind, Token};

/// The number and first mention of each such block of one function, by name.
type Blocks<'a> = FxHashMap<Cow<'a, [u8]>, (u32, Token)>;

#[derive(Default)]
pub(crate) struct Labels<'a>(FxHashMap<Entity, Blocks<'a>>);

impl<'a> Labels<'a> {
    /// `defined` gives the function of a name, if it has a body.
    pub(crate) fn find(text: &'a str, defined: impl Fn(Token) -> Option<Entity>) -> Self {
        let (mut labels, bytes, mut end) = (Self::default(), text.as_bytes(), 0);
        for found in memmem::find_iter(bytes, "blockaddress") {
            if found < end {
                continue;
            }
            // Lexing the whole line tells a mention from the same letters in a string or comment.
            let start = memrchr2(b'\n', b'\r', &bytes[..found]).unwrap_or(0);
            end = memchr2(b'\n', b'\r', &bytes[found..]).map_or(bytes.len(), |length| found + length);
            let line: Vec<Token> = Lexer::new(text, start..end).collect();
            for &[keyword, _, function, _, block] in line.array_windows() {
                if keyword.text(text) == "blockaddress"
                    && (function.kind, block.kind) == (Kind::Global, Kind::Local)
                    && let Some(function) = defined(function)
                {
                    let blocks = labels.0.entry(function).or_default();
                    let next = blocks.len() as u32;
                    blocks.entry(block.name(text)).or_insert((next, block));
                }
            }
        }
        labels
    }

    pub(crate) fn number(&self, function: Entity, block: &[u8]) -> Option<u32> {
        self.0.get(&function)?.get(block).map(|&(number, _)| number)
    }

    /// The first mention of each of a function's labels, by number.
    pub(crate) fn mentions(&self, function: Entity) -> Vec<(u32, Token)> {
        let mut mentions: Vec<_> =
            self.0.get(&function).into_iter().flat_map(|all| all.values().copied()).collect();
        mentions.sort_unstable_by_key(|&(number, _)| number);
        mentions
    }
}

//! How LLVM spells strings, names and lists.

use std::fmt::{Display, Write};

use rustc_hash::FxHashMap;

/// The bytes as a string, in quotes.
pub(super) fn quoted(bytes: impl AsRef<[u8]>) -> String {
    let mut text = String::from('"');
    for &byte in bytes.as_ref() {
        if matches!(byte, b' '..=b'~') && !matches!(byte, b'"' | b'\\') {
            text.push(byte.into());
        } else {
            write!(text, "\\{byte:02X}").expect("a string takes any text");
        }
    }
    text + "\""
}

/// A name as it stands after `@`, `%` or `$`, or before the colon of a label.
pub(super) fn identifier(name: &[u8]) -> String {
    let is_plain = |byte: &u8| byte.is_ascii_alphanumeric() || b"._".contains(byte);
    // A name that begins with a digit would be taken for the number of an unnamed value.
    let begins_well = name.first().is_some_and(|first| !first.is_ascii_digit());
    if begins_well && name.iter().all(is_plain) { String::from_utf8_lossy(name).into() } else { quoted(name) }
}

/// The items with commas between them.
pub(super) fn commas(items: impl IntoIterator<Item = impl Display>) -> String {
    let items: Vec<String> = items.into_iter().map(|item| item.to_string()).collect();
    items.join(", ")
}

/// The words that are not empty, with spaces between them.
pub(super) fn spaced<'w>(words: impl IntoIterator<Item = &'w str>) -> String {
    let words: Vec<&str> = words.into_iter().filter(|word| !word.is_empty()).collect();
    words.join(" ")
}

/// The word if it applies, and else nothing.
pub(super) fn word_if(applies: bool, word: &str) -> &str {
    if applies { word } else { "" }
}

/// The names that are in use in one scope, each with the last number that was put after it.
#[derive(Default)]
pub(super) struct Scope(FxHashMap<Vec<u8>, u32>);

impl Scope {
    /// Marks a name as in use.
    pub(super) fn reserve(&mut self, name: &[u8]) {
        self.0.entry(name.into()).or_default();
    }

    /// An [`identifier`] that is not in use: the wanted one, or else that with a number after it.
    pub(super) fn fresh(&mut self, wanted: &[u8]) -> String {
        // LLVM takes no zero byte in a name, and cuts a local name that is longer than 1,024 bytes.
        const LONGEST: usize = 1000;
        let mut stem: Vec<u8> = wanted.iter().copied().filter(|&byte| byte != 0).take(LONGEST).collect();
        if stem.is_empty() {
            stem.extend(b"unnamed");
        }
        let mut name = stem.clone();
        while self.0.contains_key(&name) {
            let suffix = self.0.get_mut(&stem).expect("the stem was tried first");
            *suffix += 1;
            name = [&stem, format!(".{suffix}").as_bytes()].concat();
        }
        self.reserve(&name);
        identifier(&name)
    }
}

//! `<ctype.h>` in the C locale, with the tables that glibc's macros index.

use rustc_hash::FxHashMap;

use super::{Call, Result};
use crate::Library;

/// A test, and its bit in the table of classes.
type Class = (&'static str, u16, fn(&u8) -> bool);

const CLASSES: [Class; 12] = [
    ("isupper", 0x100, u8::is_ascii_uppercase),
    ("islower", 0x200, u8::is_ascii_lowercase),
    ("isalpha", 0x400, u8::is_ascii_alphabetic),
    ("isdigit", 0x800, u8::is_ascii_digit),
    ("isxdigit", 0x1000, u8::is_ascii_hexdigit),
    ("isspace", 0x2000, is_space),
    ("isprint", 0x4000, |byte| matches!(byte, b' '..=b'~')),
    ("isgraph", 0x8000, u8::is_ascii_graphic),
    ("isblank", 1, |byte| matches!(byte, b' ' | b'\t')),
    ("iscntrl", 2, u8::is_ascii_control),
    ("ispunct", 4, u8::is_ascii_punctuation),
    ("isalnum", 8, u8::is_ascii_alphanumeric),
];

pub(super) fn is_space(byte: &u8) -> bool {
    matches!(byte, b' ' | b'\t'..=b'\r')
}

fn classes(character: i32) -> u16 {
    let Ok(byte) = u8::try_from(character) else { return 0 };
    CLASSES.iter().filter(|(_, _, has)| has(&byte)).map(|(_, bit, _)| bit).sum()
}

/// A negative `char` other than `EOF` becomes its unsigned twin.
fn convert(character: i32, conversion: fn(&u8) -> u8) -> i32 {
    if matches!(character, -128..=-2 | 0..=255) { conversion(&(character as u8)).into() } else { character }
}

/// The address of the pointer to each table that has been asked for.
#[derive(Default)]
struct Tables(FxHashMap<&'static str, u64>);

fn table<const SIZE: usize>(
    call: &mut Call,
    name: &'static str,
    entry: fn(i32) -> [u8; SIZE],
) -> Result<u64> {
    if let Some(&pointer) = call.machine.state::<Tables>().0.get(name) {
        return Ok(pointer);
    }
    let start = call.new_object(&(-128..256).flat_map(entry).collect::<Vec<_>>())?;
    // A table may be indexed by a `char` of either sign, so the pointer is to its entry for 0.
    let entry_for_zero = start + 128 * SIZE as u64;
    let pointer = call.new_object(&call.pointer_array(&[entry_for_zero]))?;
    call.machine.state::<Tables>().0.insert(name, pointer);
    Ok(pointer)
}

pub(super) fn define(library: &mut Library) {
    for (name, bit, _) in CLASSES {
        library.add(name, move |call| Ok(i32::from(classes(call.int(0)?) & bit)));
    }
    library.add("isascii", |call| Ok((0..128).contains(&call.int(0)?)));
    library.add("tolower", |call| Ok(convert(call.int(0)?, u8::to_ascii_lowercase)));
    library.add("toupper", |call| Ok(convert(call.int(0)?, u8::to_ascii_uppercase)));
    library.add("__ctype_b_loc", |call| table(call, "classes", |index| classes(index).to_le_bytes()));
    library.add("__ctype_tolower_loc", |call| {
        table(call, "lower", |index| convert(index, u8::to_ascii_lowercase).to_le_bytes())
    });
    library.add("__ctype_toupper_loc", |call| {
        table(call, "upper", |index| convert(index, u8::to_ascii_uppercase).to_le_bytes())
    });
}

//! What symbols are called, and how assembly spells them.
//!
//! A name that starts with `.L` stays out of the symbol table. The families of those cannot collide:
//! `.L_name` for a private entity, `.L7` for entity 7 if its own name will not do, `.L7_3` for its label 3,
//! and `.L7_t3` for its `Symbol::Label`.

use std::borrow::Cow;
use std::fmt::{self, Display};

use firth_irgraph::{Declarations, Entity, Linkage, Symbol};

/// A place in one function's code. Numbers should be dense: they index a table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Label(pub(crate) u32);

impl Label {
    /// The label of the block at this position.
    pub(crate) fn of_block(index: usize) -> Self {
        Self(index as u32)
    }

    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }
}

impl Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, ".L{}", self.0)
    }
}

/// Something whose address the linker fixes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Sym {
    Entity(Entity),
    /// A function's [`Symbol::Label`].
    Label(Entity, u32),
    /// A routine of the C library or the compiler's runtime. It is the program's own entity of that name only if
    /// other modules see that too.
    Runtime(&'static str),
}

impl Sym {
    /// The symbol that a flattened constant refers to.
    pub(super) fn of_address(symbol: Symbol) -> Self {
        match symbol {
            Symbol::Address(entity) => Self::Entity(entity),
            Symbol::Label(function, number) => Self::Label(function, number),
            _ => unreachable!("flattening leaves only addresses"),
        }
    }
}

/// Appends formatted text to memory, which cannot fail.
macro_rules! put {
    ($out:expr, $($format:tt)*) => {
        std::io::Write::write_fmt($out, format_args!($($format)*)).expect("memory takes any text")
    };
}
pub(crate) use put;

/// The one way to name this symbol: a runtime routine that the program declares or exports is that entity. A
/// `static` of the same name is something else.
pub(crate) fn canonical(declarations: &Declarations, symbol: Sym) -> Sym {
    let Sym::Runtime(name) = symbol else { return symbol };
    match declarations.find(name) {
        Some(entity) if !declarations.entity(entity).linkage.is_local() => Sym::Entity(entity),
        _ => symbol,
    }
}

/// How the linker treats the symbol.
pub(crate) fn linkage(declarations: &Declarations, symbol: Sym) -> Linkage {
    match symbol {
        Sym::Entity(entity) => declarations.entity(entity).linkage,
        Sym::Label(..) => Linkage::Private,
        Sym::Runtime(_) => Linkage::External,
    }
}

/// Whether the symbol has weak binding in ELF.
pub(crate) fn is_weak(linkage: Linkage) -> bool {
    matches!(linkage, Linkage::Weak | Linkage::WeakOdr | Linkage::LinkOnce | Linkage::LinkOnceOdr)
}

pub(crate) fn label_name(function: Entity, label: Label) -> impl Display {
    fmt::from_fn(move |f| write!(f, ".L{}_{}", function.index(), label.0))
}

/// The label of a place in a function that only assembly needs a name for, such as its `"start"`.
pub(super) fn bound_name(function: Entity, which: &str) -> String {
    format!("{}_{which}", label_name(function, Label(0)))
}

/// The symbol's name in ELF. No other module sees a local one, so it is renamed if it would be trouble.
pub(crate) fn symbol_name(declarations: &Declarations, symbol: Sym) -> Cow<'_, [u8]> {
    let entity = match symbol {
        Sym::Runtime(name) => return name.as_bytes().into(),
        Sym::Label(function, label) => return format!(".L{}_t{label}", function.index()).into_bytes().into(),
        Sym::Entity(entity) => entity,
    };
    let (name, linkage) = (declarations.name(entity).as_bytes(), declarations.entity(entity).linkage);
    if linkage.is_local() && (!can_be_spelled(name) || is_mapping_symbol(name)) {
        format!(".L{}", entity.index()).into_bytes().into()
    } else if linkage == Linkage::Private {
        [b".L_", name].concat().into()
    } else {
        name.into()
    }
}

/// The symbol as an operand in assembly.
pub(crate) fn spell_symbol(declarations: &Declarations, symbol: Sym) -> Vec<u8> {
    let mut text = Vec::new();
    put_name(&mut text, &symbol_name(declarations, symbol));
    text
}

/// Whether assembly can have an entity of this name. Quotes protect every byte but a line's end and zero.
pub(super) fn can_be_spelled(name: &[u8]) -> bool {
    !name.is_empty() && !name.starts_with(b".L") && !name.iter().any(|byte| matches!(byte, b'\n' | b'\r' | 0))
}

/// Whether linkers and debuggers may take a local symbol of this name, such as `$d` or `$d.1`, for a mark of where
/// instructions or data begin.
fn is_mapping_symbol(name: &[u8]) -> bool {
    matches!(name, [b'$', _] | [b'$', _, b'.', ..])
}

/// Whether assembly text has this plain name as a whole word.
pub(crate) fn is_mentioned(name: &[u8], text: &[u8]) -> bool {
    text.split(|&byte| !is_plain_byte(byte)).any(|word| word == name)
}

fn is_plain_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.')
}

/// Whether the name needs no quotes.
pub(crate) fn is_plain(name: &[u8]) -> bool {
    !matches!(name, [] | [b'.'] | [b'0'..=b'9', ..]) && name.iter().copied().all(is_plain_byte)
}

/// Appends a symbol's name. Between its quotes the assembler knows no escapes but `\"` and `\\`.
pub(crate) fn put_name(out: &mut Vec<u8>, name: &[u8]) {
    if is_plain(name) {
        return out.extend_from_slice(name);
    }
    out.push(b'"');
    for &byte in name {
        if matches!(byte, b'"' | b'\\') {
            out.push(b'\\');
        }
        out.push(byte);
    }
    out.push(b'"');
}

/// The bytes as a string literal. Escapes are octal, since a hexadecimal one would swallow the digits after
/// it.
pub(super) fn string(bytes: &[u8]) -> impl Display {
    fmt::from_fn(move |f| {
        use fmt::Write;
        f.write_char('"')?;
        bytes.iter().try_for_each(|&byte| match byte {
            b'"' | b'\\' => write!(f, "\\{}", char::from(byte)),
            b' '..=b'~' => f.write_char(byte.into()),
            _ => write!(f, "\\{byte:03o}"),
        })?;
        f.write_char('"')
    })
}

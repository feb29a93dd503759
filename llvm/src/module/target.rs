//! The target and data layout of a module, and advice for input that is meant for no target of Firth's.

use firth_irgraph::{Align, DataLayout, Program, Target};

use super::producer::Producer;
use crate::syntax::{Kind, Parser, Result, Token, error};

pub(super) const HOW_TO_MAKE_IR: &str =
    "make the IR with: clang -O2 -Xclang -disable-llvm-passes -S -emit-llvm FILE.c";

pub(super) fn check_is_text(text: &str) -> Result<()> {
    let start = Token::new(Kind::Stray, 0..0);
    if text.strip_prefix("BC").is_some_and(|rest| rest.starts_with(|next: char| !next.is_ascii())) {
        return Err(error(start, "this is LLVM bitcode. Turn it into text with: llvm-dis FILE.bc"));
    }
    if u32::try_from(text.len() + 1).is_err() {
        return Err(error(start, "the file is too large: the limit is 4 GiB"));
    }
    Ok(())
}

/// An empty program for the target that the `target triple` and `target datalayout` among these items name.
pub(super) fn empty_program<'t>(
    text: &str,
    items: impl Iterator<Item = &'t [Token]>,
    default: Target,
    producer: Producer,
) -> Result<Program> {
    let (mut triple, mut data_layout) = (None, None);
    for item in items {
        let &[keyword, setting, _, value, ..] = item else { continue };
        let is_stated = value.kind == Kind::String && !value.name(text).is_empty();
        match (keyword.text(text), setting.text(text)) {
            ("target", "triple") if is_stated => triple = Some(value),
            ("target", "datalayout") if is_stated => data_layout = Some(value),
            _ => {}
        }
    }
    // The triple comes after the data layout, but tells more about a wrong target.
    let target = triple.map_or(Ok(default), |triple| read_triple(text, triple, producer))?;
    let Some(token) = data_layout else { return Ok(Program::new(target)) };
    let layout = read_data_layout(target, token.text(text).trim_matches('"')).map_err(|difference| {
        let hint = if triple.is_none() {
            ", which a module without a `target triple` is taken to be for"
        } else {
            ""
        };
        error(token, format!("the data layout {difference}, so it is not that of {target}{hint}"))
    })?;
    Ok(Program::with_layout(target, layout))
}

fn read_triple(text: &str, token: Token, producer: Producer) -> Result<Target> {
    let triple = token.text(text).trim_matches('"');
    // The triple alone says in which registers ARM's C convention passes floats.
    let has_hard_floats = |&target: &Target| target != Target::Arm32 || triple.contains("eabihf");
    Target::from_triple(triple).ok().filter(has_hard_floats).ok_or_else(|| {
        let (triple, advice) = (triple.escape_debug(), how_to_retarget(producer));
        let targets = "hard-float 32-bit ARM, x86-64 and AArch64, each on Linux";
        error(token, format!("the IR is for {triple}, but Firth's targets are {targets}; {advice}"))
    })
}

fn how_to_retarget(producer: Producer) -> &'static str {
    match producer {
        Producer::Rustc => {
            "give rustc --target=armv7-unknown-linux-gnueabihf, --target=x86_64-unknown-linux-gnu or \
             --target=aarch64-unknown-linux-gnu"
        }
        Producer::Clang { .. } => {
            "give clang --target=armv7-linux-gnueabihf, --target=x86_64-linux-gnu or --target=aarch64-linux-gnu"
        }
        Producer::Other => {
            "have the front end make it for one of them, as clang does with --target=armv7-linux-gnueabihf, \
             --target=x86_64-linux-gnu or --target=aarch64-linux-gnu"
        }
    }
}

/// The sizes and alignments, in bits, that a data layout gives if it says nothing of them.
const LLVM_DEFAULTS: [(&str, u64); 14] = [
    ("p", 64),
    ("i1", 8),
    ("i8", 8),
    ("i16", 16),
    ("i32", 32),
    ("i64", 32),
    ("f16", 16),
    ("f32", 32),
    ("f64", 64),
    ("f80", 128),
    ("f128", 128),
    ("v64", 64),
    ("v128", 128),
    ("a", 0),
];

/// The target's layout with the alignment that the text gives `i128`, or else how the text differs from that.
///
/// Before LLVM 18 that alignment was 8 on x86-64. Nothing else has changed between releases.
fn read_data_layout(target: Target, text: &str) -> std::result::Result<DataLayout, String> {
    let mut layout = target.data_layout();
    let mut stated = LLVM_DEFAULTS.to_vec();
    let mut widest_integer_align = 64;
    for part in text.split('-') {
        let mut fields = part.split(':');
        let name = fields.next().map(|name| if name == "p0" { "p" } else { name }).unwrap_or_default();
        let numbers: Vec<u64> = fields.filter_map(|field| field.parse().ok()).collect();
        let is_natural_pointer = numbers.iter().all(|&bits| bits == u64::from(layout.pointer_bits));
        match (name, numbers.first(), stated.iter_mut().find(|(known, _)| *known == name)) {
            ("p", ..) if !is_natural_pointer => return Err(format!("has `{}`", part.escape_debug())),
            (_, Some(&bits), Some(entry)) => entry.1 = bits,
            ("i128", Some(&bits @ (64 | 128)), _) => widest_integer_align = bits,
            ("e", ..) => {}
            ("m", ..) if part == "m:e" => {}
            // Other address spaces, which are refused where they are used, and facts about registers, the stack
            // and the alignment of code, which the triple implies.
            _ if name.starts_with(['p', 'n', 'S', 'F']) => {}
            _ => return Err(format!("has `{}`", part.escape_debug())),
        }
    }
    let quad_vector_align = layout.quad_vector_align.unwrap_or(layout.max_align);
    for ((name, bits), (_, default)) in stated.into_iter().zip(LLVM_DEFAULTS) {
        let wanted = match name {
            "p" => layout.pointer_bits.into(),
            "i64" => 64,
            "v128" => 8 * quad_vector_align.bytes(),
            _ => default,
        };
        if bits != wanted {
            return Err(format!("gives `{name}` {bits} bits in place of {wanted}"));
        }
    }
    layout.max_align = Align::new(widest_integer_align / 8).expect("the alignment is 8 or 16");
    Ok(layout)
}

impl Parser<'_> {
    /// Checks the form of what follows `target`. [`empty_program`] has acted on it.
    pub(super) fn target(&mut self) -> Result<()> {
        if !self.eat_word("triple") {
            self.expect_word("datalayout")?;
        }
        self.expect(Kind::Equals)?;
        self.expect(Kind::String)?;
        self.expect(Kind::End).map(drop)
    }
}

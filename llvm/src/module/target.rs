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
    let target = Target::from_triple(triple).ok().filter(has_hard_floats);
    target.filter(|_| !is_before_armv7(triple)).ok_or_else(|| {
        let (triple, advice) = (triple.escape_debug(), how_to_retarget(producer));
        let targets = "hard-float 32-bit ARM from ARMv7 on, x86-64 and AArch64, each on Linux";
        error(token, format!("the IR is for {triple}, but Firth's targets are {targets}; {advice}"))
    })
}

/// A program does not record its triple's version, and both the back end and the export make code for ARMv7.
fn is_before_armv7(triple: &str) -> bool {
    let version = triple.strip_prefix("armv").or(triple.strip_prefix("thumbv"));
    version.is_some_and(|version| version.starts_with(['4', '5', '6']))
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

/// The alignments, in bits, on which all targets agree, by the names that a data layout gives their types.
const COMMON_ALIGNMENTS: [(&str, u64); 12] = [
    ("i1", 8),
    ("i8", 8),
    ("i16", 16),
    ("i32", 32),
    ("i64", 64),
    ("f16", 16),
    ("f32", 32),
    ("f64", 64),
    ("f80", 128),
    ("f128", 128),
    ("v64", 64),
    ("a", 0),
];

/// The layout that a text such as `e-p:32:32-i64:64` describes, or else how it differs from the target's.
///
/// It is free to choose the alignments of `i128`, which changed on x86-64 in LLVM 18, and of 128-bit vectors.
fn read_data_layout(target: Target, text: &str) -> std::result::Result<DataLayout, String> {
    let mut layout = target.data_layout();
    let pointer_bits = u64::from(layout.pointer_bits);
    // These are LLVM's defaults, where they are not every target's.
    let (mut address_bits, mut i64_align, mut i128_align, mut v128_align) = (64, 32, 64, 128);
    for part in text.split('-') {
        let (name, fields) = part.split_once(':').unwrap_or((part, ""));
        let numbers: Vec<u64> = fields.split(':').filter_map(|field| field.parse().ok()).collect();
        match (name, numbers.first()) {
            ("p" | "p0", Some(&bits)) if numbers.iter().all(|&it| it == pointer_bits) => address_bits = bits,
            ("i64", Some(&bits)) => i64_align = bits,
            ("i128", Some(&bits @ (64 | 128))) => i128_align = bits,
            ("v128", Some(&bits @ (64 | 128))) => v128_align = bits,
            (_, Some(&bits)) if COMMON_ALIGNMENTS.contains(&(name, bits)) => {}
            // Little-endian data, and ELF's names for symbols.
            _ if matches!(part, "e" | "m:e") => {}
            // Other address spaces, which are refused where they are used, and facts about registers, the stack
            // and the alignment of code, which the triple implies.
            _ if name.starts_with(['p', 'n', 'S', 'F']) && !matches!(name, "p" | "p0") => {}
            _ => return Err(format!("has `{}`", part.escape_debug())),
        }
    }
    if address_bits != pointer_bits {
        return Err(format!("has addresses of {address_bits} bits"));
    }
    if !COMMON_ALIGNMENTS.contains(&("i64", i64_align)) {
        return Err(format!("aligns `i64` to {i64_align} bits"));
    }
    layout.max_align = Align::new(i128_align / 8).expect("the alignment is 8 or 16");
    layout.quad_vector_align = Align::new(v128_align / 8);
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

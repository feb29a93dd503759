//! Recognising input that is not LLVM IR text for the target that Firth compiles for.

use crate::syntax::{Kind, Result, Token, error};

pub(super) const HOW_TO_MAKE_IR: &str = "make the IR with: clang --target=armv7-linux-gnueabihf -marm \
    -mfpu=vfpv3-d16 -O2 -Xclang -disable-llvm-passes -S -emit-llvm FILE.c";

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

pub(super) fn check_triple(token: Token, triple: &str) -> Result<()> {
    let architecture = triple.split('-').next().unwrap_or_default();
    let version = architecture.strip_prefix("arm").or(architecture.strip_prefix("thumb"));
    let is_arm32 = version.is_some_and(|version| version.is_empty() || version.starts_with('v'));
    if triple.is_empty() || (is_arm32 && triple.ends_with("hf")) {
        return Ok(());
    }
    let triple = triple.escape_debug();
    Err(error(token, format!("the IR is for {triple}, not for hard-float 32-bit ARM; {HOW_TO_MAKE_IR}")))
}

pub(super) fn check_data_layout(token: Token, layout: &str) -> Result<()> {
    let has = |wanted: &str| layout.split('-').any(|part| part.starts_with(wanted));
    if layout.is_empty() || (!has("E") && has("p:32:32") && has("i64:64")) {
        return Ok(());
    }
    Err(error(token, format!("the data layout is not that of 32-bit ARM Linux; {HOW_TO_MAKE_IR}")))
}

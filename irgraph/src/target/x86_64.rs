//! x86-64 without extensions beyond SSE2, and the System V ABI.

use super::{TargetDescription, VaList, is_plain_linux};
use crate::{Align, DataLayout, Mode, Sign};

pub(super) static DESCRIPTION: TargetDescription = TargetDescription {
    name: "x86-64",
    other_names: &["x86_64", "amd64"],
    triple: "x86_64-pc-linux-gnu",
    accepts_triple,
    data_layout: DataLayout {
        pointer_bits: 64,
        max_align: Align::SIXTEEN,
        quad_vector_align: Some(Align::SIXTEEN),
    },
    word_bits: 64,
    va_list: VaList::SystemV,
    char_sign: Sign::Signed,
    long_double: Mode::F80,
};

fn accepts_triple(architecture: &str, system: &[&str]) -> bool {
    matches!(architecture, "x86_64" | "amd64") && is_plain_linux(system)
}

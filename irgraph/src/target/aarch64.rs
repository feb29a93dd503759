//! 64-bit ARM: the A64 instruction set of ARMv8-A, and AAPCS64.

use super::{TargetDescription, VaList, is_plain_linux};
use crate::{Align, DataLayout, Mode, Sign};

pub(super) static DESCRIPTION: TargetDescription = TargetDescription {
    name: "aarch64",
    other_names: &["arm64"],
    triple: "aarch64-unknown-linux-gnu",
    accepts_triple,
    data_layout: DataLayout {
        pointer_bits: 64,
        max_align: Align::SIXTEEN,
        quad_vector_align: Some(Align::SIXTEEN),
    },
    word_bits: 64,
    va_list: VaList::Aapcs64,
    char_sign: Sign::Unsigned,
    long_double: Mode::F128,
};

fn accepts_triple(architecture: &str, system: &[&str]) -> bool {
    matches!(architecture, "aarch64" | "arm64") && is_plain_linux(system)
}

//! 32-bit ARM: the A32 instruction set of ARMv7-A, and the EABI.

use super::{TargetDescription, VaList};
use crate::{Align, DataLayout, Mode, Sign};

pub(super) static DESCRIPTION: TargetDescription = TargetDescription {
    name: "arm32",
    other_names: &["arm"],
    triple: "armv7-unknown-linux-gnueabihf",
    accepts_triple,
    data_layout: DataLayout {
        pointer_bits: 32,
        max_align: Align::EIGHT,
        quad_vector_align: Some(Align::EIGHT),
    },
    word_bits: 32,
    va_list: VaList::Pointer,
    char_sign: Sign::Unsigned,
    long_double: Mode::F64,
};

fn accepts_triple(architecture: &str, system: &[&str]) -> bool {
    let Some(version) = architecture.strip_prefix("arm").or(architecture.strip_prefix("thumb")) else {
        return false;
    };
    // The M profile, as in `thumbv7em` and `thumbv8m.main`, cannot run A32 code.
    let is_m_profile = version.ends_with('m') || version.contains("m.");
    let is_big_endian = version.ends_with("eb");
    let is_32_bit = version.is_empty() || version.starts_with('v');
    let is_eabi = system.last().is_some_and(|environment| environment.contains("eabi"));
    is_32_bit && is_eabi && !is_m_profile && !is_big_endian
}

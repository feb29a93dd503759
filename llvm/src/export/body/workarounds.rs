//! Operations that are written the long way, because LLVM gets their plain form wrong.

use firth_irgraph::{Mode, Op, Sign, Target};

use super::arithmetic::lane_bits;
use super::{Body, Value};

/// The most bits that the runtime library divides or converts. LLVM expands those operations on wider integers.
const WIDEST_LIBRARY_INTEGER: u16 = 128;

impl Body<'_, '_> {
    /// Writes a floating operation if it needs a workaround. Otherwise it writes nothing.
    pub(super) fn work_round_llvm(&mut self, op: &Op, mode: Mode, operands: &[Value]) -> Option<Value> {
        match (op, operands) {
            (Op::Trunc, [operand]) => self.truncate_through_word(operand, mode),
            (&Op::IntToFloat(sign), [integer]) => self.convert_clamped(sign, integer, mode),
            (Op::Rotr, [value, amount]) => self.rotate_by_shifts(value, amount),
            _ => None,
        }
    }

    /// At -O0 for AArch64, LLVM 19 and 22 select a read of the flags for the `trunc` of a frozen `i16` to `i8`.
    fn truncate_through_word(&mut self, operand: &Value, mode: Mode) -> Option<Value> {
        if operand.mode != Mode::I16 || self.module.program.target() != Target::AArch64 {
            return None;
        }
        let widened = self.convert("zext", operand, Mode::I32);
        Some(self.define(mode, format_args!("trunc {widened} to {}", self.module.types.of_mode(mode))))
    }

    /// LLVM's expansion of a conversion lets the exponent wrap. So a wide integer is first limited to the least power of
    /// two that gives infinity.
    fn convert_clamped(&mut self, sign: Sign, integer: &Value, float: Mode) -> Option<Value> {
        let (mode, bits) = (integer.mode, lane_bits(integer.mode));
        let exponent: u16 = match float.lane() {
            Mode::F16 => 16,
            Mode::F32 => 128,
            Mode::F64 => 1024,
            _ => 16384,
        };
        let magnitude_bits = bits - u16::from(sign == Sign::Signed);
        if bits <= WIDEST_LIBRARY_INTEGER || magnitude_bits <= exponent {
            return None;
        }
        let shift = Value::int(mode, exponent.into());
        let bounds: &[(&str, i64)] =
            if sign == Sign::Signed { &[("smin", 1), ("smax", -1)] } else { &[("umin", 1)] };
        let mut clamped = integer.clone();
        for &(intrinsic, unit) in bounds {
            let bound = self.step(mode, format_args!("shl {}, {}", Value::int(mode, unit), shift.text));
            let call = self.intrinsic(intrinsic, &[mode], Some(mode), &[clamped, bound]);
            clamped = self.step(mode, call);
        }
        let instruction = if sign == Sign::Signed { "sitofp" } else { "uitofp" };
        Some(
            self.define(
                float,
                format_args!("{instruction} {clamped} to {}", self.module.types.of_mode(float)),
            ),
        )
    }

    /// For a wide `fshr` of an odd width, LLVM's code generator would want a routine for the remainder. It expands a plain
    /// `urem` itself.
    fn rotate_by_shifts(&mut self, value: &Value, amount: &Value) -> Option<Value> {
        let (mode, bits) = (value.mode, lane_bits(value.mode));
        if bits <= WIDEST_LIBRARY_INTEGER || bits.is_power_of_two() {
            return None;
        }
        let [one, last, width] = [1, bits - 1, bits].map(|number| Value::int(mode, number.into()));
        let right = self.step(mode, format_args!("urem {amount}, {}", width.text));
        let low = self.step(mode, format_args!("lshr {value}, {}", right.text));
        // Two shifts to the left keep each amount below the width.
        let left = self.step(mode, format_args!("sub {last}, {}", right.text));
        let doubled = self.step(mode, format_args!("shl {value}, {}", one.text));
        let high = self.step(mode, format_args!("shl {doubled}, {}", left.text));
        Some(self.define(mode, format_args!("or {low}, {}", high.text)))
    }
}

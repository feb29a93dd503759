//! The functions of C's maths library.

use firth_irgraph::{MathFunction, Mode};

use super::{Body, Result, Value, WriteError};

impl Body<'_, '_> {
    pub(super) fn math(&mut self, function: MathFunction, mode: Mode, operands: &[Value]) -> Result<Value> {
        // For any other float LLVM calls the function on `long double`s, whatever those are.
        let target = self.module.program.target();
        let long_double = target.description().long_double;
        let has_library = match mode.lane() {
            Mode::F80 => long_double == Mode::F80,
            Mode::F128 => long_double != Mode::F64,
            _ => true,
        };
        if !has_library {
            let (name, float) = (function.name(), mode.lane());
            return Err(WriteError::new(format!("the C library of {target} has no `{name}` of an {float}")));
        }
        Ok(match (function, operands) {
            (MathFunction::Fmod, [left, right]) => {
                self.define(mode, format_args!("frem {left}, {}", right.text))
            }
            (MathFunction::Fmin, _) => self.define_by_intrinsic("minnum", mode, operands),
            (MathFunction::Fmax, _) => self.define_by_intrinsic("maxnum", mode, operands),
            // LLVM 19 has no intrinsic for it.
            (MathFunction::Atan2, _) => self.library_call_on_lanes(function, mode, operands),
            _ => self.define_by_intrinsic(function.name(), mode, operands),
        })
    }

    fn library_call_on_lanes(&mut self, function: MathFunction, mode: Mode, operands: &[Value]) -> Value {
        let Mode::Vector(vector) = mode else { return self.library_call(function, mode, operands) };
        let mut results = Vec::new();
        for lane in 0..vector.lanes() {
            let extract =
                |operand| self.step(vector.lane(), format_args!("extractelement {operand}, i32 {lane}"));
            let lanes: Vec<Value> = operands.iter().map(extract).collect();
            results.push(self.library_call(function, vector.lane(), &lanes));
        }
        self.compose(mode, &results)
    }

    fn library_call(&mut self, function: MathFunction, mode: Mode, operands: &[Value]) -> Value {
        // C has no functions on halves.
        let computed = if mode == Mode::F16 { Mode::F32 } else { mode };
        let suffix = match computed {
            Mode::F32 => "f",
            Mode::F64 => "",
            _ if computed == self.module.program.target().description().long_double => "l",
            _ => "f128",
        };
        let arguments: Vec<Value> =
            operands.iter().map(|operand| self.convert("fpext", operand, computed)).collect();
        let call = self.external_call(&format!("{}{suffix}", function.name()), Some(computed), &arguments);
        let result = self.step(computed, call);
        self.convert("fptrunc", &result, mode)
    }
}

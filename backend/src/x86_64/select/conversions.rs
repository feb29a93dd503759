//! Conversions between floats, and between floats and integers. The processor converts only signed integers of up to 64
//! bits, and the compiler's runtime does the rest.

use firth_irgraph::{Mode, Node, Scalar, Sign};

use super::Selector;
use super::constants::Constant;
use super::floats::{computed_as, precision};
use super::x87::EXTENDED_BYTES;
use crate::machine::Class;
use crate::x86_64::inst::{Condition, FloatOp, Inst, Op, Operand, Precision, Reg, Size};

const I128: Mode = Mode::Int(128);

/// The routine that converts an `i128` to a float, and the one that converts it back.
fn integer_routines(float: Mode, sign: Sign) -> [&'static str; 2] {
    match (float, sign) {
        (Mode::F32, Sign::Signed) => ["__floattisf", "__fixsfti"],
        (Mode::F32, Sign::Unsigned) => ["__floatuntisf", "__fixunssfti"],
        (Mode::F64, Sign::Signed) => ["__floattidf", "__fixdfti"],
        (Mode::F64, Sign::Unsigned) => ["__floatuntidf", "__fixunsdfti"],
        (Mode::F80, Sign::Signed) => ["__floattixf", "__fixxfti"],
        (Mode::F80, Sign::Unsigned) => ["__floatuntixf", "__fixunsxfti"],
        (_, Sign::Signed) => ["__floattitf", "__fixtfti"],
        (_, Sign::Unsigned) => ["__floatuntitf", "__fixunstfti"],
    }
}

/// The routine for a conversion between floats that no instruction makes.
fn float_routine(from: Mode, to: Mode) -> &'static str {
    match (from, to) {
        (Mode::F16, Mode::F32) => "__extendhfsf2",
        (Mode::F32, Mode::F16) => "__truncsfhf2",
        (Mode::F64, Mode::F16) => "__truncdfhf2",
        (Mode::F80, Mode::F16) => "__truncxfhf2",
        (Mode::F128, Mode::F16) => "__trunctfhf2",
        (Mode::F32, Mode::F128) => "__extendsftf2",
        (Mode::F64, Mode::F128) => "__extenddftf2",
        (Mode::F80, Mode::F128) => "__extendxftf2",
        (Mode::F128, Mode::F32) => "__trunctfsf2",
        (Mode::F128, Mode::F64) => "__trunctfdf2",
        (Mode::F128, Mode::F80) => "__trunctfxf2",
        _ => unreachable!("{from} becomes {to} without a routine"),
    }
}

impl Selector<'_> {
    pub(super) fn select_float_conversion(&mut self, node: Node) {
        let [operand] = self.graph.operands(node);
        let (from, to) = (self.graph.mode(operand), self.graph.mode(node));
        let is_sse = precision(from).is_some() && precision(to).is_some() && from != to;
        let source = if is_sse { self.float_source(operand) } else { self.reg(operand).into() };
        let result = self.destination(node);
        self.convert_float(result, source, from, to);
    }

    /// A register with the float in another mode, or the same one if the modes are.
    pub(super) fn converted(&mut self, float: Reg, from: Mode, to: Mode) -> Reg {
        if from == to {
            return float;
        }
        let result = self.new_reg(Class::Float);
        self.convert_float(result, float.into(), from, to);
        result
    }

    /// The source may be in memory only between a single and a double.
    pub(super) fn convert_float(&mut self, result: Reg, source: Operand, from: Mode, to: Mode) {
        if let (Some(_), Some(precision), true) = (precision(from), precision(to), from != to) {
            self.emit(Inst::sse(Op::ConvertTo(precision), result, source));
            return self.prefer_in_place(0);
        }
        let float = source.as_reg().expect("the float is in a register");
        let x87_bytes = |mode: Mode| {
            precision(mode).map(Precision::bytes).or((mode == Mode::F80).then_some(EXTENDED_BYTES))
        };
        match (x87_bytes(from), x87_bytes(to)) {
            _ if from == to => self.emit_copy(result, float),
            (Some(from), Some(to)) => {
                self.push_on_x87(float, from);
                self.pop_from_x87(result, to);
            }
            _ if from == Mode::F16 && to != Mode::F32 => {
                let single = self.converted(float, Mode::F16, Mode::F32);
                self.convert_float(result, single.into(), Mode::F32, to);
            }
            _ => self.call_routine(float_routine(from, to), &[(from, &[float])], Some((to, &[result]))),
        }
    }

    pub(super) fn select_int_to_float(&mut self, node: Node, sign: Sign) {
        let [operand] = self.graph.operands(node);
        let bits = self.bits(operand);
        let fits_signed = bits <= 64 && (sign == Sign::Signed || bits < 64 || self.active_bits(operand) < 64);
        self.define_float(node, |selector, result, mode| match precision(mode) {
            Some(precision) if sign == Sign::Signed && fits_signed => {
                let source = selector.reg_or_memory(operand, bits);
                selector.emit(Inst::new(Op::IntToFloat(precision), selector.size(operand), result, source));
            }
            Some(precision) if fits_signed => {
                let source = selector.extended(operand, sign, Size::Quad);
                selector.emit(Inst::new(Op::IntToFloat(precision), Size::Quad, result, source));
            }
            Some(precision) if bits == 64 => selector.unsigned_to_float(result, operand, precision),
            None if mode == Mode::F80 && fits_signed => {
                let source = selector.extended(operand, sign, Size::Quad);
                selector.push_integer_on_x87(source);
                selector.pop_from_x87(result, EXTENDED_BYTES);
            }
            _ => {
                let words = selector.as_double_word(operand, sign);
                let [routine, _] = integer_routines(mode, sign);
                selector.call_routine(routine, &[(I128, &words)], Some((mode, &[result])));
            }
        });
    }

    fn as_double_word(&mut self, integer: Node, sign: Sign) -> [Reg; 2] {
        if self.bits(integer) > 64 {
            return [0, 1].map(|word| self.part(integer, word));
        }
        let low = self.extended(integer, sign, Size::Quad);
        match sign {
            Sign::Signed => [low, self.compute(Op::Sar, Size::Quad, low, 63)],
            Sign::Unsigned => [low, self.word_constant(0)],
        }
    }

    /// A number with its top bit set is halved, and the float doubled. The bit that is shifted out stays as the lowest,
    /// so that the half rounds as the whole would.
    fn unsigned_to_float(&mut self, result: Reg, operand: Node, precision: Precision) {
        let integer = self.reg(operand);
        let half = self.compute(Op::Shr, Size::Quad, integer, 1);
        let lowest_bit = self.compute(Op::And, Size::Long, integer, 1);
        let sticky_half = self.compute(Op::Or, Size::Quad, half, lowest_bit);
        let test = Inst::new(Op::Test, Size::Quad, integer, integer);
        self.emit(test);
        let signed = self.compute(Op::Cmov(Condition::NoSign), Size::Quad, sticky_half, integer);
        let float = self.emit_float(|float| Inst::new(Op::IntToFloat(precision), Size::Quad, float, signed));
        let doubled = self.compute(Op::Float(FloatOp::Add, precision), Size::Long, float, float);
        self.emit(test);
        self.compute_into(result, Op::CopyFloatIf(Condition::Sign), Size::Long, float, doubled);
    }

    pub(super) fn select_float_to_int(&mut self, node: Node, sign: Sign) {
        let [operand] = self.graph.operands(node);
        let mode = computed_as(self.graph.mode(operand));
        let mut results = self.destinations(node);
        match (precision(mode), self.bits(node), sign) {
            (Some(precision), 64, Sign::Unsigned) => {
                self.float_to_unsigned(results[0], operand, mode, precision)
            }
            (Some(precision), ..=64, _) => {
                // Every unsigned integer of 32 bits is a signed one of 64.
                let size = if sign == Sign::Signed { self.size(node) } else { Size::Quad };
                let source = self.float_source(operand);
                self.emit(Inst::new(Op::FloatToInt(precision), size, results[0], source));
            }
            _ => {
                let float = self.float_operand(operand);
                results.resize_with(2, || self.new_reg(Class::Integer));
                let [_, routine] = integer_routines(mode, sign);
                self.call_routine(routine, &[(mode, &[float])], Some((I128, &results)));
            }
        }
    }

    /// A float of at least 2^63 converts to just the top bit, and the other bits then come from its excess.
    fn float_to_unsigned(&mut self, result: Reg, operand: Node, mode: Mode, precision: Precision) {
        let float = self.float_operand(operand);
        let limit = self.constant(Constant::of_float(&Scalar::float(mode, 2f64.powi(63))));
        let excess = self.compute(Op::Float(FloatOp::Sub, precision), Size::Long, float, limit);
        let [whole, excess] = [float, excess].map(|float| {
            self.emit_word(|integer| Inst::new(Op::FloatToInt(precision), Size::Quad, integer, float))
        });
        let is_large = self.compute(Op::Sar, Size::Quad, whole, 63);
        let low_bits = self.compute(Op::And, Size::Quad, excess, is_large);
        self.compute_into(result, Op::Or, Size::Quad, whole, low_bits);
    }

    /// Moves a float's bits to or from general registers.
    pub(super) fn select_bitcast(&mut self, node: Node) {
        let [operand] = self.graph.operands(node);
        let results = self.destinations(node);
        let sources = self.regs(operand);
        match (self.graph.mode(node).is_float(), self.graph.mode(operand).is_float()) {
            (true, false) => self.float_from_words(results[0], &sources, self.bits(node)),
            (false, true) => self.float_to_words(&results, sources[0], self.bits(node)),
            _ => self.emit_copy(results[0], sources[0]),
        }
    }
}

//! Floating point on the VFP, and in library routines where it has no instruction.

use firth_irgraph::{MathFunction, Mode, Node, Op, Sign, Types};
use firth_transform::PassError;

use super::Selector;
use crate::arm32::abi::{self, Variant};
use crate::arm32::inst::{Conversion, FloatOp, FloatUnaryOp, Kind, Precision, Reg};
use crate::machine::Class;
use crate::select::math_routine;
use crate::target::LoweredFunction;

/// The precision of an `f32` or an `f64`. [`register_size`] has refused the others.
pub(super) fn precision(mode: Mode) -> Precision {
    debug_assert!(matches!(mode, Mode::F32 | Mode::F64));
    if mode == Mode::F32 { Precision::Single } else { Precision::Double }
}

/// The size of the registers for a function's floats. There are twice as many S as D registers, but the two overlap,
/// which the allocator cannot express. So a function has S registers only if it needs no other.
///
/// It refuses a function that has a float other than `f32` and `f64`. Even a parameter or a result that is not used
/// counts, since it decides where the others go.
pub(super) fn register_size(function: &LoweredFunction) -> Result<Precision, PassError> {
    let &LoweredFunction { declarations, graph, .. } = function;
    let types = declarations.types();
    let own_location = declarations.entity(graph.function()).location;
    let mut census = Census::default();
    for parameter in &declarations.signature(graph.function()).parameters {
        census.note(types, types.mode(parameter.ty)).map_err(|error| error.at(own_location))?;
    }
    for node in graph.nodes() {
        // A result that is not used has no node to show its mode.
        let mode = match graph.op(node) {
            Op::Call(site) => {
                types.signature(site.signature).and_then(|callee| abi::result_mode(types, callee))
            }
            Op::Load(access) | Op::Store(access) => {
                // `finish` may merge any two accesses to S registers.
                census.needs_doubles |= access.mode == Mode::F32 && !access.is_plain();
                Some(access.mode)
            }
            Op::Asm(_) | Op::Custom(_) => {
                census.needs_doubles = true;
                Some(graph.mode(node))
            }
            _ => Some(graph.mode(node)),
        };
        census.note(types, mode).map_err(|error| error.at(graph.location(node).or(own_location)))?;
    }
    let uses_singles = function.optimise && census.has_singles && !census.needs_doubles;
    Ok(if uses_singles { Precision::Single } else { Precision::Double })
}

/// What the values of a function ask of the VFP.
#[derive(Default)]
struct Census {
    has_singles: bool,
    needs_doubles: bool,
}

impl Census {
    #[inline]
    fn note(&mut self, types: &Types, mode: Option<Mode>) -> Result<(), PassError> {
        match mode {
            Some(compound @ (Mode::Vector(_) | Mode::Aggregate(_))) => {
                // A vector may be passed in D registers, whatever its lanes.
                self.needs_doubles |= abi::members(types, compound).iter().any(|member| !member.is_scalar());
                abi::scalars(types, compound).try_for_each(|scalar| self.note_scalar(scalar))
            }
            Some(scalar) => self.note_scalar(scalar),
            None => Ok(()),
        }
    }

    #[inline]
    fn note_scalar(&mut self, mode: Mode) -> Result<(), PassError> {
        match mode {
            Mode::F32 => self.has_singles = true,
            Mode::F64 => self.needs_doubles = true,
            Mode::F16 | Mode::F80 | Mode::F128 => {
                return Err(PassError::new(format!(
                    "{mode} is not supported on ARM32, which has f32 and f64"
                )));
            }
            _ => {}
        }
        Ok(())
    }
}

impl Selector<'_> {
    /// The registers of the factors, if the node is a product that can be folded.
    fn fold_float_product(&mut self, node: Node) -> Option<[Reg; 2]> {
        if *self.graph.op(node) != Op::FMul || !self.can_fold(node) {
            return None;
        }
        Some(self.graph.operands(node).map(|factor| self.reg(factor)))
    }

    /// Adds `term` to `sum` or takes it away, if it is a product, and tells whether it was. `vmla` and `vmls` are not
    /// fused: they round as the two steps would.
    fn try_accumulate_float(&mut self, node: Node, op: FloatOp, sum: Node, term: Node) -> bool {
        let Some([rn, rm]) = self.fold_float_product(term) else { return false };
        let precision = precision(self.graph.mode(node));
        let rd = self.destination(node);
        let old = self.reg(sum);
        self.emit_update(Kind::Float { op, precision, rd, rn, rm }, &[old]);
        true
    }

    pub(super) fn select_float_binary(&mut self, node: Node) {
        let [mut left, mut right] = self.graph.operands(node);
        let op = match self.graph.op(node) {
            Op::FAdd => FloatOp::Add,
            Op::FSub => FloatOp::Sub,
            Op::FMul if let Some(negated) = self.operand_of(left, &Op::FNeg) => {
                left = negated;
                FloatOp::NegMul
            }
            Op::FMul if let Some(negated) = self.operand_of(right, &Op::FNeg) => {
                right = negated;
                FloatOp::NegMul
            }
            Op::FMul => FloatOp::Mul,
            Op::FDiv => FloatOp::Div,
            other => unreachable!("{other:?} is no binary operation on floats"),
        };
        let is_done = match op {
            FloatOp::Add => {
                self.try_accumulate_float(node, FloatOp::MulAdd, left, right)
                    || self.try_accumulate_float(node, FloatOp::MulAdd, right, left)
            }
            FloatOp::Sub => self.try_accumulate_float(node, FloatOp::MulSub, left, right),
            _ => false,
        };
        if !is_done {
            let rd = self.destination(node);
            let rn = self.reg(left);
            let rm = self.reg(right);
            self.emit(Kind::Float { op, precision: precision(self.graph.mode(node)), rd, rn, rm });
        }
    }

    /// Selects a negation, an absolute value, a square root or a change of precision.
    pub(super) fn select_float_unary(&mut self, node: Node) {
        let [operand] = self.graph.operands(node);
        let precision = precision(self.graph.mode(node));
        let rd = self.destination(node);
        if *self.graph.op(node) == Op::FNeg
            && let Some([rn, rm]) = self.fold_float_product(operand)
        {
            return self.emit(Kind::Float { op: FloatOp::NegMul, precision, rd, rn, rm });
        }
        let rm = self.reg(operand);
        self.emit(match (self.graph.op(node), precision) {
            (Op::FNeg, _) => Kind::FloatUnary { op: FloatUnaryOp::Neg, precision, rd, rm },
            (Op::FAbs, _) => Kind::FloatUnary { op: FloatUnaryOp::Abs, precision, rd, rm },
            (Op::Math(_), _) => Kind::FloatUnary { op: FloatUnaryOp::Sqrt, precision, rd, rm },
            (_, Precision::Single) => Kind::Convert { conversion: Conversion::DoubleToSingle, rd, rm },
            (_, Precision::Double) => Kind::Convert { conversion: Conversion::SingleToDouble, rd, rm },
        });
    }

    pub(super) fn select_math(&mut self, node: Node, function: MathFunction) {
        if function == MathFunction::Sqrt {
            return self.select_float_unary(node);
        }
        let name = math_routine(function, self.graph.mode(node));
        self.select_as_routine(node, name, Variant::Vfp);
    }

    pub(super) fn select_int_to_float(&mut self, node: Node, sign: Sign) {
        let [operand] = self.graph.operands(node);
        let precision = precision(self.graph.mode(node));
        if self.graph.mode(operand) == Mode::I64 {
            let name = match (sign, precision) {
                (Sign::Signed, Precision::Single) => "__aeabi_l2f",
                (Sign::Signed, Precision::Double) => "__aeabi_l2d",
                (Sign::Unsigned, Precision::Single) => "__aeabi_ul2f",
                (Sign::Unsigned, Precision::Double) => "__aeabi_ul2d",
            };
            return self.select_as_routine(node, name, Variant::Base);
        }
        // `vcvt` takes its integer from a VFP register.
        let rd = self.destination(node);
        let word = self.reg(operand);
        let rm = self.emit_to_new(Class::Float, |rd| Kind::CoreToSingle { rd, rm: word });
        self.emit(Kind::Convert { conversion: Conversion::IntToFloat(sign, precision), rd, rm });
    }

    pub(super) fn select_float_to_int(&mut self, node: Node, sign: Sign) {
        let [operand] = self.graph.operands(node);
        let precision = precision(self.graph.mode(operand));
        if self.graph.mode(node) == Mode::I64 {
            let name = match (sign, precision) {
                (Sign::Signed, Precision::Single) => "__aeabi_f2lz",
                (Sign::Signed, Precision::Double) => "__aeabi_d2lz",
                (Sign::Unsigned, Precision::Single) => "__aeabi_f2ulz",
                (Sign::Unsigned, Precision::Double) => "__aeabi_d2ulz",
            };
            return self.select_as_routine(node, name, Variant::Base);
        }
        // `vcvt` leaves its integer in a VFP register.
        let rd = self.destination(node);
        let float = self.reg(operand);
        let conversion = Conversion::FloatToInt(sign, precision);
        let rm = self.emit_to_new(Class::Float, |rd| Kind::Convert { conversion, rd, rm: float });
        self.emit(Kind::SingleToCore { rd, rm });
    }

    /// Moves a float's bits to or from core registers.
    pub(super) fn select_bitcast(&mut self, node: Node) {
        let [operand] = self.graph.operands(node);
        let to = self.destinations(node);
        let from = self.regs(operand);
        self.emit(match (self.graph.mode(node), self.graph.mode(operand)) {
            (Mode::F64, _) => Kind::CoreToDouble { rd: to[0], low: from[0], high: from[1] },
            (Mode::F32, _) => Kind::CoreToSingle { rd: to[0], rm: from[0] },
            (_, Mode::F64) => Kind::DoubleToCore { low: to[0], high: to[1], rm: from[0] },
            _ => Kind::SingleToCore { rd: to[0], rm: from[0] },
        });
    }
}

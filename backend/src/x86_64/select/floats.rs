//! Arithmetic on floats, and their comparison. A float of any width lives in an `xmm` register.
//!
//! | Mode | Computed by |
//! |---|---|
//! | `f32`, `f64` | SSE2 |
//! | `f16` | The same on doubles, between conversions. A double has so many more bits that rounding twice does no harm. |
//! | `f80` | The [x87](super::x87) |
//! | `f128` | Routines of the compiler's runtime |

use firth_irgraph::{MathFunction, Mode, Node, Op as NodeOp, Relation};
use smallvec::SmallVec;

use super::Selector;
use crate::machine::Class;
use crate::select::math_routine;
use crate::x86_64::inst::{Condition, FloatOp, Inst, Literal, Op, Operand, Precision, Reg, Size, X87};

/// The precision of a float that SSE2 computes on.
pub(super) fn precision(mode: Mode) -> Option<Precision> {
    match mode {
        Mode::F32 => Some(Precision::Single),
        Mode::F64 => Some(Precision::Double),
        _ => None,
    }
}

/// The mode in which to compute on floats of this one.
pub(super) fn computed_as(mode: Mode) -> Mode {
    if mode == Mode::F16 { Mode::F64 } else { mode }
}

/// The condition that holds after `ucomiss` and its kin. Unordered floats count as less and as equal, so there is none
/// for the relations that would need the operands exchanged.
fn float_condition(relation: Relation) -> Option<Condition> {
    Some(match relation {
        Relation::FOGT => Condition::Above,
        Relation::FOGE => Condition::AboveOrEqual,
        Relation::FULT => Condition::Below,
        Relation::FULE => Condition::BelowOrEqual,
        Relation::FUEQ => Condition::Equal,
        Relation::FONE => Condition::NotEqual,
        Relation::FUNO => Condition::Parity,
        Relation::FORD => Condition::NoParity,
        Relation::FOEQ => Condition::EqualAndOrdered,
        Relation::FUNE => Condition::UnequalOrUnordered,
        _ => return None,
    })
}

/// The routine that compares two `f128`s, and how its result compares with zero if they stand in the relation.
fn quad_test(relation: Relation) -> Option<(&'static str, Condition)> {
    Some(match relation {
        Relation::FOEQ => ("__eqtf2", Condition::Equal),
        Relation::FOLT => ("__lttf2", Condition::Less),
        Relation::FOLE => ("__letf2", Condition::LessOrEqual),
        Relation::FOGT => ("__gttf2", Condition::Greater),
        Relation::FOGE => ("__getf2", Condition::GreaterOrEqual),
        Relation::FUNO => ("__unordtf2", Condition::NotEqual),
        _ => return None,
    })
}

impl Selector<'_> {
    /// The register of a float, in the mode that it is [computed as](computed_as).
    pub(super) fn float_operand(&mut self, node: Node) -> Reg {
        let mode = self.graph.mode(node);
        let reg = self.reg(node);
        self.converted(reg, mode, computed_as(mode))
    }

    /// The same as the source of an SSE instruction.
    pub(super) fn float_source(&mut self, node: Node) -> Operand {
        match precision(self.graph.mode(node)) {
            Some(_) => self.reg_or_memory(node, self.bits(node)),
            None => self.float_operand(node).into(),
        }
    }

    /// Has `compute` fill a register in the mode that the node is [computed as](computed_as), and makes that its value.
    pub(super) fn define_float(&mut self, node: Node, compute: impl FnOnce(&mut Self, Reg, Mode)) {
        let mode = self.graph.mode(node);
        let result = self.destination(node);
        if computed_as(mode) == mode {
            return compute(self, result, mode);
        }
        let exact = self.new_reg(Class::Float);
        compute(self, exact, computed_as(mode));
        self.convert_float(result, exact.into(), computed_as(mode), mode);
    }

    pub(super) fn select_float_binary(&mut self, node: Node) {
        let (sse, x87, routine) = match self.graph.op(node) {
            NodeOp::FAdd => (FloatOp::Add, X87::Add, "__addtf3"),
            NodeOp::FSub => (FloatOp::Sub, X87::Sub, "__subtf3"),
            NodeOp::FMul => (FloatOp::Mul, X87::Mul, "__multf3"),
            _ => (FloatOp::Div, X87::Div, "__divtf3"),
        };
        let mut operands = self.graph.operands(node);
        if matches!(sse, FloatOp::Add | FloatOp::Mul) {
            operands = self.best_order(operands, self.bits(node));
        }
        let [left, right] = operands;
        self.define_float(node, |selector, result, mode| match precision(mode) {
            Some(precision) => {
                let first = selector.float_operand(left);
                let source = selector.float_source(right);
                selector.compute_into(result, Op::Float(sse, precision), Size::Long, first, source);
            }
            None if mode == Mode::F80 => selector.compute_on_x87(result, x87, &operands),
            None => selector.select_as_routine(node, routine),
        });
    }

    /// Selects a negation or an absolute value, which only touch the sign bit.
    pub(super) fn select_sign_change(&mut self, node: Node) {
        let [operand] = self.graph.operands(node);
        let sign_bit = 1u128 << (self.bits(node) - 1);
        let (op, mask) = match self.graph.op(node) {
            NodeOp::FNeg => (Op::XorFloat, sign_bit),
            _ => (Op::AndFloat, sign_bit - 1),
        };
        let result = self.destination(node);
        let first = self.reg(operand);
        self.compute_into(result, op, Size::Long, first, Literal::new(mask, 16).address());
    }

    pub(super) fn select_math(&mut self, node: Node, function: MathFunction) {
        let operands = self.graph.inputs(node);
        self.define_float(node, |selector, result, mode| match (function, precision(mode)) {
            (MathFunction::Sqrt, Some(precision)) => {
                let source = selector.float_source(operands[0]);
                selector.emit(Inst::sse(Op::Float(FloatOp::Sqrt, precision), result, source));
                selector.prefer_in_place(0);
            }
            (MathFunction::Sqrt, None) if mode == Mode::F80 => {
                selector.compute_on_x87(result, X87::Sqrt, operands)
            }
            _ => {
                let regs: SmallVec<[[Reg; 1]; 3]> =
                    operands.iter().map(|&operand| [selector.float_operand(operand)]).collect();
                let arguments: SmallVec<[(Mode, &[Reg]); 3]> =
                    regs.iter().map(|reg| (mode, &reg[..])).collect();
                selector.call_routine(math_routine(function, mode), &arguments, Some((mode, &[result])));
            }
        });
    }

    pub(super) fn compare_floats(&mut self, relation: Relation, left: Node, right: Node) -> Condition {
        let mode = computed_as(self.graph.mode(left));
        if mode == Mode::F128 {
            return self.compare_quads(relation, [left, right]);
        }
        let Some(cond) = float_condition(relation) else {
            return self.compare_floats(relation.swapped(), right, left);
        };
        match precision(mode) {
            Some(precision) => {
                let first = self.float_operand(left);
                let source = if left == right { first.into() } else { self.float_source(right) };
                self.emit(Inst::sse(Op::CompareFloats(precision), first, source));
            }
            None => self.compare_on_x87(left, right),
        }
        cond
    }

    fn compare_quads(&mut self, relation: Relation, operands: [Node; 2]) -> Condition {
        if let Some((routine, cond)) = quad_test(relation) {
            let [left, right] = operands.map(|operand| [self.reg(operand)]);
            let outcome = self.new_reg(Class::Integer);
            self.call_routine(
                routine,
                &[(Mode::F128, &left), (Mode::F128, &right)],
                Some((Mode::I32, &[outcome])),
            );
            self.emit(Inst::new(Op::Test, Size::Long, outcome, outcome));
            return cond;
        }
        if relation != Relation::FUEQ {
            return self.compare_quads(relation.inverse(), operands).inverse();
        }
        let [is_unordered, is_equal] = [Relation::FUNO, Relation::FOEQ].map(|part| {
            let cond = self.compare_quads(part, operands);
            self.emit_word(|byte| Inst::new(Op::Set(cond), Size::Byte, byte, Operand::None))
        });
        let is_either = self.compute(Op::Or, Size::Long, is_unordered, is_equal);
        self.emit(Inst::new(Op::Test, Size::Byte, is_either, is_either));
        Condition::NotEqual
    }
}

//! Intrinsics, by family. Each family gives nothing for a name or for operands that it does not know.

use firth_irgraph::{
    Access, Align, BulkAccess, FloatClass, MathFunction, Mode, Node, Op, Scalar, Sign, Symbol,
};

use super::Body;
use super::control::Expectation;
use crate::syntax::{Result, Token, operators};

/// How often `llvm.expect` is taken to be right. LLVM gives the two outcomes the weights 2,000 and 1.
const EXPECTED: f64 = 2000.0 / 2001.0;

/// An intrinsic's name without `@llvm.` and without the types, such as `.i32` or `.p0`, that follow it.
pub(super) fn stem(name: &str) -> Option<&str> {
    let name = name.strip_prefix("@llvm.").or_else(|| name.strip_prefix("@\"llvm."))?;
    let is_type = |part: &[u8]| matches!(part, [b'.', b'i' | b'f' | b'p' | b'v', b'0'..=b'9']);
    Some(&name[..name.as_bytes().windows(3).position(is_type).unwrap_or(name.len())])
}

/// Whether the intrinsic does nothing, and only tells the compiler something that Firth does not use.
pub(super) fn is_hint(stem: &str) -> bool {
    stem.starts_with("dbg.")
        || matches!(stem, "assume" | "experimental.noalias.scope.decl" | "invariant.start" | "invariant.end")
        || matches!(
            stem,
            "va_end" | "donothing" | "sideeffect" | "var.annotation" | "fake.use" | "pseudoprobe"
        )
}

/// `s` or `u` at the start of a name, and the rest of it.
fn split_sign(stem: &str) -> Option<(Sign, &str)> {
    match stem.split_at_checked(1)? {
        ("s", rest) => Some((Sign::Signed, rest)),
        ("u", rest) => Some((Sign::Unsigned, rest)),
        _ => None,
    }
}

/// A call of an intrinsic.
#[derive(Clone, Copy)]
pub(super) struct Use<'a> {
    pub(super) name: Token,
    pub(super) stem: &'a str,
    pub(super) result: Option<Mode>,
    pub(super) arguments: &'a [Node],
    /// The least alignment of its pointer arguments.
    pub(super) align: Align,
}

impl Body<'_> {
    pub(super) fn intrinsic(&mut self, call: Use) -> Result<Option<Node>> {
        let modes: smallvec::SmallVec<[Mode; 4]> =
            call.arguments.iter().map(|&node| self.b.mode(node)).collect();
        let node = self
            .memory_intrinsic(call, &modes)
            .or_else(|| self.machine_intrinsic(call, &modes))
            .or_else(|| self.compiler_intrinsic(call, &modes))
            .or_else(|| self.uniform_intrinsic(call.stem, call.arguments))
            .or_else(|| self.mixed_intrinsic(call, &modes))
            .or_else(|| self.reduction(call, &modes))
            .or_else(|| self.library_call(self.p.text(call.name), call.result, call.arguments));
        match node.map(|node| (node, Some(self.b.mode(node)).filter(|mode| mode.is_data()))) {
            Some((node, mode)) if mode == call.result => Ok(mode.map(|_| node)),
            _ => Err(self.p.blame(call.name, "is not a supported intrinsic, or has the wrong types")),
        }
    }

    fn memory_intrinsic(&mut self, call: Use, modes: &[Mode]) -> Option<Node> {
        use Mode::{Int, Ptr};
        let (arguments, mut access) = (call.arguments, BulkAccess::new(call.align));
        let op: fn(BulkAccess) -> Op = match (call.stem, modes) {
            ("memcpy" | "memcpy.inline" | "memmove", [Ptr, Ptr, Int(_), Int(1)]) => Op::CopyMemory,
            ("memset" | "memset.inline", [Ptr, Int(8), Int(_), Int(1)]) => Op::FillMemory,
            ("va_start", [Ptr]) => {
                self.p.module.program.signature(self.b.function()).variadic_from?;
                return Some(self.b.effect(Op::VaStart, arguments));
            }
            ("va_copy", [Ptr, Ptr]) => return Some(self.b.effect(Op::VaCopy, arguments)),
            ("stacksave", []) => return Some(self.b.effect_value(Op::StackSave, Ptr, &[])),
            ("stackrestore", [Ptr]) => return Some(self.b.effect(Op::StackRestore, arguments)),
            ("prefetch", [Ptr, ..]) => return Some(self.b.effect(Op::Prefetch, &arguments[..1])),
            ("load.relative", [Ptr, Int(32)]) => {
                let entry = self.b.offset(arguments[0], arguments[1]);
                let distance = self.b.load(Access::new(Mode::I32, Align::new(4)?), entry);
                return Some(self.at_distance(arguments[0], distance));
            }
            _ => return None,
        };
        (access.volatile, access.may_overlap) =
            (self.b.as_const(arguments[3])?.is_one(), call.stem == "memmove");
        let size = self.b.resize(arguments[2], self.p.module.index_mode(), Sign::Unsigned);
        Some(self.b.effect(op(access), &[arguments[0], arguments[1], size]))
    }

    /// The address at a distance from another, which may be in another object.
    fn at_distance(&mut self, base: Node, distance: Node) -> Node {
        let base = self.b.floating(Op::PtrToInt, self.p.module.index_mode(), &[base]);
        let sum = self.b.add(base, distance);
        self.b.floating(Op::IntToPtr, Mode::Ptr, &[sum])
    }

    fn machine_intrinsic(&mut self, call: Use, modes: &[Mode]) -> Option<Node> {
        let (arguments, index) = (call.arguments, self.p.module.index_mode());
        let is_zero =
            arguments.first().and_then(|&first| self.b.as_const(first)).is_some_and(Scalar::is_zero);
        Some(match (call.stem, modes) {
            ("trap" | "debugtrap" | "ubsantrap", _) => self.b.effect(Op::Trap, &[]),
            ("frameaddress", [_]) if is_zero => self.b.floating(Op::FrameAddress, Mode::Ptr, &[]),
            ("returnaddress", [_]) if is_zero => self.b.floating(Op::ReturnAddress, Mode::Ptr, &[]),
            // Null is the defined answer for an outer frame that cannot be found.
            ("frameaddress" | "returnaddress", [_]) => self.b.constant(Scalar::zero(Mode::Ptr)),
            ("eh.typeid.for", [Mode::Ptr]) => {
                let information = if is_zero { None } else { Some(self.entity_at(arguments[0])?) };
                self.b.floating(Op::SymConst(Symbol::CatchId(information)), Mode::I32, &[])
            }
            ("ptrmask", &[Mode::Ptr, mask]) if mask == index => {
                // Stepping back by the cleared bits keeps the base.
                let address = self.b.floating(Op::PtrToInt, index, &arguments[..1]);
                let masked = self.b.and(address, arguments[1]);
                let step = self.b.sub(masked, address);
                self.b.offset(arguments[0], step)
            }
            _ => return None,
        })
    }

    /// The intrinsics that ask or tell the compiler something.
    fn compiler_intrinsic(&mut self, call: Use, modes: &[Mode]) -> Option<Node> {
        let (arguments, result) = (call.arguments, call.result?);
        match (call.stem, modes) {
            ("expect" | "expect.with.probability", [value, expected, ..]) if value == expected => {
                let stated = arguments.get(2).and_then(|&node| self.b.as_const(node)?.to_f64());
                if let (Some(value), Some(local)) = (self.b.as_const(arguments[1]).cloned(), self.result) {
                    self.expectations
                        .insert(local, Expectation { value, probability: stated.unwrap_or(EXPECTED) });
                }
                Some(arguments[0])
            }
            ("is.constant", [_]) => {
                let is_constant = self.b.as_const(arguments[0]).is_some();
                Some(self.b.constant(is_constant))
            }
            ("objectsize", [_, _, ..]) if result.is_int() => {
                let wants_least = self.b.as_const(arguments[1])?.is_one();
                Some(self.b.int(result, if wants_least { 0 } else { -1 }))
            }
            ("threadlocal.address" | "launder.invariant.group" | "strip.invariant.group", _)
            | ("annotation" | "ptr.annotation" | "arithmetic.fence" | "ssa.copy", _) => {
                arguments.first().copied()
            }
            _ => None,
        }
    }

    /// The intrinsics whose operands and result have one mode.
    fn uniform_intrinsic(&mut self, stem: &str, arguments: &[Node]) -> Option<Node> {
        // These take a flag that allows poison.
        let operands = if matches!(stem, "abs" | "ctlz" | "cttz") { arguments.get(..1)? } else { arguments };
        let mode = self.b.mode(*operands.first()?);
        match mode.lane() {
            _ if operands.iter().any(|&operand| self.b.mode(operand) != mode) => None,
            Mode::Int(bits) => self.integer_intrinsic(stem, bits, operands),
            lane if lane.is_float() => self.float_intrinsic(stem, mode, operands),
            _ => None,
        }
    }

    fn integer_intrinsic(&mut self, stem: &str, bits: u16, operands: &[Node]) -> Option<Node> {
        let b = &mut self.b;
        Some(match (stem, operands) {
            ("abs", &[value]) => b.abs(value),
            ("ctlz", &[value]) => b.unary(Op::Clz, value),
            ("cttz", &[value]) => b.unary(Op::Ctz, value),
            ("ctpop", &[value]) => b.unary(Op::Popcount, value),
            ("bswap", &[value]) if bits.is_multiple_of(8) => b.unary(Op::ByteSwap, value),
            ("bitreverse", &[value]) => b.unary(Op::BitReverse, value),
            ("fshl", &[high, low, amount]) => b.funnel_left(high, low, amount),
            ("fshr", &[high, low, amount]) => b.funnel_right(high, low, amount),
            (_, &[left, right]) => match split_sign(stem)? {
                (sign, "min") => b.minimum(sign, left, right),
                (sign, "max") => b.maximum(sign, left, right),
                (sign, "add.sat") => b.saturating_add(sign, left, right),
                (sign, "sub.sat") => b.saturating_sub(sign, left, right),
                (sign, "shl.sat") => b.saturating_shl(sign, left, right),
                _ => return None,
            },
            _ => return None,
        })
    }

    fn float_intrinsic(&mut self, stem: &str, mode: Mode, operands: &[Node]) -> Option<Node> {
        let b = &mut self.b;
        let name = match (stem, operands) {
            ("fabs", &[value]) => return Some(b.unary(Op::FAbs, value)),
            ("copysign", &[magnitude, sign]) => return Some(b.copy_sign(magnitude, sign)),
            ("minimum", &[left, right]) => return Some(b.float_minimum(left, right)),
            ("maximum", &[left, right]) => return Some(b.float_maximum(left, right)),
            ("canonicalize", &[value]) => return Some(value),
            ("fmuladd", &[left, right, addend]) => {
                let product = b.binary(Op::FMul, left, right);
                return Some(b.binary(Op::FAdd, product, addend));
            }
            ("minnum" | "minimumnum", _) => "fmin",
            ("maxnum" | "maximumnum", _) => "fmax",
            ("nearbyint", _) => "rint",
            _ => stem,
        };
        let function = MathFunction::ALL.iter().find(|function| function.name() == name)?;
        (function.arity() == operands.len()).then(|| b.floating(Op::Math(*function), mode, operands))
    }

    /// The arithmetic intrinsics whose result has another mode than their operands.
    fn mixed_intrinsic(&mut self, call: Use, modes: &[Mode]) -> Option<Node> {
        let (result, &mode) = (call.result?, modes.first()?);
        let gives_integers = result.lane().is_int() && mode.with_lane(result.lane()) == result;
        let parts = match (call.stem, call.arguments, mode.lane()) {
            ("fptosi.sat" | "fptoui.sat", &[value], Mode::F32 | Mode::F64) if gives_integers => {
                let sign = if call.stem == "fptosi.sat" { Sign::Signed } else { Sign::Unsigned };
                return Some(self.b.saturating_float_to_int(sign, result, value));
            }
            ("is.fpclass", &[value, mask], Mode::F32 | Mode::F64) => {
                let [positive, negative] = float_classes(self.b.as_const(mask)?.to_u64()?);
                return Some(self.b.is_in_class(value, &positive, &negative));
            }
            ("sincos", &[angle], Mode::F32 | Mode::F64) => [MathFunction::Sin, MathFunction::Cos]
                .map(|function| self.b.unary(Op::Math(function), angle))
                .into(),
            (_, &[left, right], Mode::Int(_)) if modes[1] == mode => match split_sign(call.stem)? {
                (sign, "add.with.overflow") => self.b.overflowing_add(sign, left, right),
                (sign, "sub.with.overflow") => self.b.overflowing_sub(sign, left, right),
                (sign, "mul.with.overflow") => self.b.overflowing_mul(sign, left, right),
                (sign, "cmp") if gives_integers => {
                    return Some(self.b.three_way_compare(sign, result, left, right));
                }
                _ => return None,
            },
            _ => return None,
        };
        let pair = self.pair_mode(call.name, self.b.mode(parts.0), self.b.mode(parts.1)).ok()?;
        Some(self.b.compose(pair, &[parts.0, parts.1]))
    }

    /// Combines a vector's lanes from first to last. A sum or product of floats has a value to start from.
    fn reduction(&mut self, call: Use, modes: &[Mode]) -> Option<Node> {
        let kind = call.stem.strip_prefix("vector.reduce.")?;
        let lane = modes.last()?.lane();
        let fits = if kind.starts_with('f') { lane.is_float() } else { lane.is_int() };
        if !fits || modes.iter().any(|mode| mode.lane() != lane) {
            return None;
        }
        let values: Vec<Node> = call.arguments.iter().flat_map(|&argument| self.b.lanes(argument)).collect();
        let op = operators::binary(kind).filter(|op| op.opcode().is_commutative());
        values[1..].iter().try_fold(values[0], |so_far, &next| match (&op, kind) {
            (Some(op), _) => Some(self.b.binary(op.clone(), so_far, next)),
            (_, "fminimum" | "fmaximum") => self.uniform_intrinsic(&kind[1..], &[so_far, next]),
            _ => self.uniform_intrinsic(kind, &[so_far, next]),
        })
    }
}

/// The classes of positive and of negative floats in the mask of `llvm.is.fpclass`.
fn float_classes(mask: u64) -> [Vec<FloatClass>; 2] {
    use FloatClass::{Infinite, Normal, QuietNan, SignallingNan, Subnormal, Zero};
    const BITS: [(FloatClass, [u8; 2]); 6] = [
        (SignallingNan, [0, 0]),
        (QuietNan, [1, 1]),
        (Infinite, [9, 2]),
        (Normal, [8, 3]),
        (Subnormal, [7, 4]),
        (Zero, [6, 5]),
    ];
    [0, 1].map(|sign| {
        BITS.iter().filter(|(_, bits)| mask >> bits[sign] & 1 == 1).map(|&(class, _)| class).collect()
    })
}

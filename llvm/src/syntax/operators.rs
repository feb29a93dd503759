//! What LLVM's operators mean, alike in instructions and in constant expressions.

use firth_irgraph::{MathFunction, Mode, Op, Relation, Sign, Type, TypeKind};
use smallvec::{SmallVec, smallvec};

use super::{Kind, Parser, Result, Token, error};
use crate::tables::Treatment;
use crate::tables::keywords::{Flag, instruction_flag};

/// The operation of a binary operator.
#[inline]
pub(crate) fn binary(word: &str) -> Option<Op> {
    Some(match word {
        "add" => Op::Add,
        "sub" => Op::Sub,
        "mul" => Op::Mul,
        "and" => Op::And,
        "or" => Op::Or,
        "xor" => Op::Xor,
        "shl" => Op::Shl,
        "lshr" => Op::LShr,
        "ashr" => Op::AShr,
        "sdiv" => Op::Div(Sign::Signed),
        "udiv" => Op::Div(Sign::Unsigned),
        "srem" => Op::Mod(Sign::Signed),
        "urem" => Op::Mod(Sign::Unsigned),
        "fadd" => Op::FAdd,
        "fsub" => Op::FSub,
        "fmul" => Op::FMul,
        "fdiv" => Op::FDiv,
        "frem" => Op::Math(MathFunction::Fmod),
        _ => return None,
    })
}

pub(crate) fn is_cast(word: &str) -> bool {
    matches!(word, "trunc" | "zext" | "sext" | "bitcast" | "ptrtoint" | "ptrtoaddr" | "inttoptr")
        || matches!(word, "fptrunc" | "fpext" | "fptosi" | "fptoui" | "sitofp" | "uitofp")
}

/// Unary operations to apply in turn, each with the mode of its result.
pub(crate) type Steps = SmallVec<[(Op, Mode); 2]>;

/// The step, if any, that cuts or extends an integer.
pub(crate) fn resize(from: Mode, to: Mode, sign: Sign) -> Option<(Op, Mode)> {
    let op = match (from.lane().bits().cmp(&to.lane().bits()), sign) {
        (std::cmp::Ordering::Equal, _) => return None,
        (std::cmp::Ordering::Greater, _) => Op::Trunc,
        (_, Sign::Signed) => Op::SExt,
        (_, Sign::Unsigned) => Op::ZExt,
    };
    Some((op, to))
}

/// What a comparison tests.
#[derive(Clone, Copy)]
pub(crate) enum Predicate {
    Relation(Relation),
    /// `fcmp true` or `fcmp false`.
    Always(bool),
}

/// One index of a `getelementptr`: its value if it is a plain constant, and otherwise `T`.
#[derive(Clone, Copy)]
pub(crate) enum Index<T> {
    Fixed(i64),
    Variable(T),
}

/// A byte offset, as indices with their strides and a constant.
pub(crate) struct Displacement<T> {
    pub(crate) scaled: SmallVec<[(T, i64); 2]>,
    pub(crate) constant: i64,
}

impl Parser<'_> {
    /// Takes the flags of an instruction, and returns the one that is honoured, if any. No instruction can have two.
    #[inline]
    pub(crate) fn flags(&mut self) -> Option<Flag> {
        let mut honoured = None;
        while self.peek().common.is_none()
            && let Some(row) = instruction_flag(self.word())
        {
            let flag = self.advance();
            if let Treatment::Honoured(meaning) = row.treatment {
                honoured = Some(meaning);
            } else if self.text(flag) == "inrange" {
                self.skip_group(Kind::OpenParen);
            }
        }
        honoured
    }

    /// Checks an operand of an operator whose name begins with `f` if it is for floats.
    #[inline]
    pub(crate) fn check_operand(&self, operator: Token, mode: Mode) -> Result<()> {
        let fits = match self.text(operator) {
            "icmp" => mode.lane().is_int() || mode.lane() == Mode::Ptr,
            word if word.starts_with('f') => mode.lane().is_float(),
            _ => mode.lane().is_int(),
        };
        if fits { Ok(()) } else { Err(self.blame(operator, &format!("cannot take {}", self.describe(mode)))) }
    }

    /// The predicate of `icmp` or `fcmp`.
    pub(crate) fn predicate(&mut self, operator: Token) -> Result<Predicate> {
        let word = self.word();
        let is_float = self.text(operator) == "fcmp";
        // Firth's relations have LLVM's names, with an `f` before those of floats.
        let prefix = if is_float { "f" } else { "" };
        let is_named = |relation: &&Relation| relation.name().bytes().eq(prefix.bytes().chain(word.bytes()));
        let relation = Relation::ALL.iter().find(is_named);
        let predicate = match (word, relation) {
            ("true" | "false", _) if is_float => Predicate::Always(word == "true"),
            (_, Some(&relation)) if !word.starts_with('f') => Predicate::Relation(relation),
            _ => return Err(self.expected("a comparison such as `ult`")),
        };
        self.advance();
        Ok(predicate)
    }

    /// The operations that make up a cast.
    pub(crate) fn cast_steps(&self, operator: Token, from: Mode, to: Mode) -> Result<Steps> {
        self.valid_cast(self.text(operator), from, to).ok_or_else(|| {
            self.blame(operator, &format!("cannot turn {} into {}", self.describe(from), self.describe(to)))
        })
    }

    fn valid_cast(&self, word: &str, from: Mode, to: Mode) -> Option<Steps> {
        let index = to.with_lane(self.scope.index_mode());
        let sign = if word.contains("si") { Sign::Signed } else { Sign::Unsigned };
        let op = match (word, from.lane(), to.lane()) {
            ("bitcast", ..) if from == to => return Some(Steps::new()),
            ("bitcast", Mode::Ptr, _) | ("bitcast", _, Mode::Ptr) => return None,
            ("bitcast", ..) => {
                let layout = self.types().data_layout();
                return (layout.bits(from)? == layout.bits(to)?).then(|| smallvec![(Op::Bitcast, to)]);
            }
            _ if !to.lane().is_scalar() || from.with_lane(to.lane()) != to => return None,
            ("trunc", Mode::Int(from), Mode::Int(to)) if from > to => Op::Trunc,
            ("zext", Mode::Int(from), Mode::Int(to)) if from < to => Op::ZExt,
            ("sext", Mode::Int(from), Mode::Int(to)) if from < to => Op::SExt,
            ("fptrunc", from, to) if from.is_float() && to.is_float() && from.bits() > to.bits() => Op::FConv,
            ("fpext", from, to) if from.is_float() && to.is_float() && from.bits() < to.bits() => Op::FConv,
            ("fptosi" | "fptoui", from, Mode::Int(_)) if from.is_float() => Op::FloatToInt(sign),
            ("sitofp" | "uitofp", Mode::Int(_), to) if to.is_float() => Op::IntToFloat(sign),
            ("ptrtoint" | "ptrtoaddr", Mode::Ptr, Mode::Int(_)) => {
                return Some([(Op::PtrToInt, index)].into_iter().chain(resize(index, to, sign)).collect());
            }
            ("inttoptr", Mode::Int(_), Mode::Ptr) => {
                return Some(resize(from, index, sign).into_iter().chain([(Op::IntToPtr, to)]).collect());
            }
            _ => return None,
        };
        Some(smallvec![(op, to)])
    }

    /// Follows the indices of a `getelementptr` from an array of `source`.
    pub(crate) fn displacement<T: Copy>(
        &self,
        source: Type,
        indices: &[(Token, Index<T>)],
    ) -> Result<Displacement<T>> {
        let mut displacement = Displacement { scaled: SmallVec::new(), constant: 0 };
        let mut ty = source;
        for (position, &(at, index)) in indices.iter().enumerate() {
            ty = match (self.types().kind(ty), index) {
                _ if position == 0 => ty,
                (&TypeKind::Array(element, _), _) => element,
                (&TypeKind::Vector(lane, _), _) if self.fills_its_bytes(lane) => lane,
                (TypeKind::Vector(..), _) => {
                    return Err(error(at, "the lanes of this vector have no addresses"));
                }
                (_, Index::Fixed(field)) => {
                    let (field, offset) = self.element(at, ty, field as u64)?;
                    displacement.constant = displacement.constant.wrapping_add(offset as i64);
                    ty = field;
                    continue;
                }
                _ => return Err(error(at, "only an array or vector can have a variable index")),
            };
            let stride = self.layout(at, ty)?.size as i64;
            match index {
                Index::Fixed(index) => {
                    displacement.constant = displacement.constant.wrapping_add(index.wrapping_mul(stride));
                }
                Index::Variable(index) => displacement.scaled.push((index, stride)),
            }
        }
        Ok(displacement)
    }

    /// The lanes of a vector lie bit after bit, and so as an array's elements do only if those have no padding.
    fn fills_its_bytes(&self, lane: Type) -> bool {
        let bits = self.types().mode(lane).and_then(|mode| self.types().data_layout().bits(mode));
        bits == self.types().layout(lane).map(|layout| 8 * layout.size)
    }

    /// The type and offset of a field or element.
    pub(crate) fn element(&self, at: Token, ty: Type, index: u64) -> Result<(Type, u64)> {
        self.types().element(ty, index).ok_or_else(|| error(at, "the type has no element at this index"))
    }
}

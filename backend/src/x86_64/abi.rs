//! Where arguments and results go, by the System V ABI for x86-64.
//!
//! A C front end has already classified each struct: it has become one or two scalars or small vectors, or an address to
//! copy from. What is left is to hand out registers and stack space, argument by argument:
//!
//! ```text
//! void f(int a, double b, __int128 c, long double d, __m128 v, long e, long g, __int128 h, int i)
//!        edi    xmm0      rsi, rdx    (%rsp)         xmm1      rcx     r8      16(%rsp)    r9d
//! ```
//!
//! `h` finds only one register, so all of it goes on the stack and `i` takes that one. For values that C does not have,
//! such as aggregates and wider integers, Firth does as LLVM does: each member or word is an argument of its own.

use firth_irgraph::{Mode, Parameter, Signature, Types};
use smallvec::{SmallVec, smallvec};

use super::inst::{Reg, Size};
use super::registers::{FLOAT_ARGUMENTS, INTEGER_ARGUMENTS, INTEGER_RESULTS, STACK_ALIGN};
use crate::machine::Class;
pub(super) use crate::select::result_mode;
use crate::select::shapes::{members, packed_size};

/// The bytes in an `xmm` register, and the most that the ABI passes in registers as one value.
pub(super) const XMM_BYTES: u32 = 16;
/// Each argument on the stack takes a multiple of so many bytes.
const STACK_SLOT: u32 = 8;
/// Results come back in at most so many `xmm` registers if they are scalars, and in twice as many if they are vectors.
const FLOAT_RESULTS: u32 = 2;
const X87_RESULTS: u32 = 2;

/// What one register holds of an argument. The ABI calls these classes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Part {
    Integer(Size),
    /// 4, 8 or 16 bytes.
    Sse(u8),
    X87,
}

impl Part {
    /// Firth keeps the bits of an `f80` in an `xmm` register too.
    pub(super) fn class(self) -> Class {
        if let Self::Integer(_) = self { Class::Integer } else { Class::Float }
    }

    pub(super) fn bytes(self) -> u32 {
        match self {
            Self::Integer(size) => size.bytes(),
            Self::Sse(bytes) => bytes.into(),
            Self::X87 => XMM_BYTES,
        }
    }
}

/// The parts in which a scalar, or a vector that is packed as in memory, is passed.
pub(super) fn passed_parts(member: Mode) -> SmallVec<[Part; 2]> {
    let sse = |bytes: u32| Part::Sse(bytes.clamp(4, XMM_BYTES) as u8);
    if let Some(bytes) = packed_size(member, 64) {
        return smallvec![sse(bytes); bytes.div_ceil(XMM_BYTES) as usize];
    }
    let bits = member.bits().unwrap_or(64);
    match member {
        Mode::F80 => smallvec![Part::X87],
        _ if member.is_float() => smallvec![sse(u32::from(bits) / 8)],
        _ => smallvec![Part::Integer(Size::holding(bits)); bits.div_ceil(64).into()],
    }
}

/// Where one part is passed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Place {
    Register(Reg),
    /// So many bytes above the caller's `rsp`.
    Stack(u32),
    /// On the x87's stack, below those of the result that come before it.
    X87,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Assignment {
    pub(super) part: Part,
    pub(super) place: Place,
}

/// The [`passed_parts`] of all a value's members, with their places.
pub(super) type Assignments = SmallVec<[Assignment; 2]>;

/// Where one argument goes.
pub(super) enum Argument {
    Value(Assignments),
    /// The copy of an object that is passed by value, at this offset on the stack.
    Object {
        offset: u32,
        size: u32,
    },
}

/// The address of a result in memory comes back in `rax`.
pub(super) type Returned = crate::select::Returned<Assignments>;

impl Returned {
    pub(super) fn of(types: &Types, signature: &Signature) -> Self {
        result_mode(types, signature).map_or(Self::Nothing, |mode| Self::of_mode(types, mode))
    }

    pub(super) fn of_mode(types: &Types, mode: Mode) -> Self {
        let mut assignments = Assignments::new();
        let (mut integers, mut floats, mut extended) = (0, 0, 0);
        for member in members(types, mode) {
            let most_floats = if member.is_scalar() { FLOAT_RESULTS } else { 2 * FLOAT_RESULTS };
            for part in passed_parts(member) {
                let place = match part {
                    Part::Integer(_) if let Some(&reg) = INTEGER_RESULTS.get(integers) => {
                        integers += 1;
                        Place::Register(reg)
                    }
                    Part::Sse(_) if floats < most_floats => {
                        floats += 1;
                        Place::Register(Reg::xmm(floats - 1))
                    }
                    Part::X87 if extended < X87_RESULTS => {
                        extended += 1;
                        Place::X87
                    }
                    _ => return Self::InMemory,
                };
                assignments.push(Assignment { part, place });
            }
        }
        Self::InRegisters(assignments)
    }

    pub(super) fn uses_x87(&self) -> bool {
        matches!(self, Self::InRegisters(assignments) if assignments.iter().any(|it| it.place == Place::X87))
    }
}

/// Hands out the registers and stack space of one call, argument by argument, as LLVM's `CCState` does.
#[derive(Clone, Debug, Default)]
pub(super) struct Assigner {
    /// How many general registers, and how many `xmm` ones, are taken.
    pub(super) integers: u32,
    pub(super) floats: u32,
    pub(super) stack_size: u32,
    /// The greatest alignment of anything on the stack.
    pub(super) stack_align: u32,
    /// How many named parameters are still to come, if the function is variadic.
    named: Option<u32>,
}

impl Assigner {
    /// The assigner for a signature's parameters. The address of a result in memory has taken `rdi`.
    pub(super) fn for_parameters(signature: &Signature, returned: &Returned) -> Self {
        Self {
            integers: (*returned == Returned::InMemory).into(),
            named: signature.variadic_from,
            ..Self::default()
        }
    }

    /// The assigner as all of a signature's parameters leave it.
    pub(super) fn after_parameters(types: &Types, signature: &Signature) -> Self {
        let mut assigner = Self::for_parameters(signature, &Returned::of(types, signature));
        for parameter in &signature.parameters {
            assigner.parameter(types, parameter);
        }
        assigner
    }

    pub(super) fn parameter(&mut self, types: &Types, parameter: &Parameter) -> Argument {
        let argument = match parameter.by_value {
            Some((ty, align)) => {
                let size =
                    types.layout(ty).map_or(0, |layout| u32::try_from(layout.size).unwrap_or(u32::MAX));
                Argument::Object { offset: self.take_stack(size, align.bytes() as u32), size }
            }
            None => {
                Argument::Value(self.value(types, types.mode(parameter.ty).expect("a parameter is a value")))
            }
        };
        self.named = self.named.map(|left| left.saturating_sub(1));
        argument
    }

    pub(super) fn value(&mut self, types: &Types, mode: Mode) -> Assignments {
        let mut assignments = Assignments::new();
        for member in members(types, mode) {
            let parts = passed_parts(member);
            let bytes: u32 = parts.iter().map(|part| part.bytes()).sum();
            // `va_arg` looks for a large value on the stack, and for both halves of an `i128` in one place.
            let is_large_variadic = bytes > XMM_BYTES && self.named == Some(0);
            let would_be_split = matches!(parts[..], [Part::Integer(_), _])
                && self.integers as usize + 2 > INTEGER_ARGUMENTS.len();
            let stays_together = is_large_variadic || would_be_split;
            if stays_together {
                self.take_stack(0, STACK_ALIGN);
            }
            for part in parts {
                let register = if stays_together { None } else { self.take_register(part) };
                let place = match register {
                    Some(register) => Place::Register(register),
                    None => Place::Stack(self.take_stack(part.bytes(), part.bytes())),
                };
                assignments.push(Assignment { part, place });
            }
            if stays_together {
                self.take_stack(0, STACK_ALIGN);
            }
        }
        assignments
    }

    fn take_register(&mut self, part: Part) -> Option<Reg> {
        match part {
            Part::Integer(_) => {
                let reg = *INTEGER_ARGUMENTS.get(self.integers as usize)?;
                self.integers += 1;
                Some(reg)
            }
            Part::Sse(_) if self.floats < FLOAT_ARGUMENTS => {
                self.floats += 1;
                Some(Reg::xmm(self.floats - 1))
            }
            _ => None,
        }
    }

    /// A size that overflows sticks at the greatest, and the frame is then refused.
    fn take_stack(&mut self, size: u32, align: u32) -> u32 {
        let round_up = |bytes: u32, step: u32| bytes.checked_next_multiple_of(step).unwrap_or(u32::MAX);
        let offset = round_up(self.stack_size, align.max(STACK_SLOT));
        self.stack_size = offset.saturating_add(round_up(size, STACK_SLOT));
        self.stack_align = self.stack_align.max(align);
        offset
    }
}

//! Where arguments and results go, by the procedure call standard (AAPCS32) and its VFP variant.
//!
//! A C front end has already turned each struct into an array of words, a homogeneous aggregate, or an address to
//! copy from. What is left is to hand out r0-r3, s0-s15 and stack space, argument by argument:
//!
//! ```text
//! void f(int a, long long b, float c, double d, float e, int32x4_t v, int g)
//!        r0     r2-r3        s0       d1        s1       d2-d3        [sp]
//! ```
//!
//! `b` skips r1, since a doubleword starts in an even register, and `g` cannot go back to it. `e` does fill the gap
//! that `d` left, which the standard calls back-filling. Variadic functions and the soft-float convention follow the
//! base standard, in which floats and vectors take core registers too.
//!
//! Comments name the standard's rules, such as C.5.

use firth_irgraph::{Align, Convention, Mode, Parameter, Signature, TypeKind, Types};
use smallvec::{SmallVec, smallvec};

use super::inst::{Half, Precision, Reg};
use super::registers::ARGUMENT_REGISTERS;
use crate::machine::Class;
pub(super) use crate::select::result_mode;
use crate::select::shapes::packed_size;
pub(super) use crate::select::shapes::{members, scalars};

/// Arguments go in s0 to s15.
const ARGUMENT_SINGLES: u32 = 16;

/// The most floats or vectors in a homogeneous aggregate.
const MOST_HOMOGENEOUS_MEMBERS: usize = 4;

/// What one register holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Part {
    Word,
    Float(Precision),
}

pub(super) type Parts = SmallVec<[Part; 8]>;

impl Part {
    pub(super) fn class(self) -> Class {
        if self == Self::Word { Class::Integer } else { Class::Float }
    }

    pub(super) fn bytes(self) -> u32 {
        if self == Self::Float(Precision::Double) { 8 } else { 4 }
    }
}

/// The parts that hold a value within a function, lowest first. Each lane of a vector has its own.
pub(super) fn parts(types: &Types, mode: Mode) -> Parts {
    match mode {
        Mode::Vector(_) | Mode::Aggregate(_) => scalars(types, mode).flat_map(scalar_parts).collect(),
        _ => scalar_parts(mode),
    }
}

fn scalar_parts(mode: Mode) -> Parts {
    match mode {
        Mode::F32 => smallvec![Part::Float(Precision::Single)],
        Mode::F64 => smallvec![Part::Float(Precision::Double)],
        Mode::Int(bits) => smallvec![Part::Word; bits.div_ceil(32).into()],
        _ => smallvec![Part::Word],
    }
}

/// The parts in which a value is passed or returned. They differ from its [`parts`] in that vectors are packed.
pub(super) fn passed_parts(types: &Types, mode: Mode) -> Parts {
    members(types, mode).into_iter().flat_map(|member| Fundamental::of(member).parts()).collect()
}

/// A member of an argument, as far as the standard tells one from another.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Fundamental {
    Scalar(Mode),
    /// A "containerized vector" of 8 or 16 bytes. Its lanes do not matter.
    Container {
        bytes: u32,
    },
    /// A vector of any other size, which gcc passes as it would a struct.
    OtherVector {
        bytes: u32,
    },
}

impl Fundamental {
    fn of(member: Mode) -> Self {
        match packed_size(member, 32) {
            None => Self::Scalar(member),
            Some(bytes @ (8 | 16)) => Self::Container { bytes },
            Some(bytes) => Self::OtherVector { bytes },
        }
    }

    fn parts(self) -> Parts {
        match self {
            Self::Scalar(mode) => scalar_parts(mode),
            Self::Container { bytes } => smallvec![Part::Float(Precision::Double); bytes as usize / 8],
            Self::OtherVector { bytes } => smallvec![Part::Word; bytes.div_ceil(4) as usize],
        }
    }

    /// How many singles make up the S, D or Q register that it is a candidate for.
    fn singles(self) -> Option<u32> {
        match self {
            Self::Scalar(Mode::F32) => Some(1),
            Self::Scalar(Mode::F64) => Some(2),
            Self::Container { bytes } => Some(bytes / 4),
            _ => None,
        }
    }

    fn is_doubleword_aligned(self) -> bool {
        match self {
            Self::Scalar(mode) => mode.bits().is_some_and(|bits| bits > 32),
            Self::Container { bytes } | Self::OtherVector { bytes } => bytes >= 8,
        }
    }
}

/// Where one part is passed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Place {
    /// A core register, with the next one for a double; or a D register or its low half.
    Register(Reg),
    /// The high half of a D register.
    HighHalf(Reg),
    /// So many bytes above the caller's `sp`.
    Stack(u32),
}

impl Place {
    /// The place that begins with `s<number>`.
    fn single(number: u32) -> Self {
        let double = Reg::double(number / 2);
        if number % 2 == Half::Low as u32 { Self::Register(double) } else { Self::HighHalf(double) }
    }
}

/// One of a value's [`passed_parts`], with its place.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Assignment {
    pub(super) part: Part,
    pub(super) place: Place,
}

pub(super) type Assignments = SmallVec<[Assignment; 4]>;

/// Where one argument goes.
pub(super) enum Argument {
    Value(Assignments),
    /// The copy of an object that is passed by value.
    Object {
        span: Span,
        size: u32,
        align: Align,
    },
}

pub(super) type Returned = crate::select::Returned<Assignments>;

impl Returned {
    pub(super) fn of(types: &Types, signature: &Signature) -> Self {
        let Some(mode) = result_mode(types, signature) else { return Self::Nothing };
        // A result goes where the first argument would, if that is all in registers.
        let mut assigner = Assigner::new(Variant::of(signature));
        let assignments = assigner.value(types, mode);
        if assigner.stack_size == 0 { Self::InRegisters(assignments) } else { Self::InMemory }
    }
}

/// Which of the standard's variants a call follows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Variant {
    /// Everything goes in core registers or on the stack.
    Base,
    /// Floats and vectors go in VFP registers.
    Vfp,
}

impl Variant {
    pub(super) fn of(signature: &Signature) -> Self {
        let uses_vfp = signature.variadic_from.is_none() && signature.convention == Convention::C;
        if uses_vfp { Self::Vfp } else { Self::Base }
    }
}

/// Hands out the registers and stack space of one call, argument by argument, as LLVM's `CCState` does.
#[derive(Clone, Debug)]
pub(super) struct Assigner {
    variant: Variant,
    /// The standard's NCRN.
    next_core: u32,
    /// A bit for each of s0 to s15.
    free_singles: u32,
    /// The standard's NSAA, as an offset from `sp`.
    stack_size: u32,
}

impl Assigner {
    pub(super) fn new(variant: Variant) -> Self {
        Self { variant, next_core: 0, free_singles: (1 << ARGUMENT_SINGLES) - 1, stack_size: 0 }
    }

    /// The assigner for a signature's parameters. The address of a result in memory has taken r0 (A.4).
    pub(super) fn for_parameters(signature: &Signature, returned: &Returned) -> Self {
        let next_core = if *returned == Returned::InMemory { 1 } else { 0 };
        Self { next_core, ..Self::new(Variant::of(signature)) }
    }

    /// The assigner as all of a signature's parameters leave it.
    pub(super) fn after_parameters(types: &Types, signature: &Signature) -> Self {
        let mut assigner = Self::for_parameters(signature, &Returned::of(types, signature));
        for parameter in &signature.parameters {
            assigner.parameter(types, parameter);
        }
        assigner
    }

    pub(super) fn stack_size(&self) -> u32 {
        self.stack_size
    }

    /// Where the next word would go, in the terms of [`Span::callee_offset`].
    pub(super) fn next_offset(&self) -> i32 {
        if self.next_core < ARGUMENT_REGISTERS { home_offset(self.next_core) } else { self.stack_size as i32 }
    }

    pub(super) fn parameter(&mut self, types: &Types, parameter: &Parameter) -> Argument {
        if let Some((ty, align)) = parameter.by_value {
            let size = types.layout(ty).map_or(0, |layout| layout.size as u32);
            let span = self.take_core(size.next_multiple_of(4), align.bytes() >= 8);
            return Argument::Object { span, size, align };
        }
        let mode = types.mode(parameter.ty).expect("a parameter is a value");
        let is_overaligned = parameter.stack_align.is_some_and(|align| align.bytes() >= 8);
        Argument::Value(self.aligned_value(types, mode, is_overaligned))
    }

    pub(super) fn value(&mut self, types: &Types, mode: Mode) -> Assignments {
        self.aligned_value(types, mode, false)
    }

    /// An array of equal members, or a homogeneous aggregate, is one argument. In any other aggregate each member is
    /// an argument of its own, as it is for LLVM.
    fn aligned_value(&mut self, types: &Types, mode: Mode, is_overaligned: bool) -> Assignments {
        // Nearly every argument is one word.
        if matches!(mode, Mode::Ptr | Mode::Int(..=32)) {
            return smallvec![Assignment { part: Part::Word, place: self.take_core(4, false).place(0) }];
        }
        let members: SmallVec<[Fundamental; 2]> =
            members(types, mode).into_iter().map(Fundamental::of).collect();
        let Some(&first) = members.first() else { return Assignments::new() };
        let is_uniform = members.iter().all(|&member| member == first);
        let is_array = matches!(mode, Mode::Aggregate(ty) if matches!(types.kind(ty), TypeKind::Array(..)));
        let is_homogeneous = first.singles().is_some() && members.len() <= MOST_HOMOGENEOUS_MEMBERS;
        if is_uniform && (is_array || is_homogeneous) {
            return self.consecutive(first, members.len(), is_overaligned);
        }
        members.into_iter().flat_map(|member| self.consecutive(member, 1, false)).collect()
    }

    /// Places so many equal members next to each other.
    fn consecutive(&mut self, member: Fundamental, count: usize, is_overaligned: bool) -> Assignments {
        let parts = member.parts();
        let part = parts[0];
        let size = part.bytes() * (parts.len() * count) as u32;
        let offsets = (0..size).step_by(part.bytes() as usize);
        let is_doubleword = member.is_doubleword_aligned();

        let Some(register_singles) = member.singles().filter(|_| self.variant == Variant::Vfp) else {
            let span = self.take_core(size, is_doubleword);
            return offsets.map(|offset| Assignment { part, place: span.place(offset) }).collect();
        };
        if let Some(first) = self.take_singles(size / 4, register_singles) {
            return offsets
                .map(|offset| Assignment { part, place: Place::single(first + offset / 4) })
                .collect();
        }
        let first = self.take_stack(size, is_doubleword || is_overaligned);
        offsets.map(|offset| Assignment { part, place: Place::Stack(first + offset) }).collect()
    }

    /// The lowest run of so many free singles that starts at a multiple of `step` (C.1.vfp).
    fn take_singles(&mut self, count: u32, step: u32) -> Option<u32> {
        let run = 1u32.unbounded_shl(count).wrapping_sub(1);
        let mut starts = (0..ARGUMENT_SINGLES).step_by(step as usize);
        let first = starts.find(|&first| (self.free_singles >> first) & run == run);
        match first {
            Some(first) => self.free_singles &= !(run << first),
            // Once a candidate is on the stack, all later ones are (C.2.vfp).
            None => self.free_singles = 0,
        }
        first
    }

    /// Takes core registers for as many of the bytes as may have them, and stack space for the rest.
    fn take_core(&mut self, size: u32, is_doubleword: bool) -> Span {
        // C.3
        let first_core = self.next_core.next_multiple_of(if is_doubleword { 2 } else { 1 });
        let room = 4 * (ARGUMENT_REGISTERS - first_core);
        // C.4
        if size <= room {
            self.next_core = first_core + size / 4;
            return Span { first_core, in_registers: size, stack_offset: 0 };
        }
        // C.5 and C.6: it is split only if the callee can make the two halves adjacent by pushing the first.
        let in_registers = if self.stack_size == 0 { room } else { 0 };
        self.next_core = ARGUMENT_REGISTERS;
        let stack_offset = self.take_stack(size - in_registers, is_doubleword);
        Span { first_core, in_registers, stack_offset }
    }

    /// C.7 and C.8.
    fn take_stack(&mut self, size: u32, is_doubleword: bool) -> u32 {
        let first = self.stack_size.next_multiple_of(if is_doubleword { 8 } else { 4 });
        self.stack_size = first.saturating_add(size);
        first
    }
}

/// Bytes that are passed in core registers, on the stack, or first in the one and then on the other.
#[derive(Clone, Copy, Debug)]
pub(super) struct Span {
    first_core: u32,
    /// So many of the bytes are in registers.
    pub(super) in_registers: u32,
    /// Where the rest begin.
    pub(super) stack_offset: u32,
}

impl Span {
    /// Where the word at this offset goes.
    pub(super) fn place(self, offset: u32) -> Place {
        match offset.checked_sub(self.in_registers) {
            None => Place::Register(Reg::core(self.first_core + offset / 4)),
            Some(beyond) => Place::Stack(self.stack_offset + beyond),
        }
    }

    /// Where the callee finds the bytes, as an offset from the caller's `sp`. It is negative if they begin in a
    /// register, which the callee must then push.
    pub(super) fn callee_offset(self) -> i32 {
        if self.in_registers > 0 { home_offset(self.first_core) } else { self.stack_offset as i32 }
    }
}

/// Where an argument register lies once the callee has pushed it just below the stack arguments.
fn home_offset(number: u32) -> i32 {
    -4 * (ARGUMENT_REGISTERS - number) as i32
}

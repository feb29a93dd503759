//! Constants of any type, for initialisers.

use std::convert::Infallible;

use super::interner::Interner;
use crate::{Op, Scalar, Symbol, Type};

/// A handle to an immutable constant of one program. Equal handles have the same type and structure.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Constant(u32);

/// The structure of a constant.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ConstantKind {
    /// An integer, float or fixed address, such as null.
    Scalar(Scalar),
    /// An aggregate or vector with no bit set.
    Zero,
    /// Unspecified bits.
    Undef,
    /// An array of `i8`.
    Bytes(Vec<u8>),
    /// An array, vector or struct, element by element.
    Elements(Vec<Constant>),
    /// A union in which the member at this position is set. Its other bytes are zero.
    Member(u32, Constant),
    /// A value that is fixed by layout or linking.
    Symbol(Symbol),
    /// A floating operation on constants that could not be folded.
    Expression(Op, Vec<Constant>),
}

/// The constants of a program. Threads can add to them through a shared reference.
#[derive(Clone, Debug, Default)]
pub struct Constants(Interner<(Type, ConstantKind), ()>);

impl Constants {
    /// The constant with exactly this type and structure.
    pub fn intern(&self, ty: Type, kind: ConstantKind) -> Constant {
        let Ok(number) = self.0.intern((ty, kind), |_| Ok::<(), Infallible>(()));
        Constant(number)
    }

    /// The constant's type.
    pub fn ty(&self, constant: Constant) -> Type {
        self.0.get(constant.0).0.0
    }

    /// The constant's structure.
    pub fn kind(&self, constant: Constant) -> &ConstantKind {
        &self.0.get(constant.0).0.1
    }
}

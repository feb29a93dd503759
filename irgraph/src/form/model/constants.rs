//! Scalars and constants as terms. A constant says its type only where its place does not give it.

use num_bigint::BigInt;

use super::types::mode_named;
use super::{Reader, Stored, Writer};
use crate::form::term::{Fields, Kind, Result, Term, fail};
use crate::{Constant, ConstantKind, Mode, Name, Op, Scalar, Symbol, Type, fold};

/// More characters than the widest integer needs. Longer numbers would take quadratic time to convert.
const LONGEST_NUMBER: usize = 400;

/// The scalar that `text` spells. Hexadecimal gives the bits, in every mode.
fn parse_scalar(mode: Mode, text: &str) -> Option<Scalar> {
    let value = match (text.strip_prefix("0x"), mode) {
        _ if text.len() > LONGEST_NUMBER => return None,
        (Some(digits), _) => BigInt::parse_bytes(digits.as_bytes(), 16)?,
        (None, Mode::F32) => return text.parse::<f32>().ok().map(Scalar::from),
        (None, Mode::F64) => return text.parse::<f64>().ok().map(Scalar::from),
        (None, _) if mode.is_float() => return fold::float::parse(mode, text),
        (None, _) => text.parse().ok()?,
    };
    let scalar = Scalar::from_big(mode, value.clone());
    (scalar.to_unsigned() == value || scalar.to_signed() == value).then_some(scalar)
}

fn read_scalar(mode: Mode, term: &Term) -> Result<Scalar> {
    let scalar = term.as_atom().and_then(|text| parse_scalar(mode, text));
    scalar.map_or_else(|| term.expected(&format!("a number that fits in `{mode}`")), Ok)
}

impl Stored for Scalar {
    fn write(&self, _: &Writer) -> Term {
        Term::tagged(self.mode().to_string(), Term::number(self))
    }

    fn read(term: &Term, _: &Reader) -> Result<Self> {
        match term.as_variant().map(|(tag, value)| (mode_named(tag), value)) {
            Some((Some(mode), Some(value))) if mode.is_scalar() => read_scalar(mode, value),
            _ => term.expected("a mode and a number, such as `i32 1`"),
        }
    }
}

/// A constant in a place that says nothing of its type.
impl Stored for Constant {
    fn write(&self, writer: &Writer) -> Term {
        writer.constant(*self, None)
    }

    fn read(term: &Term, reader: &Reader) -> Result<Self> {
        reader.constant(term, None)
    }
}

impl Writer<'_> {
    /// A constant in a place that suggests the type `expected`.
    pub fn constant(&self, constant: Constant, expected: Option<Type>) -> Term {
        let (types, constants) = (self.declarations.types(), self.declarations.constants());
        let ty = constants.ty(constant);
        let part =
            |index: u64, part: Constant| self.constant(part, types.element(ty, index).map(|(ty, _)| ty));
        let value = match constants.kind(constant) {
            ConstantKind::Scalar(scalar) if types.mode(ty) == Some(scalar.mode()) => Term::number(scalar),
            ConstantKind::Scalar(scalar) => Term::tagged("scalar", scalar.write(self)),
            ConstantKind::Zero => Term::word("zero"),
            ConstantKind::Undef => Term::word("undef"),
            ConstantKind::Bytes(bytes) => Term::tagged("bytes", Kind::String(bytes.clone()).into()),
            ConstantKind::Elements(elements) => Term::list((0..).zip(elements).map(|(i, &of)| part(i, of))),
            &ConstantKind::Member(index, value) => {
                Term::tagged("member", Term::list([index.write(self), part(index.into(), value)]))
            }
            ConstantKind::Symbol(symbol) => symbol.write(self),
            ConstantKind::Expression(op, operands) => {
                Term::tagged("expression", Term::list([op.write(self), operands.write(self)]))
            }
        };
        if expected == Some(ty) {
            return value;
        }
        Kind::Record(vec![Term::tagged("type", ty.write(self)), Term::tagged("value", value)]).into()
    }
}

impl Reader {
    /// A constant in a place that suggests the type `expected`.
    pub(super) fn constant(&self, term: &Term, expected: Option<Type>) -> Result<Constant> {
        let (ty, kind) = match (&term.kind, expected) {
            (Kind::Record(_), _) => {
                let mut fields = Fields::of(term);
                let ty = self.required("type", &mut fields)?;
                let kind = self.constant_kind(&*fields.require("value")?, ty)?;
                fields.finish()?;
                (ty, kind)
            }
            (_, Some(ty)) => (ty, self.constant_kind(term, ty)?),
            (_, None) => {
                return fail(term.at, "no type is known for this constant: give its `type` and `value`");
            }
        };
        Ok(self.program.constants().intern(ty, kind))
    }

    fn constant_kind(&self, term: &Term, ty: Type) -> Result<ConstantKind> {
        let types = self.program.types();
        let part = |index: u64, part: &Term| self.constant(part, types.element(ty, index).map(|(ty, _)| ty));
        Ok(match term.as_variant() {
            Some(("zero", None)) => ConstantKind::Zero,
            Some(("undef", None)) => ConstantKind::Undef,
            Some(("scalar", Some(scalar))) => ConstantKind::Scalar(Scalar::read(scalar, self)?),
            Some(("bytes", Some(bytes))) => ConstantKind::Bytes(Name::read(bytes, self)?.as_bytes().into()),
            Some(("member", Some(member))) => {
                let [index, value] = member.items()? else {
                    return member.expected("a position and a value");
                };
                let index = u32::read(index, self)?;
                ConstantKind::Member(index, part(index.into(), value)?)
            }
            Some(("expression", Some(expression))) => {
                let (op, operands): (Op, _) = Stored::read(expression, self)?;
                ConstantKind::Expression(op, operands)
            }
            Some((_, Some(_))) => ConstantKind::Symbol(Symbol::read(term, self)?),
            Some((_, None)) => match types.mode(ty) {
                Some(mode) if mode.is_scalar() => ConstantKind::Scalar(read_scalar(mode, term)?),
                _ => return term.expected("a list, `bytes`, `member`, `zero` or `undef`"),
            },
            None => {
                let elements = (0..).zip(term.items()?).map(|(index, element)| part(index, element));
                ConstantKind::Elements(elements.collect::<Result<_>>()?)
            }
        })
    }
}

//! How arguments and results are passed: their attributes, and calling conventions.

use firth_irgraph::{Align, Convention, Extension, Mode, Parameter, Target, Type};

use super::{Kind, Parser, Result, error};
use crate::tables::Treatment;
use crate::tables::attributes::{OfParameter, parameter_attribute};
use crate::tables::keywords::{self, Calling};

/// What is written beside the type of a parameter or result.
#[derive(Clone, Copy, Default)]
pub(crate) struct Passing {
    extension: Extension,
    in_register: bool,
    struct_return: bool,
    no_alias: bool,
    /// The type of the copy, and that type's own alignment.
    by_value: Option<(Type, Align)>,
    stack_align: Option<Align>,
    /// What an address is promised to be a multiple of.
    pub(crate) align: Option<Align>,
    /// The type at an address that inline assembly accesses.
    pub(crate) pointee: Option<Type>,
}

impl Passing {
    pub(crate) fn of(self, ty: Type) -> Parameter {
        let mut parameter = Parameter::from(ty);
        parameter.extension = self.extension;
        parameter.in_register = self.in_register;
        parameter.struct_return = self.struct_return;
        parameter.stack_align = self.stack_align;
        parameter.no_alias = self.no_alias;
        parameter.by_value = self.by_value.map(|(ty, natural)| (ty, self.align.unwrap_or(natural)));
        parameter
    }
}

/// The type and attributes of a parameter or argument.
pub(crate) struct PassedType {
    pub(crate) ty: Type,
    pub(crate) mode: Mode,
    pub(crate) passing: Passing,
}

impl Parser<'_> {
    pub(crate) fn passing(&mut self) -> Result<Passing> {
        let mut passing = Passing::default();
        while self.at(Kind::Word)
            && let Some(row) = parameter_attribute(self.word())
        {
            let token = self.advance();
            match row.treatment {
                Treatment::Honoured(meaning) => self.add_to_passing(meaning, &mut passing)?,
                Treatment::Harmless => self.skip_group(Kind::OpenParen),
                _ => return Err(self.refuse(token, row.note)),
            }
        }
        Ok(passing)
    }

    /// Reads what follows the name of an attribute.
    fn add_to_passing(&mut self, meaning: OfParameter, passing: &mut Passing) -> Result<()> {
        match meaning {
            OfParameter::Extension(extension) => passing.extension = extension,
            OfParameter::InRegister => passing.in_register = true,
            OfParameter::NoAlias => passing.no_alias = true,
            OfParameter::StructReturn => {
                passing.struct_return = true;
                self.skip_group(Kind::OpenParen);
            }
            OfParameter::Align => passing.align = Some(self.promised_alignment()?),
            OfParameter::StackAlign => passing.stack_align = Some(self.in_parentheses(Self::alignment)?),
            OfParameter::Pointee => passing.pointee = Some(self.in_parentheses(Self::ty)?),
            OfParameter::ByValue => {
                let (ty, layout) = self.in_parentheses(Self::sized_type)?;
                passing.by_value = Some((ty, layout.align));
            }
        }
        Ok(())
    }

    pub(crate) fn passed_type(&mut self) -> Result<PassedType> {
        let start = self.peek();
        let (ty, mode) = self.value_type()?;
        let passing = self.passing()?;
        if passing.by_value.is_some() && mode != Mode::Ptr {
            return Err(error(start, "only a pointer can be `byval`"));
        }
        Ok(PassedType { ty, mode, passing })
    }

    /// The attributes before the type of a result.
    pub(crate) fn result_passing(&mut self) -> Result<Passing> {
        let start = self.peek();
        let passing = self.passing()?;
        if passing.by_value.is_some() { Err(error(start, "a result cannot be `byval`")) } else { Ok(passing) }
    }

    /// Takes a calling convention, if one comes next.
    pub(crate) fn convention(&mut self) -> Result<Convention> {
        let Some(row) = keywords::convention(self.word()) else { return Ok(Convention::C) };
        let token = self.advance();
        let Treatment::Honoured(calling) = row.treatment else { return Err(self.refuse(token, row.note)) };
        match (calling, self.scope.program.target()) {
            (Calling::C | Calling::Cold, _)
            | (Calling::ArmHardFloat, Target::Arm32)
            | (Calling::SystemV, Target::X86_64) => Ok(Convention::C),
            (Calling::ArmSoftFloat, Target::Arm32) => Ok(Convention::SoftFloat),
            (_, target) => Err(self.blame(token, &format!("is not a calling convention of {target}"))),
        }
    }
}

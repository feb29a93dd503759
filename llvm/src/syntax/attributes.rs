//! The lists of attributes on functions, calls and globals. What an attribute does there is for their readers.

use firth_irgraph::{MemoryEffect, Name};

use super::{Error, Kind, Parser, Result, Token};
use crate::tables::attributes::{OfFunction, function_attribute, string_attribute};
use crate::tables::{Row, Treatment};

/// An attribute that is not harmless.
pub(crate) struct Attribute {
    pub(crate) token: Token,
    pub(crate) name: Name,
    /// It is empty if there is none.
    pub(crate) value: Name,
    pub(crate) row: Row<OfFunction>,
}

const UNKNOWN: Row<OfFunction> = Row {
    treatment: Treatment::Refused,
    note: "Firth does not know this attribute, and so cannot tell whether the program depends on it.",
};

impl Attribute {
    /// Whether it is a switch that is off, as in `"disable-tail-calls"="false"`.
    pub(crate) fn is_off(&self) -> bool {
        self.value.as_bytes() == b"false"
    }

    #[cold]
    pub(crate) fn refusal(&self, p: &Parser) -> Box<Error> {
        p.refuse(self.token, self.row.note)
    }
}

impl Parser<'_> {
    /// Visits the attributes that come next, and those in the groups that they refer to.
    ///
    /// One that is always refused is an error here, and not where its group is defined, since a group may serve only
    /// intrinsics whose declarations mean nothing to Firth.
    pub(crate) fn attributes(
        &mut self,
        mut visit: impl FnMut(&Self, &Attribute) -> Result<()>,
    ) -> Result<()> {
        let mut check_and_visit = |p: &Self, attribute: &Attribute| match attribute.row.treatment {
            Treatment::Refused => Err(attribute.refusal(p)),
            _ => visit(p, attribute),
        };
        loop {
            match self.peek().kind {
                Kind::AttributeGroup => {
                    let token = self.advance();
                    let number = token.number(self.scope.text);
                    let group = number.and_then(|number| self.scope.attribute_groups.get(&number));
                    for attribute in group.ok_or_else(|| self.blame(token, "is not defined"))? {
                        check_and_visit(self, attribute)?;
                    }
                }
                // Outside a group, any other word begins what follows the list.
                Kind::Word if function_attribute(self.word()).is_none() => return Ok(()),
                Kind::Word | Kind::String => {
                    if let Some(attribute) = self.attribute()? {
                        check_and_visit(self, &attribute)?;
                    }
                }
                _ => return Ok(()),
            }
        }
    }

    /// Passes over the attributes of a call that makes no `Call`, unless one is refused.
    pub(crate) fn skip_attributes(&mut self) -> Result<()> {
        self.attributes(|_, _| Ok(()))
    }

    /// The braces of `attributes #0 = { ... }`, and what is between them.
    pub(crate) fn attribute_group(&mut self) -> Result<Vec<Attribute>> {
        let mut group = Vec::new();
        self.expect(Kind::OpenBrace)?;
        while !self.eat(Kind::CloseBrace) {
            group.extend(self.attribute()?);
        }
        Ok(group)
    }

    /// Takes one attribute, and returns it unless it is harmless.
    fn attribute(&mut self) -> Result<Option<Attribute>> {
        let token = self.peek();
        let name = self.text(token).trim_matches('"');
        let row = match token.kind {
            Kind::Word => function_attribute(name),
            Kind::String => string_attribute(name),
            _ => return Err(self.expected("an attribute")),
        };
        let mut row = row.unwrap_or(UNKNOWN);
        self.advance();
        if row.treatment == Treatment::Honoured(OfFunction::MemoryByLocation) {
            row.treatment = Treatment::Honoured(OfFunction::Memory(self.strongest_access()));
        }
        if row.treatment == Treatment::Honoured(OfFunction::AllocationSize) {
            let value = self.parameter_positions()?;
            return Ok(Some(Attribute { token, name: Name::from(name), value, row }));
        }
        let value = self.attribute_value();
        if row.treatment == Treatment::Harmless {
            return Ok(None);
        }
        let value = match value {
            Some(value) if value.kind == Kind::String => Name::from(&*self.name(value)),
            Some(value) => Name::from(self.text(value)),
            None => Name::from(""),
        };
        Ok(Some(Attribute { token, name: Name::from(name), value, row }))
    }

    /// Takes `= value` or `(value, ...)`, if either comes next, and returns the first token of the value.
    fn attribute_value(&mut self) -> Option<Token> {
        if self.eat(Kind::Equals) {
            return Some(self.advance());
        }
        let first = self.at(Kind::OpenParen).then(|| self.ahead(1));
        self.skip_group(Kind::OpenParen);
        first
    }

    /// Takes a list such as `(0, 1)`, and returns it as `0,1`.
    fn parameter_positions(&mut self) -> Result<Name> {
        self.expect(Kind::OpenParen)?;
        let positions = self.list(Kind::CloseParen, Self::integer::<u32>)?;
        let positions: Vec<String> = positions.iter().map(u32::to_string).collect();
        Ok(Name::from(positions.join(",")))
    }

    /// The strongest access in the parentheses that come next, as in `(read, argmem: readwrite)`.
    fn strongest_access(&self) -> MemoryEffect {
        let following = (1..).map(|distance| self.ahead(distance));
        let inside = following.take_while(|token| token.depth > self.peek().depth);
        let accesses = inside.filter(|token| token.kind == Kind::Word).map(|token| match self.text(token) {
            "none" => MemoryEffect::None,
            "read" => MemoryEffect::Read,
            _ => MemoryEffect::Write,
        });
        accesses.max().unwrap_or(MemoryEffect::Write)
    }
}

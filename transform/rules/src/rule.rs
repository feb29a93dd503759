//! A rule that has been checked, as plain data that can also stand in a `static`.

use std::borrow::Cow;

use crate::Operator;

/// A position in [`Rule::terms`].
pub type TermId = usize;

/// How many widths a rule may leave open. The proof takes every combination of them.
pub const MAX_OPEN_SORTS: usize = 4;

/// How many operands a term may have, which is as many as a user's operation may.
pub const MAX_OPERANDS: usize = 4;

/// What kind of value a term has. The open sorts of a rule are numbered together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sort {
    /// An integer of this width.
    Int(u16),
    /// A float of this width.
    Float(u16),
    /// An address.
    Ptr,
    /// An integer as wide as an address.
    Index,
    /// One of the ten relations between integers.
    Relation,
    /// One of the fourteen relations between floats.
    FloatRelation,
    /// An integer of whatever width the match has.
    OpenInt(u8),
    /// A float of whatever width the match has.
    OpenFloat(u8),
    /// An integer, float or address that is only passed on.
    OpenScalar(u8),
}

impl Sort {
    /// Whether it is a relation of either kind, and so no value.
    #[inline]
    pub fn is_relation(self) -> bool {
        matches!(self, Self::Relation | Self::FloatRelation)
    }

    /// Whether it is a float.
    pub fn is_float(self) -> bool {
        matches!(self, Self::Float(_) | Self::OpenFloat(_))
    }
}

/// What a term is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// The variable at this position of [`Rule::variables`].
    Variable(u8),
    /// An integer or address.
    Integer(i64),
    /// A float, as the bits of a double that a single also holds exactly.
    Real(u64),
    /// The relation at this position of [`RELATIONS`](crate::RELATIONS) and then
    /// [`FLOAT_RELATIONS`](crate::FLOAT_RELATIONS).
    Relation(u8),
    /// An operator on earlier terms.
    Apply(Operator),
}

/// One node of a rule's expressions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Term {
    /// What it is.
    pub kind: Kind,
    /// What kind of value it has.
    pub sort: Sort,
    /// Its operands, padded with zeros.
    pub slots: [u16; MAX_OPERANDS],
    /// Whether its value is known as soon as the pattern has matched.
    pub is_constant: bool,
    /// Whether it matches only a node that has one use.
    pub once: bool,
}

impl Term {
    /// The operator, unless this is a leaf.
    #[inline]
    pub fn operator(&self) -> Option<Operator> {
        if let Kind::Apply(operator) = self.kind { Some(operator) } else { None }
    }

    /// Whether it has an operator of which this is true.
    #[inline]
    pub fn is(&self, test: impl FnOnce(Operator) -> bool) -> bool {
        self.operator().is_some_and(test)
    }

    /// One operand.
    #[inline]
    pub fn operand(&self, position: usize) -> TermId {
        self.slots[position].into()
    }

    /// All the operands.
    pub fn operands(&self) -> impl Iterator<Item = TermId> + use<> {
        self.slots.into_iter().take(self.operator().map_or(0, Operator::arity)).map(TermId::from)
    }

    /// The operands that are inputs of a node, which a comparison's relation is not. The two are exchanged
    /// if `swapped`.
    pub fn inputs(&self, swapped: bool) -> impl Iterator<Item = TermId> + use<> {
        let first = usize::from(self.is(Operator::is_comparison));
        let mut term = *self;
        if swapped {
            term.slots.swap(first, first + 1);
        }
        term.operands().skip(first)
    }
}

/// `name: pattern => result if conditions`.
///
/// Operands come before their users, and equal terms are one. So the pattern's terms come first and end with
/// its root, and a part of the result that repeats a part of the pattern stands for the matched node.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Rule {
    /// The name in statistics and messages.
    pub name: Cow<'static, str>,
    /// The names of the variables.
    pub variables: Cow<'static, [Cow<'static, str>]>,
    /// The terms of the pattern, the result and the conditions.
    pub terms: Cow<'static, [Term]>,
    /// The whole pattern.
    pub root: TermId,
    /// What replaces it.
    pub result: TermId,
    /// The constant truth values that must all hold.
    pub conditions: Cow<'static, [TermId]>,
}

impl Rule {
    /// The terms of the pattern.
    #[inline]
    pub fn pattern(&self) -> &[Term] {
        &self.terms[..=self.root]
    }

    /// The variables, each with its term.
    pub fn named_terms(&self) -> impl Iterator<Item = (&str, TermId)> {
        self.pattern().iter().enumerate().filter_map(|(id, term)| match term.kind {
            Kind::Variable(number) => Some((&*self.variables[usize::from(number)], id)),
            _ => None,
        })
    }

    /// Whether any term is a float.
    pub fn has_floats(&self) -> bool {
        self.terms.iter().any(|term| term.sort.is_float())
    }

    /// The divisions of the pattern, inner ones first.
    #[inline]
    pub fn matched_divisions(&self) -> impl Iterator<Item = TermId> {
        (0..=self.root).filter(|&id| self.terms[id].is(Operator::is_division))
    }

    /// The divisions that the result adds to the graph. They go just before the last that the pattern matched.
    pub fn new_divisions(&self) -> impl Iterator<Item = TermId> {
        let is_new = |term: &Term| term.is(Operator::is_division) && !term.is_constant;
        (self.root + 1..self.terms.len()).filter(move |&id| is_new(&self.terms[id]))
    }

    /// Whether `part` is `whole` or one of its operands, at any depth.
    pub(crate) fn contains(&self, whole: TermId, part: TermId) -> bool {
        let mut is_within = vec![false; self.terms.len()];
        is_within[whole] = true;
        for id in (part..=whole).rev() {
            if is_within[id] {
                self.terms[id].operands().for_each(|operand| is_within[operand] = true);
            }
        }
        is_within[part]
    }
}

/// Whether so many bits hold the number, signed or unsigned. A rule does not apply where one of its numbers
/// does not fit.
#[inline]
pub fn fits(number: i64, bits: u16) -> bool {
    bits >= 64 || number >> bits == 0 || number >> (bits - 1) == -1
}

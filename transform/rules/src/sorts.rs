//! Infers the sort of every part of a rule, by unification.

use std::fmt;
use std::ops::Range;

use crate::operator::Slot;
use crate::parse::{Draft, Form, Part};
use crate::{MAX_OPEN_SORTS, Operator, Result, Signature, Sort, refuse};

const MAX_BITS: u16 = 1024;
/// The sort of numbers that meet no matched value, as in `width(x) <=u 32`.
const PLAIN_NUMBER: Sort = Sort::Int(64);

/// What is known of a sort so far.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Bound {
    Anything,
    Scalar,
    /// An integer or address. It is an integer unless something says otherwise.
    Word,
    Int,
    Float,
    Relation,
    Exactly(Sort),
}

impl Bound {
    fn includes(self, other: Self) -> bool {
        match self {
            _ if self == other => true,
            Self::Anything => true,
            Self::Scalar => Self::Word.includes(other) || Self::Float.includes(other),
            Self::Word => Self::Int.includes(other) || other == Self::Exactly(Sort::Ptr),
            Self::Int => matches!(other, Self::Exactly(Sort::Int(_) | Sort::Index)),
            Self::Float => matches!(other, Self::Exactly(Sort::Float(_))),
            Self::Relation => matches!(other, Self::Exactly(sort) if sort.is_relation()),
            Self::Exactly(_) => false,
        }
    }

    fn of(slot: Slot) -> Self {
        match slot {
            Slot::SameInt | Slot::Int => Self::Int,
            Slot::SameFloat | Slot::Float => Self::Float,
            Slot::SameWord => Self::Word,
            Slot::SameScalar => Self::Scalar,
            Slot::SameRelation => Self::Relation,
            Slot::Truth => Self::Exactly(Sort::Int(1)),
            Slot::Ptr => Self::Exactly(Sort::Ptr),
            Slot::Index => Self::Exactly(Sort::Index),
            Slot::Relation => Self::Exactly(Sort::Relation),
            Slot::FloatRelation => Self::Exactly(Sort::FloatRelation),
        }
    }
}

impl fmt::Display for Bound {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Word => "an integer or address",
            Self::Int => "an integer",
            Self::Float => "a float",
            Self::Exactly(Sort::Int(bits)) => return write!(f, "an i{bits}"),
            Self::Exactly(Sort::Float(bits)) => return write!(f, "an f{bits}"),
            Self::Exactly(Sort::Ptr) => "an address",
            Self::Exactly(Sort::Index) => "an integer as wide as an address",
            Self::Relation => "a relation",
            Self::Exactly(Sort::Relation) => "a relation between integers",
            Self::Exactly(Sort::FloatRelation) => "a relation between floats",
            _ => "a value",
        })
    }
}

struct Inference<'a> {
    version: u32,
    signatures: &'a [Signature],
    parts: &'a [Part<'a>],
    /// For each part, the first of those that must have its sort. That one's bound counts.
    leaders: Vec<usize>,
    bounds: Vec<Bound>,
}

/// The sort of each of the draft's parts.
pub(crate) fn infer(draft: &Draft, signatures: &[Signature]) -> Result<Vec<Sort>> {
    let (parts, count) = (&draft.parts[..], draft.parts.len());
    let mut inference = Inference {
        version: draft.version,
        signatures,
        parts,
        leaders: (0..count).collect(),
        bounds: vec![Bound::Anything; count],
    };
    for (id, part) in parts.iter().enumerate() {
        inference.apply_form(id)?;
        part.sorts.iter().try_for_each(|(name, span)| inference.apply_annotation(id, name, span))?;
    }
    inference.unify(draft.root, draft.result)?;
    if let Some(condition) = draft.condition {
        inference.narrow(condition, Bound::of(Slot::Truth))?;
    }
    inference.finish(draft.root)
}

impl Inference<'_> {
    fn narrow(&mut self, id: usize, wanted: Bound) -> Result<()> {
        let known = &mut self.bounds[self.leaders[id]];
        if known.includes(wanted) {
            *known = wanted;
        } else if !wanted.includes(*known) {
            return refuse(&self.parts[id].span, format!("this is {known}, where {wanted} is needed"));
        }
        Ok(())
    }

    /// Gives two parts one sort, or else blames the second.
    fn unify(&mut self, first: usize, second: usize) -> Result<()> {
        let (first_leader, second_leader) = (self.leaders[first], self.leaders[second]);
        self.narrow(second, self.bounds[first_leader])?;
        self.bounds[first_leader] = self.bounds[second_leader];
        let (earlier, later) = (first_leader.min(second_leader), first_leader.max(second_leader));
        for leader in &mut self.leaders {
            if *leader == later {
                *leader = earlier;
            }
        }
        Ok(())
    }

    fn apply_form(&mut self, id: usize) -> Result<()> {
        match self.parts[id].form {
            Form::Variable(name) => {
                let is_same = |part: &Part| matches!(part.form, Form::Variable(other) if other == name);
                self.unify(self.parts.iter().position(is_same).unwrap_or(id), id)
            }
            Form::Integer(_) => self.narrow(id, Bound::Word),
            Form::Real(_) => self.narrow(id, Bound::Float),
            Form::Relation(_) => self.narrow(id, Bound::Relation),
            Form::Apply(Operator::Custom { number, .. }) => {
                // The head of a definition has no signature yet: it gets that from here.
                let Some(signature) = self.signatures.get(usize::from(number)) else { return Ok(()) };
                for (&part, &sort) in self.parts[id].operands.iter().zip(&signature.operands) {
                    self.narrow(part, Bound::Exactly(sort))?;
                }
                self.narrow(id, Bound::Exactly(signature.result))
            }
            Form::Apply(operator) => {
                let (operands, result) = operator.signature();
                let mut first = None;
                for (&part, &slot) in self.parts[id].operands.iter().zip(operands).chain([(&id, &result)]) {
                    self.narrow(part, Bound::of(slot))?;
                    if slot.is_shared() {
                        self.unify(*first.get_or_insert(part), part)?;
                    }
                }
                Ok(())
            }
        }
    }

    fn apply_annotation(&mut self, id: usize, name: &str, span: &Range<usize>) -> Result<()> {
        if matches!(name.as_bytes(), [letter] if letter.is_ascii_alphabetic()) {
            let has_name = |part: &Part| part.sorts.iter().any(|(other, _)| *other == name);
            return self.unify(self.parts.iter().position(has_name).unwrap_or(id), id);
        }
        // Any other word is refused, so that a later version can give it to a new mode.
        let sort = match (name, name.strip_prefix('i').map(str::parse)) {
            ("ptr", _) => Sort::Ptr,
            ("f32", _) => Sort::Float(32),
            ("f64", _) => Sort::Float(64),
            ("f16" | "f80" | "f128", _) if self.version < 2 => {
                return refuse(span, format!("`{name}` needs `firth-rules 2`"));
            }
            ("f16", _) => Sort::Float(16),
            ("f80", _) => Sort::Float(80),
            ("f128", _) => Sort::Float(128),
            (_, Some(Ok(bits @ 1..=MAX_BITS))) => Sort::Int(bits),
            _ => {
                let modes = format!("i1 to i{MAX_BITS}, f16, f32, f64, f80, f128 and ptr");
                return refuse(span, format!("the modes are {modes}, and a name for one is a single letter"));
            }
        };
        self.narrow(id, Bound::Exactly(sort))
    }

    fn finish(&self, root: usize) -> Result<Vec<Sort>> {
        let (mut sorts, mut open) = (Vec::with_capacity(self.parts.len()), 0);
        for (id, part) in self.parts.iter().enumerate() {
            let leader = self.leaders[id];
            let sort = match (self.bounds[leader], part.form) {
                (Bound::Exactly(sort), _) => sort,
                (_, Form::Apply(operator)) if leader > root && operator.is_conversion() => {
                    return refuse(
                        &part.span,
                        "nothing fixes the width of this; name it, as in `trunc(C):n`",
                    );
                }
                (Bound::Float, _) | (_, Form::Apply(Operator::SignBit)) if leader > root => {
                    return refuse(&part.span, "nothing fixes the width of this");
                }
                _ if leader < id => sorts[leader],
                _ if id > root => PLAIN_NUMBER,
                _ if usize::from(open) == MAX_OPEN_SORTS => {
                    return refuse(
                        &part.span,
                        format!("a rule may leave at most {MAX_OPEN_SORTS} widths open"),
                    );
                }
                (bound, _) => {
                    open += 1;
                    match bound {
                        Bound::Word | Bound::Int => Sort::OpenInt(open - 1),
                        Bound::Float => Sort::OpenFloat(open - 1),
                        _ => Sort::OpenScalar(open - 1),
                    }
                }
            };
            sorts.push(sort);
        }
        Ok(sorts)
    }
}

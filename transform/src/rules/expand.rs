//! A rule with the meaning of each user's operation in its place, so that the solver meets only built-in operators.

use firth_irgraph::{CustomOp, Domain, Mode, Op, Relation, Scalar, Sign, evaluate};
use firth_rules::{Kind, MAX_OPERANDS, Operator, Rule, Sort, Term, TermId};

use super::interpret::Interpreted;
use super::meaning;

/// The rule without users' operations, or else why the solver cannot be given it.
pub(super) fn expand(entry: &Interpreted) -> Result<Rule, String> {
    let rule = &entry.rule;
    let mut expansion = Expansion { terms: Vec::new(), once: false };
    let mut new_ids: Vec<TermId> = Vec::new();
    for (id, term) in rule.terms.iter().enumerate() {
        let operands: Vec<TermId> = term.operands().map(|operand| new_ids[operand]).collect();
        // The nodes of a meaning vanish with their operation, which matters to the choice of unspecified bits.
        expansion.once = term.once || id == rule.root;
        new_ids.push(match term.kind {
            Kind::Apply(Operator::Custom { number, .. }) => {
                expansion.meaning(&entry.operations[usize::from(number)], &operands)?
            }
            _ => expansion.push(Term { slots: slots(&operands), ..*term }),
        });
    }
    Ok(Rule {
        terms: expansion.terms.into(),
        root: new_ids[rule.root],
        result: new_ids[rule.result],
        conditions: rule.conditions.iter().map(|&id| new_ids[id]).collect(),
        ..rule.clone()
    })
}

fn slots(operands: &[TermId]) -> [u16; MAX_OPERANDS] {
    let narrow = |&id: &TermId| u16::try_from(id).expect("a rule and its meanings are small");
    std::array::from_fn(|position| operands.get(position).map_or(0, narrow))
}

struct Expansion {
    terms: Vec<Term>,
    /// Whether the terms that are being added have no users outside the pattern.
    once: bool,
}

impl Expansion {
    fn push(&mut self, term: Term) -> TermId {
        self.terms.push(term);
        self.terms.len() - 1
    }

    fn leaf(&mut self, kind: Kind, sort: Sort) -> TermId {
        self.push(Term { kind, sort, slots: slots(&[]), is_constant: true, once: false })
    }

    fn apply(&mut self, operator: Operator, sort: Sort, operands: &[TermId]) -> TermId {
        let kind = Kind::Apply(operator);
        self.push(Term { kind, sort, slots: slots(operands), is_constant: false, once: self.once })
    }

    fn meaning(&mut self, operation: &CustomOp, operands: &[TermId]) -> Result<TermId, String> {
        let mut obstacle = None;
        let result = operation.derive(operands, |op, mode, inputs| {
            self.step(op, mode, inputs).unwrap_or_else(|| {
                obstacle.get_or_insert(op.opcode());
                self.leaf(Kind::Integer(0), meaning::sort(mode))
            })
        });
        match obstacle {
            None => Ok(result),
            Some(opcode) => Err(format!("the solver is not told of the {opcode} in `{}`", operation.name())),
        }
    }

    /// One node of a meaning, in the operators of the language.
    fn step(&mut self, op: &Op, mode: Mode, inputs: &[TermId]) -> Option<TermId> {
        let (sort, bits) = (meaning::sort(mode), mode.bits()?);
        Some(match *op {
            Op::Const(ref value) => self.constant(value)?,
            Op::Cmp(relation) => {
                let number = Relation::ALL.iter().position(|&other| other == relation)?;
                let (operator, relation_sort) = match relation.domain() {
                    Domain::Float => (Operator::FCmp, Sort::FloatRelation),
                    _ => (Operator::Cmp, Sort::Relation),
                };
                let relation = self.leaf(Kind::Relation(number as u8), relation_sort);
                self.apply(operator, sort, &[relation, inputs[0], inputs[1]])
            }
            // The solver holds a float as its bits, but for one bit of an `f80`.
            Op::Bitcast if bits != 80 => self.apply(Operator::ZExt, sort, inputs),
            Op::High => self.upper_half(inputs[0], bits),
            Op::MulHigh(sign) => {
                let extension = if sign == Sign::Signed { Operator::SExt } else { Operator::ZExt };
                let wide = Sort::Int(2 * bits);
                let factors = [inputs[0], inputs[1]].map(|input| self.apply(extension, wide, &[input]));
                let product = self.apply(Operator::Mul, wide, &factors);
                self.upper_half(product, bits)
            }
            Op::Concat => {
                let [low, high] =
                    [inputs[0], inputs[1]].map(|half| self.apply(Operator::ZExt, sort, &[half]));
                let amount = self.leaf(Kind::Integer((bits / 2).into()), sort);
                let shifted = self.apply(Operator::Shl, sort, &[high, amount]);
                self.apply(Operator::Or, sort, &[low, shifted])
            }
            _ => {
                let is_it = |operator: &Operator| meaning::operation(*operator, &[]).as_ref() == Some(op);
                self.apply(Operator::ALL.iter().copied().find(is_it)?, sort, inputs)
            }
        })
    }

    /// A float is given by its bits, which keeps the payload of a NaN.
    fn constant(&mut self, value: &Scalar) -> Option<TermId> {
        let mode = value.mode();
        if mode == Mode::F80 {
            return None;
        }
        let bits = evaluate(&Op::Bitcast, Mode::Int(mode.bits()?), &[value])?;
        Some(self.leaf(Kind::Integer(bits.to_i64()?), meaning::sort(mode)))
    }

    fn upper_half(&mut self, whole: TermId, half_bits: u16) -> TermId {
        let wide = Sort::Int(2 * half_bits);
        let amount = self.leaf(Kind::Integer(half_bits.into()), wide);
        let shifted = self.apply(Operator::LShr, wide, &[whole, amount]);
        self.apply(Operator::Trunc, Sort::Int(half_bits), &[shifted])
    }
}

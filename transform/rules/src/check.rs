//! Turns a rule as it is written into terms, and refuses one that makes no sense.

use std::borrow::Cow;

use crate::orders::swappable;
use crate::parse::{Draft, Form, Part};
use crate::{Kind, MAX_OPERANDS, Operator, Result, Rule, Signature, Sort, Term, TermId, refuse, sorts};

/// A set of the pattern's terms is one machine word.
const MAX_PATTERN: usize = 64;
/// Each operation that matches either way round doubles the work of matching.
const MAX_SWAPPABLE: usize = 6;

pub(crate) fn check(draft: &Draft, signatures: &[Signature]) -> Result<Rule> {
    let mut checker = Checker::default();
    for (position, (part, sort)) in draft.parts.iter().zip(sorts::infer(draft, signatures)?).enumerate() {
        let id = checker.term(part, sort)?;
        checker.ids.push(id);
        if position == draft.root {
            checker.root = Some(id);
        }
    }
    let Checker { terms, variables, ids, .. } = checker;
    let mut conditions = Vec::new();
    if let Some(condition) = draft.condition {
        let is_value = |&position: &usize| !terms[ids[position]].is_constant;
        if is_value(&condition) {
            let mut blamed = condition;
            while let Some(operand) = draft.parts[blamed].operands.iter().copied().find(is_value) {
                blamed = operand;
            }
            let cause =
                "a condition can use only constants, whose names begin with a capital, and known bits";
            return refuse(&draft.parts[blamed].span, cause);
        }
        conjuncts(&terms, ids[condition], &mut conditions);
    }
    let rule = Rule {
        name: draft.name.to_owned().into(),
        variables: variables.into(),
        terms: terms.into(),
        root: ids[draft.root],
        result: ids[draft.result],
        conditions: conditions.into(),
    };
    check_shape(&rule, draft)?;
    check_new_divisions(&rule, draft)?;
    Ok(rule)
}

fn conjuncts(terms: &[Term], id: TermId, found: &mut Vec<TermId>) {
    match terms[id].operator() {
        Some(Operator::And) => terms[id].operands().for_each(|operand| conjuncts(terms, operand, found)),
        _ => found.push(id),
    }
}

fn check_shape(rule: &Rule, draft: &Draft) -> Result<()> {
    let (pattern, root) = (&draft.parts[draft.root].span, &rule.terms[rule.root]);
    if root.operator().is_none() {
        refuse(pattern, "a pattern must be an operation")
    } else if rule.root >= MAX_PATTERN {
        refuse(pattern, format!("a pattern may have at most {MAX_PATTERN} different parts"))
    } else if swappable(rule).count() > MAX_SWAPPABLE {
        refuse(pattern, format!("a pattern may have at most {MAX_SWAPPABLE} commutative operations"))
    } else if rebuilds_root(rule, rule.result) {
        refuse(&draft.parts[draft.result].span, "the result contains the pattern, so the rule would loop")
    } else if rule.instances(&[1, 2, 3, 8, 32, 64, 128, 1024]).is_empty() {
        refuse(pattern, "the rule's conversions and numbers fit no width")
    } else {
        Ok(())
    }
}

/// A new division needs a place at which its operands are known, and at which a proof can show that it does not fault.
/// That is just before the pattern's outermost division.
fn check_new_divisions(rule: &Rule, draft: &Draft) -> Result<()> {
    let span = &draft.parts[draft.result].span;
    for division in rule.new_divisions() {
        let Some(place) = rule.matched_divisions().last() else {
            return refuse(
                span,
                "the result may divide only if the pattern does, since a division is pinned",
            );
        };
        if !rule.matched_divisions().all(|inner| rule.contains(place, inner)) {
            return refuse(
                span,
                "the result may divide only if one division of the pattern contains all others",
            );
        }
        if !is_known_before(rule, division, place) {
            return refuse(
                span,
                "a new division can use only constants, and what the pattern's division uses",
            );
        }
    }
    Ok(())
}

fn is_known_before(rule: &Rule, id: TermId, place: TermId) -> bool {
    let term = &rule.terms[id];
    if term.is_constant {
        true
    } else if id <= rule.root {
        id != place && rule.contains(place, id)
    } else {
        term.operands().all(|operand| is_known_before(rule, operand, place))
    }
}

fn rebuilds_root(rule: &Rule, id: TermId) -> bool {
    let term = &rule.terms[id];
    id == rule.root || !term.is_constant && term.operands().any(|operand| rebuilds_root(rule, operand))
}

#[derive(Default)]
struct Checker {
    terms: Vec<Term>,
    variables: Vec<Cow<'static, str>>,
    /// The term of each part so far.
    ids: Vec<TermId>,
    /// Known once the pattern is over.
    root: Option<TermId>,
}

impl Checker {
    fn term(&mut self, part: &Part, sort: Sort) -> Result<TermId> {
        let mut slots = [0; MAX_OPERANDS];
        for (slot, &operand) in slots.iter_mut().zip(&part.operands) {
            *slot = self.ids[operand] as u16;
        }
        let (kind, is_constant) = match part.form {
            Form::Variable(name) => {
                (self.variable(part, name, sort)?, sort.is_relation() || name.starts_with(char::is_uppercase))
            }
            Form::Integer(value) => (Kind::Integer(value), true),
            Form::Real(value) => (Kind::Real(value.to_bits()), true),
            Form::Relation(relation) => (Kind::Relation(relation), true),
            Form::Apply(operator) => (Kind::Apply(operator), self.is_constant(part, operator)?),
        };
        if part.once && (self.root.is_some() || is_constant) {
            return refuse(&part.span, "`once` belongs in the pattern, round something that is not constant");
        }
        let is_same = |term: &Term| (term.kind, term.sort, term.slots) == (kind, sort, slots);
        let id = self.terms.iter().position(is_same).unwrap_or_else(|| {
            self.terms.push(Term { kind, sort, slots, is_constant, once: false });
            self.terms.len() - 1
        });
        self.terms[id].once |= part.once;
        Ok(id)
    }

    fn variable(&mut self, part: &Part, name: &str, sort: Sort) -> Result<Kind> {
        match self.variables.iter().position(|known| known == name) {
            Some(_) if sort.is_relation() && self.root.is_none() => {
                refuse(&part.span, "a pattern may name each relation only once")
            }
            Some(number) => Ok(Kind::Variable(number as u8)),
            None if self.root.is_some() => refuse(&part.span, format!("the pattern has no `{name}`")),
            None => {
                self.variables.push(name.to_owned().into());
                Ok(Kind::Variable(self.variables.len() as u8 - 1))
            }
        }
    }

    /// Whether the operator gives a constant here, if it may stand here at all.
    fn is_constant(&self, part: &Part, operator: Operator) -> Result<bool> {
        let (name, operands) = (operator.name(), || part.operands.iter().map(|&operand| self.ids[operand]));
        let on_constants = operands().all(|operand| self.terms[operand].is_constant);
        let cause = match self.root {
            None if !operator.is_operation() => format!("`{name}` belongs in a condition or a result"),
            None if on_constants => {
                "constants are folded before rules see them; name one, and add a condition".into()
            }
            Some(root)
                if operator.inspects() && operator != Operator::Width && operands().any(|id| id > root) =>
            {
                format!("`{name}` asks about a part of the pattern")
            }
            _ if operator.inspects() => return Ok(true),
            _ if !operator.is_operation() && !on_constants => format!("`{name}` takes a constant"),
            _ => return Ok(on_constants),
        };
        refuse(&part.span, cause)
    }
}

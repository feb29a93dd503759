//! `Mux`: a conditional move for integers, and the best that SSE has in its place for floats.

use firth_irgraph::{Node, Op as NodeOp, Relation};

use super::Selector;
use super::floats::precision;
use crate::machine::Class;
use crate::x86_64::inst::{FloatOp, Inst, Op, Reg, Size};

/// The relations that `cmpss` and `cmpsd` test, by their numbers.
const MASK_RELATIONS: [Relation; 8] = [
    Relation::FOEQ,
    Relation::FOLT,
    Relation::FOLE,
    Relation::FUNO,
    Relation::FUNE,
    Relation::FUGE,
    Relation::FUGT,
    Relation::FORD,
];

/// A `Mux` whose condition compares floats of its own mode.
#[derive(Clone, Copy)]
struct FloatChoice {
    relation: Relation,
    left: Node,
    right: Node,
    if_true: Node,
    if_false: Node,
}

impl FloatChoice {
    /// The same choice, with the operands of the comparison exchanged.
    fn swapped(self) -> Self {
        Self { relation: self.relation.swapped(), left: self.right, right: self.left, ..self }
    }

    /// The same choice, on the opposite condition.
    fn inverted(self) -> Self {
        Self { relation: self.relation.inverse(), if_true: self.if_false, if_false: self.if_true, ..self }
    }

    /// The operation that gives just this, NaNs and zeros included, from `left` and `right`.
    fn as_extremum(self) -> Option<FloatOp> {
        match self.relation {
            _ if [self.if_true, self.if_false] != [self.left, self.right] => None,
            Relation::FOLT => Some(FloatOp::Min),
            Relation::FOGT => Some(FloatOp::Max),
            _ => None,
        }
    }
}

impl Selector<'_> {
    pub(super) fn select_mux(&mut self, node: Node) {
        let [condition, if_true, if_false] = self.graph.operands(node);
        let result = self.destination(node);
        let mode = self.graph.mode(node);
        if let (&NodeOp::Cmp(relation), &[left, right]) =
            (self.graph.op(condition), self.graph.inputs(condition))
            && self.graph.mode(left) == mode
            && precision(mode).is_some()
            && self.try_float_choice(result, FloatChoice { relation, left, right, if_true, if_false })
        {
            return;
        }
        let [if_true, if_false] = [if_true, if_false].map(|arm| self.reg(arm));
        let if_false = self.source_for_copy(if_false);
        let cond = self.set_flags_for_one_test(condition);
        if mode.is_float() {
            self.compute_into(result, Op::CopyFloatIf(cond), Size::Long, if_false, if_true);
        } else {
            self.compute_into(result, Op::Cmov(cond), self.size(node), if_false, if_true);
        }
    }

    /// Chooses without a branch, if the relation allows, and tells whether it did.
    fn try_float_choice(&mut self, result: Reg, choice: FloatChoice) -> bool {
        let precision = precision(self.graph.mode(choice.left)).expect("SSE has such floats");
        let forms = [choice, choice.swapped(), choice.inverted(), choice.inverted().swapped()];
        if let Some((form, op)) = forms.iter().find_map(|form| Some((form, form.as_extremum()?))) {
            let [left, right] = [form.left, form.right].map(|operand| self.reg(operand));
            self.compute_into(result, Op::Float(op, precision), Size::Long, left, right);
            return true;
        }

        let number_of = |form: &FloatChoice| MASK_RELATIONS.iter().position(|&known| known == form.relation);
        let Some((form, number)) = forms.iter().find_map(|form| Some((form, number_of(form)?))) else {
            return false;
        };
        let [left, right, if_true, if_false] =
            [form.left, form.right, form.if_true, form.if_false].map(|node| self.reg(node));
        let mask = self.new_reg(Class::Float);
        self.emit_update(Inst::sse(Op::FloatMask(precision), mask, right).with_third(number as i32), left);
        let chosen = self.compute(Op::AndFloat, Size::Long, if_true, mask);
        let other = self.compute(Op::AndNotFloat, Size::Long, mask, if_false);
        self.compute_into(result, Op::OrFloat, Size::Long, chosen, other);
        true
    }
}

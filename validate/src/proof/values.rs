//! The terms of floating nodes.
//!
//! A vector or an aggregate is the bits of its elements side by side, without padding. What is unspecified, such as
//! an over-wide shift, is an unknown function of the operands: the original is free to choose as the new version does.

use std::cmp::Ordering;

use firth_irgraph::{
    CustomOp, Declarations, Domain, Mode, Node, Op, Opcode, Relation, Scalar, Sign, Symbol, TypeKind,
};
use rustc_hash::FxHashSet;

use super::walk::Walk;
use super::{Gap, Proof};
use crate::Change;
use crate::smt::{Binary, FloatOperation, Kind, MAX_BITS, Sort, Term, Terms};

pub(super) fn sort_of(declarations: &Declarations, mode: Mode) -> Proof<Sort> {
    let layout = declarations.data_layout();
    let bits = match layout.bits(mode) {
        _ if mode == Mode::Ptr => return Ok(Sort::Pointer),
        Some(bits) => bits,
        None => {
            element_modes(declarations, mode)?.into_iter().filter_map(|element| layout.bits(element)).sum()
        }
    };
    match u16::try_from(bits) {
        Ok(bits @ 1..=MAX_BITS) => Ok(Sort::Bits(bits)),
        _ => Err(Gap::not_modelled(format_args!("a value of {bits} bits"))),
    }
}

/// The mode of each element of a vector, or of an aggregate of scalars and vectors.
fn element_modes(declarations: &Declarations, mode: Mode) -> Proof<Vec<Mode>> {
    let types = declarations.types();
    let ty = types.of_mode(mode);
    if matches!(types.kind(ty), TypeKind::Union(_)) || types.element_count(ty) > MAX_BITS.into() {
        return Err(Gap::not_modelled("a union or a long array as a value"));
    }
    let element_mode = |index| match types.element(ty, index).and_then(|(element, _)| types.mode(element)) {
        Some(Mode::Aggregate(_)) | None => Err(Gap::not_modelled("nested aggregates as a value")),
        Some(element) => Ok(element),
    };
    (0..types.element_count(ty)).map(element_mode).collect()
}

/// The numbers of the `AShr`s that a pass has removed, if it has made `LShr`s.
pub(super) fn exchanged_shifts(change: &Change) -> FxHashSet<u32> {
    let numbers = |opcode| {
        [change.old.graph, change.new.graph]
            .map(|graph| graph.nodes_of([opcode]).map(|node| graph.number(node)).collect::<FxHashSet<u32>>())
    };
    let ([old_logical, new_logical], [old, new]) = (numbers(Opcode::LShr), numbers(Opcode::AShr));
    if new_logical.is_subset(&old_logical) { FxHashSet::default() } else { &old - &new }
}

impl Walk<'_, '_> {
    pub(super) fn sort(&self, mode: Mode) -> Proof<Sort> {
        sort_of(self.subject.spelling.declarations, mode)
    }

    fn elements(&mut self, compound: Term, mode: Mode) -> Proof<Vec<Term>> {
        let modes = element_modes(self.subject.spelling.declarations, mode)?;
        let sorts: Vec<Sort> = modes.into_iter().map(|element| self.sort(element)).collect::<Proof<_>>()?;
        let mut low = 0;
        let terms = self.model.terms();
        let element = |sort: Sort| {
            let bits = terms.extract(compound, low, terms.bits_of(sort));
            low += terms.bits_of(sort);
            terms.reinterpret(bits, sort)
        };
        Ok(sorts.into_iter().map(element).collect())
    }

    /// The term of any data node that dominates the current one.
    pub(super) fn value(&mut self, root: Node) -> Proof<Term> {
        let graph = self.subject.graph;
        let mut pending = vec![root];
        while let Some(&node) = pending.last() {
            if self.values[node].is_none() {
                if !graph.opcode(node).is_floating() {
                    return Err(Gap::not_modelled(format_args!(
                        "the result of {}",
                        graph.opcode(graph.skip_proj(node))
                    )));
                }
                let inputs = graph.inputs(node);
                let Some(operands) =
                    inputs.iter().map(|&input| self.values[input]).collect::<Option<Vec<Term>>>()
                else {
                    pending.extend(inputs.iter().filter(|&&input| self.values[input].is_none()));
                    continue;
                };
                self.values[node] = Some(self.floating(node, &operands)?);
            }
            pending.pop();
        }
        Ok(self.values[root].expect("it has just been computed"))
    }

    fn floating(&mut self, node: Node, operands: &[Term]) -> Proof<Term> {
        let (graph, declarations) = (self.subject.graph, self.subject.spelling.declarations);
        let (op, mode) = (graph.op(node), graph.mode(node));
        let sort = self.sort(mode)?;
        let first_mode = graph.inputs(node).first().map_or(mode, |&input| graph.mode(input));
        Ok(match (op, operands) {
            (Op::Const(value), _) => {
                self.model.terms().constant(sort, value.to_u128().expect("it has a sort"))
            }
            (&Op::SymConst(symbol), _) => self.symbol(symbol, sort),
            (Op::Unknown | Op::FrameAddress | Op::ReturnAddress, _) => self.unspecified(node, sort),
            (&Op::Sel(field), &[base]) => {
                let offset = declarations.layout_value(Symbol::Offset(field)).expect("a field has an offset");
                self.model.terms().add_constant(base, offset.into())
            }
            (&Op::SelElement(element), &[base, index]) => {
                let size = declarations.layout_value(Symbol::Size(element)).expect("an element has a size");
                let offset = self.model.terms().scale(index, size.into());
                self.model.terms().add(base, offset)
            }
            (Op::Custom(operation), _) => self.meaning(operation, operands)?,
            (Op::Compose, _) => join(self.model.terms(), operands),
            (&Op::Extract(index), &[compound]) => self.elements(compound, first_mode)?[index as usize],
            (&Op::Insert(index), &[compound, element]) => {
                let mut elements = self.elements(compound, mode)?;
                elements[index as usize] = element;
                join(self.model.terms(), &elements)
            }
            (Op::AShr, &[value, amount]) if mode.is_int() && self.is_exchanged_shift(node) => {
                shift(self.model.terms(), [Binary::AShr, Binary::LShr], value, amount)
            }
            (Op::Bitcast, &[operand]) => operand,
            (Op::Freeze, &[operand]) => self.frozen(node, operand, sort),
            (Op::Mux, &[condition, if_true, if_false]) if first_mode == Mode::I1 => {
                self.model.terms().ite(condition, if_true, if_false)
            }
            _ if matches!(mode, Mode::Vector(_)) => self.lane_by_lane(node, operands)?,
            _ => scalar(self.model.terms(), op, [first_mode, mode], sort, operands)?,
        })
    }

    /// Only the original may choose its unspecified bits.
    fn is_exchanged_shift(&self, node: Node) -> bool {
        self.subject.spelling.is_original
            && self.number(node).is_some_and(|number| self.model.exchanged_shifts.contains(&number))
    }

    /// A user's operation is the term of its meaning, so it is equal to its expansion without any solver.
    fn meaning(&mut self, operation: &CustomOp, operands: &[Term]) -> Proof<Term> {
        let with_modes = operands.iter().copied().zip(operation.operands().iter().copied());
        let operands: Vec<Proof<(Term, Mode)>> = with_modes.map(Ok).collect();
        let result = operation.derive(&operands, |op, mode, inputs| {
            let (inputs, modes): (Vec<Term>, Vec<Mode>) = inputs.iter().cloned().collect::<Proof<_>>()?;
            let (sort, terms) = (self.sort(mode)?, self.model.terms());
            let term = match op {
                Op::Const(value) => terms.constant(sort, value.to_u128().expect("it has a sort")),
                Op::Bitcast => inputs[0],
                _ => scalar(terms, op, [modes[0], mode], sort, &inputs)?,
            };
            Ok((term, mode))
        });
        result.map(|(term, _)| term)
    }

    fn lane_by_lane(&mut self, node: Node, operands: &[Term]) -> Proof<Term> {
        let graph = self.subject.graph;
        let mut lanes = Vec::new();
        for (&operand, &input) in operands.iter().zip(graph.inputs(node)) {
            lanes.push(self.elements(operand, graph.mode(input))?);
        }
        let modes = [graph.input(node, 0), node].map(|node| graph.mode(node).lane());
        let sort = self.sort(modes[1])?;
        let mut results = Vec::new();
        for lane in 0..lanes[0].len() {
            let operands: Vec<Term> = lanes.iter().map(|operand| operand[lane]).collect();
            results.push(scalar(self.model.terms(), graph.op(node), modes, sort, &operands)?);
        }
        Ok(join(self.model.terms(), &results))
    }

    fn symbol(&mut self, symbol: Symbol, sort: Sort) -> Term {
        let spelling = self.subject.spelling;
        let value = match (symbol, spelling.declarations.layout_value(symbol)) {
            (_, Some(number)) => self.model.terms().constant(sort, number.into()),
            (Symbol::Address(entity), _) => {
                self.model.entity_address(spelling.declarations, &spelling.printer, entity)
            }
            _ => self.model.named(spelling.printer.op(&Op::SymConst(symbol)), sort),
        };
        self.model.note_always_specified(value);
        value
    }

    /// Any operand but a constant may have unspecified bits, which each `Freeze` fixes in a way of its own. So the result
    /// is an unknown function of the operand, which only a node of the same number shares.
    fn frozen(&mut self, node: Node, operand: Term, sort: Sort) -> Term {
        let graph = self.subject.graph;
        if graph.as_const(graph.input(node, 0)).is_some() {
            return operand;
        }
        let value = match self.number(node) {
            Some(number) => self.model.terms().apply(&format!("freeze {number}"), sort, &[operand]),
            None => self.model.terms().variable(sort),
        };
        self.model.note_always_specified(value);
        value
    }

    /// The original may choose its unspecified bits, and chooses those of the new version's node of the same number.
    fn unspecified(&mut self, node: Node, sort: Sort) -> Term {
        let graph = self.subject.graph;
        match (graph.op(node), self.number(node)) {
            (Op::Unknown, Some(number)) => self.model.named(format!("unknown {number}"), sort),
            (op @ (Op::FrameAddress | Op::ReturnAddress), _) if self.entry.depth == 0 => {
                self.model.named(op.opcode().to_string(), sort)
            }
            _ => self.model.terms().variable(sort),
        }
    }
}

/// The bits of some values side by side, the first lowest.
fn join(terms: &mut Terms, parts: &[Term]) -> Term {
    let first = terms.as_integer(parts[0]);
    parts[1..].iter().fold(first, |lower, &part| terms.concat(part, lower))
}

/// An operation on scalars. `modes` are those of its first operand and of its result.
fn scalar(terms: &mut Terms, op: &Op, modes: [Mode; 2], sort: Sort, operands: &[Term]) -> Proof<Term> {
    let bits = terms.bits_of(sort);
    Ok(match (op, operands) {
        _ if modes.iter().any(|mode| mode.is_float()) && *op != Op::Mux => {
            float(terms, op, modes, sort, operands)
        }
        (Op::Add | Op::Offset, &[left, right]) => terms.add(left, right),
        (Op::Sub, &[left, right]) => terms.sub(left, right),
        (Op::Mul, &[left, right]) => terms.mul(left, right),
        (&Op::MulHigh(sign), &[left, right]) if 2 * bits <= MAX_BITS => {
            let [left, right] = [left, right].map(|factor| terms.resize(factor, 2 * bits, sign));
            let product = terms.mul(left, right);
            terms.extract(product, bits, bits)
        }
        (Op::Neg, &[operand]) => terms.scale(operand, u128::MAX),
        (Op::Not, &[operand]) => terms.not(operand),
        (Op::And, &[left, right]) => terms.and(left, right),
        (Op::Or, &[left, right]) => terms.or(left, right),
        (Op::Xor, &[left, right]) => terms.xor(left, right),
        (Op::Shl, &[value, amount]) => shift(terms, [Binary::Shl; 2], value, amount),
        (Op::LShr, &[value, amount]) => shift(terms, [Binary::LShr; 2], value, amount),
        (Op::AShr, &[value, amount]) => shift(terms, [Binary::AShr; 2], value, amount),
        (Op::Rotr, &[value, amount]) if bits > 1 => rotate_right(terms, value, amount),
        (Op::Clz | Op::Ctz | Op::Popcount, &[operand]) => count_bits(terms, op, operand),
        (Op::ByteSwap, &[operand]) => reverse(terms, operand, 8),
        (Op::BitReverse, &[operand]) => reverse(terms, operand, 1),
        (Op::Concat, &[low, high]) => terms.concat(high, low),
        (Op::High, &[whole]) => terms.extract(whole, bits, bits),
        (&Op::Cmp(relation), &[left, right]) => compare(terms, relation, left, right),
        (Op::Mux, &[condition, if_true, if_false]) => terms.ite(condition, if_true, if_false),
        (Op::Trunc | Op::ZExt, &[operand]) => terms.resize(operand, bits, Sign::Unsigned),
        (Op::SExt, &[operand]) => terms.resize(operand, bits, Sign::Signed),
        (Op::PtrToInt | Op::IntToPtr, &[operand]) => terms.reinterpret(operand, sort),
        (Op::IsConstant | Op::ObjectSize(_), _) => terms.apply(&format!("{op:?}"), sort, operands),
        _ => return Err(Gap::not_modelled(format_args!("{} of {}", op.opcode(), modes[0]))),
    })
}

/// A shift that, if it is over-wide, gives the unspecified bits that `imitated` would.
fn shift(terms: &mut Terms, [operation, imitated]: [Binary; 2], value: Term, amount: Term) -> Term {
    let width = terms.constant_like(amount, terms.bits(value).into());
    let is_defined = terms.less(Sign::Unsigned, amount, width);
    let shifted = terms.shift(operation, value, amount);
    let unspecified = terms.apply(&format!("over-wide {imitated:?}"), terms.sort(value), &[value, amount]);
    terms.ite(is_defined, shifted, unspecified)
}

fn rotate_right(terms: &mut Terms, value: Term, amount: Term) -> Term {
    let width = terms.constant_like(amount, terms.bits(value).into());
    let right = terms.divide(Binary::Rem(Sign::Unsigned), amount, width);
    let rest = terms.sub(width, right);
    let left = terms.divide(Binary::Rem(Sign::Unsigned), rest, width);
    let [low, high] = [terms.shift(Binary::LShr, value, right), terms.shift(Binary::Shl, value, left)];
    terms.or(low, high)
}

fn count_bits(terms: &mut Terms, op: &Op, value: Term) -> Term {
    let bits = terms.bits(value);
    let mut count = terms.constant_like(value, if *op == Op::Popcount { 0 } else { bits.into() });
    // The bit that is looked at last decides a count of zeros.
    for zeros in (0..bits).rev() {
        let is_set = terms.extract(value, if *op == Op::Clz { bits - 1 - zeros } else { zeros }, 1);
        count = if *op == Op::Popcount {
            let one_if_set = terms.resize(is_set, bits, Sign::Unsigned);
            terms.add(count, one_if_set)
        } else {
            let found = terms.constant_like(value, zeros.into());
            terms.ite(is_set, found, count)
        };
    }
    count
}

/// The value's groups of so many bits, in the opposite order.
fn reverse(terms: &mut Terms, value: Term, group: u16) -> Term {
    let groups = (0..terms.bits(value) / group).rev();
    let parts: Vec<Term> = groups.map(|index| terms.extract(value, index * group, group)).collect();
    join(terms, &parts)
}

fn compare(terms: &mut Terms, relation: Relation, left: Term, right: Term) -> Term {
    let sign = if relation.domain() == Domain::Signed { Sign::Signed } else { Sign::Unsigned };
    let [if_less, if_equal, if_greater] =
        [Ordering::Less, Ordering::Equal, Ordering::Greater].map(|order| relation.holds(Some(order)));
    // Each relation is one outcome, or the opposite of one.
    let (outcome, is_wanted) = match (if_less, if_equal, if_greater) {
        _ if if_less == if_greater => (terms.equal(left, right), if_equal),
        _ if if_equal == if_greater => (terms.less(sign, left, right), if_less),
        _ => (terms.less(sign, right, left), if_greater),
    };
    if is_wanted { outcome } else { terms.not(outcome) }
}

fn float(terms: &mut Terms, op: &Op, [from, to]: [Mode; 2], sort: Sort, operands: &[Term]) -> Term {
    let mut operands = operands.to_vec();
    if op.is_commutative() {
        operands.sort_unstable();
    }
    if let Some(folded) = fold_float(terms, op, [from, to], &operands) {
        return terms.constant(sort, folded);
    }
    let (operation, mode) = match *op {
        Op::FNeg | Op::FAbs => {
            let sign = terms.sign_bit(terms.bits_of(sort));
            let magnitude = terms.not(sign);
            return if *op == Op::FNeg {
                terms.xor(operands[0], sign)
            } else {
                terms.and(operands[0], magnitude)
            };
        }
        // Solvers are slow at floats, and doubling is exact.
        Op::FMul
            if let Some(position) = operands
                .iter()
                .position(|&factor| terms.as_constant(factor) == Scalar::float(to, 2.0).to_u128()) =>
        {
            operands = vec![operands[1 - position]; 2];
            (FloatOperation::Add, to)
        }
        Op::FAdd => (FloatOperation::Add, to),
        Op::FSub => (FloatOperation::Sub, to),
        Op::FMul => (FloatOperation::Mul, to),
        Op::FDiv => (FloatOperation::Div, to),
        Op::FConv => (FloatOperation::Convert(from), to),
        Op::IntToFloat(sign) => (FloatOperation::FromInteger(sign), to),
        Op::Cmp(relation) => (FloatOperation::Compare(relation), from),
        _ => return terms.apply(&format!("{op:?} {from} {to}"), sort, &operands),
    };
    terms.make(Kind::Float(operation, mode), sort, &operands)
}

/// The bits of an operation on constants, by the same software floats that the interpreter uses.
fn fold_float(terms: &Terms, op: &Op, [from, to]: [Mode; 2], operands: &[Term]) -> Option<u128> {
    let scalars: Vec<Scalar> = operands
        .iter()
        .map(|&operand| Some(Scalar::from_u128(from, terms.as_constant(operand)?)))
        .collect::<Option<_>>()?;
    firth_irgraph::evaluate(op, to, &scalars.iter().collect::<Vec<_>>())?.to_u128()
}

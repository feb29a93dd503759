//! An address as a linear form in the numbers of the iterations of the loops around it.
//!
//! Sums and products wrap, so a form equals an address only modulo the size of the address space. Beneath an extension
//! that is not enough: `SExt(i + 1)` is `SExt(i) + 1` only if the sum does not overflow. There each step needs the
//! [value ranges](crate::ValueRanges) to show that it is exact. Whatever cannot be taken apart is a *symbol*.

use firth_irgraph::{Declarations, Graph, Mode, Node, Op, Sign};

use super::Dependences;
use crate::{BlockId, Footprint, LoopId, Range};

/// How deep an expression is expanded.
const MAX_DEPTH: u32 = 16;
/// The most nodes that are expanded for one address.
const MAX_NODES: u32 = 256;
/// Greater factors are not followed, so that the solver's sums fit in an `i128`.
const MAX_FACTOR: i128 = 1 << 40;

/// How a node's bits are read as a number: with a sign or without, or else modulo a power of two.
type Reading = Option<Sign>;

/// `constant + strides[0] * iteration[0] + ... + factor * symbol + ...`
#[derive(Clone, Debug)]
pub(super) struct Form {
    pub(super) constant: i128,
    /// One for each loop around the access, from the outside in.
    pub(super) strides: Vec<i128>,
    /// Sorted, and without zero factors.
    pub(super) symbols: Vec<Symbol>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Symbol {
    node: Node,
    reading: Reading,
    factor: i128,
}

impl Form {
    /// `self + factor * other`, unless its numbers are too great.
    fn plus(mut self, factor: i128, other: &Self) -> Option<Self> {
        let add = |sum: i128, part: i128| sum.checked_add(part.checked_mul(factor)?);
        let is_small = |factor: &i128| factor.abs() <= MAX_FACTOR;
        self.constant =
            add(self.constant, other.constant).filter(|sum| sum.unsigned_abs() <= u64::MAX.into())?;
        for (stride, &part) in self.strides.iter_mut().zip(&other.strides) {
            *stride = add(*stride, part).filter(is_small)?;
        }
        let key = |symbol: &Symbol| (symbol.node, symbol.reading.map(|sign| sign == Sign::Signed));
        for part in &other.symbols {
            let position = self.symbols.binary_search_by_key(&key(part), key).unwrap_or_else(|position| {
                self.symbols.insert(position, Symbol { factor: 0, ..*part });
                position
            });
            let symbol = &mut self.symbols[position];
            symbol.factor = add(symbol.factor, part.factor).filter(is_small)?;
        }
        self.symbols.retain(|symbol| symbol.factor != 0);
        Some(self)
    }
}

/// The bytes of a plain load or store.
#[derive(Clone, Debug)]
pub(super) struct Subscript {
    /// An address in the same object.
    pub(super) base: Node,
    pub(super) has_invariant_base: bool,
    /// The address, if all its symbols are invariant in the outermost loop.
    pub(super) form: Option<Form>,
    pub(super) size: u64,
    /// Whether each of the loops runs the access in every iteration that it completes.
    pub(super) always_runs: bool,
}

impl Subscript {
    pub(super) fn of(
        facts: &Dependences,
        declarations: &Declarations,
        graph: &Graph,
        access: Node,
        loops: &[LoopId],
    ) -> Option<Self> {
        let is_plain = matches!(graph.op(access), Op::Load(how) | Op::Store(how) if how.is_plain());
        if !is_plain || graph.has_exception_edge(access) {
            return None;
        }
        let size = Footprint::of(declarations, graph, access)?.size?;
        let block = facts.cfg.id(graph.block_of(access))?;
        let [_memory, address] = graph.operands(access);
        let mut expander = Expander { facts, declarations, graph, loops, block, budget: MAX_NODES };
        let form = expander.form(address, None, MAX_DEPTH);

        let mut nodes = form.symbols.iter().map(|symbol| symbol.node);
        let displaced = nodes.find(|&node| graph.mode(node) == Mode::Ptr).unwrap_or(address);
        let base = Footprint::new(graph, displaced, None).root.unwrap_or(displaced);
        let outermost = facts.inductions.of(loops[0]);
        let is_invariant = |node| outermost.is_some_and(|evolution| evolution.is_invariant(graph, node));
        let is_linear = form.symbols.iter().all(|symbol| is_invariant(symbol.node));
        let dominates_latches = |&id: &LoopId| {
            facts.loops.is_reducible(id)
                && expander.latches(id).all(|latch| facts.dominators.dominates(block, latch))
        };
        Some(Self {
            base,
            has_invariant_base: is_invariant(base),
            form: is_linear.then_some(form),
            size,
            always_runs: loops.iter().all(dominates_latches),
        })
    }
}

/// The work on one address.
struct Expander<'a> {
    facts: &'a Dependences,
    declarations: &'a Declarations,
    graph: &'a Graph,
    loops: &'a [LoopId],
    /// That of the access.
    block: BlockId,
    budget: u32,
}

impl Expander<'_> {
    fn constant(&self, constant: i128) -> Form {
        Form { constant, strides: vec![0; self.loops.len()], symbols: Vec::new() }
    }

    fn form(&mut self, node: Node, reading: Reading, depth: u32) -> Form {
        self.budget = self.budget.saturating_sub(1);
        let expanded =
            if depth > 0 && self.budget > 0 { self.expand(node, reading, depth - 1) } else { None };
        expanded.unwrap_or_else(|| Form {
            symbols: vec![Symbol { node, reading, factor: 1 }],
            ..self.constant(0)
        })
    }

    fn expand(&mut self, node: Node, reading: Reading, depth: u32) -> Option<Form> {
        let graph = self.graph;
        match (graph.op(node), graph.inputs(node)) {
            (Op::Const(_), _) if graph.mode(node) != Mode::Ptr => {
                Some(self.constant(self.number(node, reading)?))
            }
            (Op::Add | Op::Offset, &[left, right]) => {
                self.combine(node, &[(1, left), (1, right)], reading, depth)
            }
            (Op::Sub, &[left, right]) => self.combine(node, &[(1, left), (-1, right)], reading, depth),
            (Op::Neg, &[operand]) => self.combine(node, &[(-1, operand)], reading, depth),
            (Op::Mul, &[left, right]) => {
                self.combine(node, &[(self.number(right, reading)?, left)], reading, depth)
            }
            (Op::Shl, &[value, amount]) => {
                let bits = graph.mode(node).bits()?.min(64);
                let amount = graph.as_i64(amount).filter(|amount| (0..bits.into()).contains(amount))?;
                self.combine(node, &[(1 << amount, value)], reading, depth)
            }
            (&Op::SelElement(element), &[base, index]) => {
                let size = self.declarations.types().layout(element)?.size;
                self.combine(node, &[(1, base), (size.into(), index)], reading, depth)
            }
            (Op::ZExt, &[operand]) => Some(self.form(operand, Some(Sign::Unsigned), depth)),
            (Op::SExt, &[operand]) if reading != Some(Sign::Unsigned) => {
                Some(self.form(operand, Some(Sign::Signed), depth))
            }
            (Op::Phi, _) => self.induction_variable(node, reading, depth),
            _ => None,
        }
    }

    /// The number that a constant is.
    fn number(&self, node: Node, reading: Reading) -> Option<i128> {
        let constant = self.graph.as_const(node)?;
        match reading {
            Some(Sign::Unsigned) => constant.to_u64().map(i128::from),
            _ => constant.to_i64().map(i128::from),
        }
    }

    /// The form of a node that is a sum of multiples of its operands.
    fn combine(&mut self, node: Node, parts: &[(i128, Node)], reading: Reading, depth: u32) -> Option<Form> {
        if let Some(sign) = reading
            && !self.is_exact(node, parts, sign, self.block, 0)?
        {
            return None;
        }
        let mut sum = self.constant(0);
        for &(factor, operand) in parts {
            sum = sum.plus(factor, &self.form(operand, reading, depth))?;
        }
        Some(sum)
    }

    /// Whether a sum of multiples and a constant fits the node's mode, whichever values it takes in the block.
    fn is_exact(
        &self,
        node: Node,
        parts: &[(i128, Node)],
        sign: Sign,
        block: BlockId,
        constant: i128,
    ) -> Option<bool> {
        if !matches!(self.graph.mode(node), Mode::Int(..=64)) {
            return None;
        }
        let (mut least, mut greatest) = (constant, constant);
        for &(factor, operand) in parts {
            let [low, high] = bounds(self.facts.ranges.at(self.graph, operand, block), sign);
            let (low, high) = (low.checked_mul(factor)?, high.checked_mul(factor)?);
            least = least.checked_add(low.min(high))?;
            greatest = greatest.checked_add(low.max(high))?;
        }
        let [lowest, highest] = bounds(Range::full(self.graph.mode(node)), sign);
        Some(lowest <= least && greatest <= highest)
    }

    /// `start + step * iteration`, for a variable with a constant step of one of the loops around the access.
    fn induction_variable(&mut self, phi: Node, reading: Reading, depth: u32) -> Option<Form> {
        let id = self.facts.loops.headed_by(self.facts.cfg.id(self.graph.block_of(phi))?)?;
        let level = self.loops.iter().position(|&around| around == id)?;
        let evolution = self.facts.inductions.of(id)?;
        let variable = evolution.variables().iter().find(|variable| variable.phi == phi)?;
        let step = i128::from(variable.value.step.as_const()?);
        let start = self.graph.input(phi, evolution.entry());
        if let Some(sign) = reading {
            let is_exact =
                |part, block, addend| self.is_exact(phi, &[(1, part)], sign, block, addend) == Some(true);
            let travel = self.facts.last_iteration(id).and_then(|last| step.checked_mul(last.into()));
            let ends_in_range = travel.is_some_and(|travel| is_exact(start, self.block, travel));
            if !ends_in_range && !self.latches(id).all(|latch| is_exact(phi, latch, step)) {
                return None;
            }
        }
        let mut iteration = self.constant(0);
        iteration.strides[level] = 1;
        self.form(start, reading, depth).plus(step, &iteration)
    }

    /// The blocks that lead back to a loop's header.
    fn latches(&self, id: LoopId) -> impl Iterator<Item = BlockId> {
        let Dependences { cfg, loops, .. } = self.facts;
        cfg.predecessors(loops.header(id)).iter().copied().filter(move |&source| loops.contains(id, source))
    }
}

fn bounds(range: Range, sign: Sign) -> [i128; 2] {
    match sign {
        Sign::Signed => <[i64; 2]>::from(range.signed_bounds()).map(i128::from),
        Sign::Unsigned => <[u64; 2]>::from(range.unsigned_bounds()).map(i128::from),
    }
}

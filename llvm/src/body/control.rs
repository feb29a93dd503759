//! The instructions that end a block, but for those of exceptions.

use std::sync::Arc;

use firth_irgraph::{Builder, Mode, Node, Op, Probability, Scalar, SwitchTable, Variable};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Body;
use crate::syntax::{CommonWord, Kind, Result, error};

/// The value that `llvm.expect` says a local has, and how often.
#[derive(Clone)]
pub(super) struct Expectation {
    pub(super) value: Scalar,
    pub(super) probability: f64,
}

/// The block that all of a function's `indirectbr`s jump to, since a graph has only one `IJmp`.
pub(super) struct Dispatch {
    block: Node,
    address: Variable,
}

impl Dispatch {
    pub(super) fn new(b: &mut Builder) -> Self {
        Self { block: b.new_block(), address: b.variable(Mode::Ptr) }
    }
}

impl Body<'_> {
    /// The index of the block that is named next.
    pub(super) fn block_name(&mut self) -> Result<usize> {
        let position = self.p.position;
        let name = self.p.expect(Kind::Local)?;
        self.plan.block_at(position).ok_or_else(|| self.p.blame(name, "is not a block of this function"))
    }

    pub(super) fn label(&mut self) -> Result<usize> {
        if self.plan.blocks[self.current].ends_indirectly {
            return Err(error(self.p.peek(), "the block has an `indirectbr` as well as this jump"));
        }
        if !self.p.eat_common(CommonWord::Label) {
            return Err(self.p.expected("`label`"));
        }
        self.block_name()
    }

    fn label_after_comma(&mut self) -> Result<usize> {
        self.p.comma()?;
        self.label()
    }

    /// Where an edge from the current block to this one leads. Unreachable code joins nothing.
    pub(super) fn destination(&mut self, block: usize) -> Node {
        if self.is_reachable() { self.blocks[block] } else { self.b.new_block() }
    }

    /// What is expected of the local that is named next.
    pub(super) fn next_expectation(&self) -> Option<Expectation> {
        self.expectations.get(&self.next_local()?).cloned()
    }

    pub(super) fn branch(&mut self) -> Result<()> {
        if self.p.word() == "label" {
            let target = self.label()?;
            self.notes()?;
            let target = self.destination(target);
            self.b.jump(target);
            return Ok(());
        }
        let (ty, mode) = self.type_that("i1", |mode| mode == Mode::I1)?;
        let expectation = self.next_expectation();
        let condition = self.operand(ty, mode)?;
        let if_true = self.label_after_comma()?;
        let if_false = self.label_after_comma()?;
        let probability = match (self.notes()?.weights.as_deref(), expectation) {
            (Some(&[taken, other]), _) if taken != 0 || other != 0 => {
                Some(Probability::new(f64::from(taken) / (f64::from(taken) + f64::from(other))))
            }
            (_, Some(Expectation { value, probability })) => {
                Some(Probability::new(if value.is_zero() { 1.0 - probability } else { probability }))
            }
            _ => None,
        };
        let [if_true, if_false] = [if_true, if_false].map(|block| self.destination(block));
        self.b.weighted_branch(condition, probability, if_true, if_false);
        Ok(())
    }

    pub(super) fn switch(&mut self) -> Result<()> {
        let (ty, mode) = self.type_that("an integer", Mode::is_int)?;
        let expectation = self.next_expectation();
        let selector = self.operand(ty, mode)?;
        self.p.comma()?;
        let mut targets = vec![self.label()?];
        let mut numbers = FxHashMap::from_iter([(targets[0], 0)]);
        let (mut table, mut seen) = (SwitchTable::default(), FxHashSet::default());
        self.p.expect(Kind::OpenBracket)?;
        while !self.p.eat(Kind::CloseBracket) {
            self.type_that("the type of the switch", |case| case == mode)?;
            let start = self.p.peek();
            let value = self.p.scalar(mode).ok_or_else(|| self.p.expected("an integer"))?;
            if !seen.insert(value.clone()) {
                return Err(error(start, "the switch has two cases for this value"));
            }
            let block = self.label_after_comma()?;
            let number = numbers.entry(block).or_insert_with(|| {
                targets.push(block);
                targets.len() as u32 - 1
            });
            table.cases.push((value, *number));
        }
        table.weights = switch_weights(&table, targets.len(), self.notes()?.weights, expectation);
        let targets: Vec<Node> = targets.into_iter().map(|block| self.destination(block)).collect();
        self.b.branch_to_targets(Op::Switch(Arc::new(table)), selector, (0..).zip(targets));
        Ok(())
    }

    pub(super) fn indirect_branch(&mut self) -> Result<()> {
        let address = self.operand_in(Mode::Ptr)?;
        self.p.comma()?;
        self.p.expect(Kind::OpenBracket)?;
        self.p.list(Kind::CloseBracket, |p| p.expect_word("label").and_then(|()| p.expect(Kind::Local)))?;
        self.notes()?;
        match self.dispatch {
            _ if !self.is_reachable() => self.b.unreachable(),
            Some(Dispatch { block, address: variable }) => {
                self.b.set_value(variable, address);
                self.b.jump(block);
            }
            None => self.jump_indirectly(address, &[self.current]),
        }
        Ok(())
    }

    pub(super) fn end_dispatch(&mut self) {
        let Some(Dispatch { block, address }) = self.dispatch else { return };
        self.b.mature(block);
        self.b.switch_to(block);
        let mut jumpers = self.plan.order.clone();
        jumpers.retain(|&block| self.plan.blocks[block].ends_indirectly);
        let address = self.b.get_value(address);
        self.jump_indirectly(address, &jumpers);
    }

    /// Ends the block with an `IJmp` to every block that one of these may jump to.
    fn jump_indirectly(&mut self, address: Node, jumpers: &[usize]) {
        let successors = jumpers.iter().flat_map(|&block| self.plan.successors(block));
        let target = |block: usize| Some((self.plan.blocks[block].label?, self.blocks[block]));
        let mut targets: Vec<(u32, Node)> = successors.filter_map(target).collect();
        targets.sort_unstable_by_key(|&(label, _)| label);
        targets.dedup();
        if targets.is_empty() {
            self.b.unreachable();
        } else {
            self.b.branch_to_targets(Op::IJmp, address, targets);
        }
    }

    pub(super) fn ret(&mut self) -> Result<()> {
        let declared = self.p.scope.program.signature(self.b.function()).result;
        let result = match declared.and_then(|result| self.p.types().mode(result.ty)) {
            Some(mode) => Some(self.operand_in(mode)?),
            None => self.p.expect_word("void").map(|()| None)?,
        };
        self.notes()?;
        self.b.ret(result);
        Ok(())
    }
}

/// The weight of each target, from those of the default and each case, or else from an expected value.
fn switch_weights(
    table: &SwitchTable,
    targets: usize,
    listed: Option<Vec<u32>>,
    expectation: Option<Expectation>,
) -> Vec<u32> {
    /// What the weights from an expected value add up to. It is large for precision, and fits a weight.
    const TOTAL: f64 = 1e9;
    match (listed, expectation) {
        (Some(listed), _) if listed.len() == table.cases.len() + 1 => {
            let mut weights = vec![0u32; targets];
            for (target, weight) in [0].into_iter().chain(table.cases.iter().map(|case| case.1)).zip(listed) {
                weights[target as usize] = weights[target as usize].saturating_add(weight);
            }
            weights
        }
        (_, Some(Expectation { value, probability })) => {
            let mut weights =
                vec![((1.0 - probability) * TOTAL / (targets - 1).max(1) as f64) as u32; targets];
            weights[table.target(&value) as usize] = (probability * TOTAL) as u32;
            weights
        }
        _ => Vec::new(),
    }
}

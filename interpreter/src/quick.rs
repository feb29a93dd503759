//! The inner loop, which runs steps until one needs more than cells and memory.

use super::cell::Cell;
use super::code::Code;
use super::memory::Memory;
use super::steps::Action;

/// What the inner loop works on.
pub(super) struct Quick<'a> {
    pub(super) cells: &'a mut [Cell],
    pub(super) memory: &'a mut Memory,
    /// How often each edge of the function has been taken.
    pub(super) edge_counts: &'a mut [u64],
    pub(super) steps_left: &'a mut u64,
    /// The inputs of `Phi`s, which are all read before any `Phi` is written.
    pub(super) in_transit: &'a mut Vec<Cell>,
}

impl Quick<'_> {
    /// Takes an edge and returns the step that it leads to, unless that would pass the limit on steps.
    #[inline]
    pub(super) fn take(&mut self, code: &Code, number: u32) -> Option<usize> {
        let edge = &code.edges[number as usize];
        *self.steps_left = self.steps_left.checked_sub(edge.cost.into())?;
        self.edge_counts[number as usize] += 1;
        match code.copies[edge.copies.start as usize..edge.copies.end as usize] {
            [] => {}
            [(to, from)] => self.cells[to as usize] = self.cells[from as usize],
            ref copies => {
                self.in_transit.clear();
                self.in_transit.extend(copies.iter().map(|&(_, from)| self.cells[from as usize]));
                for (&(to, _), &cell) in copies.iter().zip(&*self.in_transit) {
                    self.cells[to as usize] = cell;
                }
            }
        }
        Some(edge.first_step as usize)
    }

    /// Runs from a step on, and returns the first that it cannot do.
    pub(super) fn run(&mut self, code: &Code, mut position: usize) -> usize {
        while let Some(next) = self.step(code, position) {
            position = next;
        }
        position
    }

    #[inline(always)]
    fn step(&mut self, code: &Code, position: usize) -> Option<usize> {
        let step = &code.steps[position];
        let width = u32::from(step.width);
        let operand = |index: usize| self.cells[step.operands[index] as usize];
        let address = |low_bits: u8| operand(0).get().filter(|address| address & u64::from(low_bits) == 0);
        let result = match step.action {
            Action::Add => operand(0).carrying(operand(1), width, u64::wrapping_add),
            Action::Sub => operand(0).carrying(operand(1), width, u64::wrapping_sub),
            Action::Mul => operand(0).multiply(operand(1), width),
            Action::And => operand(0).and(operand(1)),
            Action::Or => operand(0).or(operand(1)),
            Action::Xor => operand(0).xor(operand(1)),
            Action::Shl => operand(0).shift(operand(1), width, |bits, amount| bits << amount),
            Action::LShr => operand(0).shift(operand(1), width, |bits, amount| bits >> amount),
            Action::AShr => operand(0)
                .sign_extend(width)
                .shift(operand(1), width, |bits, amount| (bits as i64 >> amount) as u64),
            Action::Compare(relation) => operand(0).compare(operand(1), relation, width),
            Action::Mux => operand(0).choose(operand(1), operand(2)),
            Action::Resize => operand(0).truncate(width),
            Action::SignExtend(from) => operand(0).sign_extend(from.into()).truncate(width),
            Action::Load(low_bits) => {
                self.memory.load_cell(address(low_bits)?, width.div_ceil(8))?.truncate(width)
            }
            Action::Store(low_bits) => {
                let is_stored = self.memory.store_cell(address(low_bits)?, width.div_ceil(8), operand(1));
                return is_stored.then_some(position + 1);
            }
            Action::Jump => return self.take(code, step.operands[0]),
            Action::Branch => {
                let [_, if_true, if_false] = step.operands;
                let holds = operand(0).get()? != 0;
                return self.take(code, if holds { if_true } else { if_false });
            }
            Action::General | Action::Observe => return None,
        };
        self.cells[step.result as usize] = result;
        Some(position + 1)
    }
}

//! `phi` instructions. Their values are read once all the edges into the block exist, each as if it stood at
//! the end of the block that the edge leaves.

use firth_irgraph::{Mode, Node, Op, Type};
use rustc_hash::FxHashMap;

use super::Body;
use crate::syntax::{Kind, Result, Token, error};

#[derive(Default)]
pub(super) struct Phis {
    /// No other instruction of the current block has been read.
    pub(super) are_allowed: bool,
    /// All the edges into the current block exist.
    pub(super) is_complete: bool,
    waiting: Vec<(Node, Phi)>,
    /// For each block that the `phi` at hand lists, its entry.
    entries: FxHashMap<usize, Entry>,
}

#[derive(Clone, Copy)]
struct Phi {
    operator: Token,
    ty: Type,
    mode: Mode,
    block: usize,
    /// The position of its first entry.
    entries: usize,
}

struct Entry {
    /// The position of the value.
    value: usize,
    label: Token,
    is_used: bool,
}

impl Body<'_> {
    pub(super) fn phi(&mut self, operator: Token) -> Result<Node> {
        if !self.phis.are_allowed {
            return Err(error(operator, "a `phi` must be at the start of a block that can be jumped to"));
        }
        self.p.flags();
        let (ty, mode) = self.p.value_type()?;
        let phi = Phi { operator, ty, mode, block: self.current, entries: self.p.position };
        self.phi_entries()?;
        self.notes()?;
        let (block, end) = (self.b.current_block(), self.p.position);
        if !self.is_reachable() {
            return Ok(self.b.unknown(mode));
        }
        if !self.phis.is_complete {
            let node = self.b.pinned(block, Op::Phi, mode, &[]);
            self.phis.waiting.push((node, phi));
            return Ok(node);
        }
        let inputs = self.phi_inputs(phi)?;
        self.b.switch_to(block);
        self.p.position = end;
        Ok(match inputs[..] {
            [first, ..] if inputs.iter().all(|&input| input == first) => first,
            _ => self.b.pinned(block, Op::Phi, mode, &inputs),
        })
    }

    pub(super) fn complete_phis(&mut self) -> Result<()> {
        for (node, phi) in std::mem::take(&mut self.phis.waiting) {
            self.p.position = phi.entries;
            self.phi_entries()?;
            let inputs = self.phi_inputs(phi)?;
            self.b.set_inputs(node, &inputs);
        }
        Ok(())
    }

    fn phi_entries(&mut self) -> Result<()> {
        // Clearing takes as long as the table is large, so one huge `phi` must not leave it so.
        self.phis.entries.clear();
        self.phis.entries.shrink_to(16);
        while self.p.eat(Kind::OpenBracket) {
            let value = self.p.position;
            self.p.skip_operand();
            self.p.comma()?;
            let label = self.p.peek();
            let block = self.block_name()?;
            self.p.expect(Kind::CloseBracket)?;
            self.phis.entries.insert(block, Entry { value, label, is_used: false });
            if !self.p.eat_operand_comma() {
                break;
            }
        }
        Ok(())
    }

    /// The value for each edge into the block, from the entries that were read last.
    fn phi_inputs(&mut self, phi: Phi) -> Result<Vec<Node>> {
        let mut inputs: Vec<Node> = self.b.predecessors(self.blocks[phi.block]).collect();
        for input in &mut inputs {
            *input = self.phi_input(phi, *input)?;
        }
        let is_stray = |&(&block, entry): &(&usize, &Entry)| {
            let block = &self.plan.blocks[block];
            !entry.is_used && block.is_reachable && !block.ends_indirectly
        };
        match self.phis.entries.iter().filter(is_stray).min_by_key(|(_, entry)| entry.value) {
            Some((_, entry)) => Err(self.p.blame(entry.label, "does not jump to this block")),
            None => Ok(inputs),
        }
    }

    fn phi_input(&mut self, phi: Phi, source: Node) -> Result<Node> {
        if self.origins[source].is_some() {
            let missing =
                || error(phi.operator, "the `phi` lacks a value for one of its block's predecessors");
            return self.value_from(phi, source)?.ok_or_else(missing);
        }
        // The edge leaves the dispatch block, so the value depends on how that was entered.
        let mut inputs = Vec::new();
        for jumper in self.b.predecessors(source).collect::<Vec<_>>() {
            inputs.push(self.value_from(phi, jumper)?.unwrap_or_else(|| self.b.unknown(phi.mode)));
        }
        Ok(self.b.pinned(source, Op::Phi, phi.mode, &inputs))
    }

    fn value_from(&mut self, phi: Phi, source: Node) -> Result<Option<Node>> {
        let origin = self.origins[source].and_then(|block| self.phis.entries.get_mut(&(block as usize)));
        let Some(entry) = origin else { return Ok(None) };
        entry.is_used = true;
        self.p.position = entry.value;
        self.b.switch_to(source);
        let value = self.operand(phi.ty, phi.mode)?;
        self.p.comma()?;
        Ok(Some(value))
    }
}

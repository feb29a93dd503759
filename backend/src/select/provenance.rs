//! Which node each virtual register stands for, so that a listing can say whose value a spill or a copy moves.

use firth_irgraph::Node;

use super::{Patterns, Selector};
use crate::code::{Origin, Reg};
use crate::listing::Provenance;

impl<I: Patterns> Selector<'_, I> {
    /// Notes that a register holds this node, which is a constant or a fixed address.
    pub(crate) fn credit_constant(&mut self, reg: Reg<I>, node: Node) {
        if self.names_nodes {
            let number = self.graph.number(node);
            if let Some(origin) = self.origin_of_recipe(reg) {
                origin.node = Some(number);
            }
        }
    }

    /// Notes that a register holds the same constant as another.
    pub(crate) fn credit_like(&mut self, reg: Reg<I>, original: Reg<I>) {
        if self.names_nodes {
            let node = self.origin_of_recipe(original).and_then(|origin| origin.node);
            if let Some(origin) = self.origin_of_recipe(reg) {
                origin.node = node;
            }
        }
    }

    fn origin_of_recipe(&mut self, reg: Reg<I>) -> Option<&mut Origin> {
        let recipe = self.out.values[reg.value().index()].recipe?;
        Some(&mut self.out.codes[recipe.code as usize].1)
    }

    /// To be called when all blocks have been selected.
    pub(super) fn provenance(&self) -> Provenance {
        let node_of_code = |code: u32| self.out.codes[code as usize].1.node;
        let mut values: Vec<Option<u32>> =
            self.out.values.iter().map(|info| node_of_code(info.recipe?.code)).collect();
        for instruction in &self.out.blocks.instructions.items {
            let operands = &self.out.operands[instruction.operand_range()];
            for result in operands.iter().filter(|operand| !operand.is_use()) {
                values[result.value.index()] = node_of_code(instruction.code);
            }
        }
        for node in self.graph.nodes() {
            let Some(first) = self.registers[node] else { continue };
            let first = first.value().index();
            let count = self.part_count(self.graph.mode(node));
            values[first..first + count].fill(Some(self.graph.number(node)));
        }
        let blocks = self.flow.blocks().map(|block| self.graph.number(self.flow.cfg.node(block))).collect();
        Provenance { values, blocks }
    }
}

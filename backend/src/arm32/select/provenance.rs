//! Which node each virtual register stands for, so that a listing can say whose value a spill or a copy moves.

use firth_irgraph::Node;

use super::Selector;
use crate::arm32::code::value_of;
use crate::arm32::emit::Origin;
use crate::arm32::inst::Reg;
use crate::listing::Provenance;

impl Selector<'_> {
    /// Notes that a register holds this node, which is a constant or a fixed address.
    pub(super) fn credit_constant(&mut self, reg: Reg, node: Node) {
        if self.names_nodes {
            let number = self.graph.number(node);
            if let Some(origin) = self.origin_of_recipe(reg) {
                origin.node = Some(number);
            }
        }
    }

    /// Notes that a register holds the same constant as another.
    pub(super) fn credit_like(&mut self, reg: Reg, original: Reg) {
        if self.names_nodes {
            let node = self.origin_of_recipe(original).and_then(|origin| origin.node);
            if let Some(origin) = self.origin_of_recipe(reg) {
                origin.node = node;
            }
        }
    }

    fn origin_of_recipe(&mut self, reg: Reg) -> Option<&mut Origin> {
        let recipe = self.out.values[value_of(reg).index()].recipe?;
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
            let first = value_of(first).index();
            let count = self.part_count(self.graph.mode(node));
            values[first..first + count].fill(Some(self.graph.number(node)));
        }
        let blocks = self.flow.blocks().map(|block| self.graph.number(self.flow.cfg.node(block))).collect();
        Provenance { values, blocks }
    }
}

//! Users' operations. Those that `lower-operations` leaves are one instruction each, on registers.

use firth_irgraph::{CustomOp, Node};
use firth_transform::PassError;

use super::Selector;
use crate::arm32::inst::{Custom, Kind, Reg};

impl Selector<'_> {
    pub(super) fn select_custom(&mut self, node: Node, operation: &CustomOp) -> Result<(), PassError> {
        let graph = self.graph;
        let position = self.operation_position(node, operation, Custom::check)?;
        let rd = self.destination(node);
        let operands: Vec<Reg> = graph.inputs(node).iter().map(|&input| self.reg(input)).collect();
        self.emit(Kind::Custom(Custom::new(position, rd, &operands)));
        Ok(())
    }
}

//! The step that each node becomes.
//!
//! The common operations on at most 64 bits have steps of their own. Any other node, and any of those that meets
//! a fault, is executed by looking at the graph.

use firth_analysis::BlockId;
use firth_irgraph::{Access, Mode, Node, Op, Opcode, Output, Relation, Types};

use super::code::Code;
use super::value::width;

#[derive(Clone, Copy, Debug)]
pub(super) enum Action {
    Add,
    Sub,
    Mul,
    And,
    Or,
    Xor,
    Shl,
    LShr,
    AShr,
    /// At the width of the operands.
    Compare(Relation),
    Mux,
    /// Copies, truncates or extends with zeros.
    Resize,
    /// From this width.
    SignExtend(u8),
    /// With this mask of the address bits that must be zero.
    Load(u8),
    Store(u8),
    /// Its operand is an edge.
    Jump,
    /// Its operands are the condition and two edges.
    Branch,
    General,
    /// Shows the node's value to the observer.
    Observe,
}

/// Operands and results are positions in the frame.
#[derive(Clone, Copy, Debug)]
pub(super) struct Step {
    pub(super) action: Action,
    pub(super) width: u8,
    pub(super) result: u32,
    pub(super) operands: [u32; 3],
}

impl Step {
    fn without_result(action: Action, operands: [u32; 3]) -> Self {
        Self { action, width: 0, result: 0, operands }
    }
}

/// Whether an operation does nothing where it stands. If it has a value, that is there when the frame begins.
fn needs_no_step(op: &Op) -> bool {
    matches!(op, Op::Const(_) | Op::SymConst(_) | Op::Unknown | Op::Slot(_) | Op::Start)
        || matches!(op, Op::End | Op::NoMem | Op::Sync | Op::Prefetch | Op::Fence(_))
}

/// The width of a scalar that fits in one cell.
fn cell_width(types: &Types, mode: Mode) -> Option<u8> {
    let width = width(types, mode);
    (mode.is_scalar() && width <= 64).then_some(width as u8)
}

impl Code<'_> {
    fn push(&mut self, node: Node, step: Step) {
        self.steps.push(step);
        self.nodes.push(node);
    }

    pub(super) fn translate_block(
        &mut self,
        types: &Types,
        block: BlockId,
        order: &[Node],
        is_observed: bool,
    ) {
        if is_observed {
            self.observe(self.born_on_entry(self.cfg.node(block)));
        }
        for (position, &node) in order.iter().enumerate() {
            if !needs_no_step(self.graph.op(node)) {
                let general = Step::without_result(Action::General, [0; 3]);
                self.push(node, self.quick_step(types, node).unwrap_or(general));
            }
            if is_observed && position + 1 < order.len() {
                self.observe(self.graph.projs(node).map(|(_, proj)| proj).chain([node]).collect());
            }
        }
    }

    /// A block's `Phi`s, and the result of an operation whose `Regular` edge is the only way in.
    fn born_on_entry(&self, block: Node) -> Vec<Node> {
        let graph = &*self.graph;
        let result = match *graph.inputs(block) {
            [edge] if *graph.op(edge) == Op::Proj(Output::Regular) => {
                graph.find_proj(graph.skip_proj(edge), Output::Value(0))
            }
            _ => None,
        };
        graph.phis(block).chain(result).collect()
    }

    fn observe(&mut self, nodes: Vec<Node>) {
        for node in nodes {
            if self.cell_of[node].is_some() {
                self.push(node, Step::without_result(Action::Observe, [0; 3]));
            }
        }
    }

    fn cells(&self, inputs: &[Node]) -> [u32; 3] {
        std::array::from_fn(|index| inputs.get(index).map_or(0, |&input| self.cell(input)))
    }

    fn edge(&self, tuple: Node, output: Output) -> Option<u32> {
        Some(self.edge_of[self.graph.find_proj(tuple, output)?])
    }

    fn quick_step(&self, types: &Types, node: Node) -> Option<Step> {
        match *self.graph.op(node) {
            Op::Jmp => Some(Step::without_result(Action::Jump, [self.edge_of[node]; 3])),
            Op::Cond(_) => {
                let condition = self.cell(self.graph.input(node, 0));
                let operands = [condition, self.edge(node, Output::True)?, self.edge(node, Output::False)?];
                Some(Step::without_result(Action::Branch, operands))
            }
            Op::Load(access) | Op::Store(access) => self.access_step(types, node, access),
            _ => self.arithmetic_step(types, node),
        }
    }

    fn access_step(&self, types: &Types, node: Node, access: Access) -> Option<Step> {
        let graph = &*self.graph;
        // An untagged store makes bytes untyped, so it too must be seen if tags are being checked.
        let concerns_tags = self.checks_tags && (access.tag.is_some() || graph.opcode(node) == Opcode::Store);
        let is_traced = self.ways.contains_key(&graph.input(node, 1));
        if access.volatile || concerns_tags || is_traced || self.edge(node, Output::Regular).is_some() {
            return None;
        }
        let low_bits = u8::try_from(access.align.bytes() - 1).ok()?;
        let action = if graph.opcode(node) == Opcode::Load { Action::Load } else { Action::Store };
        let unwanted = self.frame_size as u32 - 1;
        Some(Step {
            action: action(low_bits),
            width: cell_width(types, access.mode)?,
            result: graph.find_proj(node, Output::Value(0)).map_or(unwanted, |value| self.cell(value)),
            operands: self.cells(&graph.inputs(node)[1..]),
        })
    }

    fn arithmetic_step(&self, types: &Types, node: Node) -> Option<Step> {
        let graph = &*self.graph;
        let operand_mode = || graph.mode(graph.input(node, 0));
        let action = match *graph.op(node) {
            Op::Cmp(relation) if !operand_mode().is_float() => Action::Compare(relation),
            Op::Add | Op::Offset => Action::Add,
            Op::Sub => Action::Sub,
            Op::Mul => Action::Mul,
            Op::And => Action::And,
            Op::Or => Action::Or,
            Op::Xor => Action::Xor,
            Op::Shl => Action::Shl,
            Op::LShr => Action::LShr,
            Op::AShr => Action::AShr,
            Op::Mux => Action::Mux,
            Op::Trunc | Op::ZExt | Op::PtrToInt | Op::IntToPtr | Op::Bitcast => Action::Resize,
            Op::SExt => Action::SignExtend(cell_width(types, operand_mode())?),
            _ => return None,
        };
        let mode = if matches!(action, Action::Compare(_)) { operand_mode() } else { graph.mode(node) };
        let width = cell_width(types, mode)?;
        Some(Step { action, width, result: self.cell(node), operands: self.cells(graph.inputs(node)) })
    }
}

//! The cost model: what a node is likely to cost once it has become machine code.
//!
//! Every pass that trades size against speed asks here, so all of them agree, and none holds a fact about a
//! target. The unit is one simple instruction, such as an integer addition.

use firth_irgraph::{CustomOp, Graph, Mode, Node, Op, Opcode, Scalar, TargetDescription};

/// The kind of register that holds a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum RegisterKind {
    /// For integers and addresses.
    General,
    /// For floats.
    Float,
}

/// The registers that one value takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct RegisterNeed {
    /// Their kind.
    pub kind: RegisterKind,
    /// Their number.
    pub count: u32,
}

/// Estimates for one target, in simple instructions. A pass gets it from [`PassContext::costs`].
///
/// ```
/// use firth_irgraph::{Mode, Target};
/// use firth_transform::CostModel;
///
/// assert_eq!(CostModel::new(Target::Arm32.description()).registers(Mode::I64).count, 2);
/// assert_eq!(CostModel::new(Target::X86_64.description()).registers(Mode::I64).count, 1);
/// ```
///
/// [`PassContext::costs`]: crate::PassContext::costs
#[derive(Clone, Copy, Debug)]
pub struct CostModel {
    target: &'static TargetDescription,
}

impl CostModel {
    /// The model of a target.
    pub fn new(target: &'static TargetDescription) -> Self {
        Self { target }
    }

    /// The target that the estimates are for.
    pub fn target(self) -> &'static TargetDescription {
        self.target
    }

    /// How many instructions a copy of the node adds to a function. Inlining, unrolling and jump threading sum this.
    pub fn size(self, graph: &Graph, node: Node) -> u32 {
        let inputs = graph.inputs(node);
        match graph.op(node) {
            // Constants and the addresses of slots are operands of their users.
            _ if inputs.is_empty() => 0,
            Op::Block | Op::End | Op::Phi | Op::Proj(_) | Op::Return | Op::Unreachable | Op::Sync => 0,
            Op::LifetimeStart | Op::LifetimeEnd | Op::Trunc | Op::ZExt | Op::PtrToInt | Op::IntToPtr => 0,
            Op::Freeze | Op::IsConstant | Op::ObjectSize(_) => 0,
            Op::Offset => {
                let [_base, offset] = graph.operands(node);
                if graph.as_const(offset).is_some() { 0 } else { 1 }
            }
            // Each of these is, or may become, a call: a move for each argument, and the call itself.
            Op::Call(_) | Op::CopyMemory(_) | Op::FillMemory(_) | Op::Div(_) | Op::Mod(_) => {
                inputs.len() as u32
            }
            Op::Custom(operation) if !has_instruction(operation, self.target) => self.meaning_time(operation),
            Op::Switch(table) => self.target.costs.jump_table + table.cases.len() as u32,
            _ => 1,
        }
    }

    /// The [`size`](Self::size) of all a function's nodes.
    pub fn function_size(self, graph: &Graph) -> u32 {
        // Half of all nodes are of these kinds, and their opcodes tell without reading them.
        let is_free = |node| {
            matches!(
                graph.opcode(node),
                Opcode::Proj | Opcode::Block | Opcode::Jmp | Opcode::Const | Opcode::Phi
            )
        };
        graph.nodes().filter(|&node| !is_free(node)).map(|node| self.size(graph, node)).sum()
    }

    /// What it costs to compute a floating node once, given its operands.
    pub fn time(self, graph: &Graph, node: Node) -> u32 {
        if graph.inputs(node).is_empty() { 0 } else { self.operation_time(graph.op(node), graph.mode(node)) }
    }

    /// As [`time`](Self::time), for an operation with operands that is not in a graph yet.
    pub fn operation_time(self, op: &Op, mode: Mode) -> u32 {
        match op {
            Op::Custom(operation) => self.custom_time(operation),
            _ if self.is_free(op) => 0,
            _ if self.is_slow(op) => self.target.costs.slow_float,
            // An operation takes an instruction for each register of its result.
            _ => self.registers(mode).count,
        }
    }

    fn custom_time(self, operation: &CustomOp) -> u32 {
        match operation.cost() {
            Some(cost) => cost,
            None if has_instruction(operation, self.target) => 1,
            None => self.meaning_time(operation),
        }
    }

    /// What the built-in operations cost that stand in for a user's operation.
    fn meaning_time(self, operation: &CustomOp) -> u32 {
        let mut total = 0;
        operation.derive(&vec![(); operation.operands().len()], |op, mode, inputs| {
            if !inputs.is_empty() {
                total += self.operation_time(op, mode);
            }
        });
        total
    }

    /// Whether the operation only renames or regroups registers, and so needs no code.
    pub fn is_free(self, op: &Op) -> bool {
        matches!(
            op,
            Op::Concat | Op::High | Op::Trunc | Op::Compose | Op::Extract(_) | Op::PtrToInt | Op::IntToPtr
        )
    }

    /// Whether a floating operation takes so long that it is cheaper to spill its result than to repeat it.
    pub fn is_slow(self, op: &Op) -> bool {
        match op {
            Op::Custom(operation) => self.custom_time(operation) >= self.target.costs.slow_float,
            _ => matches!(op, Op::FDiv | Op::Math(_) | Op::IntToFloat(_) | Op::FloatToInt(_)),
        }
    }

    /// Whether a floating operation is a multiplication, is on floats, is [slow](Self::is_slow), or is a user's that
    /// costs more than 1. Its result is then worth a register.
    pub fn takes_several_cycles(self, op: &Op) -> bool {
        match op {
            Op::Mul | Op::MulHigh(_) | Op::FAdd | Op::FSub | Op::FMul | Op::FConv => true,
            Op::Custom(operation) => self.custom_time(operation) > 1,
            _ => self.is_slow(op),
        }
    }

    /// Whether the operation can be done by the instruction that uses its result.
    pub fn folds_into_user(self, op: &Op) -> bool {
        *op == Op::Shl && self.target.costs.has_shifted_operands
    }

    /// What it costs to load a spilled value again.
    pub fn reload(self) -> u32 {
        self.target.costs.reload
    }

    /// What a conditional branch costs.
    pub fn branch(self, is_predictable: bool) -> u32 {
        let costs = &self.target.costs;
        if is_predictable { costs.predictable_branch } else { costs.branch }
    }

    /// What a `Mux` of this mode costs: a conditional move for each register.
    pub fn select(self, mode: Mode) -> u32 {
        self.registers(mode).count
    }

    /// Whether one instruction makes the constant.
    pub fn is_cheap_constant(self, constant: &Scalar) -> bool {
        constant.is_zero()
            || constant.to_i64().is_some_and(|value| self.target.immediates.moved.contains(value))
    }

    /// The registers that a value of this mode takes. A vector or an aggregate counts as one.
    pub fn registers(self, mode: Mode) -> RegisterNeed {
        let kind = if mode.is_float() { RegisterKind::Float } else { RegisterKind::General };
        let count = match mode {
            Mode::Int(bits) => bits.div_ceil(self.target.word_bits).into(),
            _ => 1,
        };
        RegisterNeed { kind, count }
    }
}

/// Whether a user's operation is one instruction on the target.
pub(crate) fn has_instruction(operation: &CustomOp, target: &TargetDescription) -> bool {
    operation.instructions().iter().any(|instruction| instruction.target.name() == target.name)
}

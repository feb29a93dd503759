//! Instruction selection, by greedy pattern matching on a lowered and placed graph.
//!
//! Blocks and their nodes are visited last first, so a node's users have their turn before it does. Each user either
//! asks for the node's virtual register, or folds the node into its own instruction. When the node's turn comes, it is
//! selected only if it has an effect or some instruction reads its register:
//!
//! ```text
//! %scaled  = Shl %index, 2            (nothing reads its register)
//! %address = Offset %base, %scaled    (nothing reads its register)
//! %value   = Load %address            v2 = load [v0 + (v1 << 2)]
//! ```
//!
//! So folding is always safe: a folded node that has another user is simply computed for that one too.
//! [`Selector::is_used`] and [`Selector::can_fold`] only decide whether it pays.
//!
//! This module has all that does not depend on the instruction set: the walk, which registers hold a node (`values`), how
//! constants are shared (`constants`), where locals lie (`frame`), and how instructions are collected (`output`). A target
//! adds its [`Patterns`], as further methods of its own kind of [`Selector`].

pub(crate) mod assembly;
mod calls;
mod constants;
mod control;
mod frame;
mod math;
mod output;
mod partners;
mod provenance;
pub(crate) mod shapes;
mod symbols;
mod tail_calls;
mod values;

use firth_analysis::BlockId;
use firth_irgraph::{CustomOp, Declarations, Function, Graph, Node, NodeMap, NodeSet, Sign};
use firth_transform::PassError;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

pub(crate) use self::calls::{Arrival, Returned, result_mode};
use self::constants::Constants;
pub(crate) use self::constants::Rematerialisable;
use self::frame::LocalArea;
pub(crate) use self::frame::OveralignedSlot;
pub(crate) use self::math::math_routine;
use self::output::Output;
pub(crate) use self::output::{Operands, read, read_from, written_to};
pub(crate) use self::partners::Division;
pub(crate) use self::symbols::Reach;
pub(crate) use self::tail_calls::TailCallRules;
pub(crate) use self::values::{Regs, Source};
use crate::code::{Isa, JumpTable, Origin, Reg, Selected};
use crate::machine::{Flow, MachineFunction, RegisterFile};
use crate::node_order::NodeOrder;
use crate::object::Label;
use crate::object::lsda::Handlers;
use crate::target::LoweredFunction;

/// A search among a node's users stops after so many, which keeps selection linear.
pub(crate) const USERS_SEARCHED: usize = 8;

/// A target's part in selection.
pub(crate) trait Patterns: Isa + TailCallRules {
    type Constant: Rematerialisable<Self>;
    /// Whatever else its patterns remember.
    type State: Default;

    const WORD_BITS: u16;
    /// What the stack pointer is a multiple of at each call.
    const STACK_ALIGN: u32;
    /// A word of zeros.
    const ZERO: Self::Constant;

    /// Selects the node that ends a block, whose other nodes these are. It is the first of the block to be selected.
    fn select_terminator(selector: &mut Selector<Self>, node: Node, nodes: &[Node]) -> Result<(), PassError>;

    fn select_node(selector: &mut Selector<Self>, node: Node) -> Result<(), PassError>;

    /// Defines the values that arrive in fixed places at the top of a block: parameters, or what a call has yielded.
    fn receive(selector: &mut Selector<Self>, block: Node);

    /// The register for a part of a node, if that is a constant or a fixed address.
    fn constant_part(selector: &mut Selector<Self>, node: Node, index: usize) -> Option<Reg<Self>>;

    /// Whether the register of a part of an integer already holds what extending the integer would make it.
    fn is_extended(selector: &Selector<Self>, node: Node, part: usize, sign: Sign) -> bool;

    /// How many of the low bits of an integer's first register may be set. Extensions are left out on the strength of this,
    /// so it must hold whichever pattern computes the node.
    fn active_bits(selector: &Selector<Self>, node: Node) -> u16;

    /// The constant that a cheap recipe makes, if making it again is as good as copying it.
    fn cheap_constant(recipe: &Self::Code) -> Option<Self::Constant>;

    /// The instruction that gives a code its latency and its use of the flags.
    fn main_instruction(code: &Self::Code) -> Option<Self::Inst>;

    /// An estimate of the cycles until an instruction's results are ready.
    fn latency(subtarget: &Self::Subtarget, inst: &Self::Inst) -> u8;

    /// Asks the frame for so many bytes of locals, and tells it where among them the stack protector's guard is.
    fn ask_for_locals(needs: &mut Self::FrameNeeds, size: u64, guard: Option<i32>);
}

pub(crate) struct Selector<'a, I: Patterns> {
    pub(crate) declarations: &'a Declarations,
    pub(crate) graph: &'a Graph,
    pub(crate) attributes: &'a Function,
    pub(crate) flow: &'a Flow,
    pub(crate) subtarget: I::Subtarget,
    pub(crate) optimise: bool,
    /// Whether each instruction is to know its node.
    names_nodes: bool,

    /// The block that is being selected.
    pub(crate) block: BlockId,
    /// The nodes that have had their turn.
    visited: NodeSet,
    /// For a node whose instruction also yields a later node's result, that later node. A quotient and its remainder
    /// are such a pair, and so are the halves of a product.
    pub(crate) partners: FxHashMap<Node, Node>,
    pub(crate) state: I::State,

    pub(crate) out: Output<I>,
    /// The first of each node's consecutive virtual registers.
    registers: NodeMap<Option<Reg<I>>>,
    constants: Constants<I>,
    locals: LocalArea,
    /// Holds the address at which to leave a result that is too large for registers.
    pub(crate) result_address: Option<Reg<I>>,
    pub(crate) handlers: Handlers,
    pub(crate) needs: I::FrameNeeds,
    pub(crate) jump_tables: Vec<JumpTable>,
    operations: Vec<CustomOp>,
    symbol_labels: Vec<(u32, Label)>,
    /// Whether the function calls one that returns twice, such as `setjmp`.
    pub(crate) returns_twice: bool,
}

impl<'a, I: Patterns> Selector<'a, I> {
    pub(crate) fn new(function: &'a LoweredFunction, subtarget: I::Subtarget) -> Self {
        let graph = function.graph;
        Self {
            declarations: function.declarations,
            graph,
            attributes: function.attributes,
            flow: &function.flow,
            subtarget,
            optimise: function.optimise,
            names_nodes: function.names_nodes,
            block: BlockId::new(0),
            visited: NodeSet::new(graph),
            partners: FxHashMap::default(),
            state: I::State::default(),
            out: Output::new(graph, function.flow.block_count()),
            registers: NodeMap::new(graph),
            constants: Constants::default(),
            locals: LocalArea::new(function, I::STACK_ALIGN),
            result_address: None,
            handlers: Handlers::default(),
            needs: I::FrameNeeds::default(),
            jump_tables: Vec::new(),
            operations: Vec::new(),
            symbol_labels: Vec::new(),
            returns_twice: false,
        }
    }

    /// Selects all the blocks, last first.
    pub(crate) fn select_blocks(&mut self) -> Result<(), PassError> {
        let mut order = NodeOrder::new(self.graph);
        for block in self.flow.blocks().rev() {
            self.block = block;
            self.select_block(order.of(self.graph, self.flow.cfg.node(block)))?;
        }
        Ok(())
    }

    /// The selected function, which may use these registers.
    pub(crate) fn finish(mut self, registers: RegisterFile) -> Selected<I> {
        I::ask_for_locals(&mut self.needs, self.locals.size, self.locals.guard);
        let provenance = self.names_nodes.then(|| self.provenance());
        let Self { out, subtarget, needs, handlers, jump_tables, operations, symbol_labels, .. } = self;
        let Output { blocks, operands, values, codes, .. } = out;
        let machine = MachineFunction {
            function: self.graph.function(),
            flow: self.flow.clone(),
            registers,
            blocks,
            operands,
            values,
            returns_twice: self.returns_twice,
            optimise: self.optimise,
        };
        Selected {
            machine,
            codes,
            subtarget,
            needs,
            handlers,
            jump_tables,
            operations,
            symbol_labels,
            provenance,
        }
    }

    /// Selects the current block, whose nodes these are, from its end to its start.
    fn select_block(&mut self, nodes: &[Node]) -> Result<(), PassError> {
        let graph = self.graph;
        let block = self.flow.cfg.node(self.block);
        let terminator =
            graph.terminator(block).ok_or_else(|| PassError::new("a block has no terminator"))?;

        self.out.origin = self.origin_of(terminator);
        I::select_terminator(self, terminator, nodes)?;
        self.commit();

        for &node in nodes.iter().rev() {
            let is_new = self.visited.insert(node);
            if is_new && node != graph.start() && self.is_needed(node) {
                self.out.origin = self.origin_of(node);
                I::select_node(self, node)?;
                self.commit();
            }
        }

        if block == graph.start_block() {
            let location = self.declarations.entity(graph.function()).location;
            self.out.origin = Origin { location, ..self.origin_of(graph.start()) };
        }
        I::receive(self, block);
        self.commit();

        let parameters: SmallVec<[Reg<I>; 16]> =
            self.data_phis(block).into_iter().map(|phi| self.destination(phi)).collect();
        self.out.finish_block(self.block, &parameters);
        Ok(())
    }

    fn is_needed(&self, node: Node) -> bool {
        !self.graph.opcode(node).is_floating() || self.is_used(node) || self.partners.contains_key(&node)
    }

    fn origin_of(&self, node: Node) -> Origin {
        Origin {
            location: self.graph.location(node),
            node: self.names_nodes.then(|| self.graph.number(node)),
            ..Origin::default()
        }
    }

    /// The position of a user's operation among those of the function. `check` says why the target cannot take one.
    pub(crate) fn operation_position(
        &mut self,
        node: Node,
        operation: &CustomOp,
        check: fn(&CustomOp) -> Result<(), String>,
    ) -> Result<usize, PassError> {
        if let Some(position) = self.operations.iter().position(|known| known == operation) {
            return Ok(position);
        }
        check(operation).map_err(|cause| {
            let message =
                format!("the operation `{}` cannot be compiled for {}: {cause}", operation.name(), I::NAME);
            PassError::new(message).at(self.graph.location(node))
        })?;
        self.operations.push(operation.clone());
        Ok(self.operations.len() - 1)
    }

    /// The error for a node, or for the aspect of it that `prefix` names.
    pub(crate) fn unsupported(&self, prefix: &str, node: Node) -> PassError {
        let graph = self.graph;
        let message =
            format!("{prefix}{} {} is not supported on {}", graph.opcode(node), graph.number(node), I::NAME);
        PassError::new(message).at(graph.location(node))
    }
}

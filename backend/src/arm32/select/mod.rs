//! Instruction selection, by greedy pattern matching on a lowered and placed graph.
//!
//! Blocks and their nodes are visited last first, so a node's users have their turn before it does. Each user either
//! asks for the node's virtual register, or folds the node into its own instruction. When the node's turn comes, it is
//! selected only if it has an effect or some instruction reads its register:
//!
//! ```text
//! %scaled  = Shl %index, 2            (nothing reads its register)
//! %address = Offset %base, %scaled    (nothing reads its register)
//! %value   = Load %address            ldr v2, [v0, v1, lsl #2]
//! ```
//!
//! So folding is always safe: a folded node that has another user is simply computed for that one too.
//! [`Selector::is_used`] and [`Selector::can_fold`] only decide whether it pays.
//!
//! `values` says which registers hold a node, `constants` how constants are rematerialised, and `output` how
//! instructions are collected. Each other module has the patterns for one family of operations.

mod arithmetic;
mod assembly;
mod atomics;
mod bit_fields;
mod blocks;
mod calls;
mod compare;
mod constants;
mod control;
mod custom;
mod exceptions;
mod extension;
mod floats;
mod frame_pointer;
mod large_results;
mod marshal;
mod memory;
mod output;
mod packing;
mod parameters;
mod products;
mod provenance;
mod stack;
mod symbols;
mod tail_calls;
mod values;
mod wide;

use firth_analysis::BlockId;
use firth_irgraph::{CustomOp, Declarations, Function, Graph, Mode, Node, NodeMap, NodeSet, Op};
use firth_transform::PassError;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

pub(super) use self::blocks::MIN_BLOCK_BYTES;
use self::constants::Constants;
use self::output::Output;
use super::code::{FrameNeeds, Selected};
use super::emit::{Handlers, JumpTable, Origin};
use super::inst::{Kind, Label, Reg};
use super::registers::{STACK_ALIGN, register_file};
use super::subtarget::Subtarget;
use crate::locals::{LocalSlot, Locals};
use crate::machine::{Flow, MachineFunction};
use crate::node_order::NodeOrder;
use crate::target::LoweredFunction;

/// What `udf` carries for a trap, by Linux's convention.
const TRAP_CODE: u16 = 0xfdee;

/// A search among a node's users stops after so many, which keeps selection linear.
const USERS_SEARCHED: usize = 8;

struct Selector<'a> {
    declarations: &'a Declarations,
    graph: &'a Graph,
    attributes: &'a Function,
    flow: &'a Flow,
    subtarget: Subtarget,
    optimise: bool,
    /// Whether each instruction is to know its node.
    names_nodes: bool,

    /// The block that is being selected.
    block: BlockId,
    /// The nodes that have had their turn.
    visited: NodeSet,
    /// For a node whose instruction also yields a later node's result, that later node. A quotient and its remainder
    /// are such a pair, and so are the halves of a product.
    partners: FxHashMap<Node, Node>,
    /// The latest accesses of the block that could be halves of an `ldrd` or `strd`.
    word_accesses: Vec<memory::WordAccess>,

    out: Output,
    /// The first of each node's consecutive virtual registers.
    registers: NodeMap<Option<Reg>>,
    constants: Constants,
    slots: NodeMap<LocalSlot>,
    /// Holds the address at which to leave a result that is too large for registers.
    result_address: Option<Reg>,
    /// Where among the locals each call with such a result gets it.
    result_buffers: FxHashMap<Node, i32>,
    handlers: Handlers,
    needs: FrameNeeds,
    jump_tables: Vec<JumpTable>,
    operations: Vec<CustomOp>,
    symbol_labels: Vec<(u32, Label)>,
    /// Whether the function calls one that returns twice, such as `setjmp`.
    returns_twice: bool,
}

pub(super) fn select(function: LoweredFunction, subtarget: Subtarget) -> Result<Selected, PassError> {
    let graph = function.graph;
    floats::check_formats(function.declarations, graph)?;
    let mut selector = Selector::new(&function, subtarget);
    selector.adopt_locals(Locals::new(&function, STACK_ALIGN.into()));
    let mut order = NodeOrder::new(graph);
    for block in function.flow.blocks().rev() {
        selector.block = block;
        selector.select_block(order.of(graph, function.flow.cfg.node(block)))?;
    }
    let unavailable = selector.settle_frame_pointer()?;
    let provenance = function.names_nodes.then(|| selector.provenance());

    let Selector { out, needs, handlers, jump_tables, operations, symbol_labels, returns_twice, .. } =
        selector;
    let Output { blocks, operands, values, codes, .. } = out;
    let machine = MachineFunction {
        function: graph.function(),
        flow: function.flow,
        registers: register_file(needs.has_calls, unavailable),
        blocks,
        operands,
        values,
        returns_twice,
        optimise: function.optimise,
    };
    Ok(Selected {
        machine,
        codes,
        subtarget,
        needs,
        handlers,
        jump_tables,
        operations,
        symbol_labels,
        provenance,
    })
}

impl<'a> Selector<'a> {
    fn new(function: &'a LoweredFunction, subtarget: Subtarget) -> Self {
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
            word_accesses: Vec::new(),
            out: Output::new(graph, function.flow.block_count()),
            registers: NodeMap::new(graph),
            constants: Constants::default(),
            slots: NodeMap::default(),
            result_address: None,
            result_buffers: FxHashMap::default(),
            handlers: Handlers::default(),
            needs: FrameNeeds::default(),
            jump_tables: Vec::new(),
            operations: Vec::new(),
            symbol_labels: Vec::new(),
            returns_twice: false,
        }
    }

    /// Selects the current block, whose nodes these are, from its end to its start.
    fn select_block(&mut self, nodes: &[Node]) -> Result<(), PassError> {
        let graph = self.graph;
        let block = self.flow.cfg.node(self.block);
        let terminator =
            graph.terminator(block).ok_or_else(|| PassError::new("a block has no terminator"))?;
        self.word_accesses.clear();

        self.out.origin = self.origin_of(terminator);
        self.select_terminator(terminator, nodes)?;
        self.commit();

        for &node in nodes.iter().rev() {
            let is_new = self.visited.insert(node);
            if is_new && node != graph.start() && self.is_needed(node) {
                self.out.origin = self.origin_of(node);
                self.select_node(node)?;
                self.commit();
            }
        }

        if block == graph.start_block() {
            let location = self.declarations.entity(graph.function()).location;
            self.out.origin = Origin { location, ..self.origin_of(graph.start()) };
            self.receive_parameters();
        }
        self.receive_from_invoke(block);
        self.commit();

        let parameters: SmallVec<[Reg; 16]> =
            self.data_phis(block).map(|phi| self.destination(phi)).collect();
        self.out.finish_block(self.block, &parameters);
        Ok(())
    }

    fn is_needed(&self, node: Node) -> bool {
        !self.graph.opcode(node).is_floating() || self.is_used(node) || self.partners.contains_key(&node)
    }

    fn select_node(&mut self, node: Node) -> Result<(), PassError> {
        let graph = self.graph;
        match *graph.op(node) {
            Op::Slot(_) | Op::Sync | Op::LifetimeStart | Op::LifetimeEnd => {}
            Op::Add | Op::Sub | Op::Neg | Op::Mul | Op::Shl | Op::LShr | Op::AShr
                if graph.mode(node) == Mode::I64 =>
            {
                self.select_wide(node)
            }
            Op::Add | Op::Offset | Op::Sub => self.select_sum(node),
            Op::Mul => self.select_mul(node),
            Op::MulHigh(_) => self.select_mul_high(node),
            Op::And | Op::Or | Op::Xor => self.select_bitwise(node),
            Op::Shl | Op::LShr | Op::AShr | Op::Rotr => self.select_shift(node),
            Op::Neg | Op::Not | Op::Clz | Op::Ctz | Op::ByteSwap | Op::BitReverse | Op::Trunc => {
                self.select_unary(node)
            }
            Op::ZExt | Op::SExt => self.select_extension(node),
            Op::Div(sign) | Op::Mod(sign) => self.select_division(node, sign),
            Op::Cmp(relation) => self.select_comparison(node, relation),
            Op::Mux => self.select_mux(node),
            Op::FAdd | Op::FSub | Op::FMul | Op::FDiv => self.select_float_binary(node),
            Op::FNeg | Op::FAbs | Op::FConv => self.select_float_unary(node),
            Op::Math(function) => self.select_math(node, function),
            Op::IntToFloat(sign) => self.select_int_to_float(node, sign),
            Op::FloatToInt(sign) => self.select_float_to_int(node, sign),
            Op::Custom(ref operation) => self.select_custom(node, operation)?,
            Op::Bitcast => self.select_bitcast(node),
            Op::Load(access) | Op::Store(access) if self.breaks_strict_alignment(access) => {
                return Err(self.unsupported("under strict alignment, the unaligned ", node));
            }
            Op::Load(access) => self.select_load(node, access),
            Op::Store(access) => self.select_store(node, access),
            Op::CopyMemory(_) | Op::FillMemory(_) => self.select_bulk_access(node),
            Op::Free => self.select_library_call(node),
            Op::Prefetch => self.select_prefetch(node),
            Op::AtomicUpdate(atomic) => self.select_atomic_update(node, atomic.update, atomic.access),
            Op::CompareExchange(access) => self.select_compare_exchange(node, access),
            Op::Fence(_) => self.emit(Kind::Barrier),
            Op::Asm(ref assembly) => self.select_assembly(node, assembly)?,
            Op::Trap => self.emit(Kind::Undefined { code: TRAP_CODE }),
            Op::DebugTrap => self.emit(Kind::Breakpoint),
            Op::Alloc(storage) => self.select_alloc(node, storage)?,
            Op::StackSave => self.select_stack_save(node),
            Op::StackRestore => self.select_stack_restore(node),
            Op::FrameAddress => self.select_frame_address(node),
            Op::ReturnAddress => self.select_return_address(node),
            Op::VaStart => self.select_va_start(node),
            Op::Call(ref site) => self.select_call(node, site)?,
            _ => return Err(self.unsupported("", node)),
        }
        Ok(())
    }

    fn origin_of(&self, node: Node) -> Origin {
        Origin {
            location: self.graph.location(node),
            node: self.names_nodes.then(|| self.graph.number(node)),
            ..Origin::default()
        }
    }

    /// The error for a node, or for the aspect of it that `prefix` names.
    fn unsupported(&self, prefix: &str, node: Node) -> PassError {
        let graph = self.graph;
        let message =
            format!("{prefix}{} {} is not supported on ARM", graph.opcode(node), graph.number(node));
        PassError::new(message).at(graph.location(node))
    }
}

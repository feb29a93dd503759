//! Instruction selection, by matching on a lowered and placed graph.
//!
//! Blocks and their nodes are visited last first. A node is selected only if it has an effect or a later
//! instruction reads its register, so a node that all its users fold into their operands costs nothing.

mod arithmetic;
mod assembly;
mod atomics;
mod bit_fields;
mod calls;
mod compare;
mod constants;
mod control;
mod exceptions;
mod extension;
mod floats;
mod memory;
mod output;
mod parameters;
mod products;
mod provenance;
mod stack;
mod tail_calls;
mod values;
mod wide;

use firth_analysis::BlockId;
use firth_irgraph::{Declarations, Graph, Mode, Node, NodeMap, NodeSet, Op};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

pub(super) use self::assembly::Template;
use self::constants::Constants;
use self::output::Output;
use self::stack::LocalSlot;
use super::code::{FrameNeeds, Selected};
use super::emit::{Handlers, JumpTable, Origin};
use super::inst::{Label, Reg};
use super::registers::register_file;
use crate::machine::{Flow, MachineFunction};
use crate::node_order::NodeOrder;
use crate::{Cpu, Options};

/// Why a node cannot be compiled.
type Refusal = String;

struct Selector<'a> {
    declarations: &'a Declarations,
    graph: &'a Graph,
    flow: &'a Flow,
    cpu: Cpu,
    optimise: bool,
    /// Whether each instruction is to know its node.
    names_nodes: bool,
    block: BlockId,
    /// The nodes that have had their turn.
    passed: NodeSet,
    /// For a node whose instruction also yields a later node's result, that later node.
    deferred: FxHashMap<Node, Node>,
    /// The latest accesses of the block that could be halves of a pair.
    word_accesses: Vec<memory::WordAccess>,
    out: Output,
    /// The first of each node's consecutive virtual registers.
    registers: NodeMap<Option<Reg>>,
    constants: Constants,
    slots: NodeMap<LocalSlot>,
    /// Where to leave a result that is too large for registers.
    result_address: Option<Reg>,
    /// Where among the locals each call with such a result gets it.
    result_buffers: FxHashMap<Node, i32>,
    handlers: Handlers,
    needs: FrameNeeds,
    jump_tables: Vec<JumpTable>,
    symbol_labels: Vec<(u32, Label)>,
    returns_twice: bool,
}

pub(crate) fn select(
    declarations: &Declarations,
    graph: &Graph,
    flow: Flow,
    options: &Options,
    names_nodes: bool,
) -> Result<Selected, Refusal> {
    let mut selector = Selector::new(declarations, graph, &flow, options, names_nodes);
    selector.lay_out_slots();
    let mut order = NodeOrder::new(graph);
    for block in flow.blocks().rev() {
        selector.block = block;
        selector.select_block(order.of(graph, flow.cfg.node(block)))?;
    }
    selector.check_frame_pointer()?;
    let provenance = names_nodes.then(|| selector.provenance());
    let Selector { out, needs, handlers, jump_tables, symbol_labels, returns_twice, .. } = selector;
    let Output { blocks, operands, values, codes, .. } = out;
    let registers = register_file(needs.has_calls, needs.moves_stack);
    let machine = MachineFunction {
        function: graph.function(),
        flow,
        registers,
        blocks,
        operands,
        values,
        returns_twice,
        optimise: options.optimise,
    };
    Ok(Selected { machine, codes, needs, handlers, jump_tables, symbol_labels, provenance })
}

impl<'a> Selector<'a> {
    fn new(
        declarations: &'a Declarations,
        graph: &'a Graph,
        flow: &'a Flow,
        options: &Options,
        names_nodes: bool,
    ) -> Self {
        Self {
            declarations,
            graph,
            flow,
            cpu: options.cpu,
            optimise: options.optimise,
            names_nodes,
            block: BlockId::new(0),
            passed: NodeSet::new(graph),
            deferred: FxHashMap::default(),
            word_accesses: Vec::new(),
            out: Output::new(graph, flow.block_count()),
            registers: NodeMap::new(graph),
            constants: Constants::default(),
            slots: NodeMap::default(),
            result_address: None,
            result_buffers: FxHashMap::default(),
            handlers: Handlers::default(),
            needs: FrameNeeds::default(),
            jump_tables: Vec::new(),
            symbol_labels: Vec::new(),
            returns_twice: false,
        }
    }

    fn select_block(&mut self, nodes: &[Node]) -> Result<(), Refusal> {
        let graph = self.graph;
        let block = self.flow.cfg.node(self.block);
        let terminator = graph.terminator(block).ok_or("a block has no terminator")?;
        self.out.origin = self.origin_of_code(terminator);
        self.word_accesses.clear();
        self.select_terminator(terminator)?;
        self.commit();
        for &node in nodes.iter().rev() {
            if self.passed.insert(node) && node != graph.start() && self.is_needed(node) {
                self.out.origin = self.origin_of_code(node);
                self.select_node(node)?;
                self.commit();
            }
        }
        if block == graph.start_block() {
            let location = self.declarations.entity(graph.function()).location;
            self.out.origin = Origin { location, ..self.origin_of_code(graph.start()) };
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
        !self.graph.opcode(node).is_floating() || self.is_used(node) || self.deferred.contains_key(&node)
    }

    fn select_node(&mut self, node: Node) -> Result<(), Refusal> {
        let is_wide = |node| self.graph.mode(node) == Mode::I64;
        match *self.graph.op(node) {
            Op::Slot(_) | Op::Sync | Op::LifetimeStart | Op::LifetimeEnd => {}
            Op::Add | Op::Sub | Op::Neg | Op::Mul | Op::Shl | Op::LShr | Op::AShr if is_wide(node) => {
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
            Op::Cmp(_) => self.select_comparison(node),
            Op::Mux => self.select_mux(node),
            Op::FAdd | Op::FSub | Op::FMul | Op::FDiv => self.select_float_binary(node),
            Op::FNeg | Op::FAbs | Op::FConv => self.select_float_unary(node),
            Op::Math(function) => self.select_math(node, function),
            Op::IntToFloat(sign) => self.select_int_to_float(node, sign),
            Op::FloatToInt(sign) => self.select_float_to_int(node, sign),
            Op::Bitcast => self.select_bitcast(node),
            Op::Load(access) => self.select_load(node, access),
            Op::Store(access) => self.select_store(node, access),
            Op::CopyMemory(_) | Op::FillMemory(_) | Op::Free => self.select_library_call(node),
            Op::Prefetch => self.select_prefetch(node),
            Op::AtomicUpdate(atomic) => self.select_atomic_update(node, atomic.update, atomic.access),
            Op::CompareExchange(access) => self.select_compare_exchange(node, access),
            Op::Fence(_) => self.fence(),
            Op::Asm(ref assembly) => self.select_assembly(node, assembly)?,
            Op::Trap => self.select_trap(),
            Op::Alloc(storage) => self.select_alloc(node, storage)?,
            Op::StackSave | Op::StackRestore => self.select_stack_mark(node),
            Op::FrameAddress | Op::ReturnAddress => self.select_frame_query(node),
            Op::VaStart => self.select_va_start(node),
            Op::Call(ref site) => self.select_call(node, site),
            _ => return Err(self.unsupported(node)),
        }
        Ok(())
    }

    fn origin_of_code(&self, node: Node) -> Origin {
        Origin {
            location: self.graph.location(node),
            node: self.names_nodes.then(|| self.graph.number(node)),
            ..Origin::default()
        }
    }

    fn unsupported(&self, node: Node) -> Refusal {
        format!("{} {} is not supported on ARM", self.graph.opcode(node), self.graph.number(node))
    }
}

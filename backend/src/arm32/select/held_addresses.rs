//! Addresses of symbols that a loop needs so often that they are ordinary values within it.
//!
//! An address is a constant as a rule, which is the first to lose its register, and takes two instructions and a
//! literal to make again. As an ordinary value it competes on equal terms, and takes one load if it loses. So an
//! interpreter keeps its dispatch table in a register. The price is paid before the loop, where the address is made
//! and perhaps stored whether or not it will be needed.

use std::collections::BTreeMap;

use firth_analysis::BlockId;
use firth_irgraph::{Entity, Graph, Op, Opcode, Symbol, Use};
use smallvec::SmallVec;

use super::Selector;
use super::constants::Constant;
use crate::arm32::code::Code;
use crate::arm32::inst::Reg;
use crate::machine::{Class, Flow};
use crate::select::Rematerialisable;
use crate::target::LoweredFunction;

/// How often a loop must use an address, for each time that it is entered.
const MIN_USES_PER_ENTRY: f32 = 8.0;

struct HeldAddress {
    entity: Entity,
    /// Its register and what fills that, once an instruction has asked for it.
    value: Option<(Reg, Constant)>,
}

/// For the block before each outermost loop, the addresses that are made at its end.
#[derive(Default)]
pub(super) struct HeldAddresses(BTreeMap<BlockId, Vec<HeldAddress>>);

/// The block before the outermost loop round this one, if there is one that every path passes.
fn before_loops(flow: &Flow, block: BlockId) -> Option<BlockId> {
    let outermost =
        std::iter::successors(flow.loops.innermost(block), |&inner| flow.loops.parent(inner)).last()?;
    flow.dominators
        .immediate(flow.loops.header(outermost))
        .filter(|&before| flow.dominators.dominates(before, block))
}

/// The block of a user that reads through the address. One that passes it on would need a copy in any case.
fn block_of_access(graph: &Graph, flow: &Flow, edge: Use) -> Option<BlockId> {
    match graph.op(edge.user) {
        Op::Offset | Op::Load(_) | Op::Store(_) => flow.cfg.id(graph.block(edge.user)?),
        _ => None,
    }
}

impl HeldAddresses {
    pub(super) fn new(function: &LoweredFunction) -> Self {
        let (graph, flow) = (function.graph, &function.flow);
        let mut held = Self::default();
        if !function.optimise || flow.loops.is_empty() {
            return held;
        }
        for node in graph.nodes_of([Opcode::SymConst]) {
            let Op::SymConst(Symbol::Address(entity)) = *graph.op(node) else { continue };
            let mut uses = SmallVec::<[(BlockId, f32); 8]>::new();
            for block in graph.uses(node).filter_map(|edge| block_of_access(graph, flow, edge)) {
                uses.extend(before_loops(flow, block).map(|before| (before, flow.frequency(block))));
            }
            uses.sort_by_key(|&(before, _)| before);
            for in_one_loop in uses.chunk_by(|a, b| a.0 == b.0) {
                let (before, _) = in_one_loop[0];
                let frequency: f32 = in_one_loop.iter().map(|&(_, frequency)| frequency).sum();
                if frequency >= MIN_USES_PER_ENTRY * flow.frequency(before) {
                    held.0.entry(before).or_default().push(HeldAddress { entity, value: None });
                }
            }
        }
        held
    }
}

impl Selector<'_> {
    /// The register for a constant that is an entity's address.
    pub(super) fn address_constant(&mut self, entity: Entity, constant: Constant) -> Reg {
        self.held_address(entity, constant).unwrap_or_else(|| self.constant(constant))
    }

    fn held_address(&mut self, entity: Entity, constant: Constant) -> Option<Reg> {
        if self.state.held_addresses.0.is_empty() {
            return None;
        }
        let before = before_loops(self.flow, self.block)?;
        let held = self.state.held_addresses.0.get(&before)?;
        let position = held.iter().position(|held| held.entity == entity)?;
        if let Some((reg, _)) = held[position].value {
            return Some(reg);
        }
        let reg = self.new_reg(Class::Integer);
        self.state.held_addresses.0.get_mut(&before)?[position].value = Some((reg, constant));
        Some(reg)
    }

    /// Makes the addresses that a loop after the current block holds.
    pub(super) fn define_held_addresses(&mut self) {
        let Some(held) = self.state.held_addresses.0.remove(&self.block) else { return };
        // They go before the terminator.
        self.commit();
        for (reg, constant) in held.into_iter().filter_map(|held| held.value) {
            let Code::Plain(inst) = constant.code(reg) else { unreachable!("an address is one instruction") };
            self.emit(inst);
        }
    }
}

//! What a loop carries from one iteration to the next, as the walk describes it to its side.

use std::hash::BuildHasher;

use firth_analysis::BlockId;
use firth_irgraph::{Graph, MemoryEffect, Node, Op, Opcode, Symbol};
use rustc_hash::FxBuildHasher;

use super::Proof;
use super::calls::promises_of;
use super::flow::Loop;
use super::memory::LoopWrite;
use super::side::{Carried, LoopEntry, Point, Role};
use super::walk::{State, Walk};
use crate::smt::Term;

/// What the nodes of a loop may change.
struct Changes {
    /// By the positions in a [`State`].
    parts: Vec<bool>,
    writes: Option<Vec<LoopWrite>>,
}

impl Walk<'_, '_> {
    /// Replaces the state and the header's `Phi`s, which have these first values, by those of any one iteration.
    pub(super) fn enter_loop(&mut self, body: &Loop, phis: &[Node], first_values: Vec<Term>) -> Proof<()> {
        let (graph, flow) = (self.subject.graph, self.subject.flow);
        let Changes { parts, writes } = self.changes_in(body)?;
        let mut carried = Vec::new();
        for (part, (&first, varies)) in self.state.0.iter().zip(parts).enumerate() {
            carried.push(Carried { role: Role::State(part), first, varies });
        }
        let is_back_edge =
            |edge: Node| flow.cfg.id(graph.block_of(edge)).is_some_and(|from| body.contains(from));
        let header = flow.cfg.node(body.header);
        for (&phi, first) in phis.iter().zip(first_values) {
            let inputs = graph.inputs(phi).iter().zip(graph.inputs(header));
            let next: Vec<Node> =
                inputs.filter(|&(_, &edge)| is_back_edge(edge)).map(|(&input, _)| input).collect();
            let step = step_of(graph, phi, next[0])
                .filter(|&step| next.iter().all(|&other| step_of(graph, phi, other) == Some(step)));
            let role =
                Role::Phi { node: self.number(phi), step, shape: shape_of(graph, next[0], SHAPE_DEPTH) };
            carried.push(Carried { role, first, varies: step != Some(0) });
        }
        let parent = self.loop_number(flow.enclosing_header(body.header));
        let (number, mut values) = self
            .side
            .enter_loop(self.model, LoopEntry { at: self.point(header), parent, carried, writes })?;
        self.loop_numbers[body.header.index()] = Some(number);
        for (&phi, value) in phis.iter().zip(values.split_off(self.state.0.len())) {
            self.values[phi] = Some(value);
        }
        self.state = State(values);
        Ok(())
    }

    /// The side's number for the loop with this header, or else for the one around the whole graph.
    pub(super) fn loop_number(&self, header: Option<BlockId>) -> Option<usize> {
        header.map_or(self.entry.enclosing_loop, |header| self.loop_numbers[header.index()])
    }

    pub(super) fn repeat_loop(&mut self, header: BlockId, edge: Node, reach: Term) -> Proof<()> {
        if self.model.terms().is_false(reach) {
            return Ok(());
        }
        let graph = self.subject.graph;
        let position = graph.destination(edge).expect("the edge enters the header").position;
        let mut next = self.state.0.clone();
        for phi in self.data_phis(header) {
            next.push(self.value(graph.input(phi, position))?);
        }
        let number = self.loop_numbers[header.index()].expect("the header has been walked");
        self.side.repeat_loop(self.model, number, Point { reach, ..self.point(edge) }, next)
    }

    fn changes_in(&mut self, body: &Loop) -> Proof<Changes> {
        let (graph, flow) = (self.subject.graph, self.subject.flow);
        let mut changes = Changes { parts: vec![false; self.state.0.len()], writes: Some(Vec::new()) };
        for &node in body.blocks.iter().flat_map(|&block| flow.schedule(block)) {
            let op = graph.op(node);
            let tag = match op {
                Op::Store(access) if access.is_plain() => self.tag(access.tag)?,
                Op::CopyMemory(access) | Op::FillMemory(access) if !access.volatile => 0,
                Op::LifetimeStart | Op::LifetimeEnd
                    if let Some(slot) = self.private_slot(graph.input(node, 1))? =>
                {
                    changes.parts[State::slot_memory(slot)] = true;
                    changes.parts[State::slot_is_alive(slot)] = true;
                    continue;
                }
                _ if op.has_effect() => {
                    self.note_event(node, &mut changes);
                    continue;
                }
                _ => continue,
            };
            let address = graph.input(node, 1);
            if let Some(slot) = self.private_slot(address)? {
                changes.parts[State::slot_memory(slot)] = true;
                continue;
            }
            changes.parts[State::SHARED_MEMORY] = true;
            let root = self.fixed_root(address)?;
            changes.writes.iter_mut().for_each(|writes| writes.push(LoopWrite { root, tag }));
        }
        Ok(changes)
    }

    /// The rule here must never be more hopeful than the one by which the walk executes the node.
    fn note_event(&self, node: Node, changes: &mut Changes) {
        let (declarations, graph) = (self.subject.spelling.declarations, self.subject.graph);
        let promises = graph
            .call_site(node)
            .map(|site| promises_of(declarations, graph, node, site))
            .unwrap_or_default();
        let inlined = self.inlined_callee(node).map(|(callee, _)| callee);
        // A callee that is walked into has its own events, and may write whatever its attributes say.
        changes.parts[State::HISTORY] |= match inlined {
            Some(callee) => callee.nodes().any(|node| may_be_event(callee, node)),
            None => !promises.is_pure(),
        };
        let writes = match inlined {
            Some(callee) => callee.nodes().any(|node| {
                callee.opcode(node) != Opcode::Start
                    && callee.opcode(node) != Opcode::End
                    && callee.op(node).has_effect()
            }),
            None => promises.memory == MemoryEffect::Write,
        };
        if writes {
            changes.parts[State::SHARED_MEMORY] = true;
            changes.writes = None;
        }
    }

    /// The term for the slot, global or parameter that an address is an offset from, if it is.
    fn fixed_root(&mut self, mut address: Node) -> Proof<Option<Term>> {
        let graph = self.subject.graph;
        while matches!(graph.opcode(address), Opcode::Offset | Opcode::Sel | Opcode::SelElement) {
            address = graph.input(address, 0);
        }
        if !matches!(
            graph.op(graph.skip_proj(address)),
            Op::Start | Op::Slot(_) | Op::SymConst(Symbol::Address(_))
        ) {
            return Ok(None);
        }
        let term = self.value(address)?;
        Ok(Some(self.model.terms().root(term)))
    }

    fn private_slot(&mut self, address: Node) -> Proof<Option<usize>> {
        Ok(self.fixed_root(address)?.and_then(|root| self.model.objects.at(root)?.private))
    }
}

fn may_be_event(graph: &Graph, node: Node) -> bool {
    match graph.op(node) {
        Op::Start | Op::End => false,
        Op::Store(access) => !access.is_plain(),
        Op::CopyMemory(access) | Op::FillMemory(access) => access.volatile,
        other => other.has_effect(),
    }
}

/// Looks through `Phi`s that merge only one value.
fn plain_value(graph: &Graph, mut node: Node) -> Node {
    const MOST_PHIS: usize = 8;
    for _ in 0..MOST_PHIS {
        match graph.opcode(node) {
            Opcode::Phi if let &[only] = graph.inputs(node) => node = only,
            _ => break,
        }
    }
    node
}

/// The constant that `next` is more than `phi`, if it is.
fn step_of(graph: &Graph, phi: Node, next: Node) -> Option<i128> {
    const MOST_ADDITIONS: usize = 32;
    let (mut node, mut step) = (next, 0);
    for _ in 0..MOST_ADDITIONS {
        node = plain_value(graph, node);
        match (graph.opcode(node), graph.inputs(node)) {
            _ if node == phi => return Some(step),
            (Opcode::Add | Opcode::Offset, &[base, addend]) => {
                (node, step) = (base, step + i128::from(graph.as_i64(addend)?))
            }
            _ => break,
        }
    }
    None
}

/// How many levels of operations tell the next values of two `Phi`s apart.
const SHAPE_DEPTH: u32 = 3;

/// A hash of the operations near a node, in which the order of inputs plays no part.
fn shape_of(graph: &Graph, node: Node, depth: u32) -> u64 {
    const MOST_INPUTS: usize = 4;
    let node = plain_value(graph, node);
    let inputs = graph
        .inputs(node)
        .iter()
        .take(MOST_INPUTS)
        .filter(|&&input| depth > 0 && graph.mode(input).is_data());
    let below = inputs.fold(0u64, |sum, &input| sum.wrapping_add(shape_of(graph, input, depth - 1)));
    FxBuildHasher.hash_one((graph.opcode(node), graph.as_const(node), below))
}

//! The bits of each integer that can make a difference, found backwards from the pinned operations.
//!
//! A demand only grows, and only constants limit it. Known bits do not: each of `x & y`'s operands could then be
//! excused by the other, and a pass could not change both.

use firth_irgraph::{Declarations, Graph, Node, NodeMap, Op, Opcode};

use crate::words::{low_bits, word_width};
use crate::{Analyses, Analysis};

/// Which bits of each integer are needed. The program behaves the same if any of the other bits change, in any number
/// of nodes at once.
///
/// ```
/// use firth_analysis::{Analyses, DemandedBits};
/// use firth_irgraph::{Builder, Mode, Op, Program, Signature};
///
/// let mut program = Program::default();
/// let (word, byte) = (program.types().int(32), program.types().int(8));
/// let function = program.add_function("second_byte", Signature::new([word], Some(byte)));
/// let mut b = Builder::new(&program, function);
/// let (x, eight) = (b.parameter(0), b.int(Mode::I32, 8));
/// let shifted = b.lshr(x, eight);
/// let result = b.floating(Op::Trunc, Mode::I8, &[shifted]);
/// b.ret(Some(result));
/// assert_eq!(Analyses::default().get::<DemandedBits>(&program, &b.finish()).of(x), 0xff00);
/// ```
#[derive(Clone, Debug)]
pub struct DemandedBits {
    masks: NodeMap<u64>,
}

impl DemandedBits {
    /// The needed bits of a data node that the graph had. For any but an integer of up to 64 bits, all or none are set.
    #[inline]
    pub fn of(&self, node: Node) -> u64 {
        self.masks[node]
    }
}

impl Analysis for DemandedBits {
    fn compute(_: &Declarations, graph: &Graph, _: &Analyses) -> Self {
        let mut masks = NodeMap::<u64>::new(graph);
        let passes_demand_on = |node| graph.opcode(node).is_floating() || graph.opcode(node) == Opcode::Phi;
        let takes_no_data = |node| matches!(graph.opcode(node), Opcode::Proj | Opcode::Block | Opcode::Jmp);
        let mut pending: Vec<Node> =
            graph.nodes().filter(|&node| !passes_demand_on(node) && !takes_no_data(node)).collect();
        while let Some(node) = pending.pop() {
            let demand = masks[node];
            for (position, &input) in graph.inputs(node).iter().enumerate() {
                let mode = graph.mode(input);
                if !mode.is_data() {
                    continue;
                }
                let wanted = on_input(graph, node, position, demand);
                let wanted = match word_width(mode) {
                    Some(width) => wanted & low_bits(width),
                    None => all_if(wanted != 0),
                };
                if wanted & !masks[input] != 0 {
                    masks[input] |= wanted;
                    if passes_demand_on(input) {
                        pending.push(input);
                    }
                }
            }
        }
        Self { masks }
    }
}

const ALL: u64 = !0;

fn all_if(condition: bool) -> u64 {
    if condition { ALL } else { 0 }
}

/// The bits up to the highest that is demanded. Carries and left shifts move upwards only.
fn and_all_below(demand: u64) -> u64 {
    ALL.unbounded_shr(demand.leading_zeros())
}

/// The bits from the lowest that is demanded upwards.
fn and_all_above(demand: u64) -> u64 {
    demand | demand.wrapping_neg()
}

/// The bits of one input that these bits of the node depend on. Bits above the input's width mean nothing.
///
/// A `Freeze` demands all its operand's bits, so a pass leaves what it freezes as it is.
fn on_input(graph: &Graph, node: Node, position: usize, demand: u64) -> u64 {
    let Some(width) = word_width(graph.mode(node)) else { return ALL };
    match (graph.op(node), position) {
        (Op::Phi | Op::Xor | Op::Not | Op::Trunc | Op::ZExt, _) | (Op::Mux, 1..) | (Op::Concat, 0) => demand,
        (Op::And, 0) => demand & right_constant(graph, node).unwrap_or(ALL),
        (Op::Or, 0) => demand & !right_constant(graph, node).unwrap_or(0),
        (Op::And | Op::Or, _) => demand,
        (Op::Add | Op::Sub | Op::Mul | Op::Neg, _) => and_all_below(demand),
        (op @ (Op::Shl | Op::LShr | Op::AShr | Op::Rotr), 0) => {
            let amount = right_constant(graph, node).filter(|&amount| amount < width.into());
            on_shifted_value(op, width, amount.map(|amount| amount as u32), demand)
        }
        (Op::SExt, _) => {
            let [operand] = graph.operands(node);
            let narrow = word_width(graph.mode(operand)).expect("it is narrower than its extension");
            with_sign_bit(demand, narrow, demand >> narrow != 0)
        }
        (Op::ByteSwap, _) => demand.swap_bytes() >> (64 - width),
        (Op::BitReverse, _) => demand.reverse_bits() >> (64 - width),
        (Op::Concat, _) => demand >> (width / 2),
        (Op::High, _) if width <= 32 => demand << width,
        _ => ALL,
    }
}

/// The same for the value that is shifted or rotated, by an amount that may be known.
fn on_shifted_value(op: &Op, width: u32, amount: Option<u32>, demand: u64) -> u64 {
    match (op, amount) {
        (Op::Shl, Some(amount)) => demand >> amount,
        (Op::Shl, None) => and_all_below(demand),
        (Op::LShr, Some(amount)) => demand << amount,
        (Op::AShr, Some(amount)) => {
            let reads_sign_copies = demand.unbounded_shr(width - amount) != 0;
            with_sign_bit(demand << amount, width, reads_sign_copies)
        }
        (Op::LShr | Op::AShr, None) => and_all_above(demand),
        (_, Some(amount)) => (demand << amount) | demand.unbounded_shr(width - amount),
        (_, None) => ALL,
    }
}

fn with_sign_bit(demand: u64, width: u32, is_needed: bool) -> u64 {
    if is_needed { demand | (1 << (width - 1)) } else { demand }
}

fn right_constant(graph: &Graph, node: Node) -> Option<u64> {
    let [_left, right] = graph.operands(node);
    graph.as_const(right)?.to_u64()
}

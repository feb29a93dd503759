//! Turning the exception edges of all operations but `Call` into explicit tests.
//!
//! ```text
//! Load [p], or else handler    =>    if p != null { Load [p] } else { handler }
//! ```
//!
//! An operation that would fault moves behind its test. An `Alloc` stays before its test, and a `Cast` becomes
//! the `InstOf` that its test reads. An operation yields one memory for both its edges; where the two paths now
//! differ in memory, SSA form is repaired once for the whole graph.

use firth_irgraph::{Graph, Mode, Node, Op, Output, Probability, Region, Relation, Scalar, Sign, Types};

use super::classes::store_tag;
use super::emit::Emitter;

/// How likely an operation is taken to be to complete.
const COMPLETES: f64 = 0.999;

/// Takes the exception edges off these operations, which may have none, and tells how many there were.
pub(super) fn lower(e: &mut Emitter, types: &Types, nodes: &[Node]) -> usize {
    let mut guarded = Vec::new();
    // Each memory that has gained a second definition, with that definition.
    let mut memories = Vec::new();
    let mut count = 0;
    for &node in nodes {
        if !e.graph.has_exception_edge(node) {
            continue;
        }
        count += 1;
        e.locate_at(node);
        match *e.graph.op(node) {
            Op::Cast(class) => test_cast(e, node, Op::InstOf(class)),
            Op::Alloc(_) => memories.extend(test_allocation(e, types, node)),
            _ => guarded.push(node),
        }
    }
    repair(e.graph, &memories);
    guard(e, &guarded);
    count
}

/// Moves each `Load`, `Store`, `SelMethod`, `Div` or `Mod` behind a test that takes over its exception edge.
pub(super) fn guard(e: &mut Emitter, nodes: &[Node]) {
    let mut memories = Vec::new();
    for &node in nodes {
        e.locate_at(node);
        let completes = completion_test(e, node);
        let [regular, exception] = branch(e.graph, node, completes);
        let graph = &mut *e.graph;
        let block = graph.split_edge(regular);
        graph.set_block(node, Some(block));
        if let Some(after) = graph.find_proj(node, Output::Memory) {
            // Repairing needs a definition on the other path too.
            let landing = graph.split_edge(exception);
            let [before] = graph.operands(node);
            let unchanged = graph.pinned(landing, Op::Phi, Mode::Memory, &[before]);
            memories.push((after, unchanged));
        }
    }
    repair(e.graph, &memories);
    for (_, unchanged) in memories {
        let [before] = e.graph.operands(unchanged);
        e.graph.replace(unchanged, before);
    }
}

fn repair(graph: &mut Graph, memories: &[(Node, Node)]) {
    if !memories.is_empty() {
        graph.repair_ssa(memories);
    }
}

/// Ends the operation's block with a `Cond`, and returns the edges that stand for its regular and its exception edge.
fn branch(graph: &mut Graph, node: Node, completes: Node) -> [Node; 2] {
    graph.branch_instead_of_throwing(node, completes, Some(Probability::new(COMPLETES)))
}

pub(super) fn compare_with_null(e: &mut Emitter, relation: Relation, address: Node) -> Node {
    let null = e.graph.constant(Scalar::zero(Mode::Ptr));
    e.compare(relation, address, null)
}

fn test_cast(e: &mut Emitter, cast: Node, test: Op) {
    let [_memory, object] = e.graph.operands(cast);
    if let Some(value) = e.graph.find_proj(cast, Output::Value(0)) {
        e.graph.replace(value, object);
    }
    e.graph.set_op(cast, test, Mode::Tuple);
    let is_instance = e.graph.new_proj(cast, Output::Value(0), Mode::I1);
    let is_null = compare_with_null(e, Relation::EQ, object);
    let passes = e.or(is_null, is_instance);
    branch(e.graph, cast, passes);
}

/// An object gets its tag only after the test. If so, returns the memory before and after that.
fn test_allocation(e: &mut Emitter, types: &Types, alloc: Node) -> Option<(Node, Node)> {
    let Op::Alloc(storage) = *e.graph.op(alloc) else { return None };
    let address = e.graph.proj(alloc, Output::Value(0), Mode::Ptr);
    let succeeded = match storage.region {
        Region::Heap => compare_with_null(e, Relation::NE, address),
        _ => e.graph.constant(true),
    };
    let [regular, _] = branch(e.graph, alloc, succeeded);
    types.class(storage.ty)?;
    let block = e.graph.split_edge(regular);
    let memory = e.graph.proj(alloc, Output::Memory, Mode::Memory);
    Some((memory, store_tag(e, types, alloc, block)))
}

/// Whether the operation does not throw.
fn completion_test(e: &mut Emitter, node: Node) -> Node {
    let (Op::Div(sign) | Op::Mod(sign)) = *e.graph.op(node) else {
        let [_memory, address] = e.graph.operands(node);
        return compare_with_null(e, Relation::NE, address);
    };
    let [_memory, dividend, divisor] = e.graph.operands(node);
    let Mode::Vector(vector) = e.graph.mode(dividend) else { return can_divide(e, sign, dividend, divisor) };
    let mut all_lanes = e.graph.constant(true);
    for lane in 0..vector.lanes() {
        let [dividend, divisor] =
            [dividend, divisor].map(|whole| e.exact(Op::Extract(lane.into()), vector.lane(), &[whole]));
        let this_lane = can_divide(e, sign, dividend, divisor);
        all_lanes = e.and(all_lanes, this_lane);
    }
    all_lanes
}

/// Whether the divisor is not zero, and the quotient fits.
fn can_divide(e: &mut Emitter, sign: Sign, dividend: Node, divisor: Node) -> Node {
    let is_nonzero = e.test(Relation::NE, divisor, 0);
    if sign == Sign::Unsigned {
        return is_nonzero;
    }
    let minimum = e.graph.constant(Scalar::bit(e.graph.mode(dividend), e.bits(dividend) - 1));
    let is_above_minimum = e.compare(Relation::NE, dividend, minimum);
    let does_not_negate = e.test(Relation::NE, divisor, -1);
    let fits = e.or(is_above_minimum, does_not_negate);
    e.and(is_nonzero, fits)
}

//! Loop dependence analysis: in which iterations two operations may touch the same bytes, one of them writing.
//!
//! ```text
//! for (i = 1; i < 100; i++)
//!     for (j = 0; j < 99; j++)
//!         a[i][j] = a[i - 1][j + 1];        the load reads what the store wrote, at the distance (1, -1)
//! ```
//!
//! 1. [`subscripts`] writes each address as a base, plus invariants, plus a multiple of each loop's iteration number.
//! 2. Accesses with different bases go to the alias analysis, and so to the oracles.
//! 3. If they have one base and their invariants cancel, they overlap only where a linear inequality holds. [`solve`]
//!    bounds its solutions, for each combination of directions.
//!
//! Alias tags play no part, since they never permit a store to move. Wherever a step fails, the answer is that every
//! distance is possible.

mod solve;
mod subscripts;

use std::cmp::Ordering;
use std::fmt;
use std::sync::Arc;

use firth_irgraph::{Declarations, Graph, Mode, Node, Op};

use self::solve::Overlap;
use self::subscripts::Subscript;
use crate::{
    Aliases, Analyses, Analysis, BlockId, Cfg, Dominators, Footprint, Inductions, LoopId, Loops, ValueRanges,
};

/// How many iterations of one loop may lie between two accesses: the sink's number less the source's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Distance {
    /// The least. `i64::MIN` means that there is no bound.
    pub least: i64,
    /// The greatest. `i64::MAX` means that there is no bound.
    pub greatest: i64,
}

impl Distance {
    /// The distance, if only one is possible.
    pub fn as_const(self) -> Option<i64> {
        (self.least == self.greatest).then_some(self.least)
    }

    /// Whether this distance is possible.
    pub fn contains(self, distance: i64) -> bool {
        (self.least..=self.greatest).contains(&distance)
    }

    /// The sign, which all the possible distances share. `Greater` means that the sink is in a later iteration.
    pub fn direction(self) -> Ordering {
        self.least.cmp(&0)
    }

    fn negated(self) -> Self {
        let negate = |bound: i64| match bound {
            i64::MIN => i64::MAX,
            i64::MAX => i64::MIN,
            _ => -bound,
        };
        Self { least: negate(self.greatest), greatest: negate(self.least) }
    }
}

/// `2`, `1..=9`, `1..` or `..=-1`.
impl fmt::Display for Distance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.least, self.greatest) {
            (least, greatest) if least == greatest => write!(f, "{least}"),
            (least, i64::MAX) => write!(f, "{least}.."),
            (i64::MIN, greatest) => write!(f, "..={greatest}"),
            (least, greatest) => write!(f, "{least}..={greatest}"),
        }
    }
}

/// That two operations may have to keep their order.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Dependence {
    /// The operation that runs first.
    pub source: Node,
    /// The one that runs later. It may be the same node.
    pub sink: Node,
    /// One for each loop that holds both, from the outside in.
    pub distances: Vec<Distance>,
}

impl Dependence {
    /// The position among the [`distances`](Self::distances) of the loop that carries it: the first that is not zero.
    pub fn carrier(&self) -> Option<usize> {
        self.distances.iter().position(|distance| distance.direction() != Ordering::Equal)
    }
}

/// The dependences between the operations on memory in loops. A query takes time for each pair of operations.
///
/// ```
/// use firth_analysis::{Analyses, Dependences, Loops};
/// use firth_irgraph::{Opcode, Program};
///
/// // for (i = 0; i < 100; i++) a[i + 2] = a[i];
/// let program = Program::from_text(
///     "example.fir",
///     "firth 1
///      function @f: fn(ptr) {
///      block %entry
///        (memory %m0, value 0 %a: ptr) = Start
///        %enter = Jmp
///      block %loop <- %enter, %again
///        %m1: memory = Phi %m0, %m3
///        %i: i32 = Phi i32 0, %next
///        %from = Offset %a, %i
///        %to = Offset %from, i32 2
///        (memory %m2, value 0 %x: i8) = Load(mode i8, align 1) %m1, %from
///        (memory %m3) = Store(mode i8, align 1) %m2, %to, %x
///        %next: i32 = Add %i, i32 1
///        %more = Cmp(slt) %next, i32 100
///        (true %again, false %leave) = Cond %more
///      block %exit <- %leave
///        Return %m3
///      }",
/// )?;
/// let (graph, analyses) = (program.graph(program.find("f").unwrap()).unwrap(), Analyses::default());
/// let nest = analyses.get::<Loops>(&program, graph).outermost()[0];
/// let [dependence] = &analyses.get::<Dependences>(&program, graph).within(&program, graph, nest)[..] else { panic!() };
/// assert_eq!([dependence.source, dependence.sink].map(|node| graph.opcode(node)), [Opcode::Store, Opcode::Load]);
/// assert_eq!(dependence.distances[0].as_const(), Some(2));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
#[doc(alias = "DependenceAnalysis", alias = "DependenceInfo")]
pub struct Dependences {
    cfg: Arc<Cfg>,
    loops: Arc<Loops>,
    dominators: Arc<Dominators>,
    inductions: Arc<Inductions>,
    ranges: Arc<ValueRanges>,
    aliases: Arc<Aliases>,
}

impl Analysis for Dependences {
    fn compute(declarations: &Declarations, graph: &Graph, analyses: &Analyses) -> Self {
        Self {
            cfg: analyses.get(declarations, graph),
            loops: analyses.get(declarations, graph),
            dominators: analyses.get(declarations, graph),
            inductions: analyses.get(declarations, graph),
            ranges: analyses.get(declarations, graph),
            aliases: analyses.get(declarations, graph),
        }
    }
}

/// An operation on memory, as seen from one loop around it.
struct Operation {
    node: Node,
    /// That loop, and those within it that hold the operation.
    loops: Vec<LoopId>,
    /// The address of a plain load or store.
    subscript: Option<Subscript>,
}

impl Dependences {
    /// The dependences within one execution of a loop. Each has a distance for that loop, and for each loop within it
    /// that holds both operations. A pair of operations gets one dependence for each combination of directions.
    ///
    /// Where all distances are zero and neither operation leads to the other, as in the two arms of a branch, either may
    /// be given as the source.
    pub fn within(&self, declarations: &Declarations, graph: &Graph, id: LoopId) -> Vec<Dependence> {
        let operations = self.operations(declarations, graph, id);
        let mut dependences = Vec::new();
        for (position, first) in operations.iter().enumerate() {
            for second in &operations[position..] {
                let depth =
                    first.loops.iter().zip(&second.loops).take_while(|(one, other)| one == other).count();
                for distances in self.distances(declarations, graph, [first, second], depth) {
                    let dependence = Dependence { source: first.node, sink: second.node, distances };
                    let direction = dependence.carrier().map(|level| dependence.distances[level].direction());
                    match direction {
                        // An operation does not depend on itself in one iteration, and the rest is symmetric.
                        None | Some(Ordering::Less) if first.node == second.node => {}
                        Some(Ordering::Less) => dependences.push(Dependence {
                            source: second.node,
                            sink: first.node,
                            distances: dependence.distances.into_iter().map(Distance::negated).collect(),
                        }),
                        _ => dependences.push(dependence),
                    }
                }
            }
        }
        dependences
    }

    /// The dependences from the operations of one loop to those of a later one, in the same iteration of every loop
    /// around them. Each has one distance, as if the two loops were one. A negative distance forbids their fusion.
    ///
    /// Panics unless the two are different loops with the same parent.
    pub fn between(
        &self,
        declarations: &Declarations,
        graph: &Graph,
        earlier: LoopId,
        later: LoopId,
    ) -> Vec<Dependence> {
        let are_siblings = earlier != later && self.loops.parent(earlier) == self.loops.parent(later);
        assert!(are_siblings, "the two loops must have the same parent");
        let [sources, sinks] = [earlier, later].map(|id| self.operations(declarations, graph, id));
        let mut dependences = Vec::new();
        for source in &sources {
            for sink in &sinks {
                for distances in self.distances(declarations, graph, [source, sink], 1) {
                    dependences.push(Dependence { source: source.node, sink: sink.node, distances });
                }
            }
        }
        dependences
    }

    /// The bytes by which a plain load or store moves in an iteration of a loop, and of each within that which holds the
    /// access. It is `None` unless all are constants.
    pub fn strides(
        &self,
        declarations: &Declarations,
        graph: &Graph,
        id: LoopId,
        access: Node,
    ) -> Option<Vec<i64>> {
        let block = self.cfg.id(graph.block(access)?).filter(|&block| self.loops.contains(id, block))?;
        let form = Subscript::of(self, declarations, graph, access, &self.loops_around(block, id))?.form?;
        form.strides.into_iter().map(|stride| stride.try_into().ok()).collect()
    }

    /// The loops that hold a block, from this one inwards.
    fn loops_around(&self, block: BlockId, outermost: LoopId) -> Vec<LoopId> {
        let around = std::iter::successors(self.loops.innermost(block), |&inner| self.loops.parent(inner));
        let mut loops: Vec<LoopId> =
            around.take_while(|&inner| inner != outermost).chain([outermost]).collect();
        loops.reverse();
        loops
    }

    /// The operations of a loop that touch memory, in an order in which one iteration can run them.
    fn operations(&self, declarations: &Declarations, graph: &Graph, id: LoopId) -> Vec<Operation> {
        let mut operations = Vec::new();
        for &block in self.loops.blocks(id) {
            let loops = self.loops_around(block, id);
            for node in in_chain_order(graph, self.cfg.node(block)) {
                let subscript = Subscript::of(self, declarations, graph, node, &loops);
                operations.push(Operation { node, loops: loops.clone(), subscript });
            }
        }
        operations
    }

    /// The second operation's iteration less the first's, in the outermost so many of their loops.
    fn distances(
        &self,
        declarations: &Declarations,
        graph: &Graph,
        pair: [&Operation; 2],
        depth: usize,
    ) -> Vec<Vec<Distance>> {
        if !self.may_conflict(declarations, graph, pair) {
            return Vec::new();
        }
        let last_iterations =
            pair.map(|operation| operation.loops.iter().map(|&id| self.last_iteration(id)).collect());
        let mut overlap = Overlap::anywhere(last_iterations, depth);
        if let [Some(first), Some(second)] = pair.map(|operation| operation.subscript.as_ref()) {
            overlap.restrict(first, second, declarations.data_layout().pointer_bits);
        }
        overlap.distances()
    }

    /// Whether the two may touch one object, and one of them may write it.
    fn may_conflict(
        &self,
        declarations: &Declarations,
        graph: &Graph,
        [first, second]: [&Operation; 2],
    ) -> bool {
        // The alias analysis takes a node to have one value, which is true only of an invariant.
        let (access, other) = match (&first.subscript, &second.subscript) {
            (Some(subscript), _) if subscript.has_invariant_base => (first, second),
            (_, Some(subscript)) if subscript.has_invariant_base => (second, first),
            _ => return !(is_plain_load(graph, first.node) && is_plain_load(graph, second.node)),
        };
        let object_of = |subscript: &Subscript| Footprint::new(graph, subscript.base, None);
        let object = object_of(access.subscript.as_ref().expect("it was chosen for having one"));
        let only_reads = is_plain_load(graph, access.node);
        match &other.subscript {
            Some(_) if only_reads && is_plain_load(graph, other.node) => false,
            Some(subscript) => self.aliases.may_alias(declarations, graph, &object, &object_of(subscript)),
            None => {
                self.aliases.may_write(declarations, graph, other.node, &object)
                    || (!only_reads && self.aliases.may_read(declarations, graph, other.node, &object))
            }
        }
    }

    /// A bound on the number of a loop's iteration, counted from zero.
    fn last_iteration(&self, id: LoopId) -> Option<u64> {
        let counts = self.inductions.of(id)?.exits().iter().map(|exit| {
            let greatest = u64::MAX >> (u64::BITS - u32::from(exit.count.distance.bits()));
            exit.count.as_const().unwrap_or(greatest >> exit.count.shift)
        });
        counts.min()
    }
}

fn is_plain_load(graph: &Graph, node: Node) -> bool {
    matches!(graph.op(node), Op::Load(access) if access.is_plain())
}

/// The operations of a block that may touch memory, each after those whose memory it takes.
fn in_chain_order(graph: &Graph, block: Node) -> Vec<Node> {
    let is_link = |&node: &Node| {
        let takes_memory = graph.inputs(node).first().is_some_and(|&first| graph.mode(first) == Mode::Memory);
        takes_memory && graph.block(node) == Some(block) && *graph.op(node) != Op::Phi
    };
    let mut order = Vec::new();
    let mut pending: Vec<Node> = graph.body(block).filter(is_link).collect();
    while let Some(&node) = pending.last() {
        let memories = graph.inputs(node).iter().filter(|&&input| graph.mode(input) == Mode::Memory);
        let mut earlier = memories.map(|&memory| graph.skip_proj(memory)).filter(is_link);
        match earlier.find(|link| !order.contains(link)) {
            Some(link) => pending.push(link),
            None if order.contains(&node) => _ = pending.pop(),
            None => order.push(node),
        }
    }
    order.retain(|&node| !matches!(graph.op(node), Op::Sync | Op::Div(_) | Op::Mod(_) | Op::Prefetch));
    order
}

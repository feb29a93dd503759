//! Choosing what to draw of one graph.

use firth_irgraph::{Declarations, Graph, Node, Printer};

use crate::focus::{Focus, Numbers};
use crate::folding::Folding;
use crate::snapshot::{NodeData, Number, Snapshot};
use crate::views::{blocks, nodes, trees};
use crate::{Annotations, Dot, difference};

/// A way of looking at one graph.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum View {
    /// Every node and edge. Blocks are clusters, nested by loop.
    #[default]
    Nodes,
    /// The control-flow graph, with each block as a listing.
    Cfg,
    /// The dominator tree.
    Dominators,
    /// The post-dominator tree.
    PostDominators,
    /// The loop tree.
    Loops,
}

/// The edges that [`View::Nodes`] draws. Nodes that have none of them are left out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Edges {
    /// Control, memory and data.
    #[default]
    All,
    /// Only memory.
    Memory,
    /// Only control.
    Control,
}

/// The edges of data and memory that [`View::Nodes`] draws as stubs: the user's port names the input, and the input
/// names the blocks that use it. Unless it is `None`, very long or very many edges of control are stubs too.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Stubs {
    /// None. This is the default for a small drawing.
    None,
    /// Backedges, and edges that lead further than to the block before.
    Far,
    /// Backedges, and all edges between blocks. This is the default for any other drawing.
    All,
}

/// How much [`View::Nodes`] says of each node. The default has everything.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Style {
    /// Whether inputs and `Proj`s have ports. Without them, operands that have no edge follow the opcode.
    pub ports: bool,
    /// Whether every node shows its number and mode. Without them, only one that a stub refers to has a number.
    pub numbers: bool,
    /// Whether attributes include alignments.
    pub alignments: bool,
    /// Whether it is in colour. In grey, the kinds of edges differ in weight, shade and head.
    pub colours: bool,
}

impl Style {
    /// For a paper: grey, with no ports, numbers or alignments.
    pub fn compact() -> Self {
        Self { ports: false, numbers: false, alignments: false, colours: false }
    }
}

impl Default for Style {
    fn default() -> Self {
        Self { ports: true, numbers: true, alignments: true, colours: true }
    }
}

/// How a picture looks, whatever it is of.
#[derive(Clone, Debug, Default)]
pub(crate) struct Look {
    pub focus: Focus,
    pub edges: Edges,
    pub shares_constants: bool,
    pub separates_projs: bool,
    pub annotations: Annotations,
    pub folding: Folding,
    pub stubs: Option<Stubs>,
    pub style: Style,
    pub followed: Option<Number>,
}

impl Look {
    /// Whether it is the followed node, or a `Proj` on the line of that.
    pub fn is_followed(&self, node: &NodeData) -> bool {
        self.followed.is_some_and(|followed| followed == node.number || followed == node.line())
    }
}

/// The graph that a drawing is compared with.
#[derive(Clone, Copy, Debug)]
struct Baseline<'a> {
    declarations: &'a Declarations,
    graph: &'a Graph,
    ancestor: &'a Graph,
}

/// A picture of one graph, which need not verify.
///
/// Control edges are red and bold, memory edges blue with hollow heads, and data edges black. Backedges are
/// dashed. As in Firm, an arrow leads from a node to its input. A method that takes a node panics if it is dead.
/// Of [`around`](Self::around) and the methods whose names begin with `only`, the last call counts.
///
/// ```
/// use firth_irgraph::{Builder, Program, Signature};
/// use firth_view::{Drawing, View};
///
/// let mut program = Program::default();
/// let function = program.add_function("nothing", Signature::default());
/// let mut b = Builder::new(&program, function);
/// b.ret(None);
/// let graph = b.finish();
/// let dot = Drawing::new(&program, &graph).view(View::Cfg).around(graph.start(), 2).dot();
/// assert!(dot.to_string().contains("Return"));
/// // `dot.save("nothing.svg")` would run Graphviz.
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Drawing<'a> {
    declarations: &'a Declarations,
    graph: &'a Graph,
    view: View,
    look: Look,
    baseline: Option<Baseline<'a>>,
}

impl<'a> Drawing<'a> {
    /// All the nodes and edges of the graph, or an [overview](Self::overview) if they are too many.
    pub fn new(declarations: &'a Declarations, graph: &'a Graph) -> Self {
        Self { declarations, graph, view: View::default(), look: Look::default(), baseline: None }
    }

    /// Takes another view.
    pub fn view(self, view: View) -> Self {
        Self { view, ..self }
    }

    /// Draws only what is within so many edges of a node. In a view of blocks, they are edges between blocks.
    pub fn around(mut self, node: Node, depth: u32) -> Self {
        self.look.focus = Focus::Around(self.graph.number(node), depth);
        self
    }

    /// Draws only this block, or the one that this node is listed in.
    pub fn only_block(mut self, node: Node) -> Self {
        self.look.focus = Focus::Block(self.graph.number(node));
        self
    }

    /// Draws only the innermost loop around this block or node, or nothing if it is in none.
    pub fn only_loop(mut self, node: Node) -> Self {
        self.look.focus = Focus::Loop(self.graph.number(node));
        self
    }

    /// Draws only this block, or that of this node, and the blocks that it dominates.
    pub fn only_region(mut self, node: Node) -> Self {
        self.look.focus = Focus::Region(self.graph.number(node));
        self
    }

    /// Draws this block, or that of this node, as one box.
    pub fn fold_block(mut self, node: Node) -> Self {
        self.look.folding.blocks.push(self.graph.number(node));
        self
    }

    /// Draws the innermost loop around this block or node as one box, if there is one.
    pub fn fold_loop(mut self, node: Node) -> Self {
        self.look.folding.loops.push(self.graph.number(node));
        self
    }

    /// Whether every block is folded, and in a very large graph whole regions of blocks. By default they are if
    /// there would be more than 600 boxes of nodes, or 200 of listings.
    pub fn overview(mut self, is_overview: bool) -> Self {
        self.look.folding.overview = Some(is_overview);
        self
    }

    /// Opens the box of an overview that holds this block or node.
    pub fn unfold(mut self, node: Node) -> Self {
        self.look.folding.unfolded.push(self.graph.number(node));
        self
    }

    /// Highlights a value, its users, and every stub that stands for it. An overview opens their blocks.
    pub fn follow(mut self, node: Node) -> Self {
        self.look.followed = Some(self.graph.number(node));
        self
    }

    /// Chooses the edges that are drawn as stubs.
    pub fn stubs(mut self, stubs: Stubs) -> Self {
        self.look.stubs = Some(stubs);
        self
    }

    /// Chooses how much is said of each node.
    pub fn style(mut self, style: Style) -> Self {
        self.look.style = style;
        self
    }

    /// Marks in [`View::Nodes`] what differs from another graph, and adds the nodes that only that one has. Both must
    /// have been made from `ancestor` by passes, and the other has its own declarations.
    pub fn against(mut self, declarations: &'a Declarations, other: &'a Graph, ancestor: &'a Graph) -> Self {
        self.baseline = Some(Baseline { declarations, graph: other, ancestor });
        self
    }

    /// Draws only these edges.
    pub fn edges(mut self, edges: Edges) -> Self {
        self.look.edges = edges;
        self
    }

    /// Whether each constant and parameter has an edge from every user. By default it is written at their ports.
    pub fn shared_constants(mut self, shared: bool) -> Self {
        self.look.shares_constants = shared;
        self
    }

    /// Whether each `Proj` is a node of its own. By default it is a port at the foot of its tuple.
    pub fn separate_projs(mut self, separate: bool) -> Self {
        self.look.separates_projs = separate;
        self
    }

    /// Lays these labels and colours over it, in place of any earlier ones.
    pub fn annotate(mut self, annotations: Annotations) -> Self {
        self.look.annotations = annotations;
        self
    }

    /// The drawing as DOT text.
    pub fn dot(&self) -> Dot {
        let snapshot = Snapshot::new(self.declarations, &Printer::new(self.declarations), self.graph);
        match self.view {
            View::Nodes => match self.baseline {
                Some(baseline) => nodes::draw(&baseline.mark(&snapshot), &self.look),
                None => nodes::draw(&snapshot, &self.look),
            },
            View::Cfg => blocks::draw(&snapshot, &self.look),
            View::Dominators => trees::dominators(self.graph, &snapshot, &self.look),
            View::PostDominators => trees::post_dominators(self.graph, &snapshot, &self.look),
            View::Loops => trees::loops(&snapshot, &self.look),
        }
    }
}

impl Baseline<'_> {
    fn mark(self, snapshot: &Snapshot) -> Snapshot {
        let own = Snapshot::new(self.declarations, &Printer::new(self.declarations), self.graph);
        let inherited: Numbers = self.ancestor.nodes().map(|node| self.ancestor.number(node)).collect();
        difference::mark(snapshot, &own, &inherited)
    }
}

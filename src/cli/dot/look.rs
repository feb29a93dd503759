//! The options that choose a part of a graph, and what is laid over it.

use firth_analysis::{Cfg, Loops};
use firth_irgraph::{Graph, Node, Printer, Program};
use firth_profile::Profile;
use firth_view::{Annotations, Drawing, Style};

use super::View;
use super::counts::{add_profile, execution_counts};
use crate::cli::error::Error;

const DEFAULT_DEPTH: u32 = 2;

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Part and look")]
pub(super) struct Look {
    /// Draw only what is near the node with this number
    #[arg(long, value_name = "NODE", value_parser = number, group = "part", requires = "function")]
    around: Option<u32>,
    /// How many edges away is near, also for the function in the call graph [default: 2]
    #[arg(long, value_name = "N", requires = "function")]
    depth: Option<u32>,
    /// Draw only this block, or the one that this node is in
    #[arg(long, value_name = "NODE", value_parser = number, group = "part", requires = "function")]
    block: Option<u32>,
    /// Draw only the innermost loop around this block or node
    #[arg(long, value_name = "NODE", value_parser = number, group = "part", requires = "function")]
    r#loop: Option<u32>,
    /// Draw only the blocks that this block, or that of this node, dominates
    #[arg(long, value_name = "NODE", value_parser = number, group = "part", requires = "function")]
    region: Option<u32>,
    /// Draw each of these blocks, or those of these nodes, as one box
    #[arg(long, value_name = "NODE,...", value_parser = number, value_delimiter = ',', requires = "function")]
    fold: Vec<u32>,
    /// Draw the innermost loop around each of these blocks or nodes as one box
    #[arg(long, value_name = "NODE,...", value_parser = number, value_delimiter = ',', requires = "function")]
    fold_loop: Vec<u32>,
    /// Fold everything, as is the default above 600 nodes
    #[arg(long)]
    overview: bool,
    /// Draw every node, however many there are
    #[arg(long, conflicts_with_all = ["overview", "unfold"])]
    no_overview: bool,
    /// Open the boxes of the overview that hold these blocks or nodes; implies --overview
    #[arg(long, value_name = "NODE,...", value_parser = number, value_delimiter = ',', requires = "function")]
    unfold: Vec<u32>,
    /// Highlight this value, its users and its stubs
    #[arg(long, value_name = "NODE", value_parser = number, requires = "function")]
    follow: Option<u32>,
    /// The edges of data and memory to draw as labelled stubs [default: none if small, else all]
    #[arg(long, value_name = "WHICH")]
    stubs: Option<Stubs>,
    /// Draw for a paper: in grey, with no ports, numbers or alignments
    #[arg(long)]
    compact: bool,
    /// Keep these in a compact drawing
    #[arg(long, value_name = "WHAT,...", value_delimiter = ',', requires = "compact")]
    show: Vec<Detail>,
    /// Draw only these edges, and the nodes that have one
    #[arg(long)]
    edges: Option<Edges>,
    /// Draw each constant and parameter once, with an edge from every user
    #[arg(long)]
    shared_constants: bool,
    /// Draw each Proj as a node of its own
    #[arg(long)]
    separate_projs: bool,
    /// Lay these facts over the graph
    #[arg(long, value_name = "WHAT,...", value_delimiter = ',')]
    annotate: Vec<Overlay>,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Edges {
    Memory,
    Control,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Stubs {
    /// Draw every edge
    None,
    /// Backedges, and edges that lead further than to the block before
    Far,
    /// Backedges, and all edges between blocks
    All,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Detail {
    Ports,
    Numbers,
    Alignments,
    Colours,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
enum Overlay {
    /// The bits of each integer that are known
    KnownBits,
    /// The range of each integer
    Ranges,
    /// How often each block is estimated to run
    Frequency,
    /// How often each block runs, by --profile or else when the interpreter runs `main`
    Counts,
}

/// A node's number, with or without the sign that it has in listings.
fn number(text: &str) -> Result<u32, std::num::ParseIntError> {
    text.strip_prefix('%').unwrap_or(text).parse()
}

fn find(graph: &Graph, number: u32) -> Result<Node, String> {
    graph.nodes().find(|&node| graph.number(node) == number).ok_or_else(|| {
        format!(
            "the function has no node %{number}; `firth opt` with the same passes lists those that it has"
        )
    })
}

/// The block under which a node is listed.
fn home(program: &Program, graph: &Graph, number: u32) -> Result<Node, String> {
    let node = find(graph, number)?;
    let line =
        Printer::new(program).lines(graph).into_iter().find(|it| it.node == node || it.projs.contains(&node));
    line.and_then(|line| line.heading).ok_or_else(|| format!("%{number} is in no block"))
}

fn block_in_loop(program: &Program, graph: &Graph, number: u32) -> Result<Node, String> {
    let (block, cfg) = (home(program, graph, number)?, Cfg::new(graph));
    let innermost = cfg.id(block).and_then(|id| Loops::new(&cfg).innermost(id));
    innermost.map(|_| block).ok_or_else(|| format!("%{number} is in no loop"))
}

impl Look {
    pub fn depth(&self) -> u32 {
        self.depth.unwrap_or(DEFAULT_DEPTH)
    }

    /// Refuses the options that would do nothing in this view.
    pub fn check(&self, view: View) -> Result<(), Error> {
        let (is_of_graph, has_nodes) = (view.of_graph().is_some(), view == View::Nodes);
        let is_of_values = self.annotate.iter().any(|it| matches!(it, Overlay::KnownBits | Overlay::Ranges));
        let of_graphs = "the views nodes, cfg, dom, postdom and loops";
        let (has_blocks, of_blocks) = (has_nodes || view == View::Cfg, "the views nodes and cfg");
        let options = [
            ("--region", self.region.is_some(), is_of_graph, of_graphs),
            ("--fold", !self.fold.is_empty(), has_blocks, of_blocks),
            ("--fold-loop", !self.fold_loop.is_empty(), has_blocks, of_blocks),
            ("--unfold", !self.unfold.is_empty(), has_blocks, of_blocks),
            ("--overview", self.overview, has_blocks, of_blocks),
            ("--no-overview", self.no_overview, has_blocks, of_blocks),
            ("--follow", self.follow.is_some(), has_nodes, "the view nodes"),
            ("--stubs", self.stubs.is_some(), has_nodes, "the view nodes"),
            ("--compact", self.compact, has_nodes, "the view nodes"),
            ("--around", self.around.is_some(), is_of_graph, of_graphs),
            ("--block", self.block.is_some(), is_of_graph, of_graphs),
            ("--loop", self.r#loop.is_some(), is_of_graph, of_graphs),
            ("--annotate", !self.annotate.is_empty(), is_of_graph, of_graphs),
            ("--annotate known-bits or ranges", is_of_values, has_blocks, of_blocks),
            (
                "--depth",
                self.depth.is_some(),
                self.around.is_some() || view == View::Calls,
                "--around and the view calls",
            ),
            ("--edges", self.edges.is_some(), has_nodes, "the view nodes"),
            ("--shared-constants", self.shared_constants, has_nodes, "the view nodes"),
            ("--separate-projs", self.separate_projs, has_nodes, "the view nodes"),
        ];
        match options.into_iter().find(|&(_, is_given, applies, _)| is_given && !applies) {
            Some((option, _, _, place)) => Err(Error::Usage(format!("{option} is only for {place}"))),
            None => Ok(()),
        }
    }

    pub fn drawings<'a>(
        &self,
        program: &'a Program,
        graphs: &[&'a Graph],
        view: firth_view::View,
        profile: Option<&Profile>,
    ) -> Result<Vec<Drawing<'a>>, String> {
        let needs_a_run = self.annotate.contains(&Overlay::Counts) && profile.is_none();
        let counts = needs_a_run.then(|| execution_counts(program)).transpose()?;
        let drawing = |&graph: &&'a Graph| {
            let part = self.part(program, graph)?.view(view);
            let folded = self.folded(part, program, graph)?;
            let mut annotations = self.annotations(program, graph);
            if let Some(counts) = &counts {
                annotations.counts(graph, |block| counts.block(graph.function(), block));
            } else {
                add_profile(&mut annotations, program, graph, profile);
            }
            Ok(self.styled(folded).annotate(annotations))
        };
        graphs.iter().map(drawing).collect()
    }

    fn part<'a>(&self, program: &'a Program, graph: &'a Graph) -> Result<Drawing<'a>, String> {
        let whole = Drawing::new(program, graph);
        Ok(if let Some(number) = self.around {
            whole.around(find(graph, number)?, self.depth())
        } else if let Some(number) = self.block {
            whole.only_block(home(program, graph, number)?)
        } else if let Some(number) = self.r#loop {
            whole.only_loop(block_in_loop(program, graph, number)?)
        } else if let Some(number) = self.region {
            whole.only_region(home(program, graph, number)?)
        } else {
            whole
        })
    }

    fn folded<'a>(
        &self,
        mut drawing: Drawing<'a>,
        program: &Program,
        graph: &Graph,
    ) -> Result<Drawing<'a>, String> {
        if self.no_overview {
            drawing = drawing.overview(false);
        } else if self.overview || !self.unfold.is_empty() {
            drawing = drawing.overview(true);
        }
        for &number in &self.fold {
            drawing = drawing.fold_block(home(program, graph, number)?);
        }
        for &number in &self.fold_loop {
            drawing = drawing.fold_loop(block_in_loop(program, graph, number)?);
        }
        for &number in &self.unfold {
            drawing = drawing.unfold(home(program, graph, number)?);
        }
        if let Some(number) = self.follow {
            drawing = drawing.follow(find(graph, number)?);
        }
        Ok(drawing)
    }

    fn styled<'a>(&self, drawing: Drawing<'a>) -> Drawing<'a> {
        let mut style = if self.compact { Style::compact() } else { Style::default() };
        for detail in &self.show {
            match detail {
                Detail::Ports => style.ports = true,
                Detail::Numbers => style.numbers = true,
                Detail::Alignments => style.alignments = true,
                Detail::Colours => style.colours = true,
            }
        }
        let edges = match self.edges {
            None => firth_view::Edges::All,
            Some(Edges::Memory) => firth_view::Edges::Memory,
            Some(Edges::Control) => firth_view::Edges::Control,
        };
        let drawing = drawing.style(style).edges(edges);
        let drawing = drawing.shared_constants(self.shared_constants).separate_projs(self.separate_projs);
        match self.stubs {
            None => drawing,
            Some(Stubs::None) => drawing.stubs(firth_view::Stubs::None),
            Some(Stubs::Far) => drawing.stubs(firth_view::Stubs::Far),
            Some(Stubs::All) => drawing.stubs(firth_view::Stubs::All),
        }
    }

    fn annotations(&self, program: &Program, graph: &Graph) -> Annotations {
        let mut annotations = Annotations::default();
        for overlay in &self.annotate {
            match overlay {
                Overlay::KnownBits => annotations.known_bits(program, graph),
                Overlay::Ranges => annotations.ranges(program, graph),
                Overlay::Frequency => annotations.frequencies(program, graph),
                Overlay::Counts => continue,
            };
        }
        annotations
    }
}

//! Labels and colours to lay over a drawing.

use std::fmt;

use firth_analysis::{AllKnownBits, Analyses, Cfg, Frequencies, KnownBits, Liveness, Range, ValueRanges};
use firth_irgraph::{Declarations, Graph, Node, Opcode};
use rustc_hash::FxHashMap;

/// The fill of a node. It displays as in `#ff8000`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Colour([u8; 3]);

impl Colour {
    /// The colour with so much red, green and blue. Labels are black, so light ones read best.
    pub const fn rgb(red: u8, green: u8, blue: u8) -> Self {
        Self([red, green, blue])
    }

    /// From nearly white at 0 to orange at 1.
    fn heat(share: f64) -> Self {
        let fade = |from: f64, to: f64| (from + share.clamp(0.0, 1.0) * (to - from)) as u8;
        Self::rgb(255, fade(250.0, 160.0), fade(235.0, 70.0))
    }
}

impl fmt::Display for Colour {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [red, green, blue] = self.0;
        write!(f, "#{red:02x}{green:02x}{blue:02x}")
    }
}

/// Labels and colours for the nodes and blocks of one graph, to give to [`Drawing::annotate`](crate::Drawing::annotate).
///
/// Your own may be added to any graph. Those of the analyses need one that verifies, and may panic on another.
///
/// ```
/// use firth_irgraph::{Builder, Program, Signature};
/// use firth_view::{Annotations, Colour, Drawing};
///
/// let mut program = Program::default();
/// let function = program.add_function("nothing", Signature::default());
/// let mut b = Builder::new(&program, function);
/// b.ret(None);
/// let graph = b.finish();
///
/// let mut notes = Annotations::default();
/// notes.label(graph.start(), "begins here").colour(graph.start(), Colour::rgb(255, 128, 0));
/// let text = Drawing::new(&program, &graph).annotate(notes).dot().to_string();
/// assert!(text.contains("begins here") && text.contains("#ff8000"));
/// ```
#[derive(Clone, Debug, Default)]
pub struct Annotations {
    labels: FxHashMap<Node, Vec<String>>,
    colours: FxHashMap<Node, Colour>,
}

impl Annotations {
    /// Adds a line of text to a node or a block.
    pub fn label(&mut self, node: Node, text: impl fmt::Display) -> &mut Self {
        self.labels.entry(node).or_default().push(text.to_string());
        self
    }

    /// Fills a node or a block with a colour.
    pub fn colour(&mut self, node: Node, colour: Colour) -> &mut Self {
        self.colours.insert(node, colour);
        self
    }

    /// Labels each integer of up to 64 bits of which some bits are known, as in `0×24 ????0001`.
    pub fn known_bits(&mut self, declarations: &Declarations, graph: &Graph) -> &mut Self {
        let all = Analyses::default().get::<AllKnownBits>(declarations, graph);
        for (node, width) in integers(graph) {
            let known = all.of(graph, node);
            if known.zero_mask() | known.one_mask() != 0 {
                self.label(node, spell_bits(known, width));
            }
        }
        self
    }

    /// Labels each integer of up to 64 bits whose range is not full, as it is in the last block that dominates its uses.
    pub fn ranges(&mut self, declarations: &Declarations, graph: &Graph) -> &mut Self {
        let analyses = Analyses::default();
        let ranges = analyses.get::<ValueRanges>(declarations, graph);
        let liveness = analyses.get::<Liveness>(declarations, graph);
        for (node, _) in integers(graph) {
            let range = liveness.home(node).map(|block| ranges.at(graph, node, block));
            if let Some(range) = range.filter(|range| !range.is_full()) {
                self.label(node, spell_range(range));
            }
        }
        self
    }

    /// Labels and shades each block by how often it is estimated to run in one call.
    pub fn frequencies(&mut self, declarations: &Declarations, graph: &Graph) -> &mut Self {
        let analyses = Analyses::default();
        let (cfg, frequencies) =
            (analyses.get::<Cfg>(declarations, graph), analyses.get::<Frequencies>(declarations, graph));
        let each: Vec<_> = cfg.ids().map(|id| (cfg.node(id), f64::from(frequencies.block(id)))).collect();
        self.heat(&each, |frequency| format!("frequency {frequency:.2}"))
    }

    /// Labels and shades each block by how often it ran, which the interpreter's `Counts::block` tells.
    pub fn counts(&mut self, graph: &Graph, count: impl Fn(Node) -> u64) -> &mut Self {
        let each: Vec<_> =
            graph.nodes_of([Opcode::Block]).map(|block| (block, count(block) as f64)).collect();
        self.heat(&each, |count| format!("ran {count}×"))
    }

    /// Labels and shades each block by about how often it ran, if the function has been given a profile.
    pub fn profile(&mut self, declarations: &Declarations, graph: &Graph) -> &mut Self {
        let attributes = declarations.entity(graph.function()).as_function();
        if attributes.is_none_or(|attributes| attributes.entry_count.is_none()) {
            return self;
        }
        let analyses = Analyses::default();
        let cfg = analyses.get::<Cfg>(declarations, graph);
        let frequencies = analyses.get::<Frequencies>(declarations, graph);
        let each: Vec<_> = cfg.ids().filter_map(|id| Some((cfg.node(id), frequencies.count(id)?))).collect();
        self.heat(&each, |count| format!("ran about {count:.0}×"))
    }

    fn heat(&mut self, blocks: &[(Node, f64)], spell: impl Fn(f64) -> String) -> &mut Self {
        let most = blocks.iter().map(|&(_, amount)| amount).fold(1.0, f64::max);
        for &(block, amount) in blocks {
            self.label(block, spell(amount)).colour(block, Colour::heat(amount.ln_1p() / most.ln_1p()));
        }
        self
    }

    pub(crate) fn labels_of(&self, node: Node) -> &[String] {
        self.labels.get(&node).map_or(&[], Vec::as_slice)
    }

    pub(crate) fn colour_of(&self, node: Node) -> Option<Colour> {
        self.colours.get(&node).copied()
    }
}

/// The integers that the analyses describe, with their widths. A constant speaks for itself.
fn integers(graph: &Graph) -> impl Iterator<Item = (Node, u16)> {
    let variables = graph.nodes().filter(|&node| graph.mode(node).is_int() && graph.as_const(node).is_none());
    variables.filter_map(|node| Some((node, graph.mode(node).bits().filter(|&bits| bits <= 64)?)))
}

/// The bits from the highest down, with long runs counted.
fn spell_bits(known: KnownBits, width: u16) -> String {
    let symbol = |bit: u16| match (known.zero_mask() >> bit & 1, known.one_mask() >> bit & 1) {
        (1, _) => '0',
        (_, 1) => '1',
        _ => '?',
    };
    let symbols: Vec<char> = (0..width).rev().map(symbol).collect();
    let spell = |run: &[char]| match run.len() {
        ..8 => run.iter().collect(),
        length => format!(" {}×{length} ", run[0]),
    };
    let runs: String = symbols.chunk_by(char::eq).map(spell).collect();
    format!("bits {}", runs.split_whitespace().collect::<Vec<_>>().join(" "))
}

/// By the reading that describes it exactly. A range that wraps round in both is given by what it lacks.
fn spell_range(range: Range) -> String {
    let ((least, greatest), (lowest, highest)) = (range.unsigned_bounds(), range.signed_bounds());
    if u128::from(greatest - least) + 1 == range.count() {
        format!("in {least}..={greatest}")
    } else if u128::from(highest.abs_diff(lowest)) + 1 == range.count() {
        format!("in {lowest}..={highest}")
    } else {
        format!("all but {} values", u128::from(greatest) + 1 - range.count())
    }
}

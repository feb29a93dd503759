//! The look that all views share.

use dot_writer::{Attributes, Scope};
use firth_irgraph::{Mode, Opcode};

use crate::difference::Change;
use crate::{Style, escape};

pub(crate) const BLOCK_FILL: &str = "#e2e2d2";
pub(crate) const CONSTANT_FILL: &str = "#fff6cc";
pub(crate) const CONTROL_FILL: &str = "#ffdcd9";
pub(crate) const MEMORY_FILL: &str = "#d9e6ff";
pub(crate) const PARAMETER_FILL: &str = "#f3e3fa";
pub(crate) const PLAIN_FILL: &str = "#f6f6f0";
pub(crate) const PHI_FILL: &str = "#d5f0d0";

pub(crate) const STUB_FILL: &str = "#e8e8e8";
pub(crate) const FOLLOWED_FILL: &str = "#ffb347";

/// Whether a drawing is in colour or in grey.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Ink {
    #[default]
    Colour,
    Grey,
}

impl Ink {
    pub fn of(style: Style) -> Self {
        if style.colours { Self::Colour } else { Self::Grey }
    }

    /// One of the fills above in this ink. Three greys are as many as print can be trusted to keep apart.
    pub fn fill(self, fill: &str) -> &str {
        match (self, fill) {
            (Self::Colour, _) => fill,
            (Self::Grey, FOLLOWED_FILL) => "gray70",
            (Self::Grey, BLOCK_FILL | CONTROL_FILL | STUB_FILL) => "gray88",
            (Self::Grey, _) => "white",
        }
    }

    /// The colour of a line or a text in this ink.
    pub fn pen(self, colour: &str) -> &str {
        if self == Self::Colour { colour } else { "black" }
    }

    /// The attributes of the border of a box that differs from the other graph of a comparison.
    pub fn border(self, change: &Change) -> [(&'static str, &'static str); 4] {
        let (colour, pattern) = match change {
            Change::Added => ("#1a7f37", "filled"),
            Change::Changed(_) => ("#b35c00", "filled,dashed"),
            Change::Removed => ("#b42318", "filled,dotted"),
        };
        [("color", self.pen(colour)), ("style", pattern), ("penwidth", "3"), ("margin", "0.04")]
    }
}

/// With more boxes than this, Graphviz is told to settle for a rougher layout, which it finds far sooner.
const MOST_POLISHED: usize = 60;

/// Sets the lines of the title, and the defaults of a drawing with so many boxes.
pub(crate) fn begin<'a>(scope: &mut Scope, title: impl IntoIterator<Item = &'a str>, boxes: usize) {
    scope
        .graph_attributes()
        .set("label", &escape::quoted(title), true)
        .set("labelloc", "t", false)
        .set("newrank", "true", false)
        .set("ranksep", "0.3", false)
        .set("nodesep", "0.2", false)
        .set("fontname", "Helvetica", false);
    if boxes > MOST_POLISHED {
        scope.graph_attributes().set("nslimit", "1", false).set("mclimit", "0.5", false);
    }
    scope
        .node_attributes()
        .set("shape", "box", false)
        .set("style", "filled", false)
        .set("margin", "0.01", false)
        .set("width", "0", false)
        .set("height", "0", false)
        .set("fontname", "Helvetica", false)
        .set("fontsize", "11", false);
    scope.edge_attributes().set("fontname", "Helvetica", false).set("fontsize", "9", false).set(
        "arrowsize",
        "0.7",
        false,
    );
}

/// Makes a cluster look like a block, with a caption if its own node is not drawn.
pub(crate) fn block(cluster: &mut Scope, caption: Option<&str>, ink: Ink) {
    frame(cluster, caption, "rounded", ink.fill(PLAIN_FILL), "gray50");
}

/// Makes a cluster look like a loop.
pub(crate) fn cycle(cluster: &mut Scope, caption: &str, ink: Ink) {
    match ink {
        Ink::Colour => frame(cluster, Some(caption), "rounded,bold", "#eaf3ea", "#5c8a5c"),
        // A bold black frame would look like an edge of control.
        Ink::Grey => frame(cluster, Some(caption), "rounded", "gray95", "gray50"),
    }
}

fn frame(cluster: &mut Scope, caption: Option<&str>, style: &str, fill: &str, border: &str) {
    cluster
        .graph_attributes()
        .set("label", &escape::quoted(caption), true)
        .set("labeljust", "l", false)
        .set("fontsize", "10", false)
        .set("style", style, true)
        .set("bgcolor", fill, true)
        .set("color", border, true);
}

/// The colour of what carries this mode.
pub(crate) fn fill_of_mode(mode: Mode) -> &'static str {
    match mode {
        Mode::Block => BLOCK_FILL,
        Mode::Memory => MEMORY_FILL,
        Mode::Control => CONTROL_FILL,
        _ => "white",
    }
}

/// The colour of a node.
pub(crate) fn fill(opcode: Opcode, mode: Mode) -> &'static str {
    match opcode {
        Opcode::Phi if mode != Mode::Memory => PHI_FILL,
        Opcode::Const | Opcode::SymConst => CONSTANT_FILL,
        _ if opcode.is_terminator() => CONTROL_FILL,
        _ if mode == Mode::Tuple => MEMORY_FILL,
        _ => fill_of_mode(mode),
    }
}

/// An edge between a node and one of its inputs, which is drawn above it unless this is a backedge.
pub(crate) struct Edge {
    pub user: String,
    pub input: String,
    /// What it carries.
    pub mode: Mode,
    pub is_backedge: bool,
    /// What to write at the user's end.
    pub caption: Option<String>,
    /// Which output of a branch it is, if no port says.
    pub output: Option<String>,
    /// Whether only the other graph of a comparison has the user.
    pub is_removed: bool,
    pub ink: Ink,
}

impl Edge {
    pub(crate) fn write(self, scope: &mut Scope) {
        let Self { user, input, mode, is_backedge, caption, output, is_removed, ink } = self;
        // Graphviz puts the tail above the head, whichever end has the arrow.
        let (tail, head) = if is_backedge { (user, input) } else { (input, user) };
        let mut edge = scope.edge(tail, head).attributes();
        match mode {
            Mode::Control | Mode::Block => {
                edge.set("color", ink.pen("red"), false).set("penwidth", "2", false).set("weight", "4", false)
            }
            Mode::Memory => {
                let end = if is_backedge { "arrowhead" } else { "arrowtail" };
                let colour = if ink == Ink::Colour { "blue" } else { "gray55" };
                edge.set("color", colour, false).set(end, "empty", false)
            }
            _ => edge.set("color", "black", false),
        };
        if is_backedge {
            edge.set("style", "dashed", false)
        } else {
            edge.set("dir", "back", false)
        };
        if let Some(caption) = caption {
            edge.set(if is_backedge { "taillabel" } else { "headlabel" }, &escape::quoted([&*caption]), true);
        }
        if let Some(output) = output {
            // A backedge comes in aslant, so its label keeps closer to it, or it would land in the box.
            let (end, angle) = if is_backedge { ("headlabel", "-25") } else { ("taillabel", "-55") };
            edge.set(end, &escape::quoted([&*output]), true);
            edge.set("labeldistance", "2.4", false).set("labelangle", angle, false);
        }
        if is_removed {
            edge.set("style", "dotted", false);
        }
    }
}

/// An arrow in the direction in which control flows.
pub(crate) fn flow(scope: &mut Scope, from: &str, to: &str, is_backedge: bool, caption: Option<&str>) {
    let (tail, head) = if is_backedge { (to, from) } else { (from, to) };
    let mut edge = scope.edge(tail, head).attributes();
    edge.set("color", "red", false).set("penwidth", "1.5", false);
    if is_backedge {
        edge.set("style", "dashed", false).set("dir", "back", false);
    }
    if let Some(caption) = caption {
        edge.set("label", &format!(" {}", escape::quoted([caption])), true);
    }
}

/// Keeps a node below another, without an arrow.
pub(crate) fn keep_below(scope: &mut Scope, lower: &str, upper: &str) {
    scope.edge(upper, lower).attributes().set("style", "invis", false);
}

/// Keeps a node right below another, without an arrow, against the pull of its other edges.
pub(crate) fn keep_close_below(scope: &mut Scope, lower: &str, upper: &str) {
    scope.edge(upper, lower).attributes().set("style", "invis", false).set("weight", "8", false);
}

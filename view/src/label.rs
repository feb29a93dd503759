//! Boxes with rows and ports, as Graphviz's HTML-like labels.

use dot_writer::{Attributes, Scope};
use firth_irgraph::Opcode;

use crate::escape::markup;
use crate::style::Ink;

/// Of more ports in a row, the rest share the last.
pub(crate) const MOST_PORTS: usize = 12;
/// A port's text is cut to so many characters.
const LONGEST_PORT: usize = 44;
/// A line of code is wrapped after so many characters, and cut after so many rows.
const CODE_WIDTH: usize = 84;
const MOST_CODE_ROWS: usize = 8;

const NAME_COLOUR: &str = "#00585e";
const NOTE_COLOUR: &str = "#5a189a";

/// A cell at the head or foot of a box, to which an edge can lead.
pub(crate) struct Port {
    pub text: String,
    pub fill: &'static str,
}

/// Which row of a box a port is in.
#[derive(Clone, Copy)]
pub(crate) enum Side {
    Input,
    Output,
}

impl Side {
    fn port(self, position: usize) -> String {
        format!("{}{}", if matches!(self, Self::Input) { 'i' } else { 'o' }, position.min(MOST_PORTS - 1))
    }

    /// The end of an edge at one of the ports of the box with this name.
    pub fn end(self, name: &str, position: usize) -> String {
        format!("{name}:{}:{}", self.port(position), if matches!(self, Self::Input) { 'n' } else { 's' })
    }
}

/// Whether the port at this position, among so many, shares its cell.
pub(crate) fn is_shared(position: usize, count: usize) -> bool {
    count > MOST_PORTS && position >= MOST_PORTS - 1
}

/// A box, from the top down.
#[derive(Default)]
pub(crate) struct Label {
    rows: String,
    ink: Ink,
}

impl Label {
    pub fn in_ink(ink: Ink) -> Self {
        Self { rows: String::new(), ink }
    }

    fn row(&mut self, attributes: &str, content: &str) -> &mut Self {
        self.rows += &format!("<tr><td{attributes}>{content}</td></tr>\n");
        self
    }

    pub fn ports(&mut self, side: Side, ports: &[Port]) -> &mut Self {
        let cell = |(position, port): (usize, &Port)| {
            let mut text: String = port.text.chars().take(LONGEST_PORT).collect();
            text.extend((text.len() < port.text.len()).then_some('…'));
            let (text, fill) = match is_shared(position, ports.len()) {
                true => (format!("{position}…{}", ports.len() - 1), "white"),
                false => (text, port.fill),
            };
            let (name, text, fill) = (side.port(position), markup(&text), self.ink.fill(fill));
            format!(r#"<td port="{name}" bgcolor="{fill}"><font point-size="9">{text}</font></td>"#)
        };
        let cells: String = ports.iter().enumerate().take(MOST_PORTS).map(cell).collect();
        let table = r##"<table border="0" cellborder="1" cellspacing="0" cellpadding="1" color="#b0b0b0">"##;
        if ports.is_empty() {
            self
        } else {
            self.row(r#" cellpadding="0""#, &format!("{table}<tr>{cells}</tr></table>"))
        }
    }

    pub fn heading(&mut self, text: &str) -> &mut Self {
        self.row("", &format!("<b>{}</b>", markup(text)))
    }

    /// A heading that is followed by a name from the source, if there is one.
    pub fn named_heading(&mut self, text: &str, name: Option<&str>) -> &mut Self {
        self.long_heading(text, None, name)
    }

    /// The same, with a short attribute in between.
    pub fn long_heading(&mut self, text: &str, attribute: Option<&str>, name: Option<&str>) -> &mut Self {
        let mut heading = format!("<b>{}</b>", markup(text));
        if let Some(attribute) = attribute {
            heading += &format!("  {}", markup(attribute));
        }
        if let Some(name) = name {
            heading += &format!(r#"<font color="{}">  {}</font>"#, self.ink.pen(NAME_COLOUR), markup(name));
        }
        self.row("", &heading)
    }

    /// The heading of a node, with its attribute below.
    pub fn operation(
        &mut self,
        opcode: Opcode,
        number: u32,
        mode: Option<&str>,
        name: Option<&str>,
        attribute: Option<&str>,
    ) -> &mut Self {
        let mode = mode.map(|mode| format!(": {mode}")).unwrap_or_default();
        self.named_heading(&format!("{opcode} {number}{mode}"), name);
        if let Some(attribute) = attribute {
            self.detail(attribute);
        }
        self
    }

    pub fn detail(&mut self, text: &str) -> &mut Self {
        self.row("", &format!(r#"<font point-size="9">{}</font>"#, markup(text)))
    }

    /// Annotations, which are told from the node's own text by their italics.
    pub fn notes<'a>(&mut self, notes: impl IntoIterator<Item = &'a String>) -> &mut Self {
        for line in notes.into_iter().flat_map(|note| note.lines()) {
            let colour = self.ink.pen(NOTE_COLOUR);
            self.row(
                "",
                &format!(r#"<font point-size="10" color="{colour}"><i>{}</i></font>"#, markup(line)),
            );
        }
        self
    }

    /// The end of an edge that is not drawn, on a background of its own.
    pub fn stub(&mut self, text: &str, fill: &str) -> &mut Self {
        let attributes = format!(r#" cellpadding="1" bgcolor="{}""#, self.ink.fill(fill));
        self.row(&attributes, &format!(r#"<font point-size="9">{}</font>"#, markup(text)))
    }

    /// A line of code, wrapped, on a background of its own if one is given.
    pub fn code(&mut self, text: &str, fill: Option<String>) -> &mut Self {
        let fill = fill.map(|fill| format!(r#" bgcolor="{fill}""#)).unwrap_or_default();
        let characters: Vec<char> = text.chars().collect();
        for (position, piece) in characters.chunks(CODE_WIDTH).enumerate().take(MOST_CODE_ROWS) {
            let indent = if position == 0 { "" } else { "      " };
            let is_cut = position + 1 == MOST_CODE_ROWS && characters.len() > MOST_CODE_ROWS * CODE_WIDTH;
            let (piece, rest) = (markup(&String::from_iter(piece)), if is_cut { "…" } else { "" });
            let text = format!(r#"<font face="Courier" point-size="10"> {indent}{piece}{rest} </font>"#);
            self.row(&format!(r#" align="left" cellpadding="0"{fill}"#), &text);
        }
        self
    }

    /// Draws the box under a name, which is also its id in SVG, with any further attributes.
    pub fn write(&self, scope: &mut Scope, name: &str, fill: &str, more: &[(&str, &str)]) {
        let table =
            format!("<<table border=\"0\" cellspacing=\"0\" cellpadding=\"2\">\n{}</table>>", self.rows);
        let mut node = scope.node_named(name);
        node.set("id", name, true).set("label", &table, false).set("fillcolor", fill, true);
        more.iter().for_each(|(attribute, value)| _ = node.set(attribute, value, true));
    }
}

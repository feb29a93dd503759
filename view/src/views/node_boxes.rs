//! What the box of a node says. An input whose edge is not drawn is named instead.

use dot_writer::Scope;
use firth_irgraph::{Mode, Opcode};

use super::flow::{block_list, block_numbers};
use super::nodes::{Nodes, name};
use crate::difference::Change;
use crate::focus::carried;
use crate::label::{Label, MOST_PORTS, Port, Side};
use crate::snapshot::{CALLEE_INPUT, NodeData};
use crate::style;

/// An attribute that is no longer than this, such as a relation, shares the row of the heading.
const LONGEST_IN_HEADING: usize = 8;
/// Without ports, a node lists at most so many operands.
const MOST_OPERANDS: usize = 8;
/// Without ports, this stands for an operand that has an edge.
const DRAWN_OPERAND: &str = "·";

impl Nodes<'_> {
    pub(super) fn write_box(&self, scope: &mut Scope, node: &NodeData) {
        let look = self.look;
        let mut label = Label::in_ink(self.ink);
        if let Some(stub) = self.flow.stub_in(node.number) {
            label.stub(&stub, style::CONTROL_FILL);
        }
        if look.style.ports {
            label.ports(Side::Input, &self.input_ports(node));
        }
        let caption = self.caption(node);
        let short_caption = caption.as_deref().filter(|caption| caption.len() <= LONGEST_IN_HEADING);
        label.long_heading(&self.heading(node), short_caption, self.source_name(node));
        if let Some(caption) = caption.as_deref().filter(|_| short_caption.is_none()) {
            label.detail(caption);
        }
        if let Some(Change::Changed(former)) = &node.change {
            label.notes([former]);
        }
        self.add_notes(&mut label, node);
        self.add_stubs(&mut label, node);
        if look.style.ports {
            let ports: Vec<Port> = self.results(node).skip(1).map(|proj| self.output_port(proj)).collect();
            label.ports(Side::Output, &ports);
        }

        let mut annotated = self.results(node).filter(|it| !it.is_removed());
        let colour = annotated.find_map(|it| look.annotations.colour_of(it.handle)).map(|it| it.to_string());
        let is_followed = self.results(node).any(|it| look.is_followed(it));
        let own_fill = if is_followed { style::FOLLOWED_FILL } else { style::fill(node.opcode, node.mode) };
        let uses_followed = self.inputs(node).any(|input| look.is_followed(input));
        let border = match &node.change {
            Some(change) => self.ink.border(change).to_vec(),
            None if is_followed || uses_followed || self.results(node).any(|it| self.is_centre(it)) => {
                vec![("penwidth", "3")]
            }
            None => Vec::new(),
        };
        label.write(scope, &name(node.number), colour.as_deref().unwrap_or(self.ink.fill(own_fill)), &border);
    }

    /// The node, and then the `Proj`s that are drawn as a part of it.
    fn results<'a>(&'a self, node: &'a NodeData) -> impl Iterator<Item = &'a NodeData> {
        self.snapshot.with_projs(node).take(if self.look.separates_projs { 1 } else { usize::MAX })
    }

    /// Without ports, a load or a call goes by the name of its value.
    fn source_name<'a>(&'a self, node: &'a NodeData) -> Option<&'a str> {
        let shows_results = !self.look.style.ports && node.opcode != Opcode::Start;
        let mut named = self.results(node).take(if shows_results { usize::MAX } else { 1 });
        named.find_map(|it| it.name.as_deref())
    }

    fn heading(&self, node: &NodeData) -> String {
        let style = self.look.style;
        let mut heading =
            node.change.as_ref().map(|change| format!("{} ", change.sign())).unwrap_or_default();
        heading += &node.opcode.to_string();
        // Stubs name blocks and values by their numbers.
        let is_referred_to = if node.is_block() {
            !self.stub_users.is_empty()
        } else {
            self.stub_users.contains_key(&node.number)
        };
        if style.numbers || is_referred_to {
            heading += &format!(" {}", node.own_number());
        }
        if let Some(mode) = node.mode_name.as_ref().filter(|_| style.numbers) {
            heading += &format!(": {mode}");
        }
        if !style.ports && !node.is_block() {
            heading += &self.operands(node);
        }
        heading
    }

    fn caption(&self, node: &NodeData) -> Option<String> {
        let caption = node.caption.as_ref()?;
        if self.look.style.alignments || node.opcode == Opcode::Asm {
            return Some(caption.clone());
        }
        let is_alignment =
            |field: &str| field.strip_prefix("align ").is_some_and(|it| it.parse::<u64>().is_ok());
        Some(caption.split(", ").filter(|field| !is_alignment(field)).collect::<Vec<_>>().join(", "))
    }

    /// The operands in brackets, unless all have edges. Memory that has an edge is left out, and so is a direct callee.
    fn operands(&self, node: &NodeData) -> String {
        let mut operands = Vec::new();
        for (position, input) in self.inputs(node).enumerate() {
            let is_callee = node.callee.is_some() && position == CALLEE_INPUT;
            match self.has_edge(node, position) {
                true if input.mode == Mode::Memory && node.opcode != Opcode::Phi => {}
                true => operands.push(DRAWN_OPERAND.to_owned()),
                false if is_callee => {}
                false => operands.push(self.short_name(input)),
            }
        }
        if operands.iter().all(|operand| operand == DRAWN_OPERAND) {
            return String::new();
        }
        if operands.len() > MOST_OPERANDS {
            operands.splice(MOST_OPERANDS.., ["…".to_owned()]);
        }
        format!(" ({})", operands.join(", "))
    }

    /// What an operand is called where there are no ports: a constant loses its mode, and a parameter its number.
    fn short_name(&self, input: &NodeData) -> String {
        match (&input.caption, &input.name) {
            (Some(value), _) if input.opcode == Opcode::Const => {
                value.split_once(' ').map_or(value.as_str(), |(_, number)| number).to_owned()
            }
            (Some(symbol), _) if input.is_constant() => symbol.clone(),
            (_, Some(name)) if self.is_inline_parameter(input) => name.clone(),
            (Some(output), None) if self.is_inline_parameter(input) => output.replace("value", "arg"),
            _ => input.reference(),
        }
    }

    fn input_ports(&self, node: &NodeData) -> Vec<Port> {
        if node.inputs.len() == 1 && self.has_edge(node, 0) {
            return Vec::new();
        }
        let ports = (0..node.inputs.len()).map(|position| self.input_port(node, position));
        ports.collect()
    }

    fn input_port(&self, node: &NodeData, position: usize) -> Port {
        let input = &self.snapshot[node.inputs[position].number];
        let (text, fill) = match &input.caption {
            _ if self.has_edge(node, position) => {
                (position.to_string(), style::fill_of_mode(carried(node, input)))
            }
            _ if node.callee.is_some() && position == CALLEE_INPUT => ("@".into(), style::CONSTANT_FILL),
            Some(value) if input.is_constant() => (value.clone(), style::CONSTANT_FILL),
            Some(output) if self.is_inline_parameter(input) && input.name.is_none() => {
                (format!("{} {}", input.reference(), output.replace("value", "arg")), style::PARAMETER_FILL)
            }
            _ if self.is_inline_parameter(input) => (input.reference(), style::PARAMETER_FILL),
            _ if input.mode.is_data() => (input.reference(), style::STUB_FILL),
            _ => (input.reference(), style::fill_of_mode(carried(node, input))),
        };
        Port { text, fill: if self.look.is_followed(input) { style::FOLLOWED_FILL } else { fill } }
    }

    fn output_port(&self, proj: &NodeData) -> Port {
        let mode = proj.mode_name.as_ref().filter(|_| proj.mode.is_data());
        let what = proj.name.as_ref().or(mode).or(proj.attribute.as_ref()).map_or("", String::as_str);
        let number = proj.own_number();
        let text = match self.stub_users.get(&proj.number) {
            Some(blocks) if proj.mode == Mode::Memory => {
                format!("%{number} → {}", block_numbers(self.snapshot, blocks))
            }
            Some(blocks) => format!("%{number} {what} → {}", block_numbers(self.snapshot, blocks)),
            None if self.look.style.numbers => format!("%{number} {what}"),
            None => what.to_owned(),
        };
        let is_followed = self.look.is_followed(proj);
        Port { text, fill: if is_followed { style::FOLLOWED_FILL } else { style::fill_of_mode(proj.mode) } }
    }

    /// The handles of removed nodes belong to another graph, so the annotations say nothing of them.
    fn add_notes(&self, label: &mut Label, node: &NodeData) {
        for result in self.results(node).filter(|result| !result.is_removed()) {
            let notes = self.look.annotations.labels_of(result.handle);
            if result.number == node.number {
                label.notes(notes);
            } else {
                label.notes(
                    &notes.iter().map(|note| format!("%{}: {note}", result.number)).collect::<Vec<_>>(),
                );
            }
        }
    }

    /// Says where the stubs are that stand for the node's results, unless its ports do.
    fn add_stubs(&self, label: &mut Label, node: &NodeData) {
        let is_crowded = node.projs.len() > MOST_PORTS;
        if let Some(stub) = node.home.filter(|_| is_crowded).and_then(|block| self.flow.stub_out(block)) {
            label.stub(&stub, style::CONTROL_FILL);
        }
        let has_rows = !self.look.style.ports && !is_crowded;
        for result in self.results(node).filter(|result| has_rows || result.number == node.number) {
            let Some(blocks) = self.stub_users.get(&result.number) else { continue };
            let subject = match &result.attribute {
                _ if result.number == node.number => String::new(),
                Some(way) if result.mode == Mode::Control => format!("{way} "),
                _ => format!("%{} ", result.own_number()),
            };
            let fill = if self.look.is_followed(result) { style::FOLLOWED_FILL } else { style::STUB_FILL };
            label.stub(&format!("{subject}→ {}", block_list(self.snapshot, blocks)), fill);
        }
    }
}

//! Graphs as they stand in a file, and how they become graphs again.
//!
//! A node whose label is a number gets that number. The others get later ones, in the order of the file.
//! Nodes are made in the order of their numbers and only then linked, so any node may refer to any other.

use rustc_hash::FxHashMap;

use super::{Reader, Stored, Writer};
use crate::form::term::{Fields, Kind, Result, Sigil, Term, fail};
use crate::{Entity, Expect, Graph, Location, Mode, Name, Node, NodeMap, Op, Opcode, Output, Scalar, Symbol};

/// Stored numbers leave half the range to the nodes that passes will make.
const MAX_NUMBER: u32 = i32::MAX as u32;

/// A parsed graph.
pub struct StoredGraph {
    pub function: Term,
    /// A record of what [`Writer::graph_fields`] gives.
    pub fields: Term,
    pub nodes: Vec<StoredNode>,
}

/// A parsed node.
pub struct StoredNode {
    pub label: Term,
    /// The name of its operation, tagged with the attribute if there is one.
    pub op: Term,
    pub mode: Option<Term>,
    pub block: Option<Term>,
    /// The block under whose heading it stands, which is its own if it is pinned and names no other.
    pub heading: Option<usize>,
    /// Labels, or constants in the form that [`inline_operand`] gives.
    pub inputs: Vec<Term>,
    pub name: Option<Term>,
    pub location: Option<Term>,
}

/// The mode that a node of this operation has unless the file says otherwise.
pub fn implied_mode(op: &Op) -> Option<Mode> {
    Some(match (op, op.opcode().shape().mode) {
        (Op::Const(value), _) => value.mode(),
        (Op::SymConst(Symbol::Address(_) | Symbol::Label(..)), _) | (_, Expect::Ptr) => Mode::Ptr,
        (Op::Proj(Output::Value(_) | Output::Thrown | Output::Selector), _) => return None,
        (Op::Proj(Output::Memory), _) | (_, Expect::Memory) => Mode::Memory,
        (Op::Proj(_), _) | (_, Expect::Control) => Mode::Control,
        (_, Expect::Bool) => Mode::I1,
        (_, Expect::Tuple) => Mode::Tuple,
        (_, Expect::Block) => Mode::Block,
        _ => return None,
    })
}

/// Whether an input may spell such a node's attribute in place of its label. The attribute then stands for
/// the node of that kind with the lowest number, which is made if the graph has none.
pub fn inline_operand(op: &Op, mode: Mode) -> bool {
    matches!(op, Op::Const(_) | Op::SymConst(Symbol::Address(_))) && implied_mode(op) == Some(mode)
}

impl Writer<'_> {
    pub fn node_label(graph: &Graph, node: Node) -> Term {
        Kind::Reference(Sigil::Node, graph.number(node).to_string().into()).into()
    }

    /// What is known of a graph apart from its nodes.
    pub fn graph_fields(&self, graph: &Graph) -> Vec<Term> {
        let mut fields = Vec::new();
        let after_last = graph.nodes().map(|node| graph.number(node) + 1).max();
        self.optional("placed", &graph.is_placed(), &mut fields);
        self.optional("no_folding", &!graph.is_folding(), &mut fields);
        let next_number = Some(graph.next_number()).filter(|&next| Some(next) != after_last);
        self.optional("next_number", &next_number, &mut fields);
        if graph.knows_backedges() {
            let mut edges = Vec::new();
            for block in graph.nodes().filter(|&node| graph.opcode(node) == Opcode::Block) {
                let closes_loop =
                    |&(position, _): &(usize, &Node)| graph.is_backedge(block, position) == Some(true);
                edges.extend(
                    graph.inputs(block).iter().enumerate().filter(closes_loop).map(|(_, &edge)| edge),
                );
            }
            edges.sort_unstable_by_key(|&edge| graph.number(edge));
            let labels = edges.into_iter().map(|edge| Self::node_label(graph, edge));
            fields.push(Term::tagged("backedges", Term::list(labels)));
        }
        fields
    }
}

/// A node whose parts have been read. It refers to others by their position among the drafts.
struct Draft {
    number: u32,
    op: Op,
    mode: Mode,
    block: Option<usize>,
    inputs: Vec<usize>,
    location: Option<Location>,
}

#[derive(Default)]
struct Drafts<'s> {
    nodes: Vec<Draft>,
    labels: FxHashMap<&'s [u8], usize>,
    inline: FxHashMap<Op, usize>,
    next_number: u32,
}

impl Reader {
    pub(super) fn add_graph(&mut self, stored: &StoredGraph) -> Result<()> {
        let function = Entity::read(&stored.function, self)?;
        if self.program.entity(function).as_function().is_none() || self.program.graph(function).is_some() {
            return fail(stored.function.at, "only a function has a graph, and only one");
        }
        let mut fields = Fields::of(&stored.fields);
        let next_number =
            fields.take("next_number").map(|term| read_number(&term, term.as_atom())).transpose()?;
        let mut drafts = Drafts { next_number: next_number.unwrap_or(0), ..Drafts::default() };
        drafts.declare(&stored.nodes, self)?;
        drafts.link(&stored.nodes, self)?;
        let Some(start) = drafts.root(Opcode::Start, &stored.nodes)? else {
            return fail(stored.function.at, "the graph has no `Start`");
        };
        let written_end = drafts.root(Opcode::End, &stored.nodes)?;
        let end = written_end.unwrap_or_else(|| drafts.add_end());
        let (mut graph, nodes) = drafts.build(function, start, end);
        if written_end.is_none() && has_sound_edges(&graph) {
            graph.update_keep_alives();
        }
        if let Some(edges) = fields.take("backedges") {
            let edges = edges.items()?.iter().map(|label| Ok(nodes[drafts.find(label)?]));
            graph.set_backedges(edges.collect::<Result<Vec<Node>>>()?);
        }
        graph.set_folding(!self.optional::<bool>("no_folding", &mut fields)?);
        if self.optional("placed", &mut fields)? {
            graph.mark_placed();
        }
        let mut places = NodeMap::new(&graph);
        for (stored, node) in stored.nodes.iter().zip(nodes) {
            places[node] = Some(stored.op.at);
            if let Some(name) = &stored.name {
                graph.set_source_name(node, Option::<Name>::read(name, self)?);
            }
        }
        self.places.nodes.insert(function.0, places);
        self.program.set_graph(graph);
        fields.finish()
    }
}

fn read_number(term: &Term, digits: Option<&str>) -> Result<u32> {
    let number = digits.and_then(|digits| digits.parse().ok()).filter(|&number| number <= MAX_NUMBER);
    number.map_or_else(|| term.expected(&format!("a node number from 0 to {MAX_NUMBER}")), Ok)
}

/// The number that a label gives its node. `%007` is a name like any other.
fn own_number(label: &Term) -> Result<Option<u32>> {
    match label.as_label(Sigil::Node) {
        Some(digits @ ([b'0'] | [b'1'..=b'9', ..])) if digits.iter().all(u8::is_ascii_digit) => {
            read_number(label, str::from_utf8(digits).ok()).map(Some)
        }
        _ => Ok(None),
    }
}

/// Whether control flow can be walked without a panic, although the graph has not been verified.
fn has_sound_edges(graph: &Graph) -> bool {
    graph.nodes().all(|node| match graph.opcode(node) {
        Opcode::Block => graph.inputs(node).iter().all(|&edge| graph.block(edge).is_some()),
        _ => graph.inputs(node).iter().all(|&input| graph.mode(input) != Mode::Control),
    })
}

impl<'s> Drafts<'s> {
    fn fresh_number(&mut self) -> u32 {
        self.next_number += 1;
        self.next_number - 1
    }

    /// Adds a node that the file only implies.
    fn add(&mut self, op: Op, block: Option<usize>, inputs: Vec<usize>) -> usize {
        let (number, mode) =
            (self.fresh_number(), implied_mode(&op).expect("an implied node has an implied mode"));
        self.nodes.push(Draft { number, op, mode, block, inputs, location: None });
        self.nodes.len() - 1
    }

    fn declare(&mut self, stored: &'s [StoredNode], reader: &Reader) -> Result<()> {
        let numbers = stored.iter().map(|node| own_number(&node.label)).collect::<Result<Vec<_>>>()?;
        self.next_number = numbers.iter().flatten().map(|number| number + 1).fold(self.next_number, u32::max);
        for (position, (node, number)) in stored.iter().zip(numbers).enumerate() {
            match node.label.as_label(Sigil::Node) {
                Some(label) if self.labels.insert(label, position).is_some() => {
                    return fail(node.label.at, format!("`%{}` is defined twice", label.escape_ascii()));
                }
                None if !node.label.is_nothing() => return node.label.expected("a node's number or name"),
                _ => {}
            }
            let op = Op::read(&node.op, reader)?;
            let mode = match (&node.mode, implied_mode(&op)) {
                (Some(mode), _) => Mode::read(mode, reader)?,
                (None, Some(mode)) => mode,
                (None, None) => return fail(node.op.at, format!("this `{}` needs a mode", op.opcode())),
            };
            let location = node.location.as_ref().map_or(Ok(None), |term| Stored::read(term, reader))?;
            let number = number.unwrap_or_else(|| self.fresh_number());
            if inline_operand(&op, mode) {
                let lowest = self.inline.entry(op.clone()).or_insert(position);
                if self.nodes.get(*lowest).is_some_and(|other| other.number > number) {
                    *lowest = position;
                }
            }
            self.nodes.push(Draft { number, op, mode, block: None, inputs: Vec::new(), location });
        }
        Ok(())
    }

    fn link(&mut self, stored: &[StoredNode], reader: &Reader) -> Result<()> {
        for (position, node) in stored.iter().enumerate() {
            self.nodes[position].block = match &node.block {
                Some(label) if label.is_nothing() => None,
                Some(label) => Some(self.find_block(label)?),
                None => node.heading.filter(|_| !self.nodes[position].op.opcode().is_floating()),
            };
            let inputs = node.inputs.iter().map(|input| self.operand(input, reader));
            self.nodes[position].inputs = inputs.collect::<Result<_>>()?;
        }
        Ok(())
    }

    fn find(&self, term: &Term) -> Result<usize> {
        let Some(label) = term.as_label(Sigil::Node) else { return term.expected("a node") };
        let found = self.labels.get(label).copied();
        found.map_or_else(|| fail(term.at, format!("`%{}` is not defined", label.escape_ascii())), Ok)
    }

    fn find_block(&self, label: &Term) -> Result<usize> {
        let block = self.find(label)?;
        if self.nodes[block].op == Op::Block { Ok(block) } else { label.expected("a block") }
    }

    fn operand(&mut self, term: &Term, reader: &Reader) -> Result<usize> {
        let op = match &term.kind {
            Kind::Tagged(tag, _) if tag == "address" => Op::SymConst(Symbol::read(term, reader)?),
            Kind::Tagged(..) => Op::Const(Scalar::read(term, reader)?),
            _ => return self.find(term),
        };
        Ok(self.inline.get(&op).copied().unwrap_or_else(|| {
            let made = self.add(op.clone(), None, Vec::new());
            self.inline.insert(op, made);
            made
        }))
    }

    /// The graph's only `Start` or `End`.
    fn root(&self, opcode: Opcode, stored: &[StoredNode]) -> Result<Option<usize>> {
        let mut found = (0..stored.len()).filter(|&position| self.nodes[position].op.opcode() == opcode);
        match (found.next(), found.next()) {
            (_, Some(second)) => fail(stored[second].op.at, format!("a graph has only one `{opcode}`")),
            (Some(root), _) if self.nodes[root].block.is_none() => {
                fail(stored[root].op.at, format!("`{opcode}` must be in a block"))
            }
            (root, _) => Ok(root),
        }
    }

    /// Adds the `End`, in a block that every way out of the function leads to.
    fn add_end(&mut self) -> usize {
        let leaves = |&node: &usize| self.nodes[node].op.opcode().leaves_function();
        let exits = (0..self.nodes.len()).filter(leaves).collect();
        let block = self.add(Op::Block, None, exits);
        self.add(Op::End, Some(block), Vec::new())
    }

    /// The graph, and the node that each draft became.
    fn build(&self, function: Entity, start: usize, end: usize) -> (Graph, Vec<Node>) {
        let mut order: Vec<usize> = (0..self.nodes.len()).collect();
        order.sort_unstable_by_key(|&position| self.nodes[position].number);
        let mut graph = Graph::without_nodes(function);
        let mut nodes = vec![Node::default(); order.len()];
        for &position in &order {
            let Draft { number, ref op, mode, location, .. } = self.nodes[position];
            nodes[position] = graph.restore_node(number, op.clone(), mode);
            graph.set_location(nodes[position], location);
        }
        graph.restore_roots(nodes[start], nodes[end], self.next_number);
        // Blocks come before inputs, or else a tuple would take its `Proj`s along into its own block.
        for &position in &order {
            graph.set_block(nodes[position], self.nodes[position].block.map(|block| nodes[block]));
        }
        let mut inputs = Vec::new();
        for &position in &order {
            inputs.clear();
            inputs.extend(self.nodes[position].inputs.iter().map(|&input| nodes[input]));
            graph.set_inputs(nodes[position], &inputs);
            graph.find_twin(nodes[position]);
        }
        (graph, nodes)
    }
}

//! The body of a function.
//!
//! Blocks are written in reverse postorder, so each value is written before its users, but for those that are
//! `Phi`s. A `Phi` therefore gets only its name when its block is written, and its line at the very end. Memory has no
//! counterpart in the text: the order of the instructions says it all.

mod arithmetic;
mod calls;
mod compounds;
mod control;
mod lifetimes;
mod math;
mod memory;
mod workarounds;

use std::fmt::{self, Display, Write};

use firth_irgraph::{
    CallRules, Graph, Mode, Name, Node, NodeMap, NodeSet, Op, Opcode, Output, Scalar, Symbol,
};

use super::constants::scalar;
use super::debug::Subprogram;
use super::metadata::MetadataId;
use super::text::{Scope, commas};
use super::types::{flat_type, overload_suffix};
use super::{Module, Result, WriteError};

/// An operand. It prints with its type, as in `i32 %x`.
#[derive(Clone)]
struct Value {
    mode: Mode,
    ty: String,
    /// A local name, or a constant.
    text: String,
}

impl Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.ty, self.text)
    }
}

impl Value {
    /// An integer, or a vector with it in every lane.
    fn int(mode: Mode, number: i64) -> Self {
        let text = match mode {
            Mode::I1 => (number & 1 == 1).to_string(),
            Mode::Vector(vector) => {
                let lane = Self::int(vector.lane(), number);
                format!("<{}>", commas(std::iter::repeat_n(lane, vector.lanes().into())))
            }
            _ => number.to_string(),
        };
        Self { mode, ty: flat_type(mode), text }
    }

    fn is_constant(&self) -> bool {
        !self.text.starts_with('%')
    }
}

impl From<&Scalar> for Value {
    fn from(value: &Scalar) -> Self {
        Self { mode: value.mode(), ty: flat_type(value.mode()), text: scalar(value) }
    }
}

/// The name of the block that a function's `IJmp` enters for this target. Other functions may mention it.
pub(super) fn label_name(target: u32) -> String {
    format!("label.{target}")
}

pub(super) struct WrittenBody {
    /// The name of each parameter, with its `%`.
    pub parameters: Vec<String>,
    pub subprogram: Option<MetadataId>,
    /// What stands between the braces.
    pub text: String,
}

/// A block that has been written, but for its `Phi`s.
struct WrittenBlock {
    block: Node,
    phis: Vec<Node>,
    instructions: String,
}

pub(super) struct Body<'m, 'p> {
    module: &'m mut Module<'p>,
    graph: &'p Graph,
    subprogram: Option<Subprogram>,
    /// The `Slot`s whose lifetime markers are written.
    marked_slots: NodeSet,
    /// The accesses whose alias tags are written.
    tagged: NodeSet,
    values: NodeMap<Option<Value>>,
    labels: NodeMap<String>,
    scope: Scope,
    /// The number of the next unnamed value.
    next_number: usize,
    /// The node that is being written.
    current: Node,
    /// The source name of that node's value, until an instruction takes it.
    wanted_name: Option<&'p Name>,
    /// The instructions of the block that is being written.
    instructions: String,
    /// The `alloca`s that only the text needs. They go first in the entry block.
    scratch_slots: String,
}

impl<'m, 'p> Body<'m, 'p> {
    pub(super) fn write(module: &'m mut Module<'p>, graph: &'p Graph) -> Result<WrittenBody> {
        let mut blocks: Vec<(Node, Vec<Node>)> = graph.block_by_block().collect();
        blocks.retain(|&(block, _)| block != graph.end_block());
        blocks.iter_mut().for_each(|(_, nodes)| put_in_llvm_order(graph, nodes));
        let mut body = Self {
            subprogram: module.subprogram(graph),
            tagged: module.kept_tags.as_ref().map(|kept| kept.in_graph(graph)).unwrap_or_default(),
            module,
            graph,
            marked_slots: lifetimes::slots_unused_before_start(graph, &blocks),
            values: NodeMap::new(graph),
            labels: NodeMap::new(graph),
            scope: Scope::default(),
            next_number: 0,
            current: graph.start(),
            wanted_name: None,
            instructions: String::new(),
            scratch_slots: String::new(),
        };
        body.name_blocks(&blocks);
        let parameters = body.name_parameters();
        let text = body.blocks(&blocks).map_err(|error| {
            error.within(body.module.program, graph.function(), graph.location(body.current))
        })?;
        Ok(WrittenBody { parameters, subprogram: body.subprogram.map(|subprogram| subprogram.node), text })
    }

    fn name_blocks(&mut self, blocks: &[(Node, Vec<Node>)]) {
        let graph = self.graph;
        for (output, edge) in graph.nodes_of([Opcode::IJmp]).flat_map(|jump| graph.projs(jump)) {
            if let (Output::Target(target), Some(entry)) = (output, graph.destination(edge)) {
                self.labels[entry.user] = self.scope.fresh(label_name(target).as_bytes());
            }
        }
        for &(block, _) in blocks {
            if self.labels[block].is_empty() {
                let by_number = Name::from(format!("block{}", graph.number(block)));
                self.labels[block] =
                    self.scope.fresh(graph.source_name(block).unwrap_or(&by_number).as_bytes());
            }
        }
    }

    fn name_parameters(&mut self) -> Vec<String> {
        let graph = self.graph;
        let count = self.module.program.signature(graph.function()).parameters.len();
        let mut projs = vec![None; count];
        for (output, proj) in graph.projs(graph.start()) {
            if let Output::Value(position) = output {
                projs[position as usize] = Some(proj);
            }
        }
        let name = |proj: Option<Node>| match proj {
            Some(proj) => self.name_value(proj),
            None => self.local_name(None),
        };
        projs.into_iter().map(name).collect()
    }

    /// Gives a node that no instruction defines here a value, and returns its name.
    fn name_value(&mut self, node: Node) -> String {
        let name = self.local_name(self.graph.source_name(node));
        self.values[node] = Some(self.typed(self.graph.mode(node), name.clone()));
        name
    }

    fn local_name(&mut self, wanted: Option<&Name>) -> String {
        if let Some(wanted) = wanted {
            return format!("%{}", self.scope.fresh(wanted.as_bytes()));
        }
        self.next_number += 1;
        format!("%{}", self.next_number - 1)
    }

    fn blocks(&mut self, blocks: &[(Node, Vec<Node>)]) -> Result<String> {
        let written =
            blocks.iter().map(|(block, nodes)| self.block(*block, nodes)).collect::<Result<Vec<_>>>()?;
        let mut text = String::new();
        for WrittenBlock { block, phis, instructions } in written {
            let gap = if text.is_empty() { "" } else { "\n" };
            text += &format!("{gap}{}:\n", self.labels[block]);
            text += &std::mem::take(&mut self.scratch_slots);
            for phi in phis {
                text += &self.phi(phi)?;
            }
            text += &instructions;
        }
        Ok(text)
    }

    fn block(&mut self, block: Node, nodes: &[Node]) -> Result<WrittenBlock> {
        let graph = self.graph;
        self.landing_pad(block);
        let mut phis = Vec::new();
        for &node in nodes {
            self.current = node;
            match graph.opcode(node) {
                Opcode::Phi if graph.mode(node).is_data() => {
                    self.name_value(node);
                    phis.push(node);
                }
                Opcode::Phi | Opcode::Proj | Opcode::Start | Opcode::NoMem | Opcode::Sync | Opcode::Const => {
                }
                _ => self.node(node)?,
            }
        }
        Ok(WrittenBlock { block, phis, instructions: std::mem::take(&mut self.instructions) })
    }

    fn phi(&self, phi: Node) -> Result<String> {
        let graph = self.graph;
        let mut arms = Vec::new();
        for (&input, predecessor) in graph.inputs(phi).iter().zip(graph.predecessors(graph.block_of(phi))) {
            arms.push(format!("[ {}, %{} ]", self.value(input)?.text, self.labels[predecessor]));
        }
        let Value { ty, text, .. } = self.value(phi)?;
        Ok(format!("  {text} = phi {ty} {}\n", commas(arms)))
    }

    /// Writes the instructions of a node, and notes which value stands for its result.
    fn node(&mut self, node: Node) -> Result<()> {
        let graph = self.graph;
        let is_tuple = graph.mode(node) == Mode::Tuple;
        let result = if is_tuple { graph.find_proj(node, Output::Value(0)) } else { Some(node) };
        self.wanted_name = result.and_then(|result| graph.source_name(result));
        let value = match graph.opcode(node) {
            opcode if opcode.is_terminator() => self.terminator(node).map(|()| None)?,
            opcode if opcode.is_floating() => Some(self.floating(node)?),
            Opcode::Call => self.call(node)?,
            Opcode::Asm => self.assembly(node)?,
            _ => self.memory_operation(node)?,
        };
        self.wanted_name = None;
        if let Some(result) = result {
            self.values[result] = value;
        }
        Ok(())
    }

    fn value(&self, node: Node) -> Result<Value> {
        if let Some(constant) = self.graph.as_const(node) {
            return Ok(constant.into());
        }
        // The verifier has seen to it that a definition dominates its uses.
        let early = || WriteError::new(format!("node {} is used before its block", self.graph.number(node)));
        self.values[node].clone().ok_or_else(early)
    }

    /// The values of those inputs of a node that are data, in order.
    fn operands(&self, node: Node) -> Result<Vec<Value>> {
        let data = self.graph.inputs(node).iter().filter(|&&input| self.graph.mode(input).is_data());
        data.map(|&input| self.value(input)).collect()
    }

    fn typed(&self, mode: Mode, text: impl Into<String>) -> Value {
        Value { mode, ty: self.module.types.of_mode(mode), text: text.into() }
    }

    /// Writes an instruction that has no result, at the current node's place in the source.
    fn emit(&mut self, instruction: impl Display) {
        let location = self.graph.location(self.current);
        let is_call = matches!(
            self.graph.opcode(self.current),
            Opcode::Call | Opcode::Alloc | Opcode::Free | Opcode::Math
        );
        let written = match self.subprogram.filter(|_| location.is_some() || is_call) {
            Some(subprogram) => {
                writeln!(
                    self.instructions,
                    "  {instruction}, !dbg {}",
                    self.module.location(subprogram, location)
                )
            }
            None => writeln!(self.instructions, "  {instruction}"),
        };
        written.expect("a string takes any text");
    }

    /// Writes an instruction whose result is a step on the way to the current node's.
    fn step(&mut self, mode: Mode, instruction: impl Display) -> Value {
        let name = self.local_name(None);
        self.emit(format_args!("{name} = {instruction}"));
        self.typed(mode, name)
    }

    /// Writes the instruction that gives the current node's result, and so has its source name.
    fn define(&mut self, mode: Mode, instruction: impl Display) -> Value {
        let wanted = self.wanted_name.take();
        let name = self.local_name(wanted);
        self.emit(format_args!("{name} = {instruction}"));
        self.typed(mode, name)
    }

    /// Ends the current node with a `freeze` of a value that may be `undef` or poison.
    fn freeze(&mut self, value: &Value) -> Value {
        self.define(value.mode, format_args!("freeze {value}"))
    }

    /// A conversion such as `zext`, or the value itself if it has that mode already.
    fn convert(&mut self, operator: &str, value: &Value, mode: Mode) -> Value {
        if value.mode == mode {
            return value.clone();
        }
        self.step(mode, format_args!("{operator} {value} to {}", flat_type(mode)))
    }

    /// A `call` of a function that the program need not have, which is declared if it does not.
    fn external_call(&mut self, name: &str, result: Option<Mode>, arguments: &[Value]) -> String {
        let result = result.map_or("void".into(), flat_type);
        let program = self.module.program;
        // A local entity of this name has been given another.
        let is_present =
            program.find(name).is_some_and(|found| self.module.symbols.has_own_name(program, found));
        if !is_present && !self.module.declarations.contains_key(name) {
            let parameters = commas(arguments.iter().map(|argument| flat_type(argument.mode)));
            self.module.declarations.insert(name.into(), format!("declare {result} @{name}({parameters})"));
        }
        format!("call {result} @{name}({})", commas(arguments))
    }

    /// A `call` of `llvm.STEM`, which is overloaded on these modes.
    fn intrinsic(
        &mut self,
        stem: &str,
        overloads: &[Mode],
        result: Option<Mode>,
        arguments: &[Value],
    ) -> String {
        let suffixes: String = overloads.iter().map(|&mode| format!(".{}", overload_suffix(mode))).collect();
        self.external_call(&format!("llvm.{stem}{suffixes}"), result, arguments)
    }

    /// Ends the current node with an intrinsic that is overloaded on the mode of its result alone.
    fn define_by_intrinsic(&mut self, stem: &str, mode: Mode, arguments: &[Value]) -> Value {
        let call = self.intrinsic(stem, &[mode], Some(mode), arguments);
        self.define(mode, call)
    }

    fn symbol(&mut self, symbol: Symbol) -> Result<Value> {
        let Symbol::CatchId(information) = symbol else {
            return Ok(self.typed(Mode::Ptr, self.module.address(symbol)?));
        };
        let information =
            self.typed(Mode::Ptr, information.map_or("null", |entity| self.module.symbols.name(entity)));
        let call = self.intrinsic("eh.typeid.for", &[], Some(Mode::I32), &[information]);
        Ok(self.define(Mode::I32, call))
    }
}

/// Moves `Slot`s to the front of a block, as LLVM's passes expect, and a `musttail` call to just before the `ret`.
fn put_in_llvm_order(graph: &Graph, nodes: &mut [Node]) {
    let must_be_last =
        |node| graph.call_site(node).is_some_and(|site| site.rules.contains(CallRules::MUST_TAIL));
    nodes.sort_by_key(|&node| match graph.opcode(node) {
        Opcode::Slot => 0,
        Opcode::Call if must_be_last(node) => 2,
        Opcode::Return => 3,
        _ => 1,
    });
}

fn unsupported(op: &Op) -> WriteError {
    WriteError::new(format!("the operation `{}` cannot be written as LLVM IR", op.opcode()))
}

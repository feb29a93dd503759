//! Selected code as text, for `--dump-after` and the trace.
//!
//! It reads as assembly on virtual registers. A block lists its parameters after its label, and a jump its arguments.
//! Where the nodes are known, a comment names the node of each line.

use std::fmt::{self, Display, Formatter};

use firth_analysis::BlockId;
use firth_irgraph::Declarations;

use super::code::{Area, BlockSource, Code, Exit, Selected};
use super::inst::{Inst, Kind, Label, Reg, Sym};
use crate::machine::{Instruction, Value};

/// Comments begin in this column, unless the line is longer.
const COMMENT_COLUMN: usize = 36;

pub(super) struct Dump<'a> {
    pub(super) selected: &'a Selected,
    pub(super) declarations: &'a Declarations,
}

impl Display for Dump<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let machine = &self.selected.machine;
        for recipe in machine.values.iter().filter_map(|info| info.recipe) {
            let (code, origin) = &self.selected.codes[recipe.code as usize];
            write_line(f, &format!("constant {}", self.code(code)), origin.node)?;
        }
        for block in machine.flow().blocks() {
            self.write_block(f, block)?;
        }
        Ok(())
    }
}

impl Dump<'_> {
    fn write_block(&self, f: &mut Formatter<'_>, id: BlockId) -> fmt::Result {
        let machine = &self.selected.machine;
        let provenance = self.selected.provenance.as_ref();
        let block = machine.block(id);
        let label = format!("{}:", Label(id.index() as u32));
        let node = provenance.map(|known| format!("block %{}, ", known.blocks[id.index()]));
        let frequency = machine.flow().frequency(id);
        writeln!(f, "{label:COMMENT_COLUMN$} @ {}frequency {frequency:.2}", node.unwrap_or_default())?;
        for &parameter in block.parameters {
            let node = provenance.and_then(|known| known.node_of(parameter));
            write_line(f, &format!("    parameter {parameter}"), node)?;
        }
        for instruction in block.instructions {
            let (code, origin) = &self.selected.codes[instruction.code as usize];
            let mut text = format!("    {}{}", self.code(code), self.fixed_operands(instruction));
            if matches!(code, Code::Exit(_)) && !block.arguments.is_empty() {
                let arguments: Vec<String> = block.arguments.iter().map(Value::to_string).collect();
                text += &format!("({})", arguments.join(", "));
            }
            write_line(f, &text, origin.node)?;
        }
        Ok(())
    }

    fn fixed_operands(&self, instruction: &Instruction) -> String {
        let mut text = String::new();
        for operand in self.selected.machine.operands(instruction) {
            if let Some(register) = operand.fixed {
                let direction = if operand.is_use() { "in" } else { "from" };
                text += &format!(" ({} {direction} {})", operand.value, Reg::from(register));
            }
        }
        text
    }

    fn code(&self, code: &Code) -> String {
        match code {
            Code::Plain(inst) | Code::Invoke(inst, _) | Code::UnmergeableCall(inst) => self.inst(inst),
            Code::Either(first, second) => format!("{}; {}", self.inst(first), self.inst(second)),
            Code::Framed(inst, area) => format!("{} in the {}", self.inst(inst), area_name(*area)),
            Code::Word(rd, value) => format!("mov {rd}, #{value:#x}"),
            Code::SetStack(address) => format!("set the stack to {address}"),
            Code::Loop(body) => body.iter().map(|inst| self.inst(inst)).collect::<Vec<_>>().join("; "),
            Code::BlockMove(block) => match block.source {
                BlockSource::Address(source) => {
                    format!("copy {} words from {source} to {}", block.words, block.destination)
                }
                BlockSource::Word(word) => {
                    format!("fill {} words at {} with {word:#x}", block.words, block.destination)
                }
            },
            Code::Assembly(template) => template.to_string(),
            Code::Nothing => "receive".into(),
            Code::Exit(exit) => self.exit(*exit),
        }
    }

    /// An instruction does not know the names of symbols, so they are filled in here.
    fn inst(&self, inst: &Inst) -> String {
        let text = inst.to_string();
        match inst.kind {
            Kind::Call { callee: symbol }
            | Kind::TailCall { callee: symbol }
            | Kind::SymbolAddress { symbol, .. } => {
                text.replacen(&symbol.to_string(), &self.symbol(symbol), 1)
            }
            Kind::Custom(custom) => custom.text(&self.selected.operations),
            _ => text,
        }
    }

    fn symbol(&self, symbol: Sym) -> String {
        match symbol {
            Sym::Runtime(name) => name.into(),
            Sym::Entity(entity) => self.declarations.name(entity).to_string(),
            Sym::Label(function, number) => format!("{}.label{number}", self.declarations.name(function)),
        }
    }

    fn exit(&self, exit: Exit) -> String {
        match exit {
            Exit::Jump(target) => format!("b {target}"),
            Exit::Branch { cond, taken, otherwise } => {
                format!("b{} {taken}, else {otherwise}", cond.suffix())
            }
            Exit::Table { cond, index, table } => {
                let table = &self.selected.jump_tables[table as usize];
                let targets: Vec<String> = table.targets.iter().map(Label::to_string).collect();
                format!("switch{} {index}, [{}], else {}", cond.suffix(), targets.join(", "), table.default)
            }
            Exit::Indirect(address) => format!("bx {address}"),
            Exit::Return => "return".into(),
            Exit::TailCall { callee: Some(callee), .. } => format!("tail call {}", self.symbol(callee)),
            Exit::TailCall { callee: None, .. } => "tail call through ip".into(),
            Exit::Unreachable => "unreachable".into(),
        }
    }
}

fn area_name(area: Area) -> &'static str {
    match area {
        Area::Outgoing => "outgoing arguments",
        Area::Dynamic => "dynamic allocations",
        Area::Spills => "spill slots",
        Area::Locals => "locals",
        Area::FrameRecord => "frame record",
        Area::ReturnAddress => "saved return address",
        Area::Incoming => "incoming arguments",
    }
}

fn write_line(f: &mut Formatter<'_>, text: &str, node: Option<u32>) -> fmt::Result {
    match node {
        Some(node) => writeln!(f, "{text:COMMENT_COLUMN$} @ %{node}"),
        None => writeln!(f, "{text}"),
    }
}

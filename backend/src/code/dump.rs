//! Selected code as text, for `--dump-after` and the trace.
//!
//! It reads as assembly on virtual registers. A block lists its parameters after its label, and a jump its arguments.
//! Where the nodes are known, a comment names the node of each line.

use std::fmt::{self, Display, Formatter};

use firth_analysis::BlockId;
use firth_irgraph::Declarations;

use super::{Isa, Reg, Selected};
use crate::machine::{Instruction, Value};
use crate::object::{Label, Sym};

/// Comments begin in this column, unless the line is longer.
const COMMENT_COLUMN: usize = 36;

impl<I: Isa> Selected<I> {
    /// The code as text, which is made only when it is displayed.
    pub(crate) fn dump<'a>(&'a self, declarations: &'a Declarations) -> impl Display + 'a {
        Dump { selected: self, declarations }
    }
}

impl Sym {
    /// What a dump calls the symbol.
    pub(crate) fn describe(self, declarations: &Declarations) -> String {
        match self {
            Self::Runtime(name) => name.into(),
            Self::Entity(entity) => declarations.name(entity).to_string(),
            Self::Label(function, number) => format!("{}.label{number}", declarations.name(function)),
        }
    }
}

struct Dump<'a, I: Isa> {
    selected: &'a Selected<I>,
    declarations: &'a Declarations,
}

impl<I: Isa> Display for Dump<'_, I> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let machine = &self.selected.machine;
        for recipe in machine.values.iter().filter_map(|info| info.recipe) {
            let (code, origin) = &self.selected.codes[recipe.code as usize];
            write_line::<I>(f, &format!("constant {}", self.code(code)), origin.node)?;
        }
        for block in machine.flow().blocks() {
            self.write_block(f, block)?;
        }
        Ok(())
    }
}

impl<I: Isa> Dump<'_, I> {
    fn write_block(&self, f: &mut Formatter<'_>, id: BlockId) -> fmt::Result {
        let machine = &self.selected.machine;
        let provenance = self.selected.provenance.as_ref();
        let block = machine.block(id);
        let label = format!("{}:", Label(id.index() as u32));
        let node = provenance.map(|known| format!("block %{}, ", known.blocks[id.index()]));
        let frequency = machine.flow().frequency(id);
        writeln!(
            f,
            "{label:COMMENT_COLUMN$} {} {}frequency {frequency:.2}",
            I::COMMENT,
            node.unwrap_or_default()
        )?;
        for &parameter in block.parameters {
            let node = provenance.and_then(|known| known.node_of(parameter));
            write_line::<I>(f, &format!("    parameter {parameter}"), node)?;
        }
        for instruction in block.instructions {
            let (code, origin) = &self.selected.codes[instruction.code as usize];
            let mut text = format!("    {}{}", self.code(code), self.fixed_operands(instruction));
            if I::as_exit(code).is_some() && !block.arguments.is_empty() {
                let arguments: Vec<String> = block.arguments.iter().map(Value::to_string).collect();
                text += &format!("({})", arguments.join(", "));
            }
            write_line::<I>(f, &text, origin.node)?;
        }
        Ok(())
    }

    fn fixed_operands(&self, instruction: &Instruction) -> String {
        let mut text = String::new();
        for operand in self.selected.machine.operands(instruction) {
            if let Some(register) = operand.fixed {
                let direction = if operand.is_use() { "in" } else { "from" };
                text += &format!(" ({} {direction} {})", operand.value, Reg::<I>::from(register));
            }
        }
        text
    }

    fn code(&self, code: &I::Code) -> String {
        I::describe(code, self.selected, self.declarations)
    }
}

fn write_line<I: Isa>(f: &mut Formatter<'_>, text: &str, node: Option<u32>) -> fmt::Result {
    match node {
        Some(node) => writeln!(f, "{text:COMMENT_COLUMN$} {} %{node}", I::COMMENT),
        None => writeln!(f, "{text}"),
    }
}

//! What `--dump-after` and the trace show of each selected instruction.

use firth_irgraph::Declarations;

use super::code::{Area, BlockSource, Code, Exit, Selected};
use super::inst::{Inst, Kind};

pub(super) struct Dump<'a> {
    pub(super) selected: &'a Selected,
    pub(super) declarations: &'a Declarations,
}

impl Dump<'_> {
    pub(super) fn code(&self, code: &Code) -> String {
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
                text.replacen(&symbol.to_string(), &symbol.describe(self.declarations), 1)
            }
            Kind::Custom(custom) => custom.text(&self.selected.operations),
            _ => text,
        }
    }

    fn exit(&self, exit: Exit) -> String {
        match exit {
            Exit::Jump(target) => format!("b {target}"),
            Exit::Branch { cond, taken, otherwise } => {
                format!("b{} {taken}, else {otherwise}", cond.suffix())
            }
            Exit::Table { cond, index, table } => {
                format!("switch{} {index}, {}", cond.suffix(), self.selected.jump_tables[table as usize])
            }
            Exit::Indirect(address) => format!("bx {address}"),
            Exit::Return => "return".into(),
            Exit::TailCall { callee: Some(callee), .. } => {
                format!("tail call {}", callee.describe(self.declarations))
            }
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

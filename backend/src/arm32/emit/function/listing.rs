//! A function's assembly, cut into blocks, with the node of each instruction.

use firth_irgraph::Declarations;
use rustc_hash::FxHashMap;

use super::BRANCH_REACH;
use super::layout::Layout;
use super::text::Text;
use crate::arm32::emit::{FunctionCode, Item, Origin};
use crate::arm32::inst::{Condition, Inst, Kind, Label};
use crate::listing::{ListedBlock, ListedLine, Listing, Purpose};
use crate::object::Unwritable;

/// The text that [`assemble`](super::assemble) gives, as a listing.
pub(crate) fn list(declarations: &Declarations, code: &FunctionCode) -> Result<Listing, Unwritable> {
    let mut starts = Vec::new();
    let sink = Text::for_listing(declarations, code.function, &mut starts);
    let (text, _) = Layout::run(declarations, code, BRANCH_REACH, sink)?;
    let text = text.bytes;
    starts.push(text.len());
    let mut lister = Lister::new(code);
    for (item, span) in code.items.iter().zip(starts.windows(2)) {
        lister.item(item, &String::from_utf8_lossy(&text[span[0]..span[1]]));
    }
    Ok(Listing { function: declarations.name(code.function).clone(), blocks: lister.finish() })
}

struct Lister<'a> {
    code: &'a FunctionCode,
    blocks: Vec<ListedBlock>,
    /// The landing pad of the call that follows each of these labels.
    pads: FxHashMap<Label, Label>,
    block_of_label: FxHashMap<Label, usize>,
    /// Each jump, with the block that it leaves.
    jumps: Vec<(usize, Label)>,
    /// Whether control passes the end of the last block. It is `None` until that has an instruction.
    falls_through: Option<bool>,
    origin: Origin,
    /// The blocks that end in a computed goto, and those whose addresses are taken.
    computed_gotos: Vec<usize>,
    address_taken: Vec<usize>,
}

impl<'a> Lister<'a> {
    fn new(code: &'a FunctionCode) -> Self {
        Self {
            code,
            blocks: vec![ListedBlock::default()],
            pads: code.handlers.sites.iter().map(|site| (site.span[0], site.pad)).collect(),
            block_of_label: FxHashMap::default(),
            jumps: Vec::new(),
            falls_through: None,
            origin: Origin::default(),
            computed_gotos: Vec::new(),
            address_taken: Vec::new(),
        }
    }

    fn item(&mut self, item: &Item, text: &str) {
        if matches!(item, Item::Label(_) | Item::SymbolLabel(_)) {
            self.end_block();
        }
        let current = self.blocks.len() - 1;
        match item {
            Item::Label(label) => {
                self.block_of_label.insert(*label, current);
                self.jumps.extend(self.pads.get(label).map(|&pad| (current, pad)));
            }
            Item::Origin(origin) => self.origin = *origin,
            Item::Inst(inst) => {
                match (inst.kind, self.origin.purpose) {
                    (Kind::BranchReg { .. }, Purpose::ComputedGoto) => self.computed_gotos.push(current),
                    // Where the ends of two blocks were merged, a jump stands in place of what this was the origin of.
                    (Kind::Branch { .. }, purpose) if purpose != Purpose::Compute => {
                        self.origin = Origin::default()
                    }
                    _ => {}
                }
                self.jumps.extend(self.targets(inst).into_iter().map(|target| (current, target)));
                self.falls_through = Some(inst.falls_through());
            }
            Item::Assembly(_) => self.falls_through = Some(true),
            Item::SymbolLabel(_) => self.address_taken.push(current),
            Item::Frame(_) => {}
        }
        let is_instruction = |line: &str| {
            line.strip_prefix('\t').is_some_and(|rest| !rest.starts_with('.') || rest.starts_with(".inst "))
        };
        let listed = |line: &str| {
            let origin = if is_instruction(line) { self.origin } else { Origin::default() };
            ListedLine { text: line.replace('\t', "    "), node: origin.node, purpose: origin.purpose }
        };
        self.blocks[current].lines.extend(text.lines().map(listed));
    }

    fn end_block(&mut self) {
        let Some(falls_through) = self.falls_through.take() else { return };
        let next = self.blocks.len();
        self.blocks[next - 1].successors.extend(falls_through.then_some(next));
        self.blocks.push(ListedBlock::default());
    }

    fn targets(&self, inst: &Inst) -> Vec<Label> {
        match inst.kind {
            Kind::Branch { target } => vec![target],
            Kind::JumpTable { table, .. } => {
                let table = &self.code.jump_tables[table as usize];
                let default = (inst.cond != Condition::Al).then_some(table.default);
                table.targets.iter().copied().chain(default).collect()
            }
            _ => Vec::new(),
        }
    }

    fn finish(mut self) -> Vec<ListedBlock> {
        for (block, label) in self.jumps {
            self.blocks[block].successors.push(self.block_of_label[&label]);
        }
        for &block in &self.computed_gotos {
            self.blocks[block].successors.extend(&self.address_taken);
        }
        for block in &mut self.blocks {
            block.successors.sort_unstable();
            block.successors.dedup();
        }
        self.blocks
    }
}

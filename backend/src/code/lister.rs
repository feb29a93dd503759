//! A function's assembly, cut into blocks, with the node of each instruction.

use firth_irgraph::Declarations;
use rustc_hash::FxHashMap;

use super::{FunctionCode, Isa, Item, Jump, MachineInst, Origin};
use crate::listing::{ListedBlock, ListedLine, Listing, Purpose};
use crate::object::Label;

/// The listing of a function that has this text, in which each item begins at its place in `starts`.
pub(crate) fn listing<I: Isa>(
    declarations: &Declarations,
    code: &FunctionCode<I>,
    text: &[u8],
    mut starts: Vec<usize>,
) -> Listing {
    starts.push(text.len());
    let mut lister = Lister::new(code);
    for (item, span) in code.items.iter().zip(starts.windows(2)) {
        lister.item(item, &String::from_utf8_lossy(&text[span[0]..span[1]]));
    }
    Listing { function: declarations.name(code.function).clone(), blocks: lister.finish() }
}

struct Lister<'a, I: Isa> {
    code: &'a FunctionCode<I>,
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

impl<'a, I: Isa> Lister<'a, I> {
    fn new(code: &'a FunctionCode<I>) -> Self {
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

    fn item(&mut self, item: &Item<I>, text: &str) {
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
                match (inst.jump(), self.origin.purpose) {
                    (Some(Jump::Indirect), Purpose::ComputedGoto) => self.computed_gotos.push(current),
                    // Where the ends of two blocks were merged, a jump stands in place of what this was the origin of.
                    (Some(Jump::To(_)), purpose) if purpose != Purpose::Compute => {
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

    fn targets(&self, inst: &I::Inst) -> Vec<Label> {
        match inst.jump() {
            Some(Jump::To(target)) => vec![target],
            Some(Jump::Table { table, has_default }) => {
                let table = &self.code.jump_tables[table as usize];
                let default = has_default.then_some(table.default);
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

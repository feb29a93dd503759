//! One function's machine code, with short jumps wherever they reach.
//!
//! The size of a jump depends on the distance to its target, and that on the sizes of other jumps. So everything else is
//! encoded first, into one stretch of bytes, with a note of each *gap*: a jump, or the padding before a loop. Every jump
//! starts short, and those that do not reach grow, until none has to. Jumps never shrink, so that ends. Then the bytes
//! are copied, with the gaps filled in.

use firth_irgraph::Declarations;
use object::elf;
use rustc_hash::FxHashMap;

use super::pool::{PADDING, Pool, TABLE_ENTRY_BYTES};
use super::{Events, custom_bytes, inline};
use crate::object::debug::{Description, Event};
use crate::object::names::canonical;
use crate::object::{Label, Marks, Relocation, Unwritable};
use crate::x86_64::code::{FunctionCode, Item, Note};
use crate::x86_64::inst::{Base, Condition, Inst, Op, Operand, Reference, Via};

/// What the top of a loop is aligned to, unless that takes more than the longest `nop`.
pub(super) const LOOP_ALIGN: usize = 16;

/// After so many rounds every jump is made long, which keeps the work linear. Real code needs a handful.
const MOST_ROUNDS: usize = 32;

/// One instruction that does nothing, for each length.
pub(super) const NOPS: [&[u8]; 11] = [
    &[],
    &[0x90],
    &[0x66, 0x90],
    &[0x0f, 0x1f, 0],
    &[0x0f, 0x1f, 0x40, 0],
    &[0x0f, 0x1f, 0x44, 0, 0],
    &[0x66, 0x0f, 0x1f, 0x44, 0, 0],
    &[0x0f, 0x1f, 0x80, 0, 0, 0, 0],
    &[0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0],
    &[0x66, 0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0],
    &[0x66, 0x2e, 0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0],
];

/// A place in the code, before the sizes of the gaps are known.
#[derive(Clone, Copy, Default)]
struct Spot {
    /// How many encoded bytes lie before it.
    bytes: u32,
    /// How many gaps do.
    gaps: u32,
}

#[derive(Clone, Copy)]
enum Gap {
    Jump { cond: Option<Condition>, target: Label, is_long: bool },
    LoopPadding,
}

impl Gap {
    /// Its size if it begins at this offset.
    fn size(self, offset: usize) -> usize {
        match self {
            Self::Jump { is_long: false, .. } => 2,
            Self::Jump { cond, .. } => 5 + usize::from(cond.is_some()),
            Self::LoopPadding => Some(offset.next_multiple_of(LOOP_ALIGN) - offset)
                .filter(|&size| size < NOPS.len())
                .unwrap_or(0),
        }
    }
}

#[derive(Default)]
struct Assembler {
    bytes: Vec<u8>,
    /// Each gap, with the number of encoded bytes before it.
    gaps: Vec<(u32, Gap)>,
    /// For each count of gaps, the bytes that so many take.
    growth: Vec<usize>,
    labels: Vec<Spot>,
    symbol_labels: Vec<(u32, Spot)>,
    events: Vec<(Spot, Event)>,
    references: Vec<Reference>,
    /// For each reference, how many gaps lie before it.
    gaps_before_references: Vec<u32>,
}

pub(super) fn assemble(
    declarations: &Declarations,
    code: &FunctionCode,
    mut events: Events,
) -> Result<(Vec<u8>, Marks), Unwritable> {
    let mut assembler = Assembler { bytes: Vec::with_capacity(4 * code.items.len()), ..Assembler::default() };
    for item in &code.items {
        if let Some(event) = events.before(item) {
            assembler.events.push((assembler.here(), event));
        }
        assembler.add(item, code);
    }
    assembler.relax();
    let mut bytes = assembler.filled();
    let relocations = assembler.resolve_references(declarations, code, &mut bytes);
    if i32::try_from(bytes.len()).is_err() {
        return Err(Unwritable::TooLarge(declarations.name(code.function).clone()));
    }
    let marks = Marks { size: bytes.len() as u64, relocations, ..assembler.marks(code, &events) };
    Ok((bytes, marks))
}

impl Assembler {
    fn here(&self) -> Spot {
        Spot { bytes: self.bytes.len() as u32, gaps: self.gaps.len() as u32 }
    }

    fn offset(&self, spot: Spot) -> usize {
        spot.bytes as usize + self.growth[spot.gaps as usize]
    }

    fn offset_of(&self, label: Label) -> usize {
        self.offset(self.labels[label.index()])
    }

    fn add(&mut self, item: &Item, code: &FunctionCode) {
        let here = self.here();
        match *item {
            Item::Inst(Inst { op, source: Operand::Label(target), .. }) => {
                let cond = if let Op::JumpIf(cond) = op { Some(cond) } else { None };
                self.gaps.push((here.bytes, Gap::Jump { cond, target, is_long: false }));
            }
            Item::Inst(ref inst @ Inst { op: Op::Custom(position), .. }) => {
                self.bytes.extend(custom_bytes(inst, &code.operations[position as usize]))
            }
            Item::Inst(ref inst) => {
                inst.encode(&mut self.bytes, &mut self.references);
                self.gaps_before_references.resize(self.references.len(), here.gaps);
            }
            Item::Label(label) => {
                self.labels.resize(self.labels.len().max(label.index() + 1), Spot::default());
                self.labels[label.index()] = here;
            }
            Item::SymbolLabel(number) => self.symbol_labels.push((number, here)),
            Item::Frame(Note::Loop) => self.gaps.push((here.bytes, Gap::LoopPadding)),
            // Text that cannot be read here goes only to the GNU assembler.
            Item::Assembly(ref text) => {
                self.bytes.extend(inline::assemble(text.as_bytes()).unwrap_or_default())
            }
            Item::Origin(_) | Item::Frame(Note::Frame(_)) => {}
        }
    }

    /// Finds the size of each gap.
    fn relax(&mut self) {
        for round in 0.. {
            self.growth.clear();
            self.growth.push(0);
            let mut grown = 0;
            for &(position, gap) in &self.gaps {
                grown += gap.size(position as usize + grown);
                self.growth.push(grown);
            }
            let mut has_changed = false;
            for index in 0..self.gaps.len() {
                let (_, Gap::Jump { cond, target, is_long: false }) = self.gaps[index] else { continue };
                if round >= MOST_ROUNDS || i8::try_from(self.jump_distance(index, target)).is_err() {
                    self.gaps[index].1 = Gap::Jump { cond, target, is_long: true };
                    has_changed = true;
                }
            }
            if !has_changed {
                break;
            }
        }
    }

    /// The distance from the end of the gap at this position to a label.
    fn jump_distance(&self, index: usize, target: Label) -> i64 {
        let end = self.gaps[index].0 as usize + self.growth[index + 1];
        self.offset_of(target) as i64 - end as i64
    }

    /// The code with its gaps filled in.
    fn filled(&self) -> Vec<u8> {
        let mut code = Vec::with_capacity(self.offset(self.here()));
        let mut copied = 0;
        for (index, &(position, gap)) in self.gaps.iter().enumerate() {
            code.extend_from_slice(&self.bytes[copied..position as usize]);
            copied = position as usize;
            let Gap::Jump { cond, target, is_long } = gap else {
                code.extend_from_slice(NOPS[gap.size(code.len())]);
                continue;
            };
            match (cond.map(Condition::code), is_long) {
                (None, false) => code.push(0xeb),
                (None, true) => code.push(0xe9),
                (Some(cond), false) => code.push(0x70 | cond),
                (Some(cond), true) => code.extend([0x0f, 0x80 | cond]),
            }
            code.extend_from_slice(
                &self.jump_distance(index, target).to_le_bytes()[..if is_long { 4 } else { 1 }],
            );
        }
        code.extend_from_slice(&self.bytes[copied..]);
        code
    }

    /// Appends the pool, and returns where each literal and table is.
    fn append_pool(&self, code: &FunctionCode, bytes: &mut Vec<u8>) -> FxHashMap<Base, usize> {
        let mut pool = Pool::default();
        for reference in &self.references {
            match reference.place {
                Base::Literal(literal) => _ = pool.literal(literal),
                Base::Table(position) => pool.add_table(position),
                _ => {}
            }
        }
        let mut offsets = FxHashMap::default();
        bytes.resize(bytes.len().next_multiple_of(pool.align().map_or(1, usize::from)), PADDING);
        for (literal, _) in pool.literals() {
            offsets.insert(Base::Literal(literal), bytes.len());
            bytes.extend_from_slice(&literal.content[..literal.size.into()]);
        }
        for &position in &pool.tables {
            let start = bytes.len();
            offsets.insert(Base::Table(position), start);
            for &target in &code.jump_tables[position as usize].targets {
                let distance = self.offset_of(target).wrapping_sub(start);
                bytes.extend_from_slice(&distance.to_le_bytes()[..TABLE_ENTRY_BYTES.into()]);
            }
        }
        offsets
    }

    /// Fills in the references to the pool, and returns the others.
    fn resolve_references(
        &self,
        declarations: &Declarations,
        code: &FunctionCode,
        bytes: &mut Vec<u8>,
    ) -> Vec<Relocation> {
        let in_pool = self.append_pool(code, bytes);
        let mut relocations = Vec::with_capacity(self.references.len());
        for (reference, &gaps) in self.references.iter().zip(&self.gaps_before_references) {
            let offset = self.offset(Spot { bytes: reference.position as u32, gaps });
            let Base::Symbol(symbol, via) = reference.place else {
                let distance = in_pool[&reference.place] as i64 + reference.addend - offset as i64;
                bytes[offset..offset + 4].copy_from_slice(&distance.to_le_bytes()[..4]);
                continue;
            };
            let kind = match via {
                Via::Direct if reference.is_branch => elf::R_X86_64_PLT32,
                Via::Direct => elf::R_X86_64_PC32,
                // With these two the linker may skip the GOT, and then rewrites the instruction.
                Via::Got if reference.has_rex => elf::R_X86_64_REX_GOTPCRELX,
                Via::Got => elf::R_X86_64_GOTPCRELX,
                Via::TlsOffset => elf::R_X86_64_GOTTPOFF,
                Via::TlsDescriptor => elf::R_X86_64_TLSGD,
            };
            let symbol = canonical(declarations, symbol);
            relocations.push(Relocation { offset: offset as u32, kind, symbol, addend: reference.addend });
        }
        relocations
    }

    /// All the marks but the size and the relocations.
    fn marks(&self, code: &FunctionCode, wanted: &Events) -> Marks {
        let events = self.events.iter().map(|&(spot, event)| (self.offset(spot) as u32, event));
        let (lines, frame): (Vec<_>, Vec<_>) = events.partition(|(_, event)| matches!(event, Event::Line(_)));
        let handled = code.handlers.sites.iter().flat_map(|site| [site.span[0], site.span[1], site.pad]);
        let is_placed = |label: &Label| label.index() < self.labels.len();
        Marks {
            symbol_labels: self
                .symbol_labels
                .iter()
                .map(|&(number, spot)| (number, self.offset(spot) as u32))
                .collect(),
            labels: handled.filter(is_placed).map(|label| (label, self.offset_of(label) as u32)).collect(),
            description: wanted.declared.map(|location| Description { location, events: lines }),
            unwinding: wanted.unwinds.then_some(frame),
            ..Marks::default()
        }
    }
}

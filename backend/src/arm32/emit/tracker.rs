//! Following the source line and the frame through a function's items.
//!
//! The prologue's notes tell what is saved. How far `sp` has moved is read from the instructions, so that it is
//! also right in epilogues and while a register is borrowed. Every block starts with the frame as the prologue
//! leaves it, so that is what holds after an instruction that does not fall through.

use firth_irgraph::{Declarations, Location};

use super::{FrameNote, FunctionCode, Item};
use crate::arm32::inst::{AluOp, Condition, Inst, Kind, Operand2, Reg};
use crate::object::debug::{Description, Event};

/// The caller's `sp`, as a register and what to add to it.
type Base = (Reg, i32);

const ON_ENTRY: Base = (Reg::SP, 0);

/// The register's number in DWARF for ARM.
fn dwarf_register(reg: Reg) -> gimli::Register {
    let first = if reg.is_double() { gimli::Arm::D0 } else { gimli::Arm::R0 };
    gimli::Register(first.0 + reg.number() as u16)
}

pub(crate) struct Tracker {
    description: Description,
    location: Location,
    base: Base,
    base_in_body: Base,
    /// What the events so far say. They wait for an instruction, so that none describes no code.
    told_location: Option<Location>,
    told_base: Base,
    untold_saves: Vec<Event>,
}

impl Tracker {
    /// A tracker for the function, if it has any location.
    pub(crate) fn new(declarations: &Declarations, code: &FunctionCode) -> Option<Self> {
        let location = code.location(declarations)?;
        Some(Self {
            description: Description { location, events: Vec::new() },
            location,
            base: ON_ENTRY,
            base_in_body: ON_ENTRY,
            told_location: None,
            told_base: ON_ENTRY,
            untold_saves: Vec::new(),
        })
    }

    /// Takes the next item, which starts at this offset, and returns the events that go before it.
    pub(crate) fn step(&mut self, item: &Item, offset: u32) -> &[(u32, Event)] {
        let known = self.description.events.len();
        match item {
            Item::Inst(inst) => {
                self.tell(offset);
                self.base = self.base_after(inst);
            }
            Item::Assembly(_) => self.tell(offset),
            Item::Origin(origin) => self.location = origin.location.unwrap_or(self.location),
            Item::Frame(note) => self.note(*note),
            _ => {}
        }
        &self.description.events[known..]
    }

    /// The description, unless the function has no code.
    pub(crate) fn finish(self) -> Option<Description> {
        Some(self.description).filter(|description| !description.events.is_empty())
    }

    fn tell(&mut self, offset: u32) {
        let events = &mut self.description.events;
        if self.told_base != self.base {
            let (reg, bytes) = self.base;
            events.push((offset, Event::FrameBase(dwarf_register(reg), bytes)));
            self.told_base = self.base;
        }
        events.extend(self.untold_saves.drain(..).map(|save| (offset, save)));
        if self.told_location != Some(self.location) {
            events.push((offset, Event::Line(self.location)));
            self.told_location = Some(self.location);
        }
    }

    fn note(&mut self, note: FrameNote) {
        let depth = self.base.1;
        let saved = |size: i32| {
            move |(reg, index): (Reg, i32)| Event::Saved(dwarf_register(reg), size * index - depth)
        };
        match note {
            FrameNote::SaveCore(regs) => self.untold_saves.extend(regs.iter().zip(0..).map(saved(4))),
            FrameNote::SaveFloat { first, count } => {
                let regs = (first..first + count).map(|number| Reg::double(number.into()));
                self.untold_saves.extend(regs.zip(0..).map(saved(8)));
            }
            FrameNote::Allocate(_) => {}
            FrameNote::SetFramePointer { reg, offset } => self.base = (reg, depth - offset as i32),
        }
        self.base_in_body = self.base;
    }

    fn base_after(&self, inst: &Inst) -> Base {
        if !inst.falls_through() {
            return self.base_in_body;
        }
        // The instruction sets `sp` to this register plus so many bytes.
        let (source, raised) = match inst.kind {
            _ if inst.cond != Condition::Al => return self.base,
            Kind::Push { regs } => (Reg::SP, -4 * regs.0.count_ones() as i32),
            Kind::Pop { regs } => (Reg::SP, 4 * regs.0.count_ones() as i32),
            Kind::FloatPush { count, .. } => (Reg::SP, -8 * i32::from(count)),
            Kind::FloatPop { count, .. } => (Reg::SP, 8 * i32::from(count)),
            Kind::Alu { op: AluOp::Add, rd: Reg::SP, rn, operand: Operand2::Imm(bytes), .. } => {
                (rn, bytes as i32)
            }
            Kind::Alu { op: AluOp::Sub, rd: Reg::SP, rn, operand: Operand2::Imm(bytes), .. } => {
                (rn, -(bytes as i32))
            }
            Kind::Move { rd: Reg::SP, operand: Operand2::Reg(rm), .. } => (rm, 0),
            _ => return self.base,
        };
        if source == self.base.0 { (Reg::SP, self.base.1 - raised) } else { self.base }
    }
}

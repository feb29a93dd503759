//! The walk over a function's items that expands pseudo-instructions and places literal pools.
//!
//! Before each sequence that must stay whole, the pool is asked whether it can wait until after it. If not,
//! it is placed there with a branch around it. That is rare: wherever control cannot fall through, the pool
//! is placed for free unless it can wait for the next such point.

use firth_irgraph::Declarations;
use object::elf;
use rustc_hash::FxHashMap;

use super::pool::{Literal, Pool};
use super::reach::{Reach, assembly_bytes, most_bytes};
use super::{BRANCH_REACH, Sink};
use crate::arm32::emit::tracker::Tracker;
use crate::arm32::emit::{FunctionCode, Item, JumpTable};
use crate::arm32::inst::{
    Address, AluOp, Condition, Inst, Kind, Label, Operand2, Precision, Reg, RegList, Shift, ShiftOp, Sym,
    Via, Width, add_immediate, alu,
};
use crate::object::names::{canonical, linkage};
use crate::object::{Code, Marks, Relocation, Unwritable};

pub(super) struct Layout<'a, S> {
    declarations: &'a Declarations,
    code: &'a FunctionCode,
    sink: S,
    pool: Pool,
    reach: Reach,
    /// Where the current item starts and ends by the measure of `reach`.
    span: (u64, u64),
    unused_label: Label,
    /// `marks.size` is the offset of the next instruction.
    marks: Marks,
}

impl<'a, S: Sink> Layout<'a, S> {
    pub(super) fn run(
        declarations: &'a Declarations,
        code: &'a FunctionCode,
        reach: u64,
        sink: S,
    ) -> Result<(Code, Marks), Unwritable> {
        let too_large = || Unwritable::TooLarge(declarations.name(code.function).clone());
        let reach = Reach::new(code, reach);
        let (unused_label, pool, marks) = (reach.unused_label(), Pool::default(), Marks::default());
        let mut layout = Self { declarations, code, sink, pool, reach, span: (0, 0), unused_label, marks };
        let mut tracker = Tracker::new(declarations, code);
        for (position, item) in code.items.iter().enumerate() {
            let bytes = most_bytes(code, item);
            if bytes > BRANCH_REACH || layout.marks.size > i32::MAX as u64 {
                return Err(too_large());
            }
            layout.span = (layout.span.1, layout.span.1 + bytes);
            if let Some(tracker) = &mut tracker {
                tracker.step(item, layout.offset()).iter().for_each(|&(_, event)| layout.sink.event(event));
            }
            layout.sink.begin_item();
            layout.item(item);
            if !layout.pool.is_empty() && ends_run(item) && !layout.pool_outlasts(&code.items[position + 1..])
            {
                layout.place_pool();
            }
        }
        layout.place_pool();
        layout.marks.description = tracker.and_then(Tracker::finish);
        Ok((layout.sink.finish(), layout.marks))
    }

    fn item(&mut self, item: &Item) {
        match item {
            Item::Inst(inst) => self.expand(inst),
            Item::Label(label) => {
                if !self.code.handlers.sites.is_empty() {
                    self.marks.labels.insert(*label, self.offset());
                }
                self.sink.label(*label);
            }
            Item::SymbolLabel(number) => {
                self.marks.symbol_labels.push((*number, self.offset()));
                self.sink.symbol_label(*number);
            }
            Item::Origin(_) => {}
            Item::Assembly(text) => {
                let bytes = assembly_bytes(text.as_bytes());
                self.make_room(bytes);
                self.sink.assembly(text);
                self.marks.size += bytes;
            }
            Item::Frame(note) => self.sink.frame(*note),
        }
    }

    fn expand(&mut self, inst: &Inst) {
        let cond = inst.cond;
        match inst.kind {
            Kind::Literal { rd, value } => self.load(cond, None, rd, Literal::Word(value)),
            Kind::FloatLiteral { precision, rd, bits } => {
                let single = precision == Precision::Single;
                let literal = if single { Literal::Single(bits as u32) } else { Literal::Double(bits) };
                self.load(cond, Some(precision), rd, literal);
            }
            Kind::SymbolAddress { via, rd, symbol, addend } => {
                self.symbol_address(cond, via, rd, symbol, addend)
            }
            Kind::LoadSymbol { width, rt, symbol, addend } => {
                let (via, symbol) = (Via::Pc, canonical(self.declarations, symbol));
                self.pc_relative(cond, rt, Some(width), |anchor| Literal::Symbol {
                    via,
                    symbol,
                    addend,
                    anchor,
                });
            }
            Kind::LabelAddress { rd, label } => self.label_address(cond, rd, label),
            Kind::JumpTable { index, table } => {
                self.jump_table(cond, index, &self.code.jump_tables[table as usize])
            }
            Kind::Custom(custom) => {
                self.make_room(4);
                self.sink.custom(custom, &self.code.operations);
                self.marks.size += 4;
            }
            Kind::Branch { target } if self.reach.is_far(self.span, target) => self.far_branch(cond, target),
            Kind::Call { callee } | Kind::TailCall { callee } => {
                self.call(cond, callee, matches!(inst.kind, Kind::TailCall { .. }));
            }
            _ => {
                self.make_room(4);
                self.put(inst);
            }
        }
    }

    fn offset(&self) -> u32 {
        self.marks.size as u32
    }

    fn new_label(&mut self) -> Label {
        let label = self.unused_label;
        self.unused_label.0 += 1;
        label
    }

    /// Adds a real instruction, for which there is room.
    fn put(&mut self, inst: &Inst) {
        self.sink.inst(inst);
        self.marks.size += 4;
    }

    /// Adds a real instruction, after the pool if that is due.
    fn put_next(&mut self, cond: Condition, kind: Kind) {
        self.make_room(4);
        self.put(&kind.when(cond));
    }

    fn load(&mut self, cond: Condition, precision: Option<Precision>, rd: Reg, literal: Literal) {
        self.make_room(4);
        let unused = self.new_label();
        let label = self.pool.add(literal, self.marks.size, unused);
        self.sink.load(cond, precision, rd, label);
        self.marks.size += 4;
    }

    /// Loads a distance, and adds `pc` to it or, given a width, loads from the sum.
    fn pc_relative(
        &mut self,
        cond: Condition,
        rd: Reg,
        loaded: Option<Width>,
        distance: impl FnOnce(Label) -> Literal,
    ) {
        let anchor = self.new_label();
        self.load(cond, None, rd, distance(anchor));
        self.make_room(4);
        self.sink.label(anchor);
        let kind = match loaded {
            Some(width) => Kind::Load { width, rt: rd, address: Address::indexed(Reg::PC, rd, Shift::NONE) },
            None => alu(AluOp::Add, rd, Reg::PC, Operand2::Reg(rd)),
        };
        self.put(&kind.when(cond));
    }

    fn label_address(&mut self, cond: Condition, rd: Reg, target: Label) {
        self.pc_relative(cond, rd, None, |anchor| Literal::Distance { target, anchor });
    }

    fn symbol_address(&mut self, cond: Condition, via: Via, rd: Reg, symbol: Sym, addend: i32) {
        assert!(via != Via::TlsDescriptor || addend == 0, "a thread-local's descriptor takes no addend");
        let symbol = canonical(self.declarations, symbol);
        // A local needs no entry in the GOT, and the GNU assembler would ask for its section's instead.
        let via =
            if via == Via::Got && linkage(self.declarations, symbol).is_local() { Via::Pc } else { via };
        let indirect = matches!(via, Via::Got | Via::TlsOffset);
        let (addend, afterwards) = if indirect { (0, addend) } else { (addend, 0) };
        self.pc_relative(cond, rd, indirect.then_some(Width::Word), |anchor| Literal::Symbol {
            via,
            symbol,
            addend,
            anchor,
        });
        add_immediate(rd, rd, afterwards).for_each(|kind| self.put_next(cond, kind));
    }

    fn call(&mut self, cond: Condition, callee: Sym, tail: bool) {
        let (callee, rm) = (canonical(self.declarations, callee), Reg::IP);
        if self.reach.calls_are_far() {
            self.symbol_address(cond, Via::Got, rm, callee, 0);
            return self.put_next(cond, if tail { Kind::BranchReg { rm } } else { Kind::CallReg { rm } });
        }
        self.put_next(cond, if tail { Kind::TailCall { callee } } else { Kind::Call { callee } });
        // For a Thumb callee the linker turns `R_ARM_CALL` into `blx`, which cannot have a condition.
        let kind = if tail || cond != Condition::Al { elf::R_ARM_JUMP24 } else { elf::R_ARM_CALL };
        self.marks.relocations.push(Relocation {
            offset: self.offset() - 4,
            kind,
            symbol: callee,
            addend: 0,
        });
    }

    /// Goes any distance and changes no register or flag: it borrows `r0`, and pops it with the target's
    /// address.
    fn far_branch(&mut self, cond: Condition, target: Label) {
        let (r0, r1) = (Reg::core(0), Reg::core(1));
        self.put_next(cond, Kind::Push { regs: RegList::from_iter([r0, r1]) });
        self.label_address(cond, r0, target);
        self.put_next(cond, Kind::Store { width: Width::Word, rt: r0, address: Address::at(Reg::SP, 4) });
        self.put_next(cond, Kind::Pop { regs: RegList::from_iter([r0, Reg::PC]) });
    }

    /// `pc` reads two instructions ahead, which leaves one slot before the table for the default. An entry
    /// for a far target goes to a far branch after the table.
    fn jump_table(&mut self, cond: Condition, index: Reg, table: &JumpTable) {
        self.make_room(4 * (table.targets.len() as u64 + 2));
        let scaled = Operand2::Shifted(index, Shift { op: ShiftOp::Lsl, amount: 2 });
        self.put(&alu(AluOp::Add, Reg::PC, Reg::PC, scaled).when(cond));
        let (mut relay_of, mut relays) = (FxHashMap::default(), Vec::new());
        for mut target in std::iter::once(table.default).chain(table.targets.iter().copied()) {
            if self.reach.is_far(self.span, target) {
                target = *relay_of.entry(target).or_insert_with(|| {
                    let relay = self.new_label();
                    relays.push((relay, target));
                    relay
                });
            }
            self.put(&Kind::Branch { target }.into());
        }
        for (relay, target) in relays {
            self.sink.label(relay);
            self.far_branch(Condition::Al, target);
        }
    }

    /// Makes sure that so many bytes can follow with no pool among them.
    #[inline]
    fn make_room(&mut self, bytes: u64) {
        if !self.pool.is_empty() && !self.pool.can_wait_until(self.marks.size + bytes + 4) {
            let target = self.new_label();
            self.put(&Kind::Branch { target }.into());
            self.place_pool();
            self.sink.label(target);
        }
    }

    /// Whether the pool can wait until control next cannot fall through. Each item is looked at here only
    /// once.
    fn pool_outlasts(&self, following: &[Item]) -> bool {
        let run = following.iter().position(ends_run).map_or(following, |end| &following[..=end]);
        let bytes: u64 = run.iter().map(|item| most_bytes(self.code, item)).sum();
        self.pool.can_wait_until(self.marks.size + bytes + 4)
    }

    fn place_pool(&mut self) {
        if self.pool.is_empty() {
            return;
        }
        let start = self.offset();
        for (label, literal) in self.pool.take(self.marks.size) {
            if let Literal::Symbol { via, symbol, .. } = literal {
                let kind = match via {
                    Via::Pc => elf::R_ARM_REL32,
                    Via::Got => elf::R_ARM_GOT_PREL,
                    Via::TlsOffset => elf::R_ARM_TLS_IE32,
                    Via::TlsDescriptor => elf::R_ARM_TLS_GD32,
                };
                self.marks.relocations.push(Relocation { offset: self.offset(), kind, symbol, addend: 0 });
            }
            self.sink.label(label);
            self.sink.literal(literal);
            self.marks.size += literal.size();
        }
        self.marks.pools.push((start, self.offset()));
    }
}

fn ends_run(item: &Item) -> bool {
    matches!(item, Item::Inst(inst) if !inst.falls_through())
}

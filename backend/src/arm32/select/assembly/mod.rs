//! Inline assembly, as one instruction that nothing moves across.
//!
//! 1. `constraints` reads what each operand allows.
//! 2. `operands` chooses among that. Each operand that is in registers, or whose address is, gets a [`Group`].
//! 3. `pinning` gives physical registers to the groups whose needs the allocator could not express.
//! 4. This module packs the inputs, emits the instruction with its [`Template`], and unpacks the outputs.

mod constraints;
mod operands;
mod pinning;

use firth_irgraph::{Align, InlineAssembly, Node, Output};
use firth_transform::PassError;

use self::operands::{Group, Input, Place, Plan, Sink};
use super::Regs;
use super::Selector;
use super::constants::Constant;
use super::memory::Target;
use super::output::{Operands, read, read_from, written_to};
use crate::arm32::code::{Area, Code};
use crate::arm32::inst::{Address, Half, Kind, Reg, ShiftOp, Width, mov, shifted};
use crate::arm32::template::{Filling, Template};
use crate::machine::{Class, Effect, Operand, Role};
use crate::object::names::is_mentioned;
use crate::select::assembly::{Refusal, is_empty, parse};

/// The virtual registers that a group starts and ends as.
struct Contents {
    before: Regs,
    after: Regs,
}

/// The words by which a template reads `pc`, holds encoded instructions, or chooses the instruction set. Any other
/// means the same in Thumb and in A32, or is an error of the assembler's.
const BOUND_TO_INSTRUCTION_SET: [&str; 14] = [
    "pc",
    "r15",
    ".inst",
    ".inst.n",
    ".inst.w",
    ".byte",
    ".2byte",
    ".short",
    ".hword",
    ".word",
    ".thumb",
    ".thumb_func",
    ".force_thumb",
    ".code",
];

fn word_bound_to_instruction_set(assembly: &InlineAssembly) -> Option<&'static str> {
    let template = assembly.template.as_bytes().to_ascii_lowercase();
    BOUND_TO_INSTRUCTION_SET.into_iter().find(|word| is_mentioned(word.as_bytes(), &template))
}

/// The operands for a group whose registers the allocator chooses.
fn free_operands(group: &Group, contents: &Contents) -> impl Iterator<Item = Operand> {
    let role = match group.input {
        Some(_) => Role::Update,
        None if group.is_early => Role::EarlyDef,
        None => Role::Def,
    };
    let written = contents.after.iter().map(move |&reg| Operand::new(reg.value(), role));
    contents.before.iter().copied().map(read).chain(written)
}

/// The registers by which the template names a group.
fn named_regs(group: &Group, contents: &Contents) -> Regs {
    match group.pinned_regs() {
        Some(pinned) => pinned,
        None if contents.after.is_empty() => contents.before.clone(),
        None => contents.after.clone(),
    }
}

fn filling(place: &Place, groups: &[Group], contents: &[Contents]) -> Filling {
    match *place {
        Place::Registers(index) => {
            let group = &groups[index];
            let regs = named_regs(group, &contents[index]);
            Filling::Registers { regs, class: group.class(), words: group.words, half: group.half() }
        }
        Place::Memory(index) => Filling::Memory(named_regs(&groups[index], &contents[index])[0]),
        Place::Constant(ref constant) => constant.clone(),
        Place::Unseen => unreachable!("an empty template is not filled in"),
    }
}

fn is_use_of(operand: &Operand, physical: Reg) -> bool {
    operand.is_use() && operand.fixed == Some(physical.into())
}

impl Selector<'_> {
    pub(super) fn select_assembly(&mut self, node: Node, assembly: &InlineAssembly) -> Result<(), PassError> {
        self.emit_assembly(node, assembly).map_err(|cause| self.assembly_error(node, assembly, &cause))
    }

    fn emit_assembly(&mut self, node: Node, assembly: &InlineAssembly) -> Result<(), Refusal> {
        if assembly.intel_syntax {
            return Err("Intel's syntax is not for ARM".into());
        }
        if self.subtarget.expects_thumb
            && let Some(word) = word_bound_to_instruction_set(assembly)
        {
            return Err(format!("`{word}` is meant for Thumb, but Firth's code is A32 (-marm)"));
        }
        self.needs.aligns_stack |= assembly.align_stack;
        let text = assembly.constraints.to_string();
        let (constraints, clobbers) = parse(&text)?;
        let Plan { places, mut groups, computed, .. } = self.plan_operands(node, assembly, &constraints)?;
        pinning::pin(&mut groups, clobbers, self.subtarget.reserved)?;

        for value in computed {
            for part in self.regs(value) {
                self.emit_barrier(Code::Nothing, &[read(part)]);
            }
        }
        let contents: Vec<Contents> = groups.iter().map(|group| self.contents(node, group)).collect();
        let mut code = Code::Nothing;
        if !is_empty(assembly) {
            let fillings: Vec<Filling> =
                places.iter().map(|place| filling(place, &groups, &contents)).collect();
            code =
                Code::Assembly(Template::new(assembly.template.as_bytes(), &fillings, self.unique_number())?);
        }

        let mut afterwards = Vec::new();
        let operands = self.machine_operands(&groups, &contents, &mut afterwards);
        self.emit_code(code, &operands, Effect::Barrier, clobbers);
        for kind in afterwards {
            self.emit(kind);
        }
        for (group, contents) in groups.iter().zip(&contents) {
            self.deliver_output(node, group, &contents.after);
        }
        Ok(())
    }

    /// Emits what fills a group, and makes the registers that it leaves its output in.
    fn contents(&mut self, node: Node, group: &Group) -> Contents {
        let class = group.class();
        let before = match &group.input {
            None => Regs::new(),
            Some(Input::Value(value, packing)) => {
                let parts = self.regs(*value);
                let mut regs = self.pack(&parts, packing, class);
                // A tied input need not have its output's size.
                regs.resize_with(group.count(), || self.constant(Constant::Undefined(class)));
                regs
            }
            Some(Input::AddressOfCopy(value, packing)) => {
                let parts = self.regs(*value);
                let words = self.pack(&parts, packing, Class::Integer);
                let offset = self.reserve_local(packing.bytes() as u64);
                let copy = Target { address: Address::at(Reg::SP, offset), area: Some(Area::Locals) };
                self.store_bytes(&words, packing.bytes(), copy, 4);
                Regs::from_elem(self.constant(Constant::Frame(Area::Locals, offset)), 1)
            }
        };
        let after = match &group.output {
            None => Regs::new(),
            Some(Sink::Result { number, mode, packing }) if packing.is_native(class) => {
                match self.graph.find_proj(node, Output::Value(*number)) {
                    Some(proj) => self.destinations(proj),
                    None => self.new_regs(*mode),
                }
            }
            Some(_) => (0..group.count()).map(|_| self.new_reg(class)).collect(),
        };
        Contents { before, after }
    }

    /// The instruction's operands. What must follow it, to fetch results from odd singles, is added to `afterwards`.
    fn machine_operands(
        &mut self,
        groups: &[Group],
        contents: &[Contents],
        afterwards: &mut Vec<Kind>,
    ) -> Operands {
        let mut operands = Operands::new();
        // Free operands come first, as the template means those where a value is also pinned. An odd single comes after
        // the even one that it joins.
        let mut order: Vec<_> = groups.iter().zip(contents).collect();
        order.sort_by_key(|(group, _)| (group.pin.is_some(), group.half() == Half::High));
        for (group, contents) in order {
            let Some(pinned) = group.pinned_regs() else {
                operands.extend(free_operands(group, contents));
                continue;
            };
            if group.half() == Half::High {
                let double = pinned[0];
                for &rm in &contents.before {
                    self.read_high_half(rm, double, &mut operands);
                }
                for &rd in &contents.after {
                    let rm = self.whole_result(double, &mut operands);
                    afterwards.push(Kind::MoveHalf { rd, to: Half::Low, rm, from: Half::High });
                }
                continue;
            }
            for (&reg, &physical) in contents.before.iter().zip(&pinned) {
                // Two inputs with one value may name the same register.
                if !operands.iter().any(|other| is_use_of(other, physical)) {
                    operands.push(read_from(reg, physical));
                }
            }
            operands
                .extend(contents.after.iter().zip(pinned).map(|(&reg, physical)| written_to(reg, physical)));
        }
        operands
    }

    /// Makes a single the high half of what the instruction reads in a D register.
    fn read_high_half(&mut self, rm: Reg, double: Reg, operands: &mut Operands) {
        let low = match operands.iter().position(|other| is_use_of(other, double)) {
            Some(index) => operands.remove(index).value.into(),
            None => self.constant(Constant::Undefined(Class::Float)),
        };
        let rd = self.new_reg(Class::Float);
        self.emit_update(Kind::MoveHalf { rd, to: Half::High, rm, from: Half::Low }, &[low]);
        operands.push(read_from(rd, double));
    }

    /// The value that the instruction leaves in a D register.
    fn whole_result(&mut self, double: Reg, operands: &mut Operands) -> Reg {
        if let Some(known) =
            operands.iter().find(|other| !other.is_use() && other.fixed == Some(double.into()))
        {
            return known.value.into();
        }
        let whole = self.new_reg(Class::Float);
        operands.push(written_to(whole, double));
        whole
    }

    /// Takes a group's output from these registers to where it belongs.
    fn deliver_output(&mut self, node: Node, group: &Group, regs: &[Reg]) {
        let class = group.class();
        match group.output {
            Some(Sink::Result { number, ref packing, .. }) if !packing.is_native(class) => {
                let Some(proj) = self.graph.find_proj(node, Output::Value(number)) else { return };
                let words = self.words_of(regs, class);
                let parts = self.destinations(proj);
                for kind in packing.unpack(&words, &parts) {
                    self.emit(kind);
                }
            }
            Some(Sink::Memory { address, bytes }) => {
                let words = self.words_of(regs, class);
                let object = Target { address: Address::at(self.reg(address), 0), area: None };
                self.store_bytes(&words, bytes, object, self.widest_access(Align::default()));
            }
            _ => {}
        }
    }

    fn words_of(&mut self, regs: &[Reg], class: Class) -> Regs {
        let mut moves = Vec::new();
        let words = self.split_into_words(regs, class, &mut moves);
        for kind in moves {
            self.emit(kind);
        }
        words
    }

    /// Stores exactly so many bytes of these words, at most `widest` at a time.
    fn store_bytes(&mut self, words: &[Reg], bytes: usize, target: Target, widest: u32) {
        let bytes = bytes as u32;
        let mut done = 0;
        while done < bytes {
            let width = Width::at_most((bytes - done).min(widest));
            let word = words[done as usize / 4];
            let rt = match 8 * (done % 4) {
                0 => word,
                shift => self.emit_word(|rd| mov(rd, shifted(word, ShiftOp::Lsr, shift))),
            };
            self.emit_in(target.area, Kind::Store { width, rt, address: target.address.plus(done as i32) });
            done += width.bytes();
        }
    }
}

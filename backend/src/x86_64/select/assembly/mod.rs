//! Inline assembly, as one instruction that nothing moves across.
//!
//! `constraints` reads what each operand allows, `placing` chooses among that, and `template` fills the text in. This module
//! packs the inputs, emits the instruction, and unpacks the outputs.

mod constraints;
mod placing;
mod template;

use firth_irgraph::{InlineAssembly, Mode, Node, Output, Sign};
use firth_transform::PassError;

use self::constraints::Choice;
use self::placing::{Need, Place, Span, Taken};
use super::constants::Constant;
use super::{Regs, Selector};
use crate::machine::{Class, Effect, RegisterSet};
use crate::select::assembly::{Constraint, Refusal, Subject, is_empty, parse, subjects, tied_inputs};
use crate::select::{Operands, read, read_from, written_to};
use crate::x86_64::code::Code;
use crate::x86_64::inst::{Address, Area, Base, Inst, Op, Operand, Reg, Size};

/// One output or input, with all that is known of it.
struct AsmOperand<'a> {
    constraint: &'a Constraint<'a, Choice>,
    subject: Subject,
    /// For an output, the input that starts in its place.
    tied_input: Option<Node>,
    place: Place,
}

impl Selector<'_> {
    pub(super) fn select_assembly(&mut self, node: Node, assembly: &InlineAssembly) -> Result<(), PassError> {
        self.emit_assembly(node, assembly).map_err(|cause| self.assembly_error(node, assembly, &cause))
    }

    fn emit_assembly(&mut self, node: Node, assembly: &InlineAssembly) -> Result<(), Refusal> {
        let text = assembly.constraints.to_string();
        let (constraints, clobbers) = parse(&text)?;
        let all = self.place_operands(node, assembly, &constraints, clobbers)?;

        let mut filled = Vec::new();
        if !is_empty(assembly) {
            let fillings: Vec<_> =
                all.iter().map(|operand| operand.place.filling(self.mode_of(operand))).collect();
            filled = template::fill(
                assembly.template.as_bytes(),
                &fillings,
                assembly.intel_syntax,
                self.unique_number(),
            )?;
            // It may push, or make a call.
            self.needs.has_calls = true;
        }

        let mut operands = Operands::new();
        for operand in all.iter().filter(|operand| operand.constraint.tie.is_none()) {
            self.supply_input(operand, &mut operands);
        }
        let mut outputs = Vec::new();
        for operand in all.iter().filter(|operand| operand.constraint.is_output) {
            let Place::Registers(physical) = &operand.place else { continue };
            let regs: Regs = physical
                .iter()
                .map(|reg| self.new_reg(if reg.is_xmm() { Class::Float } else { Class::Integer }))
                .collect();
            operands.extend(regs.iter().zip(physical).map(|(&reg, &physical)| written_to(reg, physical)));
            outputs.push((operand, regs));
        }
        self.needs.has_wide_floats |=
            operands.iter().any(|it| it.fixed.is_some_and(|register| Reg::from(register).is_xmm()));
        self.emit_code(Code::Assembly(filled.as_slice().into()), &operands, Effect::Barrier, clobbers);

        // The flags are read first, before anything changes them.
        for operand in &all {
            let (Place::Flag(condition), true) = (&operand.place, operand.constraint.is_output) else {
                continue;
            };
            let byte = self.emit_word(|byte| Inst::new(Op::Set(*condition), Size::Byte, byte, Operand::None));
            let word = self.new_reg(Class::Integer);
            self.extend(word, byte.into(), 8, Sign::Unsigned, Size::Quad);
            outputs.push((operand, Regs::from_elem(word, 1)));
        }
        for (operand, regs) in outputs {
            self.deliver_output(node, operand, &regs);
        }
        Ok(())
    }

    fn place_operands<'c>(
        &self,
        node: Node,
        assembly: &InlineAssembly,
        constraints: &'c [Constraint<'c, Choice>],
        clobbers: RegisterSet,
    ) -> Result<Vec<AsmOperand<'c>>, Refusal> {
        let subjects = subjects(constraints, self.graph, node, assembly)?;
        let tied = tied_inputs(constraints, &subjects)?;
        let mut all = Vec::new();
        let mut needs: Vec<(usize, Need)> = Vec::new();
        for (index, constraint) in constraints.iter().enumerate() {
            all.push(AsmOperand {
                constraint,
                subject: subjects[index],
                tied_input: tied[index],
                place: Place::Unseen,
            });
            if constraint.tie.is_none() {
                needs.push((
                    index,
                    self.need_of(constraint, subjects[index], tied[index], is_empty(assembly))?,
                ));
            }
        }

        needs.sort_by_key(|(_, need)| need.freedom());
        let mut taken = Taken::new(clobbers);
        for (index, need) in needs {
            let constraint = &constraints[index];
            let on_entry = !constraint.is_output || constraint.is_early || tied[index].is_some();
            let place = taken.place(&need, Span { on_entry, on_exit: constraint.is_output });
            all[index].place = place.ok_or_else(|| {
                format!("there are too few registers for the constraint {:?}", constraint.text)
            })?;
        }
        for (index, constraint) in constraints.iter().enumerate() {
            if let Some(output) = constraint.tie {
                all[index].place = all[output].place.clone();
            }
        }
        Ok(all)
    }

    /// The mode of the value that is in an operand's place.
    fn mode_of(&self, operand: &AsmOperand) -> Mode {
        match operand.subject {
            Subject::Result(_, mode) => mode,
            Subject::Argument(argument) => self.graph.mode(operand.tied_input.unwrap_or(argument)),
        }
    }

    /// Puts in an operand's place what must be there when the assembly begins.
    fn supply_input(&mut self, operand: &AsmOperand, operands: &mut Operands) {
        let input = match operand.subject {
            _ if operand.tied_input.is_some() => operand.tied_input,
            Subject::Argument(argument) => Some(argument),
            Subject::Result(..) => None,
        };
        let Some(input) = input else { return };
        let mode = self.graph.mode(input);
        let mut supply = |reg: Reg, physical: Reg| {
            // Two inputs with one value may name the same register.
            if !operands.iter().any(|other| other.fixed == Some(physical.into())) {
                operands.push(read_from(reg, physical));
            }
        };
        match operand.place {
            Place::Registers(ref physical) => {
                let parts = self.regs(input);
                let is_float = physical.first().is_some_and(|reg| reg.is_xmm());
                let packed = match is_float {
                    _ if mode.is_scalar() && mode.is_float() == is_float && mode != Mode::I1 => parts,
                    true => self.pack_into_xmm(mode, &parts, 1),
                    false => self.pack_words(mode, &parts),
                };
                packed.into_iter().zip(physical).for_each(|(reg, &physical)| supply(reg, physical));
            }
            Place::Memory(base) if operand.constraint.is_indirect => supply(self.reg(input), base),
            Place::Memory(base) => {
                let parts = self.regs(input);
                let copy = self.reserve_local(8 * self.word_count(mode) as u64);
                self.store_value(mode, &parts, Address::in_frame(Area::Locals, copy));
                supply(self.constant(Constant::Address(Base::Frame(Area::Locals), copy)), base);
            }
            Place::Unseen if !operand.constraint.is_indirect => {
                // It must be computed, but its parts need not all be in registers at once.
                for part in self.regs(input) {
                    self.emit_barrier(Code::Assembly(Default::default()), &[read(part)]);
                }
            }
            _ => {}
        }
    }

    /// Takes an output from these registers to where it belongs.
    fn deliver_output(&mut self, node: Node, operand: &AsmOperand, regs: &[Reg]) {
        let mode = self.mode_of(operand);
        let parts = match operand.subject {
            Subject::Result(number, _)
                if let Some(proj) = self.graph.find_proj(node, Output::Value(number)) =>
            {
                self.destinations(proj)
            }
            _ => self.new_regs(mode),
        };
        match regs.first().map(|&reg| self.out.info(reg).class) {
            Some(Class::Float) if mode.is_float() => self.emit_copy(parts[0], regs[0]),
            Some(Class::Float) => self.unpack_from_xmm(mode, regs, &parts),
            _ => self.unpack_words(mode, regs, &parts),
        }
        if let Subject::Argument(pointer) = operand.subject {
            let address = self.address(pointer);
            self.store_value(mode, &parts, address);
        }
    }
}

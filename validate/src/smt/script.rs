//! A cone of terms in SMT-LIB.
//!
//! Every value is a bit vector, truth values too. A memory is a function from addresses to cells, so there is no
//! need for the theory of arrays, and a copy or fill of any size is one range test. No text of the user's gets
//! into a script: terms go by their positions in the cone, so a query that comes up again has the same text.

use std::cmp::Ordering;
use std::fmt::Write;

use firth_irgraph::{Mode, Sign};
use rustc_hash::FxHashMap;

use super::cone::Cone;
use super::{Binary, FloatOperation, Kind, Sort, Tag, Term, Terms};

pub(super) struct Script<'t> {
    terms: &'t Terms,
    is_exact: bool,
    /// The terms of the cone, in order.
    mentioned: Vec<Term>,
    uses_floats: bool,
    /// The symbol of each function that has been declared, by what it stands for.
    functions: FxHashMap<String, String>,
    text: String,
}

fn literal(bits: u16, value: u128) -> String {
    format!("(_ bv{value} {bits})")
}

fn bit(condition: &str) -> String {
    format!("(ite {condition} #b1 #b0)")
}

/// The bits in the exponent and in the significand, for the formats that SMT-LIB has.
fn float_format(mode: Mode) -> Option<&'static str> {
    match mode {
        Mode::F16 => Some("5 11"),
        Mode::F32 => Some("8 24"),
        Mode::F64 => Some("11 53"),
        Mode::F128 => Some("15 113"),
        _ => None,
    }
}

impl<'t> Script<'t> {
    /// The script that asks whether all the assertions can hold at once.
    pub fn of(terms: &'t Terms, cone: &Cone, assertions: &[Term]) -> String {
        let mut script = Self {
            terms,
            is_exact: cone.is_exact,
            mentioned: cone.mentioned.iter().copied().collect(),
            uses_floats: false,
            functions: FxHashMap::default(),
            text: String::new(),
        };
        for &term in &cone.mentioned {
            script.introduce(term, cone.expanded.contains(&term));
        }
        for &assertion in assertions {
            script.command(format_args!("assert (= {} #b1)", script.name(assertion)));
        }
        let logic = if script.uses_floats { "ALL" } else { "QF_UFBV" };
        format!("(set-option :produce-models true)\n(set-logic {logic})\n{}", script.text)
    }

    fn command(&mut self, command: std::fmt::Arguments) {
        writeln!(self.text, "({command})").expect("a string takes any text");
    }

    fn name(&self, term: Term) -> String {
        match self.terms.as_constant(term) {
            Some(value) => literal(self.terms.bits(term), value),
            None => symbol(self.mentioned.binary_search(&term).expect("the cone mentions it")),
        }
    }

    fn sort(&self, sort: Sort) -> String {
        format!("(_ BitVec {})", self.terms.bits_of(sort))
    }

    fn introduce(&mut self, term: Term, is_expanded: bool) {
        let (name, sort, address) =
            (self.name(term), self.sort(self.terms.sort(term)), self.sort(Sort::Pointer));
        match (self.terms.sort(term), is_expanded) {
            _ if self.terms.as_constant(term).is_some() => {}
            (Sort::Memory, false) => self.command(format_args!("declare-fun {name} ({address}) {sort}")),
            (_, false) => self.command(format_args!("declare-fun {name} () {sort}")),
            (Sort::Memory, true) => {
                let cell = self.cell(term);
                self.command(format_args!("define-fun {name} ((a {address})) {sort} {cell}"));
            }
            (_, true) => {
                let value = self.value(term);
                // z3 reads an equation in a third of the time that it takes over a definition.
                self.command(format_args!("declare-fun {name} () {sort}"));
                self.command(format_args!("assert (= {name} {value})"));
            }
        }
    }

    fn operand_names(&self, term: Term) -> Vec<String> {
        self.terms.operands(term).iter().map(|&operand| self.name(operand)).collect()
    }

    fn value(&mut self, term: Term) -> String {
        let terms = self.terms;
        if let (Kind::Load, &[memory, address], false) =
            (terms.kind(term), terms.operands(term), self.is_exact)
        {
            let function = self.function(&format!("{memory:?}"), &[address], terms.sort(term));
            return format!("({function} {})", self.name(address));
        }
        let names = self.operand_names(term);
        let (bits, operands) = (terms.bits(term), names.join(" "));
        match terms.kind(term) {
            Kind::Sum { factors, constant } => {
                let mut sum = literal(bits, *constant);
                for (name, &factor) in names.iter().zip(factors) {
                    // A small negative factor has many bits set, which would make a large multiplier.
                    let is_negative = factor >> (bits - 1) == 1;
                    let magnitude =
                        if is_negative { factor.wrapping_neg() & super::terms::mask(bits) } else { factor };
                    let multiple = if magnitude == 1 {
                        name.clone()
                    } else {
                        format!("(bvmul {} {name})", literal(bits, magnitude))
                    };
                    sum = format!("({} {sum} {multiple})", if is_negative { "bvsub" } else { "bvadd" });
                }
                sum
            }
            &Kind::Binary(operation) => binary(operation, &operands),
            Kind::Not => format!("(bvnot {operands})"),
            Kind::Extract(low) => format!("((_ extract {} {low}) {operands})", low + bits - 1),
            Kind::SignExtend => {
                format!("((_ sign_extend {}) {operands})", bits - terms.bits(terms.operands(term)[0]))
            }
            Kind::Cast => operands,
            Kind::Ite => format!("(ite (= {} #b1) {} {})", names[0], names[1], names[2]),
            Kind::Apply(name) => self.application(name, term),
            &Kind::Float(operation, mode) => match self.exact_float(term, operation, mode) {
                Some(exact) => exact,
                None => self.application(&format!("{operation:?} {mode}"), term),
            },
            Kind::Cell => format!("({operands})"),
            Kind::Load => {
                let byte = |offset: u16| {
                    let offset = literal(terms.pointer_bits(), offset.into());
                    format!("((_ extract 7 0) ({} (bvadd {} {offset})))", names[0], names[1])
                };
                (1..bits / 8).fold(byte(0), |lower, offset| format!("(concat {} {lower})", byte(offset)))
            }
            other => unreachable!("{other:?} is a memory or has no operands"),
        }
    }

    /// The cell that a memory has at the address `a`.
    fn cell(&mut self, memory: Term) -> String {
        let (terms, names) = (self.terms, self.operand_names(memory));
        let offset = |offset: usize| literal(terms.pointer_bits(), offset as u128);
        let tagged =
            |tag: Tag, byte: &str| format!("(concat {} {byte})", literal(Tag::BITS as u16, tag.into()));
        match (terms.kind(memory), &names[..]) {
            (Kind::Ite, [condition, if_true, if_false]) => {
                format!("(ite (= {condition} #b1) ({if_true} a) ({if_false} a))")
            }
            (&Kind::Store(tag), [before, address, value]) => {
                let size = usize::from(terms.bits(terms.operands(memory)[2]) / 8);
                (0..size).fold(format!("({before} a)"), |other, index| {
                    let byte = tagged(tag, &format!("((_ extract {} {}) {value})", 8 * index + 7, 8 * index));
                    format!("(ite (= a (bvadd {address} {})) {byte} {other})", offset(index))
                })
            }
            (Kind::Copy, [before, destination, source_memory, source, size]) => {
                let byte =
                    format!("((_ extract 7 0) ({source_memory} (bvadd {source} (bvsub a {destination}))))");
                format!("(ite (bvult (bvsub a {destination}) {size}) {} ({before} a))", tagged(0, &byte))
            }
            (Kind::Fill, [before, destination, byte, size]) => {
                format!("(ite (bvult (bvsub a {destination}) {size}) {} ({before} a))", tagged(0, byte))
            }
            // Nothing may read a table outside its bytes, so what is there does not matter.
            (Kind::Table(bytes), [start]) => {
                let set = bytes.iter().enumerate().filter(|&(_, &byte)| byte != 0);
                let byte = set.fold(literal(8, 0), |other, (index, &byte)| {
                    format!(
                        "(ite (= (bvsub a {start}) {}) {} {other})",
                        offset(index),
                        literal(8, byte.into())
                    )
                });
                tagged(0, &byte)
            }
            (other, _) => unreachable!("{other:?} is no memory, or has other operands"),
        }
    }

    /// The symbol of an unknown function, which is declared on its first use.
    fn function(&mut self, meaning: &str, parameters: &[Term], result: Sort) -> String {
        let parameters: Vec<String> =
            parameters.iter().map(|&operand| self.sort(self.terms.sort(operand))).collect();
        let declaration = format!("({}) {}", parameters.join(" "), self.sort(result));
        let key = format!("{meaning} {declaration}");
        if let Some(known) = self.functions.get(&key) {
            return known.clone();
        }
        let name = format!("f{}", self.functions.len());
        self.command(format_args!("declare-fun {name} {declaration}"));
        self.functions.insert(key, name.clone());
        name
    }

    fn application(&mut self, meaning: &str, term: Term) -> String {
        let function = self.function(meaning, self.terms.operands(term), self.terms.sort(term));
        format!("({function} {})", self.operand_names(term).join(" "))
    }

    fn exact_float(&mut self, term: Term, operation: FloatOperation, mode: Mode) -> Option<String> {
        let format = float_format(mode).filter(|_| self.is_exact)?;
        let names = self.operand_names(term);
        let floats: Vec<String> = names.iter().map(|name| format!("((_ to_fp {format}) {name})")).collect();
        let both = floats.join(" ");
        let result = match operation {
            FloatOperation::Add => format!("(fp.add RNE {both})"),
            FloatOperation::Sub => format!("(fp.sub RNE {both})"),
            FloatOperation::Mul => format!("(fp.mul RNE {both})"),
            FloatOperation::Div => format!("(fp.div RNE {both})"),
            FloatOperation::Convert(from) => {
                format!("((_ to_fp {format}) RNE ((_ to_fp {}) {}))", float_format(from)?, names[0])
            }
            FloatOperation::FromInteger(Sign::Signed) => format!("((_ to_fp {format}) RNE {})", names[0]),
            FloatOperation::FromInteger(Sign::Unsigned) => {
                format!("((_ to_fp_unsigned {format}) RNE {})", names[0])
            }
            FloatOperation::Compare(relation) => {
                self.uses_floats = true;
                let outcomes = [
                    (Some(Ordering::Less), format!("(fp.lt {both})")),
                    (Some(Ordering::Equal), format!("(fp.eq {both})")),
                    (Some(Ordering::Greater), format!("(fp.gt {both})")),
                    (None, format!("(or (fp.isNaN {}) (fp.isNaN {}))", floats[0], floats[1])),
                ];
                let holding = outcomes.iter().filter(|(outcome, _)| relation.holds(*outcome));
                return Some(bit(
                    &holding.fold("false".into(), |others, (_, test)| format!("(or {test} {others})"))
                ));
            }
        };
        // SMT-LIB has no function from a float to its bits. A computed NaN may have any bits, and here all have the same.
        self.uses_floats = true;
        let sort = self.terms.sort(term);
        let (bits, nan) = (self.function(&self.name(term), &[], sort), self.function("NaN", &[], sort));
        self.command(format_args!("assert (= ((_ to_fp {format}) {bits}) {result})"));
        self.command(format_args!("assert (=> (fp.isNaN {result}) (= {bits} {nan}))"));
        Some(bits)
    }
}

/// The name of the term at this position among those that the cone mentions.
pub(super) fn symbol(position: usize) -> String {
    format!("t{position}")
}

fn binary(operation: Binary, operands: &str) -> String {
    let function = match operation {
        Binary::And => "bvand",
        Binary::Or => "bvor",
        Binary::Xor => "bvxor",
        Binary::Mul => "bvmul",
        Binary::Div(Sign::Signed) => "bvsdiv",
        Binary::Div(Sign::Unsigned) => "bvudiv",
        Binary::Rem(Sign::Signed) => "bvsrem",
        Binary::Rem(Sign::Unsigned) => "bvurem",
        Binary::Shl => "bvshl",
        Binary::LShr => "bvlshr",
        Binary::AShr => "bvashr",
        Binary::Concat => "concat",
        Binary::Equal => return bit(&format!("(= {operands})")),
        Binary::Less(Sign::Signed) => return bit(&format!("(bvslt {operands})")),
        Binary::Less(Sign::Unsigned) => return bit(&format!("(bvult {operands})")),
    };
    format!("({function} {operands})")
}

//! Users' operations as terms. A file defines each once, and its nodes name it.
//!
//! In a meaning the operands have the numbers from 0, each node stands after its inputs, and the last is the result.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    Reader, Record, Stored, StoredGraph, StoredNode, Writer, fields, implied_mode, key, read_record, records,
    write_record,
};
use crate::form::term::{Fields, Kind, Result, Sigil, Term, fail};
use crate::op::custom::meaning::{self, Step};
use crate::{CustomInstruction, CustomOp, DefinitionError, Law, Mode, Op, Scalar};

records! {
    CustomInstruction { target, encoding; template }
}

impl Stored for String {
    fn write(&self, _: &Writer) -> Term {
        Kind::String(self.as_bytes().into()).into()
    }

    fn read(term: &Term, _: &Reader) -> Result<Self> {
        term.as_atom().map_or_else(|| term.expected("a string in UTF-8"), |text| Ok(text.to_owned()))
    }
}

impl Stored for CustomOp {
    fn write(&self, writer: &Writer) -> Term {
        let label = writer.operations.iter().find(|(operation, _)| operation == self);
        label.map_or(self.name(), |(_, label)| label).to_owned().write(writer)
    }

    fn read(term: &Term, reader: &Reader) -> Result<Self> {
        let name = String::read(term, reader)?;
        let found = reader.operations.get(&name).cloned();
        found.map_or_else(|| fail(term.at, format!("the file defines no operation `{name}`")), Ok)
    }
}

/// Each operation with the name that it has in a file: its own, unless an earlier one has that too.
pub(super) fn labelled(operations: Vec<CustomOp>) -> Vec<(CustomOp, String)> {
    let names: FxHashSet<String> = operations.iter().map(|operation| operation.name().to_owned()).collect();
    let mut taken = FxHashSet::default();
    let with_label = |operation: CustomOp| {
        let (mut label, mut suffix) = (operation.name().to_owned(), 1);
        while taken.contains(&label) || suffix > 1 && names.contains(&label) {
            suffix += 1;
            label = format!("{}_{suffix}", operation.name());
        }
        taken.insert(label.clone());
        (operation, label)
    };
    operations.into_iter().map(with_label).collect()
}

impl Writer<'_> {
    /// The users' operations that the program has.
    pub fn operations(&self) -> impl Iterator<Item = &CustomOp> {
        self.operations.iter().map(|(operation, _)| operation)
    }

    /// What is said of an operation besides its name, its operands and its meaning.
    pub fn operation_fields(&self, operation: &CustomOp) -> Vec<Term> {
        let mut fields = Vec::new();
        for &law in Law::ALL {
            self.optional(law.name(), &operation.obeys(law), &mut fields);
        }
        self.optional("cost", &operation.cost(), &mut fields);
        self.optional("instructions", &operation.instructions().to_vec(), &mut fields);
        fields
    }

    /// An operation as one record, with a record for each node of its meaning.
    pub fn operation(&self, operation: &CustomOp) -> Term {
        let node = |(number, step): (usize, &Step)| {
            let mut fields = vec![Term::tagged("number", Term::number(number))];
            fields.push(Term::tagged("op", Term::word(step.op.opcode().shape().name)));
            fields.extend(self.attribute(&step.op).map(|attribute| Term::tagged("attribute", attribute)));
            fields.push(Term::tagged("mode", step.mode.write(self)));
            fields.push(Term::tagged("inputs", Term::list(step.inputs.iter().map(Term::number))));
            Kind::Record(fields).into()
        };
        let mut fields = vec![Term::tagged("name", operation.write(self))];
        fields.push(Term::tagged("operands", operation.operands().to_vec().write(self)));
        fields.extend(self.operation_fields(operation));
        let numbered_steps = (operation.operands().len()..).zip(operation.steps());
        fields.push(Term::tagged("nodes", Term::list(numbered_steps.map(node))));
        Kind::Record(fields).into()
    }
}

impl Reader {
    pub(super) fn add_operation(&mut self, stored: &StoredGraph) -> Result<()> {
        let (name, at) = (String::read(&stored.function, self)?, stored.function.at);
        if self.operations.contains_key(&name) {
            return fail(at, format!("the operation `{name}` is defined twice"));
        }
        let mut fields = Fields::of(&stored.fields);
        let operands: Vec<Mode> = self.required("operands", &mut fields)?;
        let mut meaning = Meaning::new(&name, &operands);
        for node in &stored.nodes {
            meaning.add_node(node, self)?;
        }

        let mut builder = CustomOp::define(&name, &operands, |graph, operands| {
            meaning::replay(&meaning.steps, graph, operands)
        });
        for &law in Law::ALL {
            if self.optional(law.name(), &mut fields)? {
                builder = builder.law(law);
            }
        }
        if let Some(cost) = self.optional("cost", &mut fields)? {
            builder = builder.cost(cost);
        }
        for instruction in self.optional::<Vec<CustomInstruction>>("instructions", &mut fields)? {
            builder = builder.instruction(instruction);
        }
        fields.finish()?;
        let operation = builder.finish().or_else(|error| fail(at, error.to_string()))?;
        self.operations.insert(name, operation);
        Ok(())
    }
}

/// A meaning as far as it has been read.
struct Meaning<'n> {
    operation: &'n str,
    steps: Vec<Step>,
    /// The mode of each value: the operands, and then the steps.
    modes: Vec<Mode>,
    labels: FxHashMap<Vec<u8>, usize>,
}

impl<'n> Meaning<'n> {
    fn new(operation: &'n str, operands: &[Mode]) -> Self {
        let labels = (0..operands.len()).map(|position| (position.to_string().into(), position)).collect();
        Self { operation, steps: Vec::new(), modes: operands.to_vec(), labels }
    }

    fn refuse<T>(&self, at: usize, cause: String) -> Result<T> {
        fail(at, DefinitionError { operation: self.operation.to_owned(), cause }.to_string())
    }

    fn add_node(&mut self, node: &StoredNode, reader: &Reader) -> Result<()> {
        let at = node.op.at;
        if let Some(("Custom", Some(inner))) = node.op.as_variant()
            && let Some(inner) = inner.as_atom().filter(|&inner| !reader.operations.contains_key(inner))
        {
            return self
                .refuse(at, format!("a meaning cannot be recursive, and `{inner}` is not defined above"));
        }
        let op = Op::read(&node.op, reader)?;
        meaning::check_purity(&op).or_else(|cause| self.refuse(at, cause))?;
        if let Some(extra) = [&node.block, &node.name, &node.location].into_iter().flatten().next() {
            return self.refuse(extra.at, "a node of a meaning has no block, source name or location".into());
        }
        let mode = match (&node.mode, implied_mode(&op)) {
            (Some(mode), _) => Mode::read(mode, reader)?,
            (None, Some(mode)) => mode,
            (None, None) => return fail(at, format!("this `{}` needs a mode", op.opcode())),
        };
        let inputs = node.inputs.iter().map(|input| self.operand(input, reader)).collect::<Result<_>>()?;
        let position = self.add_step(Step { op, mode, inputs }, at)?;
        let Some(label) = node.label.as_label(Sigil::Node) else {
            return node.label.expected("a node's number or name");
        };
        match self.labels.insert(label.to_vec(), position) {
            Some(_) => fail(node.label.at, format!("`%{}` is defined twice", label.escape_ascii())),
            None => Ok(()),
        }
    }

    fn operand(&mut self, term: &Term, reader: &Reader) -> Result<usize> {
        let Some(label) = term.as_label(Sigil::Node) else {
            let value = Scalar::read(term, reader)?;
            return self
                .add_step(Step { mode: value.mode(), op: Op::Const(value), inputs: Vec::new() }, term.at);
        };
        match self.labels.get(label) {
            Some(&position) => Ok(position),
            None => self.refuse(term.at, format!("`%{}` is not defined above its use", label.escape_ascii())),
        }
    }

    /// Returns the position of the step's value.
    fn add_step(&mut self, step: Step, at: usize) -> Result<usize> {
        let inputs: Vec<Mode> = step.inputs.iter().map(|&input| self.modes[input]).collect();
        meaning::check_modes(&step.op, step.mode, &inputs).or_else(|cause| self.refuse(at, cause))?;
        self.modes.push(step.mode);
        self.steps.push(step);
        Ok(self.modes.len() - 1)
    }
}

//! One program, made ready to share an executable with others: its symbols are renamed apart, and it has a caller in C.

use std::fmt;

use firth_irgraph::{Entity, Linkage, Mode, Name, Program, Scalar};
use firth_transform::{Driver, DriverOptions, program_lowerings};

use super::caller::caller;
use crate::check::behaviour::{Behaviour, Content, Effect, Ending};
use crate::check::trial::Reference;

/// What turns a program into machine code.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Compiler {
    QuickBackEnd,
    BackEnd,
    /// The export, and then LLVM's -O2.
    Llvm,
}

impl fmt::Display for Compiler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::QuickBackEnd => "the back end at -O0",
            Self::BackEnd => "the optimising back end (--passes '')",
            Self::Llvm => "the export (--passes '' --emit llvm) with clang -O2",
        })
    }
}

pub(super) enum Code {
    Object(Vec<u8>),
    /// It is exported with the other units, so that clang starts once for all.
    ForLlvm(Box<Program>),
}

/// A program, and the C that runs it.
pub(super) struct Unit {
    pub number: usize,
    pub code: Code,
    pub caller: String,
    result: Option<Mode>,
    /// The first names of the globals, in the order in which they are printed.
    globals: Vec<Name>,
}

impl Unit {
    /// The back end compiles it at once, with the verifier and the register checker on.
    pub fn new(
        number: usize,
        mut program: Program,
        entry: &str,
        references: &[Reference],
        compiler: Compiler,
    ) -> Result<Self, Box<dyn std::error::Error>> {
        let mut checks = DriverOptions::default();
        checks.verify_each = true;
        let driver = Driver::new(checks);
        let entry = program.find(entry).filter(|&entry| program.graph(entry).is_some()).ok_or("no entry")?;
        // These add symbols, which must be renamed too.
        driver.run(&program_lowerings().into_iter().collect(), &mut program)?;
        let (entities, globals): (Vec<Entity>, Vec<Name>) =
            rename_apart(&mut program, number).into_iter().unzip();
        let caller = caller(&program, number, entry, &entities, references);
        let result = program.signature(entry).result.and_then(|result| program.types().mode(result.ty));
        let code = if compiler == Compiler::Llvm {
            Code::ForLlvm(Box::new(program))
        } else {
            let mut options = firth_backend::Options::default();
            options.optimise = compiler == Compiler::BackEnd;
            Code::Object(firth_backend::compile(program, &options, &driver)?)
        };
        Ok(Self { number, code, caller, result, globals })
    }

    /// The runs in what the harness printed for this unit, as far as that makes sense.
    pub fn parse(&self, printed: &str) -> Vec<Behaviour> {
        printed.split("run\n").skip(1).map_while(|run| self.parse_run(run)).collect()
    }

    fn parse_run(&self, printed: &str) -> Option<Behaviour> {
        let (mut ending, mut effects, mut globals) = (None, Vec::new(), Vec::new());
        for line in printed.lines() {
            let (word, rest) = line.split_once(' ')?;
            let value = |mode| Some(Scalar::from_bits(mode, u64::from_str_radix(rest, 16).ok()?).into());
            match word {
                "observe_int" => effects.push(Effect::Call(word.into(), vec![value(Mode::I64)?])),
                "observe_float" => effects.push(Effect::Call(word.into(), vec![value(Mode::F64)?])),
                "returns" => ending = Some(Ending::Returns(self.result.and_then(value))),
                "aborts" => ending = Some(Ending::Aborts),
                "global" => {
                    let name = self.globals.get(globals.len())?.clone();
                    let bytes = parse_bytes(rest)?;
                    globals.push(Content { name, masks: vec![0; bytes.len()], bytes });
                }
                _ => ending = Some(Ending::Fails(rest.into())),
            }
        }
        Some(Behaviour { ending: ending?, effects, printed: Vec::new(), globals })
    }
}

/// The bytes that pairs of hexadecimal digits stand for.
fn parse_bytes(digits: &str) -> Option<Vec<u8>> {
    let byte = |position| u8::from_str_radix(digits.get(position..position + 2)?, 16).ok();
    (0..digits.len()).step_by(2).map(byte).collect()
}

/// Gives a name of this unit's own to all that others see. Returns the globals among that, with their old names.
/// Local variables join them, so that the harness can restore them between runs.
fn rename_apart(program: &mut Program, number: usize) -> Vec<(Entity, Name)> {
    let mut globals = Vec::new();
    for (index, entity) in program.entities().enumerate().collect::<Vec<_>>() {
        let (is_defined, data) = (program.is_defined(entity), program.entity_mut(entity));
        let is_variable = data.as_global().is_some_and(|global| !global.read_only);
        if !is_defined || data.is_member() || (data.linkage.is_local() && !is_variable) {
            continue;
        }
        data.dso_local |= data.linkage.is_local();
        (data.linkage, data.comdat) = (Linkage::External, None);
        if data.as_global().is_some() {
            globals.push((entity, program.name(entity).clone()));
        }
        program.rename(entity, format!("unit{number}_{index}"));
    }
    globals
}

//! Many compiled programs in one executable, since starting gcc and QEMU takes longer than all the rest.
//!
//! Each program's symbols are renamed apart. `harness.c` calls each entry on its arguments, and describes the lines
//! that it prints.

use std::path::Path;
use std::process::{Command, Output};
use std::{fs, io};

use firth_irgraph::{Entity, Extension, Linkage, Mode, Name, Parameter, Program, Scalar};
use firth_transform::{Driver, DriverOptions, program_lowerings};

use crate::check::behaviour::{Behaviour, Content, Effect, Ending, size_of};
use crate::check::trial::Reference;

const HARNESS: &str = include_str!("harness.c");
const LINKER: &str = "arm-linux-gnueabihf-gcc";
const EMULATOR: &str = "qemu-arm";
/// What fills the bits of a register that a narrow argument leaves unspecified.
const JUNK: u64 = 0xa5c3_96e1_5a3c_691e;

/// Why ARM code could not be run.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ToolError {
    /// A tool could not be started.
    #[error("cannot run {tool}: {cause}; install Debian's packages g++-arm-linux-gnueabihf and qemu-user")]
    Missing {
        /// The program.
        tool: &'static str,
        /// What the system said.
        cause: io::Error,
    },
    /// A tool reported a failure.
    #[error("{tool} failed: {message}")]
    Failed {
        /// The program.
        tool: &'static str,
        /// What it said.
        message: String,
    },
    /// A temporary file could not be written.
    #[error("cannot write a temporary file: {0}")]
    File(#[from] io::Error),
}

/// A compiled program, and the C that runs it.
pub(super) struct Unit {
    pub number: usize,
    object: Vec<u8>,
    caller: String,
    result: Option<Mode>,
    /// The first names of the globals, in the order in which they are printed.
    globals: Vec<Name>,
}

impl Unit {
    /// Compiles with the verifier and the register checker on.
    pub fn compile(
        number: usize,
        mut program: Program,
        entry: &str,
        references: &[Reference],
        optimise: bool,
    ) -> Result<Self, Box<dyn std::error::Error>> {
        let (mut checks, mut options) = (DriverOptions::default(), firth_backend::Options::default());
        (checks.verify_each, options.optimise) = (true, optimise);
        let driver = Driver::new(checks);
        let entry = program.find(entry).filter(|&entry| program.graph(entry).is_some()).ok_or("no entry")?;
        // These add symbols, which must be renamed too.
        driver.run(&program_lowerings().into_iter().collect(), &mut program)?;
        let (entities, globals): (Vec<Entity>, Vec<Name>) =
            rename_apart(&mut program, number).into_iter().unzip();
        let caller = caller(&program, number, entry, &entities, references);
        let result = program.signature(entry).result.and_then(|result| program.types().mode(result.ty));
        Ok(Self {
            number,
            object: firth_backend::compile(program, &options, &driver)?,
            caller,
            result,
            globals,
        })
    }

    /// The runs in what the harness printed for this unit, as far as that makes sense.
    fn parse(&self, printed: &str) -> Vec<Behaviour> {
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
                    let bytes = (0..rest.len())
                        .step_by(2)
                        .map(|at| u8::from_str_radix(rest.get(at..at + 2)?, 16).ok());
                    let (name, masks) = (self.globals.get(globals.len())?.clone(), vec![0; rest.len() / 2]);
                    globals.push(Content { name, bytes: bytes.collect::<Option<_>>()?, masks });
                }
                _ => ending = Some(Ending::Fails(rest.into())),
            }
        }
        Some(Behaviour { ending: ending?, effects, globals })
    }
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

/// The harness's name for the C type that travels as a parameter does.
fn c_type(program: &Program, parameter: &Parameter) -> &'static str {
    match program.types().mode(parameter.ty) {
        Some(Mode::F32) => "f32",
        Some(Mode::F64) => "f64",
        Some(Mode::Int(33..)) => "i64",
        _ => "i32",
    }
}

fn widened(argument: &Scalar, parameter: &Parameter) -> u64 {
    let bits = u64::from_le_bytes(argument.to_le_bytes(8).try_into().expect("there are eight"));
    let above = u64::MAX.unbounded_shl(argument.mode().bits().unwrap_or(32).into());
    let fill = match parameter.extension {
        Extension::None => JUNK,
        Extension::Sign if argument.is_negative() => u64::MAX,
        Extension::Sign | Extension::Zero => 0,
    };
    bits & !above | fill & above
}

fn joined(items: impl Iterator<Item = String>) -> String {
    items.collect::<Vec<_>>().join(", ")
}

/// The C function `run_N`, which hands the unit to the harness.
fn caller(
    program: &Program,
    number: usize,
    entry: Entity,
    globals: &[Entity],
    references: &[Reference],
) -> String {
    let (name, signature) = (program.name(entry), program.signature(entry));
    let types = || signature.parameters.iter().map(|parameter| c_type(program, parameter));
    let prototype = joined(types().map(String::from));
    let call =
        format!("{name}({})", joined(types().enumerate().map(|(at, ty)| format!("to_{ty}(bits[{at}])"))));
    let (result, bits) = match signature.result.map(|result| c_type(program, &result)) {
        Some(ty) => (ty, format!("from_{ty}({call})")),
        None => ("void", format!("{call}, 0")),
    };
    let (mut declarations, mut table) = (String::new(), String::new());
    for &global in globals {
        let (name, data) =
            (program.name(global), program.entity(global).as_global().expect("it is a global"));
        declarations +=
            &format!("extern {}unsigned char {name}[];\n", if data.thread_local { "__thread " } else { "" });
        table += &format!("{{{name}, {}, {}}}, ", size_of(program, global), u8::from(!data.read_only));
    }
    let lists = references.iter().flat_map(|reference| reference.arguments.iter().zip(&signature.parameters));
    let arguments: String =
        lists.map(|(value, parameter)| format!("{:#x}, ", widened(value, parameter))).collect();
    let (arity, runs) = (signature.parameters.len(), references.len());
    format!(
        "{declarations}{result} {name}({prototype});
static i64 call_{number}(const i64 *bits) {{ return {bits}; }}
static void run_{number}(void) {{
    static const i64 arguments[] = {{{arguments}0}};
    struct global globals[] = {{{table}{{0}}}};
    run_unit(call_{number}, globals, arguments, {arity}, {runs});
}}\n"
    )
}

fn start(
    tool: &'static str,
    arguments: impl FnOnce(&mut Command) -> &mut Command,
) -> Result<Output, ToolError> {
    arguments(&mut Command::new(tool)).output().map_err(|cause| ToolError::Missing { tool, cause })
}

fn succeeded(tool: &'static str, output: &Output) -> Result<(), ToolError> {
    let failed = || ToolError::Failed { tool, message: String::from_utf8_lossy(&output.stderr).into() };
    output.status.success().then_some(()).ok_or_else(failed)
}

fn link(units: &[Unit], folder: &Path) -> Result<(), ToolError> {
    let callers: String = units.iter().map(|unit| unit.caller.as_str()).collect();
    let calls: String = units.iter().map(|unit| format!("    run_{}();\n", unit.number)).collect();
    fs::write(folder.join("main.c"), format!("{HARNESS}{callers}static void run_all(void) {{\n{calls}}}\n"))?;
    let file = |unit: &Unit| format!("{}.o", unit.number);
    units.iter().try_for_each(|unit| fs::write(folder.join(file(unit)), &unit.object))?;
    let output = start(LINKER, |gcc| {
        let inputs = gcc.current_dir(folder).args(["-o", "main", "main.c"]).args(units.iter().map(file));
        inputs.args(["-Wl,--as-needed", "-lstdc++", "-latomic", "-lm"])
    })?;
    succeeded(LINKER, &output)
}

fn link_and_run(units: &[Unit]) -> Result<Output, ToolError> {
    let folder = tempfile::tempdir()?;
    link(units, folder.path())?;
    start(EMULATOR, |qemu| qemu.current_dir(&folder).args(["-L", "/usr/arm-linux-gnueabihf", "./main"]))
}

/// Runs the harness alone, so that a broken tool is not taken for a wrong program.
pub(super) fn check_tools() -> Result<(), ToolError> {
    succeeded(EMULATOR, &link_and_run(&[])?)
}

/// The runs of each unit. If the executable dies, the rest are missing.
pub(super) fn run(units: &[Unit]) -> Result<Vec<Vec<Behaviour>>, ToolError> {
    let output = link_and_run(units)?;
    let printed = String::from_utf8_lossy(&output.stdout);
    let mut parts = printed.split("unit\n").skip(1);
    Ok(units.iter().map(|unit| unit.parse(parts.next().unwrap_or_default())).collect())
}

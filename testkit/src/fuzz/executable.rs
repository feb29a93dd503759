//! Many programs in one executable, since starting clang, the linker and QEMU takes longer than all the rest.
//!
//! `harness.c` calls each entry on its arguments, and describes the lines that it prints.

use std::fs;
use std::path::{Path, PathBuf};

use firth_corpus::{Error, PATIENCE, Result, Toolchain, finish};
use firth_irgraph::Program;

use super::unit::{Code, Unit};
use crate::check::behaviour::Behaviour;

const HARNESS: &str = include_str!("harness.c");

fn write_harness(units: &[Unit], folder: &Path) -> Result<PathBuf> {
    let callers: String = units.iter().map(|unit| unit.caller.as_str()).collect();
    let calls: String = units.iter().map(|unit| format!("    run_{}();\n", unit.number)).collect();
    let path = folder.join("main.c");
    fs::write(&path, format!("{HARNESS}{callers}static void run_all(void) {{\n{calls}}}\n"))?;
    Ok(path)
}

/// Exports a program, and gives the object that LLVM makes of it.
fn compile_with_llvm(toolchain: Toolchain, program: &Program, folder: &Path) -> Result<PathBuf> {
    let text = firth_llvm::write(program).map_err(|error| Error::Unexpected(error.to_string()))?;
    let (source, object) = (folder.join("units.ll"), folder.join("units.o"));
    fs::write(&source, text)?;
    let mut clang = toolchain.ir_compiler();
    // A release of clang does not verify its input unless it is asked to, and leaves files behind if it crashes.
    clang
        .args(["-O2", "-fverify-intermediate-code", "-fno-crash-diagnostics"])
        .arg(source)
        .arg("-o")
        .arg(&object);
    finish(&mut clang, PATIENCE)?.check(&clang)?;
    Ok(object)
}

fn link(toolchain: Toolchain, units: &[Unit], folder: &Path) -> Result<PathBuf> {
    let mut inputs = vec![write_harness(units, folder)?];
    let mut for_llvm = Vec::new();
    for unit in units {
        let name = format!("unit{}", unit.number);
        match &unit.code {
            Code::Object(object) => {
                let path = folder.join(name).with_extension("o");
                fs::write(&path, object)?;
                inputs.push(path);
            }
            Code::ForLlvm(program) => for_llvm.push((name, Program::clone(program))),
        }
    }
    if !for_llvm.is_empty() {
        let program = Program::link(for_llvm).map_err(|error| Error::Unexpected(error.to_string()))?;
        inputs.push(compile_with_llvm(toolchain, &program, folder)?);
    }
    let executable = folder.join("main");
    toolchain.link(&inputs, &executable)?;
    Ok(executable)
}

/// Runs the harness alone, so that a broken tool is not taken for a wrong program.
pub(super) fn check_tools(toolchain: Toolchain, needs_llvm: bool) -> Result<()> {
    let folder = tempfile::tempdir()?;
    if needs_llvm {
        compile_with_llvm(toolchain, &Program::new(toolchain.target()), folder.path())?;
    }
    toolchain.run(&link(toolchain, &[], folder.path())?)?;
    Ok(())
}

/// The runs of each unit. If the executable dies, the rest are missing.
pub(super) fn run(toolchain: Toolchain, units: &[Unit]) -> Result<Vec<Vec<Behaviour>>> {
    let folder = tempfile::tempdir()?;
    let executable = link(toolchain, units, folder.path())?;
    // A wrong program may dump core.
    let ended = finish(toolchain.launcher(&executable).current_dir(&folder), PATIENCE)?;
    let printed = String::from_utf8_lossy(&ended.printed);
    let mut parts = printed.split("unit\n").skip(1);
    Ok(units.iter().map(|unit| unit.parse(parts.next().unwrap_or_default())).collect())
}

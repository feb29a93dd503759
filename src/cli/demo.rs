//! `firth demo`.

use std::path::PathBuf;

use firth_backend::Format;
use firth_irgraph::{Graph, Printer, Program};
use firth_testkit::interpreter::{Interpreter, Library, Options};
use firth_transform::{Driver, Level, Pipeline, Registry};
use firth_view::{Drawing, Picture, TraceOptions, Tracer};

use super::compile::backend_options;
use super::error::{Error, Result};
use super::output;
use super::trace::follow;

const SOURCE_NAME: &str = "collatz.c";
const SOURCE: &str = include_str!("collatz.c");
/// What clang makes of the source. It is bundled so that the demo needs no clang.
const IR_NAME: &str = "collatz.ll";
const IR: &str = include_str!("collatz.ll");
/// The function that is shown and drawn.
const SHOWN: &str = "steps";

#[derive(Debug, clap::Args)]
pub(super) struct Demo {
    /// The folder for the files, made if it is missing
    #[arg(short, long, value_name = "DIR", default_value = "firth-demo")]
    output: PathBuf,
}

fn failed(cause: impl std::fmt::Display) -> Error {
    Error::in_file(SOURCE_NAME, cause)
}

fn code(program: &Program, format: Format) -> Result<Vec<u8>> {
    firth_backend::compile(program.clone(), &backend_options(format, Level::O2), &Driver::default())
        .map_err(failed)
}

/// Interprets the program, and gives a line with what it printed and the nodes that it executed.
fn measure(stage: &str, program: &Program) -> Result<String> {
    let library = Library::default();
    let mut interpreter = Interpreter::new(program, &library, Options::default()).map_err(failed)?;
    interpreter.run_main(&[b"collatz"]).map_err(failed)?;
    let (nodes, printed) = (interpreter.counts().total(), String::from_utf8_lossy(interpreter.output()));
    Ok(format!("  {stage:18}{nodes:9} nodes executed, and prints: {printed}"))
}

/// The function's lines, without the source locations and attributes that would bury them.
fn listing(program: &Program, graph: &Graph) -> String {
    let mut text = format!("function @{SHOWN} {{\n");
    for line in Printer::new(program).lines(graph).iter().filter(|line| line.heading.is_some()) {
        let indent = if line.heading == Some(line.node) { "" } else { "  " };
        text += &format!("{indent}{}\n", line.text);
    }
    text + "}\n"
}

fn trace(mut program: Program, registry: &Registry) -> Result<String> {
    let mut options = TraceOptions::default();
    options.sources = program.source_files().iter().map(|name| (name.to_string(), SOURCE.into())).collect();
    let function = program.find(SHOWN).expect("the bundled program has it");
    let tracer = Tracer::new(&mut program, function, options);
    let (pipeline, backend) = (Pipeline::for_level(Level::O2, registry), Default::default());
    follow(program, function, &pipeline, &backend, &Driver::default(), &tracer).map_err(failed)?;
    Ok(tracer.html())
}

impl Demo {
    pub fn run(self, registry: &Registry) -> Result {
        let mut program = firth_llvm::read(IR_NAME, IR, &firth_llvm::Options::default())?;
        let page = trace(program.clone(), registry)?;
        let before = measure("before optimising", &program)?;
        Driver::default().run(&Pipeline::for_level(Level::O2, registry), &mut program).map_err(failed)?;
        let graph = program.find(SHOWN).and_then(|function| program.graph(function));
        let graph = graph.ok_or_else(|| failed(format_args!("a pass has removed `{SHOWN}`")))?;
        let drawing = Drawing::new(&program, graph).dot();
        let picture = drawing.render(Picture::Svg).ok().map(|svg| ("collatz.svg", "that graph, drawn", svg));
        let is_drawn = picture.is_some();
        let files = [
            (SOURCE_NAME, "the program, in C", SOURCE.into()),
            (IR_NAME, "the LLVM IR that clang makes of it", IR.into()),
            ("collatz.fir", "the optimised program, as text", program.to_text().into()),
            ("collatz.dot", "the graph above, for Graphviz", drawing.to_string().into()),
            ("collatz.html", "a trace of that function, pass by pass", page.into()),
            ("collatz.s", "ARM32 assembly", code(&program, Format::Assembly)?),
            ("collatz.o", "an ELF object", code(&program, Format::Object)?),
        ];
        let folder = self.output.display();
        std::fs::create_dir_all(&self.output).map_err(|error| Error::in_file(&folder, error))?;
        let (listing, after) = (listing(&program, graph), measure("after -O2", &program)?);
        let mut summary = format!("{listing}\nIn the interpreter:\n{before}{after}\nWritten to {folder}:\n");
        for (name, description, bytes) in files.into_iter().chain(picture) {
            output::write(&self.output.join(name), &bytes)?;
            summary += &format!("  {name:14}{description}\n");
        }
        if !is_drawn {
            summary += "\nWith Graphviz installed, there would also be a picture of the graph.\n";
        }
        summary += "\nIn that folder, with a cross gcc and QEMU, you can go on:\n  \
            arm-linux-gnueabihf-gcc -static collatz.o -o collatz && qemu-arm collatz\n";
        output::print(&summary)
    }
}

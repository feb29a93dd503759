//! `firth compile`.

use std::path::PathBuf;

use firth_backend::{Cpu, Format, Options};
use firth_transform::{Level, Pipeline, Registry};

use super::error::{Error, Result};
use super::files::Files;
use super::input::Input;
use super::output;
use super::pipeline::PipelineOptions;

#[derive(Debug, clap::Args)]
pub(super) struct Compile {
    #[command(flatten)]
    input: Input,
    /// Where to write the code; - is standard output
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    /// GNU assembly or an ELF object [default: asm if OUT is - or ends in .s, or else obj]
    #[arg(long)]
    emit: Option<Emit>,
    #[command(flatten)]
    target: Target,
    #[command(flatten)]
    pipeline: PipelineOptions,
}

// The options of every command that generates code. A doc comment would replace the command's own in its help.
#[derive(Debug, Default, clap::Args)]
pub(super) struct Target {
    /// The core to generate ARM32 code for: generic, cortex-a7, cortex-a9 or cortex-a15
    #[arg(long, value_name = "NAME", default_value_t)]
    cpu: Cpu,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Emit {
    Asm,
    Obj,
}

pub(super) fn backend_options(format: Format, level: Level) -> Options {
    let mut options = Options::default();
    (options.format, options.optimise) = (format, level > Level::O0);
    options
}

impl Target {
    pub fn options(&self, format: Format, level: Level, pipeline: &Pipeline) -> Options {
        let mut options = backend_options(format, level);
        options.edits = pipeline.back_end_edits().to_vec();
        options.cpu = self.cpu;
        options
    }
}

impl Compile {
    pub fn files(&self) -> Files {
        self.input.files().reading(self.pipeline.rules()).writing([&self.output])
    }

    pub fn run(self, registry: &Registry) -> Result {
        let name = self.input.name();
        let compiled =
            self.pipeline.prepare(&self.input, Level::O2, registry, |mut program, pipeline, driver| {
                let target = program.target();
                if !firth_backend::has_back_end(target) {
                    return Err(Error::in_file(
                        &name,
                        format_args!(
                            "Firth has no back end for {target}. Have LLVM generate the code with \
                     `firth cc --target={target} -O2 -c`, or write LLVM IR with `firth opt -o OUT.ll`"
                        ),
                    ));
                }
                driver.run(pipeline, &mut program).map_err(|failure| Error::in_file(&name, failure))?;
                let options = self.target.options(self.format(), self.pipeline.level_or(Level::O2), pipeline);
                firth_backend::compile_with_warnings(program, &options, driver)
                    .map_err(|error| Error::in_file(&name, error))
            })?;
        for warning in &compiled.warnings {
            output::note(format_args!("warning: {warning}\n"));
        }
        output::write(&self.output, &compiled.bytes)
    }

    fn format(&self) -> Format {
        let is_for_reading =
            self.output.as_os_str() == output::STANDARD_OUTPUT || output::has_extension(&self.output, &["s"]);
        match (self.emit, is_for_reading) {
            (Some(Emit::Asm), _) | (None, true) => Format::Assembly,
            (Some(Emit::Obj), _) | (None, false) => Format::Object,
        }
    }
}

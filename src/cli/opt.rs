//! `firth opt`.

use std::mem::ManuallyDrop;
use std::path::PathBuf;

use firth_transform::{Level, Registry};

use super::error::{Error, Result};
use super::files::Files;
use super::form::Form;
use super::input::{Input, form_of_file};
use super::output;
use super::pipeline::PipelineOptions;

#[derive(Debug, clap::Args)]
pub(super) struct Opt {
    #[command(flatten)]
    input: Input,
    /// Where to write the program; - is standard output
    #[arg(short, long, value_name = "OUT", default_value = output::STANDARD_OUTPUT)]
    output: PathBuf,
    /// The form to write [default: json if OUT ends in .json, llvm if in .ll, or else fir]
    #[arg(long)]
    emit: Option<Form>,
    #[command(flatten)]
    pipeline: PipelineOptions,
}

impl Opt {
    /// An input that is in the form to be written may be rewritten.
    pub fn files(&self) -> Files {
        let mut inputs = self.input.paths();
        if self.output.is_file() {
            inputs.retain(|file| form_of_file(file) != Some(self.form()));
        }
        inputs.extend_from_slice(&self.input.profiles.files);
        Files::default().reading(inputs).reading(self.pipeline.rules()).writing([&self.output])
    }

    fn form(&self) -> Form {
        self.emit.or(Form::of_name(&self.output)).unwrap_or(Form::Fir)
    }

    pub fn run(self, registry: &Registry) -> Result {
        let text = self.pipeline.run(&self.input, Level::O2, registry, |program, _| {
            let program = ManuallyDrop::new(program);
            match self.form() {
                Form::Fir => Ok(program.to_text()),
                Form::Json => Ok(program.to_json()),
                Form::Llvm => {
                    firth_llvm::write(&program).map_err(|error| Error::in_file(self.input.name(), error))
                }
            }
        })?;
        output::write(&self.output, text.as_bytes())
    }
}

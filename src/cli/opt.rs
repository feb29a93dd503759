//! `firth opt`.

use std::mem::ManuallyDrop;
use std::path::PathBuf;

use firth_transform::{Level, Registry};

use super::error::Result;
use super::input::Input;
use super::output;
use super::pipeline::PipelineOptions;

#[derive(Debug, clap::Args)]
pub(super) struct Opt {
    #[command(flatten)]
    input: Input,
    /// Where to write the program; - is standard output
    #[arg(short, long, value_name = "OUT", default_value = output::STANDARD_OUTPUT)]
    output: PathBuf,
    /// The form to write [default: json if OUT ends in .json, or else fir]
    #[arg(long)]
    emit: Option<Form>,
    #[command(flatten)]
    pipeline: PipelineOptions,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Form {
    Fir,
    Json,
}

impl Opt {
    pub fn run(self, registry: &Registry) -> Result {
        let by_name = if output::has_extension(&self.output, &["json"]) { Form::Json } else { Form::Fir };
        let text = self.pipeline.run(&self.input, Level::O2, registry, |program, _| {
            let program = ManuallyDrop::new(program);
            Ok(match self.emit.unwrap_or(by_name) {
                Form::Fir => program.to_text(),
                Form::Json => program.to_json(),
            })
        })?;
        output::write(&self.output, text.as_bytes())
    }
}

//! `firth trace`.

use std::path::PathBuf;

use firth_backend::Format;
use firth_irgraph::{Entity, Program};
use firth_transform::{Driver, Level, Pipeline, Registry};
use firth_view::{TraceOptions, Tracer};

use super::compile::Target;
use super::edits::refuse_back_end_edits;
use super::error::{Error, Result};
use super::files::Files;
use super::input::Input;
use super::output;
use super::pipeline::PipelineOptions;

#[derive(Debug, clap::Args)]
pub(super) struct Trace {
    #[command(flatten)]
    input: Input,
    /// The function to follow, by its symbol or its name in C++ or Rust
    #[arg(short, long, value_name = "NAME")]
    function: String,
    /// Where to write the page; - is standard output
    #[arg(short, long, value_name = "OUT.html", default_value = "trace.html")]
    output: PathBuf,
    /// Start with the blocks closed if a step has more nodes, constants and Projs aside
    #[arg(long, value_name = "N", default_value_t = TraceOptions::default().max_nodes)]
    max_nodes: usize,
    /// Start with the innermost loops folded if a step has more blocks
    #[arg(long, value_name = "N", default_value_t = TraceOptions::default().max_blocks)]
    max_blocks: usize,
    #[command(flatten)]
    target: Target,
    #[command(flatten)]
    pipeline: PipelineOptions,
}

/// Takes the program through the pipeline, and the function through the back end, under the tracer's eyes.
pub(super) fn follow(
    mut program: Program,
    function: Entity,
    pipeline: &Pipeline,
    backend: &firth_backend::Options,
    driver: &Driver,
    tracer: &Tracer,
) -> std::result::Result<(), firth_backend::Error> {
    let driver = driver.clone().with_observer(tracer);
    driver.run(pipeline, &mut program)?;
    if !firth_backend::has_back_end(program.target()) {
        return Ok(());
    }
    firth_backend::list(program, &[function], backend, &driver)?
        .into_iter()
        .for_each(|code| tracer.add_code(code));
    Ok(())
}

impl Trace {
    pub fn files(&self) -> Files {
        self.input.files().reading(self.pipeline.rules()).writing([&self.output])
    }

    pub fn run(mut self, registry: &Registry) -> Result {
        self.input.keep_texts();
        let mut options = TraceOptions::default();
        (options.max_nodes, options.max_blocks) = (self.max_nodes, self.max_blocks);
        let (page, failure) =
            self.pipeline.prepare(&self.input, Level::O2, registry, |mut program, pipeline, driver| {
                if !firth_backend::has_back_end(program.target()) {
                    refuse_back_end_edits(pipeline)?;
                }
                let backend =
                    self.target.options(Format::Assembly, self.pipeline.level_or(Level::O2), pipeline);
                let function = self.input.function(&program, &self.function)?;
                options.sources = self.input.take_texts();
                let tracer = Tracer::new(&mut program, function, options);
                let failure = follow(program, function, pipeline, &backend, driver, &tracer).err();
                failure.iter().for_each(|failure| tracer.add_failure(failure));
                Ok((tracer.html(), failure))
            })?;
        // A pass that fails is a good reason to want a trace, so the page is written all the same.
        output::write(&self.output, page.as_bytes())?;
        let ends = |failure| format!("{failure}\nthe trace in {} ends here", self.output.display());
        failure.map_or(Ok(()), |failure| Err(Error::in_file(self.input.name(), ends(failure))))
    }
}

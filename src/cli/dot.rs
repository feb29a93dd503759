//! `firth dot`.

use std::mem::ManuallyDrop;
use std::path::PathBuf;

use firth_irgraph::{Graph, Program};
use firth_transform::{Level, Registry};

use super::error::{Error, Result};
use super::input::Input;
use super::output;
use super::pipeline::PipelineOptions;

/// How many functions are offered in place of one that does not exist.
const SUGGESTIONS: usize = 5;

#[derive(Debug, clap::Args)]
pub(super) struct Dot {
    #[command(flatten)]
    input: Input,
    /// The function to draw [default: all]
    #[arg(short, long, value_name = "NAME")]
    function: Option<String>,
    /// What to draw
    #[arg(long, default_value = "nodes")]
    view: View,
    /// Where to write the DOT text; - is standard output
    #[arg(short, long, value_name = "OUT", default_value = output::STANDARD_OUTPUT)]
    output: PathBuf,
    #[command(flatten)]
    pipeline: PipelineOptions,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum View {
    /// Each function's nodes, one graph after another
    Nodes,
    /// One graph, in which the functions are joined at their calls
    Interprocedural,
}

impl Dot {
    pub fn run(self, registry: &Registry) -> Result {
        if output::has_extension(&self.output, &["svg", "png", "pdf"]) {
            return Err(Error::Usage("this writes DOT text: for a picture, pipe it into `dot -Tsvg`".into()));
        }
        let text: String = self
            .pipeline
            .run(&self.input, Level::O0, registry, |program, _| self.draw(&ManuallyDrop::new(program)))?;
        output::write(&self.output, text.as_bytes())
    }

    fn draw(&self, program: &Program) -> Result<String> {
        Ok(match (self.view, self.chosen(program)?) {
            (View::Nodes, Some(graph)) => firth_view::dot(program, graph),
            (View::Nodes, None) => {
                program.graphs().iter().map(|graph| firth_view::dot(program, graph)).collect()
            }
            (View::Interprocedural, graph) => {
                firth_view::interprocedural_dot(program, graph.map(Graph::function))
            }
        })
    }

    fn chosen<'p>(&self, program: &'p Program) -> Result<Option<&'p Graph>> {
        let Some(name) = &self.function else { return Ok(None) };
        match program.find(name).and_then(|function| program.graph(function)) {
            Some(graph) => Ok(Some(graph)),
            None => Err(Error::in_file(self.input.name(), no_such_function(name, program))),
        }
    }
}

fn no_such_function(wanted: &str, program: &Program) -> String {
    let names = program.graphs().iter().map(|graph| program.name(graph.function()).to_string());
    let mut names: Vec<(f64, String)> = names.map(|name| (strsim::jaro(wanted, &name), name)).collect();
    names.sort_by(|(left, _), (right, _)| right.total_cmp(left));
    let nearest: Vec<String> = names.into_iter().take(SUGGESTIONS).map(|(_, name)| name).collect();
    match nearest[..] {
        [] => "no function is defined".into(),
        _ => format!("no function `{wanted}` is defined; nearest: `{}`", nearest.join("`, `")),
    }
}

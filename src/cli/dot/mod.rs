//! `firth dot`.

mod look;

use std::path::PathBuf;

use firth_backend::Format;
use firth_irgraph::{Entity, Graph, Program};
use firth_transform::{Driver, Level, Registry};
use firth_view::Picture;

use self::look::Look;
use super::compile::Target;
use super::error::{Error, Result};
use super::files::Files;
use super::input::Input;
use super::output;
use super::pipeline::PipelineOptions;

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
    /// Where to write DOT text, or a picture if it ends in .svg, .png or .pdf; - is standard output
    #[arg(short, long, value_name = "OUT", default_value = output::STANDARD_OUTPUT)]
    output: PathBuf,
    #[command(flatten)]
    target: Target,
    #[command(flatten)]
    look: Look,
    #[command(flatten)]
    pipeline: PipelineOptions,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
enum View {
    /// Every node and edge, with blocks as clusters, nested by loop
    Nodes,
    /// The control-flow graph, with each block as a listing
    Cfg,
    /// The dominator tree
    Dom,
    /// The post-dominator tree
    Postdom,
    /// The loop tree
    Loops,
    /// The call graph
    Calls,
    /// All graphs as one, joined at their calls
    Interprocedural,
    /// The named types
    Types,
    /// Scheduled ARM code with its registers
    Machine,
}

impl View {
    /// The library's name for it, if it is a view of one graph.
    fn of_graph(self) -> Option<firth_view::View> {
        match self {
            Self::Nodes => Some(firth_view::View::Nodes),
            Self::Cfg => Some(firth_view::View::Cfg),
            Self::Dom => Some(firth_view::View::Dominators),
            Self::Postdom => Some(firth_view::View::PostDominators),
            Self::Loops => Some(firth_view::View::Loops),
            Self::Calls | Self::Interprocedural | Self::Types | Self::Machine => None,
        }
    }
}

impl Dot {
    pub fn files(&self) -> Files {
        self.input.files().reading(self.pipeline.rules()).writing([&self.output])
    }

    pub fn run(self, registry: &Registry) -> Result {
        self.look.check(self.view)?;
        // The code of -O0 is rarely what somebody wants to see.
        let default = if self.view == View::Machine { Level::O2 } else { Level::O0 };
        let drawings =
            self.pipeline.prepare(&self.input, default, registry, |mut program, pipeline, driver| {
                let chosen =
                    self.function.as_ref().map(|name| self.input.function(&program, name)).transpose()?;
                driver
                    .run(pipeline, &mut program)
                    .map_err(|failure| Error::in_file(self.input.name(), failure))?;
                if chosen.is_some_and(|function| program.graph(function).is_none()) {
                    let cause =
                        "the passes have inlined or removed that function; `firth trace` shows which did";
                    return Err(Error::in_file(self.input.name(), cause));
                }
                self.draw(program, chosen, driver)
            })?;
        let bytes = match (Picture::of_path(&self.output), &drawings[..]) {
            (None, _) => drawings.iter().map(ToString::to_string).collect::<String>().into(),
            (Some(picture), [only]) => {
                only.render(picture).map_err(|error| Error::Failed(error.to_string()))?
            }
            (Some(_), []) => return Err(Error::in_file(self.input.name(), "no function is defined")),
            (Some(_), _) => {
                let count = drawings.len();
                return Err(Error::Usage(format!(
                    "a picture shows one function, and there are {count}: give --function"
                )));
            }
        };
        output::write(&self.output, &bytes)
    }

    fn draw(
        &self,
        program: Program,
        chosen: Option<Entity>,
        driver: &Driver,
    ) -> Result<Vec<firth_view::Dot>> {
        let is_chosen = |graph: &&Graph| chosen.is_none_or(|function| function == graph.function());
        let graphs: Vec<&Graph> = program.graphs().iter().filter(is_chosen).collect();
        if let Some(view) = self.view.of_graph() {
            let drawings = self.look.draw(&program, &graphs, view);
            return drawings.map_err(|cause| Error::in_file(self.input.name(), cause));
        }
        Ok(match self.view {
            View::Calls => {
                vec![firth_view::calls(&program, chosen.map(|function| (function, self.look.depth())))]
            }
            View::Interprocedural => vec![firth_view::interprocedural(&program, chosen)],
            View::Types => {
                vec![firth_view::types(&program, chosen.and_then(|function| program.graph(function)))]
            }
            _ => {
                let functions: Vec<Entity> = graphs.iter().map(|graph| graph.function()).collect();
                self.draw_code(program, &functions, driver)?
            }
        })
    }

    fn draw_code(
        &self,
        program: Program,
        functions: &[Entity],
        driver: &Driver,
    ) -> Result<Vec<firth_view::Dot>> {
        let options = self.target.options(Format::Assembly, self.pipeline.level_or(Level::O2));
        let listings = firth_backend::list(program, functions, &options, driver);
        Ok(listings
            .map_err(|error| Error::in_file(self.input.name(), error))?
            .iter()
            .map(firth_view::machine)
            .collect())
    }
}

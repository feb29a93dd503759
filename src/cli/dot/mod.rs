//! `firth dot`.

mod counts;
mod look;

use std::path::PathBuf;
use std::time::Duration;

use firth_backend::Format;
use firth_irgraph::{Entity, Graph, Program};
use firth_transform::{Driver, Level, Pipeline, Registry};
use firth_view::{Drawing, Picture, RenderError};

use self::look::Look;
use super::compile::Target;
use super::edits::refuse_back_end_edits;
use super::error::{Error, Result};
use super::files::Files;
use super::input::Input;
use super::output;
use super::pipeline::PipelineOptions;
use super::reduce::parse_seconds;

const TIMEOUT_ADVICE: &str = "Try --overview, --loop, --region or --around, or give it longer with --timeout. \
                              `firth trace` draws a function of any size.";

#[derive(Debug, clap::Args)]
pub(super) struct Dot {
    #[command(flatten)]
    input: Input,
    /// The function to draw, by its symbol or its name in C++ or Rust [default: all]
    #[arg(short, long, value_name = "NAME")]
    function: Option<String>,
    /// What to draw
    #[arg(long, default_value = "nodes")]
    view: View,
    /// Where to write DOT text, or a picture if it ends in .svg, .png or .pdf; - is standard output
    #[arg(short, long, value_name = "OUT", default_value = output::STANDARD_OUTPUT)]
    output: PathBuf,
    /// Mark what differs from the result of these passes; O0, O1, O2 and Os stand for those of that level
    #[arg(long, value_name = "PASS,...")]
    against: Option<String>,
    /// Stop Graphviz after this time [default: 60]
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds)]
    timeout: Option<Duration>,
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
    /// Scheduled machine code with its registers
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

/// What `--against` compares with.
struct Baseline {
    input: Program,
    result: Program,
}

impl Baseline {
    /// Has a drawing of a function mark what differs.
    fn mark<'a>(&'a self, drawing: Drawing<'a>, function: Entity) -> Option<Drawing<'a>> {
        Some(drawing.against(&self.result, self.result.graph(function)?, self.input.graph(function)?))
    }
}

impl Dot {
    pub fn files(&self) -> Files {
        self.input.files().reading(self.pipeline.rules()).writing([&self.output])
    }

    pub fn run(self, registry: &Registry) -> Result {
        self.look.check(self.view)?;
        if self.against.is_some() && self.view != View::Nodes {
            return Err(Error::Usage("--against is only for the view nodes".into()));
        }
        let against = self.against.as_ref().map(|list| Pipeline::parse(list, registry)).transpose()?;
        against.iter().try_for_each(refuse_back_end_edits)?;
        // The code of -O0 is rarely what somebody wants to see.
        let default = if self.view == View::Machine { Level::O2 } else { Level::O0 };
        let drawings =
            self.pipeline.prepare(&self.input, default, registry, |mut program, pipeline, driver| {
                if self.view != View::Machine {
                    refuse_back_end_edits(pipeline)?;
                }
                let chosen =
                    self.function.as_ref().map(|name| self.input.function(&program, name)).transpose()?;
                let baseline = against.as_ref().map(|other| self.baseline(&program, other)).transpose()?;
                driver
                    .run(pipeline, &mut program)
                    .map_err(|failure| Error::in_file(self.input.name(), failure))?;
                if chosen.is_some_and(|function| program.graph(function).is_none()) {
                    let cause =
                        "the passes have inlined or removed that function; `firth trace` shows which did";
                    return Err(Error::in_file(self.input.name(), cause));
                }
                self.draw(program, chosen, baseline.as_ref(), pipeline, driver)
            })?;
        let bytes = match (Picture::of_path(&self.output), &drawings[..]) {
            (None, _) => drawings.iter().map(ToString::to_string).collect::<String>().into(),
            (Some(picture), [only]) => self.render(only, picture)?,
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

    fn baseline(&self, input: &Program, pipeline: &Pipeline) -> Result<Baseline> {
        let mut result = input.clone();
        Driver::default()
            .run(pipeline, &mut result)
            .map_err(|failure| Error::in_file(self.input.name(), failure))?;
        Ok(Baseline { input: input.clone(), result })
    }

    fn render(&self, drawing: &firth_view::Dot, picture: Picture) -> Result<Vec<u8>> {
        let limit = self.timeout.unwrap_or(firth_view::Dot::TIME_LIMIT);
        drawing.render_within(picture, limit).map_err(|error| match error {
            RenderError::TimedOut(_) => Error::Failed(format!("{error}\n{TIMEOUT_ADVICE}")),
            _ => Error::Failed(error.to_string()),
        })
    }

    fn draw_graphs(
        &self,
        program: &Program,
        graphs: &[&Graph],
        view: firth_view::View,
        baseline: Option<&Baseline>,
    ) -> std::result::Result<Vec<firth_view::Dot>, String> {
        let mut dots = Vec::new();
        for (mut drawing, graph) in
            self.look.drawings(program, graphs, view, self.input.profiles.sum())?.into_iter().zip(graphs)
        {
            if let Some(baseline) = baseline {
                let name = program.name(graph.function());
                let is_missing =
                    || format!("the passes of --against leave no function `{name}` to compare with");
                drawing = baseline.mark(drawing, graph.function()).ok_or_else(is_missing)?;
            }
            dots.push(drawing.dot());
        }
        Ok(dots)
    }

    fn draw(
        &self,
        program: Program,
        chosen: Option<Entity>,
        baseline: Option<&Baseline>,
        pipeline: &Pipeline,
        driver: &Driver,
    ) -> Result<Vec<firth_view::Dot>> {
        let is_chosen = |graph: &&Graph| chosen.is_none_or(|function| function == graph.function());
        let graphs: Vec<&Graph> = program.graphs().iter().filter(is_chosen).collect();
        if let Some(view) = self.view.of_graph() {
            let drawings = self.draw_graphs(&program, &graphs, view, baseline);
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
                self.draw_code(program, &functions, pipeline, driver)?
            }
        })
    }

    fn draw_code(
        &self,
        program: Program,
        functions: &[Entity],
        pipeline: &Pipeline,
        driver: &Driver,
    ) -> Result<Vec<firth_view::Dot>> {
        let options = self.target.options(Format::Assembly, self.pipeline.level_or(Level::O2), pipeline);
        let listings = firth_backend::list(program, functions, &options, driver);
        Ok(listings
            .map_err(|error| Error::in_file(self.input.name(), error))?
            .iter()
            .map(firth_view::machine)
            .collect())
    }
}

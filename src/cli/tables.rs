//! `firth tables`.

use std::fs;
use std::path::PathBuf;

use firth_transform::{Level, Registry};
use firth_view::Tables as GraphTables;

use super::error::{Error, Result};
use super::files::Files;
use super::input::Input;
use super::output;
use super::pipeline::PipelineOptions;

#[derive(Debug, clap::Args)]
pub(super) struct Tables {
    #[command(flatten)]
    input: Input,
    /// The function to export, by its symbol or its name in C++ or Rust [default: all]
    #[arg(short, long, value_name = "NAME")]
    function: Option<String>,
    /// The folder that gets nodes.csv and edges.csv
    #[arg(short, long, value_name = "DIR", default_value = "firth-tables")]
    output: PathBuf,
    #[command(flatten)]
    pipeline: PipelineOptions,
}

impl Tables {
    fn paths(&self) -> [PathBuf; 2] {
        ["nodes.csv", "edges.csv"].map(|name| self.output.join(name))
    }

    pub fn files(&self) -> Files {
        self.input.files().reading(self.pipeline.rules()).writing(self.paths())
    }

    pub fn run(self, registry: &Registry) -> Result {
        let tables = self.pipeline.run(&self.input, Level::O0, registry, |program, _| {
            let chosen =
                self.function.as_ref().map(|name| self.input.function(&program, name)).transpose()?;
            let graphs = program.graphs().iter();
            Ok(GraphTables::new(
                &program,
                graphs.filter(|graph| chosen.is_none_or(|it| it == graph.function())),
            ))
        })?;
        fs::create_dir_all(&self.output).map_err(|error| Error::in_file(self.output.display(), error))?;
        let [nodes, edges] = self.paths();
        output::write(&nodes, tables.nodes_csv().as_bytes())?;
        output::write(&edges, tables.edges_csv().as_bytes())
    }
}

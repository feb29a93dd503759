//! `firth passes`.

use firth_transform::{Level, Parameter, Pass, Pipeline, Registry};

use super::error::Result;
use super::output;

#[derive(Debug, clap::Args)]
pub(super) struct Passes {
    /// Describe these passes and each of their parameters [default: list all]
    #[arg(value_name = "PASS")]
    names: Vec<String>,
}

impl Passes {
    pub fn run(self, registry: &Registry) -> Result {
        if self.names.is_empty() {
            return output::print(&list(registry));
        }
        let mut descriptions = Vec::new();
        for name in &self.names {
            descriptions.push(describe(registry.find(name)?));
        }
        output::print(&descriptions.join("\n"))
    }
}

fn list(registry: &Registry) -> String {
    let width = registry.passes().iter().map(|pass| pass.name().len()).max().unwrap_or(0);
    let mut text = String::new();
    for pass in registry.passes() {
        text += &format!("{:width$}  {}\n", pass.name(), pass.description());
        let aliases = registry.aliases(pass.name());
        if !aliases.is_empty() {
            text += &format!("{:width$}  Also named {}\n", "", aliases.join(", "));
        }
        let parameters: Vec<String> = pass.parameters().iter().map(Parameter::to_string).collect();
        if !parameters.is_empty() {
            text += &format!("{:width$}  Takes {}\n", "", parameters.join(", "));
        }
    }
    for (option, level) in [("-O1", Level::O1), ("-O2", Level::O2), ("-Os", Level::Os)] {
        text += &format!("\n{option} runs {}\n", Pipeline::for_level(level, registry));
    }
    text
}

fn describe(pass: &Pass) -> String {
    let mut text = format!("{}: {}\n", pass.name(), pass.description());
    let parameters = pass.parameters();
    if parameters.is_empty() {
        text += "  It has no parameters.\n";
    }
    for parameter in parameters {
        text += &format!("  {parameter} ({})\n      {}\n", parameter.takes(), parameter.doc());
    }
    text
}

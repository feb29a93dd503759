//! `firth passes`.

use firth_transform::{Level, Pipeline, Registry};

use super::error::Result;
use super::output;

pub(super) fn run(registry: &Registry) -> Result {
    let width = registry.passes().iter().map(|pass| pass.name().len()).max().unwrap_or(0);
    let mut text = String::new();
    for pass in registry.passes() {
        text += &format!("{:width$}  {}\n", pass.name(), pass.description());
        let aliases = registry.aliases(pass.name());
        if !aliases.is_empty() {
            text += &format!("{:width$}  Also named {}\n", "", aliases.join(", "));
        }
    }
    for (option, level) in [("-O1", Level::O1), ("-O2", Level::O2)] {
        text += &format!("\n{option} runs {}\n", Pipeline::for_level(level, registry));
    }
    output::print(&text)
}

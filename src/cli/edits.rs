//! The options that edit a pipeline. They take effect in the order in which they are given.

use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches};
use firth_transform::{Edit, Pipeline, Registry};

use super::error::{Error, Result};

/// An option, which has the name of the edit that it stands for in a list of passes.
#[derive(Debug)]
struct EditOption {
    name: &'static str,
    value_name: &'static str,
    help: &'static str,
}

const WITH_PASSES: &str = "TARGET=PASS,...";

const OPTIONS: [EditOption; 5] = [
    EditOption {
        name: "set",
        value_name: "PASS(NAME=VALUE,...)",
        help: "Set parameters of a pass; `firth passes PASS` describes them",
    },
    EditOption { name: "skip", value_name: "PASS,...", help: "Leave these passes out" },
    EditOption {
        name: "replace",
        value_name: WITH_PASSES,
        help: "Run these passes in place of every run of a pass, or of one run, such as rewrite@2",
    },
    EditOption {
        name: "insert-before",
        value_name: WITH_PASSES,
        help: "Run these passes just before another",
    },
    EditOption { name: "insert-after", value_name: WITH_PASSES, help: "Run these passes just after another" },
];

/// Each option that was given, with its value. The derived parser would lose their order.
#[derive(Debug)]
pub(super) struct Edits(Vec<(&'static EditOption, String)>);

impl Args for Edits {
    fn augment_args(command: Command) -> Command {
        command.args(OPTIONS.iter().map(|&EditOption { name, value_name, help }| {
            Arg::new(name).long(name).value_name(value_name).help(help).action(ArgAction::Append)
        }))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for Edits {
    fn from_arg_matches(matches: &ArgMatches) -> std::result::Result<Self, clap::Error> {
        let mut given = Vec::new();
        for option in &OPTIONS {
            let positions = matches.indices_of(option.name).into_iter().flatten();
            let values = matches.get_many::<String>(option.name).into_iter().flatten();
            given.extend(positions.zip(values).map(|(position, value)| (position, (option, value.clone()))));
        }
        given.sort_by_key(|&(position, _)| position);
        Ok(Self(given.into_iter().map(|(_, edit)| edit).collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> std::result::Result<(), clap::Error> {
        *self = Self::from_arg_matches(matches)?;
        Ok(())
    }
}

impl Edits {
    pub fn apply(&self, pipeline: &mut Pipeline, registry: &Registry) -> Result {
        for (option, value) in &self.0 {
            let name = option.name;
            if option.value_name != WITH_PASSES {
                firth_transform::split_list(value)?;
                pipeline.append(&format!("{name}({value})"), registry)?;
                continue;
            }
            let parts = value.split_once('=').filter(|(target, _)| !target.contains([',', '(']));
            let Some((target, passes)) = parts.filter(|(_, passes)| !passes.is_empty()) else {
                return Err(Error::Usage(format!("`--{name}` takes {WITH_PASSES}, not `{value}`")));
            };
            firth_transform::split_list(passes)?;
            pipeline.append(&format!("{name}({target},{passes})"), registry)?;
        }
        Ok(())
    }
}

/// Refuses the edits of lowerings where nothing runs those. To skip what does not run is no mistake.
pub(super) fn refuse_back_end_edits(pipeline: &Pipeline) -> Result {
    let Some(edit) = pipeline.back_end_edits().iter().find(|edit| !Edit::is_skip(edit)) else {
        return Ok(());
    };
    Err(Error::Usage(format!(
        "`{edit}` would have no effect: the pipeline does not run `{}`, and Firth's back end does not run here",
        edit.pass()
    )))
}

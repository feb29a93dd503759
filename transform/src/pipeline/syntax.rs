//! The text of a pipeline: a list of items, each a name with optional arguments in parentheses.

use super::PipelineError;
use crate::{Pass, Registry};

/// Splits a list at the commas that are outside parentheses, trims the items, and drops the empty ones.
///
/// ```
/// let items = firth_transform::split_list("fold, thread-jumps(max_growth=8,max_rounds=1),")?;
/// assert_eq!(items, ["fold", "thread-jumps(max_growth=8,max_rounds=1)"]);
/// # Ok::<(), firth_transform::PipelineError>(())
/// ```
pub fn split_list(list: &str) -> Result<Vec<&str>, PipelineError> {
    let unbalanced = || PipelineError::new(format_args!("the parentheses in `{list}` do not match"));
    let mut items = Vec::new();
    let mut start = 0;
    let mut depth = 0_usize;
    for (position, character) in list.char_indices() {
        match character {
            '(' => depth += 1,
            ')' => depth = depth.checked_sub(1).ok_or_else(unbalanced)?,
            ',' if depth == 0 => {
                items.push(list[start..position].trim());
                start = position + 1;
            }
            _ => {}
        }
    }
    if depth > 0 {
        return Err(unbalanced());
    }
    items.push(list[start..].trim());
    items.retain(|item| !item.is_empty());
    Ok(items)
}

/// One item of a list: `name` or `name(arguments)`.
pub(super) struct Item<'a> {
    pub(super) name: &'a str,
    pub(super) arguments: Vec<&'a str>,
}

impl<'a> Item<'a> {
    pub(super) fn parse(text: &'a str) -> Result<Self, PipelineError> {
        let Some((name, rest)) = text.split_once('(') else {
            return Ok(Self { name: text, arguments: Vec::new() });
        };
        let arguments = rest.strip_suffix(')').and_then(|arguments| split_list(arguments).ok());
        let missing_comma = || PipelineError::new(format_args!("a comma must follow the `)` in `{text}`"));
        Ok(Self { name: name.trim_end(), arguments: arguments.ok_or_else(missing_comma)? })
    }

    /// The arguments, each of which must be `name=value`.
    pub(super) fn settings(&self) -> Result<Vec<(&'a str, &'a str)>, PipelineError> {
        let mut settings = Vec::new();
        for argument in &self.arguments {
            let Some((name, value)) = argument.split_once('=') else {
                let pass = self.name;
                return Err(PipelineError::new(format_args!(
                    "`{argument}` sets no parameter of `{pass}`; write `{pass}(NAME=VALUE)`"
                )));
            };
            settings.push((name.trim_end(), value.trim_start()));
        }
        Ok(settings)
    }

    /// The pass of this name, with these settings.
    pub(super) fn pass(&self, registry: &Registry) -> Result<Pass, PipelineError> {
        let mut pass = registry.find(self.name)?.clone();
        for (name, value) in self.settings()? {
            pass = pass.with(name, value).map_err(|error| PipelineError::in_pass(pass.name(), &error))?;
        }
        Ok(pass)
    }
}

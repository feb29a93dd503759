//! The variants that `--variant`, `--ablate` and `--sweep` stand for.

use std::path::Path;

use firth_backend::Format;
use firth_measure::{LlvmPipeline, Variant};
use firth_transform::{Level, Pipeline, Registry, split_list};

use super::{ALL, Measure};
use crate::cli::error::{Error, Result};
use crate::cli::output;

/// The levels that may follow `clang:`.
const CLANG_LEVELS: [&str; 6] = ["O0", "O1", "O2", "O3", "Os", "Oz"];

/// The parts of `[NAME=]PASS,...[,opt:PASSES|,clang:LEVEL]`.
pub(super) struct VariantText<'a> {
    name: &'a str,
    passes: Vec<&'a str>,
    pub rules: Vec<&'a str>,
    llvm: Option<LlvmPipeline>,
}

impl<'a> VariantText<'a> {
    pub fn split(text: &'a str) -> Result<Self> {
        // LLVM's part may have commas and equals signs of its own, so it is taken off first.
        let starts = [0].into_iter().chain(text.match_indices([',', '=']).map(|(at, _)| at + 1));
        let mut llvm_parts = starts.filter_map(|start| Some((start, llvm_pipeline(&text[start..])?)));
        let (own, llvm) = match llvm_parts.next() {
            Some((start, pipeline)) => (text[..start].trim_end_matches(','), Some(pipeline)),
            None => (text, None),
        };
        // An equals sign in parentheses sets a parameter.
        let named =
            own.split_once('=').filter(|(name, _)| name.matches('(').count() == name.matches(')').count());
        let (name, list) = named.unwrap_or((text, own));
        let (rules, passes) = split_list(list)?
            .into_iter()
            .partition(|item| output::has_extension(Path::new(item), &["rules"]));
        Ok(Self { name, passes, rules, llvm })
    }
}

fn llvm_pipeline(text: &str) -> Option<LlvmPipeline> {
    match text.split_once(':')? {
        ("opt", passes) => Some(LlvmPipeline::Opt(passes.into())),
        ("clang", level) => Some(LlvmPipeline::Clang(level.trim_start_matches('-').into())),
        _ => None,
    }
}

/// The parts of `TARGET(NAME=VALUE,...)`.
fn split_sweep(text: &str) -> Option<(&str, &str, Vec<&str>)> {
    let (target, setting) = text.trim().strip_suffix(')')?.split_once('(')?;
    let (name, values) = setting.split_once('=').filter(|(_, values)| !values.contains('='))?;
    Some((target.trim(), name.trim(), values.split(',').map(str::trim).collect()))
}

pub(super) fn runs(variant: &Variant, pass: &str) -> bool {
    variant.pipeline.passes().iter().any(|it| it.name() == pass)
}

impl Measure {
    /// The variants of each sweep, for each of these that runs its pass.
    pub(super) fn sweeps(&self, bases: &[Variant], registry: &Registry) -> Result<Vec<Variant>> {
        let mut variants = Vec::new();
        for text in &self.sweep {
            let Some((target, name, values)) = split_sweep(text) else {
                return Err(Error::Usage(format!(
                    "`--sweep` takes one parameter and its values, as in thread-jumps(max_growth=0,5,20), not `{text}`"
                )));
            };
            let pass = registry.find(target.split_once('@').map_or(target, |(pass, _)| pass))?.name();
            let mut swept: Vec<&Variant> = bases.iter().filter(|base| runs(base, pass)).collect();
            if swept.is_empty() {
                // It is one of the back end's lowerings, or else the baseline will refuse it.
                swept.push(&bases[0]);
            }
            for base in swept {
                variants.extend(base.sweep(target, name, &values, registry)?);
            }
        }
        Ok(variants)
    }

    pub(super) fn parse_variant(&self, text: &str, registry: &Registry) -> Result<Variant> {
        let VariantText { name, passes, rules, llvm } = VariantText::split(text)?;
        if let Some(LlvmPipeline::Clang(level)) = &llvm
            && !CLANG_LEVELS.contains(&level.as_str())
        {
            return Err(Error::Usage(format!("`{text}`: clang's levels are {}", CLANG_LEVELS.join(", "))));
        }
        let mut pipeline = Pipeline::parse(&passes.join(","), registry)?;
        // The options for Firth's passes have nothing to adjust in a variant that is LLVM's alone.
        if llvm.is_none() || !pipeline.passes().is_empty() {
            pipeline = self.passes.adjust(pipeline, &rules, registry).map_err(|error| match error {
                Error::Usage(cause) => Error::Usage(format!("in the variant `{name}`, {cause}")),
                other => other,
            })?;
        }
        let is_unoptimised = passes == ["O0"] && rules.is_empty() && llvm.is_none();
        let mut variant = self.variant(name, pipeline, if is_unoptimised { Level::O0 } else { Level::O2 });
        variant.llvm = llvm;
        Ok(variant)
    }

    pub(super) fn variant(&self, name: &str, pipeline: Pipeline, level: Level) -> Variant {
        let mut variant = Variant::new(name, pipeline);
        // The experiment takes the edits of lowerings from the variant's pipeline.
        variant.backend = self.target.options(Format::Object, level, &Pipeline::default());
        variant
    }

    pub(super) fn ablations(&self, baseline: &Variant, registry: &Registry) -> Result<Vec<Variant>> {
        let all = baseline.ablations();
        if self.ablate == [ALL] {
            return Ok(all);
        }
        let find = |name: &String| {
            let wanted = format!("without {}", registry.find(name)?.name());
            let found = all.iter().find(|variant| variant.name == wanted).cloned();
            found.ok_or_else(|| {
                Error::Usage(format!("`{name}` cannot be taken out, as the baseline does not run it"))
            })
        };
        self.ablate.iter().map(find).collect()
    }
}

//! Trying several values of one parameter.

use std::fmt::Display;

use firth_transform::{Edit, PipelineError, Registry};

use crate::Variant;

/// Where a variant lies in a sweep.
#[derive(Clone, Debug)]
pub(crate) struct SweepPoint {
    /// What all variants of the sweep share: `inline(threshold)`, and the variant that it began from.
    pub sweep: String,
    pub value: String,
}

impl Variant {
    /// This variant with each of these values of a parameter. The `target` is a pass, or one run of it, as in an [`Edit`].
    /// [`Results::scatter_chart`](crate::Results::scatter_chart) draws them as a curve.
    ///
    /// ```
    /// use firth_measure::Variant;
    /// use firth_transform::{Pipeline, Registry};
    ///
    /// let registry = Registry::default();
    /// let base = Variant::new("base", Pipeline::parse("fold,thread-jumps", &registry)?);
    /// let variants = base.sweep("thread-jumps", "max_growth", [0, 20], &registry)?;
    /// assert_eq!(variants[1].name, "base: thread-jumps(max_growth=20)");
    /// assert_eq!(variants[1].pipeline.to_string(), "fold,thread-jumps(max_growth=20)");
    /// # Ok::<(), firth_transform::PipelineError>(())
    /// ```
    pub fn sweep(
        &self,
        target: &str,
        parameter: &str,
        values: impl IntoIterator<Item = impl Display>,
        registry: &Registry,
    ) -> Result<Vec<Self>, PipelineError> {
        let mut variants = Vec::new();
        for value in values {
            let mut variant = self.clone();
            variant.pipeline.edit(Edit::set(target, parameter, &value), registry)?;
            variant.name = format!("{}: {target}({parameter}={value})", self.name);
            let sweep = format!("{}: {target}({parameter})", self.name);
            variant.point = Some(SweepPoint { sweep, value: value.to_string() });
            variants.push(variant);
        }
        Ok(variants)
    }
}

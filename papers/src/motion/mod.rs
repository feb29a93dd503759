//! Click 1995: global code motion, against placing each node as early or as late as it can go.

mod placement;

use std::sync::Arc;

use firth::measure::{Metric, Table, Variant};
use firth::prelude::Pipeline;

pub use self::placement::Placement;
use crate::Result;
use crate::setting::Setting;

pub fn run(setting: &Setting) -> Result<Vec<Table>> {
    let rivals =
        [("Click", Placement::Click), ("earliest", Placement::Earliest), ("latest", Placement::Latest)];
    let variants = rivals.map(|(name, placement)| {
        let mut variant = Variant::new(name, Pipeline::default());
        variant.backend.placement = Some(Arc::new(placement));
        variant
    });
    let own = Variant::new("Firth's place-code", Pipeline::default());
    let results =
        setting.emulate(setting.optimised_programs()?, variants.into_iter().chain([own]).collect())?;
    Ok(vec![results.table(Metric::Instructions), results.table(Metric::CodeBytes)])
}

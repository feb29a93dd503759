//! From a pipeline that goes wrong to the one change that is to blame.

use firth_irgraph::Program;

use super::{Driver, DriverOptions, Report};
use crate::Pipeline;

/// Bisects by [fuel](DriverOptions::fuel) for a change with which the pipeline goes wrong on the program, and without
/// which it does not. `fails` tells whether it goes wrong with so much fuel.
///
/// Returns the fuel that just permits the change, and the counter under which the pass asked for it. There is none if
/// the pipeline goes wrong with no optional change at all, or never does.
pub fn bisect_by_fuel(
    pipeline: &Pipeline,
    program: &Program,
    mut fails: impl FnMut(u64) -> bool,
) -> Option<(u64, String)> {
    if fails(0) {
        return None;
    }
    let mut powers = (0..u32::BITS).map(|exponent| 1 << exponent);
    let (mut good, mut bad) = (0, powers.find(|&fuel| fails(fuel))?);
    while bad - good > 1 {
        let middle = u64::midpoint(good, bad);
        (good, bad) = if fails(middle) { (good, middle) } else { (middle, bad) };
    }
    let [without, with] = [good, bad].map(|fuel| counters(pipeline, program, fuel));
    let is_new = |counter: &(&str, &str, u64)| without.counters().all(|old| old != *counter);
    let names: Vec<&str> = with.counters().filter(is_new).map(|(_, counter, _)| counter).collect();
    Some((bad, names.join(", ")))
}

fn counters(pipeline: &Pipeline, program: &Program, fuel: u64) -> Report {
    let driver =
        Driver::new(DriverOptions { statistics: true, fuel: Some(fuel), ..DriverOptions::default() });
    // The failure is known already.
    _ = driver.run(pipeline, &mut program.clone());
    driver.report()
}

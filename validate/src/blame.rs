//! From a refuted run of a pass to the one rewrite that is to blame.

use firth_irgraph::{EntityKind, Program};
use firth_transform::{Driver, DriverOptions, Pipeline, bisect_by_fuel};

use crate::pipeline::Step;
use crate::testing::Tester;
use crate::{Change, Options, Version};

/// The counter of the first rewrite with which runs show a difference. There is none for a pass that does not ask
/// [`permit`](firth_transform::PassContext::permit), or that does not do the same when it runs by itself.
pub(crate) fn guilty_rewrite(step: &Step, pipeline: &Pipeline, options: &Options) -> Option<String> {
    let Change { old, reach, .. } = step.change();
    let (pass, earlier) = pipeline.passes()[..step.position].split_last()?;
    let oracles = earlier.iter().filter(|pass| pass.oracle().is_some());
    let alone: Pipeline = oracles.chain([pass]).cloned().collect();

    let mut input = old.program.clone();
    input.set_graph(old.graph.clone());
    if pass.as_graph().is_some_and(|pass| !pass.wants_callees()) {
        spare_other_functions(&mut input, old);
    }
    let is_refuted = |fuel| {
        let (mut output, mut driver_options) = (input.clone(), DriverOptions::default());
        driver_options.fuel = Some(fuel);
        Driver::new(driver_options).run(&alone, &mut output).ok()?;
        let new = Version { program: &output, graph: output.graph(output.find(old.name())?)? };
        Tester::new(&Change::new(old, new, reach), options.seed).ok()?.search(options.runs, &[])
    };
    is_refuted(u64::MAX)?;
    bisect_by_fuel(&alone, &input, |fuel| is_refuted(fuel).is_some()).map(|(_, counter)| counter)
}

/// Each step of the bisection then takes the pass only as long as this one function does.
fn spare_other_functions(program: &mut Program, kept: Version) {
    let others = kept.program.graphs().iter().map(|graph| graph.function());
    for function in others.filter(|&function| function != kept.graph.function()) {
        if let EntityKind::Function(attributes) = &mut program.entity_mut(function).kind {
            attributes.no_optimise = true;
        }
    }
}

//! Checks the built-in rules on instances that are made from the rules themselves.

use std::collections::BTreeSet;

use firth_irgraph::Program;
use rayon::prelude::*;

use super::compiled::RULES;
use super::instance::{Instance, Specials};
use super::interpret::Interpreted;
use super::{Plan, RuleSet, Search};
use crate::passes::Rewrite;
use crate::{GraphPass, PassContext};

/// These include widths that the proofs leave out.
const WIDTHS: [u16; 10] = [1, 4, 5, 8, 12, 16, 32, 64, 65, 128];
const INSTANCES: usize = 60;
/// Some rules need several constants to fit one another, which takes luck.
const MOST_INSTANCES: usize = 5000;

fn instances(entry: &Interpreted) -> impl Iterator<Item = Instance> {
    let all = entry.rule.instances(&WIDTHS);
    let mut specials = Specials(1);
    std::iter::repeat_with(move || Instance::new(entry, &specials.pick(&all), &mut specials))
}

/// Runs the whole pass, checks what it leaves, and tells whether this rule fired.
fn fires(Interpreted { rule, .. }: &Interpreted, mut instance: Instance, seed: usize) -> bool {
    let program = Program::new(instance.target);
    let mut context = PassContext::new(&program);
    Rewrite::default()
        .run(&mut instance.graph, &mut context)
        .unwrap_or_else(|error| panic!("{}: {error}", rule.name));
    if let Some(values) = instance.counterexample(8, &mut Specials(seed as u64)) {
        panic!("{}, rewritten by {:?}: {values}", rule.name, context.meter.counters);
    }
    context.meter.counters.iter().any(|(name, _)| *name == rule.name)
}

#[test]
fn every_rule_fires_and_keeps_the_value() {
    let is_idle = |rule: &&Interpreted| {
        let mut firings = instances(rule).enumerate().map(|(seed, instance)| fires(rule, instance, seed));
        firings.by_ref().take(INSTANCES).filter(|&fired| fired).count() == 0
            && !firings.take(MOST_INSTANCES).any(|fired| fired)
    };
    let built_in = RuleSet::built_in();
    let idle: Vec<&str> = built_in.rules.par_iter().filter(is_idle).map(|entry| &*entry.rule.name).collect();
    assert_eq!(idle, [""; 0], "these rules never fired");
}

#[test]
fn the_compiled_matcher_and_the_interpreter_agree() {
    let interpreted = RuleSet::built_in();
    interpreted.rules.par_iter().for_each(|rule| {
        let mut specials = Specials(2);
        for Instance { mut graph, target, .. } in instances(rule).take(INSTANCES / 2) {
            let (index_mode, target) = (target.data_layout().index_mode(), target.description());
            let nodes: Vec<_> = graph.nodes().collect();
            for &node in &nodes {
                if let &[left, right] = graph.inputs(node)
                    && graph.opcode(node).is_floating()
                    && graph.mode(left) == graph.mode(right)
                    && specials.pick(&[false, false, true])
                {
                    graph.set_inputs(node, &[right, left]);
                }
            }
            for node in nodes {
                let [mut ours, mut theirs] = [Plan::default(), Plan::default()];
                let compiled = Search::new(&graph, target, index_mode, &mut ours).find_built_in(node);
                assert_eq!(
                    compiled,
                    interpreted.find(&mut Search::new(&graph, target, index_mode, &mut theirs), node)
                );
                assert_eq!(format!("{ours:?}"), format!("{theirs:?}"));
            }
        }
    });
}

#[test]
fn no_two_rules_share_a_name() {
    let mut names = BTreeSet::from(["nodes", "divisions", "unused"]);
    RULES.iter().for_each(|rule| assert!(names.insert(&rule.name), "{}", rule.name));
}

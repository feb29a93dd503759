//! Campaigns.

use firth_irgraph::{Opcode, Program};
use firth_testkit::check::Invariant;
use firth_testkit::fuzz::Campaign;
use firth_transform::{Pipeline, Registry};

use crate::invariants::subtracting;

#[test]
fn the_guilty_pass_and_rewrite_are_named_and_the_case_is_saved() {
    let (mut registry, folder) = (Registry::default(), tempfile::tempdir().unwrap());
    registry.register(subtracting());
    let mut campaign = Campaign::new(Pipeline::parse("fold,subtracting,dead-code", &registry).unwrap());
    (campaign.folder, campaign.max_findings) = (Some(folder.path().into()), 2);
    let report = campaign.run(0..40, &()).unwrap();
    assert_eq!(report.findings.len(), 2);
    for found in &report.findings {
        assert_eq!((found.invariant(), found.passes()), (Invariant::Refines, "subtracting"));
        assert_eq!(found.rewrite().unwrap().1, "add-to-sub");
        let saved = std::fs::read_to_string(folder.path().join(format!("seed-{}/before.fir", found.seed())));
        Program::from_text("before.fir", &saved.unwrap()).unwrap();
        assert!(found.node_count() <= 30, "{found}");
    }
}

#[test]
fn ranges_of_seeds_are_independent() {
    let mut campaign = Campaign::new(Registry::default().passes().iter().cloned().collect());
    campaign.random_passes = true;
    let [whole, first, second] = [0..120, 0..33, 33..120].map(|seeds| {
        let report = campaign.run(seeds, &()).unwrap();
        assert!(report.findings.is_empty(), "{}", report.findings[0]);
        report.summary
    });
    for &opcode in Opcode::ALL {
        assert_eq!(whole.executed(opcode), first.executed(opcode) + second.executed(opcode));
    }
    assert!(whole.cases == 120 && whole.executed(Opcode::Add) > 0 && whole.changes["fold"] > 0);
}

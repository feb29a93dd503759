//! A program that is written as LLVM IR and read back does what it did.

use firth_irgraph::{Program, Target};
use firth_testkit::check::Check;
use firth_transform::{Level, Pass, PassError, Pipeline, ProgramContext, ProgramPass, Registry};

struct RoundTrip;

impl ProgramPass for RoundTrip {
    fn name(&self) -> &str {
        "round-trip"
    }

    fn description(&self) -> &str {
        "Writes the program as LLVM IR, and reads it back"
    }

    fn run(&self, program: &mut Program, _: &mut ProgramContext) -> Result<bool, PassError> {
        let text = firth_llvm::write(program).map_err(|error| PassError::new(error.to_string()))?;
        let read = firth_llvm::read("exported.ll", &text, &firth_llvm::Options::default());
        let read = read.map_err(|error| PassError::new(error.to_string()))?;
        assert_eq!(read.target(), program.target());
        *program = read;
        Ok(true)
    }
}

#[test]
fn generated_programs_refine_after_a_round_trip() {
    for (&target, first_seed) in Target::ALL.iter().zip((0..).step_by(1000)) {
        Check::default().target(target).seed(first_seed).cases(60).pass(Pass::program(RoundTrip)).unwrap();
    }
}

#[test]
fn optimised_programs_refine_after_a_round_trip() {
    let pipeline = Pipeline::for_level(Level::O2, &Registry::default());
    let optimised = pipeline.passes().iter().cloned().fold(Check::default(), Check::after);
    for (&target, first_seed) in Target::ALL.iter().zip((500..).step_by(1000)) {
        optimised.clone().target(target).seed(first_seed).cases(20).pass(Pass::program(RoundTrip)).unwrap();
    }
}

//! What a profile gives when it comes from another input than the one that is measured.

mod training;

use firth::irgraph::EntityKind;
use firth::measure::{Metric, Table, Variant};
use firth::prelude::*;
use firth::profile::Profile;
use firth_corpus::IrKind;

use crate::Result;
use crate::setting::{Setting, link, standard};

/// The programs of the corpus for which there is a second input.
const TRAINED: [&str; 4] = ["lua", "zlib", "bzip2", "lz4"];

/// A pass that gives a program the one of these profiles that is for it.
struct UseProfile {
    profiles: Vec<Profile>,
    /// Without its counts, a profile is only branch weights, and no block is hot or cold.
    keeps_counts: bool,
}

impl ProgramPass for UseProfile {
    fn name(&self) -> &str {
        "use-profile"
    }

    fn description(&self) -> &str {
        "Gives the program the counts of its profile"
    }

    fn run(&self, program: &mut Program, _: &mut ProgramContext) -> std::result::Result<bool, PassError> {
        if !self.profiles.iter().any(|profile| profile.apply(program).is_ok()) {
            return Err(PassError::new("no profile is for this program"));
        }
        if !self.keeps_counts {
            for entity in program.entities().collect::<Vec<_>>() {
                if let EntityKind::Function(attributes) = &mut program.entity_mut(entity).kind {
                    attributes.entry_count = None;
                }
            }
        }
        Ok(true)
    }
}

fn variant(name: &str, first: UseProfile) -> Variant {
    let passes = [Pass::program(first)].into_iter().chain(standard().passes().to_vec());
    Variant::new(name, passes.collect())
}

pub fn run(setting: &Setting) -> Result<Vec<Table>> {
    let mut programs = Vec::new();
    let mut on_other = Vec::new();
    let mut on_same = Vec::new();
    for name in TRAINED.into_iter().filter(|&name| !setting.is_quick || name == "zlib") {
        let library = firth_corpus::Program::named(name)?;
        let program = link(&library.ir(IrKind::Raw, setting.cache())?, &Default::default())?;
        on_other.push(training::record_on_sources(library, setting)?);
        on_same.push(training::record(&program, &setting.arguments())?);
        programs.push((name.to_owned(), program));
    }
    let variants = vec![
        Variant::new("no profile", standard()),
        variant("another input", UseProfile { profiles: on_other.clone(), keeps_counts: true }),
        variant("its weights alone", UseProfile { profiles: on_other, keeps_counts: false }),
        variant("the same input", UseProfile { profiles: on_same, keeps_counts: true }),
    ];
    let results = setting.emulate(programs, variants)?;
    Ok(vec![results.table(Metric::Instructions), results.table(Metric::CodeBytes)])
}

//! `firth prove`.

use std::path::PathBuf;
use std::time::Duration;

use clap::value_parser;
use firth_irgraph::Mode;
use firth_transform::rules::{ProofOptions, RuleSet, Verdict};

use super::error::{Error, Result};
use super::{input, output};

#[derive(Debug, clap::Args)]
pub(super) struct Prove {
    /// A file of rules; - is standard input [default: the built-in rules]
    #[arg(value_name = "FILE.rules")]
    file: Option<PathBuf>,
    /// Give these widths to the integers that a rule leaves open [default: 1,2,3,7,8,16,32,33,64]
    #[arg(long, value_name = "BITS,...", value_delimiter = ',',
          value_parser = value_parser!(u16).range(1..=i64::from(Mode::MAX_BITS)))]
    widths: Option<Vec<u16>>,
    /// Give the solver so long for one rule at one combination of widths
    #[arg(long, value_name = "SECONDS", default_value_t = ProofOptions::default().timeout.as_secs(),
          value_parser = value_parser!(u64).range(1..))]
    timeout: u64,
}

impl Prove {
    pub fn run(self) -> Result {
        let rules = self.file.as_deref().map_or_else(|| Ok(RuleSet::built_in()), input::read_rules)?;
        let mut options = ProofOptions::default();
        options.widths = self.widths.unwrap_or(options.widths);
        options.timeout = Duration::from_secs(self.timeout);
        let laws = rules.laws();
        let mut verdicts = Vec::new();
        for claims in [&laws, &rules] {
            verdicts.extend(claims.prove(&options).map_err(|error| Error::Failed(error.to_string()))?);
        }

        let unproved = laws
            .names()
            .chain(rules.names())
            .zip(&verdicts)
            .filter(|(_, verdict)| **verdict != Verdict::Proved);
        let lines: Vec<String> = unproved.map(|(name, verdict)| format!("{name}: {verdict}\n")).collect();
        let tested = verdicts.iter().filter(|verdict| matches!(verdict, Verdict::Tested(_))).count();
        let (proved, failed) = (verdicts.len() - lines.len(), lines.len() - tested);
        output::print(&format!("{}{proved} proved, {tested} tested, {failed} failed\n", lines.concat()))?;
        match failed {
            0 => Ok(()),
            _ => Err(Error::Failed(format!("{failed} of the rules failed"))),
        }
    }
}

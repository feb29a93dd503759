//! The limits and choices of a validation.

use std::time::Duration;

use firth_irgraph::Name;

/// How to validate. The defaults of the limits may change between releases.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// The program and arguments of a solver that reads SMT-LIB from its standard input. The default is `z3 -in`.
    /// With none, changes are still tested, and those that need no solver are proved.
    pub solver: Vec<String>,
    /// The longest that the solver may take over one query. The default is 1 second.
    pub query_limit: Duration,
    /// The longest that the proof of one change may take. The default is 3 seconds.
    pub proof_limit: Duration,
    /// How many runs look for a difference where there is no proof. The default is 300.
    pub runs: u32,
    /// Chooses the made-up arguments and memories.
    pub seed: u64,
    /// Judges only the function of this name.
    pub function: Option<Name>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            solver: vec!["z3".into(), "-in".into()],
            query_limit: Duration::from_secs(1),
            proof_limit: Duration::from_secs(3),
            runs: 300,
            seed: 0,
            function: None,
        }
    }
}

//! An oracle as an item of a pipeline, so that every command that takes passes can name one.

use firth_analysis::Oracle;
use firth_irgraph::Program;

use crate::{Pass, PassError, ProgramContext, ProgramPass};

/// It changes nothing by itself. The driver looks for it before it runs a pipeline's first pass.
impl ProgramPass for Oracle {
    fn name(&self) -> &str {
        self.name()
    }

    fn description(&self) -> &str {
        self.description()
    }

    fn oracle(&self) -> Option<&Oracle> {
        Some(self)
    }

    fn run(&self, _: &mut Program, _: &mut ProgramContext) -> Result<bool, PassError> {
        Ok(false)
    }
}

impl From<Oracle> for Pass {
    fn from(oracle: Oracle) -> Self {
        Self::program(oracle)
    }
}

impl Pass {
    /// The oracle that it stands for, if it was made from one.
    pub fn oracle(&self) -> Option<&Oracle> {
        match self {
            Self::Graph(_) => None,
            Self::Program(pass) => pass.oracle(),
        }
    }
}

//! What a caller can choose about code generation.

use std::fmt;
use std::sync::Arc;

use firth_transform::{Edit, GraphPass, Pass};

use crate::{Assigner, Coalescer, Cpu, Error, Format, FurthestUse, ListScheduler, Scheduler, Spiller};

/// How to generate code. Start from the default and set fields, as the example of [`compile`](crate::compile) does.
#[derive(Clone)]
#[non_exhaustive]
pub struct Options {
    /// What kind of file to write. The default is an object.
    pub format: Format,
    /// The ARM32 core to generate code for. Any other target takes only the default.
    pub cpu: Cpu,
    /// Whether to spend time on better code, as by moving it out of loops and scheduling it. The default is on. It
    /// is always off for a function that is marked [`no_optimise`](firth_irgraph::Function::no_optimise).
    pub optimise: bool,
    /// Whether each function gets a section of its own, as with `-ffunction-sections`, so that the linker's
    /// `--gc-sections` can drop those that are unused. The default is off.
    pub function_sections: bool,
    /// Whether each variable gets a section of its own, as with `-fdata-sections`. The default is off.
    pub data_sections: bool,
    /// Takes the place of `place-code`. It must leave no unreachable block and no unused floating node, give every
    /// other floating node a block, and call [`Graph::mark_placed`](firth_irgraph::Graph::mark_placed).
    pub placement: Option<Arc<dyn GraphPass>>,
    /// Orders the instructions within blocks, when optimising.
    pub scheduler: Arc<dyn Scheduler>,
    /// Decides which values are in registers.
    pub spiller: Arc<dyn Spiller>,
    /// Decides which values should share a register. Without one, Firth tries to remove every copy.
    pub coalescer: Option<Arc<dyn Coalescer>>,
    /// Decides which register each value takes. Without one, Firth goes by the values' preferences.
    pub assigner: Option<Arc<dyn Assigner>>,
    /// Changes to the lowerings, such as a pipeline's [`back_end_edits`](firth_transform::Pipeline::back_end_edits). If
    /// there are any, a graph that is then not fully lowered is refused.
    pub edits: Vec<Edit>,
}

impl Options {
    /// Makes those of the [`edits`](Self::edits) that are aimed at these lowerings.
    pub(crate) fn apply_edits(&self, passes: &mut Vec<Pass>) -> Result<(), Error> {
        let edited = self.edits.iter().try_for_each(|edit| edit.apply(passes));
        edited.map_err(|error| Error::Unsupported(error.to_string()))
    }
}

impl Default for Options {
    fn default() -> Self {
        Self {
            format: Format::Object,
            cpu: Cpu::default(),
            optimise: true,
            function_sections: false,
            data_sections: false,
            placement: None,
            scheduler: Arc::new(ListScheduler),
            spiller: Arc::new(FurthestUse),
            coalescer: None,
            assigner: None,
            edits: Vec::new(),
        }
    }
}

impl fmt::Debug for Options {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Options")
            .field("format", &self.format)
            .field("cpu", &self.cpu)
            .field("optimise", &self.optimise)
            .field("function_sections", &self.function_sections)
            .field("data_sections", &self.data_sections)
            .field("edits", &self.edits)
            .finish_non_exhaustive()
    }
}

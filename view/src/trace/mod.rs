//! Following one function through a pipeline.
//!
//! `history` records the steps, `journal` works out what replaced what, `sources` quotes the source, and `page` puts
//! all of that into the HTML, styles and scripts of `view/trace/`. The scripts lay out and draw the graph.

mod history;
mod journal;
mod page;
mod sources;

use std::fmt::Display;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use firth_backend::Listing;
use firth_irgraph::{Declarations, Entity, Graph, Program};
use firth_transform::{Observer, Outcome};

use self::history::{History, Kind, Step};

/// How a [`Tracer`]'s page opens, and what it quotes.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct TraceOptions {
    /// If a step has more nodes than this, constants and `Proj`s aside, the blocks are closed at first.
    pub max_nodes: usize,
    /// If a step has more blocks than this, the innermost loops that have no more are folded at first.
    pub max_blocks: usize,
    /// The name and text of source files. Any other file that a location names is read from the disk.
    pub sources: Vec<(String, String)>,
}

impl Default for TraceOptions {
    fn default() -> Self {
        Self { max_nodes: 600, max_blocks: 250, sources: Vec::new() }
    }
}

/// An [`Observer`] that records what each pass does to one function, and writes it as one page of HTML.
///
/// ```
/// use firth_irgraph::{Builder, Program, Signature};
/// use firth_transform::{Driver, Level, Pipeline, Registry};
/// use firth_view::Tracer;
///
/// let mut program = Program::default();
/// let function = program.add_function("nothing", Signature::default());
/// let mut b = Builder::new(&program, function);
/// b.ret(None);
/// program.set_graph(b.finish());
///
/// let tracer = Tracer::new(&mut program, function, Default::default());
/// let driver = Driver::default().with_observer(&tracer);
/// driver.run(&Pipeline::for_level(Level::O2, &Registry::default()), &mut program)?;
/// for listing in firth_backend::list(program, &[function], &Default::default(), &driver)? {
///     tracer.add_code(listing);
/// }
/// assert!(tracer.html().contains("simplify-cfg"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct Tracer {
    function: Entity,
    history: Mutex<History>,
}

impl Tracer {
    /// Records the function as it is now, and has its graph keep a journal. Panics if it has no graph.
    pub fn new(program: &mut Program, function: Entity, options: TraceOptions) -> Self {
        let (declarations, graphs) = program.split_mut();
        let graph = graphs.get_mut(function).expect("only a function with a graph can be traced");
        graph.keep_journal();
        Self { function, history: Mutex::new(History::new(declarations, graph, options)) }
    }

    fn history(&self) -> MutexGuard<'_, History> {
        self.history.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Adds the function's final assembly.
    pub fn add_code(&self, listing: Listing) {
        self.history().code = Some(listing);
    }

    /// Ends the list of passes with the reason why the pipeline stopped.
    pub fn add_failure(&self, failure: impl Display) {
        self.history().add_text(Step::new("failed", Kind::Failure, None), failure.to_string());
    }

    /// The page, which needs no other file and no network.
    ///
    /// The page is for people: the data within it may change with any release.
    pub fn html(&self) -> String {
        page::write(&self.history())
    }
}

impl Observer for Tracer {
    fn after_pass(&self, pass: &str, declarations: &Declarations, graph: &Graph, outcome: Outcome) {
        if graph.function() == self.function {
            self.history().add_graph(Step::new(pass, Kind::Pass, Some(outcome.time)), declarations, graph);
        }
    }

    fn after_program_pass(&self, pass: &str, program: &Program, outcome: Outcome) {
        let step = Step::new(pass, Kind::ProgramPass, Some(outcome.time));
        match program.graph(self.function) {
            Some(graph) => self.history().add_graph(step, program, graph),
            None => self.history().add_removal(step),
        }
    }

    fn after_phase(
        &self,
        phase: &str,
        _: &Declarations,
        function: Entity,
        dump: &dyn Display,
        time: Duration,
    ) {
        if function == self.function {
            self.history().add_text(Step::new(phase, Kind::Phase, Some(time)), dump.to_string());
        }
    }
}

//! `--dump-after`: listings on standard error as passes and phases finish.

use std::fmt::Display;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use firth_irgraph::{Declarations, Entity, Graph, Printer, Program};
use firth_transform::{Observer, Outcome};

use super::output;

/// The name that stands for every pass and phase.
const ALL: &str = "all";

pub(super) struct Dumps<'a> {
    /// Each name that was asked for, and whether anything has been dumped for it.
    wanted: Vec<(&'a str, AtomicBool)>,
    function: Option<&'a str>,
}

impl<'a> Dumps<'a> {
    pub fn new(passes: &'a [String], function: Option<&'a str>) -> Self {
        Self { wanted: passes.iter().map(|pass| (pass.as_str(), AtomicBool::new(false))).collect(), function }
    }

    /// The phases of the back end are in no registry, so a wrong name shows only when all have run.
    pub fn warn_of_unused(&self) {
        for (pass, _) in self.wanted.iter().filter(|(_, dumped)| !dumped.load(Ordering::Relaxed)) {
            let subject = self.function.map_or("any function".into(), |name| format!("`{name}`"));
            output::note(format_args!(
                "warning: --dump-after {pass}: no such pass or phase ran on {subject}\n"
            ));
        }
    }

    fn dump<D: Display>(
        &self,
        pass: &str,
        program: &Declarations,
        function: Entity,
        dump: impl FnOnce() -> D,
    ) {
        let name = program.name(function);
        let is_meant = |wanted: &str| {
            wanted.as_bytes() == name.as_bytes() || firth_view::is_name_of(wanted, &name.to_string())
        };
        if !self.function.is_none_or(is_meant) {
            return;
        }
        let matches = self.wanted.iter().filter(|(wanted, _)| [pass, ALL].contains(wanted));
        if matches.map(|(_, dumped)| dumped.store(true, Ordering::Relaxed)).count() > 0 {
            output::note(format_args!("; {name:?} after {pass}\n{}\n", dump()));
        }
    }
}

impl Observer for Dumps<'_> {
    fn after_pass(&self, pass: &str, declarations: &Declarations, graph: &Graph, _: Outcome) {
        self.dump(pass, declarations, graph.function(), || graph.to_text(declarations));
    }

    fn after_program_pass(&self, pass: &str, program: &Program, _: Outcome) {
        let printer = Printer::new(program);
        for graph in program.graphs().iter() {
            self.dump(pass, program, graph.function(), || printer.graph(graph));
        }
    }

    fn after_phase(
        &self,
        phase: &str,
        declarations: &Declarations,
        function: Entity,
        dump: &dyn Display,
        _: Duration,
    ) {
        self.dump(phase, declarations, function, || dump);
    }
}

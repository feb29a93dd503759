//! A failure as it is shown and saved.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::{fmt, fs, io};

use firth_irgraph::{Graph, Program, Scalar};

use super::invariants::Subject;
use super::passes::transform;
use super::trial::Trial;
use super::violation::{Invariant, Violation};

/// A small program on which an invariant is broken. It displays as the whole story.
#[derive(Debug)]
pub struct Counterexample {
    seed: u64,
    passes: String,
    rewrite: Option<(u64, String)>,
    violation: Violation,
    entry: String,
    before: Program,
    after: Option<Program>,
    dumps: io::Result<Vec<PathBuf>>,
}

impl Counterexample {
    /// Finds the guilty rewrite, if the subject has passes, and keeps what they make of the program.
    ///
    /// The program has been shrunk from that of the `origin`.
    pub(crate) fn new(
        seed: u64,
        subject: &Subject,
        program: Program,
        origin: Trial,
        violation: Violation,
    ) -> Self {
        let has_passes = !subject.passes.is_empty();
        let trial = Trial { program: &program, arguments: violation.arguments.as_slice(), ..origin };
        // A refutation names the rewrites itself.
        let can_bisect = has_passes && violation.invariant != Invariant::Validates;
        let rewrite = can_bisect.then(|| subject.guilty_rewrite(trial, violation.invariant)).flatten();
        let mut after = has_passes.then(|| program.clone());
        if let Some(after) = &mut after {
            // What a failing pass leaves is worth seeing too.
            _ = transform(&subject.passes, after, rewrite.as_ref().map(|rewrite| rewrite.0).or(subject.fuel));
        }
        let (passes, entry) = (subject.names(), origin.entry.into());
        Self { seed, passes, rewrite, violation, entry, before: program, after, dumps: Ok(Vec::new()) }
    }

    /// Writes the dumps and the story into a folder. If that fails, the story says so.
    pub(crate) fn save(&mut self, folder: io::Result<PathBuf>) {
        self.dumps = folder.and_then(|folder| {
            fs::create_dir_all(&folder)?;
            fs::write(folder.join("failure.txt"), self.to_string())?;
            let mut paths = dump(&self.before, &folder.join("before"))?;
            if let Some(after) = &self.after {
                paths.extend(dump(after, &folder.join("after"))?);
            }
            Ok(paths)
        });
    }

    /// The seed of the program that this was shrunk from.
    pub fn seed(&self) -> u64 {
        self.seed
    }

    /// The invariant that is broken.
    pub fn invariant(&self) -> Invariant {
        self.violation.invariant
    }

    /// The passes that break it, as `--passes` takes them.
    pub fn passes(&self) -> &str {
        &self.passes
    }

    /// The fuel with which they first break it, and the counter of the change that this last unit permits.
    pub fn rewrite(&self) -> Option<(u64, &str)> {
        self.rewrite.as_ref().map(|(fuel, counter)| (*fuel, counter.as_str()))
    }

    /// The shrunk input.
    pub fn program(&self) -> &Program {
        &self.before
    }

    /// The number of nodes in all its graphs.
    pub fn node_count(&self) -> usize {
        self.before.graphs().iter().map(Graph::node_count).sum()
    }

    /// The arguments of the run that shows the failure, if it takes a run.
    pub fn arguments(&self) -> Option<&[Scalar]> {
        self.violation.arguments.as_deref()
    }

    /// The `.fir` and DOT files of the program before and after the passes.
    pub fn dumps(&self) -> &[PathBuf] {
        self.dumps.as_deref().unwrap_or_default()
    }
}

/// Writes each form of a program that can be made. A pass that panics may leave a graph beyond printing.
fn dump(program: &Program, stem: &Path) -> io::Result<Vec<PathBuf>> {
    let listing = catch_unwind(AssertUnwindSafe(|| program.to_text()));
    let drawing = catch_unwind(AssertUnwindSafe(|| {
        let draw = |graph| firth_view::Drawing::new(program, graph).dot().to_string();
        program.graphs().iter().map(draw).collect::<String>()
    }));
    let forms = [("fir", listing), ("dot", drawing)].into_iter();
    let files = forms.filter_map(|(extension, text)| Some((stem.with_extension(extension), text.ok()?)));
    files.map(|(path, text)| fs::write(&path, text).map(|()| path)).collect()
}

impl fmt::Display for Counterexample {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "seed {}: {}", self.seed, self.violation.message)?;
        if !self.passes.is_empty() {
            writeln!(f, "  passes:    {}", self.passes)?;
        }
        if let Some((fuel, counter)) = &self.rewrite {
            writeln!(f, "  rewrite:   `{counter}`, the last that --fuel {fuel} permits")?;
        }
        if let Some(arguments) = self.arguments() {
            writeln!(f, "  arguments: {arguments:?} to `{}`", self.entry)?;
        }
        if let Some([before, after]) = &self.violation.outcomes {
            writeln!(f, "  before:    {before}\n  after:     {after}")?;
        }
        match &self.dumps {
            Ok(paths) => paths.iter().try_for_each(|path| writeln!(f, "  dump:      {}", path.display()))?,
            Err(error) => writeln!(f, "  cannot write the dumps: {error}")?,
        }
        write!(f, "\n; The input, shrunk to {} nodes\n{}", self.node_count(), self.before.to_text())
    }
}

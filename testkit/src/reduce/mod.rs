//! Shrinking a program while it stays interesting, by delta debugging (Zeller and Hildebrandt 2002).
//!
//! A sweep goes through the kinds of edit, the boldest first. It tries all the edits of a kind at once, then each
//! half, each quarter and so on. Early sweeps stop halving after a few pieces, so that a large program loses its
//! bulk before single edits are tried.
//!
//! An edit need keep neither meaning nor validity. A candidate is offered only if it verifies and has a smaller
//! size, which is also why the search ends. No pass runs and nothing folds by itself, so the reducer does not
//! share the faults that it is used to find.

mod edit;
pub(crate) mod entities;
mod inline;
mod proposals;
mod tidy;
mod values;

use firth_analysis::verify_program;
use firth_irgraph::{Entity, Program};

use self::edit::Edit;
use self::entities::EntityEdit;

/// The first sweep cuts a list of edits into at most so many pieces, and each that gains little allows so many
/// times more.
const PIECES_FACTOR: usize = 4;

/// Returns a program that is still interesting, and that none of the reducer's edits makes smaller.
///
/// `is_interesting` sees only programs that [`verify_program`] accepts, each smaller than the last for which it
/// said yes. That last one is the result, or else `program`, about which it is not asked. A `program` that does
/// not verify comes back unchanged.
///
/// Any function may lose its body or be removed, so look functions up by name. Their parameters stay as they are.
/// One that nothing refers to may get another result type.
///
/// ```
/// use firth_irgraph::{Builder, Opcode, Program, Signature};
///
/// let mut program = Program::default();
/// let int = program.types().int(32);
/// let function = program.add_function("f", Signature::new([int, int], Some(int)));
/// let mut b = Builder::new(&program, function);
/// let (x, y) = (b.parameter(0), b.parameter(1));
/// let sum = b.add(x, y);
/// let product = b.mul(sum, y);
/// let result = b.sub(product, x);
/// b.ret(Some(result));
/// program.set_graph(b.finish());
///
/// let has = |program: &Program, opcode| {
///     program.graphs().iter().any(|graph| graph.nodes().any(|node| graph.opcode(node) == opcode))
/// };
/// let small = firth_testkit::reduce::reduce(program, |candidate| has(candidate, Opcode::Mul));
/// assert!(has(&small, Opcode::Mul) && !has(&small, Opcode::Add) && !has(&small, Opcode::Sub));
/// ```
pub fn reduce(program: Program, mut is_interesting: impl FnMut(&Program) -> bool) -> Program {
    let Ok(reduced) = try_reduce::<std::convert::Infallible>(program, |program| Ok(is_interesting(program)));
    reduced
}

/// As [`reduce`], but stops at the first error of `is_interesting`.
pub fn try_reduce<E>(
    program: Program,
    mut is_interesting: impl FnMut(&Program) -> Result<bool, E>,
) -> Result<Program, E> {
    if verify_program(&program).is_err() {
        return Ok(program);
    }
    let size = Size::of(&program);
    let mut reducer = Reducer {
        best: program,
        size,
        is_interesting: &mut is_interesting,
        pieces: PIECES_FACTOR,
        skipped: false,
    };
    reducer.run()?;
    Ok(reducer.best)
}

/// What the reducer minimises. Earlier fields matter more.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Size {
    /// Nodes, entities, constructors, destructors, alias tags and lines of assembly.
    parts: usize,
    edges: usize,
    /// How far constants and initialisers are from zero.
    detail: usize,
}

impl Size {
    fn of(program: &Program) -> Self {
        let hooks = program.constructors.len() + program.destructors.len();
        let parts =
            program.entities().count() + hooks + program.alias_types.tags().len() + program.assembly.len();
        let detail = program.entities().filter(|&entity| entities::has_data(program, entity)).count();
        let mut size = Self { parts, edges: 0, detail };
        for graph in program.graphs().iter() {
            size.parts += graph.node_count();
            for node in graph.nodes() {
                size.edges += graph.inputs(node).len();
                size.detail += graph.as_const(node).map_or(0, values::detail);
            }
        }
        size
    }
}

struct Reducer<'a, E> {
    best: Program,
    size: Size,
    is_interesting: &'a mut dyn FnMut(&Program) -> Result<bool, E>,
    /// Into how many pieces a list of edits may be cut in this sweep.
    pieces: usize,
    /// Whether that has kept this sweep from trying some edit by itself.
    skipped: bool,
}

impl<E> Reducer<'_, E> {
    fn run(&mut self) -> Result<(), E> {
        let mut stalled = false;
        loop {
            let before = self.size;
            self.skipped = false;
            self.sweep_entities()?;
            // An empty block or an unused node may be the very trigger. Then each is left to an edit of its own.
            let tidily = !stalled && self.tidy_everything()?;
            self.sweep_graphs(tidily)?;
            stalled = self.size == before && !self.skipped;
            if stalled && !tidily {
                return Ok(());
            }
            let lost_a_quarter = self.size.parts <= before.parts / 4 * 3;
            if !lost_a_quarter {
                self.pieces = self.pieces.saturating_mul(PIECES_FACTOR);
            }
        }
    }

    /// Returns whether the best program is now tidy.
    fn tidy_everything(&mut self) -> Result<bool, E> {
        let mut candidate = self.best.clone();
        candidate.split_mut().1.iter_mut().for_each(tidy::thoroughly);
        Ok(Size::of(&candidate) == self.size || self.offer(candidate)?)
    }

    fn sweep_entities(&mut self) -> Result<(), E> {
        for forget in [entities::forget_alias_types, |program: &mut Program| program.assembly.clear()] {
            let mut candidate = self.best.clone();
            forget(&mut candidate);
            self.offer(candidate)?;
        }
        for kind in EntityEdit::ALL {
            self.bisect(kind.subjects(&self.best), |_, _| true, |program, chunk| kind.apply(program, chunk))?;
        }
        Ok(())
    }

    fn sweep_graphs(&mut self, tidily: bool) -> Result<(), E> {
        for propose in proposals::KINDS {
            for edits in proposals::rounds(&self.best, propose) {
                let applies = |program: &Program, (function, edit): &(Entity, Edit)| {
                    program.graph(*function).is_some_and(|graph| edit.applies(graph))
                };
                self.bisect(edits, applies, |program, chunk| edit::apply_all(program, chunk, tidily))?;
            }
        }
        Ok(())
    }

    /// Tries the edits in halving chunks, and keeps each chunk that leaves the program interesting.
    fn bisect<T>(
        &mut self,
        mut edits: Vec<T>,
        applies: impl Fn(&Program, &T) -> bool,
        apply: impl Fn(&mut Program, &[T]),
    ) -> Result<(), E> {
        edits.retain(|edit| applies(&self.best, edit));
        let mut length = edits.len();
        while !edits.is_empty() {
            if edits.len().div_ceil(length) > self.pieces {
                self.skipped = true;
                break;
            }
            let (mut pending, mut rejected) = (edits.into_iter(), Vec::new());
            while pending.len() > 0 {
                let chunk: Vec<T> =
                    pending.by_ref().filter(|edit| applies(&self.best, edit)).take(length).collect();
                let mut candidate = self.best.clone();
                apply(&mut candidate, &chunk);
                if !self.offer(candidate)? {
                    rejected.extend(chunk);
                }
            }
            edits = rejected;
            length = length.min(edits.len());
            if length <= 1 {
                break;
            }
            length = length.div_ceil(2);
        }
        Ok(())
    }

    /// Makes the candidate the best program if it is smaller, valid and interesting.
    fn offer(&mut self, candidate: Program) -> Result<bool, E> {
        let size = Size::of(&candidate);
        let is_better =
            size < self.size && verify_program(&candidate).is_ok() && (self.is_interesting)(&candidate)?;
        if is_better {
            (self.best, self.size) = (candidate, size);
        }
        Ok(is_better)
    }
}

//! The cache of a graph's analyses, checked against its edit counts.

use std::any::{Any, TypeId};
use std::cell::RefCell;
use std::sync::Arc;

use firth_irgraph::{Declarations, Entity, Graph, Stamp};

use crate::{Cfg, DominanceFrontiers, Dominators, Frequencies, Loops, PostDominators};

/// Facts about one graph that an [`Analyses`] can compute and keep.
///
/// ```
/// use firth_analysis::{Analyses, Analysis, Cfg, Loops};
/// use firth_irgraph::{Builder, Declarations, Graph, Program, Signature};
///
/// struct DeepestNesting(u32);
///
/// impl Analysis for DeepestNesting {
///     const CONTROL_ONLY: bool = true;
///
///     fn compute(declarations: &Declarations, graph: &Graph, analyses: &Analyses) -> Self {
///         let cfg = analyses.get::<Cfg>(declarations, graph);
///         let loops = analyses.get::<Loops>(declarations, graph);
///         Self(cfg.ids().map(|block| loops.depth(block)).fold(0, u32::max))
///     }
/// }
///
/// let mut program = Program::default();
/// let spin = program.add_function("spin", Signature::default());
/// let mut b = Builder::new(&program, spin);
/// let body = b.new_block();
/// b.jump(body);
/// b.switch_to(body);
/// b.jump(body);
/// assert_eq!(Analyses::default().get::<DeepestNesting>(&program, &b.finish()).0, 1);
/// ```
pub trait Analysis: Any + Send + Sync + Sized {
    /// Whether the result stays valid until control flow is edited. Otherwise any edit outdates it.
    const CONTROL_ONLY: bool = false;

    /// Analyses the graph. It may ask `analyses` for other analyses.
    fn compute(declarations: &Declarations, graph: &Graph, analyses: &Analyses) -> Self;
}

#[derive(Debug)]
struct Entry {
    kind: TypeId,
    function: Entity,
    stamp: Stamp,
    result: Arc<dyn Any + Send + Sync>,
}

/// The analyses of one graph, each computed when it is first asked for after an edit that outdates it.
#[derive(Debug, Default)]
pub struct Analyses {
    entries: RefCell<Vec<Entry>>,
}

impl Analyses {
    /// The analysis of the graph as it is now. The result is a snapshot, which may be held during edits.
    pub fn get<A: Analysis>(&self, declarations: &Declarations, graph: &Graph) -> Arc<A> {
        self.cached(graph).unwrap_or_else(|| {
            let result = Arc::new(A::compute(declarations, graph, self));
            let (kind, mut entries) = (TypeId::of::<A>(), self.entries.borrow_mut());
            entries.retain(|entry| entry.kind != kind);
            entries.push(Entry {
                kind,
                function: graph.function(),
                stamp: graph.stamp(),
                result: result.clone(),
            });
            result
        })
    }

    /// The analysis, if it has been computed and is still valid.
    pub fn cached<A: Analysis>(&self, graph: &Graph) -> Option<Arc<A>> {
        let (entries, now) = (self.entries.borrow(), graph.stamp());
        let entry = entries.iter().find(|entry| entry.kind == TypeId::of::<A>())?;
        let unchanged = if A::CONTROL_ONLY { entry.stamp.control == now.control } else { entry.stamp == now };
        (unchanged && entry.function == graph.function()).then(|| entry.result.clone().downcast().ok())?
    }

    /// Forgets everything, as is needed when the function gets another graph.
    pub fn clear(&mut self) {
        self.entries.get_mut().clear();
    }
}

impl Analysis for Cfg {
    const CONTROL_ONLY: bool = true;

    fn compute(_: &Declarations, graph: &Graph, _: &Analyses) -> Self {
        Self::new(graph)
    }
}

/// Implements [`Analysis`] for types whose `new` takes other control-flow analyses.
macro_rules! derived_from {
    ($($analysis:ident($($input:ident),+);)*) => {$(
        impl Analysis for $analysis {
            const CONTROL_ONLY: bool = true;

            fn compute(declarations: &Declarations, graph: &Graph, analyses: &Analyses) -> Self {
                Self::new($(&analyses.get::<$input>(declarations, graph)),+)
            }
        }
    )*};
}

derived_from! {
    Dominators(Cfg);
    PostDominators(Cfg);
    DominanceFrontiers(Cfg, Dominators);
    Loops(Cfg);
}

impl Analysis for Frequencies {
    // The heuristics also read comparisons and calls, but an estimate made before those changed will do.
    const CONTROL_ONLY: bool = true;

    fn compute(declarations: &Declarations, graph: &Graph, analyses: &Analyses) -> Self {
        Self::new(declarations, graph, &analyses.get(declarations, graph), &analyses.get(declarations, graph))
    }
}

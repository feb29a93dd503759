//! The cache of a graph's analyses, checked against its edit counts.

use std::any::{Any, TypeId};
use std::cell::{OnceCell, RefCell};
use std::sync::Arc;

use firth_irgraph::{Declarations, Entity, Graph, Node, Stamp};

use crate::{Advice, CallEffects, Effects};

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
///
/// A pass asks its `PassContext` instead. When a function gets another graph, make a new `Analyses` for it.
///
/// ```
/// use firth_analysis::{Analyses, Cfg};
/// use firth_irgraph::{Builder, Mode, Program, Signature};
///
/// let mut program = Program::default();
/// let function = program.add_function("f", Signature::default());
/// let mut b = Builder::new(&program, function);
/// b.ret(None);
/// let (mut graph, analyses) = (b.finish(), Analyses::default());
/// assert_eq!(analyses.get::<Cfg>(&program, &graph).len(), 2);
/// graph.int(Mode::I32, 1);
/// assert!(analyses.cached::<Cfg>(&graph).is_some());
/// graph.new_block(&[]);
/// assert!(analyses.cached::<Cfg>(&graph).is_none());
/// ```
#[derive(Debug, Default)]
pub struct Analyses {
    entries: RefCell<Vec<Entry>>,
    advice: Advice,
    /// The analyses that the oracles themselves use.
    unadvised: OnceCell<Box<Self>>,
}

impl Analyses {
    /// An empty cache, whose analyses will consult these oracles.
    pub fn with_advice(advice: Advice) -> Self {
        Self { advice, ..Self::default() }
    }

    /// The oracles that its analyses consult.
    pub fn advice(&self) -> &Advice {
        &self.advice
    }

    pub(crate) fn without_advice(&self) -> &Self {
        self.unadvised.get_or_init(Box::default)
    }

    /// What is certain of one `Call`. A pass that asks about many between its edits holds a [`CallEffects`] instead.
    pub fn effects(&self, declarations: &Declarations, graph: &Graph, call: Node) -> Effects {
        if self.advice.effects.is_empty() {
            return Effects::of_call(declarations, graph, call);
        }
        self.get::<CallEffects>(declarations, graph).of(declarations, graph, call)
    }

    /// The analysis of the graph as it is now. The result is a snapshot, which may be held during edits.
    pub fn get<A: Analysis>(&self, declarations: &Declarations, graph: &Graph) -> Arc<A> {
        self.cached(graph).unwrap_or_else(|| {
            // Computing may ask for other analyses, so the entries are not borrowed until it is done.
            let result = Arc::new(A::compute(declarations, graph, self));
            let kind = TypeId::of::<A>();
            let mut entries = self.entries.borrow_mut();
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
        let is_valid = unchanged && entry.function == graph.function();
        if is_valid { entry.result.clone().downcast().ok() } else { None }
    }
}

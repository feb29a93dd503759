//! What a pass is.

use std::fmt;
use std::sync::Arc;

use firth_analysis::Oracle;
use firth_irgraph::{Graph, Program};

use crate::{PassContext, PassError, ProgramContext, Tuning};

/// A transformation of one function. The driver runs it on many functions at once.
///
/// ```
/// use firth_irgraph::{Graph, Node, Op};
/// use firth_transform::{GraphPass, Pass, PassContext, PassError};
///
/// struct DropPrefetches;
///
/// impl GraphPass for DropPrefetches {
///     fn name(&self) -> &str {
///         "drop-prefetches"
///     }
///
///     fn description(&self) -> &str {
///         "Removes every Prefetch"
///     }
///
///     fn run(&self, graph: &mut Graph, context: &mut PassContext) -> Result<bool, PassError> {
///         let doomed: Vec<Node> =
///             graph.nodes().filter(|&node| *graph.op(node) == Op::Prefetch && context.permit("dropped")).collect();
///         doomed.iter().for_each(|&node| graph.remove_memory_operation(node));
///         Ok(!doomed.is_empty())
///     }
/// }
///
/// assert_eq!(Pass::graph(DropPrefetches).name(), "drop-prefetches");
/// ```
pub trait GraphPass: Send + Sync {
    /// The name in pipelines and messages: lower-case words joined by hyphens.
    fn name(&self) -> &str;

    /// What it does, in one line.
    fn description(&self) -> &str;

    /// Whether it reads [`PassContext::callee`], so that callees must be finished before their callers.
    fn wants_callees(&self) -> bool {
        false
    }

    /// Whether it must run even on a function that asks not to be optimised, as a lowering must. A pipeline runs no
    /// other pass on one with [`no_optimise`](firth_irgraph::Function::no_optimise).
    fn is_required(&self) -> bool {
        false
    }

    /// Its parameters, if it has any. [`Pass::tunable`] provides this, so that a pass need not.
    fn tuning(&self) -> Option<Tuning> {
        None
    }

    /// Transforms the graph, and tells whether it changed anything.
    fn run(&self, graph: &mut Graph, context: &mut PassContext) -> Result<bool, PassError>;
}

/// A transformation of the whole program. Nothing else runs meanwhile.
///
/// An optimisation must itself leave alone each function with [`no_optimise`](firth_irgraph::Function::no_optimise).
///
/// ```
/// use firth_irgraph::{Program, Signature};
/// use firth_transform::{Driver, Pass, PassError, Pipeline, ProgramContext, ProgramPass};
///
/// struct RetainMain;
///
/// impl ProgramPass for RetainMain {
///     fn name(&self) -> &str {
///         "retain-main"
///     }
///
///     fn description(&self) -> &str {
///         "Keeps `main` even if nothing refers to it"
///     }
///
///     fn run(&self, program: &mut Program, _: &mut ProgramContext) -> Result<bool, PassError> {
///         let main = program.find("main").ok_or_else(|| PassError::new("there is no `main`"))?;
///         Ok(!std::mem::replace(&mut program.entity_mut(main).retained, true))
///     }
/// }
///
/// let (pipeline, mut program) = (Pipeline::from_iter([Pass::program(RetainMain)]), Program::default());
/// let failure = Driver::default().run(&pipeline, &mut program).unwrap_err();
/// assert_eq!(failure.to_string(), "pass `retain-main` failed: there is no `main`");
///
/// let main = program.add_function("main", Signature::default());
/// Driver::default().run(&pipeline, &mut program)?;
/// assert!(program.entity(main).retained);
/// # Ok::<(), firth_transform::Failure>(())
/// ```
pub trait ProgramPass: Send + Sync {
    /// The name in pipelines and messages: lower-case words joined by hyphens.
    fn name(&self) -> &str;

    /// What it does, in one line.
    fn description(&self) -> &str;

    /// Its parameters, if it has any. [`Pass::tunable`] provides this, so that a pass need not.
    fn tuning(&self) -> Option<Tuning> {
        None
    }

    /// An oracle that all the passes of its pipeline are to consult, wherever they stand.
    fn oracle(&self) -> Option<&Oracle> {
        None
    }

    /// Transforms the program, and tells whether it changed anything.
    fn run(&self, program: &mut Program, context: &mut ProgramContext) -> Result<bool, PassError>;
}

/// A shared handle to a pass of either kind.
///
/// ```
/// use firth_transform::Pass;
///
/// let census = Pass::from_fn("census", "Counts the nodes", |graph, context| {
///     context.count("nodes", graph.node_count() as u64);
///     Ok(false)
/// });
/// assert_eq!(census.as_graph().map(|pass| pass.name()), Some("census"));
/// ```
#[derive(Clone)]
#[non_exhaustive]
pub enum Pass {
    /// A pass over each function.
    Graph(Arc<dyn GraphPass>),
    /// A pass over the whole program.
    Program(Arc<dyn ProgramPass>),
}

impl Pass {
    /// A handle to a pass over each function.
    pub fn graph(pass: impl GraphPass + 'static) -> Self {
        Self::Graph(Arc::new(pass))
    }

    /// A handle to a pass over the whole program.
    pub fn program(pass: impl ProgramPass + 'static) -> Self {
        Self::Program(Arc::new(pass))
    }

    /// A pass over each function, with `run` as its [`GraphPass::run`].
    pub fn from_fn(
        name: impl Into<String>,
        description: impl Into<String>,
        run: impl Fn(&mut Graph, &mut PassContext) -> Result<bool, PassError> + Send + Sync + 'static,
    ) -> Self {
        Self::graph(FunctionPass {
            name: name.into(),
            description: description.into(),
            is_required: false,
            run,
        })
    }

    /// As [`from_fn`](Self::from_fn), for a pass that [is required](GraphPass::is_required).
    pub fn required_fn(
        name: impl Into<String>,
        description: impl Into<String>,
        run: impl Fn(&mut Graph, &mut PassContext) -> Result<bool, PassError> + Send + Sync + 'static,
    ) -> Self {
        Self::graph(FunctionPass {
            name: name.into(),
            description: description.into(),
            is_required: true,
            run,
        })
    }

    /// The name in pipelines and messages.
    pub fn name(&self) -> &str {
        match self {
            Self::Graph(pass) => pass.name(),
            Self::Program(pass) => pass.name(),
        }
    }

    /// What it does, in one line.
    pub fn description(&self) -> &str {
        match self {
            Self::Graph(pass) => pass.description(),
            Self::Program(pass) => pass.description(),
        }
    }

    /// The pass, if it runs over each function.
    pub fn as_graph(&self) -> Option<&dyn GraphPass> {
        match self {
            Self::Graph(pass) => Some(&**pass),
            Self::Program(_) => None,
        }
    }
}

impl<P: GraphPass + 'static> From<P> for Pass {
    fn from(pass: P) -> Self {
        Self::graph(pass)
    }
}

impl fmt::Debug for Pass {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

struct FunctionPass<F> {
    name: String,
    description: String,
    is_required: bool,
    run: F,
}

impl<F> GraphPass for FunctionPass<F>
where
    F: Fn(&mut Graph, &mut PassContext) -> Result<bool, PassError> + Send + Sync,
{
    fn name(&self) -> &str {
        &self.name
    }

    fn description(&self) -> &str {
        &self.description
    }

    fn is_required(&self) -> bool {
        self.is_required
    }

    fn run(&self, graph: &mut Graph, context: &mut PassContext) -> Result<bool, PassError> {
        (self.run)(graph, context)
    }
}

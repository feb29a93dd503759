//! How a pass holds its parameters.
//!
//! A pass is immutable and shared, so setting a parameter makes a new one. A [`Tuning`] is the recipe for that: the
//! present values, and a function from values to a pass.

use std::fmt;
use std::sync::Arc;

use firth_analysis::Oracle;
use firth_irgraph::{Graph, Program};

use crate::{
    GraphPass, Parameter, ParameterError, Parameters, Pass, PassContext, PassError, ProgramContext,
    ProgramPass,
};

/// The parameters of a pass, and the means to make the same pass with other values.
#[derive(Clone)]
pub struct Tuning {
    recipe: Arc<dyn Recipe>,
    /// The parameters that were set by name. They are displayed even at their defaults, since the pass in the registry
    /// may have other values.
    named: Vec<&'static str>,
}

/// Hides the type of the parameters.
trait Recipe: Send + Sync {
    fn list(&self) -> Vec<Parameter>;
    fn check(&self) -> Result<(), ParameterError>;
    fn with(&self, name: &str, value: &str) -> Result<Arc<dyn Recipe>, ParameterError>;
    fn make(&self) -> Pass;
}

struct TypedRecipe<P> {
    parameters: P,
    make: Arc<dyn Fn(P) -> Pass + Send + Sync>,
}

impl<P: Parameters> Recipe for TypedRecipe<P> {
    fn list(&self) -> Vec<Parameter> {
        self.parameters.list()
    }

    fn check(&self) -> Result<(), ParameterError> {
        self.parameters.check()
    }

    fn with(&self, name: &str, value: &str) -> Result<Arc<dyn Recipe>, ParameterError> {
        let mut parameters = self.parameters.clone();
        parameters.set(name, value)?;
        Ok(Arc::new(Self { parameters, make: self.make.clone() }))
    }

    fn make(&self) -> Pass {
        (self.make)(self.parameters.clone())
    }
}

impl Tuning {
    /// These values, and the function that makes the pass from any values.
    pub fn new<P: Parameters>(parameters: P, make: impl Fn(P) -> Pass + Send + Sync + 'static) -> Self {
        Self { recipe: Arc::new(TypedRecipe { parameters, make: Arc::new(make) }), named: Vec::new() }
    }

    fn into_pass(self) -> Pass {
        match self.recipe.make() {
            Pass::Graph(pass) => Pass::graph(Tuned::new(pass, self)),
            Pass::Program(pass) => Pass::program(Tuned::new(pass, self)),
        }
    }
}

impl fmt::Debug for Tuning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.recipe.list().iter().map(Parameter::to_string)).finish()
    }
}

impl Pass {
    /// A pass over each function, whose `run` also gets its parameters.
    ///
    /// ```
    /// use firth_transform::{Pass, Pipeline, Registry, parameters};
    ///
    /// parameters! {
    ///     struct Census {
    ///         /// The fewest nodes of a function that counts as large.
    ///         threshold: usize = 100;
    ///     }
    /// }
    ///
    /// let mut registry = Registry::default();
    /// registry.register(Pass::with_parameters("census", "Counts", Census::default(), |graph, context, census| {
    ///     context.count("large", u64::from(graph.node_count() >= census.threshold));
    ///     Ok(false)
    /// }));
    /// let pipeline = Pipeline::parse("fold,census(threshold=50)", &registry)?;
    /// assert_eq!(pipeline.to_string(), "fold,census(threshold=50)");
    /// # Ok::<(), firth_transform::PipelineError>(())
    /// ```
    pub fn with_parameters<P: Parameters>(
        name: impl Into<String>,
        description: impl Into<String>,
        parameters: P,
        run: impl Fn(&mut Graph, &mut PassContext, &P) -> Result<bool, PassError> + Send + Sync + 'static,
    ) -> Self {
        let (name, description, run) = (name.into(), description.into(), Arc::new(run));
        Self::tunable(parameters, move |parameters| {
            let run = run.clone();
            Self::from_fn(&name, &description, move |graph, context| run(graph, context, &parameters))
        })
    }

    /// The pass, of either kind, that `make` gives for these parameters. It is called again for any others.
    ///
    /// If the struct of parameters itself implements [`GraphPass`], this is `Pass::tunable(Mine::default(), Pass::graph)`.
    /// A value that was assigned in Rust and is outside its range makes the pass fail when it runs.
    pub fn tunable<P: Parameters>(parameters: P, make: impl Fn(P) -> Self + Send + Sync + 'static) -> Self {
        Tuning::new(parameters, make).into_pass()
    }

    fn tuning(&self) -> Option<Tuning> {
        match self {
            Self::Graph(pass) => pass.tuning(),
            Self::Program(pass) => pass.tuning(),
        }
    }

    /// Its parameters, with their present values.
    pub fn parameters(&self) -> Vec<Parameter> {
        self.tuning().map_or_else(Vec::new, |tuning| tuning.recipe.list())
    }

    /// The parameters that were set by name, or that differ from their defaults.
    pub fn settings(&self) -> Vec<Parameter> {
        let Some(tuning) = self.tuning() else { return Vec::new() };
        let mut parameters = tuning.recipe.list();
        parameters.retain(|parameter| {
            parameter.value() != parameter.default() || tuning.named.contains(&parameter.name())
        });
        parameters
    }

    /// The same pass, with another value of one parameter.
    pub fn with(&self, name: &str, value: impl fmt::Display) -> Result<Self, ParameterError> {
        let name = Parameter::find(&self.parameters(), name)?.name();
        let mut tuning = self.tuning().expect("a pass with a parameter has a tuning");
        tuning.recipe = tuning.recipe.with(name, &value.to_string())?;
        tuning.named.push(name);
        Ok(tuning.into_pass())
    }
}

/// The name and the [settings](Pass::settings), as in a pipeline: `thread-jumps(max_growth=8)`.
impl fmt::Display for Pass {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let settings: Vec<String> = self.settings().iter().map(Parameter::to_string).collect();
        if settings.is_empty() {
            return f.write_str(self.name());
        }
        write!(f, "{}({})", self.name(), settings.join(","))
    }
}

/// A pass together with the tuning that made it.
struct Tuned<T: ?Sized> {
    pass: Arc<T>,
    tuning: Tuning,
    /// Whether the values are in their ranges.
    verdict: Result<(), ParameterError>,
}

impl<T: ?Sized> Tuned<T> {
    fn new(pass: Arc<T>, tuning: Tuning) -> Self {
        let verdict = tuning.recipe.check();
        Self { pass, tuning, verdict }
    }
}

impl GraphPass for Tuned<dyn GraphPass> {
    fn name(&self) -> &str {
        self.pass.name()
    }

    fn description(&self) -> &str {
        self.pass.description()
    }

    fn wants_callees(&self) -> bool {
        self.pass.wants_callees()
    }

    fn is_required(&self) -> bool {
        self.pass.is_required()
    }

    fn tuning(&self) -> Option<Tuning> {
        Some(self.tuning.clone())
    }

    fn run(&self, graph: &mut Graph, context: &mut PassContext) -> Result<bool, PassError> {
        self.verdict.clone()?;
        self.pass.run(graph, context)
    }
}

impl ProgramPass for Tuned<dyn ProgramPass> {
    fn name(&self) -> &str {
        self.pass.name()
    }

    fn description(&self) -> &str {
        self.pass.description()
    }

    fn tuning(&self) -> Option<Tuning> {
        Some(self.tuning.clone())
    }

    fn oracle(&self) -> Option<&Oracle> {
        self.pass.oracle()
    }

    fn run(&self, program: &mut Program, context: &mut ProgramContext) -> Result<bool, PassError> {
        self.verdict.clone()?;
        self.pass.run(program, context)
    }
}

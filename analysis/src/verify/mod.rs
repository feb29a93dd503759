//! The verifier.
//!
//! It works in stages, and each relies on those before it, which is why none of them can panic: every node by
//! itself (`shapes`, `operations`, `tuples`), then the reachable blocks (`control`), then the values that those
//! use (`dominance`, `memory`). Unreachable blocks and unused floating nodes go through the first stage only.

/// Breaks off a check with a formatted rule, unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $($rule:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err(format!($($rule)+));
        }
    };
}

mod classes;
mod control;
mod dominance;
mod memory;
mod operations;
mod program;
mod references;
mod shapes;
mod tuples;

use firth_irgraph::{Declarations, Entity, Graph, Node, Op, Program};

pub use self::tuples::output_mode;
use crate::{Cfg, Dominators};

/// The first broken rule that the verifier found. The wording is for people, and may change.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{place}: {rule}")]
pub struct VerifyError {
    entity: Entity,
    node: Option<Node>,
    place: String,
    rule: String,
}

impl VerifyError {
    fn in_entity(declarations: &Declarations, entity: Entity, rule: String) -> Self {
        let place = if declarations.has_entity(entity) {
            format!("in {:?}", declarations.name(entity))
        } else {
            "in a removed entity".to_owned()
        };
        Self { entity, node: None, place, rule }
    }

    /// The entity that is at fault.
    pub fn entity(&self) -> Entity {
        self.entity
    }

    /// The node that is at fault, if one is.
    pub fn node(&self) -> Option<Node> {
        self.node
    }

    /// What is wrong, without saying where.
    pub fn rule(&self) -> &str {
        &self.rule
    }
}

/// The outcome of a check whose caller knows the place. An error is the broken rule.
type Check = Result<(), String>;

/// A broken rule, and the node that breaks it.
type Fault = (Node, String);

/// The graph under verification.
#[derive(Clone, Copy)]
struct Verifier<'a> {
    declarations: &'a Declarations,
    graph: &'a Graph,
}

impl Verifier<'_> {
    /// How messages name a node.
    fn name(self, node: Node) -> String {
        format!("{} {}", self.graph.opcode(node), self.graph.number(node))
    }

    /// What must hold before the graph's accessors can be trusted.
    fn check_skeleton(self) -> Check {
        let Self { declarations, graph } = self;
        ensure!(declarations.has_entity(graph.function()), "the graph's function is not in the program");
        let entity = declarations.entity(graph.function());
        let signature = declarations.types().signature(entity.ty).filter(|_| entity.as_function().is_some());
        let signature = signature.ok_or("only a function can have a graph")?;
        references::check_signature(declarations, signature)?;
        for (node, op) in [(graph.start(), Op::Start), (graph.end(), Op::End)] {
            ensure!(graph.contains(node) && *graph.op(node) == op, "the graph has lost its {}", op.opcode());
            ensure!(graph.block(node).is_some(), "the graph's {} is in no block", op.opcode());
        }
        ensure!(graph.start_block() != graph.end_block(), "Start and End must be in different blocks");
        Ok(())
    }

    fn check_node(self, node: Node) -> Check {
        self.check_shape(node)?;
        self.check_operation(node)
    }

    fn check_graph(self) -> Result<(), Fault> {
        for node in self.graph.nodes() {
            self.check_node(node).map_err(|rule| (node, rule))?;
        }
        let cfg = Cfg::new(self.graph);
        self.check_control(&cfg)?;
        let dominators = Dominators::new(&cfg);
        let operands_first = self.check_dominance(&cfg, &dominators)?;
        self.check_memory(&cfg, &dominators, &operands_first)
    }
}

/// Checks that a graph is well formed. It does not panic, unless given types or constants of another program.
///
/// ```
/// use firth_irgraph::{Builder, Mode, Program, Signature};
///
/// let mut program = Program::default();
/// let int = program.types().int(32);
/// let function = program.add_function("answer", Signature::new([], Some(int)));
/// let mut b = Builder::new(&program, function);
/// let byte = b.int(Mode::I8, 42);
/// b.ret(Some(byte));
/// let error = firth_analysis::verify(&program, &b.finish()).unwrap_err();
/// assert_eq!(error.to_string(), r#"in "answer", Return 6: result 0 (Const 5) must be i32, not i8"#);
/// ```
pub fn verify(declarations: &Declarations, graph: &Graph) -> Result<(), VerifyError> {
    let verifier = Verifier { declarations, graph };
    let error = |rule| VerifyError::in_entity(declarations, graph.function(), rule);
    verifier.check_skeleton().map_err(error)?;
    verifier.check_graph().map_err(|(node, rule)| {
        let error = error(rule);
        VerifyError { node: Some(node), place: format!("{}, {}", error.place, verifier.name(node)), ..error }
    })
}

/// Checks a program's entities and constants, and [`verify`]s each of its graphs.
///
/// ```
/// use firth_analysis::verify_program;
/// use firth_irgraph::Program;
///
/// let program = Program::from_text(
///     "example.fir",
///     "firth 1
///      function @f: fn(), linkage common",
/// )?;
/// let error = verify_program(&program).unwrap_err();
/// assert_eq!((Some(error.entity()), error.node()), (program.find("f"), None));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn verify_program(program: &Program) -> Result<(), VerifyError> {
    program::check(program).map_err(|(entity, rule)| VerifyError::in_entity(program, entity, rule))?;
    program.graphs().iter().try_for_each(|graph| verify(program, graph))
}

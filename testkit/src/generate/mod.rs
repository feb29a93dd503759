//! Random programs, control-flow graphs and constants, as [`proptest`] strategies.
//!
//! A program is well-formed, terminates, and is free of undefined behaviour for *any* arguments of its function
//! `entry`. Four things can be observed of it: its result, its calls of `observe_int` and `observe_float`, its
//! volatile accesses, and the final bytes of its external globals. No address, unspecified or frozen bit, answer to a
//! query or inexact maths function reaches any of them, and a NaN reaches only `observe_float`, where its sign and payload mean nothing.
//! No exception leaves `entry`, but it may end with a `Trap`.
//!
//! ```
//! use firth_testkit::generate::{Features, programs};
//! use firth_testkit::proptest::test_runner::TestRunner;
//!
//! let mut features = Features::default();
//! features.floats = false;
//! let result = TestRunner::deterministic().run(&programs(features), |case| {
//!     let graph = case.program.graph(case.entry).unwrap();
//!     assert!(graph.nodes().all(|node| !graph.mode(node).is_float()));
//!     Ok(())
//! });
//! assert!(result.is_ok());
//! ```

mod arrays;
mod body;
mod bytes;
mod calls;
mod choices;
mod classes;
mod compounds;
mod control;
mod faults;
mod features;
mod floats;
mod flow_graphs;
mod flow_patterns;
mod functions;
mod integers;
mod loops;
mod memory;
mod objects;
mod rarities;
mod recipe;
mod routines;
mod scalars;
mod shrink;
mod tags;
mod values;
mod walks;
mod world;

use std::fmt;

use firth_irgraph::{Entity, Graph, Mode, Program, Scalar};
use proptest::strategy::Strategy;

pub use self::features::Features;
use self::recipe::Choices;
use self::shrink::Generator;
use firth_interpreter::Library;

/// A program, and the function at which to run it. `Debug` prints it as `.fir`.
#[derive(Clone)]
#[non_exhaustive]
pub struct Case {
    /// The program.
    pub program: Program,
    /// The external function `entry`. Its parameters and result are floats, or integers of at most 64 bits.
    pub entry: Entity,
}

impl Case {
    /// The case for a seed, which is the same on any machine. Another release may give another.
    pub fn from_seed(seed: u64, features: &Features) -> Self {
        world::build_case(&mut Choices::random(seed), features)
    }

    /// The smallest case that shrinking finds, from that of a seed, for which `fails` still holds.
    ///
    /// Every case that `fails` is asked about is as well-behaved as any other. It is not asked about the first.
    pub fn shrink_seed(seed: u64, features: &Features, fails: impl FnMut(&Self) -> bool) -> Self {
        program_generator(features.clone()).tree(seed).minimise(fails)
    }

    /// The number of nodes in all its graphs.
    pub fn node_count(&self) -> usize {
        self.program.graphs().iter().map(Graph::node_count).sum()
    }
}

impl fmt::Debug for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.program.to_text())
    }
}

fn program_generator(features: Features) -> Generator<Case> {
    Generator::new(move |choices| world::build_case(choices, &features), Case::node_count)
}

/// Programs with these features. They shrink to programs with fewer nodes, which are just as well-behaved.
pub fn programs(features: Features) -> impl Strategy<Value = Case> + Clone {
    program_generator(features)
}

/// Functions that are nothing but some blocks, with any edges between them.
///
/// They verify, and have self-loops, parallel edges, irreducible loops and endless loops. So unlike [`programs`],
/// they need not terminate.
///
/// ```
/// use firth_testkit::generate::control_flow_graphs;
/// use firth_testkit::proptest::test_runner::TestRunner;
///
/// let result = TestRunner::deterministic().run(&control_flow_graphs(), |case| {
///     Ok(firth_analysis::verify_program(&case.program)?)
/// });
/// assert!(result.is_ok());
/// ```
pub fn control_flow_graphs() -> impl Strategy<Value = Case> + Clone {
    Generator::new(flow_graphs::build_case, Case::node_count)
}

/// Values of an integer or float mode, most of them at a boundary. They shrink towards zero.
///
/// Panics for any other mode.
///
/// ```
/// use firth_irgraph::Mode;
/// use firth_testkit::generate::scalars;
/// use firth_testkit::proptest::test_runner::TestRunner;
///
/// let result = TestRunner::deterministic().run(&scalars(Mode::I8), |value| {
///     assert!(value.to_u64().unwrap() < 256);
///     Ok(())
/// });
/// assert!(result.is_ok());
/// ```
pub fn scalars(mode: Mode) -> impl Strategy<Value = Scalar> + Clone {
    assert!(mode.is_int() || mode.is_float(), "{mode} is neither an integer nor a float");
    Generator::new(move |choices| scalars::scalar(choices, mode), |_| 0)
}

/// The [`scalars`] of the float modes and of every integer width, most often the usual ones.
pub fn constants() -> impl Strategy<Value = Scalar> + Clone {
    let constant = |choices: &mut Choices| {
        let mode = match choices.weighted(&[(3, false), (1, true)]) {
            true => choices.weighted(&[
                (4, Mode::F64),
                (4, Mode::F32),
                (1, Mode::F16),
                (1, Mode::F80),
                (1, Mode::F128),
            ]),
            false => scalars::integer_mode(choices, 30, 20),
        };
        scalars::scalar(choices, mode)
    };
    Generator::new(constant, |_| 0)
}

/// What generated programs call: `observe_int` and `observe_float`, which do nothing but leave an event.
///
/// It also has the C library, which they call once they are lowered.
///
/// ```
/// use firth_irgraph::Scalar;
/// use firth_testkit::generate::{Case, Features, library};
/// use firth_interpreter::{Interpreter, Options, Value};
///
/// let (Case { program, entry, .. }, library) = (Case::from_seed(0, &Features::none()), library());
/// let modes = program.signature(entry).parameters.iter().filter_map(|it| program.types().mode(it.ty));
/// let zeros: Vec<Value> = modes.map(|mode| Scalar::zero(mode).into()).collect();
/// let result = Interpreter::new(&program, &library, Options::default())?.run(entry, &zeros)?;
/// assert!(result.is_some_and(|value| value.is_specified()));
/// # Ok::<(), firth_interpreter::Halt>(())
/// ```
pub fn library() -> Library {
    with_observers(Library::default())
}

/// The library, with those of the two observers that it lacks.
pub(crate) fn with_observers(mut library: Library) -> Library {
    for name in [world::OBSERVE_INT, world::OBSERVE_FLOAT] {
        if !library.defines(&name.into()) {
            library.define(name, |_, _| Ok(None));
        }
    }
    library
}

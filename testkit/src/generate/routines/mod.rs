//! Small functions of the kinds that inliners meet, and their calls.
//!
//! A builder borrows the declarations, so every *routine* is declared before `entry` is made, and gets a body afterwards
//! if it is called. A routine calls no helper, and only routines that get their bodies after it.
//!
//! | Routine | Is |
//! |---|---|
//! | `leaf`, `checked` | A function of up to 12 parameters with several returns. The second may throw. |
//! | `forward`, `apply` | A tail call of `leaf`, and of a function whose address is a parameter. |
//! | `combine` | An operator on small structs, which travel by reference, by value or in registers. |
//! | `kernel` | Loops over arrays that it is given, perhaps as `no_alias`. |
//! | `jump_if` | A conditional `longjmp`. |
//! | `catch_all` and its callees | C++ handlers, one within another, that catch by type. |

mod catches;
mod leaves;
mod long_jumps;
mod structs;

use firth_irgraph::{Builder, Entity, Inlining, Mode, Node, Parameter, Program, Signature};

use self::catches::Catches;
use self::leaves::Leaves;
use self::long_jumps::LongJumps;
use self::structs::Structs;
use super::Features;
use super::arrays::KERNEL_COST;
use super::body::{Body, Statement, VARIABLES};
use super::functions::{Callee, Passing, attributes};
use super::recipe::{Choices, Kind, when};
use super::world::{World, make_internal, mentioned};

/// Routines have no lists of statements, so only their expressions decide their size.
const NO_BUDGET: usize = 0;

/// Adds a routine's code to its empty body.
type Fill = for<'a> fn(&mut Body<'a>);

pub(super) struct Routines {
    leaves: Leaves,
    structs: Structs,
    long_jumps: LongJumps,
    kernel: Callee,
    catches: Catches,
}

/// Declares a routine, most often as an internal function that may be inlined.
fn declare(program: &mut Program, choices: &mut Choices, name: &str, signature: Signature) -> Callee {
    let result = signature.result.and_then(|result| program.types().mode(result.ty));
    let entity = program.add_function(name, signature);
    if !choices.one_in(5) {
        make_internal(program, entity);
    }
    attributes(program, entity).inlining = choices.weighted(&[
        (5, Inlining::Default),
        (1, Inlining::Hint),
        (1, Inlining::Always),
        (1, Inlining::Never),
    ]);
    Callee::new(entity, result.unwrap_or(Mode::I32))
}

fn declare_kernel(program: &mut Program, choices: &mut Choices, features: &Features) -> Callee {
    let (int, mut array) = (program.types().int(32), Parameter::from(program.types().pointer()));
    array.no_alias = choices.one_in(2) && features.no_alias;
    let mut signature = Signature::new([], Some(int));
    signature.parameters = vec![array, array, int.into(), int.into()];
    let passing = if array.no_alias { Passing::NoAlias } else { Passing::Plain };
    Callee { cost: KERNEL_COST, passing, ..declare(program, choices, "kernel", signature) }
}

impl Routines {
    pub(super) fn declare(
        program: &mut Program,
        choices: &mut Choices,
        features: &Features,
        palette: [Mode; 4],
    ) -> Self {
        Self {
            leaves: Leaves::declare(program, choices, features, palette),
            structs: Structs::declare(program, choices, features),
            long_jumps: LongJumps::declare(program, choices),
            kernel: declare_kernel(program, choices, features),
            catches: Catches::declare(program),
        }
    }
}

/// Gives a body to each routine that is mentioned.
pub(super) fn define_called(program: &mut Program, world: &World, choices: &mut Choices) {
    let Routines { leaves, structs, long_jumps, kernel, catches } = &world.routines;
    let callers_first: [(Callee, Fill); 11] = [
        (leaves.apply, |body| body.apply_body()),
        (leaves.forward, |body| body.forward_body()),
        (leaves.leaf, |body| body.leaf_body()),
        (leaves.checked, |body| body.leaf_body()),
        (structs.combine, |body| body.combine_body()),
        (*kernel, |body| body.kernel_body()),
        (long_jumps.jump_if, |body| body.jump_if_body()),
        (catches.catch_all, |body| body.catch_all_body()),
        (catches.pass_on, |body| body.pass_on_body()),
        (catches.catch_some, |body| body.catch_some_body()),
        (catches.throw_typed, |body| body.throw_typed_body()),
    ];
    let mut wanted: Vec<Entity> = program.graphs().iter().flat_map(mentioned).collect();
    for (routine, fill) in callers_first {
        choices.open(Kind::Routine);
        if wanted.contains(&routine.entity) {
            let builder = Builder::new(program, routine.entity);
            let mut body = Body::new(builder, world, choices, routine, NO_BUDGET);
            body.take_parameters();
            fill(&mut body);
            let graph = body.finish();
            wanted.extend(mentioned(&graph));
            program.set_graph(graph);
        }
        choices.close();
    }
}

impl<'a> Body<'a> {
    fn parameters(&self) -> Vec<Node> {
        let count = self.b.declarations().signature(self.function.entity).parameters.len();
        (0..count).map(|position| self.b.parameter(position)).collect()
    }

    /// Starts each variable as a parameter of its mode, or else as a constant.
    fn take_parameters(&mut self) {
        let (mut unused, global) = (self.parameters(), self.b.address(self.world.globals[1]));
        self.b.set_value(self.pointer, global);
        self.part(Kind::Compound, |this| {
            for index in 0..VARIABLES {
                let mode = this.world.palette[index / 2];
                let position = unused.iter().rposition(|&parameter| this.b.mode(parameter) == mode);
                let value = position.map_or_else(|| this.constant(mode), |position| unused.remove(position));
                this.b.set_value(this.variables[index], value);
            }
        });
    }

    fn kernel_body(&mut self) {
        self.part(Kind::Compound, Self::kernel_over_parameters);
        let result = self.b.get_value(self.variables[0]);
        let result = self.convert(result, Mode::I32);
        self.b.ret(Some(result));
    }

    pub(super) fn kernel_call(&mut self) {
        let kernel = self.world.routines.kernel;
        if self.can_afford(&kernel) {
            let arguments = self.kernel_arguments(kernel.passing == Passing::NoAlias);
            let result = self.invoke(&kernel, &arguments);
            self.keep(result);
        }
    }

    pub(super) fn routine_call(&mut self) {
        let on = self.features;
        let statement = self.choices.weighted::<Statement<'a>>(&[
            (6, Self::leaf_call),
            (2, Self::callback),
            (when(on.tail_calls && on.branches, 2), Self::tail_call),
            (when(on.memory && on.structs, 5), Self::struct_expression),
            (when(on.exceptions && on.memory && on.branches && on.typed_catches, 1), Self::typed_catch),
        ]);
        statement(self);
    }
}

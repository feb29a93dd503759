//! Running one version, as it is, on a scenario.

use firth_interpreter::{Halt, Interpreter, Options, Stop, Value};
use firth_irgraph::{Entity, Mode, Node};

use super::behaviour::{Behaviour, Ending};
use super::scenario::Scenario;
use super::stage::Stage;
use super::world::{World, with_world};

/// The new version may execute so many times the nodes of the original, and as many more as a short run has.
const SLOWDOWN: u64 = 4;
const SHORT_RUN: u64 = 10_000;
/// The most calls in progress, and the most bytes of memory.
const MAX_CALL_DEPTH: usize = 200;
const MAX_MEMORY: u64 = 1 << 26;
/// Nothing that is compared lies below this address, so that small integers are never taken for addresses.
const FIRST_ADDRESS: u64 = 1 << 12;

/// How a run differs from the scenario's plain one.
#[derive(Clone, Copy)]
pub(super) struct Setting {
    /// Objects and the stack lie elsewhere, and the interpreter chooses otherwise where it may.
    is_shifted: bool,
    /// The callee of the call with so many before it ends the program.
    exit_at: Option<usize>,
    max_steps: Option<u64>,
}

impl Setting {
    pub const PLAIN: Self = Self { is_shifted: false, exit_at: None, max_steps: None };
    pub const SHIFTED: Self = Self { is_shifted: true, ..Self::PLAIN };

    /// For a run that is to be compared with this one.
    pub fn following(original: &Behaviour) -> Self {
        Self {
            is_shifted: false,
            exit_at: original.calls_before_exit(),
            max_steps: Some(SLOWDOWN * original.steps + SHORT_RUN),
        }
    }
}

pub(super) fn interpreter_options() -> Options {
    let mut options = Options::default();
    (options.record_events, options.check_alias_tags, options.check_no_alias) = (true, true, true);
    (options.max_call_depth, options.max_memory) = (MAX_CALL_DEPTH, MAX_MEMORY);
    options
}

/// The arguments in their parameters' modes.
pub(super) fn arguments(
    interpreter: &mut Interpreter,
    world: &World,
    function: Entity,
) -> Result<Vec<Value>, Stop> {
    let program = interpreter.program();
    let mut values = Vec::new();
    for (parameter, datum) in program.signature(function).parameters.iter().zip(&world.scenario.arguments) {
        let (mut value, mode) =
            (world.value(interpreter, datum), program.types().mode(parameter.ty).unwrap_or(Mode::Ptr));
        if value.mode() != mode {
            let layout = program.types().layout(parameter.ty).expect("a parameter has a size");
            let room = interpreter.memory_mut().allocate(layout.size.max(1), layout.align.bytes())?;
            interpreter.memory_mut().store(room, &value)?;
            value = interpreter.memory().load(program.types(), mode, room)?;
        }
        values.push(value);
    }
    Ok(values)
}

pub(super) struct Player<'s> {
    stage: &'s Stage,
    function: Entity,
    interpreter: Interpreter<'s>,
}

impl<'s> Player<'s> {
    /// For the original if `side` is 0, and for the new version if it is 1.
    pub fn new(stage: &'s Stage, side: usize) -> Result<Self, Halt> {
        let program = &stage.programs[side];
        let function = program.find(&stage.function).expect("the stage has its function");
        Ok(Self {
            stage,
            function,
            interpreter: Interpreter::new(program, &stage.library, interpreter_options())?,
        })
    }

    /// Whether the latest run entered any of these blocks.
    pub fn has_reached(&self, blocks: &[Node]) -> bool {
        let counts = self.interpreter.counts();
        blocks.iter().any(|&block| counts.block(self.function, block) > 0)
    }

    /// There is no run if the scenario does not fit into memory.
    pub fn play(&mut self, scenario: &Scenario, setting: Setting) -> Option<Behaviour> {
        /// No multiple of any likely alignment, hash size or page.
        const SHIFT: u64 = 12_345;
        let interpreter = &mut self.interpreter;
        let mut options = interpreter_options();
        options.max_steps = setting.max_steps.unwrap_or(scenario.max_steps);
        options.choices = setting.is_shifted.then_some(SHIFT);
        interpreter.reset_with(options);
        if setting.is_shifted {
            interpreter.memory_mut().allocate(SHIFT, 1).ok()?;
        }
        let mut world =
            World::enter(interpreter, scenario.clone(), &[&self.stage.variables, &self.stage.initialised])
                .ok()?;
        world.exit_at = setting.exit_at;
        let arguments = arguments(interpreter, &world, self.function).ok()?;
        let first_own_address = interpreter.memory_mut().allocate(1, 1).ok()?;
        *interpreter.state::<World>() = world;

        let outcome = interpreter.run(self.function, &arguments);
        with_world(interpreter, |world, interpreter| {
            world.catch_up(interpreter);
            let ending = match outcome.map_err(|halt| halt.stop) {
                Ok(result) => Ending::Returns(
                    result.map(|result| world.see(interpreter, &result)),
                    world.snapshot(interpreter),
                ),
                Err(Stop::Exit(_)) => Ending::Exits,
                Err(Stop::Abort) => Ending::Aborts,
                Err(Stop::Undefined(what)) => Ending::Undefined(what),
                Err(_) => Ending::Inconclusive,
            };
            // Objects and entities lie alike in both runs, unless the programs differ in their entities.
            let lie_alike = !setting.is_shifted && self.stage.has_one_layout;
            let base = first_own_address >> 32 << 32;
            let last_address = interpreter.memory_mut().allocate(SHIFT, 1).ok()?;
            Some(Behaviour {
                observations: std::mem::take(&mut world.observations),
                ending,
                steps: interpreter.counts().total(),
                pointer_bytes: interpreter.memory().pointer_bytes() as usize,
                addresses: if lie_alike { first_own_address } else { base + FIRST_ADDRESS }..last_address,
            })
        })
    }
}

//! Making up a scenario while the original runs.
//!
//! A [probe](super::probes) stands before each access and each call. When it finds that a load is about to read bytes that
//! nothing has written, it writes a value there. An address is to a new object, which is roomy for now, and is cut
//! down afterwards to the bytes that were accessed.

use std::ops::Range;
use std::sync::Arc;

use fastrand::Rng;
use firth_interpreter::{Halt, Interpreter, Limit, Stop, Value};
use firth_irgraph::{Entity, Mode, Name, Node, Opcode, Scalar};
use rustc_hash::{FxHashMap, FxHashSet};

use super::choices::Choices;
use super::hints::Hints;
use super::probes::{Site, Sites};
use super::replay::{arguments, interpreter_options};
use super::scenario::{Datum, Object, Place, Question, Region, Scenario};
use super::stage::{ANY_FUNCTION, Stage};
use super::world::{World, with_world};

/// The offsets that an object has while it is being made up.
const ROOMY: Range<i64> = -1024..80 * 1024;
/// A run that wants more objects than this, or a longer copy, is cut short.
const MAX_OBJECTS: usize = 40;
const MAX_COPY: u64 = 4096;
/// The most nodes in a run, and in the occasional long one.
const USUAL_STEPS: u64 = 6_000;
const LONG_STEPS: u64 = 150_000;

/// The state of a run with probes.
pub(super) struct Inventing {
    sites: Arc<Sites>,
    /// `None` if the scenario is fixed, and the probes only check.
    choices: Option<Choices>,
    /// How often a number is a large one, which will seldom do for a length or an index.
    wildness: f64,
    visits: FxHashMap<u32, u32>,
    /// The bytes that have been made up or written.
    defined: FxHashSet<u64>,
    /// The offsets of each object that have been accessed.
    accessed: Vec<Range<i64>>,
    variables: Vec<Name>,
    numbers: Vec<i64>,
    /// The site of the call that is about to be made.
    calling: Option<u32>,
    has_strayed: bool,
}

pub(super) fn probe(interpreter: &mut Interpreter, arguments: &[Value]) -> Result<Option<Value>, Stop> {
    let [Some(site), Some(address), root, Some(size)] =
        [0, 1, 2, 3].map(|position| arguments[position].to_u64())
    else {
        return Err(Stop::unspecified("an address or a size"));
    };
    with_world(interpreter, |world, interpreter| {
        world.probe(interpreter, site as u32, [address, root.unwrap_or(address)], size)
    })?;
    Ok(None)
}

impl World {
    fn inventing(&mut self) -> &mut Inventing {
        self.inventing.as_mut().expect("only a run that invents has probes")
    }

    fn probe(
        &mut self,
        interpreter: &mut Interpreter,
        site: u32,
        [address, root]: [u64; 2],
        size: u64,
    ) -> Result<(), Stop> {
        let sites = self.inventing().sites.clone();
        let Site::Access { loaded, slot_size } = &sites.sites[site as usize] else {
            self.inventing().calling = Some(site);
            return Ok(());
        };
        let place = self.place(interpreter, address);
        let has_strayed = match slot_size {
            Some(slot_size) => address.wrapping_sub(root).saturating_add(size) > *slot_size,
            None => {
                self.place(interpreter, root).map(|root| root.region)
                    != place.as_ref().map(|place| place.region.clone())
            }
        };
        if has_strayed && size > 0 {
            self.inventing().has_strayed = true;
            return Err(Stop::undefined("an offset leaves its object"));
        }
        let Some(place) = place.filter(|_| self.inventing().choices.is_some()) else { return Ok(()) };
        if size > MAX_COPY {
            return Err(Stop::Limit(Limit::Memory));
        }
        let inventing = self.inventing();
        match &place.region {
            Region::Object(object) => {
                let accessed = &mut inventing.accessed[*object];
                *accessed = accessed.start.min(place.offset)..accessed.end.max(place.offset + size as i64);
            }
            Region::Entity(name) if inventing.variables.contains(name) => {}
            Region::Entity(_) => return Ok(()),
        }
        let fresh: Vec<u64> = (0..size).filter(|offset| inventing.defined.insert(address + offset)).collect();
        match (loaded, &place.region) {
            (Some((mode, hints)), _) if fresh.len() as u64 == size && mode.is_scalar() => {
                let datum = self.invent(interpreter, site, *mode, hints)?;
                let value = self.value(interpreter, &datum);
                interpreter.memory_mut().store(address, &value)?;
                self.scenario.contents.insert(place, datum);
            }
            (_, &Region::Object(object)) => {
                for offset in fresh {
                    let byte = self.scenario.filler_byte(object, place.offset + offset as i64);
                    interpreter.memory_mut().write(address + offset, &[byte])?;
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// Makes up the result of the call that is being made, if the scenario is not fixed and has none.
    pub(super) fn invent_answer(
        &mut self,
        interpreter: &mut Interpreter,
        question: &Question,
    ) -> Result<(), Stop> {
        let Some(inventing) = self.inventing.as_mut().filter(|inventing| inventing.choices.is_some()) else {
            return Ok(());
        };
        let (sites, calling) = (inventing.sites.clone(), inventing.calling.take());
        if let Some(site) = calling.filter(|_| !self.scenario.answers.contains_key(question))
            && let Site::Call { result: Some((mode, hints)) } = &sites.sites[site as usize]
            && mode.is_scalar()
        {
            // What a callee returns may be fresh memory, to which nothing else points.
            let datum =
                self.invent(interpreter, site, *mode, &Hints { is_compared: false, ..hints.clone() })?;
            let datum = match datum {
                Datum::Address(Place { region: Region::Object(_), .. }) => {
                    self.new_object(interpreter, false)?
                }
                other => other,
            };
            self.scenario.answers.insert(question.clone(), datum);
        }
        Ok(())
    }

    fn invent(
        &mut self,
        interpreter: &mut Interpreter,
        site: u32,
        mode: Mode,
        hints: &Hints,
    ) -> Result<Datum, Stop> {
        let inventing = self.inventing();
        let visits = inventing.visits.entry(site).or_default();
        *visits += 1;
        let random =
            &mut inventing.choices.as_mut().expect("the scenario is not fixed").random_for((site, *visits));
        match mode {
            Mode::Ptr => self.invent_address(interpreter, hints, random),
            _ if mode.is_float() => Ok(Datum::Bits(Scalar::float(mode, invent_float(random)))),
            _ => Ok(Datum::Bits(Scalar::int(mode, inventing.invent_number(mode, hints, random)))),
        }
    }

    fn invent_address(
        &mut self,
        interpreter: &mut Interpreter,
        hints: &Hints,
        random: &mut Rng,
    ) -> Result<Datum, Stop> {
        let null_share = if hints.is_tested_for_null { 0.15 } else { 0.01 };
        let alias_share = if hints.is_compared { 0.5 } else { 0.2 };
        if random.f64() < null_share {
            return Ok(Datum::Bits(Scalar::zero(Mode::Ptr)));
        }
        if hints.is_called {
            return Ok(Datum::Address(Place { region: Region::Entity(ANY_FUNCTION.into()), offset: 0 }));
        }
        let objects = self.scenario.objects.iter().enumerate().filter(|(_, object)| !object.is_exclusive);
        let mut regions: Vec<Region> = objects.map(|(object, _)| Region::Object(object)).collect();
        regions.extend(random.choice(&self.inventing().variables).cloned().map(Region::Entity));
        match random.choice(regions).filter(|_| random.f64() < alias_share) {
            Some(region) => {
                let mut offset = [0, 0, 0, 4, 8, 16][random.usize(..6)];
                match &region {
                    Region::Object(object) => {
                        let accessed = &mut self.inventing().accessed[*object];
                        accessed.end = accessed.end.max(offset);
                    }
                    Region::Entity(name) => {
                        let program = interpreter.program();
                        let variable =
                            program.entity(program.find(name).expect("the stage has its variables"));
                        offset %=
                            program.types().layout(variable.ty).expect("a variable has a size").size as i64;
                    }
                }
                Ok(Datum::Address(Place { region, offset }))
            }
            None => self.new_object(interpreter, false),
        }
    }

    fn new_object(&mut self, interpreter: &mut Interpreter, is_exclusive: bool) -> Result<Datum, Stop> {
        /// Even an object that is only passed on has some bytes, for the functions of the library that really run.
        const LEAST_SIZE: i64 = 16;
        let object = self.scenario.objects.len();
        if object == MAX_OBJECTS {
            return Err(Stop::Limit(Limit::Memory));
        }
        self.scenario.objects.push(Object { extent: ROOMY, is_exclusive });
        self.inventing().accessed.push(0..LEAST_SIZE);
        self.allocate(interpreter, object)?;
        let filler: Vec<u8> =
            (0..LEAST_SIZE).map(|offset| self.scenario.filler_byte(object, offset)).collect();
        interpreter.memory_mut().write(self.origins[object], &filler)?;
        Ok(Datum::Address(Place { region: Region::Object(object), offset: 0 }))
    }
}

impl Inventing {
    fn invent_number(&mut self, mode: Mode, hints: &Hints, random: &mut Rng) -> i64 {
        let nearby =
            |number: i64, random: &mut Rng| number.wrapping_add([0, 0, 0, 0, 1, -1, 2][random.usize(..7)]);
        let is_wild = mode == Mode::I8 || random.f64() < self.wildness;
        let number = match random.u32(..100) {
            ..55 if !hints.numbers.is_empty() => {
                nearby(hints.numbers[random.usize(..hints.numbers.len())], random)
            }
            ..65 if hints.is_compared && !self.numbers.is_empty() => {
                nearby(self.numbers[random.usize(..self.numbers.len())], random)
            }
            90.. if !self.sites.constants.is_empty() => {
                // A loop shows what happens beyond a bound or a mask only if it gets well past it.
                let constant = self.sites.constants[random.usize(..self.sites.constants.len())];
                nearby(constant.wrapping_mul(random.i64(1..=2)), random)
            }
            _ if is_wild => {
                let highest = i64::MAX >> (64 - mode.bits().unwrap_or(64).min(64));
                [random.i64(..), random.i64(-8..0), random.i64(0..=1 << 16), nearby(highest, random)]
                    [random.usize(..4)]
            }
            _ => [random.i64(0..=1), random.i64(0..=4), random.i64(0..=16), random.i64(0..=300)]
                [random.usize(..4)],
        };
        self.numbers.push(number);
        number
    }
}

fn invent_float(random: &mut Rng) -> f64 {
    const SPECIAL: [f64; 8] = [0.0, -0.0, 1.0, -1.0, f64::INFINITY, f64::NEG_INFINITY, f64::NAN, 1e30];
    if random.bool() { SPECIAL[random.usize(..SPECIAL.len())] } else { (random.f64() - 0.5) * 200.0 }
}

/// What one run with probes gave.
pub(super) struct Invention {
    pub choices: Choices,
    /// `None` if no part of the run was defined.
    pub scenario: Option<Scenario>,
    /// The blocks of the function that it entered.
    pub blocks: Vec<Node>,
    pub ends_well: bool,
}

pub(super) struct Inventor<'s> {
    stage: &'s Stage,
    function: Entity,
    interpreter: Interpreter<'s>,
}

impl<'s> Inventor<'s> {
    pub fn new(stage: &'s Stage) -> Result<Self, Halt> {
        let function = stage.probed.find(&stage.function).expect("the stage has its function");
        Ok(Self {
            stage,
            function,
            interpreter: Interpreter::new(&stage.probed, &stage.library, interpreter_options())?,
        })
    }

    fn begin(&mut self, scenario: Scenario, choices: Option<Choices>, wildness: f64) -> Result<World, Stop> {
        /// The probes make a run so many times as long.
        const PROBE_OVERHEAD: u64 = 3;
        let mut options = interpreter_options();
        options.max_steps = scenario.max_steps * if choices.is_some() { 1 } else { PROBE_OVERHEAD };
        self.interpreter.reset_with(options);
        let mut world = World::enter(&mut self.interpreter, scenario, &[])?;
        world.inventing = Some(Box::new(Inventing {
            sites: self.stage.sites.clone(),
            choices,
            wildness,
            visits: FxHashMap::default(),
            defined: FxHashSet::default(),
            accessed: Vec::new(),
            variables: self.stage.variables.clone(),
            numbers: Vec::new(),
            calling: None,
            has_strayed: false,
        }));
        Ok(world)
    }

    /// Runs the function in this world, and hands that back with whether the run came to a good end.
    fn run(&mut self, world: World) -> (World, bool) {
        let Ok(arguments) = arguments(&mut self.interpreter, &world, self.function) else {
            return (world, false);
        };
        *self.interpreter.state::<World>() = world;
        let outcome = self.interpreter.run(self.function, &arguments).map_err(|halt| halt.stop);
        (
            std::mem::take(self.interpreter.state::<World>()),
            matches!(outcome, Ok(_) | Err(Stop::Exit(_) | Stop::Abort)),
        )
    }

    pub fn invent(&mut self, choices: Choices) -> Invention {
        let mut random = Rng::with_seed(choices.seed);
        let scenario = Scenario {
            filler: Some(random.u64(..)),
            callees_write: random.u32(..4) == 0,
            max_steps: if random.u32(..8) == 0 { LONG_STEPS } else { USUAL_STEPS },
            ..Scenario::default()
        };
        let wildness = [0.0, 0.02, 0.1, 0.5][random.usize(..4)];
        let mut world = self.begin(scenario, Some(choices), wildness).expect("an empty scenario fits");
        let has_arguments = self.invent_arguments(&mut world).is_ok();
        let (mut world, ends_well) = if has_arguments { self.run(world) } else { (world, false) };

        let inventing = world.inventing.take().expect("the run has been inventing");
        for (object, accessed) in world.scenario.objects.iter_mut().zip(inventing.accessed) {
            object.extent = World::aligned_start(accessed.start)..accessed.end;
        }
        let (graph, counts) =
            (self.stage.probed.graph(self.function).expect("it is defined"), self.interpreter.counts());
        Invention {
            choices: inventing.choices.expect("the scenario was not fixed"),
            scenario: (ends_well || !world.observations.is_empty()).then_some(world.scenario),
            blocks: graph
                .nodes_of([Opcode::Block])
                .filter(|&block| counts.block(self.function, block) > 0)
                .collect(),
            ends_well,
        }
    }

    fn invent_arguments(&mut self, world: &mut World) -> Result<(), Stop> {
        let (program, sites) = (&self.stage.probed, &self.stage.sites);
        for (position, parameter) in program.signature(self.function).parameters.iter().enumerate() {
            let mode = program.types().mode(parameter.ty).expect("a parameter has a mode");
            let size = program.types().layout(parameter.ty).map_or(0, |layout| layout.size);
            let mode = match u16::try_from(8 * size) {
                _ if mode.is_scalar() => mode,
                Ok(bits @ 1..=Mode::MAX_BITS) => Mode::Int(bits),
                _ => return Err(Stop::Limit(Limit::Memory)),
            };
            let suspected =
                world.inventing().choices.as_ref().and_then(|choices| *choices.arguments.get(position)?);
            let datum = match (suspected, parameter.by_value) {
                (Some(bits), _) if mode != Mode::Ptr || bits == 0 => {
                    Datum::Bits(Scalar::from_u128(mode, bits))
                }
                (_, Some((ty, _))) => {
                    let copied = world.new_object(&mut self.interpreter, false)?;
                    let size = program.types().layout(ty).map_or(0, |layout| layout.size as i64);
                    let accessed = world.inventing().accessed.last_mut().expect("it has just been made");
                    accessed.end = accessed.end.max(size);
                    copied
                }
                _ if parameter.no_alias || parameter.struct_return => {
                    world.new_object(&mut self.interpreter, parameter.no_alias)?
                }
                _ => world.invent(
                    &mut self.interpreter,
                    u32::MAX - position as u32,
                    mode,
                    &sites.parameters[position],
                )?,
            };
            world.scenario.arguments.push(datum);
        }
        Ok(())
    }

    /// Whether each access of the original's run on this scenario is to the object that its address came from.
    pub fn stays_within_objects(&mut self, scenario: &Scenario) -> bool {
        let Ok(world) = self.begin(scenario.clone(), None, 0.0) else { return false };
        !self.run(world).0.inventing().has_strayed
    }
}

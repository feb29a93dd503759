//! Making up a scenario while the original runs.
//!
//! A call of [`PROBE`] stands before each access and each call. When it finds that a load is about to read bytes that
//! nothing has written, it writes a value there. An address is to a new object, which is roomy for now, and is cut
//! down afterwards to the bytes that were accessed.

use std::hash::BuildHasher;
use std::ops::Range;
use std::sync::Arc;

use fastrand::Rng;
use firth_interpreter::{Halt, Interpreter, Limit, Stop, Value};
use firth_irgraph::{
    CallSite, Entity, Graph, Mode, Name, Node, Op, Opcode, Output, Program, Scalar, Signature,
};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::hints::{Hints, constants_in};
use super::replay::{arguments, interpreter_options};
use super::scenario::{Datum, Object, Place, Question, Region, Scenario};
use super::stage::{ANY_FUNCTION, Stage};
use super::world::{World, with_world};

/// `fn(site: i32, address: ptr, root: ptr, size: index)`.
pub(super) const PROBE: &str = "firth.probe";

/// The offsets that an object has while it is being made up.
const ROOMY: Range<i64> = -1024..80 * 1024;
/// A run that wants more objects than this, or a longer copy, is cut short.
const MAX_OBJECTS: usize = 40;
const MAX_COPY: u64 = 4096;
/// The most nodes in a run, and in the occasional long one.
const USUAL_STEPS: u64 = 6_000;
const LONG_STEPS: u64 = 150_000;

/// A node with a probe before it.
enum Site {
    /// With the mode of a load, and the size of the slot that the address is an offset from, if it is.
    Access {
        loaded: Option<(Mode, Hints)>,
        slot_size: Option<u64>,
    },
    Call {
        result: Option<(Mode, Hints)>,
    },
}

pub(super) struct Sites {
    sites: Vec<Site>,
    parameters: Vec<Hints>,
    constants: Vec<i64>,
}

/// A copy of the program with probes in all its graphs.
pub(super) fn add_probes(program: &Program, function: &Name) -> (Program, Sites) {
    let mut probed = program.clone();
    let (types, index) = (probed.types(), probed.data_layout().index_mode());
    let signature =
        Signature::new([Mode::I32, Mode::Ptr, Mode::Ptr, index].map(|mode| types.of_mode(mode)), None);
    let probe = probed.add_function(PROBE, signature);

    let main = program
        .find(function)
        .and_then(|function| program.graph(function))
        .expect("the stage has its function");
    let parameter_hints =
        |index: u32| main.find_proj(main.start(), Output::Value(index)).map(|proj| Hints::of(main, proj));
    let parameters = (0..program.signature(main.function()).parameters.len() as u32)
        .map(|index| parameter_hints(index).unwrap_or_default());
    let mut sites =
        Sites { sites: Vec::new(), parameters: parameters.collect(), constants: constants_in(main) };
    for graph in program.graphs().iter() {
        let mut copy = graph.clone();
        for node in graph.nodes() {
            for (site, address, size) in sites_of(program, graph, node) {
                let size = size.unwrap_or_else(|bytes| copy.int(index, bytes as i64));
                let inputs = [
                    copy.memory_input(node),
                    copy.address(probe),
                    copy.int(Mode::I32, sites.sites.len() as i64),
                    address,
                    root_of(graph, address),
                    size,
                ];
                let call = copy.pinned(
                    copy.block_of(node),
                    Op::Call(CallSite::new(probed.entity(probe).ty)),
                    Mode::Tuple,
                    &inputs,
                );
                let memory = copy.new_proj(call, Output::Memory, Mode::Memory);
                copy.set_input(node, 0, memory);
                sites.sites.push(site);
            }
        }
        probed.set_graph(copy);
    }
    (probed, sites)
}

fn root_of(graph: &Graph, mut address: Node) -> Node {
    while matches!(graph.opcode(address), Opcode::Offset | Opcode::Sel | Opcode::SelElement) {
        address = graph.input(address, 0);
    }
    address
}

/// The probes that a node needs, each with an address and with a size: a node, or else a number.
fn sites_of(program: &Program, graph: &Graph, node: Node) -> Vec<(Site, Node, Result<Node, u64>)> {
    let size_of = |ty| program.types().layout(ty).map_or(0, |layout| layout.size);
    let result =
        || graph.find_proj(node, Output::Value(0)).map(|proj| (graph.mode(proj), Hints::of(graph, proj)));
    let access = |address: Node, loaded, size| {
        let slot_size = if let Op::Slot(storage) = graph.op(root_of(graph, address)) {
            Some(size_of(storage.ty))
        } else {
            None
        };
        (Site::Access { loaded, slot_size }, address, size)
    };
    let bytes = |mode| {
        Err(program
            .data_layout()
            .bits(mode)
            .map_or_else(|| size_of(program.types().of_mode(mode)), |bits| bits.div_ceil(8)))
    };
    match (graph.op(node), graph.inputs(node)) {
        (Op::Load(how) | Op::CompareExchange(how), &[_, address, ..]) => {
            vec![access(address, result(), bytes(how.mode))]
        }
        (Op::AtomicUpdate(atomic), &[_, address, _]) => {
            vec![access(address, result(), bytes(atomic.access.mode))]
        }
        (Op::Store(how), &[_, address, _]) => vec![access(address, None, bytes(how.mode))],
        (Op::CopyMemory(_), &[_, destination, source, size]) => {
            vec![access(source, None, Ok(size)), access(destination, None, Ok(size))]
        }
        (Op::FillMemory(_), &[_, destination, _, size]) => vec![access(destination, None, Ok(size))],
        (Op::Call(_), &[_, callee, ..]) => vec![(Site::Call { result: result() }, callee, Err(0))],
        _ => Vec::new(),
    }
}

/// A point at which something is made up: a site, or a parameter counted from the end, and how often it has been there.
type Decision = (u32, u32);

/// What decides a scenario. Each decision has its own random numbers, so changing one leaves the others as they were.
#[derive(Clone)]
pub(super) struct Choices {
    seed: u64,
    changed: FxHashMap<Decision, u64>,
    /// The decisions that the latest run with these choices made, in order.
    made: Vec<Decision>,
    arguments: Vec<Option<u128>>,
}

impl Choices {
    pub fn new(random: &mut Rng) -> Self {
        Self { seed: random.u64(..), changed: FxHashMap::default(), made: Vec::new(), arguments: Vec::new() }
    }

    /// The same, but for a few decisions. The last ones are likeliest to be what stopped the run.
    pub fn varied(&self, random: &mut Rng) -> Self {
        const RECENT: usize = 4;
        let mut varied = Self { made: Vec::new(), ..self.clone() };
        for _ in 0..random.usize(1..=3).min(self.made.len()) {
            let first = if random.bool() { self.made.len().saturating_sub(RECENT) } else { 0 };
            varied.changed.insert(self.made[random.usize(first..self.made.len())], random.u64(..));
        }
        varied
    }

    pub fn fix_arguments(&mut self, arguments: &[Option<u128>]) {
        self.arguments = arguments.into();
    }

    fn random_for(&mut self, decision: Decision) -> Rng {
        self.made.push(decision);
        Rng::with_seed(
            self.changed
                .get(&decision)
                .copied()
                .unwrap_or_else(|| FxBuildHasher.hash_one((self.seed, decision))),
        )
    }
}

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
        regions.extend(self.inventing().variables.iter().take(2).cloned().map(Region::Entity));
        match random.choice(regions).filter(|_| random.f64() < alias_share) {
            Some(region) => {
                let offset = if matches!(region, Region::Object(_)) {
                    [0, 0, 0, 4, 8, 16][random.usize(..6)]
                } else {
                    0
                };
                if let Region::Object(object) = region {
                    let accessed = &mut self.inventing().accessed[object];
                    accessed.end = accessed.end.max(offset);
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
                nearby(self.sites.constants[random.usize(..self.sites.constants.len())], random)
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
